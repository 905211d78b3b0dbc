//! Which repository a session belongs to. Clones and worktrees are one project; namesakes are two.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use crate::base::is_default;
use crate::base::text::{file_name, sha256_hex};
use crate::git::{Oid, Repo, SharedRepo, text_setting};

/// Two repositories seldom share a branch name that has several words and is this long.
const TELLING_BRANCH: usize = 14;

/// What a transcript says about where it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    #[serde(skip_serializing_if = "is_default")]
    pub cwd: Option<String>,
    /// In the form of [`crate::git::normalise_remote`].
    #[serde(skip_serializing_if = "is_default")]
    pub remote: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    /// The SHA-256 of the project's path, which is all that Gemini records.
    #[serde(skip_serializing_if = "is_default")]
    pub path_hash: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Option<String>,
}

/// A session's origin, and the repository that was found there when it was captured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Project {
    pub name: String,
    pub origin: Origin,
    #[serde(skip_serializing_if = "is_default")]
    pub git_dir: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub root: Option<Oid>,
    #[serde(skip_serializing_if = "is_default")]
    pub remotes: Vec<String>,
}

impl Project {
    /// Whether its folder had gone before any repository was found in it.
    pub(super) fn is_gone(&self) -> bool {
        self.git_dir.is_none() && self.origin.cwd.as_ref().is_some_and(|cwd| !Path::new(cwd).exists())
    }
}

/// How much of a project's sessions its user lets us store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Keeps {
    Nothing,
    Calls,
    /// The prose too.
    Everything,
}

impl Keeps {
    /// Outside a repository, by the user's own settings. A value that is not plainly "yes" switches off.
    pub fn of(repo: Option<&Repo>) -> Self {
        let is_yes = |value: String| ["true", "yes", "on", "1"].contains(&&*value.to_lowercase());
        match ["smem.capture", "smem.prose"].map(|key| text_setting(repo, key).is_none_or(is_yes)) {
            [false, _] => Self::Nothing,
            [true, false] => Self::Calls,
            [true, true] => Self::Everything,
        }
    }
}

/// Looks on disk for the repositories that sessions ran in.
pub(super) struct Locator {
    /// Root commits by git directory. Finding one walks all history, so they are stored.
    pub roots: Mutex<HashMap<String, Oid>>,
    found: Mutex<HashMap<Origin, (Project, Keeps)>>,
    /// For sessions that ran in no repository.
    elsewhere: OnceLock<Keeps>,
}

impl Locator {
    pub fn new(roots: HashMap<String, Oid>) -> Self {
        Self { roots: Mutex::new(roots), found: Mutex::default(), elsewhere: OnceLock::new() }
    }

    pub fn locate(&self, origin: &Origin) -> (Project, Keeps) {
        let mut found = self.found.lock().expect("no holder of the lock panics");
        let place = Origin { branch: None, ..origin.clone() };
        let (project, keeps) = found.entry(place).or_insert_with(|| self.look(origin)).clone();
        (Project { origin: origin.clone(), ..project }, keeps)
    }

    fn look(&self, origin: &Origin) -> (Project, Keeps) {
        let hash = origin.path_hash.as_deref().map(|hash| crate::base::text::clip(hash, 11));
        let name = file_name(
            origin.remote.as_deref().or(origin.cwd.as_deref()).or(hash.as_deref()).unwrap_or("unknown"),
        );
        let unplaced = Project { name: name.to_owned(), origin: origin.clone(), ..Project::default() };
        let cwd = origin.cwd.as_deref().map(Path::new).filter(|cwd| cwd.is_absolute());
        let Some(repo) = cwd.and_then(Repo::around).filter(|repo| !contradicts(origin, repo)) else {
            return (unplaced, *self.elsewhere.get_or_init(|| Keeps::of(None)));
        };
        let git_dir = repo.common_dir().to_string_lossy().into_owned();
        let mut roots = self.roots.lock().expect("no holder of the lock panics");
        let root =
            roots.get(&git_dir).copied().filter(|root| repo.has_object(*root)).or_else(|| repo.root_commit());
        roots.extend(root.map(|root| (git_dir.clone(), root)));
        let (name, remotes) = (repo.name(), repo.remote_identities());
        (Project { name, git_dir: Some(git_dir), root, remotes, ..unplaced }, Keeps::of(Some(&repo)))
    }
}

fn has_recorded_commit(origin: &Origin, repo: &Repo) -> bool {
    origin.commit.as_ref().and_then(|id| id.parse().ok()).is_some_and(|id| repo.has_object(id))
}

/// Whether the transcript was written for another repository than the one now in its folder.
fn contradicts(origin: &Origin, repo: &Repo) -> bool {
    let remotes = repo.remote_identities();
    let other_remote =
        origin.remote.as_ref().is_some_and(|remote| !remotes.is_empty() && !remotes.contains(remote));
    other_remote && !has_recorded_commit(origin, repo)
}

/// Tells the sessions of one repository from the rest.
pub struct Membership {
    repo: SharedRepo,
    remotes: Vec<String>,
    worktrees: Vec<PathBuf>,
    /// Local and remote ones, in lower case and with a dash for each slash, as in a folder's name.
    branches: OnceLock<HashSet<String>>,
    answers: Mutex<HashMap<Project, bool>>,
    pub keeps: Keeps,
}

impl Membership {
    pub fn of(repo: &Repo) -> Self {
        Self {
            repo: repo.share(),
            remotes: repo.remote_identities(),
            worktrees: repo.worktree_dirs(),
            branches: OnceLock::new(),
            answers: Mutex::default(),
            keeps: Keeps::of(Some(repo)),
        }
    }

    pub fn includes(&self, project: &Project) -> bool {
        let mut answers = self.answers.lock().expect("no holder of the lock panics");
        answers
            .get(project)
            .copied()
            .unwrap_or_else(|| *answers.entry(project.clone()).or_insert(self.decide(project)))
    }

    fn decide(&self, project: &Project) -> bool {
        let (repo, origin) = (self.repo.open(), &project.origin);
        let by_history =
            project.root.is_some_and(|root| repo.has_object(root)) || has_recorded_commit(origin, &repo);
        let by_remote =
            project.remotes.iter().chain(&origin.remote).any(|remote| self.remotes.contains(remote));
        // A place decides only where nothing better is known, as before a repository's first commit.
        let by_place = || match (&project.git_dir, &origin.cwd, &origin.path_hash) {
            (Some(git_dir), ..) => project.root.is_none() && Path::new(git_dir) == repo.common_dir(),
            (None, Some(cwd), _) => {
                self.worktrees.iter().any(|top| Path::new(cwd).starts_with(top))
                    && !contradicts(origin, &repo)
            }
            (None, None, Some(hash)) => {
                self.worktrees.iter().any(|top| sha256_hex(top.as_os_str().as_encoded_bytes()) == *hash)
            }
            (None, None, None) => false,
        };
        by_history || by_remote || by_place() || self.was_worktree(project, &repo)
    }

    /// Whether a folder that is gone was a worktree. Git forgets those, so it is told by the names that
    /// people and tools give them, and by their branch.
    fn was_worktree(&self, project: &Project, repo: &Repo) -> bool {
        let origin = &project.origin;
        let Some(cwd) = origin.cwd.as_deref().filter(|_| project.is_gone() && !contradicts(origin, repo))
        else {
            return false;
        };
        let dashed = |name: &str| name.to_lowercase().replace('/', "-");
        let branches = self.branches.get_or_init(|| {
            let under = |prefix| repo.refs_under(prefix).unwrap_or_default().into_iter();
            let short = |name: &str, parts| name.splitn(parts, '/').last().map(dashed);
            let local = under("refs/heads/").filter_map(|(name, _)| short(&name, 3));
            local.chain(under("refs/remotes/").filter_map(|(name, _)| short(&name, 4))).collect()
        });
        let branch = origin.branch.as_deref().map(dashed);
        let is_telling = |branch: &&String| branch.len() >= TELLING_BRANCH && branch.contains('-');
        let folders: Vec<_> = cwd.split(['/', '\\']).map(str::to_lowercase).collect();
        let is_kept_by_tool = folders.iter().any(|name| name.contains("worktree") || name == "workspaces");
        let is_named_after = |top: &PathBuf| {
            let name = top.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            folders.iter().filter_map(|folder| folder.strip_prefix(&name)).any(|rest| {
                match rest.strip_prefix(['-', '_', '.']) {
                    None => rest.is_empty() && is_kept_by_tool,
                    Some(rest) => {
                        let is_it =
                            |branch: &String| *branch == rest || branch.ends_with(&format!("-{rest}"));
                        rest.starts_with("worktree") || branches.iter().chain(&branch).any(is_it)
                    }
                }
            })
        };
        branch.iter().filter(is_telling).any(|branch| branches.contains(branch))
            || self.worktrees.first().is_some_and(is_named_after)
    }
}
