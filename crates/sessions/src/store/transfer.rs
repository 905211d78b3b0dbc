//! Copying the store for another machine, and merging such a copy into one's own.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;
use smem_base::database;
use smem_base::files::Lock;

use super::handle::Store;
use super::packed::{self, Packed};
use super::schema::{self, FILE};
use super::{forgotten, traces};
use crate::digest::Summary;
use crate::locator::Locator;
use crate::switches::{Keeps, Limit};
use crate::withheld::{self, Remains, Withheld};

/// What a merge did, in transcripts.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Merged {
    pub added: usize,
    /// The other machine had more of these.
    pub extended: usize,
    pub unchanged: usize,
    /// They were forgotten here.
    pub forgotten: usize,
    /// `smem.capture` is off here for their project.
    pub switched_off: usize,
}

/// Whether one copy of a transcript has something that another lacks. Detail does not count, as each machine evicts
/// that by its own budget.
fn has_more(one: &Packed, other: &Packed) -> bool {
    one.ended > other.ended
        || one.tallies.len() > other.tallies.len()
        || !one.prose.is_empty() && other.prose.is_empty()
}

impl Store {
    /// Makes a store in the empty `folder` with all that is true on any machine. What ties a session to its project
    /// is in this machine's list of clones, so each session of the copy says that itself.
    pub fn copy_to(&self, folder: &Path, locator: &Locator) -> Result<Self> {
        let mut db = schema::connect(&folder.join(FILE))?;
        self.mending(|| Ok(rusqlite::backup::Backup::new(&self.db, &mut db)?.step(-1)?))?;
        let copy = Self { db, home: folder.to_owned() };
        copy.writing(|| {
            copy.db.execute("DELETE FROM files", [])?;
            for summary in copy.summaries_with_notes(|_| true)? {
                let portable = Summary { project: locator.portable(&summary.project), ..summary };
                let text = serde_json::to_string(&portable)?;
                for table in ["transcripts", "prose"] {
                    let sql = format!("UPDATE {table} SET summary = ? WHERE key = ?");
                    copy.db.execute(&sql, params![text, portable.key()])?;
                }
            }
            Ok(())
        })?;
        Ok(copy)
    }

    /// Begins to forget what `other` has forgotten. [`Self::finish_forgetting`] ends that.
    pub fn begin_forgetting_like(&self, other: &Self) -> Result<()> {
        let _lock = Lock::on(&self.home)?;
        forgotten::begin_like(&self.db, &self.home, &other.db)
    }

    /// Whether a transcript, or the one that it branched from, was forgotten.
    pub fn bars(&self, summary: &Summary) -> Result<bool> {
        let parent = summary.parent.as_ref().map(|id| format!("{}:{id}", summary.flavor));
        Ok(self.has_forgotten(&summary.key())? || parent.map_or(Ok(false), |key| self.has_forgotten(&key))?)
    }

    /// Adds what `other` has, as far as this machine's switches allow. A second time changes nothing.
    pub fn merge(&self, other: &Self, locator: &Locator) -> Result<Merged> {
        let summaries = other.summaries_with_notes(|_| true)?;
        self.mending(|| {
            let mut merged = Merged::default();
            // A hook may be waiting for the lock.
            for some in summaries.chunks(64) {
                self.writing(|| {
                    some.iter().try_for_each(|one| self.merge_one(other, one, locator, &mut merged))
                })?;
            }
            // So that a transcript which was copied to this machine gives no more than it did there.
            self.writing(|| {
                for (name, value) in database::notes_under(&other.db, withheld::NOTE)? {
                    let name = format!("{}{name}", withheld::NOTE);
                    if database::note(&self.db, &name)?.is_none() {
                        database::set_note(&self.db, &name, &value)?;
                    }
                }
                Ok(())
            })?;
            Ok(merged)
        })
    }

    fn merge_one(
        &self,
        other: &Self,
        summary: &Summary,
        locator: &Locator,
        merged: &mut Merged,
    ) -> Result<()> {
        let key = summary.key();
        if self.bars(summary)? {
            merged.forgotten += 1;
            return Ok(());
        }
        let Some(theirs) = other.whole(&key)? else { return Ok(()) };
        let mut digest = theirs.unpack()?;
        let mut withheld: Withheld = self.note(&schema::withheld_note(&key))?;
        let off =
            [Keeps::Nothing, Keeps::Calls].into_iter().filter(|it| locator.holds_to(&summary.project, *it));
        withheld.add(&digest, off.filter_map(Limit::always));
        if withheld.take_out(&mut digest) == Remains::Nothing {
            merged.switched_off += 1;
            return Ok(());
        }
        let theirs = Packed::new(&digest, theirs.findings)?;
        let Some(own) = self.whole(&key)? else {
            merged.added += 1;
            return theirs.write(&self.db, UNANALYSED);
        };
        let mut old = own.unpack()?;
        // A transcript that was copied here ran in a folder of which only the other machine knows.
        let finds_its_project = old.summary.project.git_dir.is_none() && summary.project.git_dir.is_some();
        if !has_more(&theirs, &own) && !finds_its_project {
            merged.unchanged += 1;
            return Ok(());
        }
        let project = if finds_its_project { &summary.project } else { &old.summary.project }.clone();
        if own.ended > theirs.ended {
            std::mem::swap(&mut digest, &mut old);
        }
        if digest.summary.is_note {
            packed::delete(&self.db, &key)?;
        } else {
            digest.absorb(old);
        }
        digest.summary.project = project;
        merged.extended += 1;
        Packed::new(&digest, theirs.findings)?.write(&self.db, UNANALYSED)
    }

    fn whole(&self, key: &str) -> Result<Option<Packed>> {
        let Some(packed) = Packed::read_with_prose(&self.db, key)? else { return Ok(None) };
        Ok(Some(Packed { traces: traces::read(&self.db, key)?, ..packed }))
    }
}

/// The name of no analyser, so that the next one to look at a transcript analyses it.
const UNANALYSED: &str = "";
