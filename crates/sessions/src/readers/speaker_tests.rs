//! Who is taken to have said what, and commands whose end is told apart from their call.

use serde_json::{Value, json};

use super::fixtures::{claude_call, claude_record, codex_call, codex_record, jsonl, read};
use crate::READING;
use crate::digest::{Digest, Outcome};

fn of_claude(records: &[Value]) -> Digest {
    read(&[(".claude/projects/p/s.jsonl", jsonl(records))])
}

fn of_codex(source: &str, records: &[Value]) -> Digest {
    let header = codex_record("session_meta", json!({ "id": "s", "cwd": "/app", "source": source }));
    read(&[(".codex/sessions/rollout-s.jsonl", jsonl(&[header]) + &jsonl(records))])
}

fn said(digest: &Digest) -> Vec<String> {
    digest.prose.iter().map(|said| format!("{}: {}", said.by, said.text)).collect()
}

fn text(role: &str, text: &str) -> Value {
    claude_record(role, json!({ "content": text }))
}

fn with(mut record: Value, key: &str, value: Value) -> Value {
    record[key] = value;
    record
}

fn queue(operation: &str, content: Option<&str>) -> Value {
    json!({ "type": "queue-operation", "operation": operation, "content": content })
}

fn queued(mode: &str, prompt: &str) -> Value {
    json!({ "type": "attachment", "attachment": { "type": "queued_command", "commandMode": mode, "prompt": prompt } })
}

#[test]
fn a_message_typed_during_a_turn_is_kept_once() {
    let digest = of_claude(&[
        text("user", "Begin"),
        queue("enqueue", Some("Only in the queue")),
        queue("remove", None),
        text("assistant", "One."),
        queue("enqueue", Some("Also attached")),
        queue("remove", None),
        queued("prompt", "Also attached"),
        text("assistant", "Two."),
        queue("enqueue", Some("Taken back")),
        queue("popAll", Some("Taken back")),
        queue("enqueue", Some("The next turn")),
        queue("dequeue", None),
        text("user", "The next turn"),
        queue("enqueue", Some(r#"{"task_id":"t","description":"A task has ended"}"#)),
        queue("remove", None),
        text("assistant", "Three."),
    ]);
    let expected = "user: Begin|user: Only in the queue|agent: One.|user: Also attached|agent: Two.|user: The next turn|agent: Three.";
    assert_eq!(said(&digest).join("|"), expected);
    assert_eq!(digest.summary.prompts, 4);
}

#[test]
fn what_a_program_wrote_is_not_the_users() {
    let loaded = json!([
        { "type": "tool_result", "tool_use_id": "t", "content": [{ "type": "tool_reference" }] },
        { "type": "text", "text": "Tool loaded." },
    ]);
    let digest = of_claude(&[
        claude_record("user", json!({ "content": loaded })),
        with(text("user", "A peer asks"), "origin", json!({ "kind": "peer" })),
        with(text("user", "Time to look again"), "promptSource", json!("system")),
        text("user", "<task-notification>\n</task-notification>\nRead the output file"),
        text("user", "Operation stopped by hook: Wait"),
        text("user", "Stop hook feedback:\nLint first"),
        with(text("user", "Do phase 3"), "entrypoint", json!("sdk-cli")),
    ]);
    assert_eq!(said(&digest), ["plan: Do phase 3"]);
    let mut read_again = digest;
    read_again.absorb(of_claude(&[text("user", "Tool loaded.")]));
    assert_eq!(said(&read_again), ["plan: Do phase 3"]);

    let message = |text| codex_record("event_msg", json!({ "type": "user_message", "message": text }));
    assert_eq!(said(&of_codex("exec", &[message("Do phase 3")])), ["plan: Do phase 3"]);
    let messages = ["<heartbeat>\nLook\n</heartbeat>", "PLEASE IMPLEMENT THIS PLAN:\nMove it", "Thanks"];
    assert_eq!(said(&of_codex("cli", &messages.map(message))), ["plan: Move it", "user: Thanks"]);
}

#[test]
fn a_background_command_has_the_status_of_its_notice() {
    let notice = |task: &str, status: &str, end: &str| {
        format!(
            "<task-notification>\n<task-id>{task}</task-id>\n<status>{status}</status>\n<summary>Background command \"exit code 9\" {end}</summary>\n</task-notification>"
        )
    };
    let mut records = Vec::new();
    for task in ["a", "b", "c", "d"] {
        let result = format!(
            "Command did not complete within its limit and was moved to the background (ID: {task})."
        );
        records.extend(claude_call(task, "Bash", json!({ "command": "make" }), &result, false));
    }
    records.push(queued("task-notification", &notice("a", "failed", "failed with exit code 2")));
    records.push(text("user", &notice("b", "completed", "completed (exit code 0)")));
    records.push(queue("enqueue", Some(&notice("c", "killed", "was stopped"))));
    let polled = "<exit_code>2</exit_code><output>error: no rule";
    records.extend(claude_call("p", "TaskOutput", json!({ "task_id": "a" }), polled, false));
    let digest = of_claude(&records);
    let ends = Vec::from_iter(digest.detail.steps.iter().map(|step| (step.outcome, step.exit)));
    assert_eq!(
        ends,
        [
            (Outcome::Failed, Some(2)),
            (Outcome::Ok, None),
            (Outcome::Cancelled, None),
            (Outcome::Pending, None)
        ]
    );
    assert_eq!(digest.detail.steps[0].output, "error: no rule");
    assert!(digest.prose.is_empty());
}

#[test]
fn each_command_of_a_script_is_one_step_however_its_line_was_made() {
    let script = "await tools.exec_command({cmd: 'make a'}); await tools.exec_command({cmd: `make ${b}`}); await tools.exec_command({cmd})";
    let [call, output] =
        codex_call("c", "exec", json!(script), json!("Script completed\nOutput:\nall of it"));
    let ended = |line: &str, exit: i32| {
        let item = json!({ "type": "CommandExecution", "id": line, "command": ["sh", "-c", line], "exit_code": exit });
        codex_record("event_msg", json!({ "type": "item_completed", "item": item }))
    };
    let digest = of_codex(
        "cli",
        &[call, ended("make a", 0), ended("make b", 0), ended("lint", 1), ended("lint", 1), output],
    );
    let steps = Vec::from_iter(digest.detail.steps.iter().map(|step| (&*step.input, step.outcome)));
    assert_eq!(steps, [("make a", Outcome::Ok), ("make b", Outcome::Ok), ("lint", Outcome::Failed)]);
    assert!(digest.tallies[0].failed);
}

#[test]
fn fetched_comments_are_kept_once_and_within_bounds() {
    let bash =
        |id, line: &str, output: &str| claude_call(id, "Bash", json!({ "command": line }), output, false);
    let reply = "Mended in the last commit, as you asked.";
    let listed = json!([{ "body": "Drop TOKEN=q7Lm2Xv9Rt4Zk8 here." }, { "body": reply }]).to_string();
    let tool = "mcp__github__pull_request_read";
    let calls = [
        bash("1", &format!("gh api repos/a/b/pulls/7/comments -f body='{reply}'"), &listed),
        bash("2", "cat saved.json", r#"{"body": "A file"}"#),
        bash("3", "gh api repos/a/b/pulls/7/comments", &listed),
        bash("4", "gh api repos/a/b/pulls/7/comments", &listed),
        claude_call("5", tool, json!({ "method": "get_reviews" }), r#"[{"body":"Add a test."}]"#, false),
    ];
    assert_eq!(
        said(&of_claude(&calls.concat())),
        ["review: Drop TOKEN=[REDACTED] here.", "review: Add a test."]
    );

    let many = Value::from_iter((0..60).map(|n| json!({ "body": format!("{n} {}", "word ".repeat(900)) })));
    let digest = of_claude(&bash("1", "gh pr view --json comments", &many.to_string()));
    assert_eq!(digest.prose.len(), 40);
    assert!(digest.prose.iter().all(|said| said.text.len() < 1510));
}

#[test]
fn a_dossier_does_not_come_back() {
    let dossier = "error: an old failure\n{\"body\": \"An old comment\"}";
    let bash =
        |id, line: &str, output: &str| claude_call(id, "Bash", json!({ "command": line }), output, true);
    let calls = [
        bash("1", "git -C app smem learn; gh pr view --comments", &format!("Exit code 1\n{dossier}")),
        bash("2", "./show", &format!("Exit code 1\n{READING} 1\n{dossier}")),
        claude_call("3", "mcp__plugin_smem_smem__learn", json!({}), dossier, true),
        [text("user", &format!("{READING} 2\n{dossier}")), json!({})],
    ];
    let digest = of_claude(&calls.concat());
    assert!(digest.prose.is_empty() && digest.detail.steps.iter().all(|step| step.output.is_empty()));
}
