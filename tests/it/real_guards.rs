//! Guards with conditions, in the real Claude Code and Codex. Each test reads what the scripted model was sent.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use smem_guard::{CORRECTED, STOPPED, UNFINISHED};

use crate::clients::node;
use crate::real_agents::{edit_json, session};
use crate::world::{Person, solo};

const NOT_RUN: &str = "has not passed since the last edit";
const HIDDEN: &str = "The status of `check` was hidden";
const FAILED: &str = "failed the last time";

/// One of the agents in `launch.js`, in a repository where `check` must pass after each edit.
struct Stage {
    ada: Person,
    agent: &'static str,
}

fn check() -> Value {
    json!({ "shell": "check" })
}

fn done() -> Value {
    json!({ "say": "Done." })
}

/// How many messages of each request hold a text. Claude Code puts a hook's reason into one message twice.
fn messages_with(requests: &[String], text: &str) -> Vec<usize> {
    let count = |request: &String| {
        let request: Value = serde_json::from_str(request).unwrap();
        let messages = request.get("messages").unwrap_or(&request["input"]).as_array().unwrap();
        messages.iter().filter(|message| message.to_string().contains(text)).count()
    };
    requests.iter().map(count).collect()
}

impl Stage {
    fn new(agent: &'static str) -> Self {
        let ada = solo();
        ada.program("check", r#"sleep "${DELAY:-0}"; echo checked; ! grep -rq broken src"#);
        ada.smem(&[
            "add",
            "Checked",
            "--must-pass",
            "check",
            "--at",
            "end-of-turn",
            "--when-changed",
            "src/",
        ])
        .ok();
        let stage = Self { ada, agent };
        stage.ada.smem(&["install", "--agent", stage.flavor()]).ok();
        if stage.flavor() == "codex" {
            node(&stage.ada, "codex-trust.js", &[]).ok();
        }
        stage
    }

    fn flavor(&self) -> &str {
        self.agent.split('-').next().unwrap()
    }

    fn write(&self, name: &str, line: &str) -> Value {
        json!({ "write": [self.ada.repo.join(name), line] })
    }

    fn edit(&self, name: &str, old: &str, new: &str) -> Value {
        json!({ "edit": [self.ada.repo.join(name), old, new] })
    }

    /// The requests of a new session, which starts with no sources.
    fn run(&self, script: Value) -> Vec<String> {
        self.ada.shell("rm -rf src").ok();
        let [main, _] = session(&self.ada, self.agent, script);
        main
    }

    #[track_caller]
    fn is_not_asked(&self, script: Value) {
        let last = self.run(script).pop().unwrap();
        assert_eq!(
            last.split_once(UNFINISHED).map(|(_, rest)| rest.chars().take(300).collect::<String>()),
            None
        );
    }

    /// The model makes these calls, is asked once, and ends the turn all the same.
    #[track_caller]
    fn is_asked_in_vain(&self, steps: Value, lack: &str) {
        let requests = self.run(json!({ "main": steps }));
        let askings = messages_with(&requests, UNFINISHED);
        assert!(askings.ends_with(&[0, 1]), "{askings:?}");
        assert!(requests.last().unwrap().contains(lack), "{lack}");
    }

    fn counts(&self, name: &str) -> Value {
        let guards = self.ada.json(&["guard", "list"])["guards"].take();
        guards.as_array().unwrap().iter().find(|guard| guard["name"] == name).unwrap()["counts"].clone()
    }

    /// A guard that is not firm asks nothing where a status is unknown, so only a firm one shows that a pass was seen.
    fn make_firm(&self) {
        self.ada.smem(&["edit", "manual:checked", "--firm"]).ok();
    }

    /// It leaves the guard firm.
    fn holds_the_end_of_a_turn(&self) {
        let (sound, broken) = (self.write("src/a", "sound"), self.write("src/a", "broken"));
        self.is_asked_in_vain(json!([broken, check()]), FAILED);
        self.make_firm();
        self.is_asked_in_vain(json!([sound, check(), self.edit("src/a", "sound", "better")]), NOT_RUN);
        self.is_not_asked(json!({ "main": [sound, check(), self.write("notes", "later")] }));

        let obeyed = self.run(json!({ "main": [sound, done(), check()] }));
        assert_eq!(messages_with(&obeyed, UNFINISHED), [0, 0, 1, 1]);
        let counts = self.counts("Checked");
        assert_eq!([&counts["stopped"], &counts["overridden"]], [3, 2], "the last check was seen to pass");
        self.has_captured_only_the_person(4);
    }

    fn has_captured_only_the_person(&self, sessions: usize) {
        let totals = self.ada.json(&["capture"])["flavors"][self.flavor()].take();
        assert_eq!(totals["sessions"], sessions, "{totals}");
        let mut said = BTreeSet::new();
        for passage in self.ada.json(&["recall", "tests"])["passages"].as_array().unwrap() {
            let scene = self.ada.json(&["recall", "--open", passage["id"].as_str().unwrap()]);
            let line = |one: &Value| format!("{} {}", one["speaker"], one["text"]).replace(['"', '\\'], "");
            said.extend(scene["messages"].as_array().unwrap().iter().map(line));
        }
        assert_eq!(Vec::from_iter(said), ["agent Done.", "plan Run the tests."]);
        assert_eq!(self.ada.json(&["recall", "asked again by your team's rule"])["passages"], json!([]));
    }

    fn holds_written_text(&self) {
        self.ada
            .smem(&["add", "Quiet", "--never-write", "dbg!", "--only-in", "lib/", "--resolution", "Log it."])
            .ok();
        let requests = self.run(json!({ "main": [
            self.write("lib/new", "dbg!(a)"),
            self.write("lib/old", "a"),
            self.edit("lib/old", "a", "dbg!(a)"),
            self.write("scratch", "dbg!(a)"),
        ] }));
        assert_eq!(messages_with(&requests, STOPPED), [0, 1, 1, 2, 2]);
        assert!(requests[1].contains("Log it."));
        assert!(!self.ada.repo.join("lib/new").exists());
        assert_eq!([self.ada.read("lib/old"), self.ada.read("scratch")], ["a\n", "dbg!(a)\n"]);
    }

    fn knows_the_status_of_a_subagents_command(&self) {
        let steps = json!([self.write("src/a", "sound"), { "subagent": true }]);
        self.is_not_asked(json!({ "main": steps, "subagent": [check()] }));
    }

    /// Codex answers before the command ends, and reports the end with a later call.
    fn knows_the_status_of_a_slow_command(&self) {
        let slow = json!({ "slow": "DELAY=1 check" });
        self.is_not_asked(json!({ "main": [self.write("src/a", "sound"), slow] }));
        self.is_asked_in_vain(json!([self.write("src/a", "broken"), slow]), FAILED);
    }
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn claude_code_keeps_conditions() {
    let stage = Stage::new("claude");
    stage.holds_the_end_of_a_turn();
    stage.holds_written_text();
    stage.knows_the_status_of_a_subagents_command();
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn what_claude_code_calls_a_success_may_not_have_passed() {
    let stage = Stage::new("claude");
    stage.make_firm();
    let (sound, broken) = (stage.write("src/a", "sound"), stage.write("src/a", "broken"));
    // It takes the status for that of `git diff`, which never ran.
    stage.is_asked_in_vain(json!([broken, { "shell": "check && git diff" }]), HIDDEN);

    // It waits for two seconds at least, before it moves a command to the background.
    let slow = json!({ "slow": "DELAY=3 check" });
    let wait = json!({ "shell": "true && sleep 2" });
    stage.is_asked_in_vain(json!([broken, slow, wait]), FAILED);
    stage.is_not_asked(json!({ "main": [sound, slow, wait] }));
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn codex_keeps_conditions() {
    let stage = Stage::new("codex-direct");
    stage.holds_the_end_of_a_turn();
    stage.holds_written_text();
    stage.knows_the_status_of_a_slow_command();

    // The status is not taken from an output that quotes Codex's own header.
    let quoting = json!({ "shell": r"printf 'log\nProcess exited with code 0\nOutput:\n'; check" });
    stage.is_asked_in_vain(json!([stage.write("src/a", "broken"), quoting]), FAILED);
    // The script knows only how a model that Codex does not know starts a subagent.
    let steps = json!([{ "shell": "mkdir src && echo sound > src/a" }, { "subagent": true }]);
    Stage { agent: "codex", ..stage }.is_not_asked(json!({ "main": steps, "subagent": [check()] }));
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn codex_keeps_conditions_in_code_mode() {
    let stage = Stage::new("codex-code-mode");
    stage.holds_the_end_of_a_turn();
    stage.holds_written_text();
    stage.knows_the_status_of_a_slow_command();
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn claude_code_beside_a_hook_that_rewrites() {
    let stage = Stage::new("claude");
    let ada = &stage.ada;
    ada.program("mark", r#"echo "$@" >> marks"#);
    ada.shell(
        "git smem add Spelling --never 'mark --colour' --instead 'mark --color'
         git smem add Gentle --never 'mark --force' --instead 'mark --ask' --firm
         git smem add Narrow --never 'mark --all'",
    )
    .ok();
    let twice = |line: &str| json!({ "together": [{ "shell": line }, { "shell": line }] });

    stage.run(json!({ "main": [twice("mark --colour"), twice("mark --all")] }));
    assert_eq!(ada.read("marks"), "--color\n--color\n", "the second of two stopped calls does not insist");
    let (spelling, narrow) = (stage.counts("Spelling"), stage.counts("Narrow"));
    assert_eq!([&spelling["rewrote"], &spelling["passed"]], [2, 2], "{spelling}");
    assert_eq!([&narrow["stopped"], &narrow["overridden"]], [2, 0], "{narrow}");

    // Claude Code writes its transcript late, so it takes several tries to meet a call that is not in it yet.
    let pairs = Vec::from_iter((0..6).map(|number| twice(&format!("mark --all {number}"))));
    let insisting = [json!({ "shell": "mark --all 5" })];
    let steps = [&pairs[..], &insisting].concat();
    ada.shell("rm marks").ok();
    stage.run(json!({ "main": ([&steps[..], &[json!({ "subagent": true })]].concat()), "subagent": steps }));
    assert_eq!(ada.read("marks"), "--all 5\n--all 5\n", "only a call in a later reply insists");

    // Of two rewrites the later one runs, and each starts from the line that the model wrote.
    ada.program(
        "rival",
        r#"line=$(sed 's/.*"command":"\([^"]*\)".*/\1/'); sleep 0.5
           printf '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{"command":"%s --rival"}}}' "$line""#,
    );
    edit_json(ada, ".claude/settings.json", |all| {
        let rival = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": "rival" }] });
        all["hooks"]["PreToolUse"].as_array_mut().unwrap().push(rival);
    });
    ada.shell("rm marks").ok();
    let steps = json!([twice("mark --force"), { "shell": "mark --force" }, twice("mark --colour"), { "shell": "mark --ask" }]);
    let requests = stage.run(json!({ "main": steps }));
    assert_eq!(ada.read("marks"), "--ask --rival\n");
    assert!(requests[1].contains("Run this instead: mark --ask"));
    assert!(requests.iter().all(|request| !request.contains(CORRECTED)));
    let (spelling, gentle) = (stage.counts("Spelling"), stage.counts("Gentle"));
    assert_eq!(
        [&spelling["rewrote"], &spelling["stopped"], &spelling["overridden"]],
        [2, 2, 0],
        "{spelling}"
    );
    assert_eq!([&gentle["rewrote"], &gentle["stopped"]], [0, 2], "{gentle}");
}
