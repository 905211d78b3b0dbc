//! The changes after which a cause was gone, ranked by how much likelier success is with each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use smem_base::redact::for_sharing;
use smem_ledger::ChangeKind;

use super::change::Change;
use super::findings::Failure;
use super::tally::Transcript;
use super::vocabulary::is_mending;

/// A change must raise the chance of success by this much over trying again as it was.
const MIN_LIFT: f64 = 0.25;

/// A failure, and the transcript that it is in.
pub(super) type Hit<'a> = (&'a Transcript, &'a Failure);

pub(super) fn sessions<'a, 'h>(hits: impl IntoIterator<Item = &'h Hit<'a>>) -> usize
where
    'a: 'h,
{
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
    pub change: &'a Change,
}

impl Case<'_> {
    /// Whether the attempt passed as a whole.
    pub fn passed(&self) -> bool {
        self.failure.recovery.as_ref().is_some_and(|recovery| !recovery.failed_later)
    }

    /// Whether the failure's own line names what changed.
    pub fn is_named(&self) -> bool {
        let cause = &self.failure.cause;
        let is_blamed = cause
            .blamed
            .as_ref()
            .is_some_and(|blamed| self.change.from.split(' ').any(|word| word == blamed.word));
        is_blamed
            || [&self.change.from, &self.change.to]
                .iter()
                .any(|word| word.len() > 3 && cause.line.contains(&**word))
    }
}

pub(super) fn sessions_of<'a, 'c>(cases: impl IntoIterator<Item = &'c Case<'a>>) -> usize
where
    'a: 'c,
{
    cases.into_iter().map(|case| case.session).collect::<BTreeSet<_>>().len()
}

/// One change, and everything that speaks for it.
pub(super) struct Vote<'a> {
    pub kind: ChangeKind,
    pub cases: Vec<Case<'a>>,
    pub sessions: BTreeSet<&'a str>,
    /// In how many sessions no edit came with it, so that it was a fair trial.
    pub trials: usize,
    /// How much likelier success is with it than with the same call again, from 0 to 1.
    lift: f64,
}

impl<'a> Vote<'a> {
    pub fn change(&self) -> &'a Change {
        self.cases[0].change
    }

    /// Whether it is shown to work: by two fair trials, or by one in which nothing else changed.
    pub fn works(&self) -> bool {
        let is_clear = |case: &Case| {
            let recovery = case.failure.recovery.as_ref();
            let is_alone =
                recovery.is_some_and(|recovery| recovery.changes.len() == 1 && !recovery.after_edits);
            // Anything can be run between two attempts, and any argument can change with the job.
            let is_aimed = match self.kind {
                ChangeKind::Sandbox | ChangeKind::Env | ChangeKind::Launcher | ChangeKind::Quote => true,
                ChangeKind::Prepare => is_mending(&case.change.to),
                _ => false,
            };
            case.is_named() && self.kind != ChangeKind::Add || is_alone && is_aimed
        };
        self.kind != ChangeKind::Edit
            && self.lift >= MIN_LIFT
            && self.cases.iter().any(Case::passed)
            && (self.trials > 1 || self.cases.iter().any(is_clear))
    }

    /// An expression for the form of command that this change did away with, if the failure's own
    /// line blamed that very program or flag. Then the form fails wherever it is used.
    pub fn failing_form(&self) -> Option<String> {
        let change = self.change();
        let is_blamed = self.cases.iter().all(|case| case.failure.cause.line.contains(&change.from));
        let goal = self.cases[0].failure.cause.values.get("command");
        let goal =
            regex::escape(goal.filter(|_| is_blamed && self.sessions.len() > 1 && change.from.len() > 1)?);
        let (from, start) = (regex::escape(&change.from), r"(?:^|[;&|(]\s*)");
        let form = match self.kind {
            ChangeKind::Program => format!(r"{start}{from}(?:\s|$)"),
            ChangeKind::Swap | ChangeKind::Drop if change.from.starts_with('-') => {
                format!(r"{start}{goal}\s(?:[^;&|]*\s)?{from}(?:[\s=]|$)")
            }
            _ => return None,
        };
        Some(form).filter(|form| for_sharing(form) == *form)
    }
}

/// Every change that cleared the cause, the best first.
pub(super) fn votes<'a>(hits: &[Hit<'a>]) -> Vec<Vote<'a>> {
    let (mut cleared, mut in_vain) = (BTreeMap::<_, Vec<Case>>::new(), BTreeMap::<_, usize>::new());
    for (transcript, failure) in hits {
        for change in failure.recovery.iter().flat_map(|recovery| &recovery.changes) {
            cleared.entry(change.identity()).or_default().push(Case {
                session: &transcript.session,
                failure,
                change,
            });
        }
        failure.in_vain.iter().for_each(|change| *in_vain.entry(change.identity()).or_default() += 1);
    }
    // Half a failure is assumed of each, so that a single success does not count as certainty.
    let rate = |identity| {
        let successes = cleared.get(&identity).map_or(0, Vec::len) as f64;
        successes / (successes + in_vain.get(&identity).copied().unwrap_or(0) as f64 + 0.5)
    };
    let retry = (ChangeKind::Retry, "", "");
    let retries = cleared.get(&retry).map_or(0, Vec::len);
    let vote = |(identity, cases): (&(ChangeKind, &'a str, &'a str), &Vec<Case<'a>>)| {
        let is_fair =
            |case: &&Case| case.failure.recovery.as_ref().is_some_and(|recovery| !recovery.after_edits);
        // That a retry passed now and then says little against a change that passed far more often.
        let by_itself = if *identity == retry || 3 * retries < cases.len() { 0.0 } else { rate(retry) };
        Vote {
            kind: identity.0,
            sessions: cases.iter().map(|case| case.session).collect(),
            trials: sessions_of(cases.iter().filter(is_fair)),
            lift: (rate(*identity) - by_itself).max(0.0),
            cases: cases.clone(),
        }
    };
    let mut votes: Vec<_> = cleared.iter().map(vote).collect();
    votes.sort_by_cached_key(|vote| {
        let worth = (vote.trials + vote.sessions.len()) as f64 * vote.lift;
        // One session's replacement for a flag may be its own whim; that the flag had to go is certain.
        (
            Reverse((worth * 100.0) as u64),
            vote.kind == ChangeKind::Swap && vote.sessions.len() == 1,
            vote.kind,
        )
    });
    votes
}

/// The change by which sessions cleared a cause in one way, other than by editing.
pub(super) fn shared<'v, 'a>(hits: &[Hit], votes: &'v [Vote<'a>]) -> Option<&'v Vote<'a>> {
    let recovered = sessions(hits.iter().filter(|(_, failure)| failure.recovery.is_some()));
    votes.iter().find(|vote| vote.works()).filter(|best| {
        let least = if best.kind == ChangeKind::Retry { 3 } else { 2 };
        best.trials >= least
            && 2 * best.sessions.len() >= recovered
            && 4 * best.sessions.len() >= sessions(hits)
    })
}
