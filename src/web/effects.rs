//! The handlers for what the rules have done, in the words that the command line uses.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use smem_agents::Adapted as _;
use smem_base::time::{date, now};
use smem_hub::records::{CatalogEntry, Repository};
use smem_hub::{Filter, Store};
use smem_ledger::Status;
use smem_lessons::measure::{Counts, Effect, LEAST_OPPORTUNITIES};

use super::call::{ApiRequest, Reply, ok};
use super::charts::{self, Look};

/// What was last measured of one rule.
#[derive(Serialize, JsonSchema)]
pub struct Measured {
    repo_id: String,
    id: String,
    name: String,
    verdict: String,
    advice: Option<String>,
    /// Each is a label and a text.
    facts: Vec<(String, String)>,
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

fn facts(effect: &Effect) -> Vec<(String, String)> {
    let (overall, mut facts) = (&effect.overall, Vec::new());
    let fewest = overall.before.opportunities.min(overall.after.opportunities);
    facts.extend(effect.guard.as_ref().and_then(Counts::deeds).map(|deeds| ("Guard", deeds)));
    facts.extend([
        ("Since", format!("{}, when it was {}", effect.since, effect.since_basis)),
        ("Sessions", overall.counts()),
    ]);
    facts.push(match fewest < LEAST_OPPORTUNITIES {
        true => ("Needs", format!("{LEAST_OPPORTUNITIES} sessions on each side that ran such a command")),
        false => ("Change", overall.change()),
    });
    let (before, after) = (overall.before.tokens_lost, overall.after.tokens_lost);
    facts.push((
        "Tokens",
        format!("{before} lost before and {after} after; the rule cost {}", effect.rule_tokens),
    ));
    let by_agent = effect.flavors.iter().filter(|_| effect.flavors.len() > 1);
    facts.extend(
        by_agent.map(|(agent, own)| (agent.adapter().title(), format!("{}: {}", own.verdict, own.counts()))),
    );
    facts.into_iter().map(|(label, text)| (label.to_owned(), text)).collect()
}

pub fn effects(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let (status, id) = (vec![Status::Approved.name().to_owned()], call.query.pattern_id.clone());
    let entries = store.list::<CatalogEntry>(&Filter {
        repo: call.repo(),
        id,
        status,
        only: Some(Filter::MEASURED),
        ..Filter::default()
    })?;
    let mut all: Vec<_> = entries.iter().filter_map(|entry| Some((entry, entry.effect.as_ref()?))).collect();
    all.retain(|(_, effect)| call.query.needs_human != Some(true) || effect.advice.is_some());
    all.sort_by_key(|(_, effect)| std::cmp::Reverse(effect.weight()));
    call.page_of(&all, |(CatalogEntry { repo_id, pattern, .. }, effect)| {
        Ok(Measured {
            repo_id: repo_id.clone(),
            id: pattern.id.to_string(),
            name: pattern.name.clone(),
            verdict: effect.overall.verdict.to_string(),
            advice: effect.advice.clone(),
            facts: facts(effect),
            chart: charts::effect(look(call), effect)?,
        })
    })
}

pub fn prevented(store: &mut Store, call: &ApiRequest) -> Result<Reply> {
    let mut added = BTreeMap::<_, i128>::new();
    for repo in store.list::<Repository>(&Filter { repo: call.repo(), ..Filter::default() })? {
        let mut before = 0;
        for (day, so_far) in repo.prevented {
            *added.entry(day).or_default() +=
                i128::from(so_far) - std::mem::replace(&mut before, so_far.into());
        }
    }
    ok(&Prevented {
        chart: charts::running_total(look(call), added.iter().map(|(day, more)| (day, *more)), &date(now()))?,
    })
}
