//! What the edits that cleared a diagnostic have to teach: a tiny example, or the project's way of
//! marking an exception.

use super::cause::Cause;
use super::change::{Change, ChangeKind, Edit};
use super::general::split_position;
use crate::base::text::file_name;
use crate::capture::{Hunk, Step};

/// The longest line that still makes a readable example.
const MAX_EXAMPLE: usize = 60;
/// How linters are told that a finding is deliberate: what comes before the rule's name, and after.
#[rustfmt::skip]
const MARKERS: &[(&str, &str)] = &[
    ("//nolint:", ""), ("// eslint-disable-next-line ", ""), ("// eslint-disable-line ", ""), ("// biome-ignore ", ""), ("# noqa: ", ""),
    ("# type: ignore[", "]"), ("# rubocop:disable ", ""), ("// swiftlint:disable:next ", ""), ("#[allow(clippy::", ")]"),
];

/// The change that `edits` amount to for a cause, or `None` if they have no tie to it. `output` is
/// that of the failed call.
///
/// Its `to` is the one file that was edited, where the failure itself names none.
pub(super) fn lesson(cause: &Cause, output: &str, edits: &[&Step]) -> Option<Change> {
    let file = split_position(&cause.line).map(|(path, _)| file_name(path));
    let is_at_fault =
        |name: &str| file.map_or_else(|| cause.is_named() || output.contains(name), |file| name == file);
    let relevant: Vec<_> =
        edits.iter().filter(|step| step.input.lines().map(file_name).any(is_at_fault)).collect();
    if relevant.is_empty() {
        let mut names = edits.iter().flat_map(|step| step.input.lines().map(file_name));
        let only = names.next().filter(|first| file.is_none() && names.all(|name| name == *first));
        return only.map(|name| Change::new(ChangeKind::Edit, "", name));
    }
    let hunks = || relevant.iter().flat_map(|step| &step.hunks);
    if let Some(marker) =
        cause.values.get("rule").and_then(|rule| hunks().find_map(|hunk| marker(hunk, rule)))
    {
        return Some(Edit::Suppressed(&marker).into());
    }
    let replaced = cause.source.as_deref().and_then(|source| hunks().find_map(|hunk| example(hunk, source)));
    let shown =
        replaced.as_ref().map(|(from, to)| Edit::Replaced(from, to)).or_else(|| hunks().find_map(addition));
    Some(shown.map_or_else(|| Change::new(ChangeKind::Edit, "", ""), Change::from))
}

fn marker(hunk: &Hunk, rule: &str) -> Option<String> {
    let marks = |text: &str, marker: &str| {
        let mut rests =
            text.lines().filter_map(|line| line.split_once(marker.trim_end_matches([' ', ':', '['])));
        rests.any(|(_, rest)| rest.contains(rule) || rest.trim().is_empty())
    };
    let (before, after) =
        MARKERS.iter().find(|(marker, _)| marks(&hunk.added, marker) && !marks(&hunk.removed, marker))?;
    Some(format!("{before}{rule}{after}"))
}

/// The one short line that a hunk adds.
fn addition(hunk: &Hunk) -> Option<Edit<'_>> {
    let line = hunk.added.trim();
    (hunk.removed.is_empty() && (3..=MAX_EXAMPLE).contains(&line.len()) && !line.contains(['\n', '`']))
        .then_some(Edit::Added(line))
}

/// The flagged line and the one line that replaced it, both generalised.
fn example(hunk: &Hunk, source: &str) -> Option<(String, String)> {
    let (removed, added): (Vec<_>, Vec<_>) = (hunk.removed.lines().collect(), hunk.added.lines().collect());
    let at = removed
        .iter()
        .position(|line| line.trim() == source.trim())
        .filter(|_| removed.len() == added.len())?;
    let (from, to) = (generalise(removed[at]), generalise(added[at]));
    let fits = |line: &String| {
        (3..=MAX_EXAMPLE).contains(&line.len()) && !line.contains('`') && !line.contains("//")
    };
    (from != to && fits(&from) && fits(&to)).then_some((from, to))
}

/// Blanks the prose in string literals, and keeps format verbs such as `%w`.
fn generalise(line: &str) -> String {
    let parts = line.trim().split('"').enumerate().map(|(index, part)| match part.rfind('%') {
        _ if index % 2 == 0 || part.is_empty() => part.to_owned(),
        Some(verb) if part.len() - verb == 2 && part[..verb].ends_with(": ") => {
            format!("…: {}", &part[verb..])
        }
        _ => "…".to_owned(),
    });
    parts.collect::<Vec<_>>().join("\"")
}
