//! Replaying the stored calls through guards, to see what each would have done.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use smem_base::redact::for_sharing;
use smem_base::text::{clip, one_line};
use smem_guard::{Act, Backtest, Call, Guard, Machine, Tool};
use smem_sessions::{CallId, Digest, Kind, Outcome, Scope, Step, Store};
use smem_shell::excerpt::is_from_zsh;

use crate::detect::{Candidate, failed_calls};

const MAX_EXAMPLES: usize = 3;

/// A stored call on which a guard acts. For a reminder it is a failed call that the reminder came before.
struct Met {
    call: CallId,
    is_sound: bool,
    /// Of a sound call.
    text: String,
}

/// What some guards meet in a store.
struct Replay {
    met: Vec<Vec<Met>>,
    sound_calls: usize,
}

fn tool_of(step: &Step) -> Tool {
    match step.kind {
        Kind::Shell => Tool::Shell { command: step.input.clone() },
        Kind::Edit => Tool::Edit { paths: step.input.lines().map(str::to_owned).collect() },
        Kind::Other if Tool::is_skill(&step.tool) => Tool::Skill { name: step.input.clone() },
        Kind::Other => Tool::Other { name: step.tool.clone() },
    }
}

fn machine_of(digest: &Digest) -> Machine {
    let mut lines = digest.detail.steps.iter().flat_map(|step| step.output.lines());
    // zsh would have spoken of any word that it aborts on.
    let is_zsh = lines.any(is_from_zsh);
    let folder = digest.summary.project.origin.cwd.as_deref().unwrap_or_default();
    Machine::of_session(folder, Some(if is_zsh { "zsh" } else { "bash" }))
}

/// What each guard meets in one transcript, and its sound calls.
fn replay_one(guards: &[&Guard], digest: &Digest, findings: &str) -> (Vec<(usize, Met)>, Vec<CallId>) {
    let (failed, machine) = (failed_calls(findings), machine_of(digest));
    let top = digest.summary.project.origin.cwd.as_deref().unwrap_or_default();
    let (mut met, mut sound, mut reminded) = (Vec::new(), Vec::new(), vec![false; guards.len()]);
    let has_run = |step: &&Step| matches!(step.outcome, Outcome::Ok | Outcome::Failed | Outcome::Unknown);
    for step in digest.detail.steps.iter().filter(has_run) {
        let (tool, branch) = (tool_of(step), || digest.summary.branch.clone());
        let call = Call::new(&tool, top, step.dir.as_deref().unwrap_or(top), &branch);
        let is_sound = step.outcome != Outcome::Failed && !failed.contains(&step.call);
        sound.extend(is_sound.then_some(step.call));
        for (at, guard) in guards.iter().enumerate() {
            let acts = match guard.action {
                Act::Remind => {
                    reminded[at] = reminded[at] || guard.judge(&call, &machine).is_some();
                    reminded[at] && !is_sound
                }
                Act::Rewrite | Act::Stop => guard.judge(&call, &machine).is_some(),
            };
            let text = || {
                if is_sound {
                    clip(&format!("{} {}", step.tool, step.input), 400).into_owned()
                } else {
                    String::new()
                }
            };
            met.extend(acts.then(|| (at, Met { call: step.call, is_sound, text: text() })));
        }
    }
    (met, sound)
}

fn replay(store: &Store, scope: &Scope, guards: &[&Guard]) -> Result<Replay> {
    let wanted = |summary: &_| !guards.is_empty() && scope.takes(summary);
    let all = store.map_digests(wanted, |digest, findings| replay_one(guards, digest, findings));
    let (mut met, mut sound) = (Vec::from_iter(guards.iter().map(|_| Vec::new())), HashSet::new());
    for (own, calls) in all? {
        own.into_iter().for_each(|(at, one)| met[at].push(one));
        sound.extend(calls);
    }
    Ok(Replay { met, sound_calls: sound.len() })
}

/// `own` are the failures that the guard is for; with none, it is for all that it meets.
fn summed<'m>(
    met: impl Iterator<Item = &'m Met>,
    own: Option<&HashMap<CallId, &str>>,
    sound_calls: usize,
) -> Backtest {
    // A fork repeats its parent's calls.
    let mut seen = HashSet::new();
    let (sound, failed): (Vec<_>, Vec<_>) =
        met.filter(|one| seen.insert(one.call)).partition(|one| one.is_sound);
    let stopped = failed.iter().filter(|one| own.is_none_or(|own| own.contains_key(&one.call))).count();
    let example = |one: &&Met| clip(&one_line(&for_sharing(&one.text)), 160).into_owned();
    Backtest {
        failures: own.map_or(stopped, HashMap::len),
        stopped,
        sound: sound_calls,
        false_stops: sound.len(),
        examples: sound.iter().rev().take(MAX_EXAMPLES).map(example).collect(),
    }
}

/// A guard that a person wrote, with its back-test.
pub fn tested(store: &Store, scope: &Scope, guard: Guard) -> Result<Guard> {
    let Replay { met, sound_calls } = replay(store, scope, &[&guard])?;
    Ok(Guard { backtest: Some(summed(met.iter().flatten(), None, sound_calls)), ..guard })
}

/// The places of the proposals that make a lesson's guard: each that touches no sound call and catches
/// failures that the others miss. Failing that, the first that is nearly always right.
fn choose(proposals: &[Guard], met: &[&[Met]], own: &HashMap<CallId, &str>) -> Vec<usize> {
    let (mut chosen, mut left) = (Vec::new(), own.clone());
    let sessions = |at: usize, among: &HashMap<CallId, &str>| {
        met[at].iter().filter_map(|one| among.get(&one.call)).collect::<HashSet<_>>().len()
    };
    let touched = |at: usize| met[at].iter().filter(|one| one.is_sound).count();
    for at in (0..proposals.len()).filter(|at| touched(*at) == 0) {
        // What the shell does needs no more proof.
        if sessions(at, &left) > 1 || proposals[at].calls[0].unquoted.is_some() {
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
/// with a guard keeps it.
pub fn offer(store: &Store, scope: &Scope, candidates: &mut [Candidate]) -> Result<()> {
    let tried = |candidate: &Candidate| {
        candidate.guard.clone().map_or_else(|| candidate.proposals.clone(), |guard| vec![guard])
    };
    let tried: Vec<_> = candidates.iter().map(tried).collect();
    // Many lessons of one linter have the same reminder.
    let mut distinct: Vec<&Guard> = Vec::new();
    tried.iter().flatten().for_each(|guard| distinct.extend((!distinct.contains(&guard)).then_some(guard)));
    let Replay { met, sound_calls } = replay(store, scope, &distinct)?;
    for (candidate, tried) in candidates.iter_mut().zip(&tried) {
        let met: Vec<_> = tried
            .iter()
            .filter_map(|guard| met.get(distinct.iter().position(|known| *known == guard)?))
            .map(Vec::as_slice)
            .collect();
        let own: HashMap<_, _> = candidate.occurrences.iter().map(|one| (one.call, &*one.session)).collect();
        let chosen = if candidate.guard.is_some() { vec![0] } else { choose(tried, &met, &own) };
        let Some(first) = chosen.first().map(|at| &tried[*at]) else { continue };
        let parts = || chosen.iter().map(|at| &tried[*at]);
        let backtest = summed(
            chosen.iter().flat_map(|at| met[*at]),
            Some(&own).filter(|own| !own.is_empty()),
            sound_calls,
        );
        candidate.guard = Some(Guard {
            action: parts().map(|part| part.action).max().unwrap_or_default(),
            calls: parts().flat_map(|part| part.calls.clone()).collect(),
            backtest: Some(backtest),
            ..first.clone()
        });
    }
    Ok(())
}
