//! Candidates as the command line shows them, and how they stay tied to the catalog.

use serde_json::json;

use crate::sessions::{Call, GLOB, claude, three};
use crate::world::{keys, newcomer, solo, write};

const STALE: [Call; 3] = [
    ("make test", 2, "error: fixtures are behind the schema\nmake: *** [test] Error 1"),
    ("make fixtures", 0, ""),
    ("make test", 0, "ok"),
];
const TOKEN: [Call; 2] =
    [("./deploy", 1, "fatal: STAGE_NAME is not set"), ("STAGE_NAME=dev ./deploy", 0, "done")];

#[test]
fn the_table_ranks_and_show_explains() {
    let ada = newcomer();
    three(&ada, "stale", &STALE);
    claude(&ada, "a", &GLOB);
    claude(&ada, "b", &GLOB);
    insta::assert_snapshot!(
        ada.smem(&["detect"]).ok().stdout + &ada.smem(&["show", "problem:error"]).ok().stdout
    );
}

#[test]
fn the_json_has_every_key_of_the_contract() {
    let ada = newcomer();
    three(&ada, "stale", &STALE);
    let first = &ada.json(&["detect"])["candidates"][0];
    for key in "key polarity signal_type locus title frequency sessions repos flavors cross_flavor cost_impact score actionable examples fix".split(' ') {
        assert!(first.get(key).is_some(), "{key}");
    }
    assert_eq!(
        first["fix"],
        json!({ "kind": "prepare", "summary": "Run `make fixtures` before `make test`.", "verified_sessions": 3, "wording": "sessions" })
    );
    assert_eq!(
        (&first["cross_flavor"], &first["repos"], &first["cost_impact"]),
        (&json!(true), &json!(["app"]), &json!(400))
    );
    let all = ada.json(&["detect", "--all"]);
    assert_eq!(keys(&all["candidates"])[1..], ["success:recovery:outcome"]);
    assert_eq!(all["candidates"][1]["actionable"], false);
}

#[test]
fn the_order_of_the_files_changes_nothing() {
    let ada = newcomer();
    three(&ada, "stale", &STALE);
    three(&ada, "glob", &GLOB);
    let at_once = ada.json(&["detect", "--all"]);
    let piecemeal = ada.with_env("SMEM_HOME", ada.home.join("second").display());
    let mut files: Vec<_> = walkdir::WalkDir::new(ada.home.join(".claude"))
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .collect();
    while let Some(file) = files.pop() {
        write(
            &ada.home.join(format!("other/.claude/projects/{}", files.len())).join(file.file_name()),
            std::fs::read(file.path()).unwrap(),
        );
        piecemeal.smem(&["capture", "--home", "../other"]).ok();
    }
    assert_eq!(piecemeal.json(&["detect", "--all"]), at_once);
}

#[test]
fn adding_a_rule_keeps_promotions_and_rejections_attached() {
    let ada = solo();
    three(&ada, "stale", &STALE);
    three(&ada, "token", &TOKEN);
    ada.smem(&["promote", "problem:error:make-fixtures"]).ok();
    ada.smem(&["reject", "problem:error:stage"]).ok();
    // The transcripts are gone, so the new rules must be applied to what the store kept.
    ada.shell("rm -r ~/.claude ~/.codex").ok();
    let rules = "[[cause]]\nid = 'stale'\nline = 'behind the schema'\n[[cause]]\nid = 'stage'\nline = 'STAGE_NAME is not'\n";
    write(&ada.home.join("policy.toml"), ada.smem(&["policy"]).stdout + rules);
    ada.smem(&["policy", "edit", "--from", "../policy.toml"]).ok();

    assert_eq!(keys(&ada.json(&["detect"])["candidates"]), ["problem:project:stale"]);
    let listed = ada.json(&["detect", "--all"]);
    let status = |key: &str| {
        listed["candidates"].as_array().unwrap().iter().find(|entry| entry["key"] == key).unwrap()["catalog"]
            ["status"]
            .clone()
    };
    assert_eq!(
        (status("problem:project:stale"), status("problem:project:stage")),
        (json!("approved"), json!("rejected"))
    );
    let tip = ada.tip();
    assert_eq!(ada.json(&["review", "--auto-approve"])["unchanged"].as_array().unwrap().len(), 2);
    ada.smem(&["promote", "problem:project:stale"]).ok().says("Nothing to change");
    assert_eq!(ada.tip(), tip);
}

#[test]
fn promote_records_the_sessions_that_detect_showed() {
    let ada = solo();
    claude(&ada, "here", &GLOB);
    three(&ada.at(ada.home.join("elsewhere")), "there", &GLOB);
    ada.smem(&["detect", "--all-projects"]).ok();
    assert_eq!(ada.json(&["promote", "zsh"])["pattern"]["provenance"]["evidence"]["frequency"], 4);
}

#[test]
fn a_hand_written_pattern_gathers_evidence() {
    let ada = solo();
    ada.smem(&["policy", "set", "manual_needs_evidence", "true"]).ok();
    ada.smem(&["add", "Warm the cache", "--resolution", "Run make warm first.", "--cause", "cache is cold"])
        .ok()
        .says("provisional");
    three(&ada, "cold", &[("make", 1, "note: the cache is cold today")]);
    assert_eq!(keys(&ada.json(&["review", "--auto-approve"])["bumped"]), ["manual:warm-the-cache"]);
    assert_eq!(ada.statuses(), "warm-the-cache=approved");
}
