//! Objects that are rebuilt from files, and live only in memory. They are read like any other, so a
//! read-only clone needs none written.

use anyhow::Result;
use gix::objs::tree::{self, EntryKind};
use gix::objs::{Kind, TreeRef, WriteTo as _};

use super::{Oid, Repo};

impl Repo {
    fn carry(&self, kind: Kind, data: Vec<u8>) -> Result<Oid> {
        let id = Oid(gix::objs::compute_hash(self.inner.object_hash(), kind, &data)?);
        // A large tree is mostly one that the squash has too.
        if data.len() < 4096 || !self.has_object(id) {
            self.carried.write().expect("no holder of the lock panics").insert(id.0, (kind, data));
        }
        Ok(id)
    }

    /// A commit as git stores it, with its signature.
    pub fn commit_bytes(&self, id: Oid) -> Result<Vec<u8>> {
        Ok(self.object(id, Kind::Commit)?.data.clone())
    }

    /// Makes these bytes readable as a commit.
    pub fn carry_commit(&self, bytes: Vec<u8>) -> Result<Oid> {
        self.carry(Kind::Commit, bytes)
    }

    /// Makes a tree readable that is `base` with some plain files replaced, or removed where there is no blob.
    /// `None` stands for an empty tree.
    pub fn carry_tree(&self, base: Option<Oid>, files: &[(&str, Option<Oid>)]) -> Result<Option<Oid>> {
        let base = base.map(|id| self.object(id, Kind::Tree)).transpose()?;
        let base = base.as_ref().map(|tree| TreeRef::from_bytes(&tree.data, tree.id.kind())).transpose()?;
        let mut entries = base.map(|tree| tree.into_owned().entries).unwrap_or_default();
        let mut by_name = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (path, blob) in files {
            let (name, rest) = path.split_once('/').unwrap_or((path, ""));
            by_name.entry(name).or_default().push((rest, *blob));
        }
        for (name, below) in by_name {
            let old = entries.iter().position(|entry| entry.filename == name).map(|at| entries.remove(at));
            let (kind, new) = match below[..] {
                [("", blob)] => (EntryKind::Blob, blob),
                _ => {
                    let folder = old.filter(|old| old.mode.is_tree()).map(|old| Oid(old.oid));
                    (EntryKind::Tree, self.carry_tree(folder, &below)?)
                }
            };
            if let Some(id) = new {
                let entry = tree::Entry { mode: kind.into(), filename: name.into(), oid: id.0 };
                entries.insert(entries.partition_point(|other| *other < entry), entry);
            }
        }
        if entries.is_empty() {
            return Ok(None);
        }
        anyhow::ensure!(entries.is_sorted(), "a folder is not sorted as git requires");
        let mut data = Vec::new();
        gix::objs::Tree { entries }.write_to(&mut data)?;
        self.carry(Kind::Tree, data).map(Some)
    }
}
