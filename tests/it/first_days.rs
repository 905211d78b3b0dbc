//! The slips of a new user each get a way on.

use std::fs;

use crate::sessions::{GLOB, three};
use crate::world::{CATALOG, newcomer, solo, write};

#[test]
fn an_agent_that_gets_no_rules_is_named_with_the_fix() {
    let ada = solo();
    fs::create_dir(ada.home.join(".gemini")).unwrap();
    ada.smem(&["status"]).ok().says("have no rules yet");
    ada.smem(&["add", "Use pnpm", "--resolution", "Run pnpm.", "--dry-run"]).ok().says("would be approved");
    ada.smem(&["add", "Use pnpm", "--resolution", "Run pnpm."]).ok();
    let said = ada.smem(&["render"]).ok().says("gemini does not read the files").stderr;
    assert_eq!(ada.json(&[])["next"], "git smem install");
    ada.smem(&["install"]).ok().says("New sessions of gemini");
    ada.smem(&["doctor"]).ok().says("gemini does not read the files");
    said.split('`').skip(1).step_by(2).for_each(|command| drop(ada.shell(command).ok()));
    assert!(ada.read("GEMINI.md").contains("@AGENTS.md"));
    ada.smem(&["uninstall"]).ok().says("every repository on this machine").says("These stay");
}

#[test]
fn a_key_that_is_nearly_right_gets_the_right_one() {
    let ada = solo();
    three(&ada, "glob", &GLOB);
    for typed in ["unquoted", "zsh-unqouted-glob"] {
        ada.smem(&["promote", typed]).fails("did you mean problem:shell:zsh-unquoted-glob?");
    }
    ada.smem(&["promote", "1"]).fails("last column");
    ada.smem(&["promote", "shell:zsh"]).ok();
}

#[test]
fn a_signing_key_is_made_once_and_its_faults_are_plain() {
    let ada = newcomer();
    write(&ada.home.join(".gitconfig"), "[user]\nname = ada\nemail = ada@example.com\n");
    let refused = ada.smem(&["init", "--key", "README"]).fails("cannot sign: ").stderr;
    assert!(!refused.contains("stderr=") && !refused.contains('\\'), "{refused}");
    ada.smem(&["init", "--generate-key"]).ok();
    let second = ada.at(ada.home.join("second"));
    second.start_repository(&[]);
    second.smem(&["init"]).ok().says("made for you earlier");

    fs::rename(&second.repo, ada.home.join("moved")).unwrap();
    let moved = ada.at(ada.home.join("moved"));
    moved.smem(&["doctor"]).says("where the repository used to be");
    moved.smem(&["init"]).ok();
    assert_eq!(moved.git(&["log", "--format=%G?", CATALOG]), "G");
}

#[test]
fn rules_are_not_rendered_onto_the_catalog_branch() {
    let ada = solo();
    ada.promote("a");
    ada.git(&["switch", "--quiet", CATALOG]);
    ada.smem(&["render"]).fails("is checked out");
    assert_eq!(ada.git(&["status", "--short"]), "");
}

#[test]
fn memory_commands_speak_of_flags_and_not_to_an_agent() {
    let ada = solo();
    ada.smem(&["checkpoint", "list"]).says("git smem recall");
    assert!(!ada.repo.join(".memories").exists());
    ada.smem(&["brief", "save", "--title", "Été"]).says("not provided:\n  --content");
    for title in ["Été à Zürich", "Second"] {
        ada.smem(&["brief", "save", "--title", title, "--content", "Go offline."]).ok();
    }
    let listed = ada.smem(&["brief", "list"]).ok().says("**ete-a-zurich**").stdout;
    assert_eq!(listed.matches("in force").count(), 1);
    ada.smem(&["recall", "offline"]).ok().says("Recalled 2 other records");
    assert!(!ada.smem(&["graph", "start"]).ok().says("Started the session").stdout.contains("loadcontext"));

    write(&ada.repo.join(".memories/.active-brief"), "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n");
    ada.git(&["add", "--force", ".memories/.active-brief"]);
    ada.smem(&["hook", "pre-commit"]).says("it has a merge conflict");
    ada.at(ada.home.join("loose")).smem(&["checkpoint", "A note"]).ok().says("not in a git repository");
}

#[test]
fn usage_errors_point_to_help_that_works_under_git() {
    let ada = solo();
    assert_eq!(ada.smem(&["detect", "--wrong"]).says("try '-h'").status, 2);
    ada.smem(&["plan", "add", "Work offline"]).says("git smem plan add --new TITLE");
}

#[test]
fn a_candidate_file_may_spell_agents_and_days_in_other_ways() {
    let ada = solo();
    let promote = |day: &str| {
        let written = serde_json::json!({ "key": "a", "title": "\x1b[32mGreen\x1b[0m", "flavors": ["Claude ", "claude"], "first_seen": day });
        ada.smem(&["promote", "a", "--json", "--from", &ada.candidates(&[written])])
    };
    promote("1/2/2026").fails("day first or month first");
    let pattern = promote("31 Jan 2026").json()["pattern"].take();
    let evidence = &pattern["provenance"]["evidence"];
    assert_eq!(
        [&pattern["name"], &evidence["first_seen"], &evidence["flavors"][0]],
        ["Green", "2026-01-31", "claude"]
    );
    assert_eq!(evidence["cross_flavor"], false);
    assert_eq!(smem_base::time::parse_timestamp("1970-01-01T01:00:01+0100"), Some(1000));
}

#[test]
fn a_hint_knows_a_line_whose_secret_was_redacted_and_repeats_none_of_it() {
    let ada = solo();
    ada.smem(&[
        "add",
        "Log in",
        "--resolution",
        "Run make login.",
        "--cause",
        r"refused the password in \S+REDACTED",
    ])
    .ok();
    let error = "Exit code 1\nerror: refused the password in db://app:hunter22@host";
    let call = serde_json::json!({ "session_id": "s", "tool_input": { "command": "make" }, "error": error });
    write(&ada.home.join("call"), call.to_string());
    assert!(
        !ada.shell("git smem hook claude failed < ../call")
            .ok()
            .says("Run make login.")
            .stdout
            .contains("hunter")
    );
}
