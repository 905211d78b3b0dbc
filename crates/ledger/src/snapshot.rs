//! The catalog as one commit holds it.

use std::collections::BTreeSet;

use anyhow::Result;
use smem_base::error::fail;
use smem_git::{Oid, Repo};

use super::json;
use super::note::{Note, NoteKind};
use super::pattern::{Pattern, PatternId, Status};
use super::policy::Policy;
use super::trust::Trust;

pub struct Snapshot<'r> {
    pub repo: &'r Repo,
    pub commit: Oid,
    pub tree: Oid,
    pub trust: Trust,
    /// The commits of the included catalogs to read, in the policy's order, instead of the newest verified ones.
    pub included_at: Option<Vec<Oid>>,
}

impl<'r> Snapshot<'r> {
    /// Reads a commit as it is. Only [`super::Ledger`] hands out snapshots that are verified.
    pub fn at(repo: &'r Repo, commit: Oid) -> Result<Self> {
        let tree = repo.commit(commit)?.tree;
        let trust = Trust::read(repo, tree)?.map_err(|(path, cause)| cause.at(&path))?;
        Ok(Self { repo, commit, tree, trust, included_at: None })
    }

    pub fn policy(&self) -> &Policy {
        &self.trust.policy
    }

    pub fn pattern(&self, id: &PatternId) -> Result<Option<Pattern>> {
        pattern_in(self.repo, self.tree, id)
    }

    /// Every pattern and rejection, by id.
    pub fn patterns(&self) -> Result<Vec<Pattern>> {
        let read = |(path, entry): (String, smem_git::TreeEntry)| {
            pattern_at(&path, &self.repo.small_blob(entry.id)?)
        };
        self.repo.files_under(self.tree, "catalog")?.into_iter().map(read).collect()
    }

    /// The pattern that a user means by an id, a key, an alias or the start of one.
    pub fn find(&self, name: &str) -> Result<Option<Pattern>> {
        for id in PatternId::try_from(name.to_owned()).into_iter().chain([PatternId::of(name)]) {
            if let Some(pattern) = self.pattern(&id)? {
                return Ok(Some(pattern));
            }
        }
        let mut patterns = self.patterns()?;
        let found = smem_base::short_names::by_name(&patterns, name, "pattern", Pattern::names)?;
        Ok(found.map(|index| patterns.swap_remove(index)))
    }

    /// Like [`Snapshot::find`], where no match is an error.
    pub fn require(&self, name: &str) -> Result<Pattern> {
        self.find(name)?.ok_or_else(|| {
            let included = if self.policy().include.is_empty() {
                ""
            } else {
                "; a rule of an included catalog is changed there, or rejected here"
            };
            let hint = format!("run `git smem list` to see the known patterns{included}");
            fail(format!("no pattern matches {name:?}"), hint)
        })
    }

    pub fn notes(&self, id: &PatternId) -> Result<Vec<Note>> {
        let read = |(path, entry): (String, smem_git::TreeEntry)| {
            Note::parse(&self.repo.blob(entry.id)?).map_err(|cause| cause.at(&path))
        };
        self.repo.files_under(self.tree, &format!("reviews/{id}"))?.into_iter().map(read).collect()
    }

    /// The digest of a pattern's file, which is what an endorsement vouches for.
    pub fn content_digest(&self, id: &PatternId) -> Result<String> {
        Ok(json::digest(self.repo.file(self.tree, &id.path())?.unwrap_or_default()))
    }

    /// Who endorses a pattern as it now is. Its own author and former signers do not count.
    pub fn endorsers(&self, pattern: &Pattern) -> Result<BTreeSet<String>> {
        self.endorsers_of(pattern, &self.content_digest(&pattern.id)?)
    }

    /// The same for any version of a pattern, whose file has this digest.
    pub(super) fn endorsers_of(&self, pattern: &Pattern, digest: &str) -> Result<BTreeSet<String>> {
        let counts = |note: &Note| {
            note.kind == NoteKind::Endorsement
                && note.content_digest == digest
                && !note.by.eq_ignore_ascii_case(&pattern.decision.by)
                && self.trust.keys_of(&note.by).next().is_some()
        };
        Ok(self.notes(&pattern.id)?.into_iter().filter(counts).map(|note| note.by.to_lowercase()).collect())
    }

    /// The approved patterns that had enough endorsements at the commit `before`, and lack some now.
    pub fn unendorsed_since(&self, before: Oid) -> Result<Vec<PatternId>> {
        let mut ids = Vec::new();
        if self.policy().review.endorsements == 0 {
            return Ok(ids);
        }
        let before = Self::at(self.repo, before)?;
        for pattern in self.patterns()? {
            if self.endorsements_awaited(&pattern)? > 0
                && let Some(old) = before.pattern(&pattern.id)?.filter(|old| old.status == Status::Approved)
                && before.endorsements_missing(&old)? == 0
            {
                ids.push(pattern.id);
            }
        }
        Ok(ids)
    }

    /// The endorsements that alone keep a pattern from agents: none, unless it is approved.
    pub fn endorsements_awaited(&self, pattern: &Pattern) -> Result<u64> {
        if pattern.status == Status::Approved { self.endorsements_missing(pattern) } else { Ok(0) }
    }

    /// Whether someone has commented on a pattern as it now is.
    pub fn has_open_comment(&self, id: &PatternId) -> Result<bool> {
        let digest = self.content_digest(id)?;
        Ok(self.notes(id)?.iter().any(|note| note.kind == NoteKind::Comment && note.content_digest == digest))
    }

    /// Whether one of its own patterns is approved, and has all its endorsements.
    pub fn is_in_force(&self, own: &Pattern) -> Result<bool> {
        Ok(own.status == Status::Approved && self.endorsements_missing(own)? == 0)
    }

    /// Those of its own patterns that are in force.
    pub fn in_force(&self) -> Result<Vec<Pattern>> {
        let mut all = Vec::new();
        for pattern in self.patterns()? {
            if self.is_in_force(&pattern)? {
                all.push(pattern);
            }
        }
        Ok(all)
    }

    /// How many more endorsements a pattern needs before agents get it.
    pub fn endorsements_missing(&self, pattern: &Pattern) -> Result<u64> {
        match self.policy().review.endorsements {
            0 => Ok(0),
            needed => Ok(needed.saturating_sub(self.endorsers(pattern)?.len() as u64)),
        }
    }
}

/// A pattern as some tree holds it.
pub fn pattern_in(repo: &Repo, tree: Oid, id: &PatternId) -> Result<Option<Pattern>> {
    repo.file(tree, &id.path())?.map(|bytes| pattern_at(&id.path(), &bytes)).transpose()
}

/// A tree that is not verified could otherwise have one large pattern under any number of names.
fn pattern_at(path: &str, bytes: &[u8]) -> Result<Pattern> {
    let pattern = Pattern::parse(bytes).map_err(|cause| cause.at(path))?;
    anyhow::ensure!(pattern.id.path() == path, "{path}: its name does not fit its content");
    Ok(pattern)
}
