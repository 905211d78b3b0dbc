//! Whether a later command does the job of one that failed.

use std::borrow::Cow;

use smem_base::redact::BLANK;
use smem_base::text::words;
use smem_shell::Invocation;

use super::blame::{Role, mentions, subject};
use super::cause::{Cause, Printer};
use super::difference::operands;
use super::vocabulary::{is_check, mends, skips_work};

/// How many words a wrapper that nobody told us of may have.
const MAX_WRAPPER: usize = 5;

/// The two commands with their wrappers set apart as launchers, so that they can be compared.
pub(super) type Pair<'a> = (Cow<'a, Invocation>, Cow<'a, Invocation>);

/// The command that failed, and why.
pub(super) struct Job<'a> {
    pub run: &'a Invocation,
    pub cause: &'a Cause,
    pub output: &'a str,
}

/// `run` with the words before `program` taken for a launcher.
fn unwrapped(run: &Invocation, program: &str) -> Option<Invocation> {
    let at = run.arguments().take(MAX_WRAPPER).position(|word| word == program)? + 1;
    let mut inner = run.clone();
    inner.launcher.extend(inner.words.drain(..at));
    Some(inner)
}

impl<'a> Job<'a> {
    fn role(&self) -> Option<Role> {
        self.cause.blamed.as_ref().map(|blamed| blamed.role)
    }

    /// Whether the call was turned away before it did any work.
    pub fn was_refused(&self) -> bool {
        self.role().is_some() || self.cause.printer != Printer::Output
    }

    /// Whether `after` passes only because it skips the work, or could not show a failure.
    pub fn is_evaded_by(&self, after: &Invocation) -> bool {
        after.arguments().any(|word| ["--help", "-h", "--version"].contains(&word))
            && after.words != self.run.words
            || after.may_fail && !self.run.may_fail
            || skips_work(after) && !skips_work(self.run)
    }

    /// The two as a pair, if `after` is the same command in another form. Only one that follows soon,
    /// which `is_near` says, may differ in more than its flags.
    pub fn again(&self, after: &'a Invocation, is_near: bool) -> Option<Pair<'a>> {
        let before = self.run;
        let as_they_are = (Cow::Borrowed(before), Cow::Borrowed(after));
        if before.words == after.words {
            return Some(as_they_are);
        }
        if before.program() == after.program() && before.subcommands().first() == after.subcommands().first()
            || before.is_viewer() && before.program() == after.program()
        {
            return self.has_same_target(before, after, is_near).then_some(as_they_are);
        }
        if self.cause.is_lint()
            && is_check(before)
            && is_check(after)
            && !mends(after)
            && after.goal().contains("lint")
        {
            return Some(as_they_are);
        }
        if !is_near {
            return None;
        }
        let is_same = |old: &Invocation, new: &Invocation| {
            old.goal() == new.goal() && self.has_same_target(old, new, false)
        };
        let is_refused_by_wrapper =
            self.cause.blamed.as_ref().is_some_and(|blamed| blamed.word == after.words[0].text);
        let dropped = unwrapped(before, &after.words[0].text)
            .filter(|inner| is_refused_by_wrapper || is_same(inner, after));
        let added = || {
            unwrapped(after, &before.words[0].text)
                .filter(|inner| !after.is_viewer() && !mends(after) && is_same(before, inner))
        };
        dropped
            .map(|inner| (Cow::Owned(inner), Cow::Borrowed(after)))
            .or_else(|| added().map(|inner| (Cow::Borrowed(before), Cow::Owned(inner))))
            .or_else(|| self.is_same_but_for_program(after).then_some(as_they_are))
    }

    fn has_same_target(&self, before: &Invocation, after: &Invocation, is_near: bool) -> bool {
        let (old, new) = (operands(before), operands(after));
        let lost = old.iter().filter(|operand| !new.contains(operand)).count();
        let is_reworded = before.words.len() == after.words.len() && before.env == after.env;
        match self.role() {
            Some(Role::Program) => is_near || lost == 0,
            // From another folder, the same script has another path.
            _ if before.name() != after.name() && before.dir != after.dir => {
                before.subcommands() == after.subcommands()
            }
            _ if before.goal() != after.goal() => false,
            // What a call is refused for has nothing to do with what it works on.
            Some(Role::Flag | Role::Operand) if is_near => true,
            // Code that is given on the command line is seldom typed twice alike.
            None if is_near
                && subject(&self.cause.line)
                    .is_some_and(|name| [before, after].iter().all(|run| mentions(run, name))) =>
            {
                true
            }
            _ if before.is_viewer() => {
                lost == 0 && before.fed_by == after.fed_by || is_near && self.cause.printer == Printer::Shell
            }
            _ => {
                self.cause.is_lint()
                    || lost == 0
                    || lost == 1 && is_reworded && self.role().is_some()
                    || before.dir != after.dir
            }
        }
    }

    /// Whether two names do the same job, as `python` and `python3` or `npm` and `pnpm`.
    fn is_same_but_for_program(&self, after: &'a Invocation) -> bool {
        let all = |run: &'a Invocation| {
            run.launcher.iter().chain(&run.words).map(|word| &*word.text).filter(|word| *word != "run")
        };
        let (old, new): (Vec<_>, Vec<_>) = (all(self.run).collect(), all(after).collect());
        let (Some(first), Some(other)) = (old.first(), new.first()) else { return false };
        let [name, other_name] = [first, other].map(|word| smem_base::text::file_name(word));
        let alike = name.starts_with(other_name) || other_name.starts_with(name);
        let is_plausible = alike || self.run.is_viewer() == after.is_viewer() && old.len() > 1;
        let is_missing = self.role() == Some(Role::Program);
        let is_about = |name: &str| mentions(self.run, name) && mentions(after, name);
        let is_kin = self.run.program().starts_with(after.program())
            || after.program().starts_with(self.run.program());
        first != other
            && (is_plausible && old[1..] == new[1..]
                || is_missing && alike
                || is_kin && subject(&self.cause.line).is_some_and(is_about))
    }

    /// Whether the failure's own output names this command.
    pub fn suggests(&self, run: &Invocation) -> bool {
        if run.is_viewer() {
            return false;
        }
        let goal = run.goal();
        // A task runner's echo of the command, or a program's banner, suggests nothing.
        let advises = |at: usize| {
            let before = self.output[..at].rsplit('\n').next().unwrap_or_default();
            !before.is_empty() && !before.contains("$ ") && !before.starts_with('>')
        };
        goal.contains([' ', '/'])
            && goal != self.run.goal()
            && memchr::memmem::find_iter(self.output.as_bytes(), goal.trim_start_matches("./")).any(advises)
    }

    /// How another command that took the place of a refused one is spelled, without what it worked on.
    pub fn stand_in(&self, after: &Invocation) -> Option<String> {
        let before = self.run;
        let (goal, other) = (before.goal_words(), after.goal_words());
        let outline = || Some(outline(after, before));
        if self.suggests(after) {
            return outline();
        }
        if !self.was_refused() || goal == other {
            return None;
        }
        // A script or a task with a like name.
        if let ([runner @ .., old], [same @ .., new]) = (&goal[..], &other[..])
            && self.role() == Some(Role::Subcommand)
            && runner == same
        {
            let shares_word =
                |a: &str, b: &str| words(a).iter().any(|word| word.len() > 3 && b.contains(word));
            return outline()
                .filter(|_| shares_word(old, new) || shares_word(new, old) || self.output.contains(new));
        }
        let is_blamed = matches!(self.role(), Some(Role::Program | Role::Flag));
        if is_blamed && before.fed_by.is_some() && after.fed_by == before.fed_by {
            return outline().filter(|_| !["head", "tail"].contains(&after.program()));
        }
        let things: Vec<_> = operands(before).into_iter().filter(|word| !goal.contains(word)).collect();
        let has_all =
            !things.is_empty() && things.iter().all(|thing| after.arguments().any(|word| word == *thing));
        if is_blamed
            && has_all
            && after.is_viewer() == before.is_viewer()
            && after.program() != before.program()
        {
            return outline();
        }
        // The same client, asked in another way about the same numbered thing.
        let is_number = |word: &&str| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_digit());
        let ids: Vec<_> = things.into_iter().filter(is_number).collect();
        let address = operands(after)
            .into_iter()
            .find(|word| word.contains('/') && word.split('/').any(|part| ids.contains(&part)))?;
        let parts: Vec<_> = address
            .trim_start_matches('/')
            .split('/')
            .map(|part| if is_number(&part) { BLANK } else { part })
            .collect();
        (after.program() == before.program()).then(|| format!("{} {}", after.goal(), parts.join("/")))
    }
}

/// A command as it was typed, without what it was given this time, in place of `refused`.
fn outline(run: &Invocation, refused: &Invocation) -> String {
    let (goal, own) = (run.goal_words(), operands(refused));
    let is_given = |word: &str| {
        let is_shared = own.contains(&word) && (refused.program() != run.program() || !goal.contains(&word));
        is_shared || !goal.contains(&word) && (word.contains(['/', ' ']) || word.len() > 24)
    };
    let all = run.launcher.iter().chain(&run.words);
    let mut words: Vec<_> = all.map(|word| if is_given(&word.text) { BLANK } else { &word.raw }).collect();
    words.dedup_by(|a, b| *a == BLANK && *b == BLANK);
    words.join(" ").trim_end_matches(BLANK).trim_end().to_owned()
}
