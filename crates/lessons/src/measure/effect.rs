//! What the sessions say of one rule, and the words for it that the command line and the dashboard share.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::text::{count, tokens};
use smem_base::time::{DAY, Millis, date};
use smem_ledger::Pattern;

use super::acts::Counts;
use super::trials::Trial;
use super::verdict::{Comparison, LEAST_OPPORTUNITIES, Verdict};

/// A rule is stale when its commands have not been run for this long, in at least so many sessions.
const STALE_AFTER: Millis = 60 * DAY;
const STALE_SESSIONS: usize = 20;
const TREND_POINTS: usize = 5;

/// How one rule is measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Basis {
    /// When the rule reached the agents.
    pub adopted: Millis,
    /// Whether that is the first commit of a block with it, and not its approval.
    pub was_rendered: bool,
    /// What it costs each session.
    pub tokens: u32,
    /// A session counts as failed if a person had to say the rule in it.
    pub counts_tellings: bool,
}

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
    #[serde(default, skip_serializing_if = "smem_base::is_default")]
    pub counts_tellings: bool,
    /// What its guard did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<Counts>,
}

fn runs(trials: &[Trial]) -> impl Iterator<Item = &[Trial]> {
    trials.chunks(trials.len().div_ceil(TREND_POINTS).max(3))
}

fn trend(trials: &[Trial]) -> Vec<f64> {
    runs(trials)
        .map(|run| (100 * run.iter().filter(|trial| trial.failures > 0).count() / run.len()) as f64 / 100.0)
        .collect()
}

impl Effect {
    /// `trials` are the sessions that could have broken the rule, and `sessions` are all. Both have the oldest first.
    pub(super) fn of(
        pattern: &Pattern,
        basis: &Basis,
        trials: &[Trial],
        sessions: &[Trial],
        guard: Option<Counts>,
    ) -> Self {
        let adopted = basis.adopted;
        let overall = Comparison::of(trials.iter(), adopted);
        let (before, after) = trials.split_at(overall.before.opportunities);
        let has_rule =
            |session: &&Trial| session.at > adopted && smem_deliver::is_for(pattern, session.flavor);
        let later = Vec::from_iter(sessions.iter().filter(has_rule));

        // A mistake that a guard prevented shows that the rule is needed.
        let last_act = guard.as_ref().and_then(|counts| counts.last_day).map(|day| Millis::from(day) * DAY);
        let last_needed = trials.last().map(|trial| trial.at).max(last_act).unwrap_or(adopted).max(adopted);
        let idle = Vec::from_iter(later.iter().filter(|session| session.at > last_needed));
        let is_stale = !basis.counts_tellings
            && (!trials.is_empty() || pattern.guard().is_some_and(|guard| !guard.firm))
            && idle.len() >= STALE_SESSIONS
            && idle.last().is_some_and(|latest| latest.at.saturating_sub(last_needed) > STALE_AFTER);

        let of_agent =
            |flavor| (flavor, Comparison::of(trials.iter().filter(|trial| trial.flavor == flavor), adopted));
        let mut effect = Self {
            id: pattern.id.to_string(),
            name: pattern.name.clone(),
            since: date(adopted),
            since_basis: if basis.was_rendered { "rendered" } else { "approved" }.to_owned(),
            flavors: BTreeSet::from_iter(trials.iter().map(|trial| trial.flavor))
                .into_iter()
                .map(of_agent)
                .collect(),
            trend: [before, after].map(trend),
            trend_days: [before, after]
                .map(|trials| runs(trials).map(|run| date(run[run.len() / 2].at)).collect()),
            tokens_saved: overall.tokens_saved(),
            rule_tokens: u64::from(basis.tokens) * later.len() as u64,
            overall,
            advice: None,
            counts_tellings: basis.counts_tellings,
            guard,
        };
        effect.advice = match is_stale {
            true => Some(format!("retire it: no session has run its commands since {}", date(last_needed))),
            false => effect.advise().map(str::to_owned),
        };
        effect
    }

    fn advise(&self) -> Option<&'static str> {
        let Self { overall, guard, rule_tokens, .. } = self;
        Some(match overall.verdict {
            _ if guard.as_ref().is_some_and(Counts::is_often_overridden) => {
                "narrow its guard, or take it away with `git smem edit ID --no-guard`: agents often override it"
            }
            _ if guard.as_ref().is_some_and(|counts| counts.prevented > 0) => return None,
            Verdict::Worse | Verdict::NoChange if self.counts_tellings => {
                "reword it, or give it a guard: people still have to say it"
            }
            Verdict::Worse => "reword or retire it: failures have risen",
            Verdict::NoChange => "reword or retire it: failures have not fallen",
            Verdict::Improved
                if *rule_tokens > 0
                    && overall.before.tokens_lost > 0
                    && self.tokens_saved < *rule_tokens as i64 =>
            {
                "make it a hint only: it costs more tokens than it saves"
            }
            _ => return None,
        })
    }

    /// How many sessions a comparison rests on.
    pub fn opportunities(&self) -> usize {
        self.overall.before.opportunities.saturating_add(self.overall.after.opportunities)
    }

    fn counts(&self, Comparison { before, after, .. }: &Comparison) -> String {
        let [old, new] = [before, after].map(|side| {
            format!(
                "{} of {} ({:.0}%)",
                side.failures,
                count(side.opportunities, "session"),
                100.0 * side.rate()
            )
        });
        let had_chance = if self.counts_tellings { "has been read" } else { "ran such a command" };
        match (before.opportunities, after.opportunities) {
            (0, 0) if self.counts_tellings => {
                "in no session that has been read, so there is nothing to compare".to_owned()
            }
            (0, 0) => "in no session, so there is nothing to compare".to_owned(),
            (0, _) => format!("in {new} since; there is no session from before to compare with"),
            (_, 0) => format!("in {old} before; no session since {had_chance}"),
            _ => format!("in {old} before, and in {new} since"),
        }
    }

    /// What the verdict rests on, as labels and texts.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let overall = &self.overall;
        let mut facts = vec![(if self.counts_tellings { "Said" } else { "Failed" }, self.counts(overall))];
        if self.opportunities() == 0 {
            return facts;
        }
        let which = if self.counts_tellings { "`git smem learn` has read" } else { "ran such a command" };
        facts.push(
            match overall.before.opportunities.min(overall.after.opportunities) < LEAST_OPPORTUNITIES {
                true => ("Needs", format!("{LEAST_OPPORTUNITIES} sessions on each side that {which}")),
                false => ("Change", overall.change()),
            },
        );
        let amounts = [
            overall.before.tokens_lost,
            overall.after.tokens_lost,
            self.tokens_saved.max(0) as u64,
            self.rule_tokens,
        ];
        let [before, after, saved, cost] = amounts.map(|amount| tokens(amount as f64));
        facts.push((
            "Tokens",
            match self.counts_tellings {
                true => format!("the rule cost {cost}"),
                false => format!(
                    "{before} lost before, {after} since; about {saved} saved, and the rule cost {cost}"
                ),
            },
        ));
        let by_agent = self.flavors.iter().filter(|_| self.flavors.len() > 1);
        facts.extend(
            by_agent.map(|(agent, own)| (agent.name(), format!("{}: {}", own.verdict, self.counts(own)))),
        );
        facts
    }
}
