//! Taking in the remote's catalog. Nothing that it sends moves a local ref before it verifies.

use anyhow::Result;
use serde::Serialize;
use smem_base::error::fail;
use smem_git::{Commit, Oid};

use super::combine::{combine, decision_ids};
use super::replay::{Choices, Replayed, replay};
use crate::history::{History, descends_from};
use crate::verify::{Pins, refuse, unfolded, verify};
use crate::{Action, BRANCH, Ledger, Message, Snapshot, local_ref};

/// How much of a root's id a user must give. Anybody could make a root that shares a shorter start.
const LEAST_DIGITS: usize = 10;

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    pub remote: String,
    pub tip: Option<Oid>,
    /// Counts of commits.
    pub received: usize,
    pub replayed: usize,
    pub pushed: usize,
    /// Decisions of ours that were left behind, each with the reason.
    pub dropped: Vec<String>,
    /// Why the remote refused the push, and the proposal that carries the decisions instead.
    pub refused: Option<String>,
    pub proposal: Option<String>,
    /// Local proposals that the catalog now holds, and that were removed.
    pub closed: Vec<String>,
}

pub(super) fn require_remote(ledger: &Ledger) -> Result<String> {
    let no_remote = || fail("this repository has no remote", "add one with `git remote add origin URL`");
    ledger.remote.clone().ok_or_else(no_remote)
}

/// How many commits `tip` has that `other` lacks.
pub(super) fn ahead(ledger: &Ledger, tip: Oid, other: Option<Oid>) -> Result<usize> {
    let history = History::load(ledger.repo, &[tip].into_iter().chain(other).collect::<Vec<_>>())?;
    Ok(other.map_or(history.commits.len(), |other| history.fork(tip, other).sides[0].len()))
}

/// Fetches the catalog and moves the local branch onto it. Returns the local and the remote tip.
pub(super) fn receive(
    ledger: &Ledger,
    repin: Option<&str>,
    choices: &Choices,
    synced: &mut Synced,
) -> Result<(Oid, Option<Oid>)> {
    let repo = ledger.repo;
    let remote = require_remote(ledger)?;
    let ours = repo.find_ref(&local_ref(BRANCH))?;
    let Some(theirs) = repo.fetch(&remote, BRANCH)? else { return Ok((ledger.verified()?.commit, None)) };
    let name = format!("{remote}/{BRANCH}");
    let combined = match (repin, ours) {
        (Some(root), _) => adopt(ledger, ours, theirs, root, choices)?,
        // A repair that is made but not yet pushed is the one thing that may rest on a failing tip.
        (None, Some(ours)) if descends_from(repo, ours, theirs)? && ledger.objection(ours)?.is_none() => {
            refuse(ledger.rollback(theirs)?, &name)?;
            Replayed::nothing(ours)
        }
        (None, _) => {
            refuse(ledger.problem(theirs)?, &name)?;
            refuse(ledger.rollback(theirs)?, &name)?;
            let proposals = repo.refs_under(&format!("refs/remotes/{remote}/{}", crate::PROPOSALS))?;
            let shared = Vec::from_iter(proposals.iter().map(|(_, tip)| crate::seal::unsealed(repo, *tip)));
            combine(ledger, ours.unwrap_or(theirs), theirs, &shared, choices)?
        }
    };
    synced.received += ahead(ledger, theirs, ours)?;
    synced.replayed += combined.count;
    synced.dropped.extend(combined.dropped);
    if repin.is_some() {
        let root = Pins::trusting(repo, theirs)?.root;
        ledger.swap(BRANCH, ours, combined.tip, "repin")?;
        ledger.repin(root, Some(theirs))?;
    }
    let old = if repin.is_some() { Some(combined.tip) } else { ours };
    ledger.advance(BRANCH, old, combined.tip, "sync")?;
    Ok((combined.tip, Some(theirs)))
}

/// Puts our unpublished decisions on top of a remote catalog that was rebuilt, rewound or begun by
/// someone else. The user has to name its root or a repair, which they got from outside the repository.
fn adopt(
    ledger: &Ledger,
    ours: Option<Oid>,
    theirs: Oid,
    wanted_root: &str,
    choices: &Choices,
) -> Result<Replayed> {
    let repo = ledger.repo;
    let is_named = |commit: &Commit| {
        let is_repair =
            || Message::parse(&commit.message).is_ok_and(|message| message.action == Action::Repair);
        commit.id.to_string().starts_with(&wanted_root.to_lowercase())
            && (commit.parents.is_empty() || is_repair())
    };
    let named: Vec<_> = unfolded(repo, &[theirs])?.history.commits.into_iter().filter(is_named).collect();
    if named.len() != 1 || wanted_root.len() < LEAST_DIGITS {
        let hint = "ask an admin for the root that `git smem verify` prints";
        return Err(fail(
            format!("the remote's catalog does not have the root {wanted_root}"),
            format!("{hint}, and give at least {LEAST_DIGITS} digits"),
        ));
    }
    let pin = named[0].id;
    ledger.report(theirs, Some(pin))?.require_sound("the remote's catalog")?;
    let Some(ours) = ours else { return Ok(Replayed::nothing(theirs)) };
    let published = ledger.state().published.filter(|id| repo.has_object(*id));
    let history = unfolded(repo, &[theirs, ours].into_iter().chain(published).collect::<Vec<_>>())?.history;
    let unpublished = published.map(|published| history.fork(ours, published).sides[0].clone());
    let own: Vec<_> = history.fork(ours, theirs).sides[0]
        .iter()
        .filter(|place| unpublished.as_ref().is_none_or(|list| list.contains(place)))
        .map(|place| &history.commits[*place])
        .collect();
    if !own.is_empty() {
        verify(repo, ours, Pins::trusting(repo, ours)?)?.require_sound("the local branch")?;
    }
    let known = decision_ids(&history, 0..=history.place(theirs).expect("it was loaded"));
    let mut replayed = replay(repo, &own, theirs, &known, choices)?;
    let now = Snapshot::at(repo, theirs)?;
    let published_patterns = match published {
        Some(published) => Snapshot::at(repo, published)?.patterns()?,
        None => Vec::new(),
    };
    for was in published_patterns {
        if now.pattern(&was.id)?.is_none_or(|is| is.version < was.version) {
            let why = "it was published, but the remote no longer has it";
            replayed.dropped.push(format!("{} {} ({why})", was.id, was.version));
        }
    }
    ledger.report(replayed.tip, Some(pin))?.require_sound("the replayed history")?;
    Ok(replayed)
}
