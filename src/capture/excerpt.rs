//! Choosing the few output lines that could name a fault.
//!
//! The choice knows no cause rule, because rules are added long after a transcript is deleted.
//! It errs towards keeping; the detector decides what a line means.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::base::text::{clip_middle, file_name, strip_escapes};
use crate::redact::remove_secrets;
use crate::shell::{Script, is_shell};

const MAX_LINE: usize = 360;
const MAX_LINES: usize = 80;
/// Longer lines are minified code or data, never a message.
const NO_MESSAGE_IS_LONGER: usize = 4000;
/// How many lines of one shape to keep, so that one noisy rule leaves room for the next.
const PER_SHAPE: u8 = 3;
/// A failed call also keeps this many lines from each end, whatever their words.
const ENDS: usize = 6;

#[rustfmt::skip]
const TROUBLE: &[&str] = &[
    "error", "err!", "err_", "fail", "fatal", "panic", "exception", "warn", "denied", "not ", "n't ", "cannot", "unable", "no such",
    "no match", "no module", "no rule", "no test", "no space", "none of", "^-", "unused", "invalid", "illegal", "unknown", "unrecogni", "unexpected", "unsupported",
    "missing", "refus", "reject", "requir", "must ", "usage:", "exclude all", "would re", "diff in", "bad ", "timed out", "in use",
    "read-only", "clippy", "violation", "offense", "conflict", "dubious", "extra char", "unterminated", "unmatched", "too long", "ambiguous",
    "✖", "✗", "×", "❌", "[*]", "-->", "╭─", "━━",
];

static TROUBLE_WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(TROUBLE)
        .expect("the words are few and short")
});

/// Whether a line that exited with 0 may still hold a failed program: it has several parts, and
/// one does more than show text.
fn may_hide_failure(command: &str) -> bool {
    let script = Script::parse(command);
    let mut all = script.invocations.iter().chain(&script.indirect);
    !script.is_parsed || script.is_compound && all.any(|run| !run.is_viewer())
}

/// The program that a line says it comes from: `zsh` in `zsh:1: ...`, `cat` in `cat: ...`.
pub(crate) fn speaker(line: &str) -> Option<&str> {
    let end = line.bytes().take(40).position(|byte| matches!(byte, b':' | b' ' | b'\t'))?;
    let name = line[end..].starts_with(':').then(|| file_name(&line[..end]).trim_start_matches('-'))?;
    (!name.is_empty() && !name.contains('.') && !name.starts_with(|c: char| c.is_ascii_digit()))
        .then_some(name)
}

/// Whether a line is the shell, or a program of this command, complaining in its own name.
pub(crate) fn is_complaint(line: &str, command: &str) -> bool {
    speaker(line).is_some_and(|name| {
        let named =
            || command.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).any(|word| word == name);
        is_shell(name)
            || (matches!(name, "fatal" | "error" | "ssh") && command.contains("git ") || named())
                && TROUBLE_WORDS.is_match(line)
    }) || ["unknown flag: ", "error connecting to ", "GraphQL: "].iter().any(|start| line.starts_with(start))
        && command.contains("gh ")
}

/// Whether a line has a position in a file, as `a.go:12:` or `a.ts(12,3)`.
pub(crate) fn has_position(line: &str) -> bool {
    let bytes = &line.as_bytes()[..line.len().min(240)];
    memchr::memchr2_iter(b':', b'(', bytes).any(|at| {
        let digits = bytes[at + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let extension = bytes[..at].iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
        digits > 0
            && matches!(bytes.get(at + 1 + digits), Some(b':' | b',' | b' '))
            && extension > 0
            && bytes[..at - extension].ends_with(b".")
    })
}

/// Whether a line is a test runner or linter reporting success.
pub(crate) fn is_pass(line: &str) -> bool {
    let line = line.trim_start();
    let passed = line.contains(" passed") || line.contains(" passing") || line.contains(" 0 failures");
    ["ok ", "ok\t", "PASS", "--- PASS", "test result: ok", "BUILD SUCCESS"]
        .iter()
        .any(|start| line.starts_with(start))
        || passed && !line.contains(" failed")
}

/// The lines of a shell call's output worth keeping, without secrets. `exited_ok` says that the
/// whole line is known to have exited with 0.
pub(crate) fn of_shell(command: &str, output: &str, exited_ok: bool) -> String {
    for_storing(&unredacted(command, output, exited_ok))
}

/// The same lines, whole and with any secrets. They may be matched, but never stored or shown.
pub(crate) fn unredacted(command: &str, output: &str, exited_ok: bool) -> String {
    if !exited_ok {
        return select(output, ENDS);
    }
    if !output.is_empty() && may_hide_failure(command) {
        return select(output, 0);
    }
    let complaints = lines(output).filter(|line| is_complaint(line, command));
    join(complaints.take(ENDS))
}

/// The start of another tool's error, without secrets.
pub(super) fn of_tool(output: &str) -> String {
    for_storing(&join(lines(output).take(3)))
}

fn lines(output: &str) -> impl Iterator<Item = Cow<'_, str>> {
    // Text that an agent's host or a hook added is no output, and a key spans lines that look harmless alone.
    const FENCES: [(&str, &str); 3] = [
        ("<hook_context>", "</hook_context>"),
        ("<system-reminder>", "</system-reminder>"),
        ("-----BEGIN ", "-----END "),
    ];
    let mut until = None;
    let coloured = memchr::memchr2(0x1b, b'\r', output.as_bytes()).is_some();
    let fenced =
        FENCES.iter().any(|(open, _)| memchr::memmem::find(output.as_bytes(), open.as_bytes()).is_some());
    output.split('\n').filter_map(move |line| {
        if fenced {
            until = until
                .or_else(|| FENCES.iter().find(|(open, _)| line.contains(open)).map(|(_, close)| *close));
            if let Some(close) = until {
                until = until.filter(|_| !line.contains(close));
                return None;
            }
        }
        let line = line.trim_end();
        // `gh api` prints its complaint straight after a response that has no final newline.
        let glued = line.starts_with('{').then(|| line.rfind("}gh: ")).flatten();
        let line = glued.map_or(line, |at| &line[at + 1..]);
        // A progress bar redraws its line after each carriage return.
        let line = if coloured {
            strip_escapes(line.rsplit('\r').next().unwrap_or(line))
        } else {
            Cow::Borrowed(line)
        };
        (!line.is_empty() && line.len() <= NO_MESSAGE_IS_LONGER).then_some(line)
    })
}

fn select(output: &str, ends: usize) -> String {
    let (mut kept, mut tail) = (Vec::new(), VecDeque::new());
    let mut shapes: HashMap<String, u8> = HashMap::new();
    let (mut in_diff, mut wants_next, mut trouble, mut passed) = (false, false, 0, false);
    let mut previous = None;
    for (number, line) in lines(output).enumerate() {
        in_diff = line.starts_with("@@ -")
            || in_diff && line.starts_with([' ', '+', '-', '\\']) && !line.starts_with("--- FAIL");
        if in_diff {
            continue;
        }
        // The line after a diagnostic quotes the source, which ties it to the edit that mends it.
        let is_source = std::mem::take(&mut wants_next);
        let positioned = has_position(&line);
        let is_first_pass = !passed && is_pass(&line);
        passed |= is_first_pass;
        let telling = trouble < MAX_LINES && (positioned || TROUBLE_WORDS.is_match(&*line)) && {
            let seen = shapes.entry(shape(&line)).or_default();
            *seen = seen.saturating_add(1);
            *seen <= PER_SHAPE
        };
        if telling {
            (trouble, wants_next) = (trouble + 1, positioned);
            // rustc and ruff put the message on the line before the position.
            kept.extend(previous.take().filter(|_| line.trim_start().starts_with("-->")));
        }
        if telling || is_source && !positioned || is_first_pass || number < ends {
            kept.push((number, line));
            previous = None;
        } else {
            previous = Some((number, line.clone()));
            tail.push_back((number, line));
            if tail.len() > ends {
                tail.pop_front();
            }
        }
    }
    if trouble == 0 && ends == 0 {
        return String::new();
    }
    kept.extend(tail);
    kept.sort_by_key(|(number, _)| *number);
    kept.dedup_by_key(|(number, _)| *number);
    join(kept.into_iter().map(|(_, line)| line))
}

/// What stays of a line without its paths and numbers, reduced to both its ends.
fn shape(line: &str) -> String {
    let mut words = line
        .split_whitespace()
        .filter(|word| !word.contains(':') || !word.contains(|c: char| c.is_ascii_digit()));
    [words.next(), words.next(), words.next_back()].into_iter().flatten().collect()
}

fn join<'a>(lines: impl Iterator<Item = Cow<'a, str>>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

pub(crate) fn for_storing(whole: &str) -> String {
    // Secrets go before lines are cut, since half a secret would not be recognised.
    remove_secrets(whole).lines().map(|line| clip_middle(line, MAX_LINE)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_being_read_keeps_only_the_shells_own_complaint() {
        let output = "return errors.New(\"not found\")\nzsh:1: no matches found: *.md\na.go:3: error here";
        assert_eq!(of_shell("rg 'a|b' *.md | head", output, true), "zsh:1: no matches found: *.md");
    }

    #[test]
    fn a_pipe_does_not_hide_a_diagnostic_or_its_source() {
        let output = "building\n\x1b[1ma.go:3:1: too clever (simple)\x1b[0m\n\tx := y\n\t^\ndone";
        assert_eq!(
            of_shell("make lint 2>&1 | tail", output, true),
            "a.go:3:1: too clever (simple)\n\tx := y"
        );
    }

    #[test]
    fn a_rare_rule_survives_a_flood_of_another() {
        let flood: String =
            (0..500).map(|line| format!("a.go:{line}:1: value is dropped (errcheck)\n")).collect();
        let output = format!("{flood}b.go:1:1: wrap it (wrapcheck)\n{flood}");
        assert!(of_shell("make lint", &output, false).contains("(wrapcheck)"));
    }

    #[test]
    fn diffs_keys_and_injected_text_are_dropped() {
        let output = "@@ -1 +1 @@\n-error: old\n+error: new\nend\n<system-reminder>\nerror: told\n</system-reminder>\n-----BEGIN X-----\nabc\n-----END X-----";
        assert_eq!(of_shell("./check", output, false), "end");
    }
}
