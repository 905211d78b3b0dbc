//! What every command starts from: the environment, the clock and the repository.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::error::{fail, file_error};
use smem_base::files::WorkTree;
use smem_base::time::{Millis, parse_end, parse_moment};
use smem_git::Repo;
use smem_ledger::{Ledger, Pattern, Snapshot, personal};
use smem_sessions::{Store, set_aside};

use super::ui::Ui;

pub struct Context {
    pub environment: Environment,
    pub folder: PathBuf,
    /// Whether the command is about the person's own catalog, and not this repository's.
    pub is_personal: bool,
    repo: OnceCell<Option<Repo>>,
    personal: OnceCell<Repo>,
    /// Holds the personal catalog of a dry run that would have made one.
    scratch: OnceCell<tempfile::TempDir>,
}

impl Context {
    pub fn from_process(is_personal: bool) -> Result<Self> {
        let folder = std::env::current_dir().map_err(|error| file_error("enter", ".".as_ref(), &error))?;
        Ok(Self {
            environment: std::env::vars_os().collect(),
            folder,
            is_personal,
            repo: OnceCell::new(),
            personal: OnceCell::new(),
            scratch: OnceCell::new(),
        })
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

    /// The repository of the person's own catalog, if they have one.
    pub fn personal_repo(&self) -> Result<Option<&Repo>> {
        if self.personal.get().is_none()
            && let Some(repo) = personal::repository(&self.environment)?
        {
            drop(self.personal.set(repo));
        }
        Ok(self.personal.get())
    }

    /// The same, made if need be and ready for a decision. A dry run leaves none behind.
    pub fn personal_repo_to_decide(&self, ui: &Ui, is_dry_run: bool) -> Result<&Repo> {
        let (mut top, mut keys) = (personal::folder(&self.environment)?, self.environment.smem_home()?);
        if is_dry_run {
            if let Some(repo) = self.personal_repo()? {
                return Ok(repo);
            }
            let scratch = tempfile::tempdir()?;
            keys = self.scratch.get_or_init(|| scratch).path().to_owned();
            top = keys.join("personal");
        }
        let repo = super::personal::made(ui, self, &top, &keys)?;
        Ok(self.personal.get_or_init(|| repo))
    }

    /// The repository that holds the catalog which the command is about.
    pub fn catalog_repo(&self) -> Result<&Repo> {
        if self.is_personal {
            self.personal_repo()?.ok_or_else(super::personal::no_catalog)
        } else {
            self.repo()
        }
    }

    pub fn ledger(&self) -> Result<Ledger<'_>> {
        Ledger::open(self.catalog_repo()?)
    }

    /// The same for a command that can do without one.
    pub fn maybe_ledger(&self) -> Result<Option<Ledger<'_>>> {
        let repo = if self.is_personal { self.personal_repo()? } else { self.maybe_repo()? };
        Ok(repo.map(Ledger::find).transpose()?.flatten())
    }

    /// The same for a command that also shows personal rules, and so fails only if there is neither kind.
    pub fn ledger_beside_personal(&self) -> Result<Option<Ledger<'_>>> {
        if self.is_personal || self.personal_repo()?.is_none() {
            return self.ledger().map(Some);
        }
        Ok(self.maybe_repo()?.map(Ledger::seek).transpose()?.flatten())
    }

    /// The person's own patterns that may hold in this repository, or outside one all of them.
    pub fn personal_patterns(&self) -> Result<Vec<Pattern>> {
        let mut patterns = personal::patterns(&self.environment)?;
        let repo = self.maybe_repo()?;
        patterns.retain(|one| one.status.is_promoted() && repo.is_none_or(|repo| one.scope.takes_in(repo)));
        Ok(patterns)
    }

    /// Points an agent to the MCP `tool` for the same job, if a command failed for want of writing to the private
    /// folder. An agent's MCP servers run outside its sandbox.
    pub fn in_sandbox(&self, error: anyhow::Error, tool: Option<&str>) -> anyhow::Error {
        let is_about_home = |home: &PathBuf| format!("{error:#}").contains(&*home.to_string_lossy());
        let is_locked =
            |home: PathBuf| is_about_home(&home) && crate::install::agents::is_read_only(&home.join("any"));
        match tool.filter(|_| self.environment.smem_home().is_ok_and(is_locked)) {
            Some(tool) => fail(
                format!("{error:#}"),
                format!(
                    "in an agent's sandbox, call the tool `{tool}` of the smem MCP server instead; else check that folder's permissions"
                ),
            ),
            None => error,
        }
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
        let repo = self.maybe_repo()?.filter(|_| !finder.store.is_read_only());
        repo.into_iter().try_for_each(|repo| finder.view.remember(&finder.store, repo))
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
