//! Making untrusted text fit for a terminal, a trailer or a table.

use std::borrow::Cow;

/// Whether a character changes what is shown without being seen: zero-width characters,
/// direction overrides, tag characters and variation selectors other than the emoji one.
fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}'
        | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
        | '\u{3164}' | '\u{fe00}'..='\u{fe0e}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}')
}

/// Each character, and whether it is invisible. A joiner between two letters or emoji outside ASCII
/// is part of their spelling.
pub fn with_invisibility(text: &str) -> impl Iterator<Item = (char, bool)> {
    let can_join = |c: Option<char>| c.is_some_and(|c| c >= '\u{600}' && !is_invisible(c));
    text.char_indices().map(move |(at, c)| {
        let joins = matches!(c, '\u{200c}' | '\u{200d}')
            && can_join(text[..at].chars().next_back())
            && can_join(text[at + c.len_utf8()..].chars().next());
        (c, is_invisible(c) && !joins)
    })
}

/// Removes terminal escape sequences: colours, cursor moves and titles.
/// Any other control character stays and ends a sequence, so one that was cut off costs at most its line.
pub fn strip_escapes(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    let ends_piece = |c: char| c.is_control() && !matches!(c, '\x1b' | '\x07');
    for piece in text.split_inclusive(ends_piece) {
        let body = piece.trim_end_matches(ends_piece);
        plain.extend(anstream::adapter::strip_str(body));
        plain.push_str(&piece[body.len()..]);
    }
    Cow::Owned(plain)
}

/// Text that is safe to print: line ends and tabs stay, and every other control or invisible
/// character is spelled out, so that a reviewer sees it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hidden = |(c, invisible): (char, bool)| (c.is_control() && c != '\n' && c != '\t') || invisible;
    if !with_invisibility(text).any(hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for (c, invisible) in with_invisibility(text) {
        if hidden((c, invisible)) { shown.push_str(&format!("<U+{:04X}>", c as u32)) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// Joins text into one line: each run of white space and control characters becomes one space.
///
/// Signed commit messages are rebuilt with this, so its result must never change.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Cuts text to about `max` bytes, ending it with an ellipsis.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", text[..text.floor_char_boundary(max.saturating_sub(3))].trim_end()))
}

/// Like [`clip`], but between two words.
pub fn clip_words(text: &str, max: usize) -> String {
    match clip(text, max) {
        Cow::Owned(cut) => {
            cut.rsplit_once(' ').map_or_else(|| cut.clone(), |(start, _)| format!("{start} …"))
        }
        whole => whole.into_owned(),
    }
}

/// Cuts the middle out of text longer than `max` bytes. Tools put a rule's name at either end.
pub fn clip_middle(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return Cow::Borrowed(text);
    }
    let head = text.floor_char_boundary(max * 2 / 3);
    let tail = text.ceil_char_boundary(text.len() - max / 3);
    Cow::Owned(format!("{}…{}", &text[..head], &text[tail..]))
}

/// Lower-case letters and digits joined by hyphens, cut at `max` bytes.
pub fn slug(text: &str, max: usize) -> String {
    let lower = text.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let joined = words.join("-");
    joined[..joined.floor_char_boundary(max)].trim_end_matches('-').to_owned()
}

/// A token count at a glance: 950, 12k, 3.4M.
pub fn tokens(count: f64) -> String {
    match count {
        ..1_000.0 => format!("{}", count.round()),
        ..999_500.0 => format!("{:.0}k", count / 1e3),
        _ => format!("{:.1}M", count / 1e6),
    }
}

/// A text as a search compares it: whatever its case, and however its letters are composed.
pub fn folded(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization as _;
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // By way of capitals, `ß` is `ss` and a final `ς` is `σ`. A small `İ` would keep a second dot.
    text.nfkc()
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .filter(|c| *c != '\u{307}')
        .collect()
}

/// A [`slug`] in ASCII alone. Letters lose their accents, and other scripts are left out.
pub fn ascii_slug(text: &str, max: usize) -> String {
    use unicode_normalization::{UnicodeNormalization as _, char::is_combining_mark};
    slug(
        &text
            .nfkd()
            .filter(|c| !is_combining_mark(*c))
            .map(|c| if c.is_ascii() { c } else { '-' })
            .collect::<String>(),
        max,
    )
}

/// The first of some names that holds `wanted`, or else one whose end is `wanted` with a slip of the finger.
pub fn nearest<'a>(mut names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<String> {
    let is_slip = |name: &&str| {
        [*name, name.rsplit(':').next().unwrap_or(name)]
            .iter()
            .any(|name| strsim::osa_distance(name, wanted) <= wanted.len().min(10) / 5)
    };
    let fits = (3..=200).contains(&wanted.len());
    fits.then(|| names.clone().find(|name| name.contains(wanted)).or_else(|| names.find(is_slip)))?
        .map(str::to_owned)
}

/// The words of a text in lower case, without punctuation.
pub fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Whether a word is too common in English to say what a text is about.
pub fn is_filler(word: &str) -> bool {
    const FILLERS: &str = "a an and are as at be but by can did do does for from has have how i if in into is it its of on or our \
                           should so that the their then this to was we were what when whether which why will with";
    FILLERS.split(' ').any(|filler| filler.eq_ignore_ascii_case(word))
}

/// The same as [`words`], without fillers.
pub fn content_words(text: &str) -> Vec<String> {
    words(text).into_iter().filter(|word| !is_filler(word)).collect()
}

/// About four bytes make a token in every model's vocabulary; this is for budgets, not bills.
pub const BYTES_PER_TOKEN: usize = 4;

pub fn token_estimate(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN)
}

/// Whether an id can be a file's name on any system, and stay in its folder.
pub fn is_safe_name(id: &str) -> bool {
    id.len() <= 120
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The share of the words of `old` that `new` still has in the same order, from 0 to 1.
pub fn share_kept(old: &str, new: &str) -> f32 {
    if old == new {
        return 1.0;
    }
    let (old, new) = (words(old), words(new));
    let steps = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new);
    let kept: usize = steps
        .iter()
        .filter(|step| step.tag() == similar::DiffTag::Equal)
        .map(|step| step.old_range().len())
        .sum();
    kept as f32 / old.len().max(1) as f32
}

/// The number of the line that holds a byte offset, counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// Line numbers for many offsets of one text.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    /// Like [`line_at`].
    pub fn at(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|end| *end < offset)
    }
}

/// Each line with its line end, and the offset at which it starts.
pub fn lines_with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    text.split_inclusive('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
}

/// A name without its case and punctuation, so that `Depends-On` and `depends_on` are one.
pub fn fold(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// "1 session", "2 sessions".
pub fn count<N: std::fmt::Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// The last part of a path as any system writes it; transcripts come from other machines too.
pub fn file_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Whether a host, as it stands in an address, is this machine.
pub fn is_loopback_name(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Quotes a word so that it can be pasted into a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::Quoter::new().allow_nul(true).quote(word).expect("only a NUL can be refused")
}

/// What stands between backticks, each with its offset.
pub fn code_spans(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let parts = text.split('`').scan(0, |at, part| Some((std::mem::replace(at, *at + part.len() + 1), part)));
    parts.skip(1).step_by(2).filter(|(at, part)| !part.is_empty() && at + part.len() < text.len())
}

/// The SHA-256 of some bytes, in hexadecimal.
pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest as _;
    sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_removed_whole() {
        assert_eq!(strip_escapes("\x1b[31mred\x1b[0m \x1b]0;title\x07ok\x1b]8;;x\x1b\\!"), "red ok!");
        assert_eq!(strip_escapes("\x1b(B東京\0a\t\x1b]0;cut\r\né\x1b[3\nerror"), "東京\0a\t\r\né\nerror");
    }

    #[test]
    fn hidden_characters_are_spelled_out() {
        assert_eq!(printable("a\u{202e}b\x1b[2J\n"), "a<U+202E>b<U+001B>[2J\n");
    }

    #[test]
    fn one_line_has_no_line_break_of_any_kind() {
        assert_eq!(one_line(" a\r\n\nKey: b\u{2028}c\u{85}d\0e "), "a Key: b c d e");
    }

    #[test]
    fn clipping_respects_characters() {
        assert_eq!(clip("ééééé", 8), "éé…");
        assert_eq!(clip_middle("ééééééé (rule)", 12), "éééé…ule)");
    }
}
