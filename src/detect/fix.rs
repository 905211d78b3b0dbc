//! Choosing the fix that sessions share, and putting it in one instruction. No fix is better than
//! a wrong one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::candidate::Fix;
use super::change::{Change, ChangeKind, Edit};
use super::findings::Failure;
use super::general::{split_position, template};
use super::placeholders::{Values, fill};
use super::rules::CauseRule;
use super::tally::Witness;
use crate::base::expressions::compile;
use crate::base::markdown::code_spans;
use crate::redact::{BLANK, for_sharing, without_values};

/// A failure, and the transcript that it is in.
pub(super) type Hit<'a> = (&'a Witness, &'a Failure);

/// One change, and everything that speaks for it.
pub(super) struct Vote<'a> {
    pub kind: ChangeKind,
    pub sessions: BTreeSet<&'a str>,
    /// The sessions that did more than tell a linter to be quiet.
    mended_in: BTreeSet<&'a str>,
    cases: Vec<(&'a Failure, &'a Change)>,
    /// In some session it was the only change, or the failure's own line names it.
    is_clear: bool,
    is_named: bool,
}

/// The value that most items have; the smallest, where several tie.
pub(super) fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count)
}

impl Vote<'_> {
    /// An expression for the form of command that this change did away with, if the failure's own
    /// line blamed that very program or flag. Then the form fails wherever it is used.
    pub fn failing_form(&self) -> Option<String> {
        let (failure, change) = self.cases[0];
        let (from, is_blamed) = (
            regex::escape(&change.from),
            self.cases.iter().all(|(failure, _)| failure.cause.line.contains(&change.from)),
        );
        let goal = regex::escape(
            failure
                .cause
                .values
                .get("command")
                .filter(|_| is_blamed && self.sessions.len() > 1 && change.from.len() > 1)?,
        );
        let start = r"(?:^|[;&|(]\s*)";
        let form = match self.kind {
            ChangeKind::Program => format!(r"{start}{from}(?:\s|$)"),
            ChangeKind::Swap | ChangeKind::Drop if change.from.starts_with('-') => {
                format!(r"{start}{goal}\s(?:[^;&|]*\s)?{from}(?:[\s=]|$)")
            }
            _ => return None,
        };
        Some(form).filter(|form| for_sharing(form) == *form)
    }

    /// The programs whose failures this cleared.
    pub fn programs(&self) -> BTreeSet<Option<&String>> {
        self.cases.iter().map(|(failure, _)| failure.cause.values.get("program")).collect()
    }
}

/// Every change that cleared the cause, the best supported first.
pub(super) fn votes<'a>(hits: &[Hit<'a>]) -> Vec<Vote<'a>> {
    let mut votes = BTreeMap::new();
    for (witness, failure) in hits {
        let changes = failure.recovery.as_ref().map_or(&[][..], |recovery| &recovery.changes);
        for change in
            changes.iter().filter(|change| !(change.kind == ChangeKind::Edit && failure.cause.routine))
        {
            let key = (if change.kind == ChangeKind::Edit { "" } else { &*change.from }, &*change.to);
            let blank = || Vote {
                kind: change.kind,
                sessions: BTreeSet::new(),
                mended_in: BTreeSet::new(),
                cases: Vec::new(),
                is_clear: false,
                is_named: false,
            };
            let vote = votes.entry((change.kind, key)).or_insert_with(blank);
            let is_named =
                [key.0, key.1].iter().any(|word| word.len() > 1 && failure.cause.line.contains(word));
            vote.is_clear |= changes.len() == 1 || is_named;
            vote.is_named |= is_named;
            vote.sessions.insert(&witness.session);
            vote.mended_in.extend((!change.is_suppression()).then_some(witness.session.as_str()));
            vote.cases.push((failure, change));
        }
    }
    let mut votes: Vec<_> = votes.into_values().collect();
    // One session's replacement for a flag may be its own whim; that the flag had to go is certain.
    votes.sort_by_key(|vote| {
        (Reverse(vote.sessions.len()), vote.kind == ChangeKind::Swap && vote.sessions.len() == 1, vote.kind)
    });
    votes
}

/// The fix for a group of failures with one cause, from the sessions or else from the rule.
pub(super) fn choose(hits: &[Hit], votes: &[Vote], rule: Option<&CauseRule>, values: &Values) -> Option<Fix> {
    let advice = rule.and_then(|rule| rule.advice_for(values));
    let is_lint = hits[0].1.cause.is_lint();
    let believable = |vote: &&Vote| match vote.kind {
        ChangeKind::Retry => false,
        ChangeKind::Swap if vote.cases[0].1.for_sharing().is_elided() => false,
        ChangeKind::Edit => rule.is_none() || is_lint,
        // Anything can be run between two attempts, so one session is not enough to show these.
        ChangeKind::Prepare | ChangeKind::Directory => vote.sessions.len() > 1 || vote.is_named,
        _ => vote.sessions.len() > 1 || vote.is_clear && !is_lint,
    };
    let best = votes.iter().find(believable);
    let fix = |kind: &str, summary: String, sessions: usize, wording: &str| Fix {
        kind: kind.to_owned(),
        summary,
        verified_sessions: sessions as u64,
        wording: wording.to_owned(),
    };

    // A rule that names its kind of fix gives way only to a change that was enough by itself.
    let is_specific = advice.is_some() && rule.is_some_and(|rule| !rule.fixed_by.is_empty());
    let best = best.filter(|best| !is_specific || best.is_clear && best.sessions.len() > 1);
    // A rule's advice is verified by the sessions that did what it says.
    let confirming = rule.map(|rule| confirming(votes, rule)).unwrap_or_default();
    let confirmed = confirming.iter().flat_map(|vote| &vote.mended_in).collect::<BTreeSet<_>>().len();
    if let (Some(advice), Some(first)) = (&advice, confirming.first())
        && best.is_none_or(|best| best.mended_in.len() <= 2 * confirmed)
    {
        // Advice that shows code is its own example.
        let example = example(first).filter(|_| code_spans(advice).is_empty());
        let summary = sentences([Some(advice.clone()), example, exceptions(first)]);
        return Some(fix(
            if confirmed > 0 { first.kind.fix_kind() } else { "advice" },
            summary,
            confirmed,
            "rule",
        ));
    }
    match best {
        Some(best) if best.kind == ChangeKind::Edit => Some(fix(
            "edit",
            sentences([Some(demand(hits, values, &best.cases[0].1.to)), example(best), exceptions(best)]),
            best.mended_in.len(),
            "sessions",
        )),
        Some(best) => {
            let when = rule
                .and_then(|rule| rule.when.as_ref())
                .map(|when| format!(" {}", fill(when, values)))
                .unwrap_or_default();
            Some(fix(
                best.kind.fix_kind(),
                format!("{}{when}.", instruction(best, votes)),
                best.sessions.len(),
                "sessions",
            ))
        }
        None => advice.map(|advice| fix("advice", advice, 0, "rule")),
    }
}

fn confirming<'a, 'v>(votes: &'v [Vote<'a>], rule: &CauseRule) -> Vec<&'v Vote<'a>> {
    let mut votes: Vec<_> = votes.iter().filter(|vote| rule.fixed_by.contains(&vote.kind)).collect();
    if let Some(regex) =
        rule.confirmed_by.as_ref().filter(|_| !votes.is_empty()).and_then(|source| compile(source).ok())
    {
        votes.retain(|vote| {
            vote.cases.iter().any(|(_, change)| regex.is_match(change.text()) || regex.is_match(&change.from))
        });
    }
    votes
}

/// What a check asks for, in the check's own words. `file` is where sessions gave it that, if known.
fn demand(hits: &[Hit], values: &Values, file: &str) -> String {
    let message = |(_, failure): &Hit, loose: bool| {
        let line = &failure.cause.line;
        let message = template(split_position(line).map_or(line, |(_, message)| message), loose);
        let is_tag = |word: &&str| values.get("rule").is_some_and(|rule| word.contains(rule.as_str()));
        let words = message.split(' ').filter(|word| !is_tag(word));
        let words =
            words.skip_while(|word| word.starts_with(BLANK) || word.to_lowercase().starts_with("error"));
        words.collect::<Vec<_>>().join(" ").trim_end_matches('.').to_owned()
    };
    // A quoted name is part of the demand if most occurrences share it.
    let exact =
        commonest(hits.iter().map(|hit| message(hit, false))).filter(|(_, count)| 2 * count > hits.len());
    let message =
        exact.or_else(|| commonest(hits.iter().map(|hit| message(hit, true)))).unwrap_or_default().0;
    let command = values.get("command").map_or("the check", String::as_str);
    match values.get("rule") {
        Some(rule) => format!("Write code that passes `{rule}`, which reports: {message}."),
        None if file.is_empty() => {
            format!("Write your change so that `{command}` does not report: {message}.")
        }
        None => format!("Update `{file}` before running `{command}`, which otherwise reports: {message}."),
    }
}

fn sentences(all: [Option<String>; 3]) -> String {
    all.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The commonest edit, and the shortest of those, as an example.
fn example(vote: &Vote) -> Option<String> {
    let changes = vote.cases.iter().map(|(_, change)| change).filter(|change| !change.is_suppression());
    let edits = changes.filter_map(|change| Some((change.spelled.len(), change.edit()?)));
    let sentence = match commonest(edits)? {
        ((_, Edit::Added(line)), 2..) => format!("For example, add `{line}`."),
        ((_, Edit::Replaced(from, to)), _) => format!("For example, `{from}` becomes `{to}`."),
        _ => return None,
    };
    Some(without_values(&sentence))
}

/// How the project marks an exception, if its sessions often did.
fn exceptions(vote: &Vote) -> Option<String> {
    let markers = vote.cases.iter().filter_map(|(_, change)| match change.edit()? {
        Edit::Suppressed(marker) => Some(marker),
        _ => None,
    });
    let (marker, _) = commonest(markers).filter(|(_, count)| *count > 1 && 4 * count >= vote.cases.len())?;
    Some(format!("Mark a deliberate exception with `{marker}` and a reason."))
}

fn instruction(best: &Vote, votes: &[Vote]) -> String {
    let spelling = |vote: &Vote| {
        let changes = || vote.cases.iter().map(|(_, change)| *change);
        let (value, count) = commonest(changes().map(Change::value)).unwrap_or_default();
        let (text, _) = commonest(changes().filter(|change| change.value() == value).map(Change::text))
            .unwrap_or_default();
        let change = vote.cases[0].1;
        // What only one of several sessions gave is that session's own. Any temporary folder will do, though.
        let is_particular = count == 1 && vote.cases.len() > 1 && !value.is_empty();
        let spelled = match vote.kind {
            ChangeKind::Prepare if is_particular => String::new(),
            ChangeKind::Env if is_particular && !value.contains("/tmp/") => format!("{}={BLANK}", change.to),
            ChangeKind::Add | ChangeKind::Swap if is_particular => format!("{} {BLANK}", change.to),
            _ => text.to_owned(),
        };
        change.clone().spelled(spelled).for_sharing()
    };
    // Only the words that every session's command shares.
    let goals = best.cases.iter().filter_map(|(failure, _)| failure.cause.values.get("command"));
    let usual = commonest(goals.clone()).map_or("the command", |(goal, _)| goal);
    let shared = |goal: &String| usual.split(' ').zip(goal.split(' ')).take_while(|(a, b)| a == b).count();
    let length = goals.map(shared).filter(|length| *length > 0).min().unwrap_or(usize::MAX);
    let goal = usual.split(' ').take(length).collect::<Vec<_>>().join(" ");
    let change = spelling(best);
    match best.kind {
        ChangeKind::Prepare => {
            let mut steps: Vec<_> = votes
                .iter()
                .filter(|vote| vote.kind == ChangeKind::Prepare && vote.sessions == best.sessions)
                .collect();
            let first_case = best.cases[0].0.recovery.as_ref().map_or(&[][..], |recovery| &recovery.changes);
            steps.sort_by_key(|vote| first_case.iter().position(|change| change.to == vote.cases[0].1.to));
            let steps: Vec<_> =
                steps.into_iter().take(3).map(|vote| format!("`{}`", spelling(vote).text())).collect();
            format!("Run {} before `{goal}`", steps.join(", then "))
        }
        ChangeKind::Program => format!("Use `{}` instead of `{}`", change.text(), change.from),
        ChangeKind::Launcher => format!("Run `{goal}` as `{} {goal}`", change.text()),
        ChangeKind::Quote => "Quote arguments that hold `*`, `?` or brackets".to_owned(),
        ChangeKind::Swap if !change.from.starts_with('-') => {
            format!("Use `{}`, not `{}`, with `{goal}`", change.text(), change.from)
        }
        _ => {
            // A second change belongs to the fix only if every one of several sessions made both.
            let goes_with = |other: &&Vote| {
                other.sessions == best.sessions
                    && best.sessions.len() > 1
                    && best.kind != ChangeKind::Swap
                    && matches!(other.kind, ChangeKind::Env | ChangeKind::Add | ChangeKind::Directory)
                    && !std::ptr::eq(*other, best)
            };
            let others = votes.iter().filter(goes_with).take(2).map(|other| clause(&spelling(other)));
            format!(
                "Run `{goal}` {}",
                [clause(&change)].into_iter().chain(others).collect::<Vec<_>>().join(" and ")
            )
        }
    }
}

/// A change as the end of a sentence that begins "Run it".
pub(super) fn clause(change: &Change) -> String {
    let (from, to) = (&change.from, change.text());
    match change.kind {
        ChangeKind::Sandbox => "outside the sandbox, with escalated permissions".to_owned(),
        ChangeKind::Env => format!("with `{to}` set"),
        ChangeKind::Launcher => format!("through `{to}`"),
        ChangeKind::Quote => "with the pattern quoted".to_owned(),
        ChangeKind::Swap if change.is_elided() => "with an argument reworded".to_owned(),
        ChangeKind::Program | ChangeKind::Swap => format!("with `{to}` instead of `{from}`"),
        ChangeKind::Add => format!("with `{to}`"),
        ChangeKind::Drop => format!("without `{from}`"),
        ChangeKind::Directory if to == "." => "from the project's root directory".to_owned(),
        ChangeKind::Directory => format!("from the `{to}` directory"),
        ChangeKind::Prepare => format!("after `{to}`"),
        ChangeKind::Edit => match change.edit() {
            Some(Edit::Suppressed(marker)) => format!("after adding `{marker}`"),
            Some(Edit::Replaced(from, to)) => format!("after editing `{from}` to `{to}`"),
            Some(Edit::Added(_)) | None => "after an edit".to_owned(),
        },
        ChangeKind::Retry => "again, unchanged".to_owned(),
    }
}
