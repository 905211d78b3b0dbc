//! All the evidence that a reader is shown. It judges nothing, and the same store gives the same dossier.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use smem_base::text::{clip, clip_middle, sha256_hex};
use smem_base::time::{Millis, date};

use super::claim::Claim;
use super::failures::{self, Scene};
use super::progress::Progress;
use super::quoting::{Source, shown};
use super::sources::{Sources, Transcript};
use crate::detect::Candidate;

/// A longer message is mostly pasted, and what a person adds to it stands at its ends.
const MAX_TYPED: usize = 900;
const MAX_REVIEW: usize = 320;
const MAX_NOTE: usize = 1200;
/// Equal texts are shown in so many sessions. The check counts them all.
const REPEATS: usize = 3;

/// One piece of evidence.
pub(super) struct Entry {
    pub id: String,
    /// Noted once it has been read.
    pub mark: String,
    pub source: Source,
    pub at: Millis,
    /// What it shares with its neighbours, such as its session.
    pub heading: String,
    /// Each of its lines that comes from a transcript is quoted.
    pub text: String,
}

pub struct Dossier {
    pub(super) entries: Vec<Entry>,
    /// When the last of its sessions ended.
    ended: Millis,
    sessions: BTreeSet<String>,
    /// Whether its sessions are of more than one project.
    pub(super) spans_projects: bool,
}

struct Message {
    id: String,
    source: Source,
    at: Millis,
    text: String,
}

fn messages(transcript: &Transcript) -> Vec<Message> {
    let message = |said: &smem_sessions::Said| {
        let source = Source::of_message(said)?;
        let max = match source {
            Source::Review => MAX_REVIEW,
            Source::Note => MAX_NOTE,
            _ => MAX_TYPED,
        };
        // A reviewer's finding comes first, and a bot's footer last.
        let cut = if source == Source::Review { clip } else { clip_middle };
        Some(Message {
            id: source.id(&said.text),
            source,
            at: said.at,
            text: cut(&shown(&said.text), max).into_owned(),
        })
    };
    transcript.messages().filter_map(message).collect()
}

impl Dossier {
    /// `offered` are the candidates that need no reader.
    pub fn gather(sources: Sources, offered: &[Candidate]) -> Result<Self> {
        let all = sources.map(|transcript| {
            let scenes: Vec<_> = transcript.failed_calls().map(|call| Scene::of(&call, transcript)).collect();
            (scenes, messages(transcript))
        })?;
        let scenes = all
            .iter()
            .flat_map(|(_, session, (scenes, _))| scenes.iter().map(move |scene| (&**session, scene)));
        let mut entries = failures::entries(&Vec::from_iter(scenes), offered);
        let projects = all.iter().filter(|_| sources.scope.repository.is_none());
        let projects = BTreeSet::from_iter(projects.map(|(summary, ..)| &summary.project.name));
        let spans_projects = projects.len() > 1;
        let mut heard = HashMap::<&str, BTreeSet<&str>>::new();
        for (summary, session, (_, messages)) in &all {
            for Message { id, source, at, text } in messages {
                let sessions = heard.entry(id).or_default();
                let repeats = if *source == Source::Typed { REPEATS } else { 1 };
                if sessions.len() < repeats && sessions.insert(session) {
                    let short = &sha256_hex(session)[..4];
                    // A folder's name is no text of ours, so the project goes by a number.
                    let project = projects.iter().position(|name| **name == summary.project.name);
                    let project =
                        project.filter(|_| spans_projects).map(|at| format!(", project {}", at + 1));
                    let heading = format!(
                        "\nSession {short}, {}{}\n",
                        date(summary.started),
                        project.unwrap_or_default()
                    );
                    let heading = if *source == Source::Note { String::new() } else { heading };
                    let (mark, text) = (format!("{id}-{short}"), format!("[{id}] > {text}\n"));
                    entries.push(Entry { id: id.clone(), mark, source: *source, at: *at, heading, text });
                }
            }
        }
        entries.sort_by_key(|entry| entry.source);
        let ended = all
            .iter()
            .filter(|(summary, ..)| !summary.is_note)
            .map(|(summary, ..)| summary.ended)
            .max()
            .unwrap_or(0);
        let sessions = all.iter().map(|(_, session, _)| session.clone()).collect();
        Ok(Self { entries, ended, sessions, spans_projects })
    }

    /// The claims that were made of these sessions, and not of another project's, nor of words that are now withheld.
    pub fn claims<'p>(&self, progress: &'p Progress) -> Vec<&'p Claim> {
        progress
            .claims
            .iter()
            .filter(|claim| claim.quoted.iter().any(|session| self.sessions.contains(session)))
            .filter(|claim| {
                let is_shown = |id: &str| self.entries.iter().any(|entry| entry.id == id);
                claim.source() == Source::Failure || claim.evidence.iter().any(|one| is_shown(&one.id))
            })
            .collect()
    }

    pub(super) fn waiting(&self, progress: &Progress) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !progress.read.contains(&entry.mark))
    }

    /// The time up to which everything that people typed has been read.
    pub fn read_until(&self, progress: &Progress) -> Millis {
        let typed = self.waiting(progress).filter(|entry| entry.source == Source::Typed);
        typed.map(|entry| entry.at - 1).min().unwrap_or(self.ended)
    }
}
