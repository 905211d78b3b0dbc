//! Guards that wait for something: a command that must have passed, or a file that must change too.
//!
//! Each call gives a few [facts](What). They hold no command and no path but the rule's own.
//! Git says [what has changed](super::held), and the facts say when. Where git cannot be asked, as in a back-test, the
//! facts say both.

use serde::{Deserialize, Serialize};
use smem_base::text::sha256_hex;
use smem_base::time::Millis;
use smem_shell::{Answer, Statuses};

use super::changes::Change;
use super::command::Wanted;
use super::held::{Held, UNNAMED, Version, is_rehearsal};
use super::judge::Judge;
use super::spec::{Need, Shape};

/// How much earlier than the clock a file's time can be. FAT, the coarsest file system, counts in two seconds.
const FILE_TIME_LAG: Millis = 2000;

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
        /// Digests of the paths that had been deleted by then. Such a file has no time of its own.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        gone: Vec<String>,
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
        let What::Ran { command, if_passed, if_failed, .. } = &self.what else { return None };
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

/// What has changed, as far as a need cares.
struct Work {
    /// Whether a file whose edits count has.
    is_due: Answer,
    /// When git last saw one of those change.
    at: Millis,
    /// The last step of the line that may write one unseen.
    writer: Option<usize>,
    /// Whether each of the need's paths has.
    partners: Vec<Answer>,
}

fn digest(path: &str) -> String {
    sha256_hex(path)[..8].to_owned()
}

/// When a file changed. One that is gone went after the last run that still had it.
fn time_of(path: &str, version: &Version, facts: &[Fact]) -> Millis {
    if !version.is_gone {
        return version.at;
    }
    let digest = digest(path);
    let had_it = |fact: &&Fact| matches!(&fact.what, What::Ran { gone, .. } if !gone.contains(&digest));
    facts.iter().rfind(had_it).map_or(0, |fact| fact.at + 1)
}

fn last(facts: &[Fact], what: &What) -> Option<Millis> {
    facts.iter().rfind(|fact| fact.what == *what).map(|fact| fact.at)
}

/// From when edits ask for something at the end of a turn.
fn start_of_turn(facts: &[Fact]) -> Millis {
    last(facts, &What::Excused).or(facts.first().map(|first| first.at)).unwrap_or(Millis::MAX)
}

/// Whether a change is this turn's work.
fn is_of_turn(version: &Version, facts: &[Fact]) -> bool {
    let since = start_of_turn(facts);
    let has = |what| last(facts, &what).is_some_and(|at| at >= since);
    match version.is_committed {
        true => has(What::Edited) && has(What::Committed),
        false => version.at >= since || has(What::Edited) && version.at + FILE_TIME_LAG >= since,
    }
}

impl Judge<'_> {
    /// The call's changes, without those of `touch`, which leaves a file as it is.
    pub(super) fn edits_of_call(&self) -> impl Iterator<Item = &Change> {
        let is_touch = |place: usize| self.scene.line.steps[place].arguments.name() == "touch";
        self.scene.changes.iter().filter(move |change| !change.step.is_some_and(is_touch))
    }

    pub(super) fn of_change(&self, need: &Need, change: &Change) -> Vec<What> {
        let is_here = change.names.iter().any(|name| name.checkout == *self.checkout);
        let is_named =
            need.when_changed.is_empty() || self.is_among(&need.when_changed, change) == Answer::Yes;
        let counts = is_here && is_named && self.is_within_limits(change) == Answer::Yes;
        let partners = need.changed.iter().filter(|path| self.is_among(&[path], change) == Answer::Yes);
        counts.then_some(What::Edited).into_iter().chain(partners.cloned().map(What::Changed)).collect()
    }

    /// Whether the edits of a file count.
    fn counts(&self, need: &Need, path: &str) -> bool {
        let mut lists = self.limits().chain([&need.when_changed]);
        path == UNNAMED || lists.all(|lines| lines.is_empty() || self.lists(lines, path))
    }

    fn is_commit(&self, place: usize) -> bool {
        let arguments = &self.scene.line.steps[place].arguments;
        arguments.is(&["git", "commit"]) && !is_rehearsal(arguments) && self.works_here(place) == Answer::Yes
    }

    /// Whether the line commits a file that is newer than the last run. Once it is committed, git no longer says when
    /// it was written, and a later push has to know.
    fn commits_unseen_edit(&self, need: &Need) -> bool {
        if need.passed.is_empty() || !(0..self.scene.line.steps.len()).any(|place| self.is_commit(place)) {
            return false;
        }
        let facts = self.record(need, None);
        let Some(run) = facts.iter().rfind(|fact| matches!(fact.what, What::Ran { .. })) else {
            return false;
        };
        let commits = (0..self.scene.line.steps.len()).filter(|place| self.is_commit(*place));
        let mut files = commits.filter_map(|place| self.held(need, Some(place))).flatten().flatten();
        files.any(|(path, version)| self.counts(need, &path) && time_of(&path, &version, &facts) > run.at)
    }

    /// What a call adds to the record: its edits before it runs, and its commands afterwards.
    pub fn facts(&self, need: &Need) -> Vec<What> {
        let line = &self.scene.line;
        let Some(outcome) = self.scene.call.outcome else {
            let of_edits = self.edits_of_call().flat_map(|change| self.of_change(need, change));
            let may_write = self.scene.line.steps.iter().any(|step| !step.arguments.only_views());
            let unseen = self.commits_unseen_edit(need).then_some(What::Edited);
            return may_write.then_some(What::Called).into_iter().chain(of_edits).chain(unseen).collect();
        };
        let gone = || {
            let files = self.scene.world.uncommitted(self.checkout).into_iter().flatten();
            files
                .filter(|file| file.is_gone && self.counts(need, &file.path))
                .map(|file| digest(&file.path))
                .collect()
        };
        let ran = |command: &Shape| {
            let places = self.runs(need, command, line.steps.len());
            let under =
                |statuses: &Statuses| Answer::any(places.iter().map(|place| statuses.has_passed(*place)));
            (!places.is_empty()).then(|| What::Ran {
                command: command.typed(),
                if_passed: under(&line.if_passed),
                if_failed: under(&line.if_failed),
                gone: gone(),
            })
        };
        let has_committed =
            outcome.failed != Some(true) && (0..line.steps.len()).any(|place| self.is_commit(place));
        need.passed.iter().filter_map(ran).chain(has_committed.then_some(What::Committed)).collect()
    }

    /// The session's facts, and then the edits of the steps before a gate.
    fn record(&self, need: &Need, gate: Option<usize>) -> Vec<Fact> {
        let mut facts = self.scene.world.facts(self.rule, self.checkout);
        facts.sort_by_key(|fact| fact.at);
        let earlier = self.edits_of_call().filter(|change| change.step < gate);
        let of_line = earlier.flat_map(|change| self.of_change(need, change));
        facts.extend(of_line.map(|what| Fact { at: Millis::MAX, what, failed: None }));
        facts
    }

    fn work_by_facts(&self, need: &Need, gate: Option<usize>, facts: &[Fact]) -> Work {
        let is_new_commit = |place: usize| {
            self.is_commit(place) && !self.scene.line.steps[place].arguments.has_any(&["--amend"])
        };
        let since = gate.filter(|place| is_new_commit(*place)).and_then(|_| last(facts, &What::Committed));
        let has = |what: What, since: Option<Millis>| {
            Answer::from(last(facts, &what).is_some_and(|at| Some(at) >= since))
        };
        Work {
            // An edit asks for something only if it belongs to this commit, or to this turn.
            is_due: has(What::Edited, if gate.is_some() { since } else { Some(start_of_turn(facts)) }),
            at: 0,
            writer: None,
            partners: need.changed.iter().map(|path| has(What::Changed(path.clone()), since)).collect(),
        }
    }

    fn work_by_git(&self, need: &Need, gate: Option<usize>, facts: &[Fact], held: &Held) -> Work {
        let changed = || held.iter().filter(|(_, version)| version.differs != Answer::No);
        let counted = Vec::from_iter(changed().filter(|(path, _)| self.counts(need, path)));
        let due = counted.iter().filter(|(_, version)| gate.is_some() || is_of_turn(version, facts));
        let has_changed = |partner: &String| {
            let named = changed().filter(|(path, _)| *path != UNNAMED && self.lists(&[partner], path));
            Answer::any(named.map(|(_, version)| version.differs))
        };
        let mut work = Work {
            is_due: Answer::any(due.map(|(_, version)| version.differs)),
            at: counted.iter().map(|(path, version)| time_of(path, version, facts)).max().unwrap_or(0),
            writer: counted.iter().filter_map(|(_, version)| version.writer).max(),
            partners: need.changed.iter().map(has_changed).collect(),
        };
        // Where a turn's commits went straight to the main branch, git no longer tells them from the team's.
        let is_merged = gate.is_none() && !held.values().any(|version| version.is_committed);
        let last_commit = facts.iter().rposition(|fact| fact.what == What::Committed);
        if let Some(end) = last_commit.filter(|end| is_merged && facts[*end].at >= start_of_turn(facts)) {
            let committed = self.work_by_facts(need, gate, &facts[..end]);
            work.is_due = work.is_due.max(committed.is_due);
            for (own, other) in work.partners.iter_mut().zip(committed.partners) {
                *own = other.max(*own);
            }
        }
        work
    }

    /// Whether a step is a commit or a push that hands nothing on. A guard may still name just such a call.
    fn is_empty_gate(&self, place: usize) -> bool {
        let line = &self.scene.line;
        let names_it = |shape: &Shape| {
            (shape.command.len() > 2 || !shape.with.is_empty())
                && !shape.command.is_empty()
                && self.pushes_nothing(place)
                && shape.is_command(&Wanted::of(shape), line, place) == Answer::Yes
        };
        let is_empty = is_rehearsal(&line.steps[place].arguments) || self.pushes_nothing(place);
        is_empty && !self.rule.guard.calls.iter().any(names_it)
    }

    /// What a need lacks at a step, or with none at the end of a turn.
    pub fn lacks(&self, need: &Need, gate: Option<usize>) -> Vec<Lack> {
        if gate.is_some_and(|place| self.is_empty_gate(place)) {
            return Vec::new();
        }
        let facts = self.record(need, gate);
        let works = match self.held(need, gate) {
            Some(all) => all.iter().map(|held| self.work_by_git(need, gate, &facts, held)).collect(),
            None => vec![self.work_by_facts(need, gate, &facts)],
        };
        let of_work = |work: &Work| {
            let commands =
                need.passed.iter().map(|command| self.lack_of_run(need, command, gate, &facts, work));
            let paths = need.changed.iter().zip(&work.partners).map(|(path, has_changed)| {
                let words = match gate.map(|place| &self.scene.line.steps[place].arguments) {
                    Some(step) if step.is(&["git", "commit"]) => {
                        format!("This commit would hold no change of `{path}`.")
                    }
                    Some(step) if step.is(&["git", "push"]) => {
                        format!("The pushed commits hold no change of `{path}`.")
                    }
                    _ => format!("`{path}` has not changed yet."),
                };
                self.lack(work.is_due.min(!*has_changed), words, work)
            });
            Vec::from_iter(commands.chain(paths))
        };
        works.iter().flat_map(of_work).filter(|lack| lack.answer != Answer::No).collect()
    }

    /// Where a step of the line is the cause of a doubt, the words say so instead.
    fn lack(&self, answer: Answer, words: String, work: &Work) -> Lack {
        let writer = work.writer.filter(|_| answer == Answer::Unknown);
        let of_writer = |place: usize| {
            let program = self.scene.line.steps[place].arguments.program.replace(smem_shell::HOLE, "...");
            format!("`{program}` may change files first. Run it in a call of its own.")
        };
        Lack { answer, words: writer.map_or(words, of_writer) }
    }

    fn lack_of_run(
        &self,
        need: &Need,
        command: &Shape,
        gate: Option<usize>,
        facts: &[Fact],
        work: &Work,
    ) -> Lack {
        let name = command.typed();
        let last_edit = facts.iter().rposition(|fact| fact.what == What::Edited).unwrap_or(0);
        let results = facts[last_edit..]
            .iter()
            .filter(|fact| fact.at >= work.at)
            .filter_map(|fact| fact.has_passed(&name));
        // A hidden status tells nothing new, so a known one stands.
        let earlier = results.reduce(|known, next| if next == Answer::Unknown { known } else { next });
        let in_line = gate.and_then(|gate| {
            let statuses = &self.scene.line.steps[gate].statuses;
            self.runs(need, command, gate)
                .into_iter()
                .rfind(|place| statuses.has_passed(*place) == Answer::Yes)
        });
        let has_passed = if in_line.is_some() { Answer::Yes } else { earlier.unwrap_or(Answer::No) };
        let is_fresh = if work.writer > in_line { Answer::Unknown } else { Answer::Yes };
        let is_for_any_call =
            gate.is_some() && need.when_changed.is_empty() && self.limits().next().is_none();
        let words = match earlier {
            None if work.is_due == Answer::Yes => format!("{name} has not passed since the last edit."),
            None => format!("{name} has not passed in this session."),
            Some(Answer::Unknown) => {
                format!("The status of {name} was hidden. Run it with no pipe or `;` after it.")
            }
            Some(_) => format!("{name} failed the last time."),
        };
        self.lack(work.is_due.max(is_for_any_call.into()).min(!has_passed.min(is_fresh)), words, work)
    }
}
