//! The knowledge graph, and the staged close of a session that feeds it.
//!
//! Its tasks are those of the workplans. All else is a replay of `.memories/graph/`, where each
//! change is a file of its own, so that branches never conflict.

mod change;
mod close;
pub(super) mod draft;
pub(super) mod editor;
pub(super) mod log;
mod query;
pub(super) mod view;

pub use change::{Entity, Items, Observations, Relation, Removed, add, remove};
pub use close::{Closing, NewTask, Recorded, TaskUpdate, close};
pub use draft::{Draft, Stage, StageName, refuse_recorded, start_session};
pub use log::exists;
pub use query::{Focus, Query, focus, query};
pub use view::{EntityType, Graph, Node, Place, RelationType};
