//! Settings as git itself would read them, for a repository or for a folder that has none.

use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::error::fail;
use smem_base::files::RealPath as _;

use super::repo::{Repo, files_of};

pub struct Settings(gix::config::File);

impl Settings {
    /// The user's own. `git_dir`, which need not exist, decides which `includeIf` sections hold.
    pub fn of_user(git_dir: Option<&Path>) -> Result<Self> {
        gix::config(git_dir, &gix::open::Options::default()).map(Self).map_err(|error| {
            fail(format!("cannot read your git settings: {error}"), "check that `git config --list` works")
        })
    }

    /// Whether a switch is unset or on. A value that is neither yes nor no counts as off.
    pub fn allows(&self, key: &str) -> bool {
        self.0.boolean(key).is_ok_and(|value| value != Some(false))
    }

    /// Whether the repository's own file sets this key.
    pub fn is_local(&self, key: &str) -> bool {
        self.0
            .boolean_filter(key, |meta| meta.source == gix::config::Source::Local)
            .is_ok_and(|value| value.is_some())
    }

    /// The files that they were read from.
    pub fn files(&self) -> Vec<PathBuf> {
        std::collections::BTreeSet::from_iter(files_of(&self.0)).into_iter().collect()
    }
}

impl Repo {
    pub fn settings(&self) -> Settings {
        Settings(self.inner.config_snapshot().plumbing().clone())
    }

    /// The address of the remote that it was cloned from.
    pub fn origin_url(&self) -> Option<String> {
        let url = self
            .remote_url("origin")
            .or_else(|| self.remote_url(&self.setting("clone.defaultRemoteName")?))?;
        if url.contains(':') || Path::new(&url).is_absolute() {
            return Some(url);
        }
        // The same relative path leads elsewhere from each clone.
        let path = self.workdir().unwrap_or(self.common_dir()).join(url);
        Some(path.real_or_same().to_string_lossy().into_owned())
    }

    /// Where its git directory was when `init` ran, if that was elsewhere. `init` stores a full path.
    pub fn former_git_dir(&self) -> Option<PathBuf> {
        let signers = PathBuf::from(self.setting("gpg.ssh.allowedSignersFile")?);
        let git_dir = signers.parent()?.parent().filter(|_| signers.ends_with("smem/allowed_signers"))?;
        (git_dir != self.common_dir()).then(|| git_dir.to_owned())
    }
}
