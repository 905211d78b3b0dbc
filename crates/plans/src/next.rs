//! Which tasks can be worked on now, and in what order.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use super::id::key;
use super::plan::{Plan, PlanStatus, Priority, Task, TaskStatus};

/// The least is the most urgent.
pub type Urgency = (Reverse<Priority>, bool, Reverse<Priority>, i64);

pub struct Step<'a> {
    pub plan: &'a Plan,
    pub task: &'a Task,
}

/// The task's own keys, with its plan's id and path.
impl Serialize for Step<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Placed<'a> {
            #[serde(flatten)]
            task: &'a Task,
            plan: &'a str,
            path: &'a str,
        }
        Placed { task: self.task, plan: &self.plan.id, path: &self.plan.path }.serialize(serializer)
    }
}

impl Step<'_> {
    /// Sorts by priority, then what is already begun, then the plan's own priority and order.
    pub fn urgency(&self) -> Urgency {
        let (plan, task) = (self.plan, self.task);
        (
            Reverse(task.priority),
            task.status != TaskStatus::Progress,
            Reverse(plan.priority.unwrap_or_default()),
            plan.order.unwrap_or(i64::MAX),
        )
    }
}

/// The open tasks of ready and active plans whose dependencies are all closed, most urgent first.
pub fn next_steps<'a>(plans: &[&'a Plan]) -> Vec<Step<'a>> {
    let mut closed = HashSet::new();
    for plan in plans {
        closed.extend(plan.is_closed().then(|| key(&plan.id)));
        closed.extend(plan.tasks.iter().filter(|task| task.status.is_closed()).map(|task| key(&task.id)));
    }
    let is_cleared = |ids: &[String]| ids.iter().all(|id| closed.contains(&key(id)));
    let open = plans.iter().filter(|plan| {
        matches!(plan.status, PlanStatus::Ready | PlanStatus::Active)
            && !plan.archived
            && is_cleared(&plan.depends_on)
    });
    let mut steps: Vec<_> = open
        .flat_map(|plan| plan.tasks.iter().map(|task| Step { plan, task }))
        .filter(|step| {
            matches!(step.task.status, TaskStatus::Todo | TaskStatus::Progress)
                && is_cleared(&step.task.depends_on)
        })
        .collect();
    steps.sort_by_key(Step::urgency);
    steps
}
