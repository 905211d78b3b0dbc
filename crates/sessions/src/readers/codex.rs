//! OpenAI Codex: `sessions/YYYY/MM/DD/rollout-*.jsonl`, perhaps compressed.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use smem_base::Agent;

use super::arguments::{action, command_line, patch_action};
use super::codex_commands::ScriptCommands;
use super::codex_output::{self, Status};
use super::codex_script::{self, ScriptCall};
use super::document::Document;
use super::json::Json;
use super::lines::{Record, resume_records};
use super::reader::{Found, Reader, Source};
use crate::digest::{CallId, Kind, Outcome, Sandbox};
use crate::hook_text::Correction;
use crate::project::Origin;
use crate::prose::Speaker;
use crate::recorder::{Action, Recorder, StepRef, TurnStart};
use crate::reviews::{Fetch, is_listing_tool};
use crate::trace::Trace;

/// How the messages open that Codex itself sends in the user's role.
const NOT_TYPED: &[&str] = &["<subagent_notification>", "<heartbeat>"];

pub(super) struct Codex;

impl Reader for Codex {
    fn agent(&self) -> Agent {
        Agent::Codex
    }

    fn discover(&self, folder: &Path, found: &mut Found) {
        let files = found
            .files(Agent::Codex, folder, 5, |name| name.ends_with(".jsonl") || name.ends_with(".jsonl.zst"));
        let has_plain_twin = |path: &Path| {
            path.extension().is_some_and(|end| end == "zst") && path.with_extension("").exists()
        };
        found.sources.extend(files.into_iter().filter(|source| !has_plain_twin(&source.path)));
    }

    fn read(&self, source: &Source, recorder: &mut Recorder) -> Result<()> {
        // Codex may have compressed or unpacked the file since it was listed.
        let forms =
            [source.path.clone(), source.path.with_added_extension("zst"), source.path.with_extension("")];
        let path = forms.iter().find(|path| path.is_file()).unwrap_or(&source.path);
        let session = Session { sandbox: Sandbox::Inside, ..Session::default() };
        resume_records(path, recorder, session, |session, line, recorder| {
            recorder.time(line.get("timestamp").time());
            match (&*line.get("type").text(), line.get("payload")) {
                (kind, payload) if payload.is_present() => session.take(kind, payload, recorder),
                // The oldest rollouts have no envelope, and a header with no type.
                ("", _) => session.take("session_meta", line, recorder),
                ("message" | "reasoning" | "function_call" | "function_call_output", _) => {
                    session.take("response_item", line, recorder)
                }
                _ => Record::Unknown,
            }
        })
    }
}

/// What the output of a call that is no step of its own belongs to.
#[derive(serde::Serialize, serde::Deserialize)]
enum Awaited {
    Poll(StepRef),
    /// The commands of a script, in order.
    Script(Vec<StepRef>),
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Session {
    has_header: bool,
    /// Its prompts come from another agent, or from the script that ran `codex exec`.
    is_unattended: bool,
    sandbox: Sandbox,
    /// The running total of tokens as last reported.
    total: Option<u64>,
    awaited: HashMap<String, Awaited>,
    processes: HashMap<String, StepRef>,
    cells: HashMap<String, Vec<StepRef>>,
    /// The commands of the latest script.
    scripted: Vec<StepRef>,
    commands: ScriptCommands,
    /// The latest script has an MCP tool list review comments.
    lists_reviews: bool,
    /// The commands that have no output yet and were not corrected, oldest first.
    unanswered: Vec<StepRef>,
    /// A digest, since this state may be stored.
    last_prompt: Option<CallId>,
    /// The turns that were not rolled back.
    turns: Vec<TurnStart>,
}

impl Session {
    fn take(&mut self, kind: &str, payload: Json, recorder: &mut Recorder) -> Record {
        match (kind, &*payload.get("type").text()) {
            // A fork repeats its parent's header on line 2.
            ("session_meta", _) if !self.has_header => self.header(payload, recorder),
            ("turn_context", _) => {
                recorder.enter(&payload.get("cwd").text());
                let policy = payload.get("sandbox_policy");
                let unconfined = policy.raw().contains("danger-full-access");
                self.sandbox = if unconfined { Sandbox::Unknown } else { Sandbox::Inside };
                recorder.summary().model = payload.get("model").string();
            }
            ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
                self.call(payload, recorder)
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.output(payload, recorder)
            }
            // The model's provider runs these, so they are no tool calls of the agent's.
            ("response_item", "web_search_call") => {
                let argument = payload.get("action").any(&["url", "query"]).text().into_owned();
                let step =
                    recorder.begin(&format!("web {argument}"), "web_search", Action::Other { argument });
                recorder.finish(step, crate::Outcome::Ok, "");
            }
            ("event_msg", "user_message") => self.prompt(&payload.get("message").text(), recorder),
            ("response_item", "message") if payload.get("role").text() == "assistant" => {
                self.last_prompt = None;
                let text = payload.get("content").joined();
                recorder
                    .say(if text.contains("<proposed_plan>") { Speaker::Plan } else { Speaker::Agent }, &text)
            }
            // What a hook adds has this role, and no tool's output does.
            ("response_item", "message") if payload.get("role").text() == "developer" => {
                for context in payload.get("content").parts() {
                    self.hook_context(&context, recorder);
                }
            }
            // The summary was saved as the model's reply just before.
            ("compacted", _) => recorder.unsay(&payload.get("message").text()),
            ("event_msg", "thread_rolled_back") => self.roll_back(payload.get("num_turns"), recorder),
            ("event_msg", "token_count") => self.tokens(payload.get("info"), recorder),
            ("event_msg", "turn_aborted") if payload.get("reason").text() == "interrupted" => {
                recorder.interruption()
            }
            ("event_msg", "exec_command_end") => self.command_ended(payload, recorder),
            ("event_msg", "patch_apply_end") if payload.get("success").is_true() => {
                files_changed(payload, recorder)
            }
            ("event_msg", "item_completed") => {
                let item = payload.get("item");
                match &*item.get("type").text() {
                    "UserMessage" => self.prompt(&item.get("content").joined(), recorder),
                    "CommandExecution" => self.command_ended(item, recorder),
                    "FileChange" if !matches!(&*item.get("status").text(), "failed" | "declined") => {
                        files_changed(item, recorder)
                    }
                    _ => {}
                }
            }
            (
                "session_meta"
                | "response_item"
                | "event_msg"
                | "world_state"
                | "inter_agent_communication_metadata",
                _,
            ) => {}
            _ => return Record::Unknown,
        }
        Record::Known
    }

    fn header(&mut self, header: Json, recorder: &mut Recorder) {
        let Some(id) = header.get("id").string() else { return };
        let (git, subagent) = (header.get("git"), header.get("source").get("subagent"));
        self.has_header = true;
        self.is_unattended = subagent.is_present() || header.get("source").text() == "exec";
        let spawner = subagent.get("thread_spawn").get("parent_thread_id").string();
        let summary = recorder.summary();
        summary.id = id;
        summary.parent = spawner.or_else(|| header.any(&["parent_thread_id", "forked_from_id"]).string());
        summary.branch = git.get("branch").string();
        summary.automatic = subagent.get("other").text() == "guardian";
        let (remote, commit) = (git.get("repository_url").string(), git.get("commit_hash").string());
        recorder.place(Origin { cwd: header.get("cwd").string(), remote, commit, ..Origin::default() });
    }

    fn prompt(&mut self, text: &str, recorder: &mut Recorder) {
        // Some releases save a prompt both as an event and as an item.
        let is_repeat = Some(CallId::of(&[text])) == self.last_prompt;
        if !is_repeat && !text.starts_with("<subagent_notification>") {
            self.last_prompt = Some(CallId::of(&[text]));
            self.turns.push(recorder.turn_start());
        }
        if is_repeat || text.is_empty() || NOT_TYPED.iter().any(|start| text.starts_with(start)) {
            return;
        }
        // An editor puts its open files first.
        let text = text.split_once("## My request for Codex:").map_or(text, |(_, typed)| typed);
        if let Some(plan) = text.strip_prefix("PLEASE IMPLEMENT THIS PLAN:") {
            recorder.not_typed();
            return recorder.plan(plan);
        }
        let is_typed = !self.is_unattended && !text.starts_with("<codex_delegation>");
        recorder.prompt_by(if is_typed { Speaker::User } else { Speaker::Plan }, text);
    }

    fn roll_back(&mut self, turns: Json, recorder: &mut Recorder) {
        let undone = turns.number().and_then(|turns| usize::try_from(turns).ok()).unwrap_or(0);
        let kept = self.turns.len().saturating_sub(undone);
        if let Some(start) = self.turns.drain(kept..).next() {
            recorder.undo_from(start);
        }
        self.last_prompt = None;
    }

    fn tokens(&mut self, info: Json, recorder: &mut Recorder) {
        let fresh = |key: &str| {
            let usage = Some(info.get(key)).filter(|usage| usage.is_present())?;
            let input =
                usage.get("input_tokens").tokens().saturating_sub(usage.get("cached_input_tokens").tokens());
            Some(input + usage.get("output_tokens").tokens())
        };
        let Some(total) = fresh("total_token_usage") else { return };
        // The total may start from a parent's, or start again after a resume.
        let growth = self.total.replace(total).and_then(|before| total.checked_sub(before));
        recorder.spend(growth.or_else(|| fresh("last_token_usage")).unwrap_or(total));
    }

    fn call(&mut self, call: Json, recorder: &mut Recorder) {
        let id = call.any(&["call_id", "id"]).text();
        if !recorder.count(&id) {
            return;
        }
        self.last_prompt = None;
        let tool = call.get("name").str().unwrap_or(Cow::Borrowed("local_shell"));
        let encoded = call.get("arguments").str();
        let decoded = encoded.as_deref().map(Document::lenient);
        let arguments =
            decoded.as_ref().map_or_else(|| call.any(&["input", "action", "arguments"]), Document::root);
        let awaited = match &*tool {
            "write_stdin" => arguments
                .get("session_id")
                .id()
                .and_then(|process| self.processes.get(&process))
                .map(|step| Awaited::Poll(*step)),
            "wait" => arguments
                .get("cell_id")
                .id()
                .and_then(|cell| self.cells.get(&cell))
                .map(|steps| Awaited::Script(steps.clone())),
            "exec" => Some(Awaited::Script(self.script(&id, &arguments.text(), recorder))),
            _ => {
                self.commands.begin(None);
                let action = action(&tool, arguments, self.sandbox, recorder);
                let is_shell = matches!(action, Action::Shell { .. });
                let step = recorder.begin(&id, &tool, action);
                self.unanswered.extend(is_shell.then_some(step));
                None
            }
        };
        self.awaited.extend(awaited.map(|awaited| (id.into_owned(), awaited)));
    }

    fn script(&mut self, id: &str, script: &str, recorder: &mut Recorder) -> Vec<StepRef> {
        self.commands.begin(Some(id));
        self.lists_reviews = codex_script::tools(script).any(is_listing_tool);
        let steps =
            codex_script::calls(script).into_iter().enumerate().filter_map(|(number, call)| match call {
                ScriptCall::Run { command, dir, escalated } => {
                    let sandbox = if escalated { Sandbox::Escaped } else { self.sandbox };
                    let action = Action::Shell { command: command.clone(), dir, sandbox };
                    let step = recorder.begin(&format!("{id}#{number}"), "", action);
                    self.commands.written(id, &command, step);
                    self.unanswered.push(step);
                    Some(step)
                }
                // A script seldom prints the process id, so a poll is taken to be about the latest command.
                ScriptCall::Poll(process) => self.processes.get(&process).or(self.scripted.last()).copied(),
            });
        self.scripted = steps.collect();
        self.scripted.clone()
    }

    /// Our note on a corrected call comes before that call's output, and does not say which call it is about.
    fn hook_context(&mut self, context: &str, recorder: &mut Recorder) {
        let Some(correction) = Correction::in_context(context) else { return };
        self.unanswered.retain(|step| recorder.is_open(*step));
        let fit = |step: &StepRef| correction.fit(&recorder.step(*step).input);
        // A script may have computed the line, which then has no step.
        let may_be_it = |step: &StepRef| fit(step) > 0 || !self.scripted.contains(step);
        // Of several that fit as well, the oldest runs first.
        let Some(step) = self.unanswered.iter().copied().filter(may_be_it).rev().max_by_key(fit) else {
            return;
        };
        self.unanswered.retain(|other| *other != step);
        recorder.corrected(step, &correction);
    }

    fn output(&mut self, result: Json, recorder: &mut Recorder) {
        let id = result.get("call_id").text();
        let step = match self.awaited.remove(&*id) {
            Some(Awaited::Script(steps)) => {
                return self.script_output(&id, steps, &result.get("output").parts(), recorder);
            }
            Some(Awaited::Poll(step)) => Some(step),
            None => recorder.find(&id),
        };
        let text = result.get("output").joined();
        let (status, body) = codex_output::parse(&text);
        if status.counts_as_failed() {
            recorder.count_failed(&id);
        }
        // A poll that fails says nothing about the command.
        if let Some(step) = step.filter(|_| !text.starts_with("write_stdin failed")) {
            self.settle(step, status, &body, recorder);
        }
    }

    fn settle(&mut self, step: StepRef, status: Status, output: &str, recorder: &mut Recorder) {
        self.unanswered.retain(|other| *other != step);
        match status {
            Status::Exited(code) => recorder.exited(step, Some(code), output),
            Status::Running(process) => {
                self.processes.insert(process, step);
                recorder.progress(step, output);
            }
            Status::Fault => recorder.finish(step, Outcome::Failed, output),
            Status::Refused => recorder.finish(step, Outcome::Refused, ""),
            Status::Aborted => recorder.finish(step, Outcome::Cancelled, ""),
            Status::Silent if recorder.step(step).kind == Kind::Shell => {
                // Held as well, in case a later poll brings more.
                recorder.finish(step, Outcome::Unknown, output);
                let kept = format!("{}\n", recorder.step(step).output);
                recorder.progress(step, &kept);
            }
            Status::Silent => recorder.finish(step, Outcome::Ok, output),
        }
    }

    fn script_output(&mut self, id: &str, steps: Vec<StepRef>, parts: &[Cow<str>], recorder: &mut Recorder) {
        let Some((header, printed)) = parts.split_first() else { return };
        let (status, first) = codex_output::parse(header);
        let printed = Some(&first).filter(|first| !first.is_empty()).into_iter().chain(printed);
        let results: Vec<_> = printed
            .map(|part| {
                codex_output::parse_object(part).unwrap_or_else(|| (Status::Silent, part.to_string()))
            })
            .collect();
        if status.counts_as_failed() || results.iter().any(|(status, _)| status.counts_as_failed()) {
            recorder.count_failed(id);
        }
        if self.lists_reviews {
            results.iter().for_each(|(_, output)| recorder.fetched(output, Fetch::Marked));
        }
        match status {
            Status::Running(cell) if results.len() < steps.len() => {
                if let Some(step) = steps.first() {
                    results.iter().for_each(|(_, output)| recorder.progress(*step, output));
                }
                self.cells.insert(cell, steps);
            }
            Status::Aborted | Status::Refused => {
                steps.into_iter().for_each(|step| recorder.finish(step, Outcome::Cancelled, ""))
            }
            _ if results.len() == steps.len() => {
                for (step, (status, output)) in steps.into_iter().zip(results) {
                    self.settle(step, status, &output, recorder);
                }
            }
            // Each command that ran has its own output by now.
            _ if self.commands.has_reports => {}
            _ => {
                let Some((first, others)) = steps.split_first() else { return };
                self.unanswered.retain(|step| !others.contains(step));
                others.iter().for_each(|other| recorder.merge(*first, *other));
                let output = results.iter().map(|(_, output)| output.as_str()).collect::<Vec<_>>().join("\n");
                let failure = results.into_iter().map(|(status, _)| status).find(Status::counts_as_failed);
                self.settle(*first, failure.unwrap_or(Status::Silent), &output, recorder);
            }
        }
    }

    /// A second view of a command, and at times the only one with its exit status.
    fn command_ended(&mut self, event: Json, recorder: &mut Recorder) {
        let mut step = recorder.find(&event.any(&["call_id", "id"]).text());
        if step.is_none() {
            let line = command_line(event.get("command"));
            let Some((scripted, script)) = self.commands.reported(event, line.trim(), self.sandbox, recorder)
            else {
                return;
            };
            if event.get("exit_code").exit_code().is_some_and(|exit| exit != 0) {
                recorder.count_failed(&script);
            }
            step = Some(scripted);
        }
        let Some(step) = step.filter(|step| recorder.is_open(*step)) else { return };
        if event.get("status").text() == "declined" {
            recorder.finish(step, Outcome::Refused, "");
        } else if let Some(exit) = event.get("exit_code").exit_code() {
            recorder.restart(step);
            recorder.exited(step, Some(exit), &event.get("aggregated_output").text());
        }
    }
}

/// Records edits that no call announced, as those of a script.
fn files_changed(event: Json, recorder: &mut Recorder) {
    let id = event.any(&["call_id", "id"]).text();
    if recorder.find(&id).is_none() {
        let changes = event.get("changes");
        let describe = |(path, change): (Cow<str>, Json)| {
            let is_wanted = recorder.wants_whole_files() && change.get("type").text() == "add";
            let content = if is_wanted { change.get("content").text() } else { Cow::default() };
            let added: String = content.lines().map(|line| format!("+{line}\n")).collect();
            format!("*** Update File: {path}\n{added}{}\n", change.get("unified_diff").text())
        };
        let mut action =
            patch_action(&changes.fields().map(describe).collect::<String>(), recorder.wants_hunks());
        if let Action::Edit { traces, .. } = &mut action {
            let new_files = changes.fields().filter(|(_, change)| change.get("type").text() == "add");
            traces.extend(
                new_files.map(|(path, new)| Trace::of_whole(&path, new.get("content").text().lines())),
            );
        }
        let step = recorder.begin(&id, "apply_patch", action);
        recorder.finish(step, Outcome::Ok, "");
    }
}
