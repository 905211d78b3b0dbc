//! Getting candidates out of the evidence store.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::database::Unusable;
use smem_base::environment::Environment;
use smem_base::time::Millis;
use smem_git::Repo;
use smem_ledger::{Acceptance, CauseRule, Ledger, MANUAL, Pattern, Policy, Snapshot};
use smem_sessions::{LeftOut, Membership, Scope, Store};

use crate::detect::{Candidate, Detector, Goal, Options, PooledSession, Ranking, Transcripts, Waiting};

/// The signal type of the evidence that a hand-written pattern gathers.
pub(super) const MANUAL_SIGNAL: &str = "manual";

/// A detector with the team's rules, and one for each hand-written pattern that has a cause expression.
pub fn detector(policy: Option<&Policy>, patterns: &[Pattern], built_in: bool) -> Detector {
    let mut rules = policy.map(Policy::rules).unwrap_or_default();
    for pattern in
        patterns.iter().filter(|pattern| pattern.status.is_promoted() && !pattern.matcher.cause.is_empty())
    {
        if let Some(slug) = pattern.provenance.source_key.strip_prefix(MANUAL) {
            let advice = pattern.resolutions.first().map(|resolution| resolution.summary.clone());
            rules.cause.push(CauseRule::for_matcher(
                MANUAL_SIGNAL,
                slug,
                &pattern.name,
                advice,
                &pattern.matcher,
            ));
        }
    }
    Detector::new(rules, built_in)
}

/// Which sessions a listing covered. The last one is remembered for each repository, so that
/// `promote KEY` records the evidence that `detect` showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    pub all_projects: bool,
    pub since: Option<Millis>,
    pub no_rules: bool,
}

impl View {
    fn note_name(repo: &Repo) -> String {
        format!("view:{}", repo.common_dir().display())
    }

    pub fn last(store: &Store, repo: &Repo) -> Result<Self> {
        store.note(&Self::note_name(repo))
    }

    pub fn remember(&self, store: &Store, repo: &Repo) -> Result<()> {
        store.put_note(&Self::note_name(repo), self)
    }

    pub fn scope(&self, repo: Option<&Repo>, environment: &Environment) -> Result<Scope> {
        let repo = repo.filter(|_| !self.all_projects);
        let repository = repo.map(|repo| Membership::of(repo, environment)).transpose()?;
        Ok(Scope { repository, since: self.since })
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Survey {
    /// Best first.
    #[serde(with = "whole")]
    pub candidates: Vec<Candidate>,
    /// Failures that recur and are no lesson, the commonest first.
    #[serde(with = "whole")]
    pub unexplained: Vec<Candidate>,
    /// How many sessions were looked at.
    pub sessions: usize,
    /// Of those in the store.
    pub left_out: LeftOut,
    pub waiting: Waiting,
}

/// Candidates with the private parts that their public JSON leaves out.
mod whole {
    use serde::{Deserialize as _, Deserializer, Serializer};

    use crate::detect::Candidate;

    pub fn serialize<S: Serializer>(all: &[Candidate], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(all.iter().map(|one| {
            let backtest = one.guard.as_ref().and_then(|guard| guard.backtest.as_ref());
            let examples = backtest.map_or(&[][..], |backtest| &backtest.examples);
            (one, &one.proposals, &one.wrong_line, &one.occurrences, examples)
        }))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Candidate>, D::Error> {
        let joined = |(public, proposals, wrong_line, occurrences, examples)| {
            let mut one = Candidate { proposals, wrong_line, occurrences, ..public };
            if let Some(backtest) = one.guard.as_mut().and_then(|guard| guard.backtest.as_mut()) {
                backtest.examples = examples;
            }
            one
        };
        Ok(Vec::deserialize(deserializer)?.into_iter().map(joined).collect())
    }
}

/// The same for a repository's own catalog, as far as that can be read without the network.
fn detector_of(repo: &Repo) -> Result<Detector> {
    let ledger = Ledger::find(repo)?.map(Ledger::offline);
    let catalog = ledger.as_ref().and_then(|ledger| ledger.readable().ok()).map(|(catalog, _)| catalog);
    Ok(detector(
        catalog.as_ref().map(Snapshot::policy),
        &catalog.as_ref().map(Snapshot::patterns).transpose()?.unwrap_or_default(),
        true,
    ))
}

/// The same for work that an agent starts. A catalog's rules put their advice into the notes that agents read, so
/// they count only once the person has accepted it.
pub fn accepted_detector(repo: &Repo, environment: &Environment) -> Result<Detector> {
    match Acceptance::of(environment).ledger(repo) {
        Ok(Some(_)) => detector_of(repo),
        _ => Ok(detector(None, &[], true)),
    }
}

/// What the store holds, with teammates' sessions added. It reads no transcript.
pub fn gather(
    store: &Store,
    scope: &Scope,
    detector: &Detector,
    pooled: &[(String, PooledSession)],
) -> Result<Transcripts> {
    let mut evidence = store.mending(|| {
        store.refresh(detector)?;
        let mut evidence = Transcripts::default();
        store.for_each_findings(|summary, findings| {
            if scope.takes(&summary) {
                evidence.add(summary, findings).map_err(|error| error.context(Unusable))?;
            } else if summary.parent.is_none() {
                evidence.1.count(scope, &summary.project);
            }
            Ok(())
        })?;
        Ok(evidence)
    })?;
    if !pooled.is_empty() {
        evidence.pool(
            detector,
            pooled
                .iter()
                .filter(|(_, shared)| scope.since.is_none_or(|since| shared.is_since(since)))
                .cloned()
                .collect(),
        );
    }
    Ok(evidence)
}

/// The commands that a stored transcript ran; none if its detail was evicted.
pub fn goals_of(store: &Store, key: &str) -> std::collections::BTreeSet<Goal> {
    store.digest(key).ok().flatten().map(|digest| crate::detect::goals(&digest)).unwrap_or_default()
}

impl Survey {
    /// The candidates, and then the unexplained failures.
    pub fn everything(mut self) -> Vec<Candidate> {
        self.candidates.append(&mut self.unexplained);
        self.candidates
    }

    pub fn of(evidence: Transcripts, detector: &Detector, options: Options, read_until: Millis) -> Self {
        let waiting = evidence.waiting(read_until);
        let (sessions, not_work) = evidence.sessions();
        let left_out = LeftOut { not_work, ..evidence.1 };
        let Ranking { candidates, unexplained } = detector.rank(evidence, options);
        Self { candidates, unexplained, sessions, left_out, waiting }
    }
}
