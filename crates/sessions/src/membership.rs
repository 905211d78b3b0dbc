//! Telling the sessions of one project from the rest.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use smem_base::environment::Environment;
use smem_git::Repo;

use super::clones::KnownClone;
use super::locator::Locator;
use super::project::{Origin, Project};

/// How a session stands to a project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tie {
    Own,
    /// It may be the project's, and nothing proves that. Only a person can say.
    Doubtful,
    Foreign,
}

pub struct Membership {
    pub locator: Locator,
    pub(super) number: usize,
    here: KnownClone,
    project: String,
    answers: Mutex<HashMap<Project, Tie>>,
}

impl Membership {
    pub fn of(repo: &Repo, environment: &Environment) -> Result<Self> {
        let locator = Locator::open(environment)?;
        let number = locator.visit(repo);
        let clones = locator.clones();
        let here = clones.all[number].clone();
        let project = clones.project_of(number).clone();
        Ok(Self { locator, number, here, project, answers: Mutex::default() })
    }

    /// The same for all clones of the project.
    pub fn project(&self) -> &str {
        &self.project
    }

    pub fn includes(&self, project: &Project) -> bool {
        self.tie(project) == Tie::Own
    }

    pub fn tie(&self, project: &Project) -> Tie {
        // The commit differs from one session to the next, and decides nothing.
        let project =
            Project { origin: Origin { commit: None, ..project.origin.clone() }, ..project.clone() };
        let mut answers = self.answers.lock().expect("no holder of the lock panics");
        *answers.entry(project).or_insert_with_key(|project| self.decide(project))
    }

    fn decide(&self, project: &Project) -> Tie {
        let owner = self.locator.owner(project);
        if owner.as_ref() == Some(&self.project) {
            return Tie::Own;
        }
        // The repository may have been renamed, or this clone may have parted from it.
        let was_own = owner.as_ref().is_some_and(|owner| self.here.earlier_projects.contains(owner));
        let is_in_own_folder =
            |cwd: &String| self.here.folders.iter().any(|top| Path::new(cwd).starts_with(top));
        let is_doubtful = match (self.locator.clone_of(project), project.clone_dir()) {
            (Some(known), _) if known.git_dir.is_there() => false,
            _ if was_own => true,
            (Some(known), _) => known.origin.is_none() && known.root == self.here.root,
            (None, Some(dir)) => {
                dir.path == self.here.git_dir.path
                    || project.remotes.is_empty() && project.root == self.here.root
            }
            (None, None) if project.origin.cwd.as_ref().is_some_and(is_in_own_folder) => true,
            (None, None) => owner.is_none() && !project.is_in_plain_folder(),
        };
        if is_doubtful { Tie::Doubtful } else { Tie::Foreign }
    }
}
