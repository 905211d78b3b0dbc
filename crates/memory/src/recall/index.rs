//! The search index. Every use first looks at each file's size and times, so it follows edits,
//! merges and branch switches with no hook.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::hash::{Hash as _, Hasher as _};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use rayon::prelude::*;
use rusqlite::{Connection, TransactionBehavior, params};
use smem_base::database::{Index, Unusable};
use smem_base::files::{MAX_NOTES, TextFile, create_private_dir};
use smem_base::redact::remove_secrets;
use smem_base::time::Millis;
use smem_ledger::{PatternId, Snapshot};
use smem_sessions::SEARCH_FOLDER;

use super::documents::{self, Document, Kind, Read, WEIGHTS};
use crate::checkpoint::{self, Listed};
use crate::consolidation::file::{FILE, LEGACY};
use crate::fields::{self, Skipped};
use crate::workspace::Workspace;
use crate::{brief, terms};

const FORMAT_VERSION: u64 = 2;
const SCHEMA: &str = "
    -- A digest of each folder's listing, so that an unchanged one costs one comparison.
    CREATE TABLE folders (name TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE sources (folder TEXT NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL, fault TEXT, unread INTEGER NOT NULL,
                          PRIMARY KEY (folder, name)) WITHOUT ROWID;
    CREATE INDEX sources_fault ON sources (fault) WHERE fault NOT NULL;
    CREATE TABLE documents (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, time INTEGER NOT NULL, id TEXT NOT NULL, path TEXT NOT NULL);
    CREATE INDEX documents_path ON documents (path);
    CREATE TABLE details (number INTEGER PRIMARY KEY, facets TEXT NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL);
    CREATE VIRTUAL TABLE words USING fts5(a, b, c, d, e, f, g, h, i, j, content = '', contentless_delete = 1,
                                          tokenize = 'porter unicode61 remove_diacritics 2');
";

/// A file this fresh could change again within one tick of the file system's clock.
const RACY: Duration = Duration::from_millis(20);
/// How long a search waits for another one that is bringing an index up to date.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);
/// The folder of the sources that are more than one file.
const WHOLE: &str = "";

pub struct Hit {
    pub listed: Listed,
    pub kind: Kind,
    pub title: String,
    pub text: String,
    /// Lower is better.
    pub rank: f64,
}

#[derive(Clone, Default)]
pub struct Query {
    /// An FTS5 query. Without one, the newest come first.
    pub words: Option<String>,
    pub kinds: Vec<Kind>,
    pub from: Option<Millis>,
    pub to: Option<Millis>,
    /// Each is `name:value`. A `file` may be the end of a path.
    pub facets: Vec<String>,
    pub limit: usize,
}

pub struct Search<'w> {
    db: Connection,
    catalog: Option<&'w Snapshot<'w>>,
}

type Listing = Vec<(String, u64)>;

fn digest(value: impl std::hash::Hash) -> u64 {
    // Not stable across releases, which only means reading the files again.
    let mut hasher = std::hash::DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The files of a folder, each with a digest of its size and times. Links are left out, since a
/// repository could aim one at any file of this machine.
fn listing(folder: &Path, now: SystemTime) -> Listing {
    let stamp = |entry: std::fs::DirEntry| {
        let facts = entry.metadata().ok().filter(std::fs::Metadata::is_file)?;
        let modified = facts.modified().ok();
        let is_racy = modified.is_some_and(|time| now.duration_since(time).is_ok_and(|age| age < RACY));
        let mut hasher = std::hash::DefaultHasher::new();
        (facts.len(), modified, is_racy.then_some(now)).hash(&mut hasher);
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt as _;
            (facts.ctime(), facts.ctime_nsec(), facts.ino()).hash(&mut hasher);
        }
        Some((entry.file_name().to_string_lossy().into_owned(), hasher.finish()))
    };
    let entries = Vec::from_iter(smem_base::files::entries(folder));
    entries.into_par_iter().with_min_len(512).filter_map(stamp).collect()
}

/// Everything that is indexed, and how to read it.
struct Sources<'w> {
    workspace: &'w Workspace,
    notebook: Option<PathBuf>,
    /// What the ledger's verified reading gives, if there is a catalog.
    catalog: Result<Option<Snapshot<'w>>, String>,
    folders: Vec<(String, Listing)>,
}

impl<'w> Sources<'w> {
    fn survey(workspace: &'w Workspace) -> Result<Self> {
        let tree = &workspace.tree;
        let memories = workspace.memories();
        let now = SystemTime::now();
        let listed = |folder: &Path| tree.resolve(folder).ok().map(|folder| listing(&folder, now));
        // A link is no folder here, so these need no check of their own.
        let entries = tree.resolve(&memories).into_iter().flat_map(smem_base::files::entries);
        let found: Vec<_> = entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
            .filter(|(name, _)| fields::is_day(name) || brief::FOLDERS.contains(&&**name))
            .collect();
        let mut folders: Vec<_> =
            found.into_par_iter().map(|(name, path)| (name, listing(&path, now))).collect();
        let notebook = workspace.notebook().ok().map(|notebook| notebook.folder);
        if let Some(folder) = &notebook {
            folders.push(("topics".to_owned(), listing(folder, now)));
            folders.push(("sessions".to_owned(), listing(&folder.join("sessions"), now)));
        }

        let plans = tree.resolve(smem_plans::FOLDER).into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let plans = plans.filter(|entry| entry.file_type().is_dir()).map(|entry| entry.into_path());
        let tops = [tree.top().join(smem_plans::FOLDER), memories.join("graph")];
        let graph: Vec<_> = tops.into_iter().chain(plans.skip(1)).map(|folder| listed(&folder)).collect();
        // These two are small, so their text, or why they cannot be read, is their stamp.
        let memory = [FILE, LEGACY].map(|name| workspace.read_listed(name).map(|file| file.text));
        let ledger = workspace.accepted_ledger().ok().flatten();
        let catalog = ledger.map(|ledger| Ok(ledger.readable()?.0)).transpose();
        let catalog = catalog.map_err(|error: anyhow::Error| format!("{error:#}"));
        let commits_of = |catalog: &Snapshot| (catalog.commit, catalog.included_commits().ok());
        let whole = [
            (FILE, digest((memory, listed(&memories.join("consolidated"))))),
            ("graph", digest(graph)),
            ("catalog", digest(catalog.as_ref().map(|found| found.as_ref().map(commits_of)))),
        ];
        folders.push((WHOLE.to_owned(), whole.map(|(name, stamp)| (name.to_owned(), stamp)).into()));
        Ok(Self { workspace, notebook, catalog, folders })
    }

    fn read(&self, folder: &str, name: &str) -> Read {
        let path = format!("{folder}/{name}");
        let text = |place: &Path| {
            TextFile::read_up_to(place, MAX_NOTES)
                .map(|file| file.unix_text())
                .map_err(|error| error.to_string())
        };
        let private = |name: &str| self.notebook.clone().unwrap_or_default().join(name);
        match (folder, name) {
            (WHOLE, "graph") => documents::entities(self.workspace),
            (WHOLE, "catalog") => {
                let patterns = self.catalog.as_ref()?.as_ref().map(documents::patterns).transpose();
                Ok((patterns.map_err(|error| format!("{error:#}"))?.unwrap_or_default(), None))
            }
            (WHOLE, _) => documents::memory(self.workspace),
            ("topics", _) if name.ends_with(".md") => {
                documents::topic(&private(name).to_string_lossy(), &text(&private(name))?)
            }
            ("sessions", _) if name.ends_with(".md") => {
                documents::session(&private(&path), text(&private(&path))?)
            }
            _ if checkpoint::is_checkpoint_path(&path) => {
                documents::checkpoint(&path, &self.workspace.read_listed(&path)?)
            }
            _ if brief::is_brief_path(&path) => documents::brief(&path, &self.workspace.read_listed(&path)?),
            _ => Ok((Vec::new(), None)),
        }
    }
}

fn forget(db: &Connection, folder: &str, name: &str) -> Result<()> {
    let path = format!("{folder}/{name}");
    for (table, column) in [("words", "rowid"), ("details", "number"), ("documents", "number")] {
        let sql =
            format!("DELETE FROM {table} WHERE {column} IN (SELECT number FROM documents WHERE path = ?)");
        db.prepare_cached(&sql)?.execute([&path])?;
    }
    db.prepare_cached("DELETE FROM sources WHERE folder = ? AND name = ?")?.execute([folder, name])?;
    Ok(())
}

fn store(db: &Connection, path: &str, document: &Document) -> Result<()> {
    let row = params![document.kind.name(), document.time, document.id, path];
    db.prepare_cached("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?)")?.execute(row)?;
    let facets = document.facets.iter().map(|facet| format!("\n{}", facet.to_lowercase().replace('\\', "/")));
    let facets = facets.collect::<String>() + "\n";
    let number = db.last_insert_rowid();
    let [facets, title, text] = [&facets, &document.title, &document.text].map(|text| remove_secrets(text));
    db.prepare_cached("INSERT INTO details VALUES (?, ?, ?, ?)")?
        .execute(params![number, facets, title, text])?;
    let columns = document.columns.iter().map(|text| terms::indexed(&remove_secrets(text)));
    let sql = "INSERT INTO words (rowid, a, b, c, d, e, f, g, h, i, j) VALUES (CAST(? AS INTEGER), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    db.prepare_cached(sql)?
        .execute(rusqlite::params_from_iter([number.to_string()].into_iter().chain(columns)))?;
    Ok(())
}

fn pairs(db: &Connection, sql: &str, values: impl rusqlite::Params) -> Result<HashMap<String, String>> {
    Ok(db.prepare_cached(sql)?.query_map(values, |row| row.try_into())?.collect::<Result<_, _>>()?)
}

fn refresh(db: &mut Connection, sources: &Sources) -> Result<()> {
    let now: HashMap<_, _> =
        sources.folders.iter().map(|(name, files)| (name.clone(), digest(files).to_string())).collect();
    if pairs(db, "SELECT * FROM folders", [])? == now {
        return Ok(());
    }
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let known = pairs(&db, "SELECT * FROM folders", [])?;
    let gone: Vec<_> =
        known.keys().filter(|name| !now.contains_key(*name)).map(|name| (name.clone(), Vec::new())).collect();
    for (folder, files) in
        sources.folders.iter().chain(&gone).filter(|(folder, _)| known.get(folder) != now.get(folder))
    {
        let mut stamps = pairs(&db, "SELECT name, stamp FROM sources WHERE folder = ?", [folder])?;
        for (name, stamp) in files {
            match stamps.remove(name) {
                Some(old) if old == stamp.to_string() => continue,
                Some(_) => forget(&db, folder, name)?,
                None => {}
            }
            let read = sources.read(folder, name);
            let unread = read.is_err();
            let (documents, fault) = read.unwrap_or_else(|cause| (Vec::new(), Some(cause)));
            documents.iter().try_for_each(|document| store(&db, &format!("{folder}/{name}"), document))?;
            let row = params![folder, name, stamp.to_string(), fault.map(|fault| fault.to_string()), unread];
            db.prepare_cached("INSERT INTO sources VALUES (?, ?, ?, ?, ?)")?.execute(row)?;
        }
        stamps.keys().try_for_each(|name| forget(&db, folder, name))?;
        db.prepare_cached("DELETE FROM folders WHERE name = ?")?.execute([folder])?;
        if let Some(stamp) = now.get(folder) {
            db.prepare_cached("INSERT INTO folders VALUES (?, ?)")?.execute([folder, stamp])?;
        }
    }
    Ok(db.commit()?)
}

impl Search<'_> {
    /// Runs `work` on a workspace's index, brought up to date, and again on a new one if the file turns
    /// out to be damaged.
    pub fn with<T>(workspace: &Workspace, work: impl Fn(Search) -> Result<T>) -> Result<T> {
        // A sandbox may forbid this, and the search is no less right for it.
        drop(crate::forget::finish(&workspace.environment));
        let sources = Sources::survey(workspace)?;
        // It holds text of the private session files, so it is kept with them.
        let folder = workspace.environment.smem_home().ok().map(|home| home.join(SEARCH_FOLDER));
        let detached = folder.as_ref().is_none_or(|folder| create_private_dir(folder).is_err());
        let path = folder.unwrap_or_default().join(format!("notes-{}.db", workspace.key()));
        let index =
            Index { path: &path, schema: SCHEMA, version: FORMAT_VERSION, patience: PATIENCE, detached };
        index.with(|mut db, _| {
            refresh(&mut db, &sources)?;
            work(Search { db, catalog: sources.catalog.as_ref().ok().and_then(Option::as_ref) })
        })
    }

    /// Every checkpoint, oldest first.
    pub fn checkpoints(&self) -> Result<Vec<Listed>> {
        let mut query = self.db.prepare("SELECT id, time, path FROM documents WHERE kind = 'checkpoint'")?;
        let mut all = query
            .query_map([], |row| Ok(Listed { id: row.get(0)?, time: row.get(1)?, path: row.get(2)? }))?
            .collect::<Result<Vec<_>, _>>()?;
        all.sort_unstable_by(|a, b| (a.time, &a.path).cmp(&(b.time, &b.path)));
        Ok(all)
    }

    /// The files that could not be read, or else those that were read in spite of a fault.
    pub fn faults(&self, unread: bool) -> Result<Vec<Skipped>> {
        let mut query = self.db.prepare(
            "SELECT ltrim(folder || '/' || name, '/'), fault FROM sources INDEXED BY sources_fault
             WHERE fault NOT NULL AND unread = ? ORDER BY 1",
        )?;
        Ok(query
            .query_map([unread], |row| Ok(Skipped { path: row.get(0)?, reason: row.get(1)? }))?
            .collect::<Result<_, _>>()?)
    }

    pub fn find(&self, query: &Query) -> Result<Vec<Hit>> {
        let kinds = query.kinds.iter().map(|kind| format!("'{kind}'")).collect::<Vec<_>>().join(", ");
        let mut tests = format!(
            "kind IN ({kinds}) AND time BETWEEN {} AND {}",
            query.from.unwrap_or(0),
            query.to.unwrap_or(Millis::MAX)
        );
        let mut values = Vec::from_iter(query.words.clone());
        for facet in query.facets.iter().map(|facet| facet.to_lowercase().replace('\\', "/")) {
            let has = "instr((SELECT facets FROM details WHERE details.number = documents.number), ?)";
            let ending = facet
                .strip_prefix("file:")
                .map(|path| format!("/{}\n", path.trim_start_matches("./").trim_start_matches('/')));
            let or_ending = if ending.is_some() { format!(" OR {has}") } else { String::new() };
            write!(tests, " AND ({has}{or_ending})")?;
            values.extend([format!("\n{}\n", facet.replace("file:./", "file:"))].into_iter().chain(ending));
        }
        let ranked = match query.words {
            Some(_) => format!(
                "SELECT documents.*, bm25(words, {}) AS rank FROM words CROSS JOIN documents ON number = words.rowid WHERE words MATCH ? AND",
                WEIGHTS.map(|weight| weight.to_string()).join(", ")
            ),
            None => "SELECT *, 0.0 AS rank FROM documents WHERE".to_owned(),
        };
        let sql = format!(
            "SELECT kind, id, time, path, title, text, rank FROM ({ranked} {tests} ORDER BY rank, time DESC, path DESC LIMIT {}) JOIN details USING (number) ORDER BY rank, time DESC, path DESC",
            query.limit.min(1 << 30)
        );
        let hit = |row: &rusqlite::Row| {
            let (kind, id, time, path, title, text, rank): (String, _, _, _, _, _, _) = row.try_into()?;
            let kind = kind.parse().unwrap_or_default();
            Ok(Hit { listed: Listed { id, time, path }, kind, title, text, rank })
        };
        let mut found = self.db.prepare(&sql)?;
        let hits = found.query_map(rusqlite::params_from_iter(values), hit)?;
        hits.map(|hit| self.completed(hit?)).collect()
    }

    /// Gives a pattern's hit its text. One that the verified catalog lacks shows that the index is damaged.
    fn completed(&self, hit: Hit) -> Result<Hit> {
        if hit.kind != Kind::Pattern {
            return Ok(hit);
        }
        let id = PatternId::try_from(hit.listed.id.clone()).ok();
        let (catalog, id) = self.catalog.zip(id).ok_or(Unusable)?;
        let pattern = match catalog.pattern(&id)? {
            Some(own) => catalog.is_in_force(&own)?.then_some(own),
            None => catalog.find_included(id.as_str())?.map(|included| included.pattern),
        };
        let pattern = pattern.ok_or(Unusable)?;
        Ok(Hit { text: documents::rule(&pattern), title: pattern.name, ..hit })
    }

    /// The best matches with all of the words, or if there are none with any.
    pub fn ranked(&self, text: &str, query: Query) -> Result<Vec<Hit>> {
        for words in terms::queries(text).into_iter().flatten() {
            let hits = self.find(&Query { words: Some(words), ..query.clone() })?;
            if !hits.is_empty() {
                return Ok(hits);
            }
        }
        Ok(Vec::new())
    }
}
