//! Who may sign, as one commit's tree says: `allowed_signers`, `keys/` and the roles in the policy.

use std::collections::BTreeSet;

use anyhow::Result;
use smem_base::files::too_large;
use smem_git::{Files, Oid, PublicKey, Repo, TreeEntry};

use super::json::Unreadable;
use super::pattern::MAX_FILE;
use super::policy::{POLICY_PATH, Policy, Role, with_setting};

const SSH_KEYS: &str = "allowed_signers";
const OPENPGP_KEYS: &str = "keys";
/// Each OpenPGP key costs a run of `gpg`.
const MAX_KEY_FILES: usize = 1000;
/// The policy and all keys together: each of those keys gets over 20 KiB.
const MAX_TOTAL: u64 = 32 << 20;

/// A key and whose it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    pub email: String,
    pub key: PublicKey,
}

impl Holder {
    /// Its line in git's allowed signers format, with more `options` if given.
    pub(super) fn allowed_signers_line(&self, options: &str) -> String {
        format!("{} namespaces=\"git\"{options} {}\n", self.email, self.key.text)
    }
}

/// Whether an address can stand in `allowed_signers`, where `*`, `?` and `,` are patterns, and in a path.
pub(crate) fn is_usable_email(email: &str) -> bool {
    !email.is_empty()
        && !email.starts_with(['#', '.'])
        && !email.contains(|c: char| c.is_whitespace() || c.is_control() || "*?!,\"/\\<>:|".contains(c))
}

/// The files that make up a tree's trust. Two trees with equal ones trust alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TrustFiles([Option<TreeEntry>; 3]);

impl TrustFiles {
    pub(crate) fn of(repo: &Repo, tree: Oid) -> Result<Self> {
        repo.entries(tree, [POLICY_PATH, SSH_KEYS, OPENPGP_KEYS]).map(Self)
    }
}

pub(crate) fn is_key_path(path: &str) -> bool {
    path == SSH_KEYS || path.starts_with("keys/")
}

pub(crate) fn is_trust_path(path: &str) -> bool {
    path == POLICY_PATH || is_key_path(path)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trust {
    pub policy: Policy,
    /// The policy as written, with its comments.
    pub policy_text: String,
    pub holders: Vec<Holder>,
}

impl Trust {
    /// The inner error is a fault of the files, with the path of the one at fault.
    pub(super) fn read(repo: &Repo, tree: Oid) -> Result<Result<Self, (String, Unreadable)>> {
        let text = |path: &str| {
            anyhow::Ok(String::from_utf8_lossy(&repo.file(tree, path)?.unwrap_or_default()).into_owned())
        };
        let refuse = |path: &str, cause: String| Ok(Err((path.to_owned(), Unreadable::Invalid(cause))));
        // These are read before anything has been verified.
        let keys = repo.files_under(tree, OPENPGP_KEYS)?;
        if keys.len() > MAX_KEY_FILES {
            return refuse(OPENPGP_KEYS, format!("it has more than {MAX_KEY_FILES} files"));
        }
        let mut files = keys.clone();
        for path in [POLICY_PATH, SSH_KEYS] {
            files.extend(repo.entry(tree, path)?.map(|entry| (path.to_owned(), entry)));
        }
        let mut total = 0;
        for (path, entry) in &files {
            if !entry.is_file() {
                return refuse(path, "it is not a plain file".to_owned());
            }
            let size = repo.size_of(entry.id)?;
            total += size;
            if size > MAX_FILE {
                return refuse(path, too_large(MAX_FILE).to_string());
            } else if total > MAX_TOTAL {
                return refuse(OPENPGP_KEYS, too_large(MAX_TOTAL).to_string());
            }
        }
        let policy_text = text(POLICY_PATH)?;
        let ssh = text(SSH_KEYS)?;
        let openpgp =
            keys.into_iter().map(|(path, _)| Ok((text(&path)?, path))).collect::<Result<Vec<_>>>()?;
        Ok(Self::parse(policy_text, &ssh, openpgp))
    }

    fn parse(
        policy_text: String,
        ssh: &str,
        openpgp: Vec<(String, String)>,
    ) -> Result<Self, (String, Unreadable)> {
        let invalid = |path: &str, cause: String| (path.to_owned(), Unreadable::Invalid(cause));
        let policy = Policy::parse(&policy_text).map_err(|cause| (POLICY_PATH.to_owned(), cause))?;
        let mut holders = Vec::new();
        for (number, line) in
            ssh.lines().enumerate().filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        {
            // Any other option, such as `cert-authority`, would make git trust what we do not.
            let (email, key) = line.split_once(' ').unwrap_or((line, ""));
            let key = PublicKey::parse(key.trim_start_matches("namespaces=\"git\" "));
            let key = key.map_err(|cause| invalid(SSH_KEYS, format!("line {}: {cause}", number + 1)))?;
            holders.push(Holder { email: email.to_owned(), key });
        }
        for (text, path) in openpgp {
            // A signature names its key's real fingerprint, so a file under a false one signs nothing.
            let name = path.strip_prefix("keys/").and_then(|name| name.strip_suffix(".asc")?.split_once('/'));
            let holder = name.map(|(email, fingerprint)| Holder {
                email: email.to_owned(),
                key: PublicKey { fingerprint: fingerprint.to_owned(), text },
            });
            holders.push(holder.filter(|holder| holder.key.is_openpgp()).ok_or_else(|| {
                invalid(&path, "expected an OpenPGP key at keys/<email>/<fingerprint>.asc".to_owned())
            })?);
        }
        let trust = Self { policy, policy_text, holders };
        trust.check().map_err(|cause| invalid(SSH_KEYS, cause))?;
        Ok(trust)
    }

    /// Whether keys and roles fit together.
    pub fn check(&self) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        for Holder { email, key } in &self.holders {
            if !is_usable_email(email) {
                return Err(format!("{email:?} cannot be a signer's address"));
            } else if !seen.insert(&key.fingerprint) {
                return Err(format!("the key {} is listed twice", key.fingerprint));
            } else if self.policy.role(email).is_none() {
                return Err(format!("{email} has a key but no role"));
            }
        }
        let has_admin =
            self.holders.iter().any(|holder| self.policy.role(&holder.email) == Some(Role::Admin));
        if has_admin { Ok(()) } else { Err("no admin with a key would be left".to_owned()) }
    }

    pub fn holder(&self, fingerprint: &str) -> Option<&Holder> {
        self.holders.iter().find(|holder| holder.key.fingerprint == fingerprint)
    }

    pub fn keys_of<'a>(&'a self, email: &'a str) -> impl Iterator<Item = &'a Holder> {
        self.holders.iter().filter(move |holder| holder.email.eq_ignore_ascii_case(email))
    }

    /// Puts a newer text in the place of a listed key's.
    pub(crate) fn renew(&mut self, key: &PublicKey) {
        let same = self.holders.iter_mut().filter(|holder| holder.key.fingerprint == key.fingerprint);
        same.for_each(|holder| holder.key = key.clone());
    }

    /// The holders here whose keys `other` lacks.
    pub(crate) fn beyond<'a>(&'a self, other: &'a Trust) -> impl Iterator<Item = &'a Holder> {
        self.holders.iter().filter(|holder| other.holder(&holder.key.fingerprint).is_none())
    }

    /// Gives someone a role, or takes theirs away.
    pub fn set_role(&mut self, email: &str, role: Option<Role>) {
        if self.policy.role(email) == role {
            return;
        }
        let roles = &mut self.policy.roles;
        for (key, list, of_list) in [
            ("roles.admins", &mut roles.admins, Role::Admin),
            ("roles.reviewers", &mut roles.reviewers, Role::Reviewer),
        ] {
            list.retain(|listed| !listed.eq_ignore_ascii_case(email));
            if role == Some(of_list) {
                list.push(email.to_owned());
            }
            self.policy_text = with_setting(&self.policy_text, key, Some(&list.clone().into()));
        }
    }

    /// The files to write and remove to get here from `old`.
    pub(crate) fn changes_from(&self, old: &Self) -> Files {
        let old = old.files();
        let new = self.files();
        let removed = old.iter().filter(|(path, _)| !new.iter().any(|(kept, _)| kept == path));
        let written = new.iter().filter(|file| !old.contains(file));
        let written = written.map(|(path, text)| (path.clone(), Some(text.clone().into_bytes())));
        written.chain(removed.map(|(path, _)| (path.clone(), None))).collect()
    }

    /// The paths and contents that hold this trust.
    pub(super) fn files(&self) -> Vec<(String, String)> {
        let (openpgp, ssh): (Vec<_>, Vec<_>) =
            self.holders.iter().partition(|holder| holder.key.is_openpgp());
        let listed = ssh.iter().map(|holder| holder.allowed_signers_line("")).collect();
        let mut files =
            vec![(POLICY_PATH.to_owned(), self.policy_text.clone()), (SSH_KEYS.to_owned(), listed)];
        for Holder { email, key } in openpgp {
            files.push((format!("keys/{email}/{}.asc", key.fingerprint), key.text.clone()));
        }
        files
    }
}
