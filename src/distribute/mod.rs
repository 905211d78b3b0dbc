//! Getting approved patterns to the agents: in their instruction files, and as hints when needed.

mod block;
mod cache;
mod check;
pub mod hints;
mod lookup;
mod render;
mod routing;
mod target;
mod wording;

pub use check::{Finding, NEWER, Origin, check, is_rendered, origin, refuse_edited_conflicts};
pub use lookup::{Lookup, lookup};
pub use render::{Plan, plan};
pub(crate) use render::{first_rendered, select};
pub(crate) use routing::is_for;
pub use target::{Written, is_instruction_path};
pub use wording::{inert, rule_text};

pub use crate::base::text::token_estimate;
