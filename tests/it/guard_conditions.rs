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
    ada.git(&["add", "a.go"]);
    assert!(reason(&ada, "git commit -am One").contains("has not passed since the last edit"));
    has_run(&ada, "make lint | tail", true);
    assert!(reason(&ada, "git commit -am One").contains("was hidden"));
    has_run(&ada, "make lint", false);
    assert!(reason(&ada, "git commit -am One").contains("failed the last time"));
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

/// A firm guard, in a repository that has committed some code and a changelog.
fn guarded(flags: &[&str]) -> Person {
    let ada = solo();
    ada.smem(&[&["add", "Rule", "--firm"], flags].concat()).ok();
    for name in ["api/a.go", "api/b.go", "CHANGELOG.md", "README.md"] {
        write(&ada.repo.join(name), "old");
    }
    ada.shell("git add -A && git commit -qm Start && git branch -M main").ok();
    ada
}

#[track_caller]
fn check(ada: &Person, is_stopped: bool, lines: &[&str]) {
    let wrong = Vec::from_iter(lines.iter().filter(|line| reason(ada, line).is_empty() == is_stopped));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_file_must_change_in_the_commit_itself() {
    let ada = guarded(&["--must-change", "CHANGELOG.md", "--when-changed", "api/"]);
    edit(&ada, "api/a.go", "new");
    edit(&ada, "CHANGELOG.md", "new");
    check(
        &ada,
        true,
        &[
            "git add api && git commit -m x",
            "cd api && git add . && git commit -m x",
            "git add '*.go' && git commit -m x",
            "git add . ':!CHANGELOG.md' && git commit -m x",
            "git add -A && git commit -m x api",
            "git add -A && git reset CHANGELOG.md && git commit -m x",
            "git commit -m x CHANGELOG.md && git commit -am y",
        ],
    );
    check(
        &ada,
        false,
        &[
            "git commit -am x",
            "git add . && git commit -m x",
            "git add api *.md && git commit -m x",
            "git add api && git commit -m x -i CHANGELOG.md",
        ],
    );
    ada.git(&["add", "CHANGELOG.md"]);
    edit(&ada, "CHANGELOG.md", "old");
    check(&ada, true, &["git commit -am x", "touch CHANGELOG.md && git commit -am x"]);
    check(&ada, false, &["echo a >> CHANGELOG.md && git commit -am x"]);
    assert_eq!(end_turn(&ada), "block");
    ada.shell("git rm -qf CHANGELOG.md && git commit -qm Drop").ok();
    edit(&ada, "CHANGELOG.md", "new");
    check(&ada, true, &["git commit -am x"]);
    check(&ada, false, &["git add -A && git commit -m x", "git commit -a --amend"]);
}

#[test]
fn a_push_is_judged_by_what_it_sends() {
    let ada = guarded(&["--must-change", "CHANGELOG.md", "--when-changed", "api/", "--at", "push"]);
    ada.shell("git checkout -qb f && echo new > api/a.go && git commit -qam Api").ok();
    edit(&ada, "CHANGELOG.md", "new");
    check(&ada, true, &["git push", "git push origin HEAD:main", "git checkout -b g && git push origin g"]);
    check(
        &ada,
        false,
        &[
            "git push origin main",
            "git push origin main:f",
            "git push origin --delete old",
            "git push origin :old",
            "git push --tags",
            "git push -n",
            "git commit -am x && git push",
        ],
    );
    ada.git(&["checkout", "-q", "main"]);
    check(
        &ada,
        true,
        &["git push origin f", "git checkout f && git push -u origin f", "git merge f && git push"],
    );
    check(&ada, false, &["git push"]);
}

#[test]
fn a_command_is_asked_for_only_if_its_files_differ() {
    let ada = guarded(&["--must-pass", "make lint", "--when-changed", "*.go"]);
    edit(&ada, "api/a.go", "new");
    edit(&ada, "README.md", "new");
    check(&ada, false, &["git commit -m x README.md", "git commit -a --dry-run"]);
    check(&ada, true, &["git commit -am x"]);
    edit(&ada, "api/a.go", "old");
    assert_eq!(end_turn(&ada), Value::Null);
    edit(&ada, "api/a.go", "new");
    ada.git(&["commit", "-qam", "Unchecked"]);
    has_run(&ada, "git -c a.b=c commit -m Unchecked README.md", true);
    assert_eq!(end_turn(&ada), "block");
}

#[test]
fn a_change_after_a_pass_is_seen() {
    let ada = guarded(&["--must-pass", "make lint", "--when-changed", "*.go"]);
    edit(&ada, "api/a.go", "new");
    has_run(&ada, "make lint", true);
    assert!(reason(&ada, "gofmt -w . && git commit -am x").contains("`gofmt` may change files"));
    check(
        &ada,
        false,
        &[
            "gofmt -w . && make lint && git commit -am x",
            "git add -A && gofmt -w . && git commit -m x",
            "gofmt -w . && git commit -m x README.md",
            "set -e; cd api; git status | head; git commit -am x",
        ],
    );
    ada.shell("rm api/b.go").ok();
    check(&ada, true, &["git commit -am x"]);
    has_run(&ada, "make lint", true);
    ada.shell("touch api/notes.txt").ok();
    check(&ada, false, &["git commit -am x"]);
}

#[test]
fn a_push_knows_of_a_change_between_a_pass_and_a_commit() {
    let ada = guarded(&["--must-pass", "make lint", "--when-changed", "*.go", "--at", "push"]);
    ada.git(&["checkout", "-qb", "f"]);
    has_run(&ada, "make lint", true);
    ada.shell("rm api/b.go").ok();
    before(&ada, "s", "git commit -am x");
    ada.git(&["commit", "-qam", "x"]);
    check(&ada, true, &["git push origin f"]);
    has_run(&ada, "make lint", true);
    check(&ada, false, &["git push origin f"]);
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
