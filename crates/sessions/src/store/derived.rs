//! Results that are slow to work out from the store, kept in files beside it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rusqlite::types::ValueRef;
use serde::Serialize;
use serde::de::DeserializeOwned;
use smem_base::files::{Lock, create_private_dir, create_private_file, remove_older};

use super::handle::Store;
use super::packed::{compressed, unpacked};
use super::schema::{SEARCH_FOLDER, fingerprint};
use crate::locator::Locator;
use crate::scope::Scope;
use crate::switches::Keeps;

const FOLDER: &str = "derived";
/// Nothing else removes the results of a project that is gone.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

/// The place of one result, for the store as it is now.
pub struct Derived<'a> {
    store: &'a Store,
    path: PathBuf,
    /// Stands for all that the result depends on.
    key: String,
    data_version: i64,
}

impl Store {
    /// The place of the result called `name`, which depends on `inputs` and on the sessions as `scope` sees them.
    /// One that heeds the privacy switches of today gives the `locator` that knows them.
    pub fn derived(
        &self,
        name: &str,
        inputs: &str,
        scope: &Scope,
        locator: Option<&Locator>,
    ) -> Result<Derived<'_>> {
        let data_version = self.data_version()?;
        let (content, standing) = (self.content_stamp()?, self.standing_stamp(scope, locator)?);
        Ok(Derived {
            store: self,
            path: self.home.join(SEARCH_FOLDER).join(FOLDER).join(fingerprint(name)),
            key: fingerprint(&format!("{content} {standing} {:?} {inputs}", scope.since)),
            data_version,
        })
    }

    /// Changes when another connection has written.
    fn data_version(&self) -> Result<i64> {
        Ok(self.db.pragma_query_value(None, "data_version", |row| row.get(0))?)
    }

    /// It is made of the rows themselves, so it also shows damage, and what an earlier release wrote.
    fn content_stamp(&self) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        for sql in [
            "SELECT key, summary, findings, tallies FROM transcripts",
            "SELECT key, data FROM details",
            "SELECT key, stamp FROM prose INDEXED BY prose_stamps",
        ] {
            let mut query = self.db.prepare(sql)?;
            let columns = query.column_count();
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                for column in 0..columns {
                    match row.get_ref(column)? {
                        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                            (bytes.len(), crc32fast::hash(bytes)).hash(&mut hasher)
                        }
                        other => other.as_i64()?.hash(&mut hasher),
                    }
                }
            }
        }
        Ok(hasher.finish())
    }

    /// Whose each session is, and how much of it may be shown. Both change with no write to the store.
    fn standing_stamp(&self, scope: &Scope, locator: Option<&Locator>) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        if scope.repository.is_none() && locator.is_none() {
            return Ok(hasher.finish());
        }
        let mut switches = HashMap::new();
        for summary in self.summaries_with_notes(|_| true)? {
            scope.repository.as_ref().map(|members| members.tie(&summary.project)).hash(&mut hasher);
            if let Some(locator) = locator.filter(|_| scope.takes(&summary)) {
                let are_off = switches.entry(summary.project).or_insert_with_key(|project| {
                    [Keeps::Nothing, Keeps::Calls].map(|keeps| locator.holds_to(project, keeps))
                });
                are_off.hash(&mut hasher);
            }
        }
        Ok(hasher.finish())
    }
}

impl Derived<'_> {
    /// `None` if there is none, or if it is damaged or out of date.
    pub fn get<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = std::fs::read(&self.path).ok()?;
        unpacked(bytes.strip_prefix(self.key.as_bytes())?).ok()?
    }

    /// Keeps nothing if the store has changed meanwhile, since the result may quote a session that is now forgotten.
    pub fn put(&self, value: &impl Serialize) -> Result<()> {
        let bytes = [self.key.as_bytes(), &compressed(value)?].concat();
        let _lock = Lock::on(&self.store.home)?;
        if Store::is_forgetting(&self.store.home) || self.store.data_version()? != self.data_version {
            return Ok(());
        }
        if let Some(folder) = self.path.parent() {
            create_private_dir(folder)?;
            remove_older(folder, KEPT_FOR);
        }
        create_private_file(&self.path)?;
        // A file that is cut short fails its checksum, so it needs no flush.
        Ok(std::fs::write(&self.path, bytes)?)
    }
}
