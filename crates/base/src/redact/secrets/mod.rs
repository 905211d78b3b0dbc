//! Finding credentials in text.
//!
//! Three searches look at every text, and each takes time in proportion to its length: [`rules`] for fixed
//! forms, [`named`] for the value that goes with a telling name, and [`random`] for generated words.

mod byte_arrays;
mod chance;
mod found;
mod harmless;
mod judge;
mod named;
mod names;
mod pairs;
mod public;
mod random;
mod rules;
mod sentences;
mod signs;
mod tables;
mod value;
mod words;

#[cfg(test)]
mod pasted;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use found::{Find, MARK};

/// A mark can bring a name and another value together, so a changed text is searched again. Ordinary text
/// needs one more search, and the bound keeps the time linear for any other.
const MAX_SEARCHES: usize = 8;

/// Replaces every credential in `text` by a mark. Doing so twice changes nothing more.
pub fn remove_secrets(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_SEARCHES {
        let found = secrets(&text);
        if found.is_empty() {
            break;
        }
        text = Cow::Owned(marked(&text, found));
    }
    text
}

fn marked(text: &str, mut found: Vec<Find>) -> String {
    found.sort_by_key(|find| find.range.start);
    let mut clean = String::with_capacity(text.len());
    let mut done = 0;
    for Find { range, .. } in found {
        if range.start >= done {
            clean.push_str(&text[done..range.start]);
            clean.push_str(MARK);
        }
        done = done.max(range.end);
    }
    clean + &text[done..]
}

/// The kind of the first credential in `text`, such as "a private key". Never the value.
pub fn find_secret(text: &str) -> Option<&'static str> {
    locate_secret(text).map(|(kind, _)| kind)
}

/// The same, with its offset.
pub fn locate_secret(text: &str) -> Option<(&'static str, usize)> {
    secrets(text).first().map(|find| (find.kind, find.range.start))
}

/// The kind of each credential in `text`, with the whole lines that hold it.
pub fn lines_with_secrets(text: &str) -> impl Iterator<Item = (&'static str, &str)> {
    secrets(text).into_iter().map(|Find { kind, range }| {
        let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let end = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at);
        (kind, &text[start..end])
    })
}

fn secrets(text: &str) -> Vec<Find> {
    /// Room for the name before an array, which may be all that shows what the array is.
    const NAME_ROOM: usize = 40;
    let mut found = in_plain_text(text);
    for (range, spelled) in byte_arrays::spelled(text) {
        let before = &text[text.floor_char_boundary(range.start.saturating_sub(NAME_ROOM))..range.start];
        let before = before
            .trim_end_matches(|c: char| c.is_whitespace() || "[{(\"'\\".contains(c))
            .trim_end_matches("<Buffer");
        let mut inside = in_plain_text(&format!("{before} {spelled}")).into_iter();
        found.extend(inside.find(|find| find.range.end > before.len()).map(|find| Find { range, ..find }));
    }
    found
}

fn in_plain_text(text: &str) -> Vec<Find> {
    let mut found = Vec::new();
    rules::find(text, &mut found);
    named::find(text, &mut found);
    random::find(text, &mut found);
    found
}
