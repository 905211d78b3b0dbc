//! Matching the commands that Codex reports as ended with those that its scripts were seen to hold.

use std::collections::HashSet;

use super::json::Json;
use crate::digest::{CallId, Sandbox};
use crate::hook_text::Correction;
use crate::recorder::{Action, Recorder, StepRef};

/// Releases that report no command would let the list grow with the session.
const MAX_UNREPORTED: usize = 64;

/// A command that stands in a script's text.
#[derive(serde::Serialize, serde::Deserialize)]
struct Written {
    /// A digest, since the step has the line clipped and without its secrets.
    line: CallId,
    step: StepRef,
    script: String,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(super) struct ScriptCommands {
    /// The id of the latest call, if that is a script.
    script: Option<String>,
    /// Codex has reported a command of that script.
    pub has_reports: bool,
    /// Oldest first.
    unreported: Vec<Written>,
    /// Some releases report a command both as an event and as an item.
    reports: HashSet<CallId>,
}

impl ScriptCommands {
    /// A call begins, with its id if it is a script.
    pub fn begin(&mut self, script: Option<&str>) {
        self.script = script.map(str::to_owned);
        self.has_reports = false;
        self.unreported.drain(..self.unreported.len().saturating_sub(MAX_UNREPORTED));
    }

    /// Notes the step of a command in a script's text.
    pub fn written(&mut self, script: &str, line: &str, step: StepRef) {
        self.unreported.push(Written { line: CallId::of(&[line.trim()]), step, script: script.to_owned() });
    }

    /// The place of the written command that a report is about.
    fn place_of(&self, line: &str, recorder: &Recorder) -> Option<usize> {
        let digest = CallId::of(&[line]);
        let input = |written: &Written| &recorder.step(written.step).input;
        let is_current = |written: &Written| Some(&written.script) == self.script.as_ref();
        let is_same = |written: &Written| written.line == digest || input(written) == line;
        // A script may put a line together from a template, or from a text and a variable.
        let is_start =
            |written: &Written| line.starts_with(input(written).split("${").next().unwrap_or_default());
        let first = |fits: &dyn Fn(&Written) -> bool| self.unreported.iter().position(fits);
        first(&|written| is_current(written) && is_same(written))
            .or_else(|| self.unreported.iter().rposition(is_same))
            .or_else(|| {
                first(&|written| is_current(written) && recorder.is_open(written.step) && is_start(written))
            })
    }

    /// The step of a command that a script ran, with the id of that script. A computed command gets its step here.
    pub fn reported(
        &mut self,
        report: Json,
        line: &str,
        sandbox: Sandbox,
        recorder: &mut Recorder,
    ) -> Option<(StepRef, String)> {
        let id = report.any(&["call_id", "id"]).text();
        let is_known = !id.is_empty() && !self.reports.insert(CallId::of(&[&id]));
        if is_known || line.is_empty() || report.get("source").text() == "user_shell" {
            return None;
        }
        if let Some(place) = self.place_of(line, recorder) {
            let Written { step, script, .. } = self.unreported.remove(place);
            recorder.corrected(step, &Correction { ran: Some(line) });
            self.has_reports |= Some(&script) == self.script.as_ref();
            return Some((step, script));
        }
        let script = self.script.clone()?;
        self.has_reports = true;
        let dir = report.get("cwd").string().map(|dir| dir.trim_start_matches("file://").to_owned());
        let action = Action::Shell { command: line.to_owned(), dir, sandbox };
        Some((recorder.begin(&format!("{script}#{id}"), "", action), script))
    }
}
