//! One suite for every reader, each on the same made-up session in its own format; then each
//! format's own traps.

use serde_json::json;
use smem_base::Agent;

use super::fixtures::{
    CLAUDE, CODEX, CWD, GEMINI, GEMINI_ROOT, TIME, check, claude, claude_call, claude_record, codex,
    codex_call, codex_record, copilot, gemini, grok, jsonl, opencode, read, read_home,
};
use crate::digest::{Digest, Outcome, Sandbox};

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
