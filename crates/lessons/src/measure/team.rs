//! What one clone shares of its results, and the results of several as one team's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smem_git::Repo;
use smem_ledger::Pattern;

use super::acts::{Counts, added_totals};
use super::effect::Effect;
use super::observations::{Observations, union};
use super::report::{Report, Savings};

/// The totals of `git smem measure --replay`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct ReplayTotals {
    pub failures: usize,
    pub failures_after: usize,
    pub tokens_after: u64,
}

/// What the rules have done in one clone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Results {
    /// What each pattern's guard has done.
    guards: BTreeMap<String, Counts>,
    /// How many mistakes had been prevented by the end of each day.
    prevented: BTreeMap<String, u64>,
    /// The sessions that `git smem measure` last compared, as digests, hours and counts.
    #[schemars(with = "serde_json::Value")]
    observations: Observations,
    /// What it found for the rules whose sessions are not given.
    #[schemars(with = "Vec<serde_json::Value>")]
    effects: Vec<Effect>,
    replay: Option<ReplayTotals>,
}

/// What the rules have done in several clones.
pub struct Team {
    pub guards: BTreeMap<String, Counts>,
    pub prevented: BTreeMap<String, u64>,
    pub effects: Vec<Effect>,
    pub totals: Savings,
    pub replay: Option<ReplayTotals>,
}

impl Results {
    /// The last measurement, and what the guards have done up to now.
    pub fn of(repo: &Repo) -> Self {
        let Report { patterns: mut effects, observations, replay, .. } = Report::last(repo);
        effects.retain(|effect| observations.basis(&effect.id).is_none());
        let (guards, prevented) = Counts::with_days(&repo.state_dir());
        Self {
            guards,
            prevented,
            observations,
            effects,
            replay: replay.map(|all| ReplayTotals {
                failures: all.failures,
                failures_after: all.failures_after,
                tokens_after: all.tokens_after,
            }),
        }
    }
}

impl Team {
    /// A guard's acts are added up, since each was in one clone. Sessions are joined, since two clones of one person have the same.
    pub fn of(clones: &[Results], patterns: &[Pattern]) -> Self {
        let mut guards = BTreeMap::<String, Counts>::new();
        for (id, counts) in clones.iter().flat_map(|clone| &clone.guards) {
            guards.entry(id.clone()).or_default().add(counts);
        }
        let observed = || clones.iter().map(|clone| &clone.observations);
        let sessions = union(observed().flat_map(Observations::sessions));
        let effect = |pattern: &Pattern| {
            let id = pattern.id.as_str();
            let guard = guards.get(id).cloned().or_else(|| pattern.guard().map(|_| Counts::default()));
            // A clone that has not pulled the rendered rule yet knows only of its approval.
            let bases = observed().filter_map(|one| one.basis(id));
            let Some(basis) =
                bases.max_by_key(|basis| (basis.counts_tellings, basis.was_rendered, basis.adopted))
            else {
                let own = clones.iter().flat_map(|clone| &clone.effects).filter(|effect| effect.id == id);
                return Some(Effect { guard, ..own.max_by_key(|effect| effect.opportunities())?.clone() });
            };
            let alike = observed()
                .filter(|one| one.basis(id).is_some_and(|own| own.counts_tellings == basis.counts_tellings));
            Some(Effect::of(pattern, basis, &union(alike.flat_map(|one| one.trials(id))), &sessions, guard))
        };
        let effects = Vec::from_iter(patterns.iter().filter_map(effect));
        Self {
            totals: Savings::of(&guards, patterns, &effects),
            prevented: added_totals(clones.iter().map(|clone| &clone.prevented)),
            replay: clones.iter().filter_map(|clone| clone.replay).max_by_key(|replay| replay.failures),
            guards,
            effects,
        }
    }
}
