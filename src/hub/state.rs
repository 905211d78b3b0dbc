//! The state of one workspace for an agent: its plans as they are on disk, and what waits for a verdict.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::{Effort, Model};
use crate::base::text::{clip, count};
use crate::memory::{Args, Reply, Workspace};
use crate::workplan::{Shelf, Step, TaskStatus, next_steps};

/// The `state` tool.
pub fn state(workspace: &Workspace, args: &Args) -> Result<Reply> {
    let (shelf, limit) = (Shelf::in_worktree(&workspace.tree), args.count("limit")?.unwrap_or(10));
    let plans = shelf.plans();
    let open: Vec<_> = plans.iter().filter(|plan| !plan.is_closed()).collect();
    let steps = || open.iter().flat_map(|plan| plan.tasks.iter().map(|task| Step { plan, task }));
    let mut tasks = BTreeMap::<_, usize>::new();
    steps().for_each(|step| *tasks.entry(step.task.status).or_default() += 1);
    let next: Vec<_> = next_steps(&plans).into_iter().take(limit).collect();
    let blocked: Vec<_> = steps().filter(|step| step.task.status == TaskStatus::Wait).take(limit).collect();
    let summary = workspace
        .repo()
        .map(|repo| Model::with(repo, Effort::Quick, |model| model.overview()))
        .and_then(Result::ok)
        .map(|overview| overview.summary);
    let (patterns, pending) =
        summary.map(|summary| (summary.patterns, summary.pending_decisions)).unwrap_or_default();
    let pending: Vec<_> = pending.into_iter().take(limit).map(|decision| decision.title).collect();
    let skipped: Vec<_> =
        shelf.files.iter().filter_map(|file| file.first_error()).map(ToString::to_string).collect();

    let line = |Step { task, .. }: &Step| {
        format!(
            "{} ({}, {}): {}{}",
            task.id,
            task.status,
            task.priority,
            clip(&task.title, 160),
            task.blocking_reason.as_ref().map(|why| format!(" - {why}")).unwrap_or_default()
        )
    };
    let lists = [
        ("Next steps", next.iter().map(line).collect()),
        ("Waiting", blocked.iter().map(line).collect()),
        ("Pending decisions", pending.clone()),
        ("Not read", skipped.clone()),
    ];
    let counts: String = tasks.iter().map(|(status, number)| format!(", {number} {status}")).collect();
    let mut text = format!(
        "{}{counts}; {}.",
        count(open.len(), "open plan"),
        count(patterns.get("approved").unwrap_or(&0), "approved pattern")
    );
    text.extend(
        lists
            .iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(title, lines)| format!("\n\n## {title}\n- {}", lines.join("\n- "))),
    );
    let json = json!({ "open_plans": open.len(), "tasks": tasks, "patterns": patterns, "next_steps": next, "blocked_tasks": blocked, "pending_decisions": pending, "skipped": skipped });
    Ok(Reply { text, json })
}
