//! The list of readers. A new agent's is added here.

use anyhow::Result;

use super::reader::{Reader, Source};
use super::{claude, codex, copilot, cursor, gemini, grok, opencode};
use crate::recorder::Recorder;

pub(crate) const READERS: [&dyn Reader; 7] = [
    &claude::Claude,
    &codex::Codex,
    &copilot::Copilot,
    &cursor::Cursor,
    &gemini::Gemini,
    &grok::Grok,
    &opencode::Opencode,
];

/// Has the reader of a source's agent tell `recorder` what it holds.
pub(crate) fn read(source: &Source, recorder: &mut Recorder) -> Result<()> {
    let reader = READERS.iter().find(|reader| reader.agent() == source.agent);
    reader.expect("a source comes from a reader").read(source, recorder)
}
