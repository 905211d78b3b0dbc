//! What waits for one person of the team, as far as the last fetch shows.

use anyhow::Result;

use super::proposal::Proposal;
use crate::verify::Problem;
use crate::{HeldGuard, Ledger, Role, Snapshot};

/// The most urgent kinds come first. Most name a proposal.
pub enum Waiting {
    /// The remote's catalog cannot be taken.
    BrokenRemote(Problem),
    /// These people keep a key or the admin's role until it is merged.
    Removal(String, Vec<String>),
    /// This included catalog has never been fetched here.
    Include(String),
    /// A decision that would end or change this guard lacks endorsements.
    Guard(Box<HeldGuard>),
    /// It is this person's, and the remote lacks some of it.
    Push(String),
    /// It is this person's, and somebody has answered.
    Merge(String),
    /// It is somebody else's.
    Read(String),
    /// It is this person's, and the catalog has moved on.
    Update(String),
    /// It is this person's, and nobody has answered.
    Review(String),
}

/// Who loses a key or the admin's role by a proposal. Anybody can push one, so only one that verifies is asked.
fn removed(ledger: &Ledger, catalog: &Snapshot, open: &Proposal) -> Result<Vec<String>> {
    let old = Snapshot::at(ledger.repo, open.base)?.trust;
    let new = Snapshot::at(ledger.repo, open.tip)?.trust;
    let keyless = old.beyond(&new).filter(|holder| catalog.trust.holder(&holder.key.fingerprint).is_some());
    let is_demoted = |email: &&String| {
        new.policy.role(email) != Some(Role::Admin) && catalog.policy().role(email) == Some(Role::Admin)
    };
    let people = keyless.map(|holder| &holder.email).chain(old.policy.roles.admins.iter().filter(is_demoted));
    let people = Vec::from_iter(people.cloned().collect::<std::collections::BTreeSet<_>>());
    if people.is_empty() { Ok(people) } else { ledger.proposal(&open.name).map(|_| people) }
}

pub fn waiting(ledger: &Ledger, catalog: &Snapshot, proposals: &[Proposal]) -> Result<Vec<Waiting>> {
    let me = ledger.repo.identity().map(|me| me.email).unwrap_or_default();
    let mut all = Vec::from_iter(ledger.remote_problem()?.map(Waiting::BrokenRemote));
    for open in proposals {
        let people = removed(ledger, catalog, open).ok().filter(|people| !people.is_empty());
        all.extend(people.map(|people| Waiting::Removal(open.name.clone(), people)));
    }
    let included = catalog.policy().include.keys().zip(catalog.included_commits()?);
    let unfetched = included.filter(|(_, commit)| commit.is_none());
    all.extend(unfetched.map(|(name, _)| Waiting::Include(name.clone())));
    let held = catalog.held_guards()?.into_iter().filter(|held| held.waits_in.is_none());
    all.extend(held.map(|held| Waiting::Guard(held.into())));
    let for_proposal = |open: &Proposal| {
        let is_by =
            |own| open.decisions.iter().any(|decision| decision.signer.eq_ignore_ascii_case(&me) == own);
        match (is_by(true), is_by(false)) {
            _ if !open.pushed && ledger.remote.is_some() => Waiting::Push(open.name.clone()),
            (true, true) => Waiting::Merge(open.name.clone()),
            (false, _) => Waiting::Read(open.name.clone()),
            (true, false) if open.base != catalog.commit => Waiting::Update(open.name.clone()),
            (true, false) => Waiting::Review(open.name.clone()),
        }
    };
    if catalog.policy().role(&me).is_some() {
        all.extend(proposals.iter().map(for_proposal));
    }
    Ok(all)
}
