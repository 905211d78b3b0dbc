//! SQLite files that only index what git and plain files hold, and so can always be made again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension as _, TransactionBehavior};

use crate::error::{fail, newer_format};

fn code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

/// Whether the file itself is broken.
pub(crate) fn is_damage(error: &anyhow::Error) -> bool {
    matches!(code(error), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
        || error.is::<Unusable>()
}

/// An index that an earlier release wrote, or that something else changed.
#[derive(Debug, thiserror::Error)]
#[error("the database is out of date or damaged")]
pub struct Unusable;

/// Whether the file is broken, or may hold what we did not write.
pub fn suggests_damage(error: &anyhow::Error) -> bool {
    let is_odd = error.is::<rusqlite::Error>()
        && matches!(code(error), None | Some(ErrorCode::Unknown | ErrorCode::ConstraintViolation));
    is_damage(error) || is_odd || error.is::<serde_json::Error>()
}

pub fn version(db: &Connection) -> Result<u64> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?.into())
}

/// Runs the steps that a database has not had. Each raises its version by one.
pub fn migrate(db: &mut Connection, steps: &[&str]) -> Result<()> {
    if version(db)? < steps.len() as u64 {
        let setup = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have been quicker.
        for (done, step) in steps.iter().enumerate().skip(version(&setup)? as usize) {
            setup.execute_batch(&format!("{step} PRAGMA user_version = {}", done + 1))?;
        }
        setup.commit()?;
    }
    Ok(())
}

/// Gives an empty database its tables, and refuses one of a later release.
pub fn prepare(db: &mut Connection, path: &Path, schema: &str, wanted: u64) -> Result<()> {
    if version(db)? == 0 {
        let setup = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have been quicker.
        if version(&setup)? == 0 {
            setup.execute_batch(&format!("{schema} PRAGMA user_version = {wanted}"))?;
        }
        setup.commit()?;
    }
    require(db, path, wanted)
}

/// Refuses a database of another version.
pub fn require(db: &Connection, path: &Path, wanted: u64) -> Result<()> {
    match version(db)? {
        found if found > wanted => Err(newer_format(path.display(), found, wanted)),
        found if found < wanted => Err(Unusable.into()),
        _ => Ok(()),
    }
}

/// Opens a database that holds more than an index. A damaged one is moved, never deleted, and the
/// place that it went to is returned too.
pub fn open_or_set_aside(
    path: &Path,
    connect: impl Fn(&Path) -> Result<Connection>,
) -> Result<(Connection, Option<PathBuf>)> {
    match connect(path) {
        Err(error) if is_damage(&error) => {
            let free = crate::files::set_aside(path, "damaged")?;
            Ok((connect(path)?, Some(free)))
        }
        opened => Ok((opened?, None)),
    }
}

/// Fails if SQLite finds any page broken. It reads the whole file.
pub fn check(db: &Connection) -> Result<()> {
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(Unusable.into()) }
}

/// The schema of the table that [`note`] and [`set_note`] use.
pub const NOTES: &str = "CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;";

pub fn note(db: &Connection, name: &str) -> Result<Option<String>> {
    Ok(db
        .prepare_cached("SELECT value FROM notes WHERE name = ?")?
        .query_row([name], |row| row.get(0))
        .optional()?)
}

/// The notes whose names open with `start`, each by the rest of its name.
pub fn notes_under(db: &Connection, start: &str) -> Result<HashMap<String, String>> {
    let sql = "SELECT substr(name, length(?1) + 1), value FROM notes WHERE substr(name, 1, length(?1)) = ?1";
    Ok(db.prepare(sql)?.query_map([start], |row| row.try_into())?.collect::<Result<_, _>>()?)
}

pub fn set_note(db: &Connection, name: &str, value: &str) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO notes VALUES (?, ?)")?.execute([name, value])?;
    Ok(())
}

pub struct Index<'a> {
    pub path: &'a Path,
    pub schema: &'a str,
    pub version: u64,
    /// How long to wait for another process that is writing.
    pub patience: Duration,
    /// Work on a copy in memory, and leave the file as it is.
    pub detached: bool,
}

impl Index<'_> {
    fn open(&self, afresh: bool) -> Result<Connection> {
        // SQLite is asked, since closing a handle of our own would drop this process's locks on the file.
        let is_ready = !self.detached
            && self.path.parent().is_some_and(|folder| std::fs::create_dir_all(folder).is_ok());
        let stored = is_ready.then(|| Connection::open(self.path).ok()).flatten();
        let stored = stored.filter(|db| db.is_readonly(rusqlite::MAIN_DB).is_ok_and(|read_only| !read_only));
        let is_writable = stored.is_some();
        let mut db = stored.map_or_else(Connection::open_in_memory, Ok)?;
        db.busy_timeout(self.patience)?;
        if !is_writable && !afresh && self.path.exists() {
            let stored = Connection::open_with_flags(self.path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            stored.busy_timeout(self.patience)?;
            version(&stored)?;
            rusqlite::backup::Backup::new(&stored, &mut db)?.step(-1)?;
        }
        // The journal survives a kill. After a power cut the file may be broken, and is made again.
        db.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE")?;
        prepare(&mut db, self.path, self.schema, self.version)?;
        Ok(db)
    }

    /// Runs `work` on the index, or on a copy in memory where the repository is read-only. If the
    /// index turns out to be unusable, `work` runs again on an empty one and is told so.
    pub fn with<T>(&self, mut work: impl FnMut(Connection, bool) -> Result<T>) -> Result<T> {
        let result = self.open(false).and_then(|db| work(db, false)).or_else(|error| {
            if !suggests_damage(&error) {
                return Err(error);
            }
            for ending in ["", "-journal"].into_iter().filter(|_| !self.detached) {
                drop(std::fs::remove_file(format!("{}{ending}", self.path.display())));
            }
            work(self.open(true)?, true)
        });
        result.map_err(|error| match code(&error) {
            Some(ErrorCode::DatabaseBusy) => fail(
                format!("another process is writing {}", self.path.display()),
                "run the command again when it has ended",
            ),
            Some(_) => fail(
                format!("cannot use {}: {error}", self.path.display()),
                "check that the disk has room; the file is only an index, and may be deleted",
            ),
            None => error,
        })
    }
}
