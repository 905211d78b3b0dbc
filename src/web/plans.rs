//! The handlers for plans and tasks, and the bodies that they take.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smem_hub::records::{Task, Workstream};
use smem_hub::{Filter, Refused, Store};
use smem_plans::{PlanStatus, Priority, TaskStatus, key};

use super::call::{ApiRequest, Reply, created, ok, set, set_some};

/// A key that is left out stays as it is. A new plan needs a `title`.
#[derive(Deserialize, JsonSchema)]
pub struct PlanFields {
    /// Only for a new plan.
    repo_id: Option<String>,
    topic_id: Option<String>,
    title: Option<String>,
    slug: Option<String>,
    /// Older spellings, such as `completed`, are taken too.
    status: Option<String>,
    description: Option<String>,
    owner: Option<String>,
    due_date: Option<String>,
    planning_priority: Option<Priority>,
    planning_order: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct NewTask {
    workplan_id: Option<String>,
    /// The same, as the original State Hub also names it.
    workstream_id: Option<String>,
    #[serde(flatten)]
    fields: TaskFields,
}

/// A key that is left out stays as it is. A new task needs a `title`.
#[derive(Default, Deserialize, JsonSchema)]
pub struct TaskFields {
    title: Option<String>,
    /// Older spellings, such as `in_progress`, are taken too.
    status: Option<String>,
    priority: Option<Priority>,
    description: Option<String>,
    assignee: Option<String>,
    due_date: Option<String>,
    blocking_reason: Option<String>,
    needs_human: Option<bool>,
    intervention_note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct StatusSync {
    updates: Vec<StatusUpdate>,
}

#[derive(Deserialize, JsonSchema)]
struct StatusUpdate {
    task_id: String,
    #[serde(flatten)]
    fields: TaskFields,
}

#[derive(Serialize, JsonSchema)]
pub struct Updated {
    updated: Vec<Task>,
}

#[derive(Deserialize, JsonSchema)]
pub struct NewDependency {
    /// The plan that comes first.
    #[serde(alias = "to_workstream_id")]
    to_workplan_id: String,
}

/// One plan comes after another.
#[derive(Serialize, JsonSchema)]
pub struct Dependency {
    from_workplan_id: String,
    to_workplan_id: String,
    from_workstream_id: String,
    to_workstream_id: String,
}

fn status<T>(given: &Option<String>, read: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    let read = |text: &String| {
        read(text).map_err(|expected| Refused::Invalid(format!("unknown status {text:?}: {expected}")))
    };
    Ok(given.as_ref().map(read).transpose()?)
}

impl PlanFields {
    /// The edit that they stand for.
    fn edit(&self) -> Result<impl Fn(&mut Workstream)> {
        let status = status(&self.status, PlanStatus::read)?;
        Ok(move |plan: &mut Workstream| {
            set(&mut plan.title, &self.title);
            set(&mut plan.description, &self.description);
            set(&mut plan.status, &status);
            set(&mut plan.archived, &status.map(|status| status == PlanStatus::Archived));
            set_some(&mut plan.topic_id, &self.topic_id);
            set_some(&mut plan.slug, &self.slug);
            set_some(&mut plan.owner, &self.owner);
            set_some(&mut plan.due_date, &self.due_date);
            set_some(&mut plan.priority, &self.planning_priority);
            set_some(&mut plan.order, &self.planning_order);
        })
    }
}

impl TaskFields {
    /// The edit that they stand for.
    fn edit(&self) -> Result<impl Fn(&mut Task)> {
        let status = status(&self.status, TaskStatus::read)?;
        Ok(move |task: &mut Task| {
            set(&mut task.title, &self.title);
            set(&mut task.description, &self.description);
            set(&mut task.status, &status);
            set(&mut task.priority, &self.priority);
            set(&mut task.needs_human, &self.needs_human);
            set_some(&mut task.assignee, &self.assignee);
            set_some(&mut task.due_date, &self.due_date);
            set_some(&mut task.blocking_reason, &self.blocking_reason);
            set_some(&mut task.intervention_note, &self.intervention_note);
            task.patched |= status.is_some();
        })
    }
}

pub fn add_plan(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let fields: PlanFields = call.body()?;
    let mut plan =
        Workstream { repo_id: fields.repo_id.clone().unwrap_or_default(), ..Workstream::default() };
    fields.edit()?(&mut plan);
    created(&store.add_workstream(plan, &call.sender)?)
}

pub fn update_plan(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    ok(&store.edit_workstream(&call.id, call.repo(), call.body::<PlanFields>()?.edit()?)?)
}

pub fn archive_plan(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    ok(&store.edit_workstream(&call.id, call.repo(), |plan| {
        (plan.status, plan.archived) = (PlanStatus::Archived, true)
    })?)
}

fn dependency(from: &Workstream, to: &Workstream) -> Dependency {
    let (from, to) = (&from.id, &to.id);
    Dependency {
        from_workplan_id: from.clone(),
        to_workplan_id: to.clone(),
        from_workstream_id: from.clone(),
        to_workstream_id: to.clone(),
    }
}

/// Those on which a plan depends, and those that depend on it.
pub fn dependencies(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let plan = store.get::<Workstream>(&call.id, call.repo())?;
    let others = store.list::<Workstream>(&Filter::repo(&plan.repo_id))?;
    let pairs = others.iter().flat_map(|other| [(&plan, other), (other, &plan)]);
    let edges = pairs.filter(|(from, to)| from.depends_on.iter().any(|id| key(id) == key(&to.plan_id)));
    ok(&Vec::from_iter(edges.map(|(from, to)| dependency(from, to))))
}

pub fn add_dependency(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let from = store.get::<Workstream>(&call.id, call.repo())?;
    let to = store.get::<Workstream>(&call.body::<NewDependency>()?.to_workplan_id, call.repo())?;
    if to.id == from.id || to.repo_id != from.repo_id {
        return Err(
            Refused::Invalid("a plan can depend only on another one of its repository".to_owned()).into()
        );
    }
    let add = |plan: &mut Workstream| {
        plan.depends_on.retain(|id| key(id) != key(&to.plan_id));
        plan.depends_on.push(to.plan_id.clone());
    };
    created(&dependency(&store.edit_workstream(&call.id, call.repo(), add)?, &to))
}

pub fn stalled(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let overview = store.overview(call.repo())?;
    let (statuses, id) = (call.filter().status, call.plan());
    let wanted = overview.stalled().filter(|plan| {
        id.as_ref().is_none_or(|id| plan.id == *id)
            && (statuses.is_empty() || statuses.iter().any(|name| name == plan.status.name()))
    });
    call.page_of(&Vec::from_iter(wanted), |plan| Ok(*plan))
}

pub fn tasks(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let (mut filter, query) = (call.filter(), &call.query);
    if let Some(id) = call.plan() {
        let plan = store.get::<Workstream>(&id, filter.repo)?;
        (filter.repo, filter.parent) = (Some(plan.repo_id), Some(key(&plan.plan_id)));
    }
    let conditions = [(query.needs_human, Filter::NEEDS_HUMAN), (query.open, Filter::OF_OPEN_PLANS)];
    filter.only =
        conditions.into_iter().find(|(wanted, _)| *wanted == Some(true)).map(|(_, condition)| condition);
    call.paged(store.page::<Task>(&filter)?)
}

pub fn add_task(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let NewTask { workplan_id, workstream_id, fields } = call.body()?;
    let plan = workplan_id
        .or(workstream_id)
        .ok_or_else(|| Refused::Invalid("`workplan_id` is required".to_owned()))?;
    let mut task = Task { workstream_id: plan, ..Task::default() };
    fields.edit()?(&mut task);
    created(&store.add_task(task, call.repo())?)
}

pub fn update_task(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let fields: TaskFields = call.body()?;
    let edit = fields.edit()?;
    ok(&store.edit_tasks(&[&call.id], call.repo(), |_, task| edit(task))?[0])
}

pub fn sync_statuses(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let StatusSync { updates } = call.body()?;
    let ids: Vec<_> = updates.iter().map(|update| &*update.task_id).collect();
    if ids.iter().collect::<std::collections::HashSet<_>>().len() < ids.len() {
        return Err(Refused::Malformed("a task is named twice").into());
    }
    let edits = updates.iter().map(|update| update.fields.edit()).collect::<Result<Vec<_>>>()?;
    ok(&Updated { updated: store.edit_tasks(&ids, call.repo(), |number, task| edits[number](task))? })
}
