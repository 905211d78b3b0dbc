//! Sessions that may be a project's, and a person's word that they are.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use smem_base::error::fail;
use smem_base::text::sha256_hex;
use smem_base::time::Millis;

use super::membership::{Membership, Tie};
use super::memory_notes::is_note;
use super::project::Project;
use super::readers::is_subagent;
use super::store::Store;

/// Stands for the folder of a session whose transcript names none.
const NO_FOLDER: &str = "unknown";

/// The sessions that ran in one folder.
#[derive(Default, Serialize)]
pub struct Unclaimed {
    pub folder: String,
    pub sessions: usize,
    /// When the last of them ended.
    pub last: Millis,
}

/// A transcript that was stored, or seen and passed over.
struct Met {
    project: Project,
    /// If it is stored.
    key: Option<String>,
    is_subagent: bool,
    ended: Millis,
}

impl Met {
    fn folder(&self) -> &str {
        self.project.origin.folder().unwrap_or(NO_FOLDER)
    }
}

fn all_met(store: &Store) -> Result<Vec<Met>> {
    let stored = store.summaries(|_| true)?.into_iter().map(|summary| Met {
        key: Some(summary.key()),
        is_subagent: summary.parent.is_some(),
        ended: summary.ended,
        project: summary.project,
    });
    let passed_over = store.seen_files(None)?.into_iter().filter_map(|(name, seen)| {
        let path = Path::new(&name);
        let project =
            seen.passed_over.filter(|_| seen.transcript.is_none() && !is_note(&name) && !is_deleted(path))?;
        Some(Met { project, key: None, is_subagent: is_subagent(path), ended: seen.modified / 1_000_000 })
    });
    Ok(stored.chain(passed_over).collect())
}

/// The name of a session within a database is the database's path, `#` and the session's id.
fn is_deleted(name: &Path) -> bool {
    !name.exists()
        && name.to_string_lossy().rsplit_once('#').is_none_or(|(file, _)| !Path::new(file).exists())
}

fn by_folder<'m>(transcripts: impl Iterator<Item = &'m Met>) -> Vec<Unclaimed> {
    let mut folders = BTreeMap::<_, Unclaimed>::new();
    for met in transcripts {
        let entry = folders.entry(met.folder()).or_default();
        entry.folder = met.folder().to_owned();
        entry.sessions += usize::from(!met.is_subagent);
        entry.last = entry.last.max(met.ended);
    }
    folders.into_values().collect()
}

/// The folders whose sessions may be this project's.
pub fn doubtful(store: &Store, members: &Membership) -> Result<Vec<Unclaimed>> {
    Ok(by_folder(all_met(store)?.iter().filter(|met| members.tie(&met.project) == Tie::Doubtful)))
}

/// Gives the project the sessions that ran in these folders, and the doubtful ones that ran below them. A relative
/// folder starts from `here`. Returns what was claimed.
pub fn claim(store: &Store, members: &Membership, folders: &[String], here: &Path) -> Result<Vec<Unclaimed>> {
    let all = all_met(store)?;
    let mut claimed = BTreeMap::new();
    for given in folders {
        let path =
            soft_canonicalize::soft_canonicalize(here.join(given)).unwrap_or_else(|_| here.join(given));
        // Gemini records only the hash of a folder's path, in which it may not have followed links.
        let hashes = [&path, &here.join(given)].map(|path| sha256_hex(path.as_os_str().as_encoded_bytes()));
        let is_meant = |met: &Met| {
            let folder = Path::new(met.folder());
            let is_named = folder == path
                || folder == Path::new(given)
                || hashes.iter().any(|hash| hash == met.folder());
            let is_below = folder.starts_with(&path) || folder.starts_with(given);
            !given.is_empty() && (is_named || is_below && members.tie(&met.project) == Tie::Doubtful)
        };
        let meant: Vec<_> = all.iter().enumerate().filter(|(_, met)| is_meant(met)).collect();
        if meant.is_empty() {
            return Err(fail(
                format!("no session that could be claimed ran in {given:?}"),
                "`git smem capture --doubtful` lists the folders; nothing was changed",
            ));
        }
        claimed.extend(meant.into_iter().filter(|(_, met)| !members.includes(&met.project)));
    }
    // Some may have been stored without their prose, because of another project's switch.
    store.read_again(&Vec::from_iter(claimed.values().filter_map(|met| met.key.clone())))?;
    members.locator.claim(&Vec::from_iter(claimed.values().map(|met| &met.project)), members.number)?;
    Ok(by_folder(claimed.into_values()))
}
