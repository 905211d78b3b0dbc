//! The passes over a history that make a [`Proof`].

use anyhow::Result;
use rayon::prelude::*;

use super::commit::Checker;
use super::pins::Pins;
use super::problem::{Fault, Problem, Rule};
use super::proof::{Past, Proof};
use super::{merge, repair};
use crate::catalog::action::Action;
use crate::catalog::history::History;
use crate::git::{Commit, Oid, Repo};

/// Commits checked by one thread at a time. Neighbours share trees, so runs are worth keeping together.
const RUN: usize = 128;

/// Judges every commit that `tip` reaches. The proof's `pins.root` is the root that it went by, if any.
pub(super) fn prove(repo: &Repo, tip: Oid, pins: Pins) -> Result<Proof<'_>> {
    let history = History::load(repo, &[tip])?;
    let (checker, shared) = (Checker::default(), repo.share());
    let check_run = |run: &[Commit]| {
        let repo = shared.open();
        let parent_tree =
            |parent: &Oid| history.commits[history.place(*parent).expect("parents are loaded")].tree;
        run.iter()
            .map(|commit| checker.check(&repo, commit, commit.parents.first().map(parent_tree)))
            .collect::<Result<Vec<_>>>()
    };
    let runs: Vec<_> = history.commits.par_chunks(RUN).map(check_run).collect::<Result<_>>()?;
    let checks = runs.into_iter().flatten().collect();
    let mut proof = Proof { repo, pins, history, checker, checks, sound: Vec::new(), past: Vec::new() };
    choose_root(&mut proof);
    for place in 0..=proof.tip() {
        judge(&mut proof, place)?;
    }
    Ok(proof)
}

/// Gives every root but the pinned one a problem. With no pin, a root counts only if it has no rival:
/// anyone can start a catalog and merge it in, as either parent.
fn choose_root(proof: &mut Proof) {
    let roots: Vec<_> = (0..=proof.tip()).filter(|at| proof.history.parents(*at).next().is_none()).collect();
    let may_be_valid =
        |at: &usize| proof.checks[*at].problem.as_ref().is_none_or(|problem| problem.rule == Rule::Upgrade);
    let rivals: Vec<_> = roots.iter().copied().filter(may_be_valid).collect();
    if let [only] = rivals[..] {
        proof.pins.root = proof.pins.root.or(Some(proof.id(only)));
    }
    let has_pinned = roots.iter().any(|at| Some(proof.id(*at)) == proof.pins.root);
    for at in roots {
        let (cause, remedy) = match proof.pins.root {
            Some(root) if root != proof.id(at) => (
                format!("it is a root, but the pinned root is {root}"),
                has_pinned.then_some("another history was merged in; have an admin run `git smem repair`"),
            ),
            None if rivals.contains(&at) => (
                format!("it is one of {} roots, and this clone has pinned none", rivals.len()),
                Some("ask an admin which root is the team's, and run `git smem init --root ROOT`"),
            ),
            _ => continue,
        };
        let problem = Problem::new(proof.id(at), Rule::Root, cause);
        proof.checks[at].problem = Some(Problem { remedy: remedy.unwrap_or(problem.remedy), ..problem });
    }
}

/// Applies the rules that need the graph to one commit, whose parents have been judged.
fn judge(proof: &mut Proof, place: usize) -> Result<()> {
    let parents: Vec<_> = proof.history.parents(place).collect();
    let mut past: Past = parents.first().map(|parent| proof.past[*parent].clone()).unwrap_or_default();
    let mut rests_on_sound = parents.iter().all(|parent| proof.sound[*parent]);
    let checked = match (&parents[..], proof.checks[place].action) {
        (&[parent], Some(Action::Repair)) => repair::check(proof, place, parent).map(|after| {
            (past, rests_on_sound) = (after, true);
        }),
        (&[parent], Some(Action::Signer)) if proof.checks[place].problem.is_none() && rests_on_sound => {
            proof.change_keys(parent, place, &mut past)
        }
        ([] | [_], _) => Ok(()),
        (&[first, second], _) => {
            let fork = proof.fork(first, second);
            // A repair that comes as a proposal holds all of the unproven branch that it is merged into.
            let holder = (0..2).find(|side| proof.sound[parents[*side]] && fork.sides[1 - side].is_empty());
            let joined = if let Some(side) = holder {
                (past, rests_on_sound) = (proof.past[parents[side]].clone(), true);
                Ok(())
            } else {
                past.join(&proof.past[second]);
                merge::check_sides(proof, place, [first, second], &fork)
            };
            joined.and_then(|()| merge::check_files(proof, place, [first, second], &fork))
        }
        _ => Err(Rule::Merge.broken("it has more than two parents")),
    };
    let found = Fault::settle(proof.id(place), checked)?.err();
    let problem = &mut proof.checks[place].problem;
    *problem = found.or(problem.take());
    proof.sound.push(rests_on_sound && problem.is_none());
    proof.past.push(past);
    Ok(())
}

/// Whether `tip` is a verified commit, `known`, followed by a straight line of valid commits that
/// leave the keys alone. False only means that a whole proof has to decide.
pub(in crate::catalog) fn extends(repo: &Repo, tip: Oid, known: Oid) -> Result<bool> {
    let (mut line, mut at) = (Vec::new(), tip);
    while at != known {
        let commit = repo.commit(at)?;
        match commit.parents[..] {
            [parent] if line.len() < RUN => at = parent,
            _ => return Ok(false),
        }
        line.push(commit);
    }
    let checker = Checker::default();
    for commit in &line {
        let checked = checker.check(repo, commit, Some(repo.commit(commit.parents[0])?.tree))?;
        if checked.problem.is_some() || matches!(checked.action, Some(Action::Signer | Action::Repair)) {
            return Ok(false);
        }
    }
    Ok(true)
}
