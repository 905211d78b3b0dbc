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
/// Words of a command that only tests, or looks at how things stand.
#[rustfmt::skip]
const PROBES: &[&str] = &[
    "test", "tests", "pytest", "vitest", "jest", "tsc", "version", "help", "list", "ps", "status", "logs", "info", "show", "view", "curl",
    "lsof", "pgrep",
];
/// Words of a command that changes things, even beside a word of the last two lists.
#[rustfmt::skip]
const MENDS: &[&str] = &[
    "install", "add", "generate", "gen", "sync", "migrate", "tidy", "fmt", "format", "fix", "write", "autocorrect", "bootstrap", "setup",
    "build", "seed", "prepare",
];
/// Flags that change what is shown or which tests run, and so mend nothing.
#[rustfmt::skip]
pub(super) const COSMETIC: &[&str] = &[
    "-v", "-vv", "-q", "--verbose", "--quiet", "--no-color", "--color", "-count", "-run", "--help", "-h", "--version", "--nocapture",
];
/// Flags and variables that skip the work or the check.
#[rustfmt::skip]
const SKIPS: &[&str] = &[
    "--dry-run", "--no-verify", "--no-gpg-sign", "--no-run", "--collect-only", "--list", "--ignore", "--deselect", "--exit-zero",
    "-DskipTests", "^$", "HUSKY", "LEFTHOOK", "SKIP",
];
/// Words of a command that destroys something or overrides a safeguard.
#[rustfmt::skip]
const HARMS: &[&str] = &[
    "rm", "rmdir", "del", "kill", "pkill", "killall", "sudo", "prune", "drop", "reset", "restore", "delete", "--force", "--hard",
    "--force-with-lease", "-delete", "--admin", "--insecure", "--break-system-packages",
];

/// Words that say what to do in place of something else.
const DIRECTIVES: &[&str] = &["use", "instead"];
/// Words by which a linter says what it wants.
const WISHES: &[&str] = &["should", "must", "make", "prefer", "consider", "replace", "rewrite", "can"];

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

/// Whether a message tells its reader what to do.
pub(super) fn is_directive(line: &str) -> bool {
    says_any(line, DIRECTIVES)
}

/// Whether a linter's message says what to write, and not only what is wrong.
pub(super) fn is_wish(line: &str) -> bool {
    is_directive(line) || says_any(line, WISHES)
}

fn says_any(line: &str, list: &[&str]) -> bool {
    line.split(' ').rev().skip(1).any(|word| list.iter().any(|known| known.eq_ignore_ascii_case(word)))
}

/// The words of a line that say something about the cause.
pub(super) fn telling_words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).filter(|word| {
        word.chars().any(char::is_alphabetic)
            && !FILLER.iter().any(|filler| filler.eq_ignore_ascii_case(word))
    })
}

/// Whether the goal of a command, or one of its long flags, has a word of the list.
fn has(run: &Invocation, list: &[&str], with_flags: bool) -> bool {
    let flags = run.arguments().filter(|word| with_flags && word.starts_with("--"));
    let mut parts =
        run.goal_words().into_iter().chain(flags).flat_map(|word| word.split(|c: char| !c.is_alphanumeric()));
    parts.any(|part| list.contains(&part))
}

pub(super) fn is_check(run: &Invocation) -> bool {
    has(run, CHECKS, false)
}

/// Whether a goal judges style, and so reports nothing that a compiler or a test would.
pub(super) fn is_linter(goal: &str) -> bool {
    goal.split(|c: char| !c.is_alphanumeric()).any(|part| !part.ends_with("check") && CHECKS.contains(&part))
}

/// Whether some words of a command say that it changes things.
pub(super) fn is_mending(words: &str) -> bool {
    words.split(|c: char| !c.is_alphanumeric()).any(|part| MENDS.contains(&part))
}

pub(super) fn mends(run: &Invocation) -> bool {
    let by_letter = run.program() == "rubocop" && run.arguments().any(|word| ["-a", "-A"].contains(&word));
    by_letter || has(run, MENDS, true) && !run.arguments().any(|word| word == "--check")
}

/// Whether a command between two attempts cannot be what made the difference.
pub(super) fn is_bystander(run: &Invocation) -> bool {
    let goal = run.goal_words();
    // Agents do these between any two steps; a stash only asks whether the fault is theirs.
    let is_routine = run.words.windows(2).any(|pair| {
        pair[0].text == "git"
            && ["add", "commit", "push", "stash", "status", "diff", "log"].contains(&&*pair[1].text)
    });
    let is_inline =
        goal.len() == 1 && run.arguments().next().is_some_and(|word| ["-c", "-e", "-"].contains(&word));
    run.is_viewer()
        || run.is_hand_edit()
        || run.fed_by.is_some()
        || is_routine
        || is_inline
        || run.arguments().any(|word| word == "--check")
        || (is_check(run) || has(run, PROBES, true)) && !mends(run)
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
        let stands_by = |line| is_bystander(&Script::parse(line).invocations[0]);
        assert!(
            ["make test", "npm run test:unit", "cargo fmt --check", "tool --version"]
                .into_iter()
                .all(stands_by)
        );
        assert!(!["make latest-samples", "npm run lint:fix", "make checksums"].into_iter().any(stands_by));
    }
}
