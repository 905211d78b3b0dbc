//! A project's private folder: `$SMEM_HOME/projects/<name>-<key>/`. Clones and worktrees share one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::files::{Lock, create_private_dir};
use smem_base::text::{ascii_slug, file_name, sha256_hex};
use smem_sessions::{Locator, Project};

pub(super) const FOLDER: &str = "projects";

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
        Ok(Self::all_in(&environment.smem_home()?))
    }

    pub(super) fn all_in(smem_home: &Path) -> Vec<Self> {
        let paths = smem_base::files::entries(smem_home.join(FOLDER)).map(|entry| entry.path());
        paths.filter(|path| path.is_dir()).map(Self::at).collect()
    }

    /// This machine's notebook for the project of another machine's.
    pub(super) fn counterpart(&self, environment: &Environment) -> Result<Self> {
        Self::with_key(self.key(), &self.name, environment)
    }

    /// What ends the name of the notebook of a project that is known by `identity`.
    pub(super) fn key_of(identity: &str) -> String {
        sha256_hex(identity)[..10].to_owned()
    }

    /// The one for a project that is known by `identity`, under whatever name it first had.
    pub(super) fn known_by(identity: &str, name: &str, environment: &Environment) -> Result<Self> {
        Self::with_key(Self::key_of(identity), name, environment)
    }

    fn with_key(key: String, name: &str, environment: &Environment) -> Result<Self> {
        if let Some(known) = Self::all(environment)?.into_iter().find(|known| known.key() == key) {
            return Ok(known);
        }
        let name = Some(ascii_slug(name, 60)).filter(|name| !name.is_empty()).unwrap_or("project".to_owned());
        Ok(Self::at(environment.smem_home()?.join(FOLDER).join(format!("{name}-{key}"))))
    }

    /// The one for what is learned from all of a person's projects together.
    pub fn of_all_projects(environment: &Environment) -> Result<Self> {
        Self::known_by("all projects", "all-projects", environment)
    }

    pub(super) fn of_session(
        project: &Project,
        locator: &Locator,
        environment: &Environment,
    ) -> Result<Self> {
        Self::known_by(&locator.identity(project), &project.name, environment)
    }

    pub fn lock(&self) -> Result<Lock> {
        create_private_dir(&self.folder.join("sessions"))?;
        Lock::on(&self.folder)
    }

    pub fn session_path(&self, id: &str) -> PathBuf {
        self.folder.join("sessions").join(format!("{id}.md"))
    }
}
