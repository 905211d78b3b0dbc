//! The stored sessions as learning reads them: within the scope, and as far as the privacy switches allow today.

use std::collections::HashMap;

use anyhow::Result;
use smem_base::time::Millis;
use smem_sessions::{
    CallId, Digest, Kind, Locator, Outcome, Scope, Speaker, Step, Store, Summary, session_of_each,
};
use smem_shell::{Invocation, Script};

use crate::detect::{Failure, Findings};

/// How many steps after a failure may still be the answer to it.
const REACH: usize = 30;

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub store: &'a Store,
    pub scope: &'a Scope,
    pub locator: &'a Locator,
}

/// One transcript, with what the detector found in it.
pub(super) struct Transcript<'a> {
    /// The session that it counts towards.
    pub session: &'a str,
    pub digest: &'a Digest,
    findings: Findings,
    places: HashMap<CallId, usize>,
    since: Millis,
}

/// A call that failed.
pub(super) struct FailedCall<'a> {
    /// One for each of its possible causes, the likeliest first.
    pub failures: &'a [Failure],
    /// `None` if the store's budget has taken the session's calls.
    pub step: Option<&'a Step>,
    /// The steps that followed it.
    pub later: &'a [Step],
    /// The agent's next message, if it came before the job was done again.
    pub said_next: Option<&'a str>,
}

impl Sources<'_> {
    /// What `map` makes of each transcript that is work, with its summary and its session, the oldest first.
    pub(super) fn map<T: Send>(
        &self,
        map: impl Fn(&Transcript) -> T + Sync,
    ) -> Result<Vec<(Summary, String, T)>> {
        let summaries = self.store.summaries_with_notes(|summary| self.scope.takes(summary))?;
        let sessions: HashMap<_, _> =
            summaries.iter().map(Summary::key).zip(session_of_each(summaries.iter())).collect();
        let since = self.scope.since.unwrap_or(Millis::MIN);
        let one = |digest: &Digest, findings: &str| {
            let findings: Findings = serde_json::from_str(findings).unwrap_or_default();
            let session = sessions.get(&digest.summary.key()).filter(|_| !findings.is_trial)?;
            let places = digest.detail.steps.iter().enumerate().map(|(at, step)| (step.call, at)).collect();
            let mapped = map(&Transcript { session, digest, findings, places, since });
            Some((digest.summary.clone(), session.clone(), mapped))
        };
        let all = self.store.map_allowed_digests(|summary| self.scope.takes(summary), self.locator, one)?;
        let mut all: Vec<_> = all.into_iter().flatten().collect();
        all.sort_by(|(a, ..), (b, ..)| (a.started, &a.id).cmp(&(b.started, &b.id)));
        Ok(all)
    }
}

impl Transcript<'_> {
    pub fn messages(&self) -> impl Iterator<Item = &smem_sessions::Said> {
        self.digest.prose.iter().filter(|said| said.at >= self.since)
    }

    pub fn failed_calls(&self) -> impl Iterator<Item = FailedCall<'_>> {
        let steps = &self.digest.detail.steps;
        let calls = self.findings.failures.chunk_by(|a, b| a.call == b.call);
        calls.filter(|failures| failures[0].at >= self.since).map(move |failures| {
            let place = self.places.get(&failures[0].call).copied();
            let later = place.map_or(&[][..], |at| &steps[at + 1..steps.len().min(at + 1 + REACH)]);
            let next = place.and_then(|at| {
                self.digest.prose.iter().find(|said| said.after > at).filter(|said| said.after <= at + 3)
            });
            let said_next = next.filter(|said| said.by == Speaker::Agent).map(|said| &*said.text);
            FailedCall { failures, step: place.map(|at| &steps[at]), later, said_next }
        })
    }

    /// Whether a step ran, and nothing shows that it failed.
    pub fn is_sound(&self, step: &Step) -> bool {
        matches!(step.outcome, Outcome::Ok | Outcome::Unknown)
            && !self.findings.failures.iter().any(|failure| failure.call == step.call)
    }
}

impl FailedCall<'_> {
    pub fn first(&self) -> &Failure {
        &self.failures[0]
    }

    pub fn command(&self) -> String {
        self.step.map_or_else(|| self.first().command.clone(), Step::call_line)
    }

    pub fn lines(&self) -> Vec<&str> {
        match self.step.filter(|step| !step.output.is_empty()) {
            Some(step) => step.output.lines().collect(),
            None => self.failures.iter().map(|failure| &*failure.cause.line).collect(),
        }
    }

    /// Whether a later step has the same goal.
    pub fn is_retried_by(&self, step: &Step) -> bool {
        let goal = self.first().cause.value("command");
        match step.kind {
            // One search is no retry of another.
            Kind::Shell => {
                let is_again = |run: &Invocation| !run.is_viewer() && run.goal() == goal;
                goal.split(' ').all(|word| step.input.contains(word))
                    && Script::parse(&step.input).invocations.iter().any(is_again)
            }
            _ => step.tool == goal,
        }
    }
}
