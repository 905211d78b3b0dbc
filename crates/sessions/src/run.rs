//! One capture: reading the transcripts that are new or have changed into the store.

use std::collections::HashMap;

use anyhow::Result;
use rayon::prelude::*;

use super::analyser::Analyser;
use super::budget::Budget;
use super::intake::Intake;
use super::locator::Locator;
use super::memory_notes::MemoryNotes;
use super::places::Places;
use super::project::{Origin, Project};
use super::readers::{self, Found, Skipped, Source};
use super::recorder::Recorder;
use super::scope::{LeftOut, Scope};
use super::store::{Seen, Store, fingerprint};
use super::switches::{Keeps, Limit};
use super::withheld::{self, Remains, Withheld};

/// Raise this when readers take more from the same transcript; those that still exist are then read again.
pub(super) const READER_REVISION: u32 = 7;
/// Transcripts written per transaction. An interrupted capture keeps all but the last batch.
const BATCH: usize = 2000;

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
    /// Sessions that were kept out because they may be of a project where `smem.capture` is off.
    pub maybe_switched_off: usize,
}

/// All that a capture needs.
pub struct Capture<'a> {
    pub store: &'a Store,
    pub places: &'a Places,
    pub scope: &'a Scope,
    pub locator: &'a Locator,
    pub analyser: &'a dyn Analyser,
    pub budget: Budget,
}

impl Capture<'_> {
    /// Reads what is new into the store. `progress` hears the bytes done and the bytes in all.
    pub fn run(&self, progress: &mut dyn FnMut(u64, u64)) -> Result<Report> {
        let Found { sources, skipped } = self.places.discover()?;
        self.store.mending(|| {
            let mut report = Report { found: sources.len(), skipped: skipped.clone(), ..Report::default() };
            self.store.read_again_unless(READER_REVISION)?;
            let seen = self.store.seen_files(None)?;
            let mut due = Vec::new();
            for source in &sources {
                let seen = seen.get(&source.name());
                if self.is_due(source, seen) {
                    due.push(source);
                } else if !source.is_subagent() {
                    self.count_unread(seen, &mut report);
                }
            }
            if !due.is_empty() {
                self.read_all(due, &seen, &mut report, progress)?;
            }
            let Self { store, scope, locator, analyser, .. } = *self;
            report.skipped.extend(MemoryNotes { store, scope, locator, analyser }.capture_all(self.places)?);
            self.store.refresh(self.analyser)?;
            report.evicted = self.budget.enforce(self.store, self.scope.repository.as_ref())?;
            report.skipped.sort();
            Ok(report)
        })
    }

    fn is_due(&self, source: &Source, seen: Option<&Seen>) -> bool {
        if self.scope.since.is_some_and(|since| source.written() < since) {
            return false;
        }
        let Some(seen) = seen.filter(|seen| seen.is_up_to_date(source)) else { return true };
        let unread = seen.passed_over.as_ref().filter(|_| seen.transcript.is_none());
        unread.is_some_and(|project| self.scope.takes_project(project))
    }

    fn count_unread(&self, seen: Option<&Seen>, report: &mut Report) {
        match seen {
            None => report.left_out.before_since += 1,
            Some(Seen { passed_over: None, .. }) => {}
            Some(Seen { passed_over: Some(project), transcript: Some(_), .. })
                if self.scope.takes_project(project) =>
            {
                report.switched_off += 1;
            }
            Some(Seen { passed_over: Some(project), .. }) => report.left_out.count(self.scope, project),
        }
    }

    fn read_all<'s>(
        &self,
        mut due: Vec<&'s Source>,
        seen: &HashMap<String, Seen>,
        report: &mut Report,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<()> {
        // Largest first, so that no thread is left alone with a long one at the end.
        due.sort_by_key(|source| std::cmp::Reverse(source.size));
        let total = due.iter().map(|source| source.size).sum();
        let mut done = 0;
        let withheld = self.store.notes_under(withheld::NOTE)?;
        // A session with no clone waits for a second pass, when all clones and their switches have been met.
        for is_last_pass in [false, true] {
            let Self { scope, locator, analyser, .. } = *self;
            let pass = Pass { scope, locator, analyser, seen, withheld: &withheld, is_last: is_last_pass };
            for sources in std::mem::take(&mut due).chunks(BATCH) {
                let keep = |source: &'s Source, read| {
                    if matches!(read, Ok(Read::Later)) {
                        due.push(source);
                        return Ok(());
                    }
                    done += source.size;
                    progress(done, total);
                    self.keep(source, read, report)
                };
                self.store.writing(|| read_in_parallel(sources, |source| pass.read(source), keep))?;
            }
        }
        Ok(())
    }

    fn keep(&self, source: &Source, read: Result<Read>, report: &mut Report) -> Result<()> {
        let sessions = usize::from(!source.is_subagent());
        let mut seen =
            Seen { size: source.size, modified: source.modified, transcript: None, passed_over: None };
        match read {
            Ok(Read::Whole(intake, left_out)) => {
                if intake.write(self.store, source, source.size, self.analyser)? {
                    report.read += 1;
                    let skip =
                        |why| Skipped { path: source.name(), reason: format!("{why}; the rest was read") };
                    report.skipped.extend(left_out.map(skip));
                } else if intake.remains == Remains::Nothing {
                    report.switched_off += sessions;
                }
                return Ok(());
            }
            Ok(Read::PassedOver(project)) => {
                if self.scope.takes_project(&project) {
                    report.maybe_switched_off += sessions;
                } else if sessions > 0 {
                    report.left_out.count(self.scope, &project);
                }
                seen.passed_over = Some(project);
            }
            Ok(Read::OwnReading(key)) => self.store.keep_out(&key)?,
            Ok(Read::Empty | Read::Later) => {}
            Err(error) => {
                report.skipped.push(Skipped { path: source.name(), reason: format!("{error:#}") });
                return Ok(());
            }
        }
        self.store.put_file(&source.name(), &seen)
    }
}

enum Read {
    /// With why a line was left out.
    Whole(Box<Intake>, Option<String>),
    PassedOver(Project),
    /// With its key.
    OwnReading(String),
    Later,
    Empty,
}

/// What the reading threads share.
struct Pass<'a> {
    scope: &'a Scope,
    locator: &'a Locator,
    analyser: &'a dyn Analyser,
    seen: &'a HashMap<String, Seen>,
    withheld: &'a HashMap<String, Withheld>,
    is_last: bool,
}

impl Pass<'_> {
    fn must_wait(&self, project: &Project) -> bool {
        !self.is_last && project.git_dir.is_none()
    }

    fn wants(&self, project: &Project) -> bool {
        let is_doubted = || {
            let limits = self.locator.limits(project);
            let off = Limit::always(Keeps::Nothing);
            off.is_some_and(|off| limits.doubted.contains(&off) && !limits.sure.contains(&off))
        };
        !self.must_wait(project) && self.scope.takes_project(project) && !is_doubted()
    }

    fn read(&self, source: &Source) -> Result<Read> {
        let settled = self.seen.get(&source.name()).and_then(Seen::settled_project);
        let placer = |origin: &Origin| {
            let project = settled.clone().unwrap_or_else(|| self.locator.place(origin, source.written()));
            let is_wanted = self.wants(&project);
            (project, is_wanted)
        };
        let mut recorder = Recorder::new(source.agent, &source.stem(), &placer);
        readers::read(source, &mut recorder)?;
        if let Some(key) = recorder.own_reading() {
            return Ok(Read::OwnReading(key));
        }
        let left_out = recorder.left_out.take();
        let visits = recorder.visits();
        let (digest, is_wanted) = recorder.into_digest();
        let summary = &digest.summary;
        Ok(if self.must_wait(&summary.project) {
            Read::Later
        } else if digest.is_empty() && (is_wanted || summary.project.origin == Origin::default()) {
            Read::Empty
        } else if !is_wanted {
            Read::PassedOver(digest.summary.project)
        } else {
            let withheld = self.withheld.get(&fingerprint(&summary.key())).cloned().unwrap_or_default();
            let intake = Intake::of(digest, &visits, source, withheld, self.locator, self.analyser)?;
            Read::Whole(Box::new(intake), left_out)
        })
    }
}

impl super::digest::Digest {
    /// Reads one file, with no store and no look at the disk for its project.
    pub fn of_file(agent: smem_base::Agent, path: &std::path::Path) -> Result<Self> {
        let placer = |origin: &Origin| (Project { origin: origin.clone(), ..Project::default() }, true);
        let mut recorder = Recorder::new(agent, "session", &placer);
        let source = Source { agent, path: path.to_owned(), session: None, size: 0, modified: 0 };
        readers::read(&source, &mut recorder)?;
        Ok(recorder.into_digest().0)
    }
}

/// Reads on all cores, and hands each result to `keep` on this thread, which owns the store. Only a
/// few results wait at a time, so memory does not grow with the number of transcripts.
fn read_in_parallel<T: Sync + Copy + Send, R: Send>(
    items: &[T],
    read: impl Fn(T) -> R + Sync,
    mut keep: impl FnMut(T, R) -> Result<()>,
) -> Result<()> {
    // More threads than this mostly wait for the disk, and each holds a line buffer.
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len()).min(8);
    let (sender, results) = std::sync::mpsc::sync_channel(64);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.in_place_scope(|scope| {
        scope.spawn(|_| {
            let items = items.iter().copied().par_bridge();
            items.try_for_each_with(sender, |sender, item| sender.send((item, read(item))).ok());
        });
        results.into_iter().try_for_each(|(item, result)| keep(item, result))
    })
}
