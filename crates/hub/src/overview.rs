//! The state at a glance: counts, what is blocked or pending, and what to do next.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;
use smem_lessons::measure::Savings;
use smem_plans::{OpenWork, Plan, PlanStatus, Priority, Stalled, TaskStatus, Urgency, key};

use super::records::{CatalogEntry, Decision, DecisionStatus, Progress, Repository, Task, Workstream};
use super::tables::{self, DELETED, Filter, Record};

/// How many blocked tasks and pending decisions a summary lists.
const LISTED: u32 = 20;

/// The state of the hub, or of one repository in it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Summary {
    pub generated_at: String,
    pub totals: Totals,
    pub repos: u32,
    /// How many plans are neither finished nor archived.
    pub open_plans: u32,
    /// How many of their tasks have each status.
    pub open_tasks: BTreeMap<TaskStatus, u32>,
    /// How many have each status.
    pub workstreams: BTreeMap<String, u32>,
    pub tasks: BTreeMap<String, u32>,
    pub patterns: BTreeMap<String, u32>,
    pub decisions: BTreeMap<String, u32>,
    /// The first 20 of the open plans' waiting tasks.
    pub blocked_tasks: Vec<Task>,
    /// The newest 20.
    pub pending_decisions: Vec<Decision>,
    /// The same, under the original hub's name for them.
    pub blocking_decisions: Vec<Decision>,
    /// The first 20.
    pub next_steps: Vec<NextStep>,
    /// The first 20.
    pub open_workstreams: Vec<Workstream>,
    /// The newest 20.
    pub recent_progress: Vec<Progress>,
    pub proposals: Vec<Proposal>,
}

/// What the rules have done, where clones share it; and how many records have each status, with their `total`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Totals {
    #[serde(flatten)]
    pub savings: Savings,
    pub topics: BTreeMap<String, u32>,
    pub workstreams: BTreeMap<String, u32>,
    pub tasks: BTreeMap<String, u32>,
    pub decisions: BTreeMap<String, u32>,
}

/// A proposal that is not merged.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Proposal {
    pub repo_id: String,
    pub name: String,
    pub decisions: usize,
    pub signers: BTreeSet<String>,
    /// What merging it would do that a reviewer might not expect.
    pub warnings: Vec<String>,
}

/// An open plan that has no task which is ready.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StalledPlan {
    /// Its hub id.
    pub id: String,
    pub repo_id: String,
    pub plan_id: String,
    pub title: String,
    pub status: PlanStatus,
    /// Each is a sentence.
    pub reasons: Vec<String>,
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

/// What takes reading all of one repository's tasks.
pub(crate) struct Work {
    steps: Vec<(Urgency, NextStep)>,
    stalled: Arc<[StalledPlan]>,
    open_plans: u32,
    open_tasks: BTreeMap<TaskStatus, u32>,
}

/// By the repositories' ids.
pub(crate) type Steps = HashMap<String, Work>;

pub struct Overview {
    pub summary: Summary,
    /// Most urgent first.
    pub next_steps: Vec<NextStep>,
    /// Those of each repository.
    stalled: Vec<Arc<[StalledPlan]>>,
}

fn by_status<R: Record>(db: &Connection, repo: &Option<String>) -> Result<BTreeMap<String, u32>> {
    let sql = format!(
        "SELECT status, count(*) FROM {} WHERE (?1 IS NULL OR repo = ?1) AND status NOT IN (?2, ?3) GROUP BY status",
        R::TABLE
    );
    let values = rusqlite::params![repo, DELETED, DecisionStatus::Noted.name()];
    Ok(db.prepare_cached(&sql)?.query_map(values, |row| row.try_into())?.collect::<Result<_, _>>()?)
}

/// Every status, also one that nothing has, and their `total`.
fn with_total<'a>(
    names: impl IntoIterator<Item = &'a str>,
    counts: &BTreeMap<String, u32>,
) -> BTreeMap<String, u32> {
    let zeros = names.into_iter().map(|name| (name.to_owned(), 0));
    zeros.chain(counts.clone()).chain([("total".to_owned(), counts.values().sum())]).collect()
}

fn proposals(db: &Connection, all: &Filter) -> Result<Vec<Proposal>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for decision in tables::list::<Decision>(db, &Filter { only: Some(Filter::PROPOSED), ..all.clone() })? {
        let proposal = (decision.repo_id.clone(), decision.proposal.clone().unwrap_or_default());
        found.entry(proposal).or_default().push(decision);
    }
    let proposal = |((repo_id, name), decisions): (_, Vec<Decision>)| Proposal {
        repo_id,
        name,
        decisions: decisions.len(),
        signers: decisions.iter().filter_map(|decision| decision.signer.clone()).collect(),
        warnings: decisions.into_iter().find_map(|one| one.review).unwrap_or_default().warnings,
    };
    Ok(found.into_iter().map(proposal).collect())
}

impl Overview {
    /// Only a hub's store `has_progress`.
    pub(super) fn of(
        db: &Connection,
        repo: Option<String>,
        known: &mut Steps,
        has_progress: bool,
    ) -> Result<Self> {
        let all = Filter { repo: repo.clone(), ..Filter::default() };
        let first = |statuses: &[&str]| Filter {
            status: statuses.iter().map(|name| (*name).to_owned()).collect(),
            limit: Some(LISTED),
            ..all.clone()
        };
        let work = work(db, &repo, known)?;
        let next_steps = next_steps(db, &work)?;
        let mut open_tasks = BTreeMap::new();
        for (status, count) in work.iter().flat_map(|work| &work.open_tasks) {
            *open_tasks.entry(*status).or_default() += count;
        }
        let workstreams = by_status::<Workstream>(db, &repo)?;
        let tasks = by_status::<Task>(db, &repo)?;
        let decisions = by_status::<Decision>(db, &repo)?;
        let topics =
            "SELECT count(DISTINCT record ->> 'topic_id') FROM workstreams WHERE ?1 IS NULL OR repo = ?1";
        let topics = [("active".to_owned(), db.query_row(topics, [&repo], |row| row.get(0))?)].into();
        let open = PlanStatus::ALL.iter().filter(|status| !status.is_closed()).map(|status| status.name());
        let pending: Vec<Decision> =
            tables::list(db, &first(&[DecisionStatus::Open.name(), DecisionStatus::Escalated.name()]))?;
        let blocked = Filter { only: Some(Filter::OF_OPEN_PLANS), ..first(&[TaskStatus::Wait.name()]) };
        let summary = Summary {
            generated_at: smem_base::time::timestamp(smem_base::time::now()),
            totals: Totals {
                savings: tables::list::<Repository>(db, &all)?.iter().filter_map(|repo| repo.totals).sum(),
                topics: with_total(["archived"], &topics),
                workstreams: with_total(PlanStatus::ALL.iter().map(|status| status.name()), &workstreams),
                tasks: with_total(TaskStatus::ALL.iter().map(|status| status.name()), &tasks),
                decisions: with_total(["open", "escalated", "resolved", "superseded"], &decisions),
            },
            repos: tables::count::<Repository>(db, &all)?,
            open_plans: work.iter().map(|work| work.open_plans).sum(),
            open_tasks,
            workstreams,
            tasks,
            decisions,
            patterns: by_status::<CatalogEntry>(db, &repo)?,
            blocked_tasks: tables::list(db, &blocked)?,
            blocking_decisions: pending.clone(),
            pending_decisions: pending,
            next_steps: next_steps.iter().take(LISTED as usize).cloned().collect(),
            open_workstreams: tables::list(db, &first(&Vec::from_iter(open)))?,
            recent_progress: if has_progress { tables::list(db, &first(&[]))? } else { Vec::new() },
            proposals: proposals(db, &all)?,
        };
        Ok(Self { summary, next_steps, stalled: work.iter().map(|work| work.stalled.clone()).collect() })
    }

    pub fn stalled(&self) -> impl Iterator<Item = &StalledPlan> {
        self.stalled.iter().flat_map(|plans| plans.iter())
    }
}

/// As much of a workstream as decides what is next. Each task's `line` is its place in the records.
fn outline(workstream: &Workstream, tasks: &[Task]) -> Plan {
    let task = |(line, task): (usize, &Task)| smem_plans::Task {
        id: task.task_id.clone(),
        title: task.title.clone(),
        blocking_reason: task.blocking_reason.clone(),
        status: task.status,
        priority: task.priority,
        depends_on: task.depends_on.clone(),
        line,
        ..Default::default()
    };
    let Workstream { status, archived, priority, order, .. } = *workstream;
    Plan {
        id: workstream.plan_id.clone(),
        title: workstream.title.clone(),
        blocking_reason: workstream.blocking_reason.clone(),
        status,
        archived,
        priority,
        order,
        depends_on: workstream.depends_on.clone(),
        tasks: tasks.iter().enumerate().map(task).collect(),
        ..Plan::default()
    }
}

fn work<'k>(db: &Connection, repo: &Option<String>, known: &'k mut Steps) -> Result<Vec<&'k Work>> {
    let mut repos = db.prepare_cached(
        "SELECT DISTINCT repo FROM workstreams WHERE ?1 IS NULL OR repo = ?1 ORDER BY repo",
    )?;
    let repos = repos.query_map([repo], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
    for repo in &repos {
        if !known.contains_key(repo) {
            known.insert(repo.clone(), work_of(db, repo)?);
        }
    }
    Ok(repos.iter().map(|repo| &known[repo]).collect())
}

fn next_steps(db: &Connection, work: &[&Work]) -> Result<Vec<NextStep>> {
    let mut steps: Vec<_> = work.iter().flat_map(|work| work.steps.iter().cloned()).collect();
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

fn work_of(db: &Connection, repo: &str) -> Result<Work> {
    let mut tasks = HashMap::<String, Vec<Task>>::new();
    let mut steps = Vec::new();
    for task in tables::list::<Task>(db, &Filter::repo(repo))? {
        tasks.entry(key(&task.plan_id)).or_default().push(task);
    }
    let outline =
        |plan: &Workstream| outline(plan, tasks.get(&key(&plan.plan_id)).map_or(&[], |tasks| tasks));
    let records = tables::list::<Workstream>(db, &Filter::repo(repo))?;
    let plans = Vec::from_iter(records.iter().map(outline));
    let all = Vec::from_iter(&plans);
    let hub_ids: HashMap<_, _> = records.iter().map(|record| (&record.plan_id, &record.id)).collect();
    let record = |Stalled { plan, reasons }| StalledPlan {
        id: hub_ids[&plan.id].clone(),
        repo_id: repo.to_owned(),
        plan_id: plan.id.clone(),
        title: plan.title.clone(),
        status: plan.status,
        reasons,
    };
    let next = smem_plans::next_steps(&all);
    let stalled = smem_plans::stalled(&all, &next).into_iter().map(record).collect();
    for step in next {
        // Taking the plan's tasks out leaves none for its later steps.
        let Some(mut of_plan) = tasks.remove(&key(&step.plan.id)) else { continue };
        let task = of_plan.swap_remove(step.task.line);
        let had_to_wait = !task.depends_on.is_empty() || !step.plan.depends_on.is_empty();
        let next = NextStep {
            id: task.id,
            repo_id: task.repo_id,
            workstream_id: task.workstream_id,
            plan_id: task.plan_id,
            plan_title: step.plan.title.clone(),
            task_id: task.task_id,
            title: task.title,
            status: task.status,
            priority: task.priority,
            reason: if had_to_wait { "dependency_cleared" } else { "open" },
        };
        steps.push((step.urgency(), next));
    }
    let open = OpenWork::of(&plans);
    Ok(Work { steps, stalled, open_plans: open.plans.len() as u32, open_tasks: open.counts() })
}
