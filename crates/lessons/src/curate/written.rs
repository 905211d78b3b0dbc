//! What a team has already written for its agents, in `AGENTS.md` and files like it.

use std::path::Path;

use smem_base::files::TextFile;
use smem_base::text::words;

/// From here two texts are worth showing side by side.
pub(super) const ALIKE: f32 = 0.6;
/// The start of a file that counts, in bytes. No agent has room for more.
const MAX_COMPARED: usize = 1 << 20;
const INSTRUCTION_FILES: &[&str] = &[
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    ".claude/CLAUDE.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
];
const RULE_FOLDERS: &[&str] = &[".claude/rules", ".cursor/rules", ".grok/rules", ".github/instructions"];
/// Left out of comparisons, or every two English sentences would be alike.
const GLUE: &[&str] = &[
    "a", "always", "an", "and", "be", "for", "in", "is", "it", "of", "on", "or", "that", "the", "to", "with",
    "you", "your",
];

/// A paragraph, a list item, a table's row or a line of a code block.
pub(crate) struct Passage {
    pub file: String,
    /// Where it starts, from 1.
    pub line: usize,
    /// With its line breaks.
    pub text: String,
    pub is_code: bool,
}

impl Passage {
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

pub(super) fn passages(top: &Path) -> Vec<Passage> {
    let in_folders = RULE_FOLDERS
        .iter()
        .flat_map(|folder| walkdir::WalkDir::new(top.join(folder)).sort_by_file_name().into_iter().flatten());
    let files =
        INSTRUCTION_FILES.iter().map(|name| top.join(name)).chain(in_folders.map(|entry| entry.into_path()));
    let read = |path: std::path::PathBuf| {
        let text = TextFile::read_lossy(&path).ok()?.text;
        Some(split(
            &path.strip_prefix(top).ok()?.to_string_lossy(),
            &text[..text.floor_char_boundary(MAX_COMPARED)],
        ))
    };
    // A link is nearly always to another of these files.
    files.filter(|path| path.is_file() && !path.is_symlink()).filter_map(read).flatten().collect()
}

/// A file's passages, without the block that we wrote ourselves.
pub(super) fn split(file: &str, text: &str) -> Vec<Passage> {
    let (mut ours, mut is_code, mut is_open, mut all) = (false, false, false, Vec::<Passage>::new());
    for (number, line) in text.lines().map(str::trim).enumerate() {
        ours = line.starts_with("<!-- git-smem:begin") || ours && !line.starts_with("<!-- git-smem:end");
        let is_fence = !ours && (line.starts_with("```") || line.starts_with("~~~"));
        is_code ^= is_fence;
        let item = line
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .strip_prefix(['-', '*', '+', '.'])
            .and_then(|rest| rest.strip_prefix(' '));
        let is_break = ours || is_fence || line.is_empty() || line.starts_with(['#', '<']);
        let goes_on = is_open && item.is_none() && !is_code && !line.starts_with('|');
        match all.last_mut().filter(|_| goes_on) {
            _ if is_break => {}
            Some(last) => last.text.extend(["\n", line]),
            None => {
                let text = item.unwrap_or(line).to_owned();
                all.push(Passage { file: file.to_owned(), line: number + 1, text, is_code });
            }
        }
        is_open = !is_break;
    }
    all
}

pub(super) fn telling(text: &str) -> Vec<String> {
    words(text)
        .into_iter()
        .filter(|word| !GLUE.contains(&word.as_str()))
        .map(|word| word.trim_end_matches('s').to_owned())
        .collect()
}

/// How far a rule in a file covers a pattern's `text`, or is covered by it. `all` has the words of
/// its name and key too.
pub(super) fn overlap(text: &[String], all: &[String], rule: &[String]) -> f32 {
    let kept = |part: &[String], whole: &[String]| match part.len() {
        0..4 => 0.0,
        length => {
            smem_base::text::share_kept(&part.join(" "), &whole.join(" "))
                * if whole.len() > 3 * length { 0.7 } else { 1.0 }
        }
    };
    // A terse rule may put the same few words in another order.
    let is_gist =
        rule.len() >= 3 && 4 * rule.iter().filter(|word| all.contains(word)).count() > 3 * rule.len();
    kept(text, rule).max(kept(rule, text)).max(if is_gist { ALIKE } else { 0.0 })
}
