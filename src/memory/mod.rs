//! Session memory: checkpoints, briefs, consolidated memory, session files, topics and the graph,
//! with one search over all. `docs/memory.md` is the guide.
//!
//! Each action takes the [`Args`] of its MCP tool and gives a [`Reply`], whichever front end asks.

mod args;
pub mod brief;
pub mod checkpoint;
pub mod consolidation;
mod fields;
pub mod graph;
pub mod import;
pub mod recall;
pub mod sessions;
mod transaction;
mod validity;
mod workspace;

pub use args::{Args, Reply};
pub use validity::{fault_in, is_memory_path};
pub use workspace::{Whereabouts, Workspace};
