//! A set of plan files: loading them, finding a plan or task in them, and saving what changed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::error::{fail, file_error};
use smem_base::files::{RealPath as _, TextFile, WorkTree, read_up_to, too_large, write_atomically};
use smem_base::problem::Problem;

use super::id::{is_short, key};
use super::parse::{Parsed, Site, parse};
use super::plan::{Plan, Task};

/// Where a repository keeps its plans.
pub const FOLDER: &str = "workplans";

/// A plan of nothing but short tasks takes about 60 times its size in memory.
const MAX_PLAN: u64 = 4 << 20;

/// Whether a path from the top of a repository may hold a plan.
pub fn is_plan_path(path: &str) -> bool {
    path.strip_prefix(FOLDER).is_some_and(|rest| rest.starts_with('/') && !rest.contains("/."))
        && is_plan_name(path)
}

fn is_plan_name(path: &str) -> bool {
    smem_base::text::file_name(path).to_lowercase().rsplit_once('.').is_some_and(|(stem, ending)| {
        ["md", "markdown"].contains(&ending)
            && !["readme", "template"].contains(&stem.trim_start_matches('_'))
    })
}

#[derive(Clone)]
pub struct PlanFile {
    pub path: String,
    pub(super) saved: TextFile,
    pub(super) parsed: Parsed,
    pub(super) changed: bool,
    /// The id in a file that was refused for its encoding. No new plan may get it.
    pub(super) refused_id: Option<String>,
}

impl PlanFile {
    pub fn new(path: &str, bytes: &[u8]) -> Self {
        if bytes.len() as u64 > MAX_PLAN {
            return Self::too_large(path);
        }
        match TextFile::decode(bytes) {
            Ok(saved) => {
                let parsed = parse(path, &saved.text);
                Self { path: path.to_owned(), parsed, saved, changed: false, refused_id: None }
            }
            Err(fault) => {
                let plan = parse(path, &TextFile::decode_lossy(bytes).text).plan;
                Self { refused_id: plan.map(|plan| plan.id), ..Self::with_only(fault.problem(path)) }
            }
        }
    }

    /// Reads a file of a known size only if that is within the limit.
    pub fn sized(path: &str, size: u64, read: impl FnOnce() -> Result<Vec<u8>>) -> Result<Self> {
        Ok(if size > MAX_PLAN { Self::too_large(path) } else { Self::new(path, &read()?) })
    }

    fn too_large(path: &str) -> Self {
        Self::unreadable(path, too_large(MAX_PLAN).to_string(), "split the plan")
    }

    fn unreadable(path: &str, cause: String, hint: &str) -> Self {
        Self::with_only(Problem::error(path, 1, cause, hint))
    }

    fn with_only(problem: Problem) -> Self {
        let path = problem.file.clone();
        let parsed = Parsed { plan: None, problems: vec![problem], header: Site::Nowhere, sites: Vec::new() };
        Self { path, saved: TextFile::default(), parsed, changed: false, refused_id: None }
    }

    fn load(place: &Path, path: &str) -> Result<Self> {
        match read_up_to(place, MAX_PLAN) {
            Err(error) if error.kind() == std::io::ErrorKind::FileTooLarge => Ok(Self::too_large(path)),
            read => Ok(Self::new(path, &read.map_err(|error| file_error("read", place, &error))?)),
        }
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.parsed.plan.as_ref()
    }

    /// Those that the file has by itself. [`PlanSet::problems`] has all.
    pub fn problems(&self) -> &[Problem] {
        &self.parsed.problems
    }

    pub fn first_error(&self) -> Option<&Problem> {
        self.problems().iter().find(|problem| problem.is_error())
    }

    /// The first reason why it may have tasks that are not read.
    pub fn first_gap(&self) -> Option<&Problem> {
        self.first_error().or_else(|| self.problems().iter().find(|problem| problem.is_unread_task()))
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.saved.encode(&self.saved.text)
    }
}

/// A plan, or one of its tasks, by its place on a [`PlanSet`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub(super) file: usize,
    pub(super) task: Option<usize>,
}

#[derive(Clone)]
pub struct PlanSet {
    /// The working tree that the files' paths start from. Without one, they are paths that a user named.
    tree: Option<WorkTree>,
    pub files: Vec<PlanFile>,
    /// Whether these are all the plans of a repository.
    pub(super) is_whole: bool,
}

impl PlanSet {
    /// All the plans of a repository, as they are in an index or a commit.
    pub fn of(files: Vec<PlanFile>) -> Self {
        Self { tree: None, files, is_whole: true }
    }

    /// All the plans of a working tree.
    pub fn in_worktree(tree: &WorkTree) -> Self {
        let files = match tree.resolve(FOLDER) {
            Ok(folder) if folder.is_dir() => files_below(&tree.top().join(FOLDER), tree.top()),
            Ok(_) => Vec::new(),
            Err(error) => {
                vec![PlanFile::unreadable(FOLDER, error.to_string(), "replace the link by a real folder")]
            }
        };
        Self { tree: Some(tree.clone()), files, is_whole: true }
    }

    /// The files that a user named, and the plans in the folders that they named.
    pub fn named(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::<PlanFile>::new();
        for path in paths {
            if path.is_dir() {
                files.extend(files_below(path, Path::new("")));
                continue;
            }
            let mut file = PlanFile::load(path, &path.to_string_lossy())?;
            if file.plan().is_none() && file.problems().is_empty() {
                let (cause, hint) = (
                    "this is no plan: it has no id, task block or checkbox",
                    "`git smem plan add --new TITLE` starts one",
                );
                file.parsed.problems.push(Problem::error(&file.path, 1, cause, hint));
            }
            files.push(file);
        }
        let mut seen = std::collections::HashSet::new();
        files.retain(|file| seen.insert(Path::new(&file.path).real_or_same()));
        Ok(Self { tree: None, files, is_whole: false })
    }

    pub fn plans(&self) -> Vec<&Plan> {
        self.files.iter().filter_map(PlanFile::plan).collect()
    }

    pub fn at(&self, target: Target) -> (&Plan, Option<&Task>) {
        let plan = self.files[target.file].plan().expect("a target is only made for a plan");
        (plan, target.task.map(|task| &plan.tasks[task]))
    }

    /// Every plan, each followed by its tasks.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        let plans =
            self.files.iter().enumerate().filter_map(|(file, read)| Some((file, read.plan()?.tasks.len())));
        plans.flat_map(|(file, tasks)| {
            [None].into_iter().chain((0..tasks).map(Some)).map(move |task| Target { file, task })
        })
    }

    pub fn plan_with_id(&self, id: &str) -> Option<Target> {
        self.files
            .iter()
            .position(|file| file.plan().is_some_and(|plan| key(&plan.id) == key(id)))
            .map(|file| Target { file, task: None })
    }

    pub fn id(&self, target: Target) -> &str {
        let (plan, task) = self.at(target);
        task.map_or(&plan.id, |task| &task.id)
    }

    /// The plan or task that a user means by its id, the end of it (`T03`, `0004-T03`) or the start.
    pub fn find(&self, name: &str) -> Result<Target> {
        let wanted = key(name);
        let all: Vec<_> = self.targets().map(|target| (target, key(self.id(target)))).collect();
        let ends = |id: &str| id.strip_suffix(&wanted).is_some_and(|rest| rest.ends_with('-'));
        type Test<'a> = &'a dyn Fn(Target, &str) -> bool;
        let tests: [Test; 5] = [
            &|_, id| id == wanted,
            &|target, id| ends(id) && !self.at(target).0.is_closed(),
            &|_, id| ends(id),
            &|target, id| target.task.is_none() && id.starts_with(&wanted),
            // `T1` must not find `T12`.
            &|_, id| {
                !wanted.rsplit('-').next().is_some_and(is_short)
                    && (id.starts_with(&wanted) || id.contains(&format!("-{wanted}")))
            },
        ];
        for test in tests.into_iter().filter(|_| !wanted.is_empty()) {
            match &all.iter().filter(|(target, id)| test(*target, id)).collect::<Vec<_>>()[..] {
                [] => {}
                [(only, _)] => return Ok(*only),
                many => {
                    return Err(smem_base::short_names::ambiguous(
                        name,
                        "id",
                        &many.iter().map(|(target, _)| self.id(*target)).collect::<Vec<_>>(),
                    ));
                }
            }
        }
        Err(match self.files.iter().find_map(PlanFile::first_error) {
            Some(problem) => fail(
                format!("no plan or task matches {name:?}, and not every file could be read: {problem}"),
                &problem.hint,
            ),
            None => fail(
                format!("no plan or task matches {name:?}"),
                "run `git smem plan list --tasks` to see the ids",
            ),
        })
    }

    /// The files that edits changed, each with its path and its new bytes.
    pub fn changes(&self) -> impl Iterator<Item = (String, Vec<u8>)> {
        self.files.iter().filter(|file| file.changed).map(|file| (file.path.clone(), file.bytes()))
    }

    pub fn save(&self) -> Result<()> {
        self.changes().try_for_each(|(path, bytes)| match &self.tree {
            Some(tree) => tree.write(path, &bytes),
            None => write_atomically(&Path::new(&path).real_or_same(), &bytes),
        })
    }

    pub(super) fn is_taken(&self, path: &str) -> bool {
        self.tree.as_ref().is_some_and(|tree| tree.top().join(path).symlink_metadata().is_ok())
    }
}

/// Links below the folder are not followed, since git does not follow them either.
fn files_below(folder: &Path, top: &Path) -> Vec<PlanFile> {
    let shown = |place: &Path| {
        place.strip_prefix(top).unwrap_or(place).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    };
    let walk = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let visible = walk
        .filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'));
    let read = |entry: Result<walkdir::DirEntry, walkdir::Error>| match entry {
        Ok(entry) => {
            let path = shown(entry.path());
            (entry.file_type().is_file() && is_plan_name(&path)).then(|| {
                PlanFile::load(entry.path(), &path).unwrap_or_else(|error| {
                    PlanFile::unreadable(&path, error.to_string(), "check its permissions")
                })
            })
        }
        Err(error) => Some(PlanFile::unreadable(
            &shown(error.path().unwrap_or(folder)),
            error.to_string(),
            "check its permissions",
        )),
    };
    visible.filter_map(read).collect()
}
