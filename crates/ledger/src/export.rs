//! The branch's signers as a file that plain `git log --show-signature` can use.

use anyhow::Result;
use smem_git::{Oid, Repo};

use super::snapshot::Snapshot;
use super::state::signers_file;
use super::verify::Report;

/// Writes the keys of the verified commit `tip`, unless the file has them already.
pub(super) fn refresh(repo: &Repo, tip: Oid, report: impl FnOnce() -> Result<Report>) -> Result<()> {
    let path = signers_file(repo);
    let trust = Snapshot::at(repo, tip)?.trust;
    let mut text =
        String::from("# Written by git smem from the catalog branch. Changes here are overwritten.\n");
    let ssh_holders = trust.holders.iter().filter(|holder| !holder.key.is_openpgp());
    text.extend(ssh_holders.map(|holder| holder.allowed_signers_line("")));
    text.push_str("# Removed keys, so that their earlier commits still show as good:\n");
    if std::fs::read_to_string(&path).is_ok_and(|old| old.starts_with(&text)) {
        return Ok(());
    }
    for (fingerprint, removal) in report()?.removed_keys {
        let removal = repo.commit(removal)?;
        // After a repair the parent's files may be unreadable; that only costs a line of comfort.
        let Ok(before) = Snapshot::at(repo, removal.parents[0]) else { continue };
        let until =
            chrono::DateTime::from_timestamp_millis(removal.time).unwrap_or_default().format("%Y%m%d%H%M%SZ");
        let holder = before.trust.holder(&fingerprint).filter(|holder| !holder.key.is_openpgp());
        text.extend(holder.map(|holder| holder.allowed_signers_line(&format!(",valid-before=\"{until}\""))));
    }
    smem_base::files::write_atomically(&path, text.as_bytes())
}
