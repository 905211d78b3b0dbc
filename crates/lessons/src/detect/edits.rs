//! The lines that an agent changed to clear a diagnostic, cut down to tiny examples.

use std::collections::BTreeSet;

use smem_base::text::file_name;
use smem_ledger::ChangeKind;
use smem_sessions::{Hunk, Step};

use super::cause::Cause;
use super::change::{Change, Edit};
use super::general::{message, split_position};
use super::suspects::TELLING;

/// The longest line that still makes a readable example.
const MAX_EXAMPLE: usize = 72;
/// How many examples one recovery keeps.
const MAX_EXAMPLES: usize = 3;
/// How many lines of a hunk are looked at.
const MAX_LINES: usize = 12;
/// What opens a comment or an attribute, in which a linter can be told that a finding is deliberate.
const OPENERS: &[&str] = &["//", "#", "/*", "<!--", "-- ", "@"];

/// The changes that `edits` amount to for a cause; none if they have no tie to it. `output` is that
/// of the failed call, and `has_rivals` says that it had other findings, which the edits may be for.
///
/// The `to` of a change is the one file that was edited, where the failure itself names none.
pub(super) fn changes(cause: &Cause, output: &str, edits: &[&Step], has_rivals: bool) -> Vec<Change> {
    let file = split_position(&cause.line).map(|(path, _)| file_name(path));
    let is_at_fault =
        |name: &str| file.map_or_else(|| cause.is_named() || output.contains(name), |file| name == file);
    let relevant: Vec<_> =
        edits.iter().filter(|step| step.input.lines().map(file_name).any(is_at_fault)).collect();
    if relevant.is_empty() {
        let mut names = edits.iter().flat_map(|step| step.input.lines().map(file_name));
        let only = names.next().filter(|first| file.is_none() && names.all(|name| name == *first));
        return Vec::from_iter(only.map(|name| Change::new(ChangeKind::Edit, "", name)));
    }
    let hunks = || relevant.iter().flat_map(|step| &step.hunks);
    if let Some(marker) =
        cause.values.get("rule").and_then(|rule| hunks().find_map(|hunk| marker(hunk, rule)))
    {
        return vec![Edit::Suppressed(&marker).into()];
    }
    // A line that hardly looks like a fault is never shown with an edit.
    let is_worth = cause.is_named() || cause.weight + 1 >= TELLING;
    let mut examples: Vec<_> = hunks().filter(|_| is_worth).flat_map(|hunk| examples(hunk, cause)).collect();
    examples.sort_by_key(|(tie, _)| std::cmp::Reverse(*tie));
    let closest = examples.first().map_or(Tie::File, |(tie, _)| *tie);
    examples.retain(|(tie, _)| *tie >= closest.min(Tie::Hunk) && (*tie > Tie::File || !has_rivals));
    let examples = examples.into_iter().map(|(_, change)| change).take(MAX_EXAMPLES);
    let changes: Vec<_> = examples.collect();
    if changes.is_empty() { vec![Change::new(ChangeKind::Edit, "", "")] } else { changes }
}

/// The start of a new comment that names the rule, as `//nolint:errcheck`.
fn marker(hunk: &Hunk, rule: &str) -> Option<String> {
    hunk.added.lines().filter(|line| !hunk.removed.contains(line.trim())).find_map(|line| {
        let before = &line[..line.rfind(rule)?];
        let start = OPENERS
            .iter()
            .filter_map(|opener| before.find(opener).filter(|at| !before[..*at].ends_with(':')))
            .max()?;
        // Other rules may be listed before this one.
        let opening = before[start..]
            .split_once(',')
            .map_or(&before[start..], |(first, _)| first.trim_end_matches(char::is_alphanumeric));
        let closing = [("[", "]"), ("(", ")")].into_iter().rev().filter(|(open, _)| opening.contains(open));
        let is_prose =
            opening.split_whitespace().count() > 3 || opening[1..].trim_matches(['/', ' ', '*']).is_empty();
        (!is_prose).then(|| format!("{opening}{rule}{}", closing.map(|(_, close)| close).collect::<String>()))
    })
}

/// The words and operators of a line of code.
pub(super) fn tokens(line: &str) -> BTreeSet<&str> {
    let words = line.split(|c: char| !c.is_alphanumeric() && !"_%".contains(c));
    words
        .chain(["?.", "??", "::", "!="].into_iter().filter(|sign| line.contains(sign)))
        .filter(|word| !word.is_empty())
        .collect()
}

/// How closely a changed line is tied to the diagnostic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    File,
    /// It is beside the line that the diagnostic quotes.
    Hunk,
    /// It has a name that the diagnostic gives.
    Name,
    Line,
}

/// Each line that a hunk adds, with the line that it replaces, if there is one like it.
fn examples(hunk: &Hunk, cause: &Cause) -> Vec<(Tie, Change)> {
    let own = |text: &'_ str, other: &str| -> Vec<String> {
        let lines = text.lines().map(str::trim);
        lines.filter(|line| !other.lines().any(|old| old.trim() == *line)).map(str::to_owned).collect()
    };
    let (removed, added) = (own(&hunk.removed, &hunk.added), own(&hunk.added, &hunk.removed));
    let quoted = message(&cause.line).split(['`', '"', '\'']).skip(1).step_by(2);
    let dotted = message(&cause.line).split(' ').filter(|word| word.chars().skip(1).any(char::is_uppercase));
    let names: Vec<_> = quoted
        .chain(dotted)
        .filter_map(|name| name.trim_end_matches([',', ':']).rsplit('.').next())
        .filter(|name| name.len() > 2)
        .collect();
    let source = cause.source.as_deref().filter(|source| source.len() > 3);
    let removed_tokens: Vec<_> = removed.iter().map(|old| tokens(old)).collect();
    let example = |line: &String| {
        let new = tokens(line);
        let likeness = |old: &BTreeSet<&str>| {
            let shared = old.intersection(&new).count();
            100 * shared / (old.len() + new.len() - shared).max(1)
        };
        let old = removed
            .iter()
            .zip(removed_tokens.iter().map(likeness))
            .max_by_key(|(_, likeness)| *likeness)
            .filter(|(_, likeness)| *likeness >= 30 || removed.len() == 1 && added.len() == 1)
            .map(|(old, _)| old);
        let tie = match () {
            _ if old.is_some() && old.map(String::as_str) == source => Tie::Line,
            _ if names
                .iter()
                .any(|name| line.contains(name) || old.is_some_and(|old| old.contains(name))) =>
            {
                Tie::Name
            }
            _ if source.is_some_and(|source| hunk.removed.contains(source)) => Tie::Hunk,
            _ => Tie::File,
        };
        let (from, to) = (old.map(|old| generalise(old)), generalise(line));
        // Where only a comment went, the comment is the example.
        let comment = old
            .filter(|_| from.as_ref() == Some(&to))
            .and_then(|old| old.strip_prefix(&**line))
            .map(str::trim);
        if let Some(comment) =
            comment.filter(|_| tie > Tie::File).and_then(|comment| comment.split(" //").next())
        {
            return (comment.len() <= MAX_EXAMPLE).then(|| (tie, Edit::Removed(comment).into()));
        }

        let edit = from.as_deref().map_or(Edit::Added(&to), |from| Edit::Replaced(from, &to));
        let is_shown =
            fits(&to) && from.as_deref().is_none_or(|from| fits(from) && from != to) && !line.ends_with('…');
        is_shown.then(|| (tie, Change { is_exact: tie == Tie::Line && added.len() == 1, ..edit.into() }))
    };
    let removal = |line: &String| {
        let tie = if Some(&**line) == source {
            Tie::Line
        } else {
            names.iter().any(|name| line.contains(name)).then_some(Tie::Name)?
        };
        let line = generalise(line);
        fits(&line).then(|| (tie, Change { is_exact: removed.len() == 1, ..Edit::Removed(&line).into() }))
    };
    match added.is_empty() {
        true => removed.iter().take(1).filter_map(removal).collect(),
        false => added.iter().take(MAX_LINES).filter_map(example).collect(),
    }
}

fn fits(line: &str) -> bool {
    line.len() <= MAX_EXAMPLE
        && line.contains(char::is_alphabetic)
        && !line.contains('`')
        && !line.starts_with(['/', '#', '*'])
}

/// Leaves out a trailing comment and the prose in string literals, and keeps format verbs such as `%w`.
fn generalise(line: &str) -> String {
    let parts =
        line.split(" //").next().unwrap_or(line).split('"').enumerate().map(|(index, part)| {
            match part.rfind('%') {
                _ if index % 2 == 0 || part.is_empty() => part.to_owned(),
                Some(verb) if part.len() - verb == 2 && part[..verb].ends_with(": ") => {
                    format!("…: {}", &part[verb..])
                }
                _ => "…".to_owned(),
            }
        });
    parts.collect::<Vec<_>>().join("\"")
}
