//! The model's steps against the programs that really ran.

use smem_deliver::Live;
use smem_shell::{Answer, Dialect, Disk, Line, Statuses, Step};

use crate::generator::{self, SHOWS};
use crate::likeness::{Likeness, likeness};
use crate::sandbox::{Run, STAND_INS, Sandbox};

/// A model that always said "unknown" would never be wrong. The lines are far harder than an agent's.
const LEAST_EXACT_SHARE: f64 = 0.65;
/// With one of these a line may skip a step that hangs on no test.
const CUTS: &[&str] =
    &["fail", "false", "exit", "exec ", "! ", "break", "return", "[ ", "((", "popd", "pushd >", "command cd"];

struct Comparison<'a> {
    line: &'a Line,
    run: &'a Run,
    disk: &'a dyn Disk,
}

fn is_stand_in(step: &Step) -> bool {
    STAND_INS.contains(&&*step.arguments.program)
}

fn shown(step: &Step) -> String {
    format!("{:?} in {:?}", Vec::from_iter(step.words.iter().map(|word| &word.text)), step.works_in)
}

impl Comparison<'_> {
    fn has_run(&self, step: &Step) -> bool {
        self.run.records.iter().any(|record| likeness(step, record, self.disk) != Likeness::Differs)
    }

    /// Each step that is said to have passed has run, and is not one that fails.
    fn check_statuses(&self, statuses: &Statuses) -> Result<(), String> {
        let steps = self.line.steps.iter().enumerate();
        let mut passed =
            steps.filter(|(at, step)| is_stand_in(step) && statuses.has_passed(*at) == Answer::Yes);
        match passed.find(|(_, step)| step.arguments.program == "fail" || !self.has_run(step)) {
            Some((_, step)) => Err(format!("has not passed: {}", shown(step))),
            None => Ok(()),
        }
    }

    /// Each record has a step. The answer is how well the worst of them is described.
    fn check_records(&self) -> Result<Likeness, String> {
        let mut worst = Likeness::Exact;
        for record in &self.run.records {
            let steps = self.line.steps.iter().map(|step| (likeness(step, record, self.disk), step));
            let fitting = Vec::from_iter(steps.filter(|(likeness, _)| *likeness != Likeness::Differs));
            let Some(best) = fitting.iter().map(|(likeness, _)| *likeness).max() else {
                let near = self
                    .line
                    .steps
                    .iter()
                    .filter(|step| step.words.get(1).map(|word| &word.text) == record.words.get(1));
                return Err(format!(
                    "no step for {record:?}\n  but {}",
                    Vec::from_iter(near.map(shown)).join(", ")
                ));
            };
            worst = worst.min(best);
            // In a loop there is no telling which of several steps it was, and one that is right is enough.
            let mut checks =
                Vec::from_iter(fitting.iter().map(|(_, step)| self.check_statuses(&step.statuses)));
            checks.sort();
            checks.remove(0).map_err(|fault| format!("before {:?}, {fault}", record.words))?;
        }
        Ok(worst)
    }

    fn check(&self, text: &str) -> Result<Likeness, String> {
        if !self.line.is_parsed {
            return Ok(Likeness::Fits);
        }
        let worst = self.check_records()?;
        // zsh gives up a line at a glob that matches nothing, which the model leaves to a guard.
        if self.run.errors.is_empty() {
            self.check_statuses(if self.run.has_passed {
                &self.line.if_passed
            } else {
                &self.line.if_failed
            })?;
        }
        let is_smooth = self.run.errors.is_empty() && !CUTS.iter().any(|cut| text.contains(cut));
        let mut certain =
            self.line.steps.iter().filter(|step| is_smooth && is_stand_in(step) && !step.is_conditional);
        match certain.find(|step| !self.has_run(step)) {
            Some(step) => Err(format!("is certain, and did not run: {}", shown(step))),
            None => Ok(worst),
        }
    }
}

fn compare(shell: &str) {
    let sandbox = Sandbox::new();
    let mut faults = Vec::new();
    let (mut exact, mut all) = (0, 0);
    for seed in crate::seeds(0..300) {
        let text = generator::line(seed, SHOWS);
        let run = sandbox.run(shell, &text, &sandbox.top());
        let disk = Live::at(&sandbox.top(), &sandbox.environment);
        let line = Line::read(&text, &sandbox.top(), Dialect::of(shell), &disk);
        match (Comparison { line: &line, run: &run, disk: &disk }).check(&text) {
            Ok(_) if run.records.is_empty() => continue,
            Ok(likeness) => exact += u32::from(likeness == Likeness::Exact),
            Err(fault) => faults.push(format!("{seed}: {text}\n  {fault}\n  {:?}", run.errors)),
        }
        all += 1;
    }
    println!("{shell}: {exact} of {all} lines that ran a stand-in are known exactly");
    crate::assert_none(faults);
    assert!(f64::from(exact) >= LEAST_EXACT_SHARE * f64::from(all));
}

#[test]
fn the_steps_are_what_bash_runs() {
    compare("bash");
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn the_steps_are_what_zsh_runs() {
    compare("zsh");
}
