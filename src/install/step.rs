//! What `install` and `uninstall` report.

use serde::Serialize;

/// One thing that was done to one place, or that a dry run would do.
#[derive(Debug, Serialize)]
pub struct Step {
    pub place: String,
    /// As in "wrote", "added to" or "kept".
    pub action: &'static str,
}

impl Step {
    pub(super) fn new(action: &'static str, place: &std::path::Path) -> Self {
        Self { place: place.display().to_string(), action }
    }
}
