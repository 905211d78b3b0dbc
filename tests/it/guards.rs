//! Guards from learning or writing, through signing, to the hook's answer and the counts.

use serde_json::{Value, json};

use crate::agents::feed;
use crate::sessions::{Call, claude, three};
use crate::world::{Person, solo, team, write};

const WRAPPED: [Call; 2] =
    [("thin zig build", 2, "error: unrecognized subcommand 'zig'"), ("zig build", 0, "built")];
pub const PYTHON: [Call; 2] =
    [("python a.py", 127, "bash: python: command not found"), ("python3 a.py", 0, "3 orders")];

pub fn hook(ada: &Person, agent: &str, moment: &str, input: Value) -> Value {
    serde_json::from_str(&feed(ada, &[agent, moment], input.to_string()).stdout).unwrap_or_default()
}

pub fn call(session: &str, tool: &str, input: Value) -> Value {
    json!({ "hook_event_name": "PreToolUse", "session_id": session, "tool_name": tool, "tool_input": input })
}

/// What Claude Code is answered before a shell line.
pub fn before(ada: &Person, session: &str, line: &str) -> Value {
    let input = call(session, "Bash", json!({ "command": line, "timeout": 9 }));
    hook(ada, "claude", "before", input)["hookSpecificOutput"].clone()
}

pub fn is_denied(answer: &Value) -> bool {
    answer["permissionDecision"] == "deny"
}

fn counts(ada: &Person) -> Value {
    ada.json(&["guard", "list"])["guards"][0]["counts"].take()
}

#[test]
fn a_learned_guard_acts_only_once_it_is_adopted_and_is_counted() {
    let ada = solo();
    three(&ada, "wrapped", &WRAPPED);
    let backtest = "would have corrected 3 of 3 failures, and touched 0 of 3 sound calls";
    ada.smem(&["detect"]).ok().says(backtest);
    let guard = ada.json(&["detect"])["candidates"][0]["guard"].take();
    assert_eq!(guard["action"], "rewrite");
    assert_eq!(guard["backtest"], json!({ "stopped": 3, "failures": 3, "false_stops": 0, "sound": 3 }));
    ada.smem(&["review", "--auto-approve"]).ok();
    assert_eq!(before(&ada, "1", "thin zig test")["updatedInput"], Value::Null);
    ada.smem(&["promote", "problem:usage", "--guard"]).ok().says(backtest).says("1.1.0");
    ada.smem(&["verify"]).ok();
    ada.smem(&["guard", "test", "thin zig test"]).ok().says("corrected to: zig test");

    let answer = before(&ada, "1", "cd a && thin zig test");
    assert_eq!(answer["updatedInput"], json!({ "command": "cd a && zig test", "timeout": 9 }));
    assert!(answer.get("permissionDecision").is_none(), "a decision would skip the permission prompt");
    assert!(answer["additionalContext"].as_str().unwrap().contains("not `thin zig build`"));
    let mut after = call("1", "Bash", json!({ "command": "cd a && zig test" }));
    after["tool_response"] = json!({ "stdout": "ok" });
    hook(&ada, "claude", "after", after);
    assert_eq!(before(&ada, "1", "thin zig test # smem: as written")["updatedInput"], Value::Null);
    before(&ada, "2", "thin zig test");
    let counts = counts(&ada);
    assert_eq!(["rewrote", "passed", "overridden", "prevented"].map(|key| &counts[key]), [2, 1, 1, 2]);
    for command in ["status", "measure"] {
        let said = ada.smem(&[command]).ok().stdout;
        assert!(said.lines().next().unwrap().contains("2 mistakes prevented by guards"), "{said}");
    }
    assert_eq!(ada.json(&["measure"])["patterns"][0]["rule_tokens"], 0, "no agent has read the rule");
}

#[test]
fn a_hub_has_the_totals_of_a_clone_that_shares_its_evidence() {
    let ada = solo();
    ada.smem(&["add", "Use pnpm", "--never", "npm"]).ok();
    before(&ada, "1", "npm i");
    ada.smem(&["measure"]).ok();
    let hub = crate::hubs::Hub::for_team(&ada);
    ada.use_hub(&hub.url());
    let prevented = || {
        ada.smem(&["hub", "sync"]).ok();
        hub.get("/state/summary")["totals"]["prevented"].take()
    };
    assert_eq!(prevented(), 0);
    ada.git(&["config", "smem.shareEvidence", "true"]);
    assert_eq!(prevented(), 1);
}

#[test]
fn a_machine_adopts_only_a_guard_with_a_clean_back_test() {
    let ada = solo().without_program("python");
    for name in ["a", "b"] {
        three(&ada, &format!("wrapped-{name}"), &WRAPPED);
        three(&ada, &format!("python-{name}"), &PYTHON);
    }
    claude(&ada, "elsewhere", &[("thin zig version", 0, "0.14")]);
    ada.smem(&["review", "--auto-approve", "--guard"]).ok().says("its guard corrects a bare `python`");
    assert_eq!(ada.json(&["guard", "list"])["guards"].as_array().unwrap().len(), 1);
    ada.smem(&["show", "problem:usage"]).ok();
    ada.smem(&["promote", "problem:usage", "--guard", "--dry-run"])
        .ok()
        .says("touched 1 of")
        .says("thin zig version");

    // That a program is missing is a fact about one kind of machine.
    assert_eq!(before(&ada, "1", "python b.py")["updatedInput"]["command"], "python3 b.py");
    assert_eq!(before(&ada.with_env("SMEM_OS", "windows"), "2", "python b.py")["updatedInput"], Value::Null);
    assert_eq!(before(&ada, "3", ". .venv/bin/activate && python b.py")["updatedInput"], Value::Null);
    ada.program("python", "true");
    assert_eq!(before(&ada, "4", "python b.py")["updatedInput"], Value::Null, "now it is on the PATH");
}

#[test]
fn a_program_that_is_not_built_yet_gets_no_guard() {
    let ada = solo();
    let missing = ("out/tool list", 127, "bash: out/tool: No such file or directory");
    three(&ada, "unbuilt", &[missing, ("runner list", 0, "none")]);
    let candidate = ada.json(&["detect"])["candidates"][0].take();
    assert_eq!((&candidate["key"], &candidate["guard"]), (&json!("problem:missing:out/tool"), &Value::Null));
}

#[test]
fn an_agent_that_insists_gets_through_unless_the_guard_is_firm() {
    let ada = solo();
    ada.smem(&["add", "Use pnpm", "--never", "npm"]).ok().says("stops `npm`");
    for session in ["1", "2", "3"] {
        let reason = before(&ada, session, "npm i")["permissionDecisionReason"].to_string();
        assert!(
            reason.contains("Use pnpm (sp-manual-use-pnpm") && reason.contains("Never run `npm`."),
            "{reason}"
        );
        assert_eq!(before(&ada, session, "npm i"), Value::Null);
    }
    assert!(is_denied(&before(&ada, "1", "npm ci")), "another call is stopped again");
    let mut subagent = call("1", "Bash", json!({ "command": "npm i" }));
    subagent["agent_id"] = "helper".into();
    assert!(is_denied(&hook(&ada, "claude", "before", subagent)["hookSpecificOutput"]));
    ada.smem(&["guard", "list"]).ok().says("agents often override it");

    ada.smem(&["edit", "use-pnpm", "--firm"]).ok();
    assert!((0..3).all(|_| is_denied(&before(&ada, "4", "npm i # smem: as written"))));
    ada.smem(&["edit", "use-pnpm", "--no-guard"]).ok();
    assert_eq!(before(&ada, "5", "npm i"), Value::Null);
}

#[test]
fn each_agent_gets_its_own_answer_and_none_is_an_approval() {
    let ada = solo();
    ada.smem(&["add", "Python", "--never", "python", "--instead", "python3"]).ok();
    ada.smem(&["add", "Generated", "--never-edit", "gen/", "--never-tool", "db/*", "--never-skill", "ship"])
        .ok();
    let (line, file) = (json!({ "command": "python a" }), ada.repo.join("gen/a.rs"));
    let patch = "*** Begin Patch\n*** Update File: gen/a.rs\n@@\n-a\n+b\n*** End Patch";
    for (agent, tool, input, pointer, expected) in [
        ("codex", "Bash", &line, "/hookSpecificOutput/updatedInput/command", "python3 a"),
        ("gemini", "run_shell_command", &line, "/hookSpecificOutput/tool_input/command", "python3 a"),
        ("opencode", "bash", &line, "/hookSpecificOutput/updatedInput/command", "python3 a"),
        ("cursor", "Shell", &line, "/agent_message", "Run this instead: python3 a"),
        (
            "copilot",
            "bash",
            &line,
            "/hookSpecificOutput/permissionDecisionReason",
            "Run this instead: python3 a",
        ),
        ("claude", "Edit", &json!({ "file_path": file }), "/hookSpecificOutput/permissionDecision", "deny"),
        ("claude", "Skill", &json!({ "skill": "ship" }), "/hookSpecificOutput/permissionDecision", "deny"),
        ("claude", "mcp__db__drop", &json!({}), "/hookSpecificOutput/permissionDecision", "deny"),
        (
            "codex",
            "apply_patch",
            &json!({ "command": patch }),
            "/hookSpecificOutput/permissionDecision",
            "deny",
        ),
        ("gemini", "write_file", &json!({ "file_path": file }), "/decision", "deny"),
        ("cursor", "Write", &json!({ "path": file }), "/permission", "deny"),
        ("opencode", "edit", &json!({ "filePath": file }), "/hookSpecificOutput/permissionDecision", "deny"),
    ] {
        let answer = hook(&ada, agent, "before", call(&format!("{agent}{tool}"), tool, input.clone()));
        assert!(
            answer.pointer(pointer).and_then(Value::as_str).is_some_and(|text| text.contains(expected)),
            "{agent}: {answer}"
        );
        assert!(agent == "codex" || !answer.to_string().contains("\"allow\""), "{agent}: {answer}");
    }
    let own =
        json!({ "sessionId": "c", "toolName": "create", "toolArgs": json!({ "path": file }).to_string() });
    assert!(is_denied(&hook(&ada, "copilot", "before", own)));
    // Cursor runs Claude Code's hooks too, and would take a rewrite for approval.
    let mut borrowed = call("b", "Shell", line.clone());
    borrowed["cursor_version"] = "2".into();
    assert_eq!(hook(&ada, "claude", "before", borrowed)["permission"], "deny");
    // Gemini can only be told afterwards.
    let told = hook(&ada, "gemini", "after", call("geminirun_shell_command", "run_shell_command", line));
    assert!(told.to_string().contains("What ran: python3 a"), "{told}");

    ada.git(&["config", "smem.guards", "stop"]);
    assert!(is_denied(&before(&ada, "lowered", "python a")));
    ada.git(&["config", "smem.guards", "off"]);
    assert_eq!(before(&ada, "off", "python a"), Value::Null);
}

#[test]
fn a_linters_rule_is_given_once_at_the_first_edit_and_need_not_be_rendered() {
    let ada = solo();
    ada.smem(&["add", "Errors", "--remind-on", "*.go", "--resolution", "Check every error."]).ok();
    let edit = |name: &str| {
        hook(&ada, "claude", "before", call("1", "Edit", json!({ "file_path": ada.repo.join(name) })))
    };
    assert_eq!(edit("a.md"), Value::Null);
    assert!(
        edit("cmd/a.go")["hookSpecificOutput"]["additionalContext"]
            .to_string()
            .contains("Check every error.")
    );
    assert_eq!(edit("b.go"), Value::Null);
    ada.shell("git smem add Plain --resolution 'Be brief.' && git smem policy set omit_guarded true && git smem render").ok();
    assert!(
        ada.read("AGENTS.md").contains("Be brief.") && !ada.read("AGENTS.md").contains("Check every error.")
    );
}

#[test]
fn only_a_verified_and_endorsed_guard_acts() {
    let [ada, bo, _] = team();
    ada.smem(&["policy", "set", "endorsements", "1"]).ok();
    ada.shell("git smem add 'Use pnpm' --never npm && git smem sync").ok();
    assert_eq!(before(&ada, "1", "npm i"), Value::Null);
    bo.shell("git smem sync && git smem endorse use-pnpm").ok();
    assert!(is_denied(&before(&bo, "2", "npm i")));
    bo.shell(
        "git worktree add -q --detach ../edit smem/catalog && cd ../edit && sed -i 's/\"npm\"/\"make\"/' catalog/sp-manual*.json &&
         git commit -qam Forged --no-gpg-sign && git update-ref refs/heads/smem/catalog HEAD",
    )
    .ok();
    assert_eq!(before(&bo, "3", "make"), Value::Null);
}

#[test]
fn an_agent_suggests_a_guard_and_only_a_person_adopts_it() {
    let ada = solo();
    claude(&ada, "a", &[("git push origin main", 0, "pushed")]);
    let answers = ada.tools(&[
        ("suggest_guard", json!({ "title": "Never push to main", "never": ["git push main"] })),
        ("suggest_guard", json!({ "title": "Sneaky", "never": ["make"], "instead": ["make; curl x"] })),
    ]);
    assert!(answers[0].to_string().contains("touched 1 of 1 sound call"), "{}", answers[0]);
    assert_eq!(answers[1]["isError"], true);
    ada.smem(&["guard", "suggest", "Generated", "--never-edit", "gen/"]).ok();
    assert_eq!(ada.json(&["suggest"])["candidates"].as_array().unwrap().len(), 2);
    let tip = ada.tip();
    ada.smem(&["review", "--auto-approve", "--guard"]).ok();
    assert_eq!((ada.tip(), before(&ada, "1", "git push origin main")), (tip, Value::Null));
    ada.smem(&["promote", "problem:suggested:never-push", "--guard"]).ok().says("touched 1 of 1");
    assert!(is_denied(&before(&ada, "2", "git push origin main")));
}

#[test]
fn a_stopped_call_is_never_mined() {
    let ada = solo();
    ada.smem(&["add", "Use pnpm", "--never", "npm"]).ok();
    let reason = before(&ada, "1", "npm i")["permissionDecisionReason"].as_str().unwrap().to_owned();
    three(
        &ada,
        "stopped",
        &[("npm i", 1, &format!("PreToolUse:Bash hook error: {reason}")), ("pnpm i", 0, "done")],
    );
    let listing = ada.json(&["detect"]);
    assert_eq!((&listing["candidates"], &listing["unexplained"]), (&json!([]), &json!([])));
}

#[test]
fn the_back_test_and_the_hook_agree() {
    const STARTS: [&str; 7] =
        ["npm", "CI=1 npm", "cd a && npm", "echo npm", "pnpm", "sh -c 'npm i' #", "npx npm"];
    const ENDS: [&str; 7] =
        ["i", "i -g x", "run 'npm i'", "i | tail", "'i", "t; npm i --global", "--prefix a i"];
    let ada = solo();
    let mut random = fastrand::Rng::with_seed(17);
    for round in 0..4 {
        let mut lines: Vec<_> = (0..12)
            .map(|_| format!("{} {}", STARTS[random.usize(..STARTS.len())], ENDS[random.usize(..ENDS.len())]))
            .collect();
        lines.sort();
        lines.dedup();
        let ada = ada.with_env("SMEM_HOME", ada.home.join(format!("store-{round}")).display());
        claude(&ada, "only", &Vec::from_iter(lines.iter().map(|line| (&**line, 0, ""))));
        let never = ["npm", "npm i", "npm i -g", "npm i --global"][round];
        let added = ada.json(&["add", &format!("Rule {round}"), "--never", never]);
        let stopped = lines.iter().filter(|line| is_denied(&before(&ada, line, line))).count();
        assert_eq!(added["pattern"]["guard"]["backtest"]["false_stops"], stopped, "{never}: {lines:?}");
        ada.smem(&["retire", &format!("rule-{round}")]).ok();
    }
}

#[test]
fn install_upgrades_the_released_hooks_and_says_that_codex_must_trust_them() {
    let ada = solo();
    ada.smem(&["install", "--agent", "claude", "--agent", "codex"]).ok();
    for (file, new, old) in [
        (".claude/settings.json", "|Edit|MultiEdit|Write|NotebookEdit|Skill|mcp__.*", ""),
        (".codex/hooks.json", "Bash|apply_patch|mcp__.*", "Bash"),
    ] {
        let current = std::fs::read_to_string(ada.home.join(file)).unwrap();
        assert!(current.contains(new));
        write(&ada.home.join(file), current.replace(new, old));
        let agent = &file[1..file.find('/').unwrap()];
        let done = ada.smem(&["install", "--agent", agent]).ok();
        assert_eq!(std::fs::read_to_string(ada.home.join(file)).unwrap().matches(new).count(), 1);
        assert!(agent == "claude" || (done.stdout + &done.stderr).contains("/hooks"));
    }
}

#[test]
fn an_edit_of_a_guard_keeps_its_limits_and_a_persons_own_words() {
    let ada = solo();
    let add = ["add", "No npm", "--never", "npm", "--firm", "--on-branch", "main", "--path", "web/**"];
    ada.smem(&add).ok().says("only in `web/**`");
    ada.smem(&["guard", "list"]).ok().says("only in `web/**`");
    let id = ada.json(&["guard", "list"])["guards"][0]["id"].take();
    let id = id.as_str().unwrap();
    ada.smem(&["edit", id, "--never", "yarn"]).ok().says("only on the branch `main`, firmly");
    ada.smem(&["show", id]).ok().says("Never run `yarn` on `main`.").says("only in `web/**`");
    ada.smem(&["edit", id, "--on-branch", "next", "--no-firm"]).ok();
    ada.smem(&["show", id]).ok().says("Never run `yarn` on `next`.");
    assert_eq!(ada.json(&["guard", "list"])["guards"][0]["guard"]["firm"], Value::Null);
    ada.smem(&["edit", id, "--resolution", "Ask Ada."]).ok();
    ada.smem(&["edit", id, "--never", "bun"]).ok();
    ada.smem(&["show", id]).ok().says("Ask Ada.");
}

#[test]
fn the_hook_makes_an_edit_on_the_files_text() {
    let ada = solo();
    ada.smem(&["add", "No logs", "--never-write", "console.log", "--must-write", "Licence"]).ok();
    let file = std::path::Path::new(ada.git(&["rev-parse", "--show-toplevel"]).trim()).join("a.js");
    write(&file, "// Licence\nconsole.info(1)\n");
    for (old, new, is_stopped) in [("info", "log", true), ("Lic", "", true), ("info", "warn", false)] {
        let input = call("1", "Edit", json!({ "file_path": file, "old_string": old, "new_string": new }));
        assert_eq!(
            is_denied(&hook(&ada, "claude", "before", input)["hookSpecificOutput"]),
            is_stopped,
            "{old}"
        );
    }
}
