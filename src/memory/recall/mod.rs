//! The `recall` tool: what a session should know, or what it searches for, within a token budget.

mod documents;
mod index;
mod page;
mod terms;

use anyhow::Result;
use serde_json::{Value, json};

pub use documents::Kind;
pub use index::{Hit, Listed, Query, Search};

use super::brief::{self, Brief};
use super::consolidation::Memory;
use super::{Args, Reply, Whereabouts, Workspace};
use crate::base::error::misuse;
use crate::base::time::{DAY, Millis, parse_end, parse_moment};

const DEFAULT_LIMIT: usize = 5;
/// goldfish's cap of 20,000 characters.
const DEFAULT_BUDGET: usize = 5000;
/// Consolidation is recommended from this many pending checkpoints on, or from a few once the oldest is a week old.
const NEEDED_AT: usize = 10;
const NEEDED_WHEN_OLD_AT: usize = 3;

struct Request {
    query: Query,
    search: Option<String>,
    full: bool,
    with_memory: bool,
    /// Whether memory stands in for the checkpoints that it covers.
    replaces: bool,
    budget: usize,
    now: Millis,
}

impl Request {
    fn read(args: &Args, is_one_workspace: bool, now: Millis) -> Result<Self> {
        let time = |key: &str, parse: fn(&str, Millis) -> Result<Millis, String>| {
            args.text(key)?
                .map(|text| {
                    parse(&text, now)
                        .map_err(|expected| misuse(format!("`{key}` is no time: {text:?}"), expected))
                })
                .transpose()
        };
        let days = args
            .number("days")?
            .filter(|days| *days > 0.0)
            .map(|days| now.saturating_sub((days * DAY as f64) as Millis));
        let (from, to) =
            match (time("from", parse_moment)?, time("to", parse_end)?, time("since", parse_moment)?) {
                (Some(from), Some(to), _) => (Some(from), Some(to)),
                (_, _, Some(from)) | (Some(from), ..) => (Some(from), None),
                (None, Some(to), None) => (Some(to.saturating_sub(7 * DAY)), Some(to)),
                (None, None, None) => (days, None),
            };
        let mut facets: Vec<_> = args.list("tags", true)?.iter().map(|tag| format!("tag:{tag}")).collect();
        for (name, key) in [
            ("type", "type"),
            ("file", "file"),
            ("symbol", "symbol"),
            ("brief", args.spelling(&["briefId", "planId"])),
        ] {
            facets.extend(args.text(key)?.map(|value| format!("{name}:{value}")));
        }
        let (search, limit) = (args.text("search")?, args.count("limit")?.unwrap_or(DEFAULT_LIMIT));
        let is_plain = search.is_none() && from.is_none() && facets.is_empty() && is_one_workspace;
        let with_memory = args.flag("includeMemory")?.unwrap_or(is_plain || limit == 0);
        Ok(Self {
            query: Query { from, to, facets, limit, ..Query::default() },
            search,
            full: args.is_on("full")?,
            with_memory,
            replaces: is_plain && with_memory,
            budget: args.count("budget")?.filter(|budget| *budget > 0).unwrap_or(DEFAULT_BUDGET),
            now,
        })
    }
}

/// What one workspace has to say.
struct Found<'w> {
    workspace: &'w Workspace,
    checkpoints: Vec<Hit>,
    others: Vec<Hit>,
    memory: Memory,
    brief: Option<Brief>,
    total: usize,
    latest: Option<Millis>,
    pending: usize,
    consolidation: Value,
    skipped: Vec<Value>,
    warnings: Vec<Value>,
}

fn look<'w>(
    workspace: &'w Workspace,
    search: &Search,
    request: &Request,
    words: Option<&String>,
) -> Result<Found<'w>> {
    // A memory file that cannot be read is among the skipped ones.
    let ((memory, progress), all) = (Memory::load(workspace).unwrap_or_default(), search.checkpoints()?);
    let pending: Vec<_> = all.iter().filter(|checkpoint| !progress.covers(checkpoint)).collect();
    let is_old = pending.first().is_some_and(|oldest| request.now - oldest.time > 7 * DAY);
    let needed = pending.len() >= if is_old { NEEDED_WHEN_OLD_AT } else { NEEDED_AT };
    let query = Query { words: words.cloned(), kinds: vec![Kind::Checkpoint], ..request.query.clone() };
    let hit = |listed: &&Listed| Hit {
        listed: (*listed).clone(),
        kind: Kind::Checkpoint,
        title: String::new(),
        text: String::new(),
        rank: 0.0,
    };
    let (checkpoints, others) = match (&request.search, words) {
        (Some(_), None) => Default::default(),
        (Some(_), Some(_)) => {
            (search.find(&query)?, search.find(&Query { kinds: Kind::ALL[1..].to_vec(), ..query })?)
        }
        // Where the work stands is in the newest checkpoint, which may have left nothing in the memory.
        _ if request.replaces && pending.is_empty() => {
            let is_told =
                |last: &&Listed| memory.entries.iter().any(|entry| entry.source.as_ref() == Some(&last.id));
            (all.last().filter(|last| !is_told(last)).iter().take(query.limit).map(hit).collect(), Vec::new())
        }
        _ if request.replaces => (pending.iter().rev().take(query.limit).map(hit).collect(), Vec::new()),
        _ => (search.find(&query)?, Vec::new()),
    };
    Ok(Found {
        workspace,
        checkpoints,
        others,
        memory,
        brief: request.search.is_none().then(|| brief::active(workspace)).flatten(),
        total: all.len(),
        latest: all.last().map(|latest| latest.time),
        pending: pending.len(),
        consolidation: json!({ "needed": needed, "staleCheckpoints": pending.len(), "lastConsolidated": progress.last_time() }),
        skipped: search.faults(true)?,
        warnings: search.faults(false)?,
    })
}

pub fn run(whereabouts: &Whereabouts, args: &Args, now: Millis) -> Result<Reply> {
    let everywhere = args.text("workspace")?.as_deref() == Some("all");
    let workspaces =
        if everywhere { whereabouts.all_workspaces() } else { vec![whereabouts.workspace(args)?] };
    let request = Request::read(args, !everywhere, now)?;
    let look_all = |words: Option<&String>| -> Result<Vec<_>> {
        workspaces
            .iter()
            .map(|workspace| Search::with(workspace, |search| look(workspace, &search, &request, words)))
            .collect()
    };
    let [all_words, any_word] =
        request.search.as_deref().and_then(terms::queries).map_or([None, None], |queries| queries.map(Some));
    let mut found = look_all(all_words.as_ref())?;
    if all_words != any_word
        && found.iter().all(|found| found.checkpoints.is_empty() && found.others.is_empty())
    {
        found = look_all(any_word.as_ref())?;
    }
    Ok(page::write(&request, &found, everywhere))
}
