//! Holding a change against the traces of sessions. It works on plain data.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use smem_base::time::Millis;
use smem_git::{CommitFacts, FileLines};
use smem_sessions::{CallId, Mark, Summary, Trace, TraceKind};

/// Git's times are whole seconds, and a forge's clock is not this machine's.
const CLOCK_SLACK: Millis = 60_000;
/// Anyone may write "Fix typo". A subject is proof by itself only if the commit was authored during the call. One whose
/// end is not known is given this long, which leaves time for the tests before it and for hooks.
const COMMIT_DELAY: Millis = 15 * 60_000;
/// Two people may well add the same import or two to a file. This many new lines are not chance.
const ENOUGH_LINES: usize = 5;
/// Nor is one line of this many bytes, where that line is what was asked about.
const LONG_LINE: usize = 30;

/// A commit, or what is not committed yet, in the marks that its session would have left.
pub(super) struct Change {
    pub commit: Option<CommitFacts>,
    /// The lines that are new to their files, each with the folders of those files. If there are none, the lines
    /// that are gone.
    lines: HashMap<Mark, Vec<Option<Mark>>>,
    only_removes: bool,
    printed: Option<Mark>,
    subjects: Vec<Mark>,
    /// The other lines of the message, where a squash lists its commits.
    listed: HashSet<Mark>,
    /// The line that was asked about.
    line: Option<Mark>,
    is_line_long: bool,
}

/// Why a session is named.
#[derive(Clone, Default)]
pub struct Proof {
    /// `git commit` printed this commit's id in the session.
    pub printed_id: bool,
    /// The session gave a commit or a pull request this subject, or one that this squash lists.
    pub same_message: bool,
    /// How many of the change's lines the session wrote.
    pub lines: usize,
    pub of_lines: usize,
    /// Those are lines that were removed, since the change adds none.
    pub only_removes: bool,
    /// The session wrote the very line that was asked about.
    pub this_line: bool,
}

/// A transcript of this project that has some mark of a change.
pub(super) struct Traced {
    pub summary: Summary,
    /// As `<flavor>:<id>`. A subagent counts with its parent.
    pub session: String,
    pub traces: Vec<Trace>,
}

/// A call that had a part in a change.
#[derive(Clone)]
pub(super) struct Part {
    /// Its transcript's key.
    pub key: String,
    pub call: CallId,
    pub at: Millis,
    pub lines: usize,
    pub has_line: bool,
}

/// A session with its proof.
#[derive(Default)]
pub(super) struct Maker {
    pub session: String,
    pub proof: Proof,
    pub parts: Vec<Part>,
    lines: HashSet<Mark>,
    /// It gave the subject at the time that the commit was authored.
    is_timely: bool,
}

/// A forge adds the pull request's number to the subject of a squash.
fn without_number(subject: &str) -> &str {
    let parts = subject.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (#"));
    parts.filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(subject, |(title, _)| title)
}

/// The marks of the lines that a file has on one side of a change only.
fn one_sided(files: &[FileLines], removed: bool) -> HashMap<Mark, Vec<Option<Mark>>> {
    let mut lines = HashMap::<_, Vec<_>>::new();
    for file in files {
        let mark = |line: &String| {
            if removed { Mark::removed(&file.path, line) } else { Mark::added(&file.path, line) }
        };
        let (side, other) = if removed { (&file.removed, &file.added) } else { (&file.added, &file.removed) };
        let mut own: HashSet<_> = side.iter().filter_map(mark).collect();
        for shared in other.iter().chain(&file.kept).filter_map(mark) {
            own.remove(&shared);
        }
        for mark in own {
            lines.entry(mark).or_default().push(Mark::folder(&file.path));
        }
    }
    lines
}

impl Change {
    /// `line` is the path and the text of the line that was asked about.
    pub fn new(commit: Option<CommitFacts>, files: &[FileLines], line: Option<(&str, &str)>) -> Self {
        let added = one_sided(files, false);
        let only_removes = added.is_empty();
        let mut message = commit.iter().flat_map(|commit| commit.message.lines());
        let subjects = message.next().map(|subject| [subject, without_number(subject)].map(Mark::subject));
        let listed = message.map(|line| line.strip_prefix("* ").unwrap_or(line));
        Self {
            printed: commit.as_ref().map(|commit| Mark::printed(&commit.id, &commit.subject)),
            subjects: subjects.into_iter().flatten().collect(),
            listed: listed.filter(|line| !line.trim().is_empty()).map(Mark::subject).collect(),
            line: line.and_then(|(path, text)| Mark::added(path, text)),
            is_line_long: line.is_some_and(|(path, text)| {
                text.trim().len() >= LONG_LINE
                    && Mark::added(path, text).is_some_and(|mark| added.contains_key(&mark))
            }),
            lines: if only_removes { one_sided(files, true) } else { added },
            only_removes,
            commit,
        }
    }

    /// A session that has none of these has no proof.
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.lines.keys().chain(&self.subjects).chain(&self.printed).copied()
    }

    /// Whether a call came early enough to be a cause. A file that is written whole repeats the lines of others, so
    /// a later rebase must not make it count.
    fn may_come_from(&self, trace: &Trace) -> bool {
        let Some(commit) = &self.commit else { return true };
        let latest = match trace.kind {
            TraceKind::Printed => return true,
            TraceKind::Whole => commit.authored,
            TraceKind::Edit | TraceKind::Subject => commit.committed.max(commit.authored),
        };
        trace.at <= latest.saturating_add(CLOCK_SLACK)
    }

    fn has_line(&self, mark: &Mark, trace: &Trace) -> bool {
        let is_same =
            |folder: &Option<Mark>| folder.zip(trace.folder).is_none_or(|(one, other)| one == other);
        self.lines.get(mark).is_some_and(|folders| folders.iter().any(is_same))
    }

    fn credit(&self, maker: &mut Maker, transcript: &Traced, key: &str, trace: &Trace) {
        let has = |mark: &Mark| trace.marks.contains(mark);
        let mut part =
            Part { key: key.to_owned(), call: trace.call, at: trace.at, lines: 0, has_line: false };
        match trace.kind {
            TraceKind::Printed if self.printed.as_ref().is_some_and(has) => maker.proof.printed_id = true,
            TraceKind::Subject if self.subjects.iter().any(has) => {
                let ended =
                    transcript.traces.iter().find(|other| other.call == trace.call && other.ended > 0);
                let latest = ended.map_or(trace.at + COMMIT_DELAY, |printed| printed.ended + CLOCK_SLACK);
                let times = trace.at - CLOCK_SLACK..=latest;
                maker.is_timely |=
                    self.commit.as_ref().is_some_and(|commit| times.contains(&commit.authored));
                maker.proof.same_message = true;
            }
            TraceKind::Subject if trace.marks.iter().any(|mark| self.listed.contains(mark)) => {
                maker.proof.same_message = true;
            }
            TraceKind::Printed | TraceKind::Subject => return,
            TraceKind::Edit | TraceKind::Whole => {
                let lines = Vec::from_iter(trace.marks.iter().filter(|mark| self.has_line(mark, trace)));
                if lines.is_empty() {
                    return;
                }
                part.lines = lines.len();
                part.has_line = self.line.as_ref().is_some_and(has);
                maker.proof.this_line |= part.has_line;
                maker.lines.extend(lines);
            }
        }
        maker.parts.push(part);
    }

    fn is_proved(&self, maker: &Maker) -> bool {
        let Proof { same_message, lines, of_lines, this_line, .. } = maker.proof;
        maker.made_commit()
            || same_message && lines > 0
            || lines >= ENOUGH_LINES
            || 2 * lines > of_lines
            || this_line && self.is_line_long
    }

    /// The sessions that have proof, best first.
    pub fn makers(&self, transcripts: &[Traced]) -> Vec<Maker> {
        let mut sessions = BTreeMap::<&str, Maker>::new();
        for transcript in transcripts {
            let key = transcript.summary.key();
            let maker = sessions.entry(&transcript.session).or_default();
            for trace in transcript.traces.iter().filter(|trace| self.may_come_from(trace)) {
                self.credit(maker, transcript, &key, trace);
            }
        }
        let mut makers = Vec::new();
        for (session, mut maker) in sessions {
            maker.session = session.to_owned();
            maker.proof.lines = maker.lines.len();
            maker.proof.of_lines = self.lines.len();
            maker.proof.only_removes = self.only_removes;
            makers.extend(Some(maker).filter(|maker| self.is_proved(maker)));
        }
        makers.sort_by_key(|maker| Reverse(maker.rank()));

        // An attempt that was done again, or a copy of a session, explains nothing more.
        let is_line_explained = makers.first().is_some_and(|best| best.proof.this_line);
        let mut explained = HashSet::new();
        let mut named = Vec::new();
        for maker in makers {
            let adds_lines = !is_line_explained && !maker.lines.is_subset(&explained);
            if named.is_empty() || adds_lines || maker.made_commit() {
                explained.extend(maker.lines.iter().copied());
                named.push(maker);
            }
        }
        named
    }
}

impl Maker {
    fn made_commit(&self) -> bool {
        self.proof.printed_id || self.is_timely
    }

    /// The reasons are with whoever wrote the lines, even if another session committed them.
    fn rank(&self) -> impl Ord + use<> {
        let Proof { printed_id, same_message, lines, of_lines, this_line, .. } = self.proof;
        let latest = self.parts.iter().map(|part| part.at).max();
        (
            this_line,
            2 * lines > of_lines,
            lines > 0,
            self.made_commit(),
            lines,
            printed_id,
            same_message,
            latest,
        )
    }
}
