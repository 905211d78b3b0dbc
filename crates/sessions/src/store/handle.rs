//! Opening the store, reading it and adding to it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};
use rayon::prelude::*;
use rusqlite::{Connection, ErrorCode, OptionalExtension as _, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use smem_base::database::{self, Unusable};
use smem_base::error::{Hinted, fail};
use smem_base::files::{Lock, create_private_dir, remove_older, write_atomically};

use super::packed::{self, Packed};
use super::schema::{self, BOOKMARK_FOLDER, FILE, FORMAT_VERSION, fingerprint};
use super::{forgotten, rescue, scrub, traces};
use crate::analyser::Analyser;
use crate::digest::{Digest, Summary, Tally};
use crate::locator::Locator;
use crate::project::Project;
use crate::readers::Source;
use crate::switches::Keeps;

pub struct Store {
    pub(super) db: Connection,
    pub(super) home: PathBuf,
}

/// What the store knows of a file.
pub struct Seen {
    pub size: u64,
    pub modified: i64,
    /// Its key, if it was read to its end.
    pub transcript: Option<String>,
    /// Its project, if nothing of it was stored.
    pub passed_over: Option<Project>,
}

impl Seen {
    pub(crate) fn is_up_to_date(&self, source: &Source) -> bool {
        (self.size, self.modified) == (source.size, source.modified)
    }

    /// Where the session ran, if that was settled when the file was passed over.
    pub(crate) fn settled_project(&self) -> Option<Project> {
        self.passed_over.clone().filter(Project::is_settled)
    }
}

/// Brings a store to this release's form, and goes on with a rescue that was cut short. Needs the lock.
fn prepare(smem_home: &Path) -> Result<Connection> {
    let path = smem_home.join(FILE);
    let mut db = schema::connect(&path)?;
    schema::migrate(&mut db, &path)?;
    rescue::take_in(&db, smem_home, &rescue::waiting(&db, smem_home)?)?;
    scrub::run(&db)?;
    Ok(db)
}

/// Rescues the store, unless it turns out to be sound: another process may have been quicker.
fn mend(smem_home: &Path) -> Result<()> {
    let _lock = Lock::on(smem_home)?;
    match prepare(smem_home).and_then(|db| rescue::is_sound(&db)) {
        Ok(true) => Ok(()),
        Err(error) if !database::suggests_damage(&error) => Err(error),
        _ => {
            rescue::empty_after_copying(smem_home)?;
            prepare(smem_home).map(drop)
        }
    }
}

/// Runs `work`. If that meets damage, it mends the store and runs `work` again.
fn mending<T>(smem_home: &Path, mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let result = match work() {
        Err(error) if database::suggests_damage(&error) => mend(smem_home).and_then(|()| work()),
        result => result,
    };
    result.map_err(|error| explain(&smem_home.join(FILE), error))
}

fn explain(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let hint = match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
        _ if error.is::<Hinted>() => return error,
        Some(ErrorCode::DatabaseBusy) => "another git smem is using it; try again when that ends",
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "check that the disk has room, then run the command again; nothing is lost"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "set SMEM_HOME to a folder that you can write to"
        }
        _ => "run the command again",
    };
    fail(format!("cannot use the evidence store {}: {error:#}", path.display()), hint)
}

impl Store {
    /// Opens the store in `smem_home`, and makes or mends it if need be.
    pub fn open(smem_home: &Path) -> Result<Self> {
        create_private_dir(smem_home)?;
        let db = mending(smem_home, || {
            let db = schema::connect(&smem_home.join(FILE))?;
            let is_ready = schema::version(&db)? == FORMAT_VERSION
                && rescue::waiting(&db, smem_home)?.is_empty()
                && !scrub::is_due(&db)?;
            if is_ready {
                return Ok(db);
            }
            let _lock = Lock::on(smem_home)?;
            prepare(smem_home)
        })?;
        Ok(Self { db, home: smem_home.to_owned() })
    }

    pub(super) fn exists(smem_home: &Path) -> bool {
        smem_home.join(FILE).exists() || !rescue::set_aside(smem_home).is_empty()
    }

    /// The same, but it makes none.
    pub fn if_present(smem_home: &Path) -> Result<Option<Self>> {
        Self::exists(smem_home).then(|| Self::open(smem_home)).transpose()
    }

    /// Whether nothing can be added to it, as in an agent's sandbox.
    pub fn is_read_only(&self) -> bool {
        self.db.is_readonly(rusqlite::MAIN_DB).unwrap_or(false)
    }

    /// Runs `work`, and again if the store had to be mended. An error names the store and the next step.
    pub fn mending<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let is_in_memory = self.db.path().is_none_or(str::is_empty);
        // Within a transaction, the one that began it must start again.
        if is_in_memory || !self.db.is_autocommit() { work() } else { mending(&self.home, work) }
    }

    /// Runs `work` in one transaction. Every writer holds the lock, so that a rescue sees a file at rest.
    pub(crate) fn writing<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        let _lock = Lock::on(&self.home)?;
        let batch = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let result = work()?;
        batch.commit()?;
        Ok(result)
    }

    /// Reads the whole store, and mends it if it is damaged. Returns how many transcripts it holds.
    pub fn check(&self) -> Result<usize> {
        self.mending(|| if rescue::is_sound(&self.db)? { Ok(()) } else { Err(Unusable.into()) })?;
        Ok(self.summaries(|_| true)?.len())
    }

    /// The damaged stores of which nobody was told yet. The caller does so.
    pub fn untold_rescues(&self) -> Result<Vec<PathBuf>> {
        let mut untold = Vec::new();
        for copy in rescue::set_aside(&self.home) {
            let name = rescue::note_name(&copy);
            if !self.note::<bool>(&name)? {
                // Where nothing can be written, the person is told again.
                drop(self.put_note(&name, &true));
                untold.push(copy);
            }
        }
        Ok(untold)
    }

    /// Calls `take` with the summary and the findings of every transcript, in order of key. The caller runs
    /// this under [`Self::mending`], since only it can start again. A memory note is no transcript.
    pub fn for_each_findings(&self, mut take: impl FnMut(Summary, &str) -> Result<()>) -> Result<()> {
        self.for_each_row(|summary, findings| if summary.is_note { Ok(()) } else { take(summary, findings) })
    }

    fn for_each_row(&self, mut take: impl FnMut(Summary, &str) -> Result<()>) -> Result<()> {
        let mut query = self.db.prepare("SELECT summary, findings FROM transcripts ORDER BY key")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let text = |column| row.get_ref(column)?.as_str().context(Unusable);
            take(serde_json::from_str(text(0)?).context(Unusable)?, text(1)?)?;
        }
        Ok(())
    }

    /// What `map` makes of each digest that `wanted` takes and of its findings, in order of key. It works on all cores.
    pub fn map_digests<T: Send>(
        &self,
        wanted: impl Fn(&Summary) -> bool,
        map: impl Fn(&Digest, &str) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.map_owned_digests(wanted, |digest, findings| map(&digest, findings))
    }

    /// The same with their prose, and with memory notes, for what is shown to an agent. A privacy switch that is off today also holds for
    /// what was stored before.
    pub fn map_allowed_digests<T: Send>(
        &self,
        wanted: impl Fn(&Summary) -> bool,
        locator: &Locator,
        map: impl Fn(&Digest, &str) -> T + Sync,
    ) -> Result<Vec<T>> {
        let is_off = |summary: &Summary, keeps| locator.holds_to(&summary.project, keeps);
        let wanted = |summary: &Summary| wanted(summary) && !is_off(summary, Keeps::Nothing);
        self.map_packed(Packed::read_with_prose, wanted, |mut digest, findings| {
            if is_off(&digest.summary, Keeps::Calls) {
                digest.prose.clear();
            }
            map(&digest, findings)
        })
    }

    pub(super) fn map_owned_digests<T: Send>(
        &self,
        wanted: impl Fn(&Summary) -> bool,
        map: impl Fn(Digest, &str) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.map_packed(Packed::read, |summary| !summary.is_note && wanted(summary), map)
    }

    fn map_packed<T: Send>(
        &self,
        read: fn(&Connection, &str) -> Result<Option<Packed>>,
        wanted: impl Fn(&Summary) -> bool,
        map: impl Fn(Digest, &str) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.mending(|| {
            let mut all = Vec::new();
            for summaries in self.summaries_with_notes(&wanted)?.chunks(256) {
                let mut stored = Vec::new();
                for summary in summaries {
                    stored.extend(read(&self.db, &summary.key())?);
                }
                let mapped = stored.par_iter().map(|one| Ok(map(one.unpack()?, &one.findings)));
                all.extend(mapped.collect::<Result<Vec<_>>>()?);
            }
            Ok(all)
        })
    }

    /// The summaries of the transcripts that `wanted` takes, in order of key.
    pub fn summaries(&self, wanted: impl Fn(&Summary) -> bool) -> Result<Vec<Summary>> {
        self.summaries_with_notes(|summary| !summary.is_note && wanted(summary))
    }

    /// The same, with those of memory notes among them.
    pub fn summaries_with_notes(&self, wanted: impl Fn(&Summary) -> bool) -> Result<Vec<Summary>> {
        self.mending(|| {
            let mut summaries = Vec::new();
            self.for_each_row(|summary, _| {
                summaries.extend(Some(summary).filter(&wanted));
                Ok(())
            })?;
            Ok(summaries)
        })
    }

    pub(crate) fn summary(&self, key: &str) -> Result<Option<Summary>> {
        self.mending(|| {
            let mut query = self.db.prepare_cached("SELECT summary FROM transcripts WHERE key = ?")?;
            let text: Option<String> = query.query_row([key], |row| row.get(0)).optional()?;
            text.map(|text| serde_json::from_str(&text).context(Unusable)).transpose()
        })
    }

    pub(crate) fn tallies(&self, key: &str) -> Result<Vec<Tally>> {
        self.mending(|| {
            let mut query = self.db.prepare_cached("SELECT tallies FROM transcripts WHERE key = ?")?;
            let bytes: Option<Vec<u8>> = query.query_row([key], |row| row.get(0)).optional()?;
            Ok(packed::tallies(&bytes.unwrap_or_default()))
        })
    }

    /// A transcript's digest, with no detail if that was evicted.
    pub fn digest(&self, key: &str) -> Result<Option<Digest>> {
        self.mending(|| Packed::read_with_prose(&self.db, key)?.map(|packed| packed.unpack()).transpose())
    }

    /// The file that a transcript was last read from.
    pub fn file_of(&self, key: &str) -> Result<Option<String>> {
        let sql = "SELECT name FROM files WHERE transcript = ? ORDER BY modified DESC";
        self.mending(|| Ok(self.db.prepare_cached(sql)?.query_row([key], |row| row.get(0)).optional()?))
    }

    fn bookmark_path(&self, name: &str) -> PathBuf {
        self.home.join(BOOKMARK_FOLDER).join(fingerprint(name))
    }

    pub(crate) fn bookmark(&self, name: &str) -> Option<Vec<u8>> {
        zstd::decode_all(std::fs::File::open(self.bookmark_path(name)).ok()?).ok()
    }

    /// Those of sessions that have been silent for a week go; such a transcript is just read whole.
    pub(crate) fn put_bookmark(&self, name: &str, bookmark: &impl Serialize) -> Result<()> {
        let path = self.bookmark_path(name);
        if let Some(folder) = path.parent().filter(|_| !path.exists()) {
            create_private_dir(folder)?;
            remove_older(folder, Duration::from_secs(7 * 86_400));
        }
        write_atomically(&path, &packed::compressed(bookmark)?)
    }

    /// Has every transcript read again, unless readers of this revision read them.
    pub(crate) fn read_again_unless(&self, revision: u32) -> Result<()> {
        if self.note::<u32>("readers")? == revision {
            return Ok(());
        }
        self.writing(|| {
            self.db.execute(
                "UPDATE files SET size = -1 WHERE transcript NOT NULL OR passed_over NOT NULL",
                [],
            )?;
            self.put_note("readers", &revision)
        })
    }

    /// Has these transcripts read again by the next capture.
    pub(crate) fn read_again(&self, keys: &[String]) -> Result<()> {
        let sql = "UPDATE files SET size = -1 WHERE transcript IN (SELECT value FROM json_each(?))";
        let keys = serde_json::to_string(keys)?;
        self.mending(|| self.writing(|| Ok(self.db.execute(sql, [&keys]).map(drop)?)))
    }

    /// What was seen of the file with this name, or else of all files.
    pub(crate) fn seen_files(&self, only: Option<&str>) -> Result<HashMap<String, Seen>> {
        self.seen_where(if only.is_some() { "WHERE name = ?" } else { "" }, only)
    }

    /// What was seen of the files below a folder.
    pub(crate) fn seen_below(&self, folder: &Path) -> Result<HashMap<String, Seen>> {
        let start = folder.join("");
        self.seen_where("WHERE name > ?1 AND name < ?1 || char(0x10FFFF)", Some(&start.to_string_lossy()))
    }

    fn seen_where(&self, condition: &str, value: Option<&str>) -> Result<HashMap<String, Seen>> {
        let seen = |row: &rusqlite::Row| {
            let (name, size, modified, transcript, project): (_, i64, _, _, Option<String>) =
                row.try_into()?;
            let passed_over = project.and_then(|text| serde_json::from_str(&text).ok());
            Ok((name, Seen { size: size as u64, modified, transcript, passed_over }))
        };
        let sql = format!("SELECT name, size, modified, transcript, passed_over FROM files {condition}");
        self.mending(|| {
            let mut query = self.db.prepare(&sql)?;
            Ok(query.query_map(rusqlite::params_from_iter(value), seen)?.collect::<Result<_, _>>()?)
        })
    }

    pub(crate) fn put_file(&self, name: &str, seen: &Seen) -> Result<()> {
        let passed_over = seen.passed_over.as_ref().map(serde_json::to_string).transpose()?;
        let mut insert = self.db.prepare_cached("REPLACE INTO files VALUES (?, ?, ?, ?, ?)")?;
        insert.execute(params![name, seen.size as i64, seen.modified, seen.transcript, passed_over])?;
        Ok(())
    }

    /// Adds a transcript, or joins it with what is already stored under its key. Returns false, and adds
    /// nothing, if it or its parent was forgotten.
    pub(crate) fn put(&self, new: &Packed, analyser: &dyn Analyser) -> Result<bool> {
        for key in [&new.key].into_iter().chain(&new.parent) {
            if forgotten::has(&self.db, key)? {
                return Ok(false);
            }
        }
        match Packed::read_with_prose(&self.db, &new.key)? {
            None => new.write(&self.db, analyser.id())?,
            Some(mut old) => {
                old.traces = traces::read(&self.db, &new.key)?;
                let mut digest = new.unpack()?;
                // A note that was changed no longer says what it did.
                if digest.summary.is_note && (!digest.prose.is_empty() || new.ended != old.ended) {
                    packed::delete(&self.db, &new.key)?;
                } else {
                    digest.absorb(old.unpack()?);
                }
                let findings = analyser.analyse(&digest, Some(&old.findings));
                Packed::new(&digest, findings)?.write(&self.db, analyser.id())?;
            }
        }
        Ok(true)
    }

    /// A small value that was stored under `name`.
    pub fn note<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let text = self.mending(|| database::note(&self.db, name))?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    /// The small values whose names open with `start`, each by the rest of its name.
    pub(crate) fn notes_under<T: DeserializeOwned>(&self, start: &str) -> Result<HashMap<String, T>> {
        let texts = self.mending(|| database::notes_under(&self.db, start))?;
        Ok(texts
            .into_iter()
            .filter_map(|(name, text)| Some((name, serde_json::from_str(&text).ok()?)))
            .collect())
    }

    /// Stores a small value, unless it is there already: a rerun should not touch the disk.
    pub fn put_note<T: Serialize + DeserializeOwned + Default + PartialEq>(
        &self,
        name: &str,
        value: &T,
    ) -> Result<()> {
        if self.note::<T>(name)? == *value {
            return Ok(());
        }
        let text = serde_json::to_string(value)?;
        self.mending(|| self.writing(|| database::set_note(&self.db, name, &text)))
    }
}
