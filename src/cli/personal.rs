//! `--personal`, which turns a command to the person's own catalog, and making that catalog at its first use.

use std::path::Path;

use anyhow::Result;
use smem_base::error::fail;
use smem_git::Repo;
use smem_ledger::{Ledger, init, personal};

use super::context::Context;
use super::ui::Ui;

const FLAG: &str = "personal";
/// The commands that take the flag.
const COMMANDS: &[&str] = &[
    "init", "review", "promote", "reject", "discuss", "add", "edit", "bump", "retire", "policy", "list",
    "show", "diff", "log", "verify", "sync", "signer", "repair",
];

/// Gives a command the flag, if it takes it.
pub fn with_flag(command: clap::Command) -> clap::Command {
    if !COMMANDS.contains(&command.get_name()) {
        return command;
    }
    let flag = clap::Arg::new(FLAG).long(FLAG).action(clap::ArgAction::SetTrue).global(true);
    command
        .arg(flag.help("Use your own catalog, whose rules hold in all your repositories").help_heading(None))
}

pub fn is_given(matches: &clap::ArgMatches) -> bool {
    matches.subcommand().is_some_and(|(_, own)| matches!(own.try_get_one(FLAG), Ok(Some(&true))))
}

/// A next step whose commands stay with the personal catalog.
pub fn staying(hint: &str) -> String {
    let keep = |quoted: &str| {
        let (name, rest) = quoted.split_at(quoted.find([' ', '`']).unwrap_or(quoted.len()));
        let has_flag = rest.split('`').next().is_some_and(|words| words.contains("--personal"));
        if COMMANDS.contains(&name) && !has_flag {
            format!("{name} --{FLAG}{rest}")
        } else {
            quoted.to_owned()
        }
    };
    let mut parts = hint.split("`git smem ");
    let first = parts.next().unwrap_or_default().to_owned();
    Vec::from_iter([first].into_iter().chain(parts.map(keep))).join("`git smem ")
}

pub fn no_catalog() -> anyhow::Error {
    fail(
        "you have no personal catalog on this machine",
        "`git smem add --personal` starts one, and `git smem init --personal --remote URL` fetches yours",
    )
}

/// The repository at `top`, with a name to sign under: the one that git has here, unless it has one already.
pub fn with_identity(context: &Context, top: &Path) -> Result<Repo> {
    let repo = personal::prepare(top)?;
    if repo.has_own_setting("user.email") {
        return Ok(repo);
    }
    let of_project = || context.maybe_repo()?.map_or_else(|| repo.identity(), Repo::identity);
    let mut identity = repo.identity().or_else(|_| of_project())?;
    // A catalog that came from another machine knows its owner by the address that it had there.
    if let Some(ledger) = Ledger::find(&repo)? {
        let catalog = ledger.readable()?.0;
        if let (None, [owner]) = (catalog.policy().role(&identity.email), &catalog.policy().roles.admins[..])
        {
            identity.email.clone_from(owner);
        }
    }
    personal::keep_identity(&repo, &identity)?;
    Repo::at(top)
}

/// The personal catalog in `top`, ready for a decision. Where git has no key, one is made in `keys`.
pub fn made(ui: &Ui, context: &Context, top: &Path, keys: &Path) -> Result<Repo> {
    let mut repo = with_identity(context, top)?;
    let is_new = Ledger::find(&repo)?.is_none();
    if repo.signer()?.is_none() {
        let of_project = context.maybe_repo()?.and_then(|repo| repo.path_setting("smem.signingKey"));
        let key = match of_project.filter(|_| is_new) {
            Some(key) => key,
            None => init::generated_key(keys, &repo.identity()?.email)?,
        };
        repo.store_setting("smem.signingKey", key)?;
        repo = Repo::at(top)?;
    }
    if is_new {
        let ledger = Ledger::new(&repo)?;
        init::init(&ledger, None, repo.signer()?.as_ref(), None, personal::POLICY)?;
        init::let_git_verify(&repo)?;
        if *top == personal::folder(&context.environment)? {
            let key = repo.setting("smem.signingKey").unwrap_or("git's signing key".to_owned());
            ui.note(format!("Started your personal catalog in {}, signed with {key}.", top.display()));
        }
    }
    Ok(repo)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_next_step_stays_with_the_personal_catalog() {
        assert_eq!(
            super::staying(
                "run `git smem sync`, `git smem show a --personal`, `git smem detect` or `git smem edit a`"
            ),
            "run `git smem sync --personal`, `git smem show a --personal`, `git smem detect` or `git smem edit --personal a`"
        );
    }
}
