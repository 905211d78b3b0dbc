use std::path::PathBuf;

use anyhow::Result;
use smem_plans::{Plan, PlanStatus};

use super::shared;
use crate::cli::context::Context;
use crate::cli::error::Reported;
use crate::cli::ui::Ui;

/// List the plans with their progress
#[derive(clap::Args)]
#[command(after_help = "Example: git smem plan list --status active,ready --tasks")]
pub struct Args {
    /// Read these files or folders instead of workplans/
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only plans with these statuses
    #[arg(long, value_delimiter = ',', value_parser = PlanStatus::read)]
    status: Vec<PlanStatus>,
    /// List their tasks instead
    #[arg(long)]
    tasks: bool,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let plan_set = shared::readable(ui, context, &args.files)?;
    let mut plans = plan_set.plans();
    plans.retain(|plan| {
        args.status.is_empty()
            || args.status.contains(&plan.status)
            || (plan.archived && args.status.contains(&PlanStatus::Archived))
    });
    plans.sort_by_key(|plan| (plan.archived, plan.is_closed()));
    let problems: Vec<_> = plan_set.files.iter().flat_map(|file| file.problems()).collect();
    ui.report(&serde_json::json!({ "plans": plans, "problems": problems }), || {
        let row = |plan: &&Plan| {
            let closed = plan.tasks.iter().filter(|task| task.status.is_closed()).count();
            let status = if plan.archived { PlanStatus::Archived } else { plan.status };
            vec![
                plan.id.clone(),
                status.to_string(),
                format!("{closed}/{}", plan.tasks.len()),
                plan.title.clone(),
            ]
        };
        if plans.is_empty() {
            ui.note(if plan_set.plans().is_empty() {
                "There are no plans; start one with `git smem plan add --new TITLE`."
            } else {
                "No plan fits."
            });
            Ok(())
        } else if args.tasks {
            shared::task_table(ui, plans.iter().flat_map(|plan| &plan.tasks))
        } else {
            ui.table(&["PLAN", "STATUS", "CLOSED", "TITLE"], &plans.iter().map(row).collect::<Vec<_>>())
        }
    })?;
    // A script must not take part of a plan for all of it.
    if problems.iter().any(|problem| problem.is_error()) { Err(Reported.into()) } else { Ok(()) }
}
