//! The project that memory belongs to, and the one way to its files in `.memories`.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::error::{fail, misuse};
use smem_base::files::{
    Lock, MAX_FILE, MAX_NOTES, RealPath as _, TextFile, WorkTree, create_private_dir, write_atomically,
};
use smem_base::text::sha256_hex;
use smem_git::Repo;
use smem_ledger::{Acceptance, Ledger};
use smem_sessions::Membership;

use super::notebook::Notebook;
use super::sessions::sorting;

pub(crate) const FOLDER: &str = ".memories";

/// The most bytes that a file below `.memories` may have.
pub(crate) fn size_limit(name: &str) -> u64 {
    if name.starts_with("graph/") { MAX_FILE } else { MAX_NOTES }
}

/// Who asks: their environment, and the folder that they work in.
#[derive(Clone)]
pub struct Caller {
    pub environment: Environment,
    /// The client's first root, or else the working directory.
    pub folder: PathBuf,
}

pub struct Workspace {
    pub tree: WorkTree,
    pub environment: Environment,
    repo: OnceCell<Option<Repo>>,
    notebook: OnceCell<Notebook>,
}

impl Caller {
    /// The workspace in the folder that is `named`, or else the current one.
    pub fn workspace(&self, named: Option<&str>) -> Result<Workspace> {
        let named = named.map(str::trim).filter(|name| !["", "current"].contains(name));
        if named == Some("all") {
            return Err(misuse(
                "only `recall` takes the workspace `all`",
                "leave `workspace` out, or give a project's path",
            ));
        }
        let home = self.environment.home().ok().map(|home| home.real_or_same());
        let expand = |name: &str| match (name.strip_prefix("~/"), &home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.folder.join(name),
        };
        let configured = self.environment.path("GOLDFISH_WORKSPACE");
        let own = configured.map_or(self.folder.clone(), |path| self.folder.join(path));
        let given = named.map_or(own.clone(), expand);
        let start = given.real_path().ok().filter(|start| start.is_dir());
        let start = start.ok_or_else(|| {
            fail(
                format!("the workspace {} is no folder", given.display()),
                "give the path of a project, or leave `workspace` out",
            )
        })?;
        let is_too_wide = |folder: &Path| folder.parent().is_none() || Some(folder) == home.as_deref();
        let top = start
            .ancestors()
            .take_while(|folder| !is_too_wide(folder))
            .find(|folder| folder.join(FOLDER).exists() || folder.join(".git").exists());
        // A folder that is no project yet becomes one only if the user started us in it.
        let top = top.or(Some(&*start)
            .filter(|start| !is_too_wide(start) && own.real_path().is_ok_and(|own| own == *start)));
        let top = top.ok_or_else(|| {
            fail(
                format!("{} is no project: it has no .git or {FOLDER}", start.display()),
                "give a project's path as `workspace`, or start from inside one",
            )
        })?;
        Ok(Workspace::at(top, &self.environment))
    }

    /// The current workspace, and each that has had a checkpoint on this machine, by us or by goldfish.
    pub(crate) fn all_workspaces(&self) -> Vec<Workspace> {
        let ours = self
            .environment
            .smem_home()
            .ok()
            .and_then(|home| std::fs::read_dir(home.join("workspaces")).ok());
        let files = ours.into_iter().flatten().flatten().map(|entry| entry.path());
        let mut tops: Vec<_> =
            files.filter_map(|file| std::fs::read_to_string(file).ok()).map(PathBuf::from).collect();
        let theirs = goldfish_home(&self.environment)
            .and_then(|home| TextFile::read(&home.join("registry.json")).ok());
        let theirs: serde_json::Value =
            theirs.and_then(|file| serde_json::from_str(&file.text).ok()).unwrap_or_default();
        let projects = theirs["projects"].as_array().into_iter().flatten();
        tops.extend(projects.filter_map(|project| project["path"].as_str()).map(PathBuf::from));
        tops.retain(|top| top.join(FOLDER).is_dir());
        tops.extend(self.workspace(None).map(|current| current.top().to_owned()));
        let tops: std::collections::BTreeSet<_> =
            tops.iter().filter_map(|top| top.real_path().ok()).collect();
        tops.iter().map(|top| Workspace::at(top, &self.environment)).collect()
    }
}

pub(super) fn goldfish_home(environment: &Environment) -> Option<PathBuf> {
    environment.path("GOLDFISH_HOME").or_else(|| Some(environment.home().ok()?.join(".goldfish")))
}

impl Workspace {
    pub fn at(top: &Path, environment: &Environment) -> Self {
        Self {
            tree: WorkTree::new(top),
            environment: environment.clone(),
            repo: OnceCell::new(),
            notebook: OnceCell::new(),
        }
    }

    pub fn top(&self) -> &Path {
        self.tree.top()
    }

    pub fn repo(&self) -> Option<&Repo> {
        let holds_top = |repo: &Repo| repo.workdir().is_some_and(|top| self.top().starts_with(top));
        self.repo.get_or_init(|| Repo::discover(self.top()).ok().flatten().filter(holds_top)).as_ref()
    }

    /// The catalog's ledger, if this person has accepted it. Agents get nothing from any other.
    pub fn accepted_ledger(&self) -> Result<Option<Ledger<'_>>> {
        self.repo().map_or(Ok(None), |repo| Acceptance::of(&self.environment).ledger(repo))
    }

    /// Whether there is a catalog that this person has not accepted.
    pub fn awaits_acceptance(&self) -> Result<bool> {
        let ledger = self.repo().map(Ledger::find).transpose()?.flatten();
        Ok(ledger.is_some() && self.accepted_ledger()?.is_none())
    }

    pub fn name(&self) -> String {
        smem_base::text::file_name(&self.top().to_string_lossy()).to_owned()
    }

    /// A short digest of its path.
    pub(super) fn key(&self) -> String {
        sha256_hex(self.top().as_os_str().as_encoded_bytes())[..12].to_owned()
    }

    pub fn memories(&self) -> PathBuf {
        self.top().join(FOLDER)
    }

    /// This project's private folder.
    pub fn notebook(&self) -> Result<Notebook> {
        if let Some(notebook) = self.notebook.get() {
            return Ok(notebook.clone());
        }
        let notebook = match self.repo() {
            None => Notebook::known_by(&self.top().to_string_lossy(), &self.name(), &self.environment)?,
            Some(repo) => {
                let members = Membership::of(repo, &self.environment)?;
                // A sandbox may forbid this. The notebook then lacks what has not been moved into it yet.
                drop(sorting::sort_out(&members.locator, &self.environment));
                Notebook::known_by(members.project(), &repo.name(), &self.environment)?
            }
        };
        Ok(self.notebook.get_or_init(|| notebook).clone())
    }

    /// Waits until no other git-smem changes this workspace, and finishes what a killed one began.
    pub(super) fn lock(&self) -> Result<Lock> {
        let lock = Lock::on(self.top())?;
        super::transaction::recover(&self.tree)?;
        Ok(lock)
    }

    /// The path, from the top, of a file below `.memories`. The file may not be a link even within the
    /// working tree, where it could lead to an ignored file such as `.env`.
    pub(super) fn path_of(&self, name: &str) -> Result<String> {
        let path = format!("{FOLDER}/{name}");
        self.tree.reach(&path)?;
        if self.top().join(&path).is_symlink() {
            return Err(fail(format!("{path} is a link"), "replace it by a real file; nothing was changed"));
        }
        Ok(path)
    }

    /// A file below `.memories`, or `None` if there is none.
    pub(super) fn read(&self, name: &str) -> Result<Option<TextFile>> {
        self.tree.read_up_to(self.path_of(name)?, size_limit(name))
    }

    /// The same for a file that was just listed, with only the cause of a failure.
    pub(super) fn read_listed(&self, name: &str) -> Result<TextFile, String> {
        self.read(name).map(Option::unwrap_or_default).map_err(|error| error.to_string())
    }

    /// Whether anything below `.memories` has this name, even a link that leads nowhere.
    pub(super) fn has(&self, name: &str) -> bool {
        self.tree.resolve(FOLDER).is_ok_and(|folder| folder.join(name).symlink_metadata().is_ok())
    }

    /// The files of a folder below `.memories`, in order, each as `folder/name`. Links are left out.
    pub(super) fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut paths = self.tree.list(self.memories().join(folder))?;
        paths.retain(|path| path.symlink_metadata().is_ok_and(|facts| facts.is_file()));
        let names = paths.iter().filter_map(|path| path.file_name()?.to_str());
        Ok(names.map(|name| format!("{folder}/{name}")).collect())
    }

    /// Writes a file below `.memories`. Needs the lock.
    pub(super) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        super::transaction::write(&self.tree, &self.path_of(name)?, bytes)
    }

    /// Makes it one of those that `recall` searches across. A sandbox may forbid that, which is no failure.
    pub(super) fn register(&self) {
        let Ok(folder) = self.environment.smem_home().map(|home| home.join("workspaces")) else { return };
        if !folder.join(self.key()).exists() && create_private_dir(&folder).is_ok() {
            drop(write_atomically(&folder.join(self.key()), self.top().to_string_lossy().as_bytes()));
        }
    }
}
