//! Which pattern a candidate belongs to, and when its evidence is news.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use smem_base::expressions::ExpressionSet;
use smem_base::redact::for_sharing;
use smem_guard::Recogniser;
use smem_ledger::json::for_each_string;
use smem_ledger::{Evidence, MANUAL, Pattern};

use super::suggestions::SUGGESTED;
use super::survey::MANUAL_SIGNAL;
use crate::detect::Candidate;

/// A candidate as evidence, with nothing in it that may not leave this machine.
pub fn evidence_of(candidate: &Candidate) -> Evidence {
    let candidate = Candidate { examples: candidate.shared_examples(), ..candidate.clone() };
    let mut value = serde_json::to_value(candidate).expect("a candidate is plain data");
    for_each_string(&mut value, "", &mut |key, text| {
        if key != "key" {
            *text = for_sharing(text);
        }
    });
    let Value::Object(mut fields) = value else { unreachable!("a candidate is an object") };
    fields.retain(|key, _| !["match", "guard", "pooled"].contains(&key.as_str()));
    Evidence(fields)
}

/// Whether evidence has changed materially: it has doubled and grown by at least three, in more
/// sessions than before; or a second agent has met the fault, in at least two more occurrences.
pub fn has_grown(old: &Evidence, new: &Evidence) -> bool {
    let doubled = |old: u64, new: u64| new >= old.saturating_mul(2) && new >= old.saturating_add(3);
    let spread = new.sessions() > old.sessions() || old.sessions() == 0;
    spread
        && (doubled(old.frequency(), new.frequency())
            || doubled(old.sessions(), new.sessions()) && new.frequency() > old.frequency())
        || new.cross_flavor() && !old.cross_flavor() && new.frequency() >= old.frequency().saturating_add(2)
}

/// The keys under which a catalog may have a candidate.
pub(super) fn claimed_keys(candidate: &Candidate) -> impl Iterator<Item = String> {
    let by_key = candidate.key.strip_prefix("problem:").and_then(|key| key.strip_prefix(MANUAL));
    let manual = Some(&*candidate.locus).filter(|_| candidate.signal_type == MANUAL_SIGNAL).or(by_key);
    let adopted = candidate.key.strip_prefix(SUGGESTED).filter(|_| candidate.guard.is_some());
    [candidate.key.clone()]
        .into_iter()
        .chain([manual, adopted].into_iter().flatten().map(|slug| format!("{MANUAL}{slug}")))
}

pub struct PatternIndex {
    pub patterns: Vec<Pattern>,
    by_key: HashMap<String, usize>,
    /// Every cause expression, the pattern that has each, and every pattern's matcher.
    causes: OnceCell<(ExpressionSet, Vec<usize>, Vec<Recogniser>)>,
}

impl PatternIndex {
    pub fn new(patterns: Vec<Pattern>) -> Self {
        let aliases = patterns
            .iter()
            .enumerate()
            .flat_map(|(at, pattern)| pattern.provenance.aliases.iter().map(move |key| (key.clone(), at)));
        let sources =
            patterns.iter().enumerate().map(|(at, pattern)| (pattern.provenance.source_key.clone(), at));
        // A key that was folded into another pattern belongs there, even if it has a file of its own.
        Self { by_key: sources.chain(aliases).collect(), patterns, causes: OnceCell::new() }
    }

    /// The pattern that a candidate belongs to: by key, by alias, or because the pattern's matcher
    /// recognises at least half of its examples.
    pub fn owner(&self, candidate: &Candidate) -> Option<&Pattern> {
        let found = claimed_keys(candidate)
            .find_map(|key| self.by_key.get(&key).copied())
            .or_else(|| self.by_match(candidate))
            .or_else(|| self.by_evidence(candidate));
        found.map(|at| &self.patterns[at])
    }

    /// The places of the patterns that know an output line as the cause of a command's failure.
    /// With no command, the line alone decides.
    pub fn recognising(&self, command: Option<&str>, line: &str) -> Vec<usize> {
        let (set, owners, matchers) = self.causes.get_or_init(|| {
            let all = self.patterns.iter().enumerate().flat_map(|(at, pattern)| {
                pattern.matcher.cause.iter().map(move |source| (source.clone(), at))
            });
            let (sources, owners): (Vec<_>, _) = all.unzip();
            (
                ExpressionSet::new(sources),
                owners,
                self.patterns.iter().map(|pattern| pattern.matcher.recogniser()).collect(),
            )
        });
        let mut matching: Vec<_> = set.places(line).into_iter().map(|index| owners[index]).collect();
        matching.dedup();
        matching.retain(|at| matchers[*at].knows(command, line));
        matching
    }

    /// Teammates' counts come with no text for a pattern to recognise. So the candidate's own matcher has to recognise
    /// at least half of the examples that the pattern was signed with.
    fn by_evidence(&self, candidate: &Candidate) -> Option<usize> {
        candidate.pooled?;
        let matcher = candidate.matcher.recogniser();
        self.patterns.iter().position(|pattern| {
            let examples = pattern.evidence().0.get("examples").and_then(Value::as_array);
            let is_known = |example: &&Value| {
                example["cause"]
                    .as_str()
                    .is_some_and(|cause| matcher.knows(example["command"].as_str(), cause))
            };
            examples
                .is_some_and(|all| !all.is_empty() && 2 * all.iter().filter(is_known).count() >= all.len())
        })
    }

    fn by_match(&self, candidate: &Candidate) -> Option<usize> {
        let mut hits = BTreeMap::<usize, usize>::new();
        for example in &candidate.examples {
            self.recognising(Some(&example.command), &example.cause)
                .into_iter()
                .for_each(|at| *hits.entry(at).or_default() += 1);
        }
        hits.into_iter()
            .rev()
            .filter(|(_, count)| 2 * count >= candidate.examples.len())
            .max_by_key(|(_, count)| *count)
            .map(|(at, _)| at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(frequency: u64, sessions: usize, cross_flavor: bool) -> Evidence {
        evidence_of(&Candidate {
            frequency,
            sessions: (0..sessions).map(|n| n.to_string()).collect(),
            cross_flavor,
            ..Candidate::default()
        })
    }

    #[test]
    fn only_a_material_change_is_growth() {
        let old = seen(4, 3, false);
        for same in
            [seen(5, 4, false), seen(5, 4, true), seen(2, 2, true), seen(40, 3, false), seen(7, 5, false)]
        {
            assert!(!has_grown(&old, &same), "{same:?}");
        }
        for grown in [seen(8, 4, false), seen(7, 6, false), seen(6, 4, true)] {
            assert!(has_grown(&old, &grown), "{grown:?}");
        }
    }
}
