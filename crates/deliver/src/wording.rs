//! A pattern in the words that agents read.

use smem_agents::instructions::AGENTS_MD;
use smem_base::markdown::code_span;
use smem_base::meaning::parts;
use smem_base::{Agent, inert};
use smem_ledger::{Pattern, Placement};

pub(super) const HEADING: &str = "## Lessons from earlier sessions\n\nWritten by `git smem render` from the team's reviewed catalog. Do not edit this block.\n\n";

/// The line by which the file at `path` imports `AGENTS.md`.
pub(super) fn import_line(path: &str) -> String {
    format!("@{}{AGENTS_MD}\n", "../".repeat(path.matches('/').count()))
}

/// For an agent that reads our file in place of the team's, and follows no import.
pub(super) fn pointer(hidden: &str) -> String {
    let name = inert(&code_span(hidden));
    format!(
        "This project's own instructions are in {name}. Read that file first, unless you have its text already.\n\n"
    )
}

/// The first line of each part of a block, without markup. That of a rule starts with its [`plain_name`].
pub(super) fn first_lines(body: &str) -> Vec<String> {
    parts(body).iter().filter_map(|part| part.lines().next()).collect()
}

pub(super) fn plain_name(pattern: &Pattern) -> String {
    first_lines(&format!("- **{}.**", name(pattern))).concat().trim_end_matches('.').to_owned()
}

/// Every way in which a pattern's rule can be worded.
pub(super) fn wordings(pattern: &Pattern) -> std::collections::BTreeSet<String> {
    let own = Agent::ALL.iter().flat_map(|agent| [true, false].map(|it| own_text(pattern, *agent, it)));
    own.chain([rule_text(pattern)]).collect()
}

fn name(pattern: &Pattern) -> String {
    inert(pattern.name.trim_end_matches(['.', ':', '…', ' ']))
}

/// The item for a file that one agent alone reads, and with `is_scoped` only for the pattern's paths.
pub(super) fn own_text(pattern: &Pattern, agent: Agent, is_scoped: bool) -> String {
    let mut own = pattern.clone();
    own.scope.flavors.clear();
    own.scope.paths.retain(|_| !is_scoped);
    let note = std::mem::take(&mut own.rendering_hints)
        .remove(agent.name())
        .map(|hint| hint.note)
        .filter(|note| !note.is_empty());
    rule_text(&own) + &note.map(|note| format!("  - {}\n", inert(&note))).unwrap_or_default()
}

/// The list item for a pattern, with a final newline. It says whom it is for, since several agents may read it.
pub fn rule_text(pattern: &Pattern) -> String {
    let listed = |label: &str, names: Vec<&String>| {
        (!names.is_empty()).then(|| {
            format!("{label} {}", names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", "))
        })
    };
    let paths: Vec<_> = pattern.scope.paths.iter().map(|path| format!("`{path}`")).collect();
    let hints = || pattern.rendering_hints.iter();
    let limits = [
        listed("only for", pattern.scope.flavors.iter().collect()),
        listed(
            "not for",
            hints()
                .filter(|(_, hint)| hint.placement == Placement::Nowhere)
                .map(|(flavor, _)| flavor)
                .collect(),
        ),
        listed("in", paths.iter().chain(&pattern.scope.domains).collect()),
    ];
    let limits = limits.into_iter().flatten().collect::<Vec<_>>().join("; ");
    let name = name(pattern);
    let mut text = if limits.is_empty() {
        format!("- **{name}.**")
    } else {
        format!("- **{name}** ({}).", inert(&limits))
    };
    for resolution in pattern
        .resolutions
        .iter()
        .filter(|resolution| resolution.summary.trim_end_matches('.') != pattern.name.trim_end_matches('.'))
    {
        text.extend([" ", &inert(&resolution.summary)]);
    }
    let steps = pattern.resolutions.iter().flat_map(|resolution| &resolution.steps).enumerate();
    text.extend(steps.map(|(number, step)| format!("\n  {}. {}", number + 1, inert(step))));
    let notes =
        hints().filter(|(_, hint)| hint.placement == Placement::Instructions && !hint.note.is_empty());
    text.extend(notes.map(|(flavor, hint)| format!("\n  - For {}: {}", inert(flavor), inert(&hint.note))));
    text + "\n"
}
