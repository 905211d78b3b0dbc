//! The MCP server, and the session close at a terminal.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sessions::{GLOB, three};
use crate::world::{Person, newcomer, solo};

impl Person {
    /// The result of each call of a tool, from one run of the server.
    pub fn tools(&self, calls: &[(&str, Value)]) -> Vec<Value> {
        let mut command = self.command("git-smem");
        let mut server = command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut output) =
            (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        let calls = calls
            .iter()
            .map(|(name, arguments)| ("tools/call", json!({ "name": name, "arguments": arguments })));
        let ask = |(id, (method, params)): (usize, (&str, Value))| {
            writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))
                .unwrap();
            let mut answer: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
            if id == 0 {
                writeln!(input, "{}", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
                    .unwrap();
            }
            answer["result"].take()
        };
        let results: Vec<_> = [("initialize", hello)].into_iter().chain(calls).enumerate().map(ask).collect();
        drop(input);
        server.wait().unwrap();
        results[1..].to_vec()
    }
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn the_official_client_drives_every_tool() {
    let ada = solo();
    three(&ada, "glob", &GLOB);
    ada.smem(&["review", "--auto-approve"]).ok();
    ada.commit_plan(1, &["todo\npriority: high", "todo"]);
    let tip = ada.tip();
    crate::clients::node(&ada, "mcp.js", &[]).ok();
    assert_eq!(ada.tip(), tip, "no tool changes the catalog");
    ada.smem(&["suggest"]).ok().says("problem:suggested:fixtures-go-stale");
    assert_eq!(ada.json(&["review", "--auto-approve"])["added"], json!([]));
    ada.commit_all("Close");
    let hub = crate::hubs::Hub::start(&ada, &[]);
    assert_eq!(
        hub.list("/tasks/", &["title", "status"]),
        "Glaze/progress, Unload/todo, Step 1/done, Step 2/todo"
    );
}

#[test]
fn loose_arguments_give_what_the_commands_flags_give() {
    let ada = newcomer();
    let results = ada.tools(&[
        ("plan", json!({ "action": "SAVE", "title": "Go", "content": 7, "plan_id": "way", "tags": "a, b" })),
        ("checkpoint", json!({ "description": "Chose", "type": "Decision", "tags": "[\"x\"]", "next": " ", "confidence": "2.6" })),
        ("recall", json!({ "limit": "1", "full": "TRUE", "planId": "way", "tags": "x", "colour": 1 })),
        ("recall", json!({ "limit": -1 })),
    ]);
    let text = |at: usize| results[at]["content"][0]["text"].as_str().unwrap();
    let said = ada
        .smem(&["recall", "-n1", "--full", "--brief", "way", "--tag", "x"])
        .ok()
        .says("Confidence: 3/5")
        .stdout;
    assert_eq!(text(2), format!("{said}\nIgnored, as recall has no such argument: colour."));
    assert_eq!(ada.json(&["brief"])["brief"]["tags"], json!(["a", "b"]));
    assert!(results[3]["isError"] == true && text(3).contains("`limit` must be 0 or more"), "{}", text(3));
}

#[test]
fn a_setting_chooses_the_tools_and_their_size_is_reported() {
    let ada = newcomer();
    let all = ada.json(&["mcp", "--list"]);
    assert!(all["tools"].as_array().unwrap().len() == 13 && all["tokens"].as_u64().unwrap() < 1000, "{all}");
    let entity = json!({ "type": "entities", "data": [{ "name": "Kiln", "entityType": "project" }] });
    ada.tools(&[("buildcontext", entity)]);
    assert_eq!(ada.json(&["mcp", "--list"])["tools"].as_array().unwrap().len(), 19);
    ada.git(&["config", "smem.mcpTools", "patterns, plans"]);
    assert_eq!(ada.json(&["mcp", "--list"])["tools"].as_array().unwrap().len(), 7);
}

#[test]
fn the_tool_takes_every_flag_of_a_guard() {
    let ada = solo();
    let help = ada.smem(&["guard", "suggest", "-h"]).ok().stdout;
    let section = help.split_once("A guard, which").unwrap().1.split("\n\n").next().unwrap();
    let flags = section.lines().filter_map(|line| line.trim_start().strip_prefix("--")?.split(' ').next());
    let mut arguments = Value::from_iter(flags.map(|flag| (flag.replace('-', "_"), Value::Null)));
    assert!(arguments.as_object().unwrap().len() > 20, "{help}");
    (arguments["title"], arguments["never"]) = (json!("Use uv"), json!(["pip install"]));
    (arguments["instead"], arguments["on_branch"]) = (json!("uv pip install"), json!("main,dev"));
    let answer = ada.tools(&[("suggest_guard", arguments)])[0].to_string();
    assert!(
        answer.contains("(make it `uv pip install`)") || answer.contains("start it with `uv`"),
        "{answer}"
    );
    assert!(answer.contains("`main` or `dev`") && !answer.contains("Ignored"), "{answer}");
}

#[test]
#[cfg(unix)]
fn session_end_asks_for_each_stage_prefilled_from_git() {
    let ada = newcomer();
    ada.commit_plan(1, &["todo"]);
    ada.commit_all("Store ramps\n\nTask: APP-WP-0001-T01");
    let mut command = ada.command("git-smem");
    command.args(["graph", "end"]).env("NO_COLOR", "1").stdin(Stdio::inherit());
    let mut terminal = rexpect::session::spawn_command(command, Some(60_000)).unwrap();
    #[rustfmt::skip]
    let talk = [
        ("What was done [Store ramps]", "\n"), ("Project [app]", "\n"), ("Keep these?", "y"), ("Achievement", "\n"),
        ("APP-WP-0001-T01 active", ""), ("Keep these?", "n"), ("Task and", "T9 done\n"), ("Task and", "\n"), ("New task", "Cool down\n"), ("New task", "\n"),
        ("Status", "active\n"), ("Observation", "\n"), ("Record it?", "y"), ("nothing was recorded", ""), ("Record it?", "3"),
        ("Keep these?", "n"), ("Task and", "T1 done\n"), ("Task and", "\n"), ("Record it?", "y"), ("Session Recorded", ""),
    ];
    for (question, answer) in talk {
        terminal.exp_string(question).unwrap();
        terminal.send(answer).and_then(|_| terminal.flush()).unwrap();
    }
    terminal.exp_eof().unwrap();
    assert_eq!(ada.json(&["plan", "show", "0001-T01"])["status"], "done");
    ada.smem(&["graph", "load", "app"]).ok().says("**Cool down** (active)").says("- Store ramps");
}
