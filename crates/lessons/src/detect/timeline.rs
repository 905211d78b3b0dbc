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

/// The most shapes that one transcript records as passing.
const MAX_MARKS: usize = 400;

pub(super) struct Timeline<'a> {
    pub steps: &'a [Step],
    /// The folder in which the session began.
    home: &'a str,
    /// For each step, where an earlier `cd` has left the shell, if the transcript never says so itself.
    carried: Vec<Option<&'a str>>,
    pub calls: Vec<FinishedCall<'a>>,
    pub diagnoses: Vec<Diagnosis>,
}

/// The command line of each step that ran one.
pub(super) fn scripts(steps: &[Step]) -> Vec<Script> {
    let parse = |step: &Step| (step.kind == Kind::Shell && has_run(step)).then(|| Script::parse(&step.input));
    steps.iter().map(|step| parse(step).unwrap_or_default()).collect()
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~']) || path.get(1..2) == Some(":")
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
        let home = digest.summary.project.origin.cwd.as_deref().unwrap_or_default();
        let moves_unseen =
            digest.summary.flavor == Agent::Claude && steps.iter().all(|step| step.dir.is_none());
        let (mut carried, mut folder) = (Vec::new(), None);
        for script in scripts {
            carried.push(folder);
            let target =
                script.invocations.last().and_then(|run| run.dir.as_deref()).filter(|_| moves_unseen);
            // Claude Code brings a shell back that has left the project.
            folder = target.or(folder).filter(|dir| !is_absolute(dir) || dir.starts_with(home));
        }
        Self { steps, home, carried, diagnoses: calls.iter().map(diagnose).collect(), calls }
    }

    pub fn runs(&self, at: usize) -> &'a [Invocation] {
        &self.calls[at].script.invocations
    }

    /// The steps after `at` that ran.
    pub fn later(&self, at: usize) -> impl Iterator<Item = usize> + Clone {
        (at + 1..self.steps.len()).filter(|at| has_run(&self.steps[*at]))
    }

    /// The shapes of the calls that passed.
    pub fn passed(&self) -> Marks {
        let mut of_calls = HashSet::new();
        for (call, diagnosis) in self.calls.iter().zip(&self.diagnoses).filter(|(call, _)| has_run(call.step))
        {
            let step = call.step;
            if step.kind == Kind::Other && step.outcome == Outcome::Ok && !step.input.contains([' ', '/']) {
                of_calls.insert(Mark::of_shape(&step.tool, &step.input));
            }
            if !diagnosis.failed && of_calls.len() < MAX_MARKS {
                of_calls.extend(call.script.invocations.iter().filter(|run| !run.may_fail).flat_map(shapes));
            }
        }
        of_calls.into_iter().collect()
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

    /// Where the shell stood when a call began, from the folder in which the session began.
    pub fn shell_folder(&self, at: usize) -> String {
        self.path_from_home(at, self.carried[at])
    }

    /// The same for where one of its commands ran.
    pub fn directory(&self, at: usize, run: &Invocation) -> String {
        self.path_from_home(at, run.dir.as_deref().or(self.carried[at]))
    }

    fn path_from_home(&self, at: usize, moved_to: Option<&str>) -> String {
        let base = self.steps[at].dir.as_deref().unwrap_or(self.home);
        let path = match moved_to {
            Some(target) if is_absolute(target) => target.to_owned(),
            target => format!("{base}/{}", target.unwrap_or_default()),
        };
        let inside =
            path.strip_prefix(self.home).filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\']));
        let mut parts = Vec::new();
        let named = inside.unwrap_or_else(|| file_name(&path)).split(['/', '\\']);
        for part in named.filter(|part| !["", "."].contains(part)) {
            if part != ".." || parts.pop().is_none() {
                parts.push(part);
            }
        }
        if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
    }
}
