//! The list of forgotten transcripts, by their fingerprints.
//!
//! The store's notes have the list, and so does a plain file, which no damage to the store can reach. A second
//! file has those whose text may still be somewhere. Forgetting begins by writing it, and ends by removing it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;
use smem_base::database;
use smem_base::files::{TextFile, create_private_file, remove_file, write_atomically};

use super::packed;
use super::schema::fingerprint;

const DONE: &str = "forgotten";
const UNDER_WAY: &str = "forgetting";
pub(super) const NOTE: &str = "forgotten ";

fn read(path: &Path) -> Result<BTreeSet<String>> {
    Ok(TextFile::read_lossy(path)?.text.lines().map(str::to_owned).collect())
}

fn add(path: &Path, fingerprints: impl IntoIterator<Item = String>) -> Result<()> {
    let mut all = read(path)?;
    all.extend(fingerprints);
    create_private_file(path)?;
    write_atomically(path, all.into_iter().map(|line| line + "\n").collect::<String>().as_bytes())
}

pub(super) fn is_under_way(home: &Path) -> bool {
    home.join(UNDER_WAY).exists()
}

pub(super) fn begin(home: &Path, keys: &[String]) -> Result<()> {
    add(&home.join(UNDER_WAY), keys.iter().map(|key| fingerprint(key)))
}

/// Begins to forget what another store has forgotten, and this one has not.
pub(super) fn begin_like(db: &Connection, home: &Path, other: &Connection) -> Result<()> {
    let own = database::notes_under(db, NOTE)?;
    let mut theirs = Vec::from_iter(database::notes_under(other, NOTE)?.into_keys());
    theirs.retain(|listed| !own.contains_key(listed));
    if theirs.is_empty() { Ok(()) } else { add(&home.join(UNDER_WAY), theirs) }
}

/// Ends the forgetting of `cleared`. Another process may have added more since.
pub(super) fn end(home: &Path, cleared: &BTreeSet<String>) -> Result<()> {
    add(&home.join(DONE), cleared.iter().cloned())?;
    if is_under_way(home) && read(&home.join(UNDER_WAY))?.is_subset(cleared) {
        remove_file(&home.join(UNDER_WAY))?;
    }
    Ok(())
}

pub(super) fn has(db: &Connection, key: &str) -> Result<bool> {
    Ok(database::note(db, &format!("{NOTE}{}", fingerprint(key)))?.is_some())
}

/// Keeps a transcript and its subagents out, for one of which no text is stored.
pub(super) fn bar(db: &Connection, key: &str) -> Result<()> {
    database::set_note(db, &format!("{NOTE}{}", fingerprint(key)), "true")
}

/// Deletes the rows of every forgotten transcript. Returns the whole list.
pub(super) fn delete_rows(db: &Connection, home: &Path) -> Result<BTreeSet<String>> {
    for listed in read(&home.join(DONE))?.union(&read(&home.join(UNDER_WAY))?) {
        database::set_note(db, &format!("{NOTE}{listed}"), "true")?;
    }
    let all: BTreeSet<_> = database::notes_under(db, NOTE)?.into_keys().collect();
    let mut keys = db.prepare("SELECT key FROM transcripts")?;
    let keys: Vec<String> = keys.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for key in keys.iter().filter(|key| all.contains(&fingerprint(key))) {
        packed::delete(db, key)?;
        db.execute("DELETE FROM files WHERE transcript = ?", [key])?;
    }
    Ok(all)
}
