//! Which of the catalog's patterns agents may get.

use anyhow::Result;
use serde::Serialize;
use smem_git::Repo;
use smem_ledger::{Pattern, Snapshot, Status};

/// A promoted pattern that some or all agents do not get.
#[derive(Serialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

/// Tells whether a pattern's scope takes in this repository.
fn scope_test(repo: &Repo) -> impl Fn(&Pattern) -> bool {
    let names: Vec<_> = repo.remote_identities().into_iter().chain([repo.name().to_lowercase()]).collect();
    move |pattern| {
        let is_here = |repo: &String| {
            names.iter().any(|name| format!("/{name}").ends_with(&format!("/{}", repo.to_lowercase())))
        };
        pattern.scope.repos.is_empty() || pattern.scope.repos.iter().any(is_here)
    }
}

/// The patterns whose guards act here: those of the `selected` that have one, and those whose guard is held.
pub fn guarded(catalog: &Snapshot, selected: &[Pattern]) -> Result<Vec<Pattern>> {
    let held = catalog.held_guards()?.into_iter().map(|held| held.pattern).filter(scope_test(catalog.repo));
    Ok(selected.iter().filter(|pattern| pattern.has_guard()).cloned().chain(held).collect())
}

/// The patterns that agents may get here, the most valuable first, and those that they may not.
pub fn select(catalog: &Snapshot) -> Result<(Vec<Pattern>, Vec<LeftOut>)> {
    let (mut chosen, mut left_out) = (Vec::new(), Vec::new());
    let is_here = scope_test(catalog.repo);
    let own = catalog.patterns()?.into_iter().filter(|pattern| pattern.status.is_promoted());
    let own = own.map(|pattern| (catalog.endorsements_missing(&pattern), pattern));
    for (missing, pattern) in own.chain(catalog.included()?.into_iter().map(|one| (Ok(0), one.pattern))) {
        let reason = match missing? {
            _ if pattern.status == Status::Provisional => "it is provisional".to_owned(),
            _ if !is_here(&pattern) => "it is for other repositories".to_owned(),
            0 => {
                chosen.push(pattern);
                continue;
            }
            missing => format!("it needs {}", smem_base::text::count(missing, "more endorsement")),
        };
        left_out.push(LeftOut { id: pattern.id.to_string(), reason });
    }
    chosen.sort_by_key(|pattern| {
        std::cmp::Reverse((
            pattern.is_manual(),
            pattern.evidence().sessions(),
            pattern.evidence().cost_impact() as u64,
        ))
    });
    Ok((chosen, left_out))
}
