//! Claude Code: `projects/<slug>/<session>.jsonl`, with subagents in files of their own.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use smem_base::Agent;

use super::arguments::{action, number_after, word_after};
use super::json::Json;
use super::lines::{Record, resume_records};
use super::reader::{Found, Reader, Source};
use crate::digest::{Kind, Outcome, Sandbox};
use crate::hook_text::Correction;
use crate::project::Origin;
use crate::prose::Speaker;
use crate::recorder::{Action, Recorder, StepRef};

#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &[
    "system", "progress", "attachment", "summary", "ai-title", "custom-title", "last-prompt", "mode", "permission-mode",
    "queue-operation", "pr-link", "file-history-snapshot", "file-history-delta", "agent-name", "bridge-session",
];
/// Text with the user's role that no person typed.
#[rustfmt::skip]
const NOT_TYPED: &[&str] = &[
    "<local-command-", "<task-notification>", "<bash-", "<system-reminder>", "<ide_",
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
    /// Commands that run in the background, by task id.
    background: HashMap<String, StepRef>,
    /// Calls that ask for such a command's output, by call id.
    polls: HashMap<String, StepRef>,
}

impl Session {
    fn take(&mut self, line: Json, recorder: &mut Recorder) -> Record {
        let kind = line.get("type").text();
        if kind == "attachment" {
            hook_context(line.get("attachment"), recorder);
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
        let is_from_person = || {
            kind == "user"
                && !["isSidechain", "isMeta", "isCompactSummary"].iter().any(|key| line.get(key).is_true())
        };
        let content = message.get("content");
        for block in
            [content].into_iter().filter(|content| content.raw().starts_with('"')).chain(content.items())
        {
            match &*block.get("type").text() {
                "text" | "" if !self.is_subagent && is_from_person() => {
                    user_text(&block.str().unwrap_or_else(|| block.get("text").text()), recorder);
                }
                "text" | "" if kind == "assistant" && message.get("model").raw() != "\"<synthetic>\"" => {
                    recorder.say(Speaker::Agent, &block.str().unwrap_or_else(|| block.get("text").text()));
                }
                "tool_use" => self.call(block, line, recorder),
                "tool_result" => self.result(block, recorder),
                _ => {}
            }
        }
        Record::Known
    }

    fn call(&mut self, block: Json, line: Json, recorder: &mut Recorder) {
        let (Some(id), tool) = (block.get("id").str(), block.get("name").text()) else { return };
        if !recorder.count(&id) {
            return;
        }
        if tool == "TaskOutput" || tool == "BashOutput" {
            let task = block.get("input").any(&["task_id", "bash_id"]).text();
            self.polls.extend(self.background.get(&*task).map(|step| (id.into_owned(), *step)));
            return;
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

    fn result(&mut self, block: Json, recorder: &mut Recorder) {
        let id = block.get("tool_use_id").text();
        if block.get("is_error").is_true() {
            recorder.count_failed(&id);
        }
        if let Some(step) = self.polls.remove(&*id) {
            let text = block.get("content").joined();
            let output = text
                .split_once("<output>")
                .or_else(|| text.split_once("<stdout>"))
                .map_or("", |(_, output)| output);
            return match number_after(&text, "<exit_code>") {
                Some(exit) => recorder.exited(step, Some(exit), output),
                None => recorder.progress(step, output),
            };
        }
        let Some(step) = recorder.find(&id) else { return };
        if block.get("is_error").is_true() {
            return error_result(step, &block.get("content").joined(), recorder);
        }
        if recorder.step(step).tool == "AskUserQuestion" {
            recorder.say(Speaker::User, &answers(&block.get("content").joined()));
        }
        if recorder.step(step).kind != Kind::Shell {
            return recorder.finish(step, Outcome::Ok, "");
        }
        let text = block.get("content").joined();
        match text
            .starts_with("Command running in background")
            .then(|| word_after(&text, "with ID:"))
            .flatten()
        {
            Some(task) => drop(self.background.insert(task.to_owned(), step)),
            None => recorder.exited(step, Some(0), &text),
        }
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

/// The user's answers to the agent's questions, each after its question.
fn answers(result: &str) -> String {
    let pairs = result.split_once(": \"").and_then(|(_, pairs)| pairs.rsplit_once('"'));
    pairs.unwrap_or_default().0.replace("\"=\"", " Answer: ").replace("\", \"", "\n\n")
}

fn user_text(text: &str, recorder: &mut Recorder) {
    let text = text.trim_start();
    let between = |tag: &str| text.split_once(&format!("<{tag}>"))?.1.split(&format!("</{tag}>")).next();
    if text.starts_with("[Request interrupted") {
        recorder.interruption();
    } else if let Some(plan) = text.strip_prefix("Implement the following plan:") {
        recorder.plan(plan.split("If you need specific details from before exiting").next().unwrap_or(plan));
    } else if text.starts_with("<command-") {
        // The commands of Claude Code itself, such as `/clear`, open with their name and not with a message.
        let name = between("command-name").filter(|_| text.starts_with("<command-message>"));
        let typed = name.map(|name| format!("{name} {}", between("command-args").unwrap_or_default()));
        recorder.say(Speaker::User, &typed.unwrap_or_default());
    } else if NOT_TYPED.iter().any(|start| text.starts_with(start)) {
        // A person's words may follow.
        recorder.say(Speaker::User, text);
    } else if !text.is_empty() {
        recorder.prompt(text);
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
