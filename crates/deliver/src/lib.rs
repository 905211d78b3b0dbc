//! Getting approved patterns to the agents.
//!
//! [`select`] picks the patterns that are in force in a repository, and [`plan`] works out which instruction file
//! gets each. [`check`] compares that with the files. [`Table`] is the compiled form of the guards and hints, which
//! an agent's hook reads without opening the repository. Start at `render.rs` and `table.rs`.
//!
//! The same catalog renders the same bytes, and text outside our [`block`] stays byte for byte. A `Table` exists only
//! for a catalog that this person has accepted.
//!
//! It never changes the catalog, and knows nothing of transcripts.

mod arrival;
pub mod block;
mod cache;
mod check;
mod file;
pub mod hints;
mod history;
mod layout;
mod overwrite;
mod render;
mod routing;
mod select;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod wording;

pub use check::{check, is_rendered};
pub use file::{Written, is_instruction_path};
pub use history::first_rendered;
pub use overwrite::{
    NEWER, Origin, is_of_catalog, lacks_included, named_commits, origin, refuse_hand_edits,
    refuse_other_catalog,
};
pub use render::{Plan, plan};
pub use routing::is_for;
pub use select::{guarded, select};
pub use table::{Guarding, Table};
pub use wording::rule_text;
