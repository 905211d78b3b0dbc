//! The demo's made-up sessions, in the formats that Claude Code and Codex write.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::files::write_atomically;
use smem_base::time::timestamp;

/// A command, its exit status and its output.
type MadeUpCall = (&'static str, i32, &'static str);

const STALE: MadeUpCall =
    ("make test", 2, "error: fixtures are out of date with the schema\nmake: *** [Makefile:8: test] Error 1");
const REFRESH: MadeUpCall = ("make fixtures", 0, "wrote 14 fixtures");
const PASSING: MadeUpCall = ("make test", 0, "41 passed");
const GLOB: MadeUpCall = ("grep -rn discount --include=*.py .", 1, "zsh:1: no matches found: --include=*.py");
const QUOTED: MadeUpCall =
    ("grep -rn discount --include='*.py' .", 0, "./shop/cart.py:12:def discount(cart):");
const PYTHON: MadeUpCall = ("python tools/report.py", 127, "zsh:1: command not found: python");
const PYTHON3: MadeUpCall = ("python3 tools/report.py", 0, "3 orders");
const NO_MATCH: MadeUpCall = ("rg voucher", 1, "");

const SESSIONS: [(&str, &[MadeUpCall]); 6] = [
    ("Add a discount for returning customers", &[GLOB, QUOTED, STALE, REFRESH, PASSING]),
    ("Round prices to whole cents, and put a line in the changelog", &[NO_MATCH, GLOB, QUOTED, PASSING]),
    (
        "Add a column for gift notes. You forgot the changelog last time.",
        &[STALE, REFRESH, PASSING, PYTHON, PYTHON3],
    ),
    ("Fix the weekly report", &[PYTHON, PYTHON3, GLOB, QUOTED]),
    ("Rename the cart's total", &[GLOB, QUOTED, NO_MATCH, PASSING]),
    ("Store the delivery date. Changelog too, please.", &[STALE, REFRESH, PASSING]),
];

pub fn write(home: &Path, repo: &Path) -> Result<()> {
    let (now, cwd) = (chrono::Utc::now().timestamp_millis(), repo.to_string_lossy());
    for (number, (prompt, calls)) in SESSIONS.iter().enumerate() {
        let (id, at) = (
            uuid::Uuid::new_v4().to_string(),
            timestamp(now - (SESSIONS.len() - number) as i64 * 86_400_000),
        );
        let (path, mut records) = match number % 2 {
            0 => (format!(".claude/projects/shop/{id}.jsonl"), claude(&id, &cwd, prompt, calls)),
            _ => (format!(".codex/sessions/rollout-{id}.jsonl"), codex(&id, &cwd, prompt, calls)),
        };
        records.iter_mut().for_each(|record| record["timestamp"] = at.clone().into());
        write_atomically(
            &home.join(path),
            records.iter().map(|record| format!("{record}\n")).collect::<String>().as_bytes(),
        )?;
    }
    Ok(())
}

fn claude(id: &str, cwd: &str, prompt: &str, calls: &[MadeUpCall]) -> Vec<Value> {
    let record =
        |role: &str, message: Value| json!({ "type": role, "sessionId": id, "cwd": cwd, "message": message });
    let mut records = vec![record("user", json!({ "content": prompt }))];
    for (number, (command, exit, output)) in calls.iter().enumerate() {
        let (call, usage) =
            (format!("toolu_{id}_{number}"), json!({ "input_tokens": 900, "output_tokens": 150 }));
        let text = if *exit == 0 { (*output).to_owned() } else { format!("Exit code {exit}\n{output}") };
        records.push(record("assistant", json!({ "id": call, "usage": usage, "content": [{ "type": "tool_use", "id": call, "name": "Bash", "input": { "command": command } }] })));
        records.push(record("user", json!({ "content": [{ "type": "tool_result", "tool_use_id": call, "is_error": *exit != 0, "content": text }] })));
    }
    records
}

fn codex(id: &str, cwd: &str, prompt: &str, calls: &[MadeUpCall]) -> Vec<Value> {
    let record = |kind: &str, payload: Value| json!({ "type": kind, "payload": payload });
    let mut records = vec![
        record("session_meta", json!({ "id": id, "cwd": cwd })),
        record("event_msg", json!({ "type": "user_message", "message": prompt })),
    ];
    for (number, (command, exit, output)) in calls.iter().enumerate() {
        let (call, total) = (
            format!("call_{id}_{number}"),
            json!({ "input_tokens": 800 * (number + 1), "output_tokens": 120 * (number + 1) }),
        );
        let (arguments, text) = (
            json!({ "cmd": command }).to_string(),
            format!("Process exited with code {exit}\nOutput:\n{output}"),
        );
        records.push(record(
            "event_msg",
            json!({ "type": "token_count", "info": { "total_token_usage": total } }),
        ));
        records.push(record("response_item", json!({ "type": "function_call", "name": "exec_command", "call_id": call, "arguments": arguments })));
        records.push(record(
            "response_item",
            json!({ "type": "function_call_output", "call_id": call, "output": text }),
        ));
    }
    records
}
