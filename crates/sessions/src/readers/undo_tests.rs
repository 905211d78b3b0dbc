//! Turns that the user took back.

use serde_json::{Value, json};

use super::fixtures::{claude_record, codex_record, jsonl, read};
use crate::digest::Digest;

fn said(digest: &Digest) -> String {
    Vec::from_iter(digest.prose.iter().map(|said| &*said.text)).join(" ")
}

/// Checks a whole reading, and one that follows a reading of the first `before` records.
fn check(path: &str, mut records: Vec<Value>, before: usize, expected: &str) {
    for (second, record) in records.iter_mut().enumerate().filter(|(_, one)| !one["timestamp"].is_number()) {
        record["timestamp"] = format!("2026-03-01T10:00:{second:02}Z").into();
    }
    let mut whole = read(&[(path, jsonl(&records))]);
    assert_eq!(said(&whole), expected);
    whole.absorb(read(&[(path, jsonl(&records[..before]))]));
    assert_eq!(said(&whole), expected);
    assert!(expected.starts_with(&whole.detail.first_prompt) && !whole.detail.first_prompt.is_empty());
}

fn claude(list: &[(&str, &str, &str)]) -> Vec<Value> {
    let record = |(role, text, parent): &(&str, &str, &str)| {
        let mut record = claude_record(role, json!({ "content": text }));
        record["uuid"] = json!(text);
        record["parentUuid"] = json!(parent);
        record
    };
    list.iter().map(record).collect()
}

#[test]
fn a_claude_prompt_undoes_the_turns_from_its_sibling_on() {
    let path = ".claude/projects/p/s.jsonl";
    let records = claude(&[
        ("user", "plan", "hook"),
        ("assistant", "how", "plan"),
        ("user", "mongo", "how"),
        ("assistant", "collection", "mongo"),
        ("user", "index", "collection"),
        ("user", "postgres", "how"),
        ("assistant", "table", "postgres"),
        ("user", "<command-name>/exit</command-name>", "how"),
        ("user", "[Request interrupted by user]", "how"),
    ]);
    check(path, records, 5, "plan how postgres table");
    check(path, claude(&[("user", "typo", "hook"), ("user", "meant", "hook")]), 1, "meant");
}

#[test]
fn a_codex_rollback_undoes_as_many_turns_as_it_says() {
    let user = |text| codex_record("event_msg", json!({ "type": "user_message", "message": text }));
    let agent = |text| {
        let content = json!([{ "type": "output_text", "text": text }]);
        codex_record("response_item", json!({ "type": "message", "role": "assistant", "content": content }))
    };
    let records = vec![
        codex_record("session_meta", json!({ "id": "s", "cwd": "/app" })),
        user("plan"),
        agent("how"),
        user("more"),
        agent("mongo"),
        user("more"),
        agent("index"),
        codex_record("event_msg", json!({ "type": "thread_rolled_back", "num_turns": 2 })),
        user("more"),
        agent("postgres"),
    ];
    check(".codex/sessions/rollout-s.jsonl", records, 7, "plan how more postgres");
}

#[test]
fn a_grok_marker_undoes_the_turns_from_its_target_on() {
    let text = |kind: &str, text: &str| json!({ "sessionUpdate": kind, "content": { "text": text } });
    let updates = [
        text("user_message_chunk", "plan"),
        text("agent_message_chunk", "how"),
        text("user_message_chunk", "mongo"),
        text("agent_message_chunk", "collection"),
        json!({ "sessionUpdate": "rewind_marker", "target_prompt_index": 1 }),
        text("user_message_chunk", "postgres"),
    ];
    let line = |(at, update)| json!({ "timestamp": 1_772_359_200 + at, "params": { "update": update } });
    let records = updates.into_iter().enumerate().map(line).collect();
    check(".grok/sessions/%2Fapp/s/updates.jsonl", records, 4, "plan how postgres");
}

#[test]
fn a_gemini_rewind_also_takes_back_what_was_stored_before() {
    let user = |text| json!({ "id": text, "type": "user", "content": text });
    let records = vec![
        json!({ "sessionId": "s" }),
        user("plan"),
        user("mongo"),
        json!({ "$rewindTo": "mongo" }),
        user("postgres"),
    ];
    check(".gemini/tmp/app/chats/session-s.jsonl", records, 3, "plan postgres");
}
