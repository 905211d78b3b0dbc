//! The few words that the detector knows beforehand. Each is matched whole.
//!
//! No lesson needs them: they say which of a call's lines to look at first, and which commands to
//! leave out of a fix.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use smem_shell::{Invocation, Script};

/// Words that state a fault.
#[rustfmt::skip]
const FAULTS: &[&str] = &[
    "error", "fatal", "panic", "exception", "fail", "failed", "denied", "cannot", "can't", "can not", "could not", "couldn't", "unable",
    "not found", "not permitted", "not allowed", "not set", "not supported", "not installed", "not running", "no such", "invalid",
    "illegal", "unknown", "unrecognized", "unexpected", "unsupported", "missing", "refused", "refusing", "required", "requires", "must",
    "does not exist", "panicked", "aborted", "rejected", "forbidden", "timed out",
];
/// Words that only say that something failed. A line of nothing else is a wrapper around the cause.
#[rustfmt::skip]
const FILLER: &[&str] = &[
    "a", "an", "and", "at", "because", "build", "call", "code", "command", "complete", "due", "elifecycle", "err", "error", "errors",
    "exit", "exited", "fail", "failed", "failure", "failures", "fatal", "finished", "for", "found", "from", "hook", "in", "is", "issue",
    "issues", "job", "last", "make", "most", "non-zero", "npm", "of", "pre-commit", "pre-push", "previous", "problem", "problems",
    "process", "recent", "run", "script", "setup", "status", "step", "task", "tasks", "terminated", "test", "tests", "the", "to",
    "traceback", "warning", "warnings", "with",
];
/// Words of a command that checks code.
const CHECKS: &[&str] = &[
    "lint",
    "eslint",
    "oxlint",
    "check",
    "typecheck",
    "clippy",
    "vet",
    "ruff",
    "rubocop",
    "biome",
    "flake8",
    "detekt",
];
/// Flags and variables that skip the work or the check.
#[rustfmt::skip]
const SKIPS: &[&str] = &[
    "--help", "-h", "--version", "--dry-run", "--no-verify", "--no-gpg-sign", "--no-run", "--collect-only", "--list", "--ignore", "--deselect", "--exit-zero",
    "-DskipTests", "^$", "HUSKY", "LEFTHOOK", "SKIP",
];
/// Words of a command that destroys something or overrides a safeguard.
#[rustfmt::skip]
const HARMS: &[&str] = &[
    "rm", "rmdir", "del", "kill", "pkill", "killall", "sudo", "prune", "drop", "reset", "restore", "delete", "--force", "--hard",
    "--force-with-lease", "-delete", "--admin", "--insecure", "--break-system-packages",
];

static FAULT_WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
    builder.build(FAULTS).expect("the words are few and short")
});

/// Where a line has a word of fault. One that ends a name such as `KeyError` counts; one in a path does not.
pub(super) fn faults(line: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    let joins = |c: char| c.is_alphanumeric() || "/_-".contains(c);
    FAULT_WORDS.find_overlapping_iter(line).map(|found| found.range()).filter(move |at| {
        let (before, after) = (&line[..at.start], &line[at.end..]);
        let ends_name = line[at.start..].starts_with('E') && after.starts_with(':');
        !after.starts_with(joins) && (ends_name || !before.ends_with(joins))
    })
}

/// How plainly a line tells of a fault.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    None,
    Mentioned,
    /// A word of fault opens, ends or labels the line.
    Declared,
}

pub(super) fn fault(line: &str) -> Fault {
    let of_word = |at: std::ops::Range<usize>| {
        let (before, after) = (&line[..at.start], &line[at.end..]);
        let is_code = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || "[]".contains(c);
        let is_label = after.trim_start().trim_start_matches(is_code).starts_with(':');
        let is_declared = !before.contains(char::is_alphabetic) || after.is_empty() || is_label;
        if is_declared { Fault::Declared } else { Fault::Mentioned }
    };
    // Source code names faults too.
    let is_source = line.ends_with(['{', ';', ',', '('])
        || line.starts_with(['/', '#', '"', '+']) && !line.contains(": ");
    faults(line).map(of_word).max().filter(|_| !is_source).unwrap_or(Fault::None)
}

/// The words of a line that say something about the cause.
pub(super) fn telling_words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).filter(|word| {
        word.chars().any(char::is_alphabetic)
            && !FILLER.iter().any(|filler| filler.eq_ignore_ascii_case(word))
    })
}

pub(super) fn is_check(run: &Invocation) -> bool {
    let mut parts = run.goal_words().into_iter().flat_map(|word| word.split(|c: char| !c.is_alphanumeric()));
    parts.any(|part| CHECKS.contains(&part))
}

pub(super) fn skips_work(run: &Invocation) -> bool {
    let names = run.arguments().flat_map(|word| word.split('=')).chain(run.variables().map(|(name, _)| name));
    names.into_iter().any(|name| SKIPS.contains(&name) || name == "-n" && run.goal() == "git commit")
}

/// Whether these words of a command may not be given to an agent as a rule.
pub fn is_harmful(words: &str) -> bool {
    let is_git = |words: &str| words.split(' ').any(|word| word == "git");
    words.split([' ', '=']).any(|word| HARMS.contains(&word))
        || is_git(words) && words.split(' ').any(|word| ["-f", "-D", "clean", "--"].contains(&word))
}

/// The goal and the words of the test run in a shell line.
pub fn test_command(line: &str) -> Option<(String, String)> {
    let is_runner = |word: &str| {
        word.starts_with("test")
            || word.ends_with("test")
            || ["jest", "bats", "rspec", "mocha", "tox", "gotestsum"].contains(&word)
    };
    let runs = Script::parse(line).invocations;
    let run = runs.iter().find(|run| {
        !run.is_viewer()
            && run
                .goal()
                .split([' ', '/', ':'])
                .chain(run.arguments().take(3).filter(|word| !word.contains(['/', '.'])))
                .any(is_runner)
    })?;
    Some((run.goal(), run.typed()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_matched_whole() {
        let is_fault = |line| faults(line).next().is_some();
        assert!(["KeyError: 'a'", "ruff....Failed", "x : error : y"].into_iter().all(is_fault));
        assert!(!["pkg/error/a.go", "terror: none", "mustard", "ok  errors_test"].into_iter().any(is_fault));
    }
}
