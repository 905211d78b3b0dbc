//! One suite for every reader, each on the same made-up session in its own format; then each
//! format's own traps.

use std::path::Path;

use serde_json::{Value, json};
use smem_agents::Adapted as _;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_guard::{CORRECTED, UNFINISHED, WHAT_RAN};

use super::{Found, READERS};
use crate::Analyser;
use crate::digest::{Digest, Kind, Outcome, Sandbox, Step};
use crate::project::{Origin, Project};
use crate::recorder::Recorder;
use crate::store::{EditText, Packed, Seen, Store};

const CWD: &str = r"C:\work\app";
const TIME: &str = "2026-03-01T10:00:00Z";
const MILLIS: i64 = 1_772_359_200_000;
const FAULT: &str = "\x1b[31merror: no schema; TOKEN=q7Lm2Xv9Rt4Zk8\x1b[0m";

const REPLY: &str = "It needs TOKEN=q7Lm2Xv9Rt4Zk8 first.";

pub(super) fn jsonl(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn read_home(home: &Path) -> Vec<Digest> {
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

fn claude() -> Vec<Value> {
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

fn codex() -> Vec<Value> {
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

fn copilot() -> Vec<Value> {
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

fn gemini() -> Vec<Value> {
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

fn grok() -> Vec<Value> {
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

fn opencode() -> Value {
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
fn check(digest: &Digest, flavor: Agent) {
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

const CLAUDE: &str = ".claude/projects/p/s.jsonl";
const CODEX: &str = ".codex/sessions/2026/03/01/rollout-s.jsonl";
const GEMINI: &str = ".gemini/tmp/app/chats/session-1.jsonl";
const GEMINI_ROOT: (&str, &[u8]) = (".gemini/tmp/app/.project_root", CWD.as_bytes());

#[test]
fn every_line_format_tells_the_same_story_however_it_was_saved_or_torn() {
    for (flavor, path, records) in [
        (Agent::Claude, CLAUDE, claude()),
        (Agent::Codex, CODEX, codex()),
        (Agent::Copilot, ".copilot/session-state/s/events.jsonl", copilot()),
        (Agent::Gemini, GEMINI, gemini()),
        (Agent::Grok, ".grok/sessions/C%3A%5Cwork%5Capp/s/updates.jsonl", grok()),
    ] {
        let text = jsonl(&records);
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let damaged = format!(
            "{{\"type\":\"user\",\"mess\n{}{{\"type\":\"new-kind\"}}\n{{\"torn\":",
            text.replacen('\n', "", 2)
        );
        for (bytes, skipped) in [
            (text.trim_end().as_bytes(), (0, 0)),
            (windows.as_bytes(), (0, 0)),
            (&utf16, (0, 0)),
            (damaged.as_bytes(), (2, 1)),
        ] {
            let digest = read(&[(path, bytes), GEMINI_ROOT]);
            check(&digest, flavor);
            assert_eq!(
                (digest.summary.unreadable_lines, digest.summary.unknown_lines),
                skipped,
                "{flavor:?}"
            );
        }
    }
}

#[test]
fn documents_databases_and_compressed_files_tell_it_too() {
    let document = json!({ "sessionId": "s", "startTime": TIME, "messages": gemini()[1..] });
    check(
        &read(&[(".gemini/tmp/app/chats/session-1.json", format!("{document:#}").as_bytes()), GEMINI_ROOT]),
        Agent::Gemini,
    );
    check(
        &read(&[(".local/share/opencode/ses_1.json", format!("Exporting session\n{:#}", opencode()))]),
        Agent::Opencode,
    );
    let (plain, packed_path) = (jsonl(&codex()).into_bytes(), format!("{CODEX}.zst"));
    let packed = zstd::encode_all(&*plain, 1).unwrap();
    check(&read(&[(&packed_path, &packed)]), Agent::Codex);
    check(&read(&[(&packed_path, b"stale".to_vec()), (CODEX, plain)]), Agent::Codex);

    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join(".local/share/opencode");
    std::fs::create_dir_all(&folder).unwrap();
    let db = rusqlite::Connection::open(folder.join("opencode.db")).unwrap();
    db.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE session (id, parent_id, directory, time_updated); CREATE TABLE message (id, session_id, data); CREATE TABLE part (id, message_id, session_id, time_updated, data)").unwrap();
    db.execute("INSERT INTO session VALUES ('s', NULL, ?, 1)", [CWD]).unwrap();
    for (id, message) in ["m1", "m2"].into_iter().zip(opencode()["messages"].as_array().unwrap()) {
        db.execute("INSERT INTO message VALUES (?, 's', ?)", [id, &message["info"].to_string()]).unwrap();
        for (number, part) in message["parts"].as_array().unwrap().iter().enumerate() {
            db.execute(
                "INSERT INTO part VALUES (?, ?, 's', 1, ?)",
                [&number.to_string(), id, &part.to_string()],
            )
            .unwrap();
        }
    }
    check(&read_home(home.path())[0], Agent::Opencode);
}

fn outcomes(digest: &Digest) -> Vec<(&str, Outcome, &str)> {
    digest.detail.steps.iter().map(|step| (&*step.input, step.outcome, &*step.output)).collect()
}

#[test]
fn claude_background_commands_cancellations_and_remarks() {
    let bash = |command: &str| json!({ "command": command });
    let mut records = [
        claude_call(
            "1",
            "Bash",
            bash("make slow"),
            "Command running in background with ID: b1. Output is in a file",
            false,
        ),
        claude_call(
            "2",
            "TaskOutput",
            json!({ "task_id": "b1" }),
            "<exit_code>2</exit_code>\n<output>\nerror: late",
            false,
        ),
        claude_call(
            "3",
            "Bash",
            bash("ls"),
            "<tool_use_error>Sibling tool call errored</tool_use_error>",
            true,
        ),
        claude_call(
            "4",
            "Bash",
            bash("npm i"),
            "The user doesn't want to proceed. The user said:\nx user said:\nuse pnpm\n\nNote: be kind",
            true,
        ),
    ]
    .concat();
    records.extend(
        ["[Request interrupted by user]", "keep it short"]
            .map(|text| claude_record("user", json!({ "content": text }))),
    );
    let digest = read(&[(CLAUDE, jsonl(&records).replace("The user said:\\nx ", ""))]);
    assert_eq!(
        outcomes(&digest),
        [
            ("make slow", Outcome::Failed, "error: late"),
            ("ls", Outcome::Cancelled, ""),
            ("npm i", Outcome::Refused, "")
        ]
    );
    assert_eq!(
        digest.detail.remarks.iter().map(|remark| &*remark.text).collect::<Vec<_>>(),
        ["use pnpm", "keep it short"]
    );
}

#[test]
fn subagents_name_their_parent() {
    for path in [".claude/projects/p/s/subagents/agent-a1.jsonl", ".claude/projects/p/agent-a1.jsonl"] {
        let summary = read(&[(path, jsonl(&claude()))]).summary;
        assert_eq!((summary.parent.as_deref(), &*summary.id, summary.prompts), (Some("s"), "s/agent-a1", 0));
    }
    assert_eq!(
        read(&[(".gemini/tmp/app/chats/main/s.jsonl", jsonl(&gemini()))]).summary.parent.as_deref(),
        Some("main")
    );
    let header = codex_record(
        "session_meta",
        json!({ "id": "fork", "source": { "subagent": { "thread_spawn": { "parent_thread_id": "s" } } } }),
    );
    let (fork, parent) =
        (read(&[(CODEX, jsonl(&[header]) + &jsonl(&codex()))]), read(&[(CODEX, jsonl(&codex()))]));
    assert_eq!(
        (&*fork.summary.id, fork.summary.parent.as_deref(), &fork.tallies),
        ("fork", Some("s"), &parent.tallies)
    );
}

#[test]
fn codex_charges_a_late_exit_to_its_command() {
    let poll =
        |id: &str, output: &str| codex_call(id, "write_stdin", json!({ "session_id": 7 }), json!(output));
    let running = "Process running with session ID 7\nOutput:\n";
    let mut records = [
        codex_call(
            "1",
            "exec_command",
            json!({ "cmd": "make test" }),
            json!(format!("{running}error: first ")),
        ),
        poll("2", &format!("{running}half\n")),
        poll("3", "Process exited with code 1\nOutput:\n"),
        codex_call(
            "4",
            "exec_command",
            json!({ "cmd": "make lint", "sandbox_permissions": "require_escalated" }),
            json!(running),
        ),
    ]
    .concat();
    records.push(codex_record("event_msg", json!({ "type": "exec_command_end", "call_id": "4", "exit_code": 3, "aggregated_output": "error: only here" })));
    let digest = read(&[(CODEX, jsonl(&records))]);
    assert_eq!(
        outcomes(&digest),
        [
            ("make test", Outcome::Failed, "error: first half"),
            ("make lint", Outcome::Failed, "error: only here")
        ]
    );
    assert_eq!(
        digest.detail.steps.iter().map(|step| step.sandbox).collect::<Vec<_>>(),
        [Sandbox::Inside, Sandbox::Escaped]
    );
}

#[test]
fn codex_code_mode_yields_its_commands() {
    let parts = |texts: &[&str]| json!(texts.iter().map(|text| json!({ "text": text })).collect::<Vec<_>>());
    let (done, run) = ("Script completed\nOutput:\n", |command: &str| {
        format!("await tools.exec_command({{cmd: \"{command}\"}});")
    });
    let records = [
        codex_call(
            "1",
            "exec",
            json!(run("make a") + &run("make b")),
            parts(&[done, r#"{"exit_code":0,"output":"fine"}"#, r#"{"exit_code":2,"output":"error: b"}"#]),
        ),
        codex_call("2", "exec", json!(run("make c")), json!("Script running with cell ID 4\nOutput:\n")),
        codex_call("3", "wait", json!({ "cell_id": "4" }), parts(&[done, "error: no status"])),
        codex_call("4", "exec", json!(run("cat log")), parts(&[done, "error: only quoted"])),
    ];
    let digest = read(&[(CODEX, jsonl(&records.concat()))]);
    let expected = [
        ("make a", Outcome::Ok, "fine"),
        ("make b", Outcome::Failed, "error: b"),
        ("make c", Outcome::Unknown, "error: no status"),
        ("cat log", Outcome::Unknown, ""),
    ];
    assert_eq!(outcomes(&digest), expected);
}

#[test]
fn gemini_keeps_the_last_copy_of_a_message_and_honours_a_rewind() {
    let mut records = gemini();
    records.insert(2, json!({ "id": "g", "type": "gemini", "tokens": { "input": 5000 } }));
    records.extend([
        json!({ "id": "undone", "type": "user", "content": "never mind" }),
        json!({ "$rewindTo": "undone" }),
        json!({ "$set": { "messages": gemini()[1..] } }),
    ]);
    check(&read(&[(GEMINI, jsonl(&records).as_bytes()), GEMINI_ROOT]), Agent::Gemini);
}

#[test]
fn claudes_commands_answers_and_plans_are_prose() {
    let typed = |text: &str| claude_record("user", json!({ "content": text }));
    let mut records = vec![
        typed("<command-name>/model</command-name>\n<command-args>opus</command-args>"),
        typed(
            "<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>12</command-args>",
        ),
    ];
    let answered =
        r#"User has answered your questions: "Store?"="SQLite", "Tests?"="Yes". You can now continue."#;
    records.extend(claude_call("1", "AskUserQuestion", json!({}), answered, false));
    records.extend(claude_call("2", "ExitPlanMode", json!({ "plan": "# Add a store" }), "", false));
    let digest = read(&[(CLAUDE, jsonl(&records))]);
    let said: Vec<_> = digest.prose.iter().map(|said| (said.by.name(), &*said.text)).collect();
    let answers = "Store? Answer: SQLite\n\nTests? Answer: Yes";
    assert_eq!(said, [("user", "/review 12"), ("user", answers), ("plan", "# Add a store")]);
}

fn note(ran: Option<&str>) -> String {
    let what_ran = ran.map(|line| format!("{WHAT_RAN}{line}")).unwrap_or_default();
    format!("{CORRECTED}, by your team's rule:\n- Use python3.{what_ran}")
}

fn read_claude(records: &[Value]) -> Digest {
    read(&[(".claude/projects/app/s.jsonl", jsonl(records))])
}

fn lines_and_outcomes(digest: &Digest) -> Vec<(&str, Outcome)> {
    digest.detail.steps.iter().map(|step| (&*step.input, step.outcome)).collect()
}

#[test]
fn a_step_has_its_branch_and_folder_where_they_are_not_the_sessions() {
    let at = |id: &str, branch: &str, folder: &str| {
        claude_call(id, "Edit", json!({ "file_path": "a" }), "done", false).map(|mut record| {
            record["gitBranch"] = branch.into();
            record["cwd"] = folder.into();
            record
        })
    };
    let places = |digest: &Digest| {
        let summary = &digest.summary;
        let place = |step: &Step| {
            let branch = step.branch.as_ref().or(summary.branch.as_ref());
            let folder = step.shell_folder.as_ref().or(summary.project.origin.cwd.as_ref());
            format!("{} {}", branch.unwrap(), folder.unwrap())
        };
        Vec::from_iter(digest.detail.steps.iter().map(place))
    };
    let records = [at("1", "main", "/a"), at("2", "fix", "/a/web"), at("3", "main", "/a")].concat();
    let whole = read_claude(&records);
    assert_eq!(places(&whole), ["main /a", "fix /a/web", "main /a"]);
    assert_eq!((&whole.detail.steps[2].branch, &whole.detail.steps[2].shell_folder), (&None, &None));

    let mut cut_short = read_claude(&records[2..]);
    cut_short.absorb(whole.clone());
    assert_eq!(places(&cut_short), places(&whole));
}

#[test]
fn claudes_corrected_call_is_the_line_that_ran() {
    let call = |id, output: &str| claude_call(id, "Bash", json!({ "command": "python a" }), output, false);
    let context = |id: &str, ran| {
        let attachment =
            json!({ "type": "hook_additional_context", "toolUseID": id, "content": ["A hint", note(ran)] });
        json!({ "type": "attachment", "attachment": attachment })
    };
    let [first, result] = call("1", "done");
    let mut records = vec![first, context("1", Some("TOKEN=q7Lm2Xv9Rt4Zk8 python3 a")), result];
    records.extend(call("2", &note(Some("python3 a"))));
    records.extend(call("3", "error: it is torn"));
    let before_the_note = read_claude(&records);
    records.push(context("3", None));
    let mut digest = read_claude(&records);
    digest.absorb(before_the_note);
    assert_eq!(
        lines_and_outcomes(&digest),
        [
            ("TOKEN=[REDACTED] python3 a", Outcome::Ok),
            ("python a", Outcome::Ok),
            ("python a", Outcome::Refused)
        ]
    );
}

#[test]
fn codexs_note_finds_its_call_among_several() {
    let context = |ran| {
        let content = json!([{ "type": "input_text", "text": note(ran) }]);
        codex_record("response_item", json!({ "type": "message", "role": "developer", "content": content }))
    };
    let passed = |output: &str| json!(format!("Exit code: 0\nWall time: 1 seconds\nOutput:\n{output}"));
    let run =
        |id, line: &str| codex_call(id, "exec_command", json!({ "cmd": line }), passed(&note(Some("echo"))));
    let long = format!("python {}", "x".repeat(700));
    let calls = [run("1", "ls"), run("2", "ls && python a"), run("3", &long), run("4", "python b")];
    let mut records = vec![codex_record("session_meta", json!({ "id": "s", "cwd": CWD }))];
    records.extend(calls.iter().map(|[call, _]| call.clone()));
    records.extend([Some("python3 b"), None, Some("ls && python3 a")].map(context));
    records.extend(calls.iter().map(|[_, output]| output.clone()));

    let script = r#"await tools.exec_command({cmd: computed}); await tools.exec_command({cmd: "python c"})"#;
    let [script, _] = codex_call("5", "exec", json!(script), json!(""));
    let item = json!({ "type": "CommandExecution", "id": "exec-1", "command": ["bash", "-c", "python3 c"], "exit_code": 0 });
    let ended = codex_record("event_msg", json!({ "type": "item_completed", "item": item }));
    records.extend([script, context(Some("uv run mypy")), context(Some("python3 c")), ended]);
    let digest = read(&[(".codex/sessions/rollout-s.jsonl", jsonl(&records))]);
    assert_eq!(
        lines_and_outcomes(&digest),
        [
            ("ls", Outcome::Ok),
            ("ls && python3 a", Outcome::Ok),
            (&*long, Outcome::Refused),
            ("python3 b", Outcome::Ok),
            ("python3 c", Outcome::Ok),
        ]
    );
}

#[test]
fn our_reason_why_a_turn_may_not_end_is_no_prompt() {
    let reason = format!("{UNFINISHED}, by your team's rule:\n- Run the tests.");
    let quoting = format!("Why do I read \"{UNFINISHED}\"?");
    let texts = [
        "[Request interrupted by user]".to_owned(),
        format!("Stop hook feedback:\n{reason}"),
        format!("<hook_prompt hook_run_id=\"1\">{reason}</hook_prompt>"),
        reason,
        quoting.clone(),
    ];
    let digest = read_claude(&texts.map(|text| claude_record("user", json!({ "content": text }))));
    assert_eq!((digest.summary.prompts, &digest.detail.first_prompt), (1, &quoting));
    assert_eq!((digest.prose.len(), &digest.detail.remarks[0].text), (1, &quoting));
}

#[test]
fn the_text_of_edits_is_read_again_and_never_stored() {
    struct NoFindings;
    impl Analyser for NoFindings {
        fn id(&self) -> &str {
            "none"
        }
        fn analyse(&self, _: &Digest, _: Option<&str>) -> String {
            String::new()
        }
    }
    let long = "console.log(1)\n".repeat(1000) + "end";
    let patch = "*** Begin Patch\n*** Update File: c.js\n@@\n-old\n+new\n*** Add File: d.js\n+TOKEN=q7Lm2Xv9Rt4Zk8\n*** End Patch";
    let calls = [
        ("Write", json!({ "file_path": "a.js", "content": long })),
        (
            "MultiEdit",
            json!({ "file_path": "b.js", "edits": vec![json!({ "old_string": "x", "new_string": "y" }); 9] }),
        ),
        ("apply_patch", json!({ "patch": patch })),
        ("Bash", json!({ "command": long })),
        ("Write", json!({ "file_path": "withheld.js", "content": "x" })),
    ];
    let call = |(id, (tool, input)): (usize, (&str, Value))| {
        claude_call(&id.to_string(), tool, input, "done", false)
    };
    let records = Vec::from_iter(calls.into_iter().enumerate().flat_map(call));
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("s.jsonl");
    std::fs::write(&path, jsonl(&records)).unwrap();

    let stored = read_claude(&records[..8]);
    assert!(stored.detail.steps.iter().all(|step| step.hunks.is_empty() && step.input.len() < long.len()));
    let store = Store::open(&home.path().join("smem")).unwrap();
    store.put(&Packed::new(&stored, String::new()).unwrap(), &NoFindings).unwrap();
    let seen = Seen { size: 0, modified: 0, transcript: Some(stored.summary.key()), passed_over: None };
    store.put_file(path.to_str().unwrap(), &seen).unwrap();
    let again = || {
        let all =
            store.map_digests_with_edit_text(|_| true, |digest, _, text| (digest.detail.steps.clone(), text));
        all.unwrap().remove(0)
    };

    let (steps, text) = again();
    let added = |at: usize| Vec::from_iter(steps[at].hunks.iter().map(|hunk| (&*hunk.path, &*hunk.added)));
    assert_eq!((text, steps.len()), (EditText::Whole, 4));
    assert_eq!(added(0), [("a.js", &*long)]);
    assert_eq!(added(1), [("b.js", "y"); 9]);
    assert_eq!(added(2), [("c.js", "new"), ("d.js", "TOKEN=[REDACTED]")]);
    assert_eq!(steps[3].input, long);

    std::fs::remove_file(&path).unwrap();
    assert_eq!(again(), (stored.detail.steps, EditText::Partial));
}
