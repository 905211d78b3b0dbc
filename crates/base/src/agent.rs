//! The names of the coding agents.

named_enum! {
    /// A coding agent. Stored data and JSON call it a `flavor`.
    #[derive(Default)]
    pub enum Agent {
        #[default]
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Grok = "grok",
        Cursor = "cursor",
        Copilot = "copilot",
        Opencode = "opencode",
    }
}
