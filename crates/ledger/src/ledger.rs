//! The catalog branch of one clone: reading it verified, and adding to it.

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::Result;
use smem_base::error::fail;
use smem_git::{MissingObject, Oid, Repo};

use super::history::descends_from;
use super::seal;
use super::snapshot::Snapshot;
use super::state::{self, Lock, State};
use super::verify::{self, Pins, Problem, Report, Rule, refuse};

pub const BRANCH: &str = "smem/catalog";
pub const PROPOSALS: &str = "smem/proposal/";

pub fn local_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// The remote that the catalog is shared through: `smem.remote`, the branch's own, or the first.
pub(crate) fn remote_of(repo: &Repo) -> Option<String> {
    repo.setting("smem.remote")
        .or_else(|| repo.setting(&format!("branch.{BRANCH}.remote")))
        .or_else(|| repo.remotes().into_iter().next())
}

pub(crate) fn no_proposal(name: &str) -> anyhow::Error {
    fail(
        format!("there is no proposal {name:?}"),
        "run `git smem sync`, then `git smem propose` to list the open ones",
    )
}

pub struct Ledger<'r> {
    pub repo: &'r Repo,
    pub remote: Option<String>,
    state: RefCell<State>,
    /// Commits that this process has verified from the pinned root.
    proven: RefCell<Vec<Oid>>,
    lock: RefCell<Option<Lock>>,
    may_fetch: bool,
}

impl<'r> Ledger<'r> {
    /// A ledger whose branch may not exist yet.
    pub fn new(repo: &'r Repo) -> Result<Self> {
        Ok(Self {
            repo,
            remote: remote_of(repo),
            state: State::load(repo)?.into(),
            proven: RefCell::default(),
            lock: RefCell::default(),
            may_fetch: true,
        })
    }

    /// The same ledger for a hook, which must not wait on the network for what a clone lacks.
    pub fn offline(self) -> Self {
        Self { may_fetch: false, ..self }
    }

    /// The ledger, or `None` before `init`. A fresh clone can read its remote's catalog at once.
    pub fn find(repo: &'r Repo) -> Result<Option<Self>> {
        let ledger = Self::new(repo)?;
        Ok(ledger.branch_tip(BRANCH)?.is_some().then_some(ledger))
    }

    /// The same, after asking the remote if this clone was made without the branch.
    pub fn seek(repo: &'r Repo) -> Result<Option<Self>> {
        if let Some(ledger) = Self::find(repo)? {
            return Ok(Some(ledger));
        }
        if let Some(remote) = remote_of(repo).filter(|remote| repo.lacks_branches(remote)) {
            repo.fetch(&remote, BRANCH)?;
        }
        Self::find(repo)
    }

    pub fn open(repo: &'r Repo) -> Result<Self> {
        Self::seek(repo)?.ok_or_else(no_catalog)
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Fetches a branch and gives its tip, if there is a remote that has it.
    pub(crate) fn fetch(&self, branch: &str) -> Result<Option<Oid>> {
        self.remote.as_ref().map_or(Ok(None), |remote| self.repo.fetch(remote, branch))
    }

    /// Where a branch was when it was last fetched or pushed, with a proposal's seal.
    pub(crate) fn sealed_tip(&self, branch: &str) -> Result<Option<Oid>> {
        self.remote.as_ref().map_or(Ok(None), |remote| self.repo.fetched_tip(remote, branch))
    }

    fn last_decision(&self, branch: &str, tip: Option<Oid>) -> Option<Oid> {
        tip.map(|tip| if branch.starts_with(PROPOSALS) { seal::unsealed(self.repo, tip) } else { tip })
    }

    /// The same without the seal.
    pub fn remote_tip(&self, branch: &str) -> Result<Option<Oid>> {
        Ok(self.last_decision(branch, self.sealed_tip(branch)?))
    }

    /// The local branch, or else the remote's.
    pub fn branch_tip(&self, branch: &str) -> Result<Option<Oid>> {
        let own = self.last_decision(branch, self.repo.find_ref(&local_ref(branch))?);
        own.map_or_else(|| self.remote_tip(branch), |tip| Ok(Some(tip)))
    }

    /// The files of which one changes whenever [`Self::readable`] may give another catalog.
    pub fn sources(&self) -> Vec<PathBuf> {
        let remotes = self.repo.remotes().into_iter().chain(self.remote.clone());
        let refs = remotes.map(|remote| format!("refs/remotes/{remote}/{BRANCH}")).chain([local_ref(BRANCH)]);
        let mut files =
            [self.repo.ref_files(refs), self.repo.setting_files(), vec![state::path(self.repo)]].concat();
        files.sort();
        files.dedup();
        files
    }

    pub fn tip(&self) -> Result<Oid> {
        self.branch_tip(BRANCH)?.ok_or_else(no_catalog)
    }

    /// Whether the remote had a catalog when last asked, and lacked some of this one.
    pub fn has_unpublished(&self) -> Result<bool> {
        let Some(shared) = self.remote_tip(BRANCH)? else { return Ok(false) };
        Ok(!descends_from(self.repo, shared, self.tip()?)?)
    }

    /// Whether the remote's catalog, as last fetched, has commits that this one lacks.
    pub fn is_behind(&self) -> Result<bool> {
        let Some(shared) = self.remote_tip(BRANCH)? else { return Ok(false) };
        Ok(!descends_from(self.repo, self.tip()?, shared)?)
    }

    /// What keeps the remote's catalog, as last fetched, from being taken.
    pub fn remote_problem(&self) -> Result<Option<Problem>> {
        let Some(shared) = self.remote_tip(BRANCH)? else { return Ok(None) };
        if self.is_behind()? { self.objection(shared) } else { self.rollback(shared) }
    }

    /// Runs `work`, and again after fetching if a shallow or partial clone lacks part of `branch`.
    pub fn fetching<T>(&self, branch: &str, work: impl Fn() -> Result<T>) -> Result<T> {
        let result = match (work(), &self.remote) {
            (Err(error), Some(remote))
                if error.is::<MissingObject>() && self.may_fetch && self.repo.is_incomplete(remote) =>
            {
                self.repo.fetch(remote, branch)?;
                work()
            }
            (result, _) => result,
        };
        result.map_err(|error| match error.downcast::<MissingObject>() {
            Ok(missing) => fail(
                missing.to_string(),
                format!("fetch all of {branch}, or run `git fsck` if the repository may be damaged"),
            ),
            Err(error) => error,
        })
    }

    /// What this clone knows from outside any history.
    pub(crate) fn pins(&self) -> Pins {
        let state = self.state.borrow();
        Pins { root: state.root, known: state.published }
    }

    /// Checks all that `tip` reaches, against this clone's pins or the `root` that a user names.
    pub fn report(&self, tip: Oid, root: Option<Oid>) -> Result<Report> {
        self.fetching(BRANCH, || {
            let pins = root.map_or(Ok(self.pins()), |root| self.pins().naming(self.repo, root, tip))?;
            verify::verify(self.repo, tip, pins)
        })
    }

    /// A full report that trusts nothing remembered but the pins. If `tip` is meant as the catalog,
    /// it must also keep all that was published; and it must include the commit `required`.
    pub fn audit(
        &self,
        tip: Oid,
        root: Option<Oid>,
        required: Option<Oid>,
        is_catalog: bool,
    ) -> Result<Report> {
        let mut report = self.report(tip, root)?;
        let pinned = self.state().root;
        if is_catalog && pinned == Some(report.root) {
            report.problems.extend(self.rollback(tip)?);
        }
        if let Some(required) = required {
            // Only a history that verifies is believed about the commits that it carries as files.
            let is_included = if report.problems.is_empty() {
                verify::holds(self.repo, tip, required)?
            } else {
                descends_from(self.repo, tip, required)?
            };
            if !is_included {
                let cause = format!("it does not include the required commit {required}");
                report.problems.push(Problem::new(tip, Rule::Current, cause));
            }
        }
        if report.problems.is_empty()
            && pinned.is_none_or(|pinned| pinned == report.root)
            && self.branch_tip(BRANCH)? == Some(tip)
        {
            self.remember(|state| state.root = Some(report.root))?;
            self.proven.borrow_mut().push(tip);
            if self.rollback(tip)?.is_none() {
                self.accept(tip)?;
            }
        }
        Ok(report)
    }

    /// The first problem in the history of `tip`, checking no more than is new.
    pub fn problem(&self, tip: Oid) -> Result<Option<Problem>> {
        let root = self.state.borrow().root;
        let known = self.proven.borrow().last().copied().or_else(|| state::verified_tip(self.repo, root));
        if self.proven.borrow().contains(&tip) {
            return Ok(None);
        }
        let extends_known = || known.map_or(Ok(false), |known| verify::extends(self.repo, tip, known));
        if !self.fetching(BRANCH, extends_known)? {
            let report = self.report(tip, None)?;
            if let Some(problem) = report.problems.into_iter().next() {
                return Ok(Some(problem));
            }
            // The first catalog that verifies is the one that this clone keeps to.
            self.remember(|state| state.root = state.root.or(Some(report.root)))?;
        }
        self.proven.borrow_mut().push(tip);
        Ok(None)
    }

    /// The problem, if `tip` has lost commits that were already published.
    pub(crate) fn rollback(&self, tip: Oid) -> Result<Option<Problem>> {
        let Some(published) = self.state.borrow().published else { return Ok(None) };
        let cause = || format!("it does not descend from {published}, which was already published");
        Ok((!descends_from(self.repo, tip, published)?).then(|| Problem::new(tip, Rule::Rollback, cause())))
    }

    /// What keeps `tip` from being this clone's catalog.
    pub fn objection(&self, tip: Oid) -> Result<Option<Problem>> {
        let is_known = state::verified_tip(self.repo, self.state.borrow().root) == Some(tip);
        match self.problem(tip)? {
            // A tip is remembered only after it passed this too.
            None if !is_known => self.rollback(tip),
            found => Ok(found),
        }
    }

    /// The catalog, which must verify.
    pub fn verified(&self) -> Result<Snapshot<'r>> {
        let tip = self.tip()?;
        refuse(self.objection(tip)?, BRANCH)?;
        self.accept(tip)?;
        Snapshot::at(self.repo, tip)
    }

    /// The catalog; or, with the problem, the last verified one while its tip fails.
    ///
    /// That is the end of the only verified line, if it keeps all that this clone has verified. In
    /// every other case the clone stays where it was, and one that has verified nothing gets an error.
    pub fn readable(&self) -> Result<(Snapshot<'r>, Option<Problem>)> {
        let tip = self.tip()?;
        let Some(problem) = self.objection(tip)? else { return Ok((self.verified()?, None)) };
        let report = self.report(tip, None)?;
        let state = self.state();
        let mut last = state::verified_tip(self.repo, state.root)
            .or(state.published.filter(|id| self.repo.has_object(*id)));
        let keeps = |tip: Oid, other: Option<Oid>| {
            other.map_or(Ok(true), |other| descends_from(self.repo, tip, other))
        };
        if let Some(line) = report.last_verified
            && keeps(line, last)?
            && keeps(line, state.published)?
        {
            // Remembered, so that a later push cannot take the clone back by making the history ambiguous.
            let is_shared = self.remote_tip(BRANCH)?.map_or(Ok(false), |shared| keeps(shared, Some(line)))?;
            self.remember(|state| {
                state.root = Some(report.root);
                if is_shared {
                    state.published = Some(line);
                }
            })?;
            state::remember_verified(self.repo, report.root, line);
            last = Some(line);
        }
        let last = last.ok_or_else(|| {
            let why = match report.lines.len() {
                0 => "no commit of it is proven",
                _ => "it has forked, and this clone has no earlier catalog to stay with",
            };
            problem.error(&format!("no rule is served from {BRANCH}, as {why}. It"))
        })?;
        Ok((Snapshot::at(self.repo, last)?, Some(problem)))
    }

    /// A proposal, which must verify.
    pub fn proposal(&self, name: &str) -> Result<Snapshot<'r>> {
        let branch = format!("{PROPOSALS}{name}");
        let tip = self.branch_tip(&branch)?.ok_or_else(|| no_proposal(name))?;
        refuse(self.problem(self.with_seal(&branch, tip)?)?, &branch)?;
        Snapshot::at(self.repo, tip)
    }

    /// What a forge would merge of a proposal that ends in `tip`: its seal, if the remote has that much.
    pub fn with_seal(&self, branch: &str, tip: Oid) -> Result<Oid> {
        Ok(self.sealed_tip(branch)?.filter(|sealed| seal::unsealed(self.repo, *sealed) == tip).unwrap_or(tip))
    }

    /// Notes that `tip` is the verified catalog, and how much of it the remote is known to have.
    pub(crate) fn accept(&self, tip: Oid) -> Result<()> {
        let state = self.state();
        if let Some(root) = state.root.filter(|root| state::verified_tip(self.repo, Some(*root)) != Some(tip))
        {
            state::remember_verified(self.repo, root, tip);
        }
        // A plain `git push` publishes too.
        if let Some(shared) = self.remote_tip(BRANCH)?.filter(|shared| state.published != Some(*shared))
            && descends_from(self.repo, tip, shared)?
            && self.problem(shared)?.is_none()
            && self.rollback(shared)?.is_none()
        {
            self.remember(|state| state.published = Some(shared))?;
        }
        Ok(())
    }

    /// Changes the state and saves it. A read command neither waits for the lock nor needs a
    /// writable repository; what it could not save is found again next time.
    pub(crate) fn remember(&self, change: impl FnOnce(&mut State)) -> Result<()> {
        let before = self.state();
        change(&mut self.state.borrow_mut());
        let state = self.state();
        if state.root != before.root && before.root.is_some() {
            self.proven.borrow_mut().clear();
        }
        if state == before {
            return Ok(());
        }
        if self.lock.borrow().is_some() {
            return state.save(self.repo);
        }
        if let Some(_lock) = Lock::try_acquire(self.repo)
            && State::load(self.repo).is_ok_and(|stored| stored == before)
        {
            drop(state.save(self.repo));
        }
        Ok(())
    }

    /// Pins another root, and forgets what belonged to the former one.
    pub(crate) fn repin(&self, root: Option<Oid>, published: Option<Oid>) -> Result<()> {
        self.remember(|state| {
            state.root = root;
            state.published = published;
            state.proposal = None;
        })
    }

    /// Sends decisions to the catalog again, if they went to this proposal.
    pub(crate) fn leave_proposal(&self, name: &str) -> Result<()> {
        self.remember(|state| drop(state.proposal.take_if(|open| open == name)))
    }

    /// Runs `work` as the only git-smem that changes this repository's catalog.
    pub(crate) fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.lock.borrow().is_some() {
            return work();
        }
        let lock = Lock::acquire(self.repo)?;
        let stored = State::load_to_change(self.repo)?;
        if stored.root != self.state.borrow().root {
            self.proven.borrow_mut().clear();
        }
        *self.state.borrow_mut() = stored;
        *self.lock.borrow_mut() = Some(lock);
        let result = work();
        *self.lock.borrow_mut() = None;
        result
    }

    /// Moves a local branch, unless something else moved it from `old` first. Needs [`Self::exclusively`].
    pub(crate) fn swap(&self, branch: &str, old: Option<Oid>, new: Oid, reason: &str) -> Result<bool> {
        let lock = self.lock.borrow();
        let name = local_ref(branch);
        let lock = lock.as_ref().expect("branches move only under the lock");
        Ok(old == Some(new)
            || lock.moving(&name, || self.repo.swap_ref(&name, old, new, &format!("smem: {reason}")))?)
    }

    /// Moves a local branch to a commit that has been verified. Needs [`Self::exclusively`].
    pub(crate) fn advance(&self, branch: &str, old: Option<Oid>, new: Oid, reason: &str) -> Result<()> {
        if !self.swap(branch, old, new, reason)? {
            return Err(fail(format!("{branch} moved while this command ran"), "run the command again"));
        }
        if branch == BRANCH {
            self.accept(new)?;
            super::export::refresh(self.repo, new, || self.report(new, None))?;
        }
        Ok(())
    }
}

fn no_catalog() -> anyhow::Error {
    fail(
        "this repository has no pattern catalog yet",
        "run `git smem init`; a rule for you alone needs none, with --personal",
    )
}
