//! What followed a failure. A change counts only when a later attempt at the same job ran and the
//! cause was gone; the next command is not a fix for being next.

use serde::{Deserialize, Serialize};
use smem_base::is_default;
use smem_base::text::{clip, file_name};
use smem_ledger::ChangeKind;
use smem_sessions::{Kind, Outcome, Sandbox};
use smem_shell::Invocation;

use super::blame::{Blamed, Role};
use super::cause::{Cause, Printer};
use super::change::Change;
use super::difference::{between, operands, swap};
use super::edits;
use super::general::template;
use super::marks::Mark;
use super::same_job::{Job, Pair};
use super::timeline::Timeline;
use super::vocabulary::{is_bystander, is_mending, mends};

/// How many steps later an attempt is still about the same failure.
const REACH: usize = 60;
/// The same in shell calls, for one in another form, whose tie to the failure is weaker.
const NEAR: usize = 4;
/// How many commands between two attempts are weighed as the fix.
const MAX_PREPARATIONS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Recovery {
    /// The attempt that worked.
    pub command: String,
    pub changes: Vec<Change>,
    /// Tokens spent between the failure and that attempt.
    pub tokens: u64,
    /// Files were edited in between, so the other changes may have done nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub after_edits: bool,
    /// The cause was gone, but the attempt failed for another.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_later: bool,
}

/// The next attempt at a job that failed.
pub(super) struct Attempt {
    pub step: usize,
    pub is_cleared: bool,
    pub recovery: Recovery,
}

impl<'a> Timeline<'a> {
    pub fn next_attempt(&self, at: usize, cause: &Cause) -> Option<Attempt> {
        let Some(run) = cause.culprit.map(|index| &self.runs(at)[index]) else {
            return self.next_tool_call(at, cause);
        };
        let job = Job { run, cause, output: &self.steps[at].output };
        let shell_calls = || self.later(at).take(REACH).filter(|next| self.steps[*next].kind == Kind::Shell);
        let again = shell_calls()
            .enumerate()
            .find_map(|(count, next)| Some((count, self.again_in(at, next, &job, count < NEAR)?)));
        match again {
            Some((count, attempt)) if count < 2 * NEAR && (attempt.is_cleared || !job.was_refused()) => {
                Some(attempt)
            }
            again => {
                let again = again.map(|(_, attempt)| attempt);
                let before = again.as_ref().map_or(usize::MAX, |attempt| attempt.step);
                let near = shell_calls().take(2 * NEAR).take_while(|next| *next < before).enumerate();
                let stand_ins =
                    near.filter_map(|(count, next)| Some((count, self.stand_in(at, next, &job)?)));
                // One that ends in a word of the refusal is after the very thing that was refused.
                let is_apt = |attempt: &Attempt| {
                    let last = attempt.recovery.changes[0].text().rsplit(['/', ' ']).next();
                    cause.line.split(' ').any(|word| word.len() > 3 && Some(word) == last)
                };
                let fit = stand_ins.filter(|(count, attempt)| *count < NEAR || is_apt(attempt));
                fit.map(|(_, attempt)| attempt).min_by_key(|attempt| !is_apt(attempt)).or(again)
            }
        }
    }

    /// Whether step `next` still has the cause.
    fn still_has(&self, next: usize, cause: &Cause) -> bool {
        let (mark, causes) = (Mark::of_line(&cause.line), &self.diagnoses[next].causes);
        let is_alike = |other: &Cause| {
            other.is_same(cause)
                && other.blamed.as_ref().map(|own| own.role) == cause.blamed.as_ref().map(|own| own.role)
                || !cause.is_named()
                    && cause.printer == other.printer
                    && template(&other.line, true) == template(&cause.line, true)
                    && cause.blamed.is_none()
        };
        causes.iter().any(is_alike)
            || !cause.is_named() && self.calls[next].lines().any(|line| Mark::of_line(line) == mark)
    }

    fn again_in(&self, at: usize, next: usize, job: &Job, is_near: bool) -> Option<Attempt> {
        let (runs, cause, diagnosis) = (self.runs(next), job.cause, &self.diagnoses[next]);
        let exact = runs.iter().position(|run| run.words == job.run.words);
        let mut pairs =
            exact.into_iter().chain(0..runs.len()).filter(|index| !job.is_evaded_by(&runs[*index]));
        let (index, pair) = pairs.find_map(|index| Some((index, job.again(&runs[index], is_near)?)))?;
        let is_cleared = !self.still_has(next, cause);
        // A run that stopped at another fault may never have reached this one.
        let got_as_far = match cause.is_lint() {
            true => diagnosis.causes.iter().any(Cause::is_lint),
            false => {
                let is_refused_again = diagnosis
                    .causes
                    .iter()
                    .any(|other| other.culprit <= Some(index) && other.printer == Printer::Shell);
                job.was_refused() && !is_refused_again
                    || self.steps[next].sandbox == Sandbox::Escaped
                        && diagnosis.causes.iter().all(|other| !other.is_named())
            }
        };
        // Through another filter, the line could be there and not be shown.
        let filter = |runs: &'a [Invocation], index: usize| {
            let piped = runs[index + 1..].iter().take_while(|run| run.fed_by.is_some());
            piped.filter(|run| !["tail", "tee", "cat"].contains(&run.program())).map(|run| &run.words).next()
        };
        let is_unseen = cause.blamed.is_none()
            && cause.printer < Printer::Shell
            && !cause.is_named()
            && filter(runs, index)
                .is_some_and(|new| Some(new) != filter(self.runs(at), cause.culprit.unwrap_or(0)));
        if is_cleared && (diagnosis.failed && !got_as_far || is_unseen) {
            return None;
        }
        Some(Attempt { step: next, is_cleared, recovery: self.recovery(at, next, job, &pair, index) })
    }

    fn stand_in(&self, at: usize, next: usize, job: &Job) -> Option<Attempt> {
        let is_new = |run: &&Invocation| {
            !job.is_evaded_by(run) && !self.runs(at).iter().any(|old| old.words == run.words)
        };
        let mut runs = self.runs(next).iter().filter(is_new).filter(|_| !self.diagnoses[next].failed);
        let (run, spelled) = runs.find_map(|run| Some((run, job.stand_in(run)?)))?;
        let from = match &job.cause.blamed {
            Some(Blamed { role: Role::Flag, word }) => format!("{} {word}", job.run.goal()),
            Some(Blamed { role: Role::Program, word }) => word.clone(),
            _ => job.run.goal(),
        };
        let change = Change::new(ChangeKind::Program, &from, &run.goal()).spelled(spelled);
        Some(self.cleared_by(at, next, vec![change]))
    }

    fn cleared_by(&self, at: usize, next: usize, changes: Vec<Change>) -> Attempt {
        let tokens = self.steps[next].tokens.saturating_sub(self.steps[at].tokens);
        let command = clip(&self.steps[next].input, 240).into_owned();
        Attempt {
            step: next,
            is_cleared: true,
            recovery: Recovery { command, changes, tokens, ..Recovery::default() },
        }
    }

    /// All that differs in an attempt: its words, its place, and what was done before it.
    fn recovery(&self, at: usize, next: usize, job: &Job, (before, after): &Pair, index: usize) -> Recovery {
        let cause = job.cause;
        let done = || self.later(at).take_while(|step| *step < next);
        let edits: Vec<_> = done()
            .map(|step| &self.steps[step])
            .filter(|step| step.kind == Kind::Edit && step.outcome != Outcome::Failed)
            .collect();
        let is_new = |run: &&Invocation| !self.runs(at).iter().any(|old| old.words == run.words);
        let in_line = self.runs(next)[..index].iter().filter(is_new).map(|run| (next, run));
        let passed = done().filter(|step| self.steps[*step].outcome != Outcome::Failed);
        let runs: Vec<_> = passed
            .flat_map(|step| self.runs(step).iter().map(move |run| (step, run)))
            .chain(in_line)
            .collect();
        let by_hand = runs.iter().any(|(_, run)| run.is_hand_edit());

        // A check's own mode for mending what it finds.
        let is_cure =
            mends(after) && !mends(before) && before.goal() == after.goal() && cause.blamed.is_none();
        // Running a linter on less, or with other flags, hides a finding and does not mend it.
        let mut changes = match () {
            _ if is_cure => vec![self.preparation(next, after, before)],
            _ if cause.is_lint() => Vec::new(),
            _ => between(before, after, cause.blamed.as_ref()),
        };
        // A variable that the line itself spells out only shortens the line.
        let is_shorthand = |name: &str| {
            [format!("${name}"), format!("${{{name}")]
                .iter()
                .any(|form| self.steps[next].input.contains(form))
        };
        changes.retain(|change| {
            change.kind != ChangeKind::Env || change.to == "PATH" || !is_shorthand(&change.to)
        });
        for change in changes.iter_mut().filter(|change| change.kind == ChangeKind::Program) {
            change.to = self.relative(next, &change.to);
        }
        let (from, to) = (self.directory(at, before), self.directory(next, after));
        // It is only known to pass in the folder where it ran.
        if after.dir.is_some() && from != to && to != "." {
            // A launcher's flags may have chosen another package than the one in that folder.
            let is_chosen = before.launcher.iter().any(|word| word.text.starts_with("--"));
            if is_chosen && !before.launcher.iter().any(|word| word.text.ends_with(file_name(&to))) {
                changes.retain(|change| change.kind != ChangeKind::Launcher);
            }
            for change in changes.iter_mut().filter(|change| change.kind == ChangeKind::Launcher) {
                change.spelled = format!("cd {to} && {}", change.spelled);
            }
        }
        let is_answered = cause.blamed.as_ref().is_some_and(|blamed| {
            blamed.role == Role::Pattern || !changes.is_empty() && !blamed.is_in(after)
        });
        if !is_answered {
            if self.steps[next].sandbox == Sandbox::Escaped && self.steps[at].sandbox != Sandbox::Escaped {
                changes.push(Change::new(ChangeKind::Sandbox, "", ""));
            }
            // Where the shell stood is a guess, so a `cd` that was the only change counts in any case.
            let is_only_cd = changes.is_empty()
                && runs.iter().all(|(_, run)| run.is_viewer())
                && edits.is_empty()
                && before.dir.is_none()
                && after.dir.is_some()
                && self.steps[at].dir.is_none();
            if (from != to || is_only_cd && to != ".") && !cause.is_lint() {
                let is_moved = before.program() == after.program() && before.name() != after.name();
                changes.retain(|change| !is_moved || change.kind != ChangeKind::Program);
                changes.push(Change::new(
                    ChangeKind::Directory,
                    if is_moved { after.name() } else { "" },
                    &to,
                ));
            }
            let is_retry = |run: &Invocation| {
                run.goal() == before.goal()
                    && (run.words == before.words || !mends(run) || operands(run).is_empty())
            };
            let prepared = runs.iter().filter(|(step, run)| {
                (job.suggests(run) || !is_bystander(run))
                    && !is_retry(run)
                    && !self.diagnoses[*step].causes.iter().any(|own| own.printer == Printer::Shell)
            });
            changes.extend(
                prepared.take(MAX_PREPARATIONS).map(|(step, run)| self.preparation(*step, run, before)),
            );
            let edited = edits::changes(
                cause,
                job.output,
                &edits,
                self.diagnoses[at].causes.iter().filter(|own| own.is_lint()).count() > 1,
            );
            // Which file a shell line edits is not known.
            let by_hand = (edited.is_empty() && by_hand).then(|| Change::new(ChangeKind::Edit, "", ""));
            changes.extend(edited.into_iter().chain(by_hand));
        }
        let after_edits = !is_answered && (by_hand || !edits.is_empty());
        if changes.is_empty() && !is_answered && !after_edits && before.words == after.words {
            let working =
                self.runs(next)[..=index].iter().filter(|run| !run.is_viewer() && !run.is_hand_edit());
            let chain: Vec<_> = working
                .rev()
                .take_while(|run| run.program() == after.program())
                .map(Invocation::goal)
                .collect();
            let chain: Vec<_> = chain.into_iter().take(2).rev().collect();
            changes.push(Change::new(ChangeKind::Retry, "", "").spelled(chain.join("` and `")));
        }
        // Preparations stay in the order in which they ran.
        changes.sort_by_key(|change| change.kind);
        let mut seen = std::collections::BTreeSet::new();
        changes.retain(|change| seen.insert(change.clone()));
        Recovery {
            after_edits,
            failed_later: self.diagnoses[next].failed,
            ..self.cleared_by(at, next, changes).recovery
        }
    }

    fn preparation(&self, step: usize, run: &Invocation, failed: &Invocation) -> Change {
        let mut name = run.goal_words();
        name.extend(run.arguments().filter(|word| word.starts_with("--") && is_mending(word)));
        // The same program, such as a build, prepares by what it is given.
        if run.goal() == failed.goal() && mends(failed) {
            name.extend(operands(run).get(run.goal_words().len() - 1).map(|operand| file_name(operand)));
        }
        let typed = self.relative(step, &run.typed());
        Change::new(ChangeKind::Prepare, "", &name.join(" ")).spelled(clip(&typed, 100).into_owned())
    }

    /// For a tool other than the shell: a corrected argument, or a command named after what was refused.
    fn next_tool_call(&self, at: usize, cause: &Cause) -> Option<Attempt> {
        let failed = &self.steps[at];
        let by_argument = || {
            let next = self.later(at).take(NEAR).find(|next| self.steps[*next].tool == failed.tool)?;
            let (from, to) = (file_name(&failed.input), file_name(&self.steps[next].input));
            let is_correction = to.ends_with(from)
                || from.ends_with(to)
                || similar::TextDiff::from_chars(from, to).ratio() > 0.85;
            let change = swap(&failed.input, &self.steps[next].input).filter(|_| is_correction);
            (self.steps[next].outcome == Outcome::Ok).then_some((next, change?))
        };
        let by_command = || {
            let name = &cause.blamed.as_ref()?.word;
            self.later(at).take(REACH).filter(|next| !self.diagnoses[*next].failed).find_map(|next| {
                let mut pairs = self.runs(next).iter().flat_map(|run| run.words.windows(2).take(2));
                let pair = pairs.find(|pair| pair[1].raw == *name && !pair[0].text.starts_with('-'))?;
                let to = format!("{} {name}", pair[0].text);
                Some((next, Change::new(ChangeKind::Program, &format!("{} {name}", failed.tool), &to)))
            })
        };
        by_argument().or_else(by_command).map(|(next, change)| self.cleared_by(at, next, vec![change]))
    }

    /// Whether the agent took a failure for a fault in its own work, and edited a file that it names.
    pub fn is_answered_by_edit(&self, at: usize, cause: &Cause) -> bool {
        let lines: Vec<_> = self.calls[at].lines().collect();
        let place = lines.iter().position(|line| *line == cause.line).unwrap_or(0);
        let beside = &lines[place.saturating_sub(2)..lines.len().min(place + 3)];
        let near = at.saturating_sub(NEAR)..(at + 3 * NEAR).min(self.steps.len());
        let edits =
            self.steps[near].iter().filter(|step| step.kind == Kind::Edit && step.outcome != Outcome::Failed);
        let mut names =
            edits.flat_map(|step| step.input.lines().map(file_name)).filter(|name| !name.is_empty());
        names.any(|name| beside.iter().any(|line| line.contains(name) && !line.contains(": warning")))
    }

    /// Whether a command that showed no failure was soon run again with nothing edited, as after one.
    pub fn retry_of(&self, at: usize) -> Option<usize> {
        let working = self
            .runs(at)
            .iter()
            .rfind(|run| !run.is_viewer() && run.fed_by.is_none() && !run.is_hand_edit())?;
        let untouched = self.later(at).take(2 * NEAR).take_while(|next| self.steps[*next].kind != Kind::Edit);
        let is_again = |run: &Invocation| {
            run.program() == working.program()
                && operands(working).iter().all(|old| run.arguments().any(|word| word == *old))
        };
        untouched
            .filter(|next| self.steps[*next].kind == Kind::Shell)
            .take(NEAR)
            .find(|next| self.runs(*next).iter().any(is_again))
    }
}
