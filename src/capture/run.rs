//! One capture: reading the transcripts that are new or have changed into the store.

use std::collections::HashMap;

use anyhow::Result;
use rayon::prelude::*;

use super::analyser::Analyser;
use super::places::Places;
use super::project::{Keeps, Locator, Origin, Project};
use super::readers::{self, Found, Skipped, Source};
use super::recorder::Recorder;
use super::scope::{LeftOut, Scope};
use super::store::{Packed, Seen, Store};
use crate::git::Oid;

/// The default size budget of the store: room for the detail of about 100,000 sessions.
const DEFAULT_BUDGET: u64 = 512 << 20;
/// Raise this when readers take more from the same transcript; those that still exist are then read again.
pub(super) const READER_REVISION: u32 = 4;
/// Transcripts written per transaction. An interrupted capture keeps all but the last batch.
const BATCH: usize = 2000;

/// The size budget of the store, in bytes.
pub fn budget(repo: Option<&crate::git::Repo>) -> Result<u64> {
    Ok(crate::git::size_setting(repo, "smem.storeBudget")?.unwrap_or(DEFAULT_BUDGET))
}

/// What one capture did.
#[derive(Debug, Default)]
pub struct Report {
    /// Transcripts in the searched folders, of any project.
    pub found: usize,
    /// Those that were new or had changed, and were stored.
    pub read: usize,
    pub skipped: Vec<Skipped>,
    /// Transcripts that lost their detail to the size budget.
    pub evicted: usize,
    /// Sessions that the scope kept out of the store.
    pub left_out: LeftOut,
    /// Sessions that `smem.capture` kept out.
    pub switched_off: usize,
}

/// Reads what is new into the store. `progress` hears the bytes done and the bytes in all.
pub fn capture(
    store: &Store,
    places: &Places,
    scope: &Scope,
    analyser: &dyn Analyser,
    budget: u64,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Report> {
    let Found { sources, skipped } = places.discover()?;
    let mut report = Report { found: sources.len(), skipped, ..Report::default() };
    let run = || {
        store.read_again_unless(READER_REVISION)?;
        let seen = store.seen_files()?;
        let is_due = |source: &Source| match seen.get(&source.name()) {
            _ if scope.since.is_some_and(|since| source.modified / 1_000_000 < since) => false,
            Some(seen) if (seen.size, seen.modified) == (source.size, source.modified) => {
                seen.passed_over.as_ref().is_some_and(|project| scope.takes_project(project))
            }
            _ => true,
        };
        let (mut due, rest): (Vec<_>, Vec<_>) = sources.into_iter().partition(is_due);
        for source in rest.iter().filter(|source| !source.is_subagent()) {
            match seen.get(&source.name()) {
                Some(seen) => {
                    seen.passed_over.iter().for_each(|project| report.left_out.count(scope, project))
                }
                None => report.left_out.before_since += 1,
            }
        }
        if !due.is_empty() {
            // Largest first, so that no thread is left alone with a long one at the end.
            due.sort_by_key(|source| std::cmp::Reverse(source.size));
            read_all(store, &due, scope, analyser, &mut report, progress)?;
        }
        store.refresh(analyser)?;
        report.evicted = store.enforce_budget(budget)?;
        anyhow::Ok(())
    };
    run().map_err(|error| store.explain(error))?;
    report.skipped.sort();
    Ok(report)
}

#[cfg(any(test, fuzzing))]
impl super::digest::Digest {
    /// Reads one file, with no store and no look at the disk for its project.
    pub(crate) fn of_file(agent: crate::agents::Agent, path: &std::path::Path) -> Result<Self> {
        let placer =
            |origin: &Origin| (Project { origin: origin.clone(), ..Project::default() }, Keeps::Everything);
        let mut recorder = Recorder::new(agent, "session", &placer);
        let source = Source { agent, path: path.to_owned(), session: None, size: 0, modified: 0 };
        readers::read(&source, &mut recorder)?;
        Ok(recorder.into_digest().0)
    }
}

enum Read {
    /// With why a line was left out.
    Taken(Packed, Option<String>),
    PassedOver(Project),
    Empty,
}

fn read_all(
    store: &Store,
    due: &[Source],
    scope: &Scope,
    analyser: &dyn Analyser,
    report: &mut Report,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<()> {
    let locator = Locator::new(store.note::<HashMap<String, Oid>>("roots")?);
    let placer = |origin: &Origin| {
        let (project, keeps) = locator.locate(origin);
        // The repository that is asked about also speaks for its clones, and for worktrees that are gone.
        let own = scope.repository.as_ref().map_or(keeps, |repository| repository.keeps);
        let wanted = if scope.takes_project(&project) { keeps.min(own) } else { Keeps::Nothing };
        (project, wanted)
    };
    let read = |source: &Source| {
        let mut recorder = Recorder::new(source.agent, &source.stem(), &placer);
        readers::read(source, &mut recorder)?;
        let left_out = recorder.left_out.take();
        anyhow::Ok(match recorder.into_digest() {
            (digest, false) => Read::PassedOver(digest.summary.project),
            (digest, true)
                if digest.summary.started == 0
                    && digest.tallies.is_empty()
                    && digest.summary.prompts == 0 =>
            {
                Read::Empty
            }
            (digest, true) => Read::Taken(Packed::new(&digest, analyser.analyse(&digest, None))?, left_out),
        })
    };
    let (mut done, total) = (0, due.iter().map(|source| source.size).sum());
    for sources in due.chunks(BATCH) {
        let batch = store.begin()?;
        read_in_parallel(sources, read, |source, read| {
            done += source.size;
            progress(done, total);
            let mut seen =
                Seen { size: source.size, modified: source.modified, transcript: None, passed_over: None };
            match read {
                Ok(Read::Taken(packed, _)) if store.has_forgotten(&packed)? => {}
                Ok(Read::Taken(packed, left_out)) => {
                    report.skipped.extend(left_out.map(|why| Skipped {
                        path: source.name(),
                        reason: format!("{why}; the rest was read"),
                    }));
                    seen.transcript = Some(packed.key.clone());
                    report.read += 1;
                    store.put(packed, analyser)?;
                }
                // It is not marked as seen, so it is read once the switch is turned back.
                Ok(Read::PassedOver(project)) if scope.takes_project(&project) => {
                    report.switched_off += usize::from(!source.is_subagent());
                    return Ok(());
                }
                Ok(Read::PassedOver(project)) => {
                    if !source.is_subagent() {
                        report.left_out.count(scope, &project);
                    }
                    seen.passed_over = Some(project);
                }
                Ok(Read::Empty) => {}
                Err(error) => {
                    report.skipped.push(Skipped { path: source.name(), reason: format!("{error:#}") });
                    return Ok(());
                }
            }
            store.put_file(&source.name(), &seen)
        })?;
        store.put_note("roots", &*locator.roots.lock().expect("no holder of the lock panics"))?;
        batch.commit()?;
    }
    Ok(())
}

/// Reads on all cores, and hands each result to `keep` on this thread, which owns the store. Only a
/// few results wait at a time, so memory does not grow with the number of transcripts.
fn read_in_parallel<T: Sync, R: Send>(
    items: &[T],
    read: impl Fn(&T) -> R + Sync,
    mut keep: impl FnMut(&T, R) -> Result<()>,
) -> Result<()> {
    // More threads than this mostly wait for the disk, and each holds a line buffer.
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len()).min(8);
    let (sender, results) = std::sync::mpsc::sync_channel(64);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.in_place_scope(|scope| {
        scope.spawn(|_| {
            let items = items.iter().par_bridge();
            items.try_for_each_with(sender, |sender, item| sender.send((item, read(item))).ok());
        });
        results.into_iter().try_for_each(|(item, result)| keep(item, result))
    })
}
