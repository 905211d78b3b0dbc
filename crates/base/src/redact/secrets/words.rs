//! Splitting a name or a key into its words and parts.

use std::ops::RangeInclusive;

/// The words of a name in any case style, without its digits.
pub(super) fn words(name: &str) -> impl DoubleEndedIterator<Item = &[u8]> {
    let goes_on = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    name.as_bytes().chunk_by(goes_on).filter(|word| word[0].is_ascii_alphabetic())
}

pub(super) fn is_among(list: &[&str], word: &[u8]) -> bool {
    list.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

pub(super) fn parts(word: &str) -> impl Iterator<Item = &str> {
    word.split(|c: char| !c.is_ascii_alphanumeric())
}

/// Whether a part is hexadecimal, which programs print in one case.
pub(super) fn is_hex(part: &str) -> bool {
    let is_within = |letters: RangeInclusive<u8>| {
        part.bytes().all(|byte| byte.is_ascii_digit() || letters.contains(&byte))
    };
    is_within(b'a'..=b'f') || is_within(b'A'..=b'F')
}
