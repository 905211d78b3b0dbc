//! The commands that Claude Code runs in the background. Their call's result is no error, whatever comes of them.

use std::collections::HashMap;

use super::arguments::{number_after, word_after};
use super::claude_user::between;
use super::json::Json;
use crate::digest::{Kind, Outcome};
use crate::recorder::{Recorder, StepRef};

/// How the result opens if the model, the time limit or the user sent a command there.
const OPENINGS: &[&str] = &[
    "Command running in background",
    "Command did not complete within",
    "Command was manually backgrounded",
];
const NOTICE: &str = "<task-notification>";

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Background {
    /// By task id.
    commands: HashMap<String, StepRef>,
    /// Calls that ask for such a command's output, by call id.
    polls: HashMap<String, StepRef>,
}

impl Background {
    /// Takes a command whose result, `text` in the record `line`, says that it goes on. Returns whether it does.
    pub fn takes(&mut self, step: StepRef, text: &str, line: Json) -> bool {
        let marked = line.get("toolUseResult").get("backgroundTaskId").string();
        let goes_on = marked.is_some() || OPENINGS.iter().any(|opening| text.starts_with(opening));
        if goes_on {
            let task = marked.or_else(|| word_after(text, "ID:").map(str::to_owned));
            self.commands.extend(task.map(|task| (task, step)));
        }
        goes_on
    }

    pub fn poll(&mut self, call: &str, task: &str) {
        self.polls.extend(self.commands.get(task).map(|step| (call.to_owned(), *step)));
    }

    /// Takes the result of a call if that was a poll. Returns whether it was.
    pub fn takes_poll(&mut self, call: &str, content: Json, recorder: &mut Recorder) -> bool {
        let Some(step) = self.polls.remove(call) else { return false };
        let text = content.joined();
        let output = text.split_once("<output>").or_else(|| text.split_once("<stdout>"));
        let output = output.map_or("", |(_, output)| output);
        match number_after(&text, "<exit_code>") {
            Some(exit) => {
                // A notice may have told the status already, but it has no output.
                recorder.reopen_if_silent(step);
                recorder.exited(step, Some(exit), output);
            }
            None if recorder.is_open(step) => recorder.progress(step, output),
            None => {}
        }
        true
    }

    /// Ends the commands that a text gives notice of. One notice may be recorded several times.
    pub fn notices(&self, text: &str, recorder: &mut Recorder) {
        if !text.trim_start().starts_with(NOTICE) {
            return;
        }
        for notice in text.split(NOTICE).skip(1) {
            let field = |tag| between(notice, tag).unwrap_or_default();
            let step =
                self.commands.get(field("task-id")).copied().or_else(|| recorder.find(field("tool-use-id")));
            let Some(step) = step.filter(|step| recorder.step(*step).kind == Kind::Shell) else { continue };
            // The summary quotes the command before it gives the status.
            let exit = field("summary").rsplit_once("exit code").and_then(|(_, code)| number_after(code, ""));
            match field("status") {
                "completed" => recorder.exited(step, Some(0), ""),
                "failed" => recorder.exited(step, exit.filter(|exit| *exit != 0).or(Some(1)), ""),
                "killed" | "stopped" => recorder.finish(step, Outcome::Cancelled, ""),
                _ => {}
            }
        }
    }
}
