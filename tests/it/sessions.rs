//! Made-up transcripts.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::world::{Person, write};

/// A command, its exit status and its output.
pub type Call<'a> = (&'a str, i32, &'a str);

pub const GLOB: [Call; 2] =
    [("rg x --glob *.md", 1, "zsh:1: no matches found: *.md"), ("rg x --glob '*.md'", 0, "a.md:x")];

fn lines(mut records: Vec<Value>) -> String {
    let stamp = |(number, record): (usize, &mut Value)| {
        record["timestamp"] = format!("2026-03-01T10:{:02}:{:02}Z", number / 60 % 60, number % 60).into();
        format!("{record}\n")
    };
    records.iter_mut().enumerate().map(stamp).collect()
}

/// Writes a Claude Code session that ran in the person's current folder.
pub fn claude(person: &Person, id: &str, calls: &[Call]) -> PathBuf {
    let record = |role: &str, message: Value| json!({ "type": role, "sessionId": id, "cwd": person.repo, "message": message });
    let mut records = vec![record("user", json!({ "content": "Mend the build" }))];
    for (number, (command, exit, output)) in calls.iter().enumerate() {
        let (call, text) = (
            format!("toolu_{id}_{number}"),
            if *exit == 0 { output.to_string() } else { format!("Exit code {exit}\n{output}") },
        );
        let usage = json!({ "input_tokens": 70, "output_tokens": 30 });
        records.push(record("assistant", json!({ "id": call, "usage": usage, "content": [{ "type": "tool_use", "id": call, "name": "Bash", "input": { "command": command } }] })));
        records.push(record("user", json!({ "content": [{ "type": "tool_result", "tool_use_id": call, "is_error": *exit != 0, "content": text }] })));
    }
    let path = person.home.join(format!(".claude/projects/app/{id}.jsonl"));
    write(&path, lines(records));
    path
}

/// Writes a Claude Code session of a day in March, on the current branch. Each line is by the `user` or the
/// `agent`, or is an `edit` of a file.
pub fn talk(person: &Person, id: &str, day: u32, said: &[(&str, &str)]) -> PathBuf {
    let branch = person.git(&["branch", "--show-current"]);
    let record = |role: &str, part: Value| {
        let message = json!({ "content": [part] });
        json!({ "type": role, "cwd": person.repo, "gitBranch": branch.trim(), "message": message })
    };
    let mut records = Vec::new();
    for (number, (by, text)) in said.iter().enumerate() {
        let (call, input) = (format!("toolu_{id}_{number}"), json!({ "file_path": person.repo.join(text) }));
        records.extend(match *by {
            "edit" => vec![
                record(
                    "assistant",
                    json!({ "type": "tool_use", "id": call, "name": "Edit", "input": input }),
                ),
                record("user", json!({ "type": "tool_result", "tool_use_id": call, "content": "done" })),
            ],
            by => vec![record(&by.replace("agent", "assistant"), json!({ "type": "text", "text": text }))],
        });
    }
    let path = person.home.join(format!(".claude/projects/app/{id}.jsonl"));
    write(&path, lines(records).replace("2026-03-01T", &format!("2026-03-{day:02}T")));
    path
}

/// Writes a Codex session; `header` is added to its first record.
pub fn codex(person: &Person, id: &str, mut header: Value, calls: &[Call]) -> PathBuf {
    (header["id"], header["cwd"]) = (id.into(), json!(person.repo));
    let mut records = vec![json!({ "type": "session_meta", "payload": header })];
    for (number, (command, exit, output)) in calls.iter().enumerate() {
        let (call, arguments) = (format!("call_{id}_{number}"), json!({ "cmd": command }).to_string());
        let text = format!("Chunk ID: 1f\nProcess exited with code {exit}\nOutput:\n{output}");
        records.push(json!({ "type": "response_item", "payload": { "type": "function_call", "name": "exec_command", "call_id": call, "arguments": arguments } }));
        records.push(json!({ "type": "response_item", "payload": { "type": "function_call_output", "call_id": call, "output": text } }));
    }
    let path = person.home.join(format!(".codex/sessions/2026/03/01/rollout-{id}.jsonl"));
    write(&path, lines(records));
    path
}

/// Three sessions of two agents that all make the same calls.
pub fn three(person: &Person, name: &str, calls: &[Call]) {
    claude(person, &format!("{name}-1"), calls);
    claude(person, &format!("{name}-2"), calls);
    codex(person, &format!("{name}-3"), json!({}), calls);
}
