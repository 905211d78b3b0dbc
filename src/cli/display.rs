//! How patterns, evidence and differences look, wherever they are shown.

use anyhow::Result;
use serde_json::Value;
use smem_base::text::{clip, count, one_line, shell_word, tokens};
use smem_guard::Guard;
use smem_ledger::diff::FieldChange;
use smem_ledger::{Evidence, GuardChange, Pattern, Shortfall, Status};
use smem_lessons::curate::Mention;
use smem_lessons::detect::{Example, Fix};
use smem_lessons::measure::Counts;

use super::ui::{Style, Ui};
use crate::present::fix_standing;

pub fn status(ui: &Ui, status: Status) -> String {
    let style = match status {
        Status::Approved => Style::Green,
        Status::Provisional | Status::Discussing => Style::Yellow,
        Status::Rejected | Status::Retired => Style::Dim,
    };
    ui.paint(style, status)
}

pub const NO_FIX: &str = "No fix is known.";

/// What the repository's instruction files say about a candidate.
pub fn mentions(ui: &Ui, mentions: &[Mention]) -> Result<()> {
    mentions.iter().try_for_each(|mention| ui.field("Written", mention.to_string()))
}

/// `scope` has the paths to which its pattern is limited.
pub fn guard(ui: &Ui, guard: &Guard, scope: &[String]) -> Result<()> {
    ui.field("Guard", guard.sentence(scope))?;
    let Some((backtest, record)) = guard.backtest.as_ref().zip(guard.record()) else { return Ok(()) };
    let style = if backtest.false_stops == 0 { Style::Green } else { Style::Yellow };
    ui.field("Back-test", ui.paint(style, record))?;
    backtest.examples.iter().try_for_each(|example| ui.field("  touched", example))
}

pub fn guard_counts(counts: &Counts) -> String {
    counts.deeds().unwrap_or_else(|| "has not acted in this clone yet".to_owned())
}

pub fn needs(missing: &[Shortfall]) -> String {
    format!(
        "it needs {}",
        missing.iter().map(|missing| missing.needs.as_str()).collect::<Vec<_>>().join(", and ")
    )
}

/// The commands that would get a provisional pattern to the agents.
pub fn remedies(pattern: &Pattern, missing: &[Shortfall]) -> Vec<String> {
    let promote = format!("git smem promote {}", shell_word(&pattern.provenance.source_key));
    let settings: Vec<_> = missing
        .iter()
        .filter_map(|missing| missing.setting.as_ref())
        .map(|(key, value)| format!("{key} {value}"))
        .collect();
    // With no evidence at all, the only bar that would do is none.
    let by_policy = (!settings.is_empty() && pattern.evidence().frequency() > 0).then(|| {
        format!(
            "wait for more evidence, or lower the bar with `git smem policy set {}` and promote it again",
            settings.join(" ")
        )
    });
    by_policy
        .into_iter()
        .chain(
            pattern
                .resolutions
                .is_empty()
                .then(|| format!("say what agents should do: `{promote} --resolution TEXT`")),
        )
        .collect()
}

/// Where and how often something was seen, what it cost, and up to `examples` failures with their fixes.
pub fn evidence(ui: &Ui, evidence: &Evidence, examples: usize) -> Result<()> {
    if evidence.frequency() == 0 {
        let is_suggested = evidence.0.get("fix").is_some_and(|fix| fix["wording"] == "agent");
        return ui.field(
            "Evidence",
            if is_suggested { "none; an agent suggested this" } else { "none from sessions" },
        );
    }
    fn read<T: serde::de::DeserializeOwned>(evidence: &Evidence, key: &str) -> Option<T> {
        serde_json::from_value(evidence.0.get(key)?.clone()).ok()
    }
    let agents = evidence.flavors().into_iter().collect::<Vec<_>>().join(", ");
    let agents = if agents.is_empty() {
        agents
    } else {
        format!(" of {agents}{}", if evidence.cross_flavor() { " (more than one agent met it)" } else { "" })
    };
    let dates = read::<String>(evidence, "first_seen").zip(read::<String>(evidence, "last_seen"));
    let dates =
        dates.map(
            |(first, last)| {
                if first == last { format!(", on {first}") } else { format!(", {first} to {last}") }
            },
        );
    ui.field(
        "Evidence",
        format!(
            "{} in {}{agents}{}",
            count(evidence.frequency(), "time"),
            count(evidence.sessions(), "session"),
            dates.unwrap_or_default()
        ),
    )?;
    if let Some(repos) = read::<Vec<String>>(evidence, "repos").filter(|repos| !repos.is_empty()) {
        ui.field("Where", clip(&repos.join(", "), 200))?;
    }
    let span = if evidence.has_fix() { " between failure and recovery" } else { "" };
    if evidence.cost_impact() > 0.0 {
        ui.field("Cost", format!("{} tokens{span}", tokens(evidence.cost_impact())))?;
    }
    if let Some(fix) = read::<Fix>(evidence, "fix") {
        ui.field(
            "Fix",
            format!(
                "{} {}",
                one_line(&fix.summary),
                ui.paint(Style::Dim, format!("({})", fix_standing(&fix, evidence.signal_type())))
            ),
        )?;
    } else if evidence.0.get("polarity").is_some_and(|polarity| polarity == "problem") {
        ui.field("Fix", NO_FIX)?;
    }
    for example in read::<Vec<Example>>(evidence, "examples").unwrap_or_default().iter().take(examples) {
        let row = |label: &str, style, text: &str| {
            ui.line(ui.hanging(
                &format!("  {}", ui.paint(style, format!("{label:8}"))),
                &clip(&one_line(text), if label == "said" { 800 } else { 200 }),
            ))
        };
        ui.field("Example", ui.paint(Style::Dim, &example.session))?;
        if example.command.is_empty() {
            row("said", Style::Dim, &example.cause)?;
            continue;
        }
        row("ran", Style::Dim, &example.command)?;
        row("got", Style::Red, &example.cause)?;
        if let Some(command) = &example.fixed_by {
            row("worked", Style::Green, command)?;
            example.change.iter().try_for_each(|change| row("", Style::Dim, &format!("({change})")))?;
        }
    }
    Ok(())
}

/// What becomes of a guard, laid out as a field's change is.
pub fn guard_change(ui: &Ui, label: &str, change: &GuardChange) -> String {
    format!("  {}\n{}", ui.paint(Style::Dim, label), ui.hanging("    ", &one_line(&change.to_string())))
}

/// One field's change, with removed and added words marked as `git diff --word-diff` does.
pub fn field_change(ui: &Ui, change: &FieldChange) -> String {
    fn text(value: &Value) -> String {
        match value {
            Value::String(text) => one_line(text),
            Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
            other => other.to_string(),
        }
    }
    let [old, new] = [&change.old, &change.new].map(|value| value.as_ref().map(text).unwrap_or_default());
    let (old, new): (Vec<_>, Vec<_>) = (old.split_whitespace().collect(), new.split_whitespace().collect());
    let mut parts = Vec::new();
    for step in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
        let (removed, added) = (old[step.old_range()].join(" "), new[step.new_range()].join(" "));
        if step.tag() == similar::DiffTag::Equal {
            parts.push(removed);
            continue;
        }
        parts.extend((!removed.is_empty()).then(|| ui.paint(Style::Red, format!("[-{removed}-]"))));
        parts.extend((!added.is_empty()).then(|| ui.paint(Style::Green, format!("{{+{added}+}}"))));
    }
    format!("  {}\n{}", ui.paint(Style::Dim, &change.field), ui.hanging("    ", &parts.join(" ")))
}
