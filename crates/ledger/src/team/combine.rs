//! Bringing two lines of the catalog together, by replay or by a merge that adds nothing.

use std::collections::HashSet;

use anyhow::Result;
use smem_git::{Change, Files, Oid, Repo};

use super::replay::{Choices, Conflict, Conflicts, Replayed, replay};
use crate::history::{Fork, History};
use crate::merge::choices;
use crate::verify::{refuse, unfolded};
use crate::{Ledger, Message, PatternId, Snapshot, trailer};

/// The ids of the decisions in some commits.
pub(super) fn decision_ids(history: &History, places: impl Iterator<Item = usize>) -> HashSet<String> {
    let messages = places.filter_map(|place| Message::parse(&history.commits[place].message).ok());
    messages.filter_map(|message| message.get(trailer::DECISION_ID).map(str::to_owned)).collect()
}

/// The file as a change leaves it, or `None` if the change removes it.
pub(super) fn new_bytes(repo: &Repo, change: &Change) -> Result<Option<Vec<u8>>> {
    change.new.map(|entry| repo.blob(entry.id)).transpose()
}

/// The files that a merge takes from `second`, or what stops it.
fn merged_files(repo: &Repo, first: Oid, second: Oid) -> Result<Result<Files, Conflicts>> {
    let history = unfolded(repo, &[first, second])?.history;
    let trees = [repo.commit(first)?.tree, repo.commit(second)?.tree];
    let mut files = Vec::new();
    let mut conflicts = Vec::<Conflict>::new();
    for choice in choices(repo, &history, &history.fork(first, second), trees)? {
        let change = choice.change;
        match (choice.may_take, PatternId::at(&change.path)) {
            ([true, false], _) => {}
            ([false, true], _) => files.push((change.path.clone(), new_bytes(repo, &change)?)),
            (_, Some(id)) => {
                match (crate::pattern_in(repo, trees[1], &id)?, crate::pattern_in(repo, trees[0], &id)?) {
                    (Some(ours), Some(theirs)) => conflicts.push(Conflict::between(&ours, &theirs)),
                    (None, Some(_)) => {}
                    _ => files.push((change.path.clone(), new_bytes(repo, &change)?)),
                }
            }
            (_, None) => {
                let changed = format!("changed {}", change.path);
                conflicts.push(Conflict::on_policy(changed.clone(), changed));
            }
        }
    }
    Ok(if conflicts.is_empty() { Ok(files) } else { Err(Conflicts(conflicts)) })
}

/// Whether merging `second` into `first` would change nothing.
pub(super) fn adds_nothing(repo: &Repo, first: Oid, second: Oid) -> Result<bool> {
    Ok(merged_files(repo, first, second)?.is_ok_and(|files| files.is_empty()))
}

/// The catalog as merging `other` into it would leave it, with the history that it has now. It is `None` if the two
/// conflict, or if the repository is read-only.
pub fn preview<'r>(catalog: &Snapshot<'r>, other: Oid) -> Option<Snapshot<'r>> {
    let repo = catalog.repo;
    let files = merged_files(repo, catalog.commit, other).ok()?.ok()?;
    let tree = repo.write_tree(Some(catalog.tree), &files).ok()?;
    let trust = crate::Trust::read(repo, tree).ok()?.ok()?;
    Some(Snapshot { repo, commit: catalog.commit, tree, trust, included_at: None })
}

/// A signed, verified merge of `second` into `first`. It fails with [`Conflicts`] if both decided on one thing.
pub(super) fn merge(ledger: &Ledger, first: Oid, second: Oid, subject: &str) -> Result<Oid> {
    let repo = ledger.repo;
    let files = merged_files(repo, first, second)??;
    let tree = repo.write_tree(Some(repo.commit(first)?.tree), &files)?;
    let paths: Vec<_> = files.iter().map(|(path, _)| path.as_str()).collect();
    let signer = crate::require_signer(repo)?;
    let commit =
        repo.write_signed_commit(&signer, tree, &paths, &[first, second], &format!("merge: {subject}\n"))?;
    refuse(ledger.problem(commit)?, "the merge")?;
    Ok(commit)
}

/// A verified commit that holds `theirs`, which has been verified, and what `ours` adds to it.
///
/// Our own decisions are replayed. Commits that others signed, or that are `shared` already, cannot
/// be, so then the two are merged; only if that conflicts are ours replayed without them.
pub(super) fn combine(
    ledger: &Ledger,
    ours: Oid,
    theirs: Oid,
    shared: &[Oid],
    choices: &Choices,
) -> Result<Replayed> {
    let repo = ledger.repo;
    let history = unfolded(repo, &[ours, theirs])?.history;
    let Fork { bases, sides: [only_ours, only_theirs] } = history.fork(ours, theirs);
    if only_ours.is_empty() {
        return Ok(Replayed::nothing(theirs));
    }
    // Replaying signs, so nothing may be replayed that did not verify as it was.
    refuse(ledger.problem(ours)?, "the local branch")?;
    if only_theirs.is_empty() {
        return Ok(Replayed::nothing(ours));
    }
    let me = repo.identity()?;
    let commits = only_ours.iter().map(|place| &history.commits[*place]).collect::<Vec<_>>();
    let is_private = |commit: &&smem_git::Commit| {
        commit.committer.email.eq_ignore_ascii_case(&me.email)
            && !shared.contains(&commit.id)
            && !commit.message.starts_with("repair: ")
    };
    // If they retired a key of ours, only signing again helps. If we made a new one, only a merge
    // does, since our commits are then signed by two keys.
    let my_keys = |commit: Oid| -> Result<HashSet<_>> {
        let trust = Snapshot::at(repo, commit)?.trust;
        Ok(trust.keys_of(&me.email).map(|holder| holder.key.fingerprint.clone()).collect())
    };
    let before = bases.first().map_or(Ok(HashSet::new()), |base| my_keys(history.commits[*base].id))?;
    let is_retired = !before.is_subset(&my_keys(theirs)?);
    let is_renewed = !my_keys(ours)?.is_subset(&before);
    // Nor can a fork be merged whose start their repair has set aside.
    let sets_base_aside = |side: &[usize]| {
        side.iter()
            .filter_map(|place| Message::parse(&repo.message(&history.commits[*place]).ok()?).ok())
            .map(|message| message.set_aside())
            .any(|named| bases.iter().any(|base| named.contains_key(&history.commits[*base].id)))
    };
    let is_adrift = sets_base_aside(&only_theirs) && !sets_base_aside(&only_ours);
    if !is_retired && !is_adrift && (is_renewed || !commits.iter().all(is_private)) {
        let has_chosen = choices.ours.is_some() || choices.theirs.is_some();
        match merge(ledger, theirs, ours, "bring the catalog up to date") {
            Err(error) if error.is::<Conflicts>() && has_chosen => {}
            merged => return merged.map(Replayed::nothing),
        }
    }
    let replayed = replay(repo, &commits, theirs, &decision_ids(&history, only_theirs.into_iter()), choices)?;
    crate::check_own(ledger, replayed.tip)?;
    Ok(replayed)
}

/// Makes again, on the local branch, the decisions that only `other` has. Where both decided on one pattern, the
/// local decision stays. Returns whether the branch moved, and what was left behind.
pub fn take_decisions(ledger: &Ledger, other: Oid) -> Result<(bool, Vec<String>)> {
    ledger.exclusively(|| {
        let own = ledger.verified()?.commit;
        let history = unfolded(ledger.repo, &[other, own])?.history;
        let [only_other, only_own] = history.fork(other, own).sides;
        let commits = Vec::from_iter(only_other.iter().map(|place| &history.commits[*place]));
        let choices = Choices { ours: None, theirs: Some(Vec::new()) };
        let replayed =
            replay(ledger.repo, &commits, own, &decision_ids(&history, only_own.into_iter()), &choices)?;
        crate::check_own(ledger, replayed.tip)?;
        ledger.advance(crate::BRANCH, Some(own), replayed.tip, "merge")?;
        Ok((replayed.count > 0, replayed.dropped))
    })
}
