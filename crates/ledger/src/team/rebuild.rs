//! Starting the branch again from a new root, to be rid of a secret.

use std::fmt::Write as _;

use anyhow::Result;
use serde::Serialize;
use smem_base::error::fail;
use smem_base::redact::remove_secrets;
use smem_git::{Files, Oid, Pushed};

use super::replay::Choices;
use crate::history::descends_from;
use crate::json::{canonical, for_each_string};
use crate::{BRANCH, Draft, HeldGuard, Ledger, Role, Snapshot, Stamp, Trust, local_ref};

#[derive(Debug, Serialize)]
pub struct Rebuilt {
    /// `None` in a dry run.
    pub root: Option<Oid>,
    /// The files in which something was blanked.
    pub cleaned: Vec<String>,
    pub pushed: bool,
    /// The remote's tip that the new root replaces.
    pub replaces: Option<Oid>,
    /// What could not be carried over, such as from local proposals.
    pub dropped: Vec<String>,
}

/// Starts the branch again from one signed root that holds today's patterns, without anything that
/// looks like a secret and without each of `unwanted`. The old decisions are listed in `HISTORY.md`.
pub fn rebuild(
    ledger: &Ledger,
    unwanted: &[String],
    stamp: &Stamp,
    push: bool,
    dry_run: bool,
) -> Result<Rebuilt> {
    let repo = ledger.repo;
    ledger.exclusively(|| {
        let (old, _) = ledger.readable()?;
        crate::require_role(&old.trust, &repo.identity()?, Role::Admin)?;
        let replacing = ledger.fetch(BRANCH)?;
        if let Some(theirs) = replacing
            && !keeps_all_of(ledger, old.commit, theirs)?
        {
            let hint = "run `git smem sync` first, after `git smem repair` if it asks for that; \
                        or push an earlier rebuild";
            return Err(fail("the remote has decisions that a rebuild from here would lose", hint));
        }
        let held = old.own_held_guards()?;
        let (mut files, cleaned) = cleaned_files(&old, &held, unwanted)?;
        files.push(("HISTORY.md".to_owned(), Some(history_page(&old, unwanted)?.into_bytes())));
        let trust = Trust { policy_text: clean(&old.trust.policy_text, unwanted), ..old.trust.clone() };
        let dropped = held.iter().map(|HeldGuard { decision: waiting, .. }| {
            format!("the unendorsed decision of {} on {}", waiting.decision.by, waiting.id)
        });
        let mut done =
            Rebuilt { root: None, cleaned, pushed: false, replaces: replacing, dropped: dropped.collect() };
        if dry_run {
            return Ok(done);
        }
        repo.refuse_checked_out(&local_ref(BRANCH))?;
        let draft = Draft::root("rebuild the pattern catalog", &trust, files, stamp);
        let root = draft.write(repo, &crate::require_signer(repo)?, None)?;
        ledger.report(root, Some(root))?.require_sound("the rebuilt catalog")?;
        if push && let Some(remote) = &ledger.remote {
            let refusal = match repo.push(remote, root, BRANCH, replacing)? {
                Pushed::Accepted => None,
                Pushed::Behind => Some("someone else pushed meanwhile".to_owned()),
                Pushed::Refused(reason) => Some(reason),
            };
            if let Some(reason) = refusal {
                let cause = format!("{remote} refuses the rebuilt catalog: {reason}");
                return Err(fail(cause, "allow force pushes to it for a moment; nothing was changed"));
            }
            done.pushed = true;
        }
        ledger.swap(BRANCH, repo.find_ref(&local_ref(BRANCH))?, root, "rebuild")?;
        ledger.repin(Some(root), None)?;
        ledger.advance(BRANCH, Some(root), root, "rebuild")?;
        done.dropped.extend(super::proposal::transplant(ledger, old.commit, &Choices::default())?);
        done.root = Some(root);
        Ok(done)
    })
}

/// Whether `ours` has all that verifies of `theirs`.
fn keeps_all_of(ledger: &Ledger, ours: Oid, theirs: Oid) -> Result<bool> {
    let Some(verified) = ledger.report(theirs, None)?.last_verified else { return Ok(false) };
    descends_from(ledger.repo, ours, verified)
}

fn clean(text: &str, unwanted: &[String]) -> String {
    let blanked = unwanted.iter().fold(text.to_owned(), |text, word| text.replace(word, "[REDACTED]"));
    remove_secrets(&blanked).into_owned()
}

/// The patterns and notes for the new root, and the paths of those in which something was blanked.
fn cleaned_files(old: &Snapshot, held: &[HeldGuard], unwanted: &[String]) -> Result<(Files, Vec<String>)> {
    let repo = old.repo;
    let mut files = Vec::new();
    let mut cleaned = Vec::new();
    let stored = [repo.files_under(old.tree, "catalog")?, repo.files_under(old.tree, "reviews")?];
    for (path, entry) in stored.concat() {
        // Only the history has the version whose guard is held, so that is kept in place of the waiting decision.
        let bytes = match held.iter().find(|held| held.pattern.id.path() == path) {
            Some(held) => held.pattern.to_json().into_bytes(),
            None => repo.blob(entry.id)?,
        };
        let mut value: serde_json::Value = serde_json::from_slice(&bytes)?;
        let mut is_in_key = false;
        for_each_string(&mut value, "", &mut |key, text| {
            let tidy = clean(text, unwanted);
            is_in_key |= tidy != *text && ["source_key", "id", "pattern_id"].contains(&key);
            *text = tidy;
        });
        let new = canonical(&value).into_bytes();
        if new != bytes {
            cleaned.push(clean(&path, unwanted));
        }
        // An id derives from its key, so a pattern with the secret there has to go whole.
        if !is_in_key {
            files.push((path, Some(new)));
        }
    }
    Ok((files, cleaned))
}

/// `HISTORY.md`: what earlier rebuilds listed, and then each decision since.
fn history_page(old: &Snapshot, unwanted: &[String]) -> Result<String> {
    let mut page = String::from("# Decisions before the rebuild\n\n");
    writeln!(page, "Copied from the history that ended at {}. These lines are not proven.\n", old.commit)?;
    for entry in crate::log::entries(old.repo, old.commit)?.iter().rev() {
        let action = entry.action.map_or("commit", |action| action.name());
        let dropped = if entry.dropped { " (dropped by a repair)" } else { "" };
        let reason = entry.rationale.as_deref().unwrap_or_default();
        let line = format!("{} {}, {action}: {}{dropped}. {reason}", entry.date, entry.signer, entry.subject);
        writeln!(page, "- {}", smem_base::inert(&clean(&line, unwanted)))?;
    }
    let earlier = old.repo.file(old.tree, "HISTORY.md")?.unwrap_or_default();
    let earlier = clean(&String::from_utf8_lossy(&earlier), unwanted);
    Ok(format!("{earlier}\n{page}").trim_start().to_owned())
}
