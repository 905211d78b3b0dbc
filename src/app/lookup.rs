//! Finding the approved patterns for a task or an error.

use anyhow::Result;
use smem_base::error::fail;
use smem_deliver::select;
use smem_ledger::Pattern;
use smem_lessons::curate::PatternIndex;
use smem_memory::Workspace;
use smem_memory::given::trimmed;
use smem_memory::recall::{Kind, Query, Search};

/// With none of the first three, every pattern fits.
pub struct Lookup {
    pub task: Option<String>,
    /// A failed command's output, and that command.
    pub error: Option<String>,
    pub command: Option<String>,
    pub limit: Option<usize>,
}

/// A pattern that knows the error comes first; otherwise words decide.
pub fn lookup(workspace: &Workspace, wanted: &Lookup) -> Result<Vec<Pattern>> {
    let [task, error, command] = [&wanted.task, &wanted.error, &wanted.command].map(trimmed);
    let ledger = workspace.accepted_ledger()?;
    if ledger.is_none() && workspace.awaits_acceptance()? {
        return Err(fail(
            "no rule is given, as the user has not accepted this repository's catalog",
            "a user who trusts it runs `git smem init`; an agent must not do that for them",
        ));
    }
    let index = PatternIndex::new(
        ledger.map(|ledger| select(&ledger.readable()?.0)).transpose()?.unwrap_or_default().0,
    );
    let output = smem_base::text::strip_escapes(error.unwrap_or_default());
    let mut places: Vec<_> =
        output.lines().take(2000).flat_map(|line| index.recognising(command, line.trim_end())).collect();
    let words = [task, error.filter(|_| places.is_empty()), command.filter(|_| places.is_empty())]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ");
    if task.is_none() && error.is_none() && command.is_none() {
        places.extend(0..index.patterns.len());
    } else if !words.is_empty() {
        let hits = Search::with(workspace, |search| {
            search.ranked(&words, Query { kinds: vec![Kind::Pattern], limit: usize::MAX, ..Query::default() })
        })?;
        places.extend(hits.iter().filter_map(|hit| {
            index.patterns.iter().position(|pattern| pattern.id.as_str() == hit.listed.id)
        }));
    }
    let mut seen = std::collections::HashSet::new();
    places.retain(|place| seen.insert(*place));
    Ok(places.iter().take(wanted.limit.unwrap_or(5)).map(|place| index.patterns[*place].clone()).collect())
}
