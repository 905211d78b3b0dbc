//! Guards that depend on a place or on what came before, with real repositories and the hook's own records.

use std::fs::File;

use serde_json::{Value, json};

use crate::guards::{before, call, hook, is_denied};
use crate::world::{Person, solo, write};

fn edit(ada: &Person, name: &str, text: &str) -> bool {
    let path = ada.repo.join(name);
    let input = call("s", "Write", json!({ "file_path": path, "content": text }));
    let is_allowed = !is_denied(&hook(ada, "claude", "before", input)["hookSpecificOutput"]);
    if is_allowed {
        write(&path, text);
    }
    is_allowed
}

fn has_run(ada: &Person, line: &str, has_passed: bool) {
    before(ada, "s", line);
    let mut input = call("s", "Bash", json!({ "command": line }));
    let (moment, key, result) = match has_passed {
        true => ("after", "tool_response", json!({ "stdout": "ok" })),
        false => ("failed", "error", json!("Exit code 2\nno")),
    };
    input[key] = result;
    hook(ada, "claude", moment, input);
}

fn reason(ada: &Person, line: &str) -> String {
    before(ada, "s", line)["permissionDecisionReason"].as_str().unwrap_or_default().to_owned()
}

fn end_turn(ada: &Person) -> Value {
    hook(ada, "claude", "stop", json!({ "hook_event_name": "Stop", "session_id": "s" }))["decision"].take()
}

#[test]
fn a_command_must_have_passed_since_the_last_edit() {
    let ada = solo();
    ada.smem(&["add", "Lint", "--must-pass", "make lint", "--when-changed", "*.go", "--firm"])
        .ok()
        .says("pre-commit hook does this job better");
    edit(&ada, "notes.md", "a");
    assert_eq!(reason(&ada, "git commit -am One"), "");
    edit(&ada, "a.go", "a");
    assert!(reason(&ada, "git commit -am One").contains("has not passed since the last edit"));
    has_run(&ada, "make lint", false);
    assert!(reason(&ada, "git commit -am One").contains("failed the last time"));
    has_run(&ada, "make lint | tail", true);
    assert!(reason(&ada, "git commit -am One").contains("was hidden"));
    assert_eq!(reason(&ada, "make lint && git commit -am One"), "");
    has_run(&ada, "make lint", true);
    assert_eq!((reason(&ada, "git commit -am One"), end_turn(&ada)), (String::new(), Value::Null));
    edit(&ada, "a.go", "b");
    assert_ne!(reason(&ada, "git commit -am One"), "");
}

#[test]
fn the_end_of_a_turn_asks_once() {
    let ada = solo();
    ada.smem(&["add", "Changelog", "--must-change", "CHANGELOG.md", "--when-changed", "api/"]).ok();
    assert_eq!(end_turn(&ada), Value::Null);
    edit(&ada, "api/a.go", "a");
    assert_eq!([end_turn(&ada), end_turn(&ada), end_turn(&ada)], [json!("block"), Value::Null, Value::Null]);
    edit(&ada, "api/a.go", "b");
    assert_eq!(end_turn(&ada), "block");
    edit(&ada, "CHANGELOG.md", "b");
    assert_eq!((end_turn(&ada), reason(&ada, "git commit -am One")), (Value::Null, String::new()));
}

#[test]
fn only_an_edit_that_adds_the_text_is_stopped() {
    let ada = solo();
    ada.smem(&["add", "Quiet", "--never-write", "console.log", "--only-in", "src/", "--firm"]).ok();
    write(&ada.repo.join("src/old.js"), "console.log(1)\n");
    assert!(
        edit(&ada, "src/old.js", "let a\nconsole.log(1)\n") && edit(&ada, "tools/a.js", "console.log(1)")
    );
    assert!(!edit(&ada, "src/old.js", "console.log(1)\nconsole.log(2)\n"));
    assert_ne!(reason(&ada, "cat > src/new.js <<'END'\nconsole.log(1)\nEND"), "");
}

#[test]
#[cfg(unix)]
fn a_file_is_protected_through_links_and_worktrees() {
    let ada = solo();
    ada.smem(&["add", "Generated", "--never-edit", "gen/", "--firm"]).ok();
    ada.shell("mkdir gen && ln -s gen out && git worktree add -q ../tree && git init -q ../other").ok();
    assert!(!edit(&ada, "out/a.rs", "a") && !edit(&ada, "../tree/gen/a.rs", "a"));
    assert!(edit(&ada, "../other/gen/a.rs", "a") && edit(&ada, "GEN/a.rs", "a"));
    ada.git(&["config", "core.ignoreCase", "true"]);
    assert!(!edit(&ada, "GEN/b.rs", "a"));
}

#[test]
fn calls_that_run_side_by_side_are_each_counted_once() {
    let ada = solo();
    ada.smem(&["add", "Use pnpm", "--never", "npm", "--instead", "pnpm"]).ok();
    let start = |number: usize| {
        let mut input = call("s", "Bash", json!({ "command": "npm i" }));
        // Each call reaches two installs of the hook.
        input["tool_use_id"] = format!("call-{}", number / 2).into();
        let path = ada.world.path(&format!("input-{number}"));
        write(&path, input.to_string());
        let mut command = ada.command("git-smem");
        command.args(["hook", "claude", "before"]).stdin(File::open(path).unwrap());
        command.stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    let hooks: Vec<_> = (0..16).map(start).collect();
    hooks.into_iter().for_each(|mut hook| assert!(hook.wait().unwrap().success()));
    assert_eq!(ada.json(&["guard", "list"])["guards"][0]["counts"]["rewrote"], 8);
}

#[test]
fn a_guard_that_could_never_act_is_refused() {
    let ada = solo();
    for (flags, hint) in [
        (&["--never", "git commit main"][..], "--on-branch main"),
        (&["--never", "git comit"], "did you mean `commit`?"),
        (&["--never-tool", "drop"], "SERVER/TOOL"),
        (&["--run", "pytest", "--run-from", "nowhere"], "no folder `nowhere`"),
    ] {
        assert_eq!(ada.smem(&[&["add", "Rule"], flags].concat()).says(hint).status, 2);
    }
}
