//! From a transcript that was read to the rows that the switches let us store. Every capture goes through here.

use std::path::Path;

use anyhow::Result;
use smem_base::time::Millis;

use super::analyser::Analyser;
use super::digest::Digest;
use super::locator::Locator;
use super::project::Project;
use super::readers::Source;
use super::recorder::Visit;
use super::store::{Packed, Seen, Store, withheld_note};
use super::switches::Limit;
use super::withheld::{Remains, Withheld};

/// What goes into the store for one transcript.
pub(super) struct Intake {
    pub key: String,
    pub project: Project,
    pub remains: Remains,
    withheld: Withheld,
    /// `None` if nothing remains.
    packed: Option<Packed>,
}

/// A transcript that was last written while a switch was off falls under it as a whole, whatever its own times say.
fn widened(limits: Vec<Limit>, written: Millis) -> impl Iterator<Item = Limit> {
    let widen =
        move |limit: Limit| if limit.covers(written) { Limit::always(limit.keeps) } else { Some(limit) };
    limits.into_iter().filter_map(widen)
}

impl Intake {
    /// `withheld` is what earlier captures kept out of this transcript.
    pub fn of(
        mut digest: Digest,
        visits: &[Visit],
        source: &Source,
        mut withheld: Withheld,
        locator: &Locator,
        analyser: &dyn Analyser,
    ) -> Result<Self> {
        let written = source.written();
        let limits = locator.limits(&digest.summary.project);
        withheld.add(&digest, widened(limits.sure, written));
        // The agent goes on knowing what it saw in a folder, so that folder's switches hold for the rest of the session.
        for visit in visits {
            let limits = widened(locator.limits_in(Path::new(&visit.folder)), written);
            let from_then = limits.map(|limit| Limit { from: limit.from.max(visit.at), ..limit });
            withheld.add(&digest, from_then.filter(|limit| limit.from <= limit.to));
        }
        // A claim may lift a doubt, so it is not noted.
        let mut for_now = withheld.clone();
        for_now.add(&digest, widened(limits.doubted, written));
        let remains = for_now.take_out(&mut digest);
        let pack = || Packed::new(&digest, analyser.analyse(&digest, None));
        Ok(Self {
            key: digest.summary.key(),
            project: digest.summary.project.clone(),
            packed: (remains != Remains::Nothing).then(pack).transpose()?,
            remains,
            withheld,
        })
    }

    /// Writes it, as read up to `size` bytes of its file. Returns whether any of it was stored.
    pub fn write(&self, store: &Store, source: &Source, size: u64, analyser: &dyn Analyser) -> Result<bool> {
        let mut seen = Seen { size, modified: source.modified, transcript: None, passed_over: None };
        let mut is_stored = false;
        if self.withheld != Withheld::default() {
            store.put_note(&withheld_note(&self.key), &self.withheld)?;
        }
        if let Some(packed) = &self.packed {
            is_stored = store.put(packed, analyser)?;
            seen.transcript = is_stored.then(|| self.key.clone());
        } else {
            seen.passed_over = Some(self.project.clone());
            // One that only a doubt keeps out is looked at again.
            seen.transcript = (self.withheld != Withheld::default()).then(|| self.key.clone());
        }
        store.put_file(&source.name(), &seen)?;
        Ok(is_stored)
    }
}
