//! Setting git-smem up where it runs by itself, and taking it out again without a trace.

pub mod agents;
pub mod doctor;
pub mod git_hooks;
pub mod hook_log;
mod managers;
pub mod staged;

pub use managers::Manager;

use serde::Serialize;

/// One thing that was done to one place, or that a dry run would do.
#[derive(Debug, Serialize)]
pub struct Step {
    pub place: String,
    /// As in "wrote", "added to" or "kept".
    pub action: &'static str,
}

impl Step {
    fn new(action: &'static str, place: &std::path::Path) -> Self {
        Self { place: place.display().to_string(), action }
    }
}
