//! Joining transcripts into sessions: a subagent or a fork counts with its parent.

use std::collections::HashMap;

use super::digest::Summary;

/// The session, as `<flavor>:<id>`, of each summary. The order of the summaries does not matter.
pub fn session_of_each<'a>(summaries: impl Iterator<Item = &'a Summary>) -> Vec<String> {
    let summaries: Vec<_> = summaries.collect();
    let mut parents = HashMap::new();
    // A fork that names no parent still opens with the same call. The earliest is the original.
    let mut originals = HashMap::new();
    for summary in summaries.iter().filter(|summary| summary.parent.is_none()) {
        if let Some(call) = summary.first_call {
            let candidate = (summary.started, summary.id.as_str());
            originals
                .entry(call)
                .and_modify(|earliest| *earliest = candidate.min(*earliest))
                .or_insert(candidate);
        }
    }
    for summary in &summaries {
        let original = summary.first_call.and_then(|call| originals.get(&call)).map(|(_, id)| *id);
        let parent = summary.parent.as_deref().or(original).filter(|parent| *parent != summary.id);
        parents.extend(parent.map(|parent| ((summary.flavor, summary.id.as_str()), parent)));
        parents.extend(
            summary.children.iter().map(|child| ((summary.flavor, child.as_str()), summary.id.as_str())),
        );
    }
    let session = |summary: &&Summary| {
        // The limit only ends a circle; no real chain of forks is this long.
        let chain = std::iter::successors(Some(summary.id.as_str()), |id| {
            parents.get(&(summary.flavor, *id)).copied()
        });
        format!("{}:{}", summary.flavor.name(), chain.take(256).last().unwrap_or(&summary.id))
    };
    summaries.iter().map(session).collect()
}
