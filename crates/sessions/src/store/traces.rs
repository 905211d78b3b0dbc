//! The traces of calls. They are kept for ever, like the prose that they lead to.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension as _, params};
use smem_base::database::Unusable;

use super::archive::Archive;
use super::packed::{compressed, unpacked};
use crate::digest::{Digest, Summary};
use crate::locator::Locator;
use crate::switches::Keeps;
use crate::trace::{self, Trace};

/// A transcript's compressed traces, checked against their stamp. They are empty if it has none.
pub(super) fn read(db: &Connection, key: &str) -> Result<Vec<u8>> {
    let mut query = db.prepare_cached("SELECT stamp, data FROM traces WHERE key = ?")?;
    let row: Option<(i64, Vec<u8>)> = query.query_row([key], |row| row.try_into()).optional()?;
    match row {
        Some((stamp, data)) if stamp != i64::from(crc32fast::hash(&data)) => Err(Unusable.into()),
        Some((_, data)) => Ok(data),
        None => Ok(Vec::new()),
    }
}

pub(super) fn put(db: &Connection, key: &str, data: &[u8]) -> Result<()> {
    let mut insert = db.prepare_cached("REPLACE INTO traces VALUES (?, ?, ?)")?;
    insert.execute(params![key, data, crc32fast::hash(data)])?;
    Ok(())
}

/// Joins rescued traces with those that the store has.
pub(super) fn merge(db: &Connection, key: &str, data: &[u8]) -> Result<()> {
    let mut traces = unpacked(&read(db, key)?)?;
    trace::absorb(&mut traces, unpacked(data)?);
    put(db, key, &compressed(&traces)?)
}

impl Archive {
    /// Changes whenever any traces do.
    pub fn traces_stamp(&self) -> Result<String> {
        let sql = "SELECT count(*) || ' ' || ifnull(sum(stamp), 0) FROM traces INDEXED BY trace_stamps";
        self.store.mending(|| Ok(self.store.db.query_row(sql, [], |row| row.get(0))?))
    }

    /// The key of each transcript that has traces, and a stamp of those.
    pub fn trace_stamps(&self) -> Result<Vec<(String, i64)>> {
        self.store.mending(|| {
            let mut query = self.store.db.prepare("SELECT key, stamp FROM traces INDEXED BY trace_stamps")?;
            Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
        })
    }

    pub fn traces(&self, key: &str) -> Result<Vec<Trace>> {
        self.store.mending(|| unpacked(&read(&self.store.db, key)?))
    }

    /// A transcript's summary, unless `smem.capture` is off for its project today.
    pub fn allowed_summary(&self, key: &str, locator: &Locator) -> Result<Option<Summary>> {
        Ok(self.store.summary(key)?.filter(|summary| !locator.holds_to(&summary.project, Keeps::Nothing)))
    }

    /// The same for its digest, which has nothing that was said if `smem.prose` is off.
    pub fn allowed_digest(&self, key: &str, locator: &Locator) -> Result<Option<Digest>> {
        let Some(mut digest) = self.store.digest(key)? else { return Ok(None) };
        if locator.holds_to(&digest.summary.project, Keeps::Calls) {
            digest.drop_words();
        }
        Ok(Some(digest).filter(|digest| !locator.holds_to(&digest.summary.project, Keeps::Nothing)))
    }
}
