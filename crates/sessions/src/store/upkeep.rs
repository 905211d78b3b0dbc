//! Changing what is already stored: analysing it again, evicting it and forgetting it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use rusqlite::params;
use smem_base::files::{Lock, remove_file, remove_folder};

use super::handle::Store;
use super::packed::{self, Packed};
use super::schema::{BOOKMARK_FOLDER, SEARCH_FOLDER, fingerprint};
use super::{forgotten, rescue};
use crate::analyser::Analyser;
use crate::digest::Summary;

impl Store {
    /// Analyses again each transcript that other rules analysed and whose detail is still here.
    pub fn refresh(&self, analyser: &dyn Analyser) -> Result<()> {
        if self.is_read_only() {
            return Ok(());
        }
        let sql = "SELECT key FROM transcripts WHERE analyser != ? AND key IN (SELECT key FROM details)";
        let stale: Vec<String> =
            self.db.prepare(sql)?.query_map([analyser.id()], |row| row.get(0))?.collect::<Result<_, _>>()?;
        stale.chunks(256).try_for_each(|keys| self.writing(|| self.analyse_again(keys, analyser)))
    }

    fn analyse_again(&self, keys: &[String], analyser: &dyn Analyser) -> Result<()> {
        let mut stored = Vec::new();
        for key in keys {
            stored.extend(Packed::read(&self.db, key)?);
        }
        let analyse = |old: &Packed| anyhow::Ok(analyser.analyse(&old.unpack()?, Some(&old.findings)));
        let findings: Vec<_> = stored.par_iter().map(analyse).collect::<Result<_>>()?;
        let mut update =
            self.db.prepare_cached("UPDATE transcripts SET analyser = ?, findings = ? WHERE key = ?")?;
        for (old, findings) in stored.iter().zip(findings) {
            update.execute(params![analyser.id(), findings, old.key])?;
        }
        Ok(())
    }

    /// Evicts the detail of the oldest transcripts that `counts` takes, until the rest of theirs fits in `budget`
    /// bytes. Counts and prose stay. Returns how many lost their detail.
    pub(crate) fn evict(&self, budget: u64, counts: impl Fn(&Summary) -> bool) -> Result<usize> {
        let whole_file = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        if self.db.query_row(whole_file, [], |row| row.get::<_, i64>(0))? as u64 <= budget {
            return Ok(0);
        }
        let mut newest_first = self.summaries(counts)?;
        newest_first.sort_by_key(|summary| std::cmp::Reverse(summary.ended));
        let mut size = self.db.prepare("SELECT ifnull(sum(length(data)), 0) FROM details WHERE key = ?")?;
        let mut used = 0;
        let mut evicted = Vec::new();
        for key in newest_first.iter().map(Summary::key) {
            let bytes = size.query_row([&key], |row| row.get::<_, i64>(0))? as u64;
            used += bytes;
            if used > budget && bytes > 0 {
                evicted.push(key);
            }
        }
        if !evicted.is_empty() {
            self.writing(|| {
                for key in &evicted {
                    self.db.execute("DELETE FROM details WHERE key = ?", [key])?;
                }
                // Each step of this statement gives one page back.
                Ok(self.db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
            })?;
        }
        Ok(evicted.len())
    }

    /// Keeps one of our own readings out for good. A capture may have met its header or its subagents before its prompt.
    pub(crate) fn keep_out(&self, key: &str) -> Result<()> {
        let sql = "SELECT key FROM transcripts WHERE key = ?1 OR key > ?1 || '/' AND key < ?1 || '0'";
        self.writing(|| {
            let stored: Vec<String> =
                self.db.prepare(sql)?.query_map([key], |row| row.get(0))?.collect::<Result<_, _>>()?;
            stored.iter().try_for_each(|key| packed::delete(&self.db, key))?;
            forgotten::bar(&self.db, key)
        })
    }

    /// Removes what was stored of a memory note's file.
    pub(crate) fn remove_note(&self, name: &str, key: Option<&str>) -> Result<()> {
        self.writing(|| {
            self.db.execute("DELETE FROM files WHERE name = ?", [name])?;
            key.map_or(Ok(()), |key| packed::delete(&self.db, key))
        })
    }

    /// Puts transcripts on the list of forgotten ones. [`Self::finish_forgetting`] removes their text.
    pub fn begin_forgetting(&self, keys: &[String]) -> Result<()> {
        let _lock = Lock::on(&self.home)?;
        forgotten::begin(&self.home, keys)
    }

    /// Whether text of a forgotten transcript may still be somewhere in `smem_home`.
    pub fn is_forgetting(smem_home: &Path) -> bool {
        forgotten::is_under_way(smem_home)
    }

    pub fn has_forgotten(&self, key: &str) -> Result<bool> {
        self.mending(|| forgotten::has(&self.db, key))
    }

    /// Removes every byte of the forgotten transcripts. `clear_notes` does so for the text that was made from
    /// them, and gets a test of a transcript's key. Each step can be taken again, so it may be cut short anywhere.
    pub fn finish_forgetting(
        &self,
        clear_notes: impl FnOnce(&dyn Fn(&str) -> bool) -> Result<()>,
    ) -> Result<()> {
        let mut list = BTreeSet::new();
        self.mending(|| {
            list = self.writing(|| forgotten::delete_rows(&self.db, &self.home))?;
            // Earlier releases left deleted text in free pages.
            let _lock = Lock::on(&self.home)?;
            Ok(self.db.execute_batch("VACUUM")?)
        })?;
        clear_notes(&|key| list.contains(&fingerprint(key)))?;

        let _lock = Lock::on(&self.home)?;
        remove_folder(&self.home.join(BOOKMARK_FOLDER))?;
        remove_folder(&self.home.join(SEARCH_FOLDER))?;
        // All that can be read of a damaged store is in this one. Nobody can tell whose text the rest is.
        rescue::take_in(&self.db, &self.home, &rescue::waiting(&self.db, &self.home)?)?;
        let unnamed_copy = Some(self.home.join(rescue::COPYING)).filter(|path| path.exists());
        for copy in rescue::set_aside(&self.home).into_iter().chain(unnamed_copy) {
            remove_file(&copy)?;
        }
        forgotten::end(&self.home, &list)
    }
}
