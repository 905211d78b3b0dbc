//! The part of the recorder that stops in a growing file, and goes on from there later.

use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::redact::remove_secrets;

use super::{Placer, Recorder, State, StepRef};
use crate::digest::Digest;
use crate::queue::Queue;

/// How far a file is read, and what its reader knew there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Place {
    pub offset: u64,
    pub reader: serde_json::Value,
}

/// All that a recorder needs to go on later.
#[derive(Serialize, Deserialize)]
pub(crate) struct Progress {
    place: Place,
    digest: Digest,
    state: State,
}

impl Progress {
    pub fn offset(&self) -> u64 {
        self.place.offset
    }

    pub fn drop_words(&mut self) {
        self.digest.drop_words();
        self.state.queue = Queue::default();
    }
}

impl<'a> Recorder<'a> {
    /// One that follows a growing file, from its start or from where another stopped.
    pub fn resuming(flavor: Agent, id: &str, placer: Placer<'a>, progress: Option<Progress>) -> Self {
        let new = Self::new(flavor, id, placer);
        let Some(Progress { place, digest, state }) = progress else {
            return Self { place_in_file: Some(Place::default()), ..new };
        };
        let tallies = digest.tallies.iter().enumerate().map(|(at, tally)| (tally.call, at)).collect();
        let steps =
            digest.detail.steps.iter().enumerate().map(|(at, step)| (step.call, StepRef(at))).collect();
        Self { digest, tallies, steps, state, place_in_file: Some(place), ..new }
    }

    pub fn progress_so_far(&self) -> Progress {
        let mut state = self.state.clone();
        for output in state.waiting.values_mut() {
            *output = remove_secrets(output).into_owned();
        }
        Progress { place: self.place_in_file.clone().unwrap_or_default(), digest: self.digest.clone(), state }
    }
}
