//! One change, as an instruction. Every command in it is one that a session ran, and that passed.

use smem_base::redact::BLANK;
use smem_ledger::ChangeKind;

use super::blame::Role;
use super::change::{Change, Edit};
use super::findings::Failure;
use super::votes::{Case, Vote, commonest, sessions_of};

/// Stands for a goal that is not known, as in a teammate's session.
const UNNAMED: &str = "the command";

/// An instruction, and in how many sessions it was carried out as it is worded.
pub(super) struct Instruction {
    pub text: String,
    pub sessions: usize,
}

/// The change as most sessions spelled it, and the cases that did. What only one of several sessions
/// gave is that session's own, and is left blank.
fn spelling<'a>(vote: &Vote<'a>) -> (Change, Vec<Case<'a>>) {
    let change = vote.change();
    let value = |case: &Case<'a>| match vote.kind {
        // The launcher without the goal that it starts.
        ChangeKind::Launcher => {
            case.change.text().strip_suffix(case.failure.cause.value("command")).unwrap_or(case.change.text())
        }
        ChangeKind::Drop | ChangeKind::Retry => "",
        _ => case.change.value(),
    };
    let passed = || vote.cases.iter().filter(|case| case.passed());
    let values: std::collections::BTreeSet<_> = passed().map(value).collect();
    let having =
        |wanted: &str| Vec::from_iter(vote.cases.iter().copied().filter(|case| value(case) == wanted));
    let usual = values
        .into_iter()
        .max_by_key(|own| (sessions_of(&having(own)), std::cmp::Reverse(own.len())))
        .unwrap_or_default();
    let cases = having(usual);
    // The files that a command mended were those of one session's task.
    let names_files = vote.kind == ChangeKind::Prepare && change.to.contains(" --") && usual.contains('/');
    let is_particular =
        sessions_of(&cases) == 1 && (vote.sessions.len() > 1 || names_files) && !usual.is_empty();
    let blank = match vote.kind {
        ChangeKind::Prepare => Some(format!("{} {BLANK}", change.to)),
        // Any temporary folder will do.
        ChangeKind::Env if !usual.contains("/tmp/") => Some(format!("{}={BLANK}", change.to)),
        ChangeKind::Add | ChangeKind::Swap => Some(format!("{} {BLANK}", change.to)),
        _ => None,
    };
    if let Some(blank) = blank.filter(|_| is_particular) {
        return (change.clone().spelled(blank).for_sharing(), vote.cases.clone());
    }
    let typed = commonest(cases.iter().filter(|case| case.passed()).map(|case| case.change));
    (typed.map_or(change, |(change, _)| change).for_sharing(), cases)
}

/// The commonest of some goals, cut to the words that those of the same program all share.
fn shared_goal<'a>(goals: impl Iterator<Item = &'a str> + Clone) -> String {
    let usual = commonest(goals.clone().filter(|goal| !goal.is_empty())).map_or(UNNAMED, |(goal, _)| goal);
    let shared = |goal: &str| usual.split(' ').zip(goal.split(' ')).take_while(|(a, b)| a == b).count();
    let (all, same) = (goals.clone().count(), goals.clone().filter(|goal| *goal == usual).count());
    let length =
        goals.map(shared).filter(|length| *length > 0 && 4 * same < 3 * all).min().unwrap_or(usize::MAX);
    usual.split(' ').take(length).collect::<Vec<_>>().join(" ")
}

/// The words with which all of some goals begin.
fn common_start<'a>(mut goals: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut start: Vec<_> = goals.next()?.split(' ').collect();
    goals.for_each(|goal| {
        start.truncate(start.iter().zip(goal.split(' ')).take_while(|(a, b)| *a == b).count())
    });
    (!start.is_empty()).then(|| start.join(" "))
}

/// How to keep the shell from expanding the words that it complained of.
pub(super) fn quoting<'a>(mut failures: impl Iterator<Item = &'a Failure>) -> &'static str {
    match failures
        .any(|failure| failure.cause.blamed.as_ref().is_some_and(|blamed| blamed.word.starts_with('=')))
    {
        true => "Quote words that start with `=`",
        false => "Quote arguments that hold `*`, `?` or brackets",
    }
}

/// `others` are the further changes that may be given with it.
pub(super) fn instruction(best: &Vote, others: &[&Vote]) -> Instruction {
    let (change, cases) = spelling(best);
    let goal = shared_goal(cases.iter().map(|case| case.failure.cause.value("command")));
    let is_about = |case: &&Case, goal: &str| case.failure.cause.value("command").starts_with(goal);
    let mut sessions = sessions_of(cases.iter().filter(|case| is_about(case, &goal) || goal == UNNAMED));
    // A second change belongs to the fix only if every one of several sessions made both.
    let together = |kinds: &'static [ChangeKind]| {
        let is_with = move |other: &&&Vote| other.sessions == best.sessions && kinds.contains(&other.kind);
        others.iter().filter(is_with).copied()
    };
    let (from, to) = (&change.from, change.text());
    let blames_operand = |case: &Case| {
        let blamed = case.failure.cause.blamed.as_ref();
        !from.contains(' ')
            && blamed.is_some_and(|blamed| blamed.role == Role::Operand && blamed.word != *from)
    };
    let text = match best.kind {
        ChangeKind::Prepare => {
            let mut steps: Vec<_> = together(&[ChangeKind::Prepare])
                .filter(|step| std::ptr::eq(*step, best) || best.sessions.len() > 1)
                .collect();
            let first_case =
                best.cases[0].failure.recovery.as_ref().map_or(&[][..], |recovery| &recovery.changes);
            steps.sort_by_key(|vote| first_case.iter().position(|change| change.to == vote.change().to));
            let steps: Vec<_> =
                steps.into_iter().take(3).map(|vote| format!("`{}`", spelling(vote).0.text())).collect();
            let steps = steps.join(", then ");
            let (failed, _) =
                commonest(cases.iter().map(|case| case.failure.cause.value("command"))).unwrap_or_default();
            let is_own_mode = 2 * cases
                .iter()
                .filter(|case| case.failure.command.contains(&format!("{} ", change.to)))
                .count()
                > cases.len();
            match change.to.strip_prefix(failed).or(is_own_mode.then_some("")) {
                Some(rest) if rest.is_empty() || rest.starts_with(" -") => {
                    format!("Run {steps} after editing, before you check or commit")
                }
                Some(rest) if rest.starts_with(' ') => format!("Run {steps} before any other `{failed}`"),
                _ => format!("Run {steps} before `{}`", if goal.contains(' ') { &goal } else { failed }),
            }
        }
        // The first command is not wrong in itself, unless the failure blames it.
        ChangeKind::Program
            if from.contains(' ') && !cases.iter().any(Case::is_named)
                || cases.iter().all(blames_operand) =>
        {
            format!("Use `{to}` when `{from}` fails like this")
        }
        ChangeKind::Program => format!("Use `{to}` instead of `{from}`"),
        // Findings of the first release have the launcher alone.
        ChangeKind::Launcher if from.is_empty() => format!("Run `{goal}` as `{to} {goal}`"),
        ChangeKind::Launcher => format!("Run `{from}` as `{to}`"),
        ChangeKind::Quote => quoting(cases.iter().map(|case| case.failure)).to_owned(),
        ChangeKind::Swap if !from.starts_with('-') => format!("Use `{to}`, not `{from}`, with `{goal}`"),
        ChangeKind::Swap if cases.iter().all(|case| case.is_named()) => {
            format!("Use `{goal} {to}` instead of `{goal} {from}`")
        }
        ChangeKind::Drop if from == BLANK => format!("Give only one name to `{goal}` at a time"),
        ChangeKind::Drop if !to.is_empty() => {
            let inner = cases.iter().map(|case| case.change.text());
            format!(
                "Run `{}` without `{from}`",
                common_start(inner.clone()).unwrap_or_else(|| shared_goal(inner))
            )
        }
        ChangeKind::Retry => {
            format!("Run `{}` a second time, with no change of yours", if to.is_empty() { &goal } else { to })
        }
        _ => {
            let goes_with = |other: &&Vote| {
                best.sessions.len() > 1 && best.kind != ChangeKind::Swap && !std::ptr::eq(*other, best)
            };
            let more = together(&[ChangeKind::Env, ChangeKind::Add, ChangeKind::Directory]).filter(goes_with);
            let clauses =
                [clause(&change)].into_iter().chain(more.take(2).map(|other| clause(&spelling(other).0)));
            format!("Run `{goal}` {}", clauses.collect::<Vec<_>>().join(" and "))
        }
    };
    // A sentence that names no goal holds for all of them.
    if !text.contains(&format!("`{goal}")) {
        sessions = sessions_of(&cases);
    }
    Instruction { text, sessions }
}

/// A change as the end of a sentence that begins "Run it".
pub(super) fn clause(change: &Change) -> String {
    let (from, to) = (&change.from, change.text());
    match change.kind {
        ChangeKind::Sandbox => "outside the sandbox, with escalated permissions".to_owned(),
        ChangeKind::Env => format!("with `{to}` set"),
        ChangeKind::Launcher if from.is_empty() => format!("through `{to}`"),
        ChangeKind::Launcher => format!("as `{to}`"),
        ChangeKind::Quote => "with the pattern quoted".to_owned(),
        ChangeKind::Swap if change.is_elided() => "with an argument reworded".to_owned(),
        ChangeKind::Program | ChangeKind::Swap => format!("with `{to}` instead of `{from}`"),
        ChangeKind::Add => format!("with `{to}`"),
        ChangeKind::Drop if from == BLANK => "with one name only".to_owned(),
        ChangeKind::Drop => format!("without `{from}`"),
        ChangeKind::Directory => {
            let place = if to == "." { "project's root".to_owned() } else { format!("`{to}`") };
            let path = if from.is_empty() { String::new() } else { format!(", as `{from}`") };
            format!("from the {place} directory{path}")
        }
        ChangeKind::Prepare => format!("after `{to}`"),
        ChangeKind::Edit => match change.edit() {
            Some(Edit::Suppressed(marker)) => format!("after adding `{marker}`"),
            Some(Edit::Replaced(from, to)) => format!("after editing `{from}` to `{to}`"),
            Some(Edit::Added(_) | Edit::Removed(_)) | None => "after an edit".to_owned(),
        },
        ChangeKind::Retry => "again, unchanged".to_owned(),
    }
}
