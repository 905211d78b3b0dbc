//! From agents' transcripts to digests in the evidence store.

pub(crate) mod digest;
pub(crate) mod excerpt;
mod families;
mod follow;
mod forget;
mod project;
mod readers;
mod recorder;
mod rescue;
mod store;
mod test_counts;
mod totals;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

pub use digest::CallId;
pub(crate) use digest::{Digest, Hunk, Kind, Outcome, Sandbox, Step, Summary, is_default};
pub(crate) use families::session_of_each;
pub use follow::follow;
pub use forget::forget;
pub use project::Membership;
pub(crate) use project::Project;
pub use readers::Skipped;
pub use store::Store;
pub use totals::{Totals, totals};

use crate::agents::Agent;
use crate::base::environment::Environment;
use crate::base::error::fail;
use crate::base::time::Millis;
use crate::git::Oid;
use project::Locator;
use readers::{Found, READERS, Source};
use recorder::Recorder;
use store::{Packed, Seen};

/// The default size budget of the store: room for the detail of about 100,000 sessions.
const DEFAULT_BUDGET: u64 = 512 << 20;
/// Raise this when readers take more from the same transcript; those that still exist are then read again.
const READER_REVISION: u32 = 1;
/// Transcripts written per transaction. An interrupted capture keeps all but the last batch.
const BATCH: usize = 2000;

/// The size budget of the store, in bytes.
pub fn budget(repo: Option<&crate::git::Repo>) -> Result<u64> {
    Ok(crate::git::size_setting(repo, "smem.storeBudget")?.unwrap_or(DEFAULT_BUDGET))
}

/// Reduces a digest to the counts that must outlive its detail.
pub trait Analyser: Sync {
    /// Changes whenever the same digest could give another result.
    fn id(&self) -> &str;

    /// `earlier` is the last result for this transcript. What it says about calls that the digest
    /// no longer details must be carried over.
    fn analyse(&self, digest: &Digest, earlier: Option<&str>) -> String;
}

/// Where to look for transcripts.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub homes: Vec<PathBuf>,
    /// The agents' own home variables. Empty when the user names the homes.
    pub overrides: Environment,
    /// OpenCode exports, as files or folders of them.
    pub exports: Vec<PathBuf>,
}

impl Places {
    /// Where this user's agents keep theirs.
    pub fn of_user(environment: &Environment) -> Result<Self> {
        Ok(Self { homes: vec![environment.home()?], overrides: environment.clone(), exports: Vec::new() })
    }

    /// Every folder that is searched, whether or not it exists.
    pub fn folders(&self) -> Vec<PathBuf> {
        let of_agents = self.homes.iter().flat_map(|home| {
            READERS.iter().flat_map(|reader| reader.agent().adapter().transcripts(home, &self.overrides))
        });
        of_agents.chain(self.exports.iter().cloned()).collect()
    }

    fn discover(&self) -> Result<Found> {
        let mut found = Found::default();
        for home in &self.homes {
            for reader in READERS {
                reader
                    .agent()
                    .adapter()
                    .transcripts(home, &self.overrides)
                    .iter()
                    .for_each(|folder| reader.discover(folder, &mut found));
            }
        }
        for export in &self.exports {
            if !export.exists() {
                return Err(fail(
                    format!("there is no export at {}", export.display()),
                    "save one with `opencode export SESSION > FILE`",
                ));
            }
            found.add_files(Agent::Opencode, export, 2, |name| export.is_file() || name.ends_with(".json"));
        }
        found.sources.sort_by(|a, b| (a.path.as_os_str(), &a.session).cmp(&(b.path.as_os_str(), &b.session)));
        found.sources.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str() && a.session == b.session);
        Ok(found)
    }
}

/// Which sessions count.
#[derive(Default)]
pub struct Scope {
    /// `None` takes every project.
    pub repository: Option<Membership>,
    pub since: Option<Millis>,
}

impl Scope {
    fn takes_project(&self, project: &Project) -> bool {
        self.repository.as_ref().is_none_or(|repository| repository.includes(project))
    }

    pub(crate) fn takes(&self, summary: &Summary) -> bool {
        self.since.is_none_or(|since| summary.ended >= since) && self.takes_project(&summary.project)
    }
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
        let mut due: Vec<_> = sources.into_iter().filter(is_due).collect();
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
impl Digest {
    /// Reads one file, with no store and no look at the disk for its project.
    pub(crate) fn of_file(agent: Agent, path: &std::path::Path) -> Result<Self> {
        let placer =
            |origin: &digest::Origin| (Project { origin: origin.clone(), ..Project::default() }, true);
        let mut recorder = Recorder::new(agent, "session", &placer);
        Source { agent, path: path.to_owned(), session: None, size: 0, modified: 0 }.read(&mut recorder)?;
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
    let placer = |origin: &digest::Origin| {
        let project = locator.locate(origin);
        let wanted = scope.takes_project(&project);
        (project, wanted)
    };
    let read = |source: &Source| {
        let mut recorder = Recorder::new(source.agent, &source.stem(), &placer);
        source.read(&mut recorder)?;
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
                Ok(Read::PassedOver(project)) => seen.passed_over = Some(project),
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
