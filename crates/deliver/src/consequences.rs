//! What a change to the catalog does to agents besides what it says: a setting can take rules away, or start guards.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use smem_base::Agent;
use smem_base::text::count;
use smem_ledger::{Pattern, PatternId, Snapshot, Status, diff};

use super::render::plan_for;
use super::select::{guarded, select};
use super::tree::Tree;

/// How many rules a sentence names.
const NAMED: usize = 12;

/// What agents get from a catalog in this working tree.
struct Delivered {
    /// Those that the instruction files have for any agent.
    rules: BTreeMap<PatternId, Pattern>,
    /// Why each other promoted pattern is left out, by its id.
    left_out: BTreeMap<String, String>,
    guards: BTreeMap<PatternId, Pattern>,
    /// The agents that read any rule.
    readers: BTreeSet<Agent>,
}

impl Delivered {
    fn of(catalog: &Snapshot) -> Result<Self> {
        let (selected, mut left_out) = select(catalog)?;
        let guards = guarded(catalog, &selected)?;
        // Where there are no files to write, as in a bare repository, the policy's budgets are not known to bind.
        let plan = |tree| plan_for(tree, selected.clone(), &catalog.policy().render, &[catalog.commit]);
        let (rules, readers) = match Tree::of(catalog.repo).and_then(plan) {
            Ok(plan) => {
                left_out.extend(plan.left_out);
                let (rules, readers): (Vec<_>, Vec<_>) = plan.rules.into_iter().unzip();
                (rules, readers.into_iter().flatten().collect())
            }
            Err(_) => (selected, BTreeSet::new()),
        };
        let by_id =
            |all: Vec<Pattern>| all.into_iter().map(|pattern| (pattern.id.clone(), pattern)).collect();
        let left_out = left_out.into_iter().map(|one| (one.id, one.reason)).collect();
        Ok(Self { rules: by_id(rules), left_out, guards: by_id(guards), readers })
    }
}

/// The patterns that only `one` has.
fn beyond<'p>(
    one: &'p BTreeMap<PatternId, Pattern>,
    other: &BTreeMap<PatternId, Pattern>,
) -> impl Iterator<Item = &'p Pattern> {
    one.values().filter(|pattern| !other.contains_key(&pattern.id))
}

/// Clauses on what agents gain and lose between two catalogs. They leave out what a decision on a rule says itself,
/// as that a retired rule is gone. `name` tells how to refer to a rule.
pub fn consequences(
    before: &Snapshot,
    after: &Snapshot,
    name: fn(&Pattern) -> String,
) -> Result<Vec<String>> {
    let (old, new) = (Delivered::of(before)?, Delivered::of(after)?);
    let changed = diff::changed_ids(before, after)?;
    let is_unsaid = |side: &Snapshot, pattern: &Pattern, of_guard: bool| {
        let keeps_it = |own: Pattern| own.status == Status::Approved && (own.has_guard() || !of_guard);
        !changed.contains(&pattern.id) || side.pattern(&pattern.id).ok().flatten().is_some_and(keeps_it)
    };
    let listed = |start: &str, noun: &str, patterns: &[&Pattern]| {
        let names = Vec::from_iter(patterns.iter().take(NAMED).map(|pattern| name(pattern))).join(", ");
        let more = patterns
            .get(NAMED..)
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!(" and {} more", rest.len()));
        (!patterns.is_empty())
            .then(|| format!("{start} {}: {names}{}", count(patterns.len(), noun), more.unwrap_or_default()))
    };

    let mut lost = BTreeMap::<_, Vec<_>>::new();
    for pattern in beyond(&old.rules, &new.rules).filter(|one| is_unsaid(after, one, false)) {
        lost.entry(new.left_out.get(pattern.id.as_str())).or_default().push(pattern);
    }
    let mut clauses = Vec::new();
    for (reason, patterns) in lost {
        let each = if patterns.len() > 1 { "for each, " } else { "" };
        let reason = reason.map(|reason| format!("; {each}{reason}")).unwrap_or_default();
        clauses.extend(listed("agents no longer read", "rule", &patterns).map(|clause| clause + &reason));
    }
    let dropped = Vec::from_iter(old.readers.difference(&new.readers).map(|agent| agent.name()));
    if !dropped.is_empty() && !new.readers.is_empty() {
        clauses.push(format!("no rule is written for {} any more", dropped.join(" or ")));
    }
    let ended = Vec::from_iter(beyond(&old.guards, &new.guards).filter(|one| is_unsaid(after, one, true)));
    clauses.extend(listed("agents are no longer held to", "guard", &ended));
    let gained = Vec::from_iter(beyond(&new.rules, &old.rules).filter(|one| is_unsaid(before, one, false)));
    clauses.extend(listed("agents start to read", "rule", &gained));
    let begun = Vec::from_iter(beyond(&new.guards, &old.guards).filter(|one| is_unsaid(before, one, true)));
    clauses.extend(listed("agents start to be held to", "guard", &begun));

    for ((key, include), commit) in after.policy().include.iter().zip(after.included_commits()?) {
        if commit.is_none() && before.policy().include.get(key) != Some(include) {
            let what = if include.guards { "rules and guards" } else { "rules" };
            clauses.push(format!(
                "agents get all {what} of the catalog at {}, which this clone has not fetched",
                include.remote
            ));
        }
    }
    Ok(clauses)
}
