//! What we know of each coding agent, with one file for each. Only their transcripts' formats are
//! elsewhere, in `capture/readers/`.

mod adapter;
mod agent;
mod claude;
mod codex;
mod common;
pub(crate) mod copilot;
mod cursor;
mod event;
pub(crate) mod gemini;
mod grok;
pub mod instructions;
mod opencode;
mod settings;
mod site;

pub use adapter::Adapter;
pub use agent::Agent;
pub use event::{Answer, EDITORS, Event, Moment, PATCH_HEADERS, PATHS, Tool, ToolCall, ToolResult};
pub use settings::{PROGRAM, Part, ROOT_FLAG, SERVER, Settings, portable};
pub use site::{Obstacle, Site};

impl Agent {
    pub fn instructions(self) -> &'static instructions::Instructions {
        self.adapter().instructions()
    }

    pub fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Grok => &grok::Grok,
            Self::Cursor => &cursor::Cursor,
            Self::Copilot => &copilot::Copilot,
            Self::Opencode => &opencode::Opencode,
        }
    }
}
