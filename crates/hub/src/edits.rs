//! What the API changes in a store without any commit: plans and tasks that have no file, and progress.
//!
//! Where a function takes a `repo`, it looks only there. For a token of one repository, that is always its own.

use anyhow::Result;
use smem_base::time::{now, precise_timestamp};
use smem_plans::key;

use super::records::{Bundle, Decision, Progress, Repository, Task, Workstream};
use super::store::{Refused, Store, new_id, require};
use super::tables;
use super::tokens::Sender;

impl Store {
    /// Adds a workstream that has no file.
    pub fn add_workstream(&mut self, mut workstream: Workstream, sender: &Sender) -> Result<Workstream> {
        require(!workstream.title.trim().is_empty(), "`title` is required")?;
        let repo = Some(workstream.repo_id).filter(|repo| !repo.is_empty()).or(sender.repo.clone());
        if let Some(repo) = &repo {
            self.get::<Repository>(repo, sender.repo.clone())?;
        }
        let id = new_id();
        workstream.id = id.clone();
        workstream.plan_id = id.clone();
        workstream.repo_id = repo.unwrap_or_default();
        self.change(|store| {
            store.steps.borrow_mut().remove(&workstream.repo_id);
            tables::put_bundle(&store.db, Bundle { workstream, ..Bundle::default() })
        })?;
        self.get(&id, None)
    }

    pub fn edit_workstream(
        &mut self,
        id: &str,
        repo: Option<String>,
        edit: impl FnOnce(&mut Workstream),
    ) -> Result<Workstream> {
        let old = self.get_only::<Workstream>(id, repo)?;
        self.change(|store| {
            store.edit_bundle(&old.repo_id, &old.plan_id, |bundle| edit(&mut bundle.workstream))
        })?;
        self.get(id, Some(old.repo_id))
    }

    /// Adds a task that has no block.
    pub fn add_task(&mut self, mut task: Task, repo: Option<String>) -> Result<Task> {
        require(!task.title.trim().is_empty(), "`title` is required")?;
        let id = new_id();
        let plan = self.get_only::<Workstream>(&task.workstream_id, repo)?;
        task.id = id.clone();
        task.task_id = id.clone();
        self.change(|store| {
            store.edit_bundle(&plan.repo_id, &plan.plan_id, |bundle| bundle.tasks.push(task))
        })?;
        self.get(&id, None)
    }

    /// Changes all of these tasks or none. `edit` is given each one's place among the `ids`.
    pub fn edit_tasks(
        &mut self,
        ids: &[&str],
        repo: Option<String>,
        edit: impl Fn(usize, &mut Task),
    ) -> Result<Vec<Task>> {
        self.change(|store| {
            let edit_one = |(number, id): (usize, &&str)| {
                let task = store.get_only::<Task>(id, repo.clone())?;
                store.edit_bundle(&task.repo_id, &task.plan_id, |bundle| {
                    edit(number, &mut bundle.tasks[task.position])
                })?;
                store.get(id, Some(task.repo_id))
            };
            ids.iter().enumerate().map(edit_one).collect()
        })
    }

    fn edit_bundle(&self, repo: &str, plan: &str, edit: impl FnOnce(&mut Bundle)) -> Result<()> {
        let mut bundle = tables::bundle(&self.db, repo, &key(plan))?
            .ok_or_else(|| Refused::Unknown("workstream", plan.to_owned()))?;
        edit(&mut bundle);
        self.steps.borrow_mut().remove(repo);
        tables::put_bundle(&self.db, bundle).map(drop)
    }

    /// Changes a decision that has no commit.
    pub fn edit_decision(
        &mut self,
        id: &str,
        repo: Option<String>,
        sender: &Sender,
        edit: impl FnOnce(&mut Decision),
    ) -> Result<Decision> {
        let mut decision = self.get_only::<Decision>(id, repo)?;
        if decision.commit.is_some() {
            let cause = "this decision is a commit, which only a later commit can change";
            return Err(Refused::Conflict(cause).into());
        }
        edit(&mut decision);
        decision.reported_by = sender.name.clone();
        self.change(|store| tables::put(&store.db, &decision).map(|_| decision))
    }

    pub fn add_progress(
        &mut self,
        sent: Progress,
        repo: Option<String>,
        sender: &Sender,
    ) -> Result<Progress> {
        require(!sent.summary.trim().is_empty(), "`summary` is required")?;
        let own = || repo.clone();
        let of_plan =
            sent.workplan_id.as_ref().map(|id| self.get_only::<Workstream>(id, own())).transpose()?;
        let of_task = sent.task_id.as_ref().map(|id| self.get_only::<Task>(id, own())).transpose()?;
        let linked_repo = of_task.map(|task| task.repo_id).or(of_plan.map(|plan| plan.repo_id));
        let repo_id = linked_repo.or_else(own).unwrap_or(sent.repo_id);
        let progress = Progress {
            id: new_id(),
            repo_id,
            created_at: precise_timestamp(now()),
            reported_by: sender.name.clone(),
            ..sent
        };
        self.change(|store| tables::put(&store.db, &progress).map(|_| progress))
    }
}
