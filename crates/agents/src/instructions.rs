//! Which instruction files an agent reads, and which of them we may write for it.

use std::path::Path;

use serde_json::Value;

use super::site::parse;

/// The file that most agents read.
pub const AGENTS_MD: &str = "AGENTS.md";

/// Paths are from the top of the working tree.
pub struct Instructions {
    /// The agent reads the files of the first group of which any exists, so a file hides all later groups.
    pub groups: &'static [&'static [&'static str]],
    /// Those among them that one person keeps out of git.
    pub personal: &'static [&'static str],
    /// Whether a file of the first group also hides those of later groups in every subfolder.
    pub hides_subfolders: bool,
    /// Whether it loads the file that `@path` names.
    pub follows_imports: bool,
    /// Whether it loads a file again if it has a second name through a link.
    pub repeats_links: bool,
    /// Its own files for a block. The first is created if none exists.
    pub own_files: &'static [&'static str],
    pub rule_folder: Option<RuleFolder>,
    /// Other agents' folders, in which it reads every `*.md`.
    pub other_folders: &'static [&'static str],
    /// Paths which show that a repository's team uses this agent.
    pub signs: &'static [&'static str],
    pub size_limit: Option<SizeLimit>,
    pub switches: Option<Switches>,
}

/// A folder with a file for each set of rules.
pub struct RuleFolder {
    pub path: &'static str,
    pub ending: &'static str,
    /// The front matter's lines for rules about some paths, or about all if there are none.
    /// Without it, the agent always loads every file.
    pub front_matter: Option<fn(&[String]) -> String>,
}

/// The agent cuts off what its files have beyond this, counted from the top folder down.
pub struct SizeLimit {
    pub bytes: usize,
    /// Where to raise it, as in "`key` in file".
    pub setting: &'static str,
}

/// The settings that change what an agent reads.
pub struct Switches {
    /// The repository's settings file. A person's own has the same name, in the agent's folder.
    pub file: &'static str,
    pub change: fn(settings: &Value, is_personal: bool, &mut Reading),
}

impl Switches {
    /// Applies the text of a settings file. One that does not parse changes nothing.
    pub fn apply(&self, text: &str, is_personal: bool, reading: &mut Reading) {
        (self.change)(&parse(Path::new(self.file), text), is_personal, reading);
    }
}

/// What an agent reads once its settings are applied.
#[derive(Clone, Debug)]
pub struct Reading {
    pub groups: Vec<Vec<String>>,
    pub size_limit: Option<usize>,
    /// Globs for files that it skips, and the setting that lists them.
    pub excluded: Vec<(String, &'static str)>,
}

impl Instructions {
    pub(crate) const NONE: Self = Self {
        groups: &[],
        personal: &[],
        hides_subfolders: false,
        follows_imports: false,
        repeats_links: false,
        own_files: &[],
        rule_folder: None,
        other_folders: &[],
        signs: &[],
        size_limit: None,
        switches: None,
    };

    /// What it reads with no settings.
    pub fn default_reading(&self) -> Reading {
        Reading {
            groups: self
                .groups
                .iter()
                .map(|names| names.iter().map(|name| (*name).to_owned()).collect())
                .collect(),
            size_limit: self.size_limit.as_ref().map(|limit| limit.bytes),
            excluded: Vec::new(),
        }
    }

    /// The folders that it reads, each with the ending of the files that count.
    pub fn folders(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let own = self.rule_folder.iter().map(|folder| (folder.path, folder.ending));
        own.chain(self.other_folders.iter().map(|path| (*path, ".md")))
    }
}
