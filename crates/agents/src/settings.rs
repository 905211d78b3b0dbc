//! What we put into an agent's settings.

use std::path::PathBuf;

use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_git::Oid;

use super::event::Moment;

pub const PROGRAM: &str = "git-smem";
pub const ROOT_FLAG: &str = "--root";
/// Marks the hooks of our plugins.
pub const PLUGIN_FLAG: &str = "--plugin";
/// The name of our MCP server, and of our plugins.
pub const SERVER: &str = "smem";

pub struct Settings {
    pub server: (PathBuf, Part),
    pub hooks: (PathBuf, Part),
    /// The folder of skills.
    pub skills: PathBuf,
}

/// Our part of one file.
pub enum Part {
    /// Our entry for each event under the key `hooks`, and the `version` that such a file must state.
    Hooks { events: Vec<(&'static str, Value)>, version: Option<u8> },
    /// The key that lists MCP servers, and our entry.
    Server(&'static str, Value),
    /// `passed` are the variables that the agent gives the server only if its entry names them.
    TomlServer { passed: &'static [&'static str] },
    /// A file that is all ours.
    Whole(String),
}

impl Part {
    /// The server, as most agents list it.
    pub(super) fn usual_server() -> Self {
        Self::Server("mcpServers", json!({ "command": PROGRAM, "args": ["mcp"] }))
    }
}

/// One hook: the agent's event, a pattern for the tools that it is for, and what we do then.
pub(super) type Hook = (&'static str, Option<&'static str>, Moment);

/// What follows the moment in a hook's line. A repository's own hooks name its catalog's root, which whoever
/// lets them run thereby accepts.
pub(super) fn root_words(root: Option<Oid>) -> Vec<String> {
    root.map_or(Vec::new(), |root| vec![ROOT_FLAG.to_owned(), root.to_string()])
}

/// The program with a hook's arguments.
pub(super) fn call(agent: Agent, moment: Moment, root: Option<Oid>) -> String {
    let words = [format!("{PROGRAM} hook {agent} {moment}")].into_iter().chain(root_words(root));
    Vec::from_iter(words).join(" ")
}

/// A hook's line for a POSIX shell. It must never change, or Codex stops trusting the hook.
pub(super) fn posix_line(agent: Agent, moment: Moment, root: Option<Oid>) -> String {
    format!("command -v {PROGRAM} >/dev/null && {} || true", call(agent, moment, root))
}

/// The same line for any shell, PowerShell included: git runs an alias in its own `sh` on every system.
pub fn portable(posix_line: &str) -> String {
    format!("git -c \"alias.smem-hook=!{posix_line}\" smem-hook")
}

/// The line for an agent that takes only one for all systems.
pub(super) fn line(agent: Agent, moment: Moment, root: Option<Oid>, environment: &Environment) -> String {
    let line = posix_line(agent, moment, root);
    if environment.is_windows() { portable(&line) } else { line }
}
