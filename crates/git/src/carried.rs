//! Objects that are rebuilt from files, and live only in memory. They are read like any other, so a
//! read-only clone needs none written.

use std::collections::{BTreeMap, HashMap};
use std::sync::{RwLockReadGuard, RwLockWriteGuard};

use anyhow::{Result, ensure};
use gix::objs::tree::{EntryKind, EntryRef};
use gix::objs::{Kind, TreeRef, WriteTo as _};

use super::compare::MAX_DEPTH;
use super::objects::entries;
use super::recipes::{Edits, Recipe, Recipes};
use super::{Oid, Repo};

/// A tree that was rebuilt.
pub struct Rebuilt {
    /// `None` stands for an empty tree.
    pub tree: Option<Oid>,
    /// The bytes of the folders that had to be read and written for it.
    pub work: u64,
}

/// Whether a path can name a file of a tree that we read.
pub fn is_tree_path(path: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && !name.contains('\0');
    path.split('/').all(is_name) && path.split('/').count() <= MAX_DEPTH
}

impl Repo {
    fn carried(&self) -> RwLockReadGuard<'_, Recipes> {
        self.carried.read().expect("no holder of the lock panics")
    }

    fn carried_mut(&self) -> RwLockWriteGuard<'_, Recipes> {
        self.carried.write().expect("no holder of the lock panics")
    }

    pub(super) fn is_carried(&self, id: Oid) -> bool {
        self.carried().get(id.0).is_some()
    }

    /// The kind and the bytes of an object that lives in memory.
    pub(super) fn carried_object(&self, id: Oid) -> Result<Option<(Kind, Vec<u8>)>> {
        let Some(recipe) = self.carried().get(id.0).cloned() else { return Ok(None) };
        Ok(Some(match recipe {
            Recipe::Whole(kind, bytes) => (kind, bytes),
            Recipe::Commit(blob) => (Kind::Commit, self.blob(Oid(blob))?),
            Recipe::Tree(base, edits) => {
                let (base, edits) = self.carried().with_earlier_edits(base, edits);
                (Kind::Tree, edited(self.folder(base.map(Oid))?.as_ref(), &edits)?)
            }
        }))
    }

    fn folder(&self, id: Option<Oid>) -> Result<Option<gix::Object<'_>>> {
        id.map(|id| self.object(id, Kind::Tree)).transpose()
    }

    fn id_of(&self, kind: Kind, bytes: &[u8]) -> Result<Oid> {
        Ok(Oid(gix::objs::compute_hash(self.inner.object_hash(), kind, bytes)?))
    }

    /// The id that a file with this content has.
    pub fn blob_id(&self, bytes: &[u8]) -> Result<Oid> {
        self.id_of(Kind::Blob, bytes)
    }

    fn carry(&self, kind: Kind, bytes: Vec<u8>, recipe: Recipe) -> Result<Oid> {
        let id = self.id_of(kind, &bytes)?;
        if !self.has_object(id) {
            self.carried_mut().add(id.0, kind, bytes, recipe);
        }
        Ok(id)
    }

    /// A commit as git stores it, with its signature.
    pub fn commit_bytes(&self, id: Oid) -> Result<Vec<u8>> {
        Ok(self.object(id, Kind::Commit)?.data.clone())
    }

    /// Makes the content of a file readable as a commit.
    pub fn carry_commit(&self, blob: Oid) -> Result<Oid> {
        self.carry(Kind::Commit, self.blob(blob)?, Recipe::Commit(blob.0))
    }

    /// Makes a tree readable that is `base` with some plain files replaced, or removed where there is no blob.
    /// It fails once that takes more than `max_work`.
    pub fn carry_tree(
        &self,
        base: Option<Oid>,
        files: &[(&str, Option<Oid>)],
        max_work: u64,
    ) -> Result<Rebuilt> {
        ensure!(files.iter().all(|(path, _)| is_tree_path(path)), "a path names no file");
        let mut work_left = max_work;
        let tree = self.carry_folder(base, files, &mut work_left)?;
        Ok(Rebuilt { tree, work: max_work - work_left })
    }

    /// Each call takes one name off every path, so the paths' depth bounds the recursion.
    fn carry_folder(
        &self,
        base: Option<Oid>,
        files: &[(&str, Option<Oid>)],
        work_left: &mut u64,
    ) -> Result<Option<Oid>> {
        let mut edits = Edits::new();
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for (path, blob) in files {
            match path.split_once('/') {
                Some((name, rest)) => folders.entry(name).or_default().push((rest, *blob)),
                None => drop(edits.insert((*path).to_owned(), blob.map(|id| (EntryKind::Blob, id.0)))),
            }
        }
        let old = self.folder(base)?;
        let old_folders: HashMap<&[u8], _> = entries(old.as_ref())?
            .into_iter()
            .filter(|entry| entry.mode.is_tree())
            .map(|entry| (&**entry.filename, Oid(entry.oid.to_owned())))
            .collect();
        for (name, below) in folders {
            let old_folder = old_folders.get(name.as_bytes()).copied();
            let Some(id) = self.carry_folder(old_folder, &below, work_left)? else {
                // A file may have taken the place of the folder.
                edits.entry(name.to_owned()).or_insert(None);
                continue;
            };
            let replaced = edits.insert(name.to_owned(), Some((EntryKind::Tree, id.0)));
            ensure!(replaced.flatten().is_none(), "{name:?} is both a file and a folder");
        }
        let bytes = edited(old.as_ref(), &edits)?;
        let work = bytes.len().max(old.as_ref().map_or(0, |tree| tree.data.len())) as u64;
        ensure!(work <= *work_left, "its folders are too large to rebuild");
        *work_left -= work;
        if bytes.is_empty() {
            return Ok(None);
        }
        self.carry(Kind::Tree, bytes, Recipe::Tree(base.map(|id| id.0), edits)).map(Some)
    }

    /// Forgets what was carried, and keeps only so many bytes whole from now on.
    pub fn carry_anew(&self, room: usize) {
        *self.carried_mut() = Recipes::with_room(room);
    }

    /// Makes these bytes readable as a file.
    pub fn carry_blob(&self, bytes: &[u8]) -> Result<Oid> {
        self.carry(Kind::Blob, bytes.to_vec(), Recipe::Whole(Kind::Blob, bytes.to_vec()))
    }
}

/// The bytes of a tree after some edits.
fn edited(tree: Option<&gix::Object>, edits: &Edits) -> Result<Vec<u8>> {
    let mut entries = entries(tree)?;
    let is_edited =
        |entry: &EntryRef| str::from_utf8(entry.filename).is_ok_and(|name| edits.contains_key(name));
    entries.retain(|entry| !is_edited(entry));
    for (name, entry) in edits {
        if let Some((kind, id)) = entry {
            entries.push(EntryRef { mode: (*kind).into(), filename: name.as_str().into(), oid: id });
        }
    }
    entries.sort();
    let mut bytes = Vec::new();
    TreeRef { entries }.write_to(&mut bytes)?;
    Ok(bytes)
}
