//! Finding the approved patterns for a task or an error.

use anyhow::Result;
use serde_json::json;

use super::{rule_text, select};
use crate::catalog::Ledger;
use crate::curate::PatternIndex;
use crate::memory::recall::{Kind, Query, Search};
use crate::memory::{Args, Reply, Workspace};

/// The `patterns` tool. A pattern that knows the error comes first; otherwise words decide.
pub fn lookup(workspace: &Workspace, args: &Args) -> Result<Reply> {
    let (task, error, command, limit) =
        (args.text("task")?, args.text("error")?, args.text("command")?, args.count("limit")?.unwrap_or(5));
    let ledger = workspace.repo().map(Ledger::find).transpose()?.flatten().map(Ledger::offline);
    let index = PatternIndex::new(
        ledger.map(|ledger| select(&ledger.readable()?.0)).transpose()?.unwrap_or_default().0,
    );
    let output = crate::base::text::strip_escapes(error.as_deref().unwrap_or_default());
    let mut places: Vec<_> = output
        .lines()
        .take(2000)
        .flat_map(|line| index.recognising(command.as_deref(), line.trim_end()))
        .collect();
    let words = [
        task.as_deref(),
        error.as_deref().filter(|_| places.is_empty()),
        command.as_deref().filter(|_| places.is_empty()),
    ]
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
    let found: Vec<_> = places
        .into_iter()
        .filter(|place| seen.insert(*place))
        .take(limit)
        .map(|place| &index.patterns[place])
        .collect();
    let text = if found.is_empty() {
        "No approved pattern fits.".to_owned()
    } else {
        found.iter().map(|pattern| rule_text(pattern)).collect()
    };
    let listed = found.iter().map(|pattern| json!({ "id": pattern.id, "name": pattern.name, "version": pattern.version, "resolutions": pattern.resolutions }));
    Ok(Reply { text, json: json!({ "patterns": listed.collect::<Vec<_>>() }) })
}
