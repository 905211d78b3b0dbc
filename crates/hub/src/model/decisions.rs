//! Making the records of decisions and patterns from the verified catalog and its open proposals.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rusqlite::Connection;
use smem_base::database::{note, set_note};
use smem_base::text::one_line;
use smem_deliver::why_idle;
use smem_git::{Oid, Repo};
use smem_ledger::log::{self, LogEntry};
use smem_ledger::team::proposal;
use smem_ledger::verify::unfolded;
use smem_ledger::{Action, BRANCH, GuardChange, Ledger, PROPOSALS, Snapshot, diff, local_ref};
use smem_lessons::curate::proposed::{Proposed, ProposedRule, as_read};

use crate::records::{
    CatalogEntry, Decision, DecisionStatus, DecisionType, Held, Resolution, Review, ReviewedRule,
    Verification,
};
use crate::tables::{self, Filter};

pub(crate) const CATALOG_ROOT: &str = "catalog_root";
pub(crate) const CATALOG_TIP: &str = "catalog_tip";
pub(crate) const CATALOG_PROBLEM: &str = "catalog_problem";
pub(crate) const PROPOSAL_PROBLEMS: &str = "proposal_problems";

/// The pinned root, and where the catalog and every proposal stand, here and on the remote.
fn branches(ledger: &Ledger) -> Result<String> {
    let remote = ledger.remote.iter().map(|remote| format!("refs/remotes/{remote}/smem/"));
    let mut listing = ledger.state().root.map(|root| format!("{root}\n")).unwrap_or_default();
    for prefix in remote.chain([local_ref("smem/")]) {
        listing.extend(ledger.repo.refs_under(&prefix)?.iter().map(|(name, id)| format!("{id} {name}\n")));
    }
    Ok(listing)
}

/// Returns how many decisions changed. The rows hold only what the ledger's verified reading gives, so a
/// catalog that cannot be read leaves none.
pub(crate) fn sync(repo: &Repo, db: &Connection, offline: bool) -> Result<usize> {
    let ledger = &if offline { Ledger::new(repo)?.offline() } else { Ledger::new(repo)? };
    let (catalog, problem) = match ledger.branch_tip(BRANCH)?.map(|_| ledger.readable()).transpose() {
        Ok(None) => (None, None),
        Ok(Some((catalog, problem))) => (
            Some(catalog),
            problem.map(|bad| format!("{BRANCH} does not verify at {}: {}", bad.commit.short(), bad.cause)),
        ),
        Err(error) => (None, Some(format!("{error:#}"))),
    };
    let tip = catalog.as_ref().map(|catalog| catalog.commit.to_string());
    let basis = format!("{tip:?} {:?} {problem:?}\n{}", ledger.state().included, branches(ledger)?);
    if note(db, "branches")?.as_ref() == Some(&basis) {
        return Ok(0);
    }
    let stored = tables::list::<Decision>(db, &Filter::default())?;
    let mut stored: HashMap<_, _> =
        stored.into_iter().map(|decision| (decision.id.clone(), decision)).collect();
    let (decisions, unverified) = match &catalog {
        Some(catalog) => decisions(ledger, catalog, &mut stored)?,
        None => Default::default(),
    };
    let mut changed = stored.len();
    for id in stored.keys() {
        tables::remove::<Decision>(db, "", id)?;
    }
    for decision in &decisions {
        changed += usize::from(tables::put(db, decision)?);
    }
    let published: HashSet<_> =
        decisions.iter().filter(|decision| decision.published).map(|decision| &decision.id).collect();
    let mut gone: HashSet<_> =
        tables::digests::<CatalogEntry>(db, "")?.into_iter().map(|(id, ..)| id).collect();
    if let Some(catalog) = &catalog {
        let own = catalog.patterns()?.into_iter().map(|pattern| (pattern, None));
        let included = catalog.included()?.into_iter().map(|one| (one.pattern, Some(one.from)));
        let held = catalog.held_guards()?;
        for (pattern, included_from) in own.chain(included) {
            gone.remove(pattern.id.as_str());
            let is_included = included_from.is_some();
            let endorsements_missing =
                if is_included { 0 } else { catalog.endorsements_awaited(&pattern)? };
            let held = held.iter().find(|held| held.decision.id == pattern.id).and_then(|held| {
                Some(Held {
                    guard: held.pattern.guard()?.sentence(&held.pattern.scope.paths),
                    waiting: held.to_string(),
                })
            });
            let idle = why_idle(&pattern, endorsements_missing == 0, pattern.scope.takes_in(repo));
            let entry = CatalogEntry {
                repo_id: String::new(),
                effect: None,
                acts: None,
                idle: idle.filter(|_| held.is_none()).map(str::to_owned),
                held,
                reported_by: None,
                published: is_included || published.contains(&pattern.decision.id.to_string()),
                endorsements_missing,
                included_from,
                pattern,
            };
            tables::put(db, &entry)?;
        }
    }
    set_note(db, CATALOG_TIP, &tip.unwrap_or_default())?;
    for id in &gone {
        tables::remove::<CatalogEntry>(db, "", id)?;
    }
    set_note(db, CATALOG_ROOT, &ledger.state().root.map(|root| root.to_string()).unwrap_or_default())?;
    set_note(db, CATALOG_PROBLEM, &one_line(&problem.unwrap_or_default()))?;
    set_note(db, PROPOSAL_PROBLEMS, &unverified.join("\n"))?;
    // What an offline reading could not verify gets another try.
    set_note(db, "branches", if !offline || unverified.is_empty() { &basis } else { "" })?;
    Ok(changed)
}

/// Every decision, oldest first, and why some proposals were left out. Takes those that it finds out of `stored`.
fn decisions(
    ledger: &Ledger,
    catalog: &Snapshot,
    stored: &mut HashMap<String, Decision>,
) -> Result<(Vec<Decision>, Vec<String>)> {
    let mut entries: Vec<_> =
        log::entries(ledger.repo, catalog.commit)?.into_iter().rev().map(|entry| (entry, None)).collect();
    let mut tips = vec![catalog.commit];
    let mut unverified = Vec::new();
    let mut reviews = HashMap::new();
    for name in proposal::all_names(ledger)? {
        match verified_proposal(ledger, &name) {
            Ok(Some((found, proposed))) => {
                reviews.extend(found.decisions.last().map(|last| (last.commit, review(proposed))));
                tips.push(found.tip);
                entries.extend(found.decisions.into_iter().map(|entry| (entry, Some(name.clone()))));
            }
            Ok(None) => {}
            Err(error) => unverified.push(one_line(&format!("{PROPOSALS}{name} is left out: {error:#}"))),
        }
    }
    let history = unfolded(ledger.repo, &tips)?.history;
    let mut depths = Vec::<u64>::new();
    for place in 0..history.commits.len() {
        depths.push(history.parents(place).map(|parent| depths[parent] + 1).max().unwrap_or(0));
    }
    let published_tip = ledger.state().published.and_then(|tip| history.place(tip));
    let published = published_tip.map(|place| history.ancestry(place)).unwrap_or_default();

    let mut decisions = Vec::<Decision>::new();
    let mut seen = HashSet::new();
    let mut discussions = HashMap::<String, Vec<usize>>::new();
    for (entry, proposal) in entries.into_iter().filter(|(entry, _)| !entry.dropped) {
        // An unproven commit can claim any id, so it goes by its own.
        let id =
            entry.decision_id.clone().filter(|_| entry.proven).unwrap_or_else(|| entry.commit.to_string());
        let Some(place) = history.place(entry.commit) else { continue };
        if !seen.insert(id.clone()) {
            continue;
        }
        let known = stored.remove(&id).filter(|known| known.commit == Some(entry.commit.to_string()));
        let parent = history.commits[place].parents.first().copied();
        let base = known.map_or_else(|| describe(ledger.repo, &entry, parent), Ok)?;
        let versions = if proposal.is_some() { entry.versions(ledger.repo, parent)? } else { [None, None] };
        let is_verdict =
            matches!(entry.action, Some(Action::Promote | Action::Reject | Action::Bump | Action::Retire));
        let status = match entry.action {
            Some(Action::Discuss) if entry.proven => DecisionStatus::Open,
            _ if !is_verdict || !entry.proven => DecisionStatus::Noted,
            _ if proposal.is_some() => DecisionStatus::Open,
            _ => DecisionStatus::Resolved,
        };
        let waiting = discussions.entry(entry.pattern_id.clone().unwrap_or_default()).or_default();
        if status == DecisionStatus::Resolved {
            let rationale = entry.rationale.clone().unwrap_or_else(|| base.title.clone());
            let resolution = Resolution {
                rationale,
                decided_by: entry.signer.clone(),
                reported_by: None,
                resolved_by: Some(id.clone()),
                withdrawn: false,
            };
            for place in waiting.drain(..) {
                decisions[place].status = status;
                decisions[place].resolution = Some(resolution.clone());
            }
        } else if status == DecisionStatus::Open {
            waiting.push(decisions.len());
        }
        let is_pending = status == DecisionStatus::Open || proposal.is_some();
        decisions.push(Decision {
            id,
            status,
            decision_type: if is_pending { DecisionType::Pending } else { DecisionType::Made },
            verification: if entry.proven { Verification::Verified } else { Verification::Accepted },
            published: published.get(place) == Some(&true),
            depth: depths[place],
            proposal,
            rule: versions.map(|pattern| as_read(pattern.as_ref(), ledger.repo)),
            review: reviews.remove(&entry.commit),
            resolution: None,
            ..base
        });
    }
    Ok((decisions, unverified))
}

fn verified_proposal(ledger: &Ledger, name: &str) -> Result<Option<(proposal::Proposal, Proposed)>> {
    let Some(found) = proposal::find(ledger, name)? else { return Ok(None) };
    let proposed = Proposed::of(ledger, &found)?;
    Ok(Some((found, proposed)))
}

fn review(Proposed { rules, settings, warnings }: Proposed) -> Review {
    let rule =
        |ProposedRule { pattern, reasons, guard_change, text, others, notes, warnings }| ReviewedRule {
            name: pattern.name,
            status: pattern.status.to_string(),
            version: pattern.version.to_string(),
            reasons,
            guard_change: guard_change.map(|change| change.to_string()),
            text,
            others,
            notes,
            warnings,
        };
    let settings = settings.into_iter().flat_map(|difference| difference.fields).collect();
    Review { rules: rules.into_iter().map(rule).collect(), settings, warnings }
}

/// The part of a decision that its commit fixes for good.
fn describe(repo: &Repo, entry: &LogEntry, parent: Option<Oid>) -> Result<Decision> {
    let [before, after] = entry.versions(repo, parent)?;
    let guard_change = GuardChange::between(before.as_ref(), after.as_ref());
    // The first version is all new, and the decision's own fields stand beside the changes.
    let difference = before.as_ref().and_then(|before| diff::patterns(Some(before), after.as_ref()));
    let mut changes = difference.map(|difference| difference.other_fields()).unwrap_or_default();
    let is_default = |change: &diff::FieldChange| {
        change.field.ends_with(".placement")
            && change.old.is_none()
            && change.new == Some("instructions".into())
    };
    changes.retain(|change| {
        !change.field.starts_with("decision.") && change.field != "distribution_ready" && !is_default(change)
    });
    let is_on_settings = matches!(entry.action, Some(Action::Policy | Action::Signer));
    if let Some(parent) = parent.filter(|_| is_on_settings && entry.proven) {
        let settings = diff::catalogs(&Snapshot::at(repo, parent)?, &Snapshot::at(repo, entry.commit)?)?;
        changes = settings.into_iter().flat_map(|difference| difference.fields).collect();
    }
    Ok(Decision {
        title: entry.action.map_or(entry.subject.clone(), |action| format!("{action}: {}", entry.subject)),
        action: entry.action.map(|action| action.to_string()),
        rationale: entry.rationale.clone(),
        pattern_id: entry.pattern_id.clone(),
        pattern_version: entry.version.clone(),
        pattern_status: entry.status.clone(),
        source_key: entry.source_key.clone(),
        evidence: after.map(|pattern| pattern.provenance.evidence.0.into()),
        changes,
        guard_change: guard_change.map(|change| change.to_string()),
        signer: Some(entry.signer.clone()),
        decided_by: Some(entry.signer.clone()),
        commit: Some(entry.commit.to_string()),
        date: entry.date.clone(),
        review_mode: entry.review_mode.clone(),
        ..Decision::default()
    })
}
