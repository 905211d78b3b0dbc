//! Real agents against a scripted model on loopback. Each test reads what the model was sent.
//!
//! `.ci/run` runs Claude Code and Codex, and `.ci/more-agents` the tests in `more`. With `UPDATE=1`, what
//! an agent hands our hooks is saved in `tests/payloads/`, which a plain `cargo test` replays.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agent_ways::run_lines_for_windows;
use crate::agents::feed;
use crate::clients::node;
use crate::world::{Person, newcomer, solo, write};

const RULE: &str = "Keep every migration reversible";
const NOTE: &str = "Keep times in UTC";
const HINT: &str = "Run make fixtures first";
const EARLY_HINT: &str = "Deploy from the main branch only";
/// Ends the name by which Codex is started as its bundled models run it, calling tools from scripts.
const CODE_MODE: &str = "-code-mode";
const FAILS: &str = "sh check.sh";
const IS_HINTED_EARLY: &str = "echo deploy";

/// A repository with a rendered rule, two hints and a note, and `agent` set up.
fn stage(agent: &str) -> Person {
    let ada = solo();
    write(&ada.repo.join("check.sh"), "echo 'error: fixtures are stale' >&2; exit 1\n");
    ada.shell(&format!(
        "git smem policy set targets {agent}
         git smem add Migrations --resolution '{RULE}.'
         git smem render
         git smem add Fixtures --resolution '{HINT}.' --cause '^error: fixtures are stale'
         git smem add Deploying --resolution '{EARLY_HINT}.' --before '^echo deploy'
         git smem checkpoint Clocks --decision '{NOTE}'
         git smem consolidate --auto
         git smem install --agent {agent}"
    ))
    .ok();
    ada
}

/// The requests that the model got from the session itself and from its subagent, each as text.
pub fn session(ada: &Person, agent: &str, script: Value) -> [Vec<String>; 2] {
    let requests = node(ada, "agent.js", &[agent, &script.to_string()]).json();
    ["main", "subagent"].map(|who| requests[who].as_array().unwrap().iter().map(Value::to_string).collect())
}

/// Changes a settings file in the home folder, as the agent does when a person answers its questions.
pub fn edit_json(ada: &Person, name: &str, edit: impl FnOnce(&mut Value)) {
    let mut all =
        fs::read(ada.home.join(name)).map_or(json!({}), |old| serde_json::from_slice(&old).unwrap());
    edit(&mut all);
    write(&ada.home.join(name), all.to_string());
}

fn payloads(agent: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/payloads/{agent}.jsonl"))
}

/// Puts a `git-smem` on the path that keeps a copy of each hook's input.
fn record_payloads(ada: &Person) {
    let real = env!("CARGO_BIN_EXE_git-smem");
    ada.program(
        "git-smem",
        &format!(
            r#"[ "$1" = hook ] || exec '{real}' "$@"
               input=$(cat); printf '["%s",%s]\n' "$3" "$input" >> "$HOME/payloads"
               printf %s "$input" | '{real}' "$@""#
        ),
    );
}

fn save_payloads(ada: &Person, agent: &str) {
    let recorded = fs::read_to_string(ada.home.join("payloads")).unwrap();
    let name = ada.world.path("").file_name().unwrap().to_str().unwrap().replace("smem ", "");
    let neutral = recorded.replace(ada.home.to_str().unwrap(), "$HOME").replace(&name.replace('.', "-"), "x");
    write(&payloads(agent), neutral);
}

/// What every agent must do. `ada` has trusted whatever the agent asks a person to trust.
fn gets_everything(ada: &Person, launch: &str) {
    let agent = launch.trim_end_matches(CODE_MODE);
    record_payloads(ada);
    let fails = json!({ "shell": FAILS });
    let steps = json!([
        fails, fails, { "shell": IS_HINTED_EARLY }, { "mcp": "recall" }, { "subagent": true },
        { "shell": "true", "fills": true }, { "shell": "true" }, fails,
    ]);
    let [main, subagent] = session(ada, launch, json!({ "main": steps, "subagent": [fails] }));
    let counts =
        |requests: &[String], text| requests.iter().map(|one| one.matches(text).count()).collect::<Vec<_>>();

    assert_eq!(counts(&main, RULE)[0], 1, "the rule");
    assert_eq!(counts(&main, NOTE)[0], 1, "the start context");
    assert_eq!(counts(&main, HINT)[..3], [0, 1, 1], "a hint, once");
    assert_eq!(counts(&main, EARLY_HINT)[2..4], [0, 1], "a hint from before the call");
    // In code mode the model has to search for a server's tools.
    let tools = if launch == agent { &["suggest_guard", "unexplained"][..] } else { &["mcp__smem"] };
    assert!(tools.iter().all(|tool| main[0].contains(tool)), "our MCP tools");
    if ["claude", "codex"].contains(&agent) {
        assert!(main[0].contains("Call `recall` with a question"), "the server's instructions");
        assert!(!main[4].contains(r#"needed\":"#), "no JSON beside the text of `recall`");
    }
    assert!(counts(&main, NOTE)[4] > counts(&main, NOTE)[3], "the answer of `recall`");
    assert!(
        matches!(counts(&subagent, HINT)[..], [before, after] if after == before + 1),
        "a subagent's hint"
    );
    let (compacted, failures) = if agent == "gemini" {
        // It compacts only up to a prompt of the person's, so that takes a second one.
        edit_json(ada, ".gemini/settings.json", |all| {
            all["model"] = json!({ "compressionThreshold": 0.00001 })
        });
        let [resumed, _] = session(ada, agent, json!({ "main": [fails], "flags": ["--resume", "latest"] }));
        (counts(&resumed, HINT), 5)
    } else {
        (counts(&main, HINT), 4)
    };
    assert!(compacted.ends_with(&[0, 1]), "a hint after compaction: {compacted:?}");

    assert!(
        !ada.home.join(".local/share/git-smem").exists(),
        "the server opened another store than the hooks"
    );

    // `doctor` reads the store and captures nothing, so a hook did that.
    let checks = ada.json(&["doctor"])["checks"].take();
    let own = checks.as_array().unwrap().iter().find(|check| check["name"] == agent).unwrap();
    assert!(own["health"] == "ok" && own["detail"].to_string().contains("last captured session"), "{own}");
    let totals = ada.json(&["capture"])["flavors"][agent].take();
    assert_eq!(
        (&totals["sessions"], &totals["failed_tool_calls"]),
        (&json!(1), &json!(failures)),
        "{totals}"
    );
    // Both sides of the talk are kept, and nothing that we or the agent put into it.
    let id = ada.json(&["recall", "tests"])["passages"][0]["id"].take();
    let scene = ada.json(&["recall", "--open", id.as_str().unwrap()])["messages"].take();
    let said = scene
        .as_array()
        .unwrap()
        .iter()
        .map(|one| format!("{} {}", one["speaker"], one["text"]).replace(['"', '\\'], ""));
    // These two record that a script gave the prompt, and not a person.
    let prompt =
        format!("{} Run the tests.", if ["claude", "codex"].contains(&agent) { "plan" } else { "user" });
    let said = said.filter(|line| !line.starts_with("plan ") || *line == prompt);
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(said)), ["agent Done.", &prompt]);
    if std::env::var_os("UPDATE").is_some() && launch == agent {
        save_payloads(ada, agent);
    }
}

/// The corrected command is the one that runs, and a stopped one never does, in a subagent either.
fn is_guarded(ada: &Person, agent: &str) {
    ada.shell(
        r#"printf '#!/bin/sh\necho "$@" >> marks\n' > mark && chmod +x mark && : > marks
           git smem add Spelling --never './mark --colour' --instead './mark --color'
           git smem add Forbidden --never './mark --all' --never-edit gen/ --firm"#,
    )
    .ok();
    let (wrong, forbidden) = (json!({ "shell": "./mark --colour" }), json!({ "shell": "./mark --all" }));
    let script = json!({ "main": [wrong, forbidden, { "subagent": true }], "subagent": [forbidden] });
    let [main, subagent] = session(ada, agent, script);
    // Copilot would take a rewrite for approval, so it is told the right command.
    assert_eq!(ada.read("marks"), if agent == "copilot" { "" } else { "--color\n" });
    assert!(main[1].contains("Use `./mark --color`, never"), "it is told what changed");
    assert!([&main[2], &subagent[1]].iter().all(|request| request.contains("Never run `./mark --all`")));
    let unexplained = ada.json(&["detect", "--min-sessions", "1"]).to_string();
    assert!(!unexplained.contains("stopped this call"), "{unexplained}");
    // The line that the model wrote never ran.
    ada.smem(&["add", "Again", "--never", "./mark --colour", "--dry-run"]).ok().says("touched 0 of");
}

/// Nobody is there to be asked, so a call that needs permission does not run.
fn still_needs_permission(ada: &Person, agent: &str) {
    let rewrites = || ada.json(&["guard", "list"])["guards"][1]["counts"]["rewrote"].as_u64().unwrap();
    let earlier = rewrites();
    session(ada, agent, json!({ "main": [{ "shell": "./mark --colour" }], "asks": true }));
    assert_eq!((rewrites(), &*ada.read("marks")), (earlier + 1, "--color\n"));
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn claude_code() {
    let ada = stage("claude");
    let folder = ada.repo.to_str().unwrap();
    edit_json(&ada, ".claude.json", |all| all["projects"][folder]["hasTrustDialogAccepted"] = true.into());
    gets_everything(&ada, "claude");
    is_guarded(&ada, "claude");
    let [main, _] = session(&ada, "claude", json!({ "main": [{ "write": [ada.repo.join("gen/a"), "x"] }] }));
    assert!(main[1].contains("Do not edit `gen/`") && !ada.repo.join("gen").exists());
    still_needs_permission(&ada, "claude");
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn codex() {
    codex_as("codex");
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn codex_in_code_mode() {
    codex_as(&format!("codex{CODE_MODE}"));
}

fn codex_as(launch: &str) {
    let ada = stage("codex");
    ada.smem(&["doctor"]).says("it skips 6 hooks of ours");
    node(&ada, "codex-trust.js", &[]).ok();
    gets_everything(&ada, launch);
    is_guarded(&ada, launch);
    write(
        &ada.home.join(".codex/rules/own.rules"),
        r#"prefix_rule(pattern = ["./mark"], decision = "prompt")"#,
    );
    still_needs_permission(&ada, launch);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn in_codexs_sandbox_the_skills_read_by_command_and_save_by_tool() {
    let ada = stage("codex");
    node(&ada, "codex-trust.js", &[]).ok();
    crate::lessons::unexplained(&ada);
    crate::learn::told_again(&ada);
    ada.smem(&["session", "list"]).ok();
    let part = crate::learn::dossier(&ada);
    ada.shell("rm ../smem/projects/*/claims.json").ok();
    let reads = ["learn --print --parts 1", "explain", "session show", "guard list", "consolidate", "detect"];
    let lines =
        reads.map(|words| format!("git smem {words} > /dev/null 2>> said || echo '{words}' >> failed"));
    let claim = crate::learn::preference(&part, &crate::learn::SAYINGS);
    let answer = json!({ "part": part.lines().next().unwrap().rsplit(' ').next(), "claims": [claim] });
    let steps = json!([
        { "shell": format!(": > failed; {}", lines.join("; ")) },
        { "shell": "git smem session summarize --summary Rounded" },
        { "mcpWith": ["learn", { "answer": answer }] },
        { "mcpWith": ["session", { "action": "summarize", "summary": "Rounded the prices" }] },
    ]);
    let approve = ["-c", "mcp_servers.smem.default_tools_approval_mode=\"approve\""];
    let [main, _] = session(&ada, "codex-sandbox", json!({ "main": steps, "flags": approve }));
    assert_eq!(ada.read("failed"), "", "{}", ada.read("said"));
    assert!(ada.read("said").contains("read-only here") && main[2].contains("call the tool `session`"));
    ada.smem(&["detect"]).ok().says("problem:preference:changelog");
    ada.smem(&["session", "list"]).ok().says("Rounded the prices");
}

mod more {
    use super::*;
    use crate::headless::{self, is_signed_out, only_reads, shell_call};

    #[test]
    #[ignore = "needs the agents that .ci/more-agents installs"]
    fn gemini_cli() {
        let ada = stage("gemini");
        edit_json(&ada, ".gemini/settings.json", |all| {
            all["security"]["auth"]["selectedType"] = "gemini-api-key".into();
            all["privacy"]["usageStatisticsEnabled"] = false.into();
        });
        ada.smem(&["doctor"]).says("this folder is not trusted");
        edit_json(&ada, ".gemini/trustedFolders.json", |all| {
            all[ada.repo.to_str().unwrap()] = "TRUST_FOLDER".into()
        });
        ada.smem(&["doctor"]).says("--headless");
        let [main, _] = session(&ada, "gemini", json!({ "main": [] }));
        assert!(!main[0].contains("loadcontext"), "it no longer hides our tools");
        ada.shell("rm -r ../.gemini/tmp ../smem/evidence.db*; git smem install --agent gemini --headless")
            .ok();
        gets_everything(&ada, "gemini");
        edit_json(&ada, ".gemini/settings.json", |all| all["model"] = json!({}));
        is_guarded(&ada, "gemini");
    }

    #[test]
    #[ignore = "needs the agents that .ci/more-agents installs"]
    fn copilot_cli() {
        let ada = stage("copilot");
        gets_everything(&ada, "copilot");
        is_guarded(&ada, "copilot");
    }

    #[test]
    #[ignore = "needs the agents that .ci/more-agents installs"]
    fn opencode() {
        let ada = stage("opencode");
        gets_everything(&ada, "opencode");
        is_guarded(&ada, "opencode");
    }

    #[test]
    #[ignore = "needs the agents that .ci/more-agents installs"]
    fn gemini_cli_headless() {
        let mut model = headless::stage("gemini");
        // The key is in the person's own file, which one in the shared temporary folder must not hide.
        model.person.env.retain(|(name, _)| name != "GEMINI_API_KEY");
        let own = model.person.home.join(".gemini/.env");
        write(&own, "GEMINI_API_KEY=made-up-key\n");
        write(&model.person.world.path("tmp/.env"), "OTHER=1\n");
        only_reads(&model, "gemini", None, &[shell_call("run_shell_command")]);
        fs::remove_file(own).unwrap();
        is_signed_out(&model, "gemini", &[], "start `gemini` and sign in");
        edit_json(&model.person, ".gemini/settings.json", |all| {
            all["security"]["auth"]["selectedType"] = "oauth-personal".into()
        });
        is_signed_out(&model, "gemini", &[], "start `gemini` and sign in");
    }

    #[test]
    #[ignore = "needs the agents that .ci/more-agents installs"]
    fn copilot_cli_headless() {
        let model = headless::stage("copilot");
        only_reads(&model, "copilot", None, &[shell_call("bash")]);
        let provider = [
            "COPILOT_PROVIDER_BASE_URL",
            "COPILOT_PROVIDER_TYPE",
            "COPILOT_PROVIDER_API_KEY",
            "COPILOT_OFFLINE",
        ];
        is_signed_out(&model, "copilot", &provider, "`copilot login`");
    }

    #[test]
    #[ignore = "needs the agents that .ci/more-agents installs"]
    fn opencode_headless() {
        let model = headless::stage("opencode");
        edit_json(&model.person, ".config/opencode/opencode.json", |all| {
            all["permission"] = json!({ "*": "ask", "bash": "allow" })
        });
        only_reads(&model, "opencode", None, &[shell_call("bash")]);
        is_signed_out(&model, "opencode", &[], "`opencode auth login`");
    }

    /// The person, with what PowerShell needs to start in an emptied environment.
    fn with_powershell(ada: &Person) -> (Person, String) {
        let program = ada.shell("command -v pwsh").ok().stdout.trim().to_owned();
        let runtime = Path::new(&program).parent().unwrap().with_file_name("lib/dotnet");
        (ada.with_env("DOTNET_ROOT", runtime.display()).with_env("POWERSHELL_TELEMETRY_OPTOUT", 1), program)
    }

    #[test]
    #[ignore = "needs the PowerShell that .ci/more-agents installs"]
    fn claude_codes_powershell_tool() {
        let ada = with_powershell(&stage("claude")).0.with_env("CLAUDE_CODE_USE_POWERSHELL_TOOL", 1);
        let steps = json!([{ "powershell": FAILS }, { "powershell": IS_HINTED_EARLY }]);
        let [main, _] = session(&ada, "claude", json!({ "main": steps }));
        assert!(main[1].contains(HINT) && main[2].contains(EARLY_HINT));
        assert_eq!(ada.json(&["capture"])["flavors"]["claude"]["failed_tool_calls"], 1);
    }

    #[test]
    #[ignore = "needs the PowerShell that .ci/more-agents installs"]
    fn the_lines_for_windows_run_in_powershell() {
        let (ada, program) = with_powershell(&newcomer());
        run_lines_for_windows(&ada, &[&program, "-NoProfile", "-Command"]);
    }
}

#[test]
fn recorded_payloads_get_the_same_answers() {
    // The first failure, the subagent's, and one after a compaction or, in Gemini CLI, after the subagent.
    for agent in ["claude", "codex", "gemini", "copilot", "opencode"] {
        let (ada, mut answers) = (stage(agent), String::new());
        let recorded =
            fs::read_to_string(payloads(agent)).unwrap().replace("$HOME", ada.home.to_str().unwrap());
        for line in recorded.lines() {
            let (moment, input): (String, Value) = serde_json::from_str(line).unwrap();
            answers += &feed(&ada, &[agent, &moment], input.to_string()).stdout;
        }
        assert!(answers.contains(NOTE), "{agent}: {answers}");
        assert_eq!([HINT, EARLY_HINT].map(|text| answers.matches(text).count()), [3, 1], "{agent}");
        assert!(!ada.home.join("smem/hook-faults.log").exists(), "{agent}");
    }
}
