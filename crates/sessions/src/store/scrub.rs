//! Holding what is already stored to this release's rules for secrets.

use anyhow::{Context as _, Result};
use rayon::prelude::*;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smem_base::database::{self, Unusable};
use smem_base::redact::remove_secrets;

use super::packed::{Packed, compressed, unpacked};

/// Raise this when the rules find more.
const REVISION: u32 = 1;
const NOTE: &str = "scrubbed";
const BATCH: u32 = 256;

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    revision: u32,
    /// The last key that was done, while there are more.
    up_to: Option<String>,
}

fn progress(db: &Connection) -> Result<Progress> {
    let stored = database::note(db, NOTE)?.and_then(|text| serde_json::from_str::<Progress>(&text).ok());
    let unstarted = Progress { revision: REVISION, up_to: Some(String::new()) };
    Ok(stored.filter(|stored| stored.revision >= REVISION).unwrap_or(unstarted))
}

pub(super) fn is_due(db: &Connection) -> Result<bool> {
    Ok(progress(db)?.up_to.is_some())
}

pub(super) fn start_again(db: &Connection) -> Result<()> {
    db.execute("DELETE FROM notes WHERE name = ?", [NOTE])?;
    Ok(())
}

/// Returns whether any text in it had a secret.
fn clean(value: &mut Value) -> bool {
    let clean_all =
        |values: &mut dyn Iterator<Item = &mut Value>| values.map(clean).fold(false, |a, b| a | b);
    match value {
        Value::String(text) => {
            let cleaned = remove_secrets(text).into_owned();
            std::mem::replace(text, cleaned) != *text
        }
        Value::Array(items) => clean_all(&mut items.iter_mut()),
        Value::Object(fields) => clean_all(&mut fields.values_mut()),
        _ => false,
    }
}

/// `None` if it had no secret.
fn cleaned(mut packed: Packed) -> Result<Option<Packed>> {
    let mut findings: Value = serde_json::from_str(&packed.findings).context(Unusable)?;
    let mut changed = clean(&mut findings);
    packed.findings = findings.to_string();
    for column in [&mut packed.detail, &mut packed.prose] {
        let mut value: Value = unpacked(column)?;
        if clean(&mut value) {
            *column = compressed(&value)?;
            changed = true;
        }
    }
    Ok(changed.then_some(packed))
}

/// Cleans what is left to clean, in transactions that each note how far they came. Needs the store's lock.
pub(super) fn run(db: &Connection) -> Result<()> {
    while let Some(after) = progress(db)?.up_to {
        let batch = db.unchecked_transaction()?;
        let mut query = db.prepare("SELECT key FROM transcripts WHERE key > ? ORDER BY key LIMIT ?")?;
        let mut keys: Vec<String> =
            query.query_map((after, BATCH), |row| row.get(0))?.collect::<Result<_, _>>()?;
        let mut stored = Vec::new();
        for key in &keys {
            stored.extend(Packed::read_with_prose(db, key)?);
        }
        let changed: Vec<_> = stored.into_par_iter().map(cleaned).collect::<Result<_>>()?;
        for packed in changed.into_iter().flatten() {
            packed.write(db, "")?;
        }
        let progress = Progress { revision: REVISION, up_to: keys.pop() };
        database::set_note(db, NOTE, &serde_json::to_string(&progress)?)?;
        batch.commit()?;
    }
    Ok(())
}
