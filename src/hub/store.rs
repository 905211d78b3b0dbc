//! What a hub holds for a team: the records of many repositories, merged from many clones.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rusqlite::Connection;

use super::overview::{Overview, Steps};
use super::records::{
    Bundle, CatalogEntry, Decision, DecisionStatus, DecisionType, Parcel, Repository, Resolution, Task,
    Workstream,
};
use super::tables::{self, Filter, Page, Record};
use crate::base::database::{self, note, set_note};
use crate::base::error::fail;
use crate::base::text::ascii_slug;
use crate::workplan::key;

const FORMAT_VERSION: u64 = 1;

/// A request that is at fault itself.
#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("there is no {0} with the id {1:?}")]
    Unknown(&'static str, String),
    #[error("{0}")]
    Invalid(String),
}

pub struct Store {
    db: Connection,
    /// Names this database. When it changes, clients send everything again.
    pub instance: String,
    /// Where a damaged database was moved when this one was opened.
    pub set_aside: Option<std::path::PathBuf>,
    /// The overviews worked out since the last change, by repository.
    overviews: HashMap<Option<String>, Arc<Overview>>,
    /// Each repository's next steps since its plans last changed. They take reading all its tasks.
    steps: RefCell<Steps>,
}

fn require(holds: bool, cause: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Refused::Invalid(cause.to_owned()).into()) }
}

fn is_name(id: &str) -> bool {
    !id.is_empty() && id.len() <= 400 && !id.contains(|c: char| c.is_whitespace() || c.is_control())
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Store {
    /// Opens the store at `path`, or with none one in memory. It may hold records that were made
    /// through the API and that no clone can send again, so a damaged one is set aside, not deleted.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let connect = |path: &Path| -> Result<Connection> {
            path.parent()
                .filter(|folder| !folder.as_os_str().is_empty())
                .map(crate::base::files::create_private_dir)
                .transpose()?;
            crate::base::files::create_private_file(path)?;
            let mut db = Connection::open(path)?;
            database::check(&db)?;
            database::prepare(&mut db, path, &tables::schema(), FORMAT_VERSION)?;
            note(&db, "instance")?;
            // A client never sends again what was acknowledged, so that must survive a power cut.
            db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
            Ok(db)
        };
        let (db, set_aside) = match path {
            Some(path) => database::open_or_set_aside(path, connect).map_err(|error| match error
                .downcast::<rusqlite::Error>(
            ) {
                Ok(error) => {
                    fail(format!("cannot use {}: {error}", path.display()), "name another file with `--db`")
                }
                Err(error) => error,
            })?,
            None => {
                let db = Connection::open_in_memory()?;
                db.execute_batch(&tables::schema())?;
                (db, None)
            }
        };
        db.set_prepared_statement_cache_capacity(128);
        let instance = note(&db, "instance")?.unwrap_or_else(new_id);
        set_note(&db, "instance", &instance)?;
        Ok(Self { db, instance, set_aside, overviews: HashMap::new(), steps: RefCell::default() })
    }

    /// Runs `work` as one transaction.
    fn change<T>(&mut self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let (before, change) = (self.db.total_changes(), self.db.unchecked_transaction()?);
        let result = work(self)?;
        change.commit()?;
        if self.db.total_changes() != before {
            self.overviews.clear();
        }
        Ok(result)
    }

    pub fn page<R: Record>(&self, filter: &Filter) -> Result<Page> {
        tables::page::<R>(&self.db, filter)
    }

    fn find<R: Record>(&self, filter: Filter) -> Result<Option<R>> {
        Ok(tables::list(&self.db, &Filter { limit: Some(1), ..filter })?.pop())
    }

    /// The record with this id, within `repo` if that is given.
    pub fn get<R: Record>(&self, id: &str, repo: Option<String>) -> Result<R> {
        self.find(Filter { repo, ..Filter::id(id) })?
            .ok_or_else(|| Refused::Unknown(R::TABLE.trim_end_matches('s'), id.to_owned()).into())
    }

    pub fn overview(&mut self, repo: Option<String>) -> Result<Arc<Overview>> {
        repo.as_ref().map(|repo| self.get::<Repository>(repo, None)).transpose()?;
        if !self.overviews.contains_key(&repo) {
            self.overviews
                .insert(repo.clone(), Overview::of(&self.db, repo.clone(), self.steps.get_mut())?.into());
        }
        Ok(self.overviews[&repo].clone())
    }

    /// Finds the repository that a clone belongs to, or adds it.
    pub fn register(&mut self, mut sent: Repository) -> Result<Repository> {
        require(
            (1..=16).contains(&sent.marks.len()) && sent.marks.iter().all(|mark| is_name(mark)),
            "`marks` needs 1 to 16 words",
        )?;
        self.change(|store| {
            let known = tables::list::<Repository>(&store.db, &Filter::default())?;
            if let Some(same) = known.iter().find(|known| known.is_same(&sent)) {
                sent.marks = same
                    .marks
                    .iter()
                    .chain(&sent.marks)
                    .cloned()
                    .collect::<std::collections::BTreeSet<_>>()
                    .into_iter()
                    .collect();
                (sent.id, sent.name, sent.replay) =
                    (same.id.clone(), same.name.clone(), sent.replay.or(same.replay.clone()));
                sent.totals = sent.totals.or(same.totals);
            } else {
                let name = Some(ascii_slug(&sent.name, 60))
                    .filter(|name| !name.is_empty())
                    .unwrap_or("repo".to_owned());
                let mut ids =
                    [name.clone()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
                sent.id =
                    ids.find(|id| known.iter().all(|known| known.id != *id)).expect("some number is free");
            }
            tables::put(&store.db, &sent).map(|_| sent)
        })
    }

    /// Takes in what a clone sent. With `force` it replaces what is stored, however new that is.
    pub fn accept(&mut self, repo: &str, parcel: Parcel, force: bool) -> Result<()> {
        let repo_id = self.get::<Repository>(repo, None)?.id;
        match parcel {
            Parcel::Withdrawal(id) => self.resolve(&id, Resolution::withdrawal()).map(drop),
            Parcel::Decision(decision) => self.record(Decision { repo_id, ..*decision }).map(drop),
            Parcel::Pattern(entry) => self.change(|store| {
                entry
                    .pattern
                    .validate()
                    .map_err(|(field, cause)| Refused::Invalid(format!("`{field}` is invalid: {cause}")))?;
                let stored = tables::get::<CatalogEntry>(&store.db, repo, entry.pattern.id.as_str())?;
                let standing = |entry: &CatalogEntry| (entry.pattern.version.clone(), entry.published);
                if force || stored.as_ref().is_none_or(|stored| standing(stored) <= standing(&entry)) {
                    tables::put(
                        &store.db,
                        &CatalogEntry {
                            repo_id,
                            effect: entry.effect.clone().or_else(|| stored?.effect),
                            ..*entry
                        },
                    )?;
                }
                Ok(())
            }),
            Parcel::Plan(mut sent) => self.change(|store| {
                let ids = sent.tasks.iter().flat_map(|task| [&task.id, &task.task_id]);
                require(
                    ids.chain([&sent.workstream.id, &sent.workstream.plan_id]).all(|id| is_name(id)),
                    "each plan and task needs both of its ids",
                )?;
                store.steps.borrow_mut().remove(repo);
                sent.workstream.repo_id = repo_id;
                let stored =
                    tables::bundle(&store.db, repo, &key(&sent.workstream.plan_id))?.filter(|_| !force);
                tables::put_bundle(
                    &store.db,
                    if let Some(stored) = stored { super::newer::merge(stored, *sent) } else { *sent },
                )
                .map(drop)
            }),
        }
    }

    /// Removes a repository's plans, but for these.
    pub fn keep_only(&mut self, repo: &str, plans: &[String]) -> Result<()> {
        let kept: HashSet<_> = plans.iter().map(|plan| key(plan)).collect();
        self.get::<Repository>(repo, None)?;
        self.change(|store| {
            store.steps.borrow_mut().remove(repo);
            let gone = tables::digests::<Workstream>(&store.db, repo)?
                .into_iter()
                .filter(|(plan, ..)| !kept.contains(plan));
            gone.into_iter()
                .try_for_each(|(plan, ..)| tables::remove_bundle(&store.db, repo, &plan).map(drop))
        })
    }

    pub(super) fn remove_pattern(&mut self, repo: &str, id: &str) -> Result<()> {
        self.change(|store| tables::remove::<CatalogEntry>(&store.db, repo, id).map(drop))
    }

    /// Stores a decision once. Returns it as stored, and whether it was new.
    pub fn record(&mut self, mut sent: Decision) -> Result<(Decision, bool)> {
        require(!sent.title.trim().is_empty(), "`title` is required")?;
        require(sent.id.is_empty() || is_name(&sent.id), "`id` must be one word")?;
        require(
            !sent.repo_id.is_empty() || sent.topic_id.is_some() || sent.workstream_id.is_some(),
            "one of `topic_id`, `workstream_id` and `repo_id` is required",
        )?;
        if !sent.repo_id.is_empty() {
            self.get::<Repository>(&sent.repo_id, None)?;
        } else if let Some(workstream) = &sent.workstream_id {
            sent.repo_id = self.get::<Workstream>(workstream, None)?.repo_id;
        }
        self.change(|store| {
            let stored = store.find::<Decision>(Filter::id(&sent.id))?;
            if let Some(stored) = &stored {
                // A repeat through the API, or a clone that has not seen it published, changes nothing.
                if sent.commit.is_none() || (stored.published && !sent.published) {
                    return Ok((stored.clone(), false));
                }
                sent.repo_id = stored.repo_id.clone();
                if sent.status == DecisionStatus::Open
                    && sent.proposal.is_none()
                    && stored.status == DecisionStatus::Resolved
                    && stored.resolution.is_some()
                {
                    (sent.status, sent.resolution) = (stored.status, stored.resolution.clone());
                }
            }
            if sent.id.is_empty() {
                sent.id = new_id();
            }
            if sent.date.is_empty() {
                sent.date = crate::base::time::timestamp(crate::base::time::now());
            }
            if sent.decision_type == DecisionType::Pending
                && sent.status == DecisionStatus::Resolved
                && sent.resolution.is_none()
            {
                sent.status = DecisionStatus::Open;
            }
            if sent.proposal.is_some() {
                store.forget_pattern(&sent)?;
            }
            tables::put(&store.db, &sent)?;
            Ok((sent, stored.is_none()))
        })
    }

    /// Drops the version of a pattern that a decision made, now that it is not in force.
    fn forget_pattern(&self, decision: &Decision) -> Result<()> {
        self.db
            .prepare_cached("DELETE FROM patterns WHERE repo = ? AND parent = ?")?
            .execute([&decision.repo_id, &decision.id])?;
        Ok(())
    }

    /// Ends a pending decision. Ending it again changes nothing.
    pub fn resolve(&mut self, id: &str, resolution: Resolution) -> Result<Decision> {
        self.change(|store| {
            let mut decision = store.get::<Decision>(id, None)?;
            if resolution.withdrawn && !decision.published {
                store.forget_pattern(&decision)?;
                if decision.status == DecisionStatus::Noted {
                    return tables::remove::<Decision>(&store.db, &decision.repo_id, id).map(|_| decision);
                }
                (decision.status, decision.resolution) = (DecisionStatus::Withdrawn, Some(resolution));
            } else if !resolution.withdrawn && decision.status == DecisionStatus::Open {
                (decision.status, decision.resolution) = (DecisionStatus::Resolved, Some(resolution));
            }
            tables::put(&store.db, &decision).map(|_| decision)
        })
    }

    /// Adds a workstream that has no file.
    pub fn add_workstream(&mut self, mut workstream: Workstream) -> Result<Workstream> {
        require(!workstream.title.trim().is_empty(), "`title` is required")?;
        workstream.id = new_id();
        workstream.plan_id = workstream.id.clone();
        self.change(|store| tables::put(&store.db, &workstream).map(|_| workstream))
    }

    /// Adds a task that has no block.
    pub fn add_task(&mut self, mut task: Task) -> Result<Task> {
        require(!task.title.trim().is_empty(), "`title` is required")?;
        task.id = new_id();
        task.task_id = task.id.clone();
        let (id, workstream) = (task.id.clone(), self.get::<Workstream>(&task.workstream_id, None)?);
        self.edit_tasks(&workstream.repo_id, &workstream.plan_id, |tasks| tasks.push(task))?;
        self.get(&id, None)
    }

    pub fn edit_task(&mut self, id: &str, edit: impl FnOnce(&mut Task)) -> Result<Task> {
        let task = self.get::<Task>(id, None)?;
        require(
            tables::list::<Task>(&self.db, &Filter::id(id))?
                .iter()
                .all(|other| other.repo_id == task.repo_id),
            "several repositories have a task with that id; change it in its workplan",
        )?;
        self.edit_tasks(&task.repo_id, &task.plan_id, |tasks| tasks.get_mut(task.position).map_or((), edit))?;
        self.get(id, None)
    }

    fn edit_tasks(&mut self, repo: &str, plan: &str, edit: impl FnOnce(&mut Vec<Task>)) -> Result<()> {
        self.change(|store| {
            let mut bundle: Bundle = tables::bundle(&store.db, repo, &key(plan))?
                .ok_or_else(|| Refused::Unknown("workstream", plan.to_owned()))?;
            edit(&mut bundle.tasks);
            store.steps.borrow_mut().remove(repo);
            tables::put_bundle(&store.db, bundle).map(drop)
        })
    }
}
