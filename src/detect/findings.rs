//! What one transcript contributes as evidence. It is stored as JSON and outlives the digest's
//! detail, so a new field needs a default.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::recovery::{Recovery, Timeline};
use super::rules::Rules;
use crate::base::text::clip;
use crate::base::time::Millis;
use crate::capture::{CallId, Digest, Kind, Outcome, is_default};

/// The same command failing this often with no edit between is a retry storm.
const STORM: usize = 3;
/// Requests that only check that an agent or a hook is alive.
#[rustfmt::skip]
const SMOKE_TESTS: &[&str] = &[
    "say hello", "say hi", "say ok", "reply with", "respond with", "just say", "just reply", "this is a test", "this is just a test",
    "are you there", "are you working",
];

/// A command's goal, such as `go test`, as a number that can be shared without showing it.
pub type Goal = u32;

pub(super) fn goal(text: &str) -> Goal {
    CallId::of(&[text]).0 as Goal
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Failure {
    pub call: CallId,
    pub at: Millis,
    pub command: String,
    pub cause: Cause,
    /// Tokens spent up to the next attempt, or else on the reply to the failure.
    pub cost: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub recovery: Option<Recovery>,
    /// For a teammate's failure, whose command is not known.
    #[serde(skip)]
    pub pooled_goal: Option<Goal>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Correction {
    pub call: CallId,
    pub at: Millis,
    /// What the agent was doing.
    pub command: String,
    pub text: String,
}

/// How a transcript went as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Course {
    pub steps: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: usize,
    /// The goal that was retried unchanged.
    #[serde(skip_serializing_if = "is_default")]
    pub storm: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub abandoned: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Findings {
    #[serde(skip_serializing_if = "is_default")]
    pub failures: Vec<Failure>,
    #[serde(skip_serializing_if = "is_default")]
    pub corrections: Vec<Correction>,
    pub course: Course,
    /// For a teammate's session, the commands that it ran.
    #[serde(skip)]
    pub pooled: Option<std::collections::BTreeSet<Goal>>,
}

impl Failure {
    pub(super) fn goal(&self) -> Goal {
        self.pooled_goal.unwrap_or_else(|| {
            goal(
                self.cause
                    .values
                    .get("command")
                    .map_or(self.command.split(' ').next().unwrap_or_default(), |goal| goal),
            )
        })
    }
}

fn is_smoke_test(digest: &Digest) -> bool {
    let prompt = digest.detail.first_prompt.to_lowercase();
    let prompt = prompt.trim_matches(|c: char| !c.is_alphanumeric());
    let greets = ["hi", "hello", "ping", "test", "testing", "hello world"].contains(&prompt);
    let probes = SMOKE_TESTS.iter().any(|start| prompt.starts_with(start))
        || prompt.starts_with("smoke test")
        || prompt.contains("is a smoke test");
    (greets || probes) && digest.summary.prompts <= 1 && digest.detail.steps.len() <= 5
}

impl Findings {
    pub fn of(digest: &Digest, rules: &Rules) -> Self {
        let mut findings = Self::default();
        if digest.summary.automatic || is_smoke_test(digest) {
            return findings;
        }
        let steps = &digest.detail.steps;
        let timeline =
            Timeline::new(steps, digest.summary.project.origin.cwd.as_deref().unwrap_or_default(), rules);
        let mut unchanged: HashMap<&str, usize> = HashMap::new();
        for (at, step) in steps.iter().enumerate() {
            if step.kind == Kind::Edit && step.outcome == Outcome::Ok {
                unchanged.clear();
            }
            if !timeline.diagnosis(at).failed {
                continue;
            }
            findings.course.failed += 1;
            let tries = unchanged.entry(&step.input).and_modify(|tries| *tries += 1).or_insert(1);
            if *tries == STORM && step.kind == Kind::Shell {
                findings.course.storm =
                    timeline.script(at).iter().find(|run| !run.is_viewer()).map(|run| run.goal());
            }
            let command = if step.kind == Kind::Shell {
                step.input.clone()
            } else {
                format!("{} {}", step.tool, step.input)
            };
            for cause in &timeline.diagnosis(at).causes {
                let (next, recovery) = timeline.next_attempt(at, cause).unwrap_or((at + 1, None));
                let cost = steps.get(next).map_or(0, |next| next.tokens.saturating_sub(step.tokens));
                let command = clip(command.trim(), 240).into_owned();
                findings.failures.push(Failure {
                    call: step.call,
                    at: step.at,
                    command,
                    cause: cause.clone(),
                    cost,
                    recovery,
                    pooled_goal: None,
                });
            }
        }
        findings.course.steps = steps.len();
        findings.course.abandoned = digest.detail.ends_interrupted
            || steps.len().checked_sub(1).is_some_and(|last| timeline.diagnosis(last).failed);
        let by_call: HashMap<_, _> = steps
            .iter()
            .rev()
            .filter(|_| !digest.detail.remarks.is_empty())
            .map(|step| (step.call, step))
            .collect();
        for remark in &digest.detail.remarks {
            let stopped = by_call.get(&remark.call);
            let command = stopped
                .map(|step| clip(format!("{} {}", step.tool, step.input).trim(), 240).into_owned())
                .unwrap_or_default();
            findings.corrections.push(Correction {
                call: remark.call,
                at: remark.at,
                command,
                text: remark.text.clone(),
            });
        }
        findings
    }

    /// One of its failures' part of what the call cost. Several rules often fail in one run.
    pub fn cost_share(&self, failure: &Failure) -> u64 {
        // Those of one call stand side by side.
        let (before, after) = self.failures.split_at(self.failures.element_offset(failure).unwrap_or(0));
        let is_sibling = |other: &&Failure| other.call == failure.call;
        failure.cost
            / (before.iter().rev().take_while(is_sibling).count()
                + after.iter().take_while(is_sibling).count())
            .max(1) as u64
    }

    /// Keeps what `earlier` found in calls that `digest` no longer details.
    pub fn carry_over(&mut self, earlier: Findings, digest: &Digest) {
        let detailed: HashSet<_> = digest.detail.steps.iter().map(|step| step.call).collect();
        self.failures
            .extend(earlier.failures.into_iter().filter(|failure| !detailed.contains(&failure.call)));
        let known: HashSet<_> = self.corrections.iter().map(|new| (new.call, &*new.text)).collect();
        let lost: Vec<_> =
            earlier.corrections.into_iter().filter(|old| !known.contains(&(old.call, &old.text))).collect();
        self.corrections.extend(lost);
        if earlier.course.steps > self.course.steps {
            self.course = earlier.course;
        }
    }
}
