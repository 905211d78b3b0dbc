//! Input beyond each limit of `docs/limits.md` is refused by name, under caps on memory and processor time.

use std::fs;
use std::io::Write as _;
use std::path::Path;

use serde_json::json;

use crate::sessions::{GLOB, claude};
use crate::world::{Output, Person, newcomer, solo, write};

/// Runs a shell line with 1 GiB of data. The time is generous, since this build is not optimised.
fn capped(person: &Person, line: &str) -> Output {
    person.shell(&format!("ulimit -d 1048576; ulimit -t 60; {line}"))
}

/// Grows a file by a hole, which takes no room on disk.
fn grow(path: &Path, size: u64) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::File::options().create(true).append(true).open(path).unwrap().set_len(size).unwrap();
}

#[test]
fn a_transcript_loses_only_what_is_beyond_a_limit() {
    let ada = newcomer();
    for (id, size, start) in [("long", 300 << 20, String::new()), ("deep", 0, "[".repeat(5000))] {
        let path = claude(&ada, id, &GLOB);
        let records = fs::read(&path).unwrap();
        write(&path, &start);
        grow(&path, size.max(start.len() as u64));
        fs::File::options()
            .append(true)
            .open(&path)
            .unwrap()
            .write_all(&[b"\n", &records[..]].concat())
            .unwrap();
    }
    grow(&ada.home.join(".gemini/tmp/app/chats/session-1.json"), 2 << 30);
    let frame = zstd::encode_all(&vec![b' '; 64 << 20][..], 1).unwrap();
    write(&ada.home.join(".codex/sessions/rollout-1.jsonl.zst"), frame.repeat(200));

    let found = capped(&ada, "git smem detect --json")
        .says("long.jsonl: one line was left out, as it is longer than 256 MiB; the rest was read")
        .says("deep.jsonl: one line was left out, as it is nested more than 1000 levels deep")
        .says("session-1.json: it is larger than 1 GiB")
        .says("rollout-1.jsonl.zst: it unpacks to more than 200 times its size")
        .json();
    assert_eq!(found["candidates"][0]["frequency"], 2);
}

#[test]
fn a_file_that_is_too_large_or_never_ends_is_refused_and_kept() {
    let ada = solo();
    ada.promote("one");
    for (file, command, limit) in [
        ("workplans/a.md", "plan check", 4),
        (".memories/2026-01-31/101500_ab.md", "recall", 16),
        (".memories/briefs/a.md", "brief list", 16),
        (".memories/memory.yaml", "consolidate --auto", 16),
        (".memories/graph/1.json", "graph start", 64),
        ("AGENTS.md", "render", 64),
        ("../.claude/settings.json", "install --agent claude", 64),
        ("big.json", "review --auto-approve --from big.json", 64),
        ("big.json", "import big.json", 64),
    ] {
        let path = ada.repo.join(file);
        grow(&path, 8 << 30);
        let said = capped(&ada, &format!("git smem {command}"));
        said.says(&format!("larger than {limit} MiB")).says(&path.file_name().unwrap().to_string_lossy());
        assert_eq!(fs::metadata(&path).unwrap().len(), 8 << 30, "{command}");
        fs::remove_file(path).unwrap();
    }
    for line in ["git smem checkpoint - < /dev/zero", "git smem policy edit --from /dev/zero"] {
        capped(&ada, line).fails("larger than 64 MiB");
    }
    capped(&ada, "git smem plan check /dev/zero").fails("larger than 4 MiB");
    capped(&ada, r"head -c 2000000 /dev/zero | tr '\0' x | git smem checkpoint -").says("longer than 1 MiB");
    capped(&ada, r"head -c 5000000 /dev/zero | tr '\0' x | git smem policy edit --from -")
        .fails("larger than 4 MiB");
    assert_eq!(ada.commits(), 2);
}

#[test]
fn nesting_and_aliases_are_bounded() {
    let ada = solo();
    let nested = "[".repeat(100_000);
    let laughs: String =
        (1..30).map(|level| format!("k{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    for (file, text, command, cause) in [
        (
            "workplans/a.md",
            format!("---\nid: A\nk: {}\n---\n", "{a: ".repeat(40)),
            "plan check",
            "more than 32 levels",
        ),
        ("workplans/a.md", format!("---\nid: A\nk: {nested}\n---\n"), "plan check", "bad YAML"),
        (
            "workplans/a.md",
            format!("---\nid: A\nk: &a0 x\n{laughs}---\n"),
            "plan check",
            "aliases expand to more than 1 MiB",
        ),
        (".memories/memory.yaml", format!("k: &a0 x\n{laughs}"), "consolidate", "aliases expand"),
        (
            "in.json",
            format!("[{{\"key\": \"a\", \"b\": {nested}"),
            "promote a --from in.json",
            "recursion limit",
        ),
        ("in.toml", format!("a = {nested}"), "policy edit --from in.toml", "recurs"),
        ("../.claude/settings.json", format!("{{\"a\": {nested}"), "install --agent claude", "nesting"),
        ("../.codex/config.toml", format!("a = {nested}"), "install --agent codex", "recurs"),
    ] {
        write(&ada.repo.join(file), text);
        capped(&ada, &format!("git smem {command}")).fails(cause).says(file.trim_start_matches("../"));
    }
}

#[test]
fn expressions_are_bounded() {
    let ada = solo();
    for (expression, cause) in [
        (r"(\w{1000}){1000}".to_owned(), "size limit"),
        (format!("{}a{}", "(".repeat(300), ")".repeat(300)), "nested"),
        ("a".repeat(5000), "longer than 4000 bytes"),
    ] {
        capped(&ada, &format!("git smem add Name --resolution Text --cause '{expression}'"))
            .says(cause)
            .says("nothing was committed");
    }
    let file = ada.candidates(&[json!({ "key": "a", "match": { "cause": vec!["x"; 101] } })]);
    capped(&ada, &format!("git smem promote a --from '{file}'")).fails("more than 100 expressions");
    let rule = format!("[[noise]]\nid = 'many'\nline = {}\n", json!(vec!["x"; 2001]));
    write(&ada.repo.join("in.toml"), ada.smem(&["policy"]).ok().stdout + &rule);
    capped(&ada, "git smem policy edit --from in.toml").fails("more than 2000 expressions");
    assert_eq!(ada.commits(), 1);
}

#[test]
fn the_mcp_server_refuses_a_long_request_and_goes_on() {
    let ada = newcomer();
    let start = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let requests = [
        json!({ "id": 1, "method": "initialize", "params": start }),
        json!({ "method": "notifications/initialized" }),
        json!({ "id": 2, "method": "tools/call", "params": { "name": "recall", "arguments": { "search": "a".repeat(17 << 20) } } }),
        json!({ "id": 3, "method": "tools/list" }),
    ];
    let line = |mut request: serde_json::Value| {
        request["jsonrpc"] = "2.0".into();
        format!("{request}\n")
    };
    write(&ada.home.join("input"), requests.map(line).concat());
    capped(&ada, "git smem mcp < ../input").ok().says(r#""id":2,"error""#).says("checkpoint");
}
