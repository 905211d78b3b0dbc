//! Cursor: `projects/<slug>/agent-transcripts/`. It records no results and no times, so only its prose and its
//! edits are read, and all of it is dated by the file.

use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::Agent;
use smem_base::files::entries;
use smem_base::text::fold;

use super::arguments::action;
use super::lines::{Record, for_each_record};
use super::reader::{Found, Reader, Source};
use crate::digest::{Outcome, Sandbox};
use crate::project::Origin;
use crate::prose::Speaker;
use crate::recorder::{Action, Recorder};

const FOLDER: &str = "agent-transcripts";

pub(super) struct Cursor;

impl Reader for Cursor {
    fn agent(&self) -> Agent {
        Agent::Cursor
    }

    fn discover(&self, folder: &Path, found: &mut Found) {
        for project in entries(folder) {
            found.add_files(Agent::Cursor, &project.path().join(FOLDER), 3, |name| name.ends_with(".jsonl"));
        }
    }

    fn read(&self, source: &Source, recorder: &mut Recorder) -> Result<()> {
        let named_above = |child: &str| {
            let folder = source.path.ancestors().find(|folder| folder.ends_with(child))?.parent()?;
            Some(folder.file_name()?.to_string_lossy().into_owned())
        };
        recorder.summary().parent = named_above("subagents");
        let cwd = named_above(FOLDER).map(|slug| folder_of_slug(&slug).to_string_lossy().into_owned());
        recorder.place(Origin { cwd, ..Origin::default() });
        recorder.time(Some(source.written()));
        let mut edits = 0;
        for_each_record(&source.path, recorder, |line, recorder| {
            let (role, content) = (line.get("role").text(), line.get("message").get("content"));
            // Cursor writes this in place of the model's reasoning.
            let text = content.joined().replace("[REDACTED]", "");
            match &*role {
                "user" if source.is_subagent() => {}
                "user" => {
                    let query = text
                        .split_once("<user_query>")
                        .and_then(|(_, rest)| rest.split("</user_query>").next());
                    recorder.prompt(query.unwrap_or(&text));
                }
                "assistant" => recorder.say(Speaker::Agent, &text),
                _ => return Record::Unknown,
            }
            for call in content.items() {
                let tool = call.get("name").text();
                if let edit @ Action::Edit { .. } =
                    action(&tool, call.get("input"), Sandbox::Unknown, recorder)
                {
                    edits += 1;
                    let step = recorder.begin(&edits.to_string(), &tool, edit);
                    recorder.finish(step, Outcome::Ok, "");
                }
            }
            Record::Known
        })
    }
}

/// The folder that a slug stands for. A dash may be any sign, so the disk is asked.
pub(crate) fn folder_of_slug(slug: &str) -> PathBuf {
    fn below(folder: &Path, words: &[&str]) -> Option<PathBuf> {
        if words.is_empty() {
            return Some(folder.to_owned());
        }
        entries(folder).find_map(|entry| {
            let name = fold(&entry.file_name().to_string_lossy());
            let taken = (1..=words.len()).find(|taken| fold(&words[..*taken].concat()) == name)?;
            below(&entry.path(), &words[taken..])
        })
    }
    let words: Vec<_> = slug.split('-').filter(|word| !word.is_empty()).collect();
    let (top, words) = match &words[..] {
        [drive, rest @ ..] if cfg!(windows) => (PathBuf::from(format!("{drive}:\\")), rest),
        all => (PathBuf::from("/"), all),
    };
    below(&top, words).unwrap_or_else(|| top.join(words.join("/")))
}
