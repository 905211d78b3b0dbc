//! A person's own catalog: an ordinary one, in a repository of its own below their private folder.
//!
//! It has no code and no team, so it needs no acceptance and is never rendered into a working tree.

use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_base::files::create_private_dir;
use smem_git::{Identity, Oid, Repo};

use super::history::descends_from;
use super::ledger::{BRANCH, Ledger, local_ref};
use super::pattern::Pattern;
use super::snapshot::Snapshot;
use super::verify::{Pins, refuse, verify};

const WHOSE: &str = "the personal catalog of your other machine";
pub const POLICY: &str = include_str!("../../../catalog/template/personal.toml");

/// The top of its repository, which need not exist.
pub fn folder(environment: &Environment) -> Result<PathBuf> {
    Ok(std::path::absolute(environment.smem_home()?)?.join("personal"))
}

/// That repository's git folder, where hooks find its table without opening it.
pub fn git_dir(environment: &Environment) -> Result<PathBuf> {
    Ok(folder(environment)?.join(".git"))
}

/// Its repository, if the person has one.
pub fn repository(environment: &Environment) -> Result<Option<Repo>> {
    let top = folder(environment)?;
    top.join(".git").is_dir().then(|| Repo::at(&top)).transpose()
}

/// Makes the repository, still without a catalog, unless it is there.
pub fn prepare(top: &Path) -> Result<Repo> {
    if top.join(".git").is_dir() {
        return Repo::at(top);
    }
    create_private_dir(top)?;
    Repo::create(top)
}

/// Keeps who signs here. A catalog knows its signer by the address, which may later change in git's own settings,
/// or be set in each repository alone.
pub fn keep_identity(repo: &Repo, identity: &Identity) -> Result<()> {
    repo.store_setting("user.name", &identity.name)?;
    repo.store_setting("user.email", &identity.email)
}

/// The error for a remote that others may read, with the `reason` to think so.
pub fn not_private(url: &str, reason: &str) -> anyhow::Error {
    fail(
        format!("{url} {reason}, and your personal rules must not go there"),
        "make an empty private repository for them",
    )
}

/// Makes `url` the remote, if it can be reached and has no team's catalog. Starting a second catalog beside one that
/// cannot be reached would leave the two apart.
pub fn set_remote(repo: &Repo, url: &str) -> Result<()> {
    let theirs = repo.fetch_aside(url, BRANCH, "refs/smem/offered", None)?.finish()?;
    if theirs.map(|tip| Snapshot::at(repo, tip)).transpose()?.is_some_and(|it| !it.policy().personal) {
        return Err(not_private(url, "has a team's catalog"));
    }
    repo.add_origin(url)
}

/// The root of the remote's catalog, if another machine began that one by itself.
pub fn begun_apart(ledger: &Ledger) -> Result<Option<Oid>> {
    let Some(remote) = &ledger.remote else { return Ok(None) };
    let Some(theirs) = ledger.repo.fetch(remote, BRANCH)? else { return Ok(None) };
    Ok(Pins::trusting(ledger.repo, theirs)?.root.filter(|root| Some(*root) != ledger.state().root))
}

/// Every pattern of it, as last verified; none if there is no such catalog.
pub fn patterns(environment: &Environment) -> Result<Vec<Pattern>> {
    let Some(repo) = repository(environment)? else { return Ok(Vec::new()) };
    let Some(ledger) = Ledger::find(&repo)?.map(Ledger::offline) else { return Ok(Vec::new()) };
    ledger.readable()?.0.all_patterns()
}

/// Writes it to a git bundle, if there is one.
pub fn bundle(environment: &Environment, file: &Path) -> Result<()> {
    let name = local_ref(BRANCH);
    match repository(environment)? {
        Some(repo) if repo.find_ref(&name)?.is_some() => repo.bundle(&name, file),
        _ => Ok(()),
    }
}

/// How the catalog of a bundle stood to the one here.
pub enum Taken {
    /// It had nothing new.
    Nothing,
    /// It is now the catalog here.
    Whole,
    /// Each has decisions that the other lacks, so nothing changed. This is its tip.
    Apart(Oid),
}

/// Takes a bundle's catalog, if it verifies and no decision here would be lost.
pub fn take_bundle(repo: &Repo, file: &Path) -> Result<Taken> {
    let Some(theirs) = repo.unbundle(&local_ref(BRANCH), file)? else { return Ok(Taken::Nothing) };
    let ledger = Ledger::new(repo)?.offline();
    ledger.exclusively(|| {
        let own = repo.find_ref(&local_ref(BRANCH))?;
        if let Some(own) = own {
            if descends_from(repo, own, theirs)? {
                return Ok(Taken::Nothing);
            }
            if !descends_from(repo, theirs, own)? {
                verify(repo, theirs, Pins::default())?.require_sound(WHOSE)?;
                return Ok(Taken::Apart(theirs));
            }
        }
        refuse(ledger.objection(theirs)?, WHOSE)?;
        ledger.advance(BRANCH, own, theirs, "merge")?;
        Ok(Taken::Whole)
    })
}
