//! Searching checkpoints, starting the MCP server, and starting a session.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::hub::with_plans;
use crate::measure::{SMEM, Scratch, in_turns};

const WORDS: &str = "cache queue retry token parser index lock schema socket buffer timeout worker migration \
    handler session upload cursor branch config router the a of to and with after before when because";

pub fn search() -> Result<()> {
    println!("\nA warm search of 10,000 checkpoints, and `grep -rli` over them");
    let (scratch, mut random) = (Scratch::repository()?, fastrand::Rng::with_seed(1));
    let words: Vec<_> = WORDS.split_whitespace().collect();
    for number in 0..10_000 {
        let day = format!("2025-{:02}-{:02}", number / 28 % 12 + 1, number % 28 + 1);
        let text: Vec<_> = (0..120).map(|_| words[random.usize(..words.len())]).collect();
        let rare = if number % 100 == 0 { "deadlock" } else { "" };
        std::fs::create_dir_all(scratch.path(&format!(".memories/{day}")))?;
        std::fs::write(
            scratch.path(&format!(".memories/{day}/100000_{number:04x}.md")),
            format!(
                "---\nid: checkpoint_{number:08x}\ntimestamp: {day}T10:00:00.000Z\ntags: [work]\n---\n\n{} {rare}\n",
                text.join(" ")
            ),
        )?;
    }
    scratch.time(&["sleep", "3"])?;
    println!("  first             {}", scratch.time(&[SMEM, "recall", "--search", "deadlock"])?);
    for (word, share) in [("deadlock", "1%"), ("migration", "98%")] {
        let ours = [SMEM, "recall", "--search", word];
        ensure!(String::from_utf8(scratch.command(SMEM).args(&ours[1..]).output()?.stdout)?.contains(word));
        let [ours, grep] =
            in_turns(15, [&|| scratch.time(&ours), &|| scratch.time(&["grep", "-rli", word, ".memories"])])?;
        println!(
            "  a word in {share:>3}     {ours}   against {grep}   {:.2} times",
            ours.seconds / grep.seconds
        );
    }
    Ok(())
}

pub fn server_start() -> Result<()> {
    println!("\nThe MCP server from start, through its first reply, to exit, and `git status`");
    let scratch = with_plans(3)?;
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } });
    let input = format!(
        "{}\n{}\n",
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })
    );
    let [ours, git] =
        in_turns(51, [&|| scratch.time_fed(&[SMEM, "mcp"], &input), &|| scratch.time(&["git", "status"])])?;
    println!("  {ours}   against {git}   {:.2} times", ours.seconds / git.seconds);
    Ok(())
}

pub fn session_start() -> Result<()> {
    println!("\nsession start");
    let (small, large, start) = (with_plans(100)?, with_plans(1000)?, [SMEM, "session", "start"]);
    let [small, large] = in_turns(7, [&|| small.time(&start), &|| large.time(&start)])?;
    println!("  1000 tasks {small}\n 10000 tasks {large}   {:.1} times", large.seconds / small.seconds);
    Ok(())
}
