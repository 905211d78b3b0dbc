//! Which catalogs a person lets steer their agents. Anybody can put a catalog that verifies into a repository,
//! so a clone alone gives it no say.
//!
//! Each accepted root is an empty file, so a hook asks with one file lookup, and writers never race.

use std::path::PathBuf;

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_base::files::{create_private_dir, create_private_file};
use smem_git::{Oid, Repo};

use super::ledger::Ledger;

/// What a person is told until they have run `git smem init`.
pub const NOT_ACCEPTED: &str = "guards and hints are off, as you have not accepted this repository's catalog";

/// The roots that one person has accepted.
pub struct Acceptance {
    folders: Vec<PathBuf>,
}

impl Acceptance {
    /// The folder depends on `HOME` alone, as Codex gives an MCP server none of the variables that move the
    /// private folder. The private folder serves only where the home folder cannot be written.
    pub fn of(environment: &Environment) -> Self {
        let usual = environment.home().map(|home| home.join(".config").join("git-smem"));
        let folders = [usual, environment.smem_home()].into_iter().flatten();
        Self { folders: folders.map(|folder| folder.join("accepted")).collect() }
    }

    pub fn add(&self, root: Oid) -> Result<()> {
        let mut outcome = Err(fail("cannot tell where your home folder is", "set HOME"));
        for folder in &self.folders {
            let file = folder.join(root.to_string());
            outcome =
                outcome.or_else(|_| create_private_dir(folder).and_then(|()| create_private_file(&file)));
        }
        outcome
    }

    /// Whether `root` is accepted. `has_proof` says that the caller has just seen the person accept it, which is
    /// then kept for their other clones.
    pub fn covers(&self, root: Oid, has_proof: bool) -> bool {
        let is_known = self.folders.iter().any(|folder| folder.join(root.to_string()).is_file());
        if has_proof && !is_known {
            // A sandbox may let nothing be written. The proof is then seen again next time.
            drop(self.add(root));
        }
        is_known || has_proof
    }

    /// Whether the root that a clone has pinned is accepted. Reading the catalog pins it.
    pub fn covers_clone(&self, ledger: &Ledger) -> bool {
        let state = ledger.state();
        state.root.is_some_and(|root| self.covers(root, state.was_initialized()))
    }

    /// The ledger from which agents may be given anything, without the network.
    pub fn ledger<'r>(&self, repo: &'r Repo) -> Result<Option<Ledger<'r>>> {
        let Some(ledger) = Ledger::find(repo)?.map(Ledger::offline) else { return Ok(None) };
        if ledger.state().root.is_none() {
            ledger.readable()?;
        }
        Ok(self.covers_clone(&ledger).then_some(ledger))
    }

    /// Runs `work`, by which the person names a new root for an accepted catalog, and accepts that root too.
    /// It does so even if `work` fails after the pin has moved.
    pub fn following<T>(&self, ledger: &Ledger, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let was_accepted = self.covers_clone(ledger);
        let outcome = work();
        if was_accepted && let Some(root) = ledger.state().root {
            self.covers(root, true);
        }
        outcome
    }
}
