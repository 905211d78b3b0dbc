//! The evidence store, and which sessions count.

use std::fs;

use serde_json::json;

use crate::sessions::{GLOB, claude, codex, three};
use crate::world::{Person, newcomer, write};

fn frequency(person: &Person, flags: &[&str]) -> u64 {
    person.json(&[&["detect", "--min-sessions=1"], flags].concat())["candidates"][0]["frequency"]
        .as_u64()
        .unwrap_or(0)
}

#[test]
fn a_grown_rewritten_moved_or_deleted_transcript_neither_doubles_nor_lowers() {
    for budget in ["1g", "0"] {
        let ada = newcomer();
        ada.git(&["config", "smem.storeBudget", budget]);
        claude(&ada, "s", &GLOB);
        assert_eq!(frequency(&ada, &[]), 1);
        assert_eq!(ada.json(&["capture"])["read"], 0);
        let path = claude(&ada, "s", &[GLOB, GLOB].concat());
        assert_eq!(frequency(&ada, &[]), 2);
        write(&ada.home.join(".claude/projects/moved/s.jsonl"), fs::read(&path).unwrap());
        assert_eq!(frequency(&ada, &[]), 2);
        claude(&ada, "s", &GLOB[..1]);
        assert_eq!(frequency(&ada, &[]), 2);
        fs::remove_dir_all(ada.home.join(".claude")).unwrap();
        assert_eq!(frequency(&ada, &[]), 2);
        let totals = &ada.json(&["capture"])["flavors"]["claude"];
        assert_eq!(
            (&totals["sessions"], &totals["tool_calls"], &totals["failed_tool_calls"]),
            (&json!(1), &json!(4), &json!(2))
        );
    }
}

#[test]
fn the_size_budget_evicts_detail_before_counts() {
    let ada = newcomer();
    three(&ada, "glob", &GLOB);
    ada.git(&["config", "smem.storeBudget", "100"]);
    ada.smem(&["capture"]).ok().says("3 old transcripts lost their commands and output");
    let store = rusqlite::Connection::open(ada.home.join("smem/evidence.db")).unwrap();
    assert_eq!(store.query_row("SELECT count(*) FROM details", [], |row| row.get::<_, i64>(0)).unwrap(), 0);
    assert_eq!(frequency(&ada, &[]), 3);
}

#[test]
fn clones_and_worktrees_are_one_project_and_namesakes_are_two() {
    let ada = newcomer();
    ada.git(&["remote", "add", "origin", "git@forge.test:team/app.git"]);
    let (clone, worktree, namesake) =
        (ada.at(ada.home.join("copy")), ada.at(ada.home.join("wt")), ada.at(ada.home.join("other/app")));
    clone.git(&["clone", "--quiet", "../app", "."]);
    ada.git(&["worktree", "add", "--quiet", "../wt"]);
    namesake.start_repository(&[]);
    for (number, place) in
        [&ada.at(ada.repo.join("src")), &clone, &worktree, &namesake].into_iter().enumerate()
    {
        claude(place, &number.to_string(), &GLOB);
    }
    let gone = ada.at(ada.home.join("gone"));
    codex(&gone, "by-remote", json!({ "git": { "repository_url": "https://forge.test/team/app" } }), &GLOB);
    codex(&gone, "unrelated", json!({}), &GLOB);
    assert_eq!(frequency(&ada, &[]), 4);
    assert_eq!(frequency(&namesake, &[]), 1);
    fs::remove_dir_all(&worktree.repo).unwrap();
    assert_eq!(frequency(&ada, &[]), 4);
    assert_eq!(frequency(&gone, &["--all-projects"]), 6);
    assert_eq!(frequency(&ada, &["--since", "2026-03-02"]), 0);
}

#[test]
fn home_overrides_apply_unless_a_home_is_named() {
    let ada = newcomer();
    three(&ada, "glob", &GLOB);
    fs::rename(ada.home.join(".claude"), ada.home.join("c")).unwrap();
    fs::rename(ada.home.join(".codex"), ada.home.join("x")).unwrap();
    let moved = ada
        .with_env("CLAUDE_CONFIG_DIR", ada.home.join("c").display())
        .with_env("CODEX_HOME", ada.home.join("x").display());
    moved.smem(&["capture", "--home", "."]).fails("no transcripts were found");
    assert_eq!(frequency(&moved, &[]), 3);
}

#[test]
fn an_unreadable_file_is_named_and_a_torn_line_is_counted() {
    let ada = newcomer();
    let path = claude(&ada, "s", &GLOB);
    let text = fs::read_to_string(&path).unwrap();
    write(&path, format!("{{\"type\":\"assist\n{{\"type\":\"brand-new\"}}\n{text}{{\"type\":"));
    write(&ada.home.join(".codex/sessions/rollout-bad.jsonl.zst"), "not compressed");
    let report = ada.smem(&["capture", "--json"]).says("warning: skipped").json();
    assert!(report["skipped"][0]["path"].as_str().unwrap().ends_with("rollout-bad.jsonl.zst"));
    let totals = &report["flavors"]["claude"];
    assert_eq!(
        (&totals["tool_calls"], &totals["unreadable_lines"], &totals["unknown_lines"]),
        (&json!(2), &json!(2), &json!(1))
    );
}

#[test]
fn no_secret_home_path_or_escape_gets_past_capture() {
    let ada = newcomer();
    ada.smem(&["init"]).ok();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let command = format!("curl -H 'Authorization: Bearer {token}' /Users/kim/a?b");
    three(
        &ada,
        "leak",
        &[(&command, 1, &format!("zsh:1: no matches found: /Users/kim/a?b={token}\x1b]0;title\x07\x08"))],
    );
    let shown = ada.smem(&["show", "zsh"]).ok().says("~/a?b").stdout;
    ada.smem(&["promote", "zsh"]).ok();
    let store = rusqlite::Connection::open(ada.home.join("smem/evidence.db")).unwrap();
    let detail: Vec<u8> = store.query_row("SELECT data FROM details", [], |row| row.get(0)).unwrap();
    let stored =
        [zstd::decode_all(&*detail).unwrap(), fs::read(ada.home.join("smem/evidence.db")).unwrap()].concat();
    assert!(!String::from_utf8_lossy(&stored).contains("a1B2"));
    for text in [shown, ada.git(&["log", "--patch", "smem/catalog"])] {
        assert!(
            !text.contains("a1B2") && !text.contains("kim") && !text.contains(['\x1b', '\x08']),
            "{text}"
        );
    }
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(ada.home.join("smem/evidence.db")).unwrap())
            & 0o077,
        0
    );
}

#[test]
fn a_newer_store_is_refused_and_a_damaged_one_is_set_aside() {
    let ada = newcomer();
    claude(&ada, "s", &GLOB);
    ada.smem(&["capture"]).ok();
    let path = ada.home.join("smem/evidence.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 9).unwrap();
    let before = fs::read(&path).unwrap();
    ada.smem(&["detect"]).fails("has format version 9");
    assert_eq!(fs::read(&path).unwrap(), before);
    write(&path, "not a database, but someone's only copy");
    ada.smem(&["capture"]).ok().says("evidence.db.damaged-1");
    assert!(fs::read_to_string(ada.home.join("smem/evidence.db.damaged-1")).unwrap().contains("only copy"));
}

#[test]
fn a_store_with_a_broken_page_keeps_its_other_sessions_and_what_was_forgotten() {
    let ada = newcomer();
    (0..200).for_each(|number| drop(claude(&ada, &format!("s{number:03}"), &GLOB)));
    ada.shell("git smem capture && git smem capture --forget s000 && rm ../.claude/projects/app/s1*").ok();
    let path = ada.home.join("smem/evidence.db");
    let mut bytes = fs::read(&path).unwrap();
    let row = memchr::memmem::find(&bytes, br#""id":"s150""#).unwrap();
    bytes[row / 16384 * 16384..][..16384].fill(0xff);
    write(&path, &bytes);

    ada.smem(&["detect"]).ok().says("was damaged, and a copy is kept as");
    assert_eq!(fs::read(path.with_extension("db.damaged-1")).unwrap()[row], 0xff);
    let sessions = ada.json(&["detect"])["candidates"][0]["sessions"].take();
    assert_eq!(sessions.as_array().unwrap().len(), 199, "{sessions}");
    assert_eq!(sessions[0], "claude:s001");
}

#[test]
fn a_memory_note_is_recalled_as_it_stands_and_is_no_session() {
    let ada = newcomer();
    let transcript = crate::projects::confide(&ada, "heron");
    let totals = ada.json(&["capture"])["flavors"].clone();
    let note = transcript.with_file_name("memory/ports.md");
    let recalled = || ada.smem(&["recall", "staging port"]).ok().stdout;

    write(
        &note,
        "---\ndescription: Where staging listens\n---\nThe staging port is 81, with TOKEN=q7Lm2Xv9Rt4Zk8.",
    );
    write(&note.with_file_name("MEMORY.md"), "# Index\n- [Ports](ports.md): the staging port, indexed\n");
    assert_eq!(ada.json(&["capture"])["flavors"], totals);
    let first = recalled();
    assert!(first.contains("is 81") && !first.contains("q7Lm2") && !first.contains("indexed"), "{first}");
    assert!(!ada.smem(&["session", "list"]).ok().stdout.contains("note-"));

    write(&note, "The staging port is 9090 now.");
    crate::switches::stop(&ada, &transcript);
    let second = recalled();
    assert!(second.contains("is 9090") && !second.contains("is 81"), "{second}");

    fs::remove_file(&note).unwrap();
    ada.smem(&["capture"]).ok();
    assert!(!recalled().contains("9090"));
}

#[test]
fn a_moved_memory_folder_is_read() {
    let ada = newcomer();
    claude(&ada, "s1", &GLOB);
    write(&ada.repo.join(".claude/settings.local.json"), r#"{"autoMemoryDirectory": "~/kept"}"#);
    write(&ada.home.join("kept/ports.md"), "The staging port is 81.");
    ada.smem(&["capture"]).ok();
    ada.smem(&["recall", "staging port"]).ok().says("is 81");

    // The user's own setting holds for every project, so only a session's edit ties a note to one.
    write(&ada.home.join(".claude/settings.json"), r#"{"autoMemoryDirectory": "~/all"}"#);
    let note = ada.home.join("all").join("own.md");
    write(&note, "The backup port is 82.");
    write(&ada.home.join("all/other.md"), "The backup port is 83.");
    crate::sessions::talk(&ada, "s2", 1, &[("user", "Note it"), ("edit", note.to_str().unwrap())]);
    let first_of_march = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_772_359_200);
    fs::File::options().write(true).open(&note).unwrap().set_modified(first_of_march).unwrap();
    ada.smem(&["capture"]).ok();
    let shown = ada.smem(&["recall", "backup port"]).ok().stdout;
    assert!(shown.contains("is 82") && !shown.contains("is 83"), "{shown}");
}

#[test]
fn our_own_reading_is_never_stored_even_if_its_header_was_met_first() {
    let ada = newcomer();
    let prompt = format!("{} 1 of 2\nThe heron dossier", smem_sessions::READING);
    let transcript =
        crate::sessions::talk(&ada, "reading", 1, &[("user", &prompt), ("agent", "A heron lesson.")]);
    crate::switches::stop(&ada, &transcript);
    let record = |kind: &str, payload| {
        format!("{}\n", json!({ "timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload }))
    };
    let header = record("session_meta", json!({ "id": "r", "cwd": ada.repo }));
    let rollout = ada.home.join(".codex/sessions/rollout-r.jsonl");
    write(&rollout, &header);
    ada.smem(&["capture"]).ok();
    write(&rollout, header + &record("event_msg", json!({ "type": "user_message", "message": prompt })));
    assert_eq!(ada.json(&["capture"])["flavors"], json!({}));
    assert!(!crate::privacy::everything(&ada, &["smem"]).contains("heron"));
}

#[test]
fn a_review_comment_is_stored_but_is_in_no_answer_or_summary() {
    let ada = newcomer();
    let comment = r#"[{"body": "We decided to rename the pelican module, because it misleads."}]"#;
    claude(&ada, "s1", &[("gh api repos/a/b/pulls/7/comments", 0, comment)]);
    let shown = ada.shell("git smem session show; git smem recall rename module").ok().stdout;
    assert!(!shown.contains("pelican"), "{shown}");
}

#[test]
fn sessions_that_cursor_keeps_only_in_its_databases_are_said_to_be_left_out() {
    let ada = newcomer();
    let said =
        json!({ "role": "user", "message": { "content": [{ "type": "text", "text": "Round the prices" }] } });
    write(&ada.home.join(".cursor/projects/app/agent-transcripts/filed/filed.jsonl"), format!("{said}\n"));
    for id in ["filed", "chat"] {
        write(&ada.home.join(format!(".cursor/chats/1/{id}/store.db")), "");
    }
    let editor = ada.home.join(".config/Cursor/User/globalStorage/state.vscdb");
    write(&editor, "");
    let rows = "CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB); INSERT INTO cursorDiskKV (key) VALUES
        ('composerData:filed'), ('bubbleId:filed:1'), ('composerData:own'), ('bubbleId:own:1'), ('bubbleId:own:2'), ('composerData:empty')";
    rusqlite::Connection::open(editor).unwrap().execute_batch(rows).unwrap();
    assert_eq!(ada.json(&["capture"])["unread"], 2);
    ada.smem(&["detect"])
        .ok()
        .says("Left out 2 sessions, of any project, that Cursor keeps only in its databases");
    ada.smem(&["doctor"]).says("2 sessions that it keeps only in its databases");
}
