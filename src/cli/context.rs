//! What every command starts from: the environment, the clock and the repository.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::error::{fail, file_error};
use smem_base::files::WorkTree;
use smem_base::time::{Millis, parse_end, parse_moment};
use smem_git::Repo;
use smem_ledger::{Ledger, Snapshot};
use smem_sessions::{Store, set_aside};

use super::ui::Ui;

pub struct Context {
    pub environment: Environment,
    pub folder: PathBuf,
    repo: OnceCell<Option<Repo>>,
}

impl Context {
    pub fn from_process() -> Result<Self> {
        let folder = std::env::current_dir().map_err(|error| file_error("enter", ".".as_ref(), &error))?;
        Ok(Self { environment: std::env::vars_os().collect(), folder, repo: OnceCell::new() })
    }

    pub fn maybe_repo(&self) -> Result<Option<&Repo>> {
        if self.repo.get().is_none() {
            drop(self.repo.set(Repo::discover(&self.folder)?));
        }
        Ok(self.repo.get().and_then(Option::as_ref))
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.maybe_repo()?
            .ok_or_else(|| self.no_repository("run this inside a repository, or make one with `git init`"))
    }

    /// The top of the working tree.
    pub fn workdir(&self) -> Result<&std::path::Path> {
        self.repo()?
            .workdir()
            .ok_or_else(|| fail("a bare repository has no working tree", "run this in a clone"))
    }

    /// Refuses a path on the command line that goes through one of the repository's links to the outside.
    pub fn check_named(&self, path: &std::path::Path) -> Result<()> {
        self.workdir().map_or(Ok(()), |top| WorkTree::new(top).check_named(path))
    }

    pub fn no_repository(&self, hint: &str) -> anyhow::Error {
        fail(format!("{} is not in a git repository", self.folder.display()), hint)
    }

    pub fn ledger(&self) -> Result<Ledger<'_>> {
        Ledger::open(self.repo()?)
    }

    pub fn store(&self) -> Result<Store> {
        Store::open(&self.environment.smem_home()?)
    }

    /// Tells of a rescue of the store once, whichever command or hook made it.
    pub fn tell_of_rescues(&self, ui: &Ui) -> Result<()> {
        let smem_home = self.environment.smem_home()?;
        if !set_aside(&smem_home).is_empty() {
            for copy in Store::open(&smem_home)?.untold_rescues()? {
                ui.warn(format!(
                    "the evidence store was damaged, and a copy is kept as {}; the store has all that could still be read",
                    copy.display()
                ));
            }
        }
        Ok(())
    }

    /// So that `review`, `promote` and `learn --apply` look at the same sessions.
    pub fn remember_view(&self, finder: &crate::app::Finder) -> Result<()> {
        self.maybe_repo()?.into_iter().try_for_each(|repo| finder.view.remember(&finder.store, repo))
    }
}

/// The verified catalog for a command that only reads, with a warning if that is not the tip.
pub fn readable<'r>(ui: &Ui, ledger: &Ledger<'r>) -> Result<Snapshot<'r>> {
    let (catalog, problem) = ledger.readable()?;
    if let Some(problem) = problem {
        let (bad, good) = (problem.commit.short(), catalog.commit.short());
        ui.warn(format!(
            "the catalog does not verify (commit {bad}: {}); using the last verified commit, {good}",
            problem.cause
        ));
        ui.hint("run `git smem verify` for the remedy");
    }
    Ok(catalog)
}

/// `--proposal` for commands that read.
#[derive(clap::Args)]
pub struct Reading {
    /// Read this proposal instead of the catalog
    #[arg(long, value_name = "NAME")]
    pub proposal: Option<String>,
}

impl Reading {
    pub fn catalog<'r>(&self, ui: &Ui, ledger: &Ledger<'r>) -> Result<Snapshot<'r>> {
        if let Some(name) = &self.proposal {
            return ledger.proposal(name);
        }
        if let Some(open) = ledger.state().proposal {
            ui.hint(format!("your decisions go to the proposal {open}; add `--proposal {open}` to see them"));
        }
        readable(ui, ledger)
    }
}

/// Reads the start of a period on the command line.
pub fn moment(text: &str) -> Result<Millis, String> {
    parse_moment(text, smem_base::time::now())
}

/// Reads the end of a period on the command line.
pub fn end_moment(text: &str) -> Result<Millis, String> {
    parse_end(text, smem_base::time::now())
}
