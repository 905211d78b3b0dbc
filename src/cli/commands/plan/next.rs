use std::path::PathBuf;

use anyhow::Result;
use smem_base::text::count;
use smem_plans::{Stalled, next_steps, stalled};

use super::shared;
use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// For how many plans it is said why they have no task that is ready.
const EXPLAINED: usize = 10;

/// List the tasks that are ready, most urgent first
///
/// A task is ready when it is todo or in progress, its plan is ready or active, and all that it
/// depends on is done or cancelled.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem plan next -n 1")]
pub struct Args {
    /// Read these files or folders instead of workplans/
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// At most N
    #[arg(long, short = 'n', value_name = "N")]
    max_count: Option<usize>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let plan_set = shared::readable(ui, context, &args.files)?;
    let mut steps = next_steps(&plan_set.plans());
    if steps.is_empty() {
        let open = plan_set
            .plans()
            .into_iter()
            .filter(|plan| !plan.is_closed())
            .flat_map(|plan| &plan.tasks)
            .filter(|task| !task.status.is_closed())
            .count();
        ui.note(format!(
            "No task is ready, of {}; `git smem plan list --tasks` shows all.",
            count(open, "open task")
        ));
        for Stalled { plan, reasons } in stalled(&plan_set.plans(), &steps).iter().take(EXPLAINED) {
            ui.note(format!("{}: {}", plan.id, reasons.join(" ")));
        }
    }
    steps.truncate(args.max_count.unwrap_or(usize::MAX));
    ui.report(&serde_json::json!({ "tasks": steps }), || {
        shared::task_table(ui, steps.iter().map(|step| step.task))
    })
}
