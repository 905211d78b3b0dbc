//! What a repair takes from the commits that it accepts.
//!
//! Of each pattern it takes the highest valid version, so nothing goes back. Of the signers and the
//! policy it takes only removals and demotions: nobody gains a right through a repair.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::catalog::verify::{Unproven, is_valid_file};
use crate::catalog::{Pattern, Role, Snapshot, Trust, is_trust_path};
use crate::git::{Change, Files, Identity, Oid, Repo};

/// The files in which a commit differs from all that it builds on. A tree that cannot even be
/// compared has none.
pub(super) fn own_changes(repo: &Repo, unproven: &Unproven) -> Result<Vec<Change>> {
    let since = |old| repo.changes(old, unproven.commit.tree).unwrap_or_default();
    let Some((first, others)) = unproven.built_on.split_first() else { return Ok(since(None)) };
    let mut changes = since(Some(repo.commit(*first)?.tree));
    for other in others {
        let differences = since(Some(repo.commit(*other)?.tree));
        changes.retain(|change| differences.iter().any(|difference| difference.path == change.path));
    }
    Ok(changes)
}

pub(super) struct Salvage<'a> {
    base: &'a Snapshot<'a>,
    tip: Oid,
    me: &'a Identity,
    /// How the broken tip differs from the base; `None` if that cannot be told.
    at_tip: Option<Vec<Change>>,
    files: BTreeMap<String, Option<Vec<u8>>>,
    trust: Trust,
}

impl<'a> Salvage<'a> {
    pub fn new(base: &'a Snapshot, tip: Oid, me: &'a Identity) -> Result<Self> {
        let at_tip = base.repo.changes(Some(base.tree), base.repo.commit(tip)?.tree).ok();
        Ok(Self { base, tip, me, at_tip, files: BTreeMap::new(), trust: base.trust.clone() })
    }

    /// The file as the repair has it so far.
    fn held(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.files.get(path).cloned().map_or_else(|| self.base.repo.file(self.base.tree, path), Ok)
    }

    /// Takes an accepted change if it brings something. An unproven one that a later commit has
    /// undone is taken only if the admin has named it.
    pub fn offer(&mut self, from: &Unproven, change: &Change, is_named: bool) -> Result<()> {
        let repo = self.base.repo;
        let is_at_tip =
            self.at_tip.iter().flatten().any(|last| (&last.path, last.new) == (&change.path, change.new));
        if !(from.is_sound || is_named || is_at_tip) || !is_valid_file(repo, from.commit.id, change)? {
            return Ok(());
        }
        let (new, held) =
            (change.new.map(|entry| repo.blob(entry.id)).transpose()?, self.held(&change.path)?);
        let version = |bytes: &Option<Vec<u8>>| Some(Pattern::parse(bytes.as_ref()?).ok()?.version);
        let is_taken = match change.path.split('/').next() {
            Some("catalog") => version(&new) > version(&held),
            Some("reviews") => held.is_none() && new.is_some(),
            _ => false,
        };
        if is_taken {
            self.files.insert(change.path.clone(), new);
        } else if is_trust_path(&change.path)
            && let Some(Ok(before)) = from.built_on.first().map(|parent| Snapshot::at(repo, *parent))
            && let Ok(after) = Snapshot::at(repo, from.commit.id)
            // A commit that replaces every key by a stranger's must not remove the team for good.
            && (from.is_sound || is_same(&narrowed(&before.trust, &before.trust, &after.trust), &after.trust))
        {
            let trust = narrowed(&self.trust, &before.trust, &after.trust);
            let me = &self.me.email;
            if trust.policy.role(me) == Some(Role::Admin) && trust.keys_of(me).next().is_some() {
                self.trust = trust;
            }
        }
        Ok(())
    }

    /// What the repair adds to the base, and the paths at which it undoes the broken tip.
    pub fn finish(mut self) -> Result<(Files, Vec<String>)> {
        let repo = self.base.repo;
        self.files.extend(self.trust.changes_from(&self.base.trust));
        let mut restored = Vec::from_iter(self.at_tip.is_none().then(|| "everything".to_owned()));
        for change in self.at_tip.iter().flatten() {
            if !is_valid_file(repo, self.tip, change)?
                || change.new.map(|entry| repo.blob(entry.id)).transpose()? != self.held(&change.path)?
            {
                restored.push(change.path.clone());
            }
        }
        Ok((self.files.into_iter().collect(), restored))
    }
}

fn is_same(first: &Trust, second: &Trust) -> bool {
    (&first.policy, &first.holders) == (&second.policy, &second.holders)
}

/// `trust` without the keys and the roles that were taken away between `before` and `after`.
fn narrowed(trust: &Trust, before: &Trust, after: &Trust) -> Trust {
    let mut trust = trust.clone();
    for holder in &before.holders {
        let (email, role) = (&holder.email, after.policy.role(&holder.email));
        let is_gone = after.holder(&holder.key.fingerprint).is_none();
        trust.holders.retain(|held| {
            !(is_gone && held.key == holder.key || role.is_none() && held.email.eq_ignore_ascii_case(email))
        });
        if trust.keys_of(email).next().is_none() {
            trust.set_role(email, None);
        } else if role < before.policy.role(email) {
            trust.set_role(email, role.min(trust.policy.role(email)));
        }
    }
    trust
}
