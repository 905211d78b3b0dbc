//! Signals about whole sessions. They describe how work goes, and name no fix.

use std::collections::{BTreeMap, HashMap};

use smem_ledger::Polarity;

use super::candidate::Candidate;
use super::tally::{self, Sighting, Transcript};

/// A session with fewer steps is too slight to have gone well or badly.
const MIN_STEPS: usize = 3;
/// One cause met this often in a session is a repeated error.
const REPEATS: usize = 3;
/// A percentile of fewer sessions means nothing.
const MIN_FOR_PERCENTILE: usize = 10;

pub(super) fn candidates(transcripts: &[Transcript]) -> Vec<Candidate> {
    let mut families: BTreeMap<&str, Vec<&Transcript>> = BTreeMap::new();
    transcripts
        .iter()
        .for_each(|transcript| families.entry(&transcript.session).or_default().push(transcript));
    families.retain(|_, family| {
        family.iter().map(|transcript| transcript.findings.course.steps).sum::<usize>() >= MIN_STEPS
    });
    let tokens = |family: &[&Transcript]| {
        family.iter().fold(0, |sum: u64, transcript| sum.saturating_add(transcript.summary.tokens))
    };
    let mut sizes: Vec<_> = families.values().map(|family| tokens(family)).collect();
    sizes.sort_unstable();
    let usual = (sizes.len() >= MIN_FOR_PERCENTILE).then(|| sizes[(sizes.len() * 9).div_ceil(10) - 1]);

    let mut seen: BTreeMap<(&str, &str), Vec<Sighting>> = BTreeMap::new();
    for family in families.values() {
        let transcript = family[0];
        let mut note = |signal, locus, cost| {
            seen.entry((signal, locus)).or_default().push(Sighting {
                summary: &transcript.summary,
                session: &transcript.session,
                at: transcript.summary.started,
                cost,
            })
        };
        let failures = || family.iter().flat_map(|transcript| transcript.findings.sure_failures());
        let lost = failures().fold(0, |sum: u64, failure| sum.saturating_add(failure.cost));
        let mut repeats = HashMap::new();
        failures().for_each(|failure| *repeats.entry(&failure.cause.locus).or_insert(0) += 1);
        if transcript.findings.course.abandoned {
            note("abandoned", "outcome", tokens(family));
        } else if family.iter().all(|transcript| transcript.findings.course.failed == 0) {
            note("clean_pass", "outcome", 0);
        } else if failures().any(|failure| failure.recovery.is_some()) {
            note("recovery", "outcome", lost);
        }
        if let Some(goal) = family.iter().find_map(|transcript| transcript.findings.course.storm.as_deref()) {
            note("retry_storm", goal, lost);
        }
        if repeats.values().any(|count| *count >= REPEATS) {
            note("repeated_errors", "errors", lost);
        }
        if let Some(usual) = usual.filter(|usual| tokens(family) > *usual) {
            note("budget_overrun", "tokens", tokens(family) - usual);
        }
    }
    let candidate = |((signal, locus), sightings): ((&str, &str), Vec<Sighting>)| {
        let (polarity, title) = match signal {
            "clean_pass" => (Polarity::Success, "Sessions end with no failed call".to_owned()),
            "recovery" => (Polarity::Success, "Sessions recover from a failure".to_owned()),
            "abandoned" => (Polarity::Problem, "Sessions end on a failure or an interruption".to_owned()),
            "retry_storm" => (Polarity::Problem, format!("`{locus}` is retried unchanged")),
            "repeated_errors" => (Polarity::Problem, "Sessions meet one error again and again".to_owned()),
            _ => (Polarity::Problem, "Sessions use more tokens than nine in ten do".to_owned()),
        };
        Candidate {
            actionable: false,
            ..tally::counted(polarity, signal, locus, &title, 0.1, sightings.into_iter())
        }
    };
    seen.into_iter().map(candidate).collect()
}
