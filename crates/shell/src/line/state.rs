//! What the commands before a point of a line leave behind.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use super::expand::HOLE;

/// In this order, "and" is the lesser of two answers and "or" the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    No,
    Unknown,
    Yes,
}

impl Answer {
    pub fn all(answers: impl IntoIterator<Item = Self>) -> Self {
        answers.into_iter().min().unwrap_or(Self::Yes)
    }

    pub fn any(answers: impl IntoIterator<Item = Self>) -> Self {
        answers.into_iter().max().unwrap_or(Self::No)
    }
}

impl From<bool> for Answer {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl From<Option<bool>> for Answer {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or(Self::Unknown, Self::from)
    }
}

impl std::ops::Not for Answer {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unknown => Self::Unknown,
            Self::Yes => Self::No,
        }
    }
}

/// The steps that passed on the way to some point, by their places in the line.
#[derive(Clone, Debug, Default)]
pub struct Statuses {
    surely: BTreeSet<usize>,
    perhaps: BTreeSet<usize>,
}

impl Statuses {
    pub fn has_passed(&self, step: usize) -> Answer {
        match self.perhaps.contains(&step) {
            true => Answer::Unknown.max(self.surely.contains(&step).into()),
            false => Answer::No,
        }
    }

    pub(super) fn add(&mut self, step: usize) {
        self.surely.insert(step);
        self.perhaps.insert(step);
    }

    pub(super) fn add_all(&mut self, other: &Self) {
        self.surely.extend(&other.surely);
        self.perhaps.extend(&other.perhaps);
    }

    pub fn either(mut self, other: &Self) -> Self {
        self.surely.retain(|step| other.surely.contains(step));
        self.perhaps.extend(&other.perhaps);
        self
    }
}

/// The branch of each working tree in which the line has switched, by its top.
pub(super) type Switches = BTreeMap<PathBuf, Option<String>>;
/// Stands for the top of every other working tree, after a switch in a folder that is not known.
pub(super) const ANY_TOP: &str = "";

/// What a subshell takes with it when it ends.
#[derive(Clone, Default)]
pub(super) struct Shell {
    pub folder: Option<PathBuf>,
    /// Where `popd` would go, the next one last.
    pub pushed: Vec<Option<PathBuf>>,
    pub variables: BTreeMap<String, String>,
    /// Those of them that an inner shell is sure to get.
    pub exported: BTreeSet<String>,
    /// `$1` and so on, inside a function or an inner shell.
    pub parameters: Option<Rc<[String]>>,
    /// The functions that it has defined, whichever way the line took.
    pub sure_functions: BTreeSet<String>,
    /// It may look for programs elsewhere than the agent's `PATH`.
    pub has_own_path: bool,
    /// It may treat a glob otherwise than by default.
    pub has_own_options: bool,
    /// `set -e`.
    pub exits_at_failure: bool,
    /// `set -o pipefail`.
    pub sees_piped_failure: bool,
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// The line cannot get here. Its steps are listed all the same, since the disk may change before it runs.
    pub is_unreached: bool,
    pub shell: Shell,
    pub switches: Switches,
    /// Some program may have made or removed files.
    pub has_changed_disk: bool,
    /// The folders that `mkdir` has made.
    pub made: Vec<PathBuf>,
    /// The branches that the line may have made or removed, so that the disk cannot tell whether they exist.
    pub changed_branches: BTreeSet<String>,
    pub statuses: Statuses,
}

/// A `break`, a `continue` or a `return`.
#[derive(Clone)]
pub(super) struct Jump {
    pub state: State,
    /// It may leave more than the innermost loop.
    pub is_far: bool,
}

/// The states after some commands, if they pass and if they fail.
#[derive(Clone)]
pub(super) struct Flow {
    pub passed: State,
    pub failed: State,
}

/// The entries on which two maps agree, with `unknown` for every other key.
fn agreed<K: Ord + Clone, V: PartialEq + Clone>(
    one: &mut BTreeMap<K, V>,
    other: &BTreeMap<K, V>,
    unknown: V,
) {
    for (key, value) in one.iter_mut() {
        if other.get(key) != Some(value) {
            *value = unknown.clone();
        }
    }
    for key in other.keys() {
        one.entry(key.clone()).or_insert_with(|| unknown.clone());
    }
}

impl Shell {
    /// Makes the folder another, as `cd` does.
    pub fn move_to(&mut self, folder: Option<PathBuf>) {
        let former = std::mem::replace(&mut self.folder, folder);
        let former = former.map_or(HOLE.into(), |path| path.to_string_lossy().into_owned());
        self.variables.insert("OLDPWD".to_owned(), former);
    }

    pub fn forget(&mut self, name: &str) {
        self.variables.entry(name.to_owned()).and_modify(|value| *value = HOLE.into());
    }

    /// Forgets the variables that some text such as `i++` or `name:=value` may set.
    pub fn forget_assigned(&mut self, text: &str) {
        if ["=", "++", "--"].iter().any(|operator| text.contains(operator)) {
            text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').for_each(|name| self.forget(name));
        }
    }
}

impl State {
    pub fn unreached(&self) -> Self {
        Self { is_unreached: true, ..self.clone() }
    }

    /// What holds whichever of two ways the line took.
    pub fn either(mut self, other: &Self) -> Self {
        if other.is_unreached {
            return self;
        }
        if self.is_unreached {
            return other.clone();
        }
        let (shell, theirs) = (&mut self.shell, &other.shell);
        shell.folder.take_if(|folder| Some(&*folder) != theirs.folder.as_ref());
        if shell.pushed != theirs.pushed {
            shell.pushed = vec![None; shell.pushed.len().max(theirs.pushed.len())];
        }
        agreed(&mut shell.variables, &theirs.variables, HOLE.to_string());
        shell.exported.retain(|name| theirs.exported.contains(name));
        shell.sure_functions.retain(|name| theirs.sure_functions.contains(name));
        shell.parameters.take_if(|own| Some(&*own) != theirs.parameters.as_ref());
        shell.has_own_path |= theirs.has_own_path;
        shell.has_own_options |= theirs.has_own_options;
        shell.exits_at_failure &= theirs.exits_at_failure;
        shell.sees_piped_failure &= theirs.sees_piped_failure;
        agreed(&mut self.switches, &other.switches, None);
        self.has_changed_disk |= other.has_changed_disk;
        self.made.retain(|folder| other.made.contains(folder));
        self.changed_branches.extend(other.changed_branches.iter().cloned());
        self.statuses = self.statuses.either(&other.statuses);
        self
    }
}

impl Flow {
    pub fn passes(state: State) -> Self {
        Self { failed: state.unreached(), passed: state }
    }

    pub fn fails(state: State) -> Self {
        Self::passes(state).reversed()
    }

    pub fn open(state: State) -> Self {
        Self { failed: state.clone(), passed: state }
    }

    /// After a command that does not come back.
    pub fn leaves(state: &State) -> Self {
        Self::open(state.unreached())
    }

    pub fn reversed(self) -> Self {
        Self { passed: self.failed, failed: self.passed }
    }

    pub fn either(self, other: &Self) -> Self {
        Self { passed: self.passed.either(&other.passed), failed: self.failed.either(&other.failed) }
    }

    /// The state of a command that runs whatever the status was.
    pub fn anyway(self) -> State {
        self.passed.either(&self.failed)
    }

    /// Changes the shell, whatever the status was.
    pub fn with_shell(mut self, change: impl Fn(&mut Shell)) -> Self {
        change(&mut self.passed.shell);
        change(&mut self.failed.shell);
        self
    }

    /// As the shell outside a subshell sees it.
    pub fn back_in(self, outer: &Shell) -> Self {
        self.with_shell(|shell| shell.clone_from(outer))
    }
}
