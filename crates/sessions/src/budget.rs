//! How much room the store gives to commands and their output. Prose and counts are never evicted.

use anyhow::Result;
use smem_git::{Repo, size_setting};

use super::{Membership, Store};

const SETTING: &str = "smem.storeBudget";
/// Room for the detail of about 100,000 sessions.
const DEFAULT: u64 = 512 << 20;

/// In bytes.
#[derive(Clone, Copy)]
pub struct Budget {
    /// From the user's own settings, for the whole store.
    whole: u64,
    /// From a repository's settings, for that project's sessions alone.
    own: u64,
}

impl Budget {
    pub fn of(repo: Option<&Repo>) -> Result<Self> {
        let whole = size_setting(None, SETTING)?.unwrap_or(DEFAULT);
        Ok(Self { whole, own: size_setting(repo, SETTING)?.unwrap_or(whole) })
    }

    /// Returns how many transcripts lost their detail.
    pub(super) fn enforce(self, store: &Store, project: Option<&Membership>) -> Result<usize> {
        let mut evicted = 0;
        if let Some(project) = project.filter(|_| self.own != self.whole) {
            evicted += store.evict(self.own, |summary| project.includes(&summary.project))?;
        }
        Ok(evicted + store.evict(self.whole.max(self.own), |_| true)?)
    }
}
