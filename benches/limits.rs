//! Each kind of input at a large size, and at ten times that.

use std::fs;
use std::io::Write as _;

use anyhow::Result;
use serde_json::json;

use crate::measure::{SMEM, Sample, Scratch, in_turns};

fn repeated(times: usize, each: impl Fn(usize) -> String) -> String {
    (0..times).map(each).collect()
}

fn call(number: usize, command: &str, output: &str) -> String {
    let id = format!("toolu_{number}");
    let content = json!([
        { "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } },
        { "type": "tool_result", "tool_use_id": id, "is_error": output.starts_with("Exit code"), "content": output },
    ]);
    format!(
        "{}\n",
        json!({ "type": "assistant", "cwd": "/app", "timestamp": "2026-03-01T10:00:00Z", "message": { "content": content } })
    )
}

/// What is measured, the file, its pieces at a scale of 1 or 10, and the command.
type Case = (&'static str, &'static str, fn(usize) -> Box<dyn Iterator<Item = String>>, &'static str);

fn one(text: String) -> Box<dyn Iterator<Item = String>> {
    Box::new([text].into_iter())
}

const TRANSCRIPT: &str = "home/.claude/projects/app/a.jsonl";
const DETECT: &str = "detect --all-projects --min-sessions 1";

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("a transcript of 100 MB with a line of 5 MB", TRANSCRIPT, |scale| {
        let log = repeated(scale * 100_000, |line| format!("worker {line:07}: error while fetching the next page\n"));
        let source = "\tif err := save(order); err != nil {\n\t\treturn err\n\t}\n".repeat(170);
        let calls = (1..scale * 10_000).map(move |number| call(number, "cat main.go", &source));
        Box::new([call(0, "make", &format!("Exit code 1\n{log}"))].into_iter().chain(calls))
    }, DETECT),
    ("a session of 10,000 calls, half failing", TRANSCRIPT, |scale| Box::new((0..scale * 10_000).map(|number| match number % 2 {
        0 => call(number, "make lint", &format!("Exit code 1\na.go:1:1: value is dropped (rule{})", number % 50)),
        _ => call(number, "make lint", ""),
    })), DETECT),
    ("a plan of 5,000 tasks in a chain", "workplans/A-WP-0001.md", |scale| one(repeated(scale * 5000, |task| {
        format!("## Step\n\n```task\nid: T{}\ndepends_on: [{}]\n```\n\nWords.\n\n", task + 1, if task > 0 { format!("T{task}") } else { String::new() })
    })), "plan set T7 done"),
    ("a checkpoint of 1.5 MB", ".memories/2026-03-01/100000_ab.md", |scale| one(repeated(scale * 100_000, |word| format!("token{word:06} is\n"))), "recall token000007"),
    ("a memory.yaml of 5,000 entries", ".memories/memory.yaml", |scale| one("decisions:\n".to_owned() + &repeated(scale * 5000, |entry| format!("  - \"2026-03-01 | Use {entry}\"\n"))), "recall"),
    ("5,000 entities for the graph", "in.json", |scale| one(json!({ "entities": (0..scale * 5000).map(|name| json!({ "name": format!("e{name}"), "entityType": "component" })).collect::<Vec<_>>() }).to_string()), "import in.json"),
    ("a file of 5,000 candidates", "in.json", |scale| one(json!((0..scale * 5000).map(|key| json!({ "key": format!("k{key}"), "match": { "cause": [format!("fault {key}")] } })).collect::<Vec<_>>()).to_string()), "promote k7 --from in.json"),
    ("a policy of 200 rules", "rules.toml", |scale| one(repeated(scale * 200, |rule| format!("[[cause]]\nid = 'r{rule}'\nline = 'fault {rule} in \\w+'\n"))), "policy | cat - rules.toml | git smem policy edit --from -"),
    ("an AGENTS.md of 3 MB", "AGENTS.md", |scale| one(repeated(scale * 100_000, |rule| format!("- Always mind rule {rule:09}.\n"))), "add Name --resolution 'Mind it.' && git smem render"),
    ("agent settings of 1 MB", "home/.claude.json", |scale| one(format!("{:#}", json!({ "history": (0..scale * 10_000).map(|line| format!("{line:090}")).collect::<Vec<_>>() }))), "install --agent claude"),
];

fn measure((_, name, pieces, command): &Case, scale: usize) -> Result<Sample> {
    let scratch = Scratch::repository()?;
    scratch.time(&[SMEM, "init", "--generate-key"])?;
    let path = scratch.path(name);
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = std::io::BufWriter::new(fs::File::create(path)?);
    pieces(scale).try_for_each(|piece| file.write_all(piece.as_bytes()))?;
    file.into_inner()?.sync_all()?;
    scratch.time(&["sh", "-c", &format!("git smem {command}")])
}

pub fn growth() -> Result<()> {
    println!("\nLarge input, and ten times that");
    for case in CASES {
        let [usual, large] = in_turns(3, [&|| measure(case, 1), &|| measure(case, 10)])?;
        println!("  {:44}{usual}   then {large}   {:.1} times", case.0, large.seconds / usual.seconds);
    }
    Ok(())
}
