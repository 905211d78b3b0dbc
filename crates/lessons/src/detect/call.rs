//! One call as the detector sees it: what it ran, how far its output can be believed, and who printed a line.

use smem_base::text::{clip, file_name};
use smem_sessions::{Kind, Outcome, Step};
use smem_shell::excerpt::{Standing, is_complaint, speaker};
use smem_shell::{Invocation, Script, is_shell, without_prefix};

use super::blame::{Blamed, culprit};
use super::cause::{Cause, Printer};
use super::general::hook_message;
use super::placeholders::Values;
use super::vocabulary::faults;

/// An output of no more lines is a refusal, and no report of work done.
const SHORT: usize = 4;

pub(super) struct FinishedCall<'a> {
    pub step: &'a Step,
    pub script: &'a Script,
    pub standing: Standing,
    /// Its output may be mostly the text of a file or a log that it showed.
    pub shows_text: bool,
    is_short: bool,
}

impl<'a> FinishedCall<'a> {
    pub fn new(step: &'a Step, script: &'a Script) -> Self {
        let runs = &script.invocations;
        let tests_passed = step.tests.as_ref().is_some_and(|counts| !counts.contains("failed"));
        let standing = match (step.kind, step.outcome) {
            (Kind::Shell, _) => match Standing::of(&step.input, script, step.failed()) {
                Standing::Hidden
                    if tests_passed && runs.iter().filter(|run| !run.is_viewer()).count() == 1 =>
                {
                    Standing::Passed
                }
                standing => standing,
            },
            (_, Outcome::Failed) => Standing::Failed,
            _ => Standing::Passed,
        };
        let mut call = Self { step, script, standing, shows_text: false, is_short: false };
        if step.output.is_empty() {
            return call;
        }
        let shows_file = runs.iter().any(|run| {
            let reads = ["cat", "head", "tail", "sed", "nl", "grep", "rg"].contains(&run.program());
            reads && run.fed_by.is_none() && !run.is_hand_edit()
        });
        call.shows_text = match standing {
            Standing::Shown => shows_file || !call.asks(),
            Standing::Hidden => shows_file && !runs.iter().any(|run| run.writes && !run.is_viewer()),
            Standing::Failed | Standing::Passed => false,
        };
        // Some agents give the errors twice.
        let mut lines: Vec<_> = step.output.lines().take(2 * SHORT + 1).collect();
        let is_few = lines.len() <= 2 * SHORT;
        lines.sort_unstable();
        lines.dedup();
        // A search through a long report leaves a few lines too.
        let is_sifted =
            runs.iter().any(|run| run.fed_by.is_some() && ["grep", "rg"].contains(&run.program()));
        Self { is_short: is_few && lines.len() <= SHORT && !is_sifted, ..call }
    }

    pub fn runs(&self) -> &'a [Invocation] {
        &self.script.invocations
    }

    pub fn has_failed(&self) -> bool {
        self.step.outcome == Outcome::Failed
    }

    pub fn lines(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.step.output.lines().map(without_prefix)
    }

    /// Whether it is git-smem itself, whose output quotes the very failures that it reports.
    pub fn is_our_own(&self) -> bool {
        let runs_us = |run: &Invocation| run.program() == "git-smem" || run.goal_words() == ["git", "smem"];
        self.step.tool.contains("smem") || self.step.input.contains("smem") && self.runs().iter().any(runs_us)
    }

    /// Whether it has a client such as `git` or `gh`, which may be refused in words of its own.
    pub fn asks(&self) -> bool {
        self.runs().iter().any(|run| run.goal_words().len() > 1)
    }

    pub fn printer(&self, line: &str) -> Printer {
        // A shell's complaint may be quoted from a log, or be about the user's start-up files.
        let concerns_call = || {
            let subjects =
                line.split(": ").skip(1).chain(line.split(' ').nth(1)).chain(line.rsplit(' ').next());
            let mut names = subjects.map(|subject| file_name(subject.trim_matches(['\'', '"', '`', ' '])));
            let input = &self.step.input;
            let is_whole = |(at, name): (usize, &str)| {
                !input[..at].ends_with(char::is_alphabetic)
                    && !input[at + name.len()..].starts_with(char::is_alphabetic)
            };
            names.any(|name| !name.is_empty() && input.match_indices(name).any(is_whole))
        };
        let (failed, is_terse) = (self.has_failed(), self.is_short && !self.shows_text);
        let is_bad = || failed || faults(line).next().is_some();
        match speaker(line) {
            _ if failed && hook_message(line).is_some() => Printer::Hook,
            _ if self.step.kind != Kind::Shell => Printer::Tool,
            Some(name) if is_shell(name) && (failed || is_terse || concerns_call()) => Printer::Shell,
            Some(name) if is_shell(name) => Printer::Output,
            _ if (is_terse || is_complaint(line, self.script)) && is_bad() => Printer::Program,
            _ => Printer::Output,
        }
    }

    /// A cause with the `{program}` and `{command}` placeholders filled, unless a rule captured them.
    pub fn cause(
        &self,
        signal: &str,
        line: &str,
        mut values: Values,
        blamed: Option<(usize, Blamed)>,
    ) -> Cause {
        let (at, blamed) = blamed.unzip();
        let culprit =
            at.or_else(|| culprit(self.runs(), line, &values, ["lint", "format"].contains(&signal)));
        let run = culprit.map(|at| &self.runs()[at]);
        // Behind a wrapper that we do not know, a program still gives its own name.
        let wrapped = speaker(line)
            .filter(|name| run.is_some_and(|run| run.arguments().take(2).any(|word| word == *name)));
        let (program, goal) = match (wrapped.filter(|_| blamed.is_some()), run) {
            (Some(name), _) => (name, name.to_owned()),
            (None, Some(run)) => (run.program(), run.goal()),
            (None, None) => (&*self.step.tool, self.step.tool.clone()),
        };
        values.entry("program".to_owned()).or_insert_with(|| clip(program, 60).into_owned());
        values.entry("command".to_owned()).or_insert_with(|| clip(&goal, 80).into_owned());
        Cause {
            signal: signal.to_owned(),
            line: line.to_owned(),
            values,
            culprit,
            blamed,
            ..Cause::default()
        }
    }
}
