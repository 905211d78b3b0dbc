//! Opening a repository and reading its settings.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, RwLock};

use anyhow::{Context as _, Result};
use smem_base::error::fail;
use smem_base::files::RealPath as _;
use smem_base::text::shell_word;

use super::program::{output, run};
use super::recipes::Recipes;

pub struct Repo {
    pub(super) inner: gix::Repository,
    /// gix reads a reftable repository as if it had no refs, so refs go through `git` there.
    pub(super) reftable: bool,
    /// Objects that live only in memory, shared by all threads that have one repository open.
    pub(super) carried: Arc<RwLock<Recipes>>,
    /// The objects whose size has been checked.
    pub(super) measured: RefCell<HashSet<gix::ObjectId>>,
    common_dir: PathBuf,
    workdir: Option<PathBuf>,
}

/// A repository that other threads can open cheaply.
pub struct SharedRepo(gix::ThreadSafeRepository, Arc<RwLock<Recipes>>);

impl SharedRepo {
    pub fn open(&self) -> Repo {
        Repo { carried: self.1.clone(), ..Repo::wrap(self.0.to_thread_local()) }
    }
}

/// Who makes a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub email: String,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} <{}>", self.name, self.email)
    }
}

/// The file that each section of some settings was read from.
pub(super) fn files_of(config: &gix::config::File) -> impl Iterator<Item = PathBuf> {
    config.sections().filter_map(|section| section.meta().path.as_deref().map(Path::real_or_same))
}

/// A setting that is a size, such as `64m`. Outside a repository it comes from the user's own settings.
pub fn size_setting(repo: Option<&Repo>, key: &str) -> Result<Option<u64>> {
    let value = match repo {
        Some(repo) => repo.inner.config_snapshot().try_integer(key).ok(),
        None => gix::config(None, &gix::open::Options::default())
            .map_or(Some(None), |config| config.integer(key).ok()),
    };
    let size = value.and_then(|value| value.map(u64::try_from).transpose().ok());
    size.ok_or_else(|| {
        fail(
            format!("the git setting {key} is not a size"),
            format!("set it as in `git config --global {key} 512m`"),
        )
    })
}

/// A setting of the repository, or outside one of the user. An empty one counts as unset.
pub fn text_setting(repo: Option<&Repo>, key: &str) -> Option<String> {
    let of_user =
        || gix::config(None, &gix::open::Options::default()).ok()?.string(key).map(|value| value.to_string());
    repo.map_or_else(of_user, |repo| repo.setting(key)).filter(|value| !value.is_empty())
}

/// The top of the working tree around `folder`, and the git directory that its worktrees share. It
/// costs a few file lookups, as the repository is not opened.
pub fn locate(folder: &Path) -> Option<(PathBuf, PathBuf)> {
    // A commit can hold a folder that looks like a bare repository, but never a `.git`.
    let options =
        gix::discover::upwards::Options { dot_git_only: true, cross_fs: true, ..Default::default() };
    let (found, _) =
        gix::discover::upwards_opts(folder.ancestors().find(|folder| folder.is_dir())?, options).ok()?;
    let (own, top) = found.into_repository_and_work_tree_directories();
    let common = gix::discover::path::from_plain_file_relative_to_file(&own.join("commondir"));
    Some((top?, common.and_then(Result::ok).unwrap_or(own)))
}

impl Repo {
    /// The repository that git would use in `folder`, honouring `GIT_DIR` and `git -c`.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        // Git ignores a ceiling that is not above the folder, where gix would fail.
        let options =
            gix::discover::upwards::Options { match_ceiling_dir_or_error: false, ..Default::default() };
        let found = gix::ThreadSafeRepository::discover_with_environment_overrides_opts(
            folder,
            options,
            |options, _| options,
        );
        let mut inner = match found.map(gix::Repository::from) {
            Ok(inner) => inner,
            // gix has no stable way to say "none here", so git decides whether this is a fault.
            Err(error) => {
                return match super::program::why_no_repository(folder) {
                    None => Ok(None),
                    Some(reason) => Err(fail(
                        format!(
                            "cannot open the repository at {}: {}",
                            folder.display(),
                            reason.unwrap_or(error.to_string())
                        ),
                        "check that `git status` works there",
                    )),
                };
            }
        };
        // With distrusted settings every later step would fail for a misleading reason.
        if inner.git_dir_trust() != gix::sec::Trust::Full {
            let path = inner.workdir().unwrap_or(inner.git_dir()).real_or_same();
            return Err(fail(
                format!("the repository at {} belongs to another user", path.display()),
                format!(
                    "if you trust it, run `git config --global --add safe.directory {}`",
                    shell_word(&path.to_string_lossy())
                ),
            ));
        }
        if std::env::var_os("GIT_CONFIG_PARAMETERS").is_some() {
            let overrides = super::program::command_line_settings(folder)?;
            let mut config = inner.config_snapshot_mut();
            config.append_config(overrides.iter().map(String::as_str), gix::config::Source::Cli)?;
            config.commit().context("cannot apply the settings given with `git -c`")?;
        }
        Ok(Some(Self::wrap(inner)))
    }

    /// The repository around some other folder, whatever the environment says about ours.
    pub fn around(folder: &Path) -> Option<Self> {
        gix::open_opts(locate(folder)?.0, gix::open::Options::isolated()).ok().map(Self::wrap)
    }

    /// The same with the user's own settings, for the top of a working tree or a git directory.
    pub fn with_user_settings(top: &Path) -> Option<Self> {
        gix::open(top).ok().map(Self::wrap)
    }

    /// One of our own repositories, by the top of its working tree. It must open.
    pub fn at(top: &Path) -> Result<Self> {
        gix::open(top).map(Self::wrap).map_err(|error| {
            fail(
                format!("cannot open the repository at {}: {error}", top.display()),
                "check that `git status` works there",
            )
        })
    }

    /// Makes an empty repository, with none of the hooks that the user's template would add.
    pub fn create(top: &Path) -> Result<Self> {
        let mut init = Command::new("git");
        init.env_remove("GIT_DIR").env_remove("GIT_COMMON_DIR").env_remove("GIT_WORK_TREE");
        output(init.args(["init", "--quiet", "--template=", "--"]).arg(top))?;
        Self::at(top)
    }

    fn wrap(mut inner: gix::Repository) -> Self {
        // A replace ref would let a signed commit show other content.
        inner.objects.ignore_replacements = true;
        // A decision looks at the same trees many times, and a walk through history at each one twice.
        inner.object_cache_size(4 << 20);
        // Git packs each version of a tree as a change to the next, so reading a history needs many at hand.
        inner
            .objects
            .set_pack_cache(|| Box::new(gix::odb::pack::cache::lru::MemoryCappedHashmap::new(8 << 20)));
        let reftable =
            inner.config_snapshot().string("extensions.refStorage").is_some_and(|name| name == "reftable");
        let (common_dir, workdir) =
            (inner.common_dir().real_or_same(), inner.workdir().map(Path::real_or_same));
        Self { inner, reftable, carried: Arc::default(), measured: RefCell::default(), common_dir, workdir }
    }

    pub fn share(&self) -> SharedRepo {
        SharedRepo(self.inner.clone().into_sync(), self.carried.clone())
    }

    /// The top of the working tree; a bare repository has none.
    pub fn workdir(&self) -> Option<&Path> {
        self.workdir.as_deref()
    }

    /// The git directory that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Where git-smem keeps its state for this repository.
    pub fn state_dir(&self) -> PathBuf {
        self.common_dir.join("smem")
    }

    /// The tops of the main working tree and of every linked one.
    pub fn worktree_dirs(&self) -> Vec<PathBuf> {
        let main = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        let linked = self.inner.worktrees().unwrap_or_default();
        let linked = linked.iter().filter_map(|worktree| worktree.base().ok());
        main.into_iter().chain(self.workdir()).map(Path::to_owned).chain(linked).collect()
    }

    /// A short name for people: the remote's last part, or else the main folder's.
    pub fn name(&self) -> String {
        let folder =
            || self.worktree_dirs().first().unwrap_or(&self.common_dir).to_string_lossy().into_owned();
        let place = self.remote_identities().into_iter().next().unwrap_or_else(folder);
        smem_base::text::file_name(&place).trim_end_matches(".git").to_owned()
    }

    /// A git setting; an empty one counts as unset.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.inner
            .config_snapshot()
            .string(key)
            .map(|value| value.to_string())
            .filter(|value| !value.is_empty())
    }

    /// Whether this repository's own settings have a key, whatever the user's say.
    pub fn has_own_setting(&self, key: &str) -> bool {
        let is_own = |file: &gix::config::file::Metadata| file.source == gix::config::Source::Local;
        self.inner.config_snapshot().plumbing().string_filter(key, is_own).is_some()
    }

    /// The files that the settings were read from.
    pub fn setting_files(&self) -> Vec<PathBuf> {
        files_of(self.inner.config_snapshot().plumbing()).collect()
    }

    pub fn setting_is_on(&self, key: &str) -> bool {
        self.inner.config_snapshot().boolean(key).unwrap_or(false)
    }

    /// A setting that names a file, with `~` expanded and relative to the top of the working tree.
    pub fn path_setting(&self, key: &str) -> Option<PathBuf> {
        self.setting(key)?;
        let path = self.inner.config_snapshot().trusted_path(key).ok()??;
        Some(self.workdir().unwrap_or(&self.common_dir).join(path))
    }

    /// Stores a setting for this repository alone. This handle goes on seeing the old value.
    pub fn store_setting(&self, key: &str, value: impl AsRef<std::ffi::OsStr>) -> Result<()> {
        output(self.git().args(["config", "--local", "--", key]).arg(value)).map(drop)
    }

    /// The committer. It is the author too, since hooks inherit the author of another commit.
    pub fn identity(&self) -> Result<Identity> {
        match self.inner.committer() {
            Some(Ok(who)) if !who.name.is_empty() && !who.email.is_empty() => {
                Ok(Identity { name: who.name.to_string(), email: who.email.to_string() })
            }
            _ => Err(fail(
                "git does not know your name and email address",
                "run `git config --global user.name \"Your Name\"` and `git config --global user.email you@example.com`",
            )),
        }
    }

    /// `git`, aimed at this repository and blind to replace refs.
    pub(super) fn git(&self) -> Command {
        let git_dir = self.inner.current_dir().join(self.inner.git_dir());
        let mut command = Command::new("git");
        command.current_dir(self.workdir().unwrap_or(self.common_dir()));
        command.env("GIT_DIR", git_dir).env("GIT_NO_REPLACE_OBJECTS", "1");
        command.env_remove("GIT_COMMON_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        command
    }

    /// The editor that git would start for a commit message, as a shell command.
    pub fn editor(&self) -> Result<String> {
        output(self.git().args(["var", "GIT_EDITOR"])).map_err(|_| {
            fail("git has no editor set", "run `git config --global core.editor nano`, or set EDITOR")
        })
    }

    /// Lets git pack loose objects if there are many. gix never does so itself.
    pub fn tidy(&self) {
        // Packing only saves space, so a failure is no reason to report a decision as failed.
        drop(run(self.git().args(["gc", "--auto", "--quiet"])));
    }
}
