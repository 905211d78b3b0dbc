//! Which project a session belongs to.
//!
//! A session belongs to the clone in whose working tree it ran, and that is settled when it is first seen. Clones
//! are one project if they have the same `origin`. Names, branches, commits and other remotes prove nothing: two
//! repositories share those when they began from one template, or after a `git fetch`.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::files::RealPath as _;
use smem_base::text::{clip, file_name, sha256_hex};
use smem_base::time::Millis;
use smem_git::{Repo, Settings, locate, normalise_remote};
use soft_canonicalize::soft_canonicalize;

use super::clones::{Clones, KnownClone};
use super::project::{GitDir, Origin, Project, is_plain_folder};
use super::switches::{Keeps, Limit, Switches};

/// Looks on disk for the clones that sessions ran in, and keeps the list of them up to date.
pub struct Locator(Mutex<Search>);

/// The switches that hold for a session.
#[derive(Default)]
pub(super) struct Limits {
    pub sure: Vec<Limit>,
    /// Nothing tells which repository it ran in, so it may be any one whose switches are off.
    pub doubted: Vec<Limit>,
}

/// What is in a folder now.
#[derive(Clone, Copy)]
enum Found {
    /// With the switches as they are in that working tree.
    Clone(usize, Keeps),
    Unreadable,
    NoRepository,
}

struct Search {
    clones: Clones,
    smem_home: PathBuf,
    user_home: Option<PathBuf>,
    /// The top of the working tree around each folder that was asked about.
    tops: HashMap<PathBuf, Option<PathBuf>>,
    /// By the top of a working tree.
    visited: HashMap<PathBuf, Found>,
    /// The switches that the user's own settings give to a folder with no repository.
    unattached: HashMap<PathBuf, Keeps>,
}

impl Search {
    /// Where the list cannot be stored, as in a sandbox, the change holds for this process alone.
    fn change(&mut self, change: impl Fn(&mut Clones)) {
        let mut changed = self.clones.clone();
        change(&mut changed);
        if changed != self.clones {
            let stored = Clones::store(&self.smem_home, &change).ok();
            // The numbers that were handed out must stay true, even if the file was deleted meanwhile.
            let ids = |clones: &Clones| Vec::from_iter(clones.all.iter().map(|known| known.id.clone()));
            self.clones =
                stored.filter(|stored| ids(stored).starts_with(&ids(&self.clones))).unwrap_or(changed);
        }
    }

    /// The project of the clone that `repo` was cloned from, if that is a folder on this machine.
    fn project_of_source(&mut self, repo: &Repo, url: &str) -> Option<String> {
        let source = repo.workdir()?.join(url.strip_prefix("file://").unwrap_or(url)).real_path().ok()?;
        let top = if source.ends_with(".git") { source.parent()? } else { &source };
        match top.join(".git").exists().then(|| self.visit_top(top))? {
            Found::Clone(number, _) => Some(self.clones.all[number].project.clone()),
            _ => None,
        }
    }

    /// Brings what we know of a repository up to date. Returns its number.
    fn visit(&mut self, repo: &Repo) -> usize {
        let top = repo.workdir().unwrap_or(repo.common_dir()).to_owned();
        // Two clones may name each other as their origin.
        self.visited.insert(top.clone(), Found::NoRepository);
        let dir = GitDir::at(repo.common_dir());
        let url = repo.origin_url();
        let origin = url.as_deref().map(normalise_remote);
        let source = url.and_then(|url| self.project_of_source(repo, &url));
        // Finding the first commit walks all history, so it is done once.
        let same_dir = self.clones.all.iter().rfind(|known| known.git_dir == dir);
        let root = same_dir.and_then(|known| known.root).filter(|root| repo.has_object(*root));
        let root = root.or_else(|| repo.root_commit());
        let former = repo.former_git_dir().map(|path| GitDir { born: None, ..GitDir::at(&path) });
        let former = former.filter(|former| !former.is_there());
        let settings = repo.settings();
        let folders = repo.worktree_dirs();
        self.change(|clones| {
            let number = clones.find(&dir, root, origin.as_ref()).unwrap_or_else(|| {
                clones.all.push(KnownClone {
                    git_dir: dir.clone(),
                    earlier_dirs: Vec::from_iter(former.clone()),
                    id: dir.id(),
                    name: String::new(),
                    root,
                    origin: None,
                    remotes: Default::default(),
                    project: dir.id(),
                    earlier_projects: Default::default(),
                    folders: Default::default(),
                    switches: Switches::after(&clones.switches),
                });
                clones.all.len() - 1
            });
            let known = &mut clones.all[number];
            let project = match &source {
                Some(project) => project.clone(),
                // The folder that it was cloned from may have gone since.
                None if known.origin == origin => known.project.clone(),
                None => origin.clone().unwrap_or_else(|| known.id.clone()),
            };
            if known.project != project {
                known.earlier_projects.insert(std::mem::replace(&mut known.project, project));
            }
            if known.git_dir != dir {
                known.earlier_dirs.push(std::mem::replace(&mut known.git_dir, dir.clone()));
            }
            known.name = repo.name();
            known.root = root;
            known.origin = origin.clone();
            known.remotes.extend(repo.remote_identities().into_iter().chain(origin.clone()));
            known.folders.extend(folders.iter().cloned());
            known.switches.observe_clone(&settings, clones.switches.keeps());
            let project = known.project.clone();
            for other in clones.all.iter_mut().filter(|other| other.project == project) {
                if other.switches.keeps() < Keeps::Everything && !other.git_dir.is_there() {
                    other.switches.give_way_to(&settings);
                }
            }
        });
        let number = self.clones.find(&dir, root, origin.as_ref()).expect("it was just added");
        self.visited.insert(top, Found::Clone(number, Keeps::of(&settings)));
        number
    }

    fn visit_top(&mut self, top: &Path) -> Found {
        let top = top.real_or_same();
        if let Some(found) = self.visited.get(&top) {
            return *found;
        }
        let found = match Repo::with_user_settings(&top) {
            Some(repo) => Found::Clone(self.visit(&repo), Keeps::of(&repo.settings())),
            None => Found::Unreadable,
        };
        self.visited.insert(top, found);
        found
    }

    fn revisit(&mut self, dir: &GitDir) {
        let path = Path::new(&dir.path);
        if dir.is_there() {
            self.visit_top(path.parent().filter(|_| path.ends_with(".git")).unwrap_or(path));
        }
    }

    fn revisit_known(&mut self, number: usize) {
        let dir = self.clones.all[number].git_dir.clone();
        self.revisit(&dir);
    }

    fn holds_the_home(&self, top: &Path) -> bool {
        self.user_home.as_ref().is_some_and(|home| home.starts_with(top))
    }

    fn look_in(&mut self, folder: &Path) -> Found {
        let find_top = || folder.is_absolute().then(|| locate(folder)).flatten().map(|(top, _)| top);
        let Some(top) = self.tops.entry(folder.to_owned()).or_insert_with(find_top).clone() else {
            return Found::NoRepository;
        };
        // A folder that is gone may have been a repository of its own. Below a home that is kept in git, most were.
        let was_its_own = || {
            self.holds_the_home(&top)
                || self.clones.around(folder).is_some_and(|(nearest, _)| !top.starts_with(nearest))
        };
        if !folder.is_dir() && was_its_own() { Found::NoRepository } else { self.visit_top(&top) }
    }

    fn folder_of(&self, origin: &Origin) -> Option<PathBuf> {
        let by_hash = |hash: &String| {
            let mut folders = self.clones.all.iter().flat_map(|known| &known.folders);
            folders.find(|top| sha256_hex(top.as_os_str().as_encoded_bytes()) == *hash).cloned()
        };
        origin.cwd.as_ref().map(PathBuf::from).or_else(|| origin.path_hash.as_ref().and_then(by_hash))
    }

    /// The clone that was in a session's folder when its transcript was last `written`.
    fn clone_at(&mut self, origin: &Origin, written: Millis) -> Option<usize> {
        let folder = self.folder_of(origin)?;
        let found = self.look_in(&folder);
        let remembered = self.clones.around(&folder).filter(|(top, _)| !self.holds_the_home(top));
        let mut candidates = remembered.map(|(_, numbers)| numbers).unwrap_or_default();
        match found {
            Found::Clone(number, _) => {
                let born = self.clones.all[number].git_dir.born;
                let is_newer = born.is_some_and(|born| (born / 1_000_000) as Millis > written);
                let has_forerunner = candidates.len() > 1 && candidates.contains(&number);
                if is_newer && has_forerunner {
                    candidates.retain(|other| *other != number);
                } else {
                    candidates = vec![number];
                }
            }
            Found::NoRepository if !is_plain_folder(&folder) => {}
            _ => return None,
        }
        candidates.retain(|number| !self.clones.all[*number].contradicts(origin.remote.as_ref()));
        let last = *candidates.last()?;
        let is_one_project =
            candidates.iter().all(|other| self.clones.project_of(*other) == self.clones.project_of(last));
        is_one_project.then_some(last)
    }

    /// The clone of a session that was seen before.
    fn clone_of(&mut self, project: &Project) -> Option<usize> {
        match project.clone_dir() {
            Some(dir) => {
                self.revisit(&dir);
                let number = self.clones.find(&dir, project.root, project.remotes.first())?;
                self.revisit_known(number);
                Some(number)
            }
            None if project.was_gone => None,
            // The folder may have become a repository since.
            None => self.clone_at(&project.origin, Millis::MAX),
        }
    }

    /// What a claim on a session is kept under.
    fn claim_id(&mut self, project: &Project) -> String {
        match (self.clone_of(project), project.clone_dir()) {
            (Some(number), _) => self.clones.all[number].id.clone(),
            (None, Some(dir)) => dir.id(),
            (None, None) => format!("folder {}", project.origin.folder().unwrap_or_default()),
        }
    }

    fn owner(&mut self, project: &Project) -> Option<String> {
        if let Some(number) = self.clone_of(project) {
            return Some(self.clones.project_of(number).clone());
        }
        let id = self.claim_id(project);
        self.clones.claimant(&id).or(project.remotes.first()).or(project.origin.remote.as_ref()).cloned()
    }

    /// The switches of every clone of a project, and of the repositories that have one as a submodule.
    fn limits_of_project(&mut self, project: &str) -> Vec<Limit> {
        let mut limits = Vec::new();
        for number in 0..self.clones.all.len() {
            if self.clones.project_of(number) == project {
                self.revisit_known(number);
                limits.extend(self.clones.all[number].switches.limits());
                let git_dir = PathBuf::from(&self.clones.all[number].git_dir.path);
                let modules = git_dir.ancestors().find(|folder| folder.ends_with(".git/modules"));
                let outer =
                    modules.and_then(|folder| folder.ancestors().nth(2)).map(|top| self.visit_top(top));
                if let Some(Found::Clone(outer, _)) = outer {
                    limits.extend(self.clones.all[outer].switches.limits());
                }
            }
        }
        limits
    }

    fn limits_in(&mut self, folder: &Path) -> Vec<Limit> {
        if let Found::Clone(number, keeps) = self.look_in(folder) {
            let project = self.clones.project_of(number).clone();
            return self.limits_of_project(&project).into_iter().chain(Limit::always(keeps)).collect();
        }
        let by_settings =
            || Settings::of_user(Some(&folder.join(".git"))).map_or(Keeps::Nothing, |it| Keeps::of(&it));
        let keeps = *self.unattached.entry(folder.to_owned()).or_insert_with(by_settings);
        let mut limits = Vec::from_iter(Limit::always(keeps));
        match self.clones.around(folder) {
            None => limits.extend(self.clones.switches.past()),
            Some((_, earlier)) => {
                for number in earlier {
                    self.revisit_known(number);
                    limits.extend(self.clones.all[number].switches.limits());
                }
            }
        }
        limits
    }
}

impl Locator {
    pub fn open(environment: &Environment) -> Result<Self> {
        let smem_home = environment.smem_home()?;
        let mut search = Search {
            clones: Clones::load(&smem_home)?,
            smem_home,
            user_home: environment.home().ok().map(|home| home.real_or_same()),
            tops: HashMap::new(),
            visited: HashMap::new(),
            unattached: HashMap::new(),
        };
        let settings = Settings::of_user(None)?;
        if Keeps::of(&settings) != search.clones.switches.keeps() {
            search.change(|clones| {
                clones.switches.observe(&settings);
                let gone = clones
                    .all
                    .iter_mut()
                    .filter(|known| known.switches.are_the_users && !known.git_dir.is_there());
                gone.for_each(|known| known.switches.follow(&settings));
            });
            (0..search.clones.all.len()).for_each(|number| search.revisit_known(number));
        }
        Ok(Self(Mutex::new(search)))
    }

    fn search(&self) -> MutexGuard<'_, Search> {
        self.0.lock().expect("no holder of the lock panics")
    }

    /// Notes where a repository is and how its switches stand. Returns its number among the [`Self::clones`].
    pub fn visit(&self, repo: &Repo) -> usize {
        self.search().visit(repo)
    }

    pub fn clones(&self) -> Clones {
        self.search().clones.clone()
    }

    /// Settles where a session ran whose transcript was last `written` then.
    pub(super) fn place(&self, origin: &Origin, written: Millis) -> Project {
        let mut search = self.search();
        if let Some(number) = search.clone_at(origin, written) {
            let known = &search.clones.all[number];
            return Project {
                name: known.name.clone(),
                origin: origin.clone(),
                git_dir: Some(known.git_dir.path.clone()),
                born: known.git_dir.born,
                root: known.root,
                remotes: Vec::from_iter(known.origin.clone()),
                was_gone: false,
            };
        }
        let hash = origin.path_hash.as_deref().map(|hash| clip(hash, 11));
        let name =
            origin.remote.as_deref().or(origin.cwd.as_deref()).or(hash.as_deref()).unwrap_or("unknown");
        Project {
            name: file_name(name).to_owned(),
            origin: origin.clone(),
            was_gone: origin.cwd.as_ref().is_some_and(|cwd| !Path::new(cwd).is_dir()),
            ..Project::default()
        }
    }

    /// The project that a session belongs to, if anything proves one.
    pub fn owner(&self, project: &Project) -> Option<String> {
        self.search().owner(project)
    }

    /// Its [`Self::owner`]. Sessions that have none are kept apart by their clone or their folder.
    pub fn identity(&self, project: &Project) -> String {
        let place = project.git_dir.as_deref().or(project.origin.folder());
        self.owner(project).unwrap_or_else(|| place.unwrap_or_default().to_owned())
    }

    /// A session's project as another machine can tell it, where the same folder may hold any other repository.
    pub(super) fn portable(&self, project: &Project) -> Project {
        let mut search = self.search();
        let owner = search.owner(project);
        let clones = &search.clones;
        let is_first = |known: &&KnownClone| Some(&known.id) == owner.as_ref();
        let is_of_owner = |known: &&KnownClone| Some(&known.project) == owner.as_ref();
        // A project with no remote goes by its first clone.
        let first = clones.all.iter().find(is_first);
        let Some(known) = first.or_else(|| clones.all.iter().find(is_of_owner)) else {
            return Project { was_gone: project.git_dir.is_none(), ..project.clone() };
        };
        let dir = known.earlier_dirs.iter().find(|dir| first.is_some() && dir.id() == known.id);
        let dir = dir.unwrap_or(&known.git_dir);
        Project {
            name: known.name.clone(),
            origin: Origin {
                remote: project.origin.remote.clone().filter(|_| first.is_none()),
                ..project.origin.clone()
            },
            git_dir: Some(dir.path.clone()),
            born: dir.born,
            root: known.root,
            remotes: Vec::from_iter(owner.clone().filter(|_| first.is_none())),
            was_gone: false,
        }
    }

    pub(super) fn clone_of(&self, project: &Project) -> Option<KnownClone> {
        let mut search = self.search();
        search.clone_of(project).map(|number| search.clones.all[number].clone())
    }

    /// Gives these sessions, and all others of their clones or folders, to the clone with this number.
    pub(super) fn claim(&self, projects: &[&Project], claimant: usize) -> Result<()> {
        let mut search = self.search();
        let ids: Vec<_> = projects.iter().map(|project| search.claim_id(project)).collect();
        let add = |clones: &mut Clones| clones.claims.extend(ids.into_iter().map(|id| (id, claimant)));
        search.clones = Clones::store(&search.smem_home, add)?;
        Ok(())
    }

    /// The switches that hold in a folder.
    pub(super) fn limits_in(&self, folder: &Path) -> Vec<Limit> {
        let goes_up = folder.components().any(|part| part == Component::ParentDir);
        let resolved = goes_up.then(|| soft_canonicalize(folder).ok()).flatten();
        self.search().limits_in(resolved.as_deref().unwrap_or(folder))
    }

    /// Whether a switch that is off today surely holds a project's sessions to `keeps`.
    pub(super) fn holds_to(&self, project: &Project, keeps: Keeps) -> bool {
        Limit::always(keeps).is_some_and(|off| self.limits(project).sure.contains(&off))
    }

    /// Whether either switch is off today for a project.
    pub fn withholds_prose(&self, project: &Project) -> bool {
        self.holds_to(project, Keeps::Nothing) || self.holds_to(project, Keeps::Calls)
    }

    /// The switches that hold where a session began.
    pub(super) fn limits(&self, project: &Project) -> Limits {
        let mut search = self.search();
        let mut limits = Limits::default();
        let folder = search.folder_of(&project.origin);
        match &folder {
            Some(folder) => limits.sure.extend(search.limits_in(folder)),
            None => limits.sure.extend(search.clones.switches.limits()),
        }
        if let Some(number) = search.clone_of(project) {
            limits.sure.extend(search.clones.all[number].switches.limits());
        }
        let owner = search.owner(project);
        let clones = &search.clones;
        match owner.filter(|owner| (0..clones.all.len()).any(|number| clones.project_of(number) == owner)) {
            Some(owner) => limits.sure.extend(search.limits_of_project(&owner)),
            None if folder.is_some_and(|folder| matches!(search.look_in(&folder), Found::Unreadable)) => {
                limits.doubted.extend(Limit::always(Keeps::Nothing));
            }
            None if project.is_in_plain_folder() => {}
            None => {
                for number in 0..search.clones.all.len() {
                    search.revisit_known(number);
                    limits.doubted.extend(search.clones.all[number].switches.limits());
                }
            }
        }
        limits
    }
}
