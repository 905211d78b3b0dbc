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
fn only_the_very_same_words_are_folded_and_their_dates_are_shown() {
    let ada = newcomer();
    let kept = "The export goes on using the old interface of the accounts.";
    let reversed = "The export stops using the old interface of the accounts.";
    for (id, day, text) in [("a", 1, kept), ("b", 2, reversed), ("c", 3, kept)] {
        talk(&ada, id, day, &[("user", text)]);
    }
    ada.smem(&["capture"]).ok();
    let repeats =
        Vec::from_iter(passages(&ada, &["export interface"]).iter().map(|one| one["repeats"].as_u64()));
    assert!(repeats.len() == 2 && repeats.contains(&Some(0)) && repeats.contains(&Some(1)), "{repeats:?}");
    ada.smem(&["recall", "export interface"])
        .ok()
        .says(&format!("said 2 times from 2026-03-01 to 2026-03-03\n> {kept}"))
        .says(&format!("2026-03-02 user\n> {reversed}"));
}

#[test]
fn the_conclusion_of_a_long_turn_answers_its_prompt_without_sharing_a_word() {
    let ada = newcomer();
    let steps = Vec::from_iter((0..20).map(|n| format!("Step {n} is done.")));
    let mut said = vec![("user", "The invoice export is off by a cent")];
    said.extend(steps.iter().map(|step| ("agent", &**step)));
    said.push(("agent", "Each row was rounded, and then their sum again."));
    talk(&ada, "long", 1, &said);
    ada.smem(&["capture"]).ok();
    assert!(
        texts(&ada, &["Why was the one-off invoice export off by a cent?", "-n", "3"]).contains("rounded")
    );
}

#[test]
fn a_stray_word_is_no_answer() {
    let ada = newcomer();
    history(&ada);
    ada.smem(&["consolidate", "--sessions"]).ok();
    let question = "How does the Kafka broker export payroll?";
    let said = ada.smem(&["recall", question]).ok().stdout;
    assert_eq!(said, "Nothing matches; try other words\nNot found in the sessions: Kafka, broker, payroll\n");
    assert_eq!(ada.json(&["recall", question])["fit"], "none");
    // Of a list of words, any may be the one that was used.
    ada.smem(&["recall", "kafka broker export"]).ok().says("No passage fits the question well").says(CAUSE);
}

#[test]
fn a_word_is_found_as_typed_in_every_script() {
    let ada = newcomer();
    let words =
        "файл ёлка Ελληνικός Größe İstanbul lỗi फ़ाइल निर्यात கோப்பு مَلَفّ קוֹבֶץ ข้อมูล ឯកសារ 파일 データ 缓存";
    let sentences = Vec::from_iter(words.split(' ').map(|word| format!("Here {word} stands.")));
    let mut said = Vec::from_iter(sentences.iter().map(|text| ("user", &**text)));
    said.push(("user", "Обнови настройки сервера"));
    talk(&ada, "scripts", 1, &said);
    ada.smem(&["capture"]).ok();
    for word in words.split(' ') {
        assert!(texts(&ada, &[word]).contains(word), "{word}");
    }
    for (typed, said) in [("ФАЙЛ", "файл"), ("ΕΛΛΗΝΙΚΟΣ", "Ελληνικός"), ("сервер", "сервера")]
    {
        assert!(texts(&ada, &[typed]).contains(said), "{typed}");
    }
}

#[test]
fn a_span_of_time_gives_the_work_by_day_and_branch() {
    let ada = newcomer();
    claude(
        &ada,
        "build",
        &[("git commit -m 'Mend the linker flags'", 0, "[main 1a2b3c4] Mend the linker flags")],
    );
    history(&ada);
    ada.git(&["switch", "-c", "queue"]);
    talk(&ada, "queue", 2, &[("user", "Plan the job queue"), ("agent", "The jobs live in a table.")]);
    ada.smem(&["capture"]).ok();
    insta::assert_snapshot!(
        ada.smem(&["recall", "--since", "2026-03-01"]).ok().stdout.split_once("##").unwrap().1
    );
    let work = &ada.json(&["recall", "--since", "2026-03-02"])["work"];
    assert_eq!((work.as_array().unwrap().len(), &work[1]["branch"]), (2, &json!("queue")));
    ada.smem(&["recall", "--since", "2026-03-03"]).ok().says("No checkpoints found");
}

#[test]
fn a_conversation_is_read_page_by_page() {
    let ada = newcomer();
    let reports = Vec::from_iter((0..5).map(|n| format!("Report {n}. {}", "It goes on. ".repeat(500))));
    let mut said = vec![("user", "Report at length")];
    said.extend(reports.iter().map(|text| ("agent", &**text)));
    talk(&ada, "long", 1, &said);
    ada.smem(&["session", "read"])
        .ok()
        .says("> Report at length")
        .says("Page 1 of 3. For the next, give `--page 2`");
    let read = |more: &[&str]| {
        ada.json(&[&["session", "read", "long"], more].concat())["messages"].as_array().unwrap().clone()
    };
    assert_eq!(["1", "2", "3"].map(|page| read(&["--page", page])).concat(), read(&["--full"]));
    let beyond = ada.smem(&["session", "read", "--page", "4"]);
    assert!(beyond.stdout.is_empty() && beyond.stderr.contains("has 3 pages"));
}

#[test]
fn a_passage_is_kept_as_a_checkpoint_for_one_who_lacks_the_session() {
    let ada = newcomer();
    history(&ada);
    ada.smem(&["capture"]).ok();
    let id = passages(&ada, &["rounded twice"])[0]["id"].as_str().unwrap().to_owned();
    ada.smem(&["checkpoint", "--passage", "mend:000000"]).fails("no passage");
    ada.smem(&["checkpoint", "--passage", &id]).ok();
    ada.smem(&["checkpoint", "Round once", "--passage", &id, "--whole-message"]).ok();
    fs::remove_dir_all(ada.home.join("smem")).unwrap();
    let kept = &ada.json(&["recall", "--full"])["checkpoints"];
    assert_eq!(kept[1]["description"], format!("> {CAUSE}\n\nFrom a session of 2026-03-01 (agent)."));
    assert!(
        kept[0]["description"]
            .as_str()
            .is_some_and(|text| text.starts_with("Round once") && text.contains("sums the rows"))
    );
    ada.smem(&["recall", QUESTION]).ok().says("rounded twice");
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

#[test]
fn a_rewound_turn_leaves_the_store_and_the_start_context() {
    let ada = newcomer();
    let said = [
        ("user", "Plan the job queue"),
        ("agent", "The job queue needs a store."),
        ("user", "We decided to use MongoDB for the job queue because it is already installed."),
        ("agent", "The jobs now live in a collection."),
        ("user", "Put the job queue in a Postgres table"),
    ];
    let path = talk(&ada, "s", 1, &said);
    let link = |((id, line), parent): ((usize, &str), u32)| {
        line.replacen('{', &format!(r#"{{"uuid":"{id}","parentUuid":"{parent}","#), 1) + "\n"
    };
    let records =
        Vec::from_iter(fs::read_to_string(&path).unwrap().lines().enumerate().zip([9, 0, 1, 2, 1]).map(link));
    write(&ada.home.join("input"), json!({ "transcript_path": path, "cwd": ada.repo }).to_string());
    for (written, is_known) in [(4, true), (5, false)] {
        write(&path, records[..written].concat());
        ada.shell("git-smem hook claude stop < ../input").ok();
        assert_eq!(ada.smem(&["recall", "job queue"]).ok().stdout.contains("MongoDB"), is_known);
    }
    let start = ada.shell("echo '{}' | git-smem hook claude start").ok().stdout;
    assert!(start.contains("Postgres") && !start.contains("MongoDB"), "{start}");
}
