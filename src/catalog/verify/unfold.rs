//! The history in which each squashed or rebased proposal is the merge that it stands for.
//!
//! A commit that adds a proof is a *carrier*. It gets the proposal's signed tip as a second parent, and is then
//! judged like any merge. This file only rebuilds those commits, and trusts none of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::commit::Checker;
use super::problem::{Fault, Problem, Rule, require};
use crate::catalog::history::History;
use crate::catalog::pattern::MAX_FILE;
use crate::catalog::seal::{self, FOLDER, MAX_COMMITS, VERSION};
use crate::git::{Commit, Entry, Oid, Repo};

#[derive(Default)]
pub struct Unfolded {
    pub history: History,
    /// The tip that each carrier carries.
    pub carriers: HashMap<Oid, Oid>,
    /// The carrier of each commit that is in the history only as files.
    pub carried: HashMap<Oid, Oid>,
    /// Why some commits that add a proof are left as they are.
    pub(super) faults: HashMap<Oid, Problem>,
}

/// Paths with their new blob, or with `None` for one that is removed.
type Changes = BTreeMap<String, Option<Oid>>;

/// A proof as its files have it.
struct Proof {
    tip: Oid,
    files: BTreeMap<String, Entry>,
    commits: Vec<(Commit, Changes)>,
}

fn valid(holds: bool, cause: &str) -> Result<(), Fault> {
    require(holds, Rule::Proof, || format!("the proof that it adds {cause}"))
}

impl Proof {
    /// The one that a commit adds. Of several, the largest holds the others.
    fn added(repo: &Repo, before: Oid, after: Oid) -> Result<Option<Self>, Fault> {
        let mut folders = BTreeMap::<Oid, BTreeMap<_, _>>::new();
        for change in repo.changes_under(Some(before), Some(after), FOLDER)? {
            if let [_, _, tip, name] = change.path.splitn(4, '/').collect::<Vec<_>>()[..]
                && let Ok(tip) = tip.parse()
                && let Some(entry) =
                    change.new.filter(|_| change.path == format!("{}/{name}", seal::folder(tip)))
            {
                folders.entry(tip).or_default().insert(name.to_owned(), entry);
            }
        }
        let Some((tip, files)) = folders.into_iter().max_by_key(|(_, files)| files.len()) else {
            return Ok(None);
        };
        valid(repo.entry(before, &seal::folder(tip))?.is_none(), "is in the catalog already")?;
        for entry in files.values() {
            valid(
                entry.is_plain_file() && repo.size_of(entry.id)? <= MAX_FILE,
                "has an odd or oversized file",
            )?;
        }
        let read = |name: &str| files.get(name).map(|entry| repo.blob(entry.id)).transpose();
        let text =
            |name: &str| anyhow::Ok(String::from_utf8_lossy(&read(name)?.unwrap_or_default()).into_owned());
        require(
            !text("version")?.trim().parse().is_ok_and(|version: u64| version > VERSION),
            Rule::Upgrade,
            || "the proof that it adds has a newer format".to_owned(),
        )?;
        let mut commits = Vec::new();
        while let Some(bytes) = read(&format!("{}.commit", commits.len() + 1))? {
            valid(commits.len() < MAX_COMMITS, "has too many commits")?;
            let (number, below) = (commits.len() + 1, format!("{}/", commits.len() + 1));
            let written = files
                .range(below.clone()..)
                .map_while(|(name, entry)| Some((name.strip_prefix(&below)?, entry)));
            let mut changes: Changes =
                written.map(|(path, entry)| (path.to_owned(), Some(entry.id))).collect();
            changes.extend(
                text(&format!("{number}.removed"))?
                    .split_terminator('\n')
                    .map(|path| (path.to_owned(), None)),
            );
            valid(changes.keys().all(|path| path.len() < 1024), "has too long a path")?;
            commits.push((repo.commit(repo.carry_commit(bytes)?)?, changes));
        }
        valid(
            commits.last().is_some_and(|(last, _)| last.id == tip),
            "does not end in the commit that it names",
        )?;
        Ok(Some(Self { tip, files, commits }))
    }

    /// The commit that the proposal was put on. A rebase leaves a copy of each commit between that and the
    /// carrier. A copy that is valid by itself, or that might be, stays in the history.
    fn start(&self, repo: &Repo, checker: &Checker, parent: Oid) -> Result<Oid> {
        let (mut start, mut originals) = (repo.commit(parent)?, self.commits.iter().rev());
        while let [before] = start.parents[..]
            && self
                .commits
                .iter()
                .all(|(original, _)| original.id != start.id && !original.parents.contains(&start.id))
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
    fn restore(&self, repo: &Repo, history: &History, start: Oid) -> Result<(), Fault> {
        let is_below = |id: Oid| history.place(id).is_some() && history.fork(id, start).sides[0].is_empty();
        valid(self.tip == start || !is_below(self.tip), "was used before")?;
        let (mut known, mut needed) = (HashSet::new(), HashSet::from([self.tip]));
        for (commit, changes) in &self.commits {
            let is_rooted = commit.parents.iter().all(|parent| known.contains(parent) || is_below(*parent));
            valid(
                is_rooted && !commit.parents.is_empty(),
                "starts from a commit that is not in this history",
            )?;
            let files: Vec<_> = changes.iter().map(|(path, blob)| (&**path, *blob)).collect();
            let tree = repo.carry_tree(Some(repo.commit(commit.parents[0])?.tree), &files)?;
            valid(
                tree == Some(commit.tree),
                &format!("has other files than commit {} signed", commit.id.short()),
            )?;
            valid(known.insert(commit.id), "has a commit twice")?;
            needed.extend(&commit.parents);
        }
        let expected = seal::files(repo, &Vec::from_iter(self.commits.iter().map(|(commit, _)| commit)))?;
        valid(known.is_subset(&needed) && expected.len() == self.files.len(), "has more than its commits")?;
        for (name, content) in expected {
            let found = self.files.get(&name).map(|entry| repo.blob(entry.id)).transpose()?;
            valid(found == content, &format!("has another {name} than its commits call for"))?;
        }
        Ok(())
    }
}

/// Everything that `tips` reach. The commits in `left` stay as they are, whatever they add.
pub(super) fn unfold(repo: &Repo, tips: &[Oid], checker: &Checker, left: &HashSet<Oid>) -> Result<Unfolded> {
    let mut all = Unfolded::default();
    // Each commit waits for its parents. It is looked at for a proof once, before those are loaded.
    let mut waiting: Vec<(Commit, Option<Option<Proof>>)> = Vec::new();
    for tip in tips {
        waiting.push((repo.commit(*tip)?, None));
        while let Some((mut commit, looked)) = waiting.pop() {
            if all.history.place(commit.id).is_some() {
                continue;
            }
            let mut proof = match (looked, &commit.parents[..]) {
                (None, &[parent]) if !left.contains(&commit.id) => {
                    let found =
                        Proof::added(repo, repo.commit(parent)?.tree, commit.tree).and_then(|proof| {
                            let start =
                                proof.as_ref().map(|proof| proof.start(repo, checker, parent)).transpose()?;
                            commit.parents[0] = start.unwrap_or(parent);
                            Ok(proof)
                        });
                    Fault::settle(commit.id, found)?.unwrap_or_else(|problem| {
                        all.faults.insert(commit.id, problem);
                        None
                    })
                }
                (looked, _) => looked.flatten(),
            };
            if let Some(parent) = commit.parents.iter().find(|parent| all.history.place(**parent).is_none()) {
                let parent = repo.commit(*parent)?;
                waiting.extend([(commit, Some(proof)), (parent, None)]);
            } else if let Some(proof) = proof.take() {
                match Fault::settle(commit.id, proof.restore(repo, &all.history, commit.parents[0]))? {
                    Ok(()) => {
                        let new = proof.commits.iter().filter(|(one, _)| all.history.place(one.id).is_none());
                        all.carried.extend(new.map(|(one, _)| (one.id, commit.id)));
                        all.carriers.insert(commit.id, proof.tip);
                        commit.parents.push(proof.tip);
                    }
                    Err(problem) => {
                        all.faults.insert(commit.id, problem);
                        commit = repo.commit(commit.id)?;
                    }
                }
                waiting.push((commit, Some(None)));
            } else {
                all.history.push(commit);
            }
        }
    }
    Ok(all)
}
