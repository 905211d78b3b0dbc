use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use smem_hub::{Effort, Model, records};
use smem_plans::{Plan, PlanSet, Task, key, next_steps, stalled};

use super::shared;
use crate::cli::context::Context;
use crate::cli::ui::{Style, Ui};

/// Show a plan, or a task with its history and commits
#[derive(clap::Args)]
#[command(after_help = "Example: git smem plan show APP-WP-0004-T02")]
pub struct Args {
    /// A plan's or task's id, a unique end of one such as T02, or a plan's file
    id: String,
    /// Use this file or folder instead of workplans/
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let named = Some(PathBuf::from(&args.id)).filter(|path| path.is_file() && args.file.is_empty());
    let plan_set =
        shared::readable(ui, context, &named.clone().map_or(args.file.clone(), |path| vec![path]))?;
    let target = named.and_then(|_| plan_set.targets().next()).map_or_else(|| plan_set.find(&args.id), Ok)?;
    let mut json = shared::describe(&plan_set, target);
    let (plan, Some(task)) = plan_set.at(target) else {
        return ui.report(&json, || print_plan(ui, &plan_set, plan_set.at(target).0));
    };
    let committed = context
        .maybe_repo()?
        .filter(|_| args.file.is_empty())
        .map(|repo| Model::with(repo, Effort::Reading, |model| model.bundle(&plan.id)))
        .transpose()?
        .flatten();
    let past = committed
        .into_iter()
        .flat_map(|bundle| bundle.tasks)
        .find(|past| key(&past.task_id) == key(&task.id))
        .unwrap_or_default();
    (json["history"], json["commits"]) = (json!(past.history), json!(past.commits));
    ui.report(&json, || print_task(ui, &plan_set, plan, task, &past))
}

fn print_plan(ui: &Ui, plan_set: &PlanSet, plan: &Plan) -> Result<()> {
    ui.line(ui.paint(Style::Bold, format!("{}: {}", plan.id, plan.title)))?;
    ui.field(
        "Status",
        format!(
            "{}{}",
            plan.status,
            if plan.archived && plan.status.name() != "archived" { ", archived" } else { "" }
        ),
    )?;
    ui.field("File", &plan.path)?;
    let after = Some(plan.depends_on.join(", ")).filter(|ids| !ids.is_empty());
    for (label, value) in [
        ("Waits for", &plan.blocking_reason),
        ("Owner", &plan.owner),
        ("Created", &plan.created),
        ("Updated", &plan.updated),
        ("After", &after),
    ] {
        value.iter().try_for_each(|value| ui.field(label, value))?;
    }
    let plans = plan_set.plans();
    if let Some(own) = stalled(&plans, &next_steps(&plans)).iter().find(|one| one.plan.id == plan.id) {
        ui.field("Not ready", own.reasons.join("\n"))?;
    }
    if !plan.description.is_empty() {
        ui.line(format!("\n{}", plan.description))?;
    }
    ui.line("")?;
    shared::task_table(ui, plan.tasks.iter())
}

fn print_task(ui: &Ui, plan_set: &PlanSet, plan: &Plan, task: &Task, past: &records::Task) -> Result<()> {
    ui.line(ui.paint(Style::Bold, format!("{}: {}", task.id, task.title)))?;
    let uncommitted =
        if past.history.is_empty() || past.status == task.status { "" } else { " (not committed yet)" };
    ui.field("Status", format!("{}{uncommitted}", shared::status(ui, task.status)))?;
    ui.field("Priority", task.priority.name())?;
    ui.field("Plan", format!("{} ({}:{})", plan.title, plan.path, task.line))?;
    for (label, value) in [("Assignee", &task.assignee), ("Waits for", &task.blocking_reason)] {
        value.iter().try_for_each(|value| ui.field(label, value))?;
    }
    let standing = |id: &String| match plan_set
        .targets()
        .find(|target| key(plan_set.id(*target)) == key(id))
        .map(|target| plan_set.at(target))
    {
        Some((plan, task)) => {
            format!("{id} ({})", task.map_or(plan.status.name(), |task| task.status.name()))
        }
        None => format!("{id} (missing)"),
    };
    let commit = |id: &str, date: &str| ui.paint(Style::Dim, format!("{id:.10} {date:.10}"));
    let lists = [
        ("After", task.depends_on.iter().map(standing).collect::<Vec<_>>()),
        (
            "History",
            past.history
                .iter()
                .map(|change| {
                    format!("{} {} by {}", commit(&change.commit, &change.date), change.status, change.author)
                })
                .collect(),
        ),
        (
            "Commits",
            past.commits
                .iter()
                .map(|linked| format!("{} {}", commit(&linked.commit, &linked.date), linked.subject))
                .collect(),
        ),
    ];
    lists
        .iter()
        .filter(|(_, lines)| !lines.is_empty())
        .try_for_each(|(label, lines)| ui.field(label, lines.join("\n")))?;
    if task.description.is_empty() { Ok(()) } else { ui.line(format!("\n{}", task.description)) }
}
