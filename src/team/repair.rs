//! The two ways out of a history that cannot be used: accepting it, and starting again.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use anyhow::Result;
use serde::Serialize;

use super::combine::combine;
use super::replay::Choices;
use crate::base::error::fail;
use crate::catalog::history::descends_from;
use crate::catalog::json::{canonical, for_each_string};
use crate::catalog::log::LogEntry;
use crate::catalog::verify::{Report, Rule, file_fault};
use crate::catalog::{self, BRANCH, Draft, Ledger, Pattern, Role, Snapshot, Stamp, Trust, local_ref};
use crate::git::{Identity, Oid, Pushed};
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
pub fn repair(ledger: &Ledger, stamp: &Stamp, choices: &Choices, dry_run: bool) -> Result<Option<Repair>> {
    let repo = ledger.repo;
    ledger.exclusively(|| {
        let fetched = ledger.remote.as_ref().map(|remote| repo.fetch(remote, BRANCH)).transpose()?.flatten();
        let local = repo.find_ref(&local_ref(BRANCH))?;
        let reports = fetched
            .into_iter()
            .chain(local)
            .map(|tip| ledger.report(tip, None))
            .collect::<Result<Vec<_>>>()?;
        let holds = |tip: Oid, other: Oid| descends_from(repo, tip, other).unwrap_or(false);
        let is_mended =
            |tip: Oid| reports.iter().any(|report| report.problems.is_empty() && holds(report.tip, tip));
        let Some(report) = reports.iter().find(|report| !is_mended(report.tip)) else { return Ok(None) };
        let hopeless = report
            .problems
            .iter()
            .find(|problem| matches!(problem.rule, Rule::Root | Rule::Upgrade))
            .cloned();
        if let Some(problem) = hopeless.or(ledger.rollback(report.tip)?) {
            return Err(problem.error("no repair can accept this history; it"));
        }
        let published = ledger.state().published;
        let base = report
            .footholds
            .iter()
            .find(|foothold| published.is_some_and(|published| holds(**foothold, published)));
        let best = Snapshot::at(repo, report.last_verified.ok_or_else(|| report.problems[0].error(BRANCH))?)?;
        let base = base
            .map(|base| Snapshot::at(repo, *base))
            .transpose()?
            .filter(|base| base.trust == best.trust)
            .unwrap_or(best);
        let me = repo.identity()?;
        catalog::require_role(&base.trust, &me, Role::Admin)?;

        let (files, restored) = salvage(&base, report, &me)?;
        let mut ids = report.unproven.clone();
        let accepted = ids
            .iter()
            .map(|id| Ok(LogEntry { proven: false, ..LogEntry::of(&repo.commit(*id)?) }))
            .collect::<Result<_>>()?;
        let mut done = Repair {
            commit: None,
            last_verified: base.commit,
            accepted,
            kept: files.keys().cloned().collect(),
            restored,
        };
        if !dry_run {
            ids.sort_unstable();
            let draft = Draft::repair(base.commit, &ids, files.into_iter().collect(), stamp);
            let commit =
                draft.write_over(repo, &catalog::require_signer(repo)?, Some(report.tip), Some(base.tree))?;
            catalog::check_own(ledger, commit)?;
            ledger.advance(
                BRANCH,
                local,
                combine(ledger, local.unwrap_or(commit), commit, &[], choices)?.tip,
                "repair",
            )?;
            done.commit = Some(commit);
        }
        Ok(Some(done))
    })
}

type Files = BTreeMap<String, Option<Vec<u8>>>;

/// What a repair adds to `base`, and the paths at which it undoes the unproven tip.
///
/// Of each pattern it takes the highest valid version, from the tip or from a side that a bad merge
/// dropped. Nothing goes back or is lost.
fn salvage(base: &Snapshot, report: &Report, me: &Identity) -> Result<(Files, Vec<String>)> {
    let repo = base.repo;
    let keeps_trust =
        Snapshot::at(repo, report.tip).is_ok_and(|tip| only_removes(&base.trust, &tip.trust, me));
    let version = |bytes: Option<&Vec<u8>>| Pattern::parse(bytes?).ok().map(|pattern| pattern.version);
    let (mut files, mut restored) = (Files::new(), Vec::new());
    for source in report.footholds.iter().chain([&report.tip]) {
        let is_tip = *source == report.tip;
        // A tree that cannot even be compared gives nothing.
        let Ok(changes) = repo.changes(Some(base.tree), repo.commit(*source)?.tree) else {
            restored.push("everything".to_owned());
            continue;
        };
        for change in changes {
            let is_valid = file_fault(repo, &change)?.is_none();
            let new = change.new.filter(|_| is_valid).map(|entry| repo.blob(entry.id)).transpose()?;
            let held =
                files.get(&change.path).cloned().map_or_else(|| repo.file(base.tree, &change.path), Ok)?;
            let is_taken = match change.path.split('/').next() {
                Some("catalog") => version(new.as_ref()) > version(held.as_ref()),
                Some("reviews") => held.is_none() && new.is_some(),
                _ => is_tip && is_valid && keeps_trust && catalog::is_trust_path(&change.path),
            };
            if is_taken {
                files.insert(change.path, new);
            } else if is_tip && (new != held || !is_valid) {
                restored.push(change.path);
            }
        }
    }
    Ok((files, restored))
}

/// Unproven commits may take keys away, as a squashed removal does. They never add one, change the
/// rules, or lock out the admin who repairs.
fn only_removes(base: &Trust, tip: &Trust, me: &Identity) -> bool {
    let mut expected = base.clone();
    expected.holders.retain(|holder| tip.holders.contains(holder));
    for holder in base.holders.iter().filter(|holder| tip.keys_of(&holder.email).next().is_none()) {
        expected.set_role(&holder.email, None);
    }
    (&expected.policy, &expected.holders) == (&tip.policy, &tip.holders)
        && tip.keys_of(&me.email).next().is_some()
}

#[derive(Debug, Serialize)]
pub struct Rebuilt {
    /// `None` in a dry run.
    pub root: Option<Oid>,
    /// The files in which something was blanked.
    pub cleaned: Vec<String>,
    pub pushed: bool,
    /// The remote's tip that the new root replaces.
    pub replaces: Option<Oid>,
    /// What could not be carried over from local proposals.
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
        catalog::require_role(&old.trust, &repo.identity()?, Role::Admin)?;
        let replacing = ledger.remote.as_ref().map(|remote| repo.fetch(remote, BRANCH)).transpose()?.flatten();
        if let Some(report) = replacing.map(|theirs| ledger.report(theirs, None)).transpose()?
            && !report.last_verified.map_or(Ok(false), |theirs| descends_from(repo, old.commit, theirs))? {
                return Err(fail(
                    "the remote has decisions that a rebuild from here would lose",
                    "run `git smem sync` first, after `git smem repair` if it asks for that; or push an earlier rebuild",
                ));
        }
        let remote = ledger.remote.as_ref().filter(|_| push);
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
        let trust = Trust { policy_text: clean(&old.trust.policy_text), ..old.trust.clone() };
        let mut done = Rebuilt { root: None, cleaned, pushed: false, replaces: replacing, dropped: Vec::new() };
        if dry_run {
            return Ok(done);
        }
        repo.refuse_checked_out(&local_ref(BRANCH))?;
        let root = Draft::root("rebuild the pattern catalog", &trust, files, stamp).write(repo, &catalog::require_signer(repo)?, None)?;
        catalog::verify::verify(repo, root, None)?.require_sound("the rebuilt catalog")?;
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
        done.dropped = super::proposal::transplant(ledger, old.commit, &Choices::default())?;
        (done.root, done.pushed) = (Some(root), remote.is_some());
        Ok(done)
    })
}
