//! What the search for credentials finds in transcripts that should have none.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use smem_base::redact::locate_secret;

fn gather(value: &Value, lines: &mut HashSet<String>) {
    match value {
        Value::String(text) => lines.extend(text.lines().map(|line| line.trim().to_owned())),
        Value::Array(items) => items.iter().for_each(|item| gather(item, lines)),
        Value::Object(fields) => fields.values().for_each(|field| gather(field, lines)),
        _ => {}
    }
}

/// Prints each distinct line with a find, for reading. Do not run it on transcripts with real secrets.
pub fn finds(home: &Path) -> Result<()> {
    let mut lines = HashSet::new();
    for entry in walkdir::WalkDir::new(home).follow_links(true) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|end| end == "jsonl") {
            let bytes = std::fs::read(path)?;
            let records =
                bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            records.for_each(|record| gather(&record, &mut lines));
        }
    }
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for line in &lines {
        if let Some((kind, at)) = locate_secret(line) {
            let around = line.floor_char_boundary(at.saturating_sub(40))..line.floor_char_boundary(at + 40);
            found.entry(kind).or_default().push(&line[around]);
        }
    }
    println!("\nFinds in {} of {} distinct lines", found.values().map(Vec::len).sum::<usize>(), lines.len());
    for (kind, mut places) in found {
        println!("  {:5} {kind}", places.len());
        places.sort_unstable();
        places.dedup();
        places.iter().for_each(|place| println!("          {place:?}"));
    }
    Ok(())
}
