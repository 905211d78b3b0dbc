//! Proving a catalog's history. `docs/trust.md` states the rules and what they do not prove.
//!
//! Each commit is first checked against its parent alone, in parallel. What needs the graph
//! (merges, removed keys, repairs) follows in one pass from the root.

mod commit;
mod content;
mod graph;
mod problem;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

pub(crate) use content::file_fault;
pub use problem::{Problem, Rule};

use super::history::History;
use super::message::Action;
use crate::git::{Oid, Repo};
use commit::Checker;

/// Commits checked by one thread at a time. Neighbours share trees, so runs are worth keeping together.
const RUN: usize = 128;

#[derive(Debug, Serialize)]
pub struct Report {
    pub tip: Oid,
    pub root: Oid,
    pub commits: usize,
    pub merges: usize,
    /// The addresses of those who signed.
    pub signers: Vec<String>,
    pub problems: Vec<Problem>,
    /// Commits that an admin accepted with `repair`. They are not proven.
    pub accepted: Vec<Oid>,
    /// The newest commit whose whole history holds.
    pub last_verified: Option<Oid>,
    /// Where an unproven merge joins several such commits, all of them; the best comes first.
    #[serde(skip)]
    pub footholds: Vec<Oid>,
    /// The commits that fail, and those built on them: what a repair would have to accept.
    #[serde(skip)]
    pub unproven: Vec<Oid>,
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

/// Checks everything that `tip` reaches. With no `root` to pin it to, any one root will do.
pub fn verify(repo: &Repo, tip: Oid, root: Option<Oid>) -> Result<Report> {
    let history = History::load(repo, &[tip])?;
    let (checker, shared) = (Checker::default(), repo.share());
    let check_run = |run: &[crate::git::Commit]| {
        let repo = shared.open();
        let parent_tree =
            |parent: &Oid| history.commits[history.place(*parent).expect("parents are loaded")].tree;
        run.iter()
            .map(|commit| checker.check(&repo, commit, commit.parents.first().map(parent_tree)))
            .collect::<Result<Vec<_>>>()
    };
    let runs: Vec<_> = history.commits.par_chunks(RUN).map(check_run).collect::<Result<_>>()?;
    graph::judge(repo, &history, &checker, runs.into_iter().flatten().collect(), root)
}

/// Whether `tip` is a verified commit, `known`, followed by a straight line of valid commits that
/// leave the keys alone. False only means that [`verify`] has to decide.
pub(super) fn extends(repo: &Repo, tip: Oid, known: Oid) -> Result<bool> {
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
