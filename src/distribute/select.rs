//! Which of the catalog's patterns agents may get.

use anyhow::Result;
use serde::Serialize;

use crate::catalog::{Pattern, Snapshot, Status};

/// A promoted pattern that some or all agents do not get.
#[derive(Serialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

/// The patterns that agents may get here, the most valuable first, and those that they may not.
pub fn select(catalog: &Snapshot) -> Result<(Vec<Pattern>, Vec<LeftOut>)> {
    let (mut chosen, mut left_out) = (Vec::new(), Vec::new());
    let names: Vec<_> =
        catalog.repo.remote_identities().into_iter().chain([catalog.repo.name().to_lowercase()]).collect();
    let is_here = |repo: &String| {
        names.iter().any(|name| format!("/{name}").ends_with(&format!("/{}", repo.to_lowercase())))
    };
    let own = catalog.patterns()?.into_iter().filter(|pattern| pattern.status.is_promoted());
    let own = own.map(|pattern| (catalog.endorsements_missing(&pattern), pattern));
    for (missing, pattern) in own.chain(catalog.included()?.into_iter().map(|one| (Ok(0), one.pattern))) {
        let reason = match missing? {
            _ if pattern.status == Status::Provisional => "it is provisional".to_owned(),
            _ if !pattern.scope.repos.is_empty() && !pattern.scope.repos.iter().any(is_here) => {
                "it is for other repositories".to_owned()
            }
            0 => {
                chosen.push(pattern);
                continue;
            }
            missing => format!("it needs {}", crate::base::text::count(missing, "more endorsement")),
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
