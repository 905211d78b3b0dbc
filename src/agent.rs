//! The coding agents that rules are delivered to.

named_enum! {
    /// An agent, by the name that scopes, hints and policy use for it.
    pub enum Agent {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Grok = "grok",
        Cursor = "cursor",
        Copilot = "copilot",
        Opencode = "opencode",
    }
}
