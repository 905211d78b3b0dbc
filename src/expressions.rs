//! Many regular expressions at the start-up cost of a few.
//!
//! Compiling every secret rule and cause rule takes longer than most commands do. Each expression
//! is instead reduced to words that any match must contain, and is compiled when one turns up.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

/// The most memory that one compiled expression may take. Teams write expressions too.
const SIZE_LIMIT: usize = 4 << 20;

/// Compiles one expression within the size limit. The error is one line.
pub fn compile(expression: &str) -> Result<Regex, String> {
    RegexBuilder::new(expression).size_limit(SIZE_LIMIT).build().map_err(|error| {
        let text = error.to_string();
        text.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
    })
}

pub struct ExpressionSet {
    expressions: Vec<(String, OnceLock<Option<Regex>>)>,
    words: Vec<Vec<u8>>,
    /// A search that is quick to build, and one that is quick to run once much text has come.
    small: AhoCorasick,
    fast: OnceLock<AhoCorasick>,
    searched: AtomicUsize,
    /// For each word, the expression that needs it.
    owners: Vec<usize>,
    /// Expressions with no required word, tried on every text.
    always: Vec<usize>,
}

impl ExpressionSet {
    /// An invalid expression never matches; check those of users with [`compile`] first.
    pub fn new(sources: impl IntoIterator<Item = String>) -> Self {
        let expressions: Vec<_> = sources.into_iter().map(|source| (source, OnceLock::new())).collect();
        let (mut words, mut owners, mut always) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (source, _)) in expressions.iter().enumerate() {
            match words_of(source) {
                Some(required) => {
                    owners.extend(std::iter::repeat_n(index, required.len()));
                    words.extend(required);
                }
                None => always.push(index),
            }
        }
        let small = search_for(&words, AhoCorasickKind::NoncontiguousNFA);
        Self {
            expressions,
            words,
            small,
            fast: OnceLock::new(),
            searched: AtomicUsize::new(0),
            owners,
            always,
        }
    }

    fn search(&self, text: &str) -> &AhoCorasick {
        /// Building the fast search costs about as much as this many bytes save, for each word.
        const BYTES_PER_WORD: usize = 1000;
        self.fast.get().unwrap_or_else(|| {
            let is_worth_it =
                self.searched.fetch_add(text.len(), Ordering::Relaxed) > BYTES_PER_WORD * self.words.len();
            if is_worth_it {
                self.fast.get_or_init(|| search_for(&self.words, AhoCorasickKind::DFA))
            } else {
                &self.small
            }
        })
    }

    /// The expressions that might match `text`, in their given order.
    pub fn candidates(&self, text: &str) -> impl Iterator<Item = (usize, &Regex)> + use<'_> {
        let mut found = self.always.clone();
        for word in self.search(text).find_overlapping_iter(text) {
            let owner = self.owners[word.pattern()];
            if !found.contains(&owner) {
                found.push(owner);
            }
        }
        found.sort_unstable();
        found.into_iter().filter_map(|index| {
            let (source, compiled) = &self.expressions[index];
            Some((index, compiled.get_or_init(|| compile(source).ok()).as_ref()?))
        })
    }
}

/// Words of which any match of an expression holds one, in some letter case.
pub fn words_of(source: &str) -> Option<Vec<Vec<u8>>> {
    // Without the flag, letters stay literals.
    required_words(&regex_syntax::parse(&source.replace("(?i)", "")).ok()?)
}

fn search_for(words: &[Vec<u8>], kind: AhoCorasickKind) -> AhoCorasick {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(kind))
        .build(words)
        .expect("the words are short")
}

/// Words of which every match holds at least one, choosing the longest on offer.
fn required_words(hir: &Hir) -> Option<Vec<Vec<u8>>> {
    /// Longer words filter no better, and make the search table larger.
    const ENOUGH: usize = 14;
    match hir.kind() {
        HirKind::Literal(literal) => {
            let word = &literal.0[..literal.0.len().min(ENOUGH)];
            word.is_ascii().then(|| vec![word.to_vec()])
        }
        HirKind::Capture(group) => required_words(&group.sub),
        HirKind::Repetition(repeat) if repeat.min > 0 => required_words(&repeat.sub),
        HirKind::Concat(parts) => {
            parts.iter().filter_map(required_words).max_by_key(|words| words.iter().map(Vec::len).min())
        }
        HirKind::Alternation(choices) => {
            choices.iter().map(required_words).collect::<Option<Vec<_>>>().map(|all| all.concat())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filtering_never_loses_a_match() {
        let sources = [r"(?i)no such (file|host)", r"^(?:ab|cd)+\d", r"(maybe)?\d{3}", "(?i)ÉCHEC", "("];
        let set = ExpressionSet::new(sources.map(String::from));
        for (text, expected) in
            [("NO SUCH HOST", Some(0)), ("cd1", Some(1)), ("404", Some(2)), ("échec", Some(3)), ("(", None)]
        {
            let found = set.candidates(text).find(|(_, regex)| regex.is_match(text));
            assert_eq!(found.map(|(index, _)| index), expected, "{text}");
        }
    }
}
