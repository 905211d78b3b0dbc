//! Weighing the lines that no rule knows. Each is only a suspect here; other calls and other sessions decide.

use std::cmp::Reverse;
use std::collections::HashSet;

use smem_shell::excerpt::has_position;

use super::blame::{Blamed, Role, blame};
use super::call::FinishedCall;
use super::cause::{Cause, Printer};
use super::general::{exact_template, substance, template};
use super::placeholders::Values;
use super::vocabulary::{faults, telling_words};

/// A line of this weight shows a failure that the exit status hides.
pub(super) const TELLING: u8 = 3;
/// How many suspects are taken from one call.
const MAX_SUSPECTS: usize = 5;

pub(super) struct Suspect<'a> {
    pub line: &'a str,
    pub printer: Printer,
    pub weight: u8,
    pub blamed: Option<(usize, Blamed)>,
}

/// Whether a line is source code, a stack frame or a remark.
fn is_aside(line: &str) -> bool {
    let opens = |start: &&str| line.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    line.ends_with(['{', ';', ',', '('])
        || ["//", "#", "$ ", "\"", "+", "at ", "usage:", "hint:", "note:", "warn", "info", "debug"]
            .iter()
            .any(opens)
        || line.contains('│')
        || line.contains(": warning")
}

/// Whether a line sums up others, as `3 failed` or `due to 5 previous errors`.
fn counts_faults(line: &str) -> bool {
    let words: Vec<_> = line.split([' ', ',', '.']).collect();
    let is_counted = |word: &&str| ["error", "errors", "failed", "failures", "problems"].contains(word);
    let is_count = |at: usize| {
        let counted = words[at + 1..].iter().find(|word| **word != "previous");
        words[at].parse::<u16>().is_ok() && counted.is_some_and(is_counted)
    };
    (0..words.len()).any(is_count)
}

/// 2 for a word of fault, and 3 for one that opens, ends or labels the line.
fn fault(line: &str) -> u8 {
    let is_label = |at: &std::ops::Range<usize>| {
        let (before, after) = (&line[..at.start], &line[at.end..]);
        let is_code = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || "[]".contains(c);
        !before.contains(char::is_alphabetic)
            || after.is_empty()
            || after.trim_start().trim_start_matches(is_code).starts_with(':')
    };
    faults(line).map(|at| 2 + u8::from(is_label(&at))).max().unwrap_or(0)
}

impl<'a> FinishedCall<'a> {
    /// Weighs a line by who printed it, its place, its form and a few words of fault. `raw` is the
    /// line with its indentation.
    pub fn suspect(&self, raw: &str, line: &'a str, printer: Printer, is_first: bool) -> Suspect<'a> {
        if is_aside(line) && printer < Printer::Shell {
            return Suspect { line, printer: Printer::Output, weight: 0, blamed: None };
        }
        let (failed, fault) = (self.has_failed(), fault(line));
        let may_blame =
            (printer != Printer::Output || fault > 2 || is_first && failed) && !has_position(line);
        // A report of work done names its operands as a matter of course.
        let is_refusal = |(_, blamed): &(usize, Blamed)| {
            printer != Printer::Output || blamed.role == Role::Flag || is_first
        };
        let blamed = may_blame.then(|| blame(line, self.runs())).flatten().filter(is_refusal);
        let spoken = match printer {
            Printer::Output => 0,
            Printer::Program | Printer::Tool => 1 + u8::from(is_first),
            Printer::Shell | Printer::Hook => 4,
        };
        let is_marked = failed && !line.starts_with(|c: char| c.is_ascii() || c.is_alphanumeric());
        let weight = u8::from(failed) + fault.max(is_marked.into()) + spoken + u8::from(blamed.is_some());
        let is_indented = raw.starts_with([' ', '\t']) && !is_marked;
        Suspect { line, printer, weight: weight.saturating_sub(is_indented.into()), blamed }
    }

    /// The likeliest suspects as causes, one of each wording.
    pub fn likeliest(&self, mut suspects: Vec<Suspect>) -> Vec<Cause> {
        suspects.sort_by_cached_key(|suspect| Reverse((suspect.weight, !is_aside(suspect.line))));
        let mut wordings = HashSet::new();
        let cause = |Suspect { line, printer, weight, mut blamed }| {
            let locus = exact_template(line);
            let wording = template(&locus, true);
            // A line such as `error: script "lint" exited with code 1` or `FAILED: git commit` only wraps the cause.
            let is_echo = || {
                telling_words(&wording).all(|word| {
                    self.runs().iter().any(|run| run.words.iter().take(3).any(|own| own.text == word))
                })
            };
            let is_wrapper = printer < Printer::Shell
                && (substance(&wording) < 2 || is_echo() || counts_faults(line))
                && blamed.as_ref().is_none_or(|(_, own)| own.role != Role::Flag);
            blamed = blamed.filter(|_| !is_wrapper || substance(&wording) > 0);
            let weight = if is_wrapper && blamed.is_none() { weight.min(1) } else { weight };
            let is_new = telling_words(&locus).next().is_some() && wordings.insert((wording, blamed.clone()));
            let mut cause = is_new.then(|| self.cause("error", line, Values::new(), blamed))?;
            let argument = self.step.input.trim();
            if printer == Printer::Tool
                && !argument.is_empty()
                && line.split([' ', '\'', '"']).any(|word| word == argument)
            {
                cause.blamed = Some(Blamed { role: Role::Operand, word: argument.to_owned() });
            }
            Some(Cause { locus, printer, weight, ..cause })
        };
        let looked_at = suspects.into_iter().take(4 * MAX_SUSPECTS);
        let mut causes: Vec<_> = looked_at.filter_map(cause).take(MAX_SUSPECTS + 2).collect();
        causes.sort_by_key(|cause| Reverse(cause.weight));
        causes.truncate(MAX_SUSPECTS);
        causes
    }
}
