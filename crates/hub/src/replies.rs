//! The answers to writes that had an `Idempotency-Key`, so that a repeat changes nothing.

use anyhow::Result;
use rusqlite::OptionalExtension as _;
use smem_base::time::{DAY, Millis, now};

use super::store::{Refused, Store};

/// As long as the original hub keeps them.
const KEPT: Millis = 14 * DAY;

/// A status and a body.
type Reply = (u16, String);

/// A store within a transaction, which is taken back unless it has been committed, also after a panic.
struct Unfinished<'s>(&'s mut Store);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if !self.0.db.is_autocommit() {
            drop(self.0.db.execute_batch("ROLLBACK"));
        }
    }
}

impl Store {
    fn reply_to(&self, key: &str, request: &str) -> Result<Option<Reply>> {
        let mut query =
            self.db.prepare_cached("SELECT request, status, body FROM replies WHERE key = ? AND time > ?")?;
        match query.query_row((key, now() - KEPT), |row| <(String, u16, String)>::try_from(row)).optional()? {
            Some((first, ..)) if first != request => {
                Err(Refused::Conflict("that Idempotency-Key was used for another request").into())
            }
            found => Ok(found.map(|(_, status, body)| (status, body))),
        }
    }

    /// Gives the reply that `key` has had, or else makes the write. `request` is a digest of what is asked.
    ///
    /// The write and its reply are one transaction, so a kill leaves both or neither.
    pub fn once(
        &mut self,
        key: &str,
        request: &str,
        write: impl FnOnce(&mut Self) -> Result<Reply>,
    ) -> Result<Reply> {
        if let Some(reply) = self.reply_to(key, request)? {
            return Ok(reply);
        }
        self.db.execute_batch("BEGIN IMMEDIATE")?;
        let within = Unfinished(self);
        let (status, body) = write(within.0)?;
        let db = &within.0.db;
        db.execute("DELETE FROM replies WHERE time <= ?", [now() - KEPT])?;
        db.execute("INSERT INTO replies VALUES (?, ?, ?, ?, ?)", (key, now(), request, status, &body))?;
        db.execute_batch("COMMIT")?;
        Ok((status, body))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::Progress;
    use crate::{Filter, Sender};

    #[test]
    fn a_write_is_stored_with_its_reply_or_not_at_all() {
        let mut store = Store::open(None).unwrap();
        let write = |store: &mut Store| {
            let event = Progress { summary: "Done".to_owned(), ..Progress::default() };
            Ok((201, store.add_progress(event, None, &Sender::default())?.id))
        };
        let stored = |store: &Store| store.list::<Progress>(&Filter::default()).unwrap().len();
        let cut_short = || store.once("key", "request", |store| write(store).map(|_| panic!("killed")));
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(cut_short)).is_err());
        assert_eq!(stored(&store), 0);
        let replies = [(); 2].map(|()| store.once("key", "request", write).unwrap());
        assert_eq!((stored(&store), &replies[0]), (1, &replies[1]));
    }
}
