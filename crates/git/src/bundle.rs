//! Bundles, which carry a branch in a file.

use std::path::Path;

use anyhow::Result;

use super::program::output;
use super::{Oid, Repo};

/// Keeps the commits of the bundle that was read last.
const UNBUNDLED: &str = "refs/smem/unbundled";

impl Repo {
    /// Writes a ref, given by its full name, with all its history.
    pub fn bundle(&self, name: &str, file: &Path) -> Result<()> {
        output(self.git().args(["bundle", "create", "--quiet"]).arg(std::path::absolute(file)?).arg(name))
            .map(drop)
    }

    /// Takes the commits of such a file, and gives where the ref stands in it. No branch moves.
    pub fn unbundle(&self, name: &str, file: &Path) -> Result<Option<Oid>> {
        let mut fetch = self.fetch_command("origin");
        output(fetch.arg("--").arg(std::path::absolute(file)?).arg(format!("+{name}:{UNBUNDLED}")))?;
        self.find_ref(UNBUNDLED)
    }
}
