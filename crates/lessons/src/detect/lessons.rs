//! Deciding which failures are lessons, so that each failed call counts towards one.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;
use smem_ledger::ChangeKind;
use smem_sessions::CallId;

use super::candidate::{Candidate, Ranking};
use super::describe;
use super::general::template;
use super::grounds::{Grounds, Judge, is_work};
use super::groups::{Common, Group, groups};
use super::rules::Rules;
use super::suspects::TELLING;
use super::tally::Transcript;
use super::votes::{self, Hit, sessions};

/// A word that this many sessions were refused for is a lesson of its own, even if others share its fix.
const STANDS_ALONE: usize = 5;

/// What the lessons so far account for.
#[derive(Default)]
struct Taken<'a> {
    /// By call and goal.
    commands: HashSet<(CallId, &'a str)>,
    lines: HashSet<(CallId, &'a str)>,
}

impl<'a> Taken<'a> {
    fn take(&mut self, hits: &[Hit<'a>]) {
        self.commands.extend(hits.iter().map(|(_, failure)| (failure.call, failure.cause.value("command"))));
        self.lines.extend(hits.iter().map(|(_, failure)| (failure.call, &*failure.cause.line)));
    }

    fn is_free(&self, (_, failure): &Hit<'a>) -> bool {
        !self.commands.contains(&(failure.call, failure.cause.value("command")))
    }

    /// What is left of a group, and whether that is too little to be more than another lesson's echo.
    fn rest_of(&self, group: &Group<'a>) -> (Group<'a>, bool) {
        let mut hits = group.hits.clone();
        hits.retain(|(_, failure)| !self.lines.contains(&(failure.call, &*failure.cause.line)));

        // A wording may hold several lessons; any other group is one or none.
        let whole = if matches!(group.common, Common::Wording(_)) { hits.len() } else { group.hits.len() };
        let is_echo = 2 * hits.iter().filter(|hit| self.is_free(hit)).count() <= whole;
        hits.retain(|hit| !is_echo || self.is_free(hit));
        (Group { common: group.common.clone(), hits }, is_echo)
    }
}

pub(super) fn find<'a>(transcripts: &'a [Transcript], rules: &Rules, min_sessions: usize) -> Ranking {
    let hits = transcripts
        .iter()
        .flat_map(|transcript| transcript.findings.failures.iter().map(move |failure| (transcript, failure)));
    let (named, unknown): (Vec<Hit>, Vec<Hit>) = hits.partition(|(_, failure)| failure.cause.is_named());
    let mut by_name: BTreeMap<(&str, &str), Vec<Hit>> = BTreeMap::new();
    named
        .into_iter()
        .for_each(|hit| by_name.entry((&hit.1.cause.signal, &hit.1.cause.locus)).or_default().push(hit));
    let (mut lessons, mut taken) = (Ranking::default(), Taken::default());
    by_name.values().for_each(|hits| taken.take(hits));
    by_name.retain(|_, hits| sessions(&*hits) >= min_sessions);

    let (judge, all) = (Judge(transcripts), groups(&unknown, min_sessions));
    let round = |group: &Group| match group.common {
        Common::Word { .. } if sessions(&group.hits) >= STANDS_ALONE => 0,
        Common::Word { .. } | Common::Line { .. } | Common::Wording(_) => 1,
        Common::Shape { .. } => 2,
    };
    // Where a linter names its rules, those are the lessons, and not their messages too.
    let lints = by_name.values().flatten().filter(|(_, failure)| failure.cause.is_lint());
    let naming: HashSet<_> = lints.map(|(_, failure)| failure.cause.value("command")).collect();
    // Calls that another lesson accounts for may add to a group, but may not be what makes it a lesson.
    let stands_by_itself = |group: &Group<'a>, grounds: Grounds, taken: &Taken<'a>| {
        let hits: Vec<_> = group.hits.iter().copied().filter(|hit| taken.is_free(hit)).collect();
        let is_twin = grounds == Grounds::Linted
            && hits.iter().any(|(_, failure)| naming.contains(failure.cause.value("command")));
        let is_borne_out = || {
            hits.len() == group.hits.len()
                || sessions(&hits) >= min_sessions
                    && judge.verdict(&Group { common: group.common.clone(), hits: hits.clone() }).is_some()
        };
        !is_twin && is_borne_out()
    };
    let mut chosen: Vec<(Group, Grounds)> = Vec::new();
    for number in 0..3 {
        let open = all
            .par_iter()
            .filter(|group| round(group) == number)
            .map(|group| (group, taken.rest_of(group).0));
        let judged = open
            .filter(|(_, rest)| sessions(&rest.hits) >= min_sessions)
            .filter_map(|(group, rest)| Some((judge.verdict(&rest)?.strength, group)));
        let mut judged: Vec<_> = judged.collect();
        judged.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        for (_, group) in judged {
            let (rest, is_echo) = taken.rest_of(group);
            let verdict = (sessions(&rest.hits) >= min_sessions).then(|| judge.verdict(&rest)).flatten();
            let Some(verdict) = verdict else { continue };
            let learned = chosen.iter_mut().map(|(earlier, _)| &mut earlier.hits);
            if let Some(earlier) =
                learned.chain(by_name.values_mut()).find(|earlier| has_same_root(earlier, &rest))
            {
                let calls: HashSet<_> = earlier.iter().map(|(_, failure)| failure.call).collect();
                earlier.extend(rest.hits.iter().filter(|(_, failure)| !calls.contains(&failure.call)));
                taken.take(&rest.hits);
            } else if !is_echo && stands_by_itself(&rest, verdict.grounds, &taken) {
                taken.take(&rest.hits);
                chosen.push((rest, verdict.grounds));
            }
        }
    }
    (lessons.candidates, lessons.unexplained) = by_name
        .par_iter()
        .map(|(_, hits)| describe::named(hits, rules))
        .partition(|candidate| candidate.actionable);
    lessons
        .candidates
        .par_extend(chosen.par_iter().map(|(group, grounds)| describe::learned(group, Some(*grounds))));
    lessons.unexplained.extend(unexplained(&all, &judge, taken, min_sessions));
    lessons
}

/// Whether two groups of failures of one goal blame the same word, are cured by the same command, or differ in a
/// single word.
fn has_same_root(earlier: &[Hit], group: &Group) -> bool {
    let goals: HashSet<_> = earlier.iter().map(|(_, failure)| failure.cause.value("command")).collect();
    if !group.hits.iter().any(|(_, failure)| goals.contains(failure.cause.value("command"))) {
        return false;
    }
    if let Common::Word { blamed, .. } = &group.common
        && 2 * earlier.iter().filter(|(_, failure)| failure.cause.blamed.as_ref() == Some(blamed)).count()
            > earlier.len()
    {
        return true;
    }
    let cure = |hits: &[Hit]| {
        let votes = votes::votes(hits);
        let best = votes::shared(hits, &votes).filter(|best| {
            matches!(best.kind, ChangeKind::Prepare | ChangeKind::Add | ChangeKind::Env | ChangeKind::Retry)
        })?;
        Some((best.kind, best.change().to.clone()))
    };
    let words =
        |hits: &[Hit]| Vec::from_iter(template(&hits[0].1.cause.locus, true).split(' ').map(str::to_owned));
    let (own, other) = (words(earlier), words(&group.hits));
    let is_variant = !matches!(group.common, Common::Word { .. })
        && !earlier[0].1.cause.is_named()
        && own.len() > 4
        && own.len() == other.len()
        && own.iter().zip(&other).filter(|(own, other)| own != other).count() <= 1;
    cure(&group.hits).map_or(is_variant, |other| Some(other) == cure(earlier))
}

/// The lines that recur in what no lesson accounts for, leaving out work in progress.
fn unexplained<'a>(
    all: &[Group<'a>],
    judge: &Judge,
    mut taken: Taken<'a>,
    min_sessions: usize,
) -> Vec<Candidate> {
    let is_line =
        |group: &&Group| matches!(group.common, Common::Line { program: None, .. } | Common::Wording(_));
    let mut lines: Vec<_> = all.iter().filter(is_line).collect();
    lines.sort_by_cached_key(|group| {
        std::cmp::Reverse((sessions(&group.hits) as f64 * (1.0 + group.weight().min(4.0))) as u64)
    });
    let mut found = Vec::new();
    for group in lines {
        let (rest, is_echo) = taken.rest_of(group);
        let own_work = rest.hits.iter().filter(|(_, failure)| is_work(failure)).count();
        if !is_echo
            && sessions(&rest.hits) >= min_sessions.max(2)
            && rest.weight() >= f64::from(TELLING) + if sessions(&rest.hits) > 2 { -0.5 } else { 0.5 }
            && 4 * own_work < 3 * rest.hits.len()
            && !judge.is_usual(&rest)
        {
            taken.take(&rest.hits);
            found.push(rest);
        }
    }
    found.par_iter().map(|group| describe::learned(group, None)).collect()
}
