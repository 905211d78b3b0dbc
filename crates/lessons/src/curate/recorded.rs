//! A stored session as a world for guards. Its disk is long gone, so only a call's own output tells what was missing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use smem_guard::{Cue, Fact, FileEdit, Machine, Rule, System, Tool, World};
use smem_sessions::{Digest, Kind, Step};
use smem_shell::excerpt::is_from_zsh;
use smem_shell::{Checkout, Disk, Entry, resolved};

/// What is the same for all calls of a session.
pub(super) struct Setting<'a> {
    pub digest: &'a Digest,
    pub machine: Machine,
    start: PathBuf,
    checkout: Checkout,
    trees: &'a WorkingTrees,
}

/// The working tree around each path that was asked for, with its git directory. It is all that a back-test learns
/// from today's disk.
#[derive(Default, Serialize, Deserialize)]
pub struct WorkingTrees(Mutex<HashMap<PathBuf, Option<(PathBuf, PathBuf)>>>);

/// One call, for one rule.
pub(super) struct Recorded<'a> {
    pub setting: &'a Setting<'a>,
    pub step: &'a Step,
    pub rule: Option<&'a Rule>,
    pub facts: &'a [Fact],
}

/// A path of any system, as this one can take it apart.
fn portable(path: &str) -> String {
    match path.get(1..2) == Some(":") && !cfg!(windows) {
        true => format!("/{}", path.replace('\\', "/")),
        false => path.to_owned(),
    }
}

/// The working tree around a folder that still exists.
fn located(folder: &Path) -> Option<(PathBuf, PathBuf)> {
    let (top, git_dir) = folder.exists().then(|| smem_git::locate(folder))??;
    Some((top, resolved(&git_dir, "")))
}

impl WorkingTrees {
    fn known(&self) -> MutexGuard<'_, HashMap<PathBuf, Option<(PathBuf, PathBuf)>>> {
        self.0.lock().expect("no holder of the lock panics")
    }

    fn around(&self, path: &Path) -> Option<Checkout> {
        let found = self.known().entry(path.to_owned()).or_insert_with(|| located(path)).clone();
        found.map(|(top, git_dir)| Checkout { top, git_dir })
    }

    /// Whether the disk still gives every one of these answers.
    pub fn are_unchanged(&self) -> bool {
        self.known().iter().all(|(path, found)| located(path) == *found)
    }
}

pub(super) fn tool_of(step: &Step, has_text: bool) -> Tool {
    let file = |path: &str| {
        let own = || step.hunks.iter().filter(|hunk| hunk.path == path || hunk.path.is_empty());
        let added = Vec::from_iter(own().map(|hunk| &*hunk.added)).join("\n");
        let removed = Vec::from_iter(own().map(|hunk| &*hunk.removed)).join("\n");
        FileEdit {
            added: Some(added).filter(|added| has_text || !added.is_empty()),
            removed,
            ..FileEdit::of(&portable(path))
        }
    };
    match step.kind {
        Kind::Shell => Tool::Shell { command: step.input.clone() },
        Kind::Edit => Tool::Edit { files: step.input.lines().map(file).collect() },
        Kind::Other if Tool::is_skill(&step.tool) => Tool::Skill { name: step.input.clone() },
        Kind::Other => Tool::Other { name: step.tool.clone() },
    }
}

impl<'a> Setting<'a> {
    pub fn of(digest: &'a Digest, here: System, trees: &'a WorkingTrees) -> Self {
        let folder = digest.summary.project.origin.cwd.as_deref().unwrap_or("/");
        // zsh would have spoken of any word that it aborts on.
        let is_zsh = digest.detail.steps.iter().flat_map(|step| step.output.lines()).any(is_from_zsh);
        let machine = Machine {
            system: here.of_session(folder),
            shell: if is_zsh { "zsh" } else { "bash" }.to_owned(),
        };
        let start = PathBuf::from(portable(folder));
        let checkout = trees
            .around(&start)
            .unwrap_or_else(|| Checkout { top: start.clone(), git_dir: start.join(".git") });
        Self { digest, machine, start, checkout, trees }
    }

    pub fn folder_of(&self, step: &Step) -> PathBuf {
        resolved(
            &self.start,
            &portable(step.dir.as_ref().or(step.shell_folder.as_ref()).map_or("", String::as_str)),
        )
    }
}

impl Disk for Recorded<'_> {
    fn entry(&self, path: &Path) -> Option<Entry> {
        let complaints = self.step.output.lines().filter(|line| line.contains("o such file or directory"));
        let mut named =
            complaints.flat_map(|line| line.split([' ', ':', '\'', '"'])).filter(|word| !word.is_empty());
        named.any(|word| resolved(&self.setting.folder_of(self.step), word) == path).then_some(Entry::Missing)
    }

    fn matches(&self, _: &Path, glob: &str) -> Option<Vec<PathBuf>> {
        let mut unmatched =
            self.step.output.lines().filter_map(|line| Some(line.split_once("no matches found: ")?.1));
        // zsh names only the first word that it gives up on.
        unmatched.any(|word| word.trim() == glob || glob.contains('=')).then(Vec::new)
    }

    fn checkout(&self, path: &Path) -> Option<Checkout> {
        let Setting { checkout: own, trees, .. } = self.setting;
        // Most steps run at the top, and comparing bytes is far cheaper than comparing components.
        if path.as_os_str() == own.top.as_os_str() || path.starts_with(&own.top) {
            return Some(own.clone());
        }
        trees.around(path)
    }

    fn branch(&self, checkout: &Checkout) -> Option<String> {
        let recorded = self.step.branch.as_ref().or(self.setting.digest.summary.branch.as_ref());
        recorded.filter(|_| *checkout == self.setting.checkout).cloned()
    }
}

impl World for Recorded<'_> {
    fn session_checkout(&self) -> Option<Checkout> {
        Some(self.setting.checkout.clone())
    }

    fn rules(&self, checkout: &Checkout, _: &Cue) -> Vec<Rc<Rule>> {
        Vec::from_iter(
            self.rule.filter(|_| checkout.git_dir == self.setting.checkout.git_dir).cloned().map(Rc::new),
        )
    }

    fn facts(&self, _: &Rule, _: &Checkout) -> Vec<Fact> {
        self.facts.to_vec()
    }
}
