//! What followed a failure. A change counts only when a later attempt at the same command ran and the cause was
//! gone; the next command is not a fix for being next.

use serde::{Deserialize, Serialize};
use smem_base::is_default;
use smem_base::redact::BLANK;
use smem_base::text::clip;
use smem_ledger::ChangeKind;
use smem_sessions::{Kind, Outcome, Sandbox};
use smem_shell::Invocation;

use super::cause::{Cause, Printer};
use super::change::Change;
use super::difference::{between, cut};
use super::marks::Mark;
use super::timeline::Timeline;
use super::vocabulary::skips_work;

/// How many steps later an attempt is still looked for. It bounds the work for each failure.
const REACH: usize = 40;
/// With more commands between two attempts, none of them is shown to have made the difference.
const MAX_PREPARATIONS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Recovery {
    /// The attempt that worked.
    pub command: String,
    pub changes: Vec<Change>,
    /// Files were edited in between, so the other changes may have done nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub after_edits: bool,
    /// The cause was gone, but the attempt failed for another.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_later: bool,
    /// The command that failed and the one that passed, each cut to what differs.
    #[serde(skip_serializing_if = "is_default")]
    pub contrast: [Vec<String>; 2],
}

/// The next attempt at a command that failed.
pub(super) struct Attempt {
    pub step: usize,
    pub is_cleared: bool,
    pub recovery: Recovery,
}

/// The first program that a command's output is sifted through.
fn filter(runs: &[Invocation], index: usize) -> Option<&Invocation> {
    let mut piped = runs[index + 1..].iter().take_while(|run| run.fed_by.is_some());
    piped.find(|run| !["tail", "tee", "cat"].contains(&run.program()))
}

/// Whether a command puts other content into the files.
fn changes_files(run: &Invocation) -> bool {
    run.is_hand_edit()
        || matches!(run.goal_words()[..], ["git", "stash" | "checkout" | "switch" | "restore", ..])
}

impl Timeline<'_> {
    pub fn next_attempt(&self, at: usize, cause: &Cause) -> Option<Attempt> {
        let culprit = cause.culprit?;
        let before = &self.runs(at)[culprit];
        let folder = self.directory(at, before);
        let is_fair = |after: &Invocation| {
            (before.may_fail || !after.may_fail) && (skips_work(before) || !skips_work(after))
        };
        let mut later = self.later(at).take(REACH).flat_map(|next| {
            self.runs(next).iter().enumerate().map(move |(index, after)| (next, index, after))
        });
        later.find_map(|(next, index, after)| {
            let has_moved = before.program() == after.program() && folder != self.directory(next, after);
            let changes =
                between(before, after, cause.blamed.as_ref(), has_moved).filter(|_| is_fair(after))?;
            let is_cleared = !self.still_has(next, cause);
            (!is_cleared || self.would_show(at, cause, next, index)).then(|| Attempt {
                step: next,
                is_cleared,
                recovery: self.recovery(at, cause, next, index, changes),
            })
        })
    }

    fn still_has(&self, next: usize, cause: &Cause) -> bool {
        let mark = Mark::of_line(&cause.line);
        self.diagnoses[next].causes.iter().any(|other| other.is_same(cause))
            || !cause.is_named() && self.calls[next].lines().any(|line| Mark::of_line(line) == mark)
    }

    /// Whether an attempt would have printed the cause, had that still been there. One that stopped at another
    /// fault may never have reached it, and through another filter the line could be there and not be shown.
    fn would_show(&self, at: usize, cause: &Cause, next: usize, index: usize) -> bool {
        let diagnosis = &self.diagnoses[next];
        let is_refusal = cause.blamed.is_some() || cause.printer != Printer::Output;
        let got_as_far = match cause.is_lint() {
            true => diagnosis.causes.iter().any(Cause::is_lint),
            false => is_refusal && diagnosis.causes.iter().all(|other| other.printer == Printer::Output),
        };
        let old_filter = cause.culprit.and_then(|culprit| filter(self.runs(at), culprit));
        let is_sifted_alike = filter(self.runs(next), index)
            .is_none_or(|new| old_filter.is_some_and(|old| old.words == new.words));
        (!diagnosis.failed || got_as_far) && (is_refusal || is_sifted_alike)
    }

    /// Adds to the changes of an attempt's words those of its place, and what was done before it.
    fn recovery(
        &self,
        at: usize,
        cause: &Cause,
        next: usize,
        index: usize,
        mut changes: Vec<Change>,
    ) -> Recovery {
        let (before, after) = (&self.runs(at)[cause.culprit.unwrap_or(0)], &self.runs(next)[index]);
        // A variable that the line itself spells out only shortens the line.
        let is_shorthand =
            |name: &str| name != "PATH" && self.steps[next].input.contains(&format!("${name}"));
        changes.retain(|change| change.kind != ChangeKind::Env || !is_shorthand(&change.to));
        // Running a linter with other flags hides a finding, and does not mend it.
        changes.retain(|_| !cause.is_lint());
        let is_answered = cause.blamed.is_some() && !changes.is_empty();
        let folder = self.directory(next, after);
        let has_moved = folder != self.directory(at, before) && !cause.is_lint();
        let needs_place = !is_answered || changes.iter().any(|change| change.kind == ChangeKind::Launcher);
        changes.extend((has_moved && needs_place).then(|| Change::new(ChangeKind::Directory, "", &folder)));
        let has_escaped =
            self.steps[next].sandbox == Sandbox::Escaped && self.steps[at].sandbox != Sandbox::Escaped;
        changes.extend(has_escaped.then(|| Change::new(ChangeKind::Sandbox, "", "")));

        let passed = self
            .later(at)
            .take_while(|step| *step < next)
            .filter(|step| self.steps[*step].outcome != Outcome::Failed);
        let is_new = |run: &&Invocation| !self.runs(at).iter().any(|old| old.words == run.words);
        let in_line = self.runs(next)[..index].iter().filter(is_new).map(|run| (next, run));
        let done: Vec<_> = passed
            .clone()
            .flat_map(|step| self.runs(step).iter().map(move |run| (step, run)))
            .chain(in_line)
            .collect();
        let has_edited = passed.into_iter().any(|step| self.steps[step].kind == Kind::Edit)
            || done.iter().any(|(_, run)| changes_files(run));
        if changes.is_empty() {
            let works = |(_, run): &&(usize, &Invocation)| {
                !run.is_viewer() && run.fed_by.is_none() && !changes_files(run)
            };
            let prepare = |(step, run): &(usize, &Invocation)| {
                // Prose, such as a message, may name anyone, and the team will read this.
                let words = run.launcher.iter().chain(&run.words);
                let words = words.map(|word| if word.text.contains(' ') { BLANK } else { &word.raw });
                let typed = clip(&self.relative(*step, &Vec::from_iter(words).join(" ")), 100).into_owned();
                // The same program, such as a build, prepares by what it is given.
                let name = if run.goal() == before.goal() { typed.clone() } else { run.goal() };
                Change::new(ChangeKind::Prepare, "", &name).spelled(typed)
            };
            changes.extend(done.iter().filter(works).take(MAX_PREPARATIONS + 1).map(prepare));
            let is_unclear = changes.len() > MAX_PREPARATIONS;
            changes.retain(|_| !is_unclear);
            changes.extend(has_edited.then(|| Change::new(ChangeKind::Edit, "", "")));
            changes
                .extend((changes.is_empty() && !is_unclear).then(|| Change::new(ChangeKind::Retry, "", "")));
        }
        let gone: Vec<_> = changes.iter().map(|change| &*change.from).collect();
        let come: Vec<_> = changes.iter().map(Change::text).collect();
        let within =
            |step, pieces: Vec<String>| pieces.iter().map(|piece| self.relative(step, piece)).collect();
        Recovery {
            command: clip(&self.steps[next].input, 240).into_owned(),
            after_edits: has_edited && !is_answered,
            failed_later: self.diagnoses[next].failed,
            contrast: [within(at, cut(before, after, &gone)), within(next, cut(after, before, &come))],
            changes: changes.iter().map(|change| self.with_relative_paths(next, change)).collect(),
        }
    }

    fn with_relative_paths(&self, step: usize, change: &Change) -> Change {
        Change {
            to: self.relative(step, &change.to),
            spelled: self.relative(step, &change.spelled),
            ..change.clone()
        }
    }
}
