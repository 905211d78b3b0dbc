//! One clone's read model, in `<git common dir>/smem/hub.db`.

mod decisions;
mod history;
mod plans;
mod sharing;
mod synced;

use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, TransactionBehavior};
use serde::Serialize;

pub use synced::Synced;

use super::overview::Overview;
use super::records::{
    Bundle, CatalogEntry, Decision, DecisionStatus, Repository, Task, Verification, Verified, Workstream,
    mark,
};
use super::tables::{self, Filter, TABLES};
use smem_base::database::{self, Index, note, set_note};
use smem_base::error::fail;
use smem_base::text::sha256_hex;
use smem_git::{MissingObject, Oid, Repo};
use smem_lessons::measure::Results;
use smem_plans::key;

const FORMAT_VERSION: u64 = 1;
/// Raise this when the same commits would give other records; models are then rebuilt.
const REVISION: u32 = 5;
const SCHEMA: &str = "
    -- Every commit below HEAD. With its parents kept here, one can be taken out after git has pruned it.
    CREATE TABLE commits (id TEXT PRIMARY KEY, depth INTEGER NOT NULL, parents TEXT NOT NULL, root TEXT NOT NULL) WITHOUT ROWID;
    -- What each commit did: `revised` a plan, `set` a task's status, or `named` a task in a trailer.
    CREATE TABLE facts (kind TEXT NOT NULL, subject TEXT NOT NULL, depth INTEGER NOT NULL, commit_id TEXT NOT NULL,
                        task TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (kind, subject, depth, commit_id, task)) WITHOUT ROWID;
    CREATE INDEX facts_commit ON facts (commit_id);
    CREATE TABLE plan_files (path TEXT PRIMARY KEY, blob TEXT NOT NULL, plan TEXT NOT NULL, problem TEXT) WITHOUT ROWID;
    CREATE INDEX plan_files_plan ON plan_files (plan);
    -- What each hub has acknowledged or refused. Losing it only means sending again.
    CREATE TABLE receipts (hub TEXT NOT NULL, name TEXT NOT NULL, receipt TEXT NOT NULL, PRIMARY KEY (hub, name)) WITHOUT ROWID;
";
const INDEX_TABLES: [&str; 3] = ["commits", "facts", "plan_files"];

/// How long a sync waits for another one. Somebody is waiting for a quick one to end.
const QUICK_PATIENCE: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(120);
/// How many of its problems a clone reports to a hub.
const MAX_PROBLEMS: usize = 20;

/// How much a sync may do.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// For hooks and decisions: a bounded number of commits, no fetch and hardly any wait.
    Quick,
    /// Like `Full`, but trusting that the file is sound.
    Reading,
    Full,
    /// Like `Full`, on a copy in memory.
    Trial,
    Rebuild,
}

#[derive(Debug, Serialize)]
pub struct Counts {
    pub workstreams: u32,
    pub tasks: u32,
    pub patterns: u32,
    pub decisions: u32,
}

pub struct Model<'r> {
    pub(super) repo: &'r Repo,
    pub(super) db: Connection,
    pub synced: Synced,
    /// They come from private transcripts, so there are none unless the user shares their evidence.
    pub(super) results: Option<Results>,
}

impl<'r> Model<'r> {
    /// The model, brought up to date with the checked-out commit and the catalog.
    pub fn open(repo: &'r Repo, effort: Effort) -> Result<Self> {
        Self::with(repo, effort, Ok)
    }

    /// Runs `work` on it, and again on a rebuilt one if `work` meets damage. The two lesser efforts
    /// need this, since they do not check the whole file first.
    pub fn with<T>(repo: &'r Repo, effort: Effort, mut work: impl FnMut(Self) -> Result<T>) -> Result<T> {
        let path = repo.state_dir().join("hub.db");
        let schema = tables::schema() + SCHEMA;
        let patience = if effort == Effort::Quick { QUICK_PATIENCE } else { PATIENCE };
        let detached = effort == Effort::Trial;
        let index = Index { path: &path, schema: &schema, version: FORMAT_VERSION, patience, detached };
        index.with(|mut db, rebuilt| {
            db.set_prepared_statement_cache_capacity(64);
            if !matches!(effort, Effort::Quick | Effort::Reading) {
                database::check(&db)?;
            }
            let synced = Synced { rebuilt, ..sync(repo, &mut db, effort)? };
            let results = repo.setting_is_on("smem.shareEvidence").then(|| Results::of(repo));
            work(Self { repo, db, synced, results })
        })
    }

    pub fn counts(&self) -> Result<Counts> {
        let db = &self.db;
        let all = Filter { except: DecisionStatus::Noted.name(), ..Filter::default() };
        Ok(Counts {
            workstreams: tables::count::<Workstream>(db, &all)?,
            tasks: tables::count::<Task>(db, &all)?,
            patterns: tables::count::<CatalogEntry>(db, &all)?,
            decisions: tables::count::<Decision>(db, &all)?,
        })
    }

    pub fn overview(&self) -> Result<Overview> {
        Overview::of(&self.db, None, &mut Default::default(), false)
    }

    /// A digest of everything that git determines, to compare two models by.
    pub fn digest(&self) -> Result<String> {
        use sha2::Digest as _;
        let mut hash = sha2::Sha256::new();
        for table in TABLES.iter().chain(&INDEX_TABLES) {
            let order = match *table {
                "facts" => "1, 2, 3, 4, 5",
                "commits" | "plan_files" => "1",
                _ => "1, 2",
            };
            let mut query = self.db.prepare(&format!("SELECT * FROM {table} ORDER BY {order}"))?;
            let columns = query.column_count();
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                for column in 0..columns {
                    match row.get_ref(column)? {
                        rusqlite::types::ValueRef::Text(text) => hash.update(text),
                        other => hash.update(format!("{other:?}")),
                    }
                    hash.update([0]);
                }
            }
        }
        Ok(sha256_hex(hash.finalize())[..24].to_owned())
    }

    /// Changes whenever the model does.
    pub(super) fn stamp(&self) -> Result<String> {
        let notes: String =
            self.db.query_row("SELECT group_concat(value) FROM notes", [], |row| row.get(0))?;
        Ok(notes + &self.results_digest())
    }

    /// What keeps part of the repository out of the model: plans with errors, and branches that do not verify.
    pub fn problems(&self) -> Result<Vec<String>> {
        let mut plans =
            self.db.prepare("SELECT problem FROM plan_files WHERE problem NOT NULL ORDER BY path")?;
        let plans = plans.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
        Ok([plans, self.branch_problems()?].concat())
    }

    pub(super) fn branch_problems(&self) -> Result<Vec<String>> {
        let notes =
            [note(&self.db, decisions::CATALOG_PROBLEM)?, note(&self.db, decisions::PROPOSAL_PROBLEMS)?];
        Ok(notes.iter().flatten().flat_map(|text| text.lines().map(str::to_owned)).collect())
    }

    /// The first commit of the checked-out history, unless the clone is shallow.
    pub(super) fn root(&self) -> Result<Option<String>> {
        let mut query = self.db.prepare_cached(
            "SELECT root FROM commits WHERE id = (SELECT value FROM notes WHERE name = 'head')",
        )?;
        Ok(query.query_map([], |row| row.get(0))?.next().transpose()?.filter(|_| !self.repo.is_shallow()))
    }

    /// This repository, as a hub is to know it.
    pub fn repository(&self) -> Result<Repository> {
        let catalog = note(&self.db, decisions::CATALOG_ROOT)?.filter(|root| !root.is_empty());
        let remote = self.repo.remote_identities().into_iter().next();
        let tip = note(&self.db, decisions::CATALOG_TIP)?.filter(|tip| !tip.is_empty());
        let fields = vec![("verification", Verification::Accepted.name().to_owned())];
        let accepted = tables::count::<Decision>(&self.db, &Filter { fields, ..Filter::default() })?;
        let verified = catalog.clone().zip(tip).map(|(root, tip)| Verified { root, tip, accepted });
        let catalog_problem =
            note(&self.db, decisions::CATALOG_PROBLEM)?.filter(|problem| !problem.is_empty());
        let problems =
            self.problems()?.into_iter().filter(|problem| Some(problem) != catalog_problem.as_ref());
        let known_by = [("root", self.root()?), ("catalog", catalog), ("remote", remote)];
        let mut marks: Vec<_> =
            known_by.into_iter().filter_map(|(kind, value)| Some(mark(kind, &value?))).collect();
        if marks.is_empty() {
            marks.push(tables::digest(&self.repo.common_dir().to_string_lossy()));
        }
        Ok(Repository {
            clone: Some(sharing::clone_id(self.repo)),
            owner: self.repo.identity().ok().map(|who| who.name),
            name: self.repo.name(),
            problems: problems
                .take(MAX_PROBLEMS)
                .map(|problem| smem_base::redact::for_sharing(&problem))
                .collect(),
            marks,
            catalog_problem,
            verified,
            ..Repository::default()
        })
    }

    /// Whether a commit is below the checked-out one.
    pub(super) fn has_commit(&self, id: &str) -> bool {
        let query = self.db.prepare_cached("SELECT 1 FROM commits WHERE id = ?");
        query.and_then(|mut query| query.exists([id])).unwrap_or(true)
    }

    /// Gives the hub id of a plan or task that states none. Every full clone derives the same one.
    pub(crate) fn derived_ids(&self) -> Result<impl Fn(&str) -> String + use<>> {
        let remote = || self.repo.remote_identities().into_iter().next();
        let seed = self.root()?.or_else(remote).unwrap_or_else(|| self.repo.name());
        Ok(move |id: &str| {
            uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, format!("git-smem:{seed}:{}", key(id)).as_bytes())
                .to_string()
        })
    }

    /// A plan as it was last committed, with its history.
    pub fn bundle(&self, plan: &str) -> Result<Option<Bundle>> {
        tables::bundle(&self.db, "", &key(plan))
    }

    /// Whether any commit has had a task with this id in this plan.
    pub fn has_known(&self, plan: &str, task: &str) -> bool {
        let query =
            self.db.prepare_cached("SELECT 1 FROM facts WHERE kind = 'set' AND subject = ? AND task = ?");
        query.and_then(|mut query| query.exists([key(plan), key(task)])).unwrap_or(false)
    }
}

fn sync(repo: &Repo, db: &mut Connection, effort: Effort) -> Result<Synced> {
    let mut db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Deepening a shallow clone gives known commits new parents.
    let cuts: Vec<_> = repo.shallow_cuts().iter().map(Oid::to_string).collect();
    let basis = format!("{REVISION} {}", cuts.join(" "));
    if effort == Effort::Rebuild || note(&db, "basis")?.as_ref() != Some(&basis) {
        for table in TABLES.iter().chain(&INDEX_TABLES).chain(&["notes"]) {
            db.execute(&format!("DELETE FROM {table}"), [])?;
        }
        set_note(&db, "basis", &basis)?;
    }
    let was_at = note(&db, "head")?.and_then(|id| id.parse().ok());
    let head = repo.head()?;
    let mut synced = Synced { was_at, ..Synced::default() };
    if was_at != head {
        let step = db.savepoint()?;
        let mut indexer = history::Indexer::new(repo, &step, effort == Effort::Quick);
        match indexer.follow(was_at, head, &mut synced) {
            Ok(()) => {
                set_note(&step, "head", &head.map(|id| id.to_string()).unwrap_or_default())?;
                step.commit()?;
            }
            Err(error) if error.is::<history::TooMuch>() => {
                synced = Synced { postponed: true, was_at, ..Synced::default() }
            }
            Err(error) if error.is::<MissingObject>() && effort == Effort::Quick => {
                synced = Synced { was_at, ..Synced::default() }
            }
            Err(error) if error.is::<MissingObject>() => {
                let hint = "fetch it, or run `git fsck` if the repository may be damaged";
                return Err(fail(error.to_string(), hint));
            }
            Err(error) => return Err(error),
        }
    }
    synced.decisions_changed = decisions::sync(repo, &db, effort == Effort::Quick)?;
    db.commit()?;
    Ok(synced)
}
