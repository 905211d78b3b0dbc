//! The passes over a history that make a [`Proof`].

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use smem_git::{Commit, Oid, Repo};

use super::commit::Checker;
use super::pins::Pins;
use super::problem::{Fault, Problem, Rule};
use super::proof::{Past, Proof};
use super::unfold::{Unfolded, unfold};
use super::{merge, repair};
use crate::action::Action;
use crate::history::{Fork, History, descends_from};

/// Commits checked by one thread at a time. Neighbours share trees, so runs are worth keeping together.
const RUN_LENGTH: usize = 128;

/// Judges every commit that `tip` reaches. The proof's `pins.root` is the root that it went by, if any.
///
/// A carrier that fails is left as the plain commit that it is, so that nothing can rest on what it carries.
/// A repair names it as that, so the history is then judged again.
pub(super) fn prove(repo: &Repo, tip: Oid, pins: Pins) -> Result<Proof<'_>> {
    let mut failed = HashMap::new();
    loop {
        let checker = Checker::default();
        let Unfolded { history, carriers, faults, .. } =
            unfold(repo, &[tip], &checker, &failed.keys().copied().collect())?;
        let mut proof = judge_all(repo, pins, history, carriers, checker)?;
        let newly_failed = failed_carriers(&proof);
        if newly_failed.is_empty() {
            // That it is unsigned is no news about a squash.
            let false_proofs = faults.into_values().map(|problem| (problem, true));
            for (problem, is_false) in false_proofs.chain(failed.into_values()) {
                let Some(place) = proof.history.place(problem.commit) else { continue };
                let own = &mut proof.checks[place];
                if own.problem.is_some() {
                    own.has_false_proof = is_false;
                    own.problem = Some(problem);
                }
            }
            return Ok(proof);
        }
        failed.extend(newly_failed.into_iter().map(|failure| (failure.0.commit, failure)));
    }
}

/// Why each carrier fails and whether its proof is to blame, up to the first repair that may hold once they
/// are plain commits.
fn failed_carriers(proof: &Proof) -> Vec<(Problem, bool)> {
    let has_failed = |at: &usize| !proof.sound[*at] && proof.carriers.contains_key(&proof.id(*at));
    let from_first = (0..=proof.tip()).skip_while(|at| !has_failed(at));
    let problem = |at: usize| {
        let id = proof.id(at);
        let parents = Vec::from_iter(proof.history.parents(at));
        let Fork { bases, sides: [carried, _] } = proof.fork(parents[1], parents[0]);
        let is_welcome = matches!(proof.first_ousted(parents[0], parents[1], &bases, &carried), Ok(None))
            && proof.lost_base(parents[0], parents[1], &bases).is_none();
        let Some(first) = carried.iter().chain([&at]).find_map(|at| proof.checks[*at].problem.as_ref())
        else {
            let cause = "it was put on a commit that is not proven".to_owned();
            return (Problem::new(id, Rule::Proof, cause), false);
        };
        let commit = first.commit.short();
        if first.commit == id {
            (first.clone(), true)
        } else if first.rule == Rule::Removal && proof.sound[parents[1]] && is_welcome {
            let cause = format!("it removes a key that signed commit {commit} after the proposal was made");
            (Problem::new(id, first.rule, cause), false)
        } else {
            let cause = format!("it carries commit {commit}, and {}", first.cause);
            (Problem::new(id, first.rule, cause), true)
        }
    };
    let before_repair = from_first.take_while(|at| proof.checks[*at].action != Some(Action::Repair));
    before_repair.filter(has_failed).map(problem).collect()
}

/// The history of verified tips as it was judged: with the signed commits that squashes and rebases carry.
pub fn unfolded(repo: &Repo, tips: &[Oid]) -> Result<Unfolded> {
    let checker = Checker::default();
    let mut left = HashSet::new();
    let all = unfold(repo, tips, &checker, &left)?;
    // Only below a repair can a carrier have failed.
    let is_repair = |commit: &Commit| commit.message.starts_with("repair: ");
    if all.carriers.is_empty() || !all.history.commits.iter().any(is_repair) {
        return Ok(all);
    }
    for tip in tips {
        let proof = prove(repo, *tip, Pins::trusting(repo, *tip)?)?;
        let is_plain = |id: &&Oid| proof.history.place(**id).is_some() && !proof.carriers.contains_key(id);
        left.extend(all.carriers.keys().filter(is_plain));
    }
    unfold(repo, tips, &checker, &left)
}

/// Whether a verified catalog has a commit, if only as files.
pub fn holds(repo: &Repo, catalog: Oid, commit: Oid) -> Result<bool> {
    Ok(descends_from(repo, catalog, commit)? || unfolded(repo, &[catalog])?.history.place(commit).is_some())
}

fn judge_all(
    repo: &Repo,
    pins: Pins,
    history: History,
    carriers: HashMap<Oid, Oid>,
    checker: Checker,
) -> Result<Proof<'_>> {
    let shared = repo.share();
    let check = |repo: &mut Repo, commit: &Commit| {
        let parent_tree =
            |parent: &Oid| history.commits[history.place(*parent).expect("parents are loaded")].tree;
        checker.check(repo, commit, commit.parents.first().map(parent_tree))
    };
    // Newest first, as git packs them.
    let commits = history.commits.par_iter().rev().with_min_len(RUN_LENGTH);
    let mut checks: Vec<_> = commits.map_init(|| shared.open(), check).collect::<Result<_>>()?;
    checks.reverse();
    let mut proof =
        Proof { repo, pins, history, carriers, checker, checks, sound: Vec::new(), past: Vec::new() };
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
            past = after;
            rests_on_sound = true;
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
                past = proof.past[parents[side]].clone();
                rests_on_sound = true;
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
pub(crate) fn extends(repo: &Repo, tip: Oid, known: Oid) -> Result<bool> {
    let mut line = Vec::new();
    let mut at = tip;
    while at != known {
        let commit = repo.commit(at)?;
        match commit.parents[..] {
            [parent] if line.len() < RUN_LENGTH => at = parent,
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
