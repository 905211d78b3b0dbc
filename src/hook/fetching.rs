//! Fetching the catalog into a clone that was made without it, as those of agents in the cloud and in CI are.

use std::time::{Duration, Instant};

use anyhow::Result;
use smem_base::error::fail;
use smem_git::{Oid, Repo};
use smem_ledger::{BRANCH, Ledger};

/// The rest of the start hook's time is for verifying what came, and for the start context.
const PATIENCE: Duration = Duration::from_secs(5);

/// Whether the catalog is missing here, or lacks history that a fetch could bring.
fn is_lacking(repo: &Repo) -> Result<bool> {
    let Some(ledger) = Ledger::find(repo)?.map(Ledger::offline) else { return Ok(true) };
    Ok(ledger.remote.as_ref().is_some_and(|remote| repo.is_incomplete(remote)) && ledger.readable().is_err())
}

/// Fetches what this clone lacks of the catalog with this `root`, and of those that it includes.
pub fn complete(repo: &Repo, root: Oid) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    let ledger = Ledger::new(repo)?.offline();
    if is_lacking(repo)? {
        let remote = ledger.remote.as_ref().ok_or_else(|| fail("this clone has no remote", "add one"))?;
        if !repo.fetch_unattended(remote, BRANCH, deadline)? {
            return Err(fail(
                format!("{remote} has no {BRANCH}"),
                "run `git smem sync` where the catalog is",
            ));
        }
    }
    let catalog = ledger.readable()?.0;
    // Only the catalog that the hook names may say which other addresses are asked.
    if ledger.state().root != Some(root) {
        return Ok(());
    }
    let includes = catalog.policy().include.iter().zip(catalog.included_commits()?);
    let missing = includes.filter(|(_, commit)| commit.is_none());
    let started: Vec<_> = missing
        .map(|((name, include), _)| (ledger.fetch_included(name, include, Some(deadline)), include))
        .collect();
    let taken = started.into_iter().map(|(fetching, include)| ledger.take_included(fetching?, include));
    Vec::from_iter(taken).into_iter().try_for_each(|outcome| outcome.map(drop))
}
