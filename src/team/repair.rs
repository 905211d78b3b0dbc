//! The two ways out of a history that cannot be used: accepting it, and starting again.

use std::fmt::Write as _;

use anyhow::Result;
use serde::Serialize;

use super::combine::combine;
use super::replay::Choices;
use crate::catalog::json::{canonical, for_each_string};
use crate::catalog::log::LogEntry;
use crate::catalog::verify::{Rule, file_fault};
use crate::catalog::{self, BRANCH, Draft, Ledger, Role, Snapshot, Stamp, local_ref};
use crate::error::fail;
use crate::git::{Oid, Pushed};
use crate::redact::remove_secrets;

#[derive(Debug, Serialize)]
pub struct Repair {
    /// `None` in a dry run.
    pub commit: Option<Oid>,
    pub last_verified: Oid,
    pub accepted: Vec<LogEntry>,
    /// What those commits changed, and the repair keeps.
    pub kept: Vec<String>,
    /// What the repair puts back as it was.
    pub restored: Vec<String>,
}

/// Accepts the commits that fail to verify, here or on the remote. `None` if there are none.
pub fn repair(ledger: &Ledger, stamp: &Stamp, dry_run: bool) -> Result<Option<Repair>> {
    let repo = ledger.repo;
    ledger.exclusively(|| {
        let fetched = ledger.remote.as_ref().map(|remote| repo.fetch(remote, BRANCH)).transpose()?.flatten();
        let local = repo.find_ref(&local_ref(BRANCH))?;
        let reports = fetched.into_iter().chain(local).map(|tip| ledger.report(tip, None)).collect::<Result<Vec<_>>>()?;
        let is_mended = |tip: Oid| reports.iter().any(|report| report.problems.is_empty() && catalog::history::descends_from(repo, report.tip, tip).unwrap_or(false));
        let Some(report) = reports.iter().find(|report| !is_mended(report.tip)) else { return Ok(None) };
        let hopeless = report.problems.iter().find(|problem| matches!(problem.rule, Rule::Root | Rule::Upgrade)).cloned();
        let (base, None) = (report.last_verified, hopeless.map_or_else(|| ledger.rollback(report.tip), |problem| Ok(Some(problem)))?) else {
            return Err(fail("this history has another root or a newer format, or has lost published commits, which no repair can accept", "run `git smem verify` for the remedy"));
        };
        let base = Snapshot::at(repo, base.ok_or_else(|| report.problems[0].error(BRANCH))?)?;
        let me = repo.identity()?;
        catalog::require_role(&base.trust, &me, Role::Admin)?;

        // Unproven commits may take keys away, as a squashed removal does. They never add one, or change the rules.
        let only_removes = |broken: Snapshot| {
            let (trust, mut expected) = (&broken.trust, base.trust.clone());
            expected.holders.retain(|holder| trust.holders.contains(holder));
            for holder in base.trust.holders.iter().filter(|holder| trust.keys_of(&holder.email).next().is_none()) {
                expected.set_role(&holder.email, None);
            }
            (&expected.policy, &expected.holders) == (&trust.policy, &trust.holders) && trust.keys_of(&me.email).next().is_some()
        };
        let keeps_trust = Snapshot::at(repo, report.tip).is_ok_and(only_removes);
        let (mut files, mut kept) = (Vec::new(), Vec::new());
        for change in repo.changes(Some(base.tree), repo.commit(report.tip)?.tree)? {
            let is_decision = change.new.is_some() && (change.path.starts_with("catalog/") || change.path.starts_with("reviews/"));
            if (is_decision || keeps_trust && catalog::is_trust_path(&change.path)) && file_fault(repo, &change)?.is_none() {
                kept.push(change.path);
            } else {
                files.push((change.path, change.old.map(|entry| repo.blob(entry.id)).transpose()?));
            }
        }
        let mut ids = report.unproven.clone();
        let accepted = ids.iter().map(|id| Ok(LogEntry { proven: false, ..LogEntry::of(&repo.commit(*id)?) })).collect::<Result<_>>()?;
        let mut done = Repair { commit: None, last_verified: base.commit, accepted, kept, restored: files.iter().map(|(path, _)| path.clone()).collect() };
        if !dry_run {
            ids.sort_unstable();
            let commit = Draft::repair(base.commit, &ids, files, stamp).write(repo, &catalog::require_signer(repo)?, Some(report.tip))?;
            catalog::check_own(ledger, commit)?;
            // Where both have decided on one pattern, the repair is no place to choose.
            let tip = combine(ledger, local.unwrap_or(commit), commit, &[], &Choices::default())?.tip;
            ledger.advance(BRANCH, local, tip, "repair")?;
            done.commit = Some(commit);
        }
        Ok(Some(done))
    })
}

#[derive(Debug, Serialize)]
pub struct Rebuilt {
    /// `None` in a dry run.
    pub root: Option<Oid>,
    /// The files in which something was blanked.
    pub cleaned: Vec<String>,
    pub pushed: bool,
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
        catalog::require_role(&old.trust, &repo.identity()?, Role::Admin)?;
        let remote = ledger.remote.as_ref().filter(|_| push);
        let replacing = remote.map(|remote| repo.fetch(remote, BRANCH)).transpose()?.flatten();
        if let Some(theirs) = replacing.filter(|theirs| ledger.problem(*theirs).is_ok_and(|problem| problem.is_none()))
            && !catalog::history::descends_from(repo, old.commit, theirs)?
        {
            return Err(fail("the remote has decisions that a rebuild from here would lose", "run `git smem sync` first"));
        }
        let (mut files, mut cleaned) = (Vec::new(), Vec::new());
        for (path, entry) in [repo.files_under(old.tree, "catalog")?, repo.files_under(old.tree, "reviews")?].concat() {
            let bytes = repo.blob(entry.id)?;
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
        for entry in catalog::log::entries(repo, old.commit)?.iter().rev() {
            let (action, reason) = (entry.action.map_or("commit", |action| action.name()), entry.rationale.as_deref().unwrap_or_default());
            writeln!(history, "- {}", crate::distribute::inert(&clean(&format!("{} {}, {action}: {}. {reason}", entry.date, entry.signer, entry.subject))))?;
        }
        let earlier = String::from_utf8_lossy(&repo.file(old.tree, "HISTORY.md")?.unwrap_or_default()).into_owned();
        files.push(("HISTORY.md".to_owned(), Some([clean(&earlier), history].join("\n").trim_start().into())));
        let trust = catalog::Trust { policy_text: clean(&old.trust.policy_text), ..old.trust.clone() };
        let mut done = Rebuilt { root: None, cleaned, pushed: false };
        if dry_run {
            return Ok(done);
        }
        repo.refuse_checked_out(&local_ref(BRANCH))?;
        let root = Draft::root("rebuild the pattern catalog", &trust, files, stamp).write(repo, &catalog::require_signer(repo)?, None)?;
        catalog::verify::verify(repo, root, None)?.problems.first().map_or(Ok(()), |problem| Err(problem.error("the rebuilt catalog")))?;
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
        (done.root, done.pushed) = (Some(root), remote.is_some());
        Ok(done)
    })
}
