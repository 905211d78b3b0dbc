//! Proving a catalog's history. `docs/verification.md` states the rules.
//!
//! Each commit is first checked against its parent alone, in parallel. What needs the graph
//! (merges, removed keys, repairs) follows in one pass from the root.

mod commit;
mod content;
mod damage;
mod merge;
mod pins;
mod problem;
mod proof;
mod prove;
mod reader;
mod repair;
mod report;
mod unfold;

pub(crate) use content::is_valid_file;
pub(crate) use damage::{Unproven, assess};
pub use pins::{Pins, foundation};
pub(crate) use problem::refuse;
pub use problem::{Problem, Rule};
pub(super) use prove::extends;
pub use prove::{holds, unfolded};
pub use report::{Report, verify};
