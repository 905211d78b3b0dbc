//! What an agent tells one of our hooks, and what we answer, in no agent's own spelling.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use smem_base::named_enum;
use smem_guard::Tool;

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
    /// Why the session ends.
    pub reason: Option<String>,
    pub call: Option<ToolCall>,
}

#[derive(Debug, PartialEq)]
pub struct ToolCall {
    /// The agent's name for the tool.
    pub name: String,
    pub tool: Tool,
    /// `None` before it has run.
    pub result: Option<ToolResult>,
}

/// The tools with which agents change files, the arguments that name a file, and the lines of a patch that do.
#[rustfmt::skip]
pub const EDITORS: &[&str] = &[
    "edit", "write", "multiedit", "notebookedit", "replace", "write_file", "search_replace", "create", "apply_patch", "patch", "delete",
    "strreplace",
];
pub const PATHS: &[&str] =
    &["file_path", "filePath", "notebook_path", "target_file", "absolute_path", "path"];
pub const PATCH_HEADERS: [&str; 4] =
    ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];

/// Any tool but the shell.
fn tool_named(name: &str, input: &Value) -> Tool {
    let first = |keys: &[&str]| keys.iter().find_map(|key| text(&input[key]));
    if Tool::is_skill(name) {
        return Tool::Skill { name: first(&["skill", "name"]).unwrap_or_default() };
    }
    if !EDITORS.iter().any(|known| known.eq_ignore_ascii_case(name)) {
        return Tool::Other { name: name.to_owned() };
    }
    let patch =
        text(input).or_else(|| first(&["command", "patchText", "patch", "input"])).unwrap_or_default();
    let patched =
        patch.lines().filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)));
    Tool::Edit { paths: patched.map(|path| path.trim().to_owned()).chain(first(PATHS)).collect() }
}

#[derive(Debug, PartialEq)]
pub struct ToolResult {
    pub output: String,
    /// `None` where the agent does not say.
    pub failed: Option<bool>,
}

/// What a hook tells the agent. No answer approves a call.
pub enum Answer {
    /// Text for the model to read.
    Context(String),
    /// The call may not run, and why.
    Deny(String),
    /// The shell line to run in place of the one given, and what to tell the model.
    Rewrite { command: String, note: String },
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
        input: &Value,
        shells: &[&str],
        result: Option<ToolResult>,
    ) -> Option<Self> {
        let tool = match text(name).filter(|name| !shells.contains(&name.as_str())) {
            Some(name) => tool_named(&name, input),
            None => Tool::Shell { command: text(&input["command"])? },
        };
        Some(Self { name: text(name).unwrap_or_default(), tool, result })
    }
}

impl ToolResult {
    /// From those of `parts` that are text.
    pub(super) fn new(parts: &[&Value], failed: Option<bool>) -> Self {
        Self { output: parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join("\n"), failed }
    }
}
