//! Getting approved patterns to the agents.

mod block;
mod render;
mod wording;

pub use render::{Plan, Written, plan};
pub use wording::{inert, rule_text, token_estimate};
