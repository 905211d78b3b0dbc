//! `detect` from cold and again, beside a peer, and at ten times the data.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::Options;
use crate::measure::{SMEM, Sample, Scratch};
use smem_base::files::RealPath as _;

const ROUNDS: usize = 9;

/// Writes Claude Code sessions of about 330 KB, in which one call in twenty fails.
pub fn make_up(home: &Path, sessions: usize) -> Result<()> {
    let source = "\tif err := save(\"order\"); err != nil {\n\t\treturn err\n\t}\n".repeat(60);
    std::fs::create_dir_all(home.join(".claude/projects/app"))?;
    for session in 0..sessions {
        let mut text = String::new();
        for call in 0..40 {
            let id = format!("toolu_{session}_{call}");
            let (command, output) = match call % 20 {
                0 => (
                    "make lint".to_owned(),
                    format!("Exit code 1\na.go:{call}:1: value is dropped (rule{})", session % 30),
                ),
                _ => (format!("sed -n '1,180p' file{call}.go"), source.clone()),
            };
            let usage = json!({ "input_tokens": 9, "output_tokens": 90 });
            let asked = json!({ "id": id, "model": "m", "usage": usage, "content": [{ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } }] });
            let answered = json!({ "content": [{ "type": "tool_result", "tool_use_id": id, "is_error": call % 20 == 0, "content": output }] });
            for (role, message, copy) in [("assistant", asked, ""), ("user", answered, &*output)] {
                text += &format!(
                    "{}\n",
                    json!({ "type": role, "cwd": "/app", "timestamp": "2026-03-01T10:00:00Z", "message": message, "toolUseResult": copy })
                );
            }
        }
        std::fs::write(home.join(format!(".claude/projects/app/{session}.jsonl")), text)?;
    }
    Ok(())
}

/// A cold run, store writes included, and a second with nothing new.
fn cold_and_again(home: &Path) -> Result<(Sample, Sample)> {
    let (scratch, home) = (Scratch::new()?, home.to_string_lossy());
    let detect = [SMEM, "detect", "--all-projects", "--json", "--home", &home];
    Ok((scratch.time(&detect)?, scratch.time(&detect)?))
}

pub fn run(options: &Options) -> Result<()> {
    let scratch = Scratch::new()?;
    let (home, large) = match &options.home {
        Some(home) => {
            (home.real_path()?, options.large_home.as_ref().map(|home| home.real_path()).transpose()?)
        }
        None => {
            make_up(&scratch.path("small"), 300)?;
            make_up(&scratch.path("large"), 3000)?;
            (scratch.path("small"), Some(scratch.path("large")))
        }
    };
    let (mut cold, mut again, mut peer, mut larger) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        if let Some(large) = large.as_ref().filter(|_| round % 3 == 1) {
            larger.push(cold_and_again(large)?.0);
        }
        let (first, second) = cold_and_again(&home)?;
        cold.push(first);
        again.push(second);
        if let Some(program) = &options.peer {
            let (home, program) = (format!("HOME={}", home.display()), program.real_path()?);
            peer.push(scratch.time(&[
                "env",
                &home,
                &program.to_string_lossy(),
                "daily",
                "--offline",
                "--json",
            ])?);
        }
    }
    let (cold, again) = (Sample::typical(cold), Sample::typical(again));
    println!("detect, cold           {cold}");
    println!("detect, nothing new    {again}   {:.2} of cold", again.seconds / cold.seconds);
    if !peer.is_empty() {
        let peer = Sample::typical(peer);
        println!(
            "peer                   {peer}   cold detect takes {:.2} of this",
            cold.seconds / peer.seconds
        );
    }
    if !larger.is_empty() {
        let large = Sample::typical(larger);
        println!("detect, cold, large    {large}   {:.1} times cold", large.seconds / cold.seconds);
    }
    Ok(())
}
