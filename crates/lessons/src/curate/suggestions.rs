//! What agents suggest for review: a lesson, or better words for one. A suggestion is private, and is
//! only ever shown to a person.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use smem_base::error::{fail, misuse, refuse_newer};
use smem_base::files::{Lock, TextFile, create_private_dir, write_atomically};
use smem_base::redact::{find_secret, for_sharing};
use smem_base::text::{clip, code_spans, one_line, slug};
use smem_guard::{Guard, Written};

use super::candidate_file::read_candidates;
use crate::detect::{Candidate, Example, Fix};

/// A candidate file, so `promote --from` takes it too.
pub const FILE: &str = "suggestions.json";
/// How the key of an agent's own lesson begins.
pub const SUGGESTED: &str = "problem:suggested:";
const FORMAT_VERSION: u64 = 1;
const MAX_SUGGESTIONS: usize = 200;
const MAX_TEXT: usize = 1000;

#[derive(Default)]
pub struct Suggestion {
    /// The candidate or pattern that it has better words for.
    pub key: Option<String>,
    pub title: Option<String>,
    pub resolution: String,
    pub command: Option<String>,
    pub error: Option<String>,
    pub guard: Option<Guard>,
}

impl Suggestion {
    /// A rule that a guard can enforce. With no resolution, it is worded from the guard.
    pub fn of_guard(title: String, resolution: Option<String>, written: &Written) -> Result<Self> {
        let guard = written
            .guard()?
            .ok_or_else(|| misuse("a guard needs a call to act on", "give `--never`, or one of its kin"))?;
        if let Some(kind) = find_secret(&guard.to_string()) {
            return Err(misuse(format!("the guard holds {kind}"), "name only the program and its flags"));
        }
        let own = Some(written.resolution()).filter(|text| !text.is_empty());
        let resolution =
            resolution.filter(|text| !text.trim().is_empty()).or(own).unwrap_or_else(|| title.clone());
        Ok(Self { title: Some(title), resolution, guard: Some(guard), ..Self::default() })
    }
}

pub fn load(folder: &Path) -> Result<Vec<Candidate>> {
    let path = folder.join(FILE);
    refuse_newer(path.display(), TextFile::read_or_empty(&path)?.text.as_bytes(), FORMAT_VERSION)?;
    if path.exists() { read_candidates(&path) } else { Ok(Vec::new()) }
}

/// Changes the stored suggestions.
pub fn change<T>(folder: &Path, change: impl FnOnce(&mut Vec<Candidate>) -> Result<T>) -> Result<T> {
    create_private_dir(folder)?;
    let (_lock, mut all) = (Lock::on(folder)?, load(folder)?);
    let result = change(&mut all)?;
    write_atomically(
        &folder.join(FILE),
        format!("{:#}\n", json!({ "schema_version": FORMAT_VERSION, "candidates": all })).as_bytes(),
    )
    .map(|()| result)
}

/// Stores a suggestion in place of an earlier one on the same matter. Returns its key.
pub fn add(folder: &Path, new: Suggestion) -> Result<String> {
    let tidy = |text: &str, max| clip(&one_line(&for_sharing(text)), max).into_owned();
    let title = new.title.as_deref().map(|title| tidy(title, 150));
    let key = new
        .key
        .map(|key| tidy(&key, 300))
        .or_else(|| Some(format!("{SUGGESTED}{}", slug(title.as_ref()?, 48))));
    let key = key.filter(|key| !key.is_empty()).ok_or_else(|| {
        misuse(
            "`title` is required",
            "name the problem in a line, or give the `key` of a candidate to reword",
        )
    })?;
    // A candidate file may not hold the key of a pattern that a signer wrote.
    let key =
        if key.starts_with(smem_ledger::MANUAL) { smem_ledger::PatternId::of(&key).to_string() } else { key };
    let example = new.error.map(|error| Example {
        command: tidy(&new.command.unwrap_or_default(), 240),
        cause: tidy(&error, 360),
        ..Example::default()
    });
    let summary = tidy(&new.resolution, MAX_TEXT);
    let fix = Fix {
        kind: "advice".to_owned(),
        wording: "agent".to_owned(),
        // No session bears it out.
        untested: code_spans(&summary)
            .map(|(_, span)| span.to_owned())
            .filter(|_| new.guard.is_none())
            .collect(),
        summary,
        ..Fix::default()
    };
    let candidate = Candidate {
        key: key.clone(),
        title: title.unwrap_or_else(|| key.clone()),
        fix: Some(fix),
        examples: Vec::from_iter(example),
        actionable: true,
        guard: new.guard,
        ..Candidate::default()
    };
    queue(folder, candidate)
}

/// Stores a candidate in place of an earlier one with its key, and returns that.
pub fn queue(folder: &Path, candidate: Candidate) -> Result<String> {
    let key = candidate.key.clone();
    change(folder, |all| {
        all.retain(|old| old.key != key);
        if all.len() >= MAX_SUGGESTIONS {
            return Err(fail(
                format!("{MAX_SUGGESTIONS} suggestions already wait"),
                "ask the user to go through them with `git smem review`, or to run `git smem suggest --clear`",
            ));
        }
        all.push(candidate);
        Ok(key.clone())
    })
}

/// Drops the suggestions that have such an example.
pub fn drop_quoting(folder: &Path, is_private: impl Fn(&Example) -> bool) -> Result<()> {
    let quotes_one = |one: &Candidate| one.examples.iter().any(&is_private);
    if !load(folder)?.iter().any(quotes_one) {
        return Ok(());
    }
    change(folder, |all| {
        all.retain(|one| !quotes_one(one));
        Ok(())
    })
}

/// The guards that wait for a person.
pub fn guards(folder: &Path) -> Result<Vec<Candidate>> {
    let mut all = load(folder)?;
    all.retain(|one| one.guard.is_some() && one.key.starts_with(SUGGESTED));
    Ok(all)
}

/// Puts suggestions before a reviewer: as the fix of the candidate that they reword, or as candidates of their own.
pub fn fold_into(candidates: &mut Vec<Candidate>, suggestions: Vec<Candidate>) {
    for suggestion in suggestions {
        match candidates.iter_mut().find(|candidate| candidate.key == suggestion.key) {
            Some(candidate) => (candidate.fix, candidate.guard) = (suggestion.fix, suggestion.guard),
            None => candidates.extend(Some(suggestion).filter(|new| new.title != new.key)),
        }
    }
}
