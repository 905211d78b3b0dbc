//! What a reader does, and the transcripts that it finds.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use serde::Serialize;
use smem_base::Agent;
use smem_base::time::Millis;

use crate::recorder::Recorder;

pub(crate) trait Reader: Sync {
    fn agent(&self) -> Agent;

    /// Adds the transcripts that lie in one of the agent's folders.
    fn discover(&self, folder: &Path, found: &mut Found);

    /// Tells the recorder all that one transcript holds.
    fn read(&self, source: &Source, recorder: &mut Recorder) -> Result<()>;
}

/// One transcript: a file, or one session of a database.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub agent: Agent,
    pub path: PathBuf,
    pub session: Option<String>,
    pub size: u64,
    /// When it last changed, in nanoseconds.
    pub modified: i64,
}

impl Source {
    /// The one that has this [`Self::name`], whether or not it still exists.
    pub fn named(agent: Agent, name: &str) -> Self {
        let in_database = name.rsplit_once('#').filter(|(path, _)| path.ends_with(".db"));
        let path = in_database.map_or(name, |(path, _)| path).into();
        let session = in_database.map(|(_, session)| session.to_owned());
        Self { agent, path, session, size: 0, modified: 0 }
    }

    pub fn name(&self) -> String {
        let path = self.path.to_string_lossy();
        self.session.as_ref().map_or_else(|| path.to_string(), |session| format!("{path}#{session}"))
    }

    pub fn is_subagent(&self) -> bool {
        is_subagent(&self.path)
    }

    /// When it last changed.
    pub fn written(&self) -> Millis {
        self.modified / 1_000_000
    }

    /// The file's name up to its first dot.
    pub fn stem(&self) -> String {
        self.path.file_prefix().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// Whether a transcript's path shows it to be a subagent's.
pub(crate) fn is_subagent(path: &Path) -> bool {
    path.ancestors().take(4).any(|folder| folder.ends_with("subagents"))
        || path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("agent-"))
}

/// A file or folder that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

#[derive(Default)]
pub(crate) struct Found {
    pub sources: Vec<Source>,
    pub skipped: Vec<Skipped>,
}

impl Found {
    pub fn skip(&mut self, path: &Path, reason: impl ToString) {
        self.skipped.push(Skipped { path: path.to_string_lossy().into_owned(), reason: reason.to_string() });
    }

    /// The files at most `depth` levels below `folder` whose names pass `wanted`.
    pub fn files(
        &mut self,
        agent: Agent,
        folder: &Path,
        depth: usize,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<Source> {
        let mut sources = Vec::new();
        if !folder.exists() {
            return sources;
        }
        for entry in walkdir::WalkDir::new(folder).max_depth(depth).follow_links(true) {
            let entry = match entry {
                Ok(entry) if entry.file_type().is_file() && wanted(&entry.file_name().to_string_lossy()) => {
                    entry
                }
                Ok(_) => continue,
                Err(error) => {
                    let reason = error
                        .io_error()
                        .map_or_else(|| "a link leads in a circle".to_owned(), ToString::to_string);
                    self.skip(error.path().unwrap_or(folder), reason);
                    continue;
                }
            };
            match std::fs::metadata(entry.path()) {
                Ok(facts) => {
                    let modified =
                        facts.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
                    let modified = modified.map_or(0, |since| since.as_nanos() as i64);
                    sources.push(Source {
                        agent,
                        path: entry.into_path(),
                        session: None,
                        size: facts.len(),
                        modified,
                    });
                }
                Err(error) => self.skip(entry.path(), error),
            }
        }
        sources
    }

    pub fn add_files(&mut self, agent: Agent, folder: &Path, depth: usize, wanted: impl Fn(&str) -> bool) {
        let sources = self.files(agent, folder, depth, wanted);
        self.sources.extend(sources);
    }
}
