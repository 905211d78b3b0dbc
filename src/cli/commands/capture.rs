use anyhow::Result;
use git_smem::base::files::remove_folder;
use git_smem::base::text::count;
use git_smem::capture::{Store, Totals, totals};

use crate::cli::context::Context;
use crate::cli::finding::{self, Finding, optional_catalog};
use crate::cli::ui::Ui;

/// Read new transcripts into your private evidence store
///
/// Agents delete their transcripts after about 30 days; the store keeps what they showed.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem capture --all-projects")]
pub struct Args {
    /// Remove a session by its id, or a project's sessions by its name or folder, and never read them again
    #[arg(long, value_name = "WHAT", conflicts_with_all = ["home", "export", "since", "all_projects", "no_rules"])]
    forget: Option<String>,
    #[command(flatten)]
    finding: Finding,
}

fn forget(ui: &Ui, context: &Context, what: &str) -> Result<()> {
    let store = Store::open(&context.environment.smem_home()?)?;
    let sessions = git_smem::capture::forget(&store, what, &context.folder)?;
    git_smem::memory::sessions::forget(&context.environment, &sessions)?;
    context.maybe_repo()?.iter().try_for_each(|repo| remove_folder(&repo.state_dir().join("search")))?;
    ui.report(&serde_json::json!({ "forgotten": sessions }), || {
        ui.line(format!("Forgot {}.", count(sessions.len(), "session")))
    })?;
    ui.hint(
        "the agent's own transcripts stay, as do examples in the catalog and counts that you have shared",
    );
    Ok(())
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    if let Some(what) = &args.forget {
        return forget(ui, context, what);
    }
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let finder = args.finding.open(ui, context, catalog.as_ref(), &patterns)?;
    let report = finding::capture(ui, &finder)?;
    let flavors = totals(&finder.store, &finder.scope)?;
    if flavors.is_empty() {
        finding::explain_nothing(ui, &finder, &report)?;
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
