//! The evidence of all transcripts side by side, and the counts that any candidate derives from it.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::redact::for_sharing;
use smem_base::text::one_line;
use smem_base::time::{Millis, date};
use smem_ledger::Polarity;
use smem_sessions::{LeftOut, Summary, session_of_each};

use super::candidate::{Candidate, Example, Pooled};
use super::findings::Findings;
use super::pooled::pooled_digest;

pub(crate) const MAX_EXAMPLES: usize = 5;
/// Among candidates of like strength, this puts first the one that several agents met.
const CROSS_FLAVOR_BONUS: f64 = 1.25;

/// The stored findings of the transcripts that count, and the number of stored sessions that do not.
#[derive(Default)]
pub struct Transcripts(pub(super) Vec<(Summary, Findings)>, pub(crate) LeftOut);

/// What no reader has seen yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub sessions: usize,
    /// Those that people typed in them.
    pub messages: usize,
}

impl Transcripts {
    pub fn waiting(&self, read_until: Millis) -> Waiting {
        let is_new = |(summary, findings): &&(Summary, Findings)| {
            summary.ended > read_until
                && !summary.automatic
                && !findings.is_trial
                && findings.pooled.is_none()
        };
        let new = || self.0.iter().filter(is_new).map(|(summary, _)| summary);
        let messages =
            new().filter(|summary| summary.parent.is_none()).map(|summary| summary.prompts as usize).sum();
        Waiting { sessions: HashSet::<_>::from_iter(session_of_each(new())).len(), messages }
    }

    pub fn add(&mut self, summary: Summary, findings: &str) -> Result<()> {
        self.0.push((summary, serde_json::from_str(findings)?));
        Ok(())
    }

    /// How many sessions are work, and how many are only smoke tests or an agent's own doing.
    pub fn sessions(&self) -> (usize, usize) {
        let sessions = session_of_each(self.0.iter().map(|(summary, _)| summary));
        let is_work = |(summary, findings): &(Summary, Findings)| !summary.automatic && !findings.is_trial;
        let work: HashSet<_> = sessions
            .iter()
            .zip(&self.0)
            .filter(|(_, own)| is_work(own))
            .map(|(session, _)| session)
            .collect();
        (work.len(), HashSet::<_>::from_iter(&sessions).len() - work.len())
    }
}

/// One transcript's findings, with the session that they count towards.
pub(super) struct Transcript {
    pub summary: Summary,
    pub session: String,
    pub findings: Findings,
}

/// Orders transcripts by time and drops what a fork copied, so that the order in which they were
/// read makes no difference.
pub(super) fn transcripts(
    mut transcripts: Vec<(Summary, Findings)>,
    since: Option<Millis>,
) -> Vec<Transcript> {
    transcripts.sort_by(|(a, _), (b, _)| (a.started, a.flavor, &a.id).cmp(&(b.started, b.flavor, &b.id)));
    let sessions = session_of_each(transcripts.iter().map(|(summary, _)| summary));
    let is_recent = |at: Millis| since.is_none_or(|since| at >= since);
    let mut failed = HashSet::new();
    let transcript = |((summary, mut findings), session): ((Summary, Findings), String)| {
        findings.failures.retain(|failure| is_recent(failure.at) && !failed.contains(&failure.call));
        failed.extend(findings.failures.iter().map(|failure| failure.call));
        Transcript { summary, session, findings }
    };
    transcripts.into_iter().zip(sessions).map(transcript).collect()
}

/// One occurrence of whatever a candidate is about.
pub(crate) struct Sighting<'a> {
    pub summary: &'a Summary,
    pub session: &'a str,
    pub at: Millis,
    pub cost: u64,
}

/// A candidate with its key and counts filled in. `weight` scales its rank.
pub(crate) fn counted<'a>(
    polarity: Polarity,
    signal: &str,
    locus: &str,
    title: &str,
    weight: f64,
    sightings: impl Iterator<Item = Sighting<'a>>,
) -> Candidate {
    let sightings: Vec<_> = sightings.collect();
    let distinct = |part: fn(&Sighting<'a>) -> &'a str| {
        Vec::from_iter(BTreeSet::from_iter(sightings.iter().map(part)).into_iter().map(one_line))
    };
    let sessions = distinct(|sighting| sighting.session);
    let flavors = distinct(|sighting| sighting.summary.flavor.name());
    let cost: f64 = sightings.iter().map(|sighting| sighting.cost as f64).sum();
    // Sessions decide the rank, since one stuck session can repeat a fault any number of times.
    let strength = sessions.len() as f64 + 0.2 * (sightings.len() as f64).ln() + 0.05 * cost.ln_1p();
    let score = 10.0 * weight * strength * if flavors.len() > 1 { CROSS_FLAVOR_BONUS } else { 1.0 };
    let times = || sightings.iter().map(|sighting| sighting.at).filter(|at| *at > 0);
    let locus = one_line(&for_sharing(locus));
    let pooled = Vec::from_iter(sightings.iter().filter_map(|sighting| pooled_digest(sighting.session)));
    Candidate {
        key: format!(
            "{}:{signal}:{locus}",
            if polarity == Polarity::Problem { "problem" } else { "success" }
        ),
        polarity,
        signal_type: signal.to_owned(),
        locus,
        title: one_line(&for_sharing(title)),
        frequency: sightings.len() as u64,
        repos: distinct(|sighting| &sighting.summary.project.name),
        cross_flavor: flavors.len() > 1,
        pooled: (!pooled.is_empty())
            .then(|| Pooled { frequency: pooled.len(), sessions: HashSet::<_>::from_iter(&pooled).len() }),
        sessions,
        flavors,
        cost_impact: cost,
        score: (score * 10.0).round() / 10.0,
        actionable: true,
        first_seen: times().min().map(date),
        last_seen: times().max().map(date),
        ..Candidate::default()
    }
}

/// A few of `all`, best first: one of each agent, then one of each session, made fit for sharing.
pub(super) fn examples<'a, T>(
    all: &[T],
    transcript: impl Fn(&T) -> &'a Transcript,
    example: impl Fn(&T) -> Example,
) -> Vec<Example> {
    let (mut flavors, mut sessions) = (HashSet::new(), HashSet::new());
    let of_each_flavor: Vec<_> =
        all.iter().filter(|item| flavors.insert(transcript(item).summary.flavor)).collect();
    let chosen =
        of_each_flavor.into_iter().chain(all).filter(|item| sessions.insert(&transcript(item).session));
    let share = |text: String| for_sharing(&text);
    chosen
        .take(MAX_EXAMPLES)
        .map(|item| {
            let Example { command, cause, fixed_by, change, .. } = example(item);
            let session = one_line(&transcript(item).session);
            Example {
                session,
                command: share(command),
                cause: share(cause),
                fixed_by: fixed_by.map(share),
                change: change.map(share),
            }
        })
        .collect()
}
