//! The text that Claude Code records in the user's role: what a person typed, and what programs wrote.

use super::json::Json;
use crate::prose::Speaker;
use crate::recorder::Recorder;

/// How a program's message opens. Any lines after its block are the program's too.
const NOT_TYPED: &[&str] = &["<task-notification>", "<teammate-message", "Operation stopped by hook:"];
/// How a program's block opens that a person's words may follow.
const ADDED: &[&str] = &["<local-command-", "<bash-", "<system-reminder>", "<ide_"];
/// Early releases queue the notice of a background task as JSON.
const JSON_NOTICE: &str = "{\"task_id\":";

/// What stands between a tag and its end.
pub(super) fn between<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    text.split_once(&format!("<{tag}>"))?.1.split(&format!("</{tag}>")).next()
}

/// Whether a record, or a queued command, is marked as a program's.
pub(super) fn is_from_program(record: Json) -> bool {
    let origin = record.get("origin").get("kind").text();
    // Claude Code adds a line of its own to the tools that a search loads.
    let loads_tools =
        |block: Json| block.get("content").items().any(|part| part.get("type").text() == "tool_reference");
    ["isSidechain", "isMeta", "isCompactSummary"].iter().any(|key| record.get(key).is_true())
        || !["", "human"].contains(&&*origin)
        || record.get("promptSource").text() == "system"
        || record.get("message").get("content").items().any(loads_tools)
}

/// Who gives a session its prompts. Those of `claude -p` come from a script.
pub(super) fn prompter(record: Json) -> Speaker {
    if record.get("entrypoint").text() == "sdk-cli" { Speaker::Plan } else { Speaker::User }
}

/// In older releases, a message that was typed during a turn is in no other record than these.
pub(super) fn queue_operation(line: Json, recorder: &mut Recorder) {
    let content = line.get("content").joined();
    let is_typed = !content.is_empty()
        && !content.starts_with(['/', '!'])
        && !content.starts_with(JSON_NOTICE)
        && !content.starts_with("<task-notification>");
    match &*line.get("operation").text() {
        "enqueue" if is_typed => recorder.queue().add(&content),
        "dequeue" => recorder.queue().start_turn(),
        "popAll" => recorder.queue().take_back(),
        "remove" => recorder.queue().hand_over(Some(&*content).filter(|text| !text.is_empty())),
        _ => {}
    }
}

/// The user's answers to the agent's questions, each after its question.
pub(super) fn answers(result: &str) -> String {
    let pairs = result.split_once(": \"").and_then(|(_, pairs)| pairs.rsplit_once('"'));
    pairs.unwrap_or_default().0.replace("\"=\"", " Answer: ").replace("\", \"", "\n\n")
}

/// Whether a text is one that a person sends to the model, and so one that they can rewind to.
pub(super) fn opens_turn(text: &str) -> bool {
    let mut others = ["[Request interrupted", "<command-name>"].iter().chain(NOT_TYPED).chain(ADDED);
    !others.any(|start| text.trim_start().starts_with(start))
}

pub(super) fn user_text(by: Speaker, text: &str, recorder: &mut Recorder) {
    let text = text.trim_start();
    if text.starts_with("[Request interrupted") {
        recorder.interruption();
    } else if let Some(plan) = text.strip_prefix("Implement the following plan:") {
        recorder.plan(plan.split("If you need specific details from before exiting").next().unwrap_or(plan));
    } else if text.starts_with("<command-name>") || text.starts_with("<command-message>") {
        // The commands of Claude Code itself, such as `/clear`, open with their name and not with a message.
        let name = between(text, "command-name").filter(|_| text.starts_with("<command-message>"));
        let typed = name.map(|name| format!("{name} {}", between(text, "command-args").unwrap_or_default()));
        recorder.say(by, &typed.unwrap_or_default());
    } else if NOT_TYPED.iter().any(|start| text.starts_with(start)) {
        recorder.not_typed();
    } else if ADDED.iter().any(|start| text.starts_with(start)) {
        recorder.say(by, text);
    } else if !text.is_empty() {
        recorder.prompt_by(by, text);
    }
}
