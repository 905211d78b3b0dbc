//! Choosing the bounded part of a call's output that is stored.
//!
//! The choice goes by a line's place and form, and knows no word of any language. What a line means is
//! learned later, from many sessions, and often after the transcript is deleted.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher};

use smem_base::redact::remove_secrets;
use smem_base::text::{clip_middle, file_name, strip_escapes};

use super::programs::is_shell;
use super::script::Script;

const MAX_LINE: usize = 360;
/// Longer lines are minified code or data, never a message.
const NO_MESSAGE_IS_LONGER: usize = 4000;
/// How many lines of one shape to keep, so that one noisy rule leaves room for the next.
const PER_SHAPE: u8 = 3;
/// The same for lines that open with one word, such as a list of passing tests.
const PER_OPENING: u8 = 8;
/// A program that is refused says so in a few lines.
const SHORT: usize = 3;

/// How many lines are kept from each end of an output.
const ENDS: usize = 6;
/// How many are kept from its middle that have a position, a label or a mark, as in `a.go:3: …`,
/// `link: …` or `× …`, and how many others.
const LABELLED: usize = 48;
const PLAIN: usize = 12;

/// What a shell call's output can tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// The exit status was not 0.
    Failed,
    /// A pipe or a `;` may hide a failure, or the status was not recorded.
    Hidden,
    Passed,
    /// It only shows files or history, so its output is mostly somebody else's text.
    Shown,
}

impl Standing {
    /// `failed` is what the exit status says, if there is one.
    pub fn of(command: &str, script: &Script, failed: Option<bool>) -> Self {
        let mut all = script.all();
        let only_chained = || !command.contains(['|', ';', '\n']) && script.indirect.is_empty();
        match failed {
            _ if script.is_parsed && all.all(|run| run.is_viewer()) => Self::Shown,
            Some(true) => Self::Failed,
            Some(false) if script.is_parsed && (!script.is_compound || only_chained()) => Self::Passed,
            _ => Self::Hidden,
        }
    }
}

/// The program that a line says it comes from: `zsh` in `zsh:1: ...`, `cat` in `cat: ...`.
pub fn speaker(line: &str) -> Option<&str> {
    let end = line.bytes().take(40).position(|byte| matches!(byte, b':' | b' ' | b'\t'))?;
    let name = line[end..].starts_with(':').then(|| file_name(&line[..end]).trim_start_matches('-'))?;
    (!name.is_empty() && !name.contains('.') && !name.starts_with(|c: char| c.is_ascii_digit()))
        .then_some(name)
}

pub fn is_from_zsh(line: &str) -> bool {
    matches!(speaker(line), Some("zsh" | "(eval)"))
}

/// Whether a line is the shell, or a program of this command, speaking in its own name.
pub fn is_complaint(line: &str, script: &Script) -> bool {
    speaker(line).is_some_and(|name| {
        let mut all = script.all();
        // A stand-in for the program may not give its name, but does quote the flag that it refuses.
        let quotes =
            |word: &str| word.len() > 1 && word.starts_with('-') && line.contains(&format!("'{word}'"));
        is_shell(name) || all.any(|run| run.speaks_as(name) || name == "error" && run.arguments().any(quotes))
    })
}

/// Whether a line has a position in a file, as `a.go:12:` or `a.ts(12,3)`.
pub fn has_position(line: &str) -> bool {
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

/// The lines of a shell call's output worth keeping, without secrets, and what they can tell.
pub fn of_shell(command: &str, output: &str, failed: Option<bool>) -> (String, Standing) {
    let (lines, standing) = unredacted(command, output, failed);
    (for_storing(&lines), standing)
}

/// The same lines, whole and with any secrets. They may be matched, but never stored or shown.
pub fn unredacted(command: &str, output: &str, failed: Option<bool>) -> (String, Standing) {
    let script = Script::parse(command);
    let standing = Standing::of(command, &script, failed);
    // A failure is known by its contrast with a pass, so both are cut in the same way.
    if standing != Standing::Shown {
        return (select(output), standing);
    }
    // A file's text is not kept. A client such as `gh` may be refused in words of its own, though.
    let asks = script.invocations.iter().any(|run| run.goal_words().len() > 1);
    let keeps_ends = asks && (failed == Some(true) || lines(output).nth(SHORT).is_none());
    let total = if keeps_ends { lines(output).count() } else { 0 };
    let is_end = |number: usize| keeps_ends && (number < SHORT || number + SHORT >= total);
    let kept =
        lines(output).enumerate().filter(|(number, line)| is_end(*number) || is_complaint(line, &script));
    (join(kept.map(|(_, line)| line).take(4 * SHORT)), standing)
}

/// The start of another tool's error, without secrets.
pub fn of_tool(output: &str) -> String {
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
        let glued = line.starts_with(['{', '}']).then(|| line.rfind("}gh: ")).flatten();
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

/// The bounded part of any output.
pub fn select(output: &str) -> String {
    let (mut labelled, mut plain) = (LABELLED, PLAIN);
    let (mut kept, mut tail) = (Vec::new(), VecDeque::new());
    let mut seen: HashMap<u64, u8> = HashMap::new();
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let mut is_within = |shape: &[&str], limit: u8| {
        let count = seen.entry(hasher.hash_one(shape)).or_default();
        *count = count.saturating_add(1);
        *count <= limit
    };
    let (mut in_diff, mut wants_next) = (false, false);
    for (number, line) in lines(output).enumerate() {
        in_diff = line.starts_with("@@ -")
            || in_diff && line.starts_with([' ', '+', '-', '\\']) && !line.starts_with("--- FAIL");
        if in_diff {
            continue;
        }
        let positioned = has_position(&line);
        let is_marked =
            !line.trim_start().starts_with(|c: char| c.is_ascii() || c.is_alphanumeric() || c == '│');
        let left = if positioned || is_marked || line.contains(": ") { &mut labelled } else { &mut plain };
        let is_new = *left > 0 && {
            let shape = shape(&line);
            !shape[1].is_empty()
                && is_within(&shape, PER_SHAPE)
                && (positioned || is_within(&shape[..1], PER_OPENING))
        };
        // The line after a diagnostic quotes the source, which ties it to the edit that mends it.
        let is_source = std::mem::replace(&mut wants_next, is_new && positioned) && !positioned;
        *left -= usize::from(is_new && number >= ENDS);
        if is_new || is_source || number < ENDS {
            kept.push((number, line));
        } else {
            tail.push_back((number, line));
        }
        while tail.front().is_some_and(|(first, _)| first + ENDS <= number) {
            tail.pop_front();
        }
    }
    kept.extend(tail);
    kept.sort_by_key(|(number, _)| *number);
    join(kept.into_iter().map(|(_, line)| line))
}

/// The first two words of a line and its last, leaving out positions and numbers.
fn shape(line: &str) -> [&str; 3] {
    let is_place = |word: &str| word.contains(|c: char| c.is_ascii_digit()) && !word.contains('#');
    let mut words = line.split_ascii_whitespace().filter(|word| !is_place(word));
    [words.next(), words.next(), words.next_back()].map(Option::unwrap_or_default)
}

fn join<'a>(lines: impl Iterator<Item = Cow<'a, str>>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

pub fn for_storing(whole: &str) -> String {
    // Secrets go before lines are cut, since half a secret would not be recognised.
    remove_secrets(whole).lines().map(|line| clip_middle(line, MAX_LINE)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(command: &str, output: &str, failed: bool) -> String {
        of_shell(command, output, Some(failed)).0
    }

    #[test]
    fn a_file_being_read_keeps_only_the_shells_own_complaint() {
        let output = "return errors.New(\"not found\")\nzsh:1: no matches found: *.md\na.go:3: error here";
        assert_eq!(kept("rg 'a|b' *.md | head", output, false), "zsh:1: no matches found: *.md");
    }

    #[test]
    fn a_pipe_does_not_hide_a_line_in_any_language() {
        let output = "\x1b[1ma.go:3:1: too clever (simple)\x1b[0m\n\tx := y\nDie Vorlage fehlt";
        assert_eq!(
            kept("make lint 2>&1 | tail", output, false),
            "a.go:3:1: too clever (simple)\n\tx := y\nDie Vorlage fehlt"
        );
    }

    #[test]
    fn a_rare_rule_survives_a_flood_of_another() {
        let flood: String =
            (0..500).map(|line| format!("a.go:{line}:1: value is dropped (errcheck)\n")).collect();
        let kept = kept("make lint", &format!("{flood}b.go:1:1: wrap it (wrapcheck)\n{flood}"), true);
        assert!(kept.contains("(wrapcheck)") && kept.lines().count() <= 2 * ENDS + LABELLED + PLAIN);
    }

    #[test]
    fn diffs_keys_and_injected_text_are_dropped() {
        let output = "@@ -1 +1 @@\n-error: old\n+error: new\nend\n<system-reminder>\nerror: told\n</system-reminder>\n-----BEGIN X-----\nabc\n-----END X-----";
        assert_eq!(kept("./check", output, true), "end");
    }
}
