//! The evidence store: one private SQLite file that outlives the transcripts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};
use rayon::prelude::*;
use rusqlite::{Connection, ErrorCode, OptionalExtension as _, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::digest::{CallId, Digest, Summary, Tally};
use super::project::Project;
use super::{Analyser, rescue};
use crate::base::database::{self, Unusable};
use crate::base::error::fail;
use crate::base::files::{create_private_dir, create_private_file};

pub(super) const FILE: &str = "evidence.db";
/// Beside the store, for whatever is made from its prose. Forgetting a session removes it.
pub(super) const SEARCH_FOLDER: &str = "search";
pub(super) const FORMAT_VERSION: u64 = 2;
const SCHEMA: &str = "
    -- What was seen of each file, to tell whether it changed. `passed_over` holds the project of
    -- one that was not read because it belongs to another repository.
    CREATE TABLE files (name TEXT PRIMARY KEY, size INTEGER NOT NULL, modified INTEGER NOT NULL,
                        transcript TEXT, passed_over TEXT) WITHOUT ROWID;
    -- Counts, kept for ever. `findings` is what `analyser` made of the detail.
    CREATE TABLE transcripts (key TEXT PRIMARY KEY, ended INTEGER NOT NULL, analyser TEXT NOT NULL,
                              summary TEXT NOT NULL, findings TEXT NOT NULL, tallies BLOB NOT NULL);
    -- Steps as zstd-compressed JSON. The size budget evicts the oldest.
    CREATE TABLE details (key TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
";

/// What version 2 added.
const PROSE: &str = "
    -- Messages as zstd-compressed JSON. They are evicted with the detail. `stamp` is a checksum of `data`.
    CREATE TABLE prose (key TEXT PRIMARY KEY, stamp INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE INDEX prose_stamps ON prose (key, stamp);
";

pub struct Store {
    db: Connection,
    path: PathBuf,
    /// Where a damaged store was moved when this one was opened.
    pub set_aside: Option<PathBuf>,
}

/// What the store knows of a file.
pub(super) struct Seen {
    pub size: u64,
    pub modified: i64,
    pub transcript: Option<String>,
    pub passed_over: Option<Project>,
}

/// A transcript ready to be written. Encoding is the slow part, so it is done on the reading thread.
pub(super) struct Packed {
    pub key: String,
    /// The key of the transcript that it branched from, while it is new.
    parent: Option<String>,
    ended: i64,
    summary: String,
    findings: String,
    tallies: Vec<u8>,
    detail: Vec<u8>,
    prose: Vec<u8>,
}

/// What a column of compressed JSON holds. An empty one was evicted, or never had anything.
pub(super) fn unpacked<T: DeserializeOwned + Default>(data: &[u8]) -> Result<T> {
    if data.is_empty() {
        return Ok(T::default());
    }
    serde_json::from_slice(&zstd::decode_all(data).context(Unusable)?).context(Unusable)
}

impl Packed {
    pub fn new(digest: &Digest, findings: String) -> Result<Self> {
        thread_local! {
            static COMPRESSOR: std::cell::RefCell<zstd::bulk::Compressor<'static>> =
                zstd::bulk::Compressor::new(1).expect("1 is a valid level").into();
        }
        let compressed = |json: Vec<u8>| COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(&json));
        Ok(Self {
            key: digest.summary.key(),
            parent: digest.summary.parent.as_ref().map(|id| format!("{}:{id}", digest.summary.flavor.name())),
            ended: digest.summary.ended,
            summary: serde_json::to_string(&digest.summary)?,
            findings,
            tallies: digest
                .tallies
                .iter()
                .flat_map(|tally| tally.call.0.to_le_bytes().into_iter().chain([tally.failed.into()]))
                .collect(),
            detail: compressed(serde_json::to_vec(&digest.detail)?)?,
            prose: if digest.prose.is_empty() {
                Vec::new()
            } else {
                compressed(serde_json::to_vec(&digest.prose)?)?
            },
        })
    }

    fn unpack(&self) -> Result<Digest> {
        Ok(Digest {
            summary: serde_json::from_str(&self.summary).context(Unusable)?,
            tallies: tallies(&self.tallies).collect(),
            detail: unpacked(&self.detail)?,
            prose: unpacked(&self.prose)?,
        })
    }
}

fn tallies(bytes: &[u8]) -> impl Iterator<Item = Tally> {
    bytes
        .as_chunks::<9>()
        .0
        .iter()
        .map(|[id @ .., failed]| Tally { call: CallId(u64::from_le_bytes(*id)), failed: *failed != 0 })
}

impl Store {
    /// Opens the store in `smem_home`, making it if need be. A damaged one is set aside, not deleted.
    pub fn open(smem_home: &Path) -> Result<Self> {
        create_private_dir(smem_home)?;
        let path = smem_home.join(FILE);
        let (db, set_aside) =
            database::open_or_set_aside(&path, Self::connect).map_err(|error| explain(&path, error))?;
        // What cannot be rescued stays in the file that was set aside.
        set_aside.iter().for_each(|damaged| drop(rescue::copy_whole_rows(damaged, &db)));
        Ok(Self { db, path, set_aside })
    }

    /// The same, but it makes none.
    pub fn if_present(smem_home: &Path) -> Result<Option<Self>> {
        smem_home.join(FILE).exists().then(|| Self::open(smem_home)).transpose()
    }

    fn connect(path: &Path) -> Result<Connection> {
        create_private_file(path)?;
        let mut db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(120))?;
        if database::version(&db)? == 0 {
            db.execute_batch("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")?;
        }
        database::migrate(&mut db, &[SCHEMA, PROSE])?;
        database::require(&db, path, FORMAT_VERSION)?;
        Ok(db)
    }

    /// Names this store in an error that came from it. Damage that shows only now sets it aside too.
    pub(crate) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let replace = || {
            let damaged = crate::base::files::set_aside(&self.path, "damaged").ok()?;
            drop(Self::connect(&self.path).map(|db| rescue::copy_whole_rows(&damaged, &db)));
            Some(fail(
                format!("the evidence store is damaged, and is kept as {}", damaged.display()),
                "run the command again; a new store has all that could still be read",
            ))
        };
        database::is_damage(&error).then(replace).flatten().unwrap_or_else(|| explain(&self.path, error))
    }

    /// Calls `take` with the summary and the findings of every transcript, in order of key.
    pub(crate) fn for_each_findings(&self, mut take: impl FnMut(Summary, &str) -> Result<()>) -> Result<()> {
        let mut query = self.db.prepare("SELECT summary, findings FROM transcripts ORDER BY key")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let text = |column| row.get_ref(column)?.as_str().context(Unusable);
            take(serde_json::from_str(text(0)?).context(Unusable)?, text(1)?)?;
        }
        Ok(())
    }

    /// What `map` makes of each digest that `wanted` takes and of its findings, in order of key. It works on all cores.
    pub(crate) fn map_digests<T: Send>(
        &self,
        wanted: impl Fn(&Summary) -> bool,
        map: impl Fn(&Digest, &str) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for summaries in self.summaries(wanted)?.chunks(256) {
            let stored: Vec<_> =
                summaries.iter().filter_map(|one| self.get(&one.key()).transpose()).collect::<Result<_>>()?;
            let mapped = stored.par_iter().map(|one| Ok(map(&one.unpack()?, &one.findings)));
            all.extend(mapped.collect::<Result<Vec<_>>>()?);
        }
        Ok(all)
    }

    /// The summaries that `wanted` takes, in order of key.
    pub(crate) fn summaries(&self, wanted: impl Fn(&Summary) -> bool) -> Result<Vec<Summary>> {
        let mut summaries = Vec::new();
        self.for_each_findings(|summary, _| {
            summaries.extend(Some(summary).filter(&wanted));
            Ok(())
        })?;
        Ok(summaries)
    }

    pub(super) fn tallies(&self, key: &str) -> Result<Vec<Tally>> {
        let mut query = self.db.prepare_cached("SELECT tallies FROM transcripts WHERE key = ?")?;
        Ok(tallies(&query.query_row([key], |row| row.get::<_, Vec<u8>>(0))?).collect())
    }

    /// A transcript's digest, with no detail and no prose if those were evicted.
    pub(crate) fn digest(&self, key: &str) -> Result<Option<Digest>> {
        self.get_with_prose(key)?.map(|packed| packed.unpack()).transpose()
    }

    /// The file that a transcript was last read from.
    pub(crate) fn file_of(&self, key: &str) -> Result<Option<String>> {
        Ok(self
            .db
            .prepare_cached("SELECT name FROM files WHERE transcript = ? ORDER BY modified DESC")?
            .query_row([key], |row| row.get(0))
            .optional()?)
    }

    fn bookmark_path(&self, name: &str) -> PathBuf {
        self.path.with_file_name("bookmarks").join(&crate::base::text::sha256_hex(name)[..24])
    }

    pub(super) fn bookmark(&self, name: &str) -> Option<Vec<u8>> {
        zstd::decode_all(std::fs::File::open(self.bookmark_path(name)).ok()?).ok()
    }

    /// Those of sessions that have been silent for a week go; such a transcript is just read whole.
    pub(super) fn put_bookmark(&self, name: &str, json: &[u8]) -> Result<()> {
        let path = self.bookmark_path(name);
        if let Some(folder) = path.parent().filter(|_| !path.exists()) {
            create_private_dir(folder)?;
            crate::base::files::remove_older(folder, Duration::from_secs(7 * 86_400));
        }
        crate::base::files::write_atomically(&path, &zstd::encode_all(json, 1)?)
    }

    /// Has every transcript read again, unless readers of this revision read them.
    pub(super) fn read_again_unless(&self, revision: u32) -> Result<()> {
        if self.note::<u32>("readers")? != revision {
            self.db.execute(
                "UPDATE files SET size = -1 WHERE transcript NOT NULL OR passed_over NOT NULL",
                [],
            )?;
        }
        self.put_note("readers", &revision)
    }

    pub(super) fn seen_files(&self) -> Result<HashMap<String, Seen>> {
        let mut query = self.db.prepare("SELECT name, size, modified, transcript, passed_over FROM files")?;
        let seen = query.query_map([], |row| {
            let passed_over = row.get_ref(4)?.as_str().ok().and_then(|text| serde_json::from_str(text).ok());
            Ok((
                row.get(0)?,
                Seen {
                    size: row.get::<_, i64>(1)? as u64,
                    modified: row.get(2)?,
                    transcript: row.get(3)?,
                    passed_over,
                },
            ))
        })?;
        Ok(seen.collect::<Result<_, _>>()?)
    }

    pub(super) fn put_file(&self, name: &str, seen: &Seen) -> Result<()> {
        let passed_over = seen.passed_over.as_ref().map(serde_json::to_string).transpose()?;
        let mut insert = self.db.prepare_cached("REPLACE INTO files VALUES (?, ?, ?, ?, ?)")?;
        insert.execute(params![name, seen.size as i64, seen.modified, seen.transcript, passed_over])?;
        Ok(())
    }

    /// Adds a transcript, or joins it with what is already stored under its key.
    pub(super) fn put(&self, new: Packed, analyser: &dyn Analyser) -> Result<()> {
        let Some(old) = self.get_with_prose(&new.key)? else { return self.write(&new, analyser) };
        let mut digest = new.unpack()?;
        digest.absorb(old.unpack()?);
        self.write(&Packed::new(&digest, analyser.analyse(&digest, Some(&old.findings)))?, analyser)
    }

    fn get_with_prose(&self, key: &str) -> Result<Option<Packed>> {
        let Some(packed) = self.get(key)? else { return Ok(None) };
        let mut query = self.db.prepare_cached("SELECT data FROM prose WHERE key = ?")?;
        let prose = query.query_row([key], |row| row.get(0)).optional()?.unwrap_or_default();
        Ok(Some(Packed { prose, ..packed }))
    }

    /// Without its prose, which no analysis needs.
    fn get(&self, key: &str) -> Result<Option<Packed>> {
        let sql = "SELECT ended, summary, findings, tallies, ifnull(data, x'') FROM transcripts LEFT JOIN details USING (key) WHERE key = ?";
        let packed = |row: &rusqlite::Row| {
            let (ended, summary, findings, tallies, detail) = row.try_into()?;
            Ok(Packed {
                key: key.to_owned(),
                parent: None,
                ended,
                summary,
                findings,
                tallies,
                detail,
                prose: Vec::new(),
            })
        };
        Ok(self.db.prepare_cached(sql)?.query_row([key], packed).optional()?)
    }

    fn write(&self, packed: &Packed, analyser: &dyn Analyser) -> Result<()> {
        let Packed { key, ended, summary, findings, tallies, detail, prose, .. } = packed;
        let mut insert = self.db.prepare_cached("REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?, ?)")?;
        insert.execute(params![key, ended, analyser.id(), summary, findings, tallies])?;
        self.db.prepare_cached("REPLACE INTO details VALUES (?, ?)")?.execute(params![key, detail])?;
        if !prose.is_empty() {
            let mut insert = self.db.prepare_cached("REPLACE INTO prose VALUES (?, ?, ?)")?;
            insert.execute(params![key, crc32fast::hash(prose), prose])?;
        }
        Ok(())
    }

    /// Analyses again each transcript that other rules analysed and whose detail is still here.
    pub(crate) fn refresh(&self, analyser: &dyn Analyser) -> Result<()> {
        let sql = "SELECT key FROM transcripts WHERE analyser != ? AND key IN (SELECT key FROM details)";
        let stale: Vec<String> =
            self.db.prepare(sql)?.query_map([analyser.id()], |row| row.get(0))?.collect::<Result<_, _>>()?;
        for keys in stale.chunks(256) {
            let batch = self.begin()?;
            let stored: Vec<_> =
                keys.iter().filter_map(|key| self.get(key).transpose()).collect::<Result<_>>()?;
            let analyse = |old: &Packed| anyhow::Ok(analyser.analyse(&old.unpack()?, Some(&old.findings)));
            let findings: Vec<_> = stored.par_iter().map(analyse).collect::<Result<_>>()?;
            let mut update =
                self.db.prepare_cached("UPDATE transcripts SET analyser = ?, findings = ? WHERE key = ?")?;
            for (old, findings) in stored.iter().zip(findings) {
                update.execute(params![analyser.id(), findings, old.key])?;
            }
            batch.commit()?;
        }
        Ok(())
    }

    /// Evicts the detail and the prose of the oldest transcripts until the file fits `budget` bytes or only
    /// counts are left. Returns how many lost their detail.
    pub(super) fn enforce_budget(&self, budget: u64) -> Result<usize> {
        let used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        let is_over = || anyhow::Ok(self.db.query_row(used, [], |row| row.get::<_, i64>(0))? as u64 > budget);
        if !is_over()? {
            return Ok(0);
        }
        let batch = self.begin()?;
        let oldest_first = "SELECT key FROM details JOIN transcripts USING (key) ORDER BY ended, key";
        let keys: Vec<String> =
            self.db.prepare(oldest_first)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let mut evicted = 0;
        while evicted < keys.len() && is_over()? {
            self.db.execute("DELETE FROM prose WHERE key = ?", [&keys[evicted]])?;
            evicted += self.db.execute("DELETE FROM details WHERE key = ?", [&keys[evicted]])?;
        }
        // Each step of this statement gives one page back.
        self.db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        batch.commit()?;
        Ok(evicted)
    }

    /// Removes transcripts, leaving none of their bytes in the file, and keeps them out from now on.
    pub(super) fn forget(&self, keys: impl Iterator<Item = String>) -> Result<()> {
        let batch = self.begin()?;
        for key in keys {
            for table in ["transcripts", "details", "prose"] {
                self.db.execute(&format!("DELETE FROM {table} WHERE key = ?"), [&key])?;
            }
            self.db.execute("DELETE FROM files WHERE transcript = ?", [&key])?;
            self.put_note(&tombstone(&key), &true)?;
        }
        batch.commit()?;
        // These only save time.
        for cache in ["bookmarks", SEARCH_FOLDER] {
            crate::base::files::remove_folder(&self.path.with_file_name(cache))?;
        }
        Ok(self.db.execute_batch("VACUUM")?)
    }

    pub(super) fn has_forgotten(&self, packed: &Packed) -> Result<bool> {
        let is_gone = |key: &String| self.note::<bool>(&tombstone(key));
        Ok(is_gone(&packed.key)? || packed.parent.as_ref().map_or(Ok(false), is_gone)?)
    }

    pub(super) fn begin(&self) -> Result<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?)
    }

    /// A small value that was stored under `name`.
    pub(crate) fn note<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let text = database::note(&self.db, name)?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    /// Stores a small value, unless it is there already: a rerun should not touch the disk.
    pub(crate) fn put_note<T: Serialize + DeserializeOwned + Default + PartialEq>(
        &self,
        name: &str,
        value: &T,
    ) -> Result<()> {
        if self.note::<T>(name)? != *value {
            database::set_note(&self.db, name, &serde_json::to_string(value)?)?;
        }
        Ok(())
    }
}

fn tombstone(key: &str) -> String {
    format!("forgotten {}", &crate::base::text::sha256_hex(key)[..24])
}

fn explain(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let hint = match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
        _ if error.is::<crate::base::error::Hinted>() => return error,
        Some(ErrorCode::DatabaseBusy) => "another git smem is writing to it; try again when that ends",
        Some(ErrorCode::DiskFull) => "free some disk space, then run the command again",
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "set SMEM_HOME to a folder that you can write to"
        }
        _ => "if it is damaged, move it aside; the next capture starts a new one",
    };
    fail(format!("cannot use the evidence store {}: {error}", path.display()), hint)
}
