//! The files that a repository controls.
//!
//! Whoever can commit can make any of these paths a link to anywhere. So none is used before
//! [`WorkTree::resolve`] has seen that it stays in the working tree.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::RealPath as _;
use super::disk::{entries, remove_file, write_atomically};
use super::text::{MAX_FILE, TextFile, read_bytes};
use crate::error::fail;

/// More links in a row than this are taken for a circle.
const MAX_LINKS: usize = 40;

/// `soft_canonicalize` leaves a link in place if the link's target lies in a missing folder.
fn without_links(path: &Path, links_left: usize) -> Option<PathBuf> {
    let real = soft_canonicalize::soft_canonicalize(path).ok()?;
    let Some(link) = real.ancestors().find(|part| part.is_symlink()) else { return Some(real) };
    let mut target = link.parent()?.join(link.read_link().ok()?);
    target.extend(real.strip_prefix(link).ok()?);
    without_links(&target, links_left.checked_sub(1)?)
}

/// A repository's working tree. Its methods take paths from its top folder, or absolute ones below it.
#[derive(Clone, Debug)]
pub struct WorkTree {
    top: PathBuf,
    /// `top` without links.
    real_top: PathBuf,
}

impl WorkTree {
    pub fn new(top: impl Into<PathBuf>) -> Self {
        let top = top.into();
        Self { real_top: top.real_or_same(), top }
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Where `path`, which need not exist, leads once links are followed. It is an error if that is
    /// outside the working tree or in a `.git`.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.top.join(path);
        let is_ordinary =
            |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let real = without_links(&path, MAX_LINKS);
        let inside = real.as_deref().and_then(|real| real.strip_prefix(&self.real_top).ok());
        match inside.filter(|inside| inside.components().all(is_ordinary)) {
            Some(inside) => Ok(self.top.join(inside)),
            None => Err(fail(
                format!("{} leads out of the working tree", path.display()),
                "replace the link by a real file or folder; nothing behind it was read or changed",
            )),
        }
    }

    /// Like [`Self::resolve`], for a path that is only to be opened. It spares most paths the look at
    /// every folder above the tree, which takes as long as reading and indexing a small file.
    pub fn reach(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        // File systems have other names for `.git`, such as `GIT~1`, but none of these characters alone.
        let is_simple = |name: &str| {
            !name.to_ascii_lowercase().starts_with(".git")
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        let plain = path.as_ref().components().try_fold(self.top.clone(), |folder, part| match part {
            Component::Normal(name) if name.to_str().is_some_and(is_simple) => {
                Some(folder.join(name)).filter(|next| !next.is_symlink())
            }
            _ => None,
        });
        plain.map_or_else(|| self.resolve(path), Ok)
    }

    /// For a path that a user named, which may lie anywhere: it is an error if it goes through a link
    /// of this tree that leads out of it.
    pub fn check_named(&self, path: &Path) -> Result<()> {
        let path: PathBuf = std::path::absolute(path).unwrap_or(path.to_owned()).components().collect();
        let is_ours =
            |link: &&Path| link.is_symlink() && link.parent().is_some_and(|up| self.resolve(up).is_ok());
        path.ancestors().filter(is_ours).try_for_each(|link| self.resolve(link).map(drop))
    }

    /// The same from the top folder, spelled as git spells it.
    pub fn resolve_name(&self, path: impl AsRef<Path>) -> Result<String> {
        let real = self.resolve(path)?;
        let names = real.strip_prefix(&self.top).unwrap_or(&real).iter().map(|name| name.to_string_lossy());
        Ok(names.collect::<Vec<_>>().join("/"))
    }

    /// A text file, or `None` if there is none.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Option<TextFile>> {
        self.read_up_to(path, MAX_FILE)
    }

    pub fn read_up_to(&self, path: impl AsRef<Path>, limit: u64) -> Result<Option<TextFile>> {
        let real = self.reach(path)?;
        real.exists().then(|| TextFile::read_up_to(&real, limit)).transpose()
    }

    /// A file's bytes, or `None` if there is none.
    pub fn read_bytes(&self, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
        let real = self.reach(path)?;
        real.exists().then(|| read_bytes(&real, MAX_FILE)).transpose()
    }

    /// Like [`TextFile::read_lossy`].
    pub fn read_lossy(&self, path: impl AsRef<Path>) -> Result<TextFile> {
        TextFile::read_lossy(&self.reach(path)?)
    }

    /// Replaces a file in one step. A link stays a link, and its target gets the bytes.
    pub fn write(&self, path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        write_atomically(&self.resolve(path)?, bytes)
    }

    /// Removes a file. Of a link, it removes the link.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = self.top.join(path);
        self.resolve(path.parent().unwrap_or(&path))?;
        remove_file(&path)
    }

    /// What a folder holds, in order; nothing if it is missing. Each entry may be a link itself.
    pub fn list(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let folder = self.top.join(folder);
        let mut paths: Vec<_> =
            entries(self.resolve(&folder)?).map(|entry| folder.join(entry.file_name())).collect();
        paths.sort();
        Ok(paths)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_only_within_the_tree() {
        let scratch = tempfile::tempdir().unwrap();
        let (top, outside) = (scratch.path().join("top"), scratch.path().join("outside"));
        for folder in [&top.join(".git"), &outside] {
            std::fs::create_dir_all(folder).unwrap();
            std::fs::write(folder.join("private"), "private").unwrap();
        }
        let links = [
            ("file", "../outside/private"),
            ("folder", "../outside"),
            ("dangling", "../outside/new"),
            ("git", ".git/private"),
            ("chain", "file"),
            ("circle", "circle"),
            ("inner", "notes/real.md"),
        ];
        links.iter().for_each(|(name, target)| symlink(target, top.join(name)).unwrap());
        // The tree itself may be reached through a link.
        symlink(&top, scratch.path().join("alias")).unwrap();
        let tree = WorkTree::new(scratch.path().join("alias"));

        let plain = [
            "folder/private",
            "folder/a/b",
            "../outside/x",
            "missing/../file",
            ".GIT/config",
            ".git/private",
            "a/.git/b",
            "/etc",
        ];
        for path in links[..6].iter().map(|(name, _)| *name).chain(plain) {
            assert!(tree.read(path).is_err() && tree.write(path, b"x").is_err(), "{path}");
            assert!(tree.list(path).is_err(), "{path}");
        }
        assert!(tree.remove("folder/private").is_err());
        tree.remove("file").unwrap();
        assert_eq!(entries(&outside).count(), 1);
        assert_eq!(std::fs::read(outside.join("private")).unwrap(), b"private");

        assert!(tree.read("inner").unwrap().is_none());
        tree.write("inner", b"text").unwrap();
        assert!(top.join("inner").is_symlink());
        assert_eq!(tree.read("notes/real.md").unwrap().unwrap().text, "text");
    }
}
