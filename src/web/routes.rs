//! The API as one table, from which both the router and the OpenAPI document are made.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{FromRequestParts as _, Path, Query, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse as _, Response};
use axum::routing::{MethodFilter, on};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::hub::records::{
    Bundle, CatalogEntry, Decision, DecisionStatus, Parcel, Repository, Resolution, Task, Workstream,
};
use crate::hub::{Filter, NextStep, Page, Record, Refused, SERVICE, Store, Summary};
use crate::workplan::{Priority, TaskStatus, key};

pub const MAX_BODY: usize = 8 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
pub const DEFAULT_LIMIT: u32 = 100;
pub const MAX_LIMIT: u32 = 1000;

/// Where a route's shape comes from.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The existing State Hub's documentation.
    Documented,
    /// That hub has the call, but its path is not published.
    Guessed,
    Ours,
}

type Shape = fn(&mut SchemaGenerator) -> Schema;

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub source: Source,
    pub summary: &'static str,
    /// The keys of [`Parameters`] that it heeds.
    pub parameters: &'static [&'static str],
    pub body: Option<Shape>,
    pub answer: Shape,
    handler: fn(&mut Store, &Call) -> Result<Response>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    /// Only those of this repository.
    repo_id: Option<String>,
    /// Only those with one of these statuses, divided by commas.
    status: Option<String>,
    /// Only those whose text holds all of these words.
    q: Option<String>,
    /// Only the tasks of this workstream.
    workstream_id: Option<String>,
    /// Only the decisions on this pattern.
    pattern_id: Option<String>,
    /// At most this many: 100 unless given, and never over 1000.
    limit: Option<u32>,
    /// Skip this many.
    offset: Option<u32>,
    /// Replace what is stored even if that is newer.
    force: Option<bool>,
}

struct Call {
    uri: Uri,
    id: String,
    query: Parameters,
    decision_id: Option<String>,
    body: Bytes,
}

#[derive(Deserialize, JsonSchema)]
struct NewWorkstream {
    topic_id: Option<String>,
    title: String,
    slug: Option<String>,
    description: Option<String>,
    owner: Option<String>,
    due_date: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct NewTask {
    #[serde(alias = "workplan_id")]
    workstream_id: String,
    title: String,
    priority: Option<Priority>,
    description: Option<String>,
    assignee: Option<String>,
    due_date: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct StatusUpdate {
    /// Older spellings, such as `in_progress`, are taken too.
    status: String,
    blocking_reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Kept {
    /// The ids of the plans that stay.
    keep: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Health {
    status: &'static str,
    service: &'static str,
    /// Names the database. When it changes, clients send everything again.
    instance: String,
}

#[derive(Serialize, JsonSchema)]
struct Done {
    ok: bool,
}

fn shape<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<T>()
}

pub fn reply(status: StatusCode, json: String) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], json).into_response()
}

pub fn problem(status: StatusCode, cause: impl AsRef<str>) -> Response {
    reply(status, json!({ "detail": cause.as_ref() }).to_string())
}

fn ok(value: &impl Serialize) -> Result<Response> {
    Ok(reply(StatusCode::OK, serde_json::to_string(value)?))
}

fn created(value: &impl Serialize) -> Result<Response> {
    Ok(reply(StatusCode::CREATED, serde_json::to_string(value)?))
}

impl Call {
    fn body<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Refused::Invalid(format!("the body is not what this route takes: {error}")).into()
        })
    }

    fn filter(&self) -> Filter {
        let query = &self.query;
        Filter {
            repo: query.repo_id.clone(),
            status: query
                .status
                .iter()
                .flat_map(|listed| listed.split(','))
                .take(16)
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
                .collect(),
            search: query.q.clone().unwrap_or_default(),
            offset: query.offset.unwrap_or(0),
            limit: Some(query.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT)),
            ..Filter::default()
        }
    }

    /// A bare array, as the existing hub answers, with the paging in the headers.
    fn paged(&self, Page { records, total }: Page) -> Result<Response> {
        let mut response = reply(StatusCode::OK, format!("[{}]", records.join(",")));
        response.headers_mut().insert("x-total-count", total.into());
        let next = u64::from(self.query.offset.unwrap_or(0)) + records.len() as u64;
        if !records.is_empty() && next < total.into() {
            let others: String = self
                .uri
                .query()
                .unwrap_or_default()
                .split('&')
                .filter(|pair| !pair.is_empty() && !pair.starts_with("offset="))
                .map(|pair| format!("{pair}&"))
                .collect();
            let link =
                HeaderValue::try_from(format!("<{}?{others}offset={next}>; rel=\"next\"", self.uri.path()));
            response.headers_mut().extend(link.map(|link| (header::LINK, link)));
        }
        Ok(response)
    }
}

fn list<R: Record>(store: &mut Store, call: &Call) -> Result<Response> {
    call.paged(store.page::<R>(&call.filter())?)
}

fn one<R: Record>(store: &mut Store, call: &Call) -> Result<Response> {
    ok(&store.get::<R>(&call.id, call.query.repo_id.clone())?)
}

fn tasks(store: &mut Store, call: &Call) -> Result<Response> {
    let mut filter = call.filter();
    if let Some(id) = &call.query.workstream_id {
        let workstream = store.get::<Workstream>(id, filter.repo)?;
        (filter.repo, filter.parent) = (Some(workstream.repo_id), Some(key(&workstream.plan_id)));
    }
    call.paged(store.page::<Task>(&filter)?)
}

fn decisions(store: &mut Store, call: &Call, except: &'static str) -> Result<Response> {
    call.paged(store.page::<Decision>(&Filter {
        parent: call.query.pattern_id.clone(),
        except,
        ..call.filter()
    })?)
}

fn next_steps(store: &mut Store, call: &Call) -> Result<Response> {
    let (overview, filter) = (store.overview(call.query.repo_id.clone())?, call.filter());
    let steps = overview
        .next_steps
        .iter()
        .skip(filter.offset as usize)
        .take(filter.limit.unwrap_or(MAX_LIMIT) as usize);
    call.paged(Page {
        records: steps.map(serde_json::to_string).collect::<Result<_, _>>()?,
        total: overview.next_steps.len() as u32,
    })
}

fn add_workstream(store: &mut Store, call: &Call) -> Result<Response> {
    let NewWorkstream { topic_id, title, slug, description, owner, due_date } = call.body()?;
    created(&store.add_workstream(Workstream {
        topic_id,
        title,
        slug,
        description: description.unwrap_or_default(),
        owner,
        due_date,
        ..Workstream::default()
    })?)
}

fn add_task(store: &mut Store, call: &Call) -> Result<Response> {
    let NewTask { workstream_id, title, priority, description, assignee, due_date } = call.body()?;
    let (priority, description) = (priority.unwrap_or_default(), description.unwrap_or_default());
    created(&store.add_task(Task {
        workstream_id,
        title,
        priority,
        description,
        assignee,
        due_date,
        ..Task::default()
    })?)
}

fn update_task(store: &mut Store, call: &Call) -> Result<Response> {
    let StatusUpdate { status, blocking_reason } = call.body()?;
    let status = TaskStatus::read(&status)
        .map_err(|expected| Refused::Invalid(format!("unknown status {status:?}: {expected}")))?;
    ok(&store.edit_task(&call.id, |task| {
        (task.status, task.blocking_reason, task.patched) = (status, blocking_reason, true)
    })?)
}

fn record_decision(store: &mut Store, call: &Call) -> Result<Response> {
    let sent: Decision = call.body()?;
    match store.record(Decision { id: call.decision_id.clone().unwrap_or(sent.id), ..sent })? {
        (stored, true) => created(&stored),
        (stored, false) => ok(&stored),
    }
}

fn accept(store: &mut Store, call: &Call, parcel: Parcel) -> Result<Response> {
    store.accept(&call.id, parcel, call.query.force == Some(true))?;
    ok(&Done { ok: true })
}

#[rustfmt::skip]
pub fn table() -> Vec<Route> {
    use Source::*;
    const REPO: &[&str] = &["repo_id"];
    const LIST: &[&str] = &["repo_id", "status", "q", "limit", "offset"];
    const TASKS: &[&str] = &["repo_id", "workstream_id", "status", "q", "limit", "offset"];
    const DECISIONS: &[&str] = &["repo_id", "pattern_id", "status", "q", "limit", "offset"];
    let read = |path, source, summary, parameters, answer, handler| Route { method: Method::GET, path, source, summary, parameters, body: None, answer, handler };
    let write = |path, source, summary, body, answer, handler| Route { method: Method::POST, path, source, summary, parameters: &[], body: Some(body), answer, handler };
    vec![
        read("/health", Ours, "Whether the hub is up", &[], shape::<Health>, |store, _| ok(&Health { status: "ok", service: SERVICE, instance: store.instance.clone() })),
        read("/state/summary", Documented, "The state at a glance", REPO, shape::<Summary>, |store, call| ok(&store.overview(call.query.repo_id.clone())?.summary)),
        read("/state/next_steps", Documented, "Each workstream's next task", &["repo_id", "limit", "offset"], shape::<Vec<NextStep>>, next_steps),
        read("/repos/", Ours, "List repositories", &["q", "limit", "offset"], shape::<Vec<Repository>>, list::<Repository>),
        read("/repos/{id}", Ours, "Read a repository", &[], shape::<Repository>, one::<Repository>),
        read("/workstreams/", Ours, "List workstreams", LIST, shape::<Vec<Workstream>>, list::<Workstream>),
        read("/workstreams/{id}", Ours, "Read a workstream", REPO, shape::<Workstream>, one::<Workstream>),
        read("/tasks/", Ours, "List tasks", TASKS, shape::<Vec<Task>>, tasks),
        read("/tasks/{id}", Guessed, "Read a task", REPO, shape::<Task>, one::<Task>),
        read("/patterns/", Ours, "List or search patterns", LIST, shape::<Vec<CatalogEntry>>, list::<CatalogEntry>),
        read("/patterns/{id}", Ours, "Read a pattern", REPO, shape::<CatalogEntry>, one::<CatalogEntry>),
        read("/decisions/", Ours, "List decisions, newest first", DECISIONS, shape::<Vec<Decision>>, |store, call| decisions(store, call, DecisionStatus::Noted.name())),
        read("/decisions/{id}", Ours, "Read a decision", REPO, shape::<Decision>, one::<Decision>),
        read("/audit/", Ours, "List decisions and every other commit of the catalogs", DECISIONS, shape::<Vec<Decision>>, |store, call| decisions(store, call, "")),
        write("/workstreams/", Documented, "Create a workstream", shape::<NewWorkstream>, shape::<Workstream>, add_workstream),
        write("/tasks/", Documented, "Create a task", shape::<NewTask>, shape::<Task>, add_task),
        Route { method: Method::PATCH, ..write("/tasks/{id}", Documented, "Set a task's status", shape::<StatusUpdate>, shape::<Task>, update_task) },
        write("/decisions/", Guessed, "Record a decision, once for each id or Decision-Id header", shape::<Decision>, shape::<Decision>, record_decision),
        write("/decisions/{id}/resolve", Guessed, "Resolve a pending decision", shape::<Resolution>, shape::<Decision>, |store, call| ok(&store.resolve(&call.id, call.body()?)?)),
        write("/repos/", Ours, "Find or add a clone's repository", shape::<Repository>, shape::<Repository>, |store, call| ok(&store.register(call.body()?)?)),
        Route { parameters: &["force"], ..write("/repos/{id}/plans", Ours, "Merge in a plan as one checkout has it", shape::<Bundle>, shape::<Done>, |store, call| accept(store, call, Parcel::Plan(call.body()?))) },
        Route { parameters: &["force"], ..write("/repos/{id}/patterns", Ours, "Store a pattern unless a later version is there", shape::<CatalogEntry>, shape::<Done>, |store, call| accept(store, call, Parcel::Pattern(call.body()?))) },
        write("/repos/{id}/prune", Ours, "Remove all but these plans", shape::<Kept>, shape::<Done>, |store, call| store.keep_only(&call.id, &call.body::<Kept>()?.keep).and_then(|()| ok(&Done { ok: true }))),
    ]
}

/// Whether a path holds no team data, and so never needs the token.
pub fn is_open(path: &str) -> bool {
    ["/health", "/openapi.json"].contains(&path) || super::dashboard::has(path)
}

async fn read_call(request: Request) -> Result<Call, (StatusCode, String)> {
    let (mut parts, body) = request.into_parts();
    let id = Option::<Path<String>>::from_request_parts(&mut parts, &())
        .await
        .map_err(|fault| (StatusCode::NOT_FOUND, fault.body_text()))?;
    let Query(query) = Query::try_from_uri(&parts.uri)
        .map_err(|fault| (StatusCode::UNPROCESSABLE_ENTITY, fault.body_text()))?;
    let too_large =
        || (StatusCode::PAYLOAD_TOO_LARGE, format!("a body may have at most {} MiB", MAX_BODY >> 20));
    if axum::body::HttpBody::size_hint(&body).lower() > MAX_BODY as u64 {
        return Err(too_large());
    }
    let body = tokio::time::timeout(
        BODY_TIMEOUT,
        axum::body::to_bytes(body, if parts.method.is_safe() { 1024 } else { MAX_BODY }),
    )
    .await;
    let body = body
        .map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body came too slowly".to_owned()))?
        .map_err(|_| too_large())?;
    let decision_id = parts.headers.get("decision-id").and_then(|id| id.to_str().ok()).map(str::to_owned);
    Ok(Call { uri: parts.uri, id: id.map(|Path(id)| id).unwrap_or_default(), query, decision_id, body })
}

async fn answer(
    store: Arc<Mutex<Store>>,
    request: Request,
    handler: fn(&mut Store, &Call) -> Result<Response>,
) -> Response {
    let call = match read_call(request).await {
        Ok(call) => call,
        Err((status, cause)) => return problem(status, cause),
    };
    let work = tokio::task::spawn_blocking(move || {
        handler(&mut store.lock().unwrap_or_else(PoisonError::into_inner), &call)
    });
    work.await.map_err(anyhow::Error::from).flatten().unwrap_or_else(|error| {
        let status = match error.downcast_ref() {
            Some(Refused::Unknown(..)) => StatusCode::NOT_FOUND,
            Some(Refused::Invalid(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            None => StatusCode::INTERNAL_SERVER_ERROR,
        };
        problem(status, error.to_string())
    })
}

/// Adds the API to the routes that need no store.
pub fn router(store: Arc<Mutex<Store>>, mut router: Router<Arc<Mutex<Store>>>) -> Router {
    for Route { method, path, handler, .. } in table() {
        let method = MethodFilter::try_from(method).expect("the table has only usual methods");
        // With and without the final slash, since a redirect would lose a body.
        for path in [path].into_iter().chain(path.strip_suffix('/')) {
            router =
                router.route(path, on(method, move |State(store), request| answer(store, request, handler)));
        }
    }
    router
        .fallback(async || problem(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || {
            problem(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        })
        .with_state(store)
}
