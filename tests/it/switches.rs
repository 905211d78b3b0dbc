//! `smem.capture` and `smem.prose` hold, however and wherever a session is captured.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::privacy::everything;
use crate::projects::confide;
use crate::sessions::talk;
use crate::world::{Person, newcomer, write};

const SWITCHES: [&str; 2] = ["smem.capture", "smem.prose"];

pub fn stop(person: &Person, transcript: &Path) {
    write(&person.home.join("input"), json!({ "transcript_path": transcript }).to_string());
    person.shell("git-smem hook claude stop < \"$HOME/input\"").ok();
}

/// Captures from a repository of its own, and gives all that is stored then.
fn stored(ada: &Person) -> String {
    let outside = ada.at(ada.home.join("outside"));
    outside.shell("git init -q && git smem consolidate --sessions --all-projects").ok();
    everything(&outside, &["smem"])
}

#[test]
fn prose_alone_can_be_kept_out() {
    let ada = newcomer();
    ada.git(&["config", "smem.prose", "off"]);
    stop(&ada, &crate::history::history(&ada));
    let all = stored(&ada);
    assert!(all.contains("src/export.rs") && !all.contains("a cent") && !all.contains("draft pull"));
}

#[test]
fn a_switch_holds_from_the_users_settings_and_from_an_included_file() {
    for switch in SWITCHES {
        let included = format!(
            "git config --file ../off {switch} no; git config --global \"includeIf.gitdir:$PWD/.path\" \"$HOME/off\""
        );
        let removed = format!("{included}; cd; rm -rf app");
        for setting in [format!("git config --global {switch} false"), included, removed] {
            let ada = newcomer();
            confide(&ada, "heron");
            ada.shell(&setting).ok();
            assert!(!stored(&ada).contains("plan heron"), "{setting}");
        }
    }
}

#[test]
fn a_switch_holds_when_the_folder_is_renamed_or_removed() {
    for switch in SWITCHES {
        for change in ["mv app elsewhere", "rm -rf app", "git -C app worktree remove ../unseen"] {
            let ada = newcomer();
            ada.shell(&format!("git config {switch} false; git smem recall; git worktree add -q ../unseen"))
                .ok();
            confide(&ada, "heron");
            confide(&ada.at(ada.home.join("unseen")), "ibis");
            ada.at(&ada.home).shell(change).ok();
            let all = stored(&ada);
            assert!(!all.contains("plan heron") && !all.contains("plan ibis"), "{switch}: {change}");
        }
    }
}

#[test]
fn a_session_that_may_be_of_a_project_that_is_off_waits_for_a_claim() {
    for switch in SWITCHES {
        let ada = newcomer();
        let vault = ada.at(ada.home.join("vault"));
        vault.shell(&format!("git init -q; git config {switch} false")).ok();
        confide(&vault, "heron");
        ada.git(&["worktree", "add", "--quiet", "../gone"]);
        confide(&ada.at(ada.home.join("gone")), "ibis");
        ada.git(&["worktree", "remove", "../gone"]);
        assert!(!stored(&ada).contains("plan ibis"));
        ada.smem(&["capture", "--claim", "../gone"]).ok();
        ada.smem(&["recall", "audit"]).ok().says("plan ibis");
    }
}

#[test]
fn what_was_said_while_a_switch_was_off_stays_out_for_good() {
    let said = [("user", "First the heron"), ("agent", "Then the ibis"), ("user", "Last the jay")];
    for switch in SWITCHES {
        for by_hook in [false, true] {
            let ada = newcomer();
            let read = |messages: usize| {
                let path = talk(&ada, "long", 1, &said[..messages]);
                if by_hook { stop(&ada, &path) } else { drop(ada.smem(&["capture"]).ok()) }
            };
            read(1);
            ada.git(&["config", switch, "false"]);
            read(2);
            // Nothing reads this one before the switch is on again.
            confide(&ada, "kite");
            std::thread::sleep(std::time::Duration::from_millis(20));
            ada.git(&["config", "--unset", switch]);
            read(3);
            let all = stored(&ada);
            let found = ["heron", "ibis", "jay", "plan kite"].map(|word| all.contains(word));
            assert_eq!(found, [true, false, true, false], "{switch}, by hook: {by_hook}");
        }
    }
}

#[test]
fn a_transcript_with_no_times_keeps_out_what_it_had_while_the_switch_was_off() {
    let ada = newcomer();
    let path = ada.home.join(".cursor/projects/app/agent-transcripts/s/s.jsonl");
    let line = |text| {
        format!(
            "{}\n",
            json!({ "role": "user", "message": { "content": [{ "type": "text", "text": text }] } })
        )
    };
    write(&path, line("First the heron"));
    ada.shell("git config --global smem.prose false; git smem capture --all-projects; git config --global smem.prose true")
        .ok();
    write(&path, line("First the heron") + &line("Then the ibis"));
    let all = stored(&ada);
    assert!(!all.contains("heron") && all.contains("ibis"));
}

#[test]
fn a_session_that_enters_a_repository_falls_under_its_switches_from_then_on() {
    for by_hook in [false, true] {
        let ada = newcomer();
        let vault = ada.at(ada.home.join("vault"));
        vault.shell("git init -q; git config smem.capture false").ok();
        let record = |second: u32, person: &Person, role: &str, part: serde_json::Value| {
            let time = format!("2026-03-01T10:00:0{second}Z");
            format!(
                "{}\n",
                json!({ "type": role, "cwd": person.repo, "timestamp": time, "message": { "content": [part] } })
            )
        };
        let text = |text: &str| json!({ "type": "text", "text": text });
        let call = json!({ "type": "tool_use", "id": "c", "name": "Bash", "input": { "command": "cd ../vault && make" } });
        let lines = [
            record(1, &ada, "user", text("First the heron")),
            record(2, &ada, "assistant", call),
            record(
                3,
                &vault,
                "user",
                json!({ "type": "tool_result", "tool_use_id": "c", "is_error": true, "content": "error: no ibis" }),
            ),
            record(4, &vault, "user", text("Then the jay")),
            record(5, &ada, "assistant", text("In short, the kite")),
        ];
        let path = ada.home.join(".claude/projects/app/s.jsonl");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, lines.concat()).unwrap();
        if by_hook {
            stop(&vault, &path);
        }
        let all = stored(&ada);
        assert_eq!(
            ["heron", "ibis", "jay", "kite"].map(|word| all.contains(word)),
            [true, false, false, false]
        );
    }
}

#[test]
fn a_clone_that_is_gone_keeps_its_project_off_until_another_clone_says_otherwise() {
    let ada = newcomer();
    ada.shell(
        "git clone -q . ../copy; cd ../copy; git config smem.capture false; git smem recall; cd; rm -rf copy",
    )
    .ok();
    confide(&ada, "heron");
    assert!(!stored(&ada).contains("plan heron"));
    ada.git(&["config", "smem.capture", "true"]);
    confide(&ada, "ibis");
    let all = stored(&ada);
    assert!(!all.contains("plan heron") && all.contains("plan ibis"));
}

#[test]
fn a_switch_holds_in_a_submodule_and_for_a_path_that_a_tool_names() {
    let ada = newcomer();
    let vault = ada.at(ada.home.join("vault"));
    vault.start_repository(&[]);
    ada.at(ada.home.join("lib")).start_repository(&[]);
    vault
        .shell("git -c protocol.file.allow=always submodule -q add ../lib; git config smem.capture false")
        .ok();
    confide(&vault.at(vault.repo.join("lib")), "heron");
    let tools = [
        ("Read", json!({ "file_path": "../vault/a.txt" })),
        ("Grep", json!({ "pattern": "x", "path": vault.repo })),
    ];
    for (tool, input) in tools {
        let parts = json!([{ "type": "tool_use", "id": tool, "name": tool, "input": input }, { "type": "text", "text": "It has an ibis" }]);
        let record = json!({ "type": "assistant", "cwd": ada.repo, "timestamp": "2026-03-01T10:00:00Z", "message": { "content": parts } });
        write(&ada.home.join(format!(".claude/projects/app/{tool}.jsonl")), record.to_string());
    }
    let all = stored(&ada);
    assert!(!all.contains("plan heron") && !all.contains("an ibis"));
}

#[test]
fn hooks_take_up_a_running_session_when_its_switch_is_on_again() {
    let ada = newcomer();
    let said = [("user", "First the heron"), ("user", "Then the ibis")];
    ada.git(&["config", "smem.prose", "false"]);
    stop(&ada, &talk(&ada, "s", 1, &said[..1]));
    ada.git(&["config", "smem.prose", "true"]);
    stop(&ada, &talk(&ada, "s", 1, &said));
    let all = stored(&ada);
    assert!(!all.contains("heron") && all.contains("ibis"));
}

#[test]
fn prose_that_a_store_of_the_second_format_kept_out_stays_out() {
    let ada = newcomer();
    confide(&ada, "heron");
    ada.shell(
        "git config smem.prose false; git smem capture; git config --unset smem.prose; rm -r ../smem/clones",
    )
    .ok();
    let second = "DELETE FROM notes; DELETE FROM files; ALTER TABLE prose DROP COLUMN summary; PRAGMA user_version = 2";
    rusqlite::Connection::open(ada.home.join("smem/evidence.db")).unwrap().execute_batch(second).unwrap();
    assert!(!stored(&ada).contains("plan heron"));
}

#[test]
fn a_memory_note_obeys_the_switches_and_is_forgotten_with_its_project() {
    let settings = SWITCHES.map(|switch| format!("git config {switch} false; git smem capture"));
    for change in settings.iter().map(String::as_str).chain(["git smem capture; git smem capture --forget ."])
    {
        let ada = newcomer();
        let transcript = confide(&ada, "heron");
        write(&transcript.with_file_name("memory/ibis.md"), "The ibis contract ends in May.");
        ada.shell(change).ok();
        assert!(!stored(&ada).contains("ibis contract"), "{change}");
    }
}
