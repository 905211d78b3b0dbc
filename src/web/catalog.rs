//! The handlers for repositories, patterns and decisions, and the bodies that they take.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smem_base::text::file_name;
use smem_git::normalise_remote;
use smem_hub::records::{CatalogEntry, Decision, DecisionStatus, Parcel, Repository, id_for, mark};
use smem_hub::{Filter, Refused, Store};

use super::call::{ApiRequest, Done, Reply, created, ok, set, set_some};

#[derive(Deserialize, JsonSchema)]
pub struct Kept {
    /// The ids of the plans that stay.
    keep: Vec<String>,
}

/// A key that is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
pub struct DecisionFields {
    title: Option<String>,
    status: Option<DecisionStatus>,
    description: Option<String>,
    rationale: Option<String>,
    decided_by: Option<String>,
    deadline: Option<String>,
}

/// A pattern, with its guard in the words that `git smem show` uses.
#[derive(Serialize, JsonSchema)]
pub struct Explained {
    #[serde(flatten)]
    entry: CatalogEntry,
    guard: Option<String>,
    backtest: Option<String>,
    /// Whose words the fix in its evidence is, and whether that was seen to work.
    fix_standing: Option<String>,
}

/// Those with the first commit or the remote that a call names. Of several with that commit, the remote picks one.
fn repositories(store: &Store, call: &ApiRequest) -> Result<Vec<Repository>> {
    let query = &call.query;
    let address = query.url.as_ref().or(query.remote_url.as_ref()).map(|url| normalise_remote(url));
    let remote = address.as_ref().map(|address| mark("remote", address));
    let wanted = query.hash.as_ref().map(|hash| mark("root", hash)).or(remote.clone());
    let wanted = wanted.ok_or_else(|| Refused::Invalid("`hash` or `url` is required".to_owned()))?;
    // A client files its records under the answer, so a token's claim counts no more here than when a clone registers.
    let has = |repo: &Repository, mark: &String| {
        let is_named =
            address.as_ref().is_some_and(|address| id_for(file_name(address)) == id_for(&repo.name));
        let is_own = call.sender.repo.is_some();
        repo.confirmed.contains(mark)
            || is_named && repo.claimed.contains(mark)
            || is_own && repo.marks.contains(mark)
    };
    let mut found = store.list::<Repository>(&Filter { repo: call.repo(), ..Filter::default() })?;
    found.retain(|repo| has(repo, &wanted));
    let has_remote = |repo: &Repository| remote.as_ref().is_some_and(|remote| has(repo, remote));
    if found.iter().any(has_remote) {
        found.retain(has_remote);
    }
    Ok(found)
}

pub fn by_fingerprint(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    ok(&repositories(store, call)?)
}

pub fn by_remote(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    ok(repositories(store, call)?
        .first()
        .ok_or_else(|| Refused::Unknown("repo", call.query.url.clone().unwrap_or_default()))?)
}

pub fn register(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let sent: Repository = call.body()?;
    let reply = if sent.marks.is_empty() { created } else { ok };
    reply(&store.register(sent, &call.sender)?)
}

pub fn accept(store: &mut Store, call: &ApiRequest, parcel: Parcel) -> Result<Reply> {
    store.accept(&call.id, parcel, call.query.force == Some(true), &call.sender)?;
    ok(&Done { ok: true })
}

pub fn prune(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    store.get::<Repository>(&call.id, call.repo())?;
    store.keep_only(&call.id, &call.body::<Kept>()?.keep)?;
    ok(&Done { ok: true })
}

pub fn patterns(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let only = (call.query.needs_human == Some(true)).then_some(Filter::UNENDORSED);
    call.paged(store.page::<CatalogEntry>(&Filter { only, ..call.filter() })?)
}

pub fn pattern(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let entry = store.get::<CatalogEntry>(&call.id, call.repo())?;
    let guard = entry.pattern.guard();
    let evidence = entry.pattern.evidence();
    let fix = evidence.0.get("fix").and_then(|fix| serde_json::from_value(fix.clone()).ok());
    ok(&Explained {
        fix_standing: fix.map(|fix| crate::present::fix_standing(&fix, evidence.signal_type())),
        backtest: guard.as_ref().and_then(|guard| guard.record()),
        guard: guard.map(|guard| guard.sentence(&entry.pattern.scope.paths)),
        entry,
    })
}

pub fn decisions(store: &mut Store, call: &ApiRequest, except: &'static str) -> Result<Reply> {
    let (mut filter, query) =
        (Filter { parent: call.query.pattern_id.clone(), except, ..call.filter() }, &call.query);
    filter.only = (query.needs_human == Some(true)).then_some(Filter::OUTSIDE_PROPOSALS);
    filter.fields.extend(call.plan().map(|id| ("workstream_id", id)));
    call.paged(store.page::<Decision>(&filter)?)
}

pub fn record_decision(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let sent: Decision = call.body()?;
    match store.record(
        Decision { id: call.header("decision-id").map_or(sent.id, str::to_owned), ..sent },
        &call.sender,
    )? {
        (stored, true) => created(&stored),
        (stored, false) => ok(&stored),
    }
}

pub fn update_decision(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let new: DecisionFields = call.body()?;
    ok(&store.edit_decision(&call.id, call.repo(), &call.sender, |old| {
        set(&mut old.title, &new.title);
        set(&mut old.status, &new.status);
        set_some(&mut old.description, &new.description);
        set_some(&mut old.rationale, &new.rationale);
        set_some(&mut old.decided_by, &new.decided_by);
        set_some(&mut old.deadline, &new.deadline);
    })?)
}
