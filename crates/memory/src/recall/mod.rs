//! What a session should know, or what it searches for.

mod documents;
pub(super) mod index;

use anyhow::Result;

pub use documents::Kind;
pub use index::{Hit, Query, Search};

use super::brief::{self, Brief};
use super::checkpoint::Listed;
use super::consolidation::file::Memory;
use super::consolidation::progress;
use super::fields::Skipped;
use super::given::{items, trimmed};
use super::history::{self, Ask, Fit, History, Question, Quoted, Scene, WorkLog};
use super::terms;
use super::workspace::{Caller, Workspace};
use smem_base::time::{DAY, Millis};

const DEFAULT_LIMIT: usize = 5;
/// More than the usual budget holds, so that the budget decides.
const DEFAULT_PASSAGES: usize = 40;
/// A record that has this share of a question stands before the passages.
const CLOSE_SHARE: f64 = 0.5;
/// Consolidation is recommended from this many pending checkpoints on, or from a few once the oldest is a week old.
const NEEDED_AT: usize = 10;
const NEEDED_WHEN_OLD_AT: usize = 3;
const WEEK: Millis = 7 * DAY;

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
        let days = self.days.filter(|days| *days > 0.0);
        let days_ago = days.map(|days| now.saturating_sub((days * DAY as f64) as Millis));
        let (from, to) = match (self.from, self.to, self.since) {
            (Some(from), Some(to), _) => (Some(from), Some(to)),
            (_, _, Some(from)) | (Some(from), ..) => (Some(from), None),
            (None, Some(to), None) => (Some(to.saturating_sub(WEEK)), Some(to)),
            (None, None, None) => (days_ago, None),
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
    /// What was said in past sessions, `None` if that was not asked for.
    pub quoted: Option<Quoted>,
    /// Whether the request said how many it wants.
    pub has_limit: bool,
    /// What the sessions did, if only a span of time was asked for.
    pub work: Option<WorkLog>,
    /// Whether any session's prose was ever captured on this machine.
    pub has_history: bool,
}

/// What one workspace has to say.
pub struct Found {
    pub workspace: Workspace,
    checkpoints: Vec<Hit>,
    others: Vec<Hit>,
    /// Whether those have all of the words that were searched for, and not just some.
    has_all_words: bool,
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

    /// Whether a record with this text answers the search well enough to stand before the passages.
    pub fn is_close(&self, text: &str) -> bool {
        self.found.iter().any(|found| found.has_all_words)
            || self.search.as_ref().is_none_or(|search| Question::new(search).share_in(text) >= CLOSE_SHARE)
    }

    /// The best checkpoints of all workspaces. `Checkpoint::load` gives the text of those that find room.
    pub fn checkpoints(&self) -> Vec<(&Found, &Hit)> {
        self.best(|found| &found.checkpoints)
    }

    /// The best of all else, without entries of the memory that only repeat one of those checkpoints.
    pub fn matches(&self) -> Vec<(&Found, &Hit)> {
        let checkpoints = self.checkpoints();
        let mut others = self.best(|found| &found.others);
        others.retain(|(_, hit)| {
            hit.kind != Kind::Memory || checkpoints.iter().all(|(_, shown)| shown.listed.id != hit.listed.id)
        });
        others
    }
}

fn look(workspace: &Workspace, search: &Search, asked: &Recalled) -> Result<Found> {
    // A memory file that cannot be read is among the skipped ones.
    let (memory, progress) = progress::load(workspace).unwrap_or_default();
    let all = search.checkpoints()?;
    let pending: Vec<_> = all.iter().filter(|checkpoint| !progress.covers(checkpoint)).collect();
    let is_old = pending.first().is_some_and(|oldest| asked.now - oldest.time > WEEK);
    let query = Query { kinds: vec![Kind::Checkpoint], ..asked.query.clone() };
    let hit = |listed: &&Listed| Hit {
        listed: (*listed).clone(),
        kind: Kind::Checkpoint,
        title: String::new(),
        text: String::new(),
        rank: 0.0,
    };
    let mut has_all_words = false;
    let (checkpoints, others) = match asked.search.as_deref().map(terms::queries) {
        Some(None) => Default::default(),
        Some(Some([all_words, any_word])) => {
            let find = |words: String| {
                let query = Query { words: Some(words), ..query.clone() };
                let checkpoints = search.find(&query)?;
                let others = search.find(&Query { kinds: Kind::ALL[1..].to_vec(), ..query })?;
                anyhow::Ok((checkpoints, others))
            };
            let found = find(all_words)?;
            has_all_words = !found.0.is_empty() || !found.1.is_empty();
            if has_all_words { found } else { find(any_word)? }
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
        has_all_words,
        memory,
        brief: if asked.search.is_none() { brief::active(workspace) } else { None },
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
    Search::with(workspace, |search| look(workspace, &search, &Recalled { now, ..Recalled::default() }))
}

pub fn run(caller: &Caller, request: &Request, now: Millis) -> Result<Recalled> {
    let named = trimmed(&request.workspace);
    let query = request.query(now);
    let everywhere = named == Some("all");
    let search = trimmed(&request.search).map(str::to_owned);
    let workspaces = if everywhere { caller.all_workspaces() } else { vec![caller.workspace(named)?] };
    let is_plain = search.is_none() && query.from.is_none() && query.facets.is_empty() && !everywhere;
    let with_memory = request.with_memory.unwrap_or(is_plain || query.limit == 0);
    let replaces = is_plain && with_memory;
    let asked = Recalled { search, query, everywhere, with_memory, replaces, now, ..Recalled::default() };
    let look_in = |workspace| Search::with(workspace, |search| look(workspace, &search, &asked));
    let mut found: Vec<_> = workspaces.iter().map(look_in).collect::<Result<_>>()?;
    if found.iter().any(|found| found.has_all_words) {
        for partial in found.iter_mut().filter(|found| !found.has_all_words) {
            partial.checkpoints.clear();
            partial.others.clear();
        }
    }
    let mut recalled = Recalled { found, has_limit: request.limit.is_some(), ..asked };
    if let Some(workspace) = workspaces.first()
        && let Err(error) = add_history(&mut recalled, workspace, request)
    {
        let reason = format!("{error:#}");
        recalled.found[0].skipped.push(Skipped { path: "past sessions".to_owned(), reason });
    }
    Ok(recalled)
}

fn add_history(recalled: &mut Recalled, workspace: &Workspace, request: &Request) -> Result<()> {
    let question = recalled.search.as_deref();
    let query = &recalled.query;
    let file = trimmed(&request.file)
        .map(|path| path.strip_prefix(&*workspace.top().to_string_lossy()).unwrap_or(path));
    if let Some(from) =
        query.from.filter(|_| question.is_none() && query.facets.is_empty() && query.limit > 0)
    {
        let times = from..=query.to.unwrap_or(Millis::MAX);
        recalled.work = History::with(workspace, recalled.everywhere, |history| history.work(&times))?;
        return Ok(());
    }
    // Only checkpoints have types, tags, symbols and briefs.
    if question.or(file).is_none() || query.facets.len() > usize::from(file.is_some()) {
        return Ok(());
    }
    let limit = request.limit.unwrap_or(DEFAULT_PASSAGES);
    let ask = Ask { question, file, from: query.from, to: query.to, limit };
    let quoted = History::with(workspace, recalled.everywhere, |history| history.ask(&ask))?;
    recalled.has_history = quoted.is_some();
    // Session files and topics are made from the same prose, and a stray word in them is no better an answer.
    if quoted.as_ref().is_some_and(|quoted| quoted.fit != Fit::Close && quoted.has_some_words) {
        for found in recalled.found.iter_mut().filter(|found| !found.has_all_words) {
            found.others.retain(|hit| ![Kind::Session, Kind::Topic].contains(&hit.kind));
        }
    }
    recalled.quoted = Some(quoted.unwrap_or_default());
    Ok(())
}

/// The conversation around a passage that a search gave.
pub fn open(caller: &Caller, workspace: &Option<String>, id: &str) -> Result<Scene> {
    let everywhere = trimmed(workspace) == Some("all");
    history::open(&caller.workspace(trimmed(workspace).filter(|_| !everywhere))?, everywhere, id)
}
