//! Many regular expressions at the start-up cost of a few.
//!
//! Compiling every secret rule and cause rule takes longer than most commands do. Each expression
//! is instead reduced to words that any match must contain, and is compiled when one turns up.
//!
//! `regex::RegexSet` is no substitute. With the 141 cause expressions, in an unoptimised build, it took
//! 60 ms to build against 23 ms, and 8 times as long in all to search 42 KB line by line. It also gives
//! no captures, and no words that the hook's table could store.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

/// The most memory that one compiled expression may take. Teams write expressions too.
const SIZE_LIMIT: usize = 4 << 20;

/// The longest expression, in bytes.
const MAX_LENGTH: usize = 4000;

fn last_line(error: impl ToString) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

fn check_length(expression: &str) -> Result<(), String> {
    if expression.len() > MAX_LENGTH { Err(format!("it is longer than {MAX_LENGTH} bytes")) } else { Ok(()) }
}

/// Whether a valid expression can match the empty text. This is far quicker than compiling it.
pub fn may_be_empty(expression: &str) -> Result<bool, String> {
    check_length(expression)?;
    Ok(regex_syntax::parse(expression).map_err(last_line)?.properties().minimum_len() == Some(0))
}

/// Compiles one expression within the limits. The error is one line.
pub fn compile(expression: &str) -> Result<Regex, String> {
    check_length(expression)?;
    RegexBuilder::new(expression).size_limit(SIZE_LIMIT).build().map_err(last_line)
}

/// Says which expression is at fault, and why.
pub fn fault(expression: &str, cause: &str) -> String {
    format!("`{}` is no valid expression: {cause}", crate::text::clip(expression, 200))
}

/// An expression that is compiled when it is first needed. An invalid one never matches.
pub struct Lazy(String, OnceLock<Option<Regex>>);

impl Lazy {
    pub fn new(source: impl Into<String>) -> Self {
        Self(source.into(), OnceLock::new())
    }

    fn get(&self) -> Option<&Regex> {
        self.1.get_or_init(|| compile(&self.0).ok()).as_ref()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.get().is_some_and(|regex| regex.is_match(text))
    }

    pub fn matches_a_line(&self, text: &str) -> bool {
        text.lines().any(|line| self.is_match(line))
    }
}

pub struct ExpressionSet {
    expressions: Vec<Lazy>,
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
        let expressions: Vec<_> = sources.into_iter().map(Lazy::new).collect();
        let (mut words, mut owners, mut always) = (Vec::new(), Vec::new(), Vec::new());
        for (index, Lazy(source, _)) in expressions.iter().enumerate() {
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

    /// The places of the expressions that might match `text`, in order.
    pub fn places(&self, text: &str) -> Vec<usize> {
        let mut found = self.always.clone();
        for word in self.search(text).find_overlapping_iter(text) {
            let owner = self.owners[word.pattern()];
            if !found.contains(&owner) {
                found.push(owner);
            }
        }
        found.sort_unstable();
        found
    }

    /// The same, each with its expression.
    pub fn candidates(&self, text: &str) -> impl Iterator<Item = (usize, &Regex)> + use<'_> {
        self.places(text).into_iter().filter_map(|index| Some((index, self.expressions[index].get()?)))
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
