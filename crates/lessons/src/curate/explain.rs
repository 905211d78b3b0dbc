//! The calls of one failure, and what followed them, for an agent that looks into it.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;
use smem_base::error::fail;
use smem_base::redact::for_sharing;
use smem_base::text::{clip, clip_middle, one_line};
use smem_sessions::{Kind, Outcome, Step, Store};

use crate::detect::{Candidate, Occurrence, find_candidate};

/// The newest transcripts that are opened for one failure.
const MAX_TRANSCRIPTS: usize = 200;
const SHOWN_SESSIONS: usize = 4;
const SHOWN_CALLS: usize = 5;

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
            clip(&one_line(&for_sharing(&step.call_line()).replace('\n', " ↵ ")), 300).into_owned()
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
}
