//! The edit that most sessions made to clear one diagnostic.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use smem_base::redact::without_values;
use smem_ledger::ChangeKind;

use super::change::Edit;
use super::edits::tokens;
use super::general::message;
use super::votes::{Case, Vote, commonest, sessions_of};

/// Comparing every edit with every other is kept to this many.
const MAX_COMPARED: usize = 200;

/// One real edit, or a way of marking an exception.
pub(super) struct SharedEdit {
    pub sentence: String,
    /// How many sessions made one like it.
    pub sessions: usize,
}

fn cases<'a>(votes: &[Vote<'a>]) -> impl Iterator<Item = Case<'a>> {
    votes.iter().filter(|vote| vote.kind == ChangeKind::Edit).flat_map(|vote| vote.cases.iter().copied())
}

/// What an edit brings in, or else what it takes out.
fn essence<'a>(edit: Edit<'a>) -> Option<BTreeSet<&'a str>> {
    let (old, new) = match edit {
        Edit::Added(line) => (BTreeSet::new(), tokens(line)),
        Edit::Removed(line) => (tokens(line), BTreeSet::new()),
        Edit::Replaced(from, to) => (tokens(from), tokens(to)),
        Edit::Suppressed(_) => return None,
    };
    [&new - &old, &old - &new].into_iter().find(|words| !words.is_empty())
}

/// The edit that is most like those of other sessions. One session's is enough if it replaced the
/// very line that was flagged.
pub(super) fn example(votes: &[Vote]) -> Option<SharedEdit> {
    let edits = cases(votes).filter_map(|case| Some((case, essence(case.change.edit()?)?)));
    let edits: Vec<_> = edits.take(MAX_COMPARED).collect();
    // Names differ from one edit to the next, so only the words that recur are compared.
    let recurs = |word: &&str| {
        sessions_of(edits.iter().filter(|(_, words)| words.contains(word)).map(|(case, _)| case)) > 1
    };
    let cores: Vec<BTreeSet<_>> =
        edits.iter().map(|(_, words)| words.iter().copied().filter(recurs).collect()).collect();
    let support = |at: usize| {
        let is_alike = |other: &usize| {
            let (shared, all) = ((&cores[at] & &cores[*other]).len(), (&cores[at] | &cores[*other]).len());
            *other == at || 2 * shared >= all && 3 * shared >= edits[at].1.len() && shared > 0
        };
        sessions_of((0..edits.len()).filter(is_alike).map(|other| &edits[other].0))
    };
    let ranked = edits.iter().enumerate().map(|(at, (case, _))| (support(at), case));
    let edited = sessions_of(edits.iter().map(|(case, _)| case));
    let is_believed = |(sessions, case): &(usize, &Case)| {
        *sessions > 1 && 3 * sessions >= edited || case.change.is_exact && edited < 4
    };
    let worth = |(sessions, case): &(usize, &Case)| {
        let (change, said) = (case.change, tokens(message(&case.failure.cause.line)));
        let has_its_names = tokens(&change.spelled).iter().any(|word| word.len() > 5 && said.contains(word));
        let points = 2 * sessions + 3 * usize::from(change.is_exact) + 2 * usize::from(has_its_names);
        (points, Reverse((change.spelled.len(), change.clone())))
    };
    let (sessions, Case { change, .. }) = ranked.filter(is_believed).max_by_key(worth)?;
    let sentence = match change.edit()? {
        Edit::Replaced(from, to) => format!("`{from}` becomes `{to}`"),
        Edit::Removed(line) => format!("remove `{line}`"),
        _ => format!("add `{}`", change.spelled),
    };
    Some(SharedEdit { sentence: without_values(&sentence), sessions })
}

/// How the project marks an exception, if its sessions often did.
pub(super) fn exception(votes: &[Vote]) -> Option<SharedEdit> {
    let marked = || cases(votes).filter(|case| case.change.is_suppression());
    let (marker, _) = commonest(marked().map(|case| &case.change.spelled))?;
    let sessions = sessions_of(&Vec::from_iter(marked().filter(|case| case.change.spelled == *marker)));
    let sentence = format!("Mark a deliberate exception with `{marker}` and a reason.");
    (sessions > 1 && 5 * sessions >= sessions_of(&Vec::from_iter(cases(votes))))
        .then_some(SharedEdit { sentence, sessions })
}

/// The one file that sessions updated, where the failure names none.
pub(super) fn file<'a>(votes: &[Vote<'a>]) -> Option<(&'a str, usize)> {
    let mut named = votes.iter().filter(|vote| vote.kind == ChangeKind::Edit && !vote.change().to.is_empty());
    named.find(|vote| vote.sessions.len() > 1).map(|vote| (&*vote.change().to, vote.sessions.len()))
}
