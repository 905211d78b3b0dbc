//! Taking out of a digest what the switches do not let us store.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use smem_base::time::Millis;
use smem_base::{Agent, is_default};

use super::digest::Digest;
use super::switches::{Keeps, Limit};

/// Opens the name of the store's note on a transcript. The fingerprint of its key follows.
pub(super) const NOTE: &str = "withheld ";

/// The part of one transcript that is never stored, even when the switches are on again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Withheld {
    limits: Vec<Limit>,
    /// For a transcript that has no times: how many of its first messages and steps.
    #[serde(skip_serializing_if = "is_default")]
    messages: usize,
    #[serde(skip_serializing_if = "is_default")]
    steps: usize,
}

/// What is left of a digest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Remains {
    Everything,
    /// Every call, and no word.
    Calls,
    Part,
    Nothing,
}

impl Withheld {
    pub fn prose_until(to: Millis) -> Self {
        Self { limits: vec![Limit { from: Millis::MIN, to, keeps: Keeps::Calls }], ..Self::default() }
    }

    /// Adds the part of `digest`, as it is now, that falls under these limits.
    pub fn add(&mut self, digest: &Digest, limits: impl IntoIterator<Item = Limit>) {
        let (started, ended) = (digest.summary.started, digest.summary.ended);
        for limit in limits.into_iter().filter(|limit| limit.from <= ended && limit.to >= started) {
            let to = limit.to.min(ended);
            match self.limits.iter_mut().find(|known| (known.from, known.keeps) == (limit.from, limit.keeps))
            {
                Some(known) => known.to = known.to.max(to),
                None => self.limits.push(Limit { to, ..limit }),
            }
            if started == 0 || digest.summary.flavor == Agent::Cursor {
                self.messages = self.messages.max(digest.prose.len());
                if limit.keeps == Keeps::Nothing {
                    self.steps = self.steps.max(digest.detail.steps.len());
                }
            }
        }
    }

    fn keeps_at(&self, time: Millis) -> Keeps {
        self.limits
            .iter()
            .filter(|limit| limit.covers(time))
            .map(|limit| limit.keeps)
            .min()
            .unwrap_or_default()
    }

    pub fn take_out(&self, digest: &mut Digest) -> Remains {
        if *self == Self::default() {
            return Remains::Everything;
        }
        let Digest { summary, tallies, detail, prose, traces } = digest;
        let mut dropped_calls = HashSet::new();
        // For each number of steps, how many of those are kept.
        let mut kept_before = vec![0];
        for (place, step) in std::mem::take(&mut detail.steps).into_iter().enumerate() {
            if place < self.steps || self.keeps_at(step.at) == Keeps::Nothing {
                dropped_calls.insert(step.call);
            } else {
                detail.steps.push(step);
            }
            kept_before.push(detail.steps.len());
        }
        tallies.retain(|tally| !dropped_calls.contains(&tally.call));
        traces.retain(|trace| !dropped_calls.contains(&trace.call));

        prose.drain(..self.messages.min(prose.len()));
        prose.retain(|said| self.keeps_at(said.at) == Keeps::Everything);
        let edited: HashSet<_> = detail.steps.iter().flat_map(|step| step.input.lines()).collect();
        for said in prose.iter_mut() {
            said.after = kept_before.get(said.after).copied().unwrap_or(detail.steps.len());
            said.edited.retain(|path| edited.contains(path.as_str()));
        }
        detail.remarks.retain(|remark| self.messages == 0 && self.keeps_at(remark.at) == Keeps::Everything);
        // What is withheld from this reading must not take stored messages away.
        detail.not_typed.clear();
        // These two have no time.
        detail.first_prompt.clear();
        detail.plan_title.clear();

        if detail.steps.is_empty() && prose.is_empty() && self.keeps_at(summary.started) == Keeps::Nothing {
            Remains::Nothing
        } else if prose.is_empty() && self.limits.iter().all(|limit| limit.keeps == Keeps::Calls) {
            Remains::Calls
        } else {
            Remains::Part
        }
    }
}
