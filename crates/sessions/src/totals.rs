//! Counting what the store holds.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use serde::Serialize;
use smem_base::Agent;

use super::{Scope, Store, session_of_each};

/// The counts of one agent. A call that a fork copied counts once.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    pub files: usize,
    pub sessions: usize,
    pub tool_calls: usize,
    /// As the agent recorded them: with refusals, and without failures that a pipe hid.
    pub failed_tool_calls: usize,
    pub copied_tool_calls: usize,
    pub unreadable_lines: u64,
    pub unknown_lines: u64,
}

pub fn totals(store: &Store, scope: &Scope) -> Result<BTreeMap<Agent, Totals>> {
    let summaries = store.summaries(|summary| scope.takes(summary))?;
    let mut files: HashMap<String, usize> = HashMap::new();
    store
        .seen_files(None)?
        .into_values()
        .filter_map(|seen| seen.transcript)
        .for_each(|key| *files.entry(key).or_default() += 1);

    let mut all: BTreeMap<Agent, Totals> = BTreeMap::new();
    let mut sessions = HashSet::new();
    let mut calls = HashSet::new();
    let mut failed = HashSet::new();
    for (summary, session) in summaries.iter().zip(session_of_each(summaries.iter())) {
        let totals = all.entry(summary.flavor).or_default();
        totals.files += files.get(&summary.key()).unwrap_or(&1);
        totals.sessions += usize::from(sessions.insert(session));
        totals.unreadable_lines += u64::from(summary.unreadable_lines);
        totals.unknown_lines += u64::from(summary.unknown_lines);
        for tally in store.tallies(&summary.key())? {
            if calls.insert(tally.call) {
                totals.tool_calls += 1;
            } else {
                totals.copied_tool_calls += 1;
            }
            if tally.failed && failed.insert(tally.call) {
                totals.failed_tool_calls += 1;
            }
        }
    }
    Ok(all)
}
