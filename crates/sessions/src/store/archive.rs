//! The store's prose, which can be read even where nothing may be written, as in an agent's sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use rusqlite::OptionalExtension as _;
use smem_base::database::Unusable;
use smem_base::error::newer_format;

use super::handle::Store;
use super::packed::{self, unpacked};
use super::rescue;
use super::schema::{self, FILE, FORMAT_VERSION, SEARCH_FOLDER};
use crate::digest::{Digest, Summary};
use crate::prose::Said;

pub struct Archive {
    pub(super) store: Store,
}

/// What was said in one transcript.
pub struct Talk {
    pub summary: Summary,
    data: Vec<u8>,
}

impl Talk {
    /// Unpacking is the slow part, so it is left to whichever thread needs them.
    pub fn messages(&self) -> Result<Vec<Said>> {
        unpacked(&self.data)
    }
}

impl Archive {
    /// Runs `work` on the prose, unless nothing was ever captured. Where the store needs a write that is not
    /// possible, after a kill, damage or an upgrade, `work` runs on a copy in memory.
    pub fn with<T>(smem_home: &Path, work: impl Fn(&Self) -> Result<T>) -> Result<Option<T>> {
        if !Store::exists(smem_home) {
            return Ok(None);
        }
        let on_disk = || {
            let archive = Self { store: Store::open(smem_home)? };
            anyhow::ensure!(!Store::is_forgetting(smem_home), "forgotten rows may still be there");
            archive.store.mending(|| work(&archive))
        };
        let in_memory = |_| {
            let path = smem_home.join(FILE);
            let version = schema::connect(&path).and_then(|db| schema::version(&db));
            if let Some(newer) = version.ok().filter(|version| *version > FORMAT_VERSION) {
                return Err(newer_format(path.display(), newer, FORMAT_VERSION));
            }
            work(&Self { store: Store { db: rescue::in_memory(smem_home)?, home: smem_home.to_owned() } })
        };
        on_disk().or_else(in_memory).map(Some)
    }

    /// Where an index of it may be kept.
    pub fn search_folder(&self) -> PathBuf {
        self.store.home.join(SEARCH_FOLDER)
    }

    /// Changes whenever any prose does.
    pub fn stamp(&self) -> Result<String> {
        let sql = "SELECT count(*) || ' ' || ifnull(sum(stamp), 0) FROM prose INDEXED BY prose_stamps";
        self.store.mending(|| Ok(self.store.db.query_row(sql, [], |row| row.get(0))?))
    }

    /// The key of each transcript that has prose and that `wanted` takes, and a stamp of that prose.
    pub fn stamps(&self, wanted: impl Fn(&Summary) -> bool) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT key, stamp, transcripts.summary FROM prose INDEXED BY prose_stamps JOIN transcripts USING (key)";
        self.store.mending(|| {
            let mut stamps = Vec::new();
            for row in self.store.db.prepare(sql)?.query_map([], |row| row.try_into())? {
                let (key, stamp, summary): (_, _, String) = row?;
                if wanted(&serde_json::from_str(&summary).context(Unusable)?) {
                    stamps.push((key, stamp));
                }
            }
            Ok(stamps)
        })
    }

    /// The summaries of the transcripts that `wanted` takes, whether or not they have prose.
    pub fn summaries(&self, wanted: impl Fn(&Summary) -> bool) -> Result<Vec<Summary>> {
        self.store.summaries(wanted)
    }

    pub fn digest(&self, key: &str) -> Result<Option<Digest>> {
        self.store.digest(key)
    }

    pub fn talk(&self, key: &str) -> Result<Option<Talk>> {
        let db = &self.store.db;
        self.store.mending(|| {
            let mut query = db.prepare_cached("SELECT summary FROM transcripts WHERE key = ?")?;
            let Some(summary) = query.query_row([key], |row| row.get::<_, String>(0)).optional()? else {
                return Ok(None);
            };
            let summary = serde_json::from_str(&summary).context(Unusable)?;
            Ok(Some(Talk { summary, data: packed::prose(db, key)? }))
        })
    }
}
