//! Where a value begins and ends, in quotes, in markdown or bare.

use std::ops::Range;

use crate::text::is_filler;

/// What may stand around a value. The longer of two that begin alike comes first.
#[rustfmt::skip]
const QUOTES: &[(&str, &str)] = &[
    ("**`", "`**"), ("**", "**"), ("`\"", "\"`"), ("`'", "'`"), ("`", "`"), ("\\\"", "\\\""), ("\"", "\""), ("'", "'"), ("“", "”"), ("‘", "’"), ("«", "»"),
    ("b\"", "\""), ("b'", "'"), ("<code>", "</code>"), ("<b>", "</b>"),
];

/// No more of a value is read, which keeps the search linear. A longer secret is a random word anyway.
const MAX_VALUE: usize = 512;

pub(super) struct Value<'t> {
    pub text: &'t str,
    pub range: Range<usize>,
    pub is_quoted: bool,
    /// Where the text goes on, after any closing quote.
    pub end: usize,
}

/// The value that begins at `at`. It may be empty.
pub(super) fn value_at(text: &str, at: usize) -> Value<'_> {
    let rest = &text[at..text.floor_char_boundary(at + MAX_VALUE)];
    let quotes = QUOTES.iter().find(|(open, _)| rest.starts_with(open));
    let (open, close) = quotes.copied().unwrap_or_default();
    let inside = &rest[open.len()..];
    let quoted = quotes.and_then(|_| quoted_length(inside, close));
    let length = quoted.unwrap_or_else(|| bare_length(inside));
    let range = at + open.len()..at + open.len() + length;
    let end = range.end + quoted.map_or(0, |_| close.len());
    Value { text: &inside[..length], range, is_quoted: quoted.is_some(), end }
}

/// Three or more words in small letters that end their line, and that are no sentence.
pub(super) fn phrase_at(text: &str, at: usize) -> Option<Value<'_>> {
    const FEWEST_WORDS: usize = 3;
    let line = text[at..text.floor_char_boundary(at + MAX_VALUE)].lines().next()?;
    let phrase = line.trim_end().trim_end_matches('.');
    let is_word = |word: &str| {
        !is_filler(word) && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let is_phrase = phrase.split(' ').count() >= FEWEST_WORDS && phrase.split(' ').all(is_word);
    let end = at + phrase.len();
    is_phrase.then_some(Value { text: phrase, range: at..end, is_quoted: false, end })
}

fn quoted_length(inside: &str, close: &str) -> Option<usize> {
    let line = inside.lines().next()?;
    let mut closings = line.match_indices(close).map(|(at, _)| at);
    closings.find(|at| !line[..*at].ends_with('\\'))
}

fn bare_length(rest: &str) -> usize {
    let ends_at = |(at, c): &(usize, char)| {
        let after = &rest[at + c.len_utf8()..];
        match c {
            '`' | '“' | '”' => true,
            '"' if !rest[..*at].ends_with(char::is_alphanumeric) => true,
            '"' | '\'' => !after.starts_with(char::is_alphanumeric),
            '\\' => after.starts_with(['n', 'r', 't', '"', '\\', '\n']),
            '<' => after.starts_with('/'),
            '&' | ';' | ',' => after.starts_with("& ") || starts_a_setting(after),
            _ => c.is_whitespace(),
        }
    };
    let word = &rest[..rest.char_indices().find(ends_at).map_or(rest.len(), |(at, _)| at)];
    let unopened = |c| {
        [('(', ')'), ('[', ']'), ('{', '}')].iter().any(|(open, close)| c == *close && !word.contains(*open))
    };
    let is_punctuation = |c| ".,;:|".contains(c) || unopened(c);
    let word = word.trim_end_matches(is_punctuation);
    word.strip_suffix("**").unwrap_or(word).trim_end_matches(is_punctuation).len()
}

/// Whether the next pair of a query or a connection string begins here, as `Initial Catalog=shop` does.
fn starts_a_setting(text: &str) -> bool {
    /// With fewer letters before it, an equals sign is more likely part of a password.
    const SHORTEST_NAME: usize = 3;
    let after_name = text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "_ ".contains(c));
    after_name.starts_with('=') && text.len() - after_name.len() >= SHORTEST_NAME
}
