//! Setting agents up, and what their hooks do.

use std::fs;

use serde_json::{Value, json};

use crate::sessions::{GLOB, claude, codex, three};
use crate::world::{Output, Person, newcomer, run, solo, write};

pub fn feed(person: &Person, words: &[&str], input: impl AsRef<[u8]>) -> Output {
    let path = person.world.path("input");
    write(&path, input);
    run(person.command("git-smem").arg("hook").args(words).stdin(fs::File::open(path).unwrap())).ok()
}

/// The context that a hook adds, or nothing.
pub fn hook(person: &Person, agent: &str, moment: &str, payload: Value) -> String {
    let said = feed(person, &[agent, moment], payload.to_string());
    assert_eq!(said.stderr, "");
    assert_eq!(fs::read_to_string(person.home.join("smem/hook-faults.log")).unwrap_or_default(), "");
    let answer: Value = serde_json::from_str(&said.stdout).unwrap_or_default();
    assert!(!said.stdout.contains("ecision\"") && !said.stdout.contains("updatedInput"));
    let places = [&answer["hookSpecificOutput"]["additionalContext"], &answer["additionalContext"]];
    places.iter().find_map(|text| text.as_str()).unwrap_or_default().to_owned()
}

fn settings(person: &Person) -> String {
    let listing = r#"cd; find . -path ./smem -prune -o -path ./app/.git -prune -o -type f -exec cksum {} + -o -print | sort"#;
    person.shell(listing).ok().stdout
}

#[test]
fn uninstall_gives_back_every_byte() {
    let ada = newcomer();
    for (name, text) in [
        (
            ".claude/settings.json",
            "\u{feff}{\r\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"say done\"}]}]}\r\n}",
        ),
        (".claude.json", r#"{"numStartups":12345678901234567890,"mcpServers":{}}"#),
        (".gemini/settings.json", "{\n  // mine\n  \"theme\": \"dark\",\n}\n"),
        (".codex/config.toml", "# mine\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = \"other\" # keep"),
        (".cursor/mcp.json", ""),
    ] {
        write(&ada.home.join(name), text);
    }
    let before = settings(&ada);
    for flags in [&[][..], &["--shared"]] {
        let install =
            [&["install", "--agent", "claude,codex,gemini,grok,cursor,copilot,opencode"], flags].concat();
        ada.smem(&[&install[..], &["--dry-run"]].concat()).ok().says("SKILL.md");
        assert_eq!(settings(&ada), before);
        ada.smem(&install).ok();
        let installed = settings(&ada);
        assert_ne!(installed, before);
        ada.smem(&install).ok();
        assert_eq!(settings(&ada), installed);
        if flags.is_empty() {
            let read = |name| fs::read_to_string(ada.home.join(name)).unwrap();
            assert!(
                read(".gemini/settings.json").contains("// mine")
                    && read(".codex/config.toml").contains("# keep")
            );
            assert!(read(".claude/settings.json").contains("say done"));
            assert_eq!(ada.git(&["status", "--porcelain"]), "");
        }
        ada.smem(&["uninstall"]).ok();
        assert_eq!(settings(&ada), before);
    }
}

#[test]
fn a_later_change_survives_and_a_broken_file_stops_everything() {
    let ada = newcomer();
    let path = ada.home.join(".gemini/settings.json");
    write(&path, "{ \"a\": ");
    let before = settings(&ada);
    ada.smem(&["install", "--agent", "claude,gemini"]).fails("settings.json: bad JSON");
    assert_eq!(settings(&ada), before);
    write(&path, "{}");
    ada.smem(&["install", "--agent"]).ok();
    write(&path, fs::read_to_string(&path).unwrap().replacen('{', "{\"later\": 1,", 1));
    ada.smem(&["uninstall"]).ok();
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap(), json!({ "later": 1 }));
}

#[test]
fn settings_in_another_encoding_are_refused_and_keep_their_bytes() {
    let ada = newcomer();
    ada.smem(&["install", "--agent", "claude"]).ok();
    let path = ada.home.join(".claude/settings.json");
    write(&path, [b"// caf\xe9\n", &fs::read(&path).unwrap()[..]].concat());
    let before = settings(&ada);
    for command in ["install", "uninstall"] {
        ada.smem(&[command, "--agent", "claude"]).fails("settings.json: line 1: it is not UTF-8 text");
        assert_eq!(settings(&ada), before);
    }
    feed(&ada, &["claude", "start"], b"{\"session_id\": \"caf\xe9\"}");
    assert!(!ada.home.join("smem/hook-faults.log").exists());
}

#[test]
fn a_hook_exits_with_0_whatever_it_is_fed_and_doctor_tells() {
    let ada = solo();
    ada.smem(&["doctor"]).ok().says("no fault");
    let odd = json!({ "cwd": "/no/such", "tool_input": 3, "transcript_path": "/", "session_id": "../x" })
        .to_string();
    for input in [&b""[..], b"\xff\x00", b"[]", odd.as_bytes(), "[".repeat(100_000).as_bytes()] {
        for words in [
            ["claude", "start"],
            ["codex", "after"],
            ["gemini", "end"],
            ["nobody", "x"],
            ["claude", "--help"],
        ] {
            let said = feed(&ada, &words, input);
            assert_eq!((&*said.stdout, &*said.stderr), ("", ""));
        }
    }
    assert_eq!(ada.smem(&["doctor"]).says("faults this week").status, 1);
}

#[test]
fn a_known_failure_gets_its_fix_once_a_session() {
    let ada = solo();
    three(&ada, "glob", &GLOB);
    ada.smem(&["review", "--auto-approve"]).ok();
    let (command, _, error) = GLOB[0];
    let input = json!({ "command": command });
    let failed = |session: &str| json!({ "session_id": session, "tool_input": input, "error": format!("Exit code 1\n{error}") });
    assert!(hook(&ada, "claude", "failed", failed("1")).contains("reviewed fix"));
    assert_eq!(hook(&ada, "claude", "failed", failed("1")), "");
    assert_ne!(hook(&ada, "claude", "failed", failed("2")), "");
    for (agent, payload) in [
        ("codex", json!({ "session_id": "3", "tool_input": input, "tool_response": error })),
        (
            "gemini",
            json!({ "session_id": "4", "tool_input": input, "tool_response": { "llmContent": format!("Output: {error}\nExit Code: 1") } }),
        ),
        (
            "copilot",
            json!({ "sessionId": "5", "toolArgs": input.to_string(), "toolResult": { "textResultForLlm": format!("{error}\n<exited with exit code 1>") } }),
        ),
    ] {
        assert!(hook(&ada, agent, "after", payload).contains("reviewed fix"), "{agent}");
    }
    let shown = json!({ "session_id": "6", "tool_input": { "command": "cat build.log" }, "tool_response": { "stdout": format!("a\n{error}\nb") } });
    assert_eq!(hook(&ada, "claude", "after", shown), "");

    ada.smem(&["add", "Stale", "--resolution", "Rebuild it.", "--cause", "^error: stale"]).ok();
    let labelled =
        json!({ "session_id": "6", "tool_input": input, "error": "Exit code 1\n[lint:go] error: stale" });
    assert!(hook(&ada, "claude", "failed", labelled).contains("Rebuild it."));
    ada.smem(&["lookup", "--error", "[lint:go] error: stale"]).ok().says("Rebuild it.");
    let piped = r"printf 'caf\351\n[lint:go] error: stale' | git smem lookup --error -";
    ada.shell(piped).ok().says("Rebuild it.");

    ada.smem(&[
        "add",
        "Use pnpm",
        "--resolution",
        "Run pnpm.",
        "--before",
        r"^npm install\b",
        "--agent",
        "claude",
    ])
    .ok();
    let about =
        |session: &str| json!({ "session_id": session, "tool_input": { "command": "npm install x" } });
    assert!(hook(&ada, "claude", "before", about("7")).contains("Run pnpm."));
    assert_eq!(hook(&ada, "codex", "before", about("8")), "");
    ada.smem(&["retire", "use-pnpm"]).ok();
    assert_eq!(hook(&ada, "claude", "before", about("9")), "");
}

#[test]
fn what_a_session_learned_starts_the_next_one() {
    let ada = newcomer();
    assert_eq!(hook(&ada, "claude", "start", json!({})), "");
    ada.commit_plan(1, &["todo"]);
    ada.shell("git smem checkpoint x --decision 'Keep times in UTC' && git smem consolidate --auto").ok();
    let transcript = claude(&ada, "one", &GLOB);
    hook(
        &ada,
        "claude",
        "end",
        json!({ "session_id": "one", "transcript_path": transcript, "cwd": ada.repo }),
    );
    let start = hook(&ada, "claude", "start", json!({ "session_id": "two" }));
    assert!(
        ["Keep times in UTC", "debugging.md", "Step 1"].iter().all(|part| start.contains(part)),
        "{start}"
    );
    ada.git(&["config", "smem.startBudget", "40"]);
    assert!(hook(&ada, "claude", "start", json!({})).len() <= 160);
}

#[test]
fn a_session_that_goes_on_gets_its_own_open_work_or_none() {
    let ada = newcomer();
    for (day, id, open) in [
        (1, "mine", "Check the password field of the form"),
        (2, "other", "Drop the old table of the invoices"),
    ] {
        let said = format!("The login form is half done.\n\nNext steps:\n- {open}");
        crate::sessions::talk(&ada, id, day, &[("user", "Mend the login form"), ("agent", &said)]);
    }
    ada.smem(&["capture"]).ok();
    for (id, source, expected) in [
        ("new", "startup", [false, true]),
        ("mine", "compact", [true, false]),
        ("new", "compact", [false, false]),
    ] {
        let start = hook(&ada, "claude", "start", json!({ "session_id": id, "source": source }));
        assert_eq!(["password field", "old table"].map(|open| start.contains(open)), expected, "{start}");
    }
}

#[test]
fn a_session_is_told_which_files_were_edited_on_its_branch() {
    let ada = newcomer();
    let edits = |file: &str| crate::sessions::talk(&ada, file, 1, &[("user", "Mend it"), ("edit", file)]);
    edits("form.rs");
    edits("gone.rs");
    ada.git(&["switch", "--quiet", "--create", "billing"]);
    edits("bill.rs");
    ada.git(&["switch", "--quiet", "main"]);
    ada.shell("touch form.rs bill.rs && git smem capture").ok();
    let start = hook(&ada, "claude", "start", json!({}));
    assert!(start.ends_with("## Edited on this branch\n> form.rs"), "{start}");
}

#[test]
fn codex_hands_the_server_the_variables_that_move_the_store() {
    let ada = newcomer();
    let entry = "[mcp_servers.smem]\ncommand = \"git-smem\"\nargs = [\"mcp\"]\nenv_vars = [\"MINE\"]\n";
    write(&ada.home.join(".codex/config.toml"), entry);
    ada.shell("git smem install --agent codex && git smem install --agent codex").ok();
    let config = ada.read("../.codex/config.toml");
    assert!(
        config.contains(r#"["MINE", "SMEM_HOME", "#) && config.matches("SMEM_HOME").count() == 1,
        "{config}"
    );
}

#[test]
fn following_a_transcript_gives_what_reading_it_whole_does() {
    let ada = newcomer();
    let calls = GLOB.repeat(6);
    let paths: Vec<_> = (0..2)
        .flat_map(|number| {
            [
                ("claude", claude(&ada, &format!("c{number}"), &calls)),
                ("codex", codex(&ada, &format!("x{number}"), json!({}), &calls)),
            ]
        })
        .collect();
    let whole =
        ada.with_env("SMEM_HOME", ada.home.join("other").display()).json(&["detect"])["candidates"].take();
    assert_eq!(whole[0]["frequency"], 24);
    for (agent, path) in paths {
        let mut bytes = fs::read(&path).unwrap();
        let stop = |bytes: &[u8]| {
            write(&path, bytes);
            hook(&ada, agent, "stop", json!({ "transcript_path": path }));
        };
        // The cuts fall within lines, and between calls and their results.
        (1..8).for_each(|part| stop(&bytes[..bytes.len() * part / 8]));
        // What was read is not read again, so damage there changes nothing.
        bytes[1100..1800].fill(b' ');
        stop(&bytes);
    }
    assert_eq!(ada.json(&["detect"])["candidates"], whole);
}

#[test]
fn skills_that_two_agents_share_go_with_the_last() {
    let ada = newcomer();
    let skill = ada.home.join(".agents/skills/smem-summarize/SKILL.md");
    ada.shell("git smem install --agent codex,gemini && git smem uninstall --agent codex").ok();
    assert!(skill.exists() && !ada.home.join(".codex").exists());
    ada.smem(&["uninstall", "--agent", "gemini"]).ok();
    assert!(!skill.exists());
}
