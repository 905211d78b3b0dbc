//! One made-up session in each agent's format, and the means to build and read others, for the readers' tests.

use std::path::Path;

use serde_json::{Value, json};
use smem_agents::Adapted as _;
use smem_base::Agent;
use smem_base::environment::Environment;

use super::{Found, READERS};
use crate::digest::{Digest, Kind, Outcome};
use crate::project::{Origin, Project};
use crate::recorder::Recorder;

pub(super) const CWD: &str = r"C:\work\app";
pub(super) const TIME: &str = "2026-03-01T10:00:00Z";
const MILLIS: i64 = 1_772_359_200_000;
const FAULT: &str = "\x1b[31merror: no schema; TOKEN=q7Lm2Xv9Rt4Zk8\x1b[0m";

const REPLY: &str = "It needs TOKEN=q7Lm2Xv9Rt4Zk8 first.";

pub(super) fn jsonl(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

pub(super) fn read_home(home: &Path) -> Vec<Digest> {
    let placer = |origin: &Origin| (Project { origin: origin.clone(), ..Project::default() }, true);
    let mut digests = Vec::new();
    for reader in READERS {
        let mut found = Found::default();
        reader
            .agent()
            .adapter()
            .transcripts(home, &Environment::default())
            .iter()
            .for_each(|folder| reader.discover(folder, &mut found));
        for source in found.sources {
            let mut recorder = Recorder::new(source.agent, &source.stem(), &placer);
            reader.read(&source, &mut recorder).unwrap();
            digests.push(recorder.into_digest().0);
        }
    }
    digests
}

/// The one digest in a home that holds these files.
pub(super) fn read(files: &[(&str, impl AsRef<[u8]>)]) -> Digest {
    let home = tempfile::tempdir().unwrap();
    files.iter().for_each(|(path, content)| {
        smem_base::files::write_atomically(&home.path().join(path), content.as_ref()).unwrap()
    });
    let [digest] = read_home(home.path()).try_into().unwrap();
    digest
}

pub(super) fn claude_record(role: &str, message: Value) -> Value {
    json!({ "type": role, "sessionId": "s", "cwd": CWD, "timestamp": TIME, "message": message })
}

pub(super) fn claude_call(id: &str, tool: &str, input: Value, output: &str, is_error: bool) -> [Value; 2] {
    [
        claude_record(
            "assistant",
            json!({ "content": [{ "type": "tool_use", "id": id, "name": tool, "input": input }] }),
        ),
        claude_record(
            "user",
            json!({ "content": [{ "type": "tool_result", "tool_use_id": id, "is_error": is_error, "content": [{ "type": "text", "text": output }] }] }),
        ),
    ]
}

pub(super) fn claude() -> Vec<Value> {
    let reply = |output| {
        claude_record(
            "assistant",
            json!({ "id": "m", "usage": { "input_tokens": 70, "cache_read_input_tokens": 900, "output_tokens": output } }),
        )
    };
    let mut records = vec![
        json!({ "type": "summary" }),
        claude_record("user", json!({ "content": "<command-name>/clear" })),
        claude_record("user", json!({ "content": "Mend it" })),
        reply(5),
        reply(30),
        claude_record(
            "assistant",
            json!({ "content": [{ "type": "thinking", "thinking": "Hm" }, { "type": "text", "text": REPLY }] }),
        ),
        claude_record("user", json!({ "content": "<system-reminder>Be good</system-reminder>" })),
    ];
    records.extend(claude_call(
        "1",
        "Bash",
        json!({ "command": "make test" }),
        &format!("Exit code 2\n{FAULT}"),
        true,
    ));
    records.extend(claude_call(
        "2",
        "Edit",
        json!({ "file_path": "a.rs", "old_string": "a", "new_string": "b" }),
        "done",
        false,
    ));
    records.extend(claude_call(
        "3",
        "Bash",
        json!({ "command": "git push" }),
        "The user doesn't want to proceed with this tool use.",
        true,
    ));
    records
}

pub(super) fn codex_record(kind: &str, payload: Value) -> Value {
    json!({ "timestamp": TIME, "type": kind, "payload": payload })
}

pub(super) fn codex_call(id: &str, tool: &str, input: Value, output: Value) -> [Value; 2] {
    let call = match input {
        Value::String(text) => {
            json!({ "type": "custom_tool_call", "name": tool, "call_id": id, "input": text })
        }
        arguments => {
            json!({ "type": "function_call", "name": tool, "call_id": id, "arguments": arguments.to_string() })
        }
    };
    [
        codex_record("response_item", call),
        codex_record(
            "response_item",
            json!({ "type": "function_call_output", "call_id": id, "output": output }),
        ),
    ]
}

pub(super) fn codex() -> Vec<Value> {
    let tokens = codex_record(
        "event_msg",
        json!({ "type": "token_count", "info": { "total_token_usage": { "input_tokens": 970, "cached_input_tokens": 900, "output_tokens": 30 } } }),
    );
    let mut records = vec![
        codex_record("session_meta", json!({ "id": "s", "cwd": CWD })),
        codex_record("event_msg", json!({ "type": "user_message", "message": "Mend it" })),
        codex_record(
            "response_item",
            json!({ "type": "message", "role": "user", "content": [{ "text": "# AGENTS.md" }] }),
        ),
        codex_record("event_msg", json!({ "type": "agent_message", "message": REPLY })),
        codex_record(
            "response_item",
            json!({ "type": "message", "role": "assistant", "content": [{ "text": REPLY }] }),
        ),
        tokens.clone(),
        tokens,
    ];
    records.extend(codex_call(
        "1",
        "shell",
        json!({ "command": ["bash", "-lc", "make test"] }),
        json!(format!("Exit code: 2\nOutput:\n{FAULT}")),
    ));
    records.extend(codex_call(
        "2",
        "apply_patch",
        json!("*** Begin Patch\n*** Update File: a.rs\n-a\n+b\n"),
        json!("Exit code: 0\nOutput:\ndone"),
    ));
    records.extend(codex_call(
        "3",
        "exec_command",
        json!({ "cmd": "git push" }),
        json!("exec command rejected by user"),
    ));
    records
}

pub(super) fn copilot() -> Vec<Value> {
    let event = |kind: &str, data: Value| json!({ "type": kind, "timestamp": TIME, "data": data });
    let start = |id: &str, tool: &str, arguments: Value| {
        event("tool.execution_start", json!({ "toolCallId": id, "toolName": tool, "arguments": arguments }))
    };
    let done = |id: &str, content: &str| {
        event(
            "tool.execution_complete",
            json!({ "toolCallId": id, "success": true, "result": { "content": content } }),
        )
    };
    vec![
        event("session.start", json!({ "context": { "cwd": CWD } })),
        event("user.message", json!({ "content": "Mend it" })),
        event(
            "assistant.message",
            json!({ "content": REPLY, "outputTokens": 30, "toolRequests": [{ "toolCallId": "1" }] }),
        ),
        start("1", "bash", json!({ "command": "make test" })),
        done("1", &format!("{FAULT}\n<exited with exit code 2>")),
        start("2", "edit", json!({ "path": "a.rs", "old_str": "a", "new_str": "b" })),
        done("2", "done"),
        start("3", "bash", json!({ "command": "git push" })),
        event(
            "tool.execution_complete",
            json!({ "toolCallId": "3", "success": false, "error": { "message": "no", "code": "rejected" } }),
        ),
        event(
            "session.shutdown",
            json!({ "modelMetrics": { "m": { "usage": { "inputTokens": 970, "cacheReadTokens": 900, "outputTokens": 30 } } } }),
        ),
    ]
}

pub(super) fn gemini() -> Vec<Value> {
    let call = |id: &str, tool: &str, args: Value, status: &str, response: Value| json!({ "id": id, "name": tool, "args": args, "status": status, "result": [{ "functionResponse": { "response": response } }] });
    let calls = [
        call(
            "1",
            "run_shell_command",
            json!({ "command": "make test" }),
            "success",
            json!({ "output": format!("Output: {FAULT}\nExit Code: 2\nProcess Group PGID: 9") }),
        ),
        call(
            "2",
            "replace",
            json!({ "file_path": "a.rs", "old_string": "a", "new_string": "b" }),
            "success",
            json!({ "output": "done" }),
        ),
        call(
            "3",
            "run_shell_command",
            json!({ "command": "git push" }),
            "cancelled",
            json!({ "error": "[Operation Cancelled] Reason: User denied execution." }),
        ),
    ];
    vec![
        json!({ "sessionId": "s", "startTime": TIME }),
        json!({ "id": "u", "type": "user", "content": [{ "text": "Mend it" }] }),
        json!({ "id": "g", "type": "gemini", "content": REPLY, "tokens": { "input": 970, "cached": 900, "output": 30 }, "toolCalls": calls }),
    ]
}

pub(super) fn grok() -> Vec<Value> {
    let update = |kind: &str, mut update: Value| {
        update["sessionUpdate"] = kind.into();
        json!({ "timestamp": MILLIS / 1000, "params": { "update": update, "_meta": { "totalTokens": 5000 } } })
    };
    let start = |id: &str, tool: &str, input: Value| {
        update("tool_call", json!({ "toolCallId": id, "title": tool, "rawInput": input }))
    };
    let done = |id: &str, status: &str, raw: Value, text: &str| {
        update(
            "tool_call_update",
            json!({ "toolCallId": id, "status": status, "rawOutput": raw, "content": [{ "content": { "text": text } }] }),
        )
    };
    vec![
        update("user_message_chunk", json!({ "content": { "text": "Mend" } })),
        update("user_message_chunk", json!({ "content": { "text": " it" } })),
        update("agent_message_chunk", json!({ "content": { "text": REPLY[..18] } })),
        update("agent_message_chunk", json!({ "content": { "text": REPLY[18..] } })),
        start("1", "run_terminal_cmd", json!({ "command": "make test" })),
        done("1", "in_progress", json!({ "exit_code": 0 }), ""),
        done("1", "completed", json!({ "exit_code": 2, "output": FAULT.as_bytes() }), ""),
        start("2", "search_replace", json!({ "file_path": "a.rs", "old_string": "a", "new_string": "b" })),
        done("2", "completed", json!({}), "done"),
        start("3", "run_terminal_command", json!({ "command": "git push" })),
        done("3", "failed", json!(null), "User rejected the call"),
        update(
            "turn_completed",
            json!({ "usage": { "inputTokens": 970, "cachedReadTokens": 900, "outputTokens": 30, "modelUsage": { "m": { "inputTokens": 970 } } } }),
        ),
    ]
}

pub(super) fn opencode() -> Value {
    let tool = |id: &str, tool: &str, state: Value| json!({ "type": "tool", "callID": id, "tool": tool, "state": state });
    let tokens = json!({ "input": 70, "output": 30, "cache": { "read": 900 } });
    let parts = [
        json!({ "type": "text", "text": REPLY }),
        tool(
            "1",
            "bash",
            json!({ "status": "completed", "input": { "command": "make test" }, "output": FAULT, "metadata": { "exit": 2 } }),
        ),
        tool(
            "2",
            "edit",
            json!({ "status": "completed", "input": { "filePath": "a.rs", "oldString": "a", "newString": "b" } }),
        ),
        tool(
            "3",
            "bash",
            json!({ "status": "error", "input": { "command": "git push" }, "error": "The user rejected permission" }),
        ),
        json!({ "type": "step-finish", "tokens": tokens }),
    ];
    json!({ "info": { "id": "s", "directory": CWD }, "messages": [
        { "info": { "role": "user", "time": { "created": MILLIS } }, "parts": [{ "type": "text", "text": "Mend it" }] },
        { "info": { "role": "assistant", "tokens": tokens }, "parts": parts },
    ] })
}

#[track_caller]
pub(super) fn check(digest: &Digest, flavor: Agent) {
    let (summary, steps) = (&digest.summary, &digest.detail.steps);
    assert_eq!(
        (summary.flavor, &*summary.id, summary.project.origin.cwd.as_deref()),
        (flavor, "s", Some(CWD))
    );
    assert_eq!(
        (summary.started, summary.tokens, summary.prompts, &*digest.detail.first_prompt),
        (MILLIS, 100, 1, "Mend it"),
        "{flavor:?}"
    );
    let said: Vec<_> = digest.prose.iter().map(|said| (said.by.name(), &*said.text)).collect();
    assert_eq!(said, [("user", "Mend it"), ("agent", "It needs TOKEN=[REDACTED] first.")], "{flavor:?}");
    let told: Vec<_> = steps.iter().map(|step| (step.kind, &*step.input, step.outcome)).collect();
    assert_eq!(
        told,
        [
            (Kind::Shell, "make test", Outcome::Failed),
            (Kind::Edit, "a.rs", Outcome::Ok),
            (Kind::Shell, "git push", Outcome::Refused)
        ],
        "{flavor:?}"
    );
    assert_eq!(
        (steps[0].exit, &*steps[0].output, &*steps[1].hunks[0].added),
        (Some(2), "error: no schema; TOKEN=[REDACTED]", "b"),
        "{flavor:?}"
    );
    assert_eq!(
        digest.tallies.iter().map(|tally| tally.failed).collect::<Vec<_>>(),
        [true, false, true],
        "{flavor:?}"
    );
}

pub(super) const CLAUDE: &str = ".claude/projects/p/s.jsonl";
pub(super) const CODEX: &str = ".codex/sessions/2026/03/01/rollout-s.jsonl";
pub(super) const GEMINI: &str = ".gemini/tmp/app/chats/session-1.jsonl";
pub(super) const GEMINI_ROOT: (&str, &[u8]) = (".gemini/tmp/app/.project_root", CWD.as_bytes());
