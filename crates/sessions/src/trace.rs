//! What a session's calls leave in a repository, as hashes: the lines that they wrote and the commits that they made.
//! `why` hashes a commit in the same way, and so finds its session. No text is kept.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use smem_base::is_default;
use smem_base::text::file_name;
use smem_base::time::Millis;
use smem_guard::PATCH_HEADERS;
use smem_shell::Script;

use super::digest::{CallId, Kind, Outcome, Step};

/// A line with fewer letters and digits, such as `}` or `end`, could be anyone's.
const MIN_LETTERS: usize = 4;
/// Git prints no fewer digits of a commit's id, unless it is told to.
const SHORT_ID: usize = 7;

/// A hash of 40 bits. Marks are stored, so the functions that make them must never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Mark(pub u64);

impl Mark {
    /// FNV-1a of all but white space, which formatters change.
    fn of(parts: [&str; 3]) -> Self {
        let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
        for part in parts {
            for byte in part.bytes().filter(|byte| *byte > b' ').chain([0]) {
                hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            }
        }
        Self((hash ^ (hash >> 40)) & ((1 << 40) - 1))
    }

    fn of_line(sign: &str, path: &str, line: &str) -> Option<Self> {
        let mut letters = line.bytes().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
        letters.nth(MIN_LETTERS - 1).map(|_| Self::of([sign, file_name(path), line]))
    }

    /// A line that was added to a file, unless it is too short to tell anything.
    pub fn added(path: &str, line: &str) -> Option<Self> {
        Self::of_line("+", path, line)
    }

    pub fn removed(path: &str, line: &str) -> Option<Self> {
        Self::of_line("-", path, line)
    }

    /// The first line of a commit's message, or a pull request's title.
    pub fn subject(line: &str) -> Self {
        Self::of(["subject", "", line])
    }

    /// What `git commit` prints of the commit that it made.
    pub fn printed(id: &str, subject: &str) -> Self {
        Self::of(["printed", id.get(..SHORT_ID).unwrap_or(id), subject])
    }

    /// The name of a file's folder. The rest of the path differs from one clone to the next.
    pub fn folder(path: &str) -> Option<Self> {
        let name = path.rsplit(['/', '\\']).nth(1).filter(|name| !["", ".", ".."].contains(name))?;
        Some(Self::of(["folder", "", name]))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TraceKind {
    /// The lines that an edit added and removed.
    #[default]
    Edit,
    /// All lines of a file that was written whole. Some may have been there before.
    Whole,
    /// The subjects that a shell line gave to commits and pull requests.
    Subject,
    /// The commits that git said it had made.
    Printed,
}

/// The marks of one call, in one file if it is an edit. It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    pub call: CallId,
    pub at: Millis,
    /// For commits that git printed: when the call ended, so that none of them was authored later.
    #[serde(skip_serializing_if = "is_default")]
    pub ended: Millis,
    #[serde(skip_serializing_if = "is_default")]
    pub kind: TraceKind,
    /// Of the edited file, if the call names one.
    #[serde(skip_serializing_if = "is_default")]
    pub folder: Option<Mark>,
    pub marks: Vec<Mark>,
}

impl Trace {
    fn new(kind: TraceKind, folder: Option<Mark>, mut marks: Vec<Mark>) -> Self {
        marks.sort_unstable();
        marks.dedup();
        Self { kind, folder, marks, ..Self::default() }
    }

    /// A line that is on both sides was only moved or indented.
    pub(super) fn of_edit<'a>(
        path: &str,
        old: impl IntoIterator<Item = &'a str>,
        new: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let old: HashSet<_> = old.into_iter().map(str::trim_ascii).collect();
        let new: HashSet<_> = new.into_iter().map(str::trim_ascii).collect();
        let added = new.difference(&old).filter_map(|line| Mark::added(path, line));
        let removed = old.difference(&new).filter_map(|line| Mark::removed(path, line));
        Self::new(TraceKind::Edit, Mark::folder(path), added.chain(removed).collect())
    }

    pub(super) fn of_whole<'a>(path: &str, lines: impl Iterator<Item = &'a str>) -> Self {
        let marks = lines.filter_map(|line| Mark::added(path, line)).collect();
        Self::new(TraceKind::Whole, Mark::folder(path), marks)
    }

    /// Of lines that open with `+`, `-` or a space.
    pub(super) fn of_diff(path: &str, lines: &[impl AsRef<str>]) -> Self {
        let side = |sign: char| lines.iter().filter_map(move |line| line.as_ref().strip_prefix(sign));
        Self::of_edit(path, side('-'), side('+'))
    }

    /// One for each file of a patch in the `*** Update File:` format.
    pub(super) fn of_patch(patch: &str) -> Vec<Self> {
        let mut files = Vec::<(&str, Vec<&str>)>::new();
        for line in patch.lines() {
            if let Some(path) = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)) {
                files.push((path.trim(), Vec::new()));
            } else if let Some((_, lines)) = files.last_mut() {
                lines.push(line);
            }
        }
        files.iter().map(|(path, lines)| Self::of_diff(path, lines)).collect()
    }

    /// The files that a shell line writes from here-documents, and the subjects that it gives.
    /// A line that commits has a trace of subjects even if it gives none.
    pub(super) fn of_shell(command: &str) -> Vec<Self> {
        let documents = here_documents(command);
        let mut traces = Vec::new();
        for (opening, lines) in &documents {
            if opening.contains("apply_patch") {
                traces.extend(Self::of_patch(&lines.join("\n")));
            } else if let Some(path) = file_written(opening) {
                traces.push(Self::of_whole(path, lines.iter().copied()));
            }
        }
        if let Some(mut subjects) = subjects_in_flags(command) {
            // A message comes by `-m "$(cat <<EOF`, by `-F -`, or by a file that the line has just written.
            let first_lines = documents.iter().filter_map(|(_, lines)| first_line(lines.iter().copied()));
            subjects.extend(first_lines.map(Mark::subject));
            traces.push(Self::new(TraceKind::Subject, None, subjects));
        }
        traces
    }

    /// Of each line such as `[main 1a2b3c4] Mend the export`.
    pub(super) fn of_commit_output(output: &str) -> Self {
        let printed = |line: &str| {
            let (head, subject) = line.strip_prefix('[')?.split_once("] ")?;
            let (_, id) = head.rsplit_once(' ')?;
            let is_id = id.len() >= SHORT_ID && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            is_id.then(|| Mark::printed(id, subject))
        };
        Self::new(TraceKind::Printed, None, output.lines().filter_map(printed).collect())
    }
}

fn first_line<'a>(mut lines: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    lines.find(|line| !line.trim().is_empty())
}

/// The line that opens each here-document, and the lines in it.
fn here_documents(command: &str) -> Vec<(&str, Vec<&str>)> {
    let mut documents = Vec::new();
    if !command.contains("<<") {
        return documents;
    }
    let mut lines = command.lines();
    while let Some(opening) = lines.next() {
        let Some((_, rest)) = opening.split_once("<<") else { continue };
        let rest = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
        let end = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        if end.starts_with(char::is_alphabetic) {
            documents.push((opening, lines.by_ref().take_while(|line| line.trim() != end).collect()));
        }
    }
    documents
}

/// The file of `cat > FILE <<EOF` or `cat <<EOF >> FILE`.
fn file_written(opening: &str) -> Option<&str> {
    let (_, arguments) = opening.rsplit_once("cat ")?;
    let (_, target) = arguments.split_once('>')?;
    let path = target.trim_start_matches('>').split_whitespace().next()?;
    Some(path.trim_matches(['"', '\'']))
}

/// `None` if the line neither commits nor gives a pull request its title.
fn subjects_in_flags(command: &str) -> Option<Vec<Mark>> {
    if ![" commit", " revert", "gh pr create"].iter().any(|word| command.contains(word)) {
        return None;
    }
    let mut subjects: Option<Vec<Mark>> = None;
    for run in Script::parse(command).all() {
        // Any wrapper may stand before the program.
        let words = Vec::from_iter([run.program()].into_iter().chain(run.arguments()));
        let has = |word: &str| words.contains(&word);
        let subject = if has("git") && (has("commit") || has("revert")) {
            value_of(&words, 'm', "--message")
        } else if has("gh") && has("pr") && has("create") {
            value_of(&words, 't', "--title")
        } else {
            continue;
        };
        let subject = subject.and_then(|text| first_line(text.lines()));
        subjects.get_or_insert_default().extend(subject.map(Mark::subject));
    }
    subjects
}

/// The first value of a flag, whose letter may end a group such as `-am`.
fn value_of<'a>(words: &[&'a str], letter: char, long: &str) -> Option<&'a str> {
    words.iter().enumerate().find_map(|(at, word)| {
        let is_short = word.starts_with('-') && !word.starts_with("--") && word.ends_with(letter);
        if is_short || *word == long {
            return words.get(at + 1).copied();
        }
        word.strip_prefix(long)?.strip_prefix('=')
    })
}

/// Drops the traces of calls that did nothing. A shell line that failed may have done its first part.
pub(super) fn settle(traces: &mut Vec<Trace>, steps: &[Step]) {
    if traces.is_empty() {
        return;
    }
    let steps: HashMap<_, _> = steps.iter().map(|step| (step.call, step)).collect();
    let took_effect = |step: &&Step| match step.outcome {
        Outcome::Ok | Outcome::Unknown => true,
        Outcome::Refused => false,
        Outcome::Failed | Outcome::Cancelled | Outcome::Pending => step.kind == Kind::Shell,
    };
    traces.retain(|trace| !trace.marks.is_empty() && steps.get(&trace.call).is_none_or(took_effect));
    let committed: HashSet<_> =
        traces.iter().filter(|trace| trace.kind == TraceKind::Printed).map(|trace| trace.call).collect();
    let has_failed = |call| steps.get(&call).is_some_and(|step| step.outcome == Outcome::Failed);
    // The subject of a commit that was not made is no proof of another with that subject.
    traces.retain(|trace| {
        trace.kind != TraceKind::Subject || !has_failed(trace.call) || committed.contains(&trace.call)
    });
}

/// Adds to `new` the traces that only an earlier reading of the same transcript had.
pub(super) fn absorb(new: &mut Vec<Trace>, mut old: Vec<Trace>) {
    let known: HashSet<_> = new.iter().map(|trace| (trace.call, trace.kind)).collect();
    old.retain(|trace| !known.contains(&(trace.call, trace.kind)));
    if !old.is_empty() {
        new.splice(..0, old);
        new.sort_by_key(|trace| trace.at);
    }
}
