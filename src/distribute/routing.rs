//! Which file each rule goes to, so that every agent that it is for loads it exactly once.
//!
//! Codex and OpenCode read only AGENTS.md. Grok, Cursor and Copilot read it too, and also Claude
//! Code's files; Grok reads Cursor's as well. Claude Code and Gemini read it only through an import.

use std::collections::{BTreeMap, BTreeSet};

use super::wording::{own_text, rule_text};
use crate::agents::Agent::{self, *};
use crate::base::text::token_estimate;
use crate::catalog::{Pattern, Placement, Render};

pub type Agents = BTreeSet<Agent>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// AGENTS.md.
    Shared,
    /// What one agent always loads.
    Own(Agent),
    /// What one agent loads for a pattern's paths, by that pattern's place in the list.
    Scoped(Agent, usize),
}

pub struct Team {
    pub targets: Agents,
    /// Those of them that read AGENTS.md.
    pub sharing: Agents,
    /// Gemini has no other file when GEMINI.md is a link to AGENTS.md.
    pub gemini_is_linked: bool,
    /// The bytes that our rules may take in AGENTS.md.
    pub shared_room: usize,
}

/// Those of `targets` that are to read AGENTS.md, given those that the user has made read it.
pub fn sharing(targets: &Agents, importing: &Agents) -> Agents {
    let has = |agents: &[Agent]| agents.iter().filter(|agent| targets.contains(agent)).count();
    let overlaps = has(&[Claude, Grok, Cursor, Copilot]) > 1 || has(&[Gemini, Copilot]) > 1;
    if has(&[Codex, Opencode]) == 0 && !overlaps && importing.is_disjoint(targets) {
        return Agents::new();
    }
    // A copy in CLAUDE.md or GEMINI.md would be a second one for the agents that read those too.
    let shares = |agent: &&Agent| match agent {
        Claude => importing.contains(agent) || has(&[Grok, Cursor, Copilot]) > 0,
        Gemini => importing.contains(agent) || has(&[Copilot]) > 0,
        _ => true,
    };
    targets.iter().filter(shares).copied().collect()
}

pub fn is_for(pattern: &Pattern, agent: Agent) -> bool {
    let flavors = &pattern.scope.flavors;
    (flavors.is_empty() || flavors.iter().any(|flavor| flavor == agent.name()))
        && pattern.rendering_hints.get(agent.name()).is_none_or(|hint| hint.placement != Placement::Nowhere)
}

#[derive(Default)]
pub struct Routes {
    pub texts: BTreeMap<Place, String>,
    pub tokens: BTreeMap<Agent, usize>,
    /// For each pattern, the agents that get it and those whose budget it did not fit.
    pub reach: Vec<(Agents, Agents)>,
}

impl Team {
    /// The places for one rule, each with the agents that load it.
    fn places(&self, pattern: &Pattern, at: usize) -> Vec<(Place, Agents)> {
        let audience: Agents = self.targets.iter().copied().filter(|agent| is_for(pattern, *agent)).collect();
        let (is_scoped, inside) = (!pattern.scope.paths.is_empty(), &audience & &self.sharing);
        let own = |agent: Agent| {
            let place = if is_scoped && [Claude, Cursor, Copilot].contains(&agent) {
                Place::Scoped(agent, at)
            } else {
                Place::Own(agent)
            };
            (
                place,
                [agent]
                    .into_iter()
                    .chain(self.targets.get(&Grok).copied().filter(|_| [Claude, Cursor].contains(&agent)))
                    .collect(),
            )
        };
        let read_by_grok = [Claude, Cursor]
            .iter()
            .filter(|agent| self.targets.contains(&Grok) && inside.contains(agent))
            .count();
        let has_no_other_file = |agent: &Agent| {
            matches!(agent, Codex | Opencode)
                || (*agent == Gemini && (self.gemini_is_linked || self.targets.contains(&Copilot)))
        };
        let can_part = !inside.iter().any(has_no_other_file) && read_by_grok < 2;
        let mut places: Vec<_> = (&audience - &self.sharing).into_iter().map(own).collect();
        if can_part && (is_scoped || inside != self.sharing) {
            places.extend(inside.into_iter().filter(|agent| *agent != Grok || read_by_grok == 0).map(own));
        } else if !inside.is_empty() {
            places.push((Place::Shared, self.sharing.clone()));
        }
        places
    }

    /// Fills each agent's budget with the patterns in their given order. `overhead` is what a block costs empty.
    pub fn route(&self, patterns: &[Pattern], policy: &Render, overhead: usize) -> Routes {
        let mut routes = Routes::default();
        for (at, pattern) in patterns.iter().enumerate() {
            let (mut reached, mut missed) = (Agents::new(), Agents::new());
            for (place, readers) in self.places(pattern, at) {
                let text = match place {
                    Place::Own(agent) | Place::Scoped(agent, _) if readers.len() == 1 => {
                        own_text(pattern, agent, matches!(place, Place::Scoped(..)))
                    }
                    _ => rule_text(pattern),
                };
                let so_far = routes.texts.get(&place);
                let cost = token_estimate(&text) + if so_far.is_some() { 0 } else { overhead };
                let fits = readers
                    .iter()
                    .all(|agent| routes.tokens.get(agent).unwrap_or(&0) + cost <= policy.budget_of(*agent))
                    && (place != Place::Shared
                        || so_far.map_or(0, String::len) + text.len() <= self.shared_room);
                if fits {
                    readers.iter().for_each(|agent| *routes.tokens.entry(*agent).or_default() += cost);
                    *routes.texts.entry(place).or_default() += &text;
                }
                if fits { &mut reached } else { &mut missed }
                    .extend(readers.into_iter().filter(|agent| is_for(pattern, *agent)));
            }
            routes.reach.push((reached, missed));
        }
        routes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_any_team_each_agent_loads_each_of_its_rules_once() {
        let subset = |bits: usize| -> Agents {
            Agent::ALL
                .iter()
                .enumerate()
                .filter(|(at, _)| bits >> at & 1 == 1)
                .map(|(_, agent)| *agent)
                .collect()
        };
        for (targets, audience, variant) in (1..128).flat_map(|targets| {
            (0..128).flat_map(move |audience| (0..4).map(move |variant| (targets, audience, variant)))
        }) {
            let (targets, mut pattern) = (subset(targets), Pattern::blank("k", "Name"));
            pattern.scope.flavors = subset(audience).iter().map(ToString::to_string).collect();
            pattern.scope.paths = Vec::from_iter((variant & 1 == 1).then(|| "src/**".to_owned()));
            let team = Team {
                sharing: sharing(&targets, &if variant > 1 { [Claude].into() } else { Agents::new() }),
                targets,
                gemini_is_linked: false,
                shared_room: 9999,
            };
            let places = team.places(&pattern, 0);
            for agent in team.targets.iter().copied() {
                let loads = |place: &Place| match *place {
                    Place::Shared => {
                        team.sharing.contains(&agent)
                            || matches!(agent, Codex | Opencode | Grok | Cursor | Copilot)
                    }
                    // Outside the sharing group, Claude Code's own file is CLAUDE.md.
                    Place::Own(Claude) if !team.sharing.contains(&Claude) => {
                        matches!(agent, Claude | Grok | Cursor | Copilot)
                    }
                    Place::Own(Gemini) => matches!(agent, Gemini | Copilot),
                    Place::Own(owner) | Place::Scoped(owner, _) => {
                        owner == agent || (agent == Grok && matches!(owner, Claude | Cursor))
                    }
                };
                let times = places.iter().filter(|(place, _)| loads(place)).count();
                assert!(
                    times <= 1 && (times == 1 || !is_for(&pattern, agent)),
                    "{agent} of {:?} loads {:?} {times} times: {places:?}",
                    team.targets,
                    pattern.scope
                );
            }
        }
    }
}
