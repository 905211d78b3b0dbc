//! The effect of each approved pattern, and the last report, which the status and the dashboard show.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::text::{count, token_estimate};
use smem_base::time::Millis;
use smem_deliver::rule_text;
use smem_git::Repo;
use smem_ledger::{MANUAL, Pattern, Snapshot, Status, log};

use super::acts::Counts;
use super::effect::{Basis, Effect};
use super::observations::Observations;
use super::replay::Replay;
use super::trials::{History, Trial};
use super::verdict::Verdict;

const FILE: &str = "measure.json";
const FORMAT_VERSION: u64 = 1;

/// What the rules have done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Savings {
    pub prevented: u64,
    /// For each rule, what its rewrites saved, or what an `improved` verdict shows if that is more.
    pub tokens_saved: u64,
    /// The guards' messages, and the rules in instruction files as they were last measured.
    pub tokens_spent: u64,
}

impl Savings {
    pub fn of(counts: &BTreeMap<String, Counts>, patterns: &[Pattern], effects: &[Effect]) -> Self {
        let saved = |pattern: &Pattern| {
            let each = pattern.evidence().cost_impact() / pattern.evidence().frequency().max(1) as f64;
            let by_guard = counts.get(pattern.id.as_str()).map(|own| own.tokens_saved(each));
            let effect = effects.iter().find(|effect| effect.id == pattern.id.as_str());
            let improved = effect.filter(|effect| effect.overall.verdict == Verdict::Improved);
            by_guard.max(improved.map(|effect| effect.tokens_saved.max(0) as u64))
        };
        let messages = counts.values().map(|own| own.tokens);
        Self {
            prevented: counts.values().map(|own| own.prevented).fold(0, u64::saturating_add),
            tokens_saved: patterns.iter().filter_map(saved).fold(0, u64::saturating_add),
            tokens_spent: messages
                .chain(effects.iter().map(|effect| effect.rule_tokens))
                .fold(0, u64::saturating_add),
        }
    }
}

impl std::iter::Sum for Savings {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            prevented: sum.prevented.saturating_add(one.prevented),
            tokens_saved: sum.tokens_saved.saturating_add(one.tokens_saved),
            tokens_spent: sum.tokens_spent.saturating_add(one.tokens_spent),
        })
    }
}

impl std::fmt::Display for Savings {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (prevented, saved) = (count(self.prevented, "mistake"), count(self.tokens_saved, "token"));
        write!(
            out,
            "{prevented} prevented by guards; the rules saved about {saved}, and cost {}",
            self.tokens_spent
        )
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    schema_version: u64,
    pub sessions: usize,
    pub totals: Savings,
    pub patterns: Vec<Effect>,
    pub observations: Observations,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

/// The sessions that could have broken a rule, and whether they fail by a person having to say it.
fn trials(history: &History, pattern: &Pattern) -> (Vec<Trial>, bool) {
    let keys: Vec<_> = pattern
        .keys()
        .map(|key| if key.starts_with(MANUAL) { format!("problem:{key}") } else { key.to_owned() })
        .collect();
    let told = keys.iter().find_map(|key| history.tellings.get(key));
    let is_preference = pattern.evidence().signal_type() == "preference";
    let counts_tellings = is_preference || told.is_some() && pattern.matcher.cause.is_empty();
    let mut trials = match counts_tellings {
        true => told.cloned().unwrap_or_default(),
        false => history.trials(&keys, &pattern.matcher),
    };
    trials.retain(|trial| smem_deliver::is_for(pattern, trial.flavor));
    (trials, counts_tellings)
}

impl Report {
    /// With `since`, which the history must heed too, only the guards' acts from then on count.
    pub fn of(history: &History, catalog: &Snapshot, since: Option<Millis>) -> Result<Self> {
        let patterns = smem_deliver::select(catalog)?.0;
        let decisions = log::entries(catalog.repo, catalog.commit)?;
        let rendered = smem_deliver::first_rendered(catalog.repo, &patterns)?;
        let in_files = smem_deliver::plan(catalog).map(|plan| plan.patterns).unwrap_or_default();
        let observe = |pattern: &Pattern| {
            let id = pattern.id.to_string();
            let approved = decisions.iter().rfind(|entry| {
                entry.pattern_id.as_ref() == Some(&id)
                    && entry.status.as_deref() == Some(Status::Approved.name())
            });
            let rendered = rendered.get(&pattern.id).copied();
            // A rule that was never in a committed file is not known to have cost anything.
            let has_cost = rendered.is_some() && in_files.contains(&id);
            let (trials, counts_tellings) = trials(history, pattern);
            let basis = Basis {
                adopted: rendered.or(approved.map(|entry| entry.time)).unwrap_or(0),
                was_rendered: rendered.is_some(),
                tokens: if has_cost { token_estimate(&rule_text(pattern)) as u32 } else { 0 },
                counts_tellings,
            };
            (id, basis, trials)
        };
        let rules = Vec::from_iter(patterns.iter().map(observe));
        let sessions = Vec::from_iter(history.sessions.iter().map(Trial::of));
        let counts = Counts::since(&catalog.repo.state_dir(), since);
        let effect = |(pattern, (id, basis, trials)): (&Pattern, &(String, Basis, Vec<Trial>))| {
            let guard = counts.get(id).cloned().or_else(|| pattern.guard().map(|_| Counts::default()));
            Effect::of(pattern, basis, trials, &sessions, guard)
        };
        let effects = Vec::from_iter(patterns.iter().zip(&rules).map(effect));
        Ok(Self {
            schema_version: FORMAT_VERSION,
            sessions: sessions.len(),
            totals: Savings::of(&counts, &catalog.all_patterns()?, &effects),
            patterns: effects,
            observations: Observations::of(&sessions, &rules),
            replay: Self::last(catalog.repo).replay,
        })
    }

    /// The report that was kept last, or an empty one.
    pub fn last(repo: &Repo) -> Self {
        let stored = std::fs::read(repo.state_dir().join(FILE))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        Self {
            schema_version: FORMAT_VERSION,
            ..stored.filter(|report| report.schema_version == FORMAT_VERSION).unwrap_or_default()
        }
    }

    /// It can always be measured again, so a read-only repository is no failure. A later release's stays.
    pub fn keep(&self, repo: &Repo) {
        let path = repo.state_dir().join(FILE);
        if smem_base::error::refuse_newer(FILE, &std::fs::read(&path).unwrap_or_default(), FORMAT_VERSION)
            .is_ok()
        {
            drop(serde_json::to_vec(self).map(|json| smem_base::files::write_atomically(&path, &json)));
        }
    }
}
