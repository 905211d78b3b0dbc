//! One file that takes a person's private folder to another machine, and merging it there.
//!
//! It is a tar archive, compressed with zstd and laid out as a private folder is. So it is unpacked below the real one,
//! and read by the same code, which also migrates what an earlier release wrote. It never holds a key.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read as _;
use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::error::{fail, file_error, refuse_newer};
use smem_base::files::{Flush, create_private_dir, flush, remove_folder};
use smem_ledger::personal;
use smem_sessions::{Locator, Merged, SEARCH_FOLDER, Store, Summary};

use super::forget;
use super::notebook::{self, Notebook};
use super::sessions::{merging, sorting};

const FORMAT_VERSION: u64 = 1;
/// The first entry, by which such a file is known.
const MANIFEST: &str = "git-smem.json";
const CATALOG: &str = "personal.bundle";

/// What a file holds.
#[derive(serde::Serialize)]
pub struct Contents {
    pub sessions: usize,
    pub projects: BTreeSet<String>,
    pub has_personal_catalog: bool,
}

/// A folder for private text that is on its way. If a kill leaves it behind, the next transfer removes it, and so does
/// forgetting any session.
pub struct Scratch {
    folder: PathBuf,
    _lock: smem_base::files::Lock,
}

impl Scratch {
    fn new(smem_home: &Path) -> Result<Self> {
        let around = smem_home.join(SEARCH_FOLDER).join("transfer");
        create_private_dir(&around)?;
        let lock = smem_base::files::Lock::on(&around)?;
        let folder = around.join("files");
        remove_folder(&folder)?;
        create_private_dir(&folder)?;
        Ok(Self { folder, _lock: lock })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        drop(remove_folder(&self.folder));
    }
}

fn contents(store: &Store, folder: &Path) -> Result<Contents> {
    let sessions = store.summaries(|summary| summary.parent.is_none())?;
    Ok(Contents {
        sessions: sessions.len(),
        projects: sessions.into_iter().map(|summary| summary.project.name).collect(),
        has_personal_catalog: folder.join(CATALOG).exists(),
    })
}

fn pack(file: &File, scratch: &Path, smem_home: &Path) -> std::io::Result<()> {
    let mut encoder = zstd::Encoder::new(file, 3)?;
    encoder.include_checksum(true)?;
    let mut archive = tar::Builder::new(encoder);
    archive.append_path_with_name(scratch.join(MANIFEST), MANIFEST)?;
    for entry in smem_base::files::entries(scratch).filter(|entry| entry.file_name() != MANIFEST) {
        archive.append_path_with_name(entry.path(), entry.file_name())?;
    }
    for notebook in Notebook::all_in(smem_home) {
        let files = walkdir::WalkDir::new(&notebook.folder).follow_links(true).into_iter();
        for entry in files.filter_entry(|entry| entry.depth() != 1 || entry.file_name() != SEARCH_FOLDER) {
            let path = entry?.into_path();
            if let Some(name) = path.strip_prefix(smem_home).ok().filter(|_| path.is_file()) {
                archive.append_path_with_name(&path, name)?;
            }
        }
    }
    archive.into_inner()?.finish()?;
    flush(file, Flush::Fully)
}

/// Writes the file, which only its owner can read. It replaces no other kind of file.
pub fn export(path: &Path, environment: &Environment) -> Result<Contents> {
    if path.exists() && manifest(path).is_err() {
        let cause = format!("{} exists, and `git smem store export` did not write it", path.display());
        return Err(fail(cause, "name a new file, such as smem.tar.zst"));
    }
    let smem_home = environment.smem_home()?;
    forget::finish(environment)?;
    let locator = Locator::open(environment)?;
    sorting::sort_out(&locator, environment)?;
    let scratch = Scratch::new(&smem_home)?;
    let copy = Store::open(&smem_home)?.copy_to(&scratch.folder, &locator)?;
    personal::bundle(environment, &scratch.folder.join(CATALOG))?;
    let contents = contents(&copy, &scratch.folder)?;
    drop(copy);
    let write = || {
        std::fs::write(scratch.folder.join(MANIFEST), format!("{{\"schema_version\": {FORMAT_VERSION}}}\n"))?;
        let file =
            tempfile::NamedTempFile::with_prefix_in(".smem-", std::path::absolute(path)?.with_file_name(""))?;
        pack(file.as_file(), &scratch.folder, &smem_home)?;
        std::io::Result::Ok(file.persist(path).map(drop)?)
    };
    write().map_err(|error| file_error("write", path, &error))?;
    Ok(contents)
}

fn open(path: &Path) -> Result<tar::Archive<impl std::io::Read>> {
    let decoder = File::open(path).and_then(zstd::Decoder::new);
    Ok(tar::Archive::new(decoder.map_err(|error| file_error("read", path, &error))?))
}

fn manifest(path: &Path) -> Result<Vec<u8>> {
    let mut archive = open(path)?;
    let first = archive.entries().ok().and_then(|mut entries| entries.next()?.ok());
    let mut bytes = Vec::new();
    first
        .filter(|entry| *entry.path_bytes() == *MANIFEST.as_bytes())
        .and_then(|entry| entry.take(1 << 16).read_to_end(&mut bytes).ok())
        .ok_or_else(|| {
            fail(
                format!("{} is no file of `git smem store export`, or its start is damaged", path.display()),
                "run that command on your other machine, and give the file that it writes",
            )
        })?;
    Ok(bytes)
}

/// Takes only plain files, since a link could lead a later write anywhere.
fn unpack(mut archive: tar::Archive<impl std::io::Read>, folder: &Path) -> std::io::Result<()> {
    for entry in archive.entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            entry.unpack_in(folder)?;
        }
    }
    // The checksum comes last.
    std::io::copy(&mut archive.into_inner(), &mut std::io::sink()).map(drop)
}

/// Another machine's file, unpacked and found whole.
pub struct Unpacked {
    store: Store,
    scratch: Scratch,
    pub contents: Contents,
}

impl Unpacked {
    pub fn of(path: &Path, environment: &Environment) -> Result<Self> {
        refuse_newer(path.display(), &manifest(path)?, FORMAT_VERSION)?;
        forget::finish(environment)?;
        let scratch = Scratch::new(&environment.smem_home()?)?;
        unpack(open(path)?, &scratch.folder).map_err(|error| {
            fail(
                format!("cannot unpack {}: {error}", path.display()),
                "check that the disk has room, and copy the file again if it was cut short; nothing was changed",
            )
        })?;
        let store = Store::open(&scratch.folder)?;
        Ok(Self { contents: contents(&store, &scratch.folder)?, store, scratch })
    }

    /// The git bundle with the personal catalog, if it has one.
    pub fn catalog(&self) -> Option<PathBuf> {
        self.contents.has_personal_catalog.then(|| self.scratch.folder.join(CATALOG))
    }

    /// Takes what was forgotten here, and the prose that is switched off here, out of the file's notebooks.
    fn clear_notes(&self, own: &Store, locator: &Locator) -> Result<()> {
        let mut barred = Vec::new();
        for summary in self.store.summaries_with_notes(|_| true)? {
            if own.bars(&summary)? || locator.withholds_prose(&summary.project) {
                barred.push(summary.key());
            }
        }
        let notebooks = Notebook::all_in(&self.scratch.folder);
        forget::drop_suggestions_from(&barred, &self.store, notebooks.clone())?;
        let is_barred =
            |key: &str| barred.iter().any(|one| one == key) || own.has_forgotten(key).unwrap_or(true);
        notebooks.iter().try_for_each(|notebook| forget::clear(notebook, &is_barred))
    }

    /// Merges the store and the notes. Returns also how many stored transcripts went, as they were forgotten there.
    pub fn merge(self, environment: &Environment) -> Result<(Merged, usize)> {
        let smem_home = environment.smem_home()?;
        let (own, locator) = (Store::open(&smem_home)?, Locator::open(environment)?);
        sorting::sort_out(&locator, environment)?;
        self.clear_notes(&own, &locator)?;
        let merged = own.merge(&self.store, &locator)?;
        create_private_dir(&smem_home.join(notebook::FOLDER))?;
        for notebook in Notebook::all_in(&self.scratch.folder) {
            merging::merge(&notebook, &notebook.counterpart(environment)?)?;
        }
        sorting::unsort(&smem_home);
        sorting::sort_out(&locator, environment)?;

        let is_barred = |summary: &Summary| self.store.bars(summary).unwrap_or(false);
        let doomed = Vec::from_iter(own.summaries_with_notes(is_barred)?.iter().map(Summary::key));
        if !doomed.is_empty() {
            forget::drop_suggestions_from(&doomed, &own, Notebook::all(environment)?)?;
            own.begin_forgetting(&doomed)?;
        }
        own.begin_forgetting_like(&self.store)?;
        // Forgetting removes the scratch folder too.
        drop(self);
        forget::finish(environment)?;
        Ok((merged, doomed.len()))
    }
}
