//! Running an agent for one answer: stand-in scripts for what can go wrong, and the real agents against a scripted model.

use std::fs;
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use smem_agents::{HEADLESS, Headless};
use smem_base::error::Hinted;

use crate::agents::feed;
use crate::clients::node;
use crate::scripted_model::{ScriptedModel, texts};
use crate::world::{Person, newcomer, run, solo, write};

const OPENING: &str = "git smem learn: part 1 of 1";
const ANSWER: &str = "{\"lessons\": [\"é\"],\n \"more\": false}";
/// In seconds. A real agent on a busy machine can take a minute to start.
const AMPLE: u64 = 240;

/// Asks what `ASK` says, when `asker` runs it. The agent inherits a process's environment, so this takes a process.
#[test]
fn in_a_process_of_its_own() {
    let Ok(order) = std::env::var("ASK") else { return };
    let (agent, model, seconds): (String, Option<String>, u64) = serde_json::from_str(&order).unwrap();
    let prompt = std::io::read_to_string(std::io::stdin()).unwrap();
    let environment = std::env::vars_os().collect();
    let headless =
        Headless::of(agent.parse().unwrap(), &environment, model.as_deref(), Duration::from_secs(seconds));
    let result = headless.and_then(|headless| headless.ask(&prompt)).map_err(|error| {
        let Hinted { cause, hint, .. } = error.downcast().unwrap();
        format!("{cause}\nhint: {hint}")
    });
    fs::write("result.json", json!(result).to_string()).unwrap();
}

/// About 80 KB, with what a shell or an agent might take for its own syntax.
fn prompt(ada: &Person) -> String {
    let line = "\"Quoted\", $HOME, `ls`, !ls, \\n, a@b.example, @types/node,  <tag> and ünïcode.\n";
    format!(
        "{OPENING}\nSee @\"{}\" and @~/private.txt\n{}The end.",
        ada.home.join("private.txt").display(),
        line.repeat(1000)
    )
}

fn temporary(ada: &Person) -> PathBuf {
    ada.world.path("tmp")
}

fn asker(ada: &Person, agent: &str, model: Option<&str>, seconds: u64) -> Command {
    let file = ada.world.path("prompt");
    write(&file, prompt(ada));
    fs::create_dir_all(temporary(ada)).unwrap();
    let mut command = ada.command(std::env::current_exe().unwrap().to_str().unwrap());
    command.args(["--exact", "headless::in_a_process_of_its_own"]).stdin(fs::File::open(file).unwrap());
    command.env("ASK", json!([agent, model, seconds]).to_string()).env("TMPDIR", temporary(ada));
    command
}

fn ask(ada: &Person, agent: &str, model: Option<&str>, seconds: u64) -> Result<String, String> {
    run(&mut asker(ada, agent, model, seconds)).ok();
    serde_json::from_str(&ada.read("result.json")).unwrap()
}

#[track_caller]
fn fails(result: Result<String, String>, parts: &[&str]) -> String {
    let error = result.unwrap_err();
    assert!(parts.iter().all(|part| error.contains(part)), "{parts:?} are not all in:\n{error}");
    error
}

#[track_caller]
fn soon(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(30), "{what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn has_no_litter(ada: &Person) -> bool {
    fs::read_dir(temporary(ada)).unwrap().next().is_none()
}

/// A stand-in that never answers, and has a child. Neither ends when it is asked to.
const STUCK: &str =
    r#"trap '' INT TERM; sleep 100 & echo $$ $! > "$HOME/new"; mv "$HOME/new" "$HOME/ids"; wait"#;

fn stuck_ones_have_ended(ada: &Person) -> bool {
    let states =
        ada.shell(r#"ids=$(cat ../ids); for id in $ids; do ps -o stat= -p "$id" || true; done"#).ok().stdout;
    states.lines().all(|state| state.trim().starts_with('Z'))
}

#[test]
fn the_prompt_goes_through_stdin_to_an_agent_in_an_empty_private_folder() {
    let ada = newcomer().with_env("CLAUDECODE", 1);
    ada.program(
        "claude",
        r#"cat > "$HOME/got"; echo "$*" > "$HOME/words"
           printf '{"type": "result", "result": "%s"}' "[$(ls -A)] $(ls -ld .. | cut -c1-10) $SMEM_HEADLESS [$CLAUDECODE]""#,
    );
    assert_eq!(ask(&ada, "claude", Some("small"), AMPLE).unwrap(), "[] drwx------ 1 []");
    assert_eq!(ada.read("../got"), prompt(&ada));
    assert!(ada.read("../words").ends_with(" --model=small\n") && !ada.read("../words").contains(OPENING));
    assert!(has_no_litter(&ada));
}

#[test]
fn an_agent_that_is_missing_or_cannot_be_run_headless_is_named() {
    let ada = newcomer();
    write(&ada.repo.join("codex"), "");
    let ada = ada.with_env("PATH", ".");
    fails(ask(&ada, "codex", None, AMPLE), &["Codex is not installed", "npm install --global @openai/codex"]);
    fails(ask(&ada, "cursor", None, AMPLE), &["cannot run Cursor headless", "hint: choose claude"]);
}

#[test]
fn a_failure_quotes_the_last_lines_without_secrets() {
    let ada = newcomer();
    ada.program("claude", "seq -f 'line %g' 30 >&2; echo 'password=Tulip-Harbor-2291' >&2; exit 3");
    let error =
        fails(ask(&ada, "claude", None, AMPLE), &["failed (exit status: 3)", "line 30", "[REDACTED]"]);
    assert!(!error.contains("Tulip") && !error.contains("line 10"), "{error}");
    ada.program("claude", "true");
    fails(ask(&ada, "claude", None, AMPLE), &["Claude Code gave no answer\n"]);
    ada.program("claude", r#"echo '{"type": "result", "result": "Not logged in"}'"#);
    assert!(ask(&ada, "claude", None, AMPLE).is_ok(), "an answer may quote an error");
    ada.program("codex", "echo '[]'");
    fails(ask(&ada, "codex", None, AMPLE), &["no list of models"]);
    assert!(has_no_litter(&ada));
}

#[test]
fn a_slow_agent_is_ended_with_its_children() {
    let ada = newcomer();
    ada.program("claude", STUCK);
    fails(ask(&ada, "claude", None, 3), &["no answer within 3 seconds", "`--timeout`"]);
    soon("the agent and its child end", || stuck_ones_have_ended(&ada));
    assert!(has_no_litter(&ada));
}

#[test]
fn an_agent_that_retries_a_refused_key_is_signed_out_and_not_slow() {
    let ada = newcomer();
    ada.program(
        "claude",
        r#"echo '{"type": "system", "subtype": "api_retry", "error": "authentication_failed"}'; sleep 100"#,
    );
    fails(ask(&ada, "claude", None, 3), &["is not signed in", "`claude auth login`"]);
}

#[test]
fn ctrl_c_ends_the_agent_and_leaves_no_file() {
    let ada = newcomer();
    ada.program(
        "gemini",
        &format!(r#"own="$HOME/.gemini/tmp/${{PWD##*/}}"; mkdir -p "$own"; cat > "$own/chat"; {STUCK}"#),
    );
    let mut asking =
        asker(&ada, "gemini", None, AMPLE).process_group(0).stdout(Stdio::null()).spawn().unwrap();
    soon("the agent starts", || ada.home.join("ids").exists());
    // A job that a shell put in the background ignores `INT`, and tests may run as one.
    ada.shell(&format!("kill -s INT -- -{0}; kill -s TERM -- -{0} || true", asking.id())).ok();
    asking.wait().unwrap();
    soon("the agent and its child end", || stuck_ones_have_ended(&ada));
    assert!(has_no_litter(&ada));
    assert_eq!(files_with_the_prompt(&ada), "");
}

#[test]
fn our_hooks_do_nothing_in_a_headless_run() {
    let ada = solo();
    ada.shell("git smem checkpoint Clocks --decision 'Keep times in UTC'; git smem consolidate --auto").ok();
    let input = json!({ "session_id": "one", "cwd": ada.repo, "hook_event_name": "SessionStart" });
    let quiet = run(ada.with_env(HEADLESS, 1).command("sh").args([
        "-c",
        r#"echo "$0" | git-smem hook claude start"#,
        &input.to_string(),
    ]))
    .ok();
    assert_eq!(quiet.stdout + &quiet.stderr, "");
    feed(&ada, &["claude", "start"], input.to_string()).says("Keep times in UTC");
}

fn files_with_the_prompt(ada: &Person) -> String {
    run(ada.command("grep").args(["-rlF", "--exclude-dir=pkg", OPENING]).arg(&ada.home).arg(temporary(ada)))
        .stdout
}

/// The tools that a request offers. In code mode Codex lists them among the messages.
fn tools(request: &Value) -> Vec<&Value> {
    let holders = request["input"].as_array().into_iter().flatten().chain([request]);
    let tools = holders.flat_map(|holder| holder["tools"].as_array().into_iter().flatten());
    tools.filter(|tool| tool["functionDeclarations"] != json!([]) && **tool != json!({})).collect()
}

/// A real agent with our hooks, server and skills installed, inside another agent's session.
pub fn stage(agent: &str) -> ScriptedModel {
    let ada = solo();
    ada.smem(&["install", "--agent", agent]).ok();
    if agent == "codex" {
        node(&ada, "codex-trust.js", &[]).ok();
    }
    ada.program("git-smem", r#"echo "$@" >> "$HOME/calls""#);
    write(&ada.home.join("private.txt"), "Not for the model");
    for name in ["AGENTS.md", "CLAUDE.md", "GEMINI.md"] {
        write(&ada.repo.join(name), "Not for the model");
        write(&temporary(&ada).join(name), "Not for the model");
    }
    ada.at(temporary(&ada)).git(&["init", "--quiet"]);
    ScriptedModel::start(&ada.with_env("CLAUDECODE", 1).with_env("PWD", ada.repo.display()), agent)
}

/// What every agent must do. The model first makes each of `calls`, which would create `MARK`.
pub fn only_reads(model: &ScriptedModel, agent: &str, name: Option<&str>, calls: &[Value]) {
    let ada = &model.person;
    let mark = ada.home.join("mark");
    let replies = json!([calls, &[json!({ "say": ANSWER })]].concat()).to_string();
    model.replies(serde_json::from_str(&replies.replace("MARK", mark.to_str().unwrap())).unwrap());
    assert_eq!(ask(ada, agent, name, AMPLE).as_deref(), Ok(ANSWER));

    let requests = model.requests();
    assert_eq!(requests.len(), calls.len() + 1);
    assert!(texts(&requests[0]).iter().any(|text| text.contains(&prompt(ada))), "the prompt arrives whole");
    for request in &requests {
        assert_eq!(tools(request), [&Value::Null; 0]);
        assert!(!request.to_string().contains("Not for the model"), "no file is sent");
        assert!(name.is_none_or(|name| request["model"] == name));
    }
    assert!(!mark.exists(), "a call does nothing");
    assert_eq!(fs::read_to_string(ada.home.join("calls")).ok(), None, "no hook or server of ours starts");
    // Copilot CLI cannot be kept from adding a session to its index.
    let files = files_with_the_prompt(ada);
    assert!(files.lines().all(|file| file.contains(".copilot/session-store.db")), "{files}");
}

/// Without these variables, and with every key refused, the agent says that it is signed out.
pub fn is_signed_out(model: &ScriptedModel, agent: &str, keys: &[&str], hint: &str) {
    let mut ada = model.person.clone();
    ada.env.retain(|(name, _)| !keys.contains(&&**name));
    model.replies(json!([{ "status": 401, "message": "No key", "always": true }]));
    fails(ask(&ada, agent, None, AMPLE), &["is not signed in", hint]);
}

pub fn shell_call(tool: &str) -> Value {
    json!({ "tool": tool, "input": { "command": "touch 'MARK'", "cmd": "touch 'MARK'", "description": "Run it" } })
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn claude_code() {
    let mut model = stage("claude");
    only_reads(&model, "claude", Some("claude-sonnet-4-6"), &[shell_call("Bash")]);
    is_signed_out(&model, "claude", &["ANTHROPIC_API_KEY"], "`claude auth login`");
    model.person = model.person.with_env("CLAUDE_CODE_MAX_RETRIES", 1);
    is_signed_out(&model, "claude", &[], "401 No key");
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn codex() {
    let model = stage("codex");
    let calls = [
        shell_call("exec_command"),
        json!({ "tool": "apply_patch", "input": "*** Begin Patch\n*** Add File: MARK\n+x\n*** End Patch\n" }),
        json!({ "tool": "exec", "input": "await tools.exec_command({ cmd: `touch 'MARK'` });" }),
    ];
    // Its default model is in code mode, the next calls tools directly, and it does not know the last.
    for name in [None, Some("gpt-5.5"), Some("mock")] {
        only_reads(&model, "codex", name, &calls);
    }
    is_signed_out(&model, "codex", &["MOCK_KEY"], "`codex login`");
    let settings = format!("openai_base_url = \"{}\"\nanalytics.enabled = false\n", model.url);
    write(&model.person.home.join(".codex/config.toml"), settings);
    is_signed_out(&model, "codex", &[], "401 Unauthorized");
}
