//! Why a plan has no task that is ready.

use std::collections::{HashMap, HashSet};

use super::id::key;
use super::next::Step;
use super::plan::{Plan, PlanStatus, Task, TaskStatus};

/// An open plan in which nothing can be worked on.
pub struct Stalled<'a> {
    pub plan: &'a Plan,
    /// Each is a sentence.
    pub reasons: Vec<String>,
}

/// The plans and tasks, by the keys of their ids.
struct Known<'a>(HashMap<String, (&'a Plan, Option<&'a Task>)>);

fn because(reason: &Option<String>) -> String {
    reason.as_ref().map(|reason| format!(": {}", reason.trim_end_matches('.'))).unwrap_or_default()
}

fn waiting(task: &Task) -> String {
    let reason = task.blocking_reason.as_ref().map(|_| because(&task.blocking_reason));
    format!("waits{}", reason.unwrap_or(", and gives no reason".to_owned()))
}

impl Known<'_> {
    /// What an id stands for and how that stands, unless it is closed.
    fn unfinished(&self, id: &str) -> Option<String> {
        let (title, standing) = match self.0.get(&key(id)) {
            None => return Some(format!("{id}, which does not exist")),
            Some((_, Some(task))) => (
                &task.title,
                match task.status {
                    TaskStatus::Todo => "has not begun".to_owned(),
                    TaskStatus::Progress => "is in progress".to_owned(),
                    TaskStatus::Wait => waiting(task),
                    _ => return None,
                },
            ),
            Some((plan, None)) if plan.is_closed() => return None,
            Some((plan, None)) if plan.status == PlanStatus::Blocked => {
                (&plan.title, format!("is blocked{}", because(&plan.blocking_reason)))
            }
            Some((plan, None)) => (&plan.title, format!("is still {}", plan.status)),
        };
        Some(format!("{id} ({title}), which {standing}"))
    }

    fn reasons(&self, plan: &Plan) -> Vec<String> {
        let mut reasons = Vec::from_iter(match plan.status {
            PlanStatus::Ready | PlanStatus::Active => None,
            PlanStatus::Blocked => Some(format!("It is blocked{}.", because(&plan.blocking_reason))),
            status => Some(format!("Its status is {status}, and work starts once that is ready or active.")),
        });
        let after = plan.depends_on.iter().filter_map(|id| self.unfinished(id));
        reasons.extend(after.map(|other| format!("It waits for {other}.")));
        if !reasons.is_empty() {
            return reasons;
        }
        let open = Vec::from_iter(plan.tasks.iter().filter(|task| !task.status.is_closed()));
        // A task that only follows another of this plan says nothing new.
        let is_elsewhere = |id: &&String| open.iter().all(|task| key(&task.id) != key(id));
        for task in &open {
            if task.status == TaskStatus::Wait {
                reasons.push(format!("{} {}.", task.id, waiting(task)));
            }
            let after = task.depends_on.iter().filter(is_elsewhere).filter_map(|id| self.unfinished(id));
            reasons.extend(after.map(|other| format!("{} waits for {other}.", task.id)));
        }
        if reasons.is_empty() {
            reasons.push(
                if open.is_empty() { "It has no open task." } else { "Its tasks wait for each other." }
                    .to_owned(),
            );
        }
        reasons
    }
}

/// The open plans that have none of `steps`, which are all the next steps of `plans`.
pub fn stalled<'a>(plans: &[&'a Plan], steps: &[Step]) -> Vec<Stalled<'a>> {
    let moving: HashSet<_> = steps.iter().map(|step| &step.plan.id).collect();
    let stalled = Vec::from_iter(plans.iter().filter(|plan| !plan.is_closed() && !moving.contains(&plan.id)));
    let mut known = Known(HashMap::new());
    for &plan in plans.iter().filter(|_| !stalled.is_empty()) {
        known.0.insert(key(&plan.id), (plan, None));
        known.0.extend(plan.tasks.iter().map(|task| (key(&task.id), (plan, Some(task)))));
    }
    stalled.into_iter().map(|plan| Stalled { plan, reasons: known.reasons(plan) }).collect()
}
