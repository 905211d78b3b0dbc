//! Finding text that a program printed as numbers: `[103, 104]`, `0x67, 0x68`, `<Buffer 67 68>` or `\x67\x68`.

use std::ops::Range;

/// No credential is shorter.
const SHORTEST: usize = 8;

/// Whether a text has a long enough stretch of digits and of what stands between numbers. Any such stretch
/// covers a byte in every twenty, so only those are looked at first.
fn may_hold_array(text: &[u8]) -> bool {
    let fits = |byte: &&u8| {
        byte.is_ascii_hexdigit()
            || matches!(
                byte,
                b'x' | b',' | b' ' | b'\t' | b'\r' | b'\n' | b'\\' | b']' | b'}' | b')' | b'>' | b';'
            )
    };
    let mut at = 0;
    while at < text.len() {
        let (before, after) = (text[..at].iter().rev().take_while(fits), text[at..].iter().take_while(fits));
        if before.chain(after.clone()).filter(|byte| byte.is_ascii_hexdigit()).count() >= 2 * SHORTEST {
            return true;
        }
        at += after.count().max(20);
    }
    false
}

/// Each run of small numbers, with what it spells in decimal, and again in hexadecimal.
pub(super) fn spelled(text: &str) -> Vec<(Range<usize>, String)> {
    let mut found = Vec::new();
    if !may_hold_array(text.as_bytes()) {
        return found;
    }
    let mut close = |run: &mut Vec<(Range<usize>, &str)>| {
        if let [(first, _), .., (last, _)] = &run[..]
            && run.len() >= SHORTEST
        {
            let read = |radix| {
                run.iter()
                    .map(|(_, digits)| u8::from_str_radix(digits, radix).map_or(' ', char::from))
                    .collect()
            };
            found.extend([10, 16].map(|radix| (first.start..last.end, read(radix))));
        }
        run.clear();
    };
    let (mut run, mut start) = (Vec::new(), 0);
    for word in text.split([',', ' ', '\t', '\r', '\n', '\\']) {
        // The first and the last number touch what is around the array.
        let inner =
            word.rsplit(['[', '{', '(', '=', '"', '\'']).find(|part| !part.is_empty()).unwrap_or_default();
        let number = inner.split([']', '}', ')', '>', ';']).next().unwrap_or_default();
        let digits = number.trim_start_matches("0x").trim_start_matches('x');
        if (2..=3).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let at = start + word.rfind(inner).unwrap_or(0);
            if at > start {
                close(&mut run);
            }
            run.push((at..at + number.len(), digits));
        } else if !word.is_empty() {
            close(&mut run);
        }
        start += word.len() + 1;
    }
    close(&mut run);
    found
}
