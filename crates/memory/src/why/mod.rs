//! From a line, a file or a commit to the sessions that made it, and what was said there. `docs/why.md` is the guide.
//!
//! Git gives the change, `index.rs` the transcripts that share a mark with it, `proof.rs` decides which of those
//! are named, and `story.rs` picks their messages. Nothing is written to the repository.

mod index;
mod proof;
mod story;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::files::{RealPath as _, TextFile};
use smem_base::redact::remove_secrets;
use smem_base::time::Millis;
use smem_git::{BlamedLine, CommitFacts, FileLines, Repo};
use smem_sessions::{Archive, Membership, Summary};

pub use proof::Proof;
pub use story::{Quote, Refusal, Story};

use super::workspace::Workspace;
use proof::{Change, Maker, Traced};

pub const DEFAULT_LIMIT: usize = 3;
/// Of a file's commits, those that left the most lines are looked up. Each costs a run of git.
const MAX_COMMITS: usize = 30;
/// The limit only ends a circle of parents.
const MAX_ANCESTORS: usize = 16;
const HINT: &str = "give FILE:LINE, FILE or a commit, such as src/main.rs:42 or HEAD";

/// What was asked about. A path starts from the top of the working tree.
pub enum Target {
    Line { path: String, line: usize },
    File { path: String },
    Commit { id: String },
}

/// A session that is proved to have had a part in a change.
pub struct Source {
    /// As `<flavor>:<id>`.
    pub session: String,
    /// When it made the edit, or else the commit.
    pub at: Millis,
    /// `None` if the change is not committed.
    pub commit: Option<CommitFacts>,
    pub proof: Proof,
    pub story: Story,
}

pub struct Why {
    pub target: Target,
    /// The commit that was asked about, or that the line comes from.
    pub commit: Option<CommitFacts>,
    /// The best first.
    pub sources: Vec<Source>,
    /// How many more sessions have proof.
    pub more: usize,
}

/// The path from `top` of what `name` means in `folder`.
fn path_from(top: &Path, folder: &Path, name: &str) -> Option<String> {
    let mut whole = PathBuf::new();
    for part in folder.join(name).components() {
        match part {
            Component::ParentDir => drop(whole.pop()),
            part => whole.push(part),
        }
    }
    let parent = whole.parent()?;
    let whole = parent.real_or_same().join(whole.file_name()?);
    let parts = whole.strip_prefix(top.real_path().ok()?).ok()?.iter().map(|part| part.to_str());
    Some(parts.collect::<Option<Vec<_>>>()?.join("/"))
}

impl Target {
    /// A file that is there goes before a branch of the same name.
    fn parse(repo: &Repo, top: &Path, folder: &Path, text: &str) -> Result<Self> {
        let path_of = |name: &str| path_from(top, folder, name);
        if let Some(path) = path_of(text).filter(|path| top.join(path).is_file()) {
            return Ok(Self::File { path });
        }
        let is_file = |path: &String| top.join(path).is_file() || repo.head_has_file(path);
        if let Some((name, Ok(line))) = text.rsplit_once(':').map(|(name, line)| (name, line.parse())) {
            if line == 0 {
                return Err(misuse("lines are counted from 1", HINT));
            }
            let path = path_of(name).filter(is_file);
            let path = path.ok_or_else(|| fail(format!("{name:?} is no file of this repository"), HINT))?;
            return Ok(Self::Line { path, line });
        }
        if let Some(id) = repo.commit_named(text) {
            return Ok(Self::Commit { id });
        }
        let path = path_of(text).filter(is_file);
        let path =
            path.ok_or_else(|| fail(format!("{text:?} is no file or commit of this repository"), HINT))?;
        Ok(Self::File { path })
    }
}

/// The change that a line comes from, as far as it is in that line's file.
fn change_of(repo: &Repo, blamed: &BlamedLine, is_asked: bool) -> Result<Change> {
    let line = is_asked.then_some((&*blamed.path, &*blamed.text));
    let Some(id) = &blamed.commit else {
        return Ok(Change::new(None, &repo.uncommitted_lines(&blamed.path)?, line));
    };
    let paths = Vec::from_iter([&blamed.path].into_iter().chain(&blamed.previous_path).map(String::as_str));
    let (commit, files) = repo.commit_with_lines(id, &paths)?;
    Ok(Change::new(Some(commit), &files, line))
}

/// The changes that a file's lines come from, the one with the most lines first.
fn changes_in(repo: &Repo, top: &Path, path: &str, line: Option<usize>) -> Result<Vec<Change>> {
    let lines = match repo.blame(path, line) {
        Ok(lines) => lines,
        Err(error) => return Ok(vec![unblamed(repo, top, path, line)?.ok_or(error)?]),
    };
    let mut commits = BTreeMap::<_, (usize, &BlamedLine)>::new();
    for blamed in &lines {
        commits.entry(&blamed.commit).or_insert((0, blamed)).0 += 1;
    }
    let mut commits = Vec::from_iter(commits.into_values());
    commits.sort_by_key(|(count, _)| Reverse(*count));
    commits.iter().take(MAX_COMMITS).map(|(_, blamed)| change_of(repo, blamed, line.is_some())).collect()
}

/// For a file that git could not blame: an error if it lacks the line, or all of it as a change if it is new.
fn unblamed(repo: &Repo, top: &Path, path: &str, line: Option<usize>) -> Result<Option<Change>> {
    if !top.join(path).is_file() {
        return Ok(None);
    }
    let added = Vec::from_iter(TextFile::read_lossy(&top.join(path))?.text.lines().map(str::to_owned));
    if let Some(line) = line.filter(|line| *line > added.len()) {
        return Err(fail(format!("{path} has no line {line}"), format!("its last line is {}", added.len())));
    }
    let files = [FileLines { path: path.to_owned(), added, ..FileLines::default() }];
    let line = line.map(|line| (path, &*files[0].added[line - 1]));
    Ok((!repo.head_has_file(path)).then(|| Change::new(None, &files, line)))
}

/// The store, as one project may see it.
struct Search<'a> {
    archive: &'a Archive,
    members: &'a Membership,
}

impl Search<'_> {
    fn session_of(&self, summary: &Summary) -> Result<String> {
        let mut key = summary.key();
        let mut parent = summary.parent.clone();
        for _ in 0..MAX_ANCESTORS {
            let Some(id) = parent else { break };
            key = format!("{}:{id}", summary.flavor.name());
            parent =
                self.archive.allowed_summary(&key, &self.members.locator)?.and_then(|above| above.parent);
        }
        Ok(key)
    }

    fn transcripts(&self, changes: &[Change]) -> Result<Vec<Traced>> {
        let marks = Vec::from_iter(changes.iter().flat_map(Change::marks));
        let mut transcripts = Vec::new();
        for key in index::having(self.archive, &marks)? {
            let summary = self.archive.allowed_summary(&key, &self.members.locator)?;
            if let Some(summary) = summary.filter(|summary| self.members.includes(&summary.project)) {
                let session = self.session_of(&summary)?;
                transcripts.push(Traced { summary, session, traces: self.archive.traces(&key)? });
            }
        }
        Ok(transcripts)
    }

    fn source(&self, change: &Change, maker: Maker) -> Result<Source> {
        let main = maker.parts.iter().max_by_key(|part| (part.has_line, part.lines, Reverse(part.at)));
        let main = main.expect("every proof rests on a call");
        let digest_of = |key: &str| {
            let digest = self.archive.allowed_digest(key, &self.members.locator)?;
            anyhow::Ok(digest.filter(|digest| self.members.includes(&digest.summary.project)))
        };
        let mut story =
            digest_of(&main.key)?.map(|digest| story::tell(&digest, main, &maker.parts)).unwrap_or_default();
        if story.asked.is_empty() && main.key != maker.session {
            story.asked = digest_of(&maker.session)?
                .map(|digest| story::asked_before(&digest, main.at))
                .unwrap_or_default();
        }
        Ok(Source { at: main.at, session: maker.session, commit: shown(change), proof: maker.proof, story })
    }

    /// The best sources, and how many more there are.
    fn sources(&self, changes: &[Change], limit: usize) -> Result<(Vec<Source>, usize)> {
        let transcripts = self.transcripts(changes)?;
        let mut named = HashSet::new();
        let mut sources = Vec::new();
        for change in changes {
            for maker in change.makers(&transcripts) {
                let is_new = named.insert(maker.session.clone());
                if is_new && sources.len() < limit {
                    sources.push(self.source(change, maker)?);
                }
            }
        }
        let more = named.len() - sources.len();
        Ok((sources, more))
    }
}

fn shown(change: &Change) -> Option<CommitFacts> {
    let commit = change.commit.clone()?;
    Some(CommitFacts { subject: remove_secrets(&commit.subject).into_owned(), ..commit })
}

/// Finds at most `limit` sessions behind `target`, in which a path starts from `folder`.
pub fn run(workspace: &Workspace, folder: &Path, target: &str, limit: usize) -> Result<Why> {
    let no_repository =
        || fail(format!("{} is in no git repository", workspace.top().display()), "run `why` in one");
    let repo = workspace.repo().ok_or_else(no_repository)?;
    let top = repo.workdir().ok_or_else(no_repository)?;
    let target = Target::parse(repo, top, folder, target)?;
    let changes = match &target {
        Target::Line { path, line } => changes_in(repo, top, path, Some(*line))?,
        Target::File { path } => changes_in(repo, top, path, None)?,
        Target::Commit { id } => {
            let (commit, files) = repo.commit_with_lines(id, &[])?;
            vec![Change::new(Some(commit), &files, None)]
        }
    };
    let members = Membership::of(repo, &workspace.environment)?;
    let found = Archive::with(&workspace.environment.smem_home()?, |archive| {
        Search { archive, members: &members }.sources(&changes, limit)
    })?;
    let (sources, more) = found.unwrap_or_default();
    let commit = changes.first().filter(|_| !matches!(target, Target::File { .. })).and_then(shown);
    Ok(Why { target, commit, sources, more })
}
