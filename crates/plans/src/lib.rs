//! Workplans: markdown files that each hold a plan and its tasks.
//!
//! A [`PlanSet`] is the plans of one repository. It reads them, reports their problems and edits them, and
//! [`next_steps`] says which tasks are ready. Start at `parse.rs` and `edit.rs`.
//!
//! The files are the truth, and people write them by hand. So an edit changes only the bytes that it must, and a
//! fault in one file is a problem with a line number, which does not keep the others from being read.
//!
//! It knows nothing of git or of the hub.

mod check;
mod edit;
mod id;
mod layout;
mod next;
mod obstacles;
mod open_work;
mod parse;
mod plan;
mod plan_set;
#[cfg(test)]
mod tests;

pub use edit::{NewTask, Update};
pub use id::{is_short, key, task_trailers};
pub use next::{Step, Urgency, next_steps};
pub use obstacles::{Stalled, stalled};
pub use open_work::OpenWork;
pub use plan::{Plan, PlanStatus, Priority, Task, TaskStatus};
pub use plan_set::{FOLDER, PlanFile, PlanSet, Target, is_plan_path};
