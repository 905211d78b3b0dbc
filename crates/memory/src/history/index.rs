//! The index that says which stretches of prose are worth reading for a question. It holds no text.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;
use rusqlite::{Connection, TransactionBehavior, params};
use smem_base::database::{self, Index, NOTES};
use smem_base::files::create_private_dir;
use smem_base::text::file_name;
use smem_base::time::Millis;
use smem_sessions::{Archive, Summary, Talk};

use crate::recall::index::PATIENCE;
use crate::terms;

const FORMAT_VERSION: u64 = 2;
const SCHEMA: &str = "
    CREATE TABLE transcripts (key TEXT PRIMARY KEY, stamp INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE stretches (number INTEGER PRIMARY KEY, key TEXT NOT NULL, first INTEGER NOT NULL, after INTEGER NOT NULL,
                            began INTEGER NOT NULL, ended INTEGER NOT NULL, bytes INTEGER NOT NULL);
    CREATE INDEX stretches_key ON stretches (key);
    CREATE VIRTUAL TABLE words USING fts5(text, content = '', contentless_delete = 1,
                                          tokenize = 'porter unicode61 remove_diacritics 2');
";
/// About this many bytes of messages are one row. Few rows keep a search quick.
const STRETCH: usize = 32 << 10;
/// The best stretches are read until they have this many bytes, which is most projects' whole history.
const MAX_READ: i64 = 1536 << 10;
const MAX_STRETCHES: usize = 400;

/// Some of a transcript's messages.
pub(crate) struct Stretch {
    pub key: String,
    pub messages: Range<usize>,
}

/// The index of one project, or of all.
pub(crate) struct ProseIndex<'a> {
    pub archive: &'a Archive,
    pub name: String,
    pub takes: &'a dyn Fn(&Summary) -> bool,
    /// Changes whenever `takes` may answer otherwise.
    pub revision: &'a str,
}

/// A stretch as it is indexed.
struct Row {
    messages: Range<usize>,
    began: Millis,
    ended: Millis,
    /// With the names of the files that it edited.
    words: String,
}

fn rows(talk: &Talk) -> Result<Vec<Row>> {
    let mut rows = Vec::<Row>::new();
    for (at, said) in super::conversation(talk)?.iter().enumerate() {
        if rows.last().is_none_or(|row| row.words.len() >= STRETCH) {
            rows.push(Row { messages: at..at, began: said.at, ended: said.at, words: String::new() });
        }
        let row = rows.last_mut().expect("one was just added");
        row.messages.end = at + 1;
        row.ended = said.at;
        let edited = said.edited.iter().map(|path| file_name(path));
        row.words.extend(edited.chain([&*said.text]).map(terms::indexed));
    }
    Ok(rows)
}

impl ProseIndex<'_> {
    fn refresh(&self, db: &mut Connection) -> Result<()> {
        let stamp = format!("{} {}", self.archive.stamp()?, self.revision);
        if database::note(db, "stamp")?.as_ref() == Some(&stamp) {
            return Ok(());
        }
        let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let indexed: HashSet<(String, i64)> = db
            .prepare("SELECT * FROM transcripts")?
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        let present = HashSet::from_iter(self.archive.stamps(self.takes)?);
        let mut due = Vec::from_iter(present.difference(&indexed));
        due.sort();
        for (key, _) in indexed.difference(&present) {
            db.execute(
                "DELETE FROM words WHERE rowid IN (SELECT number FROM stretches WHERE key = ?)",
                [key],
            )?;
            db.execute("DELETE FROM stretches WHERE key = ?", [key])?;
            db.execute("DELETE FROM transcripts WHERE key = ?", [key])?;
        }
        for batch in due.chunks(64) {
            let mut talks = Vec::new();
            for (key, stamp) in batch {
                db.prepare_cached("INSERT INTO transcripts VALUES (?, ?)")?.execute(params![key, stamp])?;
                talks.extend(self.archive.talk(key)?.map(|talk| (key, talk)));
            }
            let read: Vec<_> = talks.par_iter().map(|(_, talk)| rows(talk)).collect::<Result<_>>()?;
            for ((key, _), rows) in talks.iter().zip(read) {
                for Row { messages: range, began, ended, words } in rows {
                    let row =
                        params![key, range.start as i64, range.end as i64, began, ended, words.len() as i64];
                    db.prepare_cached("INSERT INTO stretches VALUES (NULL, ?, ?, ?, ?, ?, ?)")?
                        .execute(row)?;
                    let row = params![db.last_insert_rowid(), words];
                    db.prepare_cached("INSERT INTO words (rowid, text) VALUES (?, ?)")?.execute(row)?;
                }
            }
        }
        database::set_note(&db, "stamp", &stamp)?;
        Ok(db.commit()?)
    }

    /// The stretches that fit an FTS5 query best, among those that reach into a span of time.
    pub(crate) fn best(&self, query: &str, from: Millis, to: Millis) -> Result<Vec<Stretch>> {
        let folder = self.archive.search_folder();
        let path = folder.join(format!("{}.db", self.name));
        let schema = format!("{SCHEMA}{NOTES}");
        let detached = create_private_dir(&folder).is_err();
        let index =
            Index { path: &path, schema: &schema, version: FORMAT_VERSION, patience: PATIENCE, detached };
        index.with(|mut db, _| {
            self.refresh(&mut db)?;
            let mut query_best = db.prepare(
                "SELECT key, first, after, bytes FROM words CROSS JOIN stretches ON number = words.rowid
                 WHERE words MATCH ? AND ended >= ? AND began <= ? ORDER BY bm25(words), ended DESC LIMIT ?",
            )?;
            let mut best = Vec::new();
            let mut read = 0;
            for row in
                query_best.query_map(params![query, from, to, MAX_STRETCHES as i64], |row| row.try_into())?
            {
                let (key, first, after, bytes): (_, u32, u32, i64) = row?;
                best.push(Stretch { key, messages: first as usize..after as usize });
                read += bytes;
                if read > MAX_READ {
                    break;
                }
            }
            Ok(best)
        })
    }
}
