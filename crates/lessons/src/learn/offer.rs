//! Kept claims as candidates, beside those that need no reader.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use smem_base::redact::{BLANK, for_sharing};
use smem_base::text::{clip, code_spans};
use smem_ledger::{Matcher, Polarity};

use super::claim::Claim;
use super::progress::Progress;
use super::proof::{Instance, Proof, prove};
use super::quoting::Source;
use super::sources::Sources;
use crate::detect::{Candidate, Example, Fix, MAX_EXAMPLES, Occurrence, Sighting, UNVERIFIED, counted};
use crate::measure::Trial;

/// What one session shows may be that session's own.
pub const LEAST_SESSIONS: usize = 2;
const MAX_COMMAND: usize = 240;

/// A note is what an agent has already drawn from its sessions.
pub(super) fn is_offered(proof: &Proof) -> bool {
    proof.sessions(|_| true) >= LEAST_SESSIONS
        || proof.sessions(|instance| instance.source == Source::Note) > 0
}

fn fix(claim: &Claim, proof: &Proof) -> Fix {
    let spans = &proof.spans;
    // A plain name in the error, such as a linter's rule, is no command.
    let is_name = |span: &str| {
        span.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
            && claim.causes().any(|cause| cause.contains(span))
    };
    let is_persons = |span: &str| {
        proof.instances.iter().any(|(_, one)| one.source == Source::Typed && one.line.contains(span))
    };
    let is_untested = |span: &&str| {
        !spans.passed.contains(*span) && !spans.failed.contains(*span) && !is_name(span) && !is_persons(span)
    };
    let mut untested: Vec<_> =
        code_spans(&claim.rule).map(|(_, span)| span).filter(is_untested).map(str::to_owned).collect();
    untested.dedup();
    let worked = proof.sessions(|instance| instance.fixed_by.is_some());
    Fix {
        kind: if worked > 0 { "command" } else { "advice" }.to_owned(),
        summary: claim.rule.clone(),
        verified_sessions: worked as u64,
        wording: "agent".to_owned(),
        read_by: claim.read_by.clone(),
        seen_to_work: spans.passed.difference(&spans.failed).cloned().collect(),
        untested,
    }
}

pub(super) fn candidate(claim: &Claim, proof: &Proof) -> Candidate {
    // A note is no session, and counts only where there is nothing else.
    let is_only_noted = proof.sessions(|instance| instance.source != Source::Note) == 0;
    let instances =
        || proof.instances.iter().filter(|(_, instance)| is_only_noted || instance.source != Source::Note);
    let sightings = instances().map(|(place, one)| Sighting {
        summary: &place.0,
        session: &place.1,
        at: one.at,
        cost: one.cost,
    });
    let fix = fix(claim, proof);
    let weight =
        if fix.verified_sessions == 0 && claim.source() == Source::Failure { UNVERIFIED } else { 1.0 };
    let key = claim.key();
    let mut parts = key.splitn(3, ':').skip(1);
    let (signal, locus) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let candidate = counted(Polarity::Problem, signal, locus, &claim.title, weight, sightings);

    let mut best_first: Vec<_> = instances().rev().collect();
    best_first.sort_by_key(|(_, instance)| (instance.source != claim.source(), instance.fixed_by.is_none()));
    let mut sessions = HashSet::new();
    let short = |command: &String| clip(&for_sharing(command), MAX_COMMAND).into_owned();
    let examples = best_first.iter().filter(|(place, _)| sessions.insert(&place.1)).take(MAX_EXAMPLES).map(
        |(place, one)| Example {
            session: place.1.clone(),
            command: short(&one.command),
            cause: one.line.clone(),
            fixed_by: one.fixed_by.as_ref().map(short),
            change: None,
        },
    );
    let occurrences = instances().filter(|(_, one)| one.source == Source::Failure).map(|(place, one)| {
        let Instance { call, at, goal, line, .. } = one;
        Occurrence {
            session: place.1.clone(),
            transcript: place.0.key(),
            call: *call,
            at: *at,
            goal: goal.clone(),
            line: line.clone(),
        }
    });
    let expression = |cause: &str| {
        Vec::from_iter(cause.split(BLANK).map(|part| regex::escape(part.trim())))
            .join(".*")
            .replace(' ', r"\s+")
    };
    Candidate {
        examples: examples.collect(),
        occurrences: occurrences.collect(),
        fix: Some(fix),
        matcher: Matcher { cause: claim.causes().map(expression).collect(), ..Matcher::default() },
        guard: claim.guard.clone(),
        wrong_line: claim.wrong_line.clone(),
        signal_type: if claim.source() == Source::Failure {
            candidate.signal_type.clone()
        } else {
            claim.signal().to_owned()
        },
        key,
        ..candidate
    }
}

/// Each claim that has evidence in view, and whether that is enough to offer it.
pub fn candidates(sources: Sources, claims: &[Claim]) -> Result<Vec<(Candidate, bool)>> {
    let proved = claims.iter().zip(prove(sources, claims)?);
    let in_view = proved.filter(|(_, proof)| !proof.instances.is_empty());
    Ok(in_view.map(|(claim, proof)| (candidate(claim, &proof), is_offered(&proof))).collect())
}

/// Adds claims to a listing. One that accounts for most of a listed failure takes its place and its key, so that
/// a decision on that key still holds.
pub fn join(candidates: &mut Vec<Candidate>, unexplained: &mut Vec<Candidate>, claimed: Vec<Candidate>) {
    let mut joined = Vec::new();
    for mut claim in claimed {
        let calls: HashSet<_> = claim.occurrences.iter().map(|one| one.call).collect();
        let causes = claim.matcher.recogniser();
        let is_covered = |other: &mut Candidate| {
            // One run of a linter has several lessons, which only their lines tell apart.
            let has = |one: &&Occurrence| {
                calls.contains(&one.call) && (other.signal_type != "lint" || causes.knows(None, &one.line))
            };
            other.key == claim.key
                || 2 * other.occurrences.iter().filter(has).count() > other.occurrences.len()
        };
        unexplained.extract_if(.., is_covered).for_each(drop);
        let covered: Vec<_> = candidates.extract_if(.., is_covered).collect();
        if let Some(first) = covered.into_iter().next() {
            (claim.key, claim.signal_type, claim.locus, claim.proposals) =
                (first.key, first.signal_type, first.locus, first.proposals);
        }
        joined.push(claim);
    }
    candidates.extend(joined);
    crate::detect::rank(candidates);
}

/// For each claim about what people say, by its key: the sessions that a reader has seen, and how often it was said in
/// each. Of a later session, nothing is known.
pub fn tellings(sources: Sources, progress: &Progress) -> Result<HashMap<String, Vec<Trial>>> {
    let claims: Vec<_> =
        progress.claims.iter().filter(|claim| claim.source() == Source::Typed).cloned().collect();
    if claims.is_empty() {
        return Ok(HashMap::new());
    }
    let mut read = BTreeMap::new();
    for (summary, session, has_typed) in
        sources.map(|one| one.messages().any(|said| Source::of_message(said) == Some(Source::Typed)))?
    {
        if has_typed && summary.ended <= progress.read_until {
            let mark = crate::detect::session_mark(&session);
            read.entry(session).or_insert(Trial {
                session: mark,
                at: summary.started,
                flavor: summary.flavor,
                ..Trial::default()
            });
        }
    }
    let of_claim = |(claim, proof): (&Claim, Proof)| {
        let mut trials = read.clone();
        for (place, _) in proof.instances.iter().filter(|(_, instance)| instance.source == Source::Typed) {
            trials.entry(place.1.clone()).and_modify(|trial| trial.failures += 1);
        }
        let mut trials: Vec<_> = trials.into_values().collect();
        trials.sort_by_key(|trial| trial.at);
        (claim.key(), trials)
    };
    Ok(claims.iter().zip(prove(sources, &claims)?).map(of_claim).collect())
}
