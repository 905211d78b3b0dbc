//! The part of the recorder that keeps what was said.

use std::collections::BTreeSet;

use super::{MAX_TEXT, Recorder, StepRef, clean};
use crate::digest::{CallId, Digest, Kind, Outcome, Remark};
use crate::hook_text::is_stop_feedback;
use crate::own_text::is_reading;
use crate::prose::{self, Said, Speaker};
use crate::reviews::{self, Fetch};

/// Bots can leave hundreds on one pull request.
const MAX_COMMENTS_OF_CALL: usize = 40;
/// A comment that opens with this many bytes of a call is the one that the call posted.
const POSTED_START: usize = 32;

impl Recorder<'_> {
    fn wants_prose(&self) -> bool {
        !self.is_unwanted() && !self.digest.summary.automatic
    }

    /// Keeps a message as prose.
    pub fn say(&mut self, by: Speaker, text: &str) {
        let is_wanted = self.wants_prose() && !is_reading(text);
        let Some(text) = is_wanted.then(|| prose::kept(by, text)).flatten() else { return };
        let Digest { detail, prose, .. } = &mut self.digest;
        let after = detail.steps.len();
        let last = prose.iter().rfind(|said| said.by != Speaker::Review);
        // Some agents save a message in two forms.
        if last.is_some_and(|last| last.after == after && last.text == text) {
            return;
        }
        let steps = detail.steps[last.map_or(0, |last| last.after)..].iter();
        let edits = steps.filter(|step| step.kind == Kind::Edit && step.outcome == Outcome::Ok);
        let edited: BTreeSet<_> = edits.flat_map(|step| step.input.lines()).map(str::to_owned).collect();
        prose.push(Said { at: self.state.now, by, text, after, edited: edited.into_iter().collect() });
    }

    /// Whether a step fetches review comments, so that its output is worth reading even if all went well.
    pub fn is_fetch(&self, at: StepRef) -> bool {
        self.state.fetches.contains_key(&at)
    }

    /// Keeps the review comments in an output that the transcript does not have yet.
    pub fn fetched(&mut self, output: &str, fetch: Fetch) {
        if !self.wants_prose() || self.is_unclipped {
            return;
        }
        let Digest { detail, prose, .. } = &mut self.digest;
        let posts = Vec::from_iter(detail.steps.iter().filter(|step| step.input.contains("body")));
        let is_own_reply = |text: &str| {
            let start = &text[..text.floor_char_boundary(POSTED_START)];
            text.len() >= POSTED_START && posts.iter().any(|step| step.input.contains(start))
        };
        let full = prose.len() + MAX_COMMENTS_OF_CALL;
        for comment in reviews::comments(output, fetch) {
            let Some(text) = prose::kept(Speaker::Review, &comment) else { continue };
            if !is_own_reply(&text) && prose.iter().all(|said| said.text != text) {
                let after = detail.steps.len();
                prose.push(Said { at: self.state.now, by: Speaker::Review, text, after, edited: Vec::new() });
            }
            if prose.len() == full {
                break;
            }
        }
    }

    /// Takes the agent's last message back if it turns out to be this summary of the session.
    pub fn unsay(&mut self, summary: &str) {
        let opens = |said: &mut Said| said.text.lines().next().is_some_and(|line| summary.contains(line));
        self.digest.prose.pop_if(|said| said.by == Speaker::Agent && opens(said));
    }

    /// A program wrote the message that now stands in the user's role.
    pub fn not_typed(&mut self) {
        self.digest.detail.not_typed.push(self.state.now);
    }

    /// Something that a person typed.
    pub fn prompt(&mut self, text: &str) {
        self.prompt_by(Speaker::User, text);
    }

    /// The same, or what another agent or a script asks of this one.
    pub fn prompt_by(&mut self, by: Speaker, text: &str) {
        if is_stop_feedback(text) {
            return self.not_typed();
        }
        if !self.has_begun() && is_reading(&prose::without_blocks(text)) {
            self.is_reading = true;
            return;
        }
        self.say(by, text);
        let was_interrupted = std::mem::take(&mut self.digest.detail.ends_interrupted);
        if was_interrupted && by == Speaker::User {
            let call = self.digest.detail.steps.last().map(|step| step.call);
            self.remark(call.unwrap_or_else(|| CallId::of(&[&self.digest.summary.id])), text);
        }
        if self.digest.summary.prompts == 0 || self.has_lost_first_prompt() {
            self.digest.detail.first_prompt = clean(text.trim(), MAX_TEXT);
        }
        self.digest.summary.prompts += 1;
    }

    /// A plan that the agent was told to carry out.
    pub fn plan(&mut self, text: &str) {
        self.say(Speaker::Plan, text);
        let title = text.lines().find_map(|line| line.strip_prefix("# "));
        if let Some(title) = title.filter(|_| self.digest.detail.plan_title.is_empty()) {
            self.digest.detail.plan_title = clean(title.trim_start_matches("Plan:").trim(), MAX_TEXT);
        }
    }

    pub fn interruption(&mut self) {
        self.digest.detail.ends_interrupted = true;
    }

    pub(super) fn remark(&mut self, call: CallId, text: &str) {
        self.digest.detail.remarks.push(Remark {
            call,
            at: self.state.now,
            text: clean(text.trim(), MAX_TEXT),
        });
    }
}
