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

/// Writes Claude Code sessions of about 330 KB with 20 KB of prose, which is what real ones have on average.
fn make_up_talks(scratch: &Scratch, sessions: usize) -> Result<()> {
    let (mut random, output) =
        (fastrand::Rng::with_seed(2), "\tif err := save(order); err != nil {\n".repeat(380));
    let common: Vec<_> = WORDS.split_whitespace().collect();
    // As in a language, a word's share falls with its rank.
    let mut word = || match 30_000f64.powf(random.f64()) as usize {
        rank if rank < common.len() => common[common.len() - rank].to_owned(),
        rank => format!("term{rank}"),
    };
    std::fs::create_dir_all(scratch.path("home/.claude/projects/app"))?;
    for session in 0..sessions {
        let mut text = String::new();
        for turn in 0..20 {
            let (id, said) =
                (format!("toolu_{session}_{turn}"), [(); 4].map(|()| [(); 32].map(|()| word()).join(" ")));
            let call =
                json!({ "type": "tool_use", "id": id, "name": "Read", "input": { "file_path": "a.go" } });
            let asked = json!([{ "type": "text", "text": said.join(".\n\n") }, call]);
            let answered = json!([{ "type": "tool_result", "tool_use_id": id, "content": output }]);
            for (role, content) in [("assistant", asked), ("user", answered)] {
                let (cwd, time, message) =
                    (scratch.path(""), "2026-03-01T10:00:00Z", json!({ "content": content }));
                text += &format!(
                    "{}\n",
                    json!({ "type": role, "cwd": cwd, "timestamp": time, "message": message })
                );
            }
        }
        std::fs::write(scratch.path(&format!("home/.claude/projects/app/{session}.jsonl")), text)?;
    }
    Ok(())
}

pub fn question() -> Result<()> {
    println!("\nA question over 10,000 sessions, and `rg -il` for its rarest word over their transcripts");
    let scratch = Scratch::repository()?;
    make_up_talks(&scratch, 10_000)?;
    scratch.time(&[SMEM, "capture"])?;
    let ours = [SMEM, "recall", "Why does the worker retry term70 after a timeout in term900 and term25000?"];
    println!("  first             {}", scratch.time(&ours)?);
    ensure!(
        String::from_utf8(scratch.command(SMEM).args(&ours[1..]).output()?.stdout)?.contains("term25000")
    );
    let rg = ["rg", "-il", "--no-ignore", "term25000", "home/.claude/projects"];
    for case in ["captured", "with session files"] {
        let [ours, rg] = in_turns(9, [&|| scratch.time(&ours), &|| scratch.time(&rg)])?;
        println!("  {case:18}{ours}   against {rg}   {:.2} times", ours.seconds / rg.seconds);
        scratch.time(&[SMEM, "session", "list", "-n", "1"])?;
    }
    Ok(())
}

pub fn why() -> Result<()> {
    println!("\n`why FILE:LINE` with 10,000 sessions that each wrote 100 lines, and `git blame -L`");
    let scratch = Scratch::repository()?;
    std::fs::create_dir_all(scratch.path("home/.claude/projects/app"))?;
    let code =
        |session| String::from_iter((0..100).map(|line| format!("total += price({session}, {line})\n")));
    for session in 0..10_000 {
        let (id, input) = (
            format!("toolu_{session}"),
            json!({ "file_path": scratch.path("a.go"), "content": code(session) }),
        );
        let record = |role, part| json!({ "type": role, "cwd": scratch.path(""), "timestamp": "2026-03-01T10:00:00Z", "message": { "content": [part] } });
        let asked =
            record("assistant", json!({ "type": "tool_use", "id": id, "name": "Write", "input": input }));
        let answered = record("user", json!({ "type": "tool_result", "tool_use_id": id, "content": "done" }));
        std::fs::write(
            scratch.path(&format!("home/.claude/projects/app/{session}.jsonl")),
            format!("{asked}\n{answered}\n"),
        )?;
    }
    std::fs::write(scratch.path("a.go"), code(4711))?;
    scratch.time(&["sh", "-c", "git add a.go && git commit -qm Sum && git smem capture"])?;
    let ours = [SMEM, "why", "a.go:7"];
    println!("  first {}", scratch.time(&ours)?);
    ensure!(
        String::from_utf8(scratch.command(SMEM).args(&ours[1..]).output()?.stdout)?.contains("claude:4711")
    );
    let [ours, git] =
        in_turns(21, [&|| scratch.time(&ours), &|| scratch.time(&["git", "blame", "-L7,7", "a.go"])])?;
    println!("  later {ours}   against {git}   {:.2} times", ours.seconds / git.seconds);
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
    println!("\ngraph start");
    let (small, large, start) = (with_plans(100)?, with_plans(1000)?, [SMEM, "graph", "start"]);
    let [small, large] = in_turns(7, [&|| small.time(&start), &|| large.time(&start)])?;
    println!("  1000 tasks {small}\n 10000 tasks {large}   {:.1} times", large.seconds / small.seconds);
    Ok(())
}
