//! The handlers for what the rules have done, in the words that the command line uses.

use std::cmp::Reverse;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use smem_base::time::{date, now};
use smem_hub::records::{CatalogEntry, Repository};
use smem_hub::{Filter, Store};
use smem_ledger::Status;
use smem_lessons::measure::{Counts, Effect, Verdict, added_totals};

use super::call::{ApiRequest, Reply, ok};
use super::charts::{self, Look};

/// What one rule has done, in all the clones that share their results.
#[derive(Serialize, JsonSchema)]
pub struct Measured {
    repo_id: String,
    id: String,
    name: String,
    /// There is none until somebody has run `git smem measure`.
    verdict: Option<String>,
    advice: Option<String>,
    /// Each is a label and a text.
    facts: Vec<(&'static str, String)>,
    /// Whether the sessions that count against it are those in which a person had to say it.
    counts_tellings: bool,
    /// SVG.
    chart: Option<String>,
}

/// The mistakes that guards have prevented, over time.
#[derive(Serialize, JsonSchema)]
pub struct Prevented {
    /// SVG.
    chart: Option<String>,
}

fn look(call: &ApiRequest) -> Look {
    Look { width: call.query.width.unwrap_or(640), is_dark: call.query.dark == Some(true) }
}

fn verdict(entry: &CatalogEntry) -> Verdict {
    entry.effect.as_ref().map_or(Verdict::Unknown, |effect| effect.overall.verdict)
}

fn advice(entry: &CatalogEntry) -> Option<String> {
    let advice =
        entry.effect.as_ref().filter(|_| entry.pattern.status == Status::Approved)?.advice.as_ref()?;
    Some(advice.replace(" ID ", &format!(" {} ", entry.pattern.id)))
}

/// The greatest matters most: what got worse, what else needs a person, what was prevented, and what was saved.
fn weight(entry: &CatalogEntry) -> impl Ord + use<> {
    let effect = entry.effect.as_ref();
    let needs_person = (verdict(entry) == Verdict::Worse, advice(entry).is_some());
    let prevented = entry.acts.as_ref().map_or(0, |counts| counts.prevented);
    let has_figures = entry.acts.is_some() || effect.is_some_and(|effect| effect.opportunities() > 0);
    (
        needs_person,
        prevented,
        verdict(entry) != Verdict::Unknown,
        has_figures,
        effect.map(|effect| effect.tokens_saved),
    )
}

fn measured(entry: &CatalogEntry, look: Look) -> Result<Measured> {
    let effect = entry.effect.as_ref();
    let deeds = entry.acts.as_ref().and_then(Counts::deeds);
    let since = |effect: &Effect| ("Since", format!("{}, when it was {}", effect.since, effect.since_basis));
    let facts = deeds.map(|deeds| ("Guard", deeds)).into_iter().chain(effect.map(since));
    Ok(Measured {
        repo_id: entry.repo_id.clone(),
        id: entry.pattern.id.to_string(),
        name: entry.pattern.name.clone(),
        verdict: effect.map(|effect| effect.overall.verdict.to_string()),
        advice: advice(entry),
        facts: facts.chain(effect.into_iter().flat_map(Effect::facts)).collect(),
        counts_tellings: effect.is_some_and(|effect| effect.counts_tellings),
        chart: effect.map(|effect| charts::effect(look, effect)).transpose()?.flatten(),
    })
}

pub fn effects(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let id = call.query.pattern_id.clone();
    // A rule's own page still has what it did before it was retired.
    let status = Vec::from_iter(id.is_none().then(|| Status::Approved.name().to_owned()));
    let wanted = Filter { repo: call.repo(), id, status, only: Some(Filter::MEASURED), ..Filter::default() };
    let mut all = store.list::<CatalogEntry>(&wanted)?;
    let verdicts = call.filter().status;
    all.retain(|entry| verdicts.is_empty() || verdicts.iter().any(|name| name == verdict(entry).name()));
    all.retain(|entry| call.query.needs_human != Some(true) || advice(entry).is_some());
    all.sort_by_cached_key(|entry| Reverse(weight(entry)));
    call.page_of(&all, |entry| measured(entry, look(call)))
}

pub fn prevented(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let repos = store.list::<Repository>(&Filter { repo: call.repo(), ..Filter::default() })?;
    let totals = added_totals(repos.iter().map(|repo| &repo.prevented));
    ok(&Prevented { chart: charts::running_total(look(call), &totals, &date(now()))? })
}
