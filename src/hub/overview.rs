//! The state at a glance: counts, what is blocked or pending, and what to do next.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;

use super::records::{CatalogEntry, Decision, DecisionStatus, Repository, Task, Workstream};
use super::tables::{self, DELETED, Filter, Record};
use crate::measure::Savings;
use crate::workplan::{self, Plan, Priority, TaskStatus, Urgency, key};

/// How many blocked tasks and pending decisions a summary lists.
const LISTED: u32 = 20;

/// The state of the hub, or of one repository in it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Summary {
    /// What the rules have done, where clones share it.
    pub totals: Savings,
    pub repos: u32,
    /// How many have each status.
    pub workstreams: BTreeMap<String, u32>,
    pub tasks: BTreeMap<String, u32>,
    pub patterns: BTreeMap<String, u32>,
    pub decisions: BTreeMap<String, u32>,
    /// The first 20.
    pub blocked_tasks: Vec<Task>,
    /// The newest 20.
    pub pending_decisions: Vec<Decision>,
    /// The first 20.
    pub next_steps: Vec<NextStep>,
}

/// A workstream's most urgent task whose dependencies are closed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NextStep {
    /// The task's hub id.
    pub id: String,
    pub repo_id: String,
    pub workstream_id: String,
    pub plan_id: String,
    pub plan_title: String,
    pub task_id: String,
    pub title: String,
    pub status: TaskStatus,
    pub priority: Priority,
    /// `decision_resolved`, `dependency_cleared` or `open`.
    pub reason: &'static str,
}

/// The next steps of some repositories, by their ids.
pub type Steps = HashMap<String, Vec<(Urgency, NextStep)>>;

pub struct Overview {
    pub summary: Summary,
    /// Most urgent first.
    pub next_steps: Vec<NextStep>,
}

fn by_status<R: Record>(db: &Connection, repo: &Option<String>) -> Result<BTreeMap<String, u32>> {
    let sql = format!(
        "SELECT status, count(*) FROM {} WHERE (?1 IS NULL OR repo = ?1) AND status NOT IN (?2, ?3) GROUP BY status",
        R::TABLE
    );
    let values = rusqlite::params![repo, DELETED, DecisionStatus::Noted.name()];
    Ok(db.prepare_cached(&sql)?.query_map(values, |row| row.try_into())?.collect::<Result<_, _>>()?)
}

impl Overview {
    pub(super) fn of(db: &Connection, repo: Option<String>, known: &mut Steps) -> Result<Self> {
        let all = Filter { repo: repo.clone(), ..Filter::default() };
        let first =
            |status: &str| Filter { status: vec![status.to_owned()], limit: Some(LISTED), ..all.clone() };
        let next_steps = next_steps(db, &repo, known)?;
        let summary = Summary {
            totals: tables::list::<Repository>(db, &all)?.iter().filter_map(|repo| repo.totals).sum(),
            repos: tables::count::<Repository>(db, &all)?,
            workstreams: by_status::<Workstream>(db, &repo)?,
            tasks: by_status::<Task>(db, &repo)?,
            patterns: by_status::<CatalogEntry>(db, &repo)?,
            decisions: by_status::<Decision>(db, &repo)?,
            blocked_tasks: tables::list(db, &first(TaskStatus::Wait.name()))?,
            pending_decisions: tables::list(db, &first(DecisionStatus::Open.name()))?,
            next_steps: next_steps.iter().take(LISTED as usize).cloned().collect(),
        };
        Ok(Self { summary, next_steps })
    }
}

/// As much of a workstream as decides what is next. Each task's `line` is its place in the records.
fn outline(workstream: &Workstream, tasks: &[Task]) -> Plan {
    let task = |(line, task): (usize, &Task)| workplan::Task {
        id: task.task_id.clone(),
        status: task.status,
        priority: task.priority,
        depends_on: task.depends_on.clone(),
        line,
        ..Default::default()
    };
    let Workstream { status, archived, priority, order, .. } = *workstream;
    let (id, title, depends_on) =
        (workstream.plan_id.clone(), workstream.title.clone(), workstream.depends_on.clone());
    Plan {
        id,
        title,
        status,
        archived,
        priority,
        order,
        depends_on,
        tasks: tasks.iter().enumerate().map(task).collect(),
        ..Plan::default()
    }
}

fn next_steps(db: &Connection, repo: &Option<String>, known: &mut Steps) -> Result<Vec<NextStep>> {
    let mut repos = db.prepare_cached(
        "SELECT DISTINCT repo FROM workstreams WHERE ?1 IS NULL OR repo = ?1 ORDER BY repo",
    )?;
    let mut steps = Vec::new();
    for repo in repos.query_map([repo], |row| row.get::<_, String>(0))? {
        let repo = repo?;
        if !known.contains_key(&repo) {
            known.insert(repo.clone(), steps_of(db, &repo)?);
        }
        steps.extend(known[&repo].iter().cloned());
    }
    steps.sort_by_key(|(urgency, _)| *urgency);
    let mut decided = db.prepare_cached(
        "SELECT record ->> 'workstream_id' FROM decisions
         WHERE parent = '' AND status = 'resolved' AND record ->> 'workstream_id' NOT NULL AND record ->> 'resolution' NOT NULL",
    )?;
    let decided: HashSet<String> = decided.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let explain = |step: NextStep| NextStep {
        reason: if decided.contains(&step.workstream_id) { "decision_resolved" } else { step.reason },
        ..step
    };
    Ok(steps.into_iter().map(|(_, step)| explain(step)).collect())
}

fn steps_of(db: &Connection, repo: &str) -> Result<Vec<(Urgency, NextStep)>> {
    let (mut tasks, mut steps) = (HashMap::<String, Vec<Task>>::new(), Vec::new());
    for task in tables::list::<Task>(db, &Filter::repo(repo))? {
        tasks.entry(key(&task.plan_id)).or_default().push(task);
    }
    let outline =
        |plan: &Workstream| outline(plan, tasks.get(&key(&plan.plan_id)).map_or(&[], |tasks| tasks));
    let plans: Vec<_> = tables::list::<Workstream>(db, &Filter::repo(repo))?.iter().map(outline).collect();
    for step in workplan::next_steps(&plans.iter().collect::<Vec<_>>()) {
        // Taking the plan's tasks out leaves none for its later steps.
        let Some(task) = tasks.remove(&key(&step.plan.id)).map(|mut tasks| tasks.swap_remove(step.task.line))
        else {
            continue;
        };
        let reason = if task.depends_on.is_empty() && step.plan.depends_on.is_empty() {
            "open"
        } else {
            "dependency_cleared"
        };
        let Task { id, repo_id, workstream_id, plan_id, task_id, title, status, priority, .. } = task;
        steps.push((
            step.urgency(),
            NextStep {
                id,
                repo_id,
                workstream_id,
                plan_id,
                plan_title: step.plan.title.clone(),
                task_id,
                title,
                status,
                priority,
                reason,
            },
        ));
    }
    Ok(steps)
}
