//! Session memory: what a session leaves for later ones, and how they find it. `docs/memory.md` is the guide.
//!
//! Start with [`Workspace`], the project that memory belongs to, and then [`recall`], which searches all of it.
//!
//! - In the working tree's `.memories`: each [`checkpoint`] and [`brief`], the [`consolidation`] of
//!   checkpoints, and the [`graph`].
//! - In the private folder: a [`Notebook`] of [`sessions`], and the index of their [`history`]. [`why`] leads from
//!   the code to them.
//!
//! It keeps these rules:
//!
//! - Files are the truth. An index can be deleted, and is made again when it is damaged.
//! - Secrets are removed from a text before it is stored.
//! - Whoever changes a workspace or a notebook holds its lock. A change to the graph and its plans is
//!   written whole or not at all.
//! - What a person or an agent wrote in a notebook is never overwritten unasked.
//! - A rule reaches an agent only from a catalog that is verified and accepted.
//!
//! It knows nothing of the command line or of MCP. Each action takes a typed request and returns a typed
//! result, which the front ends put into words.

pub mod brief;
pub mod checkpoint;
pub mod consolidation;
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
pub mod transfer;
mod validity;
pub mod why;
mod workspace;

pub use fields::{Skipped, split_list};
pub use notebook::Notebook;
pub use validity::{fault_in, is_memory_path};
pub use workspace::{Caller, Workspace};
