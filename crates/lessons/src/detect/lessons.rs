//! Which failures are proved to be lessons. Each failed call counts towards one.
//!
//! A failure is a lesson if a rule names it, if sessions cleared it by the same change, or if a call is refused and
//! has never passed. All else that recurs waits for a reader.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;
use smem_ledger::ChangeKind;
use smem_sessions::CallId;

use super::blame::Role;
use super::candidate::{Fix, Ranking};
use super::cause::Printer;
use super::general::substance;
use super::groups::{Common, Group, groups};
use super::marks::{Mark, Marks};
use super::rules::Rules;
use super::tally::Transcript;
use super::vocabulary::fault;
use super::votes::{self, Case, Hit, Vote, sessions};
use super::{describe, fix};

/// Two sessions may guess the same name, or meet the same finding, by chance. This is also the default evidence bar.
pub(super) const SEVERAL: usize = 3;

/// The commands that the lessons so far account for, by call and goal.
#[derive(Default)]
struct Taken<'a>(HashSet<(CallId, &'a str)>);

impl<'a> Taken<'a> {
    fn take(&mut self, hits: &[Hit<'a>]) {
        self.0.extend(hits.iter().map(|(_, failure)| (failure.call, failure.cause.value("command"))));
    }

    /// What is left of a group, unless it is mostly an echo of other lessons.
    fn rest_of(&self, group: &Group<'a>, min_sessions: usize) -> Option<Group<'a>> {
        let is_free =
            |(_, failure): &Hit<'a>| !self.0.contains(&(failure.call, failure.cause.value("command")));
        let hits: Vec<_> = group.hits.iter().copied().filter(is_free).collect();
        (2 * hits.len() > group.hits.len() && sessions(&hits) >= min_sessions)
            .then(|| Group { common: group.common.clone(), hits })
    }
}

fn is_mostly(hits: &[Hit], is: impl Fn(&super::findings::Failure) -> bool) -> bool {
    2 * hits.iter().filter(|(_, failure)| is(failure)).count() > hits.len()
}

fn has_passed(shape: Mark, transcripts: &[Transcript]) -> bool {
    let has = Marks::having(shape);
    transcripts.iter().any(|transcript| has(&transcript.findings.passed))
}

/// Whether a hook turns the calls away, or they have a word with which no call has passed. A program that is
/// looked up on the `PATH` may be missing on one machine alone.
fn is_refused(Group { common, hits }: &Group, transcripts: &[Transcript]) -> bool {
    let Common::Word { goal, blamed } = common else {
        return is_mostly(hits, |failure| failure.cause.printer == Printer::Hook);
    };
    let never_passed = blamed.shape(goal).is_some_and(|shape| !has_passed(shape, transcripts));
    match blamed.role {
        Role::Program => never_passed || !blamed.word.contains('/'),
        // A file may be there tomorrow.
        Role::Operand => never_passed && sessions(hits) >= SEVERAL && !blamed.word.contains(['/', '.']),
        _ => never_passed,
    }
}

/// Two programs may print one line for different reasons. This leaves out those that another change is shown to cure.
fn with_one_cure(mut group: Group) -> Group {
    let votes = votes::votes(&group.hits);
    let mut programs = votes.iter().filter(|vote| vote.works()).map(|vote| {
        HashSet::<_>::from_iter(vote.cases.iter().map(|case| case.failure.cause.value("program")))
    });
    let own = programs.next().unwrap_or_default();
    let others: HashSet<_> = programs.flatten().collect();
    group.hits.retain(|(_, failure)| {
        let program = failure.cause.value("program");
        own.contains(program) || !others.contains(program)
    });
    group
}

fn proved_fix(group: &Group, transcripts: &[Transcript]) -> Option<Fix> {
    let votes = votes::votes(&group.hits);
    // A flag that the failure does not name, and that has passed elsewhere, may only have asked for another job.
    let is_other_job = |vote: &&Vote| {
        let Case { failure, change, .. } = vote.cases[0];
        let flag = change.from.split([' ', '=']).next().unwrap_or_default();
        flag.starts_with('-')
            && failure.cause.blamed.is_none()
            && has_passed(Mark::of_shape(failure.cause.value("command"), flag), transcripts)
    };
    let shared = votes::shared(&group.hits, &votes).filter(|vote| !is_other_job(vote));
    let by_sessions = shared.and_then(|vote| fix::from_sessions(vote, ""));
    by_sessions.or_else(|| is_refused(group, transcripts).then(|| fix::of_refusal(group)))
}

/// What some failures have in common whatever they print, so that all which have it are one lesson.
#[derive(PartialEq)]
enum Root<'a> {
    Cure(ChangeKind, &'a str, &'a str),
    Flag(&'a str, &'a str),
}

fn root<'a>(hits: &[Hit<'a>]) -> Option<Root<'a>> {
    let cause = &hits[0].1.cause;
    if let Some(flag) = cause.blamed.as_ref().filter(|blamed| blamed.role == Role::Flag) {
        return Some(Root::Flag(cause.value("command"), &flag.word));
    }
    let votes = votes::votes(hits);
    let (kind, from, to) = votes::shared(hits, &votes)?.change().identity();
    let is_wrapper = kind == ChangeKind::Drop && cause.value("program") == from;
    let is_setting =
        [ChangeKind::Env, ChangeKind::Launcher, ChangeKind::Add, ChangeKind::Directory, ChangeKind::Prepare];
    (is_wrapper || is_setting.contains(&kind)).then_some(Root::Cure(kind, from, to))
}

/// Of the lines that come together, the cause is one that tells of a fault, and of those the one that says most.
fn strength(group: &Group) -> impl Ord + use<> {
    let cause = &group.hits[0].1.cause;
    let is_word = matches!(group.common, Common::Word { .. });
    let is_telling = is_mostly(&group.hits, |failure| failure.cause.is_telling && !failure.cause.routine);
    Reverse((is_word, is_telling, sessions(&group.hits), fault(&cause.line), substance(&cause.locus)))
}

pub(super) fn find(transcripts: &[Transcript], rules: &Rules, min_sessions: usize) -> Ranking {
    let hits = transcripts
        .iter()
        .flat_map(|transcript| transcript.findings.failures.iter().map(move |failure| (transcript, failure)));
    let (named, unknown): (Vec<Hit>, Vec<Hit>) = hits.partition(|(_, failure)| failure.cause.is_named());
    let mut by_name: BTreeMap<(&str, &str), Vec<Hit>> = BTreeMap::new();
    for hit in named {
        by_name.entry((&hit.1.cause.signal, &hit.1.cause.locus)).or_default().push(hit);
    }
    let mut taken = Taken::default();
    by_name.values().for_each(|hits| taken.take(hits));
    by_name.retain(|_, hits| sessions(&*hits) >= min_sessions);

    let mut all = groups(&unknown, min_sessions);
    all.sort_by_cached_key(strength);
    let mut proved: Vec<(Group, Fix)> = Vec::new();
    for group in &all {
        let Some(rest) = taken.rest_of(group, min_sessions).map(with_one_cure) else { continue };
        let Some(fix) = proved_fix(&rest, transcripts) else { continue };
        taken.take(&rest.hits);
        let own = root(&rest.hits);
        let mut earlier = proved.iter_mut().map(|(group, _)| &mut group.hits).chain(by_name.values_mut());
        match own.as_ref().and_then(|_| earlier.find(|hits| root(hits) == own)) {
            Some(hits) => hits.extend(rest.hits),
            None => proved.push((rest, fix)),
        }
    }
    let mut open = Vec::new();
    for group in all.iter().filter(|group| !matches!(group.common, Common::Word { .. })) {
        let Some(rest) = taken.rest_of(group, min_sessions.max(2)) else { continue };
        if is_mostly(&rest.hits, |failure| failure.cause.is_telling && !failure.cause.routine) {
            taken.take(&rest.hits);
            open.push(rest);
        }
    }
    let (mut candidates, mut unexplained): (Vec<_>, Vec<_>) = by_name
        .par_iter()
        .map(|(_, hits)| describe::named(hits, rules))
        .partition(|candidate| candidate.actionable);
    candidates.par_extend(proved.into_par_iter().map(|(group, fix)| {
        // Its fix may have gained sessions since.
        describe::learned(&group, proved_fix(&group, transcripts).or(Some(fix)))
    }));
    unexplained.par_extend(open.par_iter().map(|group| describe::learned(group, None)));
    Ranking { candidates, unexplained }
}
