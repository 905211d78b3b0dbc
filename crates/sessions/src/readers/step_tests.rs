//! What a step says of its call: where it ran, the line that a guard had run instead, and the text of an edit.

use serde_json::{Value, json};
use smem_guard::{CORRECTED, UNFINISHED, WHAT_RAN};

use super::fixtures::{CWD, claude_call, claude_record, codex_call, codex_record, jsonl, read};
use crate::Analyser;
use crate::digest::{Digest, Outcome, Step};
use crate::store::{EditText, Packed, Seen, Store};

fn note(ran: Option<&str>) -> String {
    let what_ran = ran.map(|line| format!("{WHAT_RAN}{line}")).unwrap_or_default();
    format!("{CORRECTED}, by your team's rule:\n- Use python3.{what_ran}")
}

fn read_claude(records: &[Value]) -> Digest {
    read(&[(".claude/projects/app/s.jsonl", jsonl(records))])
}

fn lines_and_outcomes(digest: &Digest) -> Vec<(&str, Outcome)> {
    digest.detail.steps.iter().map(|step| (&*step.input, step.outcome)).collect()
}

#[test]
fn a_step_has_its_branch_and_folder_where_they_are_not_the_sessions() {
    let at = |id: &str, branch: &str, folder: &str| {
        claude_call(id, "Edit", json!({ "file_path": "a" }), "done", false).map(|mut record| {
            record["gitBranch"] = branch.into();
            record["cwd"] = folder.into();
            record
        })
    };
    let places = |digest: &Digest| {
        let summary = &digest.summary;
        let place = |step: &Step| {
            let branch = step.branch.as_ref().or(summary.branch.as_ref());
            let folder = step.shell_folder.as_ref().or(summary.project.origin.cwd.as_ref());
            format!("{} {}", branch.unwrap(), folder.unwrap())
        };
        Vec::from_iter(digest.detail.steps.iter().map(place))
    };
    let records = [at("1", "main", "/a"), at("2", "fix", "/a/web"), at("3", "main", "/a")].concat();
    let whole = read_claude(&records);
    assert_eq!(places(&whole), ["main /a", "fix /a/web", "main /a"]);
    assert_eq!((&whole.detail.steps[2].branch, &whole.detail.steps[2].shell_folder), (&None, &None));

    let mut cut_short = read_claude(&records[2..]);
    cut_short.absorb(whole.clone());
    assert_eq!(places(&cut_short), places(&whole));
}

#[test]
fn claudes_corrected_call_is_the_line_that_ran() {
    let call = |id, output: &str| claude_call(id, "Bash", json!({ "command": "python a" }), output, false);
    let context = |id: &str, ran| {
        let attachment =
            json!({ "type": "hook_additional_context", "toolUseID": id, "content": ["A hint", note(ran)] });
        json!({ "type": "attachment", "attachment": attachment })
    };
    let [first, result] = call("1", "done");
    let mut records = vec![first, context("1", Some("TOKEN=q7Lm2Xv9Rt4Zk8 python3 a")), result];
    records.extend(call("2", &note(Some("python3 a"))));
    records.extend(call("3", "error: it is torn"));
    let before_the_note = read_claude(&records);
    records.push(context("3", None));
    let mut digest = read_claude(&records);
    digest.absorb(before_the_note);
    assert_eq!(
        lines_and_outcomes(&digest),
        [
            ("TOKEN=[REDACTED] python3 a", Outcome::Ok),
            ("python a", Outcome::Ok),
            ("python a", Outcome::Refused)
        ]
    );
}

#[test]
fn codexs_note_finds_its_call_among_several() {
    let context = |ran| {
        let content = json!([{ "type": "input_text", "text": note(ran) }]);
        codex_record("response_item", json!({ "type": "message", "role": "developer", "content": content }))
    };
    let passed = |output: &str| json!(format!("Exit code: 0\nWall time: 1 seconds\nOutput:\n{output}"));
    let run =
        |id, line: &str| codex_call(id, "exec_command", json!({ "cmd": line }), passed(&note(Some("echo"))));
    let long = format!("python {}", "x".repeat(700));
    let calls = [run("1", "ls"), run("2", "ls && python a"), run("3", &long), run("4", "python b")];
    let mut records = vec![codex_record("session_meta", json!({ "id": "s", "cwd": CWD }))];
    records.extend(calls.iter().map(|[call, _]| call.clone()));
    records.extend([Some("python3 b"), None, Some("ls && python3 a")].map(context));
    records.extend(calls.iter().map(|[_, output]| output.clone()));

    let script = r#"await tools.exec_command({cmd: computed}); await tools.exec_command({cmd: "python c"})"#;
    let [script, _] = codex_call("5", "exec", json!(script), json!(""));
    let item = json!({ "type": "CommandExecution", "id": "exec-1", "command": ["bash", "-c", "python3 c"], "exit_code": 0 });
    let ended = codex_record("event_msg", json!({ "type": "item_completed", "item": item }));
    records.extend([script, context(Some("uv run mypy")), context(Some("python3 c")), ended]);
    let digest = read(&[(".codex/sessions/rollout-s.jsonl", jsonl(&records))]);
    assert_eq!(
        lines_and_outcomes(&digest),
        [
            ("ls", Outcome::Ok),
            ("ls && python3 a", Outcome::Ok),
            (&*long, Outcome::Refused),
            ("python3 b", Outcome::Ok),
            ("python3 c", Outcome::Ok),
        ]
    );
}

#[test]
fn our_reason_why_a_turn_may_not_end_is_no_prompt() {
    let reason = format!("{UNFINISHED}, by your team's rule:\n- Run the tests.");
    let quoting = format!("Why do I read \"{UNFINISHED}\"?");
    let texts = [
        "[Request interrupted by user]".to_owned(),
        format!("Stop hook feedback:\n{reason}"),
        format!("<hook_prompt hook_run_id=\"1\">{reason}</hook_prompt>"),
        reason,
        quoting.clone(),
    ];
    let digest = read_claude(&texts.map(|text| claude_record("user", json!({ "content": text }))));
    assert_eq!((digest.summary.prompts, &digest.detail.first_prompt), (1, &quoting));
    assert_eq!((digest.prose.len(), &digest.detail.remarks[0].text), (1, &quoting));
}

#[test]
fn the_text_of_edits_is_read_again_and_never_stored() {
    struct NoFindings;
    impl Analyser for NoFindings {
        fn id(&self) -> &str {
            "none"
        }
        fn analyse(&self, _: &Digest, _: Option<&str>) -> String {
            String::new()
        }
    }
    let long = "console.log(1)\n".repeat(1000) + "end";
    let patch = "*** Begin Patch\n*** Update File: c.js\n@@\n-old\n+new\n*** Add File: d.js\n+TOKEN=q7Lm2Xv9Rt4Zk8\n*** End Patch";
    let calls = [
        ("Write", json!({ "file_path": "a.js", "content": long })),
        (
            "MultiEdit",
            json!({ "file_path": "b.js", "edits": vec![json!({ "old_string": "x", "new_string": "y" }); 9] }),
        ),
        ("apply_patch", json!({ "patch": patch })),
        ("Bash", json!({ "command": long })),
        ("Write", json!({ "file_path": "withheld.js", "content": "x" })),
    ];
    let call = |(id, (tool, input)): (usize, (&str, Value))| {
        claude_call(&id.to_string(), tool, input, "done", false)
    };
    let records = Vec::from_iter(calls.into_iter().enumerate().flat_map(call));
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("s.jsonl");
    std::fs::write(&path, jsonl(&records)).unwrap();

    let stored = read_claude(&records[..8]);
    assert!(stored.detail.steps.iter().all(|step| step.hunks.is_empty() && step.input.len() < long.len()));
    let store = Store::open(&home.path().join("smem")).unwrap();
    store.put(&Packed::new(&stored, String::new()).unwrap(), &NoFindings).unwrap();
    let seen = Seen { size: 0, modified: 0, transcript: Some(stored.summary.key()), passed_over: None };
    store.put_file(path.to_str().unwrap(), &seen).unwrap();
    let again = || {
        let all =
            store.map_digests_with_edit_text(|_| true, |digest, _, text| (digest.detail.steps.clone(), text));
        all.unwrap().remove(0)
    };

    let (steps, text) = again();
    let added = |at: usize| Vec::from_iter(steps[at].hunks.iter().map(|hunk| (&*hunk.path, &*hunk.added)));
    assert_eq!((text, steps.len()), (EditText::Whole, 4));
    assert_eq!(added(0), [("a.js", &*long)]);
    assert_eq!(added(1), [("b.js", "y"); 9]);
    assert_eq!(added(2), [("c.js", "new"), ("d.js", "TOKEN=[REDACTED]")]);
    assert_eq!(steps[3].input, long);

    std::fs::remove_file(&path).unwrap();
    assert_eq!(again(), (stored.detail.steps, EditText::Partial));
}
