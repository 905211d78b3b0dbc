//! What the sessions did, by day and branch. Every line of theirs is marked as a quotation.

use serde_json::{Value, json};
use smem_base::redact::remove_secrets;
use smem_base::text::{clip_words, count, one_line};
use smem_memory::history::{Work, WorkLog};
use smem_sessions::QUOTED;

/// In bytes. With these, a busy week fits into the usual budget.
const MAX_LINE: usize = 160;
const MAX_COMMITS: usize = 8;
const MAX_FILES: usize = 4;
/// As much of a session's id as `session list` shows.
const ID_LENGTH: usize = 13;

fn line(text: &str) -> String {
    clip_words(&one_line(&remove_secrets(text)), MAX_LINE)
}

pub(super) fn json(work: &Work) -> Value {
    let lines = |list: &[String]| Vec::from_iter(list.iter().map(|text| line(text)));
    json!({
        "day": work.day, "project": work.project, "branch": work.branch, "session": work.session,
        "asked": work.asked.as_deref().map(line), "lastSaid": work.last_said.as_deref().map(line),
        "commits": lines(&work.commits), "files": lines(&work.files),
    })
}

fn heading(work: &Work, everywhere: bool) -> String {
    let project = if everywhere { format!(" in {}", line(&work.project)) } else { String::new() };
    format!("\n[{}] {}{project}\n", work.day, line(work.branch.as_deref().unwrap_or("no branch")))
}

fn item(work: &Work) -> String {
    let id = work.session.split_once(':').map_or(&*work.session, |(_, id)| id);
    let id: String = one_line(id).chars().take(ID_LENGTH).collect();
    let mut lines = vec![format!("- {} ({id})", line(work.asked.as_deref().unwrap_or("Continued")))];
    lines.extend(
        work.commits.iter().take(MAX_COMMITS).map(|subject| format!("  Committed: {}", line(subject))),
    );
    if work.commits.len() > MAX_COMMITS {
        lines.push(format!("  Committed {} more", work.commits.len() - MAX_COMMITS));
    }
    let (named, others) = work.files.split_at(work.files.len().min(MAX_FILES));
    let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    if !named.is_empty() {
        lines.push(format!("  Edited: {}{more}", line(&named.join(", "))));
    }
    lines.extend(work.last_said.iter().map(|text| format!("  Last said: {}", line(text))));
    lines.iter().map(|line| format!("> {line}\n")).collect()
}

/// The first items that fit into `room` bytes, and their text.
pub(super) fn log(log: &WorkLog, room: usize, everywhere: bool) -> (&[Work], String) {
    let mut text = format!("\n## Work\n{QUOTED}. To read one, run `git smem session read ID`.\n");
    let mut last_heading = String::new();
    let mut shown = 0;
    for work in &log.items {
        let heading = heading(work, everywhere);
        let entry = if heading == last_heading { item(work) } else { heading.clone() + &item(work) };
        if text.len() + entry.len() > room {
            break;
        }
        text += &entry;
        last_heading = heading;
        shown += 1;
    }
    if log.unread > 0 {
        text += &format!("\nNot read: {}.\n", count(log.unread, "older transcript"));
    }
    (&log.items[..shown], if shown == 0 { String::new() } else { text })
}
