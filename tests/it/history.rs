//! Questions about what was said in past sessions.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sessions::{claude, talk, three};
use crate::world::{Person, newcomer, write};

pub const CAUSE: &str =
    "The totals were rounded twice, once for each row and once for the whole page of the export.";
const RULE: &str = "Never open draft pull requests in this repository.";
pub const QUESTION: &str = "Why were the export's totals off by a cent?";

pub fn history(ada: &Person) -> PathBuf {
    let report =
        format!("{CAUSE}\n\nNow `src/export.rs` sums the rows first, and rounds only the result of that.");
    let mending =
        [("user", "The invoice export is off by a cent"), ("edit", "src/export.rs"), ("agent", &*report)];
    talk(ada, "rule", 2, &[("user", RULE), ("agent", "Pull requests for drafts of the manual are open.")]);
    talk(ada, "mend", 1, &mending)
}

fn passages(ada: &Person, words: &[&str]) -> Vec<Value> {
    ada.json(&[&["recall"], words].concat())["passages"].as_array().unwrap().clone()
}

fn texts(ada: &Person, words: &[&str]) -> String {
    passages(ada, words).iter().map(|one| format!("{}\n", one["text"].as_str().unwrap())).collect()
}

#[test]
fn a_question_is_answered_after_detect_and_when_the_transcript_is_gone() {
    let ada = newcomer();
    ada.smem(&["recall", QUESTION]).ok().says("`git smem capture` adds");
    history(&ada);
    ada.smem(&["detect"]).ok();
    fs::remove_dir_all(ada.home.join(".claude")).unwrap();
    let id = passages(&ada, &["rounding twice"])[0]["id"].as_str().unwrap().to_owned();
    let shown =
        [&["recall", QUESTION][..], &["recall", "--open", &id]].map(|words| ada.smem(words).ok().stdout);
    insta::assert_snapshot!(shown.join("=====\n"));

    assert_eq!(passages(&ada, &["What did I say about draft pull requests?"])[0]["text"], RULE);
    assert_eq!(texts(&ada, &[QUESTION, "--since", "2026-03-02"]), "");
    assert_eq!(texts(&ada, &[QUESTION, "-n", "1"]).lines().count(), 1);
    ada.smem(&["recall", "Which cloud hosts the wiki?"]).ok().says("Nothing matches");
    ada.smem(&["recall", "--open", "mend:000000"]).fails("no passage");

    let answers = ada.tools(&[("recall", json!({ "search": QUESTION })), ("recall", json!({ "open": id }))]);
    assert!(answers.iter().all(|answer| answer["content"][0]["text"].as_str().unwrap().contains(CAUSE)));
}

#[test]
fn a_hook_keeps_up_with_a_growing_session_and_the_index_follows() {
    let ada = newcomer();
    let mut said = vec![("user", "Look at the importer")];
    for (reply, word) in [("The importer holds a mutex.", "mutex"), ("It also leaks a socket.", "leaking")] {
        said.push(("agent", reply));
        write(&ada.home.join("input"), json!({ "transcript_path": talk(&ada, "s", 1, &said) }).to_string());
        ada.shell("git-smem hook claude stop < ../input").ok();
        assert!(texts(&ada, &[word]).contains(reply));
    }
    // A transcript that was cut short takes nothing away, and a damaged index is made again.
    talk(&ada, "s", 1, &said[..1]);
    ada.shell("git smem capture && for index in ../smem/search/*.db; do echo junk > \"$index\"; done").ok();
    assert_eq!(texts(&ada, &["importer socket"]).matches("importer").count(), 2);
    assert!(texts(&ada, &["socket"]).contains("leaks"));
}

#[test]
fn repeats_are_folded_and_the_newer_of_two_that_disagree_is_marked() {
    let ada = newcomer();
    talk(&ada, "a", 1, &[("user", "Use SQLite for the cache.")]);
    talk(&ada, "b", 2, &[("user", "Use SQLite for the cache.")]);
    talk(&ada, "c", 3, &[("user", "Actually, let's use Redis for the cache.")]);
    ada.smem(&["capture"]).ok();
    let found = passages(&ada, &["Which database do we use for the cache?"]);
    let [old, new] =
        ["SQLite", "Redis"].map(|name| found.iter().find(|one| one.to_string().contains(name)).unwrap());
    assert_eq!((found.len(), &old["repeats"], &new["newerThan"]), (2, &json!(1), &old["id"]));
    ada.smem(&["recall", "cache"]).ok().says("said 2 times").says("2026-03-03 user, newer than b:");
}

#[test]
fn a_close_checkpoint_comes_first_and_the_answer_keeps_its_budget() {
    let ada = newcomer();
    let reports: Vec<_> = (0..30)
        .map(|n| {
            format!("Export {n} had totals off by a cent: {}", format!("w{n} x{n} y{n} z{n}a ").repeat(9))
        })
        .collect();
    talk(&ada, "many", 1, &Vec::from_iter(reports.iter().map(|text| ("agent", &**text))));
    ada.shell("git smem capture && git smem checkpoint 'The export totals lose a cent'").ok();
    let said = ada.smem(&["recall", QUESTION, "--budget", "300"]).ok().says("more did not fit").stdout;
    assert!(said.len() <= 1200 && said.find("lose a cent").unwrap() < said.find("Quoted").unwrap(), "{said}");
}

#[test]
fn a_file_has_what_was_said_of_it_and_not_of_its_namesake() {
    let ada = newcomer();
    history(&ada);
    let other = "The module `docs/export.rs` is only an example for the manual, and nothing builds it.";
    talk(&ada, "other", 3, &[("user", "What is that example?"), ("agent", other)]);
    ada.smem(&["capture"]).ok();
    for path in ["src/export.rs", "./src/export.rs", ada.repo.join("src/export.rs").to_str().unwrap()] {
        let said = texts(&ada, &["--file", path]);
        assert!(
            said.contains(CAUSE) && said.contains("sums the rows") && !said.contains("example"),
            "{said}"
        );
    }
    assert_eq!(texts(&ada, &["--file", "docs/export.rs"]).trim(), other);
    assert!(!texts(&ada, &["pull requests", "--file", "src/export.rs"]).contains("draft"));
}

#[test]
fn another_projects_words_come_only_when_all_are_asked() {
    let ada = newcomer();
    let other = ada.at(ada.home.join("other"));
    other.start_repository(&[]);
    other.shell("git commit -q --amend --allow-empty -m Other").ok();
    history(&other);
    ada.smem(&["capture", "--all-projects"]).ok();
    assert_eq!(texts(&ada, &[QUESTION]), "");
    let found = &passages(&ada, &[QUESTION, "--workspace", "all"])[0];
    assert_eq!(found["project"], "other");
    ada.smem(&["recall", "--open", found["id"].as_str().unwrap()]).fails("no passage of this project");
}

#[test]
fn what_was_recalled_is_never_mined_again() {
    let ada = newcomer();
    talk(&ada, "first", 1, &[("agent", "error: the fixtures of the ledger are stale")]);
    ada.smem(&["capture"]).ok();
    let recalled = ada.smem(&["recall", "fixtures"]).ok().says("are stale").stdout;
    three(&ada, "asking", &[("git smem recall fixtures; false", 1, &recalled)]);
    claude(&ada, "piped", &[("cat answer.txt", 0, &recalled)]);
    talk(&ada, "quoting", 2, &[("agent", &recalled)]);
    let listing = ada.json(&["detect"]);
    assert_eq!((&listing["candidates"], &listing["unexplained"]), (&json!([]), &json!([])));
    let found = passages(&ada, &["stale ledger"]);
    assert_eq!((found.len(), &found[0]["repeats"]), (1, &json!(0)));
}

#[test]
#[cfg(unix)]
fn cursors_prose_is_found_by_the_slug_of_its_folder() {
    let ada = newcomer();
    let slug = ada.repo.to_str().unwrap().replace(|sign: char| !sign.is_ascii_alphanumeric(), "-");
    let line = |role, parts: Value| format!("{}\n", json!({ "role": role, "message": { "content": parts } }));
    let edit =
        json!({ "type": "tool_use", "name": "StrReplace", "input": { "path": ada.repo.join("a.rs") } });
    let lines = [
        line(
            "user",
            json!([{ "type": "text", "text": "<user_query>\n視窗大小改成螢幕高度\n</user_query>" }]),
        ),
        line("assistant", json!([{ "type": "text", "text": "[REDACTED]" }, edit])),
        line("assistant", json!([{ "type": "text", "text": format!("{CAUSE}\n\n[REDACTED]") }])),
    ];
    write(
        &ada.home.join(format!(".cursor/projects/{}/agent-transcripts/c/c.jsonl", &slug[1..])),
        lines.concat(),
    );
    let stop = json!({ "conversation_id": "c", "workspace_roots": [ada.repo] });
    crate::agents::feed(&ada, &["cursor", "stop"], stop.to_string());
    assert_eq!(texts(&ada, &["--file", "a.rs"]).trim(), CAUSE);
    let found = &passages(&ada, &["視窗大小"])[0];
    assert_eq!((&found["session"], &found["speaker"]), (&json!("cursor:c"), &json!("user")));
}
