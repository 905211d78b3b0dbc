//! What a person typed while the agent was working, until the agent gets it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use smem_base::redact::remove_secrets;

/// It may be stored in a bookmark, so it holds no secret.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Queue {
    waiting: VecDeque<String>,
    /// Handed to the agent within its turn. A record of their own may still follow.
    handed_over: Vec<String>,
}

impl Queue {
    pub fn add(&mut self, text: &str) {
        self.waiting.push_back(remove_secrets(text.trim()).into_owned());
    }

    /// The oldest message opens a turn, and is recorded as any prompt is.
    pub fn start_turn(&mut self) {
        self.waiting.pop_front();
    }

    /// The person took all back to edit them.
    pub fn take_back(&mut self) {
        self.waiting.clear();
    }

    /// The agent gets this message, or all if none is named.
    pub fn hand_over(&mut self, only: Option<&str>) {
        let Some(text) = only else { return self.handed_over.extend(self.waiting.drain(..)) };
        let text = remove_secrets(text.trim());
        let place = self.waiting.iter().position(|waiting| *waiting == text);
        self.handed_over.extend(place.and_then(|place| self.waiting.remove(place)));
    }

    /// The transcript has a record of this message, which tells more than the queue does.
    pub fn recorded(&mut self, text: &str) {
        if !self.waiting.is_empty() || !self.handed_over.is_empty() {
            let text = remove_secrets(text);
            self.waiting.retain(|waiting| waiting != text.trim());
            self.handed_over.retain(|handed| !text.trim_end().ends_with(handed));
        }
    }

    /// Takes out the messages that the agent got, and that have no record of their own.
    pub fn unrecorded(&mut self) -> Vec<String> {
        std::mem::take(&mut self.handed_over)
    }
}
