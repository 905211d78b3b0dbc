//! Letting an agent explain a failure: the evidence that it reads, and the test that its answer must pass.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use serde::Serialize;
use smem_base::error::fail;
use smem_base::redact::for_sharing;
use smem_base::text::{clip, clip_middle, code_spans, count, one_line};
use smem_ledger::Matcher;
use smem_sessions::{Kind, Outcome, Step, Store};
use smem_shell::Script;

use crate::detect::{Candidate, Fix, Occurrence, find_candidate, is_harmful};

/// The newest transcripts that are opened for one failure.
const MAX_TRANSCRIPTS: usize = 200;
const SHOWN_SESSIONS: usize = 4;
const SHOWN_CALLS: usize = 5;
/// A command counts as the answer to a failure only within this many calls of it.
const REACH: usize = 30;
/// A shorter text could be in any output.
const MIN_CAUSE: usize = 6;

/// One failed call, and what its session did next.
#[derive(Serialize)]
pub struct Scene {
    pub session: String,
    pub command: String,
    pub output: String,
    pub next: Vec<NextCall>,
}

#[derive(Serialize)]
pub struct NextCall {
    pub command: String,
    /// `failed` as recorded, `same` if it failed in this very way, and else `done`.
    pub result: &'static str,
}

/// What an agent makes of a failure.
pub struct Explanation {
    /// Words of the output that name the cause.
    pub cause: String,
    pub resolution: String,
    pub title: Option<String>,
}

/// The stored calls of the transcripts in which a failure occurred.
pub struct History<'c> {
    candidate: &'c Candidate,
    /// Each transcript's steps, and its first occurrence with the place of that. The newest is first.
    transcripts: Vec<(Vec<Step>, &'c Occurrence, usize)>,
}

/// The failure or lesson that a key, or the start of one, names.
pub fn failure<'c>(all: &'c [Candidate], key: &str) -> Result<&'c Candidate> {
    find_candidate(all, key)?.ok_or_else(|| {
        fail(format!("no recurring failure matches {key:?}"), "run `git smem explain` to list them")
    })
}

fn call_of(step: &Step) -> String {
    format!("{} {}", step.tool, step.input).trim().to_owned()
}

fn spaced(text: &str) -> String {
    format!(" {} ", text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Whether a call has these very words, or edits this file.
fn does(step: &Step, span: &str) -> bool {
    let words = |text: &str| spaced(&text.replace([';', '(', ')', '"', '\''], " "));
    words(&call_of(step)).contains(&words(span))
        || step.kind == Kind::Edit && step.input.lines().any(|path| path.ends_with(span))
}

impl<'c> History<'c> {
    pub fn of(store: &Store, candidate: &'c Candidate) -> Result<Self> {
        let mut seen = HashSet::new();
        let firsts: Vec<_> =
            candidate.occurrences.iter().filter(|one| seen.insert(&one.transcript)).collect();
        let mut transcripts = Vec::new();
        for first in firsts.into_iter().rev().take(MAX_TRANSCRIPTS) {
            let digest = store.digest(&first.transcript)?;
            let steps = digest.map(|digest| digest.detail.steps).unwrap_or_default();
            if let Some(at) = steps.iter().position(|step| step.call == first.call) {
                transcripts.push((steps, first, at));
            }
        }
        Ok(Self { candidate, transcripts })
    }

    fn is_occurrence(&self, step: &Step) -> bool {
        self.candidate.occurrences.iter().any(|one| one.call == step.call)
    }

    pub fn scenes(&self) -> Vec<Scene> {
        let shown = |step: &Step| {
            clip(&one_line(&for_sharing(&call_of(step)).replace('\n', " ↵ ")), 300).into_owned()
        };
        let next = |step: &Step| NextCall {
            command: shown(step),
            result: match step.outcome {
                _ if self.is_occurrence(step) => "same",
                Outcome::Failed => "failed",
                _ => "done",
            },
        };
        let scene = |(steps, first, at): &(Vec<Step>, &Occurrence, usize)| Scene {
            session: first.session.clone(),
            command: shown(&steps[*at]),
            output: clip_middle(&for_sharing(&steps[*at].output), 1600).into_owned(),
            next: steps[at + 1..]
                .iter()
                .filter(|step| step.kind != Kind::Other)
                .take(SHOWN_CALLS)
                .map(next)
                .collect(),
        };
        let mut sessions = HashSet::new();
        let one_each = self.transcripts.iter().filter(|(_, first, _)| sessions.insert(&first.session));
        one_each.take(SHOWN_SESSIONS).map(scene).collect()
    }

    /// The lesson that an explanation makes, or the reason why the history does not bear it out.
    pub fn check(&self, explanation: &Explanation) -> Result<Candidate> {
        let cause = one_line(explanation.cause.trim());
        let shows = |step: &Step| {
            [&step.output, &for_sharing(&step.output)]
                .iter()
                .any(|text| spaced(text).contains(spaced(&cause).trim()))
        };
        self.check_cause(&cause, &shows)?;
        let resolution = clip(&one_line(&for_sharing(&explanation.resolution)), 1000).into_owned();
        let verified_sessions = self.check_resolution(&resolution, &shows)? as u64;
        let title =
            explanation.title.as_deref().map(|title| clip(&one_line(&for_sharing(title)), 150).into_owned());
        let kind = if verified_sessions == 0 { "advice" } else { "command" }.to_owned();
        let parts: Vec<_> = for_sharing(&cause).split(smem_base::redact::BLANK).map(regex::escape).collect();
        Ok(Candidate {
            title: title.unwrap_or_else(|| self.candidate.title.clone()),
            actionable: true,
            fix: Some(Fix { kind, summary: resolution, verified_sessions, wording: "agent".to_owned() }),
            matcher: Matcher {
                cause: vec![parts.join(".*").replace(' ', r"\s+")],
                ..self.candidate.matcher.clone()
            },
            ..self.candidate.clone()
        })
    }

    fn sessions(&self, counts: impl Fn(&[Step], usize) -> bool) -> usize {
        let counted = self.transcripts.iter().filter(|(steps, _, at)| counts(steps, *at));
        counted.map(|(_, first, _)| &first.session).collect::<BTreeSet<_>>().len()
    }

    fn check_cause(&self, cause: &str, shows: &dyn Fn(&Step) -> bool) -> Result<()> {
        let quote = "give words that the failing calls print, exactly as they print them";
        if cause.chars().filter(|c| c.is_alphanumeric()).count() < MIN_CAUSE {
            return Err(refusal(format!("{cause:?} is too short to tell this failure from others"), quote));
        }
        let (all, showing) = (self.sessions(|_, _| true), self.sessions(|steps, at| shows(&steps[at])));
        if showing < 2 || 2 * showing < all {
            let all = count(all, "session");
            return Err(refusal(format!("the failing call prints {cause:?} in {showing} of {all}"), quote));
        }
        let steps = self.transcripts.iter().flat_map(|(steps, ..)| steps).filter(|step| shows(step));
        let (failing, other): (Vec<_>, Vec<_>) = steps.partition(|step| self.is_occurrence(step));
        let passing = other.iter().filter(|step| step.outcome == Outcome::Ok).count();
        if passing >= failing.len() {
            return Err(refusal(
                format!("{} that did not fail print {cause:?} too", count(passing, "call")),
                "give words that only the failing calls print",
            ));
        }
        Ok(())
    }

    /// In how many sessions the commands of a resolution cleared the cause.
    fn check_resolution(&self, resolution: &str, shows: &dyn Fn(&Step) -> bool) -> Result<usize> {
        // What the failing calls ran or printed is being named, and anything else is being advised.
        let is_named = |span: &str| {
            self.sessions(|steps, at| does(&steps[at], span) || steps[at].output.contains(span)) > 0
        };
        let advised: Vec<_> =
            code_spans(resolution).map(|(_, span)| span).filter(|span| !is_named(span)).collect();
        if let Some(span) = advised.iter().find(|span| is_harmful(span)) {
            return Err(refusal(
                format!("`{span}` can destroy work or get round a check"),
                "word it so that the agent tells the user",
            ));
        }
        let after = |steps: &[Step], at: usize, span: &str| {
            let later = steps.iter().enumerate().skip(at + 1).take(REACH);
            later
                .filter(|(_, step)| step.outcome != Outcome::Failed)
                .find(|(_, step)| does(step, span))
                .map(|(at, _)| at)
        };
        let seen = "advise only what a session did, in the words of its call";
        if let Some(span) =
            advised.iter().find(|span| self.sessions(|steps, at| after(steps, at, span).is_some()) == 0)
        {
            return Err(refusal(format!("no session ran `{span}` with success after this failure"), seen));
        }
        let mut cleared = BTreeMap::new();
        for (steps, first, at) in self.transcripts.iter().filter(|_| !advised.is_empty()) {
            let places: Option<Vec<_>> = advised.iter().map(|span| after(steps, *at, span)).collect();
            let Some(done) = places.and_then(|places| places.into_iter().max()) else { continue };
            let is_retry = |step: &&Step| match step.kind {
                Kind::Shell => {
                    Script::parse(&step.input).invocations.iter().any(|run| run.goal() == first.goal)
                }
                _ => step.tool == first.goal,
            };
            // With no retry, it helped only if it was run at once, in the failing call's place.
            let stand_in = (done == at + 1 && !is_look(&steps[done])).then_some(&steps[done]);
            if let Some(retry) = steps[done..].iter().find(is_retry).or(stand_in) {
                *cleared.entry(&first.session).or_insert(false) |=
                    retry.outcome != Outcome::Failed && !shows(retry);
            }
        }
        let worked = cleared.values().filter(|is_cleared| **is_cleared).count();
        if !advised.is_empty() && 2 * worked <= cleared.len() {
            let tried = count(cleared.len(), "session");
            return Err(refusal(
                format!("the call passed in {worked} of {tried} that did this and tried again"),
                seen,
            ));
        }
        Ok(worked)
    }
}

fn is_look(step: &Step) -> bool {
    step.kind != Kind::Shell || Script::parse(&step.input).invocations.iter().all(|run| run.is_viewer())
}

fn refusal(why: String, next: &str) -> anyhow::Error {
    fail(format!("the history does not bear this out: {why}"), next)
}
