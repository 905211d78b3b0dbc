//! A transcript's steps, each parsed and diagnosed once.

use std::collections::HashSet;

use smem_base::Agent;
use smem_base::text::file_name;
use smem_sessions::{Digest, Kind, Outcome, Step};
use smem_shell::excerpt::Standing;
use smem_shell::{Invocation, Script};

use super::blame::shapes;
use super::call::FinishedCall;
use super::diagnosis::Diagnosis;
use super::marks::{Mark, Marks};
use super::rules::Rules;
use super::vocabulary::faults;

/// The most shapes, and the most lines, that one transcript records as passing.
const MAX_MARKS: usize = 400;

pub(super) struct Timeline<'a> {
    pub steps: &'a [Step],
    /// The folder in which the session began.
    home: &'a str,
    /// The shell keeps its folder between calls, and the transcript never says so.
    moves_unseen: bool,
    pub calls: Vec<FinishedCall<'a>>,
    pub diagnoses: Vec<Diagnosis>,
    /// The lines of calls that surely passed.
    pub usual: HashSet<Mark>,
}

/// The command line of each step that ran one.
pub(super) fn scripts(steps: &[Step]) -> Vec<Script> {
    let parse = |step: &Step| (step.kind == Kind::Shell && has_run(step)).then(|| Script::parse(&step.input));
    steps.iter().map(|step| parse(step).unwrap_or_default()).collect()
}

fn has_run(step: &Step) -> bool {
    matches!(step.outcome, Outcome::Ok | Outcome::Failed | Outcome::Unknown)
}

impl<'a> Timeline<'a> {
    pub fn new(digest: &'a Digest, scripts: &'a [Script], rules: &Rules) -> Self {
        let steps = &digest.detail.steps;
        let calls: Vec<_> =
            steps.iter().zip(scripts).map(|(step, script)| FinishedCall::new(step, script)).collect();
        let passed = calls.iter().filter(|call| call.standing == Standing::Passed);
        let usual = passed.flat_map(FinishedCall::lines).map(Mark::of_line).collect();
        let diagnose = |call: &FinishedCall| {
            if has_run(call.step) { call.diagnose(rules, &usual) } else { Diagnosis::default() }
        };
        Self {
            steps,
            home: digest.summary.project.origin.cwd.as_deref().unwrap_or_default(),
            moves_unseen: digest.summary.flavor == Agent::Claude
                && steps.iter().all(|step| step.dir.is_none()),
            diagnoses: calls.iter().map(diagnose).collect(),
            calls,
            usual,
        }
    }

    pub fn runs(&self, at: usize) -> &'a [Invocation] {
        &self.calls[at].script.invocations
    }

    /// The steps after `at` that ran.
    pub fn later(&self, at: usize) -> impl Iterator<Item = usize> + Clone {
        (at + 1..self.steps.len()).filter(|at| has_run(&self.steps[*at]))
    }

    /// The shapes of the commands that passed, and the lines of theirs that look like faults.
    pub fn passed(&self) -> Marks {
        let (mut of_calls, mut of_lines) = (HashSet::new(), HashSet::new());
        for (call, diagnosis) in self.calls.iter().zip(&self.diagnoses).filter(|(call, _)| has_run(call.step))
        {
            let step = call.step;
            if step.kind == Kind::Other && step.outcome == Outcome::Ok && !step.input.contains([' ', '/']) {
                of_calls.insert(Mark::of_shape(&step.tool, &step.input));
            }
            if !diagnosis.failed && of_calls.len() < MAX_MARKS {
                of_calls.extend(call.script.invocations.iter().filter(|run| !run.may_fail).flat_map(shapes));
            }
            if call.standing == Standing::Passed && of_lines.len() < MAX_MARKS {
                of_lines.extend(call.lines().filter(|line| faults(line).next().is_some()).map(Mark::of_line));
            }
        }
        of_calls.into_iter().chain(of_lines).collect()
    }

    /// Text with the paths in it made relative to where a step ran.
    pub fn relative(&self, at: usize, text: &str) -> String {
        let moved =
            self.runs(at).first().and_then(|run| run.dir.as_deref()).filter(|dir| dir.starts_with('/'));
        let bases = moved.into_iter().chain(self.steps[at].dir.as_deref()).chain([self.home]);
        bases
            .filter(|base| base.len() > 1)
            .fold(text.to_owned(), |text, base| text.replace(&format!("{base}/"), ""))
    }

    /// Where a command ran, from the folder in which the session began.
    pub fn directory(&self, at: usize, run: &Invocation) -> String {
        let is_absolute = |path: &str| path.starts_with(['/', '~']) || path.get(1..2) == Some(":");
        let earlier = (0..at).rev().filter(|_| self.moves_unseen && run.dir.is_none());
        let carried = earlier.take(40).find_map(|at| self.runs(at).last()?.dir.as_deref());
        let carried = carried.filter(|dir| !is_absolute(dir) || dir.starts_with(self.home));
        let base = self.steps[at].dir.as_deref().unwrap_or(self.home);
        let path = match run.dir.as_deref().or(carried) {
            Some(target) if is_absolute(target) => target.to_owned(),
            target => format!("{base}/{}", target.unwrap_or_default()),
        };
        let inside =
            path.strip_prefix(self.home).filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\']));
        let mut parts = Vec::new();
        for part in inside
            .unwrap_or_else(|| file_name(&path))
            .split(['/', '\\'])
            .filter(|part| !["", "."].contains(part))
        {
            if part != ".." || parts.pop().is_none() {
                parts.push(part);
            }
        }
        if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
    }
}
