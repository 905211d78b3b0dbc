use std::path::PathBuf;

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::files::TextFile;
use smem_git::Oid;
use smem_ledger::team::admin;
use smem_ledger::{Include, POLICY_PATH, Snapshot, Trust};

use crate::cli::context::{Context, Reading};
use crate::cli::deciding::Deciding;
use crate::cli::editor::{Editing, cancelled};
use crate::cli::ui::Ui;

/// Show or change the team's signed policy
#[derive(clap::Args)]
#[command(after_help = "Example: git smem policy set dist_min_frequency 5")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    deciding: Deciding,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the policy; this is the default
    Show,
    /// Print one value
    Get {
        /// As in the policy; its tables may be left out
        key: String,
    },
    /// Set one or more values in one commit
    Set {
        /// KEY VALUE, or KEY=VALUE, as often as needed
        #[arg(required = true, value_name = "KEY VALUE", allow_negative_numbers = true)]
        words: Vec<String>,
    },
    /// Give agents the rules of another catalog too
    Include {
        /// A short name for it
        name: String,
        /// Its repository's address
        remote: String,
        /// Its root, in full, as `git smem verify` prints it there
        #[arg(long, value_name = "ID")]
        root: Oid,
        /// Let its guards act here
        #[arg(long)]
        guards: bool,
    },
    /// Stop including a catalog
    Exclude {
        /// As in the policy
        name: String,
    },
    /// Edit the whole policy, cause rules included
    Edit {
        /// Take the new policy from this file instead of your editor; - is standard input
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
}

fn pairs(words: &[String]) -> Result<Vec<(String, String)>> {
    let mut words = words.iter();
    let pairs = std::iter::from_fn(|| {
        let word = words.next()?;
        let pair = word.split_once('=').or_else(|| Some((word.as_str(), words.next()?.as_str())));
        Some(pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or_else(|| {
            misuse(format!("{word} has no value"), "give one, as in `git smem policy set min_sessions 3`")
        }))
    });
    pairs.collect()
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = args.deciding.ledger(ui, context)?;
    let read = || Reading { proposal: args.deciding.proposal.clone() }.catalog(ui, &ledger);
    let commit = |new: &dyn Fn(&Snapshot) -> Result<Trust>| {
        args.deciding.decide(ui, &args.deciding.decider(&ledger)?, None, |catalog, signoff| {
            Ok(admin::set_policy(catalog, &new(catalog)?, &signoff.stamp("")))
        })
    };
    let checked = |catalog: &Snapshot, text: &str, name: &str| {
        admin::check_policy(&catalog.trust, text).map_err(|cause| {
            fail(format!("{name}: {cause}"), "mend that and try again; nothing was committed")
        })
    };
    match args.action.as_ref().unwrap_or(&Action::Show) {
        Action::Show => {
            read().and_then(|catalog| ui.report(catalog.policy(), || ui.line(&catalog.trust.policy_text)))
        }
        Action::Get { key } => {
            let policy = read()?.trust.policy;
            let value =
                policy.settings().remove(&admin::policy_key(&policy, key)?).unwrap_or_else(|| "".into());
            ui.report(&value, || ui.line(value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
        }
        Action::Set { words } => {
            let pairs = pairs(words)?;
            let name = format!(
                "cannot set {}: {POLICY_PATH}",
                pairs.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(", ")
            );
            commit(&|catalog| checked(catalog, &admin::with_settings(&catalog.trust, &pairs)?, &name))
        }
        Action::Include { name, remote, root, guards } => {
            if *name != smem_base::text::slug(name, 40) {
                return Err(misuse(
                    format!("{name:?} cannot name a catalog"),
                    "give a short name of small letters, digits and dashes first, and then the address",
                ));
            }
            if ledger.state().root == Some(*root) {
                return Err(fail(
                    "a catalog cannot include its own rules",
                    "give the root of the other repository's catalog",
                ));
            }
            let include = Include { remote: remote.clone(), root: *root, guards: *guards };
            let new = |catalog: &Snapshot| {
                let text = admin::with_include(&catalog.trust, name, Some(&include));
                checked(catalog, &text, &format!("cannot include {name}: {POLICY_PATH}"))
            };
            new(&read()?)?;
            ledger.take_included(ledger.fetch_included(name, &include, None)?, &include)?;
            commit(&new)?;
            crate::cli::deciding::render_hint(ui, &ledger)
        }
        Action::Exclude { name } => commit(&|catalog| match catalog.policy().include.contains_key(name) {
            true => checked(catalog, &admin::with_include(&catalog.trust, name, None), POLICY_PATH),
            false => Err(fail(
                format!("no catalog is included as {name:?}"),
                "run `git smem policy` to see the names",
            )),
        }),
        Action::Edit { from: Some(file) } => {
            let text = TextFile::read_or_stdin(file)?.unix_text();
            commit(&|catalog| checked(catalog, &text, &file.to_string_lossy()))
        }
        Action::Edit { from: None } => {
            let seen = args.deciding.decider(&ledger)?.catalog()?.trust;
            let (editing, new) = Editing::start(ui, ledger.repo, "policy", &seen.policy_text, |text| {
                admin::check_policy(&seen, text)
            })?;
            let new = new.ok_or_else(cancelled)?;
            let changed = || {
                fail(
                    "the policy or the signers changed while you were editing",
                    "run `git smem policy edit` again, and copy your changes over",
                )
            };
            editing.finish(
                ui,
                commit(&|catalog| if catalog.trust == seen { Ok(new.clone()) } else { Err(changed()) }),
            )
        }
    }
}
