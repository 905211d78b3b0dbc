//! What the `plan` commands share: loading the plans, the flags for fields, saving and tables.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::files::{Lock, WorkTree};
use smem_base::problem::Problem;
use smem_plans::{PlanFile, PlanSet, Priority, Target, TaskStatus, Update};

use crate::cli::context::Context;
use crate::cli::ui::{Style, Ui};

/// The named files, or with none the repository's plans.
pub fn plan_set(context: &Context, files: &[PathBuf]) -> Result<PlanSet> {
    files.iter().try_for_each(|file| context.check_named(file))?;
    if files.is_empty() {
        Ok(PlanSet::in_worktree(&WorkTree::new(context.workdir()?)))
    } else {
        PlanSet::named(files)
    }
}

/// The same for a command that only reads, with a warning for each file that is not read whole.
pub fn readable(ui: &Ui, context: &Context, files: &[PathBuf]) -> Result<PlanSet> {
    let plan_set = plan_set(context, files)?;
    let errors: Vec<_> = plan_set.files.iter().filter_map(PlanFile::first_gap).collect();
    errors.iter().for_each(|problem| ui.warn(problem.to_string()));
    if !errors.is_empty() {
        ui.hint("what is shown may be incomplete; run `git smem plan check` for every fault and its remedy");
    }
    Ok(plan_set)
}

/// The same for a command that edits, with the lock that keeps another from editing meanwhile.
pub fn editable(context: &Context, files: &[PathBuf]) -> Result<(PlanSet, Lock)> {
    let lock = Lock::on(context.workdir().unwrap_or(&context.folder))?;
    Ok((plan_set(context, files)?, lock))
}

/// The flags with which `add` and `set` give fields.
#[derive(clap::Args)]
pub struct Fields {
    /// A task's: todo, progress, wait, done or cancel. A plan's: proposed, ready, active, blocked, backlog, finished or archived
    #[arg(long)]
    status: Option<String>,
    /// low, medium, high or critical
    #[arg(long)]
    priority: Option<Priority>,
    /// Who has the task, or owns the plan
    #[arg(long, value_name = "WHO", visible_alias = "owner")]
    assignee: Option<String>,
    /// The tasks or plans that come first; an empty value clears them
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    depends_on: Option<Vec<String>>,
    /// What it waits for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    blocking_reason: Option<String>,
    /// Use this file or folder instead of workplans/
    #[arg(long, value_name = "FILE")]
    pub file: Vec<PathBuf>,
}

impl Fields {
    pub fn update(&self) -> Update {
        let (status, assignee, blocking_reason) =
            (self.status.clone(), self.assignee.clone(), self.blocking_reason.clone());
        Update {
            status,
            priority: self.priority,
            title: None,
            assignee,
            depends_on: self.depends_on.clone(),
            blocking_reason,
        }
    }
}

/// Saves an edit of one plan or task unless it adds to the `known` problems, and says how it now stands.
pub fn save(ui: &Ui, plan_set: &PlanSet, known: &[Problem], target: Target, verb: &str) -> Result<()> {
    plan_set.refuse_new_errors(known)?;
    plan_set.save()?;
    let ((plan, task), changed) = (plan_set.at(target), plan_set.changes().next().is_some());
    let mut json = describe(plan_set, target);
    json["changed"] = changed.into();
    ui.report(&json, || {
        let (state, title) = task.map_or((plan.status.to_string(), &plan.title), |task| {
            (format!("{}, {}", task.status, task.priority), &task.title)
        });
        let place = task.map_or(plan.path.clone(), |task| format!("{}:{}", plan.path, task.line));
        ui.line(format!(
            "{} {} ({state}): {title}\n  {}",
            if changed { verb } else { "Nothing to change:" },
            plan_set.id(target),
            ui.paint(Style::Dim, place)
        ))
    })
}

/// A plan, or a task with the id and path of its plan.
pub fn describe(plan_set: &PlanSet, target: Target) -> Value {
    match plan_set.at(target) {
        (plan, Some(task)) => json!(smem_plans::Step { plan, task }),
        (plan, None) => json!(plan),
    }
}

pub fn status(ui: &Ui, status: TaskStatus) -> String {
    match status {
        TaskStatus::Todo => status.to_string(),
        TaskStatus::Done => ui.paint(Style::Green, status),
        TaskStatus::Progress => ui.paint(Style::Yellow, status),
        TaskStatus::Wait => ui.paint(Style::Red, status),
        TaskStatus::Cancel => ui.paint(Style::Dim, status),
    }
}

pub fn task_table<'a>(ui: &Ui, tasks: impl Iterator<Item = &'a smem_plans::Task>) -> Result<()> {
    let rows: Vec<_> = tasks
        .map(|task| {
            vec![task.id.clone(), status(ui, task.status), task.priority.to_string(), task.title.clone()]
        })
        .collect();
    if rows.is_empty() { Ok(()) } else { ui.table(&["TASK", "STATUS", "PRIORITY", "TITLE"], &rows) }
}
