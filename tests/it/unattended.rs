//! The guards that `review --auto-approve --guard` signs, and those that it leaves for a person.

use serde_json::Value;

use crate::guards::{before, is_denied};
use crate::sessions::three;
use crate::world::{Person, solo, write};

fn review(ada: &Person) -> Value {
    ada.json(&["review", "--auto-approve", "--guard"])
}

#[test]
fn no_edit_that_could_change_a_commands_meaning_is_signed() {
    for (failed, output, passed) in [
        ("shipit deploy", "error: confirmation is needed, and there is no terminal", "shipit deploy -y"),
        ("shipit deploy --preview", "error: unknown flag: --preview", "shipit deploy"),
        ("shipit deploy --preview", "error: unknown flag: --preview", "shipit deploy --now"),
        ("shipit deploy", "error: SHIPIT_SURE is not set", "SHIPIT_SURE=1 shipit deploy"),
        ("shipit deploy", "bash: shipit: command not found", "npx shipit deploy"),
        ("jail shipit deploy", "error: unrecognized subcommand 'shipit'", "shipit deploy"),
        ("go vet", "bash: go: command not found", "gofmt vet"),
        ("base notes.txt", "bash: base: command not found", "base64 notes.txt"),
    ] {
        let ada = solo();
        three(
            &ada,
            "tried",
            &[(failed, if output.starts_with("bash") { 127 } else { 2 }, output), (passed, 0, "done")],
        );
        let outcome = review(&ada);
        assert_eq!(outcome["guards_left"].as_array().unwrap().len(), 1, "{passed}: {outcome}");
        let answer = before(&ada, "s", failed);
        let reason = answer["permissionDecisionReason"].to_string();
        let new_word = passed.split(' ').find(|word| !failed.split(' ').any(|old| old == *word));
        assert_eq!(answer["updatedInput"], Value::Null, "{passed}");
        assert!(!new_word.is_some_and(|word| reason.contains(&format!("`{word}"))), "{passed}: {reason}");

        let key = outcome["guards_left"][0].as_str().unwrap();
        ada.smem(&["promote", key, "--guard"]).ok();
        assert_ne!(ada.json(&["guard", "test", failed])["action"], "pass", "a person can adopt it: {passed}");
    }
}

#[test]
fn a_stop_that_prescribes_nothing_is_signed() {
    let ada = solo();
    three(&ada, "missing", &[("shipit deploy", 127, "bash: shipit: command not found")]);
    review(&ada);
    assert!(is_denied(&before(&ada, "s", "shipit status")));
}

#[test]
fn only_a_glob_that_matches_nothing_is_quoted() {
    let ada = solo().with_env("SHELL", "zsh");
    let failed = ("grep -r sum --include=*.rb .", 1, "zsh:1: no matches found: --include=*.rb");
    three(&ada, "glob", &[failed, ("grep -r sum '--include=*.rb' .", 0, "a.rb:sum")]);
    review(&ada);
    assert_eq!(
        ada.json(&["guard", "test", "grep -r x --include=*.c ."])["command"],
        "grep -r x '--include=*.c' ."
    );
    write(&ada.repo.join("log_x.txt"), "");
    assert_eq!(ada.json(&["guard", "test", "cat log_[wxyz].txt"])["action"], "pass");
}

#[test]
fn a_path_that_exists_only_from_the_top_is_mended() {
    let ada = solo();
    write(&ada.repo.join("web/index.js"), "");
    write(&ada.repo.join("api/main.go"), "");
    let failed = ("cd web && make", 1, "bash: line 1: cd: web: No such file or directory");
    three(&ada, "lost", &[failed, ("make", 0, "built")]);
    review(&ada);
    let answer =
        |folder: &str, line| before(&ada.at(ada.repo.join(folder)), line, line)["updatedInput"].take();
    let mended = answer("api", "cd web && ls")["command"].as_str().unwrap().to_owned();
    assert_eq!(ada.at(ada.repo.join("api")).shell(&mended).ok().stdout, "index.js\n");
    for (folder, line) in [(".", "cd web"), ("api", "cd nowhere"), ("api", "mkdir web && cd web")] {
        assert_eq!(answer(folder, line), Value::Null, "{line}");
    }
}
