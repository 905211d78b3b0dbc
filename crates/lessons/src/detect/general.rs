//! The form of an output line, whatever its words: its prefix, its position, and what in it stays fixed.

use smem_base::redact::{BLANK, generalise, without_values};
use smem_shell::excerpt::{has_position, speaker};
use smem_shell::is_shell;

use super::vocabulary::telling_words;

/// How much of a line its template covers.
const MAX_WORDS: usize = 40;

/// The rule that a linter's diagnostic names: by a tag at its end, as in `a.go:1:2: text (rule)` or
/// `1:2  error  text  rule`, or by a code or a path of words after its position, as in
/// `Dockerfile.ci:3 DL3008 text` or `a.ts:1:2 lint/style/rule`.
pub(super) fn rule_tag(line: &str) -> Option<&str> {
    let is_name = |tag: &&str| {
        tag.len() > 2
            && tag.starts_with(|c: char| c.is_ascii_alphabetic() || c == '@')
            && tag.chars().all(|c| c.is_ascii_alphanumeric() || "-_/@".contains(c))
    };
    let Some((_, message)) = split_position(line) else {
        let (place, rest) = line.split_once("  ")?;
        let is_place = place
            .split_once(':')
            .is_some_and(|(row, column)| [row, column].iter().all(|n| n.parse::<u32>().is_ok()));
        return rest
            .rsplit_once("  ")
            .map(|(_, tag)| tag)
            .filter(is_name)
            .filter(|_| is_place && !rest.trim_start().starts_with("warn"));
    };
    let last = message.rsplit_once(' ')?.1;
    let tag = last
        .strip_prefix('(')
        .and_then(|tag| tag.strip_suffix(')'))
        .or_else(|| last.strip_prefix('[')?.strip_suffix(']'));
    // Compilers write `error CODE:`, and what they report is work in progress.
    let first = message.trim_start_matches("error ").split(' ').next()?;
    let code = first.split('/').next().filter(|code| {
        let digits = code.trim_start_matches(|c: char| c.is_ascii_uppercase());
        digits.len() < code.len()
            && (3..=4).contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_digit())
    });
    let by_path = || first.rsplit('/').next().filter(|_| first.matches('/').count() == 2 && is_name(&first));
    tag.filter(is_name).or(code).or_else(by_path)
}

/// The file that a diagnostic is about, and the message after its position.
pub(super) fn split_position(line: &str) -> Option<(&str, &str)> {
    let (first, message) = line.split_once(' ').filter(|(first, _)| has_position(&format!("{first} ")))?;
    let drive = if first.as_bytes().get(1) == Some(&b':') { 2 } else { 0 };
    let end = first[drive..].find([':', '('])? + drive;
    Some((&first[..end], message.trim_start()))
}

/// What a hook of the agent's said when it blocked a call, if the line is that.
pub(super) fn hook_message(line: &str) -> Option<&str> {
    let (_, said) = line.strip_prefix("PreToolUse:")?.split_once(": ")?;
    Some(said.strip_prefix('[').and_then(|rest| rest.split_once("]: ")).map_or(said, |(_, message)| message))
}

/// A line without its position, or the name of the shell or the hook that printed it.
pub(super) fn message(line: &str) -> &str {
    if !speaker(line).is_some_and(is_shell) {
        return hook_message(line).or(split_position(line).map(|(_, message)| message)).unwrap_or(line);
    }
    // Shells differ in how they name themselves and in whether they give a line number.
    let said = line.split_once(": ").map_or(line, |(_, rest)| rest);
    let numbered = said.split_once(": ").filter(|(place, _)| {
        place.len() < 12 && place.rsplit(' ').next().is_some_and(|number| number.parse::<u32>().is_ok())
    });
    numbered.map_or(said, |(_, rest)| rest)
}

/// How many words of a template tell something. An ideographic script has no spaces between its words.
pub(super) fn substance(template: &str) -> usize {
    let ideographs = |word: &str| word.chars().filter(|c| *c >= '\u{2e80}').count();
    telling_words(template).map(|word| (ideographs(word) / 2).max(1)).sum()
}

/// What lines with the same cause have in common. A line that says little but a path keeps the path.
pub(super) fn exact_template(line: &str) -> String {
    let template = template(line, false);
    if substance(&template) > 1 {
        return template;
    }
    let is_kept = |word: &str| {
        !word.starts_with(['/', '~'])
            && word.contains(char::is_alphabetic)
            && !word.contains(|c: char| c.is_ascii_digit())
    };
    let words = message(line).split_whitespace().take(MAX_WORDS);
    let mut words: Vec<_> =
        words.map(|word| if is_kept(word) || !changes(word) { word } else { BLANK }).collect();
    words.dedup_by(|a, b| *a == BLANK && *b == BLANK);
    words.join(" ")
}

/// A line with its changing parts blanked. `loose` blanks quoted names too.
pub(super) fn template(line: &str, loose: bool) -> String {
    let mut words: Vec<String> = Vec::new();
    let mut in_quote = None;
    for word in message(line).split_whitespace().take(MAX_WORDS) {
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
    use smem_shell::without_prefix;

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
