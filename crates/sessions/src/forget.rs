//! Choosing the sessions to remove from the store for good.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use smem_base::Agent;
use smem_base::error::fail;
use smem_git::Repo;

use super::{Locator, Store, Summary, session_of_each};

/// A shorter start of an id is too easily a slip, and this cannot be undone.
const SHORTEST_START: usize = 8;

/// What is to be forgotten.
pub struct Chosen {
    /// As `<flavor>:<id>`.
    pub sessions: BTreeSet<String>,
    /// Their keys, with those of their subagents and forks, and of memory notes.
    pub transcripts: Vec<String>,
}

/// The project that has or had a working tree with this top. A subfolder names none, or it would stand for the whole.
fn project_at(folder: &Path, locator: &Locator) -> Option<String> {
    let top = soft_canonicalize::soft_canonicalize(folder).ok()?;
    let repo = Repo::with_user_settings(&top).filter(|repo| repo.workdir() == Some(&top));
    let present = repo.map(|repo| locator.visit(&repo));
    let clones = locator.clones();
    let number = present.or_else(|| clones.all.iter().rposition(|known| known.folders.contains(&top)))?;
    Some(clones.project_of(number).clone())
}

/// The one project that has this name, or whose sessions ran in this folder.
fn project_named(what: &str, summaries: &[Summary], locator: &Locator) -> Result<Option<String>> {
    let mut folders = BTreeMap::new();
    for project in summaries.iter().map(|summary| &summary.project) {
        let folder = project.origin.cwd.as_deref().unwrap_or_default();
        if project.name == what || folder == what {
            folders.entry(locator.identity(project)).or_insert(folder);
        }
    }
    if folders.len() > 1 {
        return Err(fail(
            format!(
                "several projects are named {what:?}: in {}",
                Vec::from_iter(folders.into_values()).join(", ")
            ),
            "give the top folder of the one to forget; nothing was changed",
        ));
    }
    Ok(folders.into_keys().next())
}

/// The session with this id, or else every session and memory note of the project with this folder or name. A relative folder
/// starts from `here`.
pub fn choose_to_forget(store: &Store, what: &str, here: &Path, locator: &Locator) -> Result<Option<Chosen>> {
    if what.is_empty() {
        return Ok(None);
    }
    let summaries = store.summaries_with_notes(|_| true)?;
    let sessions = session_of_each(summaries.iter());
    let those = |fits: &dyn Fn(&Summary) -> bool| -> BTreeSet<_> {
        let fitting = summaries.iter().zip(&sessions).filter(|(summary, _)| fits(summary));
        fitting.map(|(_, session)| session.clone()).collect()
    };
    let mut chosen = those(&|one| one.id == what || one.key() == what);
    // It may be a second try.
    for key in Agent::ALL.iter().map(|agent| format!("{agent}:{what}")).chain([what.to_owned()]) {
        if store.has_forgotten(&key)? {
            chosen.insert(key);
        }
    }
    if chosen.is_empty() {
        let project = match project_at(&here.join(what), locator) {
            None => project_named(what, &summaries, locator)?,
            found => found,
        };
        chosen =
            those(&|one| project.as_ref().is_some_and(|project| locator.identity(&one.project) == *project));
    }
    if chosen.is_empty() {
        let by_start = those(&|one| what.len() >= SHORTEST_START && one.id.starts_with(what));
        if by_start.len() != 1 {
            return Ok(None);
        }
        chosen = by_start;
    }
    let doomed = summaries.iter().zip(&sessions).filter(|(_, session)| chosen.contains(*session));
    let transcripts = doomed.map(|(summary, _)| summary.key()).chain(chosen.iter().cloned()).collect();
    for note in summaries.iter().filter(|one| one.is_note) {
        chosen.remove(&note.key());
    }
    Ok(Some(Chosen { sessions: chosen, transcripts }))
}
