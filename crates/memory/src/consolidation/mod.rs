//! Distilling checkpoints into `memory.yaml`, by an agent or by rule.

mod auto;
pub(super) mod file;
pub(super) mod progress;

use std::path::PathBuf;

use anyhow::Result;

pub use file::{FILE, MAX_ENTRIES, Memory, MemoryEntry, Section};
pub use progress::FOLDER as RUNS;

use super::checkpoint::{Checkpoint, Listed};
use super::fields::Skipped;
use super::recall::index::Search;
use super::workspace::Workspace;
use progress::Progress;
use smem_base::error::{fail, misuse};
use smem_base::text::sha256_hex;
use smem_base::time::Millis;

const BATCH: usize = 50;
const BATCH_FOR_ALL: usize = 100;
pub const MAX_ROUNDS: usize = 10;

pub enum Method {
    /// Offer the next batch to an agent.
    Offer,
    /// Take the whole new memory, as the JSON or YAML that an agent made from a batch.
    Apply {
        memory: String,
        batch: Option<String>,
    },
    ByRule,
}

/// With neither of the first two, the memory is up to date.
pub struct Outcome {
    pub applied: Option<Applied>,
    pub offer: Option<Offer>,
    pub skipped: Vec<Skipped>,
}

/// Checkpoints for an agent to distil, and the files to read beside them.
pub struct Offer {
    pub batch: String,
    pub round: usize,
    /// Whether further rounds are wanted.
    pub all: bool,
    pub checkpoints: Vec<PathBuf>,
    pub memory: Option<PathBuf>,
    pub brief: Option<PathBuf>,
    pub remaining: usize,
    pub covered: usize,
}

#[derive(Default)]
pub struct Applied {
    pub done: usize,
    pub remaining: usize,
    pub entries: usize,
    pub rounds: usize,
    /// By rule: some decision found no room.
    pub is_full: bool,
}

/// Has git keep the lines of both sides when it merges the one file that every branch rewrites.
fn ease_merges(workspace: &Workspace) -> Result<()> {
    let name = ".gitattributes";
    if workspace.has(name) {
        Ok(())
    } else {
        workspace.write(name, format!("/{FILE} merge=union\n").as_bytes())
    }
}

/// Memory, and the checkpoints that it does not cover yet.
struct State {
    memory: Memory,
    progress: Progress,
    /// Every checkpoint, oldest first.
    all: Vec<Listed>,
    skipped: Vec<Skipped>,
}

impl State {
    fn load(workspace: &Workspace) -> Result<Self> {
        let (all, skipped) =
            Search::with(workspace, |search| Ok((search.checkpoints()?, search.faults(true)?)))?;
        let (memory, progress) =
            progress::load(workspace).map_err(|cause| fail(cause, "mend that file; nothing was changed"))?;
        Ok(Self { memory, progress, all, skipped })
    }

    fn pending(&self) -> impl Iterator<Item = &Listed> {
        self.all.iter().filter(|checkpoint| !self.progress.covers(checkpoint))
    }

    /// Names a batch by its round, its size, its checkpoints and the memory that it builds on, so
    /// that a result for other checkpoints, or one that would undo another's work, is noticed.
    fn batch_id(&self, round: usize, size: usize) -> String {
        let ids: String = self.pending().take(size).map(|checkpoint| &*checkpoint.id).collect();
        format!("{round}-{size}-{}", &sha256_hex(ids + &self.memory.to_file(&[]))[..10])
    }

    /// Makes `memory` the memory, and counts `done` as covered. The one rename does both.
    fn commit(
        &self,
        workspace: &Workspace,
        memory: &Memory,
        done: &[String],
        batch: Option<String>,
        now: Millis,
    ) -> Result<()> {
        let run = self.progress.next_run(&self.memory, memory, done, &self.all, batch, now);
        let name = run.save(workspace)?;
        ease_merges(workspace)?;
        memory.save(workspace, &[name])
    }

    fn offer(&self, workspace: &Workspace, all: bool, round: usize) -> Option<Offer> {
        let folder = workspace.memories();
        let pending = self.pending().count();
        let size = pending.min(if all { BATCH_FOR_ALL } else { BATCH });
        let memory = [FILE, file::LEGACY].into_iter().find(|name| workspace.has(name));
        (size > 0).then(|| Offer {
            batch: self.batch_id(round, size),
            round,
            all,
            checkpoints: self.pending().take(size).map(|checkpoint| folder.join(&checkpoint.path)).collect(),
            memory: memory.map(|name| folder.join(name)),
            brief: super::brief::active(workspace).map(|brief| folder.join(brief.path)),
            remaining: pending - size,
            covered: self.all.len() - pending,
        })
    }
}

fn apply(
    workspace: &Workspace,
    state: &State,
    given: &str,
    batch: Option<String>,
    now: Millis,
) -> Result<Applied> {
    let (memory, named) = state.memory.revised(given).map_err(|cause| {
        fail(
            format!("the result is not valid: {cause}"),
            "mend it and hand it back again; nothing was changed",
        )
    })?;
    let batch = batch.or(named);
    let batch = batch.ok_or_else(|| {
        misuse("`batch` is required", "give the id from the reply that listed the checkpoints")
    })?;
    let (round, size) = batch
        .split_once('-')
        .and_then(|(round, rest)| Some((round.parse().ok()?, rest.split_once('-')?.0.parse().ok()?)))
        .unwrap_or((0, 0));
    if !state.progress.has_batch(&batch) {
        if state.batch_id(round, size) != batch {
            let why = "the memory or its checkpoints have changed";
            let hint = "call consolidate again and work from that reply; nothing was changed";
            return Err(fail(format!("the batch {batch} is not the current one: {why}"), hint));
        }
        let done: Vec<_> = state.pending().take(size).map(|checkpoint| checkpoint.id.clone()).collect();
        state.commit(workspace, &memory, &done, Some(batch), now)?;
    }
    Ok(Applied { done: size, rounds: round, ..Applied::default() })
}

fn by_rule(workspace: &Workspace, state: &State, all: bool, now: Millis) -> Result<Applied> {
    let batch: Vec<_> = state.pending().take(if all { BATCH_FOR_ALL * MAX_ROUNDS } else { BATCH }).collect();
    if state.memory.entries.len() > MAX_ENTRIES {
        return Err(fail(
            format!("the memory has {} entries, and may have {MAX_ENTRIES}", state.memory.entries.len()),
            "choosing among them takes judgement: have your agent consolidate once",
        ));
    }
    let times = state.all.iter().map(|checkpoint| (&*checkpoint.id, checkpoint.time)).collect();
    let mut distiller = auto::Distiller::new(state.memory.clone(), times);
    let checkpoints = batch.iter().filter_map(|listed| Checkpoint::load(workspace, &listed.path));
    let mut done = Vec::new();
    for checkpoint in checkpoints {
        if distiller.take(&checkpoint) {
            done.push(checkpoint.id);
        }
    }
    if !done.is_empty() {
        state.commit(workspace, &distiller.memory, &done, None, now)?;
    }
    Ok(Applied {
        done: done.len(),
        rounds: batch.len().div_ceil(BATCH_FOR_ALL),
        is_full: done.len() < batch.len(),
        ..Applied::default()
    })
}

/// With `all`, batches are larger and follow one another.
pub fn run(workspace: &Workspace, method: Method, all: bool, now: Millis) -> Result<Outcome> {
    let _lock = workspace.lock()?;
    let state = State::load(workspace)?;
    let is_by_agent = matches!(method, Method::Apply { .. });
    let applied = match method {
        Method::Apply { memory, batch } => apply(workspace, &state, &memory, batch, now)?,
        Method::ByRule if state.pending().next().is_some() => by_rule(workspace, &state, all, now)?,
        _ => {
            let offer = state.offer(workspace, all, 1);
            return Ok(Outcome { applied: None, offer, skipped: state.skipped });
        }
    };
    let state = State::load(workspace)?;
    let goes_on = all && is_by_agent && applied.rounds < MAX_ROUNDS;
    let offer = if goes_on { state.offer(workspace, true, applied.rounds + 1) } else { None };
    let applied =
        Applied { remaining: state.pending().count(), entries: state.memory.entries.len(), ..applied };
    Ok(Outcome { applied: Some(applied), offer, skipped: state.skipped })
}
