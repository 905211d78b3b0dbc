//! Where a session ran, as the store keeps it.

use std::path::Path;

use serde::{Deserialize, Serialize};
use smem_base::is_default;
use smem_git::Oid;

/// What a transcript says about where it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    #[serde(skip_serializing_if = "is_default")]
    pub cwd: Option<String>,
    /// In the form of [`smem_git::normalise_remote`].
    #[serde(skip_serializing_if = "is_default")]
    pub remote: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    /// The SHA-256 of the project's path, which is all that Gemini records.
    #[serde(skip_serializing_if = "is_default")]
    pub path_hash: Option<String>,
}

impl Origin {
    /// Its folder, or else the hash that stands for it.
    pub(super) fn folder(&self) -> Option<&str> {
        self.cwd.as_deref().or(self.path_hash.as_deref())
    }
}

/// A session's origin, and the clone that was found there when the session was first seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Project {
    pub name: String,
    pub origin: Origin,
    #[serde(skip_serializing_if = "is_default")]
    pub git_dir: Option<String>,
    /// See [`GitDir::born`].
    #[serde(skip_serializing_if = "is_default")]
    pub born: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub root: Option<Oid>,
    /// The clone's `origin` comes first.
    #[serde(skip_serializing_if = "is_default")]
    pub remotes: Vec<String>,
    /// Its folder had gone before any repository was found there, so one that appears later is another.
    #[serde(skip_serializing_if = "is_default")]
    pub was_gone: bool,
}

impl Project {
    pub(super) fn clone_dir(&self) -> Option<GitDir> {
        Some(GitDir { path: self.git_dir.clone()?, born: self.born })
    }

    /// Whether it was settled where the session belongs, so that no later look at its folder may change that.
    pub fn is_settled(&self) -> bool {
        self.git_dir.is_some() || self.was_gone
    }

    /// Whether it ran in a folder that is still there, and that was in no repository.
    pub(super) fn is_in_plain_folder(&self) -> bool {
        !self.is_settled() && self.origin.cwd.as_ref().is_some_and(|cwd| is_plain_folder(Path::new(cwd)))
    }
}

/// Whether a folder in which no repository is found is still there, and is no worktree that has lost its clone.
pub(super) fn is_plain_folder(folder: &Path) -> bool {
    folder.is_dir() && folder.ancestors().all(|top| !top.join(".git").is_file())
}

/// The git directory of one clone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitDir {
    pub path: String,
    /// When the directory was made, in nanoseconds, if the file system knows. A move keeps this, and a new clone
    /// in the same place has another. So it tells clones apart, and nothing is written into them.
    pub born: Option<u64>,
}

impl GitDir {
    pub fn at(path: &Path) -> Self {
        let made = path.metadata().and_then(|facts| facts.created()).ok();
        let born = made.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Self {
            path: path.to_string_lossy().into_owned(),
            born: born.map(|age| age.as_nanos() as u64).filter(|born| *born > 0),
        }
    }

    pub fn is_there(&self) -> bool {
        let path = Path::new(&self.path);
        path.join("HEAD").exists() && (self.born.is_none() || Self::at(path) == *self)
    }

    /// Names the project of a clone that has no `origin`.
    pub fn id(&self) -> String {
        format!("clone {} {}", self.born.unwrap_or(0), self.path)
    }
}
