//! Workplans: markdown files that hold a plan and its tasks. `docs/workplans.md` has the format.

mod check;
mod edit;
mod id;
mod layout;
mod next;
mod open_work;
mod parse;
mod plan;
mod plan_set;
#[cfg(test)]
mod tests;

pub use edit::{NewTask, Update};
pub use id::{is_short, key, task_trailers};
pub use next::{Step, Urgency, next_steps};
pub use open_work::OpenWork;
pub use plan::{Plan, PlanStatus, Priority, Task, TaskStatus};
pub use plan_set::{FOLDER, PlanFile, PlanSet, Target, is_plan_path};
