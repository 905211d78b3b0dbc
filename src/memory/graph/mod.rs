//! The knowledge graph, and the staged close of a session that feeds it.
//!
//! Its tasks are those of the workplans. All else is a replay of `.memories/graph/`, where each
//! change is a file of its own, so that branches never conflict.

mod close;
mod context;
mod editor;
mod log;
mod query;
mod view;

pub(super) use close::import_stages;
pub use close::{STAGES, end_session, open_session, start_session};
pub use context::load_context;
pub(super) use editor::{Editor, import_graph};
pub use editor::{build, delete};
pub(super) use log::{Closed, read_change};
pub use query::{QUERIES, query};
pub use view::{ENTITY_TYPES, Graph, Node, RELATION_TYPES};
