//! Reading candidates from a file: the output of `detect --json`, or a bare list from another tool.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};
use smem_base::error::fail;
use smem_base::files::TextFile;
use smem_base::text::{ascii_slug, strip_escapes};
use smem_guard::Guard;
use smem_ledger::{MANUAL, Matcher, Polarity};

use crate::detect::{Candidate, Example, Fix};

/// The largest whole number that every JSON reader holds exactly.
const MAX_COUNT: f64 = 9e15;

/// A candidate as written. Only the key is required.
#[derive(Deserialize)]
#[serde(expecting = "a candidate: an object with a `key`")]
struct Written {
    key: Key,
    polarity: Option<Polarity>,
    signal_type: Option<String>,
    locus: Option<String>,
    title: Option<String>,
    frequency: Option<Amount>,
    sessions: Option<Vec<String>>,
    repos: Option<Vec<String>>,
    flavors: Option<Vec<String>>,
    cross_flavor: Option<bool>,
    cost_impact: Option<Amount>,
    score: Option<f64>,
    actionable: Option<bool>,
    examples: Option<Vec<Example>>,
    fix: Option<Fix>,
    first_seen: Option<Day>,
    last_seen: Option<Day>,
    r#match: Option<CheckedMatcher>,
    #[serde(flatten)]
    extra: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Key(String);

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        match key.trim() {
            key if key.is_empty() || key.contains(char::is_control) || key.chars().count() > 400 => {
                Err("a `key` must be one line of 1 to 400 characters".to_owned())
            }
            // Such a pattern needs no evidence, so no file may pass for one.
            key if key.starts_with(MANUAL) => {
                Err(format!("keys that start with `{MANUAL}` are for `git smem add`"))
            }
            key => Ok(Self(key.to_owned())),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Day(String);

impl TryFrom<String> for Day {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let day = smem_base::time::parse_day(&text)
            .map_err(|cause| format!("{text:?} {cause}; write it as 2026-01-31"))?;
        Ok(Self(day.to_string()))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct Amount(f64);

impl TryFrom<f64> for Amount {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        if (0.0..=MAX_COUNT).contains(&number) {
            Ok(Self(number))
        } else {
            Err(format!("{number} cannot be a count or a cost"))
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Matcher")]
struct CheckedMatcher(Matcher);

impl TryFrom<Matcher> for CheckedMatcher {
    type Error = String;

    fn try_from(matcher: Matcher) -> Result<Self, String> {
        // Compiling every expression of a long file would take longer than the decision.
        matcher.check_syntax().map(|()| Self(matcher)).map_err(|cause| format!("in `match`, {cause}"))
    }
}

impl From<Written> for Candidate {
    fn from(mut written: Written) -> Self {
        let key = written.key.0;
        let mut parts = key.splitn(3, ':');
        let (polarity, signal, locus) = (parts.next(), parts.next(), parts.next());
        let sessions = written.sessions.unwrap_or_default();
        // Or `Claude` and `claude` would pass for two agents.
        let flavors = written
            .flavors
            .iter()
            .flatten()
            .map(|flavor| ascii_slug(flavor, 60))
            .filter(|flavor| !flavor.is_empty());
        let flavors = Vec::from_iter(flavors.collect::<std::collections::BTreeSet<_>>());
        let guard =
            written.extra.remove("guard").and_then(|guard| serde_json::from_value::<Guard>(guard).ok());
        // `detect` adds these to say what the catalogs, the pool and the instruction files hold, which is no evidence.
        written
            .extra
            .retain(|key, _| !["catalog", "personal", "pooled", "instruction_lines"].contains(&key.as_str()));
        Candidate {
            pooled: None,
            // A back-test is always of this machine's store.
            guard: guard.map(Guard::untested).filter(|guard| guard.check().is_ok()),
            proposals: Vec::new(),
            occurrences: Vec::new(),
            wrong_line: String::new(),
            polarity: written.polarity.unwrap_or(if polarity == Some("success") {
                Polarity::Success
            } else {
                Polarity::Problem
            }),
            signal_type: written.signal_type.unwrap_or_else(|| signal.unwrap_or_default().to_owned()),
            locus: written.locus.unwrap_or_else(|| locus.unwrap_or(&key).to_owned()),
            title: written
                .title
                .map(|title| strip_escapes(&title).replace('\0', ""))
                .filter(|title| !title.trim().is_empty())
                .unwrap_or_else(|| key.clone()),
            frequency: written.frequency.map_or(sessions.len() as u64, |amount| amount.0 as u64),
            cross_flavor: written.cross_flavor.unwrap_or(flavors.len() > 1),
            repos: written.repos.unwrap_or_default(),
            cost_impact: written.cost_impact.map_or(0.0, |amount| amount.0),
            score: written.score.unwrap_or(0.0),
            actionable: written.actionable.unwrap_or(true),
            examples: written.examples.unwrap_or_default(),
            fix: written.fix.filter(|fix| !fix.summary.trim().is_empty()),
            first_seen: written.first_seen.map(|day| day.0),
            last_seen: written.last_seen.map(|day| day.0),
            matcher: written.r#match.map(|matcher| matcher.0).unwrap_or_default(),
            extra: written.extra,
            key: key.clone(),
            sessions,
            flavors,
        }
    }
}

/// `-` reads standard input. Of two candidates with one key, the one with more evidence is kept.
pub fn read_candidates(path: &Path) -> Result<Vec<Candidate>> {
    #[derive(Deserialize)]
    #[serde(expecting = "a list of candidates, or an object with `candidates`")]
    struct Listing {
        candidates: Vec<Written>,
    }
    let text = TextFile::read_or_stdin(path)?.text;
    let parsed = if text.trim_start().starts_with('[') {
        serde_json::from_str(&text)
    } else {
        serde_json::from_str(&text).map(|listing: Listing| listing.candidates)
    };
    let written: Vec<Written> = parsed.map_err(|error| {
        let text = error.to_string();
        let cause = text
            .rsplit_once(" at line ")
            .map_or(&*text, |(cause, _)| cause)
            .replace("expected f64", "expected a number");
        fail(
            format!("{}: line {}: {cause}", path.display(), error.line()),
            "expected the output of `git smem detect --json`, or a list of objects that each have a `key`",
        )
    })?;
    let (mut candidates, mut places) = (Vec::<Candidate>::new(), std::collections::HashMap::new());
    for candidate in written.into_iter().map(Candidate::from) {
        let place = *places.entry(candidate.key.clone()).or_insert(candidates.len());
        match candidates.get_mut(place) {
            Some(first) if first.frequency < candidate.frequency => *first = candidate,
            Some(_) => {}
            None => candidates.push(candidate),
        }
    }
    Ok(candidates)
}
