//! The index that says which transcripts have a mark. It serves all projects, and holds no text.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write as _;

use anyhow::Result;
use rusqlite::{Connection, TransactionBehavior, params};
use smem_base::database::{self, Index, NOTES};
use smem_base::files::create_private_dir;
use smem_sessions::{Archive, Mark};

use crate::recall::index::PATIENCE;

const FILE: &str = "marks.db";
const FORMAT_VERSION: u64 = 1;
/// Full-text search is used for its inverted index, which takes rows in bulk far faster than a B-tree does.
const SCHEMA: &str = "
    CREATE TABLE transcripts (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, stamp INTEGER NOT NULL);
    CREATE VIRTUAL TABLE marks USING fts5(text, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii');
";
/// Well within the depth that FTS5 allows an expression.
const MARKS_IN_QUERY: usize = 128;

fn refresh(db: &mut Connection, archive: &Archive) -> Result<()> {
    let stamp = archive.traces_stamp()?;
    if database::note(db, "stamp")?.as_ref() == Some(&stamp) {
        return Ok(());
    }
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let indexed: HashSet<(String, i64)> = db
        .prepare("SELECT key, stamp FROM transcripts")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let present = HashSet::from_iter(archive.trace_stamps()?);
    for (key, _) in indexed.difference(&present) {
        db.execute("DELETE FROM marks WHERE rowid = (SELECT number FROM transcripts WHERE key = ?)", [key])?;
        db.execute("DELETE FROM transcripts WHERE key = ?", [key])?;
    }
    for (key, stamp) in present.difference(&indexed) {
        let mut words = String::new();
        for mark in archive.traces(key)?.iter().flat_map(|trace| &trace.marks) {
            write!(words, "{:x} ", mark.0)?;
        }
        db.prepare_cached("INSERT INTO transcripts VALUES (NULL, ?, ?)")?.execute(params![key, stamp])?;
        let row = params![db.last_insert_rowid(), words];
        db.prepare_cached("INSERT INTO marks (rowid, text) VALUES (?, ?)")?.execute(row)?;
    }
    database::set_note(&db, "stamp", &stamp)?;
    Ok(db.commit()?)
}

/// The keys of the transcripts that have any of these marks.
pub(super) fn having(archive: &Archive, marks: &[Mark]) -> Result<BTreeSet<String>> {
    let folder = archive.search_folder();
    let path = folder.join(FILE);
    let schema = format!("{SCHEMA}{NOTES}");
    let detached = create_private_dir(&folder).is_err();
    let index = Index { path: &path, schema: &schema, version: FORMAT_VERSION, patience: PATIENCE, detached };
    index.with(|mut db, _| {
        refresh(&mut db, archive)?;
        let mut query = db.prepare(
            "SELECT key FROM marks CROSS JOIN transcripts ON number = marks.rowid WHERE marks MATCH ?",
        )?;
        let mut keys = BTreeSet::new();
        for some in marks.chunks(MARKS_IN_QUERY) {
            let any = Vec::from_iter(some.iter().map(|mark| format!("{:x}", mark.0))).join(" OR ");
            for key in query.query_map([any], |row| row.get(0))? {
                keys.insert(key?);
            }
        }
        Ok(keys)
    })
}
