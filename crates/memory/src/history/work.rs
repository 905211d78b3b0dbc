//! What the sessions of a span of time did, by day and branch. It only lists what their transcripts record.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use smem_base::time::{Millis, date};
use smem_lessons::detect::commit_subject;
use smem_sessions::{Digest, Kind, Outcome, Speaker, Step, Summary, session_of_each};

use super::History;
use crate::fields::push_new;
use crate::passages::{self, plain};

/// Only the newest this many transcripts are read, which is more than any budget has room for.
const MAX_TRANSCRIPTS: usize = 500;

/// What one session did on one day and branch.
#[derive(Default)]
pub struct Work {
    /// In UTC.
    pub day: String,
    pub project: String,
    pub branch: Option<String>,
    /// As `<flavor>:<id>`.
    pub session: String,
    /// The start of the first prompt or plan, and of the message with which the agent last ended a turn.
    pub asked: Option<String>,
    pub last_said: Option<String>,
    /// Their subjects.
    pub commits: Vec<String>,
    /// Those that were edited in the session's folder, from there.
    pub files: Vec<String>,
}

pub struct WorkLog {
    /// The newest day first, and within it by project and branch.
    pub items: Vec<Work>,
    /// How many older transcripts of that time were not read.
    pub unread: usize,
}

/// A day, a project, a branch, and when a session began with its key.
type Key = (Reverse<String>, String, Option<String>, (Millis, String));

/// One transcript of a session.
struct Part<'a> {
    digest: &'a Digest,
    session: &'a str,
    /// The session's own transcript, or else this one.
    head: &'a Summary,
}

fn opening(text: &str) -> Option<String> {
    passages::split(text).into_iter().next().map(|range| plain(&text[range]))
}

impl Part<'_> {
    /// The item for a moment, on the branch that a step was on.
    fn item<'i>(&self, items: &'i mut BTreeMap<Key, Work>, at: Millis, step: Option<&Step>) -> &'i mut Work {
        let branch = step.and_then(|step| step.branch.clone()).or(self.digest.summary.branch.clone());
        let day = date(at);
        let project = self.head.project.name.clone();
        let session = self.session.to_owned();
        let key =
            (Reverse(day.clone()), project.clone(), branch.clone(), (self.head.started, session.clone()));
        items.entry(key).or_insert(Work { day, project, branch, session, ..Work::default() })
    }

    fn add_step(&self, items: &mut BTreeMap<Key, Work>, step: &Step) {
        let folder = self.digest.summary.project.origin.cwd.as_deref().unwrap_or_default();
        match step.kind {
            _ if !matches!(step.outcome, Outcome::Ok | Outcome::Unknown) => {}
            Kind::Shell => {
                if let Some(subject) = commit_subject(&step.input) {
                    push_new(&mut self.item(items, step.at, Some(step)).commits, subject);
                }
            }
            Kind::Edit => {
                for path in step.input.lines() {
                    let path = Path::new(folder).join(path);
                    let Ok(inside) = path.strip_prefix(folder) else { continue };
                    let inside = inside.to_string_lossy().replace('\\', "/");
                    push_new(&mut self.item(items, step.at, Some(step)).files, inside);
                }
            }
            Kind::Other => {}
        }
    }

    fn add_words(&self, items: &mut BTreeMap<Key, Work>, times: &RangeInclusive<Millis>) {
        let steps = &self.digest.detail.steps;
        let messages = &self.digest.prose;
        for (at, said) in messages.iter().enumerate().filter(|(_, said)| times.contains(&said.at)) {
            let goes_on = messages.get(at + 1).is_some_and(|next| next.by != Speaker::User);
            let before = said.after.checked_sub(1).and_then(|at| steps.get(at));
            match said.by {
                // A prompt belongs with the calls that follow it, and a report with those before it.
                Speaker::User | Speaker::Plan => {
                    let item = self.item(items, said.at, steps.get(said.after).or(before));
                    item.asked = item.asked.take().or_else(|| opening(&said.text));
                }
                Speaker::Agent if !goes_on => {
                    self.item(items, said.at, before.or(steps.first())).last_said = opening(&said.text)
                }
                Speaker::Agent | Speaker::Note | Speaker::Review => {}
            }
        }
    }
}

impl History<'_> {
    pub fn work(&self, times: &RangeInclusive<Millis>) -> Result<WorkLog> {
        let archive = self.index.archive;
        let all = archive.summaries(|summary| !summary.automatic && (self.index.takes)(summary))?;
        let mut within = Vec::from_iter(all.iter().zip(session_of_each(all.iter())));
        within.retain(|(summary, _)| summary.started <= *times.end() && summary.ended >= *times.start());
        within.sort_by_key(|(summary, _)| Reverse(summary.ended));
        let unread = within.len().saturating_sub(MAX_TRANSCRIPTS);
        within.truncate(MAX_TRANSCRIPTS);
        within.sort_by_key(|(summary, _)| summary.started);

        let by_key = BTreeMap::from_iter(all.iter().map(|summary| (summary.key(), summary)));
        let mut items = BTreeMap::new();
        // A fork repeats its parent's calls.
        let mut calls = HashSet::new();
        for (summary, session) in &within {
            let Some(digest) = archive.digest(&summary.key())? else { continue };
            let part = Part { digest: &digest, session, head: by_key.get(session).unwrap_or(summary) };
            for step in &digest.detail.steps {
                let is_new = calls.insert(step.call);
                if is_new && times.contains(&step.at) {
                    part.add_step(&mut items, step);
                }
            }
            // What a subagent was told, and what it reported, was not said to a person.
            if summary.parent.is_none() {
                part.add_words(&mut items, times);
            }
        }
        Ok(WorkLog { items: items.into_values().collect(), unread })
    }
}
