//! Reading the proof that a commit adds, and rebuilding the commits in it.
//!
//! Anyone who can push writes these files, and no signature has been checked yet. So every path is checked
//! before it is used, and each limit is met before the memory or the time is spent.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use smem_git::{Commit, Oid, Repo, TreeEntry, is_tree_path};

use super::commit::Checker;
use super::problem::{Fault, Rule, require};
use crate::history::History;
use crate::pattern::MAX_FILE;
use crate::seal::{self, Content, FOLDER, MAX_COMMITS, VERSION};

/// Several times the longest path of a catalog, which is an OpenPGP key's.
const MAX_PATH: usize = 1023;
/// The paths that a proof's commits write and remove, together: 20 for each commit of the longest proposal.
const MAX_PATHS: usize = 100_000;
/// The commits and the lists of removed paths, together. The longest proposal has room for its longest rationales.
const MAX_READ: u64 = 64 << 20;
/// The folders that are rebuilt, together: what the longest proposal takes in a catalog of 10,000 patterns.
const MAX_WORK: u64 = 5 << 30;

/// Paths with their new blob, or with `None` for one that is removed.
type Changes = BTreeMap<String, Option<Oid>>;

/// A proof as its files have it.
pub(super) struct ProofFiles {
    pub tip: Oid,
    files: BTreeMap<String, TreeEntry>,
    commits: Vec<(Commit, Changes)>,
    /// The bytes that were read and the paths that were found. Its size in memory grows with them.
    pub size: u64,
}

fn valid(holds: bool, cause: &str) -> Result<(), Fault> {
    require(holds, Rule::Proof, || format!("the proof that it adds {cause}"))
}

/// What git's objects have to say against a proof is the proof's fault.
fn blame(error: anyhow::Error) -> Fault {
    match Fault::from(error) {
        Fault::Broken(_, cause) => {
            Rule::Proof.broken(format!("the proof that it adds cannot be read: {cause}"))
        }
        other => other,
    }
}

/// The files of the proof that a commit adds, named from its folder. Of several, the largest holds the others.
fn added_folder(repo: &Repo, before: Oid, after: Oid) -> Result<Option<(Oid, BTreeMap<String, TreeEntry>)>> {
    let mut folders = BTreeMap::<Oid, BTreeMap<_, _>>::new();
    for change in repo.changes_under(Some(before), Some(after), FOLDER)? {
        if let [_, _, tip, name] = change.path.splitn(4, '/').collect::<Vec<_>>()[..]
            && let Ok(tip) = tip.parse()
            && let Some(entry) = change.new.filter(|_| change.path == format!("{}/{name}", seal::folder(tip)))
        {
            folders.entry(tip).or_default().insert(name.to_owned(), entry);
        }
    }
    Ok(folders.into_iter().max_by_key(|(_, files)| files.len()))
}

impl ProofFiles {
    /// The proof that the tree `after` adds to the tree `before`.
    pub(crate) fn added(repo: &Repo, before: Oid, after: Oid) -> Result<Option<Self>, Fault> {
        let Some((tip, files)) = added_folder(repo, before, after).map_err(blame)? else { return Ok(None) };
        valid(repo.entry(before, &seal::folder(tip))?.is_none(), "is in the catalog already")?;
        let mut proof = Self { tip, files, commits: Vec::new(), size: 0 };
        proof.check_sizes(repo)?;
        let version = proof.text(repo, "version")?;
        let is_newer = version.trim().parse().is_ok_and(|version: u64| version > VERSION);
        require(!is_newer, Rule::Upgrade, || "the proof that it adds has a newer format".to_owned())?;
        proof.read_commits(repo)?;
        let ends_in_tip = proof.commits.last().is_some_and(|(last, _)| last.id == tip);
        valid(ends_in_tip, "does not end in the commit that it names")?;
        Ok(Some(proof))
    }

    /// Only the files at the top are ever read. Each counts as often as it is named.
    fn check_sizes(&mut self, repo: &Repo) -> Result<(), Fault> {
        valid(self.files.len() <= MAX_PATHS, "has too many files")?;
        for (name, entry) in &self.files {
            valid(entry.is_plain_file(), "has a file that is not a plain one")?;
            let size = repo.size_of(entry.id)?;
            valid(size <= MAX_FILE, "has an oversized file")?;
            self.size += if name.contains('/') { name.len() as u64 } else { size };
            valid(self.size <= MAX_READ, "is too large")?;
        }
        Ok(())
    }

    /// A file that is not there is empty.
    fn text(&self, repo: &Repo, name: &str) -> Result<String> {
        let bytes = self.files.get(name).map(|entry| repo.blob(entry.id)).transpose()?;
        Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
    }

    fn read_commits(&mut self, repo: &Repo) -> Result<(), Fault> {
        let mut seen = HashSet::new();
        let mut paths = 0;
        for number in 1.. {
            let Some(file) = self.files.get(&format!("{number}.commit")) else { break };
            valid(number <= MAX_COMMITS, "has too many commits")?;
            valid(seen.insert(file.id), "has a commit twice")?;
            let changes = self.changes(repo, number, MAX_PATHS - paths)?;
            paths += changes.len();
            let commit = repo.carry_commit(file.id).and_then(|id| repo.commit(id)).map_err(blame)?;
            self.commits.push((commit, changes));
        }
        Ok(())
    }

    /// What the commit with this number writes and removes.
    fn changes(&self, repo: &Repo, number: usize, max_paths: usize) -> Result<Changes, Fault> {
        let folder = format!("{number}/");
        let written = self.files.range(folder.clone()..);
        let written = written.map_while(|(name, entry)| Some((name.strip_prefix(&folder)?, Some(entry.id))));
        let removed = self.text(repo, &format!("{number}.removed"))?;
        let removed = removed.split_terminator('\n').map(|path| (path, None));
        let mut changes = Changes::new();
        for (path, blob) in written.chain(removed) {
            valid(changes.len() < max_paths, "has too many paths")?;
            valid(path.len() <= MAX_PATH, "has too long a path")?;
            valid(is_tree_path(path), "has a path that no file can have")?;
            valid(changes.insert(path.to_owned(), blob).is_none(), "has a path twice")?;
        }
        Ok(changes)
    }

    pub(crate) fn commit_ids(&self) -> impl Iterator<Item = Oid> {
        self.commits.iter().map(|(commit, _)| commit.id)
    }

    /// The commit that the proposal was put on. A rebase leaves a copy of each commit between that and the
    /// carrier. A copy that is valid by itself, or that might be, stays in the history.
    pub(crate) fn start(&self, repo: &Repo, checker: &Checker, parent: Oid) -> Result<Oid> {
        let parents = self.commits.iter().flat_map(|(commit, _)| commit.parents.iter().copied());
        let no_copies: HashSet<_> = self.commit_ids().chain(parents).collect();
        let mut originals = self.commits.iter().rev();
        let mut start = repo.commit(parent)?;
        while let [before] = start.parents[..]
            && !no_copies.contains(&start.id)
        {
            let before = repo.commit(before)?;
            let changes = repo.changes(Some(before.tree), start.tree)?.into_iter();
            let changes: Changes =
                changes.map(|change| (change.path, change.new.map(|entry| entry.id))).collect();
            let is_copy = originals.any(|(_, own)| *own == changes)
                && changes.keys().all(|path| !path.starts_with(FOLDER))
                && checker.check(repo, &start, Some(before.tree))?.problem.is_some();
            if !is_copy {
                break;
            }
            start = before;
        }
        Ok(start.id)
    }

    /// Rebuilds each commit's tree from its parent's. `history` has all that `start` reaches.
    pub(crate) fn restore(&self, repo: &Repo, history: &History, start: Oid) -> Result<(), Fault> {
        let is_below = |id: Oid| history.place(id).is_some() && history.fork(id, start).sides[0].is_empty();
        valid(self.tip == start || !is_below(self.tip), "was used before")?;
        let mut known = HashSet::new();
        let mut needed = HashSet::from([self.tip]);
        let mut work_left = MAX_WORK;
        for (commit, changes) in &self.commits {
            let is_rooted = commit.parents.iter().all(|parent| known.contains(parent) || is_below(*parent));
            let has_start = is_rooted && !commit.parents.is_empty();
            valid(has_start, "starts from a commit that is not in this history")?;
            let base = repo.commit(commit.parents[0])?.tree;
            let files: Vec<_> = changes.iter().map(|(path, blob)| (&**path, *blob)).collect();
            let rebuilt = repo.carry_tree(Some(base), &files, work_left).map_err(blame)?;
            work_left -= rebuilt.work;
            let is_as_signed = rebuilt.tree == Some(commit.tree);
            valid(is_as_signed, &format!("has other files than commit {} signed", commit.id.short()))?;
            known.insert(commit.id);
            needed.extend(&commit.parents);
        }
        valid(known.is_subset(&needed), "has more than its commits")?;
        self.check_exact(repo)
    }

    /// Checks that the files are those that a seal of these commits has, and no others.
    fn check_exact(&self, repo: &Repo) -> Result<(), Fault> {
        let mut expected = 0;
        for part in seal::parts(repo, self.commits.iter().map(|(commit, _)| commit)) {
            for (name, content) in part.map_err(blame)? {
                let id = match content {
                    Content::Blob(id) => id,
                    Content::Bytes(bytes) => repo.blob_id(&bytes)?,
                };
                let is_there = self.files.get(&name).is_some_and(|entry| entry.id == id);
                valid(is_there, &format!("has another {name} than its commits call for"))?;
                expected += 1;
            }
        }
        valid(expected == self.files.len(), "has more than its commits")
    }
}
