//! What this clone remembers about the catalog, in `<git common dir>/smem/`. None of it can be
//! changed by a fetch.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Seek as _, Write as _};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::error::{fail, file_error};
use smem_git::{Oid, Repo};

use super::json;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    schema_version: u64,
    /// The only root that this clone accepts.
    pub root: Option<Oid>,
    /// The newest verified tip that was seen on the remote. A later one must descend from it.
    pub published: Option<Oid>,
    /// The proposal that decisions go to.
    pub proposal: Option<String>,
    /// The newest verified tip of each included catalog, by its root.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub included: BTreeMap<Oid, Oid>,
    /// Releases that kept no acceptance left this out. It then becomes the root that their `init` pinned here, if any.
    #[serde(default, deserialize_with = "present")]
    initialized: Option<Option<Oid>>,
}

/// Tells a `null` from a missing key.
fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Option<Oid>>, D::Error> {
    Option::deserialize(value).map(Some)
}

/// Whether a person ran `init` here with a release that kept no acceptance.
///
/// No hook and no command that only reads writes the signers' file. `sync` does, so a branch that only `sync` has ever
/// moved proves nothing, unless `init` stored a key.
fn shows_init(repo: &Repo) -> bool {
    let moves = repo.moves_since_creation("refs/heads/smem/catalog");
    let is_only_synced = moves.is_some_and(|moves| {
        moves.iter().filter(|reason| reason.starts_with("smem: ")).all(|reason| reason == "smem: sync")
    });
    signers_file(repo).is_file() && (!is_only_synced || repo.has_own_setting("smem.signingKey"))
}

/// The branch's signers, for plain git.
pub fn signers_file(repo: &Repo) -> PathBuf {
    repo.state_dir().join("allowed_signers")
}

pub(super) fn path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("trust.json")
}

impl State {
    pub fn load(repo: &Repo) -> Result<Self> {
        Ok(Self::stored(repo)?.completed(repo))
    }

    /// Loads it for a command that holds the lock. What such a command leaves could be taken for the traces of an
    /// earlier `init`, so what those show is saved first.
    pub(super) fn load_to_change(repo: &Repo) -> Result<Self> {
        let stored = Self::stored(repo)?;
        let state = stored.clone().completed(repo);
        if state != stored {
            state.save(repo)?;
        }
        Ok(state)
    }

    fn completed(self, repo: &Repo) -> Self {
        let initialized = self.initialized.unwrap_or_else(|| self.root.filter(|_| shows_init(repo)));
        Self { initialized: Some(initialized), ..self }
    }

    /// Whether the pinned root is one that a person accepted here, before acceptance was kept for each person.
    pub fn was_initialized(&self) -> bool {
        self.root.is_some() && self.initialized == Some(self.root)
    }

    fn stored(repo: &Repo) -> Result<Self> {
        let path = path(repo);
        match fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self {
                schema_version: json::SCHEMA_VERSION,
                root: None,
                published: None,
                proposal: None,
                included: BTreeMap::new(),
                initialized: Some(None),
            }),
            Err(error) => Err(file_error("read", &path, &error)),
            Ok(bytes) => {
                json::parse(&bytes, |state: &Self| state.schema_version).map_err(|cause| match cause {
                    json::Unreadable::Newer(_) => cause.at(&path.to_string_lossy()),
                    _ => fail(
                        format!("{} is damaged: {cause}", path.display()),
                        "delete it, run `git smem init`, and compare the root that it pins with a teammate's",
                    ),
                })
            }
        }
    }

    pub(super) fn save(&self, repo: &Repo) -> Result<()> {
        smem_base::files::write_atomically(&path(repo), json::canonical(self).as_bytes())
    }
}

/// The newest local tip that was verified from `root`. It only saves work, so it is not flushed,
/// and a file that is missing, torn or unwritable just means verifying again.
pub(super) fn verified_tip(repo: &Repo, root: Option<Oid>) -> Option<Oid> {
    let text = fs::read_to_string(repo.state_dir().join("verified")).ok()?;
    let [version, from, tip] = text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    tip.parse().ok().filter(|tip| {
        version == "1" && root.is_some_and(|root| root.to_string() == from) && repo.has_object(*tip)
    })
}

pub(super) fn remember_verified(repo: &Repo, root: Oid, tip: Oid) {
    // Written in place at a fixed length: truncating or renaming makes ext4 flush.
    let file =
        File::options().write(true).create(true).truncate(false).open(repo.state_dir().join("verified"));
    drop(file.and_then(|mut file| file.write_all(format!("1 {root} {tip}\n").as_bytes())));
}

/// Lets one git-smem at a time change the catalog, so that racing ones need not sign twice. The
/// system releases it when a process dies.
pub(super) struct Lock(File);

impl Lock {
    fn open(repo: &Repo) -> std::io::Result<File> {
        fs::create_dir_all(repo.state_dir())?;
        let path = repo.state_dir().join("lock");
        File::options().read(true).write(true).create(true).truncate(false).open(path)
    }

    pub(crate) fn acquire(repo: &Repo) -> Result<Self> {
        let mut file = Self::open(repo)
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|error| file_error("write to", &repo.state_dir(), &error))?;
        // A ref's name here means that the last holder died while moving it.
        let interrupted = std::io::read_to_string(&mut file).unwrap_or_default();
        if let Some(name) = interrupted.lines().next().filter(|name| Repo::is_valid_ref_name(name)) {
            repo.break_ref_lock(name);
        }
        Ok(Self(file))
    }

    /// The lock, if it is free and the repository is writable.
    pub(crate) fn try_acquire(repo: &Repo) -> Option<Self> {
        let file = Self::open(repo).ok()?;
        file.try_lock().ok()?;
        Some(Self(file))
    }

    /// Runs `work`, which moves the ref `name`, so that the next holder can clean up after a kill.
    pub(crate) fn moving<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let mut file = &self.0;
        let mut note =
            |name: &str| drop(file.rewind().and_then(|()| file.write_all(format!("{name}\n").as_bytes())));
        note(name);
        let result = work();
        note("");
        result
    }
}
