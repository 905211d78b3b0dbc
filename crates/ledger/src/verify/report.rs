//! The result of verifying a history.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use smem_git::{Oid, Repo};

use super::pins::Pins;
use super::problem::Problem;
use super::proof::Proof;
use super::prove::prove;
use crate::message::Fate;

#[derive(Debug, Serialize)]
pub struct Report {
    pub tip: Oid,
    pub root: Oid,
    /// What a fresh clone gives with `--root`: the root, or the newest contested repair.
    pub pin: Oid,
    pub commits: usize,
    pub merges: usize,
    /// The addresses of those who signed.
    pub signers: Vec<String>,
    pub problems: Vec<Problem>,
    /// Commits that an admin accepted with `repair`. They are not proven.
    pub accepted: Vec<Oid>,
    /// Commits whose changes an admin left out with `repair`.
    pub dropped: Vec<Oid>,
    /// The newest commit whose whole history holds, unless the history is ambiguous about that.
    pub last_verified: Option<Oid>,
    /// The ends of the verified lines below a tip that fails.
    pub lines: Vec<Oid>,
    /// Keys that were removed and may never return, each with the commit that removed it.
    #[serde(skip)]
    pub removed_keys: Vec<(String, Oid)>,
}

impl Report {
    /// Fails with the first problem, if there is one. `what` names the history in the error.
    pub fn require_sound(&self, what: &str) -> Result<()> {
        self.problems.first().map_or(Ok(()), |problem| Err(problem.error(what)))
    }
}

/// Checks everything that `tip` reaches.
pub fn verify(repo: &Repo, tip: Oid, pins: Pins) -> Result<Report> {
    let proof = prove(repo, tip, pins)?;
    let commits = &proof.history.commits;
    let last = proof.tip();
    let past = &proof.past[last];
    let unproven = proof.unproven(last);
    let lines = proof.lines(last);
    let root = proof.pins.root.filter(|root| proof.history.place(*root).is_some()).unwrap_or(commits[0].id);
    let signed = proof.checks.iter().zip(commits).filter(|(check, _)| check.key.is_some());
    let signers: BTreeSet<_> = signed.map(|(_, commit)| commit.committer.email.to_lowercase()).collect();
    let with_fate = |wanted: Fate| {
        past.set_aside.iter().filter(|(_, fate)| **fate == wanted).map(|(at, _)| proof.id(*at)).collect()
    };
    Ok(Report {
        tip,
        root,
        pin: past.contested.map_or(root, |repair| proof.id(repair)),
        commits: commits.len(),
        merges: commits.iter().filter(|commit| commit.parents.len() > 1).count() - proof.carriers.len(),
        signers: signers.into_iter().collect(),
        problems: unproven.iter().filter_map(|place| proof.checks[*place].problem.clone()).collect(),
        accepted: with_fate(Fate::Accepted),
        dropped: with_fate(Fate::Dropped),
        last_verified: if proof.sound[last] { Some(tip) } else { fallback(&proof, &unproven, &lines) },
        lines: lines.iter().map(|line| proof.id(*line)).collect(),
        removed_keys: past.removed.iter().map(|(key, place)| (key.clone(), proof.id(*place))).collect(),
    })
}

/// The end of the only verified line, if all that is unproven comes after it. An unproven commit that
/// forks off earlier may be a squashed removal, which that line then went round.
fn fallback(proof: &Proof, unproven: &[usize], lines: &[usize]) -> Option<Oid> {
    let &[line] = lines else { return None };
    let forks_off = |place: &usize| match proof.history.parents(*place).collect::<Vec<_>>()[..] {
        [parent] => proof.sound[parent] && parent != line,
        _ => false,
    };
    (!unproven.iter().any(forks_off)).then(|| proof.id(line))
}
