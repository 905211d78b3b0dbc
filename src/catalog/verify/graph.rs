//! The rules that need the commit graph: the root, merges, removed keys and repairs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::Result;

use super::commit::{Checker, Verdict};
use super::problem::{Fault, Rule, require};
use super::{Report, content};
use crate::catalog::history::{Fork, History};
use crate::catalog::merge::choices;
use crate::catalog::message::{Action, Message, trailer};
use crate::catalog::policy::Role;
use crate::git::{Oid, Repo};

/// Removed keys, each with the place of the commit that removed it.
type Removed = Rc<BTreeMap<String, usize>>;

struct Judge<'a> {
    repo: &'a Repo,
    history: &'a History,
    checker: &'a Checker,
    verdicts: Vec<Verdict>,
    /// Whether a commit and all its history hold, or were accepted by a repair on the way.
    sound: Vec<bool>,
    /// The keys removed in each commit's history.
    removed: Vec<Removed>,
    accepted: BTreeSet<usize>,
}

pub(super) fn judge(
    repo: &Repo,
    history: &History,
    checker: &Checker,
    verdicts: Vec<Verdict>,
    pinned: Option<Oid>,
) -> Result<Report> {
    // The first parents are loaded first, so this is the root of the branch's own line.
    let root = history.commits[0].id;
    let mut judge = Judge {
        repo,
        history,
        checker,
        verdicts,
        sound: Vec::new(),
        removed: Vec::new(),
        accepted: BTreeSet::new(),
    };
    for place in 0..history.commits.len() {
        judge.take(place, pinned.unwrap_or(root))?;
    }
    let Judge { verdicts, sound, removed, accepted, .. } = judge;
    let (last, id) = (history.commits.len() - 1, |place: usize| history.commits[place].id);
    let unproven = unproven(history, &sound, last);
    let footholds: Vec<_> = footholds(history, &verdicts, &sound, &unproven).into_iter().map(id).collect();
    let signed = verdicts.iter().zip(&history.commits).filter(|(verdict, _)| verdict.key.is_some());
    Ok(Report {
        tip: id(last),
        root,
        commits: history.commits.len(),
        merges: history.commits.iter().filter(|commit| commit.parents.len() > 1).count(),
        signers: signed
            .map(|(_, commit)| commit.committer.email.to_lowercase())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        problems: unproven.iter().filter_map(|place| verdicts[*place].problem.clone()).collect(),
        accepted: accepted.iter().copied().map(id).collect(),
        last_verified: if sound[last] { Some(id(last)) } else { footholds.first().copied() },
        footholds,
        unproven: unproven.iter().copied().map(id).collect(),
        removed_keys: removed[last].iter().map(|(key, place)| (key.clone(), id(*place))).collect(),
    })
}

/// The unsound commits that `tip` rests on, itself included. The walk stops at sound ones, since a
/// repair vouches for what is below it only on the way through it.
fn unproven(history: &History, sound: &[bool], tip: usize) -> Vec<usize> {
    let mut open = vec![false; tip + 1];
    open[tip] = !sound[tip];
    for place in (0..=tip).rev() {
        if open[place] {
            history.parents(place).for_each(|parent| open[parent] = !sound[parent]);
        }
    }
    (0..=tip).filter(|place| open[*place]).collect()
}

/// The newest sound commits that the unproven ones rest on. Those that know the most changes of
/// trust come first, and among equals the first-parent line.
fn footholds(history: &History, verdicts: &[Verdict], sound: &[bool], unproven: &[usize]) -> Vec<usize> {
    let mut places: Vec<_> =
        unproven.iter().flat_map(|place| history.parents(*place)).filter(|parent| sound[*parent]).collect();
    places.sort_unstable();
    let mut newest: Vec<(usize, Vec<bool>)> = Vec::new();
    for place in places.into_iter().rev() {
        if !newest.iter().any(|(_, below)| below.get(place) == Some(&true)) {
            newest.push((place, history.ancestry(place)));
        }
    }
    let changes_known = |below: &[bool]| {
        verdicts
            .iter()
            .zip(below)
            .filter(|(verdict, is_below)| **is_below && verdict.is_administrative())
            .count()
    };
    newest.sort_by_cached_key(|(place, below)| (std::cmp::Reverse(changes_known(below)), *place));
    newest.into_iter().map(|(place, _)| place).collect()
}

impl Judge<'_> {
    fn take(&mut self, place: usize, root: Oid) -> Result<()> {
        let commit = &self.history.commits[place];
        let parents: Vec<_> = self.history.parents(place).collect();
        let mut removed = parents.first().map(|parent| self.removed[*parent].clone()).unwrap_or_default();
        let mut rests_on_sound = parents.iter().all(|parent| self.sound[*parent]);
        let mut culprit = commit.id;
        let checked = match (&parents[..], self.verdicts[place].action) {
            ([], _) => require(commit.id == root, Rule::Root, || {
                format!("it is a root, but the pinned root is {root}")
            }),
            ([parent], Some(Action::Repair)) => {
                self.repair(place, *parent, &mut removed).map(|()| rests_on_sound = true)
            }
            ([parent], Some(Action::Signer)) if self.verdicts[place].problem.is_none() && rests_on_sound => {
                self.change_keys(*parent, place, &mut removed)
            }
            ([_], _) => Ok(()),
            ([first, second], _) => {
                let fork =
                    self.history.fork(self.history.commits[*first].id, self.history.commits[*second].id);
                // A repair that comes as a proposal holds all of the unproven branch that it is merged into.
                rests_on_sound |= self.sound[*first] && fork.sides[1].is_empty()
                    || self.sound[*second] && fork.sides[0].is_empty();
                self.merge(place, [*first, *second], &fork, &mut removed, &mut culprit)
            }
            _ => Err(Rule::Merge.broken("it has more than two parents")),
        };
        let problem = &mut self.verdicts[place].problem;
        *problem = Fault::settle(culprit, checked)?.err().or(problem.take());
        self.sound.push(rests_on_sound && problem.is_none());
        self.removed.push(removed);
        Ok(())
    }

    /// Notes the keys that `place` removes from those of `before`, and refuses one that returns.
    fn change_keys(&self, before: usize, place: usize, removed: &mut Removed) -> Result<(), Fault> {
        let trust = |place: usize| self.checker.trust(self.repo, self.history.commits[place].tree);
        let (old, new) = (trust(before)?, trust(place)?);
        for holder in &new.holders {
            let key = &holder.key.fingerprint;
            require(!removed.contains_key(key), Rule::Removal, || {
                format!("it brings back the removed key {key}")
            })?;
        }
        Rc::make_mut(removed).extend(old.beyond(&new).map(|holder| (holder.key.fingerprint.clone(), place)));
        Ok(())
    }

    fn merge(
        &self,
        place: usize,
        parents: [usize; 2],
        fork: &Fork,
        removed: &mut Removed,
        culprit: &mut Oid,
    ) -> Result<(), Fault> {
        let commits = &self.history.commits;

        if self.removed[parents[1]] != *removed {
            Rc::make_mut(removed)
                .extend(self.removed[parents[1]].iter().map(|(key, place)| (key.clone(), *place)));
        }
        // Dates are the signer's to choose, so "after its removal" means "not an ancestor of it".
        for (side, other) in [(0, 1), (1, 0)] {
            for signed in &fork.sides[side] {
                if let Some(removal) =
                    self.verdicts[*signed].key.as_ref().and_then(|key| self.removed[parents[other]].get(key))
                {
                    *culprit = commits[*signed].id;
                    let (removal, merge) = (commits[*removal].id.short(), commits[place].id.short());
                    return Err(Rule::Removal.broken(format!(
                        "its key was removed by commit {removal}, and merge {merge} brings it in afterwards"
                    )));
                }
            }
        }
        // So does a demotion: an admin's commit must not come from a fork that never saw it.
        let is_admin = |at: usize, email: &str| {
            Ok::<_, Fault>(
                self.checker.trust(self.repo, commits[at].tree)?.policy.role(email) == Some(Role::Admin),
            )
        };
        for (side, other) in [(0, 1), (1, 0)].into_iter().filter(|(_, other)| !fork.sides[*other].is_empty())
        {
            for signed in fork.sides[side].iter().filter(|signed| self.verdicts[**signed].is_administrative())
            {
                let email = &commits[*signed].committer.email;
                for base in fork.bases.iter().filter(|base| self.sound[**base] && self.sound[parents[other]])
                {
                    require(
                        !is_admin(*base, email)? || is_admin(parents[other], email)?,
                        Rule::Merge,
                        || {
                            format!(
                                "it brings in commit {}, an admin's change by {email}, who is no longer one",
                                commits[*signed].id.short()
                            )
                        },
                    )?;
                }
            }
        }
        require(!fork.bases.is_empty(), Rule::Merge, || {
            "it joins histories that have nothing in common".to_owned()
        })?;
        let trees = parents.map(|parent| commits[parent].tree);
        let mut made: HashMap<_, _> = self
            .repo
            .changes(Some(trees[0]), commits[place].tree)?
            .into_iter()
            .map(|change| (change.path, change.new))
            .collect();
        for choice in choices(self.repo, self.history, fork, trees)? {
            let (path, sides) = (&choice.change.path, [choice.change.old, choice.change.new]);
            let entry = made.remove(path).unwrap_or(sides[0]);
            require(sides.contains(&entry), Rule::Merge, || {
                format!("it blends {path} into something that neither parent has")
            })?;
            require(choice.allows(entry), Rule::Merge, || {
                format!("it drops one parent's decision on {path}")
            })?;
        }
        made.keys().min().map_or(Ok(()), |path| {
            Err(Rule::Merge.broken(format!("it changes {path}, which neither parent does")))
        })
    }

    fn repair(&mut self, place: usize, parent: usize, removed: &mut Removed) -> Result<(), Fault> {
        let (history, commit) = (self.history, &self.history.commits[place]);
        let bad_message = |cause| Rule::Trailers.broken(format!("its message {cause}"));
        let message = Message::parse(&commit.message).map_err(bad_message)?;
        let below = history.ancestry(parent);
        let base = message.get(trailer::LAST_VERIFIED).and_then(|id| history.place(id.parse().ok()?));
        let base = base.filter(|base| below.get(*base) == Some(&true) && self.sound[*base]);
        let base = base.ok_or_else(|| {
            Rule::Repair.broken("the commit that it names as last verified is not a verified ancestor")
        })?;

        // Otherwise a former admin could name a commit from their own time.
        let known = history.ancestry(base);
        let since = || (0..=parent).filter(|at| below[*at] && known.get(*at) != Some(&true));
        let changes_trust = |at: &usize| self.sound[*at] && self.verdicts[*at].is_administrative();
        require(!since().any(|at| changes_trust(&at)), Rule::Repair, || {
            "signers or policy changed after the commit that it names as last verified".to_owned()
        })?;
        let (key, role) = self.checker.signer(
            self.repo,
            commit,
            &*self.checker.trust(self.repo, history.commits[base].tree)?,
        )?;
        require(role == Role::Admin, Rule::Role, || {
            format!("it is a repair, but {} is no admin", commit.committer.email)
        })?;

        let unproven = unproven(history, &self.sound, parent);
        let mut ids: Vec<_> = unproven.iter().map(|at| history.commits[*at].id).collect();
        ids.sort_unstable();
        require(!ids.is_empty(), Rule::Repair, || {
            "it is a repair, but nothing before it is broken".to_owned()
        })?;
        if let Some(difference) = message.difference(&Message::about_repair(
            history.commits[base].id,
            &ids,
            &message.stamp().map_err(bad_message)?,
        )) {
            return Err(Rule::Repair.broken(difference));
        }
        for change in self.repo.changes(Some(history.commits[base].tree), commit.tree)? {
            content::check_file(self.repo, &change)?;
        }
        *removed = self.removed[base].clone();
        self.change_keys(base, place, removed)?;
        self.verdicts[place].key = Some(key);
        self.accepted.extend(unproven);
        Ok(())
    }
}
