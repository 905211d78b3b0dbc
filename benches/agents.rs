//! The hooks that agents run.

use std::cell::Cell;
use std::io::Write as _;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::catalog::{candidate, repository};
use crate::measure::{SMEM, Scratch, in_turns};

const INSTALLED_LINE: &str = "command -v git-smem >/dev/null && git-smem hook claude before || true";

pub fn each_call() -> Result<()> {
    println!("\nThe hook after a tool call, with 200 patterns, and `git rev-parse HEAD`");
    let scratch = repository()?;
    std::fs::write(scratch.path("all.json"), Value::from_iter((0..200).map(candidate)).to_string())?;
    scratch.time(&[SMEM, "review", "--auto-approve", "--from", "all.json"])?;
    let sessions = Cell::new(0);
    let hook = |moment: &str, key: &str, result: Value| {
        let session = sessions.replace(sessions.get() + 1).to_string();
        let payload =
            json!({ "session_id": session, "tool_input": { "command": "make lint | tail" }, key: result });
        scratch.time_fed(&[SMEM, "hook", "claude", moment], &payload.to_string())
    };
    for history in [0, 1000] {
        if history > 0 {
            crate::detect::make_up(&scratch.path("home"), history)?;
            scratch.time(&[SMEM, "capture", "--all-projects"])?;
        }
        let [git, passed, unknown, known] = in_turns(
            101,
            [
                &|| scratch.time(&["git", "rev-parse", "HEAD"]),
                &|| {
                    hook(
                        "after",
                        "tool_response",
                        json!({ "stdout": "ok  \tapp/orders\t0.31s\n".repeat(100) }),
                    )
                },
                &|| hook("failed", "error", json!("Exit code 1\nerror: something new")),
                &|| hook("failed", "error", json!("Exit code 1\na.go:1:1: the value is dropped (rule150)")),
            ],
        )?;
        for (name, ours) in [("passed", passed), ("failed", unknown), ("hinted", known)] {
            println!(
                "{history:6} sessions, {name} {ours}   against {git}   {:.2} times",
                ours.seconds / git.seconds
            );
        }
    }
    ensure!(std::fs::read_dir(scratch.path("store/hinted"))?.count() == 202, "the hints did not fire");
    Ok(())
}

pub fn guards() -> Result<()> {
    println!(
        "\nThe hook before a tool call, with 200 guards, and `git rev-parse HEAD`, each started by `sh`"
    );
    let scratch = repository()?;
    for number in 0..200 {
        let (name, wrong, right) =
            (format!("Rule {number}"), format!("old{number} run"), format!("new{number} run"));
        let (tool, text) = (format!("server{number}/*"), format!("debug{number}("));
        let flags = match number % 20 {
            0..5 => vec!["--never", &wrong, "--instead", &right],
            5..10 => vec!["--never", &wrong],
            10..14 => vec!["--never-edit", &name],
            14..17 => vec!["--never-tool", &tool],
            17..19 => vec!["--never-write", &text],
            _ => vec!["--must-pass", &right],
        };
        scratch.time(&[vec![SMEM, "add", &name], flags].concat())?;
    }
    let sessions = Cell::new(0);
    let hook = |tool: &str, input: Value| {
        let session = sessions.replace(sessions.get() + 1).to_string();
        let payload = json!({ "session_id": session, "tool_name": tool, "tool_input": input });
        scratch.time_fed(&["sh", "-c", INSTALLED_LINE], &payload.to_string())
    };
    let shell = |line: &str| hook("Bash", json!({ "command": line }));
    let [git, passed, edit, corrected, stopped] = in_turns(
        101,
        [
            &|| scratch.time(&["sh", "-c", "git rev-parse HEAD"]),
            &|| shell("cd web && make lint 2>&1 | tail -20"),
            &|| hook("Edit", json!({ "file_path": "src/orders.go", "old_string": "a", "new_string": "b" })),
            &|| shell("cd web && old100 run | tail"),
            &|| shell("cd web && old105 run | tail"),
        ],
    )?;
    for (name, ours) in
        [("passed", passed), ("an edit", edit), ("corrected", corrected), ("stopped", stopped)]
    {
        println!("{name:>10} {ours}   against {git}   {:.2} times", ours.seconds / git.seconds);
    }
    let acts = std::fs::read_to_string(scratch.path(".git/smem/guards.jsonl"))?;
    ensure!(acts.lines().count() >= 202, "the guards did not act");
    Ok(())
}

/// A Claude Code transcript that grows by calls with 50 KB of output.
struct Growing(Scratch, Cell<usize>);

impl Growing {
    fn gain(&self, calls: usize) -> Result<()> {
        let mut file = std::fs::File::options().create(true).append(true).open(self.0.path("one.jsonl"))?;
        for _ in 0..calls {
            let id = format!("toolu_{}", self.1.replace(self.1.get() + 1));
            let asked =
                json!({ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": "cat a.go" } });
            let answered =
                json!({ "type": "tool_result", "tool_use_id": id, "content": "var a = 1\n".repeat(5000) });
            for (role, part) in [("assistant", asked), ("user", answered)] {
                let record = json!({ "type": role, "sessionId": "one", "cwd": self.0.path(""), "timestamp": "2026-03-01T10:00:00Z", "message": { "content": [part] } });
                file.write_all(format!("{record}\n").as_bytes())?;
            }
        }
        Ok(())
    }
}

pub fn stop() -> Result<()> {
    println!("\nThe stop hook, the first time and then after one more call");
    for calls in [200, 2000] {
        let growing = Growing(Scratch::repository()?, Cell::new(0));
        let payload = json!({ "transcript_path": growing.0.path("one.jsonl") }).to_string();
        let stop = |calls| {
            growing.gain(calls).and_then(|()| growing.0.time_fed(&[SMEM, "hook", "claude", "stop"], &payload))
        };
        let (first, [again]) = (stop(calls)?, in_turns(9, [&|| stop(1)])?);
        ensure!(!growing.0.path("store/hook-faults.log").exists(), "the hook had a fault");
        ensure!(growing.0.path("store/bookmarks").exists(), "the hook captured nothing");
        let size = std::fs::metadata(growing.0.path("one.jsonl"))?.len() >> 20;
        println!("{size:6} MiB {first}   then {again}   {:.2} times", again.seconds / first.seconds);
    }
    Ok(())
}
