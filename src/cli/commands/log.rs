use anyhow::Result;
use smem_base::text::one_line;
use smem_base::time::{Millis, date};
use smem_ledger::log::{self, LogEntry};
use smem_ledger::{Action, GuardChange};

use crate::cli::context::{Context, Reading, end_moment, moment};
use crate::cli::deciding::{require, summary};
use crate::cli::ui::{Style, Ui};

/// List the decisions, newest first
#[derive(clap::Args)]
#[command(after_help = "Example: git smem log --action reject --since 4w")]
pub struct Args {
    /// Only those on this pattern: its id or key, or a unique start of one
    id: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    pattern: Option<String>,
    /// Only these actions, such as promote,reject
    #[arg(long, value_delimiter = ',')]
    action: Vec<Action>,
    /// Only those whose signer's name or address holds this
    #[arg(long, value_name = "WHO")]
    signer: Option<String>,
    /// Only since T: an age such as 2w, or a date
    #[arg(long, value_name = "T", value_parser = moment)]
    since: Option<Millis>,
    /// Only up to and including T
    #[arg(long, value_name = "T", value_parser = end_moment)]
    until: Option<Millis>,
    /// At most N
    #[arg(long, short = 'n', value_name = "N")]
    max_count: Option<usize>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(serde::Serialize)]
struct Listed {
    #[serde(flatten)]
    entry: LogEntry,
    guard_change: Option<GuardChange>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.ledger()?;
    let catalog = args.reading.catalog(ui, &ledger)?;
    let id = args
        .id
        .or(args.pattern)
        .map(|name| require(context, &catalog, &name))
        .transpose()?
        .map(|pattern| pattern.id.to_string());
    let signer = args.signer.map(|who| who.to_lowercase());
    let fits = |entry: &LogEntry| {
        (id.is_none() || entry.pattern_id == id)
            && (args.action.is_empty() || entry.action.is_some_and(|action| args.action.contains(&action)))
            && signer.as_ref().is_none_or(|who| {
                [&entry.signer, &entry.signer_name].iter().any(|text| text.to_lowercase().contains(who))
            })
            && (args.since.unwrap_or(Millis::MIN)..=args.until.unwrap_or(Millis::MAX)).contains(&entry.time)
    };
    let entries = log::entries(ledger.repo, catalog.commit)?
        .into_iter()
        .filter(fits)
        .take(args.max_count.unwrap_or(usize::MAX))
        .map(|entry| Ok(Listed { guard_change: entry.guard_change(ledger.repo)?, entry }))
        .collect::<Result<Vec<_>>>()?;
    ui.report(&serde_json::json!({ "decisions": entries }), || {
        for Listed { entry, guard_change } in &entries {
            let proof = match entry {
                LogEntry { proven: true, .. } => String::new(),
                LogEntry { dropped: true, .. } => ui.paint(Style::Yellow, " (dropped by a repair)"),
                _ => ui.paint(Style::Yellow, " (accepted, not proven)"),
            };
            ui.line(format!("{}{proof}", summary(entry)))?;
            let mode = entry
                .review_mode
                .as_ref()
                .filter(|mode| *mode != "command")
                .map(|mode| format!(" ({mode})"))
                .unwrap_or_default();
            let mut about = entry.pattern_id.as_ref().map(|id| format!(", {id}")).unwrap_or_default();
            about.extend(entry.carried_by.map(|carrier| format!(", carried by {}", carrier.short())));
            ui.line(ui.hanging(
                "    ",
                &ui.paint(Style::Dim, format!("{} {}{mode}{about}", date(entry.time), entry.signer)),
            ))?;
            entry.rationale.iter().try_for_each(|reason| ui.line(ui.hanging("    ", reason)))?;
            if let Some(change) = guard_change {
                ui.line(ui.hanging("    ", &one_line(&change.to_string())))?;
            }
        }
        Ok(())
    })
}
