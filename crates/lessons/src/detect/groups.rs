//! The ways in which failures that no rule names can be one and the same.
//!
//! One failure is in several groups at once: those of its line, its wording and its blamed word.

use std::collections::BTreeMap;

use super::blame::{Blamed, Role};
use super::findings::Failure;
use super::votes::{Hit, sessions};

/// What the failures of a group have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Common<'a> {
    /// The call was refused for this word of it, in whatever message. A program has no goal.
    Word { goal: &'a str, blamed: &'a Blamed },
    /// The same line, but for paths and numbers; perhaps from one program only.
    Line { template: &'a str, program: Option<&'a str> },
    /// The same line, but for the names in it too.
    Wording(String),
}

pub(super) struct Group<'a> {
    pub common: Common<'a>,
    /// One for each call.
    pub hits: Vec<Hit<'a>>,
}

fn commons(failure: &Failure) -> Vec<Common<'_>> {
    let cause = &failure.cause;
    let goal = cause.value("command");
    let word = cause.blamed.as_ref().filter(|blamed| blamed.shape(goal).is_some());
    let word = word
        .map(|blamed| Common::Word { goal: if blamed.role == Role::Program { "" } else { goal }, blamed });
    let lines =
        [None, Some(cause.value("program"))].map(|program| Common::Line { template: &cause.locus, program });
    let of_line = lines.into_iter().chain([Common::Wording(cause.wording())]);
    word.into_iter().chain(of_line.filter(|_| !cause.locus.is_empty())).collect()
}

/// Every group that has at least `min_sessions`. Of groups with the same calls, the plainest comes first.
pub(super) fn groups<'a>(hits: &[Hit<'a>], min_sessions: usize) -> Vec<Group<'a>> {
    let mut all: BTreeMap<Common, Vec<Hit>> = BTreeMap::new();
    for hit in hits {
        for common in commons(hit.1) {
            let hits = all.entry(common).or_default();
            if hits.last().is_none_or(|(_, last)| last.call != hit.1.call) {
                hits.push(*hit);
            }
        }
    }
    let recurring =
        all.into_iter().filter(|(_, hits)| hits.len() >= min_sessions && sessions(hits) >= min_sessions);
    recurring.map(|(common, hits)| Group { common, hits }).collect()
}
