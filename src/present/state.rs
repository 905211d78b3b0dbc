//! The plans' summary.

use std::collections::BTreeMap;

use serde_json::json;

use super::answer::Answer;
use crate::app::State;
use crate::base::text::{clip, count};
use crate::workplan::Step;

pub fn list(title: &str, lines: &[String]) -> Option<String> {
    (!lines.is_empty()).then(|| format!("## {title}\n- {}", lines.join("\n- ")))
}

pub fn steps(title: &str, steps: &[Step]) -> Option<String> {
    let line = |Step { task, .. }: &Step| {
        let why = task.blocking_reason.as_ref().map(|why| format!(" - {why}")).unwrap_or_default();
        format!("{} ({}, {}): {}{why}", task.id, task.status, task.priority, clip(&task.title, 160))
    };
    list(title, &steps.iter().map(line).collect::<Vec<_>>())
}

pub fn state(state: &State) -> Answer {
    let (open, next, waiting, mut tasks) =
        (state.open_plans().count(), state.next_steps(), state.waiting(), BTreeMap::<_, usize>::new());
    state.tasks().for_each(|step| *tasks.entry(step.task.status).or_default() += 1);
    let skipped: Vec<_> =
        state.shelf.files.iter().filter_map(|file| Some(file.first_error()?.to_string())).collect();
    let counts: String = tasks.iter().map(|(status, number)| format!(", {number} {status}")).collect();
    let approved = count(state.patterns.get("approved").unwrap_or(&0), "approved pattern");
    let parts = [
        Some(format!("{}{counts}; {approved}.", count(open, "open plan"))),
        steps("Next steps", &next),
        steps("Waiting", &waiting),
        list("Pending decisions", &state.pending_decisions),
        list("Not read", &skipped),
    ];
    let json = json!({
        "open_plans": open, "tasks": tasks, "patterns": state.patterns, "next_steps": next, "blocked_tasks": waiting,
        "pending_decisions": state.pending_decisions, "skipped": skipped,
    });
    Answer::new(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"), json)
}
