//! Choosing the sessions to remove from the store for good.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_git::Repo;

use super::{Membership, Store, Summary, session_of_each};

/// A shorter start of an id is too easily a slip, and this cannot be undone.
const SHORTEST_START: usize = 8;

/// The project whose working tree has this top. A subfolder names none, or it would stand for the whole project.
fn project_at(folder: &Path, environment: &Environment) -> Result<Option<Membership>> {
    let Ok(top) = folder.canonicalize() else { return Ok(None) };
    let repo = Repo::with_user_settings(&top).filter(|repo| repo.workdir() == Some(&top));
    repo.map(|repo| Membership::of(&repo, environment)).transpose()
}

/// Begins to forget the session with this id, or else every session of the project with this name or folder.
/// Subagents and forks go with their session. Returns the sessions, as `<flavor>:<id>`.
pub fn begin_forgetting(
    store: &Store,
    what: &str,
    here: &Path,
    environment: &Environment,
) -> Result<BTreeSet<String>> {
    let summaries = store.summaries(|_| true)?;
    let sessions = session_of_each(summaries.iter());
    let those = |fits: &dyn Fn(&Summary) -> bool| -> BTreeSet<_> {
        let fitting = summaries.iter().zip(&sessions).filter(|(summary, _)| fits(summary));
        fitting.map(|(_, session)| session.clone()).collect()
    };
    // It may be a second try.
    let mut already = BTreeSet::new();
    for key in Agent::ALL.iter().map(|agent| format!("{agent}:{what}")).chain([what.to_owned()]) {
        if store.has_forgotten(&key)? {
            already.insert(key);
        }
    }
    let project = project_at(&here.join(what), environment)?;
    let of_project = |one: &Summary| match &project {
        Some(project) => project.includes(&one.project),
        None => one.project.name == what || one.project.origin.cwd.as_deref() == Some(what),
    };
    let by_start = those(&|one| what.len() >= SHORTEST_START && one.id.starts_with(what));
    let readings = [
        those(&|one| one.id == what || one.key() == what),
        already,
        those(&of_project),
        if by_start.len() == 1 { by_start } else { BTreeSet::new() },
    ];
    let chosen = match readings.into_iter().find(|found| !found.is_empty() && !what.is_empty()) {
        Some(chosen) => chosen,
        None if Store::is_forgetting(&environment.smem_home()?) => BTreeSet::new(),
        None => {
            return Err(fail(
                format!("{what:?} names no one captured session or project"),
                "give an id from `git smem session list`, a project's name, or the top folder of its repository",
            ));
        }
    };
    let doomed = summaries.iter().zip(&sessions).filter(|(_, session)| chosen.contains(*session));
    let keys = doomed.map(|(summary, _)| summary.key()).chain(chosen.iter().cloned());
    store.begin_forgetting(&Vec::from_iter(keys))?;
    Ok(chosen)
}
