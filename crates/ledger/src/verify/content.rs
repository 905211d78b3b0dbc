//! Checking what a decision writes: schema, status, version and evidence.

use anyhow::Result;
use smem_git::{Change, Commit, Oid, Repo};

use super::problem::{Fault, Rule, require};
use crate::action::Action;
use crate::draft::{fixed_version, is_legal_step};
use crate::json::{self, Unreadable};
use crate::message::{Message, ReviewMode, Stamp};
use crate::note::{Note, NoteKind};
use crate::pattern::{MAX_FILE, Pattern, PatternId, Status};
use crate::trust::Trust;
use crate::version::Bump;

/// Whether a reviewer may write a path.
pub(super) fn is_decision_path(path: &str) -> bool {
    matches!(path.split('/').next(), Some("catalog" | "reviews"))
}

pub(super) fn unreadable(path: &str, cause: Unreadable) -> Fault {
    let rule = if matches!(cause, Unreadable::Newer(_)) { Rule::Upgrade } else { Rule::Schema };
    rule.broken(format!("{path}: {cause}"))
}

pub(super) enum File {
    Pattern(Box<Pattern>, Vec<u8>),
    Note(Box<Note>),
    Other,
}

/// Checks the file that a change writes, by itself.
pub(super) fn check_file(repo: &Repo, change: &Change) -> Result<File, Fault> {
    let path = &change.path;
    let Some(entry) = change.new else { return Ok(File::Other) };
    let valid = |holds: bool, cause: &str| require(holds, Rule::Schema, || format!("{path}: {cause}"));
    valid(entry.is_plain_file(), "it is not a plain file")?;
    valid(repo.size_of(entry.id)? <= MAX_FILE, "it is larger than 4 MiB")?;
    if !is_decision_path(path) {
        return Ok(File::Other);
    }
    let bytes = repo.blob(entry.id)?;
    let is_canonical = json::is_canonical(&bytes);
    let (own_path, file) = if path.starts_with("reviews") {
        let note = Note::parse(&bytes).map_err(|cause| unreadable(path, cause))?;
        (note.path(), File::Note(Box::new(note)))
    } else {
        let pattern = Pattern::parse(&bytes).map_err(|cause| unreadable(path, cause))?;
        pattern
            .validate()
            .map_err(|(field, cause)| Rule::Schema.broken(format!("{path}: `{field}`: {cause}")))?;
        (pattern.id.path(), File::Pattern(Box::new(pattern), bytes))
    };
    valid(own_path == *path, "its name does not fit its content")?;
    valid(is_canonical, "it is not in canonical form")?;
    Ok(file)
}

/// Whether the file that a change of `commit` writes may be on the branch.
pub(crate) fn is_valid_file(repo: &Repo, commit: Oid, change: &Change) -> Result<bool> {
    Ok(Fault::settle(commit, check_file(repo, change))?.is_ok())
}

/// Checks a decision on a pattern, and returns the message that it must have.
pub(super) fn check_decision(
    repo: &Repo,
    commit: &Commit,
    parent_tree: Oid,
    action: Action,
    changes: &[Change],
    trust: &Trust,
    mut stamp: Stamp,
) -> Result<Message, Fault> {
    let mut written = None;
    let mut note = None;
    let wanted_note = match action {
        Action::Discuss => Some(NoteKind::Comment),
        Action::Endorse => Some(NoteKind::Endorsement),
        _ => None,
    };
    for change in changes {
        match check_file(repo, change)? {
            File::Pattern(pattern, bytes) if written.is_none() && action != Action::Endorse => {
                written = Some((*pattern, bytes, change.old))
            }
            File::Note(new) if note.is_none() && change.old.is_none() && wanted_note == Some(new.kind) => {
                note = Some(*new)
            }
            _ => {
                return Err(Rule::Trailers.broken(format!(
                    "its action is {action}, which does not account for its change to {}",
                    change.path
                )));
            }
        }
    }
    require(note.is_some() == wanted_note.is_some(), Rule::Trailers, || {
        format!("its action is {action}, but it adds no note")
    })?;
    let is_committer = |email: &str| email.eq_ignore_ascii_case(&commit.committer.email);
    let stored =
        |id: &PatternId, bytes: &[u8]| Pattern::parse(bytes).map_err(|cause| unreadable(&id.path(), cause));

    let (pattern, bytes) = match (written, &note) {
        (Some((new, bytes, old)), _) => {
            let old = old.map(|entry| stored(&new.id, &repo.blob(entry.id)?)).transpose()?;
            check_step(action, old.as_ref(), &new, trust, &stamp)?;
            let decision = &new.decision;
            let is_fresh = old.is_none_or(|old| old.decision.id != decision.id);
            let is_recorded = decision.action == action && is_committer(&decision.by) && is_fresh;
            require(is_recorded, Rule::Trailers, || {
                let by = &commit.committer.email;
                format!("it is a {action} by {by}, but the pattern does not record that as a new decision")
            })?;
            stamp.id = decision.id.clone();
            stamp.rationale = decision.rationale.clone();
            (new, bytes)
        }
        (None, Some(note)) => {
            let bytes = repo.file(parent_tree, &note.pattern_id.path())?;
            let bytes = bytes.ok_or_else(|| {
                Rule::Trailers.broken(format!("it is about {}, which is not in the catalog", note.pattern_id))
            })?;
            stamp.id = note.decision_id.clone();
            stamp.rationale = note.text.clone();
            (stored(&note.pattern_id, &bytes)?, bytes)
        }
        (None, None) => unreachable!("a commit with no change is refused earlier"),
    };
    if let Some(note) = &note {
        let fits = note.pattern_id == pattern.id
            && is_committer(&note.by)
            && (&note.decision_id, &note.text) == (&stamp.id, &stamp.rationale);
        require(fits, Rule::Trailers, || "its note is about another pattern, decision or signer".to_owned())?;
        require(note.content_digest == json::digest(&bytes), Rule::Endorsement, || {
            "its note is about other content than the pattern has".to_owned()
        })?;
    }
    if action == Action::Endorse {
        require(!is_committer(&pattern.decision.by), Rule::Endorsement, || {
            format!("{} endorses their own change", commit.committer.email)
        })?;
    }
    let endorsement =
        note.as_ref().filter(|_| action == Action::Endorse).map(|note| (note, &commit.committer));
    Ok(Message::about_pattern(action, &pattern, endorsement, &stamp))
}

fn check_step(
    action: Action,
    old: Option<&Pattern>,
    new: &Pattern,
    trust: &Trust,
    stamp: &Stamp,
) -> Result<(), Fault> {
    let old_status = old.map(|old| old.status);
    require(is_legal_step(action, old_status, new.status), Rule::Status, || {
        let from = old_status.map_or("nothing", Status::name);
        format!("{action} cannot take a pattern from {from} to {}", new.status)
    })?;
    let keeps_key = old.is_none_or(|old| old.provenance.source_key == new.provenance.source_key);
    require(keeps_key, Rule::Schema, || "it changes a pattern's source key".to_owned())?;
    let is_legal_version = match fixed_version(old, new.status) {
        Some(version) => version == new.version,
        None => old.is_some_and(|old| {
            Bump::between(&old.version, &new.version).is_some_and(|step| step >= Bump::at_least(old, new))
        }),
    };
    require(is_legal_version, Rule::Version, || {
        let from = old.map_or("nothing".to_owned(), |old| old.version.to_string());
        format!("this change cannot take the version from {from} to {}", new.version)
    })?;

    let gate = &trust.policy.curate.gate;
    let mut missing = if new.status == Status::Approved { gate.below_distribution(new) } else { Vec::new() };
    if stamp.mode == ReviewMode::Auto && action == Action::Promote && !new.is_manual() {
        missing.extend(gate.below_promotion(new.evidence()));
    }
    let Some(first) = missing.first() else { return Ok(()) };
    let cause = format!("the pattern is {}, but the policy then needed {}", new.status, first.needs);
    Err(Rule::Evidence.broken(cause))
}
