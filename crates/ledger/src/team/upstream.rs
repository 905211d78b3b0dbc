//! Finding the catalog of the repository that this one is a fork of.

use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::shell_word;
use smem_git::Oid;

use crate::history::descends_from;
use crate::{BRANCH, Ledger};

/// In a fork, the catalog is on another remote than the first. That one is joined only if the rules here were
/// rendered from it, since anybody's repository can be a remote.
pub fn upstream_catalog(ledger: &Ledger, rendered_from: &[Oid]) -> Result<Option<(String, Oid)>> {
    let repo = ledger.repo;
    let Some(first) = &ledger.remote else { return Ok(None) };
    if repo.setting("smem.remote").is_some() {
        return Ok(None);
    }
    let mut unproven = None;
    for remote in repo.remotes().into_iter().filter(|remote| remote != first) {
        if !rendered_from.is_empty() {
            // Offline, what was fetched earlier has to do.
            drop(repo.fetch(&remote, BRANCH));
        }
        let Some(tip) = repo.fetched_tip(&remote, BRANCH)? else { continue };
        if rendered_from.iter().any(|commit| descends_from(repo, tip, *commit).unwrap_or(false)) {
            return Ok(Some((remote, tip)));
        }
        unproven = Some(remote);
    }
    let Some(remote) = unproven else { return Ok(None) };
    let choose = |remote: &str| format!("`git config smem.remote {}`", shell_word(remote));
    let hint = format!(
        "to join it, run {}; to start your own, {}; then run this again",
        choose(&remote),
        choose(first)
    );
    Err(fail(format!("{first} has no catalog, but {remote} has one"), hint))
}
