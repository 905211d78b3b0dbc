//! The rules for a merge: whose commits it may bring in, and that it adds nothing of its own.

use std::collections::HashMap;

use super::problem::{Fault, Problem, Rule, require};
use super::proof::{Ousting, Proof};
use crate::history::Fork;
use crate::merge::choices;
use crate::seal;

/// Checks that neither parent has shut out what the other brings.
pub(super) fn check_sides(
    proof: &Proof,
    place: usize,
    parents: [usize; 2],
    fork: &Fork,
) -> Result<(), Fault> {
    let short = |place: usize| proof.id(place).short();
    for (side, other) in [(0, 1), (1, 0)] {
        match proof.first_ousted(parents[other], parents[side], &fork.bases, &fork.sides[side])? {
            Some((signed, Ousting::Removed(removal))) => {
                let removal = short(removal);
                let merge = short(place);
                let cause = format!(
                    "its key was removed by commit {removal}, and merge {merge} brings it in afterwards"
                );
                return Err(Fault::Elsewhere(Problem::new(proof.id(signed), Rule::Removal, cause)));
            }
            Some((signed, Ousting::Demoted)) => {
                return Err(Rule::Merge.broken(format!(
                    "it brings in commit {}, an admin's change by {}, who is no longer one",
                    short(signed),
                    proof.history.commits[signed].committer.email
                )));
            }
            None => {}
        }
        // Otherwise the keys and rules that a repair left out would count again on a fork from them.
        if let Some(base) = proof.lost_base(parents[other], parents[side], &fork.bases) {
            let cause =
                format!("it brings in a fork from commit {}, which a repair has set aside", short(base));
            return Err(Rule::Merge.broken(cause));
        }
    }
    Ok(())
}

/// Checks that each file is one parent's, and that no decision is lost.
pub(super) fn check_files(
    proof: &Proof,
    place: usize,
    parents: [usize; 2],
    fork: &Fork,
) -> Result<(), Fault> {
    require(!fork.bases.is_empty(), Rule::Merge, || {
        "it joins histories that have nothing in common".to_owned()
    })?;
    let repo = proof.repo;
    let commits = &proof.history.commits;
    let trees = parents.map(|parent| commits[parent].tree);
    // Such is the merge of a repair into the broken tip, whose files may be too many to list.
    let is_copy_of = |side: usize| commits[place].tree == trees[side] && fork.sides[1 - side].is_empty();
    if is_copy_of(0) || is_copy_of(1) {
        return Ok(());
    }
    let changes = repo.changes(Some(trees[0]), commits[place].tree)?;
    let mut made: HashMap<_, _> = changes.into_iter().map(|change| (change.path, change.new)).collect();
    // A carrier's own proof has been checked.
    if let Some(tip) = proof.carriers.get(&proof.id(place)) {
        let folder = format!("{}/", seal::folder(*tip));
        made.retain(|path, _| !path.starts_with(&folder));
    }
    for choice in choices(repo, &proof.history, fork, trees)? {
        let path = &choice.change.path;
        let sides = [choice.change.old, choice.change.new];
        let entry = made.remove(path).unwrap_or(sides[0]);
        require(sides.contains(&entry), Rule::Merge, || {
            format!("it blends {path} into something that neither parent has")
        })?;
        require(choice.allows(entry), Rule::Merge, || format!("it drops one parent's decision on {path}"))?;
    }
    let Some(path) = made.keys().min() else { return Ok(()) };
    Err(Rule::Merge.broken(format!("it changes {path}, which neither parent does")))
}
