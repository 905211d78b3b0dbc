//! Getting approved patterns to the agents.

mod block;
mod lookup;
mod render;
mod wording;

pub use crate::text::token_estimate;
pub use lookup::lookup;
pub use render::{Plan, Written, plan};
pub use wording::{inert, rule_text};
