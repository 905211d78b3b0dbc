//! Reading output that no rule knows: which lines name a fault, and what in them stays fixed.

use crate::capture::excerpt::{has_position, speaker};
use crate::redact::{BLANK, generalise, without_values};
use crate::shell::is_shell;

/// Words that state a fault.
#[rustfmt::skip]
const FAULTS: &[&str] = &[
    "error", "fatal", "panic", "exception", "denied", "cannot", "can't", "can not", "could not", "couldn't", "unable", "not found",
    "not permitted", "not allowed", "not set", "not supported", "not installed", "not running", "no such", "no match", "invalid",
    "illegal", "unknown", "unrecognized", "unsupported", "missing", "refus", "requir", "must ", "failed to", "does not exist", "exclude",
    "out of date", "stale",
];
/// Words that only say that something failed. A line of nothing else is a wrapper around the cause.
#[rustfmt::skip]
const FILLER: &[&str] = &[
    "a", "an", "and", "at", "because", "from", "tasks", "hook", "pre-commit", "pre-push", "build", "call", "code", "command", "complete", "due", "elifecycle", "err", "error", "errors", "exit", "exited",
    "fail", "failed", "failure", "failures", "fatal", "finished", "for", "found", "in", "is", "issue", "issues", "job", "last", "make",
    "most", "non-zero", "npm", "of", "previous", "problem", "problems", "process", "recent", "run", "script", "setup", "status", "step",
    "task", "terminated", "test", "tests", "the", "to", "traceback", "warning", "warnings", "with",
];

/// A line without what a task runner put before it: `[lint] `, `web:test: ` or `api-1 | `.
pub(super) fn without_prefix(line: &str) -> &str {
    let line = line.trim();
    let Some((first, rest)) = line.split_once(' ') else { return line };
    let is_level = |word: &str| {
        ["error", "err", "warn", "warning", "fatal", "fail"].contains(&word.to_ascii_lowercase().as_str())
    };
    let bracketed = first
        .strip_prefix('[')
        .and_then(|inner| inner.strip_suffix(']'))
        .is_some_and(|task| task.len() > 1 && !is_level(task));
    let is_task = |task: &str| {
        task.split(':').count() > 1
            && task.split(':').all(|part| part.starts_with(|c: char| c.is_ascii_lowercase() || c == '@'))
    };
    // pytest marks the lines of an exception with an `E`.
    if bracketed || first == "E" && rest.starts_with(' ') || first.strip_suffix(':').is_some_and(is_task) {
        return rest.trim_start();
    }
    // pnpm names the package and the script: `apps/web lint: `.
    let in_package = rest.split_once(": ").filter(|(script, _)| {
        first.contains('/') && !first.contains([':', '.']) && !script.contains([' ', '/', '.'])
    });
    let piped =
        rest.trim_start().strip_prefix("| ").filter(|_| first.starts_with(|c: char| c.is_ascii_alphabetic()));
    in_package.map(|(_, rest)| rest).or(piped).map_or(line, str::trim_start)
}

/// The rule that a linter's diagnostic names: by a tag at its end, as in `a.go:1:2: text (rule)`, or
/// by a code after its position, as in `Dockerfile.ci:3 DL3008 text`.
pub(super) fn rule_tag(line: &str) -> Option<&str> {
    let (_, message) = split_position(line)?;
    let last = message.rsplit_once(' ')?.1;
    let tag = last
        .strip_prefix('(')
        .and_then(|tag| tag.strip_suffix(')'))
        .or_else(|| last.strip_prefix('[')?.strip_suffix(']'));
    let is_name = |tag: &&str| {
        tag.len() > 2
            && tag.starts_with(|c: char| c.is_ascii_alphabetic() || c == '@')
            && tag.chars().all(|c| c.is_ascii_alphanumeric() || "-_/@".contains(c))
    };
    // Compilers write `error CODE:`, and what they report is work in progress.
    let code = message.trim_start_matches("error ").split([' ', '/']).next().filter(|code| {
        let digits = code.trim_start_matches(|c: char| c.is_ascii_uppercase());
        digits.len() < code.len()
            && (3..=4).contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_digit())
    });
    tag.filter(is_name).or(code)
}

/// The file that a diagnostic is about, and the message after its position.
pub(super) fn split_position(line: &str) -> Option<(&str, &str)> {
    let (first, message) = line.split_once(' ').filter(|(first, _)| has_position(&format!("{first} ")))?;
    let drive = if first.as_bytes().get(1) == Some(&b':') { 2 } else { 0 };
    let end = first[drive..].find([':', '('])? + drive;
    Some((&first[..end], message.trim_start()))
}

/// How surely a line names a fault: 2 if it opens as an error does, 1 if it has a word of fault.
pub(super) fn strength(line: &str) -> u8 {
    let lower = line.to_ascii_lowercase();
    let opening = lower.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
    let is_code = line.ends_with(['{', ';', ',', '('])
        || line.ends_with("...")
        || ["skip", "//", "#", "\"", "{", "at ", "usage:", "hint:", "note:", "warn", "info", "debug"]
            .iter()
            .any(|start| lower.starts_with(start));
    if is_code {
        return 0;
    }
    // A path such as `pkg/errors` states nothing.
    let prose = lower.split(' ').filter(|word| !word.contains('/')).collect::<Vec<_>>().join(" ");
    if !FAULTS.iter().any(|word| prose.contains(word)) && !speaker(line).is_some_and(is_shell) {
        return 0;
    }
    let opens_as_error = ["error", "fatal", "panic", "unknown ", "cannot ", "unable "]
        .iter()
        .any(|start| opening.starts_with(start));
    1 + u8::from(
        opens_as_error
            || speaker(line).is_some()
            || lower.ends_with("not permitted")
            || lower.ends_with(" error"),
    )
}

/// A line with its changing parts blanked. `loose` blanks quoted names too.
pub(super) fn template(line: &str, loose: bool) -> String {
    // Shells differ in how they name themselves and in whether they give a line number.
    let line = match speaker(line).filter(|name| is_shell(name)) {
        Some(_) => line.split_once(": ").map_or(line, |(_, rest)| rest),
        None => split_position(line).map_or(line, |(_, message)| message),
    };
    let mut words: Vec<String> = Vec::new();
    let mut in_quote = None;
    for word in line.split_whitespace().take(40) {
        let core = word.trim_end_matches([':', ',', '.', ';', ')', ']']);
        let ending = if word.ends_with(':') { ":" } else { "" };
        let opens = word.chars().next().filter(|c| loose && in_quote.is_none() && "'\"`‘“".contains(*c));
        let quoted = in_quote.or(opens).is_some();
        let closes =
            core.ends_with(['\'', '"', '`', '’', '”']) && (opens.is_none() || core.chars().count() > 1);
        in_quote = in_quote.or(opens).filter(|_| !closes);
        if !quoted && !changes(core) {
            words.push(word.to_owned());
        } else if let Some(last) = words.last_mut().filter(|last| last.starts_with(BLANK)) {
            *last = format!("{BLANK}{ending}");
        } else {
            words.push(format!("{BLANK}{ending}"));
        }
    }
    words.join(" ")
}

/// Whether a word is a path, a file, a pattern, an address, a number or an id.
fn changes(word: &str) -> bool {
    let word = word.trim_matches(|c: char| "'\"`([<>".contains(c));
    let is_flag = word.starts_with("--") || word.starts_with('-') && word.len() == 2;
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let is_code = word.starts_with(|c: char| c.is_ascii_uppercase())
        && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let is_file = word.rsplit_once('.').is_some_and(|(stem, end)| {
        !stem.is_empty() && (1..=5).contains(&end.len()) && end.chars().all(|c| c.is_ascii_lowercase())
    });
    let is_package = word.starts_with('@') && word.matches(['/', '@']).count() == 2 && !word.contains('.');
    let varies = !is_flag
        && !is_package
        && (word.contains(['/', '\\', '*', '@'])
            || word.contains("REDACTED")
            || is_file
            || word.starts_with(|c: char| c.is_ascii_digit())
            || digits > 1 && !is_code);
    // A template is shared, in a candidate's key and in its matcher.
    varies || (digits > 0 || word.contains('.')) && without_values(&generalise(word)) != word
}

/// The words of a template that say something about the cause.
pub(super) fn telling_words(template: &str) -> impl Iterator<Item = &str> {
    let words = template.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
    words.filter(|word| {
        word.chars().any(char::is_alphabetic) && !FILLER.contains(&word.to_ascii_lowercase().as_str())
    })
}

/// An expression that matches the lines which give this template.
pub(super) fn template_expression(template: &str) -> String {
    let fixed =
        template.split(BLANK).map(|part| part.trim_matches([' ', ':'])).filter(|part| !part.is_empty());
    fixed
        .map(|part| part.split(' ').map(regex::escape).collect::<Vec<_>>().join(r"\s+"))
        .collect::<Vec<_>>()
        .join(".*")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runner_prefixes_are_removed_and_messages_are_not() {
        for line in [
            "[lint:go] boom: x",
            "@acme/web:test: boom: x",
            "api-1  | boom: x",
            "apps/web lint: boom: x",
            "boom: x",
        ] {
            assert_eq!(without_prefix(line), "boom: x");
        }
        for line in [
            "[ERROR] boom",
            "zsh:1: boom",
            "a.go:1:2: boom",
            "src/a.ts error: boom",
            "fork/exec /tmp/a.exe: boom",
        ] {
            assert_eq!(without_prefix(line), line);
        }
    }

    #[test]
    fn a_template_keeps_flags_and_names_and_matches_its_lines() {
        for (line, exact, loose) in [
            ("zsh:1: no matches found: src/*.md", "no matches found: …", "no matches found: …"),
            (
                "error: schema 'a b' is 3 steps behind db/x.sql; pass --sync",
                "error: schema 'a b' is … steps behind … pass --sync",
                "error: schema … is … steps behind … pass --sync",
            ),
            (r"C:\src\a.ts(3,1): DB_URL2 is  not set", "DB_URL2 is not set", "DB_URL2 is not set"),
        ] {
            assert_eq!((template(line, false).as_str(), template(line, true).as_str()), (exact, loose));
            assert!(regex::Regex::new(&template_expression(loose)).unwrap().is_match(line));
        }
    }

    #[test]
    fn wrapper_lines_tell_nothing() {
        for line in ["ERROR task failed", "make: *** Error 2", "error: command failed with exit code 1"] {
            assert_eq!(telling_words(&template(line, false)).count(), 0, "{line}");
        }
    }
}
