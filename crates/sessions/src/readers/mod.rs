//! One reader for each agent. Every format is treated as unstable: what is unknown is skipped.

mod all;
mod arguments;
mod claude;
mod codex;
mod codex_output;
mod codex_script;
mod copilot;
mod cursor;
mod document;
mod gemini;
mod grok;
mod json;
mod lines;
mod opencode;
mod reader;
#[cfg(test)]
mod tests;

pub(super) use all::{READERS, read};
pub use reader::Skipped;
pub(super) use reader::{Found, Source, is_subagent};
