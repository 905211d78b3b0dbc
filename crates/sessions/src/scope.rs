//! Choosing sessions by project and by time.

use serde::{Deserialize, Serialize};
use smem_base::time::Millis;

use super::digest::Summary;
use super::membership::{Membership, Tie};
use super::project::Project;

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

    pub fn takes(&self, summary: &Summary) -> bool {
        self.since.is_none_or(|since| summary.ended >= since) && self.takes_project(&summary.project)
    }
}

/// How many sessions do not count, for each reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub other_projects: usize,
    /// They may be this project's, but the clone that they ran in is gone, and nothing proves it.
    pub folder_gone: usize,
    pub before_since: usize,
    /// Smoke tests, and sessions that an agent ran by itself.
    pub not_work: usize,
}

impl LeftOut {
    /// Counts a session that the scope does not take.
    pub fn count(&mut self, scope: &Scope, project: &Project) {
        match scope.repository.as_ref().map_or(Tie::Own, |members| members.tie(project)) {
            Tie::Own => self.before_since += 1,
            Tie::Doubtful => self.folder_gone += 1,
            Tie::Foreign => self.other_projects += 1,
        }
    }
}

impl std::ops::Add for LeftOut {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            other_projects: self.other_projects + other.other_projects,
            folder_gone: self.folder_gone + other.folder_gone,
            before_since: self.before_since + other.before_since,
            not_work: self.not_work + other.not_work,
        }
    }
}
