use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use smem_hub::records::Repository;
use smem_hub::{Filter, Store, Tokens};

use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Give out, list or revoke tokens for one repository each
///
/// Run it on the hub's machine. A running hub heeds a change at once.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem hub token add ada --repo shop --write")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The hub's database; by default hub.db in your data folder
    #[arg(long, value_name = "FILE", global = true)]
    db: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token, and print it once
    Add {
        /// Who gets it; the hub shows this beside what they report
        name: String,
        /// The repository's id on the hub: the last part of its address, unless --remote says otherwise
        #[arg(long, value_name = "ID")]
        repo: String,
        /// The repository's address; give it if two have one name, or if the id is not its name
        #[arg(long, value_name = "URL")]
        remote: Option<String>,
        /// Let it write too
        #[arg(long)]
        write: bool,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token
    Revoke {
        /// As `list` shows it
        name: String,
    },
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let db = args.db.map_or_else(|| context.environment.smem_home().map(|home| home.join("hub.db")), Ok)?;
    let mut store = Store::open(Some(&db))?;
    let tokens = Tokens::open(&db)?;
    match args.action {
        Action::Add { name, repo, remote, write } => {
            let secret = tokens.add(&name, &repo, write)?;
            if let Some(Err(error)) = remote.map(|url| store.bind(&repo, &url)) {
                tokens.revoke(&name)?;
                return Err(error);
            }
            let known = store.list::<Repository>(&Filter::default())?;
            ui.report(&json!({ "name": name, "repo": repo, "may_write": write, "token": secret }), || {
                ui.line(&secret)
            })?;
            if known.iter().all(|known| known.id != repo) {
                let ids = Vec::from_iter(known.iter().map(|known| &*known.id)).join(", ");
                if !ids.is_empty() {
                    ui.warn(format!("the hub has no repository {repo} yet, so this token fits none of those that it has: {ids}"));
                }
                ui.hint(format!("it is for the first repository named {repo} that syncs; --remote URL names one by its address"));
            }
            ui.hint(format!("this is shown only once; {name} sets it with `git config smem.hubToken TOKEN`"));
            Ok(())
        }
        Action::Revoke { name } => {
            tokens.revoke(&name)?;
            ui.report(&json!({ "revoked": name }), || ui.line(format!("Revoked the token {name}.")))
        }
        Action::List => {
            let all = tokens.list(None)?;
            let rows = all.iter().map(|token| {
                [&*token.name, &token.repo, if token.may_write { "write" } else { "read" }, &token.created]
                    .map(str::to_owned)
                    .to_vec()
            });
            ui.report(&json!({ "tokens": all }), || match all[..] {
                [] => ui.line(format!("{} has no tokens.", db.display())),
                _ => ui.table(&["NAME", "REPOSITORY", "MAY", "CREATED"], &Vec::from_iter(rows)),
            })
        }
    }
}
