//! One file's change, and the receipt that lets `uninstall` give back its very bytes.
//!
//! Taking our part out leaves almost the original. The receipt holds only that small difference,
//! and no copy, since settings files hold credentials.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_agents::{PROGRAM, Part, Site};
use smem_base::error::{fail, refuse_newer};
use smem_base::files::{
    RealPath as _, TextFile, WorkTree, create_private_dir, remove_empty_above, remove_file, write_atomically,
};
use smem_base::text::sha256_hex;

use super::edit;
use crate::install::Step;

const FORMAT_VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Receipt {
    schema_version: u64,
    /// 0 if the file was there, 1 if we made it, and one more for each folder that we made for it.
    made: usize,
    /// The digest of the file with our part taken out, and the edits, in characters, from that to the original.
    stripped: String,
    edits: Vec<(usize, usize, String)>,
}

pub struct Change {
    pub path: PathBuf,
    /// The repository, if it controls the path.
    tree: Option<WorkTree>,
    action: &'static str,
    /// `None` removes the file.
    bytes: Option<Vec<u8>>,
    receipt_path: PathBuf,
    receipt: Receipt,
}

fn through(
    text: &str,
    path: &Path,
    parts: &[Part],
    edit: fn(&Part, &str) -> Result<String, String>,
) -> Result<String> {
    let edited = parts.iter().try_fold(text.to_owned(), |text, part| edit(part, &text));
    edited.map_err(|cause| {
        fail(
            format!("{}: {cause}", path.display()),
            "mend that file, then run this again; nothing was changed",
        )
    })
}

/// A file of the site's settings, which is empty if it is missing.
fn read(site: &Site, path: &Path) -> Result<TextFile> {
    match site.repository.as_ref().filter(|_| site.is_shared) {
        Some(tree) => Ok(tree.read(path)?.unwrap_or_default()),
        None => TextFile::read_or_empty(path),
    }
}

/// Whether a file of the site's settings names our program, however it was saved.
pub fn names_us(site: &Site, path: &Path) -> bool {
    let file = match site.repository.as_ref().filter(|_| site.is_shared) {
        Some(tree) => tree.read_lossy(path),
        None => TextFile::read_lossy(path),
    };
    file.is_ok_and(|file| file.text.contains(PROGRAM))
}

/// Where a file's bytes go. A person's settings are often links into a folder of dotfiles.
fn target(path: &Path) -> PathBuf {
    path.real_or_same()
}

/// Whether a file, which need not exist, is not ours to change, as when Nix keeps it.
pub fn is_read_only(path: &Path) -> bool {
    use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
    let target = target(path);
    let refuses = |folder| {
        tempfile::tempfile_in(folder)
            .is_err_and(|error| matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem))
    };
    target.metadata().is_ok_and(|facts| facts.permissions().readonly())
        || target.ancestors().skip(1).find(|folder| folder.is_dir()).is_some_and(refuses)
}

impl Change {
    /// The file as it is, unchanged so far.
    fn open(site: &Site, path: &Path) -> Result<(Self, TextFile)> {
        let (file, tree) = (read(site, path)?, site.repository.clone().filter(|_| site.is_shared));
        let receipt_path = site
            .environment
            .smem_home()?
            .join("installed")
            .join(format!("{}.json", &sha256_hex(path.as_os_str().as_encoded_bytes())[..16]));
        let stored = std::fs::read(&receipt_path).unwrap_or_default();
        refuse_newer(receipt_path.display(), &stored, FORMAT_VERSION)?;
        let receipt = serde_json::from_slice(&stored).unwrap_or_default();
        Ok((Self { path: path.to_owned(), tree, action: "kept", bytes: None, receipt_path, receipt }, file))
    }

    pub fn adding(site: &Site, path: &Path, parts: &[Part]) -> Result<Self> {
        let (mut change, file) = Self::open(site, path)?;
        let new = through(&file.text, path, parts, edit::add)?;
        if new != file.text {
            (change.action, change.bytes) =
                (if path.exists() { "added to" } else { "wrote" }, Some(file.encode(&new)));
        }
        if new != file.text
            && through(&file.text, path, parts, edit::remove)?.matches(PROGRAM).count()
                == file.text.matches(PROGRAM).count()
        {
            let stripped = through(&new, path, parts, edit::remove)?;
            let (from, to): (Vec<_>, Vec<_>) = (stripped.chars().collect(), file.text.chars().collect());
            let steps = similar::capture_diff_slices(similar::Algorithm::Myers, &from, &to)
                .into_iter()
                .filter(|step| step.tag() != similar::DiffTag::Equal);
            let edits = steps
                .map(|step| {
                    (step.old_range().start, step.old_range().end, to[step.new_range()].iter().collect())
                })
                .collect();
            change.receipt = Receipt {
                schema_version: FORMAT_VERSION,
                made: path.ancestors().take_while(|part| !part.exists()).count(),
                stripped: sha256_hex(&stripped),
                edits,
            };
        }
        Ok(change)
    }

    pub fn removing(site: &Site, path: &Path, parts: &[Part]) -> Result<Option<Self>> {
        if !names_us(site, path) {
            return Ok(None);
        }
        let (mut change, file) = Self::open(site, path)?;
        let mut new = through(&file.text, path, parts, edit::remove)?;
        if new.matches(PROGRAM).count() == file.text.matches(PROGRAM).count() {
            return Ok(None);
        }
        let is_untouched = sha256_hex(&new) == change.receipt.stripped;
        if is_untouched {
            let mut chars: Vec<_> = new.chars().collect();
            let edits = change.receipt.edits.iter().rev();
            edits.for_each(|(start, end, text)| {
                drop(chars.splice(*start.min(&chars.len())..*end.max(start).min(&chars.len()), text.chars()))
            });
            new = chars.into_iter().collect();
        }
        let stays = !new.is_empty() || (is_untouched && change.receipt.made == 0);
        (change.action, change.bytes) =
            if stays { ("took our part out of", Some(file.encode(&new))) } else { ("removed", None) };
        change.receipt.schema_version = 0;
        Ok(Some(change))
    }

    pub fn is_needed(&self) -> bool {
        self.action != "kept"
    }

    pub fn apply(self, dry_run: bool) -> Result<Step> {
        let step = Step::new(self.action, &self.path);
        if dry_run || !self.is_needed() {
            return Ok(step);
        }
        if self.receipt.schema_version > 0 {
            self.receipt_path.parent().map(create_private_dir).transpose()?;
            write_atomically(&self.receipt_path, &serde_json::to_vec(&self.receipt)?)?;
        }
        match (&self.bytes, &self.tree) {
            (Some(bytes), Some(tree)) => tree.write(&self.path, bytes)?,
            (None, Some(tree)) => tree.remove(&self.path)?,
            (Some(bytes), None) => write_atomically(&target(&self.path), bytes)?,
            (None, None) => remove_file(&self.path)?,
        }
        if self.receipt.schema_version == 0 {
            remove_empty_above(&self.path, self.receipt.made.saturating_sub(1));
            drop(std::fs::remove_file(&self.receipt_path));
        }
        Ok(step)
    }
}
