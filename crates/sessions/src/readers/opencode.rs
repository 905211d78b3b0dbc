//! OpenCode: its SQLite database, and the JSON that `opencode export` prints.
//!
//! It records a corrected call with the line that ran, so our note in the result need not be read.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::{Connection, OpenFlags};
use smem_base::Agent;

use super::arguments::record_call;
use super::document::Document;
use super::json::Json;
use super::lines::read_document;
use super::reader::{Found, Reader, Source};
use crate::digest::{Kind, Outcome, Sandbox};
use crate::project::Origin;
use crate::prose::Speaker;
use crate::recorder::Recorder;

pub(super) struct Opencode;

impl Reader for Opencode {
    fn agent(&self) -> Agent {
        Agent::Opencode
    }

    fn discover(&self, folder: &Path, found: &mut Found) {
        for database in found
            .files(Agent::Opencode, folder, 1, |name| name.starts_with("opencode") && name.ends_with(".db"))
        {
            match sessions(&database) {
                Ok(sessions) => found.sources.extend(sessions),
                Err(error) => found.skip(&database.path, error),
            }
        }
        // The other JSON files here hold credentials and settings.
        found.add_files(Agent::Opencode, folder, 2, |name| {
            name.starts_with("ses_") && name.ends_with(".json")
        });
    }

    fn read(&self, source: &Source, recorder: &mut Recorder) -> Result<()> {
        match &source.session {
            Some(session) => read_database(&open(&source.path)?, session, recorder),
            None => read_export(&read_document(&source.path)?, recorder),
        }
    }
}

fn open(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)
}

/// One source for each session, so that only those that changed are read again.
fn sessions(database: &Source) -> rusqlite::Result<Vec<Source>> {
    let db = open(&database.path)?;
    let log = std::fs::metadata(database.path.with_extension("db-wal")).map_or(0, |log| log.len());
    let by_session = "SELECT id, (SELECT count(*) FROM part WHERE session_id = session.id), max(ifnull(time_updated, 0),
        ifnull((SELECT max(time_updated) FROM part WHERE session_id = session.id), 0)) * 1000000 FROM session";
    // Where the tables have no times, any change to the files makes every session look changed.
    let by_file = format!("SELECT id, {}, {} FROM session", database.size + log, database.modified);
    let mut query = db.prepare(by_session).or_else(|_| db.prepare(&by_file))?;
    let source = |row: &rusqlite::Row| {
        Ok(Source {
            session: Some(row.get(0)?),
            size: row.get::<_, i64>(1)? as u64,
            modified: row.get(2)?,
            ..database.clone()
        })
    };
    query.query_map([], source)?.collect()
}

fn read_database(db: &Connection, session: &str, recorder: &mut Recorder) -> Result<()> {
    let (parent, cwd) = db.query_row("SELECT * FROM session WHERE id = ?", [session], |row| {
        Ok((row.get("parent_id").ok(), row.get("directory").ok()))
    })?;
    start(session.to_owned(), parent, cwd, recorder);
    // Ids begin with the time at which they were made.
    let mut messages = db.prepare("SELECT id, data FROM message WHERE session_id = ? ORDER BY id")?;
    let mut parts = db.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id")?;
    for row in
        messages.query_map([session], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))?
    {
        if recorder.can_stop() {
            break;
        }
        let (id, info) = row?;
        let parts: Vec<String> = parts.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let parts: Vec<_> = parts.iter().map(|text| Document::lenient(text)).collect();
        message(Document::lenient(&info).root(), parts.iter().map(Document::root), recorder);
    }
    Ok(())
}

fn read_export(text: &str, recorder: &mut Recorder) -> Result<()> {
    // `opencode export` may print a line of its own first.
    let document = Document::parse(&text[text.find('{').unwrap_or(0)..])?;
    let export = document.root();
    let info = export.get("info");
    ensure!(
        info.get("id").is_present() && export.get("messages").is_present(),
        "it is not an OpenCode export"
    );
    start(
        info.get("id").text().into_owned(),
        info.get("parentID").string(),
        info.get("directory").string(),
        recorder,
    );
    for entry in export.get("messages").items() {
        message(entry.get("info"), entry.get("parts").items(), recorder);
    }
    Ok(())
}

fn start(id: String, parent: Option<String>, cwd: Option<String>, recorder: &mut Recorder) {
    (recorder.summary().id, recorder.summary().parent) = (id, parent);
    recorder.place(Origin { cwd, ..Origin::default() });
}

fn message<'a>(info: Json, parts: impl Iterator<Item = Json<'a>>, recorder: &mut Recorder) {
    recorder.summary().unreadable_lines += u32::from(!info.is_present());
    recorder.time(info.get("time").get("created").number());
    recorder.enter(&info.get("path").get("cwd").text());
    // Here input already leaves out the cache, and `step-finish` parts repeat these figures.
    let tokens = info.get("tokens");
    recorder.spend(
        tokens.get("input").tokens() + tokens.get("output").tokens() + tokens.get("reasoning").tokens(),
    );
    recorder.spend(tokens.get("cache").get("write").tokens());
    if let Some(model) = info.get("modelID").string() {
        recorder.summary().model = Some(model);
    }
    let from_person = info.get("role").text() == "user" && recorder.summary().parent.is_none();
    // A summary only repeats the session, after a compaction.
    let from_agent = info.get("role").text() == "assistant" && !info.get("summary").is_true();
    for part in parts {
        recorder.summary().unreadable_lines += u32::from(!part.is_present());
        match &*part.get("type").text() {
            "text" if from_person && !part.get("synthetic").is_true() => {
                recorder.prompt(&part.get("text").text())
            }
            "text" if from_agent => recorder.say(Speaker::Agent, &part.get("text").text()),
            "tool" => tool(part, recorder),
            _ => {}
        }
    }
    if info.get("error").get("name").text() == "MessageAbortedError" {
        recorder.interruption();
    }
}

fn tool(part: Json, recorder: &mut Recorder) {
    let (id, state) = (part.get("callID").text(), part.get("state"));
    let Some(step) =
        record_call(recorder, &id, &part.get("tool").text(), state.get("input"), Sandbox::Unknown)
    else {
        return;
    };
    let (status, error, exit) = (
        state.get("status").text(),
        state.get("error").text(),
        state.get("metadata").get("exit").exit_code(),
    );
    if status == "error" || exit.is_some_and(|exit| exit != 0) {
        recorder.count_failed(&id);
    }
    match &*status {
        "error" if error.contains("The user rejected") => {
            recorder.refused(step, error.split_once("feedback:").map(|(_, words)| words))
        }
        "error" if error.contains("The user has specified a rule") => {
            recorder.finish(step, Outcome::Refused, "")
        }
        "error" if error.contains("Tool execution aborted") => recorder.finish(step, Outcome::Cancelled, ""),
        "error" => recorder.finish(step, Outcome::Failed, &error),
        "completed" if recorder.step(step).kind == Kind::Shell => {
            recorder.exited(step, exit, &state.get("output").text())
        }
        "completed" => recorder.finish(step, Outcome::Ok, &state.get("output").text()),
        _ => {}
    }
}
