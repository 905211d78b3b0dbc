//! What the model may ask about the machine. It only ever looks.

use std::path::{Component, Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    Missing,
    File,
    Folder,
}

/// One working tree of a repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Checkout {
    pub top: PathBuf,
    /// The git directory that all its working trees share.
    pub git_dir: PathBuf,
}

/// `None` means that there is no telling, as for a call of long ago, unless a method says otherwise.
pub trait Disk {
    fn entry(&self, _path: &Path) -> Option<Entry> {
        None
    }

    /// The path with its links followed.
    fn real(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    /// The files that a glob names. A backslash in it hides the next character.
    fn matches(&self, _folder: &Path, _glob: &str) -> Option<Vec<PathBuf>> {
        None
    }

    fn home(&self) -> Option<PathBuf> {
        None
    }

    /// The innermost working tree around a path; `None` if there is none.
    fn checkout(&self, _path: &Path) -> Option<Checkout> {
        None
    }

    /// It is `HEAD` where no branch is checked out.
    fn branch(&self, _checkout: &Checkout) -> Option<String> {
        None
    }

    /// Whether a ref exists, by its full name.
    fn has_ref(&self, _checkout: &Checkout, _name: &str) -> Option<bool> {
        None
    }

    /// A git setting; `None` if it is not set.
    fn setting(&self, _checkout: &Checkout, _key: &str) -> Option<String> {
        None
    }
}

/// For a line on its own.
pub struct NoDisk;

impl Disk for NoDisk {}

/// Where a path leads from a folder, as `cd` takes it: by its text, without looking at links.
pub fn resolved(folder: &Path, path: &str) -> PathBuf {
    // Git Bash writes `C:/` as `/c/`.
    let drive = path
        .strip_prefix('/')
        .and_then(|rest| rest.split_once('/'))
        .filter(|(drive, _)| cfg!(windows) && drive.len() == 1);
    let whole = drive.map_or_else(|| folder.join(path), |(drive, rest)| format!("{drive}:/{rest}").into());
    let mut resolved = PathBuf::new();
    for part in whole.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
    }
    resolved
}
