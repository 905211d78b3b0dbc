//! Session files, and what went from them into the topics.

use serde_json::json;
use smem_base::text::count;
use smem_memory::Skipped;
use smem_memory::sessions::{Consolidated, Listing, SessionFile};

use super::answer::Answer;

pub fn sessions(found: &[Listing], skipped: &[Skipped]) -> Answer {
    let line = |one: &Listing| {
        format!("- {} {:.16} {}: {}", one.id, one.started, one.branch.as_deref().unwrap_or("-"), one.summary)
    };
    let lines: Vec<_> = found
        .iter()
        .map(line)
        .chain(skipped.iter().map(|fault| format!("Not read: {}", json!(fault))))
        .collect();
    let text = if lines.is_empty() { "No session fits.".to_owned() } else { lines.join("\n") };
    Answer::new(text, json!({ "sessions": found, "skipped": skipped }))
}

pub fn session(file: &SessionFile) -> Answer {
    let mut json = json!(file.listing());
    json["markdown"] = file.text().into();
    Answer::new(file.text(), json)
}

fn lines(Consolidated { folder, sessions, warnings, .. }: &Consolidated) -> Vec<String> {
    let done: Vec<_> = sessions.iter().flat_map(|(_, entries)| entries).collect();
    let mut lines: Vec<_> = done
        .iter()
        .copied()
        .flatten()
        .map(|(topic, title)| format!("{}: {title}", topic.file_name()))
        .collect();
    lines.push(match done.len() {
        0 => format!("{} already consolidated; force does it again.", count(sessions.len(), "session")),
        done if lines.is_empty() => {
            format!("Consolidated {}: nothing new is worth an entry.", count(done, "session"))
        }
        done => format!("Consolidated {} into {}.", count(done, "session"), folder.display()),
    });
    [lines, warnings.clone()].concat()
}

pub fn consolidated(results: &[Consolidated]) -> Answer {
    let sessions = results.iter().flat_map(|result| &result.sessions).map(|(id, written)| {
        let entries = written.iter().flatten().map(|(topic, title)| json!({ "file": topic.file_name(), "title": title }));
        json!({ "id": id, "status": if written.is_some() { "consolidated" } else { "skipped" }, "entries": Vec::from_iter(entries) })
    });
    let files: Vec<_> = results.iter().flat_map(|result| &result.files).collect();
    let warnings: Vec<_> = results.iter().flat_map(|result| &result.warnings).collect();
    let text = results.iter().flat_map(lines).collect::<Vec<_>>().join("\n");
    let json = json!({ "sessions": Vec::from_iter(sessions), "files": files, "warnings": warnings });
    Answer::new(if results.is_empty() { "No session waits." } else { &text }, json)
}

pub fn summarized(result: Consolidated) -> Answer {
    let answer = consolidated(&[result]);
    Answer::new(format!("Summarized.\n{}", answer.text()), answer.json)
}
