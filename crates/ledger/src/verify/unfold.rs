//! The history in which each squashed or rebased proposal is the merge that it stands for.
//!
//! A commit that adds a proof is a *carrier*. It gets the proposal's signed tip as a second parent, and is then
//! judged like any merge. This file only rebuilds those commits, and trusts none of them.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use smem_git::{Commit, Oid, Repo};

use super::commit::Checker;
use super::problem::{Fault, Problem};
use super::reader::ProofFiles;
use crate::history::History;

/// The size of the proofs that are kept while their commits wait: some thousands of usual ones. The others are
/// read a second time.
const MAX_WAITING: u64 = 4 << 20;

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

/// How far a commit that waits for its parents has come.
enum Stage {
    /// It has not been looked at for a proof.
    New,
    /// Its parents are the ones that it is judged by.
    Settled,
    /// It adds a proof, and its parent has been set to where that starts. The proof is here if there was room.
    Carrier(Option<ProofFiles>),
}

/// The proof that a commit adds, and the commit that the proposal was put on.
fn proof_and_start(
    repo: &Repo,
    checker: &Checker,
    commit: &Commit,
) -> Result<Option<(ProofFiles, Oid)>, Fault> {
    let Some(proof) = proof_of(repo, commit)? else { return Ok(None) };
    let start = proof.start(repo, checker, commit.parents[0])?;
    Ok(Some((proof, start)))
}

fn proof_of(repo: &Repo, commit: &Commit) -> Result<Option<ProofFiles>, Fault> {
    let [parent] = commit.parents[..] else { return Ok(None) };
    ProofFiles::added(repo, repo.commit(parent)?.tree, commit.tree)
}

impl Unfolded {
    /// Gives a carrier the tip of its proof as a second parent. If the proof fails, it becomes the plain commit again.
    fn carry(&mut self, repo: &Repo, mut carrier: Commit, kept: Option<ProofFiles>) -> Result<Commit> {
        let restore = || {
            let proof = match kept {
                Some(proof) => proof,
                None => proof_of(repo, &repo.commit(carrier.id)?)?.expect("it was found before"),
            };
            proof.restore(repo, &self.history, carrier.parents[0]).map(|()| proof)
        };
        match Fault::settle(carrier.id, restore())? {
            Ok(proof) => {
                let new = proof.commit_ids().filter(|id| self.history.place(*id).is_none());
                self.carried.extend(new.map(|id| (id, carrier.id)));
                self.carriers.insert(carrier.id, proof.tip);
                carrier.parents.push(proof.tip);
                Ok(carrier)
            }
            Err(problem) => {
                self.faults.insert(carrier.id, problem);
                repo.commit(carrier.id)
            }
        }
    }
}

/// Everything that `tips` reach. The commits in `left` stay as they are, whatever they add.
pub(super) fn unfold(repo: &Repo, tips: &[Oid], checker: &Checker, left: &HashSet<Oid>) -> Result<Unfolded> {
    let mut all = Unfolded::default();
    let mut room = MAX_WAITING;
    // Each commit waits for its parents. It is looked at for a proof once, before those are loaded.
    let mut waiting = Vec::new();
    for tip in tips {
        waiting.push((repo.commit(*tip)?, Stage::New));
        while let Some((mut commit, mut stage)) = waiting.pop() {
            if all.history.place(commit.id).is_some() {
                continue;
            }
            if matches!(stage, Stage::New) && !left.contains(&commit.id) {
                stage = Stage::Settled;
                match Fault::settle(commit.id, proof_and_start(repo, checker, &commit))? {
                    Ok(None) => {}
                    Ok(Some((proof, start))) => {
                        let kept = Some(proof).filter(|proof| proof.size <= room);
                        room -= kept.as_ref().map_or(0, |proof| proof.size);
                        commit.parents[0] = start;
                        stage = Stage::Carrier(kept);
                    }
                    Err(problem) => drop(all.faults.insert(commit.id, problem)),
                }
            }
            if let Some(parent) = commit.parents.iter().find(|parent| all.history.place(**parent).is_none()) {
                let parent = repo.commit(*parent)?;
                waiting.extend([(commit, stage), (parent, Stage::New)]);
            } else if let Stage::Carrier(kept) = stage {
                waiting.push((all.carry(repo, commit, kept)?, Stage::Settled));
            } else {
                all.history.push(commit);
            }
        }
    }
    Ok(all)
}
