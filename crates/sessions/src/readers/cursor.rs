//! Cursor: `projects/<slug>/agent-transcripts/`. It records no results and no times, so only its prose and its
//! edits are read, and all of it is dated by the file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::Agent;
use smem_base::environment::Environment;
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

pub(crate) struct Cursor;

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

/// The ids of the editor's sessions that have a message. Only keys are read, since that database also holds sign-ins.
fn in_editor(database: &Path) -> rusqlite::Result<Vec<String>> {
    let db = rusqlite::Connection::open_with_flags(database, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let sql = "SELECT id FROM (SELECT substr(key, 14) AS id FROM cursorDiskKV
                               WHERE key > 'composerData:' AND key < 'composerData;')
               WHERE EXISTS (SELECT 1 FROM cursorDiskKV AS message
                           WHERE message.key > 'bubbleId:' || id || ':' AND message.key < 'bubbleId:' || id || ';')";
    db.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}

/// How many sessions Cursor keeps only in its databases, whose forms are not documented. `transcripts` are the ids of
/// those that have a file.
pub(crate) fn only_in_databases(
    home: &Path,
    environment: &Environment,
    transcripts: &HashSet<String>,
) -> usize {
    let moved = ["XDG_CONFIG_HOME", "APPDATA"].into_iter().filter_map(|name| environment.path(name));
    let usual = [".config", "Library/Application Support", "AppData/Roaming"].map(|folder| home.join(folder));
    let editors = moved.chain(usual).map(|folder| folder.join("Cursor/User/globalStorage/state.vscdb"));
    let chats = entries(home.join(".cursor/chats")).flat_map(|project| entries(project.path()));
    let of_chats = chats.filter(|chat| chat.path().join("store.db").is_file());
    let ids: HashSet<_> = (editors.flat_map(|database| in_editor(&database).unwrap_or_default()))
        .chain(of_chats.map(|chat| chat.file_name().to_string_lossy().into_owned()))
        .collect();
    ids.difference(transcripts).count()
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
