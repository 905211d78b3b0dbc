//! The one spelling of a path.

use std::path::{Path, PathBuf};

/// In place of `Path::canonicalize`, which on Windows gives a `\\?\` path. That equals no other spelling of the same
/// folder, and git and ssh-keygen do not accept it.
pub trait RealPath {
    /// With every link followed. It fails for a path that does not exist.
    fn real_path(&self) -> std::io::Result<PathBuf>;

    /// The same, or else the path as it is.
    fn real_or_same(&self) -> PathBuf;
}

impl RealPath for Path {
    fn real_path(&self) -> std::io::Result<PathBuf> {
        dunce::canonicalize(self)
    }

    fn real_or_same(&self) -> PathBuf {
        self.real_path().unwrap_or_else(|_| self.to_owned())
    }
}
