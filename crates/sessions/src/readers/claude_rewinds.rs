//! Claude Code's rewinds. The undone records stay in the file, and the next prompt names the same parent as the first of them.
//!
//! Nothing else counts as a rewind: hooks, parallel calls and resumed sessions also fork the chain of parents.

use serde::{Deserialize, Serialize};

use super::claude_user::opens_turn;
use super::json::Json;
use crate::digest::CallId;
use crate::recorder::{Recorder, TurnStart};

#[derive(Serialize, Deserialize)]
struct Turn {
    /// Digests of the ids of the prompt's record and of its parent.
    record: CallId,
    parent: CallId,
    start: TurnStart,
}

/// The turns that still stand.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Rewinds(Vec<Turn>);

impl Rewinds {
    /// To be called with each text in a record of the user's, before that text is recorded.
    pub(super) fn take(&mut self, line: Json, text: &str, recorder: &mut Recorder) {
        let id = |key| line.get(key).str().map(|id| CallId::of(&[&id]));
        let Some((record, parent)) = id("uuid").zip(id("parentUuid")) else { return };
        // A record may have several texts, and may be written twice.
        if !opens_turn(text) || self.0.iter().any(|turn| turn.record == record) {
            return;
        }
        if let Some(undone) = self.0.iter().position(|turn| turn.parent == parent) {
            recorder.undo_from(self.0[undone].start);
            self.0.truncate(undone);
        }
        self.0.push(Turn { record, parent, start: recorder.turn_start() });
    }
}
