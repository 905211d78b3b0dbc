//! The changes after which a cause was gone, and which of them sessions have shown to work.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use smem_ledger::ChangeKind;

use super::change::Change;
use super::findings::Failure;
use super::recovery::Recovery;
use super::tally::Transcript;
use super::vocabulary::is_harmful;

/// A failure, and the transcript that it is in.
pub(super) type Hit<'a> = (&'a Transcript, &'a Failure);

pub(super) fn sessions<'a: 'h, 'h>(hits: impl IntoIterator<Item = &'h Hit<'a>>) -> usize {
    hits.into_iter().map(|(transcript, _)| &transcript.session).collect::<BTreeSet<_>>().len()
}

/// The value that most items have; the smallest, where several tie.
pub(super) fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count)
}

/// One time that a change was made and the cause was gone.
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub session: &'a str,
    pub failure: &'a Failure,
    pub recovery: &'a Recovery,
    pub change: &'a Change,
}

pub(super) fn sessions_of<'a: 'c, 'c>(cases: impl IntoIterator<Item = &'c Case<'a>>) -> usize {
    cases.into_iter().map(|case| case.session).collect::<BTreeSet<_>>().len()
}

/// One change, and everything that speaks for it.
pub(super) struct Vote<'a> {
    pub cases: Vec<Case<'a>>,
    /// In how many sessions no edit came with it, so that it was a fair trial.
    pub trials: usize,
    /// How often it was made, and the cause stayed.
    in_vain: usize,
}

impl<'a> Vote<'a> {
    pub fn change(&self) -> &'a Change {
        self.cases[0].change
    }

    /// Whether two sessions tried it fairly, it helped more often than not, and it may be given as a rule.
    pub fn works(&self) -> bool {
        let is_safe = |case: &Case| {
            let program = if case.change.kind == ChangeKind::Prepare {
                ""
            } else {
                case.failure.cause.value("program")
            };
            !is_harmful(&format!("{program} {}", case.change.text()))
        };
        self.change().kind < ChangeKind::Edit
            && self.trials > 1
            && self.in_vain < self.cases.len()
            && self.cases.iter().any(|case| !case.recovery.failed_later)
            && self.cases.iter().all(is_safe)
    }
}

/// Every change that cleared the cause, the most often tried first.
pub(super) fn votes<'a>(hits: &[Hit<'a>]) -> Vec<Vote<'a>> {
    let (mut cleared, mut in_vain) = (BTreeMap::<_, Vec<Case>>::new(), BTreeMap::<_, usize>::new());
    for (Transcript { session, .. }, failure) in hits {
        if let Some(recovery) = &failure.recovery {
            for change in &recovery.changes {
                cleared.entry(change.identity()).or_default().push(Case {
                    session,
                    failure,
                    recovery,
                    change,
                });
            }
        }
        failure.in_vain.iter().for_each(|change| *in_vain.entry(change.identity()).or_default() += 1);
    }
    let vote = |(identity, cases): (_, Vec<Case<'a>>)| Vote {
        trials: sessions_of(cases.iter().filter(|case| !case.recovery.after_edits)),
        in_vain: in_vain.get(&identity).copied().unwrap_or(0),
        cases,
    };
    let mut votes: Vec<_> = cleared.into_iter().map(vote).collect();
    votes.sort_by_key(|vote| Reverse(vote.trials));
    votes
}

/// The change by which most of the sessions that got past a cause did so. A cause that went away by itself as often
/// has none.
pub(super) fn shared<'v, 'a>(hits: &[Hit], votes: &'v [Vote<'a>]) -> Option<&'v Vote<'a>> {
    let recovered = sessions(hits.iter().filter(|(_, failure)| failure.recovery.is_some()));
    let by_itself =
        votes.iter().find(|vote| vote.change().kind == ChangeKind::Retry).map_or(0, |vote| vote.trials);
    votes
        .iter()
        .find(|vote| vote.works())
        .filter(|best| 2 * sessions_of(&best.cases) > recovered && best.trials > by_itself)
}
