//! Scoring passages. An answer seldom repeats the words of the question that it answers, so BM25 is taken over widening
//! circles: the passage, its neighbours, its turn, the prompt that it replies to, and the best passage of its session.

use std::ops::Range;

use smem_base::text::file_name;
use smem_sessions::{Said, Speaker};

use super::question::{MAX_TERMS, Question, WHOLE_COUNT};
use crate::passages;

/// How much a passage's length counts against it.
const LENGTH_WEIGHT: f64 = 0.6;
/// The words of this many passages on each side count as its own, less with each step away.
const NEAR: usize = 3;
const NEAR_WEIGHT: f64 = 0.5;
/// This many on each side say what the talk is about, which is scored apart.
const WIDE: usize = 12;
/// Each wider circle counts half as much as the passage and its neighbours do.
const CIRCLE_WEIGHT: f64 = 0.5;
/// BM25's usual weight for the length of a whole document, which a turn is.
const TURN_LENGTH_WEIGHT: f64 = 0.75;
/// A reply answers in its first passages: the one at this place gains half as much from the prompt as the first.
const REPLY_HALVES_AT: f64 = 4.0;
/// Asked why, a passage that has one of these words counts this much more.
const REASONS: &[&str] = &[
    "because",
    "cause",
    "caused",
    "causes",
    "causing",
    "reason",
    "due to",
    "so that",
    "the issue",
    "the problem",
    "the bug",
];
const REASON_WEIGHT: f64 = 1.25;
/// A passage answers nothing unless it and its neighbours have this share of the question.
const LEAST_SHARE: f64 = 0.25;
/// Nothing fits a sentence unless some passage has more than [`LEAST_SHARE`] of it, and some passage with its neighbours more than this.
const LEAST_NEAR_SHARE: f64 = 0.34;
/// The fit is loose unless some passage has this share, and the words that nobody said have at most that.
const CLOSE_SHARE: f64 = 0.4;
const MOST_MISSING: f64 = 0.34;
/// In bytes. A user's longer message is mostly pasted, and an agent's shorter one is a remark.
const LONGEST_TYPED: usize = 2500;
const SHORTEST_REPORT: usize = 160;

/// A passage, and how often it has each term.
pub(crate) struct Place {
    pub message: usize,
    pub range: Range<usize>,
    /// How many of the user's messages the transcript has up to here.
    turn: usize,
    counts: [u8; MAX_TERMS],
    /// The weight of the terms that it has, and of those that it or its neighbours have.
    own_weight: f64,
    near_weight: f64,
    pub score: f64,
}

impl Place {
    fn count(&self, term: usize) -> f64 {
        f64::from(self.counts[term]) / f64::from(WHOLE_COUNT)
    }
}

/// How much of a question the best passages have.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fit {
    #[default]
    Close,
    Loose,
    Nothing,
}

fn saturated(count: f64) -> f64 {
    2.0 * count / (count + 1.0)
}

fn is_same_turn(one: &Place, other: &Place) -> bool {
    one.turn == other.turn
}

fn bytes(places: &[Place]) -> f64 {
    places.iter().map(|place| place.range.len()).sum::<usize>() as f64
}

/// Whether the agent said more before the user did.
fn goes_on(messages: &[Said], at: usize) -> bool {
    messages.get(at + 1).is_some_and(|next| next.by == Speaker::Agent)
}

fn gives_reason(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let is_whole = |(at, sign): (usize, &str)| {
        !lower[..at].ends_with(char::is_alphabetic)
            && !lower[at + sign.len()..].starts_with(char::is_alphabetic)
    };
    REASONS.iter().any(|sign| lower.match_indices(sign).any(is_whole))
}

/// The passages of some of a transcript's messages.
pub(crate) fn places(messages: &[Said], wanted: impl Fn(usize) -> bool, question: &Question) -> Vec<Place> {
    let mut places = Vec::new();
    let mut turn = 0;
    for (message, said) in messages.iter().enumerate() {
        turn += usize::from(said.by == Speaker::User);
        if !wanted(message) {
            continue;
        }
        places.extend(passages::split(&said.text).into_iter().map(|range| Place {
            message,
            counts: question.counts(&said.text[range.clone()]),
            range,
            turn,
            own_weight: 0.0,
            near_weight: 0.0,
            score: 0.0,
        }));
    }
    places
}

/// What all the passages that were read have in common.
pub(crate) struct Scale<'q> {
    question: &'q Question,
    /// Each term's weight, which is higher for a rare one.
    weights: Vec<f64>,
    usual_length: f64,
    usual_turn_length: f64,
}

impl<'q> Scale<'q> {
    /// `read` has the passages of each transcript.
    pub(crate) fn of(read: &[&[Place]], question: &'q Question) -> Self {
        let all = read.iter().map(|places| places.len()).sum::<usize>() as f64;
        let turns = read.iter().flat_map(|places| places.chunk_by(is_same_turn)).count() as f64;
        let bytes: f64 = read.iter().map(|places| bytes(places)).sum();
        let mut having = [0.0; MAX_TERMS];
        for place in read.iter().copied().flatten() {
            having.iter_mut().enumerate().for_each(|(term, sum)| *sum += place.count(term).min(1.0));
        }
        // A word that nobody said tells no passage from another.
        let rarity =
            |having: f64| if having > 0.0 { ((all - having + 0.5) / (having + 0.5)).ln_1p() } else { 0.0 };
        Self {
            weights: question.weights().zip(having).map(|(weight, having)| weight * rarity(having)).collect(),
            usual_length: bytes / all,
            usual_turn_length: bytes / turns,
            question,
        }
    }

    fn speaker_weight(&self, messages: &[Said], place: &Place) -> f64 {
        let said = &messages[place.message];
        match said.by {
            Speaker::User if said.text.len() > LONGEST_TYPED => 0.8,
            // "Yes, do that" says nothing by itself.
            Speaker::User if said.text.len() < passages::SHORTEST && place.own_weight == 0.0 => 0.8,
            Speaker::User if self.question.is_about_user => 1.8,
            // What was planned may not be what was done.
            Speaker::Plan => 0.8,
            // A word in passing, between two calls.
            Speaker::Agent if said.text.len() < SHORTEST_REPORT && goes_on(messages, place.message) => 0.8,
            Speaker::User | Speaker::Agent | Speaker::Note => 1.0,
            Speaker::Review => 0.0,
        }
    }

    fn length(&self, place: &Place) -> f64 {
        1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * place.range.len() as f64 / self.usual_length
    }

    /// Adds what each passage and those around it have of the question.
    fn add_neighbours(&self, places: &mut [Place]) {
        for (term, weight) in self.weights.iter().enumerate() {
            let mut near = vec![0.0; places.len()];
            let mut wide = vec![0.0; places.len()];
            for (at, place) in places.iter().enumerate().filter(|(_, place)| place.counts[term] > 0) {
                let count = place.count(term) / self.length(place);
                for other in at.saturating_sub(WIDE)..places.len().min(at + WIDE + 1) {
                    let in_message = if places[other].message == place.message { 1.0 } else { 0.6 };
                    wide[other] += count;
                    near[other] += match at.abs_diff(other) {
                        0 => count,
                        steps @ ..=NEAR => count * in_message * NEAR_WEIGHT / steps as f64,
                        _ => 0.0,
                    };
                }
            }
            for (at, place) in places.iter_mut().enumerate() {
                place.score += weight * (saturated(near[at]) + CIRCLE_WEIGHT * saturated(wide[at]));
                place.own_weight += if place.counts[term] > 0 { *weight } else { 0.0 };
                place.near_weight += if near[at] > 0.0 { *weight } else { 0.0 };
            }
        }
    }

    /// BM25 of some passages as one text, whose length is `length` times the usual.
    fn bm25(&self, places: &[Place], length: f64) -> f64 {
        let count = |term| places.iter().map(|place| place.count(term)).sum::<f64>();
        self.weights.iter().enumerate().map(|(term, weight)| weight * saturated(count(term) / length)).sum()
    }

    /// Adds what a whole turn has of the question, and to the agent's replies what its prompt has.
    fn add_turn(&self, turn: &mut [Place], messages: &[Said]) {
        let length = 1.0 - TURN_LENGTH_WEIGHT + TURN_LENGTH_WEIGHT * bytes(turn) / self.usual_turn_length;
        let whole = self.bm25(turn, length);
        let prompt = turn.iter().filter(|place| messages[place.message].by == Speaker::User);
        let asked = prompt.map(|place| self.bm25(std::slice::from_ref(place), self.length(place)));
        // Keywords ask for the places that have them, and a sentence for an answer.
        let asked = if self.question.is_sentence { asked.fold(0.0, f64::max) } else { 0.0 };
        for message in turn.chunk_by_mut(|one, other| one.message == other.message) {
            let at = message[0].message;
            // The turn's last message is its conclusion.
            let as_reply = match messages[at].by {
                Speaker::Agent if goes_on(messages, at) => asked / 2.0,
                Speaker::Agent => asked,
                _ => 0.0,
            };
            for (number, place) in message.iter_mut().enumerate() {
                place.score += CIRCLE_WEIGHT * (whole + as_reply / (1.0 + number as f64 / REPLY_HALVES_AT));
            }
        }
    }

    /// Scores the passages of one transcript.
    pub(crate) fn score(&self, places: &mut [Place], messages: &[Said]) {
        self.add_neighbours(places);
        places.chunk_by_mut(is_same_turn).for_each(|turn| self.add_turn(turn, messages));
        let best = places.iter().map(|place| place.score).fold(0.0, f64::max);
        let least = LEAST_SHARE * self.weights.iter().sum::<f64>();
        let is_keyword = self.weights.len() <= 2 && !self.question.is_sentence;
        for turn in places.chunk_by_mut(is_same_turn) {
            let is_prompt = |place: &&Place| messages[place.message].by == Speaker::User;
            let asked = turn.iter().filter(is_prompt).map(|place| place.own_weight).fold(0.0, f64::max);
            for place in turn {
                let said = &messages[place.message];
                // However long a turn took, its conclusion is near its prompt.
                let is_conclusion = said.by == Speaker::Agent && !goes_on(messages, place.message);
                let has = if is_conclusion { place.near_weight.max(asked) } else { place.near_weight };
                // Of one or two keywords, a passage must have one itself.
                if has == 0.0 || has < least || is_keyword && place.own_weight == 0.0 {
                    place.score = 0.0;
                    continue;
                }
                place.score += CIRCLE_WEIGHT * best;
                place.score *= self.speaker_weight(messages, place);
                if self.question.asks_why && gives_reason(&said.text[place.range.clone()]) {
                    place.score *= REASON_WEIGHT;
                }
            }
        }
    }

    /// The question's words that no passage has, each with its weight in the question.
    pub(crate) fn missing(&self) -> impl Iterator<Item = (&'q str, f64)> {
        let terms = self.question.needed_words().zip(self.question.weights()).zip(&self.weights);
        terms.filter(|(_, found)| **found == 0.0).filter_map(|((word, weight), _)| Some((word?, weight)))
    }

    /// How well some scored passages fit. A word that nobody said counts as much as the rarest that somebody did.
    pub(crate) fn fit<'a>(&self, places: impl Iterator<Item = &'a Place> + Clone) -> Fit {
        let rarest = self.weights.iter().copied().fold(0.0, f64::max);
        let missing: f64 = self.missing().map(|(_, weight)| weight * rarest).sum();
        let whole = self.weights.iter().sum::<f64>() + missing;
        let own = places.clone().map(|place| place.own_weight).fold(0.0, f64::max);
        let near = places.map(|place| place.near_weight).fold(0.0, f64::max);
        let is_far = own <= LEAST_SHARE * whole || near <= LEAST_NEAR_SHARE * whole;
        if near == 0.0 || is_far && self.question.is_sentence {
            Fit::Nothing
        } else if own < CLOSE_SHARE * whole || missing > MOST_MISSING * whole {
            Fit::Loose
        } else {
            Fit::Close
        }
    }
}

/// Whether two spellings of a path can mean one file: one is the end of the other.
fn is_same_file(one: &str, other: &str) -> bool {
    let parts = |path| str::rsplit(path, ['/', '\\']).filter(|part| !["", "."].contains(part));
    file_name(one) == file_name(other) && parts(one).zip(parts(other)).all(|(own, other)| own == other)
}

/// Weighs one transcript's passages by what they have to do with a file. With no question, that is their score.
pub(crate) fn weigh_for_file(places: &mut [Place], messages: &[Said], file: &str, has_question: bool) {
    let edits = |said: &Said| said.edited.iter().any(|path| is_same_file(path, file));
    let in_session = if messages.iter().any(edits) { 0.5 } else { 0.0 };
    for place in places {
        let said = &messages[place.message];
        let later = messages.get(place.message + 1);
        let text = &said.text[place.range.clone()];
        let words = text.split(|sign: char| !sign.is_alphanumeric() && !"/\\._-".contains(sign));
        let paths: Vec<_> = words
            .map(|word| word.trim_end_matches('.'))
            .filter(|word| word.contains(['.', '/']) || *word == file)
            .collect();
        let names_it = paths.iter().any(|path| is_same_file(path, file));
        let mut turn = messages[..=place.message].iter().rev().take_while(|said| said.by == Speaker::Agent);
        let is_report = said.by == Speaker::Agent && later.is_none_or(|next| next.by != Speaker::Agent);
        let weight = match names_it {
            // A list of files says little about any one.
            true => {
                let closeness = 1.0 + in_session + if is_report { 0.5 } else { 0.0 };
                let fullness = (text.len() as f64 / SHORTEST_REPORT as f64).min(1.0);
                closeness * fullness / (paths.len() as f64).max(3.0) * 3.0
            }
            false if is_report && (has_question || place.range.start == 0) && turn.any(edits) => 1.0,
            false if has_question => in_session,
            false => 0.0,
        };
        let by_speaker = if said.by == Speaker::Plan { 0.7 } else { 1.0 };
        place.score = weight * if has_question { place.score } else { by_speaker };
    }
}
