//! The text that the store has no room for, read again from the transcripts that still exist.

use std::collections::HashMap;

use anyhow::Result;

use super::handle::Store;
use crate::digest::{CallId, Digest, Kind, Step, Summary};
use crate::project::Origin;
use crate::readers::{self, Source};
use crate::recorder::Recorder;

/// How much a digest has of what its edits wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditText {
    /// Every edit has all its hunks, each with its path, and no hunk or shell line is clipped.
    Whole,
    /// The transcript is gone or has lost some calls. Those are as stored: a hunk, if any, is clipped and has no path.
    Partial,
}

impl Store {
    /// As [`Self::map_digests`], but with the shell lines and the hunks that the transcripts have. A file that was
    /// written whole is one hunk that only adds. Secrets are removed as ever, and nothing is stored.
    pub fn map_digests_with_edit_text<T: Send>(
        &self,
        wanted: impl Fn(&Summary) -> bool,
        map: impl Fn(&Digest, &str, EditText) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut seen = Vec::from_iter(self.seen_files(None)?);
        seen.sort_by_key(|(_, seen)| seen.modified);
        let mut files = HashMap::<String, Vec<String>>::new();
        for (name, seen) in seen {
            if let Some(key) = seen.transcript {
                files.entry(key).or_default().push(name);
            }
        }
        self.map_owned_digests(wanted, |mut digest, findings| {
            let names = files.get(&digest.summary.key()).map(Vec::as_slice).unwrap_or_default();
            let text = fill_in(&mut digest, names);
            map(&digest, findings, text)
        })
    }
}

/// Only stored steps gain text, so what a privacy switch kept out stays out. Of several files, the last counts most.
fn fill_in(digest: &mut Digest, files: &[String]) -> EditText {
    let mut steps = Vec::from_iter(digest.detail.steps.iter_mut().filter(|step| step.kind != Kind::Other));
    if steps.is_empty() {
        return EditText::Whole;
    }
    let read = files.iter().flat_map(|name| unclipped_steps(&digest.summary, name));
    let mut unclipped: HashMap<CallId, Step> = read.map(|step| (step.call, step)).collect();
    let mut text = EditText::Whole;
    for step in &mut steps {
        match unclipped.remove(&step.call) {
            Some(whole) => {
                step.input = whole.input;
                step.hunks = whole.hunks;
            }
            None => text = EditText::Partial,
        }
    }
    text
}

/// There are none if the file cannot be read, or now holds another session.
fn unclipped_steps(summary: &Summary, name: &str) -> Vec<Step> {
    let source = Source::named(summary.flavor, name);
    let placer = |_: &Origin| (summary.project.clone(), true);
    let mut recorder = Recorder::unclipped(source.agent, &source.stem(), &placer);
    let is_read = readers::read(&source, &mut recorder).is_ok();
    let (digest, _) = recorder.into_digest();
    if is_read && digest.summary.id == summary.id { digest.detail.steps } else { Vec::new() }
}
