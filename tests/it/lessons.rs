//! What stands around the lessons: sessions left out, unexplained failures, instruction files, and an agent's help.

use serde_json::json;

use crate::sessions::{Call, GLOB, claude, three};
use crate::world::{Person, keys, newcomer, solo, write};

const WRAPPED: [Call; 2] = [
    ("thin zig build test", 2, "error: unrecognized subcommand 'zig'"),
    ("zig build test", 0, "All 3 tests passed."),
];
const CLOSED: Call = ("make sync", 1, "syncing\nerror: the mirror closed the connection");
const CLOSED_KEY: &str = "problem:error:make-the-mirror-closed-the-connection";

/// Sessions that each go about one failure in their own way, so that no fix is learned.
pub fn unexplained(ada: &Person) {
    let synced = ("make sync", 0, "syncing\nin step");
    claude(ada, "a", &[synced, CLOSED, ("./tunnel up", 0, "up again"), synced]);
    claude(ada, "b", &[synced, CLOSED, ("make clean", 0, ""), CLOSED]);
    claude(ada, "c", &[synced, CLOSED, ("git reset --hard", 0, "")]);
}

#[test]
fn detect_lists_what_it_cannot_explain_and_what_it_left_out() {
    let ada = newcomer();
    unexplained(&ada);
    three(&ada, "wrapped", &WRAPPED);
    ada.shell("git init -q ../other").ok();
    claude(&ada.at(ada.home.join("other")), "elsewhere", &GLOB);
    claude(&ada.at(ada.home.join("deleted")), "gone", &GLOB);
    ada.shell("rmdir ../deleted").ok();
    write(&ada.repo.join("AGENTS.md"), "# Checks\n\n```sh\nthin zig build test\n```\n");
    let first = ada.smem(&["detect"]).ok().stdout;
    ada.smem(&["detect", "--all"]).ok().says(CLOSED_KEY);
    assert_eq!(ada.smem(&["detect"]).ok().stdout, first, "a second run counts the same");
    insta::assert_snapshot!(first + &ada.smem(&["explain", CLOSED_KEY]).ok().stdout);

    let left_out = json!({ "other_projects": 1, "folder_gone": 1, "before_since": 0, "not_work": 0 });
    ada.smem(&["detect", "--all-projects"]).ok().says("from 8 sessions");
    assert_eq!(ada.json(&["detect"])["left_out"], left_out, "once they are in the store, too");
    assert_eq!(ada.json(&["detect", "--since", "2026-04-01"])["left_out"]["before_since"], 6);
    ada.smem(&["detect"]).ok();
    ada.smem(&["show", CLOSED_KEY]).ok().says("No fix is known.");
}

#[test]
fn a_lesson_that_the_team_has_written_down_is_marked() {
    let ada = solo();
    three(&ada, "wrapped", &WRAPPED);
    write(
        &ada.repo.join("CLAUDE.md"),
        "# Rules\n\n- Be brief.\n- Never start `zig` through `thin`: run `zig build test`.\n",
    );
    let said = "Said at line 4 of CLAUDE.md, broken in 3 sessions";
    ada.smem(&["detect"]).ok().says(&format!("{said}."));
    ada.shell("git add CLAUDE.md && git commit -qm Rules --date 2026-06-01T00:00:00Z").ok();
    ada.smem(&["show", "problem:usage"]).ok().says(&format!("{said}, all before"));
    ada.shell("git commit -q --amend --no-edit --date 2026-01-01T00:00:00Z").ok();
    let listing = ada.json(&["detect"]);
    assert_eq!(listing["candidates"][0]["instruction_lines"][0]["sessions_since"], 3);

    // What a file says today is no evidence.
    write(&ada.home.join("listing.json"), listing.to_string());
    ada.smem(&["promote", "problem:usage", "--from", "../listing.json"]).ok();
    assert!(!ada.json(&["list"]).to_string().contains("instruction_lines"));
}

#[test]
fn an_agents_explanation_is_tested_against_the_history_and_waits_for_a_person() {
    let ada = solo();
    unexplained(&ada);
    assert_eq!(keys(&ada.json(&["explain"])["failures"]), [CLOSED_KEY]);
    let explain =
        |cause, resolution| ada.smem(&["explain", CLOSED_KEY, "--cause", cause, "--resolution", resolution]);
    let cause = "the mirror closed the connection";
    explain("the disk is full", "Free some room.").fails("no failing call prints");
    explain("syncing", "Wait.").fails("that did not fail print");
    explain(cause, "Restart the computer.").fails("nothing in the sessions bears out this fix");
    explain("error", "Try again.").fails("too short");
    explain(cause, "Run `make mirror` first.").fails("no session ran `make mirror`");
    explain(cause, "Run `make clean` before `make sync`.").fails("passed in 0 of 1 session");
    explain(cause, "Run `git reset --hard` first.").fails("can destroy work");
    assert_eq!(ada.json(&["suggest"])["candidates"], json!([]));

    let fix = "Run `./tunnel up` before `make sync`.";
    let answer =
        &ada.tools(&[("explain", json!({ "key": CLOSED_KEY, "cause": cause, "resolution": fix }))])[0];
    assert!(answer["content"][0]["text"].as_str().unwrap().contains("worked in 1 session"), "{answer}");
    let queued = &ada.json(&["suggest"])["candidates"][0];
    assert_eq!(
        (&queued["fix"]["wording"], queued["sessions"].as_array().unwrap().len()),
        (&json!("agent"), 3)
    );
    let tip = ada.tip();
    assert_eq!(ada.json(&["review", "--auto-approve"])["added"], json!([]));
    assert_eq!(ada.tip(), tip);
}

#[test]
fn a_decision_on_a_retired_rules_key_claims_what_is_now_learned() {
    let ada = solo();
    let library = [
        ("cargo test --lib", 101, "error: no library targets found in package `app`"),
        ("cargo test", 0, ""),
    ];
    three(&ada, "library", &library);
    three(&ada, "deny", &[("cargo deny check", 101, "error: no such command: `deny`")]);
    // The keys and expressions that the first release wrote for these.
    for (action, key, cause) in [
        ("promote", "problem:usage:cargo-no-library", "^error: no library targets found"),
        ("reject", "problem:missing:cargo-deny", "^error: no such (?:sub)?command: `deny`"),
    ] {
        let old = json!({ "key": key, "frequency": 3, "sessions": ["a", "b", "c"], "cross_flavor": true, "match": { "cause": [cause] } });
        ada.smem(&[action, key, "--from", &ada.candidates(&[old])]).ok();
    }
    let listing = ada.json(&["detect", "--all"]);
    let lessons = listing["candidates"].as_array().unwrap().iter().filter(|one| one["actionable"] == true);
    let mut statuses: Vec<_> = lessons.map(|one| one["catalog"]["status"].as_str()).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [Some("provisional"), Some("rejected")], "{listing}");
    assert!(!listing.to_string().contains("\"problem:usage:cargo-no-library\""));
}
