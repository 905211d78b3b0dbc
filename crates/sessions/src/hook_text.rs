//! Knowing what our own hooks said, where an agent has put it into a transcript.

use smem_guard::{CORRECTED, UNFINISHED, WHAT_RAN};

/// What Claude Code and Codex put before a hook's reason. The other agents send the bare reason.
const FEEDBACK_OPENINGS: &[&str] = &["Stop hook feedback:", "<hook_prompt"];

/// Whether a message in the user's role is a hook's reason why a turn may not end. A person who quotes one is not.
pub(super) fn is_stop_feedback(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with(UNFINISHED) || FEEDBACK_OPENINGS.iter().any(|opening| text.starts_with(opening))
}

/// Our note that a guard corrected a call.
pub(super) struct Correction<'t> {
    /// The note does not repeat a long line.
    pub ran: Option<&'t str>,
}

impl<'t> Correction<'t> {
    /// `context` must be what the agent recorded as a hook's. Any tool's output could look like the note.
    pub fn in_context(context: &'t str) -> Option<Self> {
        let rest = context.strip_prefix(CORRECTED)?;
        Some(Self { ran: rest.split_once(WHAT_RAN).map(|(_, line)| line) })
    }

    /// How well the note fits a line that the model wrote, for an agent that does not say which call it is about.
    /// With 0 the two lines have no word in common.
    pub fn fit(&self, written: &str) -> usize {
        let Some(ran) = self.ran else { return written.len() };
        // A corrected line is never the one that was written.
        if ran.trim() == written {
            return 0;
        }
        let words = |line: &str| line.split_whitespace().count();
        let is_kept = |word: &&str| ran.contains(word);
        let kept = written.split_whitespace().filter(is_kept).count();
        (1000 * kept).div_ceil(words(written).max(words(ran)).max(1))
    }
}
