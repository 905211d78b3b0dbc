//! A project's private folder: `$SMEM_HOME/projects/<name>-<key>/`. Clones and worktrees share one.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::environment::Environment;
use crate::base::files::{Lock, create_private_dir};
use crate::base::text::{ascii_slug, file_name, is_safe_name, sha256_hex};
use crate::capture::Project;
use crate::git::Repo;

#[derive(Clone)]
pub struct Notebook {
    pub folder: PathBuf,
    pub name: String,
}

impl Notebook {
    fn at(folder: PathBuf) -> Self {
        let own = file_name(&folder.to_string_lossy()).to_owned();
        Self { name: own.rsplit_once('-').map_or(&*own, |(name, _)| name).to_owned(), folder }
    }

    pub(super) fn key(&self) -> String {
        self.folder.to_string_lossy().rsplit('-').next().unwrap_or_default().to_owned()
    }

    pub fn all(environment: &Environment) -> Result<Vec<Self>> {
        let folders = crate::base::files::entries(environment.smem_home()?.join("projects"));
        Ok(folders.map(|entry| Self::at(entry.path())).collect())
    }

    /// The one for a project that is known by `identity`, under whatever name it first had.
    fn known_by(identity: &str, name: &str, environment: &Environment) -> Result<Self> {
        let (key, name) = (&sha256_hex(identity)[..10], ascii_slug(name, 60));
        let new = environment
            .smem_home()?
            .join("projects")
            .join(format!("{}-{key}", if name.is_empty() { "project" } else { &name }));
        Ok(Self::all(environment)?
            .into_iter()
            .find(|known| known.key() == key)
            .unwrap_or_else(|| Self::at(new)))
    }

    pub(super) fn of_project(project: &Project, environment: &Environment) -> Result<Self> {
        let origin = &project.origin;
        let identity = [
            project.root.map(|root| root.to_string()),
            project.remotes.first().cloned(),
            origin.remote.clone(),
            origin.cwd.clone(),
            origin.path_hash.clone(),
        ];
        Self::known_by(&identity.into_iter().flatten().next().unwrap_or_default(), &project.name, environment)
    }

    pub(super) fn of_folder(top: &Path, repo: Option<&Repo>, environment: &Environment) -> Result<Self> {
        let top = top.to_string_lossy().into_owned();
        let Some(repo) = repo else { return Self::known_by(&top, file_name(&top), environment) };
        // Finding the root commit walks all history, and a repository must keep its notebook when it gains one.
        let note = repo.state_dir().join("notebook");
        if let Some(name) = std::fs::read_to_string(&note).ok().filter(|name| is_safe_name(name)) {
            return Ok(Self::at(environment.smem_home()?.join("projects").join(name)));
        }
        let identity = repo
            .root_commit()
            .map(|root| root.to_string())
            .or_else(|| repo.remote_identities().into_iter().next());
        let notebook = Self::known_by(&identity.unwrap_or(top), &repo.name(), environment)?;
        drop(crate::base::files::write_atomically(
            &note,
            format!("{}-{}", notebook.name, notebook.key()).as_bytes(),
        ));
        Ok(notebook)
    }

    pub fn lock(&self) -> Result<Lock> {
        create_private_dir(&self.folder.join("sessions"))?;
        Lock::on(&self.folder)
    }

    pub fn session_path(&self, id: &str) -> PathBuf {
        self.folder.join("sessions").join(format!("{id}.md"))
    }
}
