//! What rules could have saved at most, had each been adopted as soon as it passed the bar.

use serde::{Deserialize, Serialize};
use smem_ledger::Gate;

use super::trials::{History, Trial};
use crate::detect::Candidate;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replayed {
    pub key: String,
    pub title: String,
    /// The day on which it passed the bar.
    pub passed: Option<String>,
    pub failures: usize,
    /// In sessions that began after that.
    pub failures_after: usize,
    pub tokens_after: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    pub sessions: usize,
    pub failures: usize,
    pub failures_after: usize,
    pub tokens_after: u64,
    pub patterns: Vec<Replayed>,
}

impl Trial {
    /// The place of the trial with which a cause passes both of a gate's bars.
    pub fn passing(trials: &[Self], gate: &Gate) -> Option<usize> {
        let (mut times, mut sessions, mut cost, mut flavors) = (0, 0, 0.0, std::collections::BTreeSet::new());
        trials.iter().position(|trial| {
            (times, sessions, cost) = (
                times + trial.failures as u64,
                sessions + u64::from(trial.failures > 0),
                cost + trial.tokens_lost as f64,
            );
            flavors.extend((trial.failures > 0).then_some(trial.flavor));
            let is_frequent = times >= gate.min_frequency.max(gate.dist_min_frequency).max(1)
                && sessions >= gate.min_sessions;
            is_frequent
                && cost >= gate.min_cost_impact.max(gate.dist_min_cost_impact)
                && (flavors.len() > 1 || !gate.dist_require_cross_flavor)
        })
    }
}

/// Only candidates with a fix count, since no other can become a rule.
pub fn replay(history: &History, candidates: &[Candidate], gate: &Gate) -> Replay {
    let walk = |candidate: &Candidate| {
        let trials = history.trials(std::slice::from_ref(&candidate.key), &candidate.matcher);
        let passed = Trial::passing(&trials, gate);
        let later = &trials[passed.map_or(trials.len(), |at| at + 1)..];
        Replayed {
            key: candidate.key.clone(),
            title: candidate.title.clone(),
            passed: passed.map(|at| smem_base::time::date(trials[at].at)),
            failures: trials.iter().map(|trial| trial.failures).sum(),
            failures_after: later.iter().map(|trial| trial.failures).sum(),
            tokens_after: later.iter().map(|trial| trial.tokens_lost).sum(),
        }
    };
    let mut patterns: Vec<_> = candidates
        .iter()
        .filter(|candidate| candidate.actionable && candidate.fix.is_some())
        .map(walk)
        .filter(|replayed| replayed.failures > 0)
        .collect();
    patterns.sort_by_key(|replayed| std::cmp::Reverse(replayed.failures_after));
    Replay {
        sessions: history.sessions.len(),
        failures: patterns.iter().map(|replayed| replayed.failures).sum(),
        failures_after: patterns.iter().map(|replayed| replayed.failures_after).sum(),
        tokens_after: patterns.iter().map(|replayed| replayed.tokens_after).sum(),
        patterns,
    }
}
