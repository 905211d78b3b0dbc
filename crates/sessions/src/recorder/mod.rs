//! Building a digest from the events that a reader finds. All text is cleaned of secrets here, so
//! no reader can forget to.

mod progress;
mod talk;
mod tracing;
mod undo;

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::redact::remove_secrets;
use smem_base::text::{clip, clip_middle, strip_escapes};
use smem_base::time::Millis;
use smem_git::normalise_remote;
use smem_guard::STOPPED;
use smem_shell::excerpt::{self, Standing};

use super::digest::{CallId, Digest, Hunk, Kind, Outcome, Sandbox, Step, Summary, Tally};
use super::hook_text::Correction;
use super::own_text::is_our_output;
use super::project::{Origin, Project};
use super::prose::Speaker;
use super::queue::Queue;
use super::reviews::Fetch;
use super::trace::{self, Trace};

use progress::Place;
pub(super) use progress::Progress;
pub(super) use undo::TurnStart;

const MAX_COMMAND: usize = 1200;
const MAX_TEXT: usize = 400;
const MAX_HUNKS: usize = 8;
/// How many steps after trouble an edit may still be its fix.
const FIX_REACH: usize = 30;
/// How much of a slow command's output is held while it is polled.
const MAX_WAITING: usize = 1 << 20;

/// Decides from a transcript's origin which project it is, and whether it is wanted.
pub(super) type Placer<'a> = &'a (dyn Fn(&Origin) -> (Project, bool) + Sync);

/// What a tool call asks for.
pub(super) enum Action {
    Shell { command: String, dir: Option<String>, sandbox: Sandbox },
    Edit { paths: Vec<String>, hunks: Vec<Hunk>, written: Vec<String>, traces: Vec<Trace> },
    Other { argument: String },
}

/// A step of the digest under way.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct StepRef(usize);

/// A folder that a session worked in, and when it first did.
pub(super) struct Visit {
    pub folder: String,
    pub at: Millis,
}

/// What a recorder knows that its digest does not tell. It is kept with the digest while a transcript grows.
#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    /// `None` until the transcript has said where it ran.
    wanted: Option<bool>,
    /// Output of commands that are still running.
    waiting: HashMap<StepRef, String>,
    /// The largest token count seen for each reply.
    replies: HashMap<CallId, u64>,
    now: Millis,
    last_trouble: Option<usize>,
    /// Where relative paths start.
    folder: String,
    /// The branch now, if it is not the session's own.
    branch: Option<String>,
    visits: HashMap<String, Millis>,
    /// The calls that fetch review comments.
    fetches: HashMap<StepRef, Fetch>,
    queue: Queue,
}

pub(super) struct Recorder<'a> {
    digest: Digest,
    placer: Placer<'a>,
    tallies: HashMap<CallId, usize>,
    steps: HashMap<CallId, StepRef>,
    state: State,
    /// The session is one that `git smem learn` started.
    is_reading: bool,
    /// Shell lines and all that edits write are kept whole. Such a digest is not for the store.
    is_unclipped: bool,
    /// Says which limit a line was beyond.
    pub left_out: Option<String>,
    /// Set while a growing transcript is followed.
    pub place_in_file: Option<Place>,
}

fn clean(text: &str, max: usize) -> String {
    // Wide enough for any secret that begins in the part that is kept.
    let text = &text[..text.floor_char_boundary(max.saturating_add(8192))];
    clip(&remove_secrets(&strip_escapes(text)), max).into_owned()
}

impl<'a> Recorder<'a> {
    pub fn new(flavor: Agent, id: &str, placer: Placer<'a>) -> Self {
        let digest = Digest {
            summary: Summary { flavor, id: id.to_owned(), ..Summary::default() },
            ..Digest::default()
        };
        Self {
            digest,
            placer,
            tallies: HashMap::new(),
            steps: HashMap::new(),
            state: State::default(),
            is_reading: false,
            is_unclipped: false,
            left_out: None,
            place_in_file: None,
        }
    }

    /// One that keeps shell lines and the text of every edit whole.
    pub fn unclipped(flavor: Agent, id: &str, placer: Placer<'a>) -> Self {
        Self { is_unclipped: true, ..Self::new(flavor, id, placer) }
    }

    pub fn summary(&mut self) -> &mut Summary {
        &mut self.digest.summary
    }

    pub fn queue(&mut self) -> &mut Queue {
        &mut self.state.queue
    }

    /// Counts a line that is beyond a limit.
    pub fn leave_out(&mut self, why: impl std::fmt::Display) {
        self.digest.summary.unreadable_lines += 1;
        self.left_out = Some(format!("one line was left out, as {why}"));
    }

    /// Says where the session ran. Only the first call counts.
    pub fn place(&mut self, mut origin: Origin) {
        if self.state.wanted.is_none() {
            origin.remote = origin.remote.map(|url| normalise_remote(&url));
            self.state.folder = origin.cwd.clone().unwrap_or_default();
            let (project, wanted) = (self.placer)(&origin);
            self.digest.summary.project = project;
            self.state.wanted = Some(wanted);
        }
    }

    /// Says that the session's own folder is this one now.
    pub fn enter(&mut self, folder: &str) {
        if !folder.is_empty() && self.state.folder != folder {
            self.state.folder = folder.to_owned();
            self.visit(Path::new(""));
        }
    }

    /// Says that this branch is checked out now. An empty name says nothing.
    pub fn on_branch(&mut self, name: &str) {
        if !name.is_empty() {
            let is_own = self.digest.summary.branch.as_deref() == Some(name);
            self.state.branch = (!is_own).then(|| clean(name, MAX_TEXT));
        }
    }

    /// A tool names this file or folder.
    pub fn touch(&mut self, path: &str) {
        let path = Path::new(path);
        // Files are far more than their folders.
        self.visit(path.parent().filter(|_| path.extension().is_some()).unwrap_or(path));
    }

    /// Notes that the privacy switches of a folder hold for the session from now on.
    fn visit(&mut self, folder: &Path) {
        let folder = Path::new(&self.state.folder).join(folder).to_string_lossy().into_owned();
        // A call that has no result yet may be the one that went there.
        let open = self.digest.detail.steps.iter().rev().take_while(|step| step.outcome == Outcome::Pending);
        self.state
            .visits
            .entry(folder)
            .or_insert_with(|| open.map(|step| step.at).fold(self.state.now, Millis::min));
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.state.visits.iter().map(|(folder, at)| Visit { folder: folder.clone(), at: *at }).collect()
    }

    pub fn is_placed(&self) -> bool {
        self.state.wanted.is_some()
    }

    fn is_unwanted(&self) -> bool {
        self.state.wanted == Some(false) || self.is_reading
    }

    /// Whether the first prompt or call is past.
    fn has_begun(&self) -> bool {
        self.digest.summary.prompts > 0 || !self.digest.tallies.is_empty()
    }

    /// Whether none of the transcript is wanted. Only the first prompt tells whether it counts as left out.
    pub fn can_stop(&self) -> bool {
        self.is_reading || self.is_unwanted() && self.has_begun()
    }

    /// The transcript's key, if its session is one that `git smem learn` started.
    pub fn own_reading(&self) -> Option<String> {
        self.is_reading.then(|| self.digest.summary.key())
    }

    pub fn time(&mut self, time: Option<Millis>) {
        let Some(time) = time.filter(|time| *time > 0) else { return };
        let summary = &mut self.digest.summary;
        summary.started = if summary.started == 0 { time } else { summary.started.min(time) };
        summary.ended = summary.ended.max(time);
        self.state.now = time;
    }

    /// Adds tokens that are reported exactly once.
    pub fn spend(&mut self, tokens: u64) {
        self.digest.summary.tokens = self.digest.summary.tokens.saturating_add(tokens);
    }

    /// Adds the tokens of a reply that may be reported again, perhaps with a larger figure.
    pub fn spend_on_reply(&mut self, reply: &str, tokens: u64) {
        let counted = self.state.replies.entry(CallId::of(&[reply])).or_default();
        let more = tokens.saturating_sub(*counted);
        *counted += more;
        self.spend(more);
    }

    fn call_id(&self, id: &str) -> CallId {
        let summary = &self.digest.summary;
        // Ids from a model provider are unique. Local models count from `call_0` in every session.
        let unique = id.len() >= 20 || summary.flavor == Agent::Claude;
        let family = if unique { "" } else { summary.parent.as_ref().unwrap_or(&summary.id) };
        CallId::of(&[summary.flavor.name(), family, id])
    }

    /// Counts a tool call. Returns false if this transcript already had it.
    pub fn count(&mut self, id: &str) -> bool {
        let call = self.call_id(id);
        let next = self.digest.tallies.len();
        let is_new = *self.tallies.entry(call).or_insert(next) == next;
        if is_new {
            self.digest.tallies.push(Tally { call, failed: false });
            self.digest.summary.first_call.get_or_insert(call);
        }
        is_new
    }

    /// Counts a call as failed, as the agent's own record has it.
    pub fn count_failed(&mut self, id: &str) {
        if let Some(&at) = self.tallies.get(&self.call_id(id)) {
            self.digest.tallies[at].failed = true;
        }
    }

    /// Whether an edit made now could be the fix for something, so that its lines are worth reading.
    pub fn wants_hunks(&self) -> bool {
        self.is_unclipped
            || self.state.last_trouble.is_some_and(|at| self.digest.detail.steps.len() - at <= FIX_REACH)
    }

    /// Whether the text of a file that is written whole is worth reading.
    pub fn wants_whole_files(&self) -> bool {
        self.is_unclipped
    }

    fn limit(&self, when_stored: usize) -> usize {
        if self.is_unclipped { usize::MAX } else { when_stored }
    }

    fn clean_line(&self, command: &str) -> String {
        clip_middle(&remove_secrets(&strip_escapes(command.trim())), self.limit(MAX_COMMAND)).into_owned()
    }

    fn clean_hunk(&self, hunk: &Hunk) -> Hunk {
        let max = self.limit(MAX_TEXT);
        Hunk {
            path: if self.is_unclipped { clean(&hunk.path, max) } else { String::new() },
            removed: clean(&hunk.removed, max),
            added: clean(&hunk.added, max),
        }
    }

    /// A folder as a step has it: not at all if it is the session's own.
    fn other_folder(&self, folder: &str) -> Option<String> {
        let is_own = self.digest.summary.project.origin.cwd.as_deref() == Some(folder);
        (!is_own).then(|| clean(folder, MAX_TEXT))
    }

    pub fn begin(&mut self, id: &str, tool: &str, mut action: Action) -> StepRef {
        let traces = match &mut action {
            Action::Shell { command, .. } => Trace::of_shell(command),
            Action::Edit { traces, .. } => std::mem::take(traces),
            Action::Other { .. } => Vec::new(),
        };
        let fetch = match &action {
            Action::Shell { command, .. } => Fetch::by_line(command),
            Action::Other { argument } => Fetch::by_tool(tool, argument),
            Action::Edit { .. } => None,
        };
        match &action {
            Action::Shell { dir: Some(dir), .. } => self.visit(Path::new(dir)),
            Action::Edit { paths, .. } => paths.iter().for_each(|path| self.touch(path)),
            _ => {}
        }
        let call = self.call_id(id);
        let tokens = self.digest.summary.tokens;
        let blank = Step {
            call,
            at: self.state.now,
            tokens,
            shell_folder: self.other_folder(&self.state.folder).filter(|folder| !folder.is_empty()),
            branch: self.state.branch.clone(),
            outcome: Outcome::Pending,
            ..Step::default()
        };
        let step = match action {
            Action::Shell { command, dir, sandbox } => {
                let dir = dir.and_then(|dir| self.other_folder(&dir));
                Step { input: self.clean_line(&command), dir, sandbox, ..blank }
            }
            Action::Edit { paths, hunks, written, .. } => {
                let hunks =
                    hunks.iter().take(self.limit(MAX_HUNKS)).map(|hunk| self.clean_hunk(hunk)).collect();
                Step {
                    kind: Kind::Edit,
                    tool: clean(tool, MAX_TEXT),
                    input: clean(&paths.join("\n"), self.limit(4 * MAX_COMMAND)),
                    hunks,
                    written: written.iter().map(|path| clean(path, MAX_TEXT)).collect(),
                    ..blank
                }
            }
            Action::Other { argument } => Step {
                kind: Kind::Other,
                tool: clean(tool, MAX_TEXT),
                input: clean(&argument, MAX_TEXT),
                ..blank
            },
        };
        let at = StepRef(self.digest.detail.steps.len());
        self.digest.detail.steps.push(step);
        self.digest.detail.ends_interrupted = false;
        self.steps.insert(call, at);
        self.trace(at, traces);
        self.state.fetches.extend(fetch.map(|fetch| (at, fetch)));
        at
    }

    pub fn find(&self, id: &str) -> Option<StepRef> {
        self.steps.get(&self.call_id(id)).copied()
    }

    pub fn step(&self, at: StepRef) -> &Step {
        &self.digest.detail.steps[at.0]
    }

    /// Whether a step still lacks a result with a known status.
    pub fn is_open(&self, at: StepRef) -> bool {
        matches!(self.step(at).outcome, Outcome::Pending | Outcome::Unknown)
    }

    /// Lets a step that has a status and no output get its result once more.
    pub fn reopen_if_silent(&mut self, at: StepRef) {
        let step = &mut self.digest.detail.steps[at.0];
        if step.failed().is_some() && step.output.is_empty() {
            step.outcome = Outcome::Unknown;
        }
    }

    /// Makes one step of several commands whose outputs cannot be told apart.
    pub fn merge(&mut self, into: StepRef, from: StepRef) {
        // That line never ran.
        if self.step(from).outcome == Outcome::Refused {
            return;
        }
        if self.state.fetches.remove(&from).is_some() || self.is_fetch(into) {
            self.state.fetches.insert(into, Fetch::Marked);
        }
        let joined = format!("{}\n{}", self.step(into).input, self.step(from).input);
        self.digest.detail.steps[into.0].input = clip_middle(&joined, self.limit(MAX_COMMAND)).into_owned();
    }

    /// A guard had another line run in place of this step's. It may be told before or after the result.
    pub fn corrected(&mut self, at: StepRef, correction: &Correction) {
        if let Some(line) = correction.ran.filter(|line| *line != self.step(at).input && self.is_open(at)) {
            self.retrace(at, Trace::of_shell(line));
        }
        let ran = correction.ran.map(|line| self.clean_line(line));
        let step = &mut self.digest.detail.steps[at.0];
        match ran {
            _ if step.kind != Kind::Shell => {}
            Some(line) => step.input = line,
            // Whatever came of the call says nothing of the line that the model wrote.
            None => {
                step.outcome = Outcome::Refused;
                step.exit = None;
                step.tests = None;
                step.output.clear();
            }
        }
    }

    /// Output of a command that goes on running.
    pub fn progress(&mut self, at: StepRef, output: &str) {
        let held = self.state.waiting.entry(at).or_default();
        held.push_str(output);
        if held.len() > MAX_WAITING {
            *held = excerpt::of_shell(&self.digest.detail.steps[at.0].input, held, Some(true)).0 + "\n";
        }
    }

    /// Forgets the output held for a running command, because all of it is about to be given again.
    pub fn restart(&mut self, at: StepRef) {
        self.state.waiting.remove(&at);
    }

    /// A command ended, with this exit status if it is known.
    pub fn exited(&mut self, at: StepRef, exit: Option<i32>, output: &str) {
        let outcome = match exit {
            None => Outcome::Unknown,
            Some(0) => Outcome::Ok,
            // Ctrl-C.
            Some(130) => Outcome::Cancelled,
            Some(_) => Outcome::Failed,
        };
        if self.is_open(at) {
            self.digest.detail.steps[at.0].exit = exit.filter(|exit| *exit != 0);
            self.finish(at, outcome, output);
        }
    }

    /// The user said no, perhaps with some words.
    pub fn refused(&mut self, at: StepRef, words: Option<&str>) {
        self.finish(at, Outcome::Refused, "");
        match words.map(str::trim).filter(|words| !words.is_empty()) {
            Some(words) => {
                self.say(Speaker::User, words);
                self.remark(self.step(at).call, words)
            }
            None => self.interruption(),
        }
    }

    pub fn finish(&mut self, at: StepRef, outcome: Outcome, output: &str) {
        if !self.is_open(at) {
            return;
        }
        let earlier = self.state.waiting.remove(&at).map(|held| held + output);
        let output = earlier.as_deref().unwrap_or(output);
        // A call that a guard stopped never ran, so it is no failure.
        let is_stopped =
            outcome != Outcome::Ok && output[..output.floor_char_boundary(200)].contains(STOPPED);
        let output = if is_our_output(self.step(at), output) { "" } else { output };
        self.trace_output(at, output);
        if let Some(&fetch) = self.state.fetches.get(&at) {
            // The plain text of a call that failed is its error.
            self.fetched(output, if outcome == Outcome::Failed { Fetch::Marked } else { fetch });
        }
        let step = &mut self.digest.detail.steps[at.0];
        let outcome = if is_stopped { Outcome::Refused } else { outcome };
        step.outcome = outcome;
        step.tests =
            (step.kind == Kind::Shell).then(|| super::test_counts::of(&step.input, output)).flatten();
        step.output = match (step.kind, outcome) {
            (Kind::Shell, Outcome::Ok | Outcome::Failed | Outcome::Unknown) if !output.is_empty() => {
                let (lines, standing) = excerpt::of_shell(&step.input, output, step.failed());
                if matches!(standing, Standing::Failed | Standing::Hidden) {
                    self.state.last_trouble = self.state.last_trouble.max(Some(at.0));
                }
                lines
            }
            (_, Outcome::Failed) => excerpt::of_tool(output),
            _ => String::new(),
        };
    }

    /// The digest, and whether it is wanted.
    pub fn into_digest(mut self) -> (Digest, bool) {
        self.place(Origin::default());
        let summary = &mut self.digest.summary;
        [&mut summary.branch, &mut summary.model]
            .into_iter()
            .flatten()
            .for_each(|name| *name = clean(name, MAX_TEXT));
        for at in self.state.waiting.keys().copied().collect::<Vec<_>>() {
            self.finish(at, Outcome::Unknown, "");
        }
        let steps = &mut self.digest.detail.steps;
        trace::settle(&mut self.digest.traces, steps);
        // Asking to leave a sandbox shows that the other calls were in one.
        if steps.iter().any(|step| step.sandbox == Sandbox::Escaped) {
            let unknown =
                steps.iter_mut().filter(|step| step.kind == Kind::Shell && step.sandbox == Sandbox::Unknown);
            unknown.for_each(|step| step.sandbox = Sandbox::Inside);
        }
        let is_wanted = !self.is_unwanted();
        (self.digest, is_wanted)
    }
}
