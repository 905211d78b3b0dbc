//! Choosing a lesson's fix: what its sessions did, or else a rule's advice. No fix is better than a wrong one.

use std::collections::BTreeSet;

use smem_base::expressions::compile;
use smem_base::redact::BLANK;
use smem_base::text::clip_words;
use smem_ledger::{CauseRule, ChangeKind};

use super::blame::Role;
use super::candidate::Fix;
use super::cause::Printer;
use super::consensus::consensus;
use super::general::message;
use super::grounds::Grounds;
use super::groups::{Common, Group};
use super::instruction::{instruction, quoting};
use super::placeholders::{Values, fill};
use super::vocabulary::{is_directive, is_harmful, is_wish, test_command};
use super::votes::{Case, Hit, Vote, commonest, sessions};
use super::{refusal, shared_edit};

fn fix(kind: &str, summary: String, sessions: usize, wording: &str) -> Fix {
    Fix { kind: kind.to_owned(), summary, verified_sessions: sessions as u64, wording: wording.to_owned() }
}

/// The change that is best shown to work, of those that may be given to an agent as a rule.
fn from_sessions(hits: &[Hit], votes: &[Vote], ending: &str) -> Option<(ChangeKind, Fix)> {
    let is_fit = |vote: &&Vote| {
        let is_safe = vote.cases.iter().all(|case| {
            let goal =
                if vote.kind == ChangeKind::Prepare { "" } else { case.failure.cause.value("program") };
            !is_harmful(&format!("{goal} {}", case.change.text()))
        });
        let is_elided = vote.kind == ChangeKind::Swap && vote.change().for_sharing().is_elided();
        // What one session did is a whim, where several others did something else.
        let recovered = sessions(hits.iter().filter(|(_, failure)| failure.recovery.is_some()));
        let is_rare =
            vote.sessions.len() * 4 < recovered || vote.kind == ChangeKind::Retry && vote.trials < 3;
        vote.works() && is_safe && !is_elided && !is_rare
    };
    let fit: Vec<_> = votes.iter().filter(is_fit).collect();
    // What to do in place of a word says more than leaving it out.
    let first = *fit.first()?;
    let is_fuller = |other: &&&Vote| {
        let is_replacement = matches!(other.kind, ChangeKind::Swap | ChangeKind::Program)
            && other.change().from.ends_with(&first.change().from);
        first.kind == ChangeKind::Drop
            && is_replacement
            && other.sessions.len() > 1
            && 2 * other.sessions.len() >= first.sessions.len()
    };
    let best = fit.iter().find(is_fuller).unwrap_or(&first);
    let worded = instruction(best, &fit);
    Some((
        best.kind,
        fix(best.kind.fix_kind(), format!("{}{ending}.", worded.text), worded.sessions, "sessions"),
    ))
}

/// The sessions that did what a rule's advice says, in the advice's own words.
fn bearing_out<'a>(votes: &[Vote<'a>], rule: &CauseRule, advice: &str) -> Vec<Case<'a>> {
    let expression = rule.confirmed_by.as_ref().and_then(|source| compile(source).ok());
    let says =
        |word: &str| advice.split(|c: char| c.is_whitespace() || "`=".contains(c)).any(|own| own == word);
    let does_so = |case: &Case| {
        let (change, text) = (case.change, case.change.text());
        let is_as_worded = match change.kind {
            ChangeKind::Sandbox | ChangeKind::Quote | ChangeKind::Retry | ChangeKind::Directory => true,
            ChangeKind::Drop => says(&change.from),
            ChangeKind::Edit => false,
            _ => change.to.split(' ').all(says),
        };
        is_as_worded
            && expression.as_ref().is_none_or(|wanted| wanted.is_match(text) || wanted.is_match(&change.from))
    };
    let of_its_kind = votes.iter().filter(|vote| rule.fixed_by.contains(&vote.kind));
    of_its_kind.flat_map(|vote| vote.cases.iter().copied()).filter(does_so).collect()
}

/// The fix for failures that a rule or a linter's tag names.
pub(super) fn of_named(
    hits: &[Hit],
    votes: &[Vote],
    rule: Option<&CauseRule>,
    values: &Values,
) -> Option<Fix> {
    let advice = rule.and_then(|rule| super::rules::advice_for(rule, values));
    let when = rule.and_then(|rule| rule.when.as_ref()).map(|when| format!(" {}", fill(when, values)));
    let own = from_sessions(hits, votes, &when.unwrap_or_default());
    if hits[0].1.cause.is_lint() {
        let own = own.filter(|(kind, fix)| {
            *kind == ChangeKind::Prepare && (fix.verified_sessions > 1 || hits.len() < 5)
        });
        let by_edit = by_edit(hits, votes, advice.as_deref());
        let unverified = || advice.map(|advice| fix("advice", advice, 0, "rule")).or_else(|| by_wish(hits));
        return by_edit
            .into_iter()
            .chain(own.map(|(_, fix)| fix))
            .max_by_key(|fix| fix.verified_sessions)
            .or_else(unverified);
    }
    let Some((rule, advice)) = rule.zip(advice) else {
        return own.map(|(_, fix)| fix).or_else(|| by_edit(hits, votes, None));
    };
    let borne_out = bearing_out(votes, rule, &advice);
    let sessions = borne_out.iter().map(|case| case.session).collect::<BTreeSet<_>>().len();
    let kind = borne_out.first().map_or("advice", |case| case.change.kind.fix_kind());
    // The project's own command beats a rule's. Where sessions did just what the rule says, the rule words it better.
    let is_better = |(kind, own): &(ChangeKind, Fix)| {
        let is_foreseen = rule.fixed_by.is_empty() || rule.fixed_by.contains(kind);
        let least = if is_foreseen && *kind != ChangeKind::Drop { 1 } else { 2 };
        own.verified_sessions as usize > sessions
            && own.verified_sessions >= least
            && (*kind != ChangeKind::Drop || !rule.fixed_by.contains(kind))
    };
    Some(own.filter(is_better).map_or_else(|| fix(kind, advice, sessions, "rule"), |(_, own)| own))
}

/// What a check reports, in its own words, and a real edit that cleared it.
fn by_edit(hits: &[Hit], votes: &[Vote], advice: Option<&str>) -> Option<Fix> {
    let (example, exception) = (shared_edit::example(votes), shared_edit::exception(votes));
    let sessions = example.as_ref().or(exception.as_ref())?.sessions;
    let opening = advice.map_or_else(
        || format!("Avoid what `{}` reports: {}.", checker(hits), complaint(hits)),
        str::to_owned,
    );
    let shown = example.map(|edit| format!("For example, {}.", edit.sentence));
    let sentences: Vec<_> =
        [Some(opening), shown, exception.map(|marker| marker.sentence)].into_iter().flatten().collect();
    Some(fix("edit", sentences.join(" "), sessions, if advice.is_some() { "rule" } else { "sessions" }))
}

/// A linter's own words, where they say what to write.
fn by_wish(hits: &[Hit]) -> Option<Fix> {
    let said = complaint(hits);
    is_wish(&said).then(|| fix("advice", format!("Do as `{}` asks: {said}.", checker(hits)), 0, "sessions"))
}

fn checker<'a>(hits: &[Hit<'a>]) -> &'a str {
    let name = |(_, failure): &Hit<'a>| {
        failure.cause.values.get("rule").map_or(failure.cause.value("command"), |rule| rule)
    };
    commonest(hits.iter().map(name)).unwrap_or_default().0
}

fn complaint(hits: &[Hit]) -> String {
    let said = consensus(hits.iter().map(|(_, failure)| message(&failure.cause.line)));
    let is_tag =
        |word: &&str| hits[0].1.cause.values.get("rule").is_some_and(|rule| word.contains(rule.as_str()));
    let mut words: Vec<_> = said.split(' ').collect();
    words.pop_if(|word| is_tag(&&**word));
    words.drain(..usize::from(words.first().is_some_and(is_tag)));
    // A linter that gives no file on the line opens with a position and a level.
    let opening = match words[..] {
        [BLANK, "error" | "Error", ..] => 2,
        ["error:", ..] => 1,
        ["error", ..] if hits[0].1.cause.line.contains(" error:") => 1,
        _ => 0,
    };
    clip_words(words[opening..].join(" ").trim_end_matches(['.', ' ', ':', '…']), 120)
}

/// Where sessions deleted the same files that the failure names, those are the cause. Deleting them is
/// a person's decision.
fn by_leftovers(votes: &[Vote]) -> Option<String> {
    let removal = votes
        .iter()
        .find(|vote| vote.kind == ChangeKind::Prepare && vote.change().to == "rm" && vote.trials > 1)?;
    let folders = removal.cases.iter().filter_map(|case| {
        let path =
            case.change.text().split(' ').skip(1).find(|word| !word.starts_with(['-', '/', '~', '$']))?;
        path.trim_end_matches('/')
            .rsplit_once('/')
            .map(|(folder, _)| folder)
            .filter(|folder| case.failure.cause.line.contains(folder))
    });
    let (folder, _) = commonest(folders).filter(|(_, times)| *times > 1)?;
    Some(format!(
        "Leftover files in `{folder}` cause this, not your change. Tell the user, and ask before you delete any."
    ))
}

/// The fix for failures that no rule names.
pub(super) fn of_learned(group: &Group, grounds: Grounds, votes: &[Vote]) -> Option<Fix> {
    let hits = &group.hits[..];
    let advice = |text: String| Some(fix("advice", text, 0, "sessions"));
    if grounds == Grounds::SharedEdit {
        let by_file = shared_edit::file(votes).map(|(file, sessions)| {
            let (check, complaint) = (checker(hits), complaint(hits));
            fix(
                "edit",
                format!("Update `{file}` before running `{check}`, which otherwise reports: {complaint}."),
                sessions,
                "sessions",
            )
        });
        return by_edit(hits, votes, None).or(by_file);
    }
    if grounds == Grounds::Linted {
        return by_edit(hits, votes, None).or_else(|| by_wish(hits));
    }
    let programs = commonest(hits.iter().map(|(_, failure)| failure.cause.value("program")));
    let is_mixed = programs.is_some_and(|(_, times)| 2 * times <= hits.len());
    let own = from_sessions(hits, votes, "").map(|(kind, mut fix)| {
        if kind == ChangeKind::Launcher && is_mixed {
            fix.summary += " Do likewise for any other program that fails this way.";
        }
        fix
    });
    let own = own.filter(|fix| fix.verified_sessions > 1 || grounds != Grounds::Habit && !is_mixed);
    let by_standing = || (grounds == Grounds::Standing).then(|| by_standing(hits)).flatten();
    own.or_else(|| advice(by_leftovers(votes).or_else(|| by_refusal(group)).or_else(by_standing)?))
}

/// A test that fails in session after session, and that hardly any gets to pass, is not the next one's fault.
fn by_standing(hits: &[Hit]) -> Option<String> {
    let tests = hits.iter().filter(|(_, failure)| test_command(&failure.command).is_some()).count();
    let cleared = sessions(hits.iter().filter(|(_, failure)| failure.recovery.is_some()));
    (4 * tests >= 3 * hits.len() && 5 * cleared <= sessions(hits)).then(|| {
        format!(
            "`{}` reports this whatever you change: {}. Unless it is your task, leave it alone and tell the user.",
            checker(hits),
            complaint(hits)
        )
    })
}

/// What a refusal itself says to do, where no session shows a way round it.
fn by_refusal(group: &Group) -> Option<String> {
    let (hits, first) = (&group.hits[..], &group.hits[0].1.cause);
    let said = || consensus(hits.iter().map(|(_, failure)| message(&failure.cause.line)));
    Some(match (&group.common, first.printer) {
        (_, Printer::Hook) => format!("A hook blocks such calls, and says: {}", said()),
        (Common::Word { blamed, .. }, _) if blamed.role == Role::Program => refusal::of_program(&blamed.word),
        (Common::Word { goal, blamed }, _) if blamed.role == Role::Subcommand => {
            format!("{}{}.", refusal::of_subcommand(goal), complaint(hits))
        }
        (Common::Word { goal, blamed }, Printer::Tool) => refusal::of_argument(goal, &blamed.word),
        (Common::Word { goal, blamed }, _) => {
            format!("Run `{goal}` without `{}`, which it refuses here.", blamed.word)
        }
        (_, Printer::Tool) => {
            let said = said();
            let name = said
                .split('\'')
                .nth(1)
                .filter(|name| !name.contains([' ', '…']) && said.matches('\'').count() == 2)?;
            let answer = said.rsplit('"').find(|part| part.contains(name))?;
            format!("Call `{}` without `{name}`, to which it answers: {answer}", first.value("command"))
        }
        (_, Printer::Program) if first.blamed.is_none() && is_directive(&first.line) => {
            format!("Such calls are refused here, with these words: {}", said())
        }
        _ if first.blamed.as_ref()?.role == Role::Pattern => {
            format!("{}.", quoting(hits.iter().map(|hit| hit.1)))
        }
        _ => return None,
    })
}
