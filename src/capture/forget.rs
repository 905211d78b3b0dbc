//! Removing sessions from the store for good.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Membership, Store, Summary, session_of_each};
use crate::base::error::fail;
use crate::git::Repo;

/// A shorter start of an id is too easily a slip, and this cannot be undone.
const SHORTEST_START: usize = 8;

/// Forgets the session with this id, or else every session of the project with this name or folder.
/// Subagents and forks go with their session. Returns the sessions, as `<flavor>:<id>`.
pub fn forget(store: &Store, what: &str, here: &Path) -> Result<BTreeSet<String>> {
    let summaries = store.summaries(|_| true)?;
    let sessions = session_of_each(summaries.iter());
    let those = |fits: &dyn Fn(&Summary) -> bool| -> BTreeSet<_> {
        summaries
            .iter()
            .zip(&sessions)
            .filter(|(summary, _)| fits(summary))
            .map(|(_, key)| key.clone())
            .collect()
    };
    let folder = here.join(what).canonicalize().ok().filter(|_| !what.is_empty());
    // Only a working tree's top names it, or any subfolder would stand for the whole project.
    let is_top = |repo: &Repo| repo.workdir().and_then(|top| top.canonicalize().ok()) == folder;
    let project = folder.as_deref().and_then(Repo::around).filter(is_top).map(|repo| Membership::of(&repo));
    let by_start = those(&|one| what.len() >= SHORTEST_START && one.id.starts_with(what));
    let chosen = [
        those(&|one| one.id == what || one.key() == what),
        those(&|one| {
            project.as_ref().map_or(one.project.name == what, |project| project.includes(&one.project))
        }),
        if by_start.len() == 1 { by_start } else { BTreeSet::new() },
    ];
    let chosen = chosen.into_iter().find(|found| !found.is_empty() && !what.is_empty()).ok_or_else(|| {
        fail(
            format!("{what:?} names no one captured session or project"),
            "give an id from `git smem session list`, a project's name, or the top folder of its repository",
        )
    })?;
    let doomed = summaries.iter().zip(&sessions).filter(|(_, session)| chosen.contains(*session));
    store.forget(doomed.map(|(summary, _)| summary.key())).map_err(|error| store.explain(error))?;
    Ok(chosen)
}
