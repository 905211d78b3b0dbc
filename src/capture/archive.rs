//! The store's prose, read with no write. An agent's sandbox may allow none.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};
use rusqlite::{Connection, OpenFlags, OptionalExtension as _};

use super::digest::Summary;
use super::prose::Said;
use super::store::{FILE, FORMAT_VERSION, SEARCH_FOLDER, unpacked};
use crate::base::database;

pub struct Archive {
    db: Connection,
    pub path: PathBuf,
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
    /// `None` if no prose was ever captured.
    pub fn open(smem_home: &Path) -> Result<Option<Self>> {
        let path = smem_home.join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let db = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        db.busy_timeout(Duration::from_secs(120))?;
        if database::version(&db)? < FORMAT_VERSION {
            return Ok(None);
        }
        database::require(&db, &path, FORMAT_VERSION)?;
        Ok(Some(Self { db, path }))
    }

    /// Where an index of it may be kept.
    pub fn search_folder(&self) -> PathBuf {
        self.path.with_file_name(SEARCH_FOLDER)
    }

    /// Changes whenever any prose does.
    pub fn stamp(&self) -> Result<String> {
        let sql = "SELECT count(*) || ' ' || ifnull(sum(stamp), 0) FROM prose INDEXED BY prose_stamps";
        Ok(self.db.query_row(sql, [], |row| row.get(0))?)
    }

    /// The key of each transcript that has prose, and a stamp of that prose.
    pub fn stamps(&self) -> Result<Vec<(String, i64)>> {
        let mut query = self.db.prepare("SELECT key, stamp FROM prose INDEXED BY prose_stamps")?;
        Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    pub fn talk(&self, key: &str) -> Result<Option<Talk>> {
        let sql = "SELECT summary, data FROM prose JOIN transcripts USING (key) WHERE key = ?";
        let row: Option<(String, _)> =
            self.db.prepare_cached(sql)?.query_row([key], |row| row.try_into()).optional()?;
        row.map(|(summary, data)| {
            Ok(Talk { summary: serde_json::from_str(&summary).context(database::Unusable)?, data })
        })
        .transpose()
    }
}
