//! One instruction file: where it is, what is ours in it, and what it is to become.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::block;
use crate::base::error::fail;
use crate::base::files::{TextFile, stays_within, write_atomically};
use crate::base::front_matter::{self, FrontMatter};
use crate::git::Oid;

pub const AGENTS: &str = "AGENTS.md";
/// The files that are the user's, with a block of ours.
pub const SHARED_FILES: [&str; 5] =
    [AGENTS, "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"];
/// The folders in which files that start with `smem` are ours, front matter included.
pub const RULE_FOLDERS: [&str; 4] = [".claude/rules", ".cursor/rules", ".grok/rules", ".github/instructions"];

fn is_rule_file(path: &str) -> bool {
    path.rsplit_once('/')
        .is_some_and(|(folder, name)| RULE_FOLDERS.contains(&folder) && name.starts_with("smem"))
}

/// Whether a path from the top of the repository may hold a block.
pub fn is_instruction_path(path: &str) -> bool {
    SHARED_FILES.contains(&path) || is_rule_file(path)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Written {
    Created,
    Updated,
    Removed,
    Unchanged,
}

#[derive(Serialize)]
pub struct FilePlan {
    /// From the top of the working tree.
    pub path: String,
    pub change: Written,
    #[serde(skip)]
    pub old: String,
    #[serde(skip)]
    pub new: String,
    /// Where a link leads.
    #[serde(skip)]
    real: PathBuf,
    #[serde(skip)]
    bytes: Vec<u8>,
}

impl FilePlan {
    pub(super) fn write(&self) -> Result<()> {
        match self.change {
            Written::Created | Written::Updated => write_atomically(&self.real, &self.bytes),
            Written::Removed => {
                crate::base::files::remove_file(&self.real)?;
                crate::base::files::remove_empty_above(&self.real, self.path.matches('/').count());
                Ok(())
            }
            Written::Unchanged => Ok(()),
        }
    }
}

/// A working tree, with some files as they are staged.
pub struct Tree<'a> {
    pub top: &'a Path,
    pub staged: &'a HashMap<String, Vec<u8>>,
}

pub struct Target {
    pub name: String,
    pub real: PathBuf,
    pub existed: bool,
    is_link: bool,
    pub file: TextFile,
    pub block: Option<Range<usize>>,
}

/// Where a path leads, even if its last link dangles.
fn follow(path: &Path) -> PathBuf {
    let links = std::iter::successors(Some(path.to_owned()), |path| {
        Some(path.parent()?.join(path.read_link().ok()?))
    });
    let end = links.take(16).last().unwrap_or_default();
    let folder = end.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(end.file_name()).map_or_else(|| end.clone(), |(folder, name)| folder.join(name))
}

impl Tree<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.top.join(name).symlink_metadata().is_ok()
    }

    /// Every file that may hold a block.
    pub fn instruction_files(&self) -> Vec<String> {
        let in_folder = |folder: &'static str| {
            let entries = crate::base::files::entries(self.top.join(folder));
            entries
                .map(move |entry| format!("{folder}/{}", entry.file_name().to_string_lossy()))
                .filter(|path| is_rule_file(path))
        };
        let mut rule_files: Vec<_> = RULE_FOLDERS.into_iter().flat_map(in_folder).collect();
        rule_files.sort();
        let shared = SHARED_FILES.into_iter().filter(|name| self.has(name)).map(str::to_owned);
        // One that leads elsewhere matters only if there is something to write to it.
        shared
            .chain(rule_files)
            .filter(|name| stays_within(&follow(&self.top.join(name)), self.top))
            .collect()
    }

    pub fn open(&self, name: &str) -> Result<Target> {
        let real = follow(&self.top.join(name));
        if !stays_within(&real, self.top) || real.is_symlink() {
            return Err(fail(
                format!("{name} is a link that leaves the working tree"),
                "replace it with a file, or with a link to one in this repository; nothing was written",
            ));
        }
        let (existed, staged) = (real.exists(), self.staged.get(name));
        let file = if staged.is_none() && existed {
            TextFile::read(&real)?
        } else {
            TextFile::decode(staged.map_or(&[], |bytes| bytes))
        };
        let found = block::find(&file.text)
            .or_else(|fault| block::find_conflicted(&file.text).map(|(place, _)| Some(place)).ok_or(fault));
        let block = found.map_err(|(line, cause)| {
            fail(format!("{name}: line {line}: {cause}"), "move any text of your own out of the block, delete the block with its markers, and render again; nothing was written")
        })?;
        Ok(Target {
            name: name.to_owned(),
            is_link: self.top.join(name).is_symlink(),
            real,
            existed,
            file,
            block,
        })
    }
}

impl Target {
    /// The user's own text.
    pub fn own(&self) -> String {
        block::splice(&self.file.text, self.block.clone(), None, "\n")
    }

    /// Whether an agent that reads this file reads `other` too, by the user's own link or import.
    pub fn brings(&self, other: &Self) -> bool {
        let own = self.own();
        let outside_fences = own.split("```").step_by(2).flat_map(str::split_whitespace);
        let mut paths = outside_fences
            .filter_map(|word| word.strip_prefix('@'))
            .map(|path| path.trim_end_matches(['.', ',', ')']));
        self.real == other.real
            || paths.any(|path| follow(&self.real.with_file_name("").join(path)) == other.real)
    }

    /// `content` is the front matter, for a file of our own, and the body of the block.
    pub fn plan(&self, content: Option<&(String, String)>, catalog: Oid) -> FilePlan {
        // An encoding may lack some characters, and the checksum must fit what is read back.
        let block = content.map(|(_, body)| block::wrap(&self.file.as_saved(body), catalog));
        let (old, line_end) = (self.file.text.clone(), self.file.line_end());
        let ours = match front_matter::find(&old) {
            FrontMatter::Found { body, .. }
                if is_rule_file(&self.name)
                    && self.block.as_ref().is_some_and(|block| body <= block.start) =>
            {
                body
            }
            _ => 0,
        };
        let rest = block::splice(
            &old[ours..],
            self.block.as_ref().map(|block| block.start - ours..block.end - ours),
            block.as_deref(),
            line_end,
        );
        let new = content.map(|(head, _)| head.replace('\n', line_end)).unwrap_or_default() + &rest;
        let change = match () {
            _ if new == old => Written::Unchanged,
            _ if !self.existed => Written::Created,
            _ if new.is_empty() && !self.is_link => Written::Removed,
            _ => Written::Updated,
        };
        FilePlan {
            path: self.name.clone(),
            change,
            bytes: self.file.encode(&new),
            old,
            new,
            real: self.real.clone(),
        }
    }
}
