//! What we know of each coding agent, with one file for each.
//!
//! An [`Adapter`] says where an agent keeps its transcripts and settings, which instruction files it reads, what
//! its hooks send and how to answer them. [`Adapted::adapter`] gives an agent's. Start at `adapter.rs`.
//!
//! A hook's input becomes an [`Event`] and an [`Answer`] becomes its output, so no other crate knows an agent's
//! JSON. No answer approves a call.
//!
//! [`Headless`] has the person's own agent answer one prompt, with no tools.
//!
//! The formats of transcripts are not here, but with their readers in `smem-sessions`.

mod adapter;
mod claude;
mod codex;
mod common;
pub mod copilot;
mod cursor;
mod event;
pub mod gemini;
mod grok;
mod headless;
pub mod instructions;
mod opencode;
mod process;
mod settings;
mod site;

pub use adapter::Adapter;
pub use event::{ADDED, Answer, EDITORS, Event, FOLDERS, Moment, PATHS, REMOVED, ToolCall};
pub use headless::{HEADLESS, Headless};
pub use settings::{PLUGIN_FLAG, PROGRAM, Part, ROOT_FLAG, SERVER, Settings, portable};
pub use site::{Obstacle, Site};

use smem_base::Agent;

/// Leads from an agent's name to what we know of it.
pub trait Adapted: Sized {
    fn adapter(self) -> &'static dyn Adapter;

    fn instructions(self) -> &'static instructions::Instructions {
        self.adapter().instructions()
    }
}

impl Adapted for Agent {
    fn adapter(self) -> &'static dyn Adapter {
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
