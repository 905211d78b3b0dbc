//! What guards may ask about the surroundings of a call. The hook looks at the machine, and a back-test at a
//! transcript.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use smem_base::named_enum;
use smem_base::time::Millis;
use smem_shell::{Checkout, Disk};

use super::need::Fact;
use super::rule::{Cue, Rule};

named_enum! {
    /// How far one person lets guards go.
    #[derive(Default)]
    pub enum Level {
        #[default]
        On = "on",
        /// A call is stopped where it would be corrected.
        Stop = "stop",
        Off = "off",
    }
}

/// A file with changes that are not committed.
#[derive(Clone)]
pub struct Changed {
    /// From the top of the working tree.
    pub path: String,
    /// When it was written last, or 0. For a file that is gone, it is the latest that this can have happened.
    pub at: Millis,
    pub is_gone: bool,
    /// The working tree differs from the last commit.
    pub differs: bool,
    /// The index differs from the last commit.
    pub is_staged: bool,
    /// The working tree differs from the index.
    pub is_unstaged: bool,
    pub is_tracked: bool,
}

/// Some commits, by the revision at their end.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Commits {
    Last(String),
    /// Those that the team's main branch does not have.
    Unmerged(String),
}

/// Each question is asked only when its answer matters, since a hook runs before every call.
pub trait World: Disk {
    /// The working tree that the session is about. Its guards stand in where a step's own is not known.
    fn session_checkout(&self) -> Option<Checkout>;

    /// The rules of a repository. It may leave out those of which no [key](Rule::keys) fits `cue`.
    fn rules(&self, checkout: &Checkout, cue: &Cue) -> Vec<Rc<Rule>>;

    fn level(&self, _checkout: &Checkout) -> Level {
        Level::On
    }

    /// Whether a corrected line is sure to be the one that runs, and to need the same approval as any other.
    fn takes_rewrites(&self) -> bool {
        true
    }

    /// Whether the agent has seen this very call stopped, and makes it again.
    fn insists(&self) -> bool {
        false
    }

    fn is_on_path(&self, _program: &str) -> bool {
        false
    }

    /// What a file holds now.
    fn text(&self, _path: &Path) -> Option<String> {
        None
    }

    /// Where a path leads, if it is a link.
    fn link_target(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// What the session has done for a rule with a need, the earliest first.
    fn facts(&self, _rule: &Rule, _checkout: &Checkout) -> Vec<Fact> {
        Vec::new()
    }

    /// It is `None` where git cannot be asked.
    fn uncommitted(&self, _checkout: &Checkout) -> Option<Vec<Changed>> {
        None
    }

    /// The files that some commits have changed, if git can tell.
    fn committed(&self, _checkout: &Checkout, _commits: &Commits) -> Option<Vec<String>> {
        None
    }
}
