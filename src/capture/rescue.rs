//! Taking what is still whole out of a damaged evidence store. Its transcripts may be long gone.

use std::path::Path;

use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags};

use super::digest::{Detail, Summary};
use super::prose::Said;

fn is_whole(table: &str, row: &[Value]) -> bool {
    match (table, row) {
        (
            "transcripts",
            [
                Value::Text(_),
                Value::Integer(_),
                Value::Text(_),
                Value::Text(summary),
                Value::Text(findings),
                Value::Blob(_),
            ],
        ) => {
            serde_json::from_str::<Summary>(summary).is_ok()
                && serde_json::from_str::<serde::de::IgnoredAny>(findings).is_ok()
        }
        ("details", [Value::Text(_), Value::Blob(data)]) => {
            zstd::decode_all(&data[..]).is_ok_and(|json| serde_json::from_slice::<Detail>(&json).is_ok())
        }
        ("prose", [Value::Text(_), Value::Integer(_), Value::Blob(data)]) => {
            zstd::decode_all(&data[..]).is_ok_and(|json| serde_json::from_slice::<Vec<Said>>(&json).is_ok())
        }
        ("notes", [Value::Text(_), Value::Text(_)]) => true,
        _ => false,
    }
}

/// Copies the rows that `selection` gives, until one cannot be read.
fn copy(old: &Connection, new: &Connection, table: &str, selection: &str) -> rusqlite::Result<()> {
    let mut query = old.prepare(&format!("SELECT * FROM {table} {selection}"))?;
    let columns = query.column_count();
    let mut insert = new.prepare_cached(&format!(
        "INSERT OR IGNORE INTO {table} VALUES ({})",
        vec!["?"; columns].join(", ")
    ))?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let values = (0..columns).map(|column| row.get(column)).collect::<Result<Vec<Value>, _>>()?;
        if is_whole(table, &values) {
            insert.execute(rusqlite::params_from_iter(values))?;
        }
    }
    Ok(())
}

/// Fills a new store from a damaged one. The list of files that were read is left behind, so that
/// every transcript which still exists is read again.
pub(super) fn copy_whole_rows(damaged: &Path, new: &Connection) -> rusqlite::Result<()> {
    let old = Connection::open_with_flags(damaged, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let batch = new.unchecked_transaction()?;
    for (table, key) in
        [("notes", "name"), ("transcripts", "rowid"), ("details", "rowid"), ("prose", "rowid")]
    {
        // A scan ends at the first broken page, so each table is read from both ends.
        if copy(&old, new, table, &format!("ORDER BY {key}")).is_err() {
            drop(copy(&old, new, table, &format!("ORDER BY {key} DESC")));
        }
    }
    new.execute("DELETE FROM details WHERE key NOT IN (SELECT key FROM transcripts)", [])?;
    new.execute("DELETE FROM prose WHERE key NOT IN (SELECT key FROM transcripts)", [])?;
    batch.commit()
}
