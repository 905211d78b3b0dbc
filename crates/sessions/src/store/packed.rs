//! A digest in the form of the store's columns.

use std::cell::RefCell;

use anyhow::{Context as _, Result};
use rusqlite::{Connection, OptionalExtension as _, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use smem_base::database::Unusable;

use super::traces;
use crate::digest::{CallId, Digest, Tally};

/// A transcript ready to be written. Encoding is the slow part, so it is done on the reading thread.
#[derive(Default)]
pub struct Packed {
    pub key: String,
    /// The key of the transcript that it branched from, while it is new.
    pub(super) parent: Option<String>,
    pub(super) ended: i64,
    pub(super) summary: String,
    pub(super) findings: String,
    pub(super) tallies: Vec<u8>,
    pub(super) detail: Vec<u8>,
    pub(super) prose: Vec<u8>,
    pub(super) traces: Vec<u8>,
}

pub(super) fn compressed(value: &impl Serialize) -> Result<Vec<u8>> {
    thread_local! {
        static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> = {
            let mut compressor = zstd::bulk::Compressor::new(1).expect("1 is a valid level");
            compressor.include_checksum(true).expect("every frame can have a checksum");
            compressor.into()
        };
    }
    let json = serde_json::to_vec(value)?;
    Ok(COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(&json))?)
}

/// What a column of compressed JSON holds. An empty one was evicted, or never had anything.
pub(super) fn unpacked<T: DeserializeOwned + Default>(data: &[u8]) -> Result<T> {
    if data.is_empty() {
        return Ok(T::default());
    }
    serde_json::from_slice(&zstd::decode_all(data).context(Unusable)?).context(Unusable)
}

pub(super) fn tallies(bytes: &[u8]) -> Vec<Tally> {
    let tally =
        |[id @ .., failed]: &[u8; 9]| Tally { call: CallId(u64::from_le_bytes(*id)), failed: *failed != 0 };
    bytes.as_chunks().0.iter().map(tally).collect()
}

/// A transcript's compressed messages, checked against their stamp. They are empty if it has none.
pub(super) fn prose(db: &Connection, key: &str) -> Result<Vec<u8>> {
    let mut query = db.prepare_cached("SELECT stamp, data FROM prose WHERE key = ?")?;
    let row: Option<(i64, Vec<u8>)> = query.query_row([key], |row| row.try_into()).optional()?;
    match row {
        Some((stamp, data)) if stamp != i64::from(crc32fast::hash(&data)) => Err(Unusable.into()),
        Some((_, data)) => Ok(data),
        None => Ok(Vec::new()),
    }
}

pub(super) fn put_prose(db: &Connection, key: &str, data: &[u8], summary: &str) -> Result<()> {
    let mut insert = db.prepare_cached("REPLACE INTO prose VALUES (?, ?, ?, ?)")?;
    insert.execute(params![key, crc32fast::hash(data), data, summary])?;
    Ok(())
}

pub(super) fn delete(db: &Connection, key: &str) -> Result<()> {
    for table in ["transcripts", "details", "prose", "traces"] {
        db.execute(&format!("DELETE FROM {table} WHERE key = ?"), [key])?;
    }
    Ok(())
}

impl Packed {
    pub fn new(digest: &Digest, findings: String) -> Result<Self> {
        let summary = &digest.summary;
        let bytes = |tally: &Tally| tally.call.0.to_le_bytes().into_iter().chain([tally.failed.into()]);
        Ok(Self {
            key: summary.key(),
            parent: summary.parent.as_ref().map(|id| format!("{}:{id}", summary.flavor.name())),
            ended: summary.ended,
            summary: serde_json::to_string(summary)?,
            findings,
            tallies: digest.tallies.iter().flat_map(bytes).collect(),
            detail: compressed(&digest.detail)?,
            prose: if digest.prose.is_empty() { Vec::new() } else { compressed(&digest.prose)? },
            traces: if digest.traces.is_empty() { Vec::new() } else { compressed(&digest.traces)? },
        })
    }

    pub(super) fn unpack(&self) -> Result<Digest> {
        Ok(Digest {
            summary: serde_json::from_str(&self.summary).context(Unusable)?,
            tallies: tallies(&self.tallies),
            detail: unpacked(&self.detail)?,
            prose: unpacked(&self.prose)?,
            traces: unpacked(&self.traces)?,
        })
    }

    /// Without its prose, which no analysis needs.
    pub(super) fn read(db: &Connection, key: &str) -> Result<Option<Self>> {
        let sql = "SELECT ended, summary, findings, tallies, ifnull(data, x'')
                   FROM transcripts LEFT JOIN details USING (key) WHERE key = ?";
        let packed = |row: &rusqlite::Row| {
            let (ended, summary, findings, tallies, detail) = row.try_into()?;
            Ok(Self { key: key.to_owned(), ended, summary, findings, tallies, detail, ..Self::default() })
        };
        Ok(db.prepare_cached(sql)?.query_row([key], packed).optional()?)
    }

    pub(super) fn read_with_prose(db: &Connection, key: &str) -> Result<Option<Self>> {
        let Some(packed) = Self::read(db, key)? else { return Ok(None) };
        Ok(Some(Self { prose: prose(db, key)?, ..packed }))
    }

    /// `analyser` names what made its findings.
    pub(super) fn write(&self, db: &Connection, analyser: &str) -> Result<()> {
        let Self { key, ended, summary, findings, tallies, detail, prose, .. } = self;
        let mut insert = db.prepare_cached("REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?, ?)")?;
        insert.execute(params![key, ended, analyser, summary, findings, tallies])?;
        if !detail.is_empty() {
            db.prepare_cached("REPLACE INTO details VALUES (?, ?)")?.execute(params![key, detail])?;
        }
        if !prose.is_empty() {
            put_prose(db, key, prose, summary)?;
        }
        if !self.traces.is_empty() {
            traces::put(db, key, &self.traces)?;
        }
        Ok(())
    }
}
