//! What one transcript contributes as evidence. It is stored as JSON and outlives the digest's
//! detail, so a new field needs a default.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use smem_base::is_default;
use smem_base::text::clip;
use smem_base::time::Millis;
use smem_ledger::ChangeKind;
use smem_sessions::{CallId, Digest, Kind, Outcome, Step};

use super::cause::Cause;
use super::change::Change;
use super::marks::Marks;
use super::recovery::Recovery;
use super::rules::Rules;
use super::timeline::{Timeline, scripts};

/// The signal of the rules about where a command runs, and the rule for a shell that has moved.
const FOLDER_SIGNAL: &str = "directory";
pub(super) const WRONG_FOLDER: &str = "relative-cd";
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
pub(crate) struct Failure {
    pub call: CallId,
    pub at: Millis,
    pub command: String,
    pub cause: Cause,
    /// Tokens spent up to the next attempt, or else on the reply to the failure.
    pub cost: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub recovery: Option<Recovery>,
    /// What the next attempt changed, if the cause was still there.
    #[serde(skip_serializing_if = "is_default")]
    pub in_vain: Vec<Change>,
    /// For a teammate's failure, whose command is not known.
    #[serde(skip)]
    pub pooled_goal: Option<Goal>,
}

/// How a transcript went as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Course {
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
pub(crate) struct Findings {
    #[serde(skip_serializing_if = "is_default")]
    pub failures: Vec<Failure>,
    pub course: Course,
    /// The shapes of calls that passed.
    #[serde(skip_serializing_if = "is_default")]
    pub passed: Marks,
    /// It is a smoke test, and no evidence.
    #[serde(skip_serializing_if = "is_default")]
    pub is_trial: bool,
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

/// The failures of one step: one for each of its causes.
fn failures(timeline: &Timeline, at: usize) -> Vec<Failure> {
    let (step, diagnosis) = (&timeline.steps[at], &timeline.diagnoses[at]);
    let failure = |cause: &Cause| {
        let attempt = timeline.next_attempt(at, cause);
        let next = timeline.steps.get(attempt.as_ref().map_or(at + 1, |attempt| attempt.step));
        let (cleared, in_vain): (Vec<_>, Vec<_>) =
            attempt.into_iter().partition(|attempt| attempt.is_cleared);
        let in_vain = in_vain.into_iter().filter(|attempt| !attempt.recovery.after_edits);
        Failure {
            call: step.call,
            at: step.at,
            command: described(step),
            cause: cause.clone(),
            cost: next.map_or(0, |next| next.tokens.saturating_sub(step.tokens)),
            recovery: cleared.into_iter().map(|attempt| attempt.recovery).next(),
            in_vain: in_vain
                .flat_map(|attempt| attempt.recovery.changes)
                .map(|change| change.spelled(String::new()))
                .collect(),
            pooled_goal: None,
        }
    };
    let mut failures: Vec<_> = diagnosis.causes.iter().map(failure).collect();
    // Whatever such calls print, they have one root.
    if let Some(misplaced) = failures.iter().position(|failure| timeline.is_misplaced(at, failure)) {
        let mut failure = failures.swap_remove(misplaced);
        let cause = &mut failure.cause;
        (cause.signal, cause.locus, cause.rule) =
            (FOLDER_SIGNAL.into(), WRONG_FOLDER.into(), Some(WRONG_FOLDER.into()));
        return vec![failure];
    }
    failures
}

impl Timeline<'_> {
    /// Whether a command failed because an earlier call had left the shell in another folder.
    fn is_misplaced(&self, at: usize, Failure { cause, recovery, .. }: &Failure) -> bool {
        let passed_at_home = recovery.as_ref().is_some_and(|recovery| {
            !recovery.after_edits && recovery.changes == [Change::new(ChangeKind::Directory, "", ".")]
        });
        (passed_at_home || cause.signal == FOLDER_SIGNAL) && self.shell_folder(at) != "."
    }
}

fn described(step: &Step) -> String {
    clip(&step.call_line(), 240).into_owned()
}

impl Findings {
    pub(super) fn of(digest: &Digest, rules: &Rules) -> Self {
        let mut findings = Self { is_trial: is_smoke_test(digest), ..Self::default() };
        if digest.summary.automatic || findings.is_trial {
            return findings;
        }
        let steps = &digest.detail.steps;
        let scripts = scripts(steps);
        let timeline = Timeline::new(digest, &scripts, rules);
        let mut unchanged: HashMap<&str, usize> = HashMap::new();
        for (at, step) in steps.iter().enumerate() {
            if step.kind == Kind::Edit && step.outcome == Outcome::Ok {
                unchanged.clear();
            }
            findings.failures.extend(failures(&timeline, at));
            if timeline.diagnoses[at].failed {
                findings.course.failed += 1;
                let tries = unchanged.entry(&step.input).and_modify(|tries| *tries += 1).or_insert(1);
                if *tries == STORM && step.kind == Kind::Shell {
                    findings.course.storm =
                        timeline.runs(at).iter().find(|run| !run.is_viewer()).map(|run| run.goal());
                }
            }
        }
        findings.passed = timeline.passed();
        findings.course.steps = steps.len();
        findings.course.abandoned =
            digest.detail.ends_interrupted || timeline.diagnoses.last().is_some_and(|last| last.failed);
        findings
    }

    /// The likeliest cause of each failed call, and every cause that a rule or a tag names.
    pub fn sure_failures(&self) -> impl Iterator<Item = &Failure> {
        let calls = self.failures.chunk_by(|a, b| a.call == b.call);
        calls
            .flat_map(|all| {
                all.iter().enumerate().filter(|(at, failure)| *at == 0 || failure.cause.is_named())
            })
            .map(|(_, failure)| failure)
    }

    /// One of its failures' part of what the call cost. Several rules often fail in one run, while
    /// the lines that no rule knows are rival accounts of one fault.
    pub fn cost_share(&self, failure: &Failure) -> u64 {
        // Those of one call stand side by side.
        let (before, after) = self.failures.split_at(self.failures.element_offset(failure).unwrap_or(0));
        let is_sibling = |other: &&Failure| other.call == failure.call;
        let siblings = before.iter().rev().take_while(is_sibling).chain(after.iter().take_while(is_sibling));
        failure.cost / siblings.filter(|other| other.cause.is_named()).count().max(1) as u64
    }

    /// Keeps what `earlier` found in calls that `digest` no longer details.
    pub fn carry_over(&mut self, earlier: Findings, digest: &Digest) {
        let detailed: HashSet<_> = digest.detail.steps.iter().map(|step| step.call).collect();
        self.failures
            .extend(earlier.failures.into_iter().filter(|failure| !detailed.contains(&failure.call)));
        if earlier.course.steps > self.course.steps {
            (self.course, self.passed) = (earlier.course, self.passed.join(&earlier.passed));
        }
    }
}
