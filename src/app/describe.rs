//! The description of a proposal, in markdown, ready for a pull request.

use std::fmt::Write as _;

use anyhow::Result;
use smem_base::inert;
use smem_base::text::count;
use smem_deliver::rule_text;
use smem_ledger::team::proposal::Proposal;
use smem_ledger::{GuardChange, Ledger, Pattern, Snapshot, Status, diff};

/// A title and a body.
pub fn describe(ledger: &Ledger, proposal: &Proposal) -> Result<(String, String)> {
    let (base, proposed) = (Snapshot::at(ledger.repo, proposal.base)?, ledger.proposal(&proposal.name)?);
    let mut body = String::from("## Decisions\n\n");
    for entry in &proposal.decisions {
        let action = entry.action.map_or("unknown", |action| action.name());
        let reason =
            entry.rationale.as_deref().map(|reason| format!(": {}", inert(reason))).unwrap_or_default();
        writeln!(body, "- **{action}** {}, by {}{reason}", inert(&entry.subject), inert(&entry.signer))?;
    }
    let held = proposed.held_guards()?;
    for id in diff::changed_ids(&base, &proposed)? {
        let (before, Some(after)) = (base.pattern(&id)?, proposed.pattern(&id)?) else { continue };
        writeln!(
            body,
            "\n## {}\n\n`{id}` is {} at {}. {}\n",
            inert(&after.name),
            after.status,
            after.version,
            evidence(&after)
        )?;
        let concerns = smem_lessons::curate::concerns(&after);
        if !concerns.is_empty() && after.status.is_promoted() {
            writeln!(body, "**Read with care:** it carries {}.\n", concerns.join(" and "))?;
        }
        // A decision on an included rule has no earlier version here.
        let included = held.iter().find(|held| held.decision.id == id).map(|held| &held.pattern);
        if let Some(change) = GuardChange::between(before.as_ref().or(included), Some(&after)) {
            writeln!(body, "**Guard:** {}\n", inert(&change.to_string()))?;
        }
        let read = |pattern: Option<&Pattern>| {
            pattern.filter(|pattern| pattern.status == Status::Approved).map(rule_text)
        };
        let (old, new) = (read(before.as_ref()), read(Some(&after)));
        // Indented, so that nothing in the text can end the block.
        let quoted = |text: Option<String>| {
            text.map_or("    (nothing)\n".to_owned(), |text| {
                text.lines().map(|line| format!("    {line}\n")).collect()
            })
        };
        write!(body, "Agents read before:\n\n{}\nAgents read after:\n\n{}", quoted(old), quoted(new))?;
        let missing = proposed.endorsements_awaited(&after)?;
        if missing > 0 {
            writeln!(
                body,
                "\n**No agent gets this version** until it has {}.",
                count(missing, "more endorsement")
            )?;
        }
        for held in held.iter().filter(|held| held.decision.id == id) {
            let missing = count(held.missing, "more endorsement");
            writeln!(body, "\n**The guard of `{}` still acts** until this has {missing}.", held.pattern.id)?;
        }
    }
    for difference in
        diff::catalogs(&base, &proposed)?.into_iter().filter(|difference| difference.new_version.is_none())
    {
        writeln!(body, "\n## {}\n", difference.name)?;
        for change in difference.fields {
            let shown = |value: Option<serde_json::Value>| {
                value.map_or("nothing".to_owned(), |value| inert(&value.to_string()))
            };
            writeln!(
                body,
                "- {}: from {} to {}",
                inert(&change.field),
                shown(change.old),
                shown(change.new)
            )?;
        }
    }
    body.push_str(if proposal.pushed && ledger.with_seal(&proposal.branch, proposal.tip)? == proposal.tip {
"\nMerge this with a merge commit or a fast-forward. It has no proof that would outlast a squash or a rebase.\n"
} else {
"\nMerge this in any way, but do not edit it. The files under `proofs/` carry its signatures through a squash or a rebase.\n"
});
    Ok((format!("Catalog: {} ({})", proposal.name, count(proposal.decisions.len(), "decision")), body))
}

fn evidence(pattern: &Pattern) -> String {
    let evidence = pattern.evidence();
    if evidence.frequency() == 0 {
        return "It has no evidence from sessions.".to_owned();
    }
    let agents = evidence.flavors().into_iter().collect::<Vec<_>>().join(", ");
    let example = evidence.0.get("examples").and_then(|examples| examples.get(0)?.get("cause")?.as_str());
    let example = example
        .map(|cause| {
            format!(" For example:\n\n    {}", smem_base::text::printable(&smem_base::text::one_line(cause)))
        })
        .unwrap_or_default();
    let (times, sessions) = (count(evidence.frequency(), "time"), count(evidence.sessions(), "session"));
    format!(
        "Seen {times} in {sessions} ({}), at a cost of {} tokens.{example}",
        inert(&agents),
        evidence.cost_impact()
    )
}
