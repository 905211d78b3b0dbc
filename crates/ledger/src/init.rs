//! Starting a catalog, or joining the one that the remote has.

use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::error::fail;
use smem_git::{Oid, Repo, Signer};

use super::decider::no_signing_key;
use super::draft::Draft;
use super::ledger::{BRANCH, Ledger, local_ref};
use super::message::{ReviewMode, Stamp};
use super::policy::{Policy, Role};
use super::state::signers_file;
use super::trust::{Holder, Trust, is_usable_email};
use super::verify::refuse;

const SIGNERS_SETTING: &str = "gpg.ssh.allowedSignersFile";

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Beginning {
    Created,
    Joined,
    Existing,
}

/// The catalog that is here or on the remote. The error is why the remote could not be asked.
pub fn existing_tip(ledger: &Ledger) -> Result<(Option<Oid>, Option<anyhow::Error>)> {
    let known = ledger.branch_tip(BRANCH)?;
    match (&ledger.remote, ledger.repo.find_ref(&local_ref(BRANCH))?) {
        // A single-branch clone does not show that the remote has a catalog, so ask.
        (Some(remote), None) => {
            Ok(ledger.repo.fetch(remote, BRANCH).map_or_else(|error| (known, Some(error)), |tip| (tip, None)))
        }
        _ => Ok((known, None)),
    }
}

/// Makes `smem/catalog` a verified local branch with a pinned root. Only a new catalog needs a signer, and
/// it starts with the text of `policy`.
pub fn init(
    ledger: &Ledger,
    existing: Option<Oid>,
    signer: Option<&Signer>,
    expected_root: Option<Oid>,
    policy: &str,
) -> Result<Beginning> {
    let repo = ledger.repo;
    ledger.exclusively(|| {
        let local = repo.find_ref(&local_ref(BRANCH))?;
        let (tip, beginning) = match (local, existing) {
            (Some(tip), _) => (tip, Beginning::Existing),
            (None, Some(tip)) => (tip, Beginning::Joined),
            (None, None) if expected_root.is_some() => {
                return Err(fail(
                    "there is no catalog to join",
                    "check the remote, or leave out --root to start one",
                ));
            }
            (None, None) => {
                let root = first_commit(repo, signer.ok_or_else(no_signing_key)?, policy)?;
                // Any earlier pin belongs to a branch that is gone, here and on the remote.
                ledger.repin(Some(root), None)?;
                (root, Beginning::Created)
            }
        };
        if expected_root.is_some() {
            ledger.audit(tip, expected_root, None, false)?.require_sound(BRANCH)?;
        }
        refuse(ledger.objection(tip)?, BRANCH)?;
        ledger.advance(BRANCH, local, tip, "init")?;
        Ok(beginning)
    })
}

fn first_commit(repo: &Repo, signer: &Signer, policy_text: &str) -> Result<Oid> {
    let email = &signer.identity.email;
    if !is_usable_email(email) {
        return Err(fail(
            format!("{email:?} cannot be a signer's address"),
            "set a plain one with `git config user.email you@example.com`",
        ));
    }
    let holders = vec![Holder { email: email.clone(), key: repo.public_key(signer)? }];
    let policy = Policy::parse(policy_text).expect("tests read the templates");
    let mut trust = Trust { policy, policy_text: policy_text.to_owned(), holders };
    trust.set_role(email, Some(Role::Admin));
    let stamp = Stamp::new(ReviewMode::Command, "");
    Draft::root("start the pattern catalog", &trust, Vec::new(), &stamp).write(repo, signer, None)
}

/// Points git at the branch's signers, unless the user has a file of their own, which is returned.
pub fn let_git_verify(repo: &Repo) -> Result<Option<PathBuf>> {
    match repo.path_setting(SIGNERS_SETTING).filter(|_| !has_moved(repo)) {
        Some(path) => Ok(Some(path).filter(|path| *path != signers_file(repo))),
        None => repo.store_setting(SIGNERS_SETTING, signers_file(repo)).map(|()| None),
    }
}

/// Whether git still looks for the signers where the repository was before it was moved or copied.
pub fn has_moved(repo: &Repo) -> bool {
    repo.path_setting(SIGNERS_SETTING)
        .is_some_and(|path| path.ends_with("smem/allowed_signers") && path != signers_file(repo))
}

/// Where [`generated_key`] keeps its key.
pub fn own_key(smem_home: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(smem_home)?.join("keys").join("signing_ed25519"))
}

/// The user's own key for all their catalogs, made on first use. It has no passphrase.
pub fn generated_key(smem_home: &Path, email: &str) -> Result<PathBuf> {
    let path = own_key(smem_home)?;
    if !path.exists() {
        smem_base::files::create_private_dir(&path.with_file_name(""))?;
        smem_git::generate_ssh_key(&path, email)?;
    }
    Ok(path)
}
