//! Reading and writing commits, trees and blobs, without the index or the working tree.

use std::cmp::Ordering;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context as _, Result, bail, ensure};
use gix::objs::tree::{EntryKind, EntryRef};
use gix::objs::{CommitRef, CommitRefIter, Kind, TreeRefIter};

use super::{Identity, Repo};
use crate::base::time::Millis;

/// The id of a git object, in SHA-1 or SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Oid(pub(super) gix::ObjectId);

impl Oid {
    pub fn short(&self) -> String {
        self.0.to_hex_with_len(10).to_string()
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Oid {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        gix::ObjectId::from_hex(text.as_bytes())
            .ok()
            .map(Self)
            .with_context(|| format!("{text:?} is no full commit id"))
    }
}

impl serde::Serialize for Oid {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Oid {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// An object that a shallow or partial clone has not fetched.
#[derive(Debug, thiserror::Error)]
#[error("this clone lacks the git object {0}")]
pub struct MissingObject(pub Oid);

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Oid,
    pub tree: Oid,
    /// As written in the commit, whatever grafts or a shallow cut say.
    pub parents: Vec<Oid>,
    pub author: Identity,
    pub committer: Identity,
    pub time: Millis,
    pub message: String,
}

/// A file in a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub id: Oid,
    mode: u16,
}

impl Entry {
    /// Neither executable, nor a link, nor a submodule.
    pub fn is_plain_file(&self) -> bool {
        self.mode == 0o100_644
    }

    /// A file with content of its own, executable or not.
    pub fn is_file(&self) -> bool {
        self.mode & 0o170_000 == 0o100_000
    }

    fn of(entry: &EntryRef) -> Self {
        Self { id: Oid(entry.oid.to_owned()), mode: entry.mode.value() }
    }
}

/// A path that differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// Paths with their new content, or with `None` to remove one.
pub type Files = Vec<(String, Option<Vec<u8>>)>;

/// Deeper than any catalog path, and far from exhausting the stack.
const MAX_TREE_DEPTH: usize = 16;

impl Repo {
    pub fn has_object(&self, id: Oid) -> bool {
        self.carried.read().expect("no holder of the lock panics").contains_key(&id.0)
            || id.0.kind() == self.inner.object_hash() && self.inner.has_object(id.0)
    }

    pub(super) fn object(&self, id: Oid, kind: Kind) -> Result<gix::Object<'_>> {
        ensure!(id.0.kind() == self.inner.object_hash(), MissingObject(id));
        let carried =
            self.carried.read().expect("no holder of the lock panics").get(&id.0).map(|(kind, bytes)| {
                // gix keeps the buffer of every object that is dropped, so it must come from there too.
                let mut data = std::mem::take(&mut *self.inner.empty_reusable_buffer());
                data.extend_from_slice(bytes);
                gix::ObjectDetached { id: id.0, kind: *kind, data }
            });
        let object = match carried {
            Some(object) => object.attach(&self.inner),
            None => self.inner.try_find_object(id.0)?.ok_or(MissingObject(id))?,
        };
        ensure!(object.kind == kind, "{id} is a {}, not a {kind}", object.kind);
        Ok(object)
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        Ok(self.object(id, Kind::Blob)?.data.clone())
    }

    /// The size of an object, found without unpacking it.
    pub fn size_of(&self, id: Oid) -> Result<u64> {
        Ok(self.inner.try_find_header(id.0)?.ok_or(MissingObject(id))?.size())
    }

    pub fn commit(&self, id: Oid) -> Result<Commit> {
        let object = self.object(id, Kind::Commit)?;
        let commit = CommitRef::from_bytes(&object.data, id.0.kind())?;
        let identity = |who: gix::actor::SignatureRef| Identity {
            name: who.name.to_string(),
            email: who.email.to_string(),
        };
        Ok(Commit {
            id,
            tree: Oid(commit.tree()),
            parents: commit.parents().map(Oid).collect(),
            author: identity(commit.author()?),
            committer: identity(commit.committer()?),
            time: commit.time().map_or(0, |time| time.seconds.saturating_mul(1000)),
            message: commit.message.to_string(),
        })
    }

    /// A commit's signature and the bytes that it covers.
    pub(super) fn signature_of(&self, id: Oid) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let object = self.object(id, Kind::Commit)?;
        let found = CommitRefIter::signature(&object.data, id.0.kind())?;
        Ok(found.map(|(signature, signed)| (signature.to_vec(), signed.to_bstring().into())))
    }

    /// The file or folder at `path` below a tree.
    pub fn entry(&self, tree: Oid, path: &str) -> Result<Option<Entry>> {
        let (name, rest) = path.split_once('/').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let object = self.object(tree, Kind::Tree)?;
        for entry in TreeRefIter::from_bytes(&object.data, tree.0.kind()) {
            let entry = entry?;
            if entry.filename == name {
                return match rest {
                    None => Ok(Some(Entry::of(&entry))),
                    Some(rest) if entry.mode.is_tree() => self.entry(Entry::of(&entry).id, rest),
                    Some(_) => Ok(None),
                };
            }
        }
        Ok(None)
    }

    /// The files or folders with these names at the top of a tree.
    pub fn entries<const N: usize>(&self, tree: Oid, names: [&str; N]) -> Result<[Option<Entry>; N]> {
        let object = self.object(tree, Kind::Tree)?;
        let all = entries(Some(&object))?;
        Ok(names.map(|name| all.iter().find(|entry| entry.filename == name).map(Entry::of)))
    }

    /// The content of the file at `path` below a tree.
    pub fn file(&self, tree: Oid, path: &str) -> Result<Option<Vec<u8>>> {
        self.entry(tree, path)?.map(|entry| self.blob(entry.id)).transpose()
    }

    /// Every file below `folder`, with its path from the top of the tree.
    pub fn files_under(&self, tree: Oid, folder: &str) -> Result<Vec<(String, Entry)>> {
        let mut changes = Vec::new();
        if let Some(entry) = self.entry(tree, folder)? {
            self.compare(None, Some(entry.id), &format!("{folder}/"), &mut changes)?;
        }
        Ok(changes.into_iter().filter_map(|change| Some((change.path, change.new?))).collect())
    }

    /// The files that differ between two trees, in content or mode.
    pub fn changes(&self, old: Option<Oid>, new: Oid) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.compare(old, Some(new), "", &mut changes)?;
        Ok(changes)
    }

    /// Like [`Repo::changes`], for one folder at the top of the trees.
    pub fn changes_under(&self, old: Option<Oid>, new: Option<Oid>, folder: &str) -> Result<Vec<Change>> {
        let find = |tree: Option<Oid>| -> Result<_> {
            let entry = tree.map(|tree| self.entry(tree, folder)).transpose()?.flatten();
            Ok(entry.filter(|entry| entry.mode == 0o040_000).map(|entry| entry.id))
        };
        let (old, new, mut changes) = (find(old)?, find(new)?, Vec::new());
        if old != new {
            self.compare(old, new, &format!("{folder}/"), &mut changes)?;
        }
        Ok(changes)
    }

    fn compare(
        &self,
        old: Option<Oid>,
        new: Option<Oid>,
        prefix: &str,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        ensure!(prefix.matches('/').count() < MAX_TREE_DEPTH, "folders are nested too deeply at {prefix}");
        let load = |id: Option<Oid>| id.map(|id| self.object(id, Kind::Tree)).transpose();
        let (old_tree, new_tree) = (load(old)?, load(new)?);
        let (old_entries, new_entries) = (entries(old_tree.as_ref())?, entries(new_tree.as_ref())?);
        let (mut i, mut j) = (0, 0);
        loop {
            let (left, right) = (old_entries.get(i), new_entries.get(j));
            let order = match (left, right) {
                (None, None) => return Ok(()),
                (Some(left), Some(right)) if left == right => {
                    (i, j) = (i + 1, j + 1);
                    continue;
                }
                (Some(left), Some(right)) => left.cmp(right),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let (left, right) = (left.filter(|_| order.is_le()), right.filter(|_| order.is_ge()));
            // With a name twice in one tree, two readers could each see another file.
            if right.is_some()
                && !new_entries[j.saturating_sub(1)..].iter().take(3).is_sorted_by(|a, b| a < b)
            {
                bail!("the folder {prefix:?} is not sorted as git requires");
            }
            (i, j) = (i + usize::from(left.is_some()), j + usize::from(right.is_some()));
            let entry = left.or(right).expect("one side has an entry");
            let path = format!("{prefix}{}", entry.filename);
            let (old, new) = (left.map(Entry::of), right.map(Entry::of));
            if entry.mode.is_tree() {
                self.compare(old.map(|e| e.id), new.map(|e| e.id), &format!("{path}/"), changes)?;
            } else {
                changes.push(Change { path, old, new });
            }
        }
    }

    /// Writes a tree that is `base` with some files replaced, or removed where the content is `None`.
    pub fn write_tree(&self, base: Option<Oid>, files: &[(String, Option<Vec<u8>>)]) -> Result<Oid> {
        let write = || -> Result<Oid> {
            let base = base.map_or(gix::ObjectId::empty_tree(self.inner.object_hash()), |id| id.0);
            let mut editor = self.inner.edit_tree(base)?.detach();
            for (path, content) in files {
                match content {
                    Some(bytes) => editor.upsert(
                        path.split('/'),
                        EntryKind::Blob,
                        self.inner.write_blob(bytes)?.detach(),
                    )?,
                    None => editor.remove(path.split('/'))?,
                };
            }
            Ok(Oid(editor.write(|tree| self.inner.write_object(tree).map(|id| id.detach()))?))
        };
        write().map_err(|error| self.write_error(error))
    }

    pub(super) fn write_error(&self, error: anyhow::Error) -> anyhow::Error {
        crate::base::error::fail(
            format!("cannot write to {}: {}", self.common_dir().display(), error.root_cause()),
            "check that it is writable and that the disk has room; the catalog is unchanged",
        )
    }

    /// The files that hold `tree` and everything on the way to `paths` in it, where not yet packed.
    pub(super) fn loose_files<'a>(
        &self,
        tree: Oid,
        paths: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<PathBuf>> {
        let mut ids = vec![tree];
        for path in paths {
            for end in path.match_indices('/').map(|(at, _)| at).chain([path.len()]) {
                ids.extend(self.entry(tree, &path[..end])?.map(|entry| entry.id));
            }
        }
        ids.sort_unstable();
        ids.dedup();
        Ok(ids.into_iter().map(|id| self.loose_file(id)).collect())
    }

    pub(super) fn loose_file(&self, id: Oid) -> PathBuf {
        let hex = id.to_string();
        self.inner.objects.store_ref().path().join(&hex[..2]).join(&hex[2..])
    }
}

fn entries<'a>(tree: Option<&'a gix::Object>) -> Result<Vec<EntryRef<'a>>> {
    Ok(tree
        .map(|tree| TreeRefIter::from_bytes(&tree.data, tree.id.kind()).entries())
        .transpose()?
        .unwrap_or_default())
}
