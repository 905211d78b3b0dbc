//! What a session should know, or what it searches for.

mod documents;
pub(super) mod index;
mod terms;

use anyhow::Result;

pub use documents::Kind;
pub use index::{Hit, Query, Search};

use super::brief::{self, Brief};
use super::checkpoint::Listed;
use super::consolidation::file::Memory;
use super::consolidation::progress;
use super::fields::Skipped;
use super::given::{items, trimmed};
use super::workspace::{Caller, Workspace};
use crate::base::time::{DAY, Millis};

const DEFAULT_LIMIT: usize = 5;
/// Consolidation is recommended from this many pending checkpoints on, or from a few once the oldest is a week old.
const NEEDED_AT: usize = 10;
const NEEDED_WHEN_OLD_AT: usize = 3;

#[derive(Default)]
pub struct Request {
    /// A project's folder, or `all`.
    pub workspace: Option<String>,
    pub search: Option<String>,
    pub limit: Option<usize>,
    pub since: Option<Millis>,
    pub from: Option<Millis>,
    pub to: Option<Millis>,
    pub days: Option<f64>,
    pub kind: Option<String>,
    pub tags: Vec<String>,
    pub file: Option<String>,
    pub symbol: Option<String>,
    pub brief: Option<String>,
    /// By default the memory is shown unless something is searched for or filtered.
    pub with_memory: Option<bool>,
}

impl Request {
    fn query(&self, now: Millis) -> Query {
        let days = self
            .days
            .filter(|days| *days > 0.0)
            .map(|days| now.saturating_sub((days * DAY as f64) as Millis));
        let (from, to) = match (self.from, self.to, self.since) {
            (Some(from), Some(to), _) => (Some(from), Some(to)),
            (_, _, Some(from)) | (Some(from), ..) => (Some(from), None),
            (None, Some(to), None) => (Some(to.saturating_sub(7 * DAY)), Some(to)),
            (None, None, None) => (days, None),
        };
        let named =
            [("type", &self.kind), ("file", &self.file), ("symbol", &self.symbol), ("brief", &self.brief)];
        let named = named.into_iter().filter_map(|(name, value)| Some(format!("{name}:{}", trimmed(value)?)));
        let facets = items(&self.tags).into_iter().map(|tag| format!("tag:{tag}")).chain(named).collect();
        Query { from, to, facets, limit: self.limit.unwrap_or(DEFAULT_LIMIT), ..Query::default() }
    }
}

#[derive(Default)]
pub struct Recalled {
    pub search: Option<String>,
    pub query: Query,
    /// Whether every workspace was asked. If not, `found` has exactly one.
    pub everywhere: bool,
    pub with_memory: bool,
    /// Whether memory stands in for the checkpoints that it covers.
    pub replaces: bool,
    pub now: Millis,
    pub found: Vec<Found>,
}

/// What one workspace has to say.
pub struct Found {
    pub workspace: Workspace,
    checkpoints: Vec<Hit>,
    others: Vec<Hit>,
    pub memory: Memory,
    pub brief: Option<Brief>,
    /// How many checkpoints it has, and the time of the newest.
    pub total: usize,
    pub latest: Option<Millis>,
    /// How many of them the memory does not cover.
    pub pending: usize,
    pub needs_consolidation: bool,
    pub last_consolidated: Option<String>,
    pub skipped: Vec<Skipped>,
    /// The files that were read in spite of a fault.
    pub warnings: Vec<Skipped>,
}

impl Recalled {
    fn best(&self, hits: fn(&Found) -> &[Hit]) -> Vec<(&Found, &Hit)> {
        let mut all: Vec<_> =
            self.found.iter().flat_map(|found| hits(found).iter().map(move |hit| (found, hit))).collect();
        all.sort_by(|(_, a), (_, b)| a.rank.total_cmp(&b.rank).then(b.listed.time.cmp(&a.listed.time)));
        all.truncate(self.query.limit);
        all
    }

    /// The best checkpoints of all workspaces. `Checkpoint::load` gives the text of those that find room.
    pub fn checkpoints(&self) -> Vec<(&Found, &Hit)> {
        self.best(|found| &found.checkpoints)
    }

    /// The best of all else, without entries of the memory that only repeat one of those checkpoints.
    pub fn matches(&self) -> Vec<(&Found, &Hit)> {
        let (checkpoints, mut others) = (self.checkpoints(), self.best(|found| &found.others));
        others.retain(|(_, hit)| {
            hit.kind != Kind::Memory || checkpoints.iter().all(|(_, shown)| shown.listed.id != hit.listed.id)
        });
        others
    }
}

fn look(workspace: &Workspace, search: &Search, asked: &Recalled, words: Option<&String>) -> Result<Found> {
    // A memory file that cannot be read is among the skipped ones.
    let ((memory, progress), all) = (progress::load(workspace).unwrap_or_default(), search.checkpoints()?);
    let pending: Vec<_> = all.iter().filter(|checkpoint| !progress.covers(checkpoint)).collect();
    let is_old = pending.first().is_some_and(|oldest| asked.now - oldest.time > 7 * DAY);
    let query = Query { words: words.cloned(), kinds: vec![Kind::Checkpoint], ..asked.query.clone() };
    let hit = |listed: &&Listed| Hit {
        listed: (*listed).clone(),
        kind: Kind::Checkpoint,
        title: String::new(),
        text: String::new(),
        rank: 0.0,
    };
    let (checkpoints, others) = match (&asked.search, words) {
        (Some(_), None) => Default::default(),
        (Some(_), Some(_)) => {
            (search.find(&query)?, search.find(&Query { kinds: Kind::ALL[1..].to_vec(), ..query })?)
        }
        // Where the work stands is in the newest checkpoint, which may have left nothing in the memory.
        _ if asked.replaces && pending.is_empty() => {
            let is_told =
                |last: &&Listed| memory.entries.iter().any(|entry| entry.source.as_ref() == Some(&last.id));
            (all.last().filter(|last| !is_told(last)).iter().take(query.limit).map(hit).collect(), Vec::new())
        }
        _ if asked.replaces => (pending.iter().rev().take(query.limit).map(hit).collect(), Vec::new()),
        _ => (search.find(&query)?, Vec::new()),
    };
    Ok(Found {
        workspace: Workspace::at(workspace.top(), &workspace.environment),
        checkpoints,
        others,
        memory,
        brief: asked.search.is_none().then(|| brief::active(workspace)).flatten(),
        total: all.len(),
        latest: all.last().map(|latest| latest.time),
        pending: pending.len(),
        needs_consolidation: pending.len() >= if is_old { NEEDED_WHEN_OLD_AT } else { NEEDED_AT },
        last_consolidated: progress.last_time(),
        skipped: search.faults(true)?,
        warnings: search.faults(false)?,
    })
}

/// A workspace's brief and memory, with no checkpoint.
pub fn standing(workspace: &Workspace, now: Millis) -> Result<Found> {
    Search::with(workspace, |search| look(workspace, &search, &Recalled { now, ..Recalled::default() }, None))
}

pub fn run(caller: &Caller, request: &Request, now: Millis) -> Result<Recalled> {
    let (named, query) = (trimmed(&request.workspace), request.query(now));
    let (everywhere, search) = (named == Some("all"), trimmed(&request.search).map(str::to_owned));
    let workspaces = if everywhere { caller.all_workspaces() } else { vec![caller.workspace(named)?] };
    let is_plain = search.is_none() && query.from.is_none() && query.facets.is_empty() && !everywhere;
    let with_memory = request.with_memory.unwrap_or(is_plain || query.limit == 0);
    let asked = Recalled {
        search,
        query,
        everywhere,
        with_memory,
        replaces: is_plain && with_memory,
        now,
        found: Vec::new(),
    };
    let look_all = |words: Option<&String>| -> Result<Vec<_>> {
        workspaces
            .iter()
            .map(|workspace| Search::with(workspace, |search| look(workspace, &search, &asked, words)))
            .collect()
    };
    let [all_words, any_word] =
        asked.search.as_deref().and_then(terms::queries).map_or([None, None], |queries| queries.map(Some));
    let mut found = look_all(all_words.as_ref())?;
    if all_words != any_word
        && found.iter().all(|found| found.checkpoints.is_empty() && found.others.is_empty())
    {
        found = look_all(any_word.as_ref())?;
    }
    Ok(Recalled { found, ..asked })
}
