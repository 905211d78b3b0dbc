//! One instruction file: what is ours in it, and what it is to become.

use anyhow::Result;
use serde::Serialize;
use smem_agents::Adapted as _;
use smem_agents::instructions::AGENTS_MD;
use smem_base::Agent;
use smem_base::error::fail;
use smem_base::files::{NotText, TextFile};
use smem_base::front_matter::{self, FrontMatter};
use smem_base::meaning::parts;
use smem_base::text::line_at;
use smem_git::Oid;

use super::block::{self, Block, Damaged};

/// The files that are the team's, and may hold a block of ours.
pub fn team_files() -> impl Iterator<Item = &'static str> {
    let own = Agent::ALL.iter().flat_map(|agent| agent.instructions().own_files);
    [AGENTS_MD].into_iter().chain(own.copied())
}

/// The folders in which files that start with `smem` are ours, front matter included.
pub fn rule_folders() -> impl Iterator<Item = &'static str> {
    Agent::ALL.iter().filter_map(|agent| Some(agent.instructions().rule_folder.as_ref()?.path))
}

pub fn is_rule_file(path: &str) -> bool {
    path.rsplit_once('/')
        .is_some_and(|(folder, name)| name.starts_with("smem") && rule_folders().any(|known| known == folder))
}

/// Whether it is the top folder's or a subfolder's.
pub fn is_agents_md(path: &str) -> bool {
    path.rsplit('/').next() == Some(AGENTS_MD)
}

/// Whether a path from the top of the repository may hold a block.
pub fn is_instruction_path(path: &str) -> bool {
    team_files().any(|name| name == path) || is_rule_file(path) || is_agents_md(path)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Written {
    Created,
    Updated,
    Removed,
    Unchanged,
}

/// What we put into a file.
#[derive(Clone, Default)]
pub struct Content {
    /// With its `---` lines. Only a rule file has any.
    pub front_matter: String,
    /// The text between the markers.
    pub body: String,
}

#[derive(Serialize)]
pub struct FilePlan {
    /// From the top of the working tree.
    pub path: String,
    pub change: Written,
    #[serde(skip)]
    pub new: String,
    /// Whether an agent would read the same before and after, whichever commit the block names.
    #[serde(skip)]
    pub(super) means_the_same: bool,
    #[serde(skip)]
    pub(super) keeps_front_matter: bool,
    #[serde(skip)]
    pub(super) before: InstructionFile,
}

impl FilePlan {
    /// The file's text as it is now.
    pub fn old(&self) -> &str {
        &self.before.file.text
    }
}

pub struct InstructionFile {
    pub name: String,
    /// Where the name leads, which differs for a link.
    pub real: String,
    pub exists: bool,
    pub is_link: bool,
    pub file: TextFile,
    /// Such a file is never written. It is still searched, so that a bad byte hides no block from the check.
    pub not_text: Option<NotText>,
    pub block: Result<Option<Block>, Damaged>,
}

pub const DAMAGED: &str =
    "the git-smem markers are damaged; there must be one begin and one end, as `render` wrote them";
pub const START_OVER: &str =
    "move any text of your own out of the block, delete the block with its markers, and render again";

impl InstructionFile {
    pub fn block(&self) -> Option<&Block> {
        self.block.as_ref().ok()?.as_ref()
    }

    /// The versions of its block; none if it has no sound one.
    pub fn versions(&self) -> impl Iterator<Item = &block::Version> {
        self.block().into_iter().flat_map(|block| &block.versions)
    }

    /// The catalog commits that its block names.
    pub fn commits(&self) -> impl Iterator<Item = Oid> {
        self.versions().filter_map(|version| version.commit)
    }

    /// Whether its block no longer fits its checksum.
    pub(crate) fn is_touched(&self) -> bool {
        self.versions().any(|version| !version.is_untouched)
    }

    /// The line at which the block starts.
    pub fn line(&self) -> usize {
        line_at(&self.file.text, self.block().map_or(0, |block| block.place.start))
    }

    /// The length of the front matter, if that is ours.
    fn head(&self) -> usize {
        match (self.block().filter(|_| is_rule_file(&self.name)), front_matter::find(&self.file.text)) {
            (Some(block), FrontMatter::Found { body, .. }) if body <= block.place.start => body,
            _ => 0,
        }
    }

    /// The text below our front matter, with this block in place of the one that it has.
    fn with_block(&self, block: Option<&str>) -> String {
        let head = self.head();
        let place = self.block().map(|block| block.place.start - head..block.place.end - head);
        block::splice(&self.file.text[head..], place, block, self.file.line_end())
    }

    /// What the team wrote.
    pub(crate) fn team_text(&self) -> String {
        self.with_block(None)
    }

    /// Whether the file would be there without us.
    pub(crate) fn is_the_teams(&self) -> bool {
        self.is_link || !self.team_text().trim().is_empty()
    }

    pub fn plan(self, content: Option<&Content>, commits: &[Oid]) -> Result<FilePlan> {
        if let Some(fault) = self.not_text {
            return Err(fault.error(&self.name));
        }
        if let Err(Damaged(line)) = self.block {
            let cause = format!("{}: line {line}: {DAMAGED}", self.name);
            return Err(fail(cause, format!("{START_OVER}; nothing was written")));
        }
        let body = content.map(|content| &content.body);
        let front_matter = content.map_or("", |content| &content.front_matter);
        let old = &self.file.text;
        // A formatter may change the quotes and the indentation.
        let keys =
            |text: &str| -> Vec<_> { text.lines().map(|line| line.trim().replace('\'', "\"")).collect() };
        let keeps_front_matter = keys(&old[..self.head()]) == keys(front_matter);
        let version =
            self.block().filter(|block| !block.is_in_conflict).and_then(|block| block.versions.first());
        let means_the_same = match (version, body) {
            (Some(version), Some(body)) => keeps_front_matter && parts(&version.body) == parts(body),
            _ => false,
        };
        let mut new = front_matter.replace('\n', self.file.line_end())
            + &self.with_block(body.map(|body| block::wrap(body, commits)).as_deref());
        if means_the_same
            && version.is_some_and(|version| version.commit.iter().chain(&version.included).eq(commits))
        {
            new.clone_from(old);
        } else if body.is_some() && !block::find(&new).is_ok_and(|found| found.is_some()) {
            return Err(fail(
                format!(
                    "{} ends inside a code fence or a merge conflict, which would swallow the rules",
                    self.name
                ),
                "close the fence or settle the conflict, then render again; nothing was written",
            ));
        }
        let change = match () {
            _ if new == *old => Written::Unchanged,
            _ if !self.exists => Written::Created,
            _ if new.trim().is_empty() && !self.is_link => Written::Removed,
            _ => Written::Updated,
        };
        Ok(FilePlan {
            path: self.name.clone(),
            change,
            new,
            means_the_same,
            keeps_front_matter,
            before: self,
        })
    }
}
