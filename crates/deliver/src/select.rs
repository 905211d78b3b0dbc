//! Which of the catalog's patterns agents may get.

use anyhow::Result;
use serde::Serialize;
use smem_ledger::{Pattern, Snapshot, Status};

/// A promoted pattern that some or all agents do not get.
#[derive(Serialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

/// The patterns whose guards act here: those of the `selected` that have one, and those whose guard is held.
pub fn guarded(catalog: &Snapshot, selected: &[Pattern]) -> Result<Vec<Pattern>> {
    let held = catalog.held_guards()?.into_iter().map(|held| held.pattern);
    let held = held.filter(|pattern| pattern.scope.takes_in(catalog.repo));
    Ok(selected.iter().filter(|pattern| pattern.has_guard()).cloned().chain(held).collect())
}

/// Why a pattern's guard acts for nobody in this repository. `is_here` says whether its scope takes that in.
pub fn why_idle(pattern: &Pattern, is_endorsed: bool, is_here: bool) -> Option<&'static str> {
    Some(match pattern.status {
        _ if !pattern.has_guard() => return None,
        _ if pattern.guard().is_none() => "this release cannot read it; update git-smem",
        Status::Provisional => "its pattern is provisional",
        Status::Discussing => "its pattern is under discussion",
        Status::Rejected => "its pattern is rejected",
        Status::Retired => "its pattern is retired",
        Status::Approved if !is_here => "its pattern is for other repositories",
        Status::Approved if !is_endorsed => "its pattern lacks endorsements",
        Status::Approved => return None,
    })
}

/// The patterns that agents may get here, the most valuable first, and those that they may not.
pub fn select(catalog: &Snapshot) -> Result<(Vec<Pattern>, Vec<LeftOut>)> {
    select_where(catalog, |pattern| pattern.scope.takes_in(catalog.repo))
}

/// The same for a catalog that serves other repositories than its own.
pub(super) fn select_where(
    catalog: &Snapshot,
    is_here: impl Fn(&Pattern) -> bool,
) -> Result<(Vec<Pattern>, Vec<LeftOut>)> {
    let (mut chosen, mut left_out) = (Vec::new(), Vec::new());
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
