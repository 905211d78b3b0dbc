//! What users keep telling their agents when they stop them.

use std::collections::{BTreeMap, BTreeSet};

use smem_base::redact::for_sharing;
use smem_base::text::{clip_words, one_line, slug};
use smem_ledger::{Matcher, Polarity};

use super::candidate::{Candidate, Example, Fix};
use super::findings::Correction;
use super::tally::{self, Sighting, Transcript};

/// Longer text is a new task, not a correction.
const MAX_WORDS: usize = 30;
/// Nothing shows whether a correction worked, so it ranks below a fault seen as often.
const WEIGHT: f64 = 0.6;
/// Words that carry no instruction, those that only send the agent on among them.
#[rustfmt::skip]
const SMALL_TALK: &[&str] = &[
    "a", "actually", "again", "ahead", "an", "and", "are", "at", "be", "but", "can", "carry", "continue", "do", "for", "go", "going", "here",
    "hmm", "i", "in", "is", "it", "just", "keep", "let", "me", "no", "now", "of", "oh", "ok", "okay", "on", "please", "proceed", "repo",
    "resume", "retry", "s", "so", "sorry", "stop", "thanks", "that", "the", "this", "to", "try", "us", "wait", "we", "yeah", "yes", "you",
];

#[rustfmt::skip]
const PAUSES: &[&str] = &[
    "let me", "i ll", "i will", "i ve", "continue", "left off", "hold on", "one moment", "never mind", "try again", "discuss", "talk about",
];
const NEXT_STEPS: &[&str] = &["commit", "push", "merge", "deploy", "pr", "ship"];
const DIRECTIONS: &[&str] =
    &["not", "don t", "never", "always", "instead", "before", "first", "without", "only", "use"];

type Said<'a> = (&'a Transcript, &'a Correction);

/// The words that tell one correction from another. A script without spaces is cut into pairs of letters.
fn words(text: &str) -> BTreeSet<String> {
    let lower = text.to_lowercase().replace('’', "'").replace("don't", "not").replace("never", "not");
    let letters: Vec<_> = lower.chars().collect();
    let is_unspaced = |c: &char| c.is_alphanumeric() && *c >= '\u{2e80}';
    let pairs = letters.windows(2).filter(|pair| pair.iter().all(is_unspaced)).map(String::from_iter);
    let spaced = lower.split(|c: char| !c.is_alphanumeric() || is_unspaced(&c));
    spaced
        .filter(|word| !word.is_empty() && !SMALL_TALK.contains(word))
        .map(str::to_owned)
        .chain(pairs)
        .collect()
}

/// Whether a remark says how to work, as opposed to pausing the agent or giving it its next step. In any
/// language it does so by naming what differs between the call that was stopped and the next one.
fn is_instruction(said: &Correction, own: &BTreeSet<String>) -> bool {
    let spaced = format!(" {} ", smem_base::text::words(&said.text).join(" "));
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| spaced.contains(&format!(" {phrase} ")));
    let changed = &words(&said.command) ^ &words(&said.instead);
    let names_change = own.iter().any(|word| word.len() > 2 && changed.contains(word));
    !said.text.trim_end().ends_with(['?', '？', '؟'])
        && !said.text.starts_with(['/', '<', '¿'])
        && !has(PAUSES)
        && (has(DIRECTIONS) || names_change && !has(NEXT_STEPS))
}

fn is_alike(a: &BTreeSet<String>, b: &BTreeSet<String>) -> bool {
    5 * a.intersection(b).count() >= 3 * a.union(b).count()
}

pub(super) fn candidates(transcripts: &[Transcript], min_sessions: usize) -> Vec<Candidate> {
    let mut wordings: BTreeMap<BTreeSet<String>, Vec<Said>> = BTreeMap::new();
    for transcript in transcripts {
        for correction in &transcript.findings.corrections {
            let words = words(&correction.text);
            if words.len() >= 2
                && is_instruction(correction, &words)
                && correction.text.split_whitespace().count() <= MAX_WORDS
            {
                wordings.entry(words).or_default().push((transcript, correction));
            }
        }
    }
    // The commonest wording leads its group. Only groups that share a word are compared.
    let mut wordings: Vec<_> = wordings.into_iter().collect();
    wordings.sort_by_key(|(words, said)| (std::cmp::Reverse(said.len()), words.len()));
    let mut groups: Vec<(BTreeSet<String>, Vec<Said>)> = Vec::new();
    let mut by_word: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (words, said) in wordings {
        let near = words.iter().filter_map(|word| by_word.get(word)).flatten().copied();
        match near.filter(|index| is_alike(&groups[*index].0, &words)).min() {
            Some(index) => groups[index].1.extend(said),
            None => {
                words.iter().for_each(|word| by_word.entry(word.clone()).or_default().push(groups.len()));
                groups.push((words, said));
            }
        }
    }
    let recurs = |said: &[Said]| {
        said.iter().map(|(transcript, _)| &transcript.session).collect::<BTreeSet<_>>().len()
            >= min_sessions.max(2)
    };
    groups.iter().filter(|(_, said)| recurs(said)).map(|(_, said)| candidate(said)).collect()
}

fn candidate(said: &[Said]) -> Candidate {
    let text = one_line(&for_sharing(&said[0].1.text));
    let sightings =
        said.iter().map(|(transcript, correction)| Sighting { transcript, at: correction.at, cost: 0 });
    let title = clip_words(&text, 150);
    let candidate =
        tally::candidate(Polarity::Problem, "correction", &slug(&text, 48), &title, WEIGHT, sightings);
    let example = |(_, correction): &Said| Example {
        command: correction.command.clone(),
        cause: one_line(&correction.text),
        ..Example::default()
    };
    let examples = tally::examples(said, |said| said.0, example);
    let wordings: BTreeSet<_> =
        examples.iter().map(|example| format!("(?i)^{}$", regex::escape(&example.cause))).collect();
    Candidate {
        fix: Some(Fix {
            kind: "correction".to_owned(),
            summary: text,
            verified_sessions: 0,
            wording: "user".to_owned(),
        }),
        matcher: Matcher { cause: wordings.into_iter().collect(), ..Matcher::default() },
        examples,
        ..candidate
    }
}
