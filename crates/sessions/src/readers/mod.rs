//! One reader for each agent. Every format is treated as unstable: what is unknown is skipped.

mod all;
mod arguments;
mod claude;
mod claude_background;
mod claude_rewinds;
mod claude_user;
mod codex;
mod codex_commands;
mod codex_output;
mod codex_script;
mod copilot;
pub(super) mod cursor;
mod document;
#[cfg(test)]
mod fixtures;
mod gemini;
mod grok;
mod json;
mod lines;
mod opencode;
mod reader;
#[cfg(test)]
mod speaker_tests;
#[cfg(test)]
mod step_tests;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod undo_tests;

pub(super) use all::{READERS, read};
pub(super) use cursor::folder_of_slug;
pub use reader::Skipped;
pub(super) use reader::{Found, Reader, Source, is_subagent};
