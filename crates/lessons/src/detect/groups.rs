//! The ways in which failures that no rule names can be one and the same.
//!
//! One failure is in several groups at once: those of its line, its wording, its blamed word and its shape.

use std::collections::BTreeMap;

use smem_base::redact::BLANK;

use super::blame::{Blamed, Role};
use super::cause::Printer;
use super::findings::Failure;
use super::general::template;
use super::votes::{Hit, sessions};

/// How many words of a hook's message tell it from another.
const OPENING: usize = 3;

/// What the failures of a group have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Common<'a> {
    /// The call was refused for this word of it, in whatever message. A program has no goal.
    Word { goal: &'a str, blamed: &'a Blamed },
    /// The same line, but for paths and numbers; perhaps from one program only.
    Line { template: &'a str, program: Option<&'a str> },
    /// The same line, but for the names in it too.
    Wording(String),
    /// The same goal, perhaps with the same flag, whatever it printed.
    Shape { goal: &'a str, flag: &'a str },
}

pub(super) struct Group<'a> {
    pub common: Common<'a>,
    /// One for each call.
    pub hits: Vec<Hit<'a>>,
}

impl Group<'_> {
    /// How much its lines look like faults, on average.
    pub fn weight(&self) -> f64 {
        self.hits.iter().map(|(_, failure)| f64::from(failure.cause.weight)).sum::<f64>()
            / self.hits.len() as f64
    }
}

fn wording(failure: &Failure) -> String {
    let cause = &failure.cause;
    let loose = template(&cause.locus, true);
    let is_blamed = |word: &str| {
        cause.blamed.as_ref().is_some_and(|blamed| word.trim_end_matches([':', ',', '.']) == blamed.word)
    };
    let words = loose.split(' ').map(|word| if is_blamed(word) { BLANK } else { word });
    let length = if cause.printer == Printer::Hook { OPENING } else { usize::MAX };
    let mut words: Vec<_> = words.take(length).collect();
    words.dedup_by(|a, b| a.starts_with(BLANK) && b.starts_with(BLANK));
    words.join(" ")
}

fn commons(failure: &Failure) -> Vec<Common<'_>> {
    let (cause, mut all) = (&failure.cause, Vec::new());
    let goal = cause.value("command");
    if let Some(blamed) = cause.blamed.as_ref().filter(|blamed| blamed.shape(goal).is_some()) {
        all.push(Common::Word { goal: if blamed.role == Role::Program { "" } else { goal }, blamed });
    }
    if !cause.locus.is_empty() {
        let programs = [None, Some(cause.value("program"))];
        all.extend(programs.map(|program| Common::Line { template: &cause.locus, program }));
        all.push(Common::Wording(wording(failure)));
    }
    if let Some(flags) = &cause.flags {
        all.extend(flags.iter().map(String::as_str).chain([""]).map(|flag| Common::Shape { goal, flag }));
    }
    all
}

/// Every group that has at least `min_sessions`, without those that only repeat a wider or a more exact one.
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
    all.retain(|_, hits| hits.len() >= min_sessions && sessions(&*hits) >= min_sessions);
    let is_repeat = |common: &Common, hits: &[Hit]| {
        let whole = match common {
            Common::Line { template, program: Some(_) } => template,
            Common::Wording(_) => &*hits[0].1.cause.locus,
            _ => return false,
        };
        let line = all.get(&Common::Line { template: whole, program: None });
        let is_one_word = hits.iter().all(|(_, failure)| failure.cause.locus == whole);
        is_one_word && line.is_some_and(|line| line.len() == hits.len())
    };
    let kept = all.iter().filter(|(common, hits)| !is_repeat(common, hits));
    kept.map(|(common, hits)| Group { common: common.clone(), hits: hits.clone() }).collect()
}
