//! Other catalogs that the policy includes: fetching and verifying them, and the rules that they add.
//!
//! A ref keeps each one's objects, but only this clone's state says which commit is verified, since a
//! fetch can move a ref.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::Result;
use smem_base::error::fail;
use smem_git::{Fetching, Oid};

use super::history::descends_from;
use super::ledger::{BRANCH, Ledger};
use super::pattern::Pattern;
use super::policy::Include;
use super::snapshot::Snapshot;
use super::state::State;
use super::verify::{Pins, Problem, Rule, verify};

/// A rule that is in force in an included catalog.
pub struct Included {
    /// The policy's name for that catalog.
    pub from: String,
    pub pattern: Pattern,
}

impl Snapshot<'_> {
    /// The commit to read of each included catalog, in the policy's order; `None` before its first fetch.
    pub fn included_commits(&self) -> Result<Vec<Option<Oid>>> {
        let includes = self.policy().include.values();
        Ok(match &self.included_at {
            _ if includes.len() == 0 => Vec::new(),
            Some(named) => (0..includes.len()).map(|at| named.get(at).copied()).collect(),
            None => {
                let verified = State::load(self.repo)?.included;
                includes
                    .map(|one| verified.get(&one.root).copied().filter(|tip| self.repo.has_object(*tip)))
                    .collect()
            }
        })
    }

    /// Each included catalog that has been fetched, with the policy's name and entry for it.
    pub(super) fn included_catalogs(&self) -> Result<Vec<(&str, &Include, Snapshot<'_>)>> {
        let mut all = Vec::new();
        for ((name, include), commit) in self.policy().include.iter().zip(self.included_commits()?) {
            let Some(commit) = commit else { continue };
            all.push((name.as_str(), include, Snapshot::at(self.repo, commit)?));
        }
        Ok(all)
    }

    /// The rules that the included catalogs add. A decision of this catalog's own on the same key, such as a
    /// rejection, takes a rule's place. What those catalogs include in turn does not count.
    pub fn included(&self) -> Result<Vec<Included>> {
        let mut all = Vec::new();
        let own = if self.policy().include.is_empty() { Vec::new() } else { self.patterns()? };
        let mut taken: HashSet<_> = own.iter().flat_map(Pattern::keys).map(str::to_owned).collect();
        for (name, include, other) in self.included_catalogs()? {
            for mut pattern in other.in_force()? {
                if taken.insert(pattern.provenance.source_key.clone()) {
                    if !include.guards {
                        pattern.set_guard(None);
                    }
                    all.push(Included { from: name.to_owned(), pattern });
                }
            }
        }
        Ok(all)
    }

    /// The included rule that a user means by an id, a key or the start of one.
    pub fn find_included(&self, name: &str) -> Result<Option<Included>> {
        let mut all = self.included()?;
        let names = |one: &Included| one.pattern.names();
        Ok(smem_base::short_names::by_name(&all, name, "pattern", names)?.map(|at| all.swap_remove(at)))
    }

    /// Its own patterns, and then the included rules.
    pub fn all_patterns(&self) -> Result<Vec<Pattern>> {
        Ok(self.patterns()?.into_iter().chain(self.included()?.into_iter().map(|one| one.pattern)).collect())
    }
}

impl Ledger<'_> {
    /// Starts to fetch an included catalog, for [`Self::take_included`].
    pub fn fetch_included(
        &self,
        name: &str,
        include: &Include,
        deadline: Option<Instant>,
    ) -> Result<Fetching<'_>> {
        self.repo.fetch_aside(&include.remote, BRANCH, &format!("refs/smem/included/{name}"), deadline)
    }

    /// Waits for an included catalog, and returns whether it has news. Like the team's own, it moves only forward,
    /// and only as far as it verifies.
    pub fn take_included(&self, fetching: Fetching, include: &Include) -> Result<bool> {
        let repo = self.repo;
        let hint = "check the address, or run `git smem sync` in that repository";
        let tip =
            fetching.finish()?.ok_or_else(|| fail(format!("{} has no {BRANCH}", include.remote), hint))?;
        let known = self.state().included.get(&include.root).copied().filter(|known| repo.has_object(*known));
        if known == Some(tip) {
            return Ok(false);
        }
        let report = verify(repo, tip, Pins { root: None, known }.naming(repo, include.root, tip)?)?;
        let sound = if report.problems.is_empty() { Some(tip) } else { report.last_verified };
        let mut problem = report.problems.into_iter().next();
        match (sound, known) {
            (Some(sound), Some(known)) if !descends_from(repo, sound, known)? => {
                let cause = format!("it does not descend from {known}, which was fetched before");
                problem = problem.or(Some(Problem::new(tip, Rule::Rollback, cause)));
            }
            (Some(sound), _) => self.exclusively(|| {
                let keeper = format!("refs/smem/kept/{}", include.root);
                repo.swap_ref(&keeper, repo.find_ref(&keeper)?, sound, "smem: include")?;
                self.remember(|state| state.included.extend([(include.root, sound)]))
            })?,
            (None, _) => {}
        }
        match problem {
            Some(Problem { rule: Rule::Root, commit, .. }) if sound.is_none() => Err(fail(
                format!("the catalog at {} starts at {commit}, and not at {}", include.remote, include.root),
                "check the root with that catalog's admins",
            )),
            Some(problem) => Err(Problem { remedy: "tell that catalog's admins", ..problem }
                .error(&format!("the catalog at {}", include.remote))),
            None => Ok(true),
        }
    }
}
