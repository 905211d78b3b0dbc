//! The part of the recorder that forgets the words of turns which the user took back. Their calls did run, and stay.

use serde::{Deserialize, Serialize};
use smem_base::time::Millis;

use super::Recorder;

/// How much had been said when a turn began.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TurnStart {
    messages: usize,
    remarks: usize,
    has_prompt: bool,
    has_plan: bool,
}

impl Recorder<'_> {
    /// To be asked before the turn's prompt is recorded.
    pub fn turn_start(&self) -> TurnStart {
        let detail = &self.digest.detail;
        TurnStart {
            messages: self.digest.prose.len(),
            remarks: detail.remarks.len(),
            has_prompt: !detail.first_prompt.is_empty(),
            has_plan: !detail.plan_title.is_empty(),
        }
    }

    /// Takes back all that was said from the start of a turn on.
    pub fn undo_from(&mut self, start: TurnStart) {
        let (prose, detail) = (&mut self.digest.prose, &mut self.digest.detail);
        let undone = prose.drain(start.messages.min(prose.len())..);
        detail.undone.extend(undone.map(|said| said.at));
        detail.remarks.truncate(start.remarks);
        detail.ends_interrupted = false;
        if !start.has_prompt {
            detail.first_prompt.clear();
        }
        if !start.has_plan {
            detail.plan_title.clear();
        }
    }

    /// Whether the first prompt was taken back, so that the next one takes its place.
    pub(super) fn has_lost_first_prompt(&self) -> bool {
        let detail = &self.digest.detail;
        detail.first_prompt.is_empty() && !detail.undone.is_empty()
    }

    /// A message of this time was taken back, which the reader leaves out by itself.
    pub fn undone(&mut self, at: Option<Millis>) {
        self.digest.detail.undone.extend(at);
    }
}
