//! Reading and writing commits, trees and blobs, without the index or the working tree.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context as _, Result, ensure};
use gix::objs::tree::{EntryKind, EntryRef};
use gix::objs::{CommitRef, CommitRefIter, Kind, TreeRefIter};
use smem_base::text::clip;
use smem_base::time::Millis;

use super::{Identity, Repo};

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
    /// Only the first lines, if `is_cut`. [`Repo::message`] has all of it.
    pub message: String,
    pub is_cut: bool,
}

/// A file in a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TreeEntry {
    pub id: Oid,
    mode: u16,
}

impl TreeEntry {
    /// Neither executable, nor a link, nor a submodule.
    pub fn is_plain_file(&self) -> bool {
        self.mode == 0o100_644
    }

    /// A file with content of its own, executable or not.
    pub fn is_file(&self) -> bool {
        self.mode & 0o170_000 == 0o100_000
    }

    pub(super) fn is_folder(&self) -> bool {
        self.mode & 0o170_000 == 0o040_000
    }

    pub(super) fn of(entry: &EntryRef) -> Self {
        Self { id: Oid(entry.oid.to_owned()), mode: entry.mode.value() }
    }
}

/// Paths with their new content, or with `None` to remove one.
pub type Files = Vec<(String, Option<Vec<u8>>)>;

/// The largest folder, and the largest file of a catalog that is read. Such a folder has over 300,000 patterns.
const MAX_OBJECT: u64 = 32 << 20;
/// What a [`Commit`] keeps of its message. A whole history is held in memory, and whoever pushes chooses its messages.
const MAX_MESSAGE: usize = 64 << 10;
/// The same for a name or an address.
const MAX_NAME: usize = 1 << 10;

impl Repo {
    pub fn has_object(&self, id: Oid) -> bool {
        self.is_carried(id) || id.0.kind() == self.inner.object_hash() && self.inner.has_object(id.0)
    }

    pub(super) fn object(&self, id: Oid, kind: Kind) -> Result<gix::Object<'_>> {
        ensure!(id.0.kind() == self.inner.object_hash(), MissingObject(id));
        let object = match self.carried_object(id)? {
            Some((kind, bytes)) => {
                // gix keeps the buffer of every object that is dropped, so it must come from there too.
                let mut data = std::mem::take(&mut *self.inner.empty_reusable_buffer());
                data.extend_from_slice(&bytes);
                gix::ObjectDetached { id: id.0, kind, data }.attach(&self.inner)
            }
            None => {
                if kind == Kind::Tree {
                    self.refuse_huge(id)?;
                }
                self.inner.try_find_object(id.0)?.ok_or(MissingObject(id))?
            }
        };
        ensure!(object.kind == kind, "{id} is a {}, not a {kind}", object.kind);
        Ok(object)
    }

    fn refuse_huge(&self, id: Oid) -> Result<()> {
        if !self.measured.borrow().contains(&id.0) {
            ensure!(
                self.size_of(id)? <= MAX_OBJECT,
                "the git object {} is over {} MiB",
                id.short(),
                MAX_OBJECT >> 20
            );
            self.measured.borrow_mut().insert(id.0);
        }
        Ok(())
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        Ok(self.object(id, Kind::Blob)?.data.clone())
    }

    /// The same for a file of a catalog, whose size nobody may have checked.
    pub fn small_blob(&self, id: Oid) -> Result<Vec<u8>> {
        self.refuse_huge(id)?;
        self.blob(id)
    }

    /// The size of an object, found without unpacking it.
    pub fn size_of(&self, id: Oid) -> Result<u64> {
        match self.carried_object(id)? {
            Some((_, bytes)) => Ok(bytes.len() as u64),
            None => Ok(self.inner.try_find_header(id.0)?.ok_or(MissingObject(id))?.size()),
        }
    }

    /// git takes commits that gix cannot parse. Such a one has its tree and its parents, but is by nobody.
    pub fn commit(&self, id: Oid) -> Result<Commit> {
        let object = self.object(id, Kind::Commit)?;
        let (tree, parents) = links(&object.data, id)?;
        let parsed = CommitRef::from_bytes(&object.data, id.0.kind()).ok();
        let parsed = parsed.as_ref();
        let message: &[u8] = parsed.map_or(&[], |commit| commit.message);
        let kept = first_lines(message);
        let time = parsed.and_then(|commit| commit.time().ok());
        Ok(Commit {
            id,
            tree,
            parents,
            author: identity(parsed.and_then(|commit| commit.author().ok())),
            committer: identity(parsed.and_then(|commit| commit.committer().ok())),
            time: time.map_or(0, |time| time.seconds.saturating_mul(1000)),
            message: String::from_utf8_lossy(kept).into_owned(),
            is_cut: kept.len() < message.len(),
        })
    }

    /// All of a commit's message.
    pub fn message<'c>(&self, commit: &'c Commit) -> Result<Cow<'c, str>> {
        if !commit.is_cut {
            return Ok(Cow::Borrowed(&commit.message));
        }
        let object = self.object(commit.id, Kind::Commit)?;
        Ok(Cow::Owned(CommitRef::from_bytes(&object.data, commit.id.0.kind())?.message.to_string()))
    }

    /// A commit's signature and the bytes that it covers.
    pub(super) fn signature_of(&self, id: Oid) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let object = self.object(id, Kind::Commit)?;
        let found = CommitRefIter::signature(&object.data, id.0.kind())?;
        Ok(found.map(|(signature, signed)| (signature.to_vec(), signed.to_bstring().into())))
    }

    /// The file or folder at `path` below a tree.
    pub fn entry(&self, tree: Oid, path: &str) -> Result<Option<TreeEntry>> {
        let (name, rest) = path.split_once('/').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let object = self.object(tree, Kind::Tree)?;
        for entry in TreeRefIter::from_bytes(&object.data, tree.0.kind()) {
            let entry = entry?;
            if entry.filename == name {
                return match rest {
                    None => Ok(Some(TreeEntry::of(&entry))),
                    Some(rest) if entry.mode.is_tree() => self.entry(TreeEntry::of(&entry).id, rest),
                    Some(_) => Ok(None),
                };
            }
        }
        Ok(None)
    }

    /// The files or folders with these names at the top of a tree.
    pub fn entries<const N: usize>(&self, tree: Oid, names: [&str; N]) -> Result<[Option<TreeEntry>; N]> {
        let object = self.object(tree, Kind::Tree)?;
        let all = entries(Some(&object))?;
        Ok(names.map(|name| all.iter().find(|entry| entry.filename == name).map(TreeEntry::of)))
    }

    /// The content of the file at `path` below a tree. A folder, a link or a submodule has none.
    pub fn file(&self, tree: Oid, path: &str) -> Result<Option<Vec<u8>>> {
        self.entry(tree, path)?.filter(TreeEntry::is_file).map(|entry| self.small_blob(entry.id)).transpose()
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
        smem_base::error::fail(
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

/// A commit's tree and parents, read as git reads them: from its first lines.
fn links(bytes: &[u8], id: Oid) -> Result<(Oid, Vec<Oid>)> {
    let link = |line: &[u8], name: &[u8]| {
        let linked = gix::ObjectId::from_hex(line.strip_prefix(name)?).ok()?;
        (linked.kind() == id.0.kind()).then_some(Oid(linked))
    };
    let mut lines = bytes.split(|byte| *byte == b'\n');
    let tree = lines.next().and_then(|line| link(line, b"tree "));
    let tree = tree.with_context(|| format!("commit {} names no tree", id.short()))?;
    let mut named = lines.map_while(|line| link(line, b"parent ")).fuse();
    // Three are too many for a catalog, even if they are the same. Beyond that, a repeat would only take room.
    let mut parents: Vec<_> = named.by_ref().take(3).collect();
    let mut seen = HashSet::new();
    for parent in named {
        if seen.insert(parent) {
            parents.push(parent);
        }
    }
    Ok((tree, parents))
}

fn identity(who: Option<gix::actor::SignatureRef>) -> Identity {
    let text = |bytes: &[u8]| clip(&String::from_utf8_lossy(bytes), MAX_NAME).into_owned();
    Identity {
        name: who.map(|who| text(who.name)).unwrap_or_default(),
        email: who.map(|who| text(who.email)).unwrap_or_default(),
    }
}

fn first_lines(message: &[u8]) -> &[u8] {
    if message.len() <= MAX_MESSAGE {
        return message;
    }
    let end = memchr::memrchr(b'\n', &message[..MAX_MESSAGE]).map_or(0, |at| at + 1);
    &message[..end]
}

pub(super) fn entries<'a>(tree: Option<&'a gix::Object>) -> Result<Vec<EntryRef<'a>>> {
    Ok(tree
        .map(|tree| TreeRefIter::from_bytes(&tree.data, tree.id.kind()).entries())
        .transpose()?
        .unwrap_or_default())
}
