//! Capturing a transcript that is still growing, by reading only what it has gained.
//!
//! A bookmark keeps all that the recorder and the reader knew at the last complete line.

use std::io::{Read as _, Seek as _};
use std::path::Path;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::text::sha256_hex;
use smem_base::time::Millis;

use super::intake::Intake;
use super::locator::Locator;
use super::memory_notes::MemoryNotes;
use super::project::Origin;
use super::readers::{self, Found, Source};
use super::recorder::{Progress, Recorder, Visit};
use super::run::READER_REVISION;
use super::store::{Seen, withheld_note};
use super::withheld::Remains;
use super::{Analyser, Scope, Store};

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
    progress: Progress,
}

fn landmark(path: &Path, offset: u64) -> std::io::Result<String> {
    let mut file = std::fs::File::open(path)?;
    let mut bytes = Vec::new();
    for start in [0, offset.saturating_sub(WINDOW)] {
        file.seek(std::io::SeekFrom::Start(start))?;
        file.by_ref().take(offset.min(WINDOW)).read_to_end(&mut bytes)?;
    }
    Ok(sha256_hex(bytes))
}

fn progress_in(store: &Store, source: &Source) -> Option<Progress> {
    let bookmark: Bookmark = serde_json::from_slice(&store.bookmark(&source.name())?).ok()?;
    let is_same_file = landmark(&source.path, bookmark.progress.offset()).ok()? == bookmark.landmark;
    (bookmark.revision == revision() && is_same_file).then_some(bookmark.progress)
}

fn follow_one(
    store: &Store,
    source: &Source,
    folder: &Path,
    locator: &Locator,
    analyser: &dyn Analyser,
) -> Result<Option<String>> {
    let name = source.name();
    let seen = store.seen_files(Some(&name))?.remove(&name);
    if let Some(seen) = seen.as_ref().filter(|seen| seen.is_up_to_date(source) && seen.passed_over.is_none())
    {
        return Ok(seen.transcript.clone());
    }
    let settled = seen.as_ref().and_then(Seen::settled_project);
    let placer =
        |origin: &Origin| (settled.clone().unwrap_or_else(|| locator.place(origin, source.written())), true);
    let mut recorder = Recorder::resuming(source.agent, &source.stem(), &placer, progress_in(store, source));
    readers::read(source, &mut recorder)?;
    if let Some(key) = recorder.own_reading() {
        return store.keep_out(&key).map(|()| None);
    }
    let mut progress = recorder.progress_so_far();
    let mut visits = recorder.visits();
    let (digest, _) = recorder.into_digest();
    if digest.summary.started == 0 {
        return Ok(None);
    }
    // The session is in `folder` now. If its transcript does not say since when, it may have been there all along.
    if visits.iter().all(|visit| !Path::new(&visit.folder).starts_with(folder)) {
        visits.push(Visit { folder: folder.to_string_lossy().into_owned(), at: Millis::MIN });
    }
    let withheld = store.note(&withheld_note(&digest.summary.key()))?;
    let intake = Intake::of(digest, &visits, source, withheld, locator, analyser)?;
    // A last line that is not finished is left for the next capture.
    let offset = progress.offset();
    if intake.remains == Remains::Calls {
        progress.drop_words();
    }
    let bookmark = Bookmark { revision: revision(), landmark: landmark(&source.path, offset)?, progress };
    store.writing(|| {
        let is_stored = intake.write(store, source, offset, analyser)?;
        // A bookmark holds the transcript's text, so one that is partly withheld is read again instead.
        if is_stored && offset > 0 && matches!(intake.remains, Remains::Everything | Remains::Calls) {
            store.put_bookmark(&name, &bookmark)?;
        }
        Ok(is_stored.then(|| intake.key.clone()))
    })
}

/// Captures one agent's JSON Lines transcript, its subagents' and the notes beside it. `folder` is the top of the working tree that the
/// agent is in. Returns the transcript's key, if any of it is stored.
pub fn follow(
    store: &Store,
    agent: Agent,
    path: &Path,
    folder: &Path,
    locator: &Locator,
    analyser: &dyn Analyser,
) -> Result<Option<String>> {
    let mut found = Found::default();
    found.add_files(agent, &path.with_extension("").join("subagents"), 3, |name| name.ends_with(".jsonl"));
    found.add_files(agent, path, 0, |_| true);
    let mut last = None;
    for source in &found.sources {
        last = store.mending(|| {
            follow_one(store, source, folder, locator, analyser).with_context(|| source.name())
        })?;
    }
    let summary = last.as_ref().map(|key| store.summary(key)).transpose()?.flatten();
    if let Some(summary) = summary.filter(|_| agent == Agent::Claude) {
        let notes = MemoryNotes { store, scope: &Scope::default(), locator, analyser };
        store.mending(|| notes.capture_beside(path, &summary.project))?;
    }
    Ok(last)
}
