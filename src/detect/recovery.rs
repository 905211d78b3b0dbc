//! Finding what mended a failure. A fix counts only when a later attempt at the same goal ran and
//! the cause was gone; the next command is not a fix for being next.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::cause::{Cause, Diagnosis, diagnose, is_check};
use super::change::{self, Change, ChangeKind};
use super::edits;
use super::rules::Rules;
use crate::base::text::{clip, file_name};
use crate::capture::{Kind, Outcome, Sandbox, Step};
use crate::shell::{Invocation, Script, Word};

/// How many steps later an attempt is still about the same failure.
const REACH: usize = 60;
/// The same for one with other arguments or another program, whose tie to the failure is weaker.
const NEAR: usize = 4;
/// Words of a command that sets something up. It may be the fix even if edits came with it.
#[rustfmt::skip]
const SET_UP: &[&str] = &[
    "install", "generate", "gen", "sync", "migrate", "tidy", "fmt", "format", "fix", "write", "bootstrap", "setup", "chmod",
];
/// Words of a command that only looks at how things stand.
#[rustfmt::skip]
const PROBES: &[&str] = &[
    "--version", "--help", "-c", "-e", "version", "list", "ps", "status", "logs", "info", "show", "view", "curl", "lsof", "pgrep",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Recovery {
    /// The attempt that worked.
    pub command: String,
    pub changes: Vec<Change>,
    /// Tokens spent between the failure and that attempt.
    pub tokens: u64,
}

/// A session's steps, each parsed and diagnosed at most once, and only if it matters.
pub(super) struct Timeline<'a> {
    pub steps: &'a [Step],
    home: &'a str,
    rules: &'a Rules,
    scripts: Vec<OnceCell<Vec<Invocation>>>,
    diagnoses: Vec<OnceCell<Diagnosis>>,
}

impl<'a> Timeline<'a> {
    /// `home` is the folder in which the session began.
    pub fn new(steps: &'a [Step], home: &'a str, rules: &'a Rules) -> Self {
        let scripts = steps.iter().map(|_| OnceCell::new()).collect();
        Self { steps, home, rules, scripts, diagnoses: steps.iter().map(|_| OnceCell::new()).collect() }
    }

    pub fn script(&self, at: usize) -> &[Invocation] {
        self.scripts[at].get_or_init(|| Script::parse(&self.steps[at].input).invocations)
    }

    pub fn diagnosis(&self, at: usize) -> &Diagnosis {
        self.diagnoses[at].get_or_init(|| diagnose(&self.steps[at], || self.script(at), self.rules))
    }

    /// The steps after `at` that ran, up to `reach` of them.
    fn later(&self, at: usize, reach: usize) -> impl Iterator<Item = usize> {
        (at + 1..self.steps.len())
            .filter(|at| matches!(self.steps[*at].outcome, Outcome::Ok | Outcome::Failed | Outcome::Unknown))
            .take(reach)
    }

    /// What followed the failure at `at`: the step of the next attempt, and the recovery if it was one.
    pub fn next_attempt(&self, at: usize, cause: &Cause) -> Option<(usize, Option<Recovery>)> {
        let Some(before) = cause.culprit.map(|index| &self.script(at)[index]) else {
            return self.next_tool_call(at);
        };
        let mut shell_calls = 0;
        for next in self.later(at, REACH).filter(|next| self.steps[*next].kind == Kind::Shell) {
            shell_calls += 1;
            let Some((index, instead)) = self.attempt_in(next, at, before, cause, shell_calls <= NEAR) else {
                continue;
            };
            let diagnosis = self.diagnosis(next);
            if diagnosis.causes.iter().any(|other| other.is_same(cause)) {
                return Some((next, None));
            }
            let after = &self.script(next)[index];
            if after.may_fail && !before.may_fail || change::avoids_goal(before, after) {
                continue;
            }
            // With other flags and other operands it is another job, which may never meet this cause.
            let mending = change::is_mending(before, after) && !cause.values.contains_key("flag");
            let instead = instead
                .or_else(|| mending.then(|| Change::new(ChangeKind::Prepare, "", &outline(after).join(" "))));
            if instead.is_none()
                && !cause.is_lint()
                && !cause.values.contains_key("flag")
                && change::is_other_job(before, after)
            {
                continue;
            }
            // A run that stopped at another fault may never have reached this one.
            let got_as_far = match cause.is_lint() {
                true => diagnosis.causes.iter().any(Cause::is_lint),
                false => {
                    self.steps[next].sandbox == Sandbox::Escaped
                        && diagnosis.causes.iter().all(|other| !other.is_named())
                }
            };
            if diagnosis.failed && !got_as_far {
                continue;
            }
            let changes =
                instead.map_or_else(|| self.changes(at, next, before, index, cause), |change| vec![change]);
            return Some((next, Some(self.recovery(at, next, changes))));
        }
        None
    }

    fn recovery(&self, at: usize, next: usize, changes: Vec<Change>) -> Recovery {
        let tokens = self.steps[next].tokens.saturating_sub(self.steps[at].tokens);
        Recovery { command: clip(&self.steps[next].input, 240).into_owned(), changes, tokens }
    }

    /// The invocation in step `next` that has the goal of `before`, with the change if it is a
    /// different command altogether.
    fn attempt_in(
        &self,
        next: usize,
        at: usize,
        before: &Invocation,
        cause: &Cause,
        is_near: bool,
    ) -> Option<(usize, Option<Change>)> {
        let text = &self.steps[next].input;
        // Parsing is the slow part, and most lines plainly are about something else.
        if !(is_near || text.contains(before.program()) || cause.is_lint() && text.contains("lint")) {
            return None;
        }
        let (script, goal) = (self.script(next), before.goal());
        let asks_for_help =
            |run: &Invocation| run.arguments().any(|word| ["--help", "-h", "--version"].contains(&word));
        let (old, names_flag) = (change::operands(before), cause.values.contains_key("flag"));
        let same_goal = |run: &Invocation| {
            // For `ls` or `grep`, the goal is in what is looked at.
            let same_target = || {
                !before.is_viewer()
                    || change::operands(run) == old && run.fed_by == before.fed_by
                    || is_near && names_flag
            };
            !asks_for_help(run)
                && (run.goal() == goal && same_target()
                    || cause.is_lint() && is_check(before) && run.goal().contains("lint"))
        };
        let exact = script.iter().position(|run| run.words == before.words);
        if let Some(index) = exact.or_else(|| script.iter().position(same_goal)) {
            return Some((index, None));
        }
        if !is_near {
            return None;
        }
        if let Some(index) = script.iter().position(|run| change::same_but_for_program(before, run)) {
            return Some((index, None));
        }
        let replaces = |run: &Invocation| {
            // Only a filter that the message blames can be replaced by another.
            let blamed = cause.line.starts_with(before.program()) || cause.line.ends_with(before.program());
            let same_place = blamed
                && before.fed_by.is_some()
                && run.fed_by == before.fed_by
                && run.program() != before.program();
            let wraps = run.words.len() > before.words.len()
                && run.words.ends_with(&before.words)
                && !run.is_viewer();
            same_place
                || wraps
                || stands_in(before, run, cause, &self.steps[at].output)
                || self.suggests(at, run) && !script.iter().any(same_goal) && !self.is_retried(next, &goal)
        };
        let index = script.iter().position(replaces)?;
        let run = &script[index];
        Some((
            index,
            Some(match run.words.strip_suffix(&before.words[..]) {
                Some(prefix) => Change::new(ChangeKind::Launcher, "", &Word::join(prefix)),
                None => Change::new(ChangeKind::Program, &goal, &run.goal()).spelled(outline(run).join(" ")),
            }),
        ))
    }

    /// Whether the failure's own output names this command.
    fn suggests(&self, at: usize, run: &Invocation) -> bool {
        let goal = run.goal();
        let is_own = self.script(at).iter().any(|own| own.goal() == goal);
        !run.is_viewer()
            && !is_own
            && goal.contains([' ', '/'])
            && self.steps[at].output.contains(goal.trim_start_matches("./"))
    }

    /// Whether the goal is tried again soon, which makes a suggested command a preparation for it.
    fn is_retried(&self, after: usize, goal: &str) -> bool {
        self.later(after, 2 * NEAR).any(|at| {
            self.steps[at].kind == Kind::Shell && self.script(at).iter().any(|run| run.goal() == goal)
        })
    }

    fn changes(
        &self,
        at: usize,
        next: usize,
        before: &Invocation,
        index: usize,
        cause: &Cause,
    ) -> Vec<Change> {
        let after = &self.script(next)[index];
        let done = || {
            self.later(at, REACH)
                .take_while(|step| *step < next)
                .filter(|step| self.steps[*step].outcome != Outcome::Failed)
        };
        let edits: Vec<_> =
            done().map(|step| &self.steps[step]).filter(|step| step.kind == Kind::Edit).collect();
        let edited = edits::lesson(cause, &self.steps[at].output, &edits);
        // Running a linter on less, or with other flags, hides a finding and does not mend it.
        if cause.is_lint() && edited.is_some() {
            return edited.into_iter().collect();
        }
        let mut changes = if cause.is_lint() { Vec::new() } else { change::between(before, after) };
        if let Some(flag) = cause.values.get("flag") {
            changes.retain(|change| {
                change.kind == ChangeKind::Program || change.from.ends_with(flag.trim_start_matches('-'))
            });
        }
        if self.steps[next].sandbox == Sandbox::Escaped && self.steps[at].sandbox != Sandbox::Escaped {
            changes.push(Change::new(ChangeKind::Sandbox, "", ""));
        }
        let (from, to) = (self.directory(at, before), self.directory(next, after));
        if from != to && !cause.is_lint() {
            changes.push(Change::new(ChangeKind::Directory, "", &to));
        }

        let earlier_in_line = self.script(next)[..index]
            .iter()
            .filter(|run| !self.script(at).iter().any(|old| old.words == run.words));
        let between =
            done().filter(|step| self.steps[*step].kind == Kind::Shell).flat_map(|step| self.script(step));
        let runs: Vec<_> = between.chain(earlier_in_line).collect();
        let by_hand = runs.iter().any(|run| run.is_hand_edit());
        let is_untouched = edits.is_empty() && !by_hand;
        // Which file a shell line edits is not known, so that counts only for a cause known to need edits.
        let edited =
            edited.or_else(|| (by_hand && cause.is_named()).then(|| Change::new(ChangeKind::Edit, "", "")));
        for run in
            runs.into_iter().filter(|run| !run.is_viewer() && !run.is_hand_edit() && run.fed_by.is_none())
        {
            let outline = outline(run);
            let mut parts = outline.iter().flat_map(|word| word.split(|c: char| !c.is_alphanumeric()));
            let sets_up = parts.any(|part| SET_UP.contains(&part));
            let is_probe = outline.iter().any(|word| word.contains("test") || PROBES.contains(word))
                || is_check(run)
                // Agents do these between any two steps; a stash only asks whether the fault is theirs.
                || matches!(run.goal_words()[..], ["git", "add" | "commit" | "push" | "stash" | "checkout"]) && !cause.is_named();
            let is_alone = is_untouched && changes.iter().all(|change| change.kind == ChangeKind::Prepare);
            if run.words != before.words
                && (self.suggests(at, run) || sets_up || is_alone && !is_probe && run.goal() != before.goal())
            {
                changes.push(
                    Change::new(ChangeKind::Prepare, "", &outline.join(" "))
                        .spelled(clip(&run.typed(), 100).into_owned()),
                );
            }
        }
        changes.extend(edited);
        if changes.is_empty() && is_untouched && before.words == after.words {
            changes.push(Change::new(ChangeKind::Retry, "", ""));
        }
        // Preparations stay in the order in which they ran.
        changes.sort_by_key(|change| change.kind);
        let mut seen = std::collections::BTreeSet::new();
        changes.retain(|change| seen.insert((change.kind, change.from.clone(), change.to.clone())));
        changes
    }

    /// Where an invocation ran, from the folder in which the session began.
    fn directory(&self, at: usize, run: &Invocation) -> String {
        let is_absolute = |path: &str| path.starts_with(['/', '~']) || path.get(1..2) == Some(":");
        let base = self.steps[at].dir.as_deref().unwrap_or(self.home);
        let path = match run.dir.as_deref() {
            Some(target) if is_absolute(target) => target.to_owned(),
            target => format!("{base}/{}", target.unwrap_or_default()),
        };
        let inside =
            path.strip_prefix(self.home).filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\']));
        let mut parts = Vec::new();
        for part in inside
            .unwrap_or_else(|| file_name(&path))
            .split(['/', '\\'])
            .filter(|part| !["", "."].contains(part))
        {
            if part != ".." || parts.pop().is_none() {
                parts.push(part);
            }
        }
        if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
    }

    /// For a tool other than the shell, the only fix that can be seen is a corrected argument.
    fn next_tool_call(&self, at: usize) -> Option<(usize, Option<Recovery>)> {
        let failed = &self.steps[at];
        let next = self.later(at, NEAR).find(|next| self.steps[*next].tool == failed.tool)?;
        let (from, to) = (file_name(&failed.input), file_name(&self.steps[next].input));
        let is_correction = to.ends_with(from)
            || from.ends_with(to)
            || similar::TextDiff::from_chars(from, to).ratio() > 0.85;
        let change = change::swap(&failed.input, &self.steps[next].input).filter(|_| is_correction);
        let change = change.filter(|_| self.steps[next].outcome == Outcome::Ok)?;
        Some((next, Some(self.recovery(at, next, vec![change]))))
    }
}

/// Whether `run` does the job of `before`, which does not exist or may not be used: a script with a
/// like name, or another program on the same things.
fn stands_in(before: &Invocation, run: &Invocation, cause: &Cause, output: &str) -> bool {
    let (goal, other) = (before.goal_words(), run.goal_words());
    if let ([runner @ .., old], [same @ .., new]) = (&goal[..], &other[..])
        && !runner.is_empty()
        && runner == same
    {
        let shares_word = |a: &str, b: &str| {
            crate::base::text::words(a).iter().any(|word| word.len() > 3 && b.contains(word))
        };
        return old != new
            && cause.line.contains(old)
            && (shares_word(old, new) || shares_word(new, old) || output.contains(new));
    }
    let things: Vec<_> = change::operands(before).into_iter().filter(|word| !goal.contains(word)).collect();
    cause.rule.is_some()
        && !cause.is_lint()
        && cause.signal != "shell"
        && run.program() != before.program()
        && run.is_viewer() == before.is_viewer()
        && !things.is_empty()
        && things.iter().all(|thing| run.arguments().any(|word| word == *thing))
}

/// A command by its goal and flags, without the files that it was given this time.
fn outline(run: &Invocation) -> Vec<&str> {
    let flags = run.arguments().filter(|word| word.starts_with(['-', '+']) && word.len() < 24);
    run.launcher.iter().map(|word| word.text.as_str()).chain(run.goal_words()).chain(flags).collect()
}
