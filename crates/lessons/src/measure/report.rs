//! The effect of each approved pattern, and the last report, which the status and the dashboard show.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::text::{count, token_estimate};
use smem_base::time::{DAY, Millis, date};
use smem_deliver::rule_text;
use smem_git::Repo;
use smem_ledger::{MANUAL, Pattern, Snapshot, Status, log};

use super::acts::Counts;
use super::replay::Replay;
use super::trials::{History, Trial};
use super::verdict::{Comparison, Verdict};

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
    /// The day in the middle of each run.
    #[serde(default)]
    pub trend_days: [Vec<String>; 2],
    pub tokens_saved: i64,
    /// What carrying the rule has cost the sessions since.
    pub rule_tokens: u64,
    pub advice: Option<String>,
    /// A session counts as failed if a person had to say the rule in it.
    #[serde(default, skip_serializing_if = "smem_base::is_default")]
    pub counts_tellings: bool,
    /// What its guard did in this clone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<Counts>,
}

impl Effect {
    /// The greatest matters most: what needs a person, then what was prevented, then what was saved.
    pub fn weight(&self) -> impl Ord + use<> {
        let prevented = self.guard.as_ref().map_or(0, |counts| counts.prevented);
        let has_verdict = self.overall.verdict != Verdict::Unknown;
        (self.advice.is_some(), prevented, has_verdict, self.tokens_saved, self.overall.before.failures)
    }
}

/// What the rules have done for one clone.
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
        Self {
            prevented: counts.values().map(|own| own.prevented).sum(),
            tokens_saved: patterns.iter().filter_map(saved).sum(),
            tokens_spent: counts
                .values()
                .map(|own| own.tokens)
                .chain(effects.iter().map(|effect| effect.rule_tokens))
                .sum(),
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

fn runs(trials: &[Trial]) -> impl Iterator<Item = &[Trial]> {
    trials.chunks(trials.len().div_ceil(TREND_POINTS).max(3))
}

fn trend(trials: &[Trial]) -> Vec<f64> {
    runs(trials)
        .map(|run| (100 * run.iter().filter(|trial| trial.failures > 0).count() / run.len()) as f64 / 100.0)
        .collect()
}

fn effect(
    history: &History,
    pattern: &Pattern,
    (adopted, basis): (Millis, &str),
    is_rendered: bool,
    guard: Option<Counts>,
) -> Effect {
    let keys: Vec<_> = pattern
        .keys()
        .map(|key| if key.starts_with(MANUAL) { format!("problem:{key}") } else { key.to_owned() })
        .collect();
    let gets_it = |agent| smem_deliver::is_for(pattern, agent);
    let told = keys.iter().find_map(|key| history.tellings.get(key));
    let is_preference = pattern.evidence().0.get("signal_type").is_some_and(|signal| signal == "preference");
    let is_about_telling = is_preference || told.is_some() && pattern.matcher.cause.is_empty();
    let mut trials = match is_about_telling {
        true => told.cloned().unwrap_or_default(),
        false => history.trials(&keys, &pattern.matcher),
    };
    trials.retain(|trial| gets_it(trial.flavor));
    let overall = Comparison::of(trials.iter(), adopted);
    let (before, after) = trials.split_at(overall.before.opportunities);
    let later: Vec<_> = history
        .sessions
        .iter()
        .filter(|session| session.started > adopted && gets_it(session.flavor))
        .collect();
    let (tokens_saved, rule_tokens) = (
        overall.tokens_saved(),
        if is_rendered { (token_estimate(&rule_text(pattern)) * later.len()) as u64 } else { 0 },
    );
    // A mistake that a guard prevented shows that the rule is needed.
    let last_act = guard.as_ref().and_then(|counts| counts.last);
    let last_needed = trials.last().map(|trial| trial.at).max(last_act).map_or(adopted, |at| at.max(adopted));
    let idle: Vec<_> = later.iter().filter(|session| session.started > last_needed).collect();
    let is_stale = !is_about_telling
        && (!trials.is_empty() || pattern.guard().is_some_and(|guard| !guard.firm))
        && idle.len() >= STALE_SESSIONS
        && idle.last().is_some_and(|latest| latest.started - last_needed > STALE_AFTER);
    let advice = match overall.verdict {
        _ if is_stale => {
            Some(format!("retire it: no session has run its commands since {}", date(last_needed)))
        }
        _ if guard.as_ref().is_some_and(Counts::is_often_overridden) => Some(
            "narrow its guard, or take it away with `git smem edit ID --no-guard`: agents often override it"
                .to_owned(),
        ),
        _ if guard.as_ref().is_some_and(|counts| counts.prevented > 0) => None,
        Verdict::Worse | Verdict::NoChange if is_about_telling => {
            Some("reword it, or give it a guard: people still have to say it".to_owned())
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
        trend_days: [before, after]
            .map(|trials| runs(trials).map(|run| date(run[run.len() / 2].at)).collect()),
        overall,
        tokens_saved,
        rule_tokens,
        advice,
        counts_tellings: is_about_telling,
        guard,
    }
}

impl Report {
    pub fn of(history: &History, catalog: &Snapshot) -> Result<Self> {
        let (patterns, decisions) =
            (smem_deliver::select(catalog)?.0, log::entries(catalog.repo, catalog.commit)?);
        let (rendered, in_files) = (
            smem_deliver::first_rendered(catalog.repo, &patterns)?,
            smem_deliver::plan(catalog).map(|plan| plan.patterns).unwrap_or_default(),
        );
        let counts = Counts::all(&catalog.repo.state_dir());
        let measure = |pattern: &Pattern| {
            let approved = decisions.iter().rfind(|entry| {
                entry.pattern_id.as_deref() == Some(pattern.id.as_str())
                    && entry.status.as_deref() == Some(Status::Approved.name())
            });
            let adopted = rendered
                .get(&pattern.id)
                .map_or((approved.map_or(0, |entry| entry.time), "approved"), |time| (*time, "rendered"));
            // A rule that was never in a committed file is not known to have cost anything.
            let is_rendered =
                rendered.contains_key(&pattern.id) && in_files.contains(&pattern.id.to_string());
            let guard = counts
                .get(pattern.id.as_str())
                .cloned()
                .or_else(|| pattern.guard().map(|_| Counts::default()));
            effect(history, pattern, adopted, is_rendered, guard)
        };
        let effects: Vec<_> = patterns.iter().map(measure).collect();
        Ok(Self {
            schema_version: FORMAT_VERSION,
            sessions: history.sessions.len(),
            totals: Savings::of(&counts, &catalog.all_patterns()?, &effects),
            patterns: effects,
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
        if smem_base::error::refuse_newer(FILE, &std::fs::read(&path).unwrap_or_default(), FORMAT_VERSION)
            .is_ok()
        {
            drop(serde_json::to_vec(self).map(|json| smem_base::files::write_atomically(&path, &json)));
        }
    }
}
