//! Sessions as trials: which commands each ran, and which failures it met.

use std::collections::{BTreeMap, BTreeSet};

use smem_base::Agent;
use smem_base::time::Millis;
use smem_sessions::{CallId, Digest, Kind};
use smem_shell::Script;

use super::findings::{Goal, goal};
use super::pooled::session_mark;
use super::tally::{self, Transcripts};

pub struct ObservedFailure {
    /// `problem:<signal>:<locus>`. For a cause that no rule names, that is no candidate's key.
    pub key: String,
    pub call: CallId,
    pub command: String,
    pub line: String,
    pub goal: Goal,
    pub cost: u64,
}

pub struct ObservedSession {
    /// Its [`session_mark`].
    pub mark: u64,
    pub is_pooled: bool,
    pub flavor: Agent,
    pub started: Millis,
    pub goals: BTreeSet<Goal>,
    pub failures: Vec<ObservedFailure>,
}

/// The goals of all that a transcript ran.
pub fn goals(digest: &Digest) -> BTreeSet<Goal> {
    let mut goals = BTreeSet::new();
    for step in &digest.detail.steps {
        match step.kind {
            Kind::Shell => goals.extend(
                Script::parse(&step.input)
                    .invocations
                    .iter()
                    .map(|run| goal(&smem_base::text::clip(&run.goal(), 80))),
            ),
            _ => _ = goals.insert(goal(&step.tool)),
        }
    }
    goals
}

/// The calls that failed by a transcript's stored findings, also where their status hides it.
pub fn failed_calls(findings: &str) -> std::collections::HashSet<CallId> {
    #[derive(serde::Deserialize)]
    struct Failed {
        call: CallId,
    }
    #[derive(Default, serde::Deserialize)]
    #[serde(default)]
    struct Stored {
        failures: Vec<Failed>,
    }
    serde_json::from_str::<Stored>(findings)
        .unwrap_or_default()
        .failures
        .iter()
        .map(|failed| failed.call)
        .collect()
}

impl Transcripts {
    /// Each session that ran anything, oldest first. `goals_of` gives a transcript's by its key.
    pub fn observed(self, mut goals_of: impl FnMut(&str) -> BTreeSet<Goal>) -> Vec<ObservedSession> {
        let mut sessions = BTreeMap::<String, ObservedSession>::new();
        for transcript in tally::transcripts(self.0, None)
            .into_iter()
            .filter(|transcript| transcript.findings.course.steps > 0)
        {
            let (flavor, started) = (transcript.summary.flavor, transcript.summary.started);
            let mark = session_mark(&transcript.session);
            let session = sessions.entry(transcript.session).or_insert(ObservedSession {
                mark,
                is_pooled: transcript.findings.pooled.is_some(),
                flavor,
                started,
                goals: BTreeSet::new(),
                failures: Vec::new(),
            });
            session.goals.extend(
                transcript.findings.pooled.clone().unwrap_or_else(|| goals_of(&transcript.summary.key())),
            );
            session.failures.extend(transcript.findings.failures.iter().map(|failure| ObservedFailure {
                key: format!("problem:{}:{}", failure.cause.signal, failure.cause.locus),
                call: failure.call,
                command: failure.command.clone(),
                line: failure.cause.line.clone(),
                goal: failure.goal(),
                cost: transcript.findings.cost_share(failure),
            }));
        }
        // A session whose detail was evicted would count only when it failed.
        let mut sessions: Vec<_> =
            sessions.into_values().filter(|session| !session.goals.is_empty()).collect();
        sessions.sort_by_key(|session| session.started);
        sessions
    }
}
