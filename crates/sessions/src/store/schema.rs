//! The store's tables, and the files beside it.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, MAIN_DB};
use smem_base::database::{self, Unusable};
use smem_base::files::{create_private_file, remove_folder};
use smem_base::text::sha256_hex;

use crate::withheld::{self, Withheld};

pub(super) const FILE: &str = "evidence.db";
/// Holds every index and every result that is made from private text.
pub const SEARCH_FOLDER: &str = "search";
pub(super) const BOOKMARK_FOLDER: &str = "bookmarks";
pub(super) const FORMAT_VERSION: u64 = 4;
/// Every release has used this size, so a rescue need not trust a file's header.
pub(super) const PAGE_SIZE: usize = 16384;

const VERSION_1: &str = "
    -- What was seen of each file, to tell whether it changed. `passed_over` holds the project of
    -- one that was not stored.
    CREATE TABLE files (name TEXT PRIMARY KEY, size INTEGER NOT NULL, modified INTEGER NOT NULL,
                        transcript TEXT, passed_over TEXT) WITHOUT ROWID;
    -- Counts, kept for ever. `findings` is what `analyser` made of the detail.
    CREATE TABLE transcripts (key TEXT PRIMARY KEY, ended INTEGER NOT NULL, analyser TEXT NOT NULL,
                              summary TEXT NOT NULL, findings TEXT NOT NULL, tallies BLOB NOT NULL);
    -- Steps as zstd-compressed JSON. The size budget evicts the oldest.
    CREATE TABLE details (key TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
";

const VERSION_2: &str = "
    -- Messages as zstd-compressed JSON, kept for ever. `stamp` is a checksum of `data`.
    CREATE TABLE prose (key TEXT PRIMARY KEY, stamp INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE INDEX prose_stamps ON prose (key, stamp);
";

const VERSION_3: &str = "
    -- A second copy, so that prose still has its project when a page of `transcripts` is lost.
    ALTER TABLE prose ADD COLUMN summary TEXT NOT NULL DEFAULT '';
    UPDATE prose SET summary = transcripts.summary FROM transcripts WHERE transcripts.key = prose.key;
    DELETE FROM notes WHERE name = 'roots';
";

/// It also has the speakers `note` and `review`, which an earlier release would take for damage.
const VERSION_4: &str = "
    -- Hashes of what calls wrote and committed, as zstd-compressed JSON, kept for ever. `stamp` is a checksum
    -- of `data`. It comes last, since a rescue tells a row's table by the types of its columns.
    CREATE TABLE IF NOT EXISTS traces (key TEXT PRIMARY KEY, data BLOB NOT NULL, stamp INTEGER NOT NULL);
    CREATE INDEX IF NOT EXISTS trace_stamps ON traces (key, stamp);
";

/// Opens the file, and reads nothing of it yet.
pub(super) fn connect(path: &Path) -> Result<Connection> {
    create_private_file(path)?;
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(120))?;
    // Text that is deleted must not linger in free pages.
    db.pragma_update(None, "secure_delete", true)?;
    Ok(db)
}

/// The format's version, unless the header is damaged in a way that SQLite takes for a later format.
pub(super) fn version(db: &Connection) -> Result<u64> {
    let was_writable = !db.is_readonly(MAIN_DB)?;
    let version = database::version(db)?;
    // No format will need more than one byte for its number.
    if version > u8::MAX.into() || was_writable && db.is_readonly(MAIN_DB)? {
        return Err(Unusable.into());
    }
    Ok(version)
}

/// Version 2 did not note what `smem.prose` had kept out. It shows as a transcript with steps and no prose.
fn note_withheld_prose(db: &Connection) -> Result<()> {
    let batch = db.unchecked_transaction()?;
    let sql = "SELECT key, ended FROM transcripts WHERE key IN (SELECT key FROM details) AND key NOT IN (SELECT key FROM prose)";
    for row in db.prepare(sql)?.query_map([], |row| row.try_into())? {
        let (key, ended): (String, _) = row?;
        database::set_note(db, &withheld_note(&key), &serde_json::to_string(&Withheld::prose_until(ended))?)?;
    }
    Ok(batch.commit()?)
}

/// Brings the tables to this release's version, and refuses those of a later one.
pub(super) fn migrate(db: &mut Connection, path: &Path) -> Result<()> {
    match version(db)? {
        0 => {
            db.execute_batch(&format!("PRAGMA page_size = {PAGE_SIZE}; PRAGMA auto_vacuum = INCREMENTAL"))?
        }
        2 => {
            note_withheld_prose(db)?;
            // They hold text that today's rules for secrets have not seen.
            remove_folder(&path.with_file_name(BOOKMARK_FOLDER))?;
        }
        _ => {}
    }
    database::migrate(db, &[VERSION_1, VERSION_2, VERSION_3, VERSION_4])?;
    database::require(db, path, FORMAT_VERSION)
}

/// Stands for a name where the name itself should not be kept.
pub fn fingerprint(name: &str) -> String {
    sha256_hex(name)[..24].to_owned()
}

/// The name of the note on what the switches kept out of a transcript.
pub fn withheld_note(key: &str) -> String {
    format!("{}{}", withheld::NOTE, fingerprint(key))
}
