//! Adding one notebook to another. Nothing that somebody wrote is lost, and a second time changes nothing.

use std::path::Path;

use anyhow::Result;
use smem_base::error::file_error;
use smem_base::files::{TextFile, create_private_dir, entries, write_atomically};
use smem_base::text::sha256_hex;
use smem_lessons::curate::suggestions;
use smem_lessons::learn::{self, Progress};

use super::file::{SUMMARY_SECTIONS, SessionFile};
use super::index;
use super::topic::Topic;
use super::topic_file::TopicFile;
use crate::notebook::Notebook;

const INDEX: &str = "MEMORY.md";

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| file_error("read", path, &error))
}

/// What a person or an agent wrote in a session's file.
fn told(file: &SessionFile) -> Vec<(&'static str, Vec<String>)> {
    let written = SUMMARY_SECTIONS.into_iter().filter(|title| !file.is_ours(title));
    written.map(|title| (title, file.bullets(title))).collect()
}

/// Where both have a file of one name, the other's is kept beside it, under a name that its content gives.
fn add_file(from: &Path, to: &Path) -> Result<()> {
    let bytes = read(from)?;
    if !to.exists() {
        return write_atomically(to, &bytes);
    }
    if let (Ok(theirs), Ok(own)) = (SessionFile::load(from), SessionFile::load(to)) {
        let (theirs, own) = (told(&theirs), told(&own));
        // The rest of such a file is written again from the store.
        if theirs.iter().all(|section| own.contains(section)) {
            return Ok(());
        }
        if own.iter().all(|section| theirs.contains(section)) {
            return write_atomically(to, &bytes);
        }
    }
    let beside = to.with_added_extension(format!("backup-{}", &sha256_hex(&bytes)[..8]));
    if read(to)? == bytes || beside.exists() { Ok(()) } else { write_atomically(&beside, &bytes) }
}

fn add_files(from: &Path, to: &Path, is_done: &dyn Fn(&str) -> bool) -> Result<()> {
    create_private_dir(to)?;
    for entry in entries(from).filter(|entry| !is_done(&entry.file_name().to_string_lossy())) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            add_files(&entry.path(), &target, &|_| false)?;
        } else {
            add_file(&entry.path(), &target)?;
        }
    }
    Ok(())
}

/// It takes the lock of `to`, and only reads `from`.
pub fn merge(from: &Notebook, to: &Notebook) -> Result<()> {
    let progress = Progress::load(&from.folder)?;
    Progress::change(&to.folder, |own| {
        own.absorb(progress);
        Ok(())
    })?;
    let (mut suggested, known) = (suggestions::load(&from.folder)?, suggestions::load(&to.folder)?);
    suggested.retain(|new| known.iter().all(|old| old.key != new.key));
    if !suggested.is_empty() {
        suggestions::change(&to.folder, |all| {
            all.extend(suggested);
            Ok(())
        })?;
    }

    let _lock = to.lock()?;
    let mut done = vec![learn::FILE.to_owned(), suggestions::FILE.to_owned(), "search".to_owned()];
    // A file that is no text is carried over as it is, below.
    let text = |name: &str| TextFile::read(&from.folder.join(name)).ok().map(|file| file.unix_text());
    for topic in Topic::ALL {
        if let Some(text) = text(&topic.file_name()) {
            let mut own = TopicFile::open(to, *topic)?;
            own.absorb(&text);
            own.save()?;
            done.push(topic.file_name());
        }
    }
    if let Some(text) = text(INDEX) {
        index::take_over(to, &text)?;
        done.push(INDEX.to_owned());
    }
    add_files(&from.folder, &to.folder, &|name| done.iter().any(|one| one == name))?;
    index::refresh_or_warn(to).map(drop)
}
