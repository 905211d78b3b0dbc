//! Gemini CLI: `tmp/<project>/chats/session-*.json`, one document, or `.jsonl`, a log of changes.
//!
//! It records a corrected call with the line that ran, so our note in the result need not be read.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use smem_agents::gemini::shell_output;
use smem_base::Agent;
use smem_base::text::sha256_hex;

use super::arguments::record_call;
use super::document::Document;
use super::json::Json;
use super::lines::{Record, for_each_record, read_document};
use super::reader::{Found, Reader, Source};
use crate::digest::{Kind, Outcome, Sandbox};
use crate::project::Origin;
use crate::prose::Speaker;
use crate::recorder::{Recorder, StepRef};

/// Gemini CLI writes this reply itself.
const AFTER_COMPACTION: &str = "Got it. Thanks for the additional context!";

/// How the result of a command opens that goes on running.
const IN_BACKGROUND: &[&str] = &["Command moved to background", "Command is running in background"];

pub(super) struct Gemini;

impl Reader for Gemini {
    fn agent(&self) -> Agent {
        Agent::Gemini
    }

    fn discover(&self, folder: &Path, found: &mut Found) {
        let files =
            found.files(Agent::Gemini, folder, 4, |name| name.ends_with(".json") || name.ends_with(".jsonl"));
        found.sources.extend(files.into_iter().filter(|source| chats_folder(&source.path).is_some()));
    }

    fn read(&self, source: &Source, recorder: &mut Recorder) -> Result<()> {
        if source.path.extension().is_some_and(|end| end == "json") {
            let text = read_document(&source.path)?;
            let document = Document::parse(&text)?;
            let session = document.root();
            ensure!(session.get("messages").is_present(), "it has no list of messages");
            header(session, source, recorder);
            session.get("messages").items().for_each(|entry| message(entry, recorder));
            return Ok(());
        }
        let mut log = Log::default();
        for_each_record(&source.path, recorder, |record, recorder| {
            if let Some(id) = record.get("$rewindTo").str() {
                log.rewind(&id, recorder);
            } else if record.get("sessionId").is_present() || record.get("$set").is_present() {
                header(record, source, recorder);
                let listed = [record.get("messages"), record.get("$set").get("messages")]
                    .into_iter()
                    .flat_map(Json::items);
                listed.for_each(|entry| log.put(&entry.get("id").text(), entry.raw()));
            } else if let Some(id) = record.get("id").str() {
                log.put(&id, record.raw());
            } else {
                return Record::Unknown;
            }
            Record::Known
        })?;
        log.messages.iter().for_each(|(_, text)| message(Document::lenient(text).root(), recorder));
        Ok(())
    }
}

/// The messages of a log. A changed one is appended again in full, so the last copy counts.
#[derive(Default)]
struct Log {
    /// Each with its id.
    messages: Vec<(String, String)>,
    places: HashMap<String, usize>,
}

impl Log {
    fn put(&mut self, id: &str, text: &str) {
        let place = *self.places.entry(id.to_owned()).or_insert(self.messages.len());
        match self.messages.get_mut(place) {
            Some((_, old)) => text.clone_into(old),
            None => self.messages.push((id.to_owned(), text.to_owned())),
        }
    }

    fn rewind(&mut self, id: &str, recorder: &mut Recorder) {
        if let Some(&cut) = self.places.get(id) {
            for (id, text) in self.messages.drain(cut..) {
                self.places.remove(&id);
                recorder.undone(Document::lenient(&text).root().get("timestamp").time());
            }
        }
    }
}

fn chats_folder(path: &Path) -> Option<&Path> {
    path.ancestors().take(3).find(|folder| folder.ends_with("chats"))
}

fn header(header: Json, source: &Source, recorder: &mut Recorder) {
    let Some(id) = header.get("sessionId").string() else { return };
    recorder.summary().id = id;
    recorder.time(header.get("startTime").time());
    let folder = source.path.parent().filter(|folder| !folder.ends_with("chats"));
    recorder.summary().parent =
        folder.and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
    let path_hash = header.get("projectHash").string();
    let cwd = chats_folder(&source.path)
        .and_then(Path::parent)
        .and_then(|project| project_root(project, path_hash.as_deref()));
    recorder.place(Origin { cwd, path_hash, ..Origin::default() });
}

/// The project's path, which only side files hold.
fn project_root(project: &Path, hash: Option<&str>) -> Option<String> {
    if let Ok(marker) = read_document(&project.join(".project_root")) {
        return Some(marker.trim().to_owned());
    }
    let registry = read_document(&project.parent()?.with_file_name("projects.json")).ok()?;
    let registry = Document::lenient(&registry);
    let is_ours =
        |path: &str, name: Json| project.ends_with(&*name.text()) || hash == Some(&sha256_hex(path));
    registry
        .root()
        .get("projects")
        .fields()
        .find(|(path, name)| is_ours(path, *name))
        .map(|(path, _)| path.into_owned())
}

fn message(message: Json, recorder: &mut Recorder) {
    recorder.time(message.get("timestamp").time());
    match &*message.get("type").text() {
        "user" => {
            // A command or an `@file` is expanded in `content`.
            let text = message.any(&["displayContent", "content"]).joined();
            let by = if recorder.summary().parent.is_some() { Speaker::Plan } else { Speaker::User };
            if !text.trim().is_empty()
                && !text.starts_with("<session_context>")
                && !text.contains("<state_snapshot>")
            {
                recorder.prompt_by(by, &text);
            }
        }
        "gemini" => {
            let tokens = message.get("tokens");
            let count = |key| tokens.get(key).tokens();
            recorder
                .spend(count("input").saturating_sub(count("cached")) + count("output") + count("thoughts"));
            recorder.summary().model = message.get("model").string();
            let text = message.get("content").joined();
            if text != AFTER_COMPACTION {
                recorder.say(Speaker::Agent, &text);
            }
            for call in message.get("toolCalls").items() {
                if let Some(step) = record_call(
                    recorder,
                    &call.get("id").text(),
                    &call.get("name").text(),
                    call.get("args"),
                    Sandbox::Unknown,
                ) {
                    result(call, step, recorder);
                }
            }
        }
        _ => {}
    }
}

fn result(call: Json, step: StepRef, recorder: &mut Recorder) {
    let response = call
        .get("result")
        .items()
        .next()
        .map(|part| part.get("functionResponse").get("response"))
        .unwrap_or_default();
    let text = response.any(&["error", "output"]).text();
    let is_shell = recorder.step(step).kind == Kind::Shell;
    match &*call.get("status").text() {
        "cancelled" if text.contains("denied") => recorder.refused(step, None),
        "cancelled" => recorder.finish(step, Outcome::Cancelled, ""),
        "success" if is_shell && IN_BACKGROUND.iter().any(|opening| text.starts_with(opening)) => {}
        status @ ("success" | "error") if is_shell => {
            let (exit, output) = shell_output(&text);
            recorder.exited(step, exit.or(Some(i32::from(status == "error"))), output);
        }
        "error" => recorder.finish(step, Outcome::Failed, &text),
        "success" => recorder.finish(step, Outcome::Ok, &text),
        _ => {}
    }
    if matches!(recorder.step(step).outcome, Outcome::Failed | Outcome::Refused | Outcome::Cancelled) {
        recorder.count_failed(&call.get("id").text());
    }
}
