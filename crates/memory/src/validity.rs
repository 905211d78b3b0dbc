//! Whether a file below `.memories` is fit to be committed.

use smem_base::files::{NotText, TextFile, too_large};
use smem_base::redact::locate_secret;

use super::brief::{Brief, is_brief_path};
use super::checkpoint::{Checkpoint, is_checkpoint_path};
use super::consolidation::{file as memory_file, progress::Run};
use super::fields::Fault;
use super::workspace::{FOLDER, size_limit};

fn below(path: &str) -> Option<&str> {
    let (before, rest) = path.split_once(&format!("{FOLDER}/"))?;
    (before.is_empty() || before.ends_with('/')).then_some(rest)
}

pub fn is_memory_path(path: &str) -> bool {
    below(path).is_some()
}

/// The line, cause and remedy of the first fault in a file, given by its path in the repository.
pub fn fault_in(path: &str, bytes: &[u8]) -> Option<(usize, String, &'static str)> {
    let name = below(path)?;
    let limit = size_limit(name);
    if bytes.len() as u64 > limit {
        return Some((1, too_large(limit).to_string(), "shorten or split it"));
    }
    let file = TextFile::decode_lossy(bytes);
    let text = &file.text;
    if let Some((kind, offset)) = locate_secret(text) {
        let line = smem_base::text::line_at(text, offset);
        return Some((line, format!("it holds {kind}"), "take the secret out"));
    }
    // Other files turn up in the folder too, such as pictures.
    let is_read = is_checkpoint_path(name)
        || is_brief_path(name)
        || [memory_file::FILE, memory_file::LEGACY].contains(&name)
        || name.ends_with(".json");
    if is_read && let Err(fault) = TextFile::decode(bytes) {
        return Some((fault.line, NotText::CAUSE.to_owned(), NotText::HINT));
    }
    let fault = match name {
        _ if is_checkpoint_path(name) => {
            Checkpoint::read(name, &file).map_or_else(Some, |(_, warning)| warning)
        }
        _ if is_brief_path(name) => Brief::read(name, &file).map_or_else(Some, |(_, warning)| warning),
        memory_file::FILE => memory_file::fault_in(text),
        _ if name.starts_with("graph/") && name.ends_with(".json") => {
            super::graph::log::read_change(text).err().map(Fault::from)
        }
        _ if name.starts_with("consolidated/") => Run::parse(text).err().map(Fault::from),
        _ if super::brief::MARKERS.contains(&name) && text.contains("<<<<<<<") => {
            let remedy = "choose a brief with `git smem brief activate ID`";
            return Some((1, "it has a merge conflict".to_owned(), remedy));
        }
        ".unfinished.json" => {
            let remedy = "run `git smem graph start`, which finishes it";
            return Some((1, "it belongs to a change that was cut off".to_owned(), remedy));
        }
        _ => None,
    }?;
    Some((fault.line.unwrap_or(1), fault.cause, "mend the file; docs/formats.md has its format"))
}
