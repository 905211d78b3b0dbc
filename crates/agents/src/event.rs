//! What an agent tells one of our hooks, and what we answer, in no agent's own spelling.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use smem_base::named_enum;
use smem_guard::{FileEdit, Outcome, Reach, Replacement, Tool};

named_enum! {
    /// When a hook runs. It is the last word of the hook's command line.
    pub enum Moment {
        Start = "start",
        Before = "before",
        After = "after",
        Failed = "failed",
        Stop = "stop",
        End = "end",
    }
}

impl Moment {
    /// How long the agent is asked to wait.
    pub fn timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::Start => 10,
            Self::Before | Self::After | Self::Failed => 5,
            Self::Stop => 30,
            // The most that Codex allows.
            Self::End => 3,
        })
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    pub session: Option<String>,
    /// A subagent has a context of its own, but most agents give it its parent's session.
    pub subagent: Option<String>,
    pub folder: Option<PathBuf>,
    /// The transcript, if it is of a kind that only ever grows.
    pub transcript: Option<PathBuf>,
    /// The model loses what it was told so far, as in a compaction.
    pub forgets: bool,
    /// The session starts again with its own work, after a compaction or a pause.
    pub goes_on: bool,
    /// The agent is about to hand the turn back, and a hook may still hold it.
    pub ends_turn: bool,
    /// Why the session ends.
    pub reason: Option<String>,
    pub call: Option<ToolCall>,
}

#[derive(Debug, PartialEq)]
pub struct ToolCall {
    /// The agent's name for the tool.
    pub name: String,
    /// The agent's name for this one call.
    pub id: Option<String>,
    pub tool: Tool,
    /// The folder that the shell tool is given.
    pub folder: Option<String>,
    /// `None` before it has run.
    pub result: Option<Outcome>,
}

/// The tools with which agents change files.
#[rustfmt::skip]
pub const EDITORS: &[&str] = &[
    "edit", "write", "multiedit", "notebookedit", "replace", "write_file", "search_replace", "create", "apply_patch", "patch", "delete",
    "strreplace",
];
/// The arguments that name a file, a shell's folder, the text that an edit replaces, its new text, and a whole file's.
pub const PATHS: &[&str] =
    &["file_path", "filePath", "notebook_path", "target_file", "absolute_path", "path"];
pub const FOLDERS: &[&str] = &["workdir", "dir_path", "directory", "working_directory"];
pub const REMOVED: &[&str] = &["old_string", "oldString", "old_str"];
pub const ADDED: &[&str] = &["new_string", "newString", "new_str", "new_source"];
const CONTENTS: &[&str] = &["content", "contents", "file_text"];

fn first(input: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| text(&input[key]))
}

fn replacement(part: &Value) -> Option<Replacement> {
    let exact = |keys: &[&str]| keys.iter().find_map(|key| part[key].as_str()).map(str::to_owned);
    let is_for_all = ["replace_all", "replaceAll", "allow_multiple"].iter().any(|key| part[key] == true);
    let reach = if is_for_all { Reach::All } else { Reach::First };
    Some(Replacement { old: exact(REMOVED)?, new: exact(ADDED).unwrap_or_default(), reach })
}

/// Any tool but the shell.
fn tool_named(name: &str, input: &Value) -> Tool {
    if Tool::is_skill(name) {
        return Tool::Skill { name: first(input, &["skill", "name"]).unwrap_or_default() };
    }
    if !EDITORS.iter().any(|known| known.eq_ignore_ascii_case(name)) {
        return Tool::Other { name: name.to_owned() };
    }
    let patch = text(input).or_else(|| first(input, &["command", "patchText", "patch", "input"]));
    let parts = || input["edits"].as_array().into_iter().flatten().chain([input]);
    let joined = |keys| Vec::from_iter(parts().filter_map(|part| first(part, keys))).join("\n");
    let whole = first(input, CONTENTS);
    let edit = |path| FileEdit {
        path,
        is_whole: whole.is_some(),
        added: whole.or_else(|| Some(joined(ADDED))),
        removed: joined(REMOVED),
        replacements: parts().filter_map(replacement).collect(),
        is_removal: name.eq_ignore_ascii_case("delete"),
    };
    Tool::Edit {
        files: FileEdit::of_patch(&patch.unwrap_or_default())
            .into_iter()
            .chain(first(input, PATHS).map(edit))
            .collect(),
    }
}

/// What a hook tells the agent. No answer approves a call.
pub enum Answer {
    /// Text for the model to read.
    Context(String),
    /// The call may not run, and why.
    Deny(String),
    /// The shell line to run in place of the one given, and what to tell the model.
    Rewrite { command: String, note: String },
    /// The turn may not end yet, and why.
    GoOn(String),
}

/// A field's text, unless it is missing or empty.
pub(super) fn text(field: &Value) -> Option<String> {
    field.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// A field's value, which some agents send as JSON within a string.
pub(super) fn decoded(field: &Value) -> Value {
    let inner = field.as_str().and_then(|text| serde_json::from_str(text).ok());
    inner.filter(Value::is_object).unwrap_or_else(|| field.clone())
}

impl ToolCall {
    /// `shells` are the agent's names for its shell tools.
    pub(super) fn new(
        name: &Value,
        id: &Value,
        input: &Value,
        shells: &[&str],
        mut result: Option<Outcome>,
    ) -> Option<Self> {
        let (tool, folder) = match text(name).filter(|name| !shells.contains(&name.as_str())) {
            Some(name) => (tool_named(&name, input), None),
            None => (Tool::Shell { command: text(&input["command"])? }, first(input, FOLDERS)),
        };
        // Such a call is answered at once, before its command has any status.
        if let Some(result) =
            result.as_mut().filter(|_| input["run_in_background"] == true || input["is_background"] == true)
        {
            result.failed.take_if(|failed| !*failed);
        }
        Some(Self { name: text(name).unwrap_or_default(), id: text(id), tool, folder, result })
    }
}

/// From those of `parts` that are text.
pub(super) fn outcome(parts: &[&Value], failed: Option<bool>) -> Outcome {
    Outcome { output: parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join("\n"), failed }
}
