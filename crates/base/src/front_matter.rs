//! Finding the YAML between `---` lines at the top of a markdown file.

use std::ops::Range;

use crate::text::lines_with_offsets;

#[derive(Debug, PartialEq)]
pub enum FrontMatter {
    Absent,
    /// It opens at this offset and is never closed.
    Unclosed(usize),
    Found {
        yaml: Range<usize>,
        /// Where the text after the closing line starts.
        body: usize,
    },
}

/// The key, if a line has the form `key: value`.
pub fn key_of(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_key =
        key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    (is_key && rest.chars().next().is_none_or(char::is_whitespace)).then_some(key)
}

/// Blank lines, a title and comments may stand above it, as editors and people put them there.
pub fn find(text: &str) -> FrontMatter {
    let is_rule = |line: &str| line.trim().len() >= 3 && line.trim().bytes().all(|byte| byte == b'-');
    let mut lines = lines_with_offsets(text).filter(|(_, line)| !line.trim().is_empty());
    let Some((above, (opened, rule))) =
        lines.by_ref().take(4).enumerate().find(|(_, (_, line))| is_rule(line))
    else {
        return FrontMatter::Absent;
    };
    let start = opened + rule.len();
    // Below a title, `---` is far more often a rule across the page.
    let first = lines.clone().map(|(_, line)| line.trim_start()).find(|line| !line.starts_with('#'));
    let has_keys = first.is_some_and(|line| key_of(line).is_some());
    if above > 0 && (!has_keys || text[..opened].contains("```")) {
        return FrontMatter::Absent;
    }
    match lines.find(|(_, line)| (is_rule(line) && !line.starts_with(' ')) || line.trim_end() == "...") {
        Some((closed, rule)) => FrontMatter::Found { yaml: start..closed, body: closed + rule.len() },
        None if above == 0 && has_keys => FrontMatter::Unclosed(opened),
        None => FrontMatter::Absent,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_found_below_a_title_but_a_rule_is_not_taken_for_it() {
        let yaml = |text: &'static str| match find(text) {
            FrontMatter::Found { yaml, body } => Some((&text[yaml], &text[body..])),
            _ => None,
        };
        assert_eq!(yaml("\n# Title\n\n--- \r\na: b\r\n---\r\nc\n---\n"), Some(("a: b\r\n", "c\n---\n")));
        assert_eq!(yaml("---\na: b\n---"), Some(("a: b\n", "")));
        assert_eq!(yaml("# Title\n\n---\n\nSome prose.\n\n---\n"), None);
        assert_eq!(find("---\na: b\n"), FrontMatter::Unclosed(0));
    }
}
