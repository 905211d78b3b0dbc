//! Starting the branch again from a new root, to be rid of a secret.

use std::fmt::Write as _;

use anyhow::Result;
use serde::Serialize;
use smem_base::error::fail;
use smem_base::redact::remove_secrets;
use smem_git::{Oid, Pushed};

use super::replay::Choices;
use crate::history::descends_from;
use crate::json::{canonical, for_each_string};
use crate::{BRANCH, Draft, Ledger, Role, Stamp, Trust, local_ref};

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
    let clean = |text: &str| {
        remove_secrets(&unwanted.iter().fold(text.to_owned(), |text, word| text.replace(word, "[REDACTED]")))
            .into_owned()
    };
    ledger.exclusively(|| {
        let (old, _) = ledger.readable()?;
        crate::require_role(&old.trust, &repo.identity()?, Role::Admin)?;
        let replacing = ledger.remote.as_ref().map(|remote| repo.fetch(remote, BRANCH)).transpose()?.flatten();
        if let Some(report) = replacing.map(|theirs| ledger.report(theirs, None)).transpose()?
            && !report.last_verified.map_or(Ok(false), |theirs| descends_from(repo, old.commit, theirs))? {
                return Err(fail(
                    "the remote has decisions that a rebuild from here would lose",
                    "run `git smem sync` first, after `git smem repair` if it asks for that; or push an earlier rebuild",
                ));
        }
        let remote = ledger.remote.as_ref().filter(|_| push);
        // Only the history has the version whose guard is held, so that is kept in place of the waiting decision.
        let held = old.own_held_guards()?;
        let unendorsed = held.iter().map(|held| format!("the unendorsed decision of {} on {}", held.decision.decision.by, held.decision.id));
        let (mut files, mut cleaned) = (Vec::new(), Vec::new());
        for (path, entry) in [repo.files_under(old.tree, "catalog")?, repo.files_under(old.tree, "reviews")?].concat() {
            let in_force = held.iter().find(|held| held.pattern.id.path() == path);
            let bytes = in_force.map_or_else(|| repo.blob(entry.id), |held| Ok(held.pattern.to_json().into_bytes()))?;
            let mut value: serde_json::Value = serde_json::from_slice(&bytes)?;
            let mut in_key = false;
            for_each_string(&mut value, "", &mut |key, text| {
                let tidy = clean(text);
                in_key |= tidy != *text && ["source_key", "id", "pattern_id"].contains(&key);
                *text = tidy;
            });
            let new = canonical(&value).into_bytes();
            cleaned.extend((new != bytes).then(|| clean(&path)));
            // An id derives from its key, so a pattern with the secret there has to go whole.
            files.extend((!in_key).then_some((path, Some(new))));
        }
        let mut history = format!("# Decisions before the rebuild\n\nCopied from the history that ended at {}. These lines are not proven.\n\n", old.commit);
        for entry in crate::log::entries(repo, old.commit)?.iter().rev() {
            let dropped = if entry.dropped { " (dropped by a repair)" } else { "" };
            let (action, reason) = (entry.action.map_or("commit", |action| action.name()), entry.rationale.as_deref().unwrap_or_default());
            writeln!(history, "- {}", smem_base::inert(&clean(&format!("{} {}, {action}: {}{dropped}. {reason}", entry.date, entry.signer, entry.subject))))?;
        }
        let earlier = String::from_utf8_lossy(&repo.file(old.tree, "HISTORY.md")?.unwrap_or_default()).into_owned();
        files.push(("HISTORY.md".to_owned(), Some([clean(&earlier), history].join("\n").trim_start().into())));
        let trust = Trust { policy_text: clean(&old.trust.policy_text), ..old.trust.clone() };
        let mut done = Rebuilt { root: None, cleaned, pushed: false, replaces: replacing, dropped: unendorsed.collect() };
        if dry_run {
            return Ok(done);
        }
        repo.refuse_checked_out(&local_ref(BRANCH))?;
        let root = Draft::root("rebuild the pattern catalog", &trust, files, stamp).write(repo, &crate::require_signer(repo)?, None)?;
        ledger.report(root, Some(root))?.require_sound("the rebuilt catalog")?;
        if let Some(remote) = remote {
            let refusal = match repo.push(remote, root, BRANCH, replacing)? {
                Pushed::Accepted => None,
                Pushed::Behind => Some("someone else pushed meanwhile".to_owned()),
                Pushed::Refused(reason) => Some(reason),
            };
            refusal.map_or(Ok(()), |reason| Err(fail(format!("{remote} refuses the rebuilt catalog: {reason}"), "allow force pushes to it for a moment; nothing was changed")))?;
        }
        ledger.swap(BRANCH, repo.find_ref(&local_ref(BRANCH))?, root, "rebuild")?;
        ledger.remember(|state| (state.root, state.published, state.proposal) = (Some(root), None, None))?;
        ledger.advance(BRANCH, Some(root), root, "rebuild")?;
        done.dropped.extend(super::proposal::transplant(ledger, old.commit, &Choices::default())?);
        (done.root, done.pushed) = (Some(root), remote.is_some());
        Ok(done)
    })
}
