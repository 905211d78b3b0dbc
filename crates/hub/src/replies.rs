//! The answers to writes that had an `Idempotency-Key`, so that a repeat changes nothing.

use anyhow::Result;
use rusqlite::OptionalExtension as _;
use smem_base::time::{DAY, Millis, now};

use super::store::{Refused, Store};

/// As long as the original hub keeps them.
const KEPT: Millis = 14 * DAY;

impl Store {
    /// The status and body that were given under a key. `request` is a digest of what is asked now.
    pub fn reply_to(&self, key: &str, request: &str) -> Result<Option<(u16, String)>> {
        let mut query =
            self.db.prepare_cached("SELECT request, status, body FROM replies WHERE key = ? AND time > ?")?;
        match query.query_row((key, now() - KEPT), |row| <(String, u16, String)>::try_from(row)).optional()? {
            Some((first, ..)) if first != request => {
                Err(Refused::Conflict("that Idempotency-Key was used for another request").into())
            }
            found => Ok(found.map(|(_, status, body)| (status, body))),
        }
    }

    pub fn keep_reply(&mut self, key: &str, request: &str, status: u16, body: &str) -> Result<()> {
        self.change(|store| {
            store.db.execute("DELETE FROM replies WHERE time <= ?", [now() - KEPT])?;
            store
                .db
                .execute("INSERT INTO replies VALUES (?, ?, ?, ?, ?)", (key, now(), request, status, body))?;
            Ok(())
        })
    }
}
