//! What bringing the model up to date did.

use serde::Serialize;
use smem_git::Oid;

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    pub commits_added: usize,
    pub commits_removed: usize,
    pub plans_changed: usize,
    pub decisions_changed: usize,
    /// The stored model was damaged or outdated.
    pub rebuilt: bool,
    /// There was too much history for a quick sync, so the plans were left as they were.
    #[serde(skip)]
    pub postponed: bool,
    /// Each is about a `Task:` trailer of a new commit that names no task.
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// The commit that was indexed before.
    #[serde(skip)]
    pub was_at: Option<Oid>,
}

impl Synced {
    pub fn changed_anything(&self) -> bool {
        self.commits_added + self.commits_removed + self.plans_changed + self.decisions_changed > 0
    }
}
