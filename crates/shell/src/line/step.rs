//! One program that a line starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::disk::{Checkout, Disk, resolved};
use super::expand::{Argument, HOLE};
use super::state::{ANY_TOP, Statuses, Switches};
use crate::arguments::{Arguments, Runs};

/// A file that a step's output goes to.
#[derive(Clone, Debug)]
pub struct Output {
    pub file: Argument,
    pub appends: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    /// The program, then its arguments. There is none in a line such as `> file`.
    pub words: Vec<Argument>,
    pub arguments: Arguments,
    /// Where its command begins in the line, with the variables before the program.
    pub start: Option<usize>,
    /// A redirection stands before that, as in `>log make`.
    pub starts_with_redirection: bool,
    /// The step that starts this one, such as `timeout` or `bash -c`.
    pub wrapper: Option<usize>,
    /// The step before it in a pipeline.
    pub fed_by: Option<usize>,
    /// The variables that the line has set.
    pub variables: BTreeMap<String, String>,
    /// Those of them that the line hands to its program.
    pub exported: BTreeSet<String>,
    /// Where the program starts.
    pub folder: Option<PathBuf>,
    /// Where it works, after a flag such as `git -C`.
    pub works_in: Option<PathBuf>,
    pub outputs: Vec<Output>,
    /// What it reads from a here-document, or from a pipe whose text is known.
    pub input: Option<String>,
    /// The steps that have passed when it starts.
    pub statuses: Statuses,
    /// The line allows for its failure: it is a condition, `||` follows it, or its errors are thrown away.
    pub may_fail: bool,
    /// It runs only if some test comes out one way.
    pub is_conditional: bool,
    /// It is looked for elsewhere than on the agent's `PATH`.
    pub has_own_path: bool,
    /// An earlier step may have made or removed files.
    pub has_changed_disk: bool,
    /// zsh, with its usual options, expands its words.
    pub is_in_zsh: bool,
    pub(super) switches: Switches,
}

/// Where a path leads from a folder that may be unknown.
pub(super) fn from(folder: Option<&Path>, path: &str) -> Option<PathBuf> {
    let is_absolute = Path::new(path).has_root();
    Some(resolved(folder.or(is_absolute.then_some(Path::new("")))?, path))
}

/// The same for a folder, of which nothing is known unless all is.
pub(super) fn folder_from(folder: Option<&Path>, path: &str) -> Option<PathBuf> {
    from(folder, path).filter(|_| !path.contains(HOLE))
}

impl Step {
    pub fn is_program_known(&self) -> bool {
        !self.arguments.program.contains(HOLE)
    }

    /// The file that one of its operands names. Parts of it may be unknown.
    pub fn path(&self, operand: &str) -> Option<PathBuf> {
        from(self.works_in.as_deref(), operand).filter(|_| !operand.starts_with(HOLE))
    }

    /// The same for a path that the shell opens.
    pub fn shells_path(&self, word: &str) -> Option<PathBuf> {
        from(self.folder.as_deref(), word).filter(|_| !word.starts_with(HOLE))
    }

    pub fn checkout(&self, disk: &dyn Disk) -> Option<Checkout> {
        disk.checkout(self.works_in.as_ref()?)
    }

    /// The branch that a working tree is on when this step runs.
    pub fn branch_of(&self, checkout: &Checkout, disk: &dyn Disk) -> Option<String> {
        let switched = self.switches.get(&checkout.top).or(self.switches.get(Path::new(ANY_TOP)));
        switched.cloned().unwrap_or_else(|| disk.branch(checkout))
    }

    pub fn branch(&self, disk: &dyn Disk) -> Option<String> {
        self.branch_of(&self.checkout(disk)?, disk)
    }

    /// Whether it starts a module, as `python -m` does.
    pub fn starts_module(&self) -> bool {
        matches!(self.arguments.runs[..], [Runs::Module(_)])
    }

    /// Its words as far as they are known, with a space between each two.
    pub fn text(&self) -> String {
        Vec::from_iter(self.words.iter().map(|word| word.text.as_str())).join(" ")
    }
}
