//! The description of a proposal, in markdown, ready for a pull request.

use std::fmt::Write as _;

use anyhow::Result;
use smem_base::inert;
use smem_base::markdown::code_span;
use smem_base::text::{count, one_line, printable};
use smem_ledger::Ledger;
use smem_ledger::diff::FieldChange;
use smem_ledger::team::proposal::Proposal;
use smem_lessons::curate::proposed::{Proposed, ProposedRule};

/// Indented, so that nothing in the text can end the block.
fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

fn changes(all: &[FieldChange]) -> String {
    let shown = |value: &Option<serde_json::Value>| {
        value.as_ref().map_or("nothing".to_owned(), |value| inert(&code_span(&value.to_string())))
    };
    let item = |FieldChange { field, old, new }: &FieldChange| {
        format!("- {}: from {} to {}\n", inert(field), shown(old), shown(new))
    };
    all.iter().map(item).collect()
}

fn section(
    ProposedRule { pattern, guard_change, text, others, notes, warnings, .. }: &ProposedRule,
) -> String {
    let (id, status, version) = (&pattern.id, pattern.status, &pattern.version);
    let mut parts = vec![
        format!("## {}\n", inert(&pattern.name)),
        format!("`{id}` is {status} at {version}. {}\n", inert(&notes.join(" "))),
    ];
    let example =
        pattern.evidence().0.get("examples").and_then(|examples| examples.get(0)?.get("cause")?.as_str());
    parts.extend(example.map(|cause| format!("For example:\n\n{}", quoted(&printable(&one_line(cause))))));
    parts.extend(warnings.iter().map(|warning| format!("**{}**\n", inert(warning))));
    parts.extend(guard_change.iter().map(|change| format!("**Guard:** {}\n", inert(&change.to_string()))));
    for (when, text) in ["before", "after"].into_iter().zip(text) {
        parts.push(format!("Agents read {when}:\n\n{}", quoted(text.as_deref().unwrap_or("(nothing)"))));
    }
    parts.extend((!others.is_empty()).then(|| format!("It also changes:\n\n{}", changes(others))));
    parts.join("\n")
}

/// A title and a body.
pub fn describe(ledger: &Ledger, proposal: &Proposal) -> Result<(String, String)> {
    let Proposed { rules, settings, warnings } = Proposed::of(ledger, proposal)?;
    let mut body = String::from("## Decisions\n\n");
    for entry in &proposal.decisions {
        let action = entry.action.map_or("unknown", |action| action.name());
        let reason =
            entry.rationale.as_deref().map(|reason| format!(": {}", inert(reason))).unwrap_or_default();
        writeln!(body, "- **{action}** {}, by {}{reason}", inert(&entry.subject), inert(&entry.signer))?;
    }
    body.extend(warnings.iter().map(|warning| format!("\n**{}**\n", inert(warning))));
    body.extend(rules.iter().map(|rule| format!("\n{}", section(rule))));
    body.extend(
        settings
            .iter()
            .map(|difference| format!("\n## {}\n\n{}", difference.name, changes(&difference.fields))),
    );
    body.push_str(if proposal.pushed && ledger.with_seal(&proposal.branch, proposal.tip)? == proposal.tip {
        "\nMerge this with a merge commit or a fast-forward. It has no proof that would outlast a squash or a rebase.\n"
    } else {
        "\nMerge this in any way, but do not edit it. The files under `proofs/` carry its signatures through a squash or a rebase.\n"
    });
    Ok((format!("Catalog: {} ({})", proposal.name, count(proposal.decisions.len(), "decision")), body))
}
