//! The plans' summary.

use serde_json::json;
use smem_base::text::{clip, count};
use smem_plans::Step;

use super::answer::Answer;
use crate::app::State;

pub fn list(title: &str, lines: &[String]) -> Option<String> {
    (!lines.is_empty()).then(|| format!("## {title}\n- {}", lines.join("\n- ")))
}

fn because(reason: &Option<String>) -> String {
    reason.as_ref().map(|why| format!(" - {why}")).unwrap_or_default()
}

pub fn steps(title: &str, steps: &[Step]) -> Option<String> {
    let line = |Step { task, .. }: &Step| {
        let why = because(&task.blocking_reason);
        format!("{} ({}, {}): {}{why}", task.id, task.status, task.priority, clip(&task.title, 160))
    };
    list(title, &steps.iter().map(line).collect::<Vec<_>>())
}

pub fn state(state: &State) -> Answer {
    let (work, next, waiting) = (state.open(), state.next_steps(), state.waiting());
    let (open, tasks) = (work.plans.len(), work.counts());
    let blocked: Vec<_> = work
        .blocked()
        .map(|plan| format!("{}: {}{}", plan.id, clip(&plan.title, 160), because(&plan.blocking_reason)))
        .collect();
    let skipped: Vec<_> =
        state.plan_set.files.iter().filter_map(|file| Some(file.first_gap()?.to_string())).collect();
    let counts: String = tasks.iter().map(|(status, number)| format!(", {number} {status}")).collect();
    let approved = count(state.patterns.get("approved").unwrap_or(&0), "approved pattern");
    let parts = [
        Some(format!("{}{counts}; {approved}.", count(open, "open plan"))),
        steps("Next steps", &next),
        steps("Waiting", &waiting),
        list("Blocked plans", &blocked),
        list("Pending decisions", &state.pending_decisions),
        list("Not read", &skipped),
    ];
    let json = json!({
        "open_plans": open, "tasks": tasks, "patterns": state.patterns, "next_steps": next, "blocked_tasks": waiting,
        "pending_decisions": state.pending_decisions, "skipped": skipped, "blocked_plans": blocked,
    });
    Answer::new(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"), json)
}
