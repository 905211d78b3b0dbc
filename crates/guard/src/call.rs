//! A tool call as a guard sees it, whichever agent makes it.

use std::cell::OnceCell;

use smem_base::text::words;
use smem_shell::Script;

use super::tool::Tool;

pub struct Call<'a> {
    pub tool: &'a Tool,
    /// The top of the repository.
    pub top: &'a str,
    /// The folder in which the call runs.
    pub folder: &'a str,
    /// Asked only for a `git push`.
    pub branch: &'a dyn Fn() -> Option<String>,
    script: OnceCell<Script>,
}

impl<'a> Call<'a> {
    pub fn new(
        tool: &'a Tool,
        top: &'a str,
        folder: &'a str,
        branch: &'a dyn Fn() -> Option<String>,
    ) -> Self {
        Self { tool, top, folder, branch, script: OnceCell::new() }
    }

    pub(super) fn line(&self) -> &'a str {
        if let Tool::Shell { command } = self.tool { command } else { "" }
    }

    /// What the line runs, unless it does not parse.
    pub(super) fn script(&self) -> Option<&Script> {
        Some(self.script.get_or_init(|| Script::parse(self.line()))).filter(|script| script.is_parsed)
    }

    /// A path from the top of the repository, unless it is outside. `moved` is where a `cd` went.
    pub(super) fn inside(&self, moved: Option<&str>, path: &str) -> Option<String> {
        fn parts<'p>(paths: impl IntoIterator<Item = &'p str>) -> Vec<&'p str> {
            let mut parts = Vec::new();
            for path in paths {
                if path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":") {
                    parts.clear();
                }
                for part in path.split(['/', '\\']).filter(|part| !["", "."].contains(part)) {
                    if part == ".." { _ = parts.pop() } else { parts.push(part) }
                }
            }
            parts
        }
        let whole = parts([self.folder].into_iter().chain(moved).chain([path]));
        whole.strip_prefix(&parts([self.top])[..]).map(|rest| rest.join("/"))
    }
}

/// Whether an agent's name for an MCP tool is `wanted`. Each agent joins the server's name to the tool's in its own
/// way, and Cursor gives the tool's alone.
pub(super) fn is_tool(name: &str, wanted: &str) -> bool {
    let parts = |name: &str| {
        let all = words(&name.replace(['_', '-'], " "));
        Vec::from_iter(all.into_iter().skip_while(|word| word == "mcp"))
    };
    let (own, parts) = (parts(name), parts(wanted));
    match () {
        _ if own.is_empty() || parts.is_empty() => false,
        _ if wanted.ends_with('*') => own.starts_with(&parts),
        _ => own == parts || name.starts_with("MCP:") && parts.ends_with(&own),
    }
}
