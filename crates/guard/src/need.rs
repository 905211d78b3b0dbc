//! Guards that wait for something: a command that must have passed, or a file that must change too.
//!
//! Each call gives a few [facts](What). They hold no command and no path but the rule's own.

use serde::{Deserialize, Serialize};
use smem_base::time::Millis;
use smem_shell::{Answer, Statuses};

use super::changes::Change;
use super::command::Wanted;
use super::judge::Judge;
use super::spec::{Need, Shape};
use super::world::Changed;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum What {
    /// The session started a program that may write. Files that changed before the first are not its work.
    Called,
    /// It edited a file whose edits count.
    Edited,
    /// It edited a file that one of the need's paths names.
    Changed(String),
    /// Whether one of the need's commands passed, if the whole line did and if it did not.
    Ran {
        command: String,
        if_passed: Answer,
        if_failed: Answer,
    },
    Committed,
    /// A turn ended, though the agent had been asked for more.
    Excused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub at: Millis,
    pub what: What,
    /// What the status of its call was, if that is known.
    pub failed: Option<bool>,
}

impl Fact {
    fn has_passed(&self, wanted: &str) -> Option<Answer> {
        let What::Ran { command, if_passed, if_failed } = &self.what else { return None };
        (command == wanted).then_some(match self.failed {
            Some(false) => *if_passed,
            Some(true) => *if_failed,
            None if if_passed == if_failed => *if_passed,
            None => Answer::Unknown,
        })
    }
}

/// What a need still lacks, in words for the agent.
pub(super) struct Lack {
    pub answer: Answer,
    pub words: String,
}

impl Judge<'_> {
    fn of_change(&self, need: &Need, change: &Change) -> Vec<What> {
        let is_here = change.names.iter().any(|name| name.checkout == *self.checkout);
        let is_named =
            need.when_changed.is_empty() || self.is_among(&need.when_changed, change) == Answer::Yes;
        let counts = is_here && is_named && self.is_within_limits(change) == Answer::Yes;
        let partners = need.changed.iter().filter(|path| self.is_among(&[path], change) == Answer::Yes);
        counts.then_some(What::Edited).into_iter().chain(partners.cloned().map(What::Changed)).collect()
    }

    fn of_changed(&self, need: &Need, Changed { path, at }: &Changed) -> Vec<Fact> {
        let counts = self
            .limits()
            .chain([&need.when_changed])
            .all(|lines| lines.is_empty() || self.lists(lines, path));
        let partners = need.changed.iter().filter(|partner| self.lists(&[partner], path));
        let all = counts.then_some(What::Edited).into_iter().chain(partners.cloned().map(What::Changed));
        all.map(|what| Fact { at: *at, what, failed: None }).collect()
    }

    /// The places of the steps that run a command here, after the last edit among the steps before `end`.
    fn runs(&self, need: &Need, command: &Shape, end: usize) -> Vec<usize> {
        let edits =
            self.scene.changes.iter().filter(|change| self.of_change(need, change).contains(&What::Edited));
        let start = edits.filter_map(|change| change.step).filter(|place| *place < end).max().unwrap_or(0);
        let wanted = Wanted::of(command);
        let is_run = |place: &usize| {
            command.is_command(&wanted, &self.scene.line, *place) == Answer::Yes
                && self.works_here(*place) != Answer::No
        };
        (start..end).filter(is_run).collect()
    }

    fn is_commit(&self, place: usize) -> bool {
        self.scene.line.steps[place].arguments.is(&["git", "commit"]) && self.works_here(place) == Answer::Yes
    }

    /// What a call adds to the record: its edits before it runs, and its commands afterwards.
    pub fn facts(&self, need: &Need) -> Vec<What> {
        let line = &self.scene.line;
        let Some(outcome) = self.scene.call.outcome else {
            let of_edits = self.scene.changes.iter().flat_map(|change| self.of_change(need, change));
            let may_write = self.scene.line.steps.iter().any(|step| !step.arguments.only_views());
            return may_write.then_some(What::Called).into_iter().chain(of_edits).collect();
        };
        let ran = |command: &Shape| {
            let places = self.runs(need, command, line.steps.len());
            let under =
                |statuses: &Statuses| Answer::any(places.iter().map(|place| statuses.has_passed(*place)));
            (!places.is_empty()).then(|| What::Ran {
                command: command.typed(),
                if_passed: under(&line.if_passed),
                if_failed: under(&line.if_failed),
            })
        };
        let has_committed =
            outcome.failed != Some(true) && (0..line.steps.len()).any(|place| self.is_commit(place));
        need.passed.iter().filter_map(ran).chain(has_committed.then_some(What::Committed)).collect()
    }

    /// All that is known at a step, or at the end of a turn, the earliest first. Git adds the edits that no call
    /// showed, such as a script's.
    fn record(&self, need: &Need, gate: Option<usize>) -> Vec<Fact> {
        let world = self.scene.world;
        let mut facts = world.facts(self.rule, self.checkout);
        let is_new_commit = gate.is_some_and(|place| {
            self.is_commit(place) && !self.scene.line.steps[place].arguments.has_any(&["--amend"])
        });
        let last = |what: What| facts.iter().rfind(|fact| fact.what == what).map(|fact| fact.at);
        // An edit asks for something only if it belongs to this commit, or to this turn.
        let since = match gate {
            Some(_) if is_new_commit => last(What::Committed).unwrap_or(0),
            Some(_) => 0,
            None => last(What::Excused).or(facts.first().map(|first| first.at)).unwrap_or(Millis::MAX),
        };
        let is_due = |fact: &Fact| fact.at >= since || gate.is_none() && fact.what != What::Edited;
        facts.retain(|fact| is_due(fact) || !matches!(fact.what, What::Edited | What::Changed(_)));
        let unmerged = if is_new_commit { Vec::new() } else { world.unmerged(self.checkout) };
        let of_git = world
            .uncommitted(self.checkout)
            .into_iter()
            .chain(unmerged)
            .flat_map(|changed| self.of_changed(need, &changed));
        facts.splice(..0, of_git.filter(|fact| gate.is_some() || is_due(fact)));
        facts.sort_by_key(|fact| fact.at);
        let of_line = self
            .scene
            .changes
            .iter()
            .filter(|change| change.step < gate)
            .flat_map(|change| self.of_change(need, change));
        facts.extend(of_line.map(|what| Fact { at: Millis::MAX, what, failed: None }));
        facts
    }

    /// What a need lacks at a step, or with none at the end of a turn.
    pub fn lacks(&self, need: &Need, gate: Option<usize>) -> Vec<Lack> {
        let facts = self.record(need, gate);
        let last_edit = facts.iter().rposition(|fact| fact.what == What::Edited);
        let is_for_any_call =
            gate.is_some() && need.when_changed.is_empty() && self.limits().next().is_none();
        let of_command = |command: &Shape| {
            let name = command.typed();
            let earlier =
                facts[last_edit.unwrap_or(0)..].iter().rev().find_map(|fact| fact.has_passed(&name));
            let in_line = gate.into_iter().flat_map(|gate| {
                let statuses = &self.scene.line.steps[gate].statuses;
                self.runs(need, command, gate)
                    .into_iter()
                    .map(|place| statuses.has_passed(place) == Answer::Yes)
            });
            let has_passed = Answer::any(earlier.into_iter().chain(in_line.map(Answer::from)));
            let words = match earlier {
                None if last_edit.is_some() => format!("{name} has not passed since the last edit."),
                None => format!("{name} has not passed in this session."),
                Some(Answer::Unknown) => {
                    format!("The status of {name} was hidden. Run it with no pipe or `;` after it.")
                }
                Some(_) => format!("{name} failed the last time."),
            };
            Lack { answer: !has_passed, words }
        };
        let of_path = |path: &String| {
            let has_changed =
                facts.iter().any(|fact| matches!(&fact.what, What::Changed(own) if own == path));
            Lack { answer: (!has_changed).into(), words: format!("`{path}` has not changed yet.") }
        };
        let commands = need.passed.iter().filter(|_| last_edit.is_some() || is_for_any_call).map(of_command);
        let paths = need.changed.iter().filter(|_| last_edit.is_some()).map(of_path);
        commands.chain(paths).filter(|lack| lack.answer != Answer::No).collect()
    }
}
