//! The words that the index holds and that a query asks for. SQLite stems them; what it cannot do
//! is split identifiers, or scripts that are written without spaces.

use smem_base::text::is_filler;

pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2ffff}')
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
            false => terms.extend([run, " "]),
        }
        terms.extend(parts(run).into_iter().flat_map(|part| [part, " "]));
    }
    terms
}

/// The FTS5 queries for all of the words and for any. Only quoted letters and digits get into them.
pub(crate) fn queries(text: &str) -> Option<[String; 2]> {
    let mut words: Vec<_> = runs(text).take(64).collect();
    if words.iter().any(|word| !is_filler(word)) {
        words.retain(|word| !is_filler(word));
    }
    let query = |joint: &str| {
        let term = |run: &&str| match parts(run).iter().map(|part| format!("\"{part}\"")).collect::<Vec<_>>()
        {
            parts if parts.is_empty() => format!("\"{run}\""),
            parts => format!(
                "(\"{run}\" OR ({}))",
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
