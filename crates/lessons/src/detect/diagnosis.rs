//! Reading one call: whether it failed, even if its status hides that, and which lines may say why.

use std::cmp::Reverse;
use std::collections::HashSet;

use smem_ledger::{CauseRule, Noise};
use smem_sessions::{Kind, Outcome, Sandbox};
use smem_shell::excerpt::{Standing, has_position};
use smem_shell::{Invocation, without_prefix};

use super::blame::{Blamed, Role, blame};
use super::call::FinishedCall;
use super::cause::{Cause, Printer};
use super::general::{exact_template, rule_tag};
use super::marks::Mark;
use super::placeholders::{Values, fill};
use super::rules::{LineKind, Rules, Setting};
use super::vocabulary::{Fault, fault, is_check, telling_words};

/// How many lines that no rule knows are kept of one call. It bounds what is stored for ever.
const MAX_SUSPECTS: usize = 5;
/// The status with which a shell says that it found no such program.
const NOT_FOUND: i32 = 127;

#[derive(Default)]
pub(super) struct Diagnosis {
    /// Those with a name, and then the suspects, the likeliest first.
    pub causes: Vec<Cause>,
    /// It failed, whether or not a line says why.
    pub failed: bool,
}

/// A line that no rule names. Other calls and other sessions decide whether it is a cause.
struct Suspect<'a> {
    line: &'a str,
    printer: Printer,
    fault: Fault,
    is_routine: bool,
}

impl Suspect<'_> {
    /// Whether it shows a failure, whatever the exit status.
    fn is_telling(&self) -> bool {
        self.printer != Printer::Output || self.fault == Fault::Declared
    }
}

/// A call's lines, sorted by what the rules say of them.
#[derive(Default)]
struct Sorted<'a> {
    named: Vec<Cause>,
    suspects: Vec<Suspect<'a>>,
    has_noise: bool,
}

impl<'a> FinishedCall<'a> {
    fn blame(&self, line: &str) -> Option<(usize, Blamed)> {
        // A shell also names the word at which it could not parse a line.
        let is_no_program = !self.script.is_parsed && self.step.exit != Some(NOT_FOUND);
        blame(line, self.runs()).filter(|(_, blamed)| blamed.role != Role::Program || !is_no_program)
    }

    fn by_rule(&self, rule: &CauseRule, values: Values, line: &str) -> Cause {
        let blamed = (rule.signal != "lint").then(|| self.blame(line)).flatten();
        let cause = self.cause(&rule.signal, line, values, blamed);
        let locus = fill(rule.locus.as_ref().unwrap_or(&rule.id), &cause.values);
        Cause { locus, rule: Some(rule.id.clone()), ..cause }
    }

    fn by_tag(&self, tag: &str, line: &str) -> Cause {
        let values = Values::from([("rule".to_owned(), tag.to_owned())]);
        Cause { locus: tag.to_owned(), ..self.cause("lint", line, values, None) }
    }

    fn by_suspect(&self, suspect: &Suspect) -> Cause {
        let Suspect { line, printer, .. } = *suspect;
        // A report of work done names its operands as a matter of course.
        let is_refusal =
            |(_, blamed): &(usize, Blamed)| printer != Printer::Output || blamed.role <= Role::Flag;
        let blamed = (suspect.is_telling() && !has_position(line)).then(|| self.blame(line)).flatten();
        let mut cause = self.cause("error", line, Values::new(), blamed.filter(is_refusal));
        let argument = self.step.input.trim();
        if printer == Printer::Tool
            && !argument.is_empty()
            && line.split([' ', '\'', '"']).any(|word| word == argument)
        {
            cause.blamed = Some(Blamed { role: Role::Operand, word: argument.to_owned() });
        }
        Cause {
            locus: exact_template(line),
            printer,
            is_telling: suspect.is_telling(),
            routine: suspect.is_routine,
            ..cause
        }
    }

    fn sort(&self, rules: &Rules, usual: &HashSet<Mark>) -> Sorted<'a> {
        let step = self.step;
        let command = (step.kind == Kind::Shell).then_some(&*step.input);
        let setting = Setting { command, sandboxed: step.sandbox == Sandbox::Inside };
        let mut sorted = Sorted::default();
        for (number, raw) in step.output.lines().enumerate() {
            let (line, is_indented) = (without_prefix(raw), raw.starts_with([' ', '\t']));
            let printer = self.printer(line);
            let is_own = !self.shows_text || printer != Printer::Output;
            if !is_own && self.standing == Standing::Shown || printer == Printer::Tool && number > 0 {
                continue;
            }
            let kind = rules.classify(line, setting);
            // A test's own log is indented, and may end in brackets too.
            let tag = || rule_tag(line).filter(|_| !(is_indented && line.ends_with([')', ']'])));
            let is_routine = matches!(kind, LineKind::Noise(Noise::Routine));
            let named = match kind {
                LineKind::Noise(Noise::Ignore) => {
                    sorted.has_noise = true;
                    continue;
                }
                LineKind::Noise(Noise::Routine) => None,
                LineKind::Cause(rule, values) => Some(self.by_rule(rule, values, line)),
                LineKind::Unknown => tag().map(|tag| self.by_tag(tag, line)),
            };
            if let Some(named) = named {
                let is_believed = is_own || named.is_lint() && self.runs().iter().any(is_check);
                if is_believed && !sorted.named.iter().any(|cause| cause.is_same(&named)) {
                    sorted.named.push(Cause { printer, is_telling: true, ..named });
                }
            } else if is_own && !usual.contains(&Mark::of_line(line)) {
                // An indented line is a detail of the one above.
                let fault = fault(line).min(if is_indented { Fault::Mentioned } else { Fault::Declared });
                sorted.suspects.push(Suspect { line, printer, fault, is_routine });
            }
        }
        sorted
    }

    /// `usual` has the lines that calls of the same transcript printed and still passed.
    pub fn diagnose(&self, rules: &Rules, usual: &HashSet<Mark>) -> Diagnosis {
        let step = self.step;
        let has_shown = self.standing == Standing::Shown
            && step.outcome == Outcome::Ok
            && !self.script.is_compound
            && self.lines().all(|line| self.printer(line) != Printer::Shell);
        let is_silent = !self.has_failed() && step.output.is_empty();
        if self.standing == Standing::Passed || has_shown || is_silent || self.is_our_own() {
            return Diagnosis::default();
        }
        let Sorted { named: mut causes, mut suspects, has_noise } = self.sort(rules, usual);
        let has_signs = !causes.is_empty()
            || suspects.iter().any(Suspect::is_telling)
            || step.tests.as_ref().is_some_and(|tests| tests.contains("failed"));
        // A search that finds nothing, or a comparison that differs, exits with 1 and has not failed.
        let found_nothing =
            step.exit == Some(1) && self.runs().last().is_some_and(Invocation::is_viewer) && !self.asks();
        if !has_signs && (!self.has_failed() || found_nothing) {
            return Diagnosis::default();
        }
        // A line such as `FAILED: task` only wraps the cause.
        suspects.retain(|suspect| {
            telling_words(suspect.line).next().is_some() && (causes.is_empty() || suspect.is_telling())
        });
        suspects.sort_by_key(|suspect| Reverse((suspect.printer, suspect.fault)));
        let mut wordings = HashSet::new();
        let unknown = suspects.iter().take(4 * MAX_SUSPECTS).map(|suspect| self.by_suspect(suspect));
        let says_something = |cause: &Cause| telling_words(&cause.locus).next().is_some();
        let is_new = |cause: &Cause| wordings.insert((cause.wording(), cause.blamed.clone()));
        causes.extend(unknown.filter(says_something).filter(is_new).take(MAX_SUSPECTS));
        if causes.is_empty() && !has_noise && self.standing == Standing::Failed && step.kind == Kind::Shell {
            let line = step.exit.map_or("failed".to_owned(), |exit| format!("exit status {exit}"));
            causes.push(self.cause("error", &line, Values::new(), None));
        }
        Diagnosis { failed: true, causes }
    }
}
