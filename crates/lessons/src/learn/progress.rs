//! What has been read for a project, and the claims that came of it. It is private, like the store.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::error::{fail, refuse_newer};
use smem_base::files::{Lock, TextFile, create_private_dir, write_atomically};
use smem_base::time::Millis;

use super::claim::Claim;
use super::part::Part;

pub const FILE: &str = "claims.json";
const FORMAT_VERSION: u64 = 1;
/// So many parts that were printed and not answered are remembered.
const MAX_OPEN_PARTS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    schema_version: u64,
    pub claims: Vec<Claim>,
    /// The time up to which everything that people typed has been read.
    pub read_until: Millis,
    /// The marks of the pieces that have been read.
    pub(super) read: BTreeSet<String>,
    /// The marks in each part that was handed out. The store may have grown by the time that its answer comes.
    open_parts: BTreeMap<String, Vec<String>>,
}

impl Progress {
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        let text = TextFile::read(&path)?.text;
        refuse_newer(path.display(), text.as_bytes(), FORMAT_VERSION)?;
        serde_json::from_str(&text).map_err(|error| {
            fail(
                format!("{}: {error}", path.display()),
                "mend that file, or remove it and run `git smem learn` again",
            )
        })
    }

    /// Nothing is written if `change` fails or changes nothing.
    pub fn change<T>(folder: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        create_private_dir(folder)?;
        let _lock = Lock::on(folder)?;
        let old = Self::load(folder)?;
        let mut new = old.clone();
        let result = change(&mut new)?;
        if new != old {
            new.schema_version = FORMAT_VERSION;
            write_atomically(&folder.join(FILE), format!("{:#}\n", serde_json::json!(new)).as_bytes())?;
        }
        Ok(result)
    }

    pub fn hand_out<'a>(&mut self, parts: impl Iterator<Item = &'a Part<'a>>) {
        if self.open_parts.len() > MAX_OPEN_PARTS {
            self.open_parts.clear();
        }
        self.open_parts.extend(parts.map(|part| (part.id.clone(), part.marks())));
    }

    /// Notes that a part has been read. One that was printed in a sandbox, where nothing could note that, is looked
    /// for among those that are `waiting`.
    pub fn finish(&mut self, part: &str, waiting: &[Part]) {
        let as_it_is_now = || waiting.iter().find(|one| one.id == part).map(Part::marks);
        self.read.extend(self.open_parts.remove(part).or_else(as_it_is_now).unwrap_or_default());
    }

    /// Adds what was read elsewhere. Of two claims with one name, its own words stay.
    pub fn absorb(&mut self, other: Self) {
        for claim in other.claims {
            match self.claims.iter_mut().find(|own| own.name == claim.name) {
                Some(own) => own.absorb(claim),
                None => self.claims.push(claim),
            }
        }
        self.read.extend(other.read);
        // Each has read its own sessions, which may interleave.
        let times = [self.read_until, other.read_until].into_iter().filter(|time| *time > 0);
        self.read_until = times.min().unwrap_or(0);
    }

    /// Has everything read again. The claims stay.
    pub fn start_again(&mut self) {
        (self.read, self.read_until) = Default::default();
    }

    /// Drops the claims that quote a forgotten session. What else they cited waits for a reader again.
    pub fn forget(folder: &Path, is_forgotten: impl Fn(&str) -> bool) -> Result<()> {
        if !folder.join(FILE).exists() {
            return Ok(());
        }
        Self::change(folder, |progress| {
            let dropped = progress
                .claims
                .extract_if(.., |claim| claim.quoted.iter().any(|session| is_forgotten(session)));
            let cited: BTreeSet<_> =
                dropped.flat_map(|claim| claim.evidence).map(|quotation| quotation.id).collect();
            progress.read.retain(|mark| mark.split_once('-').is_none_or(|(id, _)| !cited.contains(id)));
            Ok(())
        })
    }
}
