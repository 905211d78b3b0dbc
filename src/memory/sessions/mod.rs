//! Session files and topic files: a private notebook for each project, kept from captured sessions.

mod entries;
mod facts;
mod file;
mod index;
mod notebook;
mod topics;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

pub use file::{Listing, SessionFile};
pub use index::GENERATED;
pub use notebook::Notebook;
pub use topics::Topic;
pub(super) use topics::TopicFile;

use super::{Args, Reply, Workspace};
use crate::base::environment::Environment;
use crate::base::error::{fail, misuse};
use crate::base::text::count;
use crate::base::time::{Millis, parse_end, parse_moment};
use crate::capture::{Membership, Scope, Store, Summary, session_of_each};
use crate::detect::Detector;
use facts::Facts;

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
        session_of_each(summaries.iter())
            .into_iter()
            .zip(summaries)
            .for_each(|(session, summary)| families.entry(session).or_default().push(summary));
        let (mut notebooks, mut homes) =
            (Vec::from_iter(workspace.map(Workspace::notebook).transpose()?), BTreeMap::new());
        let here = workspace.and_then(Workspace::repo).map(Membership::of);
        let others = if scope.repository.is_none() { Notebook::all(environment)? } else { Vec::new() };
        let mut place_of = |notebook: Notebook| {
            notebooks.iter().position(|known| known.key() == notebook.key()).unwrap_or_else(|| {
                notebooks.push(notebook);
                notebooks.len() - 1
            })
        };
        others.into_iter().for_each(|notebook| _ = place_of(notebook));
        for (session, family) in &mut families {
            family.sort_by_key(|summary| (summary.key() != *session, summary.started));
            let project = &family[0].project;
            let is_here = here.as_ref().is_some_and(|here| here.includes(project));
            homes.insert(
                session.clone(),
                if is_here { 0 } else { place_of(Notebook::of_project(project, environment)?) },
            );
        }
        Ok(Self { store, detector, now, families, homes, notebooks })
    }

    fn facts(&self, session: &str) -> Result<Facts> {
        let digests = self.families[session]
            .iter()
            .filter_map(|summary| self.store.digest(&summary.key()).transpose())
            .collect::<Result<Vec<_>>>()?;
        Ok(Facts::of(&digests, self.store.file_of(session)?, self.detector))
    }

    /// Writes the file of each session that is new or has gone on; with `only`, of that one alone.
    pub fn record(&self, only: Option<&str>) -> Result<()> {
        for (place, notebook) in self.notebooks.iter().enumerate() {
            let sessions: Vec<_> = self
                .families
                .iter()
                .filter(|(session, _)| {
                    self.homes[*session] == place && only.is_none_or(|only| only == *session)
                })
                .collect();
            let (_lock, mut changed) = ((!sessions.is_empty()).then(|| notebook.lock()).transpose()?, false);
            for (session, family) in sessions {
                let (path, seen) =
                    (notebook.session_path(&facts::file_id(session)), facts::extent(family, self.now));
                // A file that cannot be read is named by `list`, and never overwritten.
                let Ok(old) = path.exists().then(|| SessionFile::load(&path)).transpose() else { continue };
                if old.as_ref().is_none_or(|old| old.field("smem_seen") != Some(seen.clone())) {
                    let facts = self.facts(session)?;
                    if !facts.is_empty() {
                        old.unwrap_or_else(|| SessionFile::blank(&path, &facts))
                            .follow(&facts, &notebook.name, &seen)?
                            .save()?;
                        changed = true;
                    }
                }
            }
            changed.then(|| index::refresh(notebook)).transpose()?;
        }
        Ok(())
    }

    /// Every session file with its notebook, newest first, and those that cannot be read.
    fn files(&self) -> (Vec<(&Notebook, SessionFile)>, Vec<Value>) {
        let (mut files, mut skipped) = (Vec::new(), Vec::new());
        for (notebook, (path, file)) in
            self.notebooks.iter().flat_map(|notebook| notebook.sessions().map(move |read| (notebook, read)))
        {
            match file {
                Ok(file) => files.push((notebook, file)),
                Err(reason) => skipped.push(json!({ "path": path, "reason": reason })),
            }
        }
        files.sort_by_cached_key(|(_, file)| std::cmp::Reverse((file.field("timestamp_start"), file.id())));
        (files, skipped)
    }

    /// The session that a user means by its id or the start of it, or by `latest`.
    fn find(&self, name: &str) -> Result<(&Notebook, SessionFile)> {
        let mut files = self.files().0;
        let latest = || {
            (0..files.len()).max_by_key(|at| {
                files[*at].1.field("smem_seen").or_else(|| files[*at].1.field("timestamp_start"))
            })
        };
        let found = if ["latest", "current"].contains(&name) {
            latest()
        } else {
            crate::base::short_names::by_name(&files, name, "session", |(_, file)| {
                vec![file.id(), file.key()]
            })?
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

    pub fn list(&self, args: &Args) -> Result<(Vec<Listing>, Vec<Value>)> {
        let time = |key: &str, parse: fn(&str, Millis) -> Result<Millis, String>| {
            args.text(args.spelling(&[key, "date"]))?
                .map(|text| {
                    parse(&text, self.now)
                        .map(crate::base::time::timestamp)
                        .map_err(|expected| misuse(format!("{text:?} is no time"), expected))
                })
                .transpose()
        };
        let lower = |key: &str| Ok::<_, anyhow::Error>(args.text(key)?.map(|text| text.to_lowercase()));
        let (since, until, branch, file, tags) = (
            time("since", parse_moment)?,
            time("until", parse_end)?,
            lower("branch")?,
            lower("file")?,
            args.list("tag", true)?,
        );
        let (status, project) = (args.choice("status", &["in_progress", "completed"])?, lower("project")?);
        let fits = |listing: &Listing| {
            since.as_ref().is_none_or(|since| listing.started >= *since)
                && until.as_ref().is_none_or(|until| listing.started <= *until)
                && branch.as_ref().is_none_or(|branch| {
                    listing.branch.as_ref().is_some_and(|own| own.to_lowercase() == *branch)
                })
                && file
                    .as_ref()
                    .is_none_or(|file| listing.files.iter().any(|path| path.to_lowercase().contains(file)))
                && tags.iter().all(|tag| {
                    listing.tags.iter().chain(&listing.activities).any(|own| own.eq_ignore_ascii_case(tag))
                })
                && status.is_none_or(|status| listing.status == status)
                && project.as_ref().is_none_or(|project| listing.project.to_lowercase() == *project)
        };
        let (files, skipped) = self.files();
        Ok((
            files
                .iter()
                .map(|(_, file)| file.listing())
                .filter(fits)
                .take(args.count("limit")?.unwrap_or(usize::MAX))
                .collect(),
            skipped,
        ))
    }

    pub fn show(&self, name: &str) -> Result<Reply> {
        let (_, file) = self.find(name)?;
        let mut json = json!(file.listing());
        json["markdown"] = file.text().into();
        Ok(Reply { text: file.text().to_owned(), json })
    }

    /// Fills in a session's summary, from `args` or else from its facts, and consolidates it.
    pub fn summarize(&self, name: &str, args: &Args) -> Result<Reply> {
        let (notebook, file) = self.find(name)?;
        let _lock = notebook.lock()?;
        let mut file = SessionFile::load(&file.path).map_err(|cause| file.fault(cause))?;
        let facts = self.facts_of(&file)?;
        file.summarize(&facts, args)?;
        let reply = self.settle(notebook, vec![file], false)?;
        Ok(Reply { text: format!("Summarized.\n{}", reply.text), ..reply })
    }

    /// Brings the file and the topic entries of a transcript's session up to date. With a reason, it has ended.
    pub fn keep_up(&self, transcript: &str, end_reason: Option<&str>) -> Result<()> {
        let Some((session, _)) =
            self.families.iter().find(|(_, family)| family.iter().any(|summary| summary.key() == transcript))
        else {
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
    pub fn consolidate(&self, name: Option<&str>, since: Option<Millis>, force: bool) -> Result<Reply> {
        let mut files =
            name.map_or_else(|| Ok(self.files().0), |name| self.find(name).map(|found| vec![found]))?;
        files.retain(|(_, file)| {
            since.is_none_or(|since| {
                file.field("timestamp_start") >= Some(crate::base::time::timestamp(since))
            })
        });
        let mut replies = Vec::new();
        for notebook in self
            .notebooks
            .iter()
            .filter(|notebook| files.iter().any(|(home, _)| home.folder == notebook.folder))
        {
            let _lock = notebook.lock()?;
            // Oldest first, so that a lesson is written down where it was first learned.
            let own = files
                .iter()
                .rev()
                .filter(|(home, _)| home.folder == notebook.folder)
                .filter_map(|(_, file)| SessionFile::load(&file.path).ok());
            replies.push(self.settle(notebook, own.collect(), force)?);
        }
        let all = |key: &str| {
            replies
                .iter()
                .flat_map(|reply| reply.json[key].as_array().cloned().unwrap_or_default())
                .collect::<Vec<_>>()
        };
        let text = if replies.is_empty() {
            "No session waits.".to_owned()
        } else {
            replies.iter().map(|reply| &*reply.text).collect::<Vec<_>>().join("\n")
        };
        Ok(Reply {
            text,
            json: json!({ "sessions": all("sessions"), "files": all("files"), "warnings": all("warnings") }),
        })
    }

    /// Needs the notebook's lock.
    fn settle(&self, notebook: &Notebook, files: Vec<SessionFile>, force: bool) -> Result<Reply> {
        let mut topics =
            Topic::ALL.iter().map(|topic| TopicFile::open(notebook, *topic)).collect::<Result<Vec<_>>>()?;
        let (mut sessions, mut done, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for mut file in files {
            if !force && !file.listing().needs_consolidation {
                sessions.push(json!({ "id": file.id(), "status": "skipped", "entries": [] }));
                continue;
            }
            let facts = self.facts_of(&file)?;
            if file.listing().needs_summary {
                file.summarize(&facts, &Args::default())?;
            }
            let mut written = Vec::new();
            for topic in &mut topics {
                written.extend(
                    topic
                        .replace(&file, entries::of(topic.topic, &facts, &file))
                        .into_iter()
                        .map(|title| (topic.topic.file_name(), title)),
                );
            }
            lines.extend(written.iter().map(|(name, title)| format!("{name}: {title}")));
            file.consolidated(written.iter().map(|(name, _)| &**name).collect())?;
            sessions.push(json!({ "id": file.id(), "status": "consolidated", "entries": written.iter().map(|(name, title)| json!({ "file": name, "title": title })).collect::<Vec<_>>() }));
            done.push(file);
        }
        // Topics first: after a kill a session is then consolidated again, never left out.
        let paths = topics.iter().filter_map(|topic| topic.save().transpose()).collect::<Result<Vec<_>>>()?;
        done.iter().try_for_each(SessionFile::save)?;
        let warnings: Vec<_> = topics
            .iter()
            .filter_map(|topic| topic.warning.clone())
            .chain(index::refresh(notebook)?)
            .collect();
        let (skipped, entries) = (sessions.len() - done.len(), lines.len());
        lines.push(match done.len() {
            0 => format!("{} already consolidated; force does it again.", count(skipped, "session")),
            _ if entries == 0 => {
                format!("Consolidated {}: nothing new is worth an entry.", count(done.len(), "session"))
            }
            _ => format!("Consolidated {} into {}.", count(done.len(), "session"), notebook.folder.display()),
        });
        Ok(Reply {
            text: [lines, warnings.clone()].concat().join("\n"),
            json: json!({ "sessions": sessions, "files": paths, "warnings": warnings }),
        })
    }
}

/// Removes the files and topic entries of some sessions from every notebook.
pub fn forget(environment: &Environment, sessions: &std::collections::BTreeSet<String>) -> Result<()> {
    for notebook in Notebook::all(environment)? {
        let mut ids: Vec<_> = sessions.iter().map(|session| facts::file_id(session)).collect();
        ids.retain(|id| notebook.session_path(id).exists());
        if ids.is_empty() {
            continue;
        }
        let _lock = notebook.lock()?;
        for topic in Topic::ALL {
            let mut file = TopicFile::open(&notebook, *topic)?;
            ids.iter().for_each(|id| file.forget(id));
            file.save()?;
        }
        for path in ids.iter().map(|id| notebook.session_path(id)) {
            crate::base::files::remove_file(&path)?;
        }
        index::refresh(&notebook)?;
    }
    Ok(())
}

/// Brings a notebook's index up to date, with the hand-written lines of another one added.
pub(super) fn merge_index(notebook: &Notebook, other: Option<&str>) -> Result<(usize, Option<String>)> {
    Ok((other.map_or(Ok(0), |text| index::take_over(notebook, text))?, index::refresh(notebook)?))
}
