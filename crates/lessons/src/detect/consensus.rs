//! The words that many lines have in common.

use std::collections::{BTreeSet, HashMap};

use smem_base::redact::{BLANK, for_sharing, without_values};

/// More lines than this add nothing to a sample.
const MAX_LINES: usize = 100;
const MAX_WORDS: usize = 40;

/// The most typical of some lines, with a blank for each word that few of the lines like it have,
/// and for what may not be shared.
pub(super) fn consensus<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines: Vec<Vec<_>> =
        lines.take(MAX_LINES).map(|line| line.split_whitespace().take(MAX_WORDS).collect()).collect();
    let counts = |lines: &[&Vec<&'a str>]| {
        let mut counts = HashMap::<&str, usize>::new();
        lines
            .iter()
            .flat_map(|line| BTreeSet::from_iter(*line))
            .for_each(|word| *counts.entry(word).or_default() += 1);
        counts
    };
    let overall = counts(&Vec::from_iter(&lines));
    let typicality =
        |line: &&Vec<&str>| 100 * line.iter().map(|word| overall[word]).sum::<usize>() / (line.len() + 2);
    let Some(typical) = lines.iter().rev().max_by_key(typicality) else { return String::new() };
    let is_alike = |line: &&Vec<&str>| {
        5 * typical.iter().filter(|word| line.contains(word)).count() >= 2 * typical.len()
    };
    let alike: Vec<_> = lines.iter().filter(is_alike).collect();
    let among_alike = counts(&alike);
    let is_kept = |word: &str| {
        let is_place = word.trim_start_matches(['\'', '"', '[', '(', '`']).starts_with(['/', '~']);
        let is_private = word.contains(['.', '@', '/']) || word.contains(|c: char| c.is_ascii_digit());
        3 * among_alike[word] > 2 * alike.len()
            && !is_place
            && (!is_private || without_values(&for_sharing(word)) == word)
    };
    let mut words: Vec<_> = typical.iter().map(|word| if is_kept(word) { *word } else { BLANK }).collect();
    words.dedup_by(|a, b| *a == BLANK && [BLANK, ":"].contains(b) || *a == ":" && *b == BLANK);
    words.join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_varies_is_blanked_and_an_odd_line_is_outvoted() {
        let lines = [
            "use of os.Exit in a, 3 times",
            "use of os.Exit in b, 4 times",
            "something else",
            "/x: use of os.Exit in c, 5 times",
        ];
        assert_eq!(super::consensus(lines.into_iter()), "use of os.Exit in … times");
    }
}
