//! The words of a question that say what it is about, and finding them in a text.

use rust_stemmers::{Algorithm, Stemmer};
use smem_base::text::{is_filler, words};
use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

use crate::terms;

pub(crate) const MAX_TERMS: usize = 32;
/// Beyond the usual fillers, these hold a sentence together.
const GRAMMAR: &str = "about actually after again all also am any been before being both could couldn d didn doesn don each \
    even ever get got had he her him his instead isn just ll m me more most my no not now off once one only other out \
    over own re really s same she some someone something still such t than them there these they those though through \
    too under until up us ve very wasn weren where while who whom would wouldn you your";
/// These ask for a memory, and seldom stand in it.
const ASKING: &str =
    "ask asked decide decided end ended rule said say settle settled stance tell told want wanted";
const ASKING_WEIGHT: f64 = 0.2;

struct Term {
    word: String,
    stem: String,
    weight: f64,
}

pub(crate) struct Question {
    terms: Vec<Term>,
    /// It asks what the user said.
    pub is_about_user: bool,
    stemmer: Stemmer,
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// In lower case and without accents.
fn folded(word: &str) -> String {
    match word.is_ascii() || word.starts_with(terms::is_unspaced) {
        true => word.to_ascii_lowercase(),
        false => word.nfd().filter(|sign| !is_combining_mark(*sign)).flat_map(char::to_lowercase).collect(),
    }
}

impl Question {
    pub(crate) fn new(text: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let forms = |run| {
            let parts = terms::parts(run);
            let whole = Some(run).filter(|run| parts.is_empty() || !run.starts_with(terms::is_unspaced));
            whole.into_iter().chain(parts).map(folded)
        };
        let is_telling = |word: &String| !is_filler(word) && !is_among(GRAMMAR, word);
        let has_telling = terms::runs(text).flat_map(forms).any(|word| is_telling(&word));
        let mut terms = Vec::<Term>::new();
        for name in text.split_whitespace() {
            let words: Vec<_> =
                terms::runs(name).flat_map(forms).filter(|word| !has_telling || is_telling(word)).collect();
            // The parts of a name such as `SHA-256` come together, and are not that many clues.
            let share = if name.is_ascii() { (words.len() as f64).sqrt().recip() } else { 1.0 };
            for word in words {
                let stem = stemmer.stem(&word).into_owned();
                let weight = if is_among(ASKING, &word) { ASKING_WEIGHT } else { share };
                if terms.len() < MAX_TERMS && terms.iter().all(|known| known.stem != stem) {
                    terms.push(Term { word, stem, weight });
                }
            }
        }
        let spaced = format!(" {} ", words(text).join(" "));
        let signs = [
            " did i ",
            " have i ",
            " i said ",
            " i told ",
            " i asked ",
            " user say ",
            " user said ",
            " user want ",
        ];
        // "What is my rule" asks for the user's words, and "why is my build slow" does not.
        let is_own = spaced.contains(" my ") && !spaced.starts_with(" why ") && !spaced.starts_with(" how ");
        let is_about_user = is_own || signs.iter().any(|sign| spaced.contains(sign));
        Self { terms, is_about_user, stemmer }
    }

    /// How much each term counts.
    pub(crate) fn weights(&self) -> impl Iterator<Item = f64> {
        self.terms.iter().map(|term| term.weight)
    }

    /// The FTS5 query for any of its words.
    pub(crate) fn any_word(&self) -> Option<String> {
        let quoted: Vec<_> = self.terms.iter().map(|term| format!("\"{}\"", term.word)).collect();
        (!quoted.is_empty()).then(|| quoted.join(" OR "))
    }

    fn term_of(&self, word: &str) -> Option<usize> {
        // Stemming is slow, and changes no more of a stem than its last letter.
        let may_be = |term: &Term| {
            let start = &term.stem.as_bytes()[..term.stem.len().saturating_sub(1).clamp(1, 4)];
            word.as_bytes().get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
        };
        if word.is_ascii() && !self.terms.iter().any(may_be) {
            return None;
        }
        let word = folded(word);
        let stem = self.stemmer.stem(&word);
        self.terms.iter().position(|term| term.stem == stem)
    }

    /// How often a text has each term.
    pub(crate) fn counts(&self, text: &str) -> [u8; MAX_TERMS] {
        let mut counts = [0u8; MAX_TERMS];
        let mut count = |word| {
            if let Some(at) = self.term_of(word) {
                counts[at] = counts[at].saturating_add(1);
            }
        };
        for run in terms::runs(text) {
            match run.starts_with(terms::is_unspaced) {
                true => run.split_inclusive(|_| true).for_each(&mut count),
                false => count(run),
            }
            terms::parts(run).into_iter().for_each(&mut count);
        }
        counts
    }

    /// The share of the question that a text has.
    pub(crate) fn share_in(&self, text: &str) -> f64 {
        let had = self.weights().zip(self.counts(text)).filter(|(_, count)| *count > 0);
        had.map(|(weight, _)| weight).sum::<f64>() / self.weights().sum::<f64>()
    }
}
