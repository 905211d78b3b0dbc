//! The agent-neutral digest of one transcript. It is stored as JSON, so a new field needs a default.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use smem_base::time::Millis;
use smem_base::{Agent, is_default};

use super::project::{Origin, Project};
use super::prose::{self, Said, Speaker};
use super::trace::{self, Trace};

/// Identifies a tool call across transcripts, so that a copy made by a fork counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallId(pub u64);

impl CallId {
    /// FNV-1a. The value is stored, so the function must never change.
    pub fn of(parts: &[&str]) -> Self {
        let bytes = parts.iter().flat_map(|part| part.bytes().chain([0]));
        Self(
            bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
                (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
            }),
        )
    }
}

/// The facts about a transcript that are kept for ever.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub flavor: Agent,
    pub id: String,
    /// The session that spawned or was forked into this one.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    /// Subagents, for an agent that records the tie on the parent's side.
    #[serde(skip_serializing_if = "is_default")]
    pub children: Vec<String>,
    /// Shared by transcripts that began as copies of one another.
    #[serde(skip_serializing_if = "is_default")]
    pub first_call: Option<CallId>,
    pub project: Project,
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    pub started: Millis,
    pub ended: Millis,
    /// Input that was not read from a cache, plus output.
    pub tokens: u64,
    pub prompts: u32,
    /// The agent runs this session by itself, for example to review approvals.
    #[serde(skip_serializing_if = "is_default")]
    pub automatic: bool,
    /// It is no transcript, but one of Claude Code's memory notes. Its prose is that note, and it has no steps.
    #[serde(skip_serializing_if = "is_default")]
    pub is_note: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub unreadable_lines: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub unknown_lines: u32,
}

impl Summary {
    /// `<flavor>:<id>`, unique among transcripts.
    pub fn key(&self) -> String {
        format!("{}:{}", self.flavor.name(), self.id)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Shell,
    Edit,
    /// Reading, searching, fetching, delegating and all the rest.
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    #[default]
    Ok,
    Failed,
    /// It ran, but its exit status was not recorded.
    Unknown,
    /// The user or a policy said no, or a guard ran another line that the transcript does not give.
    Refused,
    /// It was interrupted, or stopped because a sibling call failed.
    Cancelled,
    /// The transcript has no result for it.
    Pending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sandbox {
    #[default]
    Unknown,
    Inside,
    /// The agent asked to run this call outside its sandbox.
    Escaped,
}

/// Lines that an edit replaced.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hunk {
    /// The file, as the step's `input` names it. Only `Store::map_digests_with_edit_text` gives it.
    #[serde(skip_serializing_if = "is_default")]
    pub path: String,
    pub removed: String,
    pub added: String,
}

/// One thing that the agent did. Polls of a slow command are folded into that command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub call: CallId,
    pub at: Millis,
    /// The session's tokens up to and including the reply that made this call.
    pub tokens: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Kind,
    /// The agent's name for the tool; empty for the shell.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: String,
    /// The shell line, the edited paths (one a line), or the tool's main argument. Of a line that a guard
    /// corrected, it is the one that ran.
    pub input: String,
    /// Where a shell line ran, if not in the session's own folder.
    #[serde(skip_serializing_if = "is_default")]
    pub dir: Option<String>,
    /// Where the agent's shell stood at this call of any kind, if not in the session's own folder.
    #[serde(skip_serializing_if = "is_default")]
    pub shell_folder: Option<String>,
    /// The branch at this call, if the transcript names another than the session's own.
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub sandbox: Sandbox,
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "is_default")]
    pub exit: Option<i32>,
    /// A bounded part of the output.
    #[serde(skip_serializing_if = "is_default")]
    pub output: String,
    /// Kept only for edits that follow trouble, where they may be the fix.
    #[serde(skip_serializing_if = "is_default")]
    pub hunks: Vec<Hunk>,
    /// The paths that an edit wrote whole.
    #[serde(skip_serializing_if = "is_default")]
    pub written: Vec<String>,
    /// What a test runner counted, as in `11 passed, 1 failed`.
    #[serde(skip_serializing_if = "is_default")]
    pub tests: Option<String>,
}

impl Step {
    /// What its exit status says, if it has one.
    pub fn failed(&self) -> Option<bool> {
        match self.outcome {
            Outcome::Ok => Some(false),
            Outcome::Failed => Some(true),
            _ => None,
        }
    }

    /// The tool, if it is not the shell, and then its input.
    pub fn call_line(&self) -> String {
        format!("{} {}", self.tool, self.input).trim().to_owned()
    }

    /// Whether an earlier reading of this call knew more of its result.
    fn knows_less_than(&self, earlier: &Step) -> bool {
        match self.outcome {
            Outcome::Pending => earlier.outcome != Outcome::Pending,
            // Its line never ran, so any output was that of another.
            Outcome::Refused => false,
            // The notice that ends a background command has no output.
            Outcome::Failed if earlier.outcome != Outcome::Failed => false,
            _ => self.output.is_empty() && !earlier.output.is_empty(),
        }
    }
}

/// The branch and the folder of a session, which its steps do not repeat.
#[derive(PartialEq)]
struct Start {
    branch: Option<String>,
    folder: Option<String>,
}

impl Start {
    fn of(summary: &Summary) -> Self {
        Self { branch: summary.branch.clone(), folder: summary.project.origin.cwd.clone() }
    }

    /// Makes steps that were read with this start say the same under another.
    fn restate(&self, steps: &mut [Step], other: &Self) {
        let restated = |own: Option<String>, was: &Option<String>, now: &Option<String>| {
            own.or_else(|| was.clone()).filter(|value| Some(value) != now.as_ref())
        };
        for step in steps.iter_mut().filter(|_| self != other) {
            step.branch = restated(step.branch.take(), &self.branch, &other.branch);
            step.shell_folder = restated(step.shell_folder.take(), &self.folder, &other.folder);
        }
    }
}

/// What the user typed with a refusal, or next after an interruption.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Remark {
    /// The call that was stopped, or else the last one before the interruption.
    pub call: CallId,
    pub at: Millis,
    pub text: String,
}

/// The part of a digest that the size budget may evict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    pub first_prompt: String,
    /// The heading of the plan that the session was started with.
    #[serde(skip_serializing_if = "is_default")]
    pub plan_title: String,
    pub steps: Vec<Step>,
    pub remarks: Vec<Remark>,
    /// When a program wrote in the user's role. An earlier release may have stored those messages as the user's.
    #[serde(skip_serializing_if = "is_default")]
    pub not_typed: Vec<Millis>,
    /// The times of the messages that the user took back. An earlier reading may have stored them.
    #[serde(skip_serializing_if = "is_default")]
    pub undone: Vec<Millis>,
    /// The user stopped the agent and never went on.
    pub ends_interrupted: bool,
}

/// A tool call as the agent counts it: polls and refusals included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub call: CallId,
    pub failed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub summary: Summary,
    pub tallies: Vec<Tally>,
    pub detail: Detail,
    #[serde(default)]
    pub prose: Vec<Said>,
    /// A digest from the store lacks them: `Archive::traces` reads them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub traces: Vec<Trace>,
}

impl Digest {
    pub fn is_empty(&self) -> bool {
        self.summary.started == 0 && self.tallies.is_empty() && self.summary.prompts == 0
    }

    /// Drops all that was said, and keeps the calls.
    pub(crate) fn drop_words(&mut self) {
        self.prose.clear();
        self.detail.remarks.clear();
        self.detail.first_prompt.clear();
        self.detail.plan_title.clear();
    }

    /// Drops the words that were said at these times.
    fn take_back(&mut self, undone: &[Millis]) {
        let is_first_undone =
            |by| self.prose.iter().find(|said| said.by == by).is_some_and(|said| undone.contains(&said.at));
        if is_first_undone(Speaker::User) {
            self.detail.first_prompt.clear();
        }
        if is_first_undone(Speaker::Plan) {
            self.detail.plan_title.clear();
        }
        self.prose.retain(|said| !undone.contains(&said.at));
        self.detail.remarks.retain(|remark| !undone.contains(&remark.at));
    }

    /// Takes in what an earlier digest of the same transcript holds and this one lacks, so that a
    /// transcript that was cut short or rewritten never lowers the evidence.
    pub fn absorb(&mut self, mut old: Digest) {
        let new_start = Start::of(&self.summary);
        let old_start = Start::of(&old.summary);
        let new = &mut self.summary;
        let was = std::mem::take(&mut old.summary);
        if was.started != 0 && (new.started == 0 || was.started < new.started) {
            new.started = was.started;
            new.first_call = was.first_call.or(new.first_call);
        }
        new.ended = new.ended.max(was.ended);
        new.tokens = new.tokens.max(was.tokens);
        new.prompts = new.prompts.max(was.prompts);
        new.parent = new.parent.take().or(was.parent);
        // What is in the session's folder today says nothing of what was there then.
        if was.project.git_dir.is_some()
            || was.project.was_gone && was.project.origin == new.project.origin
            || new.project.origin == Origin::default()
        {
            new.project = was.project;
        }
        // A transcript that lost its first lines may now begin somewhere else.
        let start = Start::of(new);
        new_start.restate(&mut self.detail.steps, &start);
        old_start.restate(&mut old.detail.steps, &start);

        let known: HashMap<_, _> =
            self.tallies.iter().enumerate().map(|(at, tally)| (tally.call, at)).collect();
        for tally in std::mem::take(&mut old.tallies) {
            match known.get(&tally.call) {
                Some(&at) => self.tallies[at].failed |= tally.failed,
                None => self.tallies.push(tally),
            }
        }

        old.take_back(&self.detail.undone);
        old.prose.retain(|said| said.by != Speaker::User || !self.detail.not_typed.contains(&said.at));
        prose::absorb(&mut self.prose, old.prose);
        let detail = &mut self.detail;
        let known: HashMap<_, _> =
            detail.steps.iter().enumerate().map(|(at, step)| (step.call, at)).collect();
        let mut lost = Vec::new();
        for step in old.detail.steps {
            match known.get(&step.call) {
                Some(&at) if detail.steps[at].knows_less_than(&step) => detail.steps[at] = step,
                Some(_) => {}
                None => lost.push(step),
            }
        }
        if !lost.is_empty() {
            detail.steps.splice(..0, lost);
            detail.steps.sort_by_key(|step| step.at);
        }
        trace::absorb(&mut self.traces, old.traces);
        trace::settle(&mut self.traces, &detail.steps);
        let known: HashSet<_> = detail.remarks.iter().collect();
        let lost: Vec<_> = old.detail.remarks.into_iter().filter(|remark| !known.contains(remark)).collect();
        detail.remarks.splice(..0, lost);
        if !old.detail.first_prompt.is_empty() {
            detail.first_prompt = old.detail.first_prompt;
        }
        if detail.plan_title.is_empty() {
            detail.plan_title = old.detail.plan_title;
        }
    }
}
