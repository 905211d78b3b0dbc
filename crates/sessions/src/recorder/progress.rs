//! The part of the recorder that stops in a growing file, and goes on from there later.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::redact::remove_secrets;
use smem_base::time::Millis;

use super::{Placer, Recorder, StepRef};
use crate::digest::{CallId, Digest};
use crate::queue::Queue;
use crate::reviews::Fetch;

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
    wanted: Option<bool>,
    waiting: HashMap<StepRef, String>,
    replies: HashMap<CallId, u64>,
    now: Millis,
    last_trouble: Option<usize>,
    /// Where relative paths start.
    folder: String,
    branch: Option<String>,
    visits: HashMap<String, Millis>,
    fetches: HashMap<StepRef, Fetch>,
    queue: Queue,
}

impl Progress {
    pub fn offset(&self) -> u64 {
        self.place.offset
    }

    pub fn drop_words(&mut self) {
        let Digest { detail, prose, .. } = &mut self.digest;
        (detail.first_prompt, detail.plan_title, detail.remarks, *prose) = Default::default();
        self.queue = Queue::default();
    }
}

impl<'a> Recorder<'a> {
    /// One that follows a growing file, from its start or from where another stopped.
    pub fn resuming(flavor: Agent, id: &str, placer: Placer<'a>, progress: Option<Progress>) -> Self {
        let Some(Progress {
            place,
            digest,
            wanted,
            waiting,
            replies,
            now,
            last_trouble,
            folder,
            branch,
            visits,
            fetches,
            queue,
        }) = progress
        else {
            return Self { place_in_file: Some(Place::default()), ..Self::new(flavor, id, placer) };
        };
        let tallies = digest.tallies.iter().enumerate().map(|(at, tally)| (tally.call, at)).collect();
        let steps =
            digest.detail.steps.iter().enumerate().map(|(at, step)| (step.call, StepRef(at))).collect();
        Self {
            digest,
            placer,
            wanted,
            tallies,
            steps,
            waiting,
            replies,
            now,
            last_trouble,
            folder,
            branch,
            visits,
            fetches,
            queue,
            is_reading: false,
            is_unclipped: false,
            left_out: None,
            place_in_file: Some(place),
        }
    }

    pub fn progress_so_far(&self) -> Progress {
        let waiting =
            self.waiting.iter().map(|(at, output)| (*at, remove_secrets(output).into_owned())).collect();
        let Self { wanted, now, last_trouble, .. } = *self;
        Progress {
            place: self.place_in_file.clone().unwrap_or_default(),
            digest: self.digest.clone(),
            wanted,
            waiting,
            replies: self.replies.clone(),
            now,
            last_trouble,
            folder: self.folder.clone(),
            branch: self.branch.clone(),
            visits: self.visits.clone(),
            fetches: self.fetches.clone(),
            queue: self.queue.clone(),
        }
    }
}
