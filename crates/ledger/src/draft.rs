//! A commit that is ready to be signed, and the rules by which a decision becomes one.

use std::collections::BTreeMap;

use anyhow::Result;
use semver::Version;
use serde_json::{Map, Value};
use smem_base::error::fail;
use smem_base::redact::{find_secret, lines_with_secrets};
use smem_git::{Files, Identity, Oid, Repo, Signer};

use super::action::Action;
use super::json::{self, SCHEMA_VERSION};
use super::message::{Fate, Message, Stamp};
use super::note::{Note, NoteKind};
use super::pattern::{Decision, MAX_FILE, Pattern, Status};
use super::snapshot::Snapshot;
use super::trust::{Trust, is_key_path};
use super::version::Bump;

pub struct Draft {
    pub message: Message,

    pub files: Files,
    /// The pattern as this commit leaves it.
    pub pattern: Option<Pattern>,
}

/// Whether `action` may take a pattern from one status to another.
pub(super) fn is_legal_step(action: Action, old: Option<Status>, new: Status) -> bool {
    let was_promoted = old.is_some_and(Status::is_promoted);
    match action {
        Action::Promote => new.is_promoted(),
        Action::Reject => new == Status::Rejected,
        Action::Discuss => {
            new == Status::Discussing && matches!(old, None | Some(Status::Rejected | Status::Retired))
        }
        Action::Bump => {
            was_promoted && new.is_promoted() || (old, new) == (Some(Status::Discussing), Status::Discussing)
        }
        Action::Retire => was_promoted && new == Status::Retired,
        _ => false,
    }
}

/// The version of a pattern that is new, or not yet at 1.0.0, where that leaves no choice.
pub(super) fn fixed_version(old: Option<&Pattern>, new: Status) -> Option<Version> {
    match old {
        Some(old) if old.version.major > 0 => None,
        _ if new.is_promoted() => Some(Version::new(1, 0, 0)),
        None => Some(Version::new(0, 1, 0)),
        Some(old) => Some(Bump::Patch.apply(&old.version)),
    }
}

impl Draft {
    /// A decision that gives a pattern the content of `new`. Status, version and the decision
    /// record follow from the action, the gate and the change; `at_least` can force a larger step.
    pub fn decision(
        catalog: &Snapshot,
        action: Action,
        mut new: Pattern,
        at_least: Bump,
        stamp: &Stamp,
        by: &Identity,
    ) -> Result<Self> {
        let old = catalog.pattern(&new.id)?;
        let old_status = old.as_ref().map(|old| old.status);
        new.status = match action {
            Action::Reject => Status::Rejected,
            Action::Retire => Status::Retired,
            Action::Discuss => Status::Discussing,
            Action::Bump if old_status == Some(Status::Discussing) => Status::Discussing,
            _ => catalog.policy().curate.gate.status(&new),
        };
        if !is_legal_step(action, old_status, new.status) {
            let status = old_status.map_or("not in the catalog", Status::name);
            return Err(fail(
                format!("cannot {action} {}: it is {status}", new.id),
                format!("run `git smem promote {}` first", new.id),
            ));
        }
        new.distribution_ready = new.status == Status::Approved;
        let stepped = old.as_ref().map(|old| Bump::for_change(old, &new).max(at_least).apply(&old.version));
        new.version =
            fixed_version(old.as_ref(), new.status).or(stepped).expect("a new pattern has a fixed version");
        new.decision = Decision {
            id: stamp.id.clone(),
            action,
            rationale: stamp.rationale.clone(),
            by: by.email.clone(),
            extra: Map::new(),
        };
        new.validate().map_err(|(field, cause)| {
            fail(
                format!("the pattern's `{field}` is invalid: {cause}"),
                "mend it and try again; nothing was committed",
            )
        })?;
        let files = vec![(new.id.path(), Some(new.to_json().into_bytes()))];
        Ok(Self { message: Message::about_pattern(action, &new, None, stamp), files, pattern: Some(new) })
    }

    /// A comment. It opens a discussion if `pattern` is new, or if it `reopens` one that is rejected
    /// or retired. Otherwise it leaves the pattern's file alone.
    pub fn comment(
        catalog: &Snapshot,
        pattern: Pattern,
        reopens: bool,
        stamp: &Stamp,
        by: &Identity,
    ) -> Result<Self> {
        let mut draft = match catalog.pattern(&pattern.id)? {
            Some(old)
                if !reopens || !is_legal_step(Action::Discuss, Some(old.status), Status::Discussing) =>
            {
                let message = Message::about_pattern(Action::Discuss, &old, None, stamp);
                Self { message, files: Vec::new(), pattern: Some(old) }
            }
            _ => Self::decision(catalog, Action::Discuss, pattern.clone(), Bump::Patch, stamp, by)?,
        };
        let written = draft.files.first().and_then(|(_, bytes)| bytes.as_ref()).map(json::digest);
        let digest = written.map_or_else(|| catalog.content_digest(&pattern.id), Ok)?;
        draft.files.push(note_file(&note(NoteKind::Comment, &pattern, digest, stamp, by)));
        Ok(draft)
    }

    /// An endorsement of a pattern exactly as `catalog` holds it.
    pub(crate) fn endorsement(
        catalog: &Snapshot,
        pattern: Pattern,
        stamp: &Stamp,
        by: &Identity,
    ) -> Result<Self> {
        let note = note(NoteKind::Endorsement, &pattern, catalog.content_digest(&pattern.id)?, stamp, by);
        let message = Message::about_pattern(Action::Endorse, &pattern, Some((&note, by)), stamp);
        Ok(Self { message, files: vec![note_file(&note)], pattern: Some(pattern) })
    }

    /// A change of signers or policy, or `None` if `new` is what the catalog has.
    pub(crate) fn trust(
        catalog: &Snapshot,
        action: Action,
        subject: &str,
        new: &Trust,
        stamp: &Stamp,
    ) -> Option<Self> {
        let files = new.changes_from(&catalog.trust);
        let message =
            Message::about_paths(action, subject, files.iter().map(|(path, _)| path.as_str()), stamp);
        (!files.is_empty()).then_some(Self { message, files, pattern: None })
    }

    /// A change to files that are neither decisions nor trust, or `None` if the catalog has them so.
    pub fn files(catalog: &Snapshot, subject: &str, wanted: Files, stamp: &Stamp) -> Result<Option<Self>> {
        let mut files = Vec::new();
        for (path, content) in wanted {
            if catalog.repo.file(catalog.tree, &path)? != content {
                files.push((path, content));
            }
        }
        let message =
            Message::about_paths(Action::Policy, subject, files.iter().map(|(path, _)| path.as_str()), stamp);
        Ok((!files.is_empty()).then_some(Self { message, files, pattern: None }))
    }

    /// A branch's first commit. `files` are added to the README and the trust.
    pub fn root(subject: &str, trust: &Trust, mut files: Files, stamp: &Stamp) -> Self {
        let readme = ("README.md".to_owned(), include_str!("../../../catalog/template/README.md").to_owned());
        let texts = trust.files().into_iter().chain([readme]);
        files.extend(texts.map(|(path, text)| (path, Some(text.into_bytes()))));
        let message = Message::about_paths(Action::Init, subject, std::iter::empty(), stamp);
        Self { message, files, pattern: None }
    }

    /// An admin's decision on commits that cannot be verified.
    pub(crate) fn repair(
        last_verified: Oid,
        set_aside: &BTreeMap<Oid, Fate>,
        files: Files,
        stamp: &Stamp,
    ) -> Self {
        Self { message: Message::about_repair(last_verified, set_aside, stamp), files, pattern: None }
    }

    /// Fails if this would put a secret, or a file too large, on a branch that never forgets. A text that the
    /// same file has in one of `trees` is on the branch already, and must not block a decision.
    pub(crate) fn screen(&self, repo: &Repo, trees: &[Oid]) -> Result<()> {
        let refuse = |kind: &str, place: &str| {
            Err(fail(
                format!("refusing to commit what looks like {kind} in {place}"),
                "take it out and try again; nothing was committed",
            ))
        };
        let stamp = self.message.stamp().map_err(|cause| anyhow::anyhow!("the commit message {cause}"))?;
        // The subject of a decision is its pattern's name, which is screened with the pattern's file.
        let subject = self.pattern.is_none().then_some(&self.message.subject);
        let mut texts = subject.into_iter().chain([&stamp.rationale]).chain(&stamp.co_authors);
        if let Some(kind) = texts.find_map(|text| find_secret(text)) {
            return refuse(kind, "the commit message");
        }
        for (path, bytes) in self.files.iter().filter_map(|(path, bytes)| Some((path, bytes.as_ref()?))) {
            if bytes.len() as u64 > MAX_FILE {
                return Err(fail(
                    format!("{path} would be larger than 4 MiB"),
                    "shorten it; nothing was committed",
                ));
            }
            // Keys were parsed as public ones, and their random letters would only raise false alarms.
            let mut found = if is_key_path(path) { Vec::new() } else { secrets_in(bytes) };
            for tree in trees {
                if !found.is_empty() {
                    let held = secrets_in(&repo.file(*tree, path)?.unwrap_or_default());
                    found.retain(|secret| !held.contains(secret));
                }
            }
            if let Some(Secret { kind, field, .. }) = found.first() {
                return refuse(kind, &format!("{field}{path}"));
            }
        }
        Ok(())
    }

    /// Signs this on top of `parent` and stores it. No ref moves.
    pub fn write(&self, repo: &Repo, signer: &Signer, parent: Option<Oid>) -> Result<Oid> {
        self.write_over(repo, signer, parent, tree_of(repo, parent)?)
    }

    /// Like [`Draft::write`], where the files go into the tree `base` instead of the parent's.
    pub(crate) fn write_over(
        &self,
        repo: &Repo,
        signer: &Signer,
        parent: Option<Oid>,
        base: Option<Oid>,
    ) -> Result<Oid> {
        let parents_tree = tree_of(repo, parent)?;
        self.screen(repo, &Vec::from_iter(base.into_iter().chain(parents_tree)))?;
        let tree = repo.write_tree(base, &self.files)?;
        let paths: Vec<_> = self.files.iter().map(|(path, _)| path.as_str()).collect();
        repo.write_signed_commit(signer, tree, &paths, parent.as_slice(), &self.message.to_string())
    }
}

pub(crate) fn tree_of(repo: &Repo, commit: Option<Oid>) -> Result<Option<Oid>> {
    commit.map(|id| Ok(repo.commit(id)?.tree)).transpose()
}

#[derive(PartialEq)]
struct Secret {
    kind: &'static str,
    /// The JSON field that holds it, as "`field` of ".
    field: String,
    /// The whole string, or in other files the lines that hold it.
    text: String,
}

fn secrets_in(bytes: &[u8]) -> Vec<Secret> {
    let Ok(mut value) = serde_json::from_slice::<Value>(bytes) else {
        let text = String::from_utf8_lossy(bytes);
        let secret = |(kind, lines): (_, &str)| Secret { kind, field: String::new(), text: lines.to_owned() };
        return lines_with_secrets(&text).map(secret).collect();
    };
    let mut found = Vec::new();
    json::for_each_string(&mut value, "", &mut |key, text| {
        let labelled = if key == "source_key" { text.clone() } else { format!("{key}: {text}") };
        let secret = |kind| Secret { kind, field: format!("`{key}` of "), text: text.clone() };
        found.extend(find_secret(&labelled).map(secret));
    });
    found
}

fn note(kind: NoteKind, pattern: &Pattern, content_digest: String, stamp: &Stamp, by: &Identity) -> Note {
    Note {
        schema_version: SCHEMA_VERSION,
        kind,
        pattern_id: pattern.id.clone(),
        decision_id: stamp.id.clone(),
        by: by.email.clone(),
        text: stamp.rationale.clone(),
        content_digest,
        extra: Map::new(),
    }
}

fn note_file(note: &Note) -> (String, Option<Vec<u8>>) {
    (note.path(), Some(json::canonical(note).into_bytes()))
}
