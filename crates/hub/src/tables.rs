//! The tables of records, which a clone's model and a hub's store have alike. Each row is a JSON
//! record, beside the columns that it is found by.

use anyhow::Result;
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, OptionalExtension as _, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use smem_base::text::{folded, sha256_hex};
use smem_plans::{PlanStatus, TaskStatus, key};

use super::records::{Bundle, CatalogEntry, Decision, Progress, Repository, Task, Workstream};

pub(crate) const TABLES: [&str; 5] =
    [Repository::TABLE, Workstream::TABLE, Task::TABLE, CatalogEntry::TABLE, Decision::TABLE];
/// The status of a deleted plan's row.
pub(crate) const DELETED: &str = "deleted";
/// Each word of a search is one more pass over a record's text.
const MAX_SEARCH_WORDS: usize = 12;

pub(crate) fn table(name: &str) -> String {
    format!(
        "CREATE TABLE IF NOT EXISTS {name} (repo TEXT NOT NULL, key TEXT NOT NULL, id TEXT NOT NULL, parent TEXT NOT NULL,
             status TEXT NOT NULL, sort TEXT NOT NULL, digest TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (repo, key));
         CREATE INDEX IF NOT EXISTS {name}_id ON {name} (id);
         CREATE INDEX IF NOT EXISTS {name}_status ON {name} (status, sort, repo, key);
         CREATE INDEX IF NOT EXISTS {name}_sort ON {name} (sort, repo, key, status);"
    )
}

pub(crate) fn schema() -> String {
    let parents = "CREATE INDEX tasks_parent ON tasks (repo, parent, sort); CREATE INDEX decisions_parent ON decisions (repo, parent, sort);";
    TABLES.into_iter().map(table).chain([parents.to_owned(), smem_base::database::NOTES.to_owned()]).collect()
}

/// SQLite's own `lower` knows only ASCII.
pub(crate) fn allow_search(db: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    Ok(db.create_scalar_function("folded", 1, flags, |call| Ok(folded(&call.get::<String>(0)?)))?)
}

#[derive(Default)]
pub struct Columns<'a> {
    pub repo: &'a str,
    /// Unique within the repository.
    pub key: String,
    /// What a route names it by.
    pub id: &'a str,
    /// A task's plan, or a decision's pattern.
    pub parent: String,
    pub status: &'a str,
    pub sort: String,
}

pub trait Record: Serialize + DeserializeOwned {
    const TABLE: &'static str;
    /// The JSON paths that a search looks at.
    const SEARCHED: &'static [&'static str];
    /// An expression for more text to search.
    const ALSO_SEARCHED: &'static str = "''";
    const NEWEST_FIRST: bool = false;

    fn columns(&self) -> Columns<'_>;
}

impl Record for Repository {
    const TABLE: &'static str = "repos";
    const SEARCHED: &'static [&'static str] = &["name"];

    fn columns(&self) -> Columns<'_> {
        let id = &self.id;
        Columns { repo: id, key: id.clone(), id, sort: id.clone(), ..Columns::default() }
    }
}

impl Record for Workstream {
    const TABLE: &'static str = "workstreams";
    const SEARCHED: &'static [&'static str] =
        &["plan_id", "title", "description", "owner", "blocking_reason"];

    fn columns(&self) -> Columns<'_> {
        let status = if self.archived { PlanStatus::Archived } else { self.status };
        let status = if self.deleted { DELETED } else { status.name() };
        let key = key(&self.plan_id);
        let sort = format!("{} {key}", self.repo_id);
        Columns { repo: &self.repo_id, key, id: &self.id, parent: String::new(), status, sort }
    }
}

impl Record for Task {
    const TABLE: &'static str = "tasks";
    const SEARCHED: &'static [&'static str] =
        &["task_id", "title", "description", "assignee", "blocking_reason", "intervention_note"];

    fn columns(&self) -> Columns<'_> {
        let plan = key(&self.plan_id);
        Columns {
            repo: &self.repo_id,
            // With the plan, since a commit that skipped the hook may give two plans one task.
            key: format!("{} {plan}", key(&self.task_id)),
            id: &self.id,
            status: self.status.name(),
            sort: format!("{} {plan} {:06}", self.repo_id, self.position),
            parent: plan,
        }
    }
}

impl Record for CatalogEntry {
    const TABLE: &'static str = "patterns";
    const SEARCHED: &'static [&'static str] = &[
        "pattern.id",
        "pattern.name",
        "pattern.problem",
        "pattern.resolutions",
        "pattern.provenance.source_key",
        "pattern.provenance.aliases",
        "pattern.provenance.evidence.examples",
        "pattern.match",
    ];

    fn columns(&self) -> Columns<'_> {
        let pattern = &self.pattern;
        let sort = format!("{} {}", pattern.status as u8, pattern.name.to_lowercase());
        Columns {
            repo: &self.repo_id,
            key: pattern.id.to_string(),
            id: pattern.id.as_str(),
            parent: pattern.decision.id.to_string(),
            status: pattern.status.name(),
            sort,
        }
    }
}

impl Record for Decision {
    const TABLE: &'static str = "decisions";
    const SEARCHED: &'static [&'static str] =
        &["title", "rationale", "source_key", "signer", "commit", "pattern_id", "proposal"];
    /// Its pattern's name, which may have changed since.
    const ALSO_SEARCHED: &'static str = "(SELECT own.record ->> '$.pattern.name' FROM patterns own WHERE own.repo = decisions.repo AND own.key = decisions.parent)";
    const NEWEST_FIRST: bool = true;

    fn columns(&self) -> Columns<'_> {
        Columns {
            repo: &self.repo_id,
            key: self.id.clone(),
            id: &self.id,
            parent: self.pattern_id.clone().unwrap_or_default(),
            status: self.status.name(),
            sort: format!("{} {:010}", self.date, self.depth),
        }
    }
}

impl Record for Progress {
    const TABLE: &'static str = "progress";
    const SEARCHED: &'static [&'static str] = &["summary", "author"];
    const NEWEST_FIRST: bool = true;

    fn columns(&self) -> Columns<'_> {
        let sort = self.created_at.clone();
        Columns { repo: &self.repo_id, key: self.id.clone(), id: &self.id, sort, ..Columns::default() }
    }
}

pub(crate) fn digest(json: &str) -> String {
    sha256_hex(json)[..24].to_owned()
}

/// Stores a record. Returns whether anything changed.
pub(crate) fn put<R: Record>(db: &Connection, record: &R) -> Result<bool> {
    let json = serde_json::to_string(record)?;
    let at = record.columns();
    let sql = format!(
        "INSERT INTO {} VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
         ON CONFLICT DO UPDATE SET id = ?3, parent = ?4, status = ?5, sort = ?6, digest = ?7, record = ?8 WHERE digest != ?7 OR status != ?5",
        R::TABLE
    );
    let row = params![at.repo, at.key, at.id, at.parent, at.status, at.sort, digest(&json), json];
    Ok(db.prepare_cached(&sql)?.execute(row)? > 0)
}

pub(crate) fn get<R: Record>(db: &Connection, repo: &str, key: &str) -> Result<Option<R>> {
    let sql = format!("SELECT record FROM {} WHERE repo = ? AND key = ?", R::TABLE);
    let json: Option<String> =
        db.prepare_cached(&sql)?.query_row([repo, key], |row| row.get(0)).optional()?;
    Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
}

pub(crate) fn remove<R: Record>(db: &Connection, repo: &str, key: &str) -> Result<bool> {
    let sql = format!("DELETE FROM {} WHERE repo = ? AND key = ?", R::TABLE);
    Ok(db.prepare_cached(&sql)?.execute([repo, key])? > 0)
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub repo: Option<String>,
    pub id: Option<String>,
    pub parent: Option<String>,
    /// Any of these; with none, all but `except`.
    pub status: Vec<String>,
    pub except: &'static str,
    /// Keys of the record, each with the text that it must have.
    pub fields: Vec<(&'static str, String)>,
    /// One of the conditions below.
    pub only: Option<&'static str>,
    /// Words that must all occur.
    pub search: String,
    pub offset: u32,
    pub limit: Option<u32>,
}

impl Filter {
    pub const OF_OPEN_PLANS: &str = "(SELECT plan.status FROM workstreams plan WHERE plan.repo = tasks.repo AND plan.key = tasks.parent) NOT IN ('finished', 'archived')";
    pub const NEEDS_HUMAN: &str = "record ->> 'needs_human' AND status NOT IN ('done', 'cancel')";
    pub(crate) const UNREPORTED: &str = "record ->> 'reported_by' IS NULL";
    pub const MEASURED: &str = "(record ->> 'effect' NOT NULL OR record ->> 'acts' NOT NULL)";
    pub const UNENDORSED: &str = "record ->> 'endorsements_missing' > 0";
    pub const OUTSIDE_PROPOSALS: &str = "record ->> 'proposal' IS NULL";
    pub(crate) const PROPOSED: &str = "record ->> 'proposal' NOT NULL AND status != 'withdrawn'";

    pub fn repo(repo: &str) -> Self {
        Self { repo: Some(repo.to_owned()), ..Self::default() }
    }

    pub fn id(id: &str) -> Self {
        Self { id: Some(id.to_owned()), ..Self::default() }
    }

    fn clause<R: Record>(&self) -> (String, Vec<String>) {
        let mut tests = vec!["status != ?".to_owned()];
        let mut values = vec![DELETED.to_owned()];
        for (column, value) in [("repo", &self.repo), ("id", &self.id), ("parent", &self.parent)] {
            let Some(value) = value else { continue };
            tests.push(format!("{column} = ?"));
            values.push(value.clone());
        }
        if !self.status.is_empty() {
            tests.push(format!("status IN ({})", vec!["?"; self.status.len()].join(", ")));
            values.extend(self.status.clone());
        } else if !self.except.is_empty() {
            tests.push("status != ?".to_owned());
            values.push(self.except.to_owned());
        }
        for (field, value) in &self.fields {
            tests.push(format!("record ->> '{field}' = ?"));
            values.push(value.clone());
        }
        tests.extend(self.only.map(str::to_owned));
        // Only the values, since a key is no word of the record's.
        let below = |path: &&str| {
            format!("(SELECT group_concat(atom, ' ') FROM json_tree({}.record, '$.{path}'))", R::TABLE)
        };
        let text =
            R::SEARCHED.iter().map(below).chain([R::ALSO_SEARCHED.to_owned()]).collect::<Vec<_>>().join(", ");
        for word in self.search.split_whitespace().take(MAX_SEARCH_WORDS) {
            tests.push(format!("instr(folded(concat_ws(' ', {text})), ?)"));
            values.push(folded(word));
        }
        (tests.join(" AND "), values)
    }
}

/// Part of a list, with each record as JSON.
pub struct Page {
    pub records: Vec<String>,
    pub total: u32,
}

fn select<R: Record>(db: &Connection, filter: &Filter) -> Result<Vec<String>> {
    let (clause, values) = filter.clause::<R>();
    let way = if R::NEWEST_FIRST { "DESC" } else { "" };
    // With `+`, SQLite narrows by repository or id first instead of walking the sort index.
    let sort = if filter.repo.is_some() || filter.id.is_some() { "+sort" } else { "sort" };
    let limit = filter.limit.map_or(-1, i64::from);
    let offset = filter.offset;
    let sql = format!(
        "SELECT record FROM {} WHERE {clause} ORDER BY {sort} {way}, repo {way}, key {way} LIMIT ? OFFSET ?",
        R::TABLE
    );
    let values = values.into_iter().chain([limit.to_string(), offset.to_string()]);
    let mut query = db.prepare_cached(&sql)?;
    Ok(query.query_map(rusqlite::params_from_iter(values), |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub(crate) fn count<R: Record>(db: &Connection, filter: &Filter) -> Result<u32> {
    let (clause, values) = filter.clause::<R>();
    let sql = format!("SELECT count(*) FROM {} WHERE {clause}", R::TABLE);
    Ok(db.prepare_cached(&sql)?.query_row(rusqlite::params_from_iter(values), |row| row.get(0))?)
}

pub(crate) fn page<R: Record>(db: &Connection, filter: &Filter) -> Result<Page> {
    Ok(Page { records: select::<R>(db, filter)?, total: count::<R>(db, filter)? })
}

pub(crate) fn list<R: Record>(db: &Connection, filter: &Filter) -> Result<Vec<R>> {
    Ok(select::<R>(db, filter)?.iter().map(|json| serde_json::from_str(json)).collect::<Result<_, _>>()?)
}

/// Each row's key, status and digest.
pub(crate) fn digests<R: Record>(db: &Connection, repo: &str) -> Result<Vec<(String, String, String)>> {
    let sql = format!("SELECT key, status, digest FROM {} WHERE repo = ? ORDER BY +sort, key", R::TABLE);
    let mut query = db.prepare_cached(&sql)?;
    Ok(query.query_map([repo], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

pub(crate) fn bundle(db: &Connection, repo: &str, plan: &str) -> Result<Option<Bundle>> {
    let Some(workstream) = get(db, repo, plan)? else { return Ok(None) };
    let tasks = list(db, &Filter { parent: Some(plan.to_owned()), ..Filter::repo(repo) })?;
    Ok(Some(Bundle { workstream, tasks, abandoned: Vec::new() }))
}

/// Stores a plan and exactly its tasks, with the counts made to fit. Returns whether anything changed.
pub(crate) fn put_bundle(db: &Connection, Bundle { mut workstream, mut tasks, .. }: Bundle) -> Result<bool> {
    let mut seen = std::collections::HashSet::new();
    for task in std::mem::take(&mut tasks) {
        if seen.insert(key(&task.task_id)) {
            tasks.push(task);
        }
    }
    for (position, task) in tasks.iter_mut().enumerate() {
        task.position = position;
        task.workstream_id = workstream.id.clone();
        task.repo_id = workstream.repo_id.clone();
        task.plan_id = workstream.plan_id.clone();
        task.workplan_id = workstream.id.clone();
        if task.status != TaskStatus::Wait {
            task.blocking_reason = None;
        }
    }
    if workstream.status != PlanStatus::Blocked {
        workstream.blocking_reason = None;
    }
    workstream.slug.get_or_insert_with(|| workstream.plan_id.to_lowercase());
    workstream.planning_priority = workstream.priority;
    workstream.planning_order = workstream.order;
    workstream.tasks_total = tasks.len();
    workstream.tasks_closed = tasks.iter().filter(|task| task.status.is_closed()).count();
    workstream.tasks_digest = digest(&serde_json::to_string(&tasks)?);
    if !put(db, &workstream)? {
        return Ok(false);
    }
    remove_tasks(db, &workstream.repo_id, &key(&workstream.plan_id))?;
    for task in &tasks {
        put(db, task)?;
    }
    Ok(true)
}

pub(crate) fn remove_bundle(db: &Connection, repo: &str, plan: &str) -> Result<bool> {
    remove_tasks(db, repo, plan)?;
    remove::<Workstream>(db, repo, plan)
}

fn remove_tasks(db: &Connection, repo: &str, plan: &str) -> Result<()> {
    db.prepare_cached("DELETE FROM tasks WHERE repo = ? AND parent = ?")?.execute([repo, plan])?;
    Ok(())
}
