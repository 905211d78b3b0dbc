//! Session memory: checkpoints, briefs, consolidated memory, session files, topics and the graph,
//! with one search over all. `docs/memory.md` is the guide.
//!
//! Each action takes a typed request and returns a typed result, which `present/` puts into words.

pub mod brief;
pub mod checkpoint;
pub mod consolidation;
mod disagreement;
mod fields;
pub mod forget;
pub mod given;
pub mod graph;
pub mod history;
pub mod import;
mod notebook;
mod passages;
pub mod recall;
pub mod sessions;
mod terms;
mod transaction;
mod validity;
mod workspace;

pub use fields::{Skipped, split_list};
pub use notebook::Notebook;
pub use validity::{fault_in, is_memory_path};
pub use workspace::{Caller, Workspace};
