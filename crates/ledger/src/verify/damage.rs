//! What an admin needs to know to repair a history: where to continue, and what lies beyond that.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use smem_base::error::fail;
use smem_git::{Commit, Oid, Repo};

use super::pins::{Pins, repaired_base};
use super::problem::{Fault, Rule};
use super::proof::{Ousting, Proof};
use super::prove::prove;
use crate::message::Fate;

pub(crate) struct Damage {
    /// The end of the verified line to continue.
    pub base: Oid,
    /// The commits that the admin decides on, oldest first.
    pub commits: Vec<Unproven>,
    /// Those that an earlier repair decided on, and that this one names again.
    pub settled: Vec<(Unproven, Fate)>,
}

/// A commit that the line to continue lacks.
pub(crate) struct Unproven {
    pub commit: Commit,
    /// The commits that it changes: its parents, or the one that a valid repair went on from.
    pub built_on: Vec<Oid>,
    /// Why it is not proven, as a clause.
    pub why: String,
    /// Whether it verifies on its own line.
    pub is_sound: bool,
    /// Whether it comes from, or builds on, a key that was shut out, a false proof or another catalog.
    pub is_suspect: bool,
    /// Whether only an admin may make such a commit.
    pub is_administrative: bool,
}

/// Looks at a `tip` that fails to verify. `wanted` is the line that the admin has chosen, if any.
pub(crate) fn assess(repo: &Repo, tip: Oid, pins: Pins, wanted: Option<Oid>) -> Result<Damage> {
    let proof = prove(repo, tip, Pins { known: wanted.or(pins.known), ..pins })?;
    let standing = standing_lines(&proof)?;
    let base = choose_base(&proof, &standing, wanted)?;
    // The lines whose removals and earlier repairs count.
    let trusted_lines: Vec<_> = standing.into_iter().chain([base]).collect();
    let ousted = ousted_by(&proof, &trusted_lines)?;
    let earlier: BTreeMap<_, _> =
        trusted_lines.iter().flat_map(|line| proof.past[*line].set_aside.iter()).collect();
    let mut damage = Damage { base: proof.id(base), commits: Vec::new(), settled: Vec::new() };
    // For each suspect commit, the one that began it.
    let mut suspects = HashMap::new();
    for place in proof.beyond(base, proof.tip()) {
        let commit = &proof.history.commits[place];
        let check = &proof.checks[place];
        let built_on = match repaired_base(commit).filter(|_| proof.sound[place]) {
            Some(base) => vec![base],
            None => commit.parents.clone(),
        };
        let parents = || built_on.iter().filter_map(|id| proof.history.place(*id));
        let is_lost = |parent: usize| {
            earlier.get(&parent).is_some_and(|fate| proof.sound[parent] || **fate == Fate::Dropped)
                && !proof.past[place].set_aside.contains_key(&parent)
        };
        let inherited =
            parents().find_map(|parent| suspects.get(&parent).copied().or(is_lost(parent).then_some(parent)));
        let is_foreign = check.problem.as_ref().is_some_and(|problem| problem.rule == Rule::Root);
        let is_origin = is_foreign || check.has_false_proof || ousted.contains_key(&place);
        let suspect = if is_origin { Some(place) } else { inherited };
        if let Some(origin) = suspect
            && !earlier.contains_key(&place)
        {
            suspects.insert(place, origin);
        }
        let short = |place: usize| proof.id(place).short();
        let why = match (ousted.get(&place), &check.problem, inherited) {
            (Some(Ousting::Removed(by)), ..) => format!(
                "the key was removed by {} in commit {}",
                proof.history.commits[*by].committer.email,
                short(*by)
            ),
            (Some(Ousting::Demoted), ..) => "it is an admin's change by someone who was demoted".to_owned(),
            _ if is_foreign => "it is the root of another history".to_owned(),
            (_, Some(problem), _) if problem.commit == commit.id => problem.cause.clone(),
            (_, Some(problem), _) => {
                format!("it merges commit {}, whose key was removed", problem.commit.short())
            }
            (.., Some(origin)) => format!("it builds on commit {}", short(origin)),
            _ => parents().find(|parent| !proof.sound[*parent]).map_or_else(
                || "it is signed, but on a line that was not properly merged".to_owned(),
                |parent| format!("it builds on commit {}", short(parent)),
            ),
        };
        let unproven = Unproven {
            commit: commit.clone(),
            built_on,
            why,
            is_sound: proof.sound[place],
            is_suspect: suspect.is_some(),
            is_administrative: check.is_administrative(),
        };
        match earlier.get(&place) {
            Some(fate) => damage.settled.push((unproven, **fate)),
            None => damage.commits.push(unproven),
        }
    }
    Ok(damage)
}

/// The commits beside these lines that one of the lines refuses, each with the reason.
fn ousted_by(proof: &Proof, lines: &[usize]) -> Result<HashMap<usize, Ousting>> {
    let mut ousted = HashMap::new();
    for &line in lines {
        let [beside, _] = proof.fork(proof.tip(), line).sides;
        for place in beside {
            let check = &proof.checks[place];
            let bases = if check.is_administrative() { proof.fork(place, line).bases } else { Vec::new() };
            let removal = check.unlisted_key.as_ref().and_then(|key| proof.past[line].removed.get(key));
            let refusal = settle(proof, proof.ousts(line, &bases, place))?;
            if let Some(ousting) = removal.copied().map(Ousting::Removed).or(refusal) {
                ousted.insert(place, ousting);
            }
        }
    }
    Ok(ousted)
}

/// The lines' own files have been verified, so only reading the repository can fail.
fn settle<T>(proof: &Proof, checked: Result<T, Fault>) -> Result<T> {
    Fault::settle(proof.id(proof.tip()), checked)?.map_err(|problem| problem.error("the history"))
}

/// Whether `line` has shut out a signer of what `other` adds, or the commit that `other` forks from.
fn ousts(proof: &Proof, line: usize, other: usize) -> Result<bool> {
    let fork = proof.fork(other, line);
    Ok(settle(proof, proof.first_ousted(line, other, &fork.bases, &fork.sides[0]))?.is_some()
        || proof.lost_base(line, other, &fork.bases).is_some())
}

/// The lines that no other defeats. Of two that shut each other out, the one that the pins know wins.
fn standing_lines(proof: &Proof) -> Result<Vec<usize>> {
    let lines = proof.lines(proof.tip());
    let mut standing = Vec::new();
    'lines: for line in &lines {
        for other in lines.iter().filter(|other| *other != line) {
            let is_known = || {
                proof.fork(*other, *line).sides[0].iter().any(|at| Some(proof.id(*at)) == proof.pins.known)
            };
            if ousts(proof, *other, *line)? && (!ousts(proof, *line, *other)? || is_known()) {
                continue 'lines;
            }
        }
        standing.push(*line);
    }
    Ok(standing)
}

fn choose_base(proof: &Proof, standing: &[usize], wanted: Option<Oid>) -> Result<usize> {
    let lines = proof.lines(proof.tip());
    let ask = |cause: String| {
        let ends: Vec<_> = lines.iter().map(|line| proof.id(*line).short()).collect();
        fail(
            format!("{cause}; the lines end in {}", ends.join(", ")),
            "read each with `git log`, then name the team's own with `git smem repair --base COMMIT`",
        )
    };
    if let Some(wanted) = wanted {
        let base = lines.iter().find(|line| proof.id(**line) == wanted);
        return base.copied().ok_or_else(|| ask(format!("{} does not end a verified line", wanted.short())));
    }
    let mut is_dispute = standing.is_empty();
    for line in standing {
        for other in standing.iter().filter(|other| *other != line) {
            is_dispute |= ousts(proof, *line, *other)?;
        }
    }
    if is_dispute {
        return Err(ask("the history has verified lines whose admins removed each other".to_owned()));
    }
    // Any of them is safe. A repair undoes the other lines' changes of policy, so keep the most of those.
    let worth = |line: &usize| {
        let below = proof.history.ancestry(*line);
        let places: Vec<_> = (0..=*line).filter(|at| below[*at]).collect();
        let administrative = places.iter().filter(|at| proof.checks[**at].is_administrative()).count();
        let is_known = places.iter().any(|at| Some(proof.id(*at)) == proof.pins.known);
        Ok((settle(proof, proof.removals(*line, &places))?.len(), administrative, is_known, *line))
    };
    let best = standing.iter().map(worth).collect::<Result<Vec<_>>>()?.into_iter().max();
    let (.., line) = best.expect("no dispute means that a line stands");
    Ok(line)
}
