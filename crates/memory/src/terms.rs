//! The words that the index holds and that a query asks for. SQLite stems them; what it cannot do
//! is split identifiers or scripts that are written without spaces, or fold the letters of every script.

use std::borrow::Cow;

use smem_base::text::is_filler;
use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{ff66}'..='\u{ff9f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2ffff}')
}

/// A word in lower case and without accents. The index and every query go through this, so they agree.
pub(crate) fn folded(word: &str) -> String {
    if word.is_ascii() || word.starts_with(is_unspaced) {
        return word.to_ascii_lowercase();
    }
    // In the scripts of India a mark is a vowel, and tells one word from another.
    let is_accent = |sign: char| is_combining_mark(sign) && !('\u{900}'..='\u{dff}').contains(&sign);
    let letters = word.nfd().filter(|sign| !is_accent(*sign)).flat_map(char::to_lowercase);
    letters.map(|sign| if sign == 'ς' { 'σ' } else { sign }).collect()
}

/// The same, but for ASCII, which SQLite folds by itself.
fn for_sqlite(word: &str) -> Cow<'_, str> {
    if word.is_ascii() { word.into() } else { folded(word).into() }
}

/// Runs of letters and digits, each all in an unspaced script or all outside one.
pub(crate) fn runs(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !('\u{300}'..='\u{36f}').contains(&c));
    words.flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let first = is_unspaced(rest.chars().next()?);
            let run;
            (run, rest) = rest.split_at(rest.find(|c| is_unspaced(c) != first).unwrap_or(rest.len()));
            Some(run)
        })
    })
}

/// The parts of `parseHTTPHeader`, or each pair of neighbours in an unspaced run.
pub(crate) fn parts(run: &str) -> Vec<&str> {
    if run.bytes().skip(1).all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
        return Vec::new();
    }
    let chars: Vec<_> = run.char_indices().collect();
    if run.starts_with(is_unspaced) {
        return chars.windows(2).map(|pair| &run[pair[0].0..pair[1].0 + pair[1].1.len_utf8()]).collect();
    }
    let starts_word = |at: &usize| {
        chars[*at].1.is_uppercase()
            && (!chars[at - 1].1.is_uppercase()
                || chars.get(at + 1).is_some_and(|(_, next)| next.is_lowercase()))
    };
    let inner = (1..chars.len()).filter(starts_word).map(|at| chars[at].0);
    let cuts: Vec<_> = [0].into_iter().chain(inner).chain([run.len()]).collect();
    if cuts.len() > 2 { cuts.windows(2).map(|pair| &run[pair[0]..pair[1]]).collect() } else { Vec::new() }
}

/// Text as it is indexed: each word whole, and in its parts.
pub(crate) fn indexed(text: &str) -> String {
    let mut terms = String::with_capacity(text.len());
    for run in runs(text) {
        match run.starts_with(is_unspaced) {
            true => terms.extend(run.chars().flat_map(|c| [c, ' '])),
            false => terms.extend([&for_sqlite(run), " "]),
        }
        for part in parts(run) {
            terms.extend([&for_sqlite(part), " "]);
        }
    }
    terms
}

/// The FTS5 queries for all of the words and for any. Only quoted letters and digits get into them.
pub(crate) fn queries(text: &str) -> Option<[String; 2]> {
    let mut words: Vec<_> = runs(text).take(64).collect();
    if words.iter().any(|word| !is_filler(word)) {
        words.retain(|word| !is_filler(word));
    }
    let quoted = |word: &str| format!("\"{}\"", for_sqlite(word));
    let query = |joint: &str| {
        let term = |run: &&str| match Vec::from_iter(parts(run).into_iter().map(quoted)) {
            parts if parts.is_empty() => quoted(run),
            parts => format!(
                "({} OR ({}))",
                quoted(run),
                parts.join(if run.starts_with(is_unspaced) { joint } else { " AND " })
            ),
        };
        words.iter().map(term).collect::<Vec<_>>().join(joint)
    };
    (!words.is_empty()).then(|| [" AND ", " OR "].map(query))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_and_unspaced_scripts_are_split() {
        assert_eq!(
            indexed("parseHTTPHeader max_len 缓存键v2"),
            "parseHTTPHeader parse HTTP Header max len 缓 存 键 缓存 存键 v2 "
        );
        assert_eq!(queries("the \"lock\" NEAR(x*").unwrap()[0], "\"lock\" AND \"NEAR\" AND \"x\"");
    }
}
