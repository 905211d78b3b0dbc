//! Words that a generator made, whichever provider's prefix they have.

use std::ops::Range;

use super::chance::{best_stretch, lean};
use super::found::Find;
use super::public::{CALL_IDS, HEX_CALL_IDS, PUBLIC_LABELS, is_public, public_block_end};
use super::words::{is_among, is_hex, parts, words};

/// Shorter words cannot be told from names. Few keys are shorter, since this many characters hold 119 bits.
const SHORTEST: usize = 20;

/// Keys in hexadecimal have at least 128 bits.
const SHORTEST_HEX: usize = 32;

/// The lengths of commit ids, by SHA-1 and by SHA-256.
const COMMIT_IDS: [usize; 2] = [40, 64];

/// How strongly a word must lean to chance, in the half bits of [`lean`]. A generated word gains about four with
/// each character, and a name loses about three, so this lies between the two at the shortest length.
const RANDOM: i32 = 24;

/// The same where a telling name stands before the word, and doubt counts against it.
const RANDOM_IF_NAMED: i32 = 14;

pub(super) fn find(text: &str, found: &mut Vec<Find>) {
    let mut public_until = 0;
    for word in long_words(text) {
        if word.start < public_until {
            continue;
        }
        let Some(secret) = secret_part(text, word) else { continue };
        match public_block_end(text, secret.start) {
            Some(end) => public_until = end,
            None => found.push(Find { kind: "a random-looking key", range: secret }),
        }
    }
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'/' | b'~')
}

/// Each long enough run of the characters of base64 and its kin. Such a run covers one byte in every
/// [`SHORTEST`], so only those are looked at first.
fn long_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = SHORTEST - 1;
    std::iter::from_fn(move || {
        while at < bytes.len() {
            let after = bytes[at..].iter().take_while(|byte| is_in_word(byte)).count();
            let before = bytes[..at].iter().rev().take_while(|byte| after > 0 && is_in_word(byte)).count();
            let mut word = at - before..at + after;
            at = word.end + SHORTEST;
            let is_escaped = text.get(..word.start).is_some_and(|before| before.ends_with('\\'));
            if is_escaped && matches!(bytes[word.start], b'n' | b'r' | b't') {
                word.start += 1;
            }
            if word.len() >= SHORTEST {
                return Some(word);
            }
        }
        None
    })
}

/// What to remove of a long word, if anything.
fn secret_part(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let word = &text[range.clone()];
    let (before, after) = (&text[..range.start], &text[range.end..]);
    // Most long words are names or call ids, which this settles quickly.
    if !has_mixed_part(word) || CALL_IDS.iter().any(|start| word.starts_with(start)) {
        return None;
    }
    let is_key = is_hex_key(word, before, after) || is_random(word);
    if is_key && !is_in_path(word, before, after) {
        return (!is_public(word, before)).then(|| widened(text, range));
    }
    // An address may have a key as one step of its path.
    let mut steps = word.split('/').skip(1).filter(|step| step.len() >= SHORTEST);
    let step = steps.find(|step| is_hex_key(step, "", after) || is_random(step))?;
    let start = range.start + word.find(step)?;
    let is_download = is_file_name(after) || after.starts_with('.') && word.rsplit('/').next() != Some(step);
    let is_secret = is_in_address(before) && !is_download && !is_public(step, &text[..start]);
    is_secret.then_some(start..range.end)
}

/// Whether any part of a word has a digit or a capital after its first character, as every key has.
fn has_mixed_part(word: &str) -> bool {
    let is_mixed = |pair: &[u8]| {
        pair[0].is_ascii_alphanumeric() && (pair[1].is_ascii_digit() || pair[1].is_ascii_uppercase())
    };
    word.as_bytes().windows(2).any(is_mixed)
}

/// A key with its padding, and with the other parts that dots join to it.
fn widened(text: &str, Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    /// Keys come in up to three parts, as a signed web token does.
    const OTHER_PARTS: usize = 2;
    let is_in_part = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    for _ in 0..OTHER_PARTS {
        if let Some(before) = text[..start].strip_suffix('.') {
            let rest = before.trim_end_matches(is_in_part);
            let has_capital = before[rest.len()..].contains(char::is_uppercase);
            let is_version = before[rest.len()..].ends_with(|c: char| c.is_ascii_digit());
            if (has_capital || is_version) && !rest.ends_with('\\') {
                start = rest.len();
            }
        }
        if let Some(after) = text[end..].strip_prefix('.').filter(|after| after.starts_with(is_in_part)) {
            end = text.len() - after.trim_start_matches(is_in_part).len();
        }
    }
    start..end + text[end..].bytes().take(2).take_while(|byte| *byte == b'=').count()
}

/// Whether a value that has a telling name looks generated. It may be short, a UUID, or as long as a commit id.
pub(super) fn is_generated(value: &str) -> bool {
    /// Shorter hexadecimal words are abbreviated commit ids.
    const SHORTEST_NAMED_HEX: usize = 16;
    /// Shorter parts of a name are often abbreviations.
    const SHORTEST_NAMED: usize = 10;
    let is_one_word = value.trim_end_matches('=').bytes().all(|byte| is_in_word(&byte) || byte == b'.');
    if !is_one_word || value.starts_with(['.', '~']) || is_in_path(value, "", "") || is_public(value, "") {
        return false;
    }
    let has_random_part = parts(value)
        .any(|part| part.len() >= SHORTEST_NAMED && !is_hex(part) && lean(part) >= RANDOM_IF_NAMED);
    has_random_part || is_random(value) || is_uuid(value) || prefixed_hex(value, SHORTEST_NAMED_HEX).is_some()
}

pub(super) fn is_uuid(word: &str) -> bool {
    word.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && word.split('-').all(is_hex)
}

/// How many hexadecimal digits end a part, unless they are a number or a filler such as `aaaa`.
fn hex_ending(part: &str) -> usize {
    /// Sixteen random digits have fewer different ones about once in ten thousand times.
    const FEWEST_DIFFERENT: u32 = 6;
    let digits = &part[part.trim_end_matches(|c: char| c.is_ascii_hexdigit()).len()..];
    let seen = digits.chars().filter_map(|c| c.to_digit(16)).fold(0_u16, |seen, digit| seen | 1 << digit);
    let has_letter = seen >> 10 != 0;
    if has_letter && seen.count_ones() >= FEWEST_DIFFERENT { digits.len() } else { 0 }
}

/// A word's short prefix, and the hexadecimal digits after it if there are enough.
fn prefixed_hex(word: &str, shortest: usize) -> Option<(&str, &str)> {
    /// As in `sk-or-v1-`. With more words it is a name with a hash, such as a cache's key.
    const MAX_PREFIX_WORDS: usize = 3;
    let part = parts(word).find(|part| part.len() >= shortest && hex_ending(part) >= shortest)?;
    let digits = &part[part.len() - hex_ending(part)..];
    let (prefix, _) = word.split_once(digits)?;
    let prefix_words = parts(prefix).filter(|part| !is_hex(part)).count();
    (prefix_words <= MAX_PREFIX_WORDS && !word.contains('/')).then_some((prefix, digits))
}

/// Whether a word is a key in hexadecimal, and no commit id or checksum.
fn is_hex_key(word: &str, before: &str, after: &str) -> bool {
    let word = word.trim_matches(['-', '+', '_']);
    let Some((prefix, digits)) = prefixed_hex(word, SHORTEST_HEX) else { return false };
    // `md5sum` and its kin print two spaces and then the file.
    let is_listed = after.starts_with("  ") && !after.starts_with("  #");
    let is_cut = after.starts_with('…') || after.starts_with("...") || before.ends_with('…');
    if is_listed
        || is_cut
        || HEX_CALL_IDS.iter().any(|start| word.starts_with(start))
        || before.ends_with(['@', '#', '\\'])
    {
        return false;
    }
    if digits.len() == word.len() {
        let has_first_part =
            before.strip_suffix('.').is_some_and(|first| first.ends_with(char::is_alphanumeric));
        return has_first_part || !COMMIT_IDS.contains(&digits.len());
    }
    // People join a commit id to a name with a dash, and `git describe` with a `g`.
    let is_named_commit = digits.len() == COMMIT_IDS[0] && prefix.trim_end_matches('g').ends_with(['-', '+']);
    !is_named_commit && !words(prefix).any(|word| is_among(PUBLIC_LABELS, word))
}

fn is_in_address(before: &str) -> bool {
    /// Room for a scheme and a host.
    const HOST_ROOM: usize = 100;
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(HOST_ROOM))..];
    near.rsplit([' ', '\n', '"']).next().is_some_and(|start| start.contains("https://"))
}

fn is_file_name(after: &str) -> bool {
    /// As long as `.jsonl`.
    const LONGEST_EXTENSION: usize = 5;
    let extension = after.strip_prefix('.').unwrap_or_default().bytes().take(LONGEST_EXTENSION + 1);
    let extension: Vec<_> = extension.take_while(u8::is_ascii_alphanumeric).collect();
    (1..=LONGEST_EXTENSION).contains(&extension.len()) && extension[0].is_ascii_lowercase()
}

fn is_random(word: &str) -> bool {
    let (best, length) = best_stretch(word);
    if best < RANDOM {
        return false;
    }
    // Abbreviations look random too, but they are all capitals or all small, and come in short parts.
    let has_cases = |part: &str| part.contains(char::is_uppercase) && part.contains(char::is_lowercase);
    let is_unbroken = parts(word).any(|part| part.len() >= SHORTEST && !is_hex(part));
    // A name with a short random ending, as a temporary folder has, is no key.
    is_unbroken || length >= SHORTEST && parts(word).any(has_cases)
}

/// Whether a word with something random in it is a path or a file's name, and not base64 with slashes.
fn is_in_path(word: &str, before: &str, after: &str) -> bool {
    /// Base64 seldom has this many small letters between two slashes.
    const SHORTEST_FOLDER: usize = 3;
    let is_folder = |part: &&str| {
        part.len() >= SHORTEST_FOLDER
            && part.bytes().skip(1).all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte))
    };
    let folders = word.split('/').filter(is_folder).count();
    let starts_as_path = word.starts_with(['/', '~']) || before.ends_with(['.', '\\']);
    let is_base64 = word.contains('+') || after.starts_with('=');
    !is_base64 && (is_file_name(after) || folders + usize::from(starts_as_path) >= 2)
}
