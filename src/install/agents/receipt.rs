//! One file's change, and the receipt that lets `uninstall` give back its very bytes.
//!
//! Taking our part out leaves almost the original. The receipt holds only that small difference,
//! and no copy, since settings files hold credentials.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Setup;
use super::settings::{Part, SIGN};
use crate::base::error::{fail, refuse_newer};
use crate::base::files::{TextFile, create_private_dir, stays_within, write_atomically};
use crate::base::text::sha256_hex;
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
    path: PathBuf,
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

impl Change {
    /// The file as it is, unchanged so far.
    fn open(setup: &Setup, path: &Path) -> Result<(Self, TextFile)> {
        if setup.project.is_some_and(|top| !stays_within(path, top)) {
            return Err(fail(
                format!("{} leads out of the working tree", path.display()),
                "replace the link with a file; nothing was changed",
            ));
        }
        let file = TextFile::read_or_empty(path)?;
        let receipt_path = setup
            .environment
            .smem_home()?
            .join("installed")
            .join(format!("{}.json", &sha256_hex(path.as_os_str().as_encoded_bytes())[..16]));
        let stored = std::fs::read(&receipt_path).unwrap_or_default();
        refuse_newer(receipt_path.display(), &stored, FORMAT_VERSION)?;
        let receipt = serde_json::from_slice(&stored).unwrap_or_default();
        Ok((Self { path: path.to_owned(), action: "kept", bytes: None, receipt_path, receipt }, file))
    }

    pub fn adding(setup: &Setup, path: &Path, parts: &[Part]) -> Result<Self> {
        let (mut change, file) = Self::open(setup, path)?;
        let new = through(&file.text, path, parts, Part::add)?;
        if new != file.text {
            (change.action, change.bytes) =
                (if path.exists() { "added to" } else { "wrote" }, Some(file.encode(&new)));
        }
        if new != file.text
            && through(&file.text, path, parts, Part::remove)?.matches(SIGN).count()
                == file.text.matches(SIGN).count()
        {
            let stripped = through(&new, path, parts, Part::remove)?;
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

    pub fn removing(setup: &Setup, path: &Path, parts: &[Part]) -> Result<Option<Self>> {
        if !TextFile::read(path).is_ok_and(|file| file.text.contains(SIGN)) {
            return Ok(None);
        }
        let (mut change, file) = Self::open(setup, path)?;
        let mut new = through(&file.text, path, parts, Part::remove)?;
        if new.matches(SIGN).count() == file.text.matches(SIGN).count() {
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

    pub fn apply(self, dry_run: bool) -> Result<Step> {
        let step = Step::new(self.action, &self.path);
        if dry_run || self.action == "kept" {
            return Ok(step);
        }
        if self.receipt.schema_version > 0 {
            self.receipt_path.parent().map(create_private_dir).transpose()?;
            write_atomically(&self.receipt_path, &serde_json::to_vec(&self.receipt)?)?;
        }
        match &self.bytes {
            // Settings are often links into a folder of dotfiles.
            Some(bytes) => write_atomically(&self.path.canonicalize().unwrap_or(self.path.clone()), bytes)?,
            None => crate::base::files::remove_file(&self.path)?,
        }
        if self.receipt.schema_version == 0 {
            crate::base::files::remove_empty_above(&self.path, self.receipt.made.saturating_sub(1));
            drop(std::fs::remove_file(&self.receipt_path));
        }
        Ok(step)
    }
}
