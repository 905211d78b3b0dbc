//! Mending a damaged store. Its transcripts may be long gone, so nothing that can be read may be lost.
//!
//! The file is copied aside, emptied, and filled again from the copy. The transaction that fills it also notes
//! that the copy was taken in, and whoever opens the store takes in every copy that has no such note. So a rescue
//! that stops at any point goes on with the next command. Whatever writes here needs the store's lock.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::types::Value::{self, Blob, Integer, Text};
use rusqlite::{Connection, params};
use serde::de::IgnoredAny;
use smem_base::database;
use smem_base::error::file_error;
use smem_base::files::{Flush, flush};
use smem_base::files::{entries, free_name};
use smem_base::text::file_name;

use super::packed::{self, Packed, compressed, unpacked};
use super::schema::{self, FILE};
use super::{forgotten, pages, scrub, traces};
use crate::digest::{Detail, Digest, Summary};
use crate::prose::{self, Said};
use crate::withheld;

/// Opens the name of the note that a copy was taken in. Its value says whether a person was told.
pub(super) const TAKEN_IN: &str = "rescued ";
/// Where a copy is written before it gets its name.
pub(super) const COPYING: &str = "copying";
/// The notes that say what a person asked for. The others only save time.
const LASTING_NOTES: [&str; 2] = [forgotten::NOTE, withheld::NOTE];

/// A row that is whole. Its columns tell which table it is of.
enum Row {
    Transcript(Packed),
    Detail { key: String, data: Vec<u8> },
    Prose { key: String, data: Vec<u8>, summary: String },
    Traces { key: String, data: Vec<u8> },
    Note { name: String, value: String },
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

impl Row {
    fn of(columns: Vec<Value>) -> Option<Self> {
        match &columns[..] {
            [Text(key), Integer(ended), Text(_), Text(summary), Text(findings), Blob(tallies)] => {
                serde_json::from_str::<Summary>(summary).ok()?;
                is_json(findings).then(|| {
                    Self::Transcript(Packed {
                        key: key.clone(),
                        ended: *ended,
                        summary: summary.clone(),
                        findings: findings.clone(),
                        tallies: tallies.clone(),
                        ..Packed::default()
                    })
                })
            }
            [Text(key), Blob(data)] => {
                unpacked::<Detail>(data).ok()?;
                Some(Self::Detail { key: key.clone(), data: data.clone() })
            }
            [Text(key), Integer(stamp), Blob(data), more @ ..] => {
                let summary = if let [Text(summary)] = more { summary.clone() } else { String::new() };
                let is_whole = *stamp == i64::from(crc32fast::hash(data));
                is_whole.then(|| Self::Prose { key: key.clone(), data: data.clone(), summary })
            }
            [Text(key), Blob(data), Integer(stamp)] => {
                let is_whole = *stamp == i64::from(crc32fast::hash(data));
                is_whole.then(|| Self::Traces { key: key.clone(), data: data.clone() })
            }
            [Text(name), Text(value)] => {
                is_json(value).then(|| Self::Note { name: name.clone(), value: value.clone() })
            }
            _ => None,
        }
    }

    /// A free page or an earlier copy may hold an older form of a row, so the fuller one wins.
    fn merge_into(self, db: &Connection) -> Result<()> {
        match self {
            Self::Transcript(row) => {
                let sql = "SELECT EXISTS (SELECT 1 FROM transcripts WHERE key = ? AND ended >= ?)";
                if !db.prepare_cached(sql)?.query_row(params![row.key, row.ended], |row| row.get(0))? {
                    row.write(db, "")?;
                }
            }
            Self::Detail { key, data } => {
                let sql = "INSERT INTO details VALUES (?, ?) ON CONFLICT DO UPDATE SET data = excluded.data
                           WHERE length(excluded.data) > length(data)";
                db.prepare_cached(sql)?.execute(params![key, data])?;
            }
            Self::Prose { key, data, summary } => {
                let known = packed::prose(db, &key)?;
                if known.is_empty() {
                    packed::put_prose(db, &key, &data, &summary)?;
                } else if known != data {
                    let mut messages = unpacked(&known)?;
                    prose::absorb(&mut messages, unpacked(&data)?);
                    packed::put_prose(db, &key, &compressed(&messages)?, &summary)?;
                }
            }
            Self::Traces { key, data } => traces::merge(db, &key, &data)?,
            Self::Note { name, value } => {
                if LASTING_NOTES.iter().any(|start| name.starts_with(start)) {
                    db.prepare_cached("INSERT OR IGNORE INTO notes VALUES (?, ?)")?.execute([name, value])?;
                }
            }
        }
        Ok(())
    }
}

/// The summary of a transcript that has lost both copies of its own. Nothing tells its project.
fn summary_from(key: &str, messages: &[Said], detail: &Detail) -> Option<Summary> {
    let (flavor, id) = key.split_once(':')?;
    let times = || messages.iter().map(|said| said.at).chain(detail.steps.iter().map(|step| step.at));
    Some(Summary {
        flavor: flavor.parse().ok()?,
        id: id.to_owned(),
        parent: id.split_once('/').map(|(parent, _)| parent.to_owned()),
        started: times().min()?,
        ended: times().max()?,
        ..Summary::default()
    })
}

/// Gives a row in `transcripts` to the prose and the details that have lost theirs.
fn adopt_orphans(db: &Connection) -> Result<()> {
    let mut query = db.prepare(
        "SELECT key, ifnull(summary, ''), ifnull(prose.data, x''), ifnull(details.data, x'')
         FROM prose FULL JOIN details USING (key) WHERE key NOT IN (SELECT key FROM transcripts)",
    )?;
    let mut summaries = Vec::new();
    for row in query.query_map([], |row| row.try_into())? {
        let (key, summary, prose, detail): (String, String, Vec<u8>, Vec<u8>) = row?;
        let copy = serde_json::from_str::<Summary>(&summary).ok().filter(|copy| copy.key() == key);
        summaries.extend(copy.or(summary_from(&key, &unpacked::<Vec<Said>>(&prose)?, &unpacked(&detail)?)));
    }
    for summary in summaries {
        let counts = Packed::new(&Digest { summary, ..Digest::default() }, "{}".to_owned())?;
        Packed { detail: Vec::new(), ..counts }.write(db, "")?;
    }
    Ok(db.execute_batch(
        "DELETE FROM details WHERE key NOT IN (SELECT key FROM transcripts);
         DELETE FROM prose WHERE key NOT IN (SELECT key FROM transcripts);
         DELETE FROM traces WHERE key NOT IN (SELECT key FROM transcripts);
         UPDATE prose SET summary = transcripts.summary FROM transcripts
         WHERE transcripts.key = prose.key AND transcripts.summary != prose.summary",
    )?)
}

/// The damaged stores that are kept in `smem_home`.
pub fn set_aside(smem_home: &Path) -> Vec<PathBuf> {
    let start = format!("{FILE}.damaged-");
    let copies = entries(smem_home).filter(|entry| entry.file_name().to_string_lossy().starts_with(&start));
    let mut paths: Vec<_> = copies.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(super) fn note_name(copy: &Path) -> String {
    format!("{TAKEN_IN}{}", file_name(&copy.to_string_lossy()))
}

/// The copies that the store has not taken in.
pub(super) fn waiting(db: &Connection, smem_home: &Path) -> Result<Vec<PathBuf>> {
    let mut waiting = Vec::new();
    for copy in set_aside(smem_home) {
        if database::note(db, &note_name(&copy))?.is_none() {
            waiting.push(copy);
        }
    }
    Ok(waiting)
}

/// Adds all that can be read of some files, but for what was forgotten.
pub(super) fn take_in(db: &Connection, smem_home: &Path, copies: &[PathBuf]) -> Result<()> {
    if copies.is_empty() {
        return Ok(());
    }
    let batch = db.unchecked_transaction()?;
    for copy in copies {
        pages::for_each_row(copy, |columns| Row::of(columns).map_or(Ok(()), |row| row.merge_into(db)))?;
        database::set_note(db, &note_name(copy), "false")?;
    }
    adopt_orphans(db)?;
    forgotten::delete_rows(db, smem_home)?;
    scrub::start_again(db)?;
    Ok(batch.commit()?)
}

/// Whether every page and every row is whole. It reads the whole file.
pub(super) fn is_sound(db: &Connection) -> Result<bool> {
    let verdict: String = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Ok(false);
    }
    let files = "SELECT name, size, modified, transcript, passed_over FROM files";
    for row in db.prepare(files)?.query_map([], |row| row.try_into())? {
        let _: (String, i64, i64, Option<String>, Option<String>) = row?;
    }
    for selection in [
        "key, ended, analyser, summary, findings, tallies FROM transcripts",
        "key, data FROM details",
        "key, stamp, data, summary FROM prose",
        "key, data, stamp FROM traces",
        "name, value FROM notes",
    ] {
        let mut query = db.prepare(&format!("SELECT {selection}"))?;
        let width = query.column_count();
        for columns in query.query_map([], |row| (0..width).map(|at| row.get(at)).collect())? {
            if Row::of(columns?).is_none() {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Copies the store aside, and empties it. The file stays in place, since other processes have it open.
pub(super) fn empty_after_copying(smem_home: &Path) -> Result<()> {
    let path = smem_home.join(FILE);
    let unnamed = smem_home.join(COPYING);
    let copy = free_name(&path, "damaged");
    let keep = || {
        std::fs::copy(&path, &unnamed)?;
        flush(&File::options().write(true).open(&unnamed)?, Flush::Fully)?;
        std::fs::rename(&unnamed, &copy)?;
        if cfg!(unix) {
            flush(&File::open(smem_home)?, Flush::Fully)?;
        }
        Ok(())
    };
    keep().map_err(|error| {
        drop(std::fs::remove_file(&unnamed));
        file_error("copy the damaged evidence store to", &copy, &error)
    })?;
    File::create(&path).map(drop).map_err(|error| file_error("empty", &path, &error))
}

/// A store in memory with all that can be read, for where the real one cannot be mended.
pub(super) fn in_memory(smem_home: &Path) -> Result<Connection> {
    let path = smem_home.join(FILE);
    let mut db = Connection::open_in_memory()?;
    schema::migrate(&mut db, &path)?;
    take_in(&db, smem_home, &[vec![path], set_aside(smem_home)].concat())?;
    Ok(db)
}
