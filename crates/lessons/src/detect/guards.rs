//! The guards that a lesson's failures suggest. Each has one shape; the back-test chooses among them.

use std::collections::BTreeSet;

use smem_base::redact::{BLANK, for_sharing};
use smem_base::text::file_name;
use smem_guard::{Act, Edit, Expansion, Guard, Shape, System, Tool, Verdict};
use smem_ledger::ChangeKind;
use smem_shell::excerpt::is_from_zsh;
use smem_shell::{Invocation, Script};

use super::blame::{Blamed, Role};
use super::cause::Printer;
use super::change::Change;
use super::findings::{Failure, WRONG_FOLDER};
use super::general::split_position;
use super::votes::{Hit, Vote, commonest, sessions};

/// How many of the best changes are looked at, and how many shapes are tried.
const MAX_CHANGES: usize = 8;
const MAX_SHAPES: usize = 12;

fn of_words(words: &str) -> Shape {
    Shape { unless_handled: true, ..Shape::of_command(words.split(' ')) }
}

fn bare(words: &str) -> Shape {
    Shape { bare: true, ..of_words(words) }
}

/// The shape that a failure's own line points at.
fn of_blame(failure: &Failure) -> Option<Shape> {
    let (Blamed { role, word }, goal) = (failure.cause.blamed.as_ref()?, failure.cause.value("command"));
    Some(match role {
        _ if failure.cause.printer == Printer::Tool => {
            Tool::is_skill(goal).then(|| Shape { skill: word.clone(), ..Shape::default() })?
        }
        Role::Program => bare(word),
        Role::Subcommand => of_words(goal),
        Role::Flag | Role::Operand => Shape { with: vec![word.clone()], ..of_words(goal) },
        Role::Pattern => return None,
    })
}

/// The shapes that a change did away with, the widest first.
fn of_change(change: &Change, failure: &Failure) -> Vec<Shape> {
    let (goal, from) = (failure.cause.value("command"), &*change.from);
    match change.kind {
        ChangeKind::Launcher if from.is_empty() => vec![bare(failure.cause.value("program")), bare(goal)],
        ChangeKind::Program => vec![bare(from)],
        ChangeKind::Drop if from == failure.cause.value("program") => vec![of_words(goal)],
        ChangeKind::Drop | ChangeKind::Swap => vec![Shape { with: vec![from.to_owned()], ..of_words(goal) }],
        ChangeKind::Add | ChangeKind::Env => {
            let name = change.to.split([' ', '=']).next().unwrap_or_default();
            vec![Shape { without: vec![name.to_owned()], ..of_words(goal) }]
        }
        _ => Vec::new(),
    }
}

/// Whether `name` is `program`, with at most a version number after it.
fn is_version_of(program: &str, name: &str) -> bool {
    name.strip_prefix(program)
        .is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || ".-".contains(c)))
}

fn edit_of(change: &Change) -> Option<Edit> {
    let (from, to) = (change.from.clone(), change.text().to_owned());
    let edit = match change.kind {
        ChangeKind::Drop => Edit::Drop(from),
        // A transcript may name another version or copy of the same program, and no other program.
        ChangeKind::Program if is_version_of(&from, file_name(&to)) && !to.starts_with('/') => {
            Edit::Swap { from, to }
        }
        ChangeKind::Swap if from.starts_with('-') => Edit::Swap { from, to },
        ChangeKind::Add if to.starts_with('-') => Edit::Add(to),
        ChangeKind::Env => Edit::Set { name: change.to.clone(), value: to.split_once('=')?.1.to_owned() },
        ChangeKind::Launcher => Edit::Launcher(to.split_whitespace().map(str::to_owned).collect()),
        _ => return None,
    };
    (edit.check().is_ok() && !super::vocabulary::is_harmful(change.text())).then_some(edit)
}

/// In how many sessions the corrected command is the very one that then passed.
fn borne_out(guard: &Guard, hits: &[Hit]) -> usize {
    let runs = |line: &str| Vec::from_iter(Script::parse(line).invocations.iter().map(Invocation::typed));
    let is_alike = |(_, failure): &&Hit| {
        let Verdict::Rewrite(corrected) = guard.try_on(&failure.command) else { return false };
        failure.recovery.as_ref().is_some_and(|recovery| {
            let (old, passed) = (runs(&failure.command), runs(&recovery.command));
            let is_env = matches!(guard.calls[0].edits[..], [Edit::Set { .. }]);
            runs(&corrected).iter().any(|new| (is_env || !old.contains(new)) && passed.contains(new))
        })
    };
    sessions(hits.iter().take(200).filter(is_alike))
}

/// For a failure that the shell's own rules explain, the guard that looks at the disk.
fn of_disk(hits: &[Hit]) -> Option<Guard> {
    let of_line = |line: &str| {
        let quoting = |kind| {
            (
                Shape { unquoted: Some(kind), edits: vec![Edit::Quote], ..Shape::default() },
                vec!["zsh".to_owned()],
            )
        };
        match line {
            _ if is_from_zsh(line) && line.contains("no matches found") => Some(quoting(Expansion::NoMatch)),
            _ if is_from_zsh(line) && line.ends_with("= not found") => Some(quoting(Expansion::Equals)),
            _ => None,
        }
    };
    let misplaced = (Shape { misplaced: true, edits: vec![Edit::FromTop], ..Shape::default() }, Vec::new());
    let is_lost = |(_, failure): &Hit| {
        let line = &failure.cause.line;
        failure.cause.locus == WRONG_FOLDER
            || line.contains("cd:") && line.contains("o such file or directory")
    };
    let of_words = || hits.iter().find_map(|(_, failure)| of_line(&failure.cause.line));
    let (shape, shells) = if hits.iter().any(is_lost) { misplaced } else { of_words()? };
    Some(Guard { action: Act::Rewrite, calls: vec![shape], shells, ..Guard::default() })
}

/// A linter's rule is given at the first edit of a file of the kind that it is about.
fn reminder(hits: &[Hit]) -> Option<Guard> {
    let paths = hits.iter().filter_map(|(_, failure)| split_position(&failure.cause.line));
    let (ending, _) = commonest(paths.filter_map(|(path, _)| Some(file_name(path).rsplit_once('.')?.1)))?;
    let shape = Shape { path: format!("*.{ending}"), ..Shape::default() };
    ending.chars().all(char::is_alphanumeric).then(|| Guard {
        action: Act::Remind,
        calls: vec![shape],
        ..Guard::default()
    })
}

/// Whether a failure is a fact about the machine, and not about the project.
fn is_local(failure: &Failure) -> bool {
    let is_system_tool =
        Script::parse(failure.cause.value("program")).invocations.iter().any(Invocation::is_viewer);
    let role = failure.cause.blamed.as_ref().map(|blamed| blamed.role);
    failure.cause.printer == Printer::Shell
        || role == Some(Role::Program)
        || role == Some(Role::Flag) && is_system_tool
}

/// The best first.
pub(super) fn proposals(hits: &[Hit], votes: &[Vote]) -> Vec<Guard> {
    if hits.first().is_none_or(|(_, failure)| failure.cause.is_lint()) {
        return Vec::from_iter(reminder(hits));
    }
    if let Some(guard) = of_disk(hits) {
        return vec![guard];
    }
    let working: Vec<_> = votes.iter().filter(|vote| vote.works()).take(MAX_CHANGES).collect();
    let mut blamed: Vec<_> = hits.iter().filter_map(|(_, failure)| of_blame(failure)).collect();
    let mut shapes = Vec::new();
    while let Some((shape, _)) = commonest(blamed.iter().cloned()).filter(|_| shapes.len() < MAX_SHAPES) {
        blamed.retain(|other| *other != shape);
        shapes.push(shape);
    }
    shapes.extend(working.iter().flat_map(|vote| of_change(vote.change(), vote.cases[0].failure)));
    let mut seen = BTreeSet::new();
    // A program that is named by its path works once the file is built.
    let is_path = |shape: &Shape| shape.bare && shape.command[0].contains('/');
    shapes.retain(|shape| !is_path(shape) && seen.insert(shape.clone()));

    // The back-test narrows these to the systems that met the failure.
    let systems = if is_local(hits[0].1) { System::ALL } else { &[] };
    let guard = |shape: Shape| {
        let stop = Guard { calls: vec![shape.clone()], systems: systems.to_vec(), ..Guard::default() };
        // Another flag may do another job, unless the failure itself blames the first.
        let cases = working.iter().map(|vote| vote.cases[0]);
        let cases =
            cases.filter(|case| case.change.kind != ChangeKind::Swap || case.failure.cause.blamed.is_some());
        let rewrites = cases.filter_map(|case| edit_of(case.change)).map(|edit| Guard {
            action: Act::Rewrite,
            calls: vec![Shape { edits: vec![edit], ..shape.clone() }],
            ..stop.clone()
        });
        let mut rewrites = rewrites.filter(|rewrite| borne_out(rewrite, hits) > 1);
        rewrites.next().unwrap_or_else(|| stop.clone())
    };
    // A word that must not leave this machine cannot be part of a guard.
    let is_fit = |guard: &Guard| {
        let text = guard.to_string();
        guard.check().is_ok()
            && !text.contains(BLANK)
            && !text.contains("REDACTED")
            && for_sharing(&text) == text
    };
    shapes.into_iter().map(guard).filter(is_fit).collect()
}
