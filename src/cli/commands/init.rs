use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::shell_word;
use smem_git::{Oid, Repo, Signer, normalise_remote};
use smem_ledger::init::{self, Beginning};
use smem_ledger::team::{forge, upstream_catalog};
use smem_ledger::{
    Acceptance, BRANCH, Ledger, Role, Snapshot, TEAM_POLICY, no_signing_key, other_machine, personal,
    signers_file,
};

use crate::cli::context::Context;
use crate::cli::ui::Ui;
use crate::install::agents::refresh_personal_rules;

/// Start the catalog branch, or join the one that the remote has
///
/// You thereby accept the catalog: its guards and hints act on your agents, in all your clones. Joining needs no key.
///
/// It signs with git's own signing settings, or with an SSH key that is used for the catalog alone.
/// How your other commits are signed does not change.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem init --key ~/.ssh/id_ed25519")]
pub struct Args {
    /// Sign catalog commits with this SSH key
    #[arg(long, value_name = "PATH", conflicts_with = "generate_key")]
    key: Option<PathBuf>,
    /// Make an SSH key for catalog commits, kept in your own data folder
    #[arg(long)]
    generate_key: bool,
    /// Join only a catalog whose root is this commit, or that has this repair
    #[arg(long, value_name = "ID")]
    root: Option<Oid>,
    /// With --personal: the private repository through which your machines share the catalog
    #[arg(long, value_name = "URL", requires = "personal")]
    remote: Option<String>,
}

/// The repository of the personal catalog, with its remote. It has no catalog yet if it is new.
fn personal_repo(context: &Context, remote: Option<&str>) -> Result<Repo> {
    let top = personal::folder(&context.environment)?;
    let repo = personal::prepare(&top)?;
    if let Some(url) = remote {
        // Git would look for a relative path from the catalog's own folder.
        let path = Some(context.folder.join(url)).filter(|path| path.exists());
        let url = path.map_or(url.to_owned(), |path| path.to_string_lossy().into_owned());
        if context
            .maybe_repo()?
            .is_some_and(|here| here.remote_identities().contains(&normalise_remote(&url)))
        {
            return Err(personal::not_private(&url, "is a remote of this repository"));
        }
        personal::set_remote(&repo, &url)?;
    }
    crate::cli::personal::with_identity(context, &top)
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let own = context.is_personal.then(|| personal_repo(context, args.remote.as_deref())).transpose()?;
    let repo = own.as_ref().map_or_else(|| context.repo(), Ok)?;
    let mut ledger = Ledger::new(repo)?;
    let (mut existing, unreachable) = init::existing_tip(&ledger)?;
    let rendered_from = if existing.is_none() { smem_deliver::named_commits(repo) } else { Vec::new() };
    let upstream = if existing.is_none() { upstream_catalog(&ledger, &rendered_from)? } else { None };
    if let Some((remote, tip)) = &upstream {
        (ledger.remote, existing) = (Some(remote.clone()), Some(*tip));
    }
    if let Some(error) = unreachable.filter(|_| existing.is_none()) {
        ui.warn(format!("{error:#}; if it has a catalog already, `git smem sync` will say how to join it"));
    }
    let generate = || init::generated_key(&context.environment.smem_home()?, &repo.identity()?.email);
    let has_own_key =
        context.environment.smem_home().and_then(|home| init::own_key(&home)).is_ok_and(|key| key.exists());
    // Reading a catalog needs neither a name nor a key.
    let configured = || if existing.is_some() { Ok(repo.signer().ok().flatten()) } else { repo.signer() };
    let (key, generated) = match (args.key, args.generate_key) {
        (Some(path), _) if !path.is_file() => {
            return Err(fail(
                format!("there is no key at {}", path.display()),
                "give the path of an SSH key, or use --generate-key",
            ));
        }
        (Some(path), _) => (Some(std::path::absolute(path)?), false),
        (None, true) => (Some(generate()?), true),
        (None, false) if configured()?.is_some() => (None, false),
        (None, false) if existing.is_some() => (listed_own_key(context, repo, existing), false),
        (None, false) if has_own_key || context.is_personal => (Some(generate()?), true),
        (None, false) => match offer(ui, context)? {
            Some(own) => (Some(own), false),
            None => (Some(generate()?), true),
        },
    };
    let signer = key.as_ref().map_or_else(configured, |key| repo.ssh_signer(key).map(Some))?;
    // A key is tried before it is stored, so that a wrong file changes nothing.
    let public = match signer.as_ref().filter(|_| existing.is_some()) {
        Some(signer) if key.is_some() => Some(repo.public_key(signer)?),
        // Asking a key for its public half may want a passphrase, which a reader should not need.
        Some(signer) => signer.public_key_beside(),
        None => None,
    };
    let policy = if context.is_personal { personal::POLICY } else { TEAM_POLICY };
    let beginning = init::init(&ledger, existing, signer.as_ref(), args.root, policy)?;
    key.iter().try_for_each(|key| repo.store_setting("smem.signingKey", key))?;
    if let Some((remote, _)) = &upstream {
        repo.store_setting("smem.remote", remote)?;
        ui.note(format!(
            "The rules here came from the catalog of {remote}, so `git smem sync` uses that remote."
        ));
    } else if !rendered_from.is_empty() {
        ui.warn("the instruction files have rules from a catalog that no remote has, and this one starts empty; in a fork, add the upstream remote and run `git smem render` to see how to join its catalog");
    }
    let acceptance = Acceptance::of(&context.environment);
    ledger.state().root.map(|root| acceptance.add(root)).transpose()?;
    let own_signers = init::let_git_verify(repo)?;

    let (catalog, root) = (ledger.verified()?, ledger.state().root);
    super::sync::fetch_included(ui, &ledger, &catalog);
    let json = serde_json::json!({ "result": beginning, "branch": BRANCH, "root": root, "tip": catalog.commit, "key": key.as_ref().map(|key| key.to_string_lossy()) });
    ui.report(&json, || {
        ui.line(match beginning {
            Beginning::Created => format!("Created {BRANCH} with a signed root."),
            Beginning::Joined if context.is_personal => format!("Joined your {BRANCH}, which verifies."),
            Beginning::Joined => {
                format!("Joined the remote's {BRANCH}, which verifies. Compare its root with a teammate's.")
            }
            Beginning::Existing => format!("{BRANCH} is set up already, and verifies."),
        })?;
        root.iter().try_for_each(|root| ui.field("Root", format!("{root} (pinned and accepted)")))?;
        key.iter().try_for_each(|key| ui.field("Key", format!("{} (for the catalog only)", key.display())))
    })?;
    if generated && has_own_key {
        ui.note("That is the key which was made for you earlier. For another, use ssh-keygen and `--key`.");
    } else if let Some(key) = key.as_ref().filter(|_| generated) {
        ui.note(format!("The key has no passphrase. For your forge to show these commits as verified, register\n{}.pub under {}.", key.display(), forge::key_page(&ledger)));
    }
    if let Some(path) = own_signers {
        ui.note(format!(
            "git checks signatures against your own {}. To use the catalog's signers, run:",
            path.display()
        ));
        ui.note(format!(
            "  git -c gpg.ssh.allowedSignersFile={} log --show-signature {BRANCH}",
            shell_word(&signers_file(repo).to_string_lossy())
        ));
    }
    let is_listed = |signer: &Signer| {
        catalog
            .trust
            .keys_of(&signer.identity.email)
            .any(|holder| public.as_ref().is_none_or(|key| holder.key.fingerprint == key.fingerprint))
    };
    let admins = &catalog.policy().roles.admins;
    let me = repo.identity().map(|me| me.email).unwrap_or_default();
    let public_file = key.as_ref().map(|key| key.with_added_extension("pub")).filter(|file| file.is_file());
    let begun_apart = if context.is_personal { personal::begun_apart(&ledger)? } else { None };
    ui.hint(match &signer {
        _ if let Some(theirs) = begun_apart => {
            let key = repo.setting("smem.signingKey").map_or("your public key".to_owned(), |key| format!("{key}.pub"));
            format!(
                "your other machine began a catalog of its own. Unless both have one key, take {key} there, and run \
                 `git smem signer add {} KEYFILE` and `git smem sync`. Then `git smem sync --repin {theirs}` here joins the two",
                shell_word(&me)
            )
        }
        Some(signer) if is_listed(signer) && context.is_personal => match ledger.remote {
            Some(_) => "run `git smem sync` whenever you have changed your rules, here or on another machine".to_owned(),
            None => "write a rule with `git smem add`, or find some with `git smem learn --all-projects`".to_owned(),
        },
        Some(signer) if is_listed(signer) => "run `git smem detect` to see what your agents keep getting wrong".to_owned(),
        _ if catalog.policy().role(&me) == Some(Role::Admin) => format!("the rules act here; {}", other_machine(&me, public_file.as_deref())),
        Some(_) => format!("you can read and render; to decide, send your public key to {} for `git smem signer add {me} KEYFILE`", admins.join(" or ")),
        None => "you can read and render; to decide, get a key with `git smem init --generate-key`".to_owned(),
    });
    if context.is_personal {
        refresh_personal_rules(&context.environment)?;
    }
    Ok(())
}

/// The key that `--generate-key` makes, if the catalog at `tip` lists it. It was then made here, or copied here.
fn listed_own_key(context: &Context, repo: &Repo, tip: Option<Oid>) -> Option<PathBuf> {
    let path = init::own_key(&context.environment.smem_home().ok()?).ok().filter(|path| path.is_file())?;
    let key = repo.public_key(&repo.ssh_signer(&path).ok()?).ok()?;
    Snapshot::at(repo, tip?).ok()?.trust.holder(&key.fingerprint).map(|_| path)
}

/// The key of their own that the user picks, or `None` for a new one.
fn offer(ui: &Ui, context: &Context) -> Result<Option<PathBuf>> {
    let folder = context.environment.home()?.join(".ssh");
    let keys: Vec<_> = ["id_ed25519", "id_ed25519_sk", "id_ecdsa", "id_ecdsa_sk", "id_rsa"]
        .iter()
        .map(|name| folder.join(name))
        .filter(|path| path.is_file())
        .collect();
    let shown = |path: &Path| shell_word(&path.to_string_lossy()).into_owned();
    if !ui.is_interactive() {
        let Some(key) = keys.first() else { return Err(no_signing_key()) };
        return Err(fail(
            no_signing_key().to_string(),
            format!("run `git smem init --key {}`, or `git smem init --generate-key`", shown(key)),
        ));
    }
    ui.alert("Catalog commits are always signed, and git has no signing key set. Sign them with:");
    keys.iter().enumerate().for_each(|(index, key)| ui.alert(format!("  {}  {}", index + 1, shown(key))));
    ui.alert("  n  a new key, for the catalog only");
    let choices: String = (1..=keys.len()).map(|number| number.to_string()).chain(["n".to_owned()]).collect();
    let choice = ui.ask_key("Which?", &choices)?.ok_or_else(no_signing_key)?;
    Ok(choice.to_digit(10).map(|number| keys[number as usize - 1].clone()))
}
