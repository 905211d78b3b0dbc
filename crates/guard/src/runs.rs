//! Which steps of a line count as a run of a command that must pass.

use smem_shell::{Answer, Arguments, Role};

use super::changes::from_top;
use super::command::Wanted;
use super::judge::Judge;
use super::need::What;
use super::spec::{Need, Shape};

/// The long names of flags with which a program checks nothing, or passes whatever it finds.
const IDLE_FLAGS: [&str; 10] = [
    "--help",
    "-help",
    "--version",
    "--dry-run",
    "--collect-only",
    "--list",
    "-list",
    "--no-run",
    "--ignore-errors",
    "--exit-zero",
];

impl Judge<'_> {
    /// Whether a step is one of the need's commands, or is started by one.
    pub(super) fn is_part_of_need(&self, need: &Need, place: usize) -> bool {
        let line = &self.scene.line;
        let mut around = std::iter::successors(Some(place), |place| line.steps[*place].wrapper);
        around.any(|place| {
            need.passed
                .iter()
                .any(|command| command.is_command(&Wanted::of(command), line, place) == Answer::Yes)
        })
    }

    /// Whether a step has a flag that keeps it from checking, and that the need's command has not.
    fn is_idle(&self, command: &Shape, wanted: &Wanted, place: usize) -> bool {
        let steps = &self.scene.line.steps;
        let is_inside =
            |at: &usize| std::iter::successors(Some(*at), |at| steps[*at].wrapper).any(|at| at == place);
        let has = |flag: &&str| {
            let is_given = |at: usize| {
                steps[at].arguments.has_any(&[flag]) || steps[at].words.iter().any(|word| word.text == *flag)
            };
            (place..steps.len()).filter(is_inside).any(is_given)
        };
        // With a value, or in the data, `-h` means something else.
        let asks_for_help = steps[place].arguments.spellings("-h").is_empty()
            && steps[place].words.last().is_some_and(|word| word.text == "-h");
        let mut flags = IDLE_FLAGS.into_iter().filter(has).chain(asks_for_help.then_some("-h"));
        flags.any(|flag| {
            !wanted.arguments.has_any(&[flag])
                && !command.command.iter().chain(&command.with).any(|word| word == flag)
        })
    }

    /// Whether a flag such as `make -C` sends a step to a folder of which the guard says nothing.
    fn is_sent_elsewhere(&self, need: &Need, wanted: &Wanted, place: usize) -> bool {
        let step = &self.scene.line.steps[place];
        let is_sent = |arguments: &Arguments| arguments.with_role(Role::Folder).next().is_some();
        if !is_sent(&step.arguments) || is_sent(&wanted.arguments) {
            return false;
        }
        let folder =
            step.works_in.as_ref().and_then(|folder| from_top(folder, self.checkout, self.scene.world));
        let Some(folder) = folder.filter(|folder| !folder.is_empty()) else { return false };
        let folder = format!("{}/", folder.trim_end_matches('/'));
        let is_named = |lines: &Vec<String>| {
            self.lists(lines, &folder)
                || lines.iter().any(|line| line.trim_start_matches('/').starts_with(&folder))
        };
        !self.limits().chain([&need.when_changed]).any(is_named)
    }

    /// The places of the steps that run a command here, after the last edit among the steps before `end`.
    pub(super) fn runs(&self, need: &Need, command: &Shape, end: usize) -> Vec<usize> {
        let edits =
            self.edits_of_call().filter(|change| self.of_change(need, change).contains(&What::Edited));
        let start = edits.filter_map(|change| change.step).filter(|place| *place < end).max().unwrap_or(0);
        let wanted = Wanted::of(command);
        let is_run = |place: &usize| {
            command.is_command(&wanted, &self.scene.line, *place) == Answer::Yes
                && self.works_here(*place) != Answer::No
                && !self.is_idle(command, &wanted, *place)
                && !self.is_sent_elsewhere(need, &wanted, *place)
        };
        (start..end).filter(is_run).collect()
    }
}
