//! The API as one table, from which both the router and the OpenAPI document are made.

use anyhow::Result;
use axum::http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use smem_hub::records::{
    Bundle, CatalogEntry, Decision, DecisionStatus, Parcel, Progress, Repository, Resolution, SharedResults,
    Task, Workstream,
};
use smem_hub::{NextStep, Record, SERVICE, StalledPlan, Store, Summary};

use super::call::{ApiRequest, Done, Reply, created, ok};
use super::markdown::{Piece, pieces};
use super::{catalog, effects, plans};

/// Where a route's shape comes from.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The original State Hub's documentation.
    Documented,
    /// That hub has the call, but its path or its body is not published.
    Guessed,
    Ours,
}

type Shape = fn(&mut SchemaGenerator) -> Schema;
pub type Handler = fn(&mut Store, &ApiRequest) -> Result<Reply>;

#[derive(Clone)]
pub struct Route {
    pub method: Method,
    pub path: String,
    pub source: Source,
    pub summary: &'static str,
    /// The keys of the query that it heeds.
    pub parameters: &'static [&'static str],
    pub body: Option<Shape>,
    pub answer: Shape,
    pub handler: Handler,
}

#[derive(Serialize, JsonSchema)]
struct Health {
    status: &'static str,
    service: &'static str,
    /// Names the database. When it changes, clients send everything again.
    instance: String,
    /// Changes with every record, so that a page knows when to load again.
    revision: u64,
}

/// Who asks.
#[derive(Serialize, JsonSchema)]
struct Session {
    #[serde(flatten)]
    health: Health,
    /// The only repository that the token gives.
    repo_id: Option<String>,
}

fn shape<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<T>()
}

impl Health {
    fn of(store: &Store) -> Self {
        Self { status: "ok", service: SERVICE, instance: store.instance.clone(), revision: store.revision() }
    }
}

fn health(store: &mut Store, _: &ApiRequest) -> Result<Reply> {
    ok(&Health::of(store))
}

fn list<R: Record>(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    call.paged(store.page::<R>(&call.filter())?)
}

fn one<R: Record>(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    ok(&store.get::<R>(&call.id, call.repo())?)
}

fn progress(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let mut filter = call.filter();
    filter.fields.extend(call.plan().map(|id| ("workplan_id", id)));
    call.paged(store.page::<Progress>(&filter)?)
}

#[rustfmt::skip]
pub fn table() -> Vec<Route> {
    use Source::*;
    const REPO: &[&str] = &["repo_id"];
    const PLANS: &[&str] = &["repo_id", "topic_id", "status", "q", "limit", "offset"];
    const TASKS: &[&str] = &["repo_id", "workplan_id", "workstream_id", "open", "needs_human", "status", "q", "limit", "offset"];
    const DECISIONS: &[&str] = &["repo_id", "pattern_id", "topic_id", "workplan_id", "decision_type", "proposal", "needs_human", "status", "q", "limit", "offset"];
    let read = |path: &str, source, summary, parameters, answer, handler| Route { method: Method::GET, path: path.to_owned(), source, summary, parameters, body: None, answer, handler };
    let write = |path: &str, source, summary, body, answer, handler| Route { method: Method::POST, body: Some(body), ..read(path, source, summary, &[], answer, handler) };
    let patch = |path: &str, summary, body, answer, handler| Route { method: Method::PATCH, ..write(path, Documented, summary, body, answer, handler) };
    let plans = [
        read("/workplans/", Documented, "List plans", PLANS, shape::<Vec<Workstream>>, list::<Workstream>),
        read("/workplans/{id}", Documented, "Read a plan", REPO, shape::<Workstream>, one::<Workstream>),
        read("/workplans/{id}/dependencies/", Guessed, "List the edges to and from a plan", REPO, shape::<Vec<plans::Dependency>>, plans::dependencies),
        write("/workplans/", Documented, "Create a plan", shape::<plans::PlanFields>, shape::<Workstream>, plans::add_plan),
        write("/workplans/{id}/dependencies/", Guessed, "Make a plan come after another", shape::<plans::NewDependency>, shape::<plans::Dependency>, plans::add_dependency),
        patch("/workplans/{id}", "Change a plan", shape::<plans::PlanFields>, shape::<Workstream>, plans::update_plan),
        Route { method: Method::DELETE, ..read("/workplans/{id}", Documented, "Archive a plan", &[], shape::<Workstream>, plans::archive_plan) },
    ];
    // The original State Hub serves plans under both names.
    let workstreams = plans.clone().map(|route| Route { path: route.path.replace("workplans", "workstreams"), ..route });
    let others = [
        read("/health", Ours, "Whether the hub is up", &[], shape::<Health>, health),
        read("/state/health", Documented, "Whether the hub is up", &[], shape::<Health>, health),
        read("/session", Ours, "Whether the token still holds, and for what", &[], shape::<Session>, |store, call| ok(&Session { health: Health::of(store), repo_id: call.sender.repo.clone() })),
        read("/state/stalled", Ours, "List the open plans that have no task which is ready, and why", &["repo_id", "workplan_id", "status", "limit", "offset"], shape::<Vec<StalledPlan>>, plans::stalled),
        read("/state/summary", Documented, "The state at a glance", REPO, shape::<Summary>, |store, call| ok(&store.overview(call.repo())?.summary)),
        read("/state/next_steps", Documented, "Each plan's next task", &["repo_id", "limit", "offset"], shape::<Vec<NextStep>>, |store, call| call.page_of(&store.overview(call.repo())?.next_steps, |step| Ok(step.clone()))),
        read("/state/prevented", Ours, "Chart the mistakes that guards have prevented", &["repo_id", "width", "dark"], shape::<effects::Prevented>, effects::prevented),
        read("/repos/", Documented, "List repositories", &["q", "limit", "offset"], shape::<Vec<Repository>>, list::<Repository>),
        read("/repos/by-fingerprint", Documented, "Find repositories by their first commit", &["hash", "remote_url"], shape::<Vec<Repository>>, catalog::by_fingerprint),
        read("/repos/by-remote", Documented, "Find a repository by its remote", &["url"], shape::<Repository>, catalog::by_remote),
        read("/repos/{id}", Documented, "Read a repository", &[], shape::<Repository>, one::<Repository>),
        read("/tasks/", Ours, "List tasks", TASKS, shape::<Vec<Task>>, plans::tasks),
        read("/tasks/{id}", Guessed, "Read a task", REPO, shape::<Task>, one::<Task>),
        read("/tasks/{id}/description", Ours, "Read a task's description, parsed", REPO, shape::<Vec<Piece>>, |store, call| ok(&pieces(&store.get::<Task>(&call.id, call.repo())?.description))),
        read("/workplans/{id}/description", Ours, "Read a plan's description, parsed", REPO, shape::<Vec<Piece>>, |store, call| ok(&pieces(&store.get::<Workstream>(&call.id, call.repo())?.description))),
        read("/patterns/", Ours, "List or search patterns", &["repo_id", "needs_human", "status", "q", "limit", "offset"], shape::<Vec<CatalogEntry>>, catalog::patterns),
        read("/patterns/{id}", Ours, "Read a pattern", REPO, shape::<catalog::Explained>, catalog::pattern),
        read("/effects/", Ours, "List what each rule has done, the most important first; `status` names verdicts", &["repo_id", "pattern_id", "needs_human", "status", "width", "dark", "limit", "offset"], shape::<Vec<effects::Measured>>, effects::effects),
        read("/decisions/", Documented, "List decisions, newest first", DECISIONS, shape::<Vec<Decision>>, |store, call| catalog::decisions(store, call, DecisionStatus::Noted.name())),
        read("/decisions/{id}", Ours, "Read a decision", REPO, shape::<Decision>, one::<Decision>),
        read("/audit/", Ours, "List decisions and every other commit of the catalogs", DECISIONS, shape::<Vec<Decision>>, |store, call| catalog::decisions(store, call, "")),
        read("/progress/", Guessed, "List progress events, newest first", &["repo_id", "workplan_id", "topic_id", "q", "limit", "offset"], shape::<Vec<Progress>>, progress),
        write("/progress/", Documented, "Record a progress event", shape::<Progress>, shape::<Progress>, |store, call| created(&store.add_progress(call.body()?, call.repo(), &call.sender)?)),
        write("/tasks/", Documented, "Create a task", shape::<plans::NewTask>, shape::<Task>, plans::add_task),
        write("/tasks/bulk-status-sync", Documented, "Set the statuses of several tasks, or of none", shape::<plans::StatusSync>, shape::<plans::Updated>, plans::sync_statuses),
        patch("/tasks/{id}", "Change a task", shape::<plans::TaskFields>, shape::<Task>, plans::update_task),
        write("/decisions/", Documented, "Record a decision, once for each id or Decision-Id header", shape::<Decision>, shape::<Decision>, catalog::record_decision),
        patch("/decisions/{id}", "Change a decision that is no commit", shape::<catalog::DecisionFields>, shape::<Decision>, catalog::update_decision),
        write("/decisions/{id}/resolve", Documented, "Resolve a pending decision", shape::<Resolution>, shape::<Decision>, |store, call| ok(&store.resolve(&call.id, call.repo(), call.body()?, &call.sender)?)),
        write("/repos/", Documented, "Find or add a repository, by a clone's marks or by its slug", shape::<Repository>, shape::<Repository>, catalog::register),
        Route { parameters: &["force"], ..write("/repos/{id}/plans", Ours, "Merge in a plan as one checkout has it", shape::<Bundle>, shape::<Done>, |store, call| catalog::accept(store, call, Parcel::Plan(call.body()?))) },
        Route { parameters: &["force"], ..write("/repos/{id}/patterns", Ours, "Store a pattern unless a later or a verified version is there", shape::<CatalogEntry>, shape::<Done>, |store, call| catalog::accept(store, call, Parcel::Pattern(call.body()?))) },
        write("/repos/{id}/results", Ours, "Replace what one clone shares of its results", shape::<SharedResults>, shape::<Done>, |store, call| catalog::accept(store, call, Parcel::Results(call.body()?))),
        write("/repos/{id}/prune", Ours, "Remove all but these plans", shape::<catalog::Kept>, shape::<Done>, catalog::prune),
    ];
    plans.into_iter().chain(workstreams).chain(others).collect()
}
