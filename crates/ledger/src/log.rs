//! The decisions on a branch, as their commits state them.

use anyhow::Result;
use semver::Version;
use serde::Serialize;
use smem_base::time::{Millis, timestamp};
use smem_git::{Commit, Oid, Repo};

use super::action::Action;
use super::guard_change::GuardChange;
use super::message::{Message, trailer};
use super::note::Note;
use super::pattern::{Pattern, PatternId};
use super::snapshot::{Snapshot, pattern_in};
use super::verify::{Pins, unfolded, verify};

#[derive(Clone, Debug, Serialize)]
pub struct LogEntry {
    pub commit: Oid,
    /// `None` for a commit that is no decision, such as a squash that a repair accepted.
    pub action: Option<Action>,
    pub subject: String,
    pub pattern_id: Option<String>,
    pub version: Option<String>,
    pub status: Option<String>,
    pub source_key: Option<String>,
    pub decision_id: Option<String>,
    pub review_mode: Option<String>,
    pub rationale: Option<String>,
    pub co_authors: Vec<String>,
    pub signer: String,
    pub signer_name: String,
    pub date: String,
    /// False if an admin accepted the commit without proof, or dropped it.
    pub proven: bool,
    /// Whether a repair left out what it changes.
    pub dropped: bool,
    /// The squash or rebase that has this commit as files, if the branch does not have it as a commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried_by: Option<Oid>,
    #[serde(skip)]
    pub time: Millis,
}

impl LogEntry {
    /// The decision's pattern at `parent`, the commit that it builds on, and after it. An unproven one has neither.
    pub fn versions(&self, repo: &Repo, parent: Option<Oid>) -> Result<[Option<Pattern>; 2]> {
        let id = self.pattern_id.clone().and_then(|id| PatternId::try_from(id).ok()).filter(|_| self.proven);
        let at = |commit: Option<Oid>| -> Result<_> {
            let Some((id, commit)) = id.as_ref().zip(commit) else { return Ok(None) };
            pattern_in(repo, repo.commit(commit)?.tree, id)
        };
        Ok([at(parent).unwrap_or_default(), at(Some(self.commit))?])
    }

    pub fn guard_change(&self, repo: &Repo) -> Result<Option<GuardChange>> {
        let [before, after] = self.versions(repo, repo.commit(self.commit)?.parents.first().copied())?;
        Ok(GuardChange::between(before.as_ref(), after.as_ref()))
    }

    pub fn of(commit: &Commit) -> Self {
        let message = Message::parse(&commit.message).ok();
        let get = |key| message.as_ref().and_then(|message| message.get(key)).map(str::to_owned);
        let first_line = commit.message.lines().next().unwrap_or_default();
        let co_authors = message.iter().flat_map(|message| message.all(trailer::CO_AUTHORED_BY));
        Self {
            commit: commit.id,
            action: message.as_ref().map(|message| message.action),
            subject: message.as_ref().map_or(first_line, |message| &message.subject).to_owned(),
            pattern_id: get(trailer::PATTERN_ID),
            version: get(trailer::VERSION),
            status: get(trailer::STATUS),
            source_key: get(trailer::SOURCE_KEY),
            decision_id: get(trailer::DECISION_ID),
            review_mode: get(trailer::REVIEW_MODE),
            rationale: get(trailer::RATIONALE),
            co_authors: co_authors.map(str::to_owned).collect(),
            signer: commit.committer.email.clone(),
            signer_name: commit.committer.name.clone(),
            date: timestamp(commit.time),
            proven: true,
            dropped: false,
            carried_by: None,
            time: commit.time,
        }
    }
}

/// The catalog before its last change. That may be a rebase of several commits, or end in a seal.
pub fn before(repo: &Repo, tip: Oid) -> Result<Option<Oid>> {
    let history = unfolded(repo, &[super::seal::unsealed(repo, tip)])?.history;
    Ok(history.commits.last().and_then(|commit| commit.parents.first().copied()))
}

/// Every commit below a verified `tip` but the merges, newest first.
pub fn entries(repo: &Repo, tip: Oid) -> Result<Vec<LogEntry>> {
    let all = unfolded(repo, &[tip])?;
    let history = &all.history;
    let has_repair = history.commits.iter().any(|commit| commit.message.starts_with("repair: "));
    let report = if has_repair { Some(verify(repo, tip, Pins::trusting(repo, tip)?)?) } else { None };
    let (accepted, dropped) = report.map(|report| (report.accepted, report.dropped)).unwrap_or_default();
    let entry = |commit: &Commit| {
        let dropped = dropped.contains(&commit.id);
        let proven = !dropped && !accepted.contains(&commit.id);
        let carried_by = all.carried.get(&commit.id).copied();
        let is_merge = commit.parents.len() > 1;
        let is_listed = !is_merge || (!proven && !all.carriers.contains_key(&commit.id));
        is_listed.then(|| LogEntry { proven, dropped, carried_by, ..LogEntry::of(commit) })
    };
    Ok(history.commits.iter().rev().filter_map(entry).collect())
}

/// Every version that a pattern has had below `tip`, oldest first.
pub fn versions(repo: &Repo, tip: Oid, id: &PatternId) -> Result<Vec<Pattern>> {
    let mut found = std::collections::BTreeMap::<Version, Pattern>::new();
    // A root and a repair can bring a version without naming it.
    let may_hold = |entry: &LogEntry| {
        entry.pattern_id.as_deref() == Some(id.as_str())
            || matches!(entry.action, Some(Action::Init | Action::Repair))
    };
    for entry in entries(repo, tip)?.iter().filter(|entry| entry.proven && may_hold(entry)) {
        if let Some(pattern) = pattern_in(repo, repo.commit(entry.commit)?.tree, id)? {
            found.entry(pattern.version.clone()).or_insert(pattern);
        }
    }
    Ok(found.into_values().collect())
}

/// The pattern that a user means by `NAME` or `NAME@VERSION`.
pub fn find_version(catalog: &Snapshot, text: &str) -> Result<Option<Pattern>> {
    // A key may hold an `@` too, as scoped package names do.
    let split = text
        .rsplit_once('@')
        .and_then(|(name, version)| Some((name, Version::parse(version.trim_start_matches('v')).ok()?)));
    let Some((name, wanted)) = split else { return catalog.find(text) };
    let id = catalog.require(name)?.id;
    let known = versions(catalog.repo, catalog.commit, &id)?;
    let list = known.iter().map(|pattern| pattern.version.to_string()).collect::<Vec<_>>().join(", ");
    let found = known.into_iter().find(|pattern| pattern.version == wanted);
    found.map(Some).ok_or_else(|| {
        smem_base::error::fail(format!("{id} never had version {wanted}"), format!("its versions are {list}"))
    })
}

/// A pattern's comments and endorsements, oldest first.
pub fn notes_in_order(catalog: &Snapshot, id: &PatternId) -> Result<Vec<Note>> {
    let mut notes = catalog.notes(id)?;
    if notes.len() > 1 {
        let newest_first = entries(catalog.repo, catalog.commit)?;
        let age = |id: String| newest_first.iter().position(|entry| entry.decision_id.as_ref() == Some(&id));
        notes.sort_by_cached_key(|note| std::cmp::Reverse(age(note.decision_id.to_string())));
    }
    Ok(notes)
}
