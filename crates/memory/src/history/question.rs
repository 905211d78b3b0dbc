//! The words of a question that say what it is about, and finding them in a text.

use rust_stemmers::{Algorithm, Stemmer};
use smem_base::text::{is_filler, words};

use crate::terms::{self, folded};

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
/// Two stems are akin if one is the start of the other and has this many letters, as `auth` and `authentic` are.
const LEAST_AKIN: usize = 4;
/// What a word adds to a term's count. One that is only akin counts half.
pub(crate) const WHOLE_COUNT: u8 = 2;
const AKIN_COUNT: u8 = 1;

struct Term {
    word: String,
    stem: String,
    weight: f64,
    /// An answer need not have it: it only asks, or is another spelling.
    is_optional: bool,
}

pub(crate) struct Question {
    text: String,
    terms: Vec<Term>,
    /// It asks what the user said.
    pub is_about_user: bool,
    /// It asks for a reason.
    pub asks_why: bool,
    /// It is a sentence, and not a list of words of which any may do.
    pub is_sentence: bool,
    stemmer: Stemmer,
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn are_akin(one: &str, other: &str) -> bool {
    let opens = |short: &str, long: &str| long.starts_with(short) && short.chars().count() >= LEAST_AKIN;
    opens(one, other) || opens(other, one)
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
            // `re-authenticate` is also written as one word.
            let is_hyphenated = name.contains('-') && terms::runs(name).count() == 2 && !words.is_empty();
            let joined = is_hyphenated.then(|| terms::runs(name).map(folded).collect::<String>());
            let spellings =
                words.into_iter().map(|word| (word, false)).chain(joined.map(|word| (word, true)));
            for (word, is_joined) in spellings {
                let stem = stemmer.stem(&word).into_owned();
                let is_asking = is_among(ASKING, &word);
                let weight = if is_asking { ASKING_WEIGHT } else { share };
                if terms.len() < MAX_TERMS && terms.iter().all(|known| known.stem != stem) {
                    terms.push(Term { word, stem, weight, is_optional: is_asking || is_joined });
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
        let asks_why = [" why ", " cause ", " caused ", " reason "].iter().any(|sign| spaced.contains(sign));
        let is_sentence = text.contains(['?', '？']) || words(text).iter().any(|word| is_filler(word));
        Self { text: text.to_owned(), terms, is_about_user, asks_why, is_sentence, stemmer }
    }

    /// How much each term counts.
    pub(crate) fn weights(&self) -> impl Iterator<Item = f64> {
        self.terms.iter().map(|term| term.weight)
    }

    /// Each term's word, unless an answer need not have it.
    pub(crate) fn needed_words(&self) -> impl Iterator<Item = Option<&str>> {
        self.terms.iter().map(|term| (!term.is_optional).then_some(&*term.word))
    }

    /// A term's word as the question spells it.
    pub(crate) fn as_typed(&self, word: &str) -> String {
        terms::runs(&self.text).find(|run| folded(run) == word).unwrap_or(word).to_owned()
    }

    /// The FTS5 query for any of its words.
    pub(crate) fn any_word(&self) -> Option<String> {
        let quoted = |Term { word, .. }: &Term| {
            // Only English is stemmed, so a word of another script may have any ending.
            let is_open = !word.is_ascii() && word.chars().count() >= LEAST_AKIN;
            format!("\"{word}\"{}", if is_open { "*" } else { "" })
        };
        let quoted: Vec<_> = self.terms.iter().map(quoted).collect();
        (!quoted.is_empty()).then(|| quoted.join(" OR "))
    }

    fn count(&self, word: &str, counts: &mut [u8; MAX_TERMS]) {
        // Stemming is slow, and changes no more of a stem than its last letter.
        let may_be = |term: &Term| {
            let start = &term.stem.as_bytes()[..term.stem.len().saturating_sub(1).clamp(1, 4)];
            word.as_bytes().get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
        };
        if word.is_ascii() && !self.terms.iter().any(may_be) {
            return;
        }
        let word = folded(word);
        let stem = self.stemmer.stem(&word);
        for (term, count) in self.terms.iter().zip(counts) {
            if term.stem == stem {
                *count = count.saturating_add(WHOLE_COUNT);
            } else if are_akin(&term.stem, &stem) {
                *count = count.saturating_add(AKIN_COUNT);
            }
        }
    }

    /// How often a text has each term, in units of which a word gives [`WHOLE_COUNT`].
    pub(crate) fn counts(&self, text: &str) -> [u8; MAX_TERMS] {
        let mut counts = [0u8; MAX_TERMS];
        let mut count = |word| self.count(word, &mut counts);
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
