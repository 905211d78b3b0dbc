//! What is known about each commit of a history, and the questions that the rules ask of it.
//!
//! Commits are named by their places in the [`History`].

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use smem_git::{Oid, Repo};

use super::commit::{Checker, CommitCheck};
use super::pins::{Pins, repaired_base};
use super::problem::{Fault, Rule, require};
use crate::history::{Fork, History};
use crate::message::Fate;
use crate::policy::Role;
use crate::trust::Trust;

/// What a commit's history has settled for good.
#[derive(Clone, Default)]
pub(super) struct Past {
    /// Removed keys, each with the commit that removed it.
    pub removed: Rc<BTreeMap<String, usize>>,
    /// The commits that repairs have named.
    pub set_aside: Rc<BTreeMap<usize, Fate>>,
    /// The newest repair that holds only by the pins.
    pub contested: Option<usize>,
}

impl Past {
    /// Adds what the other parent of a merge has settled.
    pub(crate) fn join(&mut self, other: &Self) {
        if self.removed != other.removed {
            Rc::make_mut(&mut self.removed).extend(other.removed.iter().map(|(key, by)| (key.clone(), *by)));
        }
        if self.set_aside != other.set_aside {
            Rc::make_mut(&mut self.set_aside).extend(other.set_aside.iter());
        }
        self.contested = self.contested.max(other.contested);
    }
}

/// Why a line of history refuses a commit that was made beside it.
#[derive(Clone, Copy)]
pub(super) enum Ousting {
    /// This commit of the line removed the key.
    Removed(usize),
    /// It is an admin's change by someone whom the line has demoted.
    Demoted,
}

pub(super) struct Proof<'r> {
    pub repo: &'r Repo,
    pub pins: Pins,
    pub history: History,
    /// The tip that each squash, rebase or seal carries.
    pub carriers: HashMap<Oid, Oid>,
    pub checker: Checker,
    pub checks: Vec<CommitCheck>,
    /// Whether a commit and all its history hold, or were set aside by a repair on the way.
    pub sound: Vec<bool>,
    pub past: Vec<Past>,
}

impl Proof<'_> {
    pub(crate) fn id(&self, place: usize) -> Oid {
        self.history.commits[place].id
    }

    pub(crate) fn tip(&self) -> usize {
        self.history.commits.len() - 1
    }

    pub(crate) fn fork(&self, first: usize, second: usize) -> Fork {
        self.history.fork(self.id(first), self.id(second))
    }

    pub(crate) fn trust(&self, place: usize) -> Result<Arc<Trust>, Fault> {
        self.checker.trust(self.repo, self.history.commits[place].tree)
    }

    /// Notes the keys that `place` removes from those of `before`, and refuses one that returns.
    pub(crate) fn change_keys(&self, before: usize, place: usize, past: &mut Past) -> Result<(), Fault> {
        let old = self.trust(before)?;
        let new = self.trust(place)?;
        for key in new.holders.iter().map(|holder| &holder.key.fingerprint) {
            require(!past.removed.contains_key(key), Rule::Removal, || {
                format!("it brings back the removed key {key}")
            })?;
        }
        let gone = old.beyond(&new).map(|holder| (holder.key.fingerprint.clone(), place));
        Rc::make_mut(&mut past.removed).extend(gone);
        Ok(())
    }

    /// The unsound commits that `tip` rests on, itself included. The walk stops at sound ones, since a
    /// repair vouches for what is below it only on the way through it.
    pub(crate) fn unproven(&self, tip: usize) -> Vec<usize> {
        let mut open = vec![false; tip + 1];
        open[tip] = !self.sound[tip];
        for place in (0..=tip).rev() {
            if open[place] {
                self.history.parents(place).for_each(|parent| open[parent] = !self.sound[parent]);
            }
        }
        (0..=tip).filter(|place| open[*place]).collect()
    }

    /// The ends of the verified lines below an unsound `tip`: the sound commits that no other sound one
    /// includes. They are in the order of their ids, since any other order is the pusher's choice.
    pub(crate) fn lines(&self, tip: usize) -> Vec<usize> {
        let parents = self.unproven(tip).into_iter().flat_map(|place| self.history.parents(place));
        let mut below: Vec<_> = parents.filter(|parent| self.sound[*parent]).collect();
        below.sort_unstable();
        let mut lines = Vec::new();
        let mut covered = vec![false; tip + 1];
        for place in below.into_iter().rev() {
            if !covered[place] {
                covered.iter_mut().zip(self.history.ancestry(place)).for_each(|(old, new)| *old |= new);
                lines.push(place);
            }
        }
        lines.sort_by_key(|place| self.id(*place));
        lines
    }

    /// All that a repair of `tip` can name if it continues from `base`: the unproven commits, and every
    /// other one that `base` lacks.
    pub(crate) fn beyond(&self, base: usize, tip: usize) -> Vec<usize> {
        let [mut places, _] = self.fork(tip, base).sides;
        places.extend(self.unproven(tip));
        places.sort_unstable();
        places.dedup();
        places
    }

    /// Whether the line that ends in `line` refuses the commit `signed`, which forked from it at `bases`.
    /// Dates are the signer's to choose, so "after a removal" means "not an ancestor of it".
    pub(crate) fn ousts(
        &self,
        line: usize,
        bases: &[usize],
        signed: usize,
    ) -> Result<Option<Ousting>, Fault> {
        let check = &self.checks[signed];
        if let Some(removal) = check.key.as_ref().and_then(|key| self.past[line].removed.get(key)) {
            return Ok(Some(Ousting::Removed(*removal)));
        }
        let email = &self.history.commits[signed].committer.email;
        let is_admin = |at| Ok::<_, Fault>(self.trust(at)?.policy.role(email) == Some(Role::Admin));
        if check.is_administrative() && self.sound[line] && !is_admin(line)? {
            for base in bases.iter().filter(|base| self.sound[**base]) {
                if is_admin(*base)? {
                    return Ok(Some(Ousting::Demoted));
                }
            }
        }
        Ok(None)
    }

    /// Those of `places` that count in `line`, and that remove a key or demote an admin.
    pub(crate) fn removals(&self, line: usize, places: &[usize]) -> Result<Vec<usize>, Fault> {
        let mut removals = Vec::new();
        for place in places.iter().filter(|place| !self.past[line].set_aside.contains_key(place)) {
            let commit = &self.history.commits[*place];
            if self.checks[*place].is_administrative() && self.sound[*place] {
                let before = self.history.place(repaired_base(commit).unwrap_or(commit.parents[0]));
                let old = self.trust(before.expect("a sound commit's base is loaded"))?;
                let new = self.trust(*place)?;
                let is_demoted = |email: &String| new.policy.role(email) != Some(Role::Admin);
                if old.beyond(&new).next().is_some() || old.policy.roles.admins.iter().any(is_demoted) {
                    removals.push(*place);
                }
            }
        }
        Ok(removals)
    }

    /// The one of `bases` that a repair in `line` has set aside, while it still counts in `other`.
    pub(crate) fn lost_base(&self, line: usize, other: usize, bases: &[usize]) -> Option<usize> {
        let is_set_aside = |by: usize, base: &usize| self.past[by].set_aside.contains_key(base);
        bases.iter().find(|base| is_set_aside(line, base) && !is_set_aside(other, base)).copied()
    }

    /// The first commit that `line` refuses among those that count in `other` and that `line` lacks.
    pub(crate) fn first_ousted(
        &self,
        line: usize,
        other: usize,
        bases: &[usize],
        only_in_other: &[usize],
    ) -> Result<Option<(usize, Ousting)>, Fault> {
        for signed in only_in_other.iter().filter(|place| !self.past[other].set_aside.contains_key(place)) {
            if let Some(ousting) = self.ousts(line, bases, *signed)? {
                return Ok(Some((*signed, ousting)));
            }
        }
        Ok(None)
    }
}
