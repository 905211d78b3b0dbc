//! What a repair takes from the commits that it accepts.
//!
//! Of each pattern it takes the highest valid version, so nothing goes back. Of the signers and the
//! policy it takes only removals and demotions: nobody gains a right through a repair.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use smem_git::{Change, Files, Identity, Oid, Repo};

use super::combine::new_bytes;
use crate::draft::tree_of;
use crate::verify::{Unproven, is_valid_file};
use crate::{MAX_FILE, Pattern, Role, Snapshot, Trust, is_trust_path};

/// How much of the unproven changes a repair looks at: tens of thousands of usual patterns.
const MAX_BYTES: u64 = 128 << 20;
/// What a change counts for besides its file, so that empty files are bounded too.
const BYTES_PER_CHANGE: u64 = 1 << 10;

/// What is left of [`MAX_BYTES`]. Nobody has vouched for these changes, and a small push can stand for a great many.
pub(super) struct Allowance(u64);

impl Allowance {
    pub(crate) fn new() -> Self {
        Self(MAX_BYTES)
    }

    /// How two trees differ, if they can be compared and that fits what is left.
    fn changes(&mut self, repo: &Repo, old: Option<Oid>, new: Oid) -> Option<Vec<Change>> {
        let changes = repo.changes(old, new).ok()?;
        let mut left = self.0;
        for change in &changes {
            let size = change.new.and_then(|entry| repo.size_of(entry.id).ok()).unwrap_or(0);
            // A larger file is invalid, and never read.
            let read = if size <= MAX_FILE { size } else { 0 };
            left = left.checked_sub(BYTES_PER_CHANGE + change.path.len() as u64 + read)?;
        }
        self.0 = left;
        Some(changes)
    }

    /// The files in which a commit differs from all that it builds on. A tree that cannot be compared, or
    /// that does not fit, has none.
    pub(crate) fn own_changes(&mut self, repo: &Repo, unproven: &Unproven) -> Result<Vec<Change>> {
        let tree = unproven.commit.tree;
        let before = tree_of(repo, unproven.built_on.first().copied())?;
        let changes = if unproven.is_sound {
            repo.changes(before, tree).ok()
        } else {
            self.changes(repo, before, tree)
        };
        let mut changes = changes.unwrap_or_default();
        for other in unproven.built_on.iter().skip(1) {
            let differences = repo.changes(Some(repo.commit(*other)?.tree), tree).unwrap_or_default();
            let paths: HashSet<_> = differences.into_iter().map(|difference| difference.path).collect();
            changes.retain(|change| paths.contains(&change.path));
        }
        Ok(changes)
    }
}

pub(super) struct Salvage<'a> {
    base: &'a Snapshot<'a>,
    tip: Oid,
    me: &'a Identity,
    /// How the broken tip differs from the base; `None` if that cannot be told.
    at_tip: Option<BTreeMap<String, Change>>,
    files: BTreeMap<String, Option<Vec<u8>>>,
    trust: Trust,
    /// The commit whose signers and policy were looked at last. Once is enough for all of its files.
    narrowed_by: Option<Oid>,
}

impl<'a> Salvage<'a> {
    pub(crate) fn new(base: &'a Snapshot, tip: Oid, me: &'a Identity) -> Result<Self> {
        let changes = Allowance::new().changes(base.repo, Some(base.tree), base.repo.commit(tip)?.tree);
        let at_tip = changes.map(|all| all.into_iter().map(|change| (change.path.clone(), change)).collect());
        Ok(Self {
            base,
            tip,
            me,
            at_tip,
            files: BTreeMap::new(),
            trust: base.trust.clone(),
            narrowed_by: None,
        })
    }

    /// The file as the repair has it so far.
    fn held(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.files.get(path).cloned().map_or_else(|| self.base.repo.file(self.base.tree, path), Ok)
    }

    /// Takes an accepted change if it brings something. An unproven one that a later commit has
    /// undone is taken only if the admin has named it.
    pub(crate) fn offer(&mut self, from: &Unproven, change: &Change, is_named: bool) -> Result<()> {
        let repo = self.base.repo;
        let last = self.at_tip.as_ref().and_then(|at_tip| at_tip.get(&change.path));
        let is_at_tip = last.is_some_and(|last| last.new == change.new);
        if !(from.is_sound || is_named || is_at_tip) || !is_valid_file(repo, from.commit.id, change)? {
            return Ok(());
        }
        let new = new_bytes(repo, change)?;
        let held = self.held(&change.path)?;
        let version = |bytes: &Option<Vec<u8>>| Some(Pattern::parse(bytes.as_ref()?).ok()?.version);
        let is_taken = match change.path.split('/').next() {
            Some("catalog") => version(&new) > version(&held),
            Some("reviews") => held.is_none() && new.is_some(),
            _ => false,
        };
        if is_taken {
            self.files.insert(change.path.clone(), new);
        } else if is_trust_path(&change.path) && self.narrowed_by != Some(from.commit.id) {
            self.narrowed_by = Some(from.commit.id);
            self.narrow(from);
        }
        Ok(())
    }

    /// Takes the removals and demotions of an accepted commit.
    fn narrow(&mut self, from: &Unproven) {
        let repo = self.base.repo;
        if let Some(Ok(before)) = from.built_on.first().map(|parent| Snapshot::at(repo, *parent))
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
    }

    /// What the repair adds to the base, and the paths at which it undoes the broken tip.
    pub(crate) fn finish(mut self) -> Result<(Files, Vec<String>)> {
        let repo = self.base.repo;
        self.files.extend(self.trust.changes_from(&self.base.trust));
        let mut restored = Vec::from_iter(self.at_tip.is_none().then(|| "everything".to_owned()));
        for change in self.at_tip.iter().flat_map(BTreeMap::values) {
            if !is_valid_file(repo, self.tip, change)?
                || new_bytes(repo, change)? != self.held(&change.path)?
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
        let email = &holder.email;
        let role = after.policy.role(&holder.email);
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
