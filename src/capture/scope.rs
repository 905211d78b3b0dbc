//! Choosing sessions by project and by time.

use super::digest::Summary;
use super::project::{Membership, Project};
use crate::base::time::Millis;

/// Which sessions count.
#[derive(Default)]
pub struct Scope {
    /// `None` takes every project.
    pub repository: Option<Membership>,
    pub since: Option<Millis>,
}

impl Scope {
    pub(super) fn takes_project(&self, project: &Project) -> bool {
        self.repository.as_ref().is_none_or(|repository| repository.includes(project))
    }

    pub(crate) fn takes(&self, summary: &Summary) -> bool {
        self.since.is_none_or(|since| summary.ended >= since) && self.takes_project(&summary.project)
    }
}
