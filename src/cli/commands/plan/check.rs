use std::path::PathBuf;

use anyhow::Result;
use smem_base::problem::Problem;
use smem_base::text::count;

use super::shared;
use crate::cli::context::Context;
use crate::cli::error::Reported;
use crate::cli::ui::{Style, Ui};

/// Report each fault with its file, line and cause
#[derive(clap::Args)]
#[command(after_help = "Example: git smem plan check")]
pub struct Args {
    /// Check these files or folders instead of workplans/
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let plan_set = shared::plan_set(context, &args.files)?;
    let (problems, plans) = (plan_set.problems(), plan_set.plans());
    let (errors, tasks) = (
        problems.iter().filter(|problem| problem.is_error()).count(),
        plans.iter().map(|plan| plan.tasks.len()).sum::<usize>(),
    );
    ui.report(
        &serde_json::json!({ "ok": errors == 0, "plans": plans.len(), "tasks": tasks, "problems": problems }),
        || {
            print_problems(ui, &problems)?;
            let verdict = if errors == 0 { "no errors".to_owned() } else { count(errors, "error") };
            ui.line(format!(
                "Checked {} with {}: {verdict}.",
                count(plans.len(), "plan"),
                count(tasks, "task")
            ))
        },
    )?;
    if errors == 0 { Ok(()) } else { Err(Reported.into()) }
}

/// In the form that editors and CI logs link to the line.
pub fn print_problems(ui: &Ui, problems: &[Problem]) -> Result<()> {
    problems.iter().try_for_each(|problem| {
        let severity =
            ui.paint(if problem.is_error() { Style::Red } else { Style::Yellow }, problem.severity);
        ui.line(format!(
            "{}:{}: {severity}: {}\n  {} {}",
            problem.file,
            problem.line,
            problem.cause,
            ui.paint(Style::Dim, "hint:"),
            problem.hint
        ))
    })
}
