//! Grok CLI: `sessions/<encoded cwd>/<session>/updates.jsonl`, with a `summary.json` beside it.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use smem_base::Agent;

use super::arguments::record_call;
use super::document::Document;
use super::json::Json;
use super::lines::{Record, for_each_record, read_document};
use super::reader::{Found, Reader, Source};
use crate::digest::{Kind, Outcome, Sandbox};
use crate::project::Origin;
use crate::prose::Speaker;
use crate::recorder::{Recorder, TurnStart};

pub(super) struct Grok;

impl Reader for Grok {
    fn agent(&self) -> Agent {
        Agent::Grok
    }

    fn discover(&self, folder: &Path, found: &mut Found) {
        // `chat_history.jsonl` is the same conversation again.
        found.add_files(Agent::Grok, folder, 3, |name| name == "updates.jsonl");
    }

    fn read(&self, source: &Source, recorder: &mut Recorder) -> Result<()> {
        header(source.path.parent().unwrap_or(&source.path), recorder);
        // Messages arrive in chunks.
        let (mut prompt, mut reply) = (String::new(), String::new());
        // The turns that were not rewound, each with its number.
        let mut turns = Vec::<(i64, TurnStart)>::new();
        for_each_record(&source.path, recorder, |line, recorder| {
            let params = line.get("params");
            let seconds = || line.get("timestamp").number().map(|seconds| seconds.saturating_mul(1000));
            let update = params.get("update");
            let (kind, text) = (update.get("sessionUpdate").text(), update.get("content").get("text"));
            if kind != "user_message_chunk" && !prompt.is_empty() {
                recorder.prompt(&std::mem::take(&mut prompt));
            }
            if kind != "agent_message_chunk" && !reply.is_empty() {
                recorder.say(Speaker::Agent, &std::mem::take(&mut reply));
            }
            // Only now, so that a message has the time of its last chunk whatever follows it.
            recorder.time(params.get("_meta").get("agentTimestampMs").number().or_else(seconds));
            match &*kind {
                "user_message_chunk" => {
                    if prompt.is_empty() {
                        let next = turns.last().map_or(0, |(last, _)| last.saturating_add(1));
                        let number = update.get("_meta").get("promptIndex").number().unwrap_or(next);
                        turns.push((number, recorder.turn_start()));
                    }
                    prompt.push_str(&text.text());
                    recorder.summary().model = update.get("_meta").get("modelId").string();
                }
                "agent_message_chunk" => reply.push_str(&text.text()),
                "rewind_marker" => {
                    let target = update.get("target_prompt_index").number().unwrap_or(i64::MAX);
                    if let Some(first) = turns.iter().position(|(number, _)| *number >= target) {
                        recorder.undo_from(turns[first].1);
                        turns.truncate(first);
                    }
                }
                _ => return take(update, recorder),
            }
            Record::Known
        })?;
        if !prompt.is_empty() {
            recorder.prompt(&prompt);
        }
        recorder.say(Speaker::Agent, &reply);
        Ok(())
    }
}

fn header(folder: &Path, recorder: &mut Recorder) {
    let name = |folder: &Path| folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let text = read_document(&folder.join("summary.json")).unwrap_or_default();
    let document = Document::lenient(&text);
    let facts = document.root();
    let summary = recorder.summary();
    (summary.id, summary.parent, summary.branch) =
        (name(folder), facts.get("parent_session_id").string(), facts.get("head_branch").string());
    let project = folder.parent().unwrap_or(folder);
    // A path too long for a folder name is kept in a file instead.
    let marked = || read_document(&project.join(".cwd")).ok().map(|path| path.trim().to_owned());
    let decoded = || percent_encoding::percent_decode_str(&name(project)).decode_utf8_lossy().into_owned();
    recorder.place(Origin {
        cwd: Some(facts.get("info").get("cwd").string().or_else(marked).unwrap_or_else(decoded)),
        remote: facts.get("git_remotes").items().next().and_then(|url| url.string()),
        commit: facts.get("head_commit").string(),
        ..Origin::default()
    });
}

fn take(update: Json, recorder: &mut Recorder) -> Record {
    match &*update.get("sessionUpdate").text() {
        "tool_call" => {
            let tool = update
                .get("_meta")
                .get("x.ai/tool")
                .get("name")
                .str()
                .unwrap_or_else(|| update.get("title").text());
            record_call(
                recorder,
                &update.get("toolCallId").text(),
                &tool,
                update.get("rawInput"),
                Sandbox::Unknown,
            );
        }
        // An update in progress may show status 0 for a command that then fails.
        "tool_call_update" if matches!(&*update.get("status").text(), "completed" | "failed") => {
            result(update, recorder)
        }
        "turn_completed" => {
            let usage = update.get("usage");
            let count = |key| usage.get(key).tokens();
            recorder.spend(
                count("inputTokens").saturating_sub(count("cachedReadTokens")) + count("outputTokens"),
            );
            if update.get("stop_reason").text() == "cancelled" {
                recorder.interruption();
            }
        }
        "tool_call_update" | "agent_thought_chunk" | "hook_execution" | "plan" => {}
        _ => match update.get("child_session_id").string() {
            Some(child) if !recorder.summary().children.contains(&child) => {
                recorder.summary().children.push(child)
            }
            Some(_) => {}
            None => return Record::Unknown,
        },
    }
    Record::Known
}

fn result(update: Json, recorder: &mut Recorder) {
    let id = update.get("toolCallId").text();
    let Some(step) = recorder.find(&id) else { return };
    let raw = update.get("rawOutput");
    let (exit, failed) = (raw.get("exit_code").exit_code(), update.get("status").text() == "failed");
    if failed || exit.is_some_and(|exit| exit != 0) {
        recorder.count_failed(&id);
    }
    let parts: Vec<_> =
        update.get("content").items().filter_map(|part| part.get("content").get("text").str()).collect();
    let shown = parts.join("\n");
    if shown.starts_with("User rejected") || shown.starts_with("User cancelled") {
        recorder.refused(step, None);
    } else if recorder.step(step).kind == Kind::Shell {
        let bytes: Vec<u8> =
            raw.get("output").items().filter_map(|byte| byte.raw().parse::<u8>().ok()).collect();
        let for_prompt = raw.get("output_for_prompt").text();
        let for_prompt = for_prompt
            .split_once('\n')
            .filter(|(first, _)| first.starts_with("exit:"))
            .map_or(&*for_prompt, |(_, rest)| rest);
        let output = [String::from_utf8_lossy(&bytes), for_prompt.into(), Cow::Borrowed(&*shown)]
            .into_iter()
            .find(|text| !text.is_empty());
        recorder.exited(
            step,
            exit.filter(|exit| *exit != 0 || !failed).or(failed.then_some(1)),
            &output.unwrap_or_default(),
        );
    } else {
        recorder.finish(step, if failed { Outcome::Failed } else { Outcome::Ok }, &shown);
    }
}
