//! The effect of each approved pattern, and the last report, which the status and the dashboard show.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::replay::Replay;
use super::trials::{History, Trial};
use super::verdict::{Comparison, Verdict};
use crate::agents::Agent;
use crate::base::time::{DAY, Millis, date};
use crate::catalog::{MANUAL, Pattern, Snapshot, Status, log};
use crate::distribute::{self, rule_text, token_estimate};
use crate::git::Repo;

const FILE: &str = "measure.json";
const FORMAT_VERSION: u64 = 1;
/// A rule is stale when its commands have not been run for this long, in at least so many sessions.
const STALE_AFTER: Millis = 60 * DAY;
const STALE_SESSIONS: usize = 20;
const TREND_POINTS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub id: String,
    pub name: String,
    /// The day on which the rule reached the agents.
    pub since: String,
    /// `rendered` if that is the first commit of a block with it, and else `approved`.
    pub since_basis: String,
    #[serde(flatten)]
    pub overall: Comparison,
    pub flavors: BTreeMap<Agent, Comparison>,
    /// The rates of equal runs of opportunities, before and after.
    pub trend: [Vec<f64>; 2],
    pub tokens_saved: i64,
    /// What carrying the rule has cost the sessions since.
    pub rule_tokens: u64,
    pub advice: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    schema_version: u64,
    pub sessions: usize,
    pub patterns: Vec<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

fn trend(trials: &[Trial]) -> Vec<f64> {
    let runs = trials.chunks(trials.len().div_ceil(TREND_POINTS).max(3));
    runs.map(|run| (100 * run.iter().filter(|trial| trial.failures > 0).count() / run.len()) as f64 / 100.0)
        .collect()
}

fn effect(
    history: &History,
    pattern: &Pattern,
    (adopted, basis): (Millis, &str),
    is_rendered: bool,
) -> Effect {
    let keys: Vec<_> = pattern
        .keys()
        .map(|key| if key.starts_with(MANUAL) { format!("problem:{key}") } else { key.to_owned() })
        .collect();
    let gets_it = |agent| distribute::is_for(pattern, agent);
    let mut trials = history.trials(&keys, &pattern.matcher);
    trials.retain(|trial| gets_it(trial.flavor));
    let overall = Comparison::of(trials.iter(), adopted);
    let (before, after) = trials.split_at(overall.before.opportunities);
    let later: Vec<_> =
        history.0.iter().filter(|session| session.started > adopted && gets_it(session.flavor)).collect();
    let (tokens_saved, rule_tokens) = (
        overall.tokens_saved(),
        if is_rendered { (token_estimate(&rule_text(pattern)) * later.len()) as u64 } else { 0 },
    );
    let last_needed = trials.last().map_or(adopted, |trial| trial.at.max(adopted));
    let idle: Vec<_> = later.iter().filter(|session| session.started > last_needed).collect();
    let is_stale = !trials.is_empty()
        && idle.len() >= STALE_SESSIONS
        && idle.last().is_some_and(|latest| latest.started - last_needed > STALE_AFTER);
    let advice = match overall.verdict {
        _ if is_stale => {
            Some(format!("retire it: no session has run its commands since {}", date(last_needed)))
        }
        Verdict::Worse => Some("reword or retire it: failures have risen".to_owned()),
        Verdict::NoChange => Some("reword or retire it: failures have not fallen".to_owned()),
        Verdict::Improved
            if rule_tokens > 0 && overall.before.tokens_lost > 0 && tokens_saved < rule_tokens as i64 =>
        {
            Some("make it a hint only: it costs more tokens than it saves".to_owned())
        }
        _ => None,
    };
    Effect {
        id: pattern.id.to_string(),
        name: pattern.name.clone(),
        since: date(adopted),
        since_basis: basis.to_owned(),
        flavors: trials
            .iter()
            .map(|trial| trial.flavor)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .map(|flavor| {
                (flavor, Comparison::of(trials.iter().filter(|trial| trial.flavor == flavor), adopted))
            })
            .collect(),
        trend: [before, after].map(trend),
        overall,
        tokens_saved,
        rule_tokens,
        advice,
    }
}

impl Report {
    pub fn of(history: &History, catalog: &Snapshot) -> Result<Self> {
        let (patterns, decisions) =
            (distribute::select(catalog)?.0, log::entries(catalog.repo, catalog.commit)?);
        let (rendered, in_files) = (
            distribute::first_rendered(catalog.repo, &patterns)?,
            distribute::plan(catalog).map(|plan| plan.patterns).unwrap_or_default(),
        );
        let measure = |pattern: &Pattern| {
            let approved = decisions.iter().rfind(|entry| {
                entry.pattern_id.as_deref() == Some(pattern.id.as_str())
                    && entry.status.as_deref() == Some(Status::Approved.name())
            });
            let adopted = rendered
                .get(&pattern.id)
                .map_or((approved.map_or(0, |entry| entry.time), "approved"), |time| (*time, "rendered"));
            effect(history, pattern, adopted, in_files.contains(&pattern.id.to_string()))
        };
        Ok(Self {
            schema_version: FORMAT_VERSION,
            sessions: history.0.len(),
            patterns: patterns.iter().map(measure).collect(),
            replay: None,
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
        if crate::base::error::refuse_newer(FILE, &std::fs::read(&path).unwrap_or_default(), FORMAT_VERSION)
            .is_ok()
        {
            drop(serde_json::to_vec(self).map(|json| crate::base::files::write_atomically(&path, &json)));
        }
    }
}
