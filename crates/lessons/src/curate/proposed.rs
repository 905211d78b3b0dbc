//! What a proposal would change, as its reviewer reads it in a pull request, in `diff` and on the dashboard.

use anyhow::Result;
use smem_base::text::count;
use smem_deliver::rule_text;
use smem_ledger::diff::{self, Difference, FieldChange};
use smem_ledger::team::proposal::Proposal;
use smem_ledger::{GuardChange, Ledger, Pattern, Snapshot, Status};

use super::concerns;

/// How many of the rules that agents would lose are named.
const NAMED: usize = 3;

pub struct Proposed {
    pub rules: Vec<ProposedRule>,
    /// The changes to the policy and to the signers.
    pub settings: Vec<Difference>,
    /// Which other rules agents would lose by those.
    pub loss: Option<String>,
}

pub struct ProposedRule {
    pub pattern: Pattern,
    pub guard_change: Option<GuardChange>,
    /// What agents read before and after.
    pub text: [Option<String>; 2],
    /// The changes that neither the text nor the guard shows.
    pub others: Vec<FieldChange>,
    /// Sentences on its evidence, and on what its guard would have done.
    pub notes: Vec<String>,
    /// Sentences on what a reviewer might not expect.
    pub warnings: Vec<String>,
}

/// What agents read of a pattern.
pub fn as_read(pattern: Option<&Pattern>) -> Option<String> {
    pattern.filter(|pattern| pattern.status == Status::Approved).map(rule_text)
}

/// The changes to a pattern but those to its guard, its records, and what its text for agents shows.
pub fn other_changes(before: Option<&Pattern>, after: Option<&Pattern>) -> Vec<FieldChange> {
    let has_text = as_read(before).is_some() || as_read(after).is_some();
    let is_told = |FieldChange { field, old, new }: &FieldChange| {
        let is_under = |starts: &[&str]| starts.iter().any(|start| field.starts_with(start));
        let is_new = |value: &str| old.is_none() && new.as_ref().is_some_and(|new| new == value);
        let is_in_text = is_under(&["name", "scope.paths", "scope.flavors", "scope.domains"])
            || field.starts_with("resolutions") && !field.ends_with(".detail");
        is_under(&[
            "decision.",
            "provenance.evidence.",
            "provenance.source_key",
            "distribution_ready",
            "status",
        ]) || has_text && is_in_text
            || field == "polarity" && old.is_none()
            || field == "problem" && after.is_some_and(|after| is_new(&after.name))
            || field.ends_with(".placement") && is_new("instructions")
    };
    let all = diff::patterns(before, after).map(|difference| difference.other_fields()).unwrap_or_default();
    all.into_iter().filter(|change| !is_told(change)).collect()
}

fn notes(pattern: &Pattern) -> Vec<String> {
    let evidence = pattern.evidence();
    let seen = match evidence.frequency() {
        0 => "It has no evidence from sessions.".to_owned(),
        times => format!(
            "Seen {} in {} ({}), at a cost of {} tokens.",
            count(times, "time"),
            count(evidence.sessions(), "session"),
            Vec::from_iter(evidence.flavors()).join(", "),
            evidence.cost_impact()
        ),
    };
    let reader = evidence.0.get("fix").and_then(|fix| fix["read_by"].as_str());
    let reader = reader.map(|reader| format!("The evidence was read by {reader}."));
    let backtest =
        pattern.guard().and_then(|guard| guard.record()).map(|record| format!("Its guard {record}."));
    [seen].into_iter().chain(reader).chain(backtest).collect()
}

/// The rules that agents have in `now`, that the proposal leaves as they are, and that would lack endorsements.
fn loss(now: &Snapshot, proposed: &Snapshot, rules: &[ProposedRule]) -> Result<Option<String>> {
    let mut lost = Vec::new();
    for pattern in now.in_force()? {
        let judge = if proposed.pattern(&pattern.id)?.as_ref() == Some(&pattern) { proposed } else { now };
        let lacks = (judge.endorsers(&pattern)?.len() as u64) < proposed.policy().review.endorsements;
        if lacks && rules.iter().all(|rule| rule.pattern.id != pattern.id) {
            lost.push(format!("{:?}", pattern.name));
        }
    }
    let rules = count(lost.len(), "rule");
    let more = if lost.len() > NAMED { format!(" and {} more", lost.len() - NAMED) } else { String::new() };
    lost.truncate(NAMED);
    let names = lost.join(", ");
    Ok((!lost.is_empty()).then(|| {
        format!("Once this is merged, agents lose {rules} for lack of endorsements: {names}{more}.")
    }))
}

impl Proposed {
    pub fn of(ledger: &Ledger, proposal: &Proposal) -> Result<Self> {
        let base = Snapshot::at(ledger.repo, proposal.base)?;
        let proposed = ledger.proposal(&proposal.name)?;
        let held = proposed.held_guards()?;
        let mut rules = Vec::new();
        for id in diff::changed_ids(&base, &proposed)? {
            let Some(after) = proposed.pattern(&id)? else { continue };
            let before = base.pattern(&id)?;
            let held = Vec::from_iter(held.iter().filter(|held| held.decision.id == id));
            let mut warnings = Vec::new();
            let concerns = concerns(&after);
            if !concerns.is_empty() && after.status.is_promoted() {
                warnings.push(format!("Read with care: it carries {}.", concerns.join(" and ")));
            }
            if let missing @ 1.. = proposed.endorsements_awaited(&after)? {
                warnings.push(format!(
                    "No agent gets this version until it has {}.",
                    count(missing, "more endorsement")
                ));
            }
            for held in &held {
                let missing = count(held.missing, "more endorsement");
                warnings
                    .push(format!("The guard of `{}` still acts until this has {missing}.", held.pattern.id));
            }
            // A decision on an included rule has no earlier version here.
            let included = held.first().map(|held| &held.pattern);
            rules.push(ProposedRule {
                guard_change: GuardChange::between(before.as_ref().or(included), Some(&after)),
                text: [before.as_ref(), Some(&after)].map(as_read),
                others: other_changes(before.as_ref(), Some(&after)),
                notes: notes(&after),
                warnings,
                pattern: after,
            });
        }
        let mut settings = diff::catalogs(&base, &proposed)?;
        settings.retain(|difference| difference.new_version.is_none());
        let loss = if settings.is_empty() { None } else { loss(&ledger.readable()?.0, &proposed, &rules)? };
        Ok(Self { rules, settings, loss })
    }
}
