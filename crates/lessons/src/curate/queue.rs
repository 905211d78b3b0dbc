//! What a review has to ask about, so that nobody is asked the same thing twice.

use std::collections::HashSet;

use anyhow::Result;
use smem_ledger::{Decider, Gate, Pattern, Snapshot, Status};

use super::bloat::{KnownRules, low_value};
use super::decide::{self, Signoff, Subject, is_news};
use super::index::{PatternIndex, has_grown};
use super::outcome::{ReviewOutcome, Reviewed};
use super::safety::concerns;
use super::unattended::{Adoption, adoption};
use crate::detect::Candidate;

/// Why something is in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    New,
    Discussing,
    /// Provisional, and now past the distribution bar.
    Ready,
    /// Rejected, and its evidence has since changed materially.
    Resurfaced,
    /// Approved, and a guard is on offer for it.
    Guardable,
    /// Promoted, with much more evidence now. That is worth recording, but not a question.
    Stronger,
}

pub struct Item {
    pub subject: Subject,
    pub standing: Standing,
    pub old: Option<Pattern>,
    /// What approving it would write.
    pub pattern: Pattern,
}

pub struct Queue {
    /// Cross-flavor first, then by score.
    pub items: Vec<Item>,
    /// Patterns that candidates belong to, and about which there is nothing to ask.
    pub settled: Vec<Pattern>,
    pub known: KnownRules,
    pub gate: Gate,
    /// Whether guards were asked for.
    pub with_guards: bool,
}

fn standing(old: Option<&Pattern>, new: &Pattern, gate: &Gate) -> Option<Standing> {
    let Some(old) = old else { return Some(Standing::New) };
    match old.status {
        Status::Discussing => Some(Standing::Discussing),
        Status::Rejected => has_grown(old.evidence(), new.evidence()).then_some(Standing::Resurfaced),
        Status::Retired => None,
        Status::Provisional if gate.status(new) == Status::Approved => Some(Standing::Ready),
        Status::Provisional | Status::Approved => is_news(old, new, gate).then_some(Standing::Stronger),
    }
}

impl Queue {
    /// `with_open` adds the discussions and newly ready patterns for which no candidate is at hand,
    /// and `with_guards` the approved patterns that could gain a guard.
    pub fn new(
        catalog: &Snapshot,
        candidates: &[Candidate],
        with_open: bool,
        with_guards: bool,
    ) -> Result<Self> {
        let (index, gate) = (PatternIndex::new(catalog.patterns()?), catalog.policy().curate.gate.clone());
        // Agents have these already.
        let included = PatternIndex::new(catalog.included()?.into_iter().map(|one| one.pattern).collect());
        let mut by_evidence: Vec<_> = candidates
            .iter()
            .filter(|candidate| included.owner(candidate).is_none() || index.owner(candidate).is_some())
            .collect();
        by_evidence.sort_by_key(|candidate| std::cmp::Reverse(candidate.frequency));
        let of_candidates =
            by_evidence.into_iter().map(|candidate| (Subject::of(&index, candidate), index.owner(candidate)));
        let is_folded: HashSet<_> =
            index.patterns.iter().flat_map(|pattern| &pattern.provenance.aliases).collect();
        let open = index
            .patterns
            .iter()
            .filter(|pattern| with_open && !is_folded.contains(&pattern.provenance.source_key));
        let of_patterns =
            open.map(|pattern| (Subject { id: pattern.id.clone(), candidate: None }, Some(pattern)));

        let (mut items, mut settled, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (subject, old) in
            of_candidates.chain(of_patterns).filter(|(subject, _)| seen.insert(subject.id.clone()))
        {
            let pattern = subject.pattern(old, &gate)?;
            let is_approved = old.is_some_and(|old| old.status == Status::Approved);
            let is_guardable = with_guards && is_approved && subject.offered_guard(&pattern).is_some();
            match if is_guardable { Some(Standing::Guardable) } else { standing(old, &pattern, &gate) } {
                Some(standing) => items.push(Item { subject, standing, old: old.cloned(), pattern }),
                None => settled.extend(old.filter(|_| subject.candidate.is_some()).cloned()),
            }
        }
        items.sort_by(|a, b| {
            let (a, b) = (a.pattern.evidence(), b.pattern.evidence());
            b.cross_flavor().cmp(&a.cross_flavor()).then(b.score().total_cmp(&a.score()))
        });
        Ok(Self {
            items,
            settled,
            known: KnownRules::new(index.patterns.iter(), catalog.repo.workdir()),
            gate,
            with_guards,
        })
    }

    /// An outcome that holds what was settled before the review began.
    pub fn outcome(&self, dry_run: bool) -> ReviewOutcome {
        ReviewOutcome {
            unchanged: self.settled.iter().map(|pattern| Reviewed::of(pattern, Vec::new())).collect(),
            dry_run,
            ..ReviewOutcome::default()
        }
    }
}

/// Approves what passes the promotion bar and raises no concern. The rest stays undecided.
/// `outcome` holds what was done even if a later decision fails.
pub fn auto_approve(
    decider: &Decider,
    mut queue: Queue,
    signoff: &Signoff,
    outcome: &mut ReviewOutcome,
) -> Result<()> {
    let before = decider.catalog()?;
    let held = before.held_guards()?;
    for item in std::mem::take(&mut queue.items) {
        let pattern = &item.pattern;
        let short = queue.gate.below_promotion(pattern.evidence());
        let needs = |missing: Vec<smem_ledger::Shortfall>| {
            missing.into_iter().map(|missing| format!("needs {}", missing.needs))
        };
        if !short.is_empty() && (!pattern.is_manual() || item.standing == Standing::New) {
            outcome.undecided.push(Reviewed::of(pattern, needs(short).collect()));
            continue;
        }
        let duplicates =
            if item.standing == Standing::New { queue.known.duplicates(pattern) } else { Vec::new() };
        let mut holds: Vec<_> = duplicates
            .iter()
            .filter(|duplicate| duplicate.certain)
            .map(|duplicate| format!("repeats {}", duplicate.place))
            .collect();
        match item.standing {
            // Signing it anew would let the reviewer who made that decision endorse it.
            _ if held.iter().any(|one| one.decision.id == pattern.id) => {
                holds.push("has a decision on its guard that waits for endorsement".to_owned())
            }
            Standing::Discussing => holds.push("is under discussion".to_owned()),
            Standing::Resurfaced => holds.push("was rejected, and has much more evidence now".to_owned()),
            Standing::Ready if before.has_open_comment(&pattern.id)? => {
                holds.push("has a comment that nobody has answered".to_owned())
            }
            // Recording more evidence would void the endorsements, or close the comment.
            Standing::Stronger | Standing::Guardable
                if item
                    .old
                    .as_ref()
                    .map_or(Ok(false), |old| before.endorsers(old).map(|all| !all.is_empty()))?
                    || before.has_open_comment(&pattern.id)? =>
            {
                outcome.unchanged.push(Reviewed::of(pattern, Vec::new()));
                continue;
            }
            _ => {}
        }
        // Words that a signer has already promoted need no second reading.
        if item.old.as_ref().is_none_or(|old| old.resolutions != pattern.resolutions) {
            holds.extend(concerns(pattern).into_iter().map(|concern| format!("carries {concern}")));
        }
        let fix = item.subject.candidate.as_ref().and_then(|candidate| candidate.fix.as_ref());
        holds.extend(fix.filter(|fix| fix.wording == "agent").map(|_| "is an agent's claim".to_owned()));
        if !holds.is_empty() {
            outcome.held.push(Reviewed::of(pattern, holds));
            continue;
        }
        let offered = item.subject.offered_guard(pattern).filter(|_| queue.with_guards);
        let Adoption { guard, objection } = offered.map(adoption).unwrap_or_default();
        let adopt = |pattern: &mut Pattern| guard.iter().for_each(|guard| pattern.set_guard(Some(guard)));
        let promote = |catalog: &Snapshot| {
            // Someone may have decided since the queue was made, and no machine overrules them.
            let is_as_seen = catalog.pattern(&item.subject.id)?.map(|now| now.decision.id)
                == item.old.as_ref().map(|old| old.decision.id.clone());
            if is_as_seen { decide::promote(catalog, &item.subject, adopt, signoff) } else { Ok(None) }
        };
        let decided = decider.decide(promote)?;
        let mut notes: Vec<_> = needs(queue.gate.below_distribution(pattern)).collect();
        notes.extend(guard.as_ref().map(|guard| format!("its guard {guard}")));
        let left = if guard.is_some() { "a guard that gives the fix" } else { "its guard" };
        notes.extend(objection.map(|why| format!("{left} is left for a person, as {why}")));
        outcome.guards_left.extend(objection.map(|_| pattern.provenance.source_key.clone()));
        notes.extend(duplicates.iter().map(|duplicate| format!("resembles {}", duplicate.place)));
        notes.extend(
            low_value(pattern, &queue.gate)
                .into_iter()
                .filter(|_| !pattern.resolutions.is_empty())
                .map(str::to_owned),
        );
        outcome.record(decided.as_ref(), pattern, notes);
        queue.known.add(pattern);
    }
    Ok(())
}
