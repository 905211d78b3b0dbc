//! Claude Code: `projects/<slug>/<session>.jsonl`, with subagents in files of their own.

use std::path::Path;

use anyhow::Result;
use smem_base::Agent;

use super::arguments::{action, number_after};
use super::claude_background::Background;
use super::claude_rewinds::Rewinds;
use super::claude_user::{answers, is_from_program, prompter, queue_operation, user_text};
use super::json::Json;
use super::lines::{Record, resume_records};
use super::reader::{Found, Reader, Source};
use crate::digest::{Kind, Outcome, Sandbox};
use crate::hook_text::Correction;
use crate::project::Origin;
use crate::prose::Speaker;
use crate::recorder::{Action, Recorder, StepRef};
use crate::trace::Trace;

#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &[
    "system", "progress", "attachment", "summary", "ai-title", "custom-title", "last-prompt", "mode", "permission-mode",
    "queue-operation", "pr-link", "file-history-snapshot", "file-history-delta", "agent-name", "bridge-session",
];
const DENIALS: &[&str] = &[
    "Permission for this",
    "Permission to use",
    "This command requires approval",
    "Claude requested permissions",
];
const CANCELLATIONS: &[&str] = &[
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
    "[Request interrupted",
    "Interrupted by user",
];

pub(super) struct Claude;

impl Reader for Claude {
    fn agent(&self) -> Agent {
        Agent::Claude
    }

    fn discover(&self, folder: &Path, found: &mut Found) {
        // Memory plug-ins keep hidden logs in the same folders.
        found.add_files(Agent::Claude, folder, 6, |name| name.ends_with(".jsonl") && !name.starts_with('.'));
    }

    fn read(&self, source: &Source, recorder: &mut Recorder) -> Result<()> {
        let subagents = source.path.ancestors().take(4).find(|folder| folder.ends_with("subagents"));
        let parent = subagents.and_then(|folder| folder.parent()?.file_name());
        recorder.summary().parent =
            parent.map(|name| name.to_string_lossy().into_owned()).or(recorder.summary().parent.take());
        let session = Session { is_subagent: source.is_subagent(), ..Session::default() };
        resume_records(&source.path, recorder, session, Session::take)?;
        // Subagent ids are short, and unique only within their parent.
        if let Some(parent) = recorder.summary().parent.clone() {
            recorder.summary().id = format!("{parent}/{}", source.stem());
        }
        Ok(())
    }
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Session {
    is_subagent: bool,
    background: Background,
    rewinds: Rewinds,
}

impl Session {
    fn take(&mut self, line: Json, recorder: &mut Recorder) -> Record {
        let kind = line.get("type").text();
        match &*kind {
            "attachment" => {
                hook_context(line.get("attachment"), recorder);
                self.queued_command(line, recorder);
            }
            "queue-operation" if !self.is_subagent => {
                self.background.notices(&line.get("content").text(), recorder);
                queue_operation(line, recorder);
            }
            "assistant" => {
                for text in recorder.queue().unrecorded() {
                    user_text(prompter(line), &text, recorder);
                }
            }
            _ => {}
        }
        if kind != "user" && kind != "assistant" {
            return if BOOKKEEPING.contains(&&*kind) { Record::Known } else { Record::Unknown };
        }
        if !recorder.is_placed() && line.get("cwd").is_present() {
            recorder.summary().branch = line.get("gitBranch").string();
            recorder.place(Origin { cwd: line.get("cwd").string(), ..Origin::default() });
        }
        if self.is_subagent && recorder.summary().parent.is_none() {
            recorder.summary().parent = line.get("sessionId").string();
        }
        recorder.time(line.get("timestamp").time());
        recorder.enter(&line.get("cwd").text());
        let message = line.get("message");
        let usage = message.get("usage");
        if usage.is_present() {
            let fresh = ["input_tokens", "cache_creation_input_tokens", "output_tokens"]
                .map(|key| usage.get(key).tokens());
            recorder.spend_on_reply(message.get("id").raw(), fresh.iter().sum());
            if recorder.summary().model.is_none() {
                recorder.summary().model =
                    message.get("model").string().filter(|model| !model.starts_with('<'));
            }
        }
        let content = message.get("content");
        for block in
            [content].into_iter().filter(|content| content.raw().starts_with('"')).chain(content.items())
        {
            match &*block.get("type").text() {
                "text" | "" if kind == "user" => {
                    let text = block.str().unwrap_or_else(|| block.get("text").text());
                    let is_from_program = is_from_program(line);
                    if !is_from_program && !self.is_subagent {
                        self.rewinds.take(line, &text, recorder);
                    }
                    self.in_user_role(&text, line, is_from_program, recorder);
                }
                "text" | "" if kind == "assistant" && message.get("model").raw() != "\"<synthetic>\"" => {
                    recorder.say(Speaker::Agent, &block.str().unwrap_or_else(|| block.get("text").text()));
                }
                "tool_use" => self.call(block, line, recorder),
                "tool_result" => self.result(block, line, recorder),
                _ => {}
            }
        }
        Record::Known
    }

    fn in_user_role(&self, text: &str, line: Json, is_from_program: bool, recorder: &mut Recorder) {
        self.background.notices(text, recorder);
        recorder.queue().recorded(text);
        if self.is_subagent || is_from_program {
            recorder.not_typed();
        } else {
            user_text(prompter(line), text, recorder);
        }
    }

    /// A message or a notice that came while the agent was working.
    fn queued_command(&self, line: Json, recorder: &mut Recorder) {
        let command = line.get("attachment");
        if command.get("type").text() == "queued_command" {
            let is_prompt = ["", "prompt"].contains(&&*command.get("commandMode").text());
            let is_typed = is_prompt && !is_from_program(command) && !is_from_program(line);
            recorder.time(line.get("timestamp").time());
            self.in_user_role(&command.get("prompt").joined(), line, !is_typed, recorder);
        }
    }

    fn call(&mut self, block: Json, line: Json, recorder: &mut Recorder) {
        let (Some(id), tool) = (block.get("id").str(), block.get("name").text()) else { return };
        if !recorder.count(&id) {
            return;
        }
        if tool == "TaskOutput" || tool == "BashOutput" {
            let task = block.get("input").any(&["task_id", "bash_id"]).text();
            return self.background.poll(&id, &task);
        }
        if tool == "ExitPlanMode" {
            recorder.say(Speaker::Plan, &block.get("input").get("plan").text());
        }
        let mut action = action(&tool, block.get("input"), Sandbox::Unknown, recorder);
        // The shell keeps its directory between calls, and each record says where it is.
        if let Action::Shell { dir, .. } = &mut action {
            *dir = line.get("cwd").string();
        }
        recorder.on_branch(&line.get("gitBranch").text());
        recorder.begin(&id, &tool, action);
    }

    fn result(&mut self, block: Json, line: Json, recorder: &mut Recorder) {
        let id = block.get("tool_use_id").text();
        if block.get("is_error").is_true() {
            recorder.count_failed(&id);
        }
        if self.background.takes_poll(&id, block.get("content"), recorder) {
            return;
        }
        let Some(step) = recorder.find(&id) else { return };
        if block.get("is_error").is_true() {
            return error_result(step, &block.get("content").joined(), recorder);
        }
        if recorder.step(step).tool == "AskUserQuestion" {
            recorder.say(Speaker::User, &answers(&block.get("content").joined()));
        }
        if recorder.step(step).kind == Kind::Edit {
            applied_patch(step, line.get("toolUseResult"), recorder);
        }
        if recorder.step(step).kind != Kind::Shell {
            let output = if recorder.is_fetch(step) { block.get("content").joined() } else { "".into() };
            return recorder.finish(step, Outcome::Ok, &output);
        }
        let text = block.get("content").joined();
        if !self.background.takes(step, &text, line) {
            recorder.exited(step, Some(0), &text);
        }
    }
}

/// An edit may name only a part of a line, or all of a file. Its result has just the lines that changed, whole.
fn applied_patch(step: StepRef, result: Json, recorder: &mut Recorder) {
    let lines =
        Vec::from_iter(result.get("structuredPatch").items().flat_map(|hunk| hunk.get("lines").parts()));
    if let Some(path) = result.get("filePath").str().filter(|_| !lines.is_empty()) {
        recorder.retrace(step, [Trace::of_diff(&path, &lines)]);
    } else if let Some(path) = result.get("filePath").str().filter(|_| result.get("type").text() == "create")
    {
        // Every line of a new file is the session's own.
        recorder.retrace(step, [Trace::of_edit(&path, [], result.get("content").text().lines())]);
    }
}

/// After a rewrite the call keeps the line that the model wrote, and only the hook's note has the one that ran.
fn hook_context(attachment: Json, recorder: &mut Recorder) {
    if attachment.get("type").text() != "hook_additional_context" {
        return;
    }
    let Some(step) = recorder.find(&attachment.get("toolUseID").text()) else { return };
    let contexts = attachment.get("content").parts();
    if let Some(correction) = contexts.iter().find_map(|context| Correction::in_context(context)) {
        recorder.corrected(step, &correction);
    }
}

fn error_result(step: StepRef, text: &str, recorder: &mut Recorder) {
    let text = text.trim().trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
    let opens_with = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    if text.starts_with("The user doesn't want to") {
        // Claude Code appends a note of its own to the user's words.
        let words = text.split_once("user said:").and_then(|(_, words)| words.split("\n\nNote: ").next());
        recorder.refused(step, words.filter(|words| !words.trim_start().starts_with("The user wants to")));
    } else if opens_with(DENIALS) {
        recorder.finish(step, Outcome::Refused, "");
    } else if opens_with(CANCELLATIONS) || rest.starts_with("[Request interrupted") {
        recorder.finish(step, Outcome::Cancelled, "");
    } else if first.starts_with("Exit code ") {
        recorder.exited(step, number_after(first, "Exit code ").or(Some(1)), rest);
    } else {
        recorder.finish(step, Outcome::Failed, text);
    }
}
