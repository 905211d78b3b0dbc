//! Scoring passages: BM25, in which the words of a passage's neighbours count too, since an answer seldom
//! repeats the words of the question that it answers.

use std::ops::Range;

use smem_base::text::file_name;
use smem_sessions::{Said, Speaker};

use super::question::{MAX_TERMS, Question};
use crate::passages;

/// How much a passage's length counts against it.
const LENGTH_WEIGHT: f64 = 0.6;
/// The words of this many passages on each side count as its own, less with each step away.
const NEAR: usize = 3;
const NEAR_WEIGHT: f64 = 0.5;
/// This many on each side say what the talk is about, which is scored apart.
const WIDE: usize = 12;
const WIDE_WEIGHT: f64 = 0.5;
/// A passage answers nothing unless it and its neighbours have this share of the question.
const LEAST_SHARE: f64 = 0.25;
/// In bytes. A user's longer message is mostly pasted, and an agent's shorter one is a remark.
const LONGEST_TYPED: usize = 2500;
const SHORTEST_REPORT: usize = 160;

/// A passage, and how often it has each term.
pub(crate) struct Place {
    pub message: usize,
    pub range: Range<usize>,
    counts: [u8; MAX_TERMS],
    pub score: f64,
}

/// The passages of some of a transcript's messages.
pub(crate) fn places(messages: &[Said], wanted: impl Fn(usize) -> bool, question: &Question) -> Vec<Place> {
    let mut places = Vec::new();
    for (message, said) in messages.iter().enumerate().filter(|(at, _)| wanted(*at)) {
        places.extend(passages::split(&said.text).into_iter().map(|range| Place {
            message,
            counts: question.counts(&said.text[range.clone()]),
            range,
            score: 0.0,
        }));
    }
    places
}

/// What all the passages that were read have in common.
pub(crate) struct Scale {
    /// Each term's weight, which is higher for a rare one.
    weights: Vec<f64>,
    usual_length: f64,
    is_about_user: bool,
}

impl Scale {
    pub(crate) fn of<'a>(places: impl Iterator<Item = &'a Place>, question: &Question) -> Self {
        let mut all = 0.0;
        let mut bytes = 0.0;
        let mut having = [0.0; MAX_TERMS];
        for place in places {
            all += 1.0;
            bytes += place.range.len() as f64;
            having.iter_mut().zip(place.counts).for_each(|(sum, count)| *sum += f64::from(count.min(1)));
        }
        // A word that nobody said tells no passage from another.
        let rarity =
            |having: f64| if having > 0.0 { ((all - having + 0.5) / (having + 0.5)).ln_1p() } else { 0.0 };
        Self {
            weights: question.weights().zip(having).map(|(weight, having)| weight * rarity(having)).collect(),
            usual_length: bytes / all,
            is_about_user: question.is_about_user,
        }
    }

    fn speaker_weight(&self, messages: &[Said], at: usize) -> f64 {
        let said = &messages[at];
        let goes_on = messages.get(at + 1).is_some_and(|next| next.by == Speaker::Agent);
        match said.by {
            Speaker::User if said.text.len() > LONGEST_TYPED => 0.8,
            Speaker::User if self.is_about_user => 1.8,
            // What was planned may not be what was done.
            Speaker::Plan => 0.8,
            // A word in passing, between two calls.
            Speaker::Agent if said.text.len() < SHORTEST_REPORT && goes_on => 0.8,
            Speaker::User | Speaker::Agent | Speaker::Note => 1.0,
            Speaker::Review => 0.0,
        }
    }

    /// Scores the passages of one transcript.
    pub(crate) fn score(&self, places: &mut [Place], messages: &[Said]) {
        let mut shares = vec![0.0; places.len()];
        let saturated = |count: f64| 2.0 * count / (count + 1.0);
        for (term, weight) in self.weights.iter().enumerate() {
            let mut near = vec![0.0; places.len()];
            let mut wide = vec![0.0; places.len()];
            for (at, place) in places.iter().enumerate().filter(|(_, place)| place.counts[term] > 0) {
                let length =
                    1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * place.range.len() as f64 / self.usual_length;
                let count = f64::from(place.counts[term]) / length;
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
                place.score += weight * (saturated(near[at]) + WIDE_WEIGHT * saturated(wide[at]));
                shares[at] += if near[at] > 0.0 { *weight } else { 0.0 };
            }
        }
        // Of one or two keywords, a passage must have one itself.
        let least = LEAST_SHARE * self.weights.iter().sum::<f64>();
        let is_short = self.weights.len() <= 2;
        for (place, share) in places.iter_mut().zip(shares) {
            let is_answer = share > 0.0 && share >= least && !(is_short && place.counts == [0; MAX_TERMS]);
            place.score *= if is_answer { self.speaker_weight(messages, place.message) } else { 0.0 };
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
