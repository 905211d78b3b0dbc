//! Markdown and JSON for what the library returns, the same for a command and for its MCP tool.
//! Nothing parses what is made here.

mod answer;
mod closing;
pub mod consolidation;
mod entity;
mod explain;
mod graph;
mod history;
mod learn;
mod notes;
mod recall;
mod sessions;
mod start;
mod state;
pub mod status;
mod why;
mod work;

pub use answer::Answer;
pub use closing::{assembled, recorded, session_started};
pub use entity::entity;
pub use explain::{scenes, unexplained};
pub use graph::{added, query, removed};
pub use history::{conversation, scene};
pub use learn::{checked, fix_standing, nothing_waits, suggestion};
pub use notes::{brief, checkpoint, patterns, suggested_guard};
pub use recall::{Detail, recall};
pub use sessions::{consolidated, session, sessions, summarized};
pub use start::{notice, start_context};
pub use state::state;
pub use why::why;
