//! Replaying the stored calls through guards, to see what each would have done.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use smem_base::redact::for_sharing;
use smem_base::text::{clip, one_line};
use smem_guard::{
    Act, Backtest, Call, Cue, Fact, Guard, Reading, Rule, Ruling, System, Tool, Verdict, What, decide,
};
use smem_sessions::{CallId, Digest, EditText, Outcome, Scope, Speaker, Step, Store};

pub use super::recorded::WorkingTrees;
use super::recorded::{Recorded, Setting, tool_of};
use crate::detect::{Candidate, failed_calls};

const MAX_EXAMPLES: usize = 3;

/// The sessions that guards are tried on.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    pub store: &'a Store,
    pub scope: &'a Scope,
    /// The system that we run on.
    pub here: System,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meeting {
    /// It acts on a call that failed. For a reminder, it came before that call.
    Failure,
    SoundCall,
    /// It asks for more at the end of the turn of which this was the last call.
    TurnEnd,
    Unknown,
}

struct Met {
    call: CallId,
    how: Meeting,
    system: System,
    /// Of a sound call.
    text: String,
}

/// What some guards meet in a store.
struct Replay {
    met: Vec<Vec<Met>>,
    sound_calls: usize,
    trees: WorkingTrees,
}

/// The guards of a back-test as rules. Many share a key, so a call is searched for each key only once.
struct Rules {
    all: Vec<Rule>,
    /// The places of the rules that have each key.
    by_key: HashMap<String, Vec<usize>>,
}

impl Rules {
    fn of(guards: &[&Guard]) -> Self {
        let all =
            Vec::from_iter(guards.iter().map(|guard| Rule { guard: (*guard).clone(), ..Rule::default() }));
        let mut by_key: HashMap<_, Vec<_>> = HashMap::new();
        for (place, rule) in all.iter().enumerate() {
            rule.keys().into_iter().for_each(|key| by_key.entry(key).or_default().push(place));
        }
        Self { all, by_key }
    }

    /// The places of the rules of which a key fits a call.
    fn cued_by(&self, cue: &Cue) -> BTreeSet<usize> {
        self.by_key.iter().filter(|(key, _)| cue.fits(key)).flat_map(|(_, places)| places).copied().collect()
    }
}

/// One guard on its way through one transcript.
struct Trial<'a> {
    rule: &'a Rule,
    facts: Vec<Fact>,
    has_reminded: bool,
    met: Vec<Met>,
}

impl<'a> Trial<'a> {
    fn of(rule: &'a Rule) -> Self {
        Self { rule, facts: Vec::new(), has_reminded: false, met: Vec::new() }
    }

    /// The call did run, so what it tells is remembered even where the guard would have stopped it.
    fn decide(&mut self, call: Call, setting: &Setting, step: &Step) -> Ruling {
        let mut ruling = decide(call, &Recorded { setting, step, rule: Some(self.rule), facts: &self.facts });
        self.facts.extend(ruling.facts.drain(..).map(|(_, what)| Fact {
            at: step.at,
            what,
            failed: step.failed(),
        }));
        ruling
    }

    fn meet(&mut self, how: Meeting, setting: &Setting, step: &Step) {
        let text = (how == Meeting::SoundCall)
            .then(|| clip(&format!("{} {}", step.tool, step.input), 400).into_owned());
        self.met.push(Met {
            call: step.call,
            how,
            system: setting.machine.system,
            text: text.unwrap_or_default(),
        });
    }

    fn call(&mut self, call: Call, setting: &Setting, step: &Step, is_sound: bool) {
        let ruling = self.decide(call, setting, step);
        self.has_reminded |= !ruling.reminders.is_empty();
        if ruling.verdict != Verdict::Pass {
            self.meet(if is_sound { Meeting::SoundCall } else { Meeting::Failure }, setting, step);
        } else if !ruling.unsure.is_empty() && self.rule.guard.action != Act::Remind {
            self.meet(Meeting::Unknown, setting, step);
        }
        if self.rule.guard.needs.is_some() {
            let outcome = smem_guard::Outcome { output: String::new(), failed: step.failed() };
            self.decide(Call { outcome: Some(&outcome), ..call }, setting, step);
        }
    }

    fn end_turn(&mut self, call: Call, setting: &Setting, step: &Step) {
        if self.decide(Call { tool: &Tool::EndOfTurn, ..call }, setting, step).verdict != Verdict::Pass {
            self.meet(Meeting::TurnEnd, setting, step);
            self.facts.push(Fact { at: step.at + 1, what: What::Excused, failed: None });
        }
    }
}

/// What each guard meets in one transcript, and its sound calls.
fn replay_one(
    rules: &Rules,
    setting: &Setting,
    findings: &str,
    has_text: bool,
) -> (Vec<Vec<Met>>, Vec<CallId>) {
    let Digest { detail, prose, .. } = setting.digest;
    let failed = failed_calls(findings);
    let mut trials: Vec<_> = rules.all.iter().map(Trial::of).collect();
    let mut sound = Vec::new();
    let prompts = prose.iter().filter(|said| said.by == Speaker::User).map(|said| said.after);
    let turn_ends: HashSet<_> = prompts.chain([detail.steps.len()]).collect();
    let has_run =
        |(_, step): &(usize, &Step)| matches!(step.outcome, Outcome::Ok | Outcome::Failed | Outcome::Unknown);
    for (at, step) in detail.steps.iter().enumerate().filter(has_run) {
        let (tool, folder) = (tool_of(step, has_text), setting.folder_of(step));
        let call = Call { tool: &tool, folder: &folder, machine: &setting.machine, outcome: None };
        let disk = Recorded { setting, step, rule: None, facts: &[] };
        let reading = Reading::of(call, &disk);
        let is_sound = step.outcome != Outcome::Failed && !failed.contains(&step.call);
        sound.extend(is_sound.then_some(step.call));
        for place in rules.cued_by(&reading.cue) {
            let trial = &mut trials[place];
            // `decide` reads the line anew, so it is asked only where it may have something to say.
            if !trial.has_reminded && reading.concerns(trial.rule) {
                trial.call(call, setting, step, is_sound);
            }
        }
        for trial in &mut trials {
            if trial.has_reminded && !is_sound {
                trial.meet(Meeting::Failure, setting, step);
            }
            if turn_ends.contains(&(at + 1)) && trial.rule.guard.needs.is_some() {
                trial.end_turn(call, setting, step);
            }
        }
    }
    (trials.into_iter().map(|trial| trial.met).collect(), sound)
}

fn replay(Past { store, scope, here }: Past, guards: &[&Guard], needs_text: bool) -> Result<Replay> {
    let wanted = |summary: &_| !guards.is_empty() && scope.takes(summary);
    let rules = Rules::of(guards);
    let trees = WorkingTrees::default();
    let one = |digest: &Digest, findings: &str, text| {
        replay_one(&rules, &Setting::of(digest, here, &trees), findings, text == EditText::Whole)
    };
    let all = match needs_text {
        true => store.map_digests_with_edit_text(wanted, one)?,
        false => store.map_digests(wanted, |digest, findings| one(digest, findings, EditText::Partial))?,
    };
    let (mut met, mut sound) = (Vec::from_iter(guards.iter().map(|_| Vec::new())), HashSet::new());
    for (own, calls) in all {
        met.iter_mut().zip(own).for_each(|(all, own)| all.extend(own));
        sound.extend(calls);
    }
    Ok(Replay { met, sound_calls: sound.len(), trees })
}

/// `own` are the failures that the guard is for; with none, it is for all that it meets.
fn summed<'m>(
    met: impl Iterator<Item = &'m Met>,
    own: Option<&HashMap<CallId, &str>>,
    sound_calls: usize,
) -> Backtest {
    // A fork repeats its parent's calls.
    let mut seen = HashSet::new();
    let met: Vec<_> = met.filter(|one| seen.insert((one.call, one.how))).collect();
    let those = |how: Meeting| met.iter().filter(move |one| one.how == how);
    let stopped =
        those(Meeting::Failure).filter(|one| own.is_none_or(|own| own.contains_key(&one.call))).count();
    let example = |one: &&Met| clip(&one_line(&for_sharing(&one.text)), 160).into_owned();
    Backtest {
        failures: own.map_or(stopped, HashMap::len),
        stopped,
        sound: sound_calls,
        false_stops: those(Meeting::SoundCall).count(),
        turns: those(Meeting::TurnEnd).count(),
        unknown: those(Meeting::Unknown).count(),
        examples: those(Meeting::SoundCall).rev().take(MAX_EXAMPLES).map(example).collect(),
    }
}

/// A guard that a person wrote, with its back-test. `paths` are those that its pattern is limited to.
pub fn tested(past: Past, guard: Guard, paths: &[String]) -> Result<Guard> {
    let limited = Guard {
        paths: if guard.paths.is_empty() { paths.to_vec() } else { guard.paths.clone() },
        ..guard.clone()
    };
    // The store cuts long lines short, and keeps the text of few edits.
    let Replay { met, sound_calls, .. } = replay(past, &[&limited], true)?;
    Ok(Guard { backtest: Some(summed(met.iter().flatten(), None, sound_calls)), ..guard })
}

/// The places of the proposals that make a lesson's guard: each that touches no sound call and catches
/// failures that the others miss. Failing that, the first that is nearly always right.
fn choose(proposals: &[Guard], met: &[Vec<&Met>], own: &HashMap<CallId, &str>) -> Vec<usize> {
    let (mut chosen, mut left) = (Vec::new(), own.clone());
    let sessions = |at: usize, among: &HashMap<CallId, &str>| {
        met[at]
            .iter()
            .filter(|one| one.how == Meeting::Failure)
            .filter_map(|one| among.get(&one.call))
            .collect::<HashSet<_>>()
            .len()
    };
    let touched = |at: usize| met[at].iter().filter(|one| one.how == Meeting::SoundCall).count();
    for at in (0..proposals.len()).filter(|at| touched(*at) == 0) {
        // What the shell does needs no more proof.
        if sessions(at, &left) > 1 || proposals[at].calls[0].is_sure_to_fail() {
            met[at].iter().for_each(|one| _ = left.remove(&one.call));
            chosen.push(at);
        }
    }
    if chosen.is_empty() {
        chosen =
            Vec::from_iter((0..proposals.len()).find(|at| sessions(*at, own) >= 2.max(5 * touched(*at))));
    }
    chosen
}

/// Gives each candidate the guard that the store bears out, if there is one, with its back-test. One that came
/// with a guard keeps it. Returns what the result rests on besides the store.
pub fn offer(past: Past, candidates: &mut [Candidate]) -> Result<WorkingTrees> {
    let tried = |candidate: &Candidate| {
        candidate.guard.clone().map_or_else(|| candidate.proposals.clone(), |guard| vec![guard])
    };
    let tried: Vec<_> = candidates.iter().map(tried).collect();
    // Many lessons of one linter have the same reminder.
    let mut distinct: Vec<&Guard> = Vec::new();
    tried.iter().flatten().for_each(|guard| distinct.extend((!distinct.contains(&guard)).then_some(guard)));
    let Replay { met, sound_calls, trees } = replay(past, &distinct, false)?;
    for (candidate, tried) in candidates.iter_mut().zip(&tried) {
        let met: Vec<_> = tried
            .iter()
            .filter_map(|guard| met.get(distinct.iter().position(|known| *known == guard)?))
            .collect();
        let own: HashMap<_, _> = candidate.occurrences.iter().map(|one| (one.call, &*one.session)).collect();
        // A proposal that names every system is about a machine. It is for those where the lesson's failures were met.
        let is_about_machine = tried.first().is_some_and(|first| first.systems == System::ALL);
        let failures =
            met.iter().copied().flatten().filter(|one| is_about_machine && own.contains_key(&one.call));
        let systems: BTreeSet<_> = failures.map(|one| one.system).collect();
        let is_there = |one: &&Met| systems.is_empty() || systems.contains(&one.system);
        let met: Vec<Vec<_>> = met.iter().map(|all| all.iter().filter(is_there).collect()).collect();
        let chosen = if candidate.guard.is_some() { vec![0] } else { choose(tried, &met, &own) };
        let Some(first) = chosen.first().map(|at| &tried[*at]) else { continue };
        let parts = || chosen.iter().map(|at| &tried[*at]);
        let backtest = summed(
            chosen.iter().flat_map(|at| met[*at].iter().copied()),
            Some(&own).filter(|own| !own.is_empty()),
            sound_calls,
        );
        candidate.guard = Some(Guard {
            action: parts().map(|part| part.action).max().unwrap_or_default(),
            calls: parts().flat_map(|part| part.calls.clone()).collect(),
            systems: if systems.is_empty() { first.systems.clone() } else { systems.into_iter().collect() },
            backtest: Some(backtest),
            ..first.clone()
        });
    }
    Ok(trees)
}
