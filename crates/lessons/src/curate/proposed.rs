//! What a proposal would change, as its reviewer reads it in a pull request, in `diff` and on the dashboard.

use std::collections::BTreeSet;

use anyhow::Result;
use smem_base::text::count;
use smem_deliver::{consequences, rule_text};
use smem_git::Repo;
use smem_ledger::diff::{self, Difference, FieldChange};
use smem_ledger::team::preview;
use smem_ledger::team::proposal::Proposal;
use smem_ledger::{GuardChange, Ledger, Pattern, Snapshot, Status};

use super::concerns;

const MAX_LETTERS: usize = 8;

pub struct Proposed {
    pub rules: Vec<ProposedRule>,
    /// The changes to the policy and to the signers.
    pub settings: Vec<Difference>,
    /// Sentences on what else agents would gain or lose.
    pub warnings: Vec<String>,
}

pub struct ProposedRule {
    pub pattern: Pattern,
    /// Those of its decisions, oldest first.
    pub reasons: Vec<String>,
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

/// What agents in `repo` read of a pattern.
pub fn as_read(pattern: Option<&Pattern>, repo: &Repo) -> Option<String> {
    pattern
        .filter(|pattern| pattern.status == Status::Approved && pattern.scope.takes_in(repo))
        .map(rule_text)
}

/// The changes to a pattern but those to its guard and its records, and if it `has_text` those that this shows.
fn other_changes(before: Option<&Pattern>, after: Option<&Pattern>, has_text: bool) -> Vec<FieldChange> {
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

/// A guard compares letters exactly, so one that only looks like another can switch it off unseen.
fn odd_letters(pattern: &Pattern) -> Option<String> {
    let letters: BTreeSet<_> =
        pattern.extra.get("guard")?.to_string().chars().filter(|c| !c.is_ascii()).collect();
    let named =
        Vec::from_iter(letters.iter().take(MAX_LETTERS).map(|c| format!("{c} (U+{:04X})", u32::from(*c))));
    (!named.is_empty()).then(|| format!("Its guard has letters outside ASCII: {}.", named.join(", ")))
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
            let guard_change = GuardChange::between(before.as_ref().or(included), Some(&after));
            warnings.extend(guard_change.as_ref().and_then(|_| odd_letters(&after)));
            let text = [before.as_ref(), Some(&after)].map(|pattern| as_read(pattern, ledger.repo));
            let own =
                proposal.decisions.iter().filter(|entry| entry.pattern_id.as_deref() == Some(id.as_str()));
            rules.push(ProposedRule {
                reasons: own.filter_map(|entry| entry.rationale.clone()).collect(),
                guard_change,
                others: other_changes(before.as_ref(), Some(&after), text.iter().any(Option::is_some)),
                text,
                notes: notes(&after),
                warnings,
                pattern: after,
            });
        }
        let mut settings = diff::catalogs(&base, &proposed)?;
        settings.retain(|difference| difference.new_version.is_none());

        // The catalog may have gained rules and endorsements since the proposal began.
        let now = ledger.readable()?.0;
        let merged = (now.commit != base.commit).then(|| preview(&now, proposed.commit)).flatten();
        let (before, after) = merged.as_ref().map_or((&base, &proposed), |merged| (&now, merged));
        let clauses = consequences(before, after, |pattern| format!("{:?}", pattern.name))?;
        let warnings = clauses.iter().map(|clause| format!("Once this is merged, {clause}.")).collect();
        Ok(Self { rules, settings, warnings })
    }
}
