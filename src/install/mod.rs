//! Setting git-smem up where it runs by itself, and taking it out again without a trace.

pub mod agents;
mod check_git_hooks;
mod check_rules;
pub mod doctor;
pub mod git_hooks;
mod health;
pub mod hook_log;
pub mod staged;
mod step;

pub use step::Step;
