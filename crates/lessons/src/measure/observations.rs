//! The sessions that a report rests on. A hub joins several clones' by these, so that no session counts twice.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::time::{DAY, Millis};

use super::effect::Basis;
use super::trials::Trial;

const HOUR: Millis = DAY / 24;

/// It holds digests, hours and counts, as pooled evidence does. It has no session of a teammate, who may withdraw theirs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observations {
    /// Each is a digest of its id, its hour and its agent.
    sessions: Vec<(u64, Millis, Agent)>,
    /// How many of the first ones ran any command. In the rest, people only talked.
    working: usize,
    /// By the patterns' ids.
    rules: BTreeMap<String, RuleTrials>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct RuleTrials {
    #[serde(flatten)]
    basis: Basis,
    /// Each is a place among the sessions, its failures and the tokens that they cost.
    trials: Vec<(usize, u32, u32)>,
}

/// Of the copies of one session, the one that knows most; and the oldest session first.
pub(super) fn union(all: impl Iterator<Item = Trial>) -> Vec<Trial> {
    let mut by_session = HashMap::<u64, Trial>::new();
    for trial in all {
        let known = by_session.entry(trial.session).or_insert(trial);
        known.at = known.at.max(trial.at);
        known.failures = known.failures.max(trial.failures);
        known.tokens_lost = known.tokens_lost.max(trial.tokens_lost);
    }
    let mut trials = Vec::from_iter(by_session.into_values());
    trials.sort_by_key(|trial| (trial.at, trial.session));
    trials
}

impl Observations {
    pub(super) fn of(sessions: &[Trial], rules: &[(String, Basis, Vec<Trial>)]) -> Self {
        let mut all = Self::default();
        let mut places = HashMap::new();
        let mut place_of = |trial: &Trial, sessions: &mut Vec<_>| {
            *places.entry(trial.session).or_insert_with(|| {
                // Rounding must not take a session back to before a rule that it had.
                let adopted = rules.iter().map(|(_, basis, _)| basis.adopted).filter(|at| *at < trial.at);
                let at = adopted.map(|at| at + 1).fold(trial.at / HOUR * HOUR, Millis::max);
                sessions.push((trial.session, at, trial.flavor));
                sessions.len() - 1
            })
        };
        for session in sessions.iter().filter(|session| !session.is_pooled) {
            place_of(session, &mut all.sessions);
        }
        all.working = all.sessions.len();
        let small = |number: u64| u32::try_from(number).unwrap_or(u32::MAX);
        for (id, basis, trials) in rules {
            let short = |trial: &Trial| {
                (place_of(trial, &mut all.sessions), small(trial.failures as u64), small(trial.tokens_lost))
            };
            let trials = trials.iter().filter(|trial| !trial.is_pooled).map(short).collect();
            all.rules.insert(id.clone(), RuleTrials { basis: basis.clone(), trials });
        }
        all
    }

    fn session(&self, place: usize) -> Option<Trial> {
        let (session, at, flavor) = *self.sessions.get(place)?;
        Some(Trial { session, at, flavor, ..Trial::default() })
    }

    pub(super) fn sessions(&self) -> impl Iterator<Item = Trial> {
        (0..self.working).map_while(|place| self.session(place))
    }

    pub(super) fn basis(&self, id: &str) -> Option<&Basis> {
        self.rules.get(id).map(|rule| &rule.basis)
    }

    pub(super) fn trials(&self, id: &str) -> impl Iterator<Item = Trial> {
        let whole = |&(place, failures, tokens): &(usize, u32, u32)| {
            Some(Trial { failures: failures as usize, tokens_lost: tokens.into(), ..self.session(place)? })
        };
        self.rules.get(id).into_iter().flat_map(|rule| &rule.trials).filter_map(whole)
    }
}
