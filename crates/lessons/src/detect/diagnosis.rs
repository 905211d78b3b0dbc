//! Reading one call: whether it failed, even if its status hides that, and which lines may say why.

use std::collections::HashSet;

use smem_ledger::{CauseRule, Noise};
use smem_sessions::{Kind, Outcome, Sandbox};
use smem_shell::excerpt::Standing;
use smem_shell::{Invocation, without_prefix};

use super::blame::blame;
use super::call::FinishedCall;
use super::cause::{Cause, Printer};
use super::general::rule_tag;
use super::marks::Mark;
use super::placeholders::{Values, fill};
use super::rules::{LineKind, Rules, Setting};
use super::suspects::{Suspect, TELLING};
use super::vocabulary::is_check;

/// How many of a failed command's flags are counted as shapes.
const MAX_FLAGS: usize = 6;
/// How many suspects are kept of a call that has a named cause.
const BESIDE_NAMED: usize = 2;

#[derive(Default)]
pub(super) struct Diagnosis {
    /// Those with a name, and then the suspects, the likeliest first.
    pub causes: Vec<Cause>,
    /// It failed, whether or not a line says why.
    pub failed: bool,
}

/// A call's lines, sorted by what the rules say of them.
#[derive(Default)]
struct Sorted<'a> {
    named: Vec<Cause>,
    suspects: Vec<Suspect<'a>>,
    /// A line of the call's own looks like a fault.
    has_signs: bool,
    has_noise: bool,
    has_routine: bool,
}

impl<'a> FinishedCall<'a> {
    fn by_rule(&self, rule: &CauseRule, values: Values, line: &str) -> Cause {
        let blamed = (rule.signal != "lint").then(|| blame(line, self.runs())).flatten();
        let cause = self.cause(&rule.signal, line, values, blamed);
        let locus = fill(rule.locus.as_ref().unwrap_or(&rule.id), &cause.values);
        Cause { locus, rule: Some(rule.id.clone()), ..cause }
    }

    fn by_tag(&self, tag: &str, line: &str) -> Cause {
        let values = Values::from([("rule".to_owned(), tag.to_owned())]);
        Cause { locus: tag.to_owned(), ..self.cause("lint", line, values, None) }
    }

    fn sort(&self, rules: &Rules, usual: &HashSet<Mark>) -> Sorted<'a> {
        let step = self.step;
        let command = (step.kind == Kind::Shell).then_some(&*step.input);
        let setting = Setting { command, sandboxed: step.sandbox == Sandbox::Inside };
        let mut sorted = Sorted::default();
        let mut lines = step.output.lines().enumerate().peekable();
        while let Some((number, raw)) = lines.next() {
            let line = without_prefix(raw);
            let printer = self.printer(line);
            let is_own = !self.shows_text || printer != Printer::Output;
            if !is_own && self.standing == Standing::Shown || printer == Printer::Tool && number > 0 {
                continue;
            }
            // A test's own log is indented, and may end in brackets too.
            let tag =
                || rule_tag(line).filter(|_| !(raw.starts_with([' ', '\t']) && line.ends_with([')', ']'])));
            let named = match rules.classify(line, setting) {
                LineKind::Noise(Noise::Ignore) => {
                    sorted.has_noise = true;
                    continue;
                }
                LineKind::Cause(rule, values) => Some(self.by_rule(rule, values, line)),
                LineKind::Noise(Noise::Routine) => {
                    sorted.has_routine |= printer == Printer::Output;
                    None
                }
                LineKind::Unknown => tag().map(|tag| self.by_tag(tag, line)),
            };
            if let Some(named) = named {
                let is_believed = is_own || named.is_lint() && self.runs().iter().any(is_check);
                if is_believed && !sorted.named.iter().any(|cause| cause.is_same(&named)) {
                    let source = lines.peek().map(|(_, next)| without_prefix(next).to_owned());
                    sorted.named.push(Cause { source, printer, ..named });
                }
                continue;
            }
            let suspect = self.suspect(raw, line, printer, number == 0);
            if (is_own || suspect.weight >= TELLING) && !usual.contains(&Mark::of_line(line)) {
                sorted.has_signs |= is_own && suspect.weight >= TELLING;
                sorted.suspects.push(suspect);
            }
        }
        sorted
    }

    /// `usual` has the lines that calls of the same transcript printed and still passed.
    pub fn diagnose(&self, rules: &Rules, usual: &HashSet<Mark>) -> Diagnosis {
        let (step, failed) = (self.step, self.has_failed());
        let has_shown = self.standing == Standing::Shown
            && step.outcome == Outcome::Ok
            && !self.script.is_compound
            && self.lines().all(|line| self.printer(line) != Printer::Shell);
        if self.standing == Standing::Passed
            || has_shown
            || !failed && step.output.is_empty()
            || self.is_our_own()
        {
            return Diagnosis::default();
        }
        let Sorted { named: mut causes, mut suspects, has_signs, has_noise, has_routine } =
            self.sort(rules, usual);
        let has_signs = has_signs
            || !causes.is_empty()
            || step.tests.as_ref().is_some_and(|tests| tests.contains("failed"));
        // A search that finds nothing, or a comparison that differs, exits with 1 and has not failed.
        let found_nothing =
            step.exit == Some(1) && self.runs().last().is_some_and(Invocation::is_viewer) && !self.asks();
        let failed = has_signs || failed && !found_nothing;
        suspects.retain(|suspect| failed || suspect.weight >= TELLING);
        // Beside a named cause, other lines mostly show which of them only echo it.
        let is_kept = |(at, cause): &(usize, Cause)| {
            causes.is_empty()
                || *at < BESIDE_NAMED
                || cause.printer == Printer::Shell
                || cause.blamed.is_some()
        };
        let unknown: Vec<_> = self.likeliest(suspects).into_iter().enumerate().filter(is_kept).collect();
        causes.extend(unknown.into_iter().map(|(_, cause)| Cause { routine: has_routine, ..cause }));
        if causes.is_empty()
            && failed
            && !has_noise
            && self.standing == Standing::Failed
            && step.kind == Kind::Shell
        {
            let line = step.exit.map_or("failed".to_owned(), |exit| format!("exit status {exit}"));
            causes.push(self.cause("error", &line, Values::new(), None));
        }
        if let Some(first) = causes.first_mut().filter(|first| failed && !first.is_named()) {
            let run = first.culprit.map(|at| &self.runs()[at]).filter(|run| !run.is_viewer());
            first.flags = run.map(|run| {
                let names = run
                    .arguments()
                    .filter_map(|word| word.split('=').next())
                    .filter(|name| name.starts_with('-'));
                let names = names.filter(|name| name.len() < 30 && name.contains(char::is_alphabetic));
                names.take(MAX_FLAGS).map(str::to_owned).collect()
            });
        }
        Diagnosis { failed, causes }
    }

    /// The lines of a call that shows no sign of failure, as causes for a later attempt to bear out.
    pub fn doubtful(&self, is_kept: impl Fn(&str) -> bool) -> Vec<Cause> {
        let lines =
            self.step.output.lines().map(|raw| (raw, without_prefix(raw))).filter(|(_, line)| is_kept(line));
        let suspects = lines.map(|(raw, line)| self.suspect(raw, line, Printer::Output, false));
        let causes = if self.is_our_own() || self.shows_text {
            Vec::new()
        } else {
            self.likeliest(suspects.collect())
        };
        causes.into_iter().map(|cause| Cause { is_doubtful: true, ..cause }).collect()
    }
}
