//! Where one agent differs from the others: whose hooks it runs, its switches, and its shell.

use std::fs;

use serde_json::{Value, json};

use crate::agents::{feed, hook};
use crate::sessions::{GLOB, claude};
use crate::world::{Person, newcomer, run, solo, write};

const STALE: &str = "error: fixtures are stale";

/// A catalog with one hint for each of `agents`, which names that agent.
fn with_hints(agents: &[&str]) -> Person {
    let ada = solo();
    for agent in agents {
        let fix = format!("Only {agent} gets this 2>&1.");
        ada.smem(&["add", agent, "--resolution", &fix, "--cause", STALE, "--agent", agent]).ok();
    }
    ada
}

#[test]
fn an_agent_that_runs_claude_codes_hooks_is_answered_as_itself() {
    let ada = with_hints(&["claude", "cursor", "copilot"]);
    let input = json!({ "command": "make test" });
    let cursor = json!({
        "conversation_id": "1", "cursor_version": "3.0.0", "tool_name": "Shell", "tool_input": input,
        "tool_output": json!({ "exitCode": 2, "stdout": STALE }).to_string(),
    });
    let copilot = json!({
        "session_id": "2", "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": input,
        "tool_result": { "text_result_for_llm": format!("{STALE}\n<shellId: 2 completed with exit code 1>") },
    });
    for (agent, payload, key) in
        [("cursor", cursor, "additional_context"), ("copilot", copilot, "additionalContext")]
    {
        let answer = feed(&ada, &["claude", "after"], payload.to_string()).json();
        assert!(answer[key].as_str().unwrap().contains(&format!("Only {agent} ")), "{answer}");
        // Its own hook runs too, and must not repeat the hint.
        assert_eq!(feed(&ada, &[agent, "after"], payload.to_string()).stdout, "");
    }
    // Claude Code in Cursor's terminal inherits Cursor's variables.
    let own = json!({ "session_id": "3", "tool_name": "PowerShell", "tool_input": input, "error": STALE });
    assert!(hook(&ada.with_env("CURSOR_VERSION", "3.0.0"), "claude", "failed", own).contains("Only claude "));
}

#[test]
fn gemini_captures_before_no_request_and_is_told_what_its_entities_mean() {
    let ada = with_hints(&["gemini"]);
    claude(&ada, "one", &GLOB);
    hook(&ada, "gemini", "stop", json!({ "hook_event_name": "PreCompress", "trigger": "auto" }));
    assert!(!ada.home.join("smem/evidence.db").exists());
    let result = json!({ "llmContent": format!("Output: {STALE}\nExit Code: 1") });
    let failed = json!({ "tool_input": { "command": "make" }, "tool_response": result });
    assert!(hook(&ada, "gemini", "after", failed).contains("&gt; stand for"));
}

/// What `doctor` says of an agent.
fn checked(ada: &Person, agent: &str) -> Value {
    let report: Value = serde_json::from_str(&ada.smem(&["doctor", "--json"]).stdout).unwrap();
    report["checks"].as_array().unwrap().iter().find(|check| check["name"] == agent).unwrap().clone()
}

#[test]
fn doctor_knows_each_agents_own_switches() {
    for (agent, file, text, named) in [
        ("claude", "app/.claude/settings.local.json", r#"{"disableAllHooks": true}"#, "disableAllHooks"),
        ("copilot", ".copilot/settings.json", r#"{"disabledMcpServers": ["smem"]}"#, "disabledMcpServers"),
        (
            "gemini",
            "app/.gemini/settings.json",
            r#"{"hooksConfig": {"enabled": false}}"#,
            "hooksConfig.enabled",
        ),
        ("grok", "app/.grok/config.toml", "mcp_servers.smem.enabled = false", "mcp_servers.smem.enabled"),
        ("opencode", "app/opencode.json", r#"{"mcp": {"smem": {"enabled": false}}}"#, "mcp.smem.enabled"),
        (
            "cursor",
            ".cursor/mcp.json",
            r#"{"mcpServers": {"smem": {"command": "/gone/git-smem", "args": ["mcp"]}}}"#,
            "mcp.json",
        ),
    ] {
        let ada = newcomer().with_env("GEMINI_CLI_TRUST_WORKSPACE", true);
        ada.smem(&["install", "--agent", agent, "--headless"]).ok();
        assert_eq!(checked(&ada, agent)["health"], "ok", "{agent}");
        write(&ada.home.join(file), text);
        let check = checked(&ada, agent);
        assert!(check["health"] == "off" && check["fix"].to_string().contains(named), "{check}");
    }
}

#[test]
fn doctor_notices_a_session_in_which_no_hook_ran() {
    let ada = newcomer();
    ada.smem(&["install", "--agent", "claude"]).ok();
    ada.shell("touch -t 202601010000 ../.claude/settings.json").ok();
    claude(&ada, "one", &GLOB);
    ada.smem(&["capture"]).ok();
    assert!(checked(&ada, "claude")["detail"].to_string().contains("no hook ran"));
    hook(&ada, "claude", "start", json!({}));
    assert_eq!(checked(&ada, "claude")["health"], "ok");
}

#[test]
fn install_brings_an_older_hook_up_to_date_in_its_place() {
    let ada = newcomer();
    let line = "command -v git-smem >/dev/null && git-smem hook claude before || true";
    let older = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": line, "timeout": 5 }] });
    let (own, path) = (json!({ "hooks": [{ "command": "lint" }] }), ada.home.join(".claude/settings.json"));
    write(&path, json!({ "hooks": { "PreToolUse": [older, own] } }).to_string());
    assert!(checked(&ada, "claude")["detail"].to_string().contains("out of date"));
    ada.smem(&["install", "--agent", "claude"]).ok();
    let hooks =
        serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap()["hooks"]["PreToolUse"].take();
    let matcher = json!("Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|Skill|mcp__.*");
    assert_eq!((&hooks[0]["matcher"], &hooks[1], &hooks[2]), (&matcher, &own, &Value::Null));
}

#[test]
fn a_read_only_file_holds_up_no_other() {
    let ada = newcomer();
    write(&ada.home.join(".claude/settings.json"), "{}");
    ada.shell("chmod 444 ../.claude/settings.json").ok();
    ada.smem(&["install", "--agent", "claude,codex"]).fails("read-only").says("git-smem hook claude start");
    assert_eq!(fs::read(ada.home.join(".claude/settings.json")).unwrap(), b"{}");
    assert!(ada.home.join(".codex/hooks.json").exists());
}

/// Runs the start hook's line for Windows of each agent in `shell`, with and without the program on the path.
pub fn run_lines_for_windows(ada: &Person, shell: &[&str]) {
    ada.commit_plan(1, &["todo"]);
    ada.with_env("SMEM_OS", "windows")
        .smem(&["install", "--agent", "claude,codex,gemini,cursor,copilot"])
        .ok();
    write(&ada.world.path("input"), "{}");
    for (file, place) in [
        (".claude/settings.json", "/hooks/SessionStart/0/hooks/0/command"),
        (".codex/hooks.json", "/hooks/SessionStart/0/hooks/0/commandWindows"),
        (".gemini/settings.json", "/hooks/SessionStart/0/hooks/0/command"),
        (".cursor/hooks.json", "/hooks/sessionStart/0/command"),
        (".copilot/hooks/git-smem.json", "/hooks/sessionStart/0/powershell"),
    ] {
        let settings: Value = serde_json::from_slice(&fs::read(ada.home.join(file)).unwrap()).unwrap();
        let line = settings.pointer(place).unwrap().as_str().unwrap();
        let start = |person: &Person| {
            let input = fs::File::open(ada.world.path("input")).unwrap();
            run(person.command(shell[0]).args(&shell[1..]).arg(line).stdin(input))
        };
        start(ada).ok().says("Step 1");
        // Codex's line must read the same in `cmd` and PowerShell, so it cannot look for the program first.
        if !file.starts_with(".codex") {
            let without = ada.with_env("PATH", "/usr/bin:/bin");
            assert_eq!(start(&without).ok().stdout, "", "{file}");
        }
    }
}

#[test]
fn the_lines_for_windows_work_for_a_teammate_elsewhere() {
    run_lines_for_windows(&newcomer(), &["sh", "-c"]);
}
