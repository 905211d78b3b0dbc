//! Where a repository with a catalog stands, and the next step.

use std::collections::BTreeMap;

use anyhow::Result;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_git::Oid;
use smem_ledger::team::proposal::{self, Proposal};
use smem_ledger::team::{Waiting, waiting};
use smem_ledger::verify::Rule;
use smem_ledger::{Acceptance, BRANCH, Ledger, Pattern, Role, Snapshot};
use smem_lessons::curate::suggestions;
use smem_lessons::measure::{Counts, Effect, Report, Savings};
use smem_memory::Caller;

use crate::install::agents::Setup;

pub struct RepoStatus {
    pub root: Option<Oid>,
    pub tip: Oid,
    pub is_verified: bool,
    /// Whether this person lets the catalog steer their agents.
    pub is_accepted: bool,
    pub signing_keys: usize,
    pub patterns: BTreeMap<smem_ledger::Status, usize>,
    /// How many approved ones lack endorsements.
    pub unendorsed: usize,
    pub is_rendered: bool,
    /// How many rules `render` would take from the agents, since they lack endorsements.
    pub losing: usize,
    /// How many the instruction files have, once they are rendered.
    pub delivered: usize,
    pub remote: Option<(String, Standing)>,
    pub proposals: Vec<Proposal>,
    pub waiting: Vec<Waiting>,
    /// The proposal that decisions go to.
    pub open_proposal: Option<String>,
    /// What the last measurement found for the approved patterns.
    pub effects: Vec<Effect>,
    pub totals: Savings,
    pub suggestions: usize,
    /// Those of the last week.
    pub hook_faults: usize,
    pub next: NextCommand,
}

/// The catalog here against the remote's, as that was when last asked.
#[derive(PartialEq)]
pub enum Standing {
    Same,
    Behind,
    Ahead,
    Diverged,
    Unshared,
}

/// Some name a proposal.
pub enum NextCommand {
    Verify,
    Repair,
    /// The remote's.
    VerifyRemote(String),
    Init,
    Sync,
    Render,
    Push(String),
    Merge(String),
    Read(String),
    Detect,
    Install,
    Review,
}

/// `catalog` is the ledger's verified reading.
pub fn status(ledger: &Ledger, catalog: &Snapshot, caller: &Caller) -> Result<RepoStatus> {
    let (tip, state, all, proposals) =
        (ledger.tip()?, ledger.state(), catalog.all_patterns()?, proposal::list(ledger)?);
    let mut patterns = BTreeMap::new();
    all.iter().for_each(|pattern| *patterns.entry(pattern.status).or_default() += 1);
    let standing = match (ledger.is_behind()?, ledger.has_unpublished()?) {
        _ if ledger.remote_tip(BRANCH)? == Some(tip) => Standing::Same,
        (true, true) => Standing::Diverged,
        (true, false) => Standing::Behind,
        (false, true) => Standing::Ahead,
        (false, false) => Standing::Unshared,
    };
    let delivered = smem_deliver::rendered_rules(ledger);
    let is_rendered = delivered.is_some();
    let rendered_from = if is_rendered { None } else { smem_deliver::named_commits(ledger.repo).pop() };
    let losing =
        rendered_from.and_then(|commit| catalog.unendorsed_since(commit).ok()).map_or(0, |ids| ids.len());
    let waiting = waiting(ledger, catalog, &proposals)?;
    let is_admin =
        ledger.repo.identity().is_ok_and(|me| catalog.policy().role(&me.email) == Some(Role::Admin));
    let is_accepted = Acceptance::of(&caller.environment).covers_clone(ledger);
    let next = match &standing {
        _ if catalog.commit != tip => NextCommand::Verify,
        _ if let Some(Waiting::BrokenRemote(problem)) = waiting.first() => {
            let needs_more =
                [Rule::Rollback, Rule::Root, Rule::Upgrade, Rule::Contested].contains(&problem.rule);
            let remote = ledger.remote.clone().unwrap_or_default();
            if is_admin && !needs_more { NextCommand::Repair } else { NextCommand::VerifyRemote(remote) }
        }
        _ if !is_accepted => NextCommand::Init,
        Standing::Diverged | Standing::Behind | Standing::Ahead => NextCommand::Sync,
        _ if waiting.iter().any(|one| matches!(one, Waiting::Include(_))) => NextCommand::Sync,
        _ if !is_rendered => NextCommand::Render,
        _ => when_current(ledger, catalog, &all, &waiting, &caller.environment)?,
    };
    let is_approved =
        |id: &str| all.iter().any(|one| one.status == smem_ledger::Status::Approved && one.id.as_str() == id);
    let notebook = caller.workspace(None).and_then(|workspace| workspace.notebook());
    let measured = Report::last(ledger.repo).patterns;
    Ok(RepoStatus {
        totals: Savings::of(&Counts::all(&ledger.repo.state_dir()), &all, &measured),
        root: state.root,
        tip,
        is_verified: catalog.commit == tip,
        is_accepted,
        signing_keys: catalog.trust.holders.len(),
        patterns,
        unendorsed: all
            .iter()
            .filter(|one| catalog.endorsements_awaited(one).is_ok_and(|missing| missing > 0))
            .count(),
        is_rendered,
        losing,
        delivered: delivered.unwrap_or(0),
        remote: ledger.remote.clone().zip(Some(standing)),
        proposals,
        waiting,
        open_proposal: state.proposal,
        effects: measured.into_iter().filter(|effect| is_approved(&effect.id)).collect(),
        suggestions: notebook
            .and_then(|notebook| suggestions::load(&notebook.folder))
            .map_or(0, |all| all.len()),
        hook_faults: crate::install::hook_log::recent_faults(&caller.environment).len(),
        next,
    })
}

/// The next step once the catalog is verified, level with the remote's and rendered.
fn when_current(
    ledger: &Ledger,
    catalog: &Snapshot,
    patterns: &[Pattern],
    waiting: &[Waiting],
    environment: &Environment,
) -> Result<NextCommand> {
    let me = ledger.repo.identity().map(|me| me.email).unwrap_or_default();
    let is_signer = catalog.policy().role(&me).is_some();
    let for_proposal = |one: &Waiting| match one {
        Waiting::Push(name) => Some(NextCommand::Push(name.clone())),
        Waiting::Merge(name) => Some(NextCommand::Merge(name.clone())),
        Waiting::Read(name) => Some(NextCommand::Read(name.clone())),
        _ => None,
    };
    let found = Setup::found(environment);
    let is_set_up = |agent: &Agent| {
        let setups = [None, ledger.repo.workdir()].map(|project| Setup { environment, project });
        setups.iter().any(|setup| setup.is_installed(*agent).unwrap_or(true) || setup.has_plugin(*agent))
    };
    Ok(match waiting.iter().find_map(for_proposal) {
        Some(command) => command,
        _ if patterns.is_empty() => NextCommand::Detect,
        _ if ledger.remote.is_some() && ledger.remote_tip(BRANCH)?.is_none() => NextCommand::Sync,
        _ if !found.is_empty() && !found.iter().any(is_set_up) => NextCommand::Install,
        _ if is_signer => NextCommand::Review,
        _ => NextCommand::Detect,
    })
}
