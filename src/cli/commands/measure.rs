use anyhow::Result;
use serde_json::json;
use smem_base::text::{count, tokens};
use smem_base::time::date;
use smem_lessons::detect::Options;
use smem_lessons::measure::{self, CAVEAT, Counts, Effect, Replay, Report, Verdict};

use crate::cli::context::Context;
use crate::cli::display::guard_counts;
use crate::cli::finding::{self, Finding, optional_catalog};
use crate::cli::ui::{Style, Ui};

/// Compare failures before and after each rule reached the agents
#[derive(clap::Args)]
#[command(after_help = "Example: git smem measure --replay")]
pub struct Args {
    /// Only this pattern: its id or key, or a unique start of one
    #[arg(conflicts_with = "replay")]
    id: Option<String>,
    /// Needs no catalog: count the failures that came after their lesson would have passed the bar
    #[arg(long)]
    replay: bool,
    #[command(flatten)]
    finding: Finding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    if !args.replay {
        context.ledger()?;
    }
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let finder = args.finding.open(context, catalog.as_ref(), &patterns)?;
    let captured = finding::capture(ui, &finder)?;
    let history = finder.history(&context.progress()?)?;
    let repo = context.maybe_repo()?;
    // Guards are counted by the hooks, and need no transcript.
    let has_acts = || repo.is_some_and(|repo| !Counts::all(&repo.state_dir()).is_empty());
    if history.sessions.is_empty() && (args.replay || !has_acts()) {
        finding::explain_nothing(ui, &finder, &captured)?;
    }
    let since = finder.view.since;
    // The status and the hub speak of all time.
    let keep =
        |report: &Report| repo.filter(|_| since.is_none()).into_iter().for_each(|repo| report.keep(repo));
    let Some(catalog) = catalog.as_ref().filter(|_| !args.replay) else {
        let gate = catalog.map(|catalog| catalog.policy().curate.gate.clone()).unwrap_or_default();
        let (replay, mut kept) = (
            measure::replay(&history, &finder.survey(Options::default())?.candidates, &gate),
            repo.map(Report::last).unwrap_or_default(),
        );
        kept.replay = Some(replay.clone());
        keep(&kept);
        return ui.report(&replay, || print_replay(ui, &replay));
    };
    let mut report = Report::of(&history, catalog, since)?;
    if finder.view.all_projects {
        // A hub gets nothing of other projects' sessions.
        report.observations = Default::default();
    }
    keep(&report);
    let wanted =
        args.id.map(|name| catalog.require(&name)).transpose()?.map(|pattern| pattern.id.to_string());
    report.patterns.retain(|effect| wanted.as_ref().is_none_or(|id| effect.id == *id));
    let Report { totals, sessions, patterns, .. } = &report;
    ui.report(
        &json!({ "totals": totals, "sessions": sessions, "patterns": patterns, "caveat": CAVEAT }),
        || {
            if !patterns.is_empty() {
                let period = since.map(|since| format!("Since {}: ", date(since))).unwrap_or_default();
                ui.line(format!("{period}{totals}."))?;
                ui.line("")?;
            }
            patterns.iter().try_for_each(|effect| print_effect(ui, effect))?;
            ui.line(if report.patterns.is_empty() {
                "No approved pattern to measure; `git smem measure --replay` needs none."
            } else {
                CAVEAT
            })
        },
    )
}

fn print_effect(ui: &Ui, effect: &Effect) -> Result<()> {
    let since = format!("({} {})", effect.since_basis, effect.since);
    ui.line(format!("{} {}", ui.paint(Style::Bold, &effect.name), ui.paint(Style::Dim, since)))?;
    effect.guard.iter().try_for_each(|counts| ui.field("  Guard", guard_counts(counts)))?;
    let verdict = effect.overall.verdict;
    let style = match verdict {
        Verdict::Improved => Style::Green,
        Verdict::Worse => Style::Red,
        Verdict::NoChange => Style::Yellow,
        Verdict::Unknown => Style::Dim,
    };
    ui.field("  Verdict", ui.paint(style, verdict))?;
    effect.facts().iter().try_for_each(|(label, text)| ui.field(&format!("  {label}"), text))?;
    if effect.trend.iter().all(|rates| !rates.is_empty()) {
        let top = effect.trend.iter().flatten().fold(0.01, |top, rate| rate.max(top));
        let bar =
            |rate: &f64| ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(7.0 * rate / top).ceil() as usize % 8];
        let [before, after] = effect.trend.each_ref().map(|rates| String::from_iter(rates.iter().map(bar)));
        ui.field("  Trend", format!("{before}│{after}"))?;
    }
    effect.advice.iter().try_for_each(|advice| ui.field("  Advice", format!("{advice} ({})", effect.id)))?;
    ui.line("")
}

fn print_replay(ui: &Ui, replay: &Replay) -> Result<()> {
    let passed = replay.patterns.iter().filter_map(|one| {
        Some(vec![
            format!("{} of {}", one.failures_after, one.failures),
            tokens(one.tokens_after as f64),
            one.passed.clone()?,
            one.key.clone(),
        ])
    });
    let rows: Vec<_> = passed.collect();
    if !rows.is_empty() {
        ui.table(&["AFTER", "TOKENS", "PASSED", "KEY"], &rows)?;
    }
    let (after, all, cost) = (
        replay.failures_after,
        count(replay.failures, "repeated failure"),
        tokens(replay.tokens_after as f64),
    );
    ui.line(format!(
        "In {}, {after} of {all} came after their lesson would have passed the bar, and cost {cost} tokens.",
        count(replay.sessions, "session")
    ))?;
    ui.line("That is an upper bound on what rules could have saved: it assumes that each is adopted at once and always followed.")
}
