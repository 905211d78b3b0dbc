use anyhow::Result;
use git_smem::capture::{Totals, totals};
use git_smem::text::count;

use crate::cli::context::Context;
use crate::cli::finding::{Finding, optional_catalog};
use crate::cli::ui::Ui;

/// Read new transcripts into your private evidence store
///
/// Agents delete their transcripts after about 30 days; the store keeps what they showed.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem capture --all-projects")]
pub struct Args {
    #[command(flatten)]
    finding: Finding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let lookout = args.finding.open(ui, context, catalog.as_ref(), &patterns)?;
    let report = lookout.capture(ui)?;
    let flavors = totals(&lookout.store, &lookout.scope)?;
    if flavors.is_empty() {
        lookout.explain_nothing(ui, &report)?;
    }
    ui.report(
        &serde_json::json!({ "flavors": flavors, "skipped": report.skipped, "read": report.read }),
        || {
            let row = |name: &str, totals: &Totals| {
                let counts = [totals.files, totals.sessions, totals.tool_calls, totals.failed_tool_calls]
                    .map(|number| number.to_string());
                [name.to_owned()]
                    .into_iter()
                    .chain(counts)
                    .chain([format!("{} torn, {} unknown", totals.unreadable_lines, totals.unknown_lines)])
                    .collect()
            };
            let rows: Vec<_> = flavors.iter().map(|(flavor, totals)| row(flavor.name(), totals)).collect();
            if rows.is_empty() {
                Ok(())
            } else {
                ui.table(&["AGENT", "FILES", "SESSIONS", "CALLS", "FAILED", "LINES SKIPPED"], &rows)
            }
        },
    )?;
    ui.note(format!("Read {}.", count(report.read, "new or changed transcript")));
    Ok(())
}
