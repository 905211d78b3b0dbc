//! Guards that stay in force while a decision that would end or change them waits for endorsement.
//!
//! Where the policy asks for endorsements, it takes as many people to take a guard away as to give one. No
//! decision is told from another here: whatever a pattern's file now says counts only once it is endorsed.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fmt;

use anyhow::Result;
use smem_base::text::count;

use super::action::Action;
use super::log::{self, LogEntry};
use super::note::NoteKind;
use super::pattern::{Pattern, Status};
use super::snapshot::Snapshot;

pub struct HeldGuard {
    /// The version whose guard acts.
    pub pattern: Pattern,
    /// The pattern as the waiting decision left it.
    pub decision: Pattern,
    /// How many more endorsements that needs.
    pub missing: u64,
    /// The included catalog in which it waits, unless it is this catalog's own.
    pub waits_in: Option<String>,
}

impl fmt::Display for HeldGuard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { pattern, decision: Pattern { id, decision, .. }, missing, waits_in } = self;
        let what = match decision.action {
            Action::Reject => "rejection",
            Action::Retire => "retirement",
            Action::Discuss => "discussion",
            _ => "change",
        };
        let missing = count(missing, "more endorsement");
        write!(out, "the guard of {} {} still acts, ", pattern.id, pattern.version)?;
        write!(out, "until the {what} by {} has {missing}", decision.by)?;
        match waits_in {
            Some(name) => write!(out, " in the included catalog {name}"),
            None => write!(out, "; a teammate who agrees runs `git smem endorse {id}`"),
        }
    }
}

/// A catalog's history, which is read only if some decision waits.
struct LazyLog<'s> {
    catalog: &'s Snapshot<'s>,
    entries: OnceCell<Vec<LogEntry>>,
}

impl<'s> LazyLog<'s> {
    fn of(catalog: &'s Snapshot<'s>) -> Self {
        Self { catalog, entries: OnceCell::new() }
    }

    fn entries(&self) -> Result<&[LogEntry]> {
        if let Some(entries) = self.entries.get() {
            return Ok(entries);
        }
        let mut entries = log::entries(self.catalog.repo, self.catalog.commit)?;
        entries.retain(|entry| entry.proven);
        Ok(self.entries.get_or_init(|| entries))
    }

    /// The newest version of a pattern that the team agreed on, and whether its endorsements still count.
    ///
    /// A version is agreed if it has its endorsements now, or had all that it needed when an admin changed the policy
    /// or the signers. So such a change brings back no guard that had rightly ended. The policy below a reviewer's
    /// own commit proves nothing, since a reviewer can fork from before endorsements were asked for.
    fn last_agreed(&self, own: &Pattern) -> Result<Option<(Pattern, bool)>> {
        let catalog = self.catalog;
        let repo = self.catalog.repo;
        let mut agreed = Vec::new();
        for entry in self.entries()? {
            let is_by_admin = matches!(entry.action, Some(Action::Policy | Action::Signer));
            let may_write = entry.pattern_id.as_deref() == Some(own.id.as_str())
                || matches!(entry.action, Some(Action::Init | Action::Repair));
            if !is_by_admin && !may_write {
                continue;
            }
            let commit = match repo.commit(entry.commit)?.parents[..] {
                [parent] if is_by_admin => parent,
                _ => entry.commit,
            };
            let then = Snapshot::at(repo, commit)?;
            let Some(version) = then.pattern(&own.id)? else { continue };
            let endorsers = catalog.endorsers_of(&version, &then.content_digest(&own.id)?)?;
            let is_endorsed = endorsers.len() as u64 >= catalog.policy().review.endorsements;
            if is_endorsed || is_by_admin && then.endorsements_missing(&version)? == 0 {
                agreed.push((version, is_endorsed));
            }
        }
        Ok(agreed.into_iter().max_by(|(a, _), (b, _)| a.version.cmp(&b.version)))
    }

    /// The catalog's own guards that are held.
    fn held(&self) -> Result<Vec<HeldGuard>> {
        let catalog = self.catalog;
        let mut held = Vec::new();
        if catalog.policy().review.endorsements == 0 {
            return Ok(held);
        }
        for decision in catalog.patterns()? {
            let missing = catalog.endorsements_missing(&decision)?;
            if missing > 0
                && self.was_endorsed_before(&decision)?
                && let Some((pattern, true)) = self.last_agreed(&decision)?
                && pattern.status == Status::Approved
                && pattern.has_guard()
            {
                held.push(HeldGuard { pattern, decision, missing, waits_in: None });
            }
        }
        Ok(held)
    }

    fn was_endorsed_before(&self, own: &Pattern) -> Result<bool> {
        let digest = self.catalog.content_digest(&own.id)?;
        let notes = self.catalog.notes(&own.id)?;
        Ok(notes.iter().any(|note| note.kind == NoteKind::Endorsement && note.content_digest != digest))
    }

    /// Whether the team agreed that one of its own patterns takes the place of the included rule with this key.
    fn replaces(&self, own: &Pattern, key: &str) -> Result<bool> {
        if self.catalog.endorsements_missing(own)? == 0 {
            return Ok(true);
        }
        Ok(self.last_agreed(own)?.is_some_and(|(agreed, _)| agreed.keys().any(|known| known == key)))
    }
}

impl Snapshot<'_> {
    /// The guards of this catalog's own patterns that act only because a decision waits.
    pub(crate) fn own_held_guards(&self) -> Result<Vec<HeldGuard>> {
        LazyLog::of(self).held()
    }

    /// The same with the guards of the included catalogs, whether the decision waits here or there.
    pub fn held_guards(&self) -> Result<Vec<HeldGuard>> {
        let log = LazyLog::of(self);
        let mut held = log.held()?;
        if !self.policy().include.values().any(|include| include.guards) {
            return Ok(held);
        }
        let own = self.patterns()?;
        let mut seen = HashSet::new();
        for (name, include, other) in self.included_catalogs()? {
            let mut rules = Vec::from_iter(other.in_force()?.into_iter().map(|pattern| (pattern, None)));
            if include.guards {
                let held_there = other.own_held_guards()?;
                rules.extend(held_there.into_iter().map(|one| (one.pattern.clone(), Some(one))));
            }
            for (pattern, held_there) in rules {
                let key = pattern.provenance.source_key.clone();
                let is_first = seen.insert(key.clone());
                if !is_first || !include.guards || !pattern.has_guard() {
                    continue;
                }
                let deciding = Vec::from_iter(own.iter().filter(|own| own.keys().any(|known| known == key)));
                let replacing =
                    deciding.iter().map(|own| log.replaces(own, &key)).collect::<Result<Vec<_>>>()?;
                match deciding.first() {
                    None => held
                        .extend(held_there.map(|one| HeldGuard { waits_in: Some(name.to_owned()), ..one })),
                    Some(_) if replacing.contains(&true) => {}
                    Some(&decision) => {
                        let missing = self.endorsements_missing(decision)?;
                        held.push(HeldGuard { pattern, decision: decision.clone(), missing, waits_in: None });
                    }
                }
            }
        }
        Ok(held)
    }
}
