//! What a hub holds for a team: the records of many repositories, merged from many clones.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rusqlite::{Connection, Transaction, TransactionBehavior};
use smem_base::database::{self, note, set_note};
use smem_base::error::fail;
use smem_plans::key;

use super::overview::{Overview, Steps};
use super::records::{
    CatalogEntry, Decision, DecisionStatus, DecisionType, Parcel, Repository, Resolution, Verification,
    Workstream,
};
use super::tables::{self, Filter, Page, Record};
use super::tokens::Sender;
use super::upgrade::upgrade;

/// The most bytes of an id or a mark, which any sender chooses.
const MAX_NAME: usize = 400;

/// A request that is at fault itself.
#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("there is no {0} with the id {1:?}")]
    Unknown(&'static str, String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Forbidden(String),
    /// It contradicts itself.
    #[error("{0}")]
    Malformed(&'static str),
    #[error("{0}")]
    Conflict(&'static str),
}

pub struct Store {
    pub(super) db: Connection,
    /// Names this database. When it changes, clients send everything again.
    pub instance: String,
    /// Where a damaged database was moved when this one was opened.
    pub set_aside: Option<std::path::PathBuf>,
    /// The overviews worked out since the last change, by repository.
    overviews: HashMap<Option<String>, Arc<Overview>>,
    /// Each repository's next steps since its plans last changed. They take reading all its tasks.
    pub(super) steps: RefCell<Steps>,
}

pub(super) fn require(holds: bool, cause: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Refused::Invalid(cause.to_owned()).into()) }
}

pub(super) fn is_name(id: &str) -> bool {
    !id.is_empty() && id.len() <= MAX_NAME && !id.contains(|c: char| c.is_whitespace() || c.is_control())
}

/// Gives one of SQLite's errors the file's name and a hint.
fn explain(error: anyhow::Error, path: &Path) -> anyhow::Error {
    match error.downcast::<rusqlite::Error>() {
        Ok(error) => fail(format!("cannot use {}: {error}", path.display()), "name another file with `--db`"),
        Err(error) => error,
    }
}

pub(super) fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Store {
    /// Opens the store at `path`, or with none one in memory. It may hold records that were made
    /// through the API and that no clone can send again, so a damaged one is set aside, not deleted.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let connect = |path: &Path| -> Result<Connection> {
            if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
                smem_base::files::create_private_dir(folder)?;
            }
            smem_base::files::create_private_file(path)?;
            let mut db = Connection::open(path)?;
            database::check(&db)?;
            upgrade(&mut db, path)?;
            note(&db, "instance")?;
            // A client never sends again what was acknowledged, so that must survive a power cut.
            db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
            Ok(db)
        };
        let (db, set_aside) = match path {
            Some(path) => database::open_or_set_aside(path, connect).map_err(|error| explain(error, path))?,
            None => {
                let mut db = Connection::open_in_memory()?;
                upgrade(&mut db, Path::new("the store in memory"))?;
                (db, None)
            }
        };
        db.set_prepared_statement_cache_capacity(128);
        tables::allow_search(&db)?;
        let instance = note(&db, "instance")?.unwrap_or_else(new_id);
        set_note(&db, "instance", &instance)?;
        let mut store =
            Self { db, instance, set_aside, overviews: HashMap::new(), steps: RefCell::default() };
        store.change(Self::forget_own_results)?;
        Ok(store)
    }

    /// Runs `work` as one transaction, or within the one that is open.
    pub(super) fn change<T>(&mut self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let before = self.db.total_changes();
        let own = self
            .db
            .is_autocommit()
            .then(|| Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate));
        let own = own.transpose()?;
        let result = work(self)?;
        own.map(Transaction::commit).transpose()?;
        if self.db.total_changes() != before {
            self.overviews.clear();
        }
        Ok(result)
    }

    /// Differs whenever a record has changed since this store was opened.
    pub fn revision(&self) -> u64 {
        self.db.total_changes()
    }

    pub fn list<R: Record>(&self, filter: &Filter) -> Result<Vec<R>> {
        tables::list(&self.db, filter)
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

    /// The same, for a record to change or to attach something to. Whoever writes to one repository chooses its
    /// ids, so of several records with this id none is taken.
    pub(crate) fn get_only<R: Record>(&self, id: &str, repo: Option<String>) -> Result<R> {
        let found = self.list::<R>(&Filter { repo: repo.clone(), ..Filter::id(id) })?;
        let repos: HashSet<_> = found.iter().map(|record| record.columns().repo).collect();
        let is_unique = repos.len() <= 1;
        require(is_unique, "several repositories have a record with that id; name one with `?repo_id=`")?;
        self.get(id, repo)
    }

    pub fn overview(&mut self, repo: Option<String>) -> Result<Arc<Overview>> {
        if let Some(repo) = &repo {
            self.get::<Repository>(repo, None)?;
        }
        if !self.overviews.contains_key(&repo) {
            let overview = Overview::of(&self.db, repo.clone(), self.steps.get_mut(), true)?;
            self.overviews.insert(repo.clone(), overview.into());
        }
        Ok(self.overviews[&repo].clone())
    }

    /// Takes in what a clone sent. With `force` it replaces what is stored, however new that is.
    pub fn accept(&mut self, repo: &str, parcel: Parcel, force: bool, sender: &Sender) -> Result<()> {
        let repo_id = self.get::<Repository>(repo, sender.repo.clone())?.id;
        match parcel {
            Parcel::Withdrawal(id) => {
                self.resolve(&id, Some(repo_id), Resolution::withdrawal(), sender).map(drop)
            }
            Parcel::Decision(decision) => self.record(Decision { repo_id, ..*decision }, sender).map(drop),
            Parcel::Pattern(entry) => {
                self.change(|store| store.take_pattern(CatalogEntry { repo_id, ..*entry }, force, sender))
            }
            Parcel::Results(sent) => self.change(|store| store.take_results(&repo_id, *sent, sender)),
            Parcel::Plan(mut sent) => self.change(|store| {
                let ids = sent.tasks.iter().flat_map(|task| [&task.id, &task.task_id]);
                let has_ids =
                    ids.chain([&sent.workstream.id, &sent.workstream.plan_id]).all(|id| is_name(id));
                require(has_ids, "each plan and task needs both of its ids")?;
                store.steps.borrow_mut().remove(repo);
                sent.workstream.repo_id = repo_id;
                let stored =
                    tables::bundle(&store.db, repo, &key(&sent.workstream.plan_id))?.filter(|_| !force);
                let merged =
                    if let Some(stored) = stored { super::newer::merge(stored, *sent) } else { *sent };
                // Nothing is left of a plan that only a deleted branch had.
                if merged.workstream.deleted && merged.workstream.revisions.is_empty() {
                    return tables::remove_bundle(&store.db, repo, &key(&merged.workstream.plan_id))
                        .map(drop);
                }
                tables::put_bundle(&store.db, merged).map(drop)
            }),
        }
    }

    fn take_pattern(&self, sent: CatalogEntry, force: bool, sender: &Sender) -> Result<()> {
        let invalid = |(field, cause)| Refused::Invalid(format!("`{field}` is invalid: {cause}"));
        sent.pattern.validate().map_err(invalid)?;
        let mut entry = CatalogEntry { reported_by: sender.name.clone(), effect: None, acts: None, ..sent };
        let Some(stored) = tables::get::<CatalogEntry>(&self.db, &entry.repo_id, entry.pattern.id.as_str())?
        else {
            tables::put(&self.db, &entry)?;
            return self.join_results_of(&entry.repo_id, entry.pattern.id.as_str());
        };
        let standing = |entry: &CatalogEntry| (entry.pattern.version.clone(), entry.published);
        match (&sender.name, &stored.reported_by) {
            (None, Some(_)) => {}
            // A sender can claim any version, so only the hub replaces what it has verified.
            (Some(_), None) => return Ok(()),
            _ if !force && standing(&stored) > standing(&entry) => return Ok(()),
            // Whoever reported it first stays its reporter.
            _ if stored.pattern == entry.pattern => entry.reported_by = stored.reported_by,
            _ => {}
        }
        tables::put(&self.db, &CatalogEntry { effect: stored.effect, acts: stored.acts, ..entry }).map(drop)
    }

    /// Removes a repository's plans, but for these.
    pub fn keep_only(&mut self, repo: &str, plans: &[String]) -> Result<()> {
        let kept: HashSet<_> = plans.iter().map(|plan| key(plan)).collect();
        self.get::<Repository>(repo, None)?;
        self.change(|store| {
            store.steps.borrow_mut().remove(repo);
            for (plan, ..) in tables::digests::<Workstream>(&store.db, repo)? {
                if !kept.contains(&plan) {
                    tables::remove_bundle(&store.db, repo, &plan)?;
                }
            }
            Ok(())
        })
    }

    pub(super) fn remove_pattern(&mut self, repo: &str, id: &str) -> Result<()> {
        self.change(|store| tables::remove::<CatalogEntry>(&store.db, repo, id).map(drop))
    }

    /// Stores a decision once. Returns it as stored, and whether it was new.
    pub fn record(&mut self, mut sent: Decision, sender: &Sender) -> Result<(Decision, bool)> {
        if sender.name.is_some() {
            sent.verification =
                if sent.commit.is_some() { Verification::Reported } else { Verification::Unsigned };
            if let Some(resolution) = &mut sent.resolution {
                resolution.reported_by = sender.name.clone();
            }
        }
        sent.reported_by = sender.name.clone();
        if sent.repo_id.is_empty() {
            sent.repo_id = sender.repo.clone().unwrap_or_default();
        }
        require(!sent.title.trim().is_empty(), "`title` is required")?;
        require(sent.id.is_empty() || is_name(&sent.id), "`id` must be one word")?;
        let has_place = !sent.repo_id.is_empty() || sent.topic_id.is_some() || sent.workstream_id.is_some();
        require(has_place, "one of `topic_id`, `workstream_id` and `repo_id` is required")?;
        if !sent.repo_id.is_empty() {
            self.get::<Repository>(&sent.repo_id, sender.repo.clone())?;
        } else if let Some(workstream) = &sent.workstream_id {
            sent.repo_id = self.get_only::<Workstream>(workstream, None)?.repo_id;
        }
        self.change(|store| {
            // An id counts within one repository, so that nobody can take another's by sending it first.
            let stored = tables::get::<Decision>(&store.db, &sent.repo_id, &sent.id)?;
            if let Some(stored) = &stored {
                let is_no_news = match (&sender.name, &stored.reported_by) {
                    // What the hub has verified replaces any report, and gives way only to the news that it is published.
                    (None, Some(_)) => false,
                    (Some(_), None) => stored.published || !sent.published,
                    _ => stored.published && !sent.published,
                };
                // Whoever reported it first stays its reporter.
                let is_repeated = stored.reported_by.is_some() == sender.name.is_some()
                    && *stored == Decision { reported_by: stored.reported_by.clone(), ..sent.clone() };
                if sent.commit.is_none() || is_no_news || is_repeated {
                    return Ok((stored.clone(), false));
                }
                if sent.status == DecisionStatus::Open
                    && sent.proposal.is_none()
                    && stored.status == DecisionStatus::Resolved
                    && stored.resolution.is_some()
                {
                    sent.status = stored.status;
                    sent.resolution = stored.resolution.clone();
                }
            }
            if sent.id.is_empty() {
                sent.id = new_id();
            }
            if sent.date.is_empty() {
                sent.date = smem_base::time::timestamp(smem_base::time::now());
            }
            if sent.decision_type == DecisionType::Pending
                && sent.status == DecisionStatus::Resolved
                && sent.resolution.is_none()
            {
                sent.status = DecisionStatus::Open;
            }
            if sent.proposal.is_some() {
                store.forget_pattern(&sent, sender)?;
            }
            tables::put(&store.db, &sent)?;
            Ok((sent, stored.is_none()))
        })
    }

    /// Drops the version of a pattern that a decision made, now that it is not in force.
    fn forget_pattern(&self, decision: &Decision, sender: &Sender) -> Result<()> {
        let sql =
            "DELETE FROM patterns WHERE repo = ? AND parent = ? AND (? OR record ->> 'reported_by' NOT NULL)";
        self.db.prepare_cached(sql)?.execute((&decision.repo_id, &decision.id, sender.name.is_none()))?;
        Ok(())
    }

    /// Ends a pending decision, within `repo` if that is given. Ending it again changes nothing.
    pub fn resolve(
        &mut self,
        id: &str,
        repo: Option<String>,
        resolution: Resolution,
        sender: &Sender,
    ) -> Result<Decision> {
        let resolution = Resolution { reported_by: sender.name.clone(), ..resolution };
        self.change(|store| {
            let mut decision = store.get_only::<Decision>(id, repo)?;
            let is_senders = sender.name.is_none() || decision.reported_by.is_some();
            if resolution.withdrawn && !decision.published && is_senders {
                store.forget_pattern(&decision, sender)?;
                if decision.status == DecisionStatus::Noted {
                    return tables::remove::<Decision>(&store.db, &decision.repo_id, id).map(|_| decision);
                }
                decision.status = DecisionStatus::Withdrawn;
                decision.resolution = Some(resolution);
            } else if !resolution.withdrawn
                && matches!(decision.status, DecisionStatus::Open | DecisionStatus::Escalated)
            {
                decision.status = DecisionStatus::Resolved;
                decision.resolution = Some(resolution);
            }
            tables::put(&store.db, &decision).map(|_| decision)
        })
    }
}
