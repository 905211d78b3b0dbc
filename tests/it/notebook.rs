//! Session files, topic files and importing.

use std::path::PathBuf;

use serde_json::json;

use crate::sessions::{Call, GLOB, claude, codex, talk};
use crate::world::{Person, newcomer, solo, write};

const TESTS: Call = ("cargo test 2>&1 | tail", 0, "test result: ok. 11 passed; 0 failed");
const COMMIT: Call = ("git commit -m 'Keep times in UTC'", 0, "[main 1a2b3c4] Keep");

fn notebook(person: &Person) -> PathBuf {
    let entries = std::fs::read_dir(person.home.join("smem/projects")).unwrap();
    entries.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap()
}

fn read(person: &Person, name: &str) -> String {
    std::fs::read_to_string(notebook(person).join(name)).unwrap().replace(person.home.to_str().unwrap(), "~")
}

#[test]
fn a_session_becomes_a_file_and_entries_that_follow_it_in_place() {
    let ada = newcomer();
    claude(&ada, "one", &[GLOB[0], GLOB[1], TESTS, COMMIT]);
    let listed = ada.json(&["session", "list"])["sessions"][0].take();
    assert_eq!(
        (&listed["activities_detected"], &listed["needs_summary"], &listed["needs_consolidation"]),
        (&json!(["testing", "debugging"]), &json!(true), &json!(true))
    );
    ada.smem(&["consolidate", "one"]).ok();
    insta::assert_snapshot!(
        ["sessions/one.md", "testing.md", "debugging.md", "MEMORY.md"]
            .map(|name| read(&ada, name))
            .join("\n=====\n")
    );
    ada.smem(&["consolidate", "one"]).ok().says("already consolidated");

    // Another agent's session with the same lessons adds nothing.
    codex(&ada, "two", json!({ "git": { "branch": "side" } }), &[GLOB[0], GLOB[1], TESTS]);
    ada.smem(&["consolidate", "two"]).ok().says("nothing new");
    assert_eq!(
        ada.json(&["session", "list", "--branch", "side", "--tag", "testing", "--date", "2026-03-01"])["sessions"]
            [0]["id"],
        "two"
    );

    claude(
        &ada,
        "one",
        &[GLOB[0], GLOB[1], TESTS, COMMIT, ("cargo test", 0, "test result: ok. 12 passed; 0 failed")],
    );
    ada.smem(&["consolidate", "--sessions"]).ok();
    let topics = r#"{"debugging": {"root_cause": "zsh expands it"}, "refactoring": {"Title": "Quote", "Implementation": "```\n## x"}}"#;
    ada.smem(&["session", "summarize", "one", "--summary", "Moved to UTC", "--topics", topics]).ok();
    let (testing, debugging) = (read(&ada, "testing.md"), read(&ada, "debugging.md"));
    assert!(
        testing.matches("## [").count() == 1
            && testing.contains("Test Run - cargo test")
            && testing.contains("12 passed"),
        "{testing}"
    );
    assert!(
        debugging.matches("## [").count() == 1 && debugging.contains("**Root Cause:** zsh expands it"),
        "{debugging}"
    );
    ada.smem(&["session", "summarize", "one", "--summary", "Other"]).fails("already written");
    ada.smem(&[
        "session",
        "summarize",
        "one",
        "--topics",
        r#"{"debugging": {"Prevention": "{how to avoid}"}}"#,
    ])
    .says("placeholder");
    ada.smem(&["recall", "zsh"]).ok().says("- topic: **Fixed:");
}

#[test]
fn hand_written_text_survives_and_a_damaged_topic_is_backed_up() {
    let ada = newcomer();
    claude(&ada, "one", &[GLOB[0], GLOB[1], TESTS]);
    ada.smem(&["consolidate", "latest"]).ok();
    let own: String = (0..188).map(|number| format!("- my note {number}\n")).collect();
    let edited = read(&ada, "debugging.md").replace("failed.", "failed, says Ada.");
    write(&notebook(&ada).join("MEMORY.md"), format!("# Mine\n\n## Notes\n{own}"));
    write(&notebook(&ada).join("debugging.md"), &edited);
    write(&notebook(&ada).join("testing.md"), b"\0\x01\0\0junk");
    ada.smem(&["consolidate", "one", "--force"]).ok().says("testing.md.backup-1");
    let index = read(&ada, "MEMORY.md");
    assert!(
        index.contains(&own) && index.lines().count() <= 200 && index.contains("(testing.md)"),
        "{index}"
    );
    ada.smem(&["consolidate", "one", "--force"]).ok();
    let notice = "*Edited by hand, so `git smem` no longer updates this entry.*\n\n";
    assert_eq!(read(&ada, "debugging.md"), edited.replace("**Problem:**", &format!("{notice}**Problem:**")));
    assert!(read(&ada, "testing.md").contains("11 passed"));
}

#[test]
fn a_session_starts_with_the_topics_as_they_are_and_with_hand_written_notes() {
    let ada = newcomer();
    claude(&ada, "one", &[GLOB[0], GLOB[1], TESTS]);
    ada.smem(&["consolidate", "latest"]).ok();
    write(&notebook(&ada).join("MEMORY.md"), read(&ada, "MEMORY.md") + "\n## Mine\n- Ask Bo first\n");
    std::fs::remove_file(notebook(&ada).join("testing.md")).unwrap();
    let start = ada
        .shell("echo '{}' | git-smem hook claude start")
        .ok()
        .says("debugging.md")
        .says("- Ask Bo first")
        .stdout;
    assert!(["testing.md", "sessions/one.md", "<!--"].iter().all(|text| !start.contains(text)), "{start}");
}

const PLAN: &str = "Implement the following plan:\n\n# Plan: Export invoices by page\n\n## Design decisions\n\n\
    - Keep amounts in cents, so that sums are exact\n- Write one file for each month of invoices\n\n## Steps\n- Write it all";
const REPORT: &str = "All tests pass. The export now rounds each page once, and its totals match the ledger again.\n\n\
    **Root cause:** the totals were rounded twice, once for each row and once more for the whole page.\n\n\
    Fixed by rounding only in `page_total`, after the rows are summed.\n\n\
    ## Next steps\n- Backfill the exports of last year";

#[test]
fn notes_are_in_the_sessions_own_words() {
    let ada = newcomer();
    let asked = "The export's totals are wrong by a cent on long pages. Please find out why.";
    let mending =
        [("user", "y please continue"), ("user", asked), ("edit", "src/export.rs"), ("agent", REPORT)];
    talk(&ada, "mend", 2, &mending);
    talk(&ada, "plan", 1, &[("user", PLAN), ("edit", "src/page.rs"), ("agent", "The export has pages now.")]);
    let musing = "The issue is that the totals are rounded twice, once for each row and once for the page.";
    talk(&ada, "idle", 1, &[("user", "Why are totals wrong?"), ("agent", musing)]);
    ada.smem(&["consolidate", "--sessions"]).ok();
    let summary = read(&ada, "sessions/mend.md");
    let summary = summary.split("## Summary").nth(1).unwrap().split("## Session Stats").next().unwrap();
    insta::assert_snapshot!(
        [summary, &read(&ada, "debugging.md"), &read(&ada, "architecture.md")].join("=====\n")
    );
    assert!(!notebook(&ada).join("learnings.md").exists());
}

#[test]
fn a_session_starts_where_the_last_one_on_its_branch_stopped_and_repeats_no_rule() {
    let ada = solo();
    ada.smem(&["add", "Cents", "--resolution", "Keep amounts in cents, so that sums are exact."]).ok();
    talk(&ada, "plan", 1, &[("user", PLAN), ("edit", "src/page.rs"), ("agent", REPORT)]);
    ada.git(&["switch", "-qc", "side"]);
    talk(
        &ada,
        "side",
        2,
        &[("user", "Try a darker theme for the site"), ("agent", "The site has a dark theme now.")],
    );
    ada.git(&["switch", "-q", "-"]);
    ada.smem(&["capture"]).ok();
    let start = || {
        let answer = ada.shell("echo '{}' | git-smem hook claude start").json();
        answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap().to_owned()
    };
    insta::assert_snapshot!(start());
    ada.smem(&["session", "summarize", "plan", "--next-steps", "Ask the auditors"]).ok();
    assert!(start().contains("> Open: Ask the auditors") && !start().contains("Backfill"));
    ada.git(&["switch", "-qc", "new"]);
    assert!(start().contains("## Last session, on side"), "{}", start());
}

#[test]
fn a_note_in_another_encoding_keeps_its_bytes_and_stops_no_other() {
    let ada = newcomer();
    claude(&ada, "one", &[GLOB[0], GLOB[1], TESTS]);
    ada.smem(&["consolidate", "latest"]).ok();
    let latin = b"# Mine\ncaf\xe9\n";
    for name in ["MEMORY.md", "testing.md", "own.md"] {
        write(&notebook(&ada).join(name), latin);
    }
    ada.smem(&["consolidate", "one", "--force"]).ok().says("MEMORY.md: line 2: it is not UTF-8 text");
    assert!(read(&ada, "testing.md").contains("11 passed"));

    let plugin = ada.home.join(".claude/projects/app/memory");
    let front = "---\ntimestamp_start: 2026-02-01T09:00:00Z\nsession_id: old\n---\n\n## Summary\nCafé ";
    write(&plugin.join("sessions/old.md"), [front.as_bytes(), b"cut \xe6\x9d\n"].concat());
    write(&plugin.join("own.md"), "Theirs\n");
    std::fs::rename(notebook(&ada).join("MEMORY.md"), notebook(&ada).join("index")).unwrap();
    ada.smem(&["import"]).ok().says("own.md differs");
    ada.smem(&["session", "show", "old"]).ok().says("Café cut");
    for name in ["index", "testing.md.backup-1", "own.md"] {
        assert_eq!(std::fs::read(notebook(&ada).join(name)).unwrap(), latin, "{name}");
    }

    ada.smem(&["checkpoint", "Chose a kiln"]).ok();
    ada.write(".memories/photo.png", b"\x89PNG\0");
    ada.git(&["add", "--all"]);
    ada.smem(&["hook", "pre-commit"]).ok();
    ada.write(".memories/2026-01-31/101500_ab.md", latin);
    let recalled = ada.json(&["recall"]);
    assert_eq!(recalled["checkpoints"].as_array().unwrap().len(), 1);
    assert!(recalled["skipped"].to_string().contains("line 2: it is not UTF-8 text"), "{recalled}");
    ada.git(&["add", "--all"]);
    ada.smem(&["hook", "pre-commit"]).fails("101500_ab.md:2");
}

#[test]
fn import_takes_both_stores_once_and_names_what_has_no_place() {
    let ada = newcomer();
    let plugin = ada.home.join(".claude/projects/app/memory");
    let front = "timestamp_start: 2026-02-01T09:00:00Z\nsession_id: old\ngit_branch: main\ngit_commit: 0123456\nstatus: completed\nactivities_detected: [\n  \"debugging\"\n]\nend_reason: clear\nend_reason: exit";
    write(
        &plugin.join("sessions/old.md"),
        format!(
            "---\n{front}\n---\n\n## Summary\nFound the gap\n\n## Files Modified\n```\nsrc/a.rs\n```\n\n---\n"
        ),
    );
    write(&plugin.join(".tool-activity-old.jsonl"), "{\n  \"activity_type\": \"testing\"\n}\n");
    write(
        &plugin.join("debugging.md"),
        "# app - Debugging\n\n## [2026-02-01 09:00] Fixed: the gap\n\n**Problem:** hours\n\n---\n",
    );
    write(&plugin.join("MEMORY.md"), "# app - Project Memory\n\n## Key Patterns\n- Always UTC\n");
    write(&plugin.join("photo.png"), "x");
    let entity =
        |name: &str, kind: &str| json!({ "name": name, "entityType": kind, "observations": ["Noted"] });
    let relation = |from: &str, kind: &str, to: &str| json!({ "from": from, "relationType": kind, "to": to });
    let relations = [
        relation("Fire", "has_status", "status:complete"),
        relation("Fire", "has_status", "status:active"),
        relation("Kiln", "uses", "Lost"),
    ];
    write(&ada.home.join("old/memory.json"), json!({ "entities": [entity("Kiln", "project"), entity("Fire", "task"), entity("X", "wizard")], "relations": relations }).to_string());
    write(&ada.home.join("old/sessions.json"), json!({ "dev_1_a": [{ "type": "session_completed", "timestamp": "2026-02-01T09:00:00Z", "summary": "Built it", "project": "Kiln" }] }).to_string());

    ada.smem(&["import"]).ok().says("1 session, 1 topic entry and 1 line").says("photo.png");
    ada.smem(&["import", "../old"])
        .ok()
        .says("2 entities, 1 relation")
        .says("\"X\"")
        .says("Entity 'Lost' not found")
        .says("1 closed session");
    let state = || {
        ada.shell("find . ../smem/projects -name .git -prune -o -type f -exec cksum {} + | sort").ok().stdout
    };
    // The first command that finds the notebooks leaves a stamp beside them.
    ada.smem(&["session", "list"]).ok();
    let before = state();
    ada.smem(&["import", "../old", "../.claude"]).ok().says("0 entities").says("0 sessions");
    assert_eq!(state(), before);
    let old = ada.json(&["session", "list", "--file", "a.rs"])["sessions"][0].take();
    assert_eq!(
        (&old["commit"], &old["activities_detected"], &old["summary"]),
        (&json!("0123456"), &json!(["debugging", "testing"]), &json!("Found the gap"))
    );
    assert!(
        read(&ada, "MEMORY.md").contains("- Always UTC")
            && read(&ada, "sessions/old.md").contains("end_reason: exit")
    );
    assert_eq!(ada.json(&["plan", "list"])["plans"][0]["tasks"][0]["status"], "done");
    ada.smem(&["graph", "start"]).ok().says("Kiln - Built it");
}
