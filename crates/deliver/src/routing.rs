//! Which places each rule goes to, so that every agent that it is for loads it exactly once.

use std::collections::BTreeMap;

use smem_base::Agent;
use smem_base::text::token_estimate;
use smem_ledger::{Pattern, Placement, Render};

use super::file::{Content, is_agents_md};
use super::layout::{Agents, Layout, Place};
use super::wording::{own_text, rule_text};

pub fn is_for(pattern: &Pattern, agent: Agent) -> bool {
    let flavors = &pattern.scope.flavors;
    (flavors.is_empty() || flavors.iter().any(|flavor| flavor == agent.name()))
        && pattern.rendering_hints.get(agent.name()).is_none_or(|hint| hint.placement != Placement::Nowhere)
}

/// Of the targets that a rule is for, those that get it and those that do not.
pub struct Reach {
    pub reached: Agents,
    pub missed: Agents,
}

#[derive(Default)]
pub struct Routes {
    /// The rules of each file, by its path.
    pub files: BTreeMap<String, Content>,
    pub tokens: BTreeMap<Agent, usize>,
    /// One for each pattern.
    pub reach: Vec<Reach>,
    /// The agents that miss a rule for their own limit on a file's size.
    pub cut_off: Agents,
}

/// A place that has room for a rule.
struct Offer<'p> {
    place: &'p Place,
    path: String,
    front_matter: String,
    text: String,
    tokens: usize,
    /// The place's readers, but for one that would cut the rule off.
    readers: Agents,
}

/// The offers that serve an audience best together. There are about ten at most, so all sets are tried.
fn best<'o, 'p>(offers: &'o [Offer<'p>], audience: &Agents) -> Vec<&'o Offer<'p>> {
    let sets = (0..1usize << offers.len()).map(|bits| {
        offers
            .iter()
            .enumerate()
            .filter(|(at, _)| bits >> at & 1 == 1)
            .map(|(_, offer)| offer)
            .collect::<Vec<_>>()
    });
    // The worst fault comes first.
    let faults = |set: &Vec<&Offer>| {
        let loads = || set.iter().flat_map(|offer| &offer.readers);
        let readers: Agents = loads().copied().collect();
        let unscoped = set.iter().map(|offer| offer.place.standing_readers(&offer.readers));
        [
            audience.difference(&readers).count(),
            loads().count() - readers.len(),
            set.iter().filter(|offer| offer.readers != offer.place.readers).count(),
            readers.difference(audience).count(),
            unscoped.sum(),
            set.len(),
        ]
    };
    sets.min_by_key(faults).unwrap_or_default()
}

/// Fills each agent's budget with the patterns in their given order. `frame` is a block with no rules.
pub fn route(layout: &Layout, patterns: &[Pattern], policy: &Render, frame: &str) -> Routes {
    let mut routes = Routes::default();
    for pattern in patterns {
        let audience: Agents =
            layout.targets.iter().copied().filter(|agent| is_for(pattern, *agent)).collect();
        let (mut offers, mut cut_off) = (Vec::new(), Agents::new());
        for place in layout.places_for(pattern) {
            let (path, front_matter) = place.file_for(pattern);
            let text = match place.owner.filter(|_| place.readers.len() == 1) {
                Some(agent) => own_text(pattern, agent, place.is_scoped),
                None => rule_text(pattern),
            };
            let so_far = routes.files.get(&path).map(|content| content.body.len());
            let tokens = token_estimate(&text) + so_far.map_or(token_estimate(frame), |_| 0);
            let sharing = routes.files.iter().filter(|(other, _)| **other != path && is_agents_md(other));
            let others: usize = sharing.map(|(_, content)| frame.len() + 1 + content.body.len()).sum();
            let size = frame.len() + 1 + so_far.unwrap_or(0) + text.len() + others;
            let exceeded = place.limit.as_ref().filter(|limit| size > limit.room);
            let mut readers = place.readers.clone();
            readers.retain(|agent| exceeded.is_none_or(|limit| limit.agent != *agent));
            cut_off.extend(exceeded.map(|limit| limit.agent));
            let has_room =
                |agent: &Agent| routes.tokens.get(agent).unwrap_or(&0) + tokens <= policy.budget_of(*agent);
            if readers.iter().all(has_room)
                && exceeded.is_none_or(|it| it.may_exceed)
                && !readers.is_disjoint(&audience)
            {
                offers.push(Offer { place, path, front_matter, text, tokens, readers });
            }
        }
        let mut reached = Agents::new();
        for offer in best(&offers, &audience) {
            offer.readers.iter().for_each(|agent| *routes.tokens.entry(*agent).or_default() += offer.tokens);
            let content = routes.files.entry(offer.path.clone()).or_default();
            content.front_matter.clone_from(&offer.front_matter);
            content.body += &offer.text;
            reached.extend(&offer.readers & &audience);
        }
        let missed = &audience - &reached;
        routes.cut_off.extend(&cut_off & &missed);
        routes.reach.push(Reach { reached, missed });
    }
    routes
}
