//! Whether letters and digits follow each other as in a name, or as by chance.

use super::words::{is_hex, parts};

/// For each of `a` to `z`, the letters that follow it in 98% of the pairs in the words of this repository.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwy", "aeijlorsuy", "acehiklorstuy", "adegilmorsuy", "abcdefghijklmnopqrstvwxy", "aefilorstu", "aeghilnorsu", "aeimorstu",
    "abcdefgklmnoprstvxz", "eo", "eins", "adeiklopstuvy", "abeilmopsu", "acdefgiklmnoprstuvy", "abcdfgiklmnoprstuvwx", "adeghiloprstu", "u",
    "abcdefgiklmnoprstuvy", "acehiklmnopqstuwy", "acdefhilnoprstuwy", "abcdegilmnoprst", "aeio", "aehinors", "ceipt", "eimnopst", "e",
];

/// The stretch of a word that leans most to chance: its lean, and its length.
pub(super) fn best_stretch(word: &str) -> (i32, usize) {
    let mut best = (0, 0);
    let mut current = (0, 0);
    for part in parts(word) {
        // Ids, dates and short hashes in a name say nothing either way.
        let is_id = is_hex(part.trim_start_matches(['g', 'v']));
        let own = if is_id { 0 } else { lean(part) };
        let length = if is_id && part.len() > 3 { 0 } else { part.len() + 1 };
        current = if current.0 + own > 0 { (current.0 + own, current.1 + length) } else { (0, 0) };
        best = best.max(current);
    }
    (best.0, best.1.saturating_sub(1))
}

/// How much likelier a generator is to have made these letters and digits than a programmer, in half bits.
pub(super) fn lean(part: &str) -> i32 {
    /// For a lone small letter between capitals, or capitals after a small letter. Names have whole words.
    const BROKEN_WORD: i32 = 3;
    let is_broken = |three: &&[u8]| matches!(three, [b'A'..=b'Z' | b'0'..=b'9', b'a'..=b'z', b'A'..=b'Z'] | [b'a'..=b'z', b'A'..=b'Z', b'A'..=b'Z']);
    let pairs: i32 = part.as_bytes().windows(2).map(|pair| lean_of_pair(pair[0], pair[1])).sum();
    let breaks: i32 = part.as_bytes().windows(3).filter(is_broken).map(|_| BROKEN_WORD).sum();
    pairs + breaks
}

/// The same for one character that follows another.
///
/// A generator picks evenly among 62 characters. A name has runs of small letters in familiar pairs, a capital
/// about every sixth letter, and few digits, which stand together.
fn lean_of_pair(a: u8, b: u8) -> i32 {
    let letters = || {
        let mut followers = FOLLOWERS[usize::from(a.to_ascii_lowercase() - b'a')].bytes();
        if followers.any(|follower| follower == b.to_ascii_lowercase()) { -2 } else { 8 }
    };
    match (a, b) {
        _ if a == b => -2,
        (b'0'..=b'9', b'0'..=b'9') => -2,
        (b'0'..=b'9', b'A'..=b'Z') => 1,
        (b'0'..=b'9', _) => 3,
        (_, b'0'..=b'9') => 5,
        (b'a'..=b'z', b'A'..=b'Z') => 3,
        (b'A'..=b'Z', b'A'..=b'Z') => letters() + 1,
        _ => letters() - 2,
    }
}
