//! Grok's hooks, with input in the form that its documentation gives.

use serde_json::{Value, json};

use crate::guards::hook;
use crate::world::{Person, solo, write};

fn send(ada: &Person, owner: &str, moment: &str, event: &str, mut input: Value) -> Value {
    input["hookEventName"] = event.into();
    input["sessionId"] = "1".into();
    hook(ada, owner, moment, input)
}

fn shell(line: &str) -> Value {
    json!({ "toolName": "run_terminal_command", "toolUseId": line, "toolInput": { "command": line, "timeout": 9 } })
}

#[test]
fn guards_stop_correct_and_hold_the_turn() {
    let ada = solo();
    ada.shell(
        "git smem add Packages --never npm --instead pnpm; git smem add Generated --never-edit gen/ --firm
         git smem add Testing --must-pass 'make test' --at end-of-turn; git smem install --agent grok,claude",
    )
    .ok();
    let before = |owner, input| send(&ada, owner, "before", "pre_tool_use", input);
    let corrected =
        json!({ "hookEventName": "PreToolUse", "updatedInput": { "command": "pnpm test", "timeout": 9 } });
    assert_eq!(before("claude", shell("npm test")), json!({ "hookSpecificOutput": corrected }));
    assert_eq!(before("grok", shell("npm test")), Value::Null, "the borrowed hook has answered");
    let edit = |path| json!({ "toolName": "search_replace", "toolInput": { "file_path": path, "old_string": "a", "new_string": "b" } });
    assert_eq!(before("grok", edit("gen/a"))["decision"], "deny");

    before("grok", edit("README"));
    write(&ada.repo.join("README"), "b");
    let stop = |reason| send(&ada, "grok", "stop", "stop", json!({ "reason": reason }));
    assert_eq!(stop("shutdown"), Value::Null);
    assert_eq!(stop("end_turn")["decision"], "block");

    let rival =
        json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": [{ "command": "rtk" }] }] } });
    write(&ada.home.join(".grok/hooks/other.json"), rival.to_string());
    assert!(
        before("grok", shell("npm ci"))["reason"].as_str().unwrap().contains("Run this instead: pnpm ci")
    );
}

#[test]
fn personal_rules_reach_it_through_a_file_of_the_persons_own() {
    let ada = solo();
    let file = ada.home.join(".grok/rules/git-smem.md");
    ada.smem(&["add", "Be brief", "--resolution", "Answer in few words.", "--personal"]).ok();
    assert!(!file.exists());
    ada.shell("git smem install --agent grok; git smem add Flour --resolution Weigh. --repo mill --personal")
        .ok();
    let text = std::fs::read_to_string(&file).unwrap();
    assert!(
        text.contains("Answer in few words.") && text.contains("(in the repository mill). Weigh."),
        "{text}"
    );
    ada.smem(&["uninstall"]).ok();
    assert!(!file.exists());
}
