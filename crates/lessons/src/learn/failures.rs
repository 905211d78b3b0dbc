//! The failures that recur, grouped loosely, each group with a scene or two for a reader.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Write as _;

use smem_base::text::{clip, clip_middle, count};
use smem_base::time::{Millis, date};
use smem_sessions::{CallId, Kind, Step};

use super::dossier::Entry;
use super::quoting::{Source, group_id, shown};
use super::sources::{FailedCall, Transcript};
use crate::detect::Candidate;

// These sizes, in bytes and lines, keep a scene near 200 tokens.
const MAX_COMMAND: usize = 320;
const MAX_LINE: usize = 220;
const MAX_NEXT: usize = 130;
const NEXT_CALLS: usize = 3;
/// How many of a group's lines are shown, where they differ in a name.
const VARIANTS: usize = 3;
/// A group gets a second scene from this many sessions.
const TWO_SCENES: usize = 4;

/// One failed call, ready to be shown.
pub(super) struct Scene {
    call: CallId,
    at: Millis,
    command: String,
    lines: Vec<Line>,
    /// What the agent said and did next.
    aftermath: String,
    has_passed: bool,
}

/// A line that may be the cause.
struct Line {
    group: String,
    text: String,
    /// With the lines before and after it.
    around: String,
    /// A rule calls it work in progress.
    is_routine: bool,
}

fn quoted(label: &str, text: &str, max: usize) -> String {
    format!("> {label}: {}\n", clip_middle(&shown(text), max))
}

impl Scene {
    pub fn of(call: &FailedCall, transcript: &Transcript) -> Self {
        let printed = call.lines();
        let line = |failure: &crate::detect::Failure| {
            let cause = &failure.cause;
            let at = printed.iter().position(|line| line.contains(&cause.line));
            let near = at.map_or(&[][..], |at| &printed[at.saturating_sub(1)..printed.len().min(at + 3)]);
            let around = near.iter().map(|line| quoted("printed", line, MAX_LINE)).collect();
            Line { group: group_id(cause), text: cause.line.clone(), around, is_routine: cause.routine }
        };
        let is_likely = |(at, failure): &(usize, &crate::detect::Failure)| {
            *at == 0 || failure.cause.is_telling || call.step.is_some_and(|step| step.failed() == Some(true))
        };
        let recovery = call.failures.iter().find_map(|failure| failure.recovery.as_ref());
        let is_pass = |step: &Step| {
            let is_again = recovery.map_or_else(
                || call.is_retried_by(step),
                |recovery| step.input.starts_with(recovery.command.trim_end_matches('…')),
            );
            is_again && transcript.is_sound(step)
        };
        let passed = call.later.iter().position(is_pass);
        let mut aftermath: String =
            call.said_next.iter().map(|said| quoted("agent said", &clip(said, MAX_LINE), MAX_LINE)).collect();
        let between =
            call.later[..passed.unwrap_or(call.later.len())].iter().filter(|step| step.kind != Kind::Other);
        for step in between.take(NEXT_CALLS) {
            aftermath += &quoted(
                if transcript.is_sound(step) { "then" } else { "then, failing" },
                &step.call_line(),
                MAX_NEXT,
            );
        }
        if let Some(step) = passed.map(|at| &call.later[at]) {
            aftermath += &quoted("passed", &step.call_line(), MAX_COMMAND);
            aftermath.extend(step.output.lines().last().map(|last| quoted("printed", last, MAX_NEXT)));
        }
        Self {
            call: call.first().call,
            at: call.first().at,
            command: quoted("ran", &call.command(), MAX_COMMAND),
            lines: call
                .failures
                .iter()
                .enumerate()
                .filter(is_likely)
                .map(|(_, failure)| line(failure))
                .collect(),
            aftermath,
            has_passed: passed.is_some(),
        }
    }
}

#[derive(Clone, Copy)]
struct Hit<'a> {
    session: &'a str,
    scene: &'a Scene,
    line: &'a Line,
}

fn sessions(hits: &[Hit]) -> usize {
    hits.iter().map(|hit| hit.session).collect::<HashSet<_>>().len()
}

/// The groups of two or more sessions, the commonest first. Of lines that always come together, one stands for all.
fn groups<'a>(scenes: &[(&'a str, &'a Scene)]) -> Vec<Vec<Hit<'a>>> {
    let mut all = BTreeMap::<&str, Vec<Hit>>::new();
    let mut seen = HashSet::new();
    for (session, scene) in scenes {
        for line in scene.lines.iter().filter(|line| seen.insert((scene.call, &line.group))) {
            all.entry(&line.group).or_default().push(Hit { session, scene, line });
        }
    }
    let mut all: Vec<_> = all.into_values().filter(|hits| sessions(hits) > 1).collect();
    let firsts = |hits: &[Hit]| hits.iter().filter(|hit| hit.scene.lines[0].group == hit.line.group).count();
    all.sort_by_cached_key(|hits| Reverse((sessions(hits), firsts(hits))));
    let mut call_sets = HashSet::new();
    all.retain(|hits| call_sets.insert(BTreeSet::from_iter(hits.iter().map(|hit| hit.scene.call))));
    all
}

fn entry(hits: &[Hit], offered: Option<&Candidate>, shown_calls: &mut HashSet<CallId>) -> Entry {
    let (id, sessions) = (&hits[0].line.group, sessions(hits));
    let times = || hits.iter().map(|hit| hit.scene.at);
    let (first, last) = (times().min().unwrap_or(0), times().max().unwrap_or(0));
    let mut text = format!(
        "\n[{id}] {} in {sessions} sessions, {} to {}\n",
        count(hits.len(), "time"),
        date(first),
        date(last)
    );
    let fix = offered.and_then(|candidate| candidate.fix.as_ref());
    text.extend(fix.map(|fix| quoted("already offered", &fix.summary, MAX_LINE)));
    // The newest scenes that show a way out teach most. A call that another group shows is not shown again.
    let mut best: Vec<_> = hits.iter().filter(|hit| !shown_calls.contains(&hit.scene.call)).collect();
    best.sort_by_key(|hit| Reverse((hit.scene.has_passed, hit.scene.at)));
    let is_likeliest = hits.iter().filter(|hit| hit.scene.lines[0].group == *id).count() > 1;
    let wanted = match () {
        _ if (hits[0].line.is_routine || !is_likeliest) && sessions < TWO_SCENES => 0,
        _ if sessions < TWO_SCENES || !is_likeliest => 1,
        _ => 2,
    };
    let mut seen = HashSet::new();
    let scenes: Vec<_> = best.into_iter().filter(|hit| seen.insert(hit.session)).take(wanted).collect();
    let mut variants = HashMap::<&str, usize>::new();
    hits.iter().for_each(|hit| *variants.entry(&hit.line.text).or_default() += 1);
    let mut variants: Vec<_> = variants.into_iter().collect();
    variants.sort_by_key(|(line, times)| (Reverse(*times), *line));
    let is_unshown = |(line, _): &&(&str, usize)| {
        scenes.iter().all(|hit| hit.line.text != *line || hit.line.around.is_empty())
    };
    let others = variants.iter().take(VARIANTS.min(sessions - 1)).filter(is_unshown);
    text.extend(others.map(|(line, _)| quoted("printed", line, MAX_LINE)));
    for Hit { scene, line, .. } in scenes {
        shown_calls.insert(scene.call);
        _ = write!(text, "{}{}{}", scene.command, line.around, scene.aftermath);
    }
    // It is worth another look each time that its sessions have doubled.
    let mark = format!("{id}-{}", sessions.ilog2());
    Entry { id: id.clone(), mark, source: Source::Failure, at: last, heading: String::new(), text }
}

/// `offered` are the candidates that need no reader.
pub(super) fn entries(scenes: &[(&str, &Scene)], offered: &[Candidate]) -> Vec<Entry> {
    let by_line: HashMap<_, _> = offered
        .iter()
        .flat_map(|candidate| {
            candidate.occurrences.iter().map(move |one| ((one.call, &*one.line), candidate))
        })
        .collect();
    let mut shown_calls = HashSet::new();
    let one = |hits: &Vec<Hit>| {
        let owners: Vec<_> =
            hits.iter().filter_map(|hit| by_line.get(&(hit.scene.call, &*hit.line.text))).collect();
        entry(
            hits,
            owners.first().filter(|_| 2 * owners.len() > hits.len()).map(|owner| **owner),
            &mut shown_calls,
        )
    };
    groups(scenes).iter().map(one).collect()
}
