//! Session files and topic files: a private notebook for each project, kept from captured sessions.

mod account;
mod conversation;
mod entries;
mod facts;
pub(super) mod file;
pub(super) mod forget;
pub(super) mod index;
pub(super) mod merging;
mod pickup;
mod retelling;
pub(super) mod sorting;
mod statements;
mod summary;
pub(super) mod topic;
pub(super) mod topic_file;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

pub use conversation::Conversation;
pub use facts::Status;
pub use file::{Listing, NewSummary, SessionFile};
pub use index::notes;
pub use pickup::Pickup;
pub use retelling::Retelling;
pub use sorting::unowned_notes;
pub use topic::Topic;

use super::fields::Skipped;
use super::given::{items, trimmed};
use super::notebook::Notebook;
use super::workspace::Workspace;
use facts::{Extent, Facts};
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_base::time::{Millis, timestamp};
use smem_lessons::detect::Detector;
use smem_sessions::{Digest, Locator, Scope, Speaker, Store, Summary, session_of_each};
use topic_file::TopicFile;

/// Which sessions to list. Texts match in any case.
#[derive(Default)]
pub struct Filter {
    pub since: Option<Millis>,
    pub until: Option<Millis>,
    pub branch: Option<String>,
    /// Part of a changed file's path.
    pub file: Option<String>,
    /// Tags or activities, all of them.
    pub tags: Vec<String>,
    pub status: Option<Status>,
    pub project: Option<String>,
    pub limit: Option<usize>,
}

impl Filter {
    fn takes(&self, one: &Listing) -> bool {
        let is = |wanted: &Option<String>, own: &str| {
            trimmed(wanted).is_none_or(|wanted| wanted.to_lowercase() == own.to_lowercase())
        };
        let has_file =
            |part: &str| one.files.iter().any(|path| path.to_lowercase().contains(&part.to_lowercase()));
        let has_tag =
            |tag: &String| one.tags.iter().chain(&one.activities).any(|own| own.eq_ignore_ascii_case(tag));
        self.since.is_none_or(|since| one.started >= timestamp(since))
            && self.until.is_none_or(|until| one.started <= timestamp(until))
            && is(&self.branch, one.branch.as_deref().unwrap_or_default())
            && is(&self.project, &one.project)
            && trimmed(&self.file).is_none_or(has_file)
            && items(&self.tags).iter().all(has_tag)
            && self.status.is_none_or(|status| one.status == status.name())
    }
}

/// What consolidating did in one notebook.
pub struct Consolidated {
    pub folder: PathBuf,
    /// Each session's id, with the entries that were written unless it was done before.
    pub sessions: Vec<(String, Option<Entries>)>,
    /// The topic files that changed.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

/// Each by its topic and its title.
pub type Entries = Vec<(Topic, String)>;

/// A transcript's digest without the review comments, which are no part of its conversation.
fn digest_of(store: &Store, summary: &Summary) -> Result<Option<Digest>> {
    let mut digest = store.digest(&summary.key())?;
    if let Some(digest) = &mut digest {
        digest.prose.retain(|said| said.by != Speaker::Review);
    }
    Ok(digest)
}

/// The captured sessions that are in view, with the notebooks that they go to.
pub struct Sessions<'a> {
    store: &'a Store,
    detector: &'a Detector,
    now: Millis,
    /// Each session's transcripts, its own first, by `<flavor>:<id>`.
    families: BTreeMap<String, Vec<Summary>>,
    /// The notebook of each of those sessions.
    homes: BTreeMap<String, usize>,
    /// The current project's comes first.
    notebooks: Vec<Notebook>,
}

impl<'a> Sessions<'a> {
    pub fn open(
        store: &'a Store,
        detector: &'a Detector,
        scope: &Scope,
        workspace: Option<&Workspace>,
        environment: &Environment,
        now: Millis,
    ) -> Result<Self> {
        let summaries = store.summaries(|summary| scope.takes(summary) && !summary.automatic)?;
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (session, summary) in session_of_each(summaries.iter()).into_iter().zip(summaries) {
            families.entry(session).or_default().push(summary);
        }
        let mut notebooks = Vec::from_iter(workspace.map(Workspace::notebook).transpose()?);
        let mut homes = BTreeMap::new();
        let locator = Locator::open(environment)?;
        if !store.is_read_only() {
            sorting::sort_out(&locator, environment)?;
        }
        let others = if scope.repository.is_none() { Notebook::all(environment)? } else { Vec::new() };
        let mut place_of = |notebook: Notebook| {
            notebooks.iter().position(|known| known.key() == notebook.key()).unwrap_or_else(|| {
                notebooks.push(notebook);
                notebooks.len() - 1
            })
        };
        for notebook in others {
            place_of(notebook);
        }
        for (session, family) in &mut families {
            family.sort_by_key(|summary| (summary.key() != *session, summary.started));
            let project = &family[0].project;
            let is_here = workspace.is_some() && scope.repository.is_some();
            let home =
                if is_here { 0 } else { place_of(Notebook::of_session(project, &locator, environment)?) };
            homes.insert(session.clone(), home);
        }
        Ok(Self { store, detector, now, families, homes, notebooks })
    }

    fn facts(&self, session: &str) -> Result<Facts> {
        let digest = |summary: &Summary| digest_of(self.store, summary).transpose();
        let digests = self.families[session].iter().filter_map(digest).collect::<Result<Vec<_>>>()?;
        Ok(Facts::of(&digests, self.store.file_of(session)?, self.detector))
    }

    /// Writes the file of each session that is new or has gone on; with `only`, of that one alone.
    pub fn record(&self, only: Option<&str>) -> Result<()> {
        for (place, notebook) in self.notebooks.iter().enumerate() {
            let is_due =
                |session: &str| self.homes[session] == place && only.is_none_or(|only| only == session);
            let sessions: Vec<_> = self.families.iter().filter(|(session, _)| is_due(session)).collect();
            if sessions.is_empty() {
                continue;
            }
            let _lock = notebook.lock()?;
            let mut changed = false;
            for (session, family) in sessions {
                let path = notebook.session_path(&facts::file_id(session));
                let seen = Extent::of(family, self.now);
                // A file that cannot be read is named by `list`, and never overwritten.
                let old = if path.exists() { SessionFile::load(&path).map(Some) } else { Ok(None) };
                let Ok(old) = old else { continue };
                if old.as_ref().is_none_or(|old| old.field("smem_seen") != Some(seen.stored())) {
                    let facts = self.facts(session)?;
                    if !facts.is_empty() {
                        let file = old.unwrap_or_else(|| SessionFile::blank(&path, &facts));
                        file.follow(&facts, &notebook.name, &seen)?.save()?;
                        changed = true;
                    }
                }
            }
            if changed {
                index::refresh_after(notebook, only.map(facts::file_id).as_deref())?;
            }
        }
        Ok(())
    }

    /// Every session file with its notebook, newest first, and those that cannot be read.
    fn files(&self) -> (Vec<(&Notebook, SessionFile)>, Vec<Skipped>) {
        let mut files = Vec::new();
        let mut skipped = Vec::new();
        for notebook in &self.notebooks {
            for (path, file) in SessionFile::all(notebook) {
                match file {
                    Ok(file) => files.push((notebook, file)),
                    Err(reason) => skipped.push(Skipped { path: path.display().to_string(), reason }),
                }
            }
        }
        files.sort_by_cached_key(|(_, file)| std::cmp::Reverse((file.field("timestamp_start"), file.id())));
        (files, skipped)
    }

    /// The session that a user means by its id or the start of it, or by `latest`.
    fn find(&self, name: &str) -> Result<(&Notebook, SessionFile)> {
        let mut files = self.files().0;
        let last_seen =
            |file: &SessionFile| file.field("smem_seen").or_else(|| file.field("timestamp_start"));
        let found = if ["latest", "current"].contains(&name) {
            (0..files.len()).max_by_key(|at| last_seen(&files[*at].1))
        } else {
            smem_base::short_names::by_name(&files, name, "session", |(_, file)| vec![file.id(), file.key()])?
        };
        found.map(|at| files.swap_remove(at)).ok_or_else(|| {
            fail(
                format!("no session matches {name:?}"),
                "`git smem session list` shows them; add --all-projects for those of other projects",
            )
        })
    }

    fn file_of(&self, session: &str) -> Option<(&Notebook, SessionFile)> {
        let notebook = &self.notebooks[self.homes[session]];
        SessionFile::load(&notebook.session_path(&facts::file_id(session))).ok().map(|file| (notebook, file))
    }

    /// The facts behind a file: from its transcripts, or for an imported one what it says itself.
    fn facts_of(&self, file: &SessionFile) -> Result<Facts> {
        if self.families.contains_key(&file.key()) { self.facts(&file.key()) } else { Ok(Facts::default()) }
    }

    /// Those that fit, newest first, and the files that cannot be read.
    pub fn list(&self, filter: &Filter) -> (Vec<Listing>, Vec<Skipped>) {
        let (files, skipped) = self.files();
        let found = files.iter().map(|(_, file)| file.listing()).filter(|one| filter.takes(one));
        (found.take(filter.limit.unwrap_or(usize::MAX)).collect(), skipped)
    }

    pub fn show(&self, name: &str) -> Result<SessionFile> {
        Ok(self.find(name)?.1)
    }

    /// Fills in a session's summary, from `new` or else from its facts, and consolidates it.
    pub fn summarize(&self, name: &str, new: &NewSummary) -> Result<Consolidated> {
        let (notebook, file) = self.find(name)?;
        let _lock = notebook.lock()?;
        let mut file = SessionFile::load(&file.path).map_err(|cause| file.fault(cause))?;
        let facts = self.facts_of(&file)?;
        file.summarize(&facts, new)?;
        self.settle(notebook, vec![file], false)
    }

    /// Brings the file and the topic entries of a transcript's session up to date. With a reason, it has ended.
    pub fn keep_up(&self, transcript: &str, end_reason: Option<&str>) -> Result<()> {
        let has_it = |family: &[Summary]| family.iter().any(|summary| summary.key() == transcript);
        let Some((session, _)) = self.families.iter().find(|(_, family)| has_it(family)) else {
            return Ok(());
        };
        self.record(Some(session))?;
        let Some((notebook, _)) = self.file_of(session) else { return Ok(()) };
        let _lock = notebook.lock()?;
        let Some((_, mut file)) = self.file_of(session) else { return Ok(()) };
        if let Some(reason) = end_reason {
            file = file.ended(reason, self.now)?;
            file.save()?;
        }
        self.settle(notebook, vec![file], false).map(drop)
    }

    /// Adds one session's entries to the topic files, or with no name those of every session that waits.
    pub fn consolidate(
        &self,
        name: Option<&str>,
        since: Option<Millis>,
        force: bool,
    ) -> Result<Vec<Consolidated>> {
        let mut files =
            name.map_or_else(|| Ok(self.files().0), |name| self.find(name).map(|found| vec![found]))?;
        files.retain(|(_, file)| {
            since.is_none_or(|since| file.field("timestamp_start") >= Some(timestamp(since)))
        });
        let mut results = Vec::new();
        for notebook in &self.notebooks {
            let own: Vec<_> = files.iter().filter(|(home, _)| home.folder == notebook.folder).collect();
            if own.is_empty() {
                continue;
            }
            let _lock = notebook.lock()?;
            // Oldest first, so that a lesson is written down where it was first learned.
            let own = own.iter().rev().filter_map(|(_, file)| SessionFile::load(&file.path).ok());
            results.push(self.settle(notebook, own.collect(), force)?);
        }
        Ok(results)
    }

    /// Needs the notebook's lock.
    fn settle(&self, notebook: &Notebook, files: Vec<SessionFile>, force: bool) -> Result<Consolidated> {
        let mut topics =
            Topic::ALL.iter().map(|topic| TopicFile::open(notebook, *topic)).collect::<Result<Vec<_>>>()?;
        let only = files.first().filter(|_| files.len() == 1).map(SessionFile::id);
        let mut sessions = Vec::new();
        let mut done = Vec::new();
        for mut file in files {
            if !force && !file.listing().needs_consolidation {
                sessions.push((file.id(), None));
                continue;
            }
            let facts = self.facts_of(&file)?;
            if file.listing().needs_summary {
                file.summarize(&facts, &NewSummary::default())?;
            }
            let mut written = Vec::new();
            for topic in &mut topics {
                let titles = topic.replace(&file, entries::of(topic.topic, &facts, &file));
                written.extend(titles.into_iter().map(|title| (topic.topic, title)));
            }
            file.consolidated(written.iter().map(|(topic, _)| topic.file_name()).collect())?;
            sessions.push((file.id(), Some(written)));
            done.push(file);
        }
        // Topics first: after a kill a session is then consolidated again, never left out.
        let files = topics.iter().filter_map(|topic| topic.save().transpose()).collect::<Result<Vec<_>>>()?;
        done.iter().try_for_each(SessionFile::save)?;
        let mut warnings: Vec<_> = topics.iter().filter_map(|topic| topic.warning.clone()).collect();
        warnings.extend(index::refresh_after(notebook, only.as_deref())?);
        Ok(Consolidated { folder: notebook.folder.clone(), sessions, files, warnings })
    }
}
