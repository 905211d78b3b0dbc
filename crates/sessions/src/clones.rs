//! The list of clones that we have met on this machine. It remembers what git forgets: where a clone and its
//! worktrees were, which project it was of, and how its switches stood.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::error::{file_error, refuse_newer};
use smem_base::files::{Lock, create_private_dir, set_aside, write_atomically};
use smem_base::text::sha256_hex;
use smem_git::Oid;

use super::project::GitDir;
use super::switches::Switches;

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownClone {
    pub git_dir: GitDir,
    /// Where it was before it was moved.
    pub earlier_dirs: Vec<GitDir>,
    /// Stays the same when it moves.
    pub id: String,
    pub name: String,
    pub root: Option<Oid>,
    /// The address of its `origin`.
    pub origin: Option<String>,
    /// Every remote that it was seen to have.
    pub remotes: BTreeSet<String>,
    /// The same for all clones of one project: their `origin`, or else the id of the first.
    pub project: String,
    pub earlier_projects: BTreeSet<String>,
    /// The top of every working tree that it was seen to have.
    pub folders: BTreeSet<PathBuf>,
    pub switches: Switches,
}

impl KnownClone {
    fn dirs(&self) -> impl Iterator<Item = &GitDir> {
        [&self.git_dir].into_iter().chain(&self.earlier_dirs)
    }

    /// Whether a remote of this name speaks for another repository.
    pub fn contradicts(&self, remote: Option<&String>) -> bool {
        self.origin.is_some() && remote.is_some_and(|remote| !self.remotes.contains(remote))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clones {
    schema_version: u64,
    /// It only grows, so a clone keeps its number.
    pub all: Vec<KnownClone>,
    /// The clone that claimed the sessions of another clone, by its id, or of a folder.
    pub claims: BTreeMap<String, usize>,
    /// The user's own, which hold outside any repository.
    pub switches: Switches,
}

fn path(smem_home: &Path) -> PathBuf {
    smem_home.join("clones").join("clones.json")
}

impl Clones {
    /// A damaged list reads as an empty one, since each session also says which clone it ran in.
    pub fn load(smem_home: &Path) -> Result<Self> {
        Ok(Self::read(&path(smem_home))?.unwrap_or_default())
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = match std::fs::read(path) {
            Err(_) if !path.exists() => return Ok(Some(Self::default())),
            bytes => bytes.map_err(|error| file_error("read", path, &error))?,
        };
        refuse_newer(path.display(), &bytes, FORMAT_VERSION)?;
        let clones = serde_json::from_slice::<Self>(&bytes).ok();
        Ok(clones.filter(|clones| clones.claims.values().all(|number| *number < clones.all.len())))
    }

    /// Makes a change to the stored list, as other processes have left it, and returns the new list.
    pub fn store(smem_home: &Path, change: impl FnOnce(&mut Self)) -> Result<Self> {
        let path = path(smem_home);
        let folder = path.with_file_name("");
        create_private_dir(&folder)?;
        let _lock = Lock::on(&folder)?;
        let mut clones = match Self::read(&path)? {
            Some(clones) => clones,
            None => set_aside(&path, "damaged").map(|_| Self::default())?,
        };
        change(&mut clones);
        clones.schema_version = FORMAT_VERSION;
        write_atomically(&path, &serde_json::to_vec_pretty(&clones)?)?;
        Ok(clones)
    }

    /// The clone that is, or was, in this very directory.
    pub fn exactly(&self, dir: &GitDir) -> Option<usize> {
        dir.born?;
        self.all.iter().position(|known| known.dirs().any(|own| own == dir))
    }

    /// The clone that was seen in `dir`, with this first commit and this `origin`.
    pub fn find(&self, dir: &GitDir, root: Option<Oid>, origin: Option<&String>) -> Option<usize> {
        let is_it = |known: &KnownClone| {
            let same_root = root.zip(known.root).is_none_or(|(one, other)| one == other);
            // A copy may keep the time of birth too, but then both are there.
            let was_moved =
                || known.git_dir.born == dir.born && !(known.git_dir.is_there() && dir.is_there());
            let same_place = || known.dirs().any(|own| own.path == dir.path) && !known.contradicts(origin);
            same_root && if dir.born.is_some() { was_moved() } else { same_place() }
        };
        self.exactly(dir).or_else(|| self.all.iter().position(is_it))
    }

    /// The clones that had the nearest working tree around a folder, and that tree's top.
    pub fn around<'f>(&self, folder: &'f Path) -> Option<(&'f Path, Vec<usize>)> {
        folder.ancestors().find_map(|top| {
            let numbers: Vec<_> =
                (0..self.all.len()).filter(|at| self.all[*at].folders.contains(top)).collect();
            (!numbers.is_empty()).then_some((top, numbers))
        })
    }

    /// The project of whoever claimed this clone or folder.
    pub(crate) fn claimant(&self, id: &str) -> Option<&String> {
        self.claims.get(id).map(|number| &self.all[*number].project)
    }

    pub fn project_of(&self, number: usize) -> &String {
        let known = &self.all[number];
        self.claimant(&known.id).unwrap_or(&known.project)
    }

    /// Changes whenever a session may have got another project.
    pub fn stamp(&self) -> String {
        let clones: Vec<_> = self.all.iter().map(|known| (&known.git_dir, &known.project)).collect();
        sha256_hex(format!("{clones:?} {:?}", self.claims))[..16].to_owned()
    }
}
