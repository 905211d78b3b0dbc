//! Capturing a transcript that is still growing, by reading only what it has gained.
//!
//! A bookmark keeps all that the recorder and the reader knew at the last complete line.

use std::io::{Read as _, Seek as _};
use std::path::Path;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::project::{Keeps, Locator, Origin};
use super::readers::{self, Found, Source};
use super::recorder::{Progress, Recorder};
use super::run::READER_REVISION;
use super::store::{Packed, Seen};
use super::{Analyser, Store};
use crate::agents::Agent;
use crate::base::text::sha256_hex;

/// A bookmark of another release may lack what its readers keep.
fn revision() -> String {
    format!("{} {READER_REVISION}", env!("CARGO_PKG_VERSION"))
}

const WINDOW: u64 = 1024;

#[derive(Serialize, Deserialize)]
struct Bookmark {
    revision: String,
    /// Of the bytes at the start and just before the offset, which a rewritten file would not have.
    landmark: String,
    /// Of the repository from which it was made.
    keeps: Keeps,
    progress: Progress,
}

fn landmark(path: &Path, offset: u64) -> std::io::Result<String> {
    let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    for start in [0, offset.saturating_sub(WINDOW)] {
        file.seek(std::io::SeekFrom::Start(start))?;
        file.by_ref().take(offset.min(WINDOW)).read_to_end(&mut bytes)?;
    }
    Ok(sha256_hex(bytes))
}

fn follow_one(
    store: &Store,
    source: &Source,
    keeps: Keeps,
    analyser: &dyn Analyser,
) -> Result<Option<String>> {
    let (locator, name) = (Locator::new(store.note("roots")?), source.name());
    let placer = |origin: &Origin| {
        let (project, own) = locator.locate(origin);
        (project, own.min(keeps))
    };
    let old = store.bookmark(&name).and_then(|json| serde_json::from_slice::<Bookmark>(&json).ok());
    let old = old.filter(|old| {
        old.revision == revision()
            && old.keeps == keeps
            && landmark(&source.path, old.progress.offset()).is_ok_and(|now| now == old.landmark)
    });
    if let Some(old) = old.as_ref().filter(|old| old.progress.offset() == source.size) {
        return Ok(Some(old.progress.key()));
    }
    let mut recorder = Recorder::resuming(source.agent, &source.stem(), &placer, old.map(|old| old.progress));
    readers::read(source, &mut recorder)?;
    let progress = recorder.progress_so_far();
    let (offset, (digest, is_wanted)) = (progress.offset(), recorder.into_digest());
    if digest.summary.started == 0 || !is_wanted {
        return Ok(None);
    }
    let (key, packed, batch) =
        (digest.summary.key(), Packed::new(&digest, analyser.analyse(&digest, None))?, store.begin()?);
    if store.has_forgotten(&packed)? {
        return Ok(None);
    }
    store.put(packed, analyser)?;
    // A last line that is not finished is left for the next capture.
    store.put_file(
        &name,
        &Seen { size: offset, modified: source.modified, transcript: Some(key.clone()), passed_over: None },
    )?;
    store.put_note("roots", &*locator.roots.lock().expect("no holder of the lock panics"))?;
    batch.commit()?;
    store.put_bookmark(
        &name,
        &serde_json::to_vec(&Bookmark {
            revision: revision(),
            keeps,
            landmark: landmark(&source.path, offset)?,
            progress,
        })?,
    )?;
    Ok(Some(key))
}

/// Captures one agent's JSON Lines transcript, and its subagents'. Returns its key, unless it is empty.
pub fn follow(
    store: &Store,
    agent: Agent,
    path: &Path,
    keeps: Keeps,
    analyser: &dyn Analyser,
) -> Result<Option<String>> {
    let mut found = Found::default();
    found.add_files(agent, &path.with_extension("").join("subagents"), 3, |name| name.ends_with(".jsonl"));
    found.add_files(agent, path, 0, |_| true);
    let last = found.sources.iter().try_fold(None, |_, source| {
        follow_one(store, source, keeps, analyser).with_context(|| source.name())
    });
    last.map_err(|error| store.explain(error))
}
