//! Proposals: decisions that wait on `smem/proposal/NAME` for review.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use smem_base::error::{Hinted, fail};
use smem_base::text::shell_word;
use smem_git::{Identity, Oid, Pushed};

use super::combine::{self, adds_nothing, combine};
use super::receive::{Synced, receive, require_remote};
use super::replay::{Choices, Conflicts, replay};
use crate::history::{History, are_related, descends_from};
use crate::log::LogEntry;
use crate::verify::{Pins, holds, refuse, unfolded, verify};
use crate::{BRANCH, Draft, Ledger, PROPOSALS, PatternId, Snapshot, Stamp, local_ref, proposal_branch, seal};

#[derive(Debug, Serialize)]
pub struct Proposal {
    pub name: String,
    pub branch: String,
    pub tip: Oid,
    /// What it adds to the catalog, oldest first.
    pub decisions: Vec<LogEntry>,
    /// Whether the remote has all of it.
    pub pushed: bool,
    /// The catalog commit that it starts from.
    #[serde(skip)]
    pub base: Oid,
}

/// A proposal that holds something the catalog lacks. It is not verified here.
pub fn find(ledger: &Ledger, name: &str) -> Result<Option<Proposal>> {
    let branch = proposal_branch(name)?;
    let catalog = ledger.tip()?;
    let Some(tip) = ledger.branch_tip(&branch)? else { return Ok(None) };
    let history = ledger.fetching(&branch, || unfolded(ledger.repo, &[catalog, tip]))?.history;
    let fork = history.fork(tip, catalog);
    let commits = fork.sides[0].iter().map(|place| &history.commits[*place]);
    let decisions: Vec<_> = commits.filter(|commit| commit.parents.len() == 1).map(LogEntry::of).collect();
    let shared = ledger.remote_tip(&branch)?;
    let pushed = shared.is_some_and(|shared| descends_from(ledger.repo, shared, tip).unwrap_or(false));
    let Some(base) = fork.bases.first().map(|base| history.commits[*base].id) else { return Ok(None) };
    Ok((!decisions.is_empty()).then(|| Proposal {
        name: name.to_owned(),
        branch,
        tip,
        decisions,
        pushed,
        base,
    }))
}

fn names(ledger: &Ledger, with_remote: bool) -> Result<BTreeSet<String>> {
    let remote = ledger.remote.as_ref().filter(|_| with_remote);
    let fetched = remote.map(|remote| format!("refs/remotes/{remote}/{PROPOSALS}"));
    let mut names = BTreeSet::new();
    for prefix in fetched.into_iter().chain([local_ref(PROPOSALS)]) {
        let refs = ledger.repo.refs_under(&prefix)?;
        names.extend(refs.into_iter().map(|(name, _)| name[prefix.len()..].to_owned()));
    }
    Ok(names)
}

/// The names of the proposal branches, ours and those that were fetched. Some may be merged.
pub fn all_names(ledger: &Ledger) -> Result<Vec<String>> {
    Ok(names(ledger, true)?.into_iter().filter(|name| proposal_branch(name).is_ok()).collect())
}

/// The open proposals, ours and those that were fetched.
pub fn list(ledger: &Ledger) -> Result<Vec<Proposal>> {
    all_names(ledger)?.iter().filter_map(|name| find(ledger, name).transpose()).collect()
}

/// Moves the unpublished decisions, or those that policy gathered in the signer's default
/// proposal, to the proposal `name`.
pub fn carry(ledger: &Ledger, name: &str, choices: &Choices) -> Result<()> {
    let repo = ledger.repo;
    let branch = proposal_branch(name)?;
    ledger.exclusively(|| {
        let tip = ledger.verified()?.commit;
        let state = ledger.state();
        let default =
            repo.identity().ok().map(|me| crate::default_proposal(&me)).filter(|default| default != name);
        let gathered = match default {
            Some(default) => find(ledger, &default)?,
            None => None,
        };
        let gathered = gathered.filter(|gathered| {
            // A forge may keep the branch of an earlier one that was merged.
            let shared = ledger.remote_tip(&gathered.branch);
            shared.is_ok_and(|shared| shared.is_none_or(|shared| holds(repo, tip, shared).unwrap_or(false)))
        });
        let unpublished = state.published.filter(|published| *published != tip);
        let existing = if find(ledger, name)?.is_some() { Some(ledger.proposal(name)?.commit) } else { None };
        let Some(ours) = gathered.as_ref().map(|gathered| gathered.tip).or(unpublished.map(|_| tip)) else {
            return Ok(());
        };
        repo.refuse_checked_out(&local_ref(BRANCH))?;
        let carried = match existing {
            Some(existing) => combine(ledger, ours, existing, &[], choices)?.tip,
            None => ours,
        };
        ledger.advance(&branch, repo.find_ref(&local_ref(&branch))?, carried, "propose")?;
        match (gathered, unpublished) {
            (Some(gathered), _) => {
                repo.delete_ref(&local_ref(&gathered.branch), gathered.tip)?;
                ledger.remember(|state| state.proposal = None)
            }
            (None, published) => ledger.advance(BRANCH, Some(tip), published.unwrap_or(tip), "propose"),
        }
    })
}

/// Sends the next decisions to a proposal, or with none to the catalog again.
pub fn turn_to(ledger: &Ledger, name: Option<&str>) -> Result<()> {
    ledger.exclusively(|| ledger.remember(|state| state.proposal = name.map(str::to_owned)))
}

/// Deletes a proposal here and on the remote. Returns the tip by which it can be brought back,
/// if it had any decisions.
pub fn discard(ledger: &Ledger, name: &str) -> Result<Option<Oid>> {
    let repo = ledger.repo;
    let branch = proposal_branch(name)?;
    ledger.exclusively(|| {
        let own = ledger.branch_tip(&branch)?;
        let shared = ledger.remote_tip(&branch)?;
        if own.is_none() && ledger.state().proposal.as_deref() != Some(name) {
            return Err(crate::no_proposal(name));
        }
        let tip = match own.zip(shared) {
            Some((own, shared)) if descends_from(repo, shared, own)? => Some(shared),
            Some((own, shared)) if !descends_from(repo, own, shared)? && are_related(repo, own, shared)? => {
                return Err(fail(
                    format!("you and the remote each have decisions in {name} that the other lacks"),
                    format!(
                        "run `git smem propose {} --push` first, so that all can be brought back",
                        shell_word(name)
                    ),
                ));
            }
            _ => own,
        };
        repo.refuse_checked_out(&local_ref(&branch))?;
        if let Some((remote, seen)) = ledger.remote.as_ref().zip(ledger.sealed_tip(&branch)?) {
            // Only what was seen is deleted, and not what somebody has pushed to it since.
            repo.replace_remote_ref(remote, &local_ref(&branch), Some(seen), None).map_err(|error| {
                fail(
                    format!("cannot delete {branch} on {remote}: {error:#}"),
                    "run `git smem sync`, read the proposal again, and repeat this; nothing was deleted",
                )
            })?;
            repo.fetch_all(remote, PROPOSALS)?;
        }
        if let Some(local) = repo.find_ref(&local_ref(&branch))? {
            repo.delete_ref(&local_ref(&branch), local)?;
        }
        ledger.leave_proposal(name)?;
        Ok(tip)
    })
}

/// Takes in what others pushed to a proposal. Returns the remote's tip.
pub fn pull(ledger: &Ledger, name: &str, choices: &Choices) -> Result<Option<Oid>> {
    let repo = ledger.repo;
    let branch = proposal_branch(name)?;
    let Some(theirs) = ledger.fetch(&branch)? else { return Ok(None) };
    // One from before a rebuild holds nothing that can be used, and is only there to be replaced.
    if !are_related(repo, theirs, ledger.tip()?)? {
        return Ok(Some(theirs));
    }
    refuse(ledger.problem(theirs)?, &branch)?;
    let theirs = seal::unsealed(repo, theirs);
    if let Some(ours) = repo.find_ref(&local_ref(&branch))? {
        ledger.exclusively(|| {
            ledger.advance(&branch, Some(ours), combine(ledger, ours, theirs, &[], choices)?.tip, "propose")
        })?;
    }
    Ok(Some(theirs))
}

/// Whether a proposal verifies and holds all that the remote's catalog now has. If that catalog
/// fails to verify, such a proposal is its repair.
pub fn is_current(ledger: &Ledger, name: &str) -> Result<bool> {
    let theirs = ledger.repo.fetch(&require_remote(ledger)?, BRANCH)?;
    let Some((theirs, proposal)) = theirs.zip(ledger.proposal(name).ok()) else { return Ok(false) };
    Ok(descends_from(ledger.repo, proposal.commit, theirs)? && ledger.rollback(theirs)?.is_none())
}

/// After the catalog has changed its root, makes each local proposal again on the new one. `old` is
/// the former tip. Returns what was left behind.
pub(super) fn transplant(ledger: &Ledger, old: Oid, choices: &Choices) -> Result<Vec<String>> {
    let repo = ledger.repo;
    let new = ledger.tip()?;
    let mut dropped = Vec::new();
    for name in names(ledger, false)? {
        let branch = format!("{PROPOSALS}{name}");
        let Some(tip) = repo.find_ref(&local_ref(&branch))? else { continue };
        if are_related(repo, tip, new)? {
            continue;
        }
        let history = History::load(repo, &[old, tip])?;
        let commits = history.only_in(tip, old);
        let again = || {
            verify(repo, tip, Pins::trusting(repo, old)?)?.require_sound(&branch)?;
            let replayed = replay(repo, &commits, new, &Default::default(), choices)?;
            crate::check_own(ledger, replayed.tip).map(|()| replayed)
        };
        match again() {
            Ok(replayed) => {
                ledger.advance(&branch, Some(tip), replayed.tip, "repin")?;
                dropped.extend(replayed.dropped);
            }
            Err(error) => {
                let kept = format!("smem/stale/{}", tip.short());
                ledger.swap(&kept, None, tip, "repin")?;
                repo.delete_ref(&local_ref(&branch), tip)?;
                dropped.push(format!("the proposal {name}, kept as the branch {kept} ({error})"));
            }
        }
    }
    Ok(dropped)
}

/// Brings a proposal up to date with the remote's catalog, and pushes it. Returns what was left behind.
pub fn push(ledger: &Ledger, name: &str, choices: &Choices) -> Result<Vec<String>> {
    let repo = ledger.repo;
    let remote = require_remote(ledger)?;
    let branch = proposal_branch(name)?;
    ledger.exclusively(|| {
        let mut synced = Synced::default();
        let current = if is_current(ledger, name)? {
            ledger.remote_tip(BRANCH)?
        } else {
            receive(ledger, None, choices, &mut synced)?.1
        };
        let Some(catalog) = current else {
            let cause = format!("{remote} has no {BRANCH} to propose against");
            return Err(fail(cause, "run `git smem sync` first"));
        };
        let theirs = pull(ledger, name, choices)?;
        let updated = combine(ledger, ledger.proposal(name)?.commit, catalog, theirs.as_slice(), choices)?;
        ledger.advance(&branch, repo.find_ref(&local_ref(&branch))?, updated.tip, "propose")?;
        // A forge merges only what it is sent, so with no key there is a proposal for a merge commit alone.
        let sealed = match (ledger.with_seal(&branch, updated.tip)?, repo.signer()?) {
            (tip, Some(signer)) if tip == updated.tip => seal::write(repo, &signer, tip, catalog)?,
            (sealed, _) => sealed,
        };
        // The reader has the last word: a repair may remove a file whose name no proof can hold, and proofs have limits.
        let sealed = if ledger.problem(sealed)?.is_none() { sealed } else { updated.tip };
        crate::check_own(ledger, sealed)?;
        // The old seal goes, and after a conflict the old history too. Only what was just fetched is replaced.
        let replacing = theirs.and(ledger.sealed_tip(&branch)?);
        let replacing =
            replacing.filter(|old| descends_from(repo, sealed, *old).is_ok_and(|descends| !descends));
        match repo.push(&remote, sealed, &branch, replacing)? {
            Pushed::Accepted => Ok([synced.dropped, updated.dropped].concat()),
            Pushed::Behind => {
                Err(fail(format!("someone else pushed to {branch} meanwhile"), "run the command again"))
            }
            Pushed::Refused(reason) => Err(fail(
                format!("{remote} refuses {branch}: {reason}"),
                format!("allow pushes to {PROPOSALS}*; your decisions are safe on the local branch"),
            )),
        }
    })
}

/// Verifies a proposal and merges it into the local catalog. Returns how many decisions came in.
pub fn merge(ledger: &Ledger, name: &str) -> Result<usize> {
    ledger.exclusively(|| {
        let catalog = ledger.verified()?.commit;
        let proposal = ledger.proposal(name)?.commit;
        let Some(open) = find(ledger, name)? else { return Ok(0) };
        // A forge closes the pull request only if the catalog gets its very tip.
        let proposal = ledger.with_seal(&open.branch, proposal)?;
        let merged = if descends_from(ledger.repo, proposal, catalog)? {
            Ok(proposal)
        } else {
            combine::merge(ledger, catalog, proposal, &format!("proposal {name}"))
        };
        let hint = format!(
            "its author must run `git smem propose {} --push` with `--ours` or `--theirs`",
            shell_word(name)
        );
        let cause = format!("cannot merge {name}");
        let merged = match merged {
            Err(error) if error.is::<Conflicts>() => {
                return Err(error.context(Hinted { cause, hint, misuse: false }));
            }
            merged => merged?,
        };
        ledger.advance(BRANCH, ledger.repo.find_ref(&local_ref(BRANCH))?, merged, "merge")?;
        ledger.leave_proposal(name)?;
        Ok(open.decisions.len())
    })
}

/// Takes back a merge that the remote refused, so that its decisions stay in their proposal alone.
pub fn unmerge(ledger: &Ledger, before: Oid) -> Result<()> {
    ledger.exclusively(|| match ledger.rollback(before)? {
        None => ledger.advance(BRANCH, Some(ledger.tip()?), before, "refused merge"),
        Some(_) => Ok(()),
    })
}

/// Removes the local proposals that the published catalog holds, however it was merged.
pub(super) fn close_merged(ledger: &Ledger) -> Result<Vec<String>> {
    let repo = ledger.repo;
    let mut closed = Vec::new();
    let Some(published) = ledger.state().published else { return Ok(closed) };
    for name in names(ledger, false)? {
        let branch = local_ref(&format!("{PROPOSALS}{name}"));
        let Some(tip) = repo.find_ref(&branch)? else { continue };
        // A proposal that cannot be read or is checked out just stays.
        if adds_nothing(repo, published, tip).unwrap_or(false) && repo.delete_ref(&branch, tip).is_ok() {
            ledger.leave_proposal(&name)?;
            closed.push(name);
        }
    }
    Ok(closed)
}

/// The tips of the proposals that the remote had when last asked, by name.
pub(super) fn shared(ledger: &Ledger) -> Result<Vec<(String, Oid)>> {
    let tip =
        |name: String| ledger.remote_tip(&format!("{PROPOSALS}{name}")).map(|tip| tip.map(|tip| (name, tip)));
    all_names(ledger)?.into_iter().filter_map(|name| tip(name).transpose()).collect()
}

/// Removes the local copies of proposals that were `shared` and are gone from the remote, unless they
/// hold more. Returns what was left behind.
pub(super) fn close_discarded(ledger: &Ledger, shared: Vec<(String, Oid)>) -> Result<Vec<String>> {
    let repo = ledger.repo;
    let mut dropped = Vec::new();
    for (name, was) in shared {
        let branch = proposal_branch(&name)?;
        if let Some(own) = repo.find_ref(&local_ref(&branch))?
            && ledger.remote_tip(&branch)?.is_none()
            && descends_from(repo, was, own)?
            && repo.delete_ref(&local_ref(&branch), own).is_ok()
        {
            ledger.leave_proposal(&name)?;
            let way_back = format!("git branch {} {}", shell_word(&branch), was.short());
            dropped.push(format!(
                "the proposal {name}, which was deleted on the remote (`{way_back}` brings it back)"
            ));
        }
    }
    Ok(dropped)
}

/// The patterns that a proposal promotes or would take a guard from, and that `by` did not change last.
pub fn endorsable(ledger: &Ledger, proposal: &Proposal, by: &Identity) -> Result<Vec<PatternId>> {
    let proposed = ledger.proposal(&proposal.name)?;
    let mut ids = crate::diff::changed_ids(&Snapshot::at(ledger.repo, proposal.base)?, &proposed)?;
    let held = proposed.held_guards()?;
    let is_open = |pattern: crate::Pattern| {
        let holds_guard = held.iter().any(|one| one.decision.id == pattern.id);
        (pattern.status.is_promoted() || holds_guard) && !pattern.decision.by.eq_ignore_ascii_case(&by.email)
    };
    ids.retain(|id| proposed.pattern(id).is_ok_and(|pattern| pattern.is_some_and(is_open)));
    if ids.is_empty() {
        let cause = format!(
            "the proposal {} has nothing to endorse but your own changes, which you cannot endorse",
            proposal.name
        );
        return Err(fail(cause, "ask another signer to run `git smem endorse`"));
    }
    Ok(ids)
}

/// Drafts an endorsement of the content with this `digest`, or `None` if the signer has given one.
pub fn endorse(
    catalog: &Snapshot,
    id: &PatternId,
    digest: &str,
    stamp: &Stamp,
    by: &Identity,
) -> Result<Option<Draft>> {
    let pattern = catalog.require(id.as_str())?;
    if catalog.content_digest(id)? != digest {
        Err(fail(format!("{id} changed while this command ran"), "read it again, then endorse"))
    } else if !pattern.status.is_promoted() && catalog.policy().review.endorsements == 0 {
        Err(fail(
            format!("cannot endorse {id}: it is {}", pattern.status),
            "the policy asks for no endorsements, so that decision holds already",
        ))
    } else if pattern.decision.by.eq_ignore_ascii_case(&by.email) {
        Err(fail(
            format!("the latest change to {id} is your own, so you cannot endorse it"),
            "ask another signer to run `git smem endorse`",
        ))
    } else if catalog.endorsers(&pattern)?.contains(&by.email.to_lowercase()) {
        Ok(None)
    } else {
        Draft::endorsement(catalog, pattern, stamp, by).map(Some)
    }
}
