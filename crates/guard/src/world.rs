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

/// A file that differs from what the team has.
pub struct Changed {
    /// From the top of the working tree.
    pub path: String,
    /// When it was written last, or 0.
    pub at: Millis,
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

    /// The files with changes that are not committed.
    fn uncommitted(&self, _checkout: &Checkout) -> Vec<Changed> {
        Vec::new()
    }

    /// The files that the branch's own commits have changed.
    fn unmerged(&self, _checkout: &Checkout) -> Vec<Changed> {
        Vec::new()
    }
}
