//! What an agent tells one of our hooks, and what we answer, in no agent's own spelling.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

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
    pub tool: Tool,
    /// `None` before it has run.
    pub result: Option<ToolResult>,
}

#[derive(Debug, PartialEq)]
pub enum Tool {
    Shell { command: String },
    Other { name: String },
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
            Some(name) => Tool::Other { name },
            None => Tool::Shell { command: text(&input["command"])? },
        };
        Some(Self { tool, result })
    }
}

impl ToolResult {
    /// From those of `parts` that are text.
    pub(super) fn new(parts: &[&Value], failed: Option<bool>) -> Self {
        Self { output: parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join("\n"), failed }
    }
}
