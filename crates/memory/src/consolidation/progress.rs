//! Which checkpoints the memory covers, by id.
//!
//! Each run is a file of its own that never changes, and names the runs before it. It counts only
//! while `memory.yaml` leads to it. So memory and progress change in one rename, and a merge that
//! drops one side's entries makes that side's checkpoints pending again.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::files::TextFile;
use smem_base::text::sha256_hex;
use smem_base::time::{Millis, precise_timestamp};

use super::file::{FILE, LEGACY, Memory, MemoryEntry};
use crate::checkpoint::Listed;
use crate::workspace::{Workspace, goldfish_home};

pub const FOLDER: &str = "consolidated";
const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Run {
    schema_version: u64,
    time: String,
    after: Vec<String>,
    batch: Option<String>,
    checkpoints: Vec<String>,
    added: Vec<MemoryEntry>,
    removed: Vec<String>,
}

impl Run {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        smem_base::error::refuse_newer("it", text.as_bytes(), FORMAT_VERSION)
            .map_err(|error| error.to_string())?;
        serde_json::from_str(text).map_err(|error| format!("bad JSON: {error}"))
    }

    /// Returns its name.
    pub(super) fn save(&self, workspace: &Workspace) -> Result<String> {
        let json = smem_ledger::json::canonical(self);
        let name = format!("{}-{}", self.time.replace(['-', ':', '.'], ""), &sha256_hex(&json)[..8]);
        workspace.write(&format!("{FOLDER}/{name}.json"), json.as_bytes()).map(|()| name)
    }
}

#[derive(Default)]
pub(crate) struct Progress {
    heads: Vec<String>,
    /// By name, and so by time.
    runs: BTreeMap<String, Run>,
    covered: HashSet<String>,
    /// goldfish's cursor. It stands in until our first run turns it into ids.
    cursor: Option<Millis>,
}

fn goldfish_cursor(workspace: &Workspace) -> Option<Millis> {
    let name = format!("{}_{}.json", smem_base::text::slug(&workspace.name(), 200), workspace.key());
    let own = goldfish_home(&workspace.environment)
        .and_then(|home| TextFile::read(&home.join("consolidation-state").join(name)).ok());
    let mut files = own.into_iter().chain(workspace.read(".last-consolidated").ok().flatten());
    let state = files.find_map(|file| serde_json::from_str::<serde_json::Value>(&file.text).ok())?;
    smem_base::time::parse_timestamp(state["timestamp"].as_str()?)
}

/// The memory of a workspace, and which checkpoints it covers. The error names the file.
pub(crate) fn load(workspace: &Workspace) -> Result<(Memory, Progress), String> {
    let (mut memory, heads) = Memory::read(workspace)?;
    let progress = Progress::load(workspace, heads)?;
    progress.mend_merge(&mut memory);
    Ok((memory, progress))
}

impl Progress {
    fn load(workspace: &Workspace, heads: Vec<String>) -> Result<Self, String> {
        let mut runs = BTreeMap::new();
        let mut queue = heads.clone();
        while let Some(name) = queue.pop() {
            let path = format!("{FOLDER}/{name}.json");
            if runs.contains_key(&name) || name.contains(['/', '\\']) {
                continue;
            }
            // A run that was not committed only means that its checkpoints are offered again.
            let Ok(Some(file)) = workspace.read(&path) else { continue };
            let run = Run::parse(&file.text)
                .map_err(|cause| format!("{}: {cause}", workspace.memories().join(&path).display()))?;
            queue.extend(run.after.iter().cloned());
            runs.insert(name, run);
        }
        let has_memory = [FILE, LEGACY].iter().any(|name| workspace.has(name));
        let cursor = if heads.is_empty() && has_memory { goldfish_cursor(workspace) } else { None };
        let covered = runs.values().flat_map(|run| run.checkpoints.iter().cloned()).collect();
        Ok(Self { heads, runs, covered, cursor })
    }

    pub(crate) fn covers(&self, checkpoint: &Listed) -> bool {
        self.covered.contains(&checkpoint.id) || self.cursor.is_some_and(|cursor| checkpoint.time <= cursor)
    }

    pub(crate) fn last_time(&self) -> Option<String> {
        self.runs.values().next_back().map(|run| run.time.clone()).or(self.cursor.map(precise_timestamp))
    }

    pub(super) fn has_batch(&self, batch: &str) -> bool {
        self.runs.values().any(|run| run.batch.as_deref() == Some(batch))
    }

    /// Git's union of two memories brings back what one side removed, and can put an entry under
    /// the wrong heading. The runs know better.
    fn mend_merge(&self, memory: &mut Memory) {
        if self.heads.len() < 2 {
            return;
        }
        for mut entry in std::mem::take(&mut memory.entries) {
            let added_by = |run: &Run| {
                run.added.iter().find(|added| added.line == entry.line).map(|added| added.section)
            };
            let latest =
                self.runs.values().rfind(|run| added_by(run).is_some() || run.removed.contains(&entry.line));
            if let Some(run) = latest {
                let Some(section) = added_by(run) else { continue };
                entry.section = section;
            }
            memory.entries.push(entry);
        }
    }

    pub(super) fn next_run(
        &self,
        old: &Memory,
        new: &Memory,
        done: &[String],
        all: &[Listed],
        batch: Option<String>,
        now: Millis,
    ) -> Run {
        let inherited = all.iter().filter(|checkpoint| self.cursor.is_some() && self.covers(checkpoint));
        let inherited = inherited.map(|checkpoint| checkpoint.id.clone());
        let removed =
            old.entries.iter().filter(|entry| new.entries.iter().all(|kept| kept.line != entry.line));
        Run {
            schema_version: FORMAT_VERSION,
            time: precise_timestamp(now),
            after: self.heads.clone(),
            batch,
            checkpoints: inherited.chain(done.iter().cloned()).collect(),
            added: new.entries.iter().filter(|entry| !old.entries.contains(entry)).cloned().collect(),
            removed: removed.map(|entry| entry.line.clone()).collect(),
        }
    }
}
