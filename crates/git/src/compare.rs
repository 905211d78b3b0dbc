//! The files in which two trees differ.
//!
//! A tree may name one folder many times, so a few hundred bytes can stand for more files than any memory holds.
//! Each pair of folders is therefore compared once, and the files are counted before they are listed.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, ensure};
use gix::objs::Kind;

use super::objects::entries;
use super::{Oid, Repo, TreeEntry};

/// Deeper than any catalog path, and far from exhausting the stack.
pub(super) const MAX_DEPTH: usize = 16;
/// Ten times the files and folders in the proof of the longest proposal.
const MAX_PATHS: usize = 200_000;
/// For the paths together, and for the folders that are read. It leaves each path over 300 bytes.
const MAX_BYTES: usize = 64 << 20;

/// A path that differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

/// Two trees differ by more than is ever listed.
#[derive(Debug, thiserror::Error)]
#[error("it changes more than {MAX_PATHS} files and folders, or {} MiB of their names", MAX_BYTES >> 20)]
struct TooManyChanges;

/// How two folders differ.
#[derive(Default)]
struct Difference {
    names: Vec<(String, Named)>,
    /// The files and folders below that differ, however often each is named.
    paths: usize,
    /// The length of their paths from here.
    bytes: usize,
    /// The levels of folders below.
    depth: usize,
}

enum Named {
    File { old: Option<TreeEntry>, new: Option<TreeEntry> },
    Folder(Rc<Difference>),
}

impl Difference {
    fn add(&mut self, name: String, named: Named) -> Result<()> {
        self.paths += 1;
        self.bytes += name.len();
        if let Named::Folder(below) = &named {
            self.paths += below.paths;
            self.bytes = self.bytes.saturating_add(below.paths.saturating_mul(name.len() + 1));
            self.bytes = self.bytes.saturating_add(below.bytes);
            self.depth = self.depth.max(below.depth + 1);
        }
        ensure!(self.paths <= MAX_PATHS && self.bytes <= MAX_BYTES, TooManyChanges);
        self.names.push((name, named));
        Ok(())
    }

    fn list(&self, prefix: &str, changes: &mut Vec<Change>) {
        for (name, named) in &self.names {
            match named {
                Named::File { old, new } => {
                    changes.push(Change { path: format!("{prefix}{name}"), old: *old, new: *new })
                }
                Named::Folder(below) => below.list(&format!("{prefix}{name}/"), changes),
            }
        }
    }
}

struct Comparison<'r> {
    repo: &'r Repo,
    compared: HashMap<[Option<Oid>; 2], Rc<Difference>>,
    bytes_read: usize,
    names_kept: usize,
}

impl Comparison<'_> {
    /// `depth` is the number of folders on the way here.
    fn folders(&mut self, pair: [Option<Oid>; 2], depth: usize) -> Result<Rc<Difference>> {
        let known = self.compared.get(&pair).cloned();
        let deepest = depth + known.as_ref().map_or(0, |known| known.depth);
        ensure!(deepest < MAX_DEPTH, "its folders are nested more than {MAX_DEPTH} deep");
        if let Some(known) = known {
            return Ok(known);
        }
        let difference = Rc::new(self.read(pair, depth)?);
        self.compared.insert(pair, difference.clone());
        Ok(difference)
    }

    fn read(&mut self, pair: [Option<Oid>; 2], depth: usize) -> Result<Difference> {
        let repo = self.repo;
        let [old_tree, new_tree] = pair.map(|id| id.map(|id| repo.object(id, Kind::Tree)).transpose());
        let (old_tree, new_tree) = (old_tree?, new_tree?);
        self.bytes_read += old_tree.iter().chain(&new_tree).map(|tree| tree.data.len()).sum::<usize>();
        ensure!(self.bytes_read <= MAX_BYTES, TooManyChanges);
        let (old_entries, new_entries) = (entries(old_tree.as_ref())?, entries(new_tree.as_ref())?);
        let mut difference = Difference::default();
        let (mut i, mut j) = (0, 0);
        loop {
            let (left, right) = (old_entries.get(i), new_entries.get(j));
            let order = match (left, right) {
                (None, None) => return Ok(difference),
                (Some(left), Some(right)) if left == right => {
                    (i, j) = (i + 1, j + 1);
                    continue;
                }
                (Some(left), Some(right)) => left.cmp(right),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let (left, right) = (left.filter(|_| order.is_le()), right.filter(|_| order.is_ge()));
            if let Some(id) = pair[1].filter(|_| right.is_some()) {
                // With a name twice in one tree, two readers could each see another file.
                let is_sorted = new_entries[j.saturating_sub(1)..].iter().take(3).is_sorted_by(|a, b| a < b);
                ensure!(is_sorted, "the folder {} is not sorted as git requires", id.short());
            }
            (i, j) = (i + usize::from(left.is_some()), j + usize::from(right.is_some()));
            self.names_kept += 1;
            ensure!(self.names_kept <= MAX_PATHS, TooManyChanges);
            let entry = left.or(right).expect("one side has an entry");
            let (old, new) = (left.map(TreeEntry::of), right.map(TreeEntry::of));
            let named = if entry.mode.is_tree() {
                Named::Folder(self.folders([old, new].map(|side| side.map(|entry| entry.id)), depth + 1)?)
            } else {
                Named::File { old, new }
            };
            difference.add(entry.filename.to_string(), named)?;
        }
    }
}

impl Repo {
    /// Every file below `folder`, with its path from the top of the tree.
    pub fn files_under(&self, tree: Oid, folder: &str) -> Result<Vec<(String, TreeEntry)>> {
        let Some(entry) = self.entry(tree, folder)? else { return Ok(Vec::new()) };
        ensure!(entry.is_folder(), "{folder} is no folder");
        let changes = self.compare([None, Some(entry.id)], &format!("{folder}/"))?;
        Ok(changes.into_iter().filter_map(|change| Some((change.path, change.new?))).collect())
    }

    /// The files that differ between two trees, in content or mode.
    pub fn changes(&self, old: Option<Oid>, new: Oid) -> Result<Vec<Change>> {
        self.compare([old, Some(new)], "")
    }

    /// Like [`Repo::changes`], for one folder at the top of the trees.
    pub fn changes_under(&self, old: Option<Oid>, new: Option<Oid>, folder: &str) -> Result<Vec<Change>> {
        let find = |tree: Option<Oid>| -> Result<_> {
            let entry = tree.map(|tree| self.entry(tree, folder)).transpose()?.flatten();
            Ok(entry.filter(TreeEntry::is_folder).map(|entry| entry.id))
        };
        let (old, new) = (find(old)?, find(new)?);
        if old == new { Ok(Vec::new()) } else { self.compare([old, new], &format!("{folder}/")) }
    }

    fn compare(&self, pair: [Option<Oid>; 2], prefix: &str) -> Result<Vec<Change>> {
        let mut comparison =
            Comparison { repo: self, compared: HashMap::new(), bytes_read: 0, names_kept: 0 };
        let difference = comparison.folders(pair, prefix.matches('/').count())?;
        let mut changes = Vec::new();
        difference.list(prefix, &mut changes);
        Ok(changes)
    }
}
