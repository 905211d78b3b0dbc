//! From a line, a file or a commit to the session behind it, with real git.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use smem_base::time::{Millis, now, timestamp};

use crate::world::{Person, newcomer, write};

const ASKED: &str = "The invoice export is off by a cent on long pages. Find the cause and mend it, please.";
const REASON: &str = "Each row was rounded before the sum, so the errors added up.";
const SUBJECT: &str = "Round the total once";
const EXPORT: &str = "\
fn total(rows: &[Row]) -> Cents {
    let exact: Decimal = rows.iter().map(Row::amount).sum();
    round_half_even(exact)
}
";
const IMPORT: &str = "\
fn parse(line: &str) -> Row {
    let fields = line.split(';').collect();
    Row::from_fields(fields)
}
";

/// A Claude Code session that really does what its transcript says.
struct Session<'a> {
    person: &'a Person,
    id: &'a str,
    at: Millis,
    records: Vec<Value>,
}

impl<'a> Session<'a> {
    fn new(person: &'a Person, id: &'a str) -> Self {
        Self { person, id, at: now(), records: Vec::new() }
            .record("user", json!({ "type": "text", "text": ASKED }))
    }

    fn record(mut self, role: &str, part: Value) -> Self {
        let (message, time) = (json!({ "content": [part] }), timestamp(self.at));
        self.records
            .push(json!({ "type": role, "cwd": self.person.repo, "timestamp": time, "message": message }));
        self
    }

    fn says(self, text: &str) -> Self {
        self.record("assistant", json!({ "type": "text", "text": text }))
    }

    fn call(self, tool: &str, input: Value, result: Result<&str, &str>) -> Self {
        let id = format!("toolu_{}_{}", self.id, self.records.len());
        let (Ok(text) | Err(text)) = result;
        let answer =
            json!({ "type": "tool_result", "tool_use_id": id, "is_error": result.is_err(), "content": text });
        self.record("assistant", json!({ "type": "tool_use", "id": id, "name": tool, "input": input }))
            .record("user", answer)
    }

    fn writes(self, name: &str, content: &str) -> Self {
        let path = self.person.repo.join(name);
        write(&path, content);
        self.call("Write", json!({ "file_path": path, "content": content }), Ok("done"))
    }

    fn replaces(self, name: &str, old: &str, new: &str) -> Self {
        let path = self.person.repo.join(name);
        write(&path, self.person.read(name).replace(old, new));
        self.call("Edit", json!({ "file_path": path, "old_string": old, "new_string": new }), Ok("done"))
    }

    fn proposes_in_vain(self, name: &str, content: &str, words: &str) -> Self {
        let input = json!({ "file_path": self.person.repo.join(name), "content": content });
        self.call(
            "Write",
            input,
            Err(&format!("The user doesn't want to proceed, and the user said:\n{words}")),
        )
    }

    fn runs(self, line: &str) -> Self {
        let printed = self.person.shell(line).ok().stdout;
        self.call("Bash", json!({ "command": line }), Ok(&printed))
    }

    fn save(self) -> PathBuf {
        let path = self.person.home.join(format!(".claude/projects/app/{}.jsonl", self.id));
        write(&path, self.records.iter().map(|record| format!("{record}\n")).collect::<String>());
        path
    }

    fn capture(self) {
        let person = self.person;
        self.save();
        person.smem(&["capture"]).ok();
    }
}

fn mend(ada: &Person) -> Session<'_> {
    Session::new(ada, "mend")
        .proposes_in_vain("src/fudge.rs", "const FUDGE: Cents = Cents(1);", "No fudge factors.")
        .says(REASON)
        .writes("src/export.rs", EXPORT)
        .runs(&format!("git add . && git commit -m \"$(cat <<'EOF'\n{SUBJECT}\n\nIt was off.\nEOF\n)\""))
        .says("The export now rounds only the total.")
}

fn by_hand(person: &Person, subject: &str) {
    person.git(&["add", "."]);
    person.git(&["commit", "--quiet", "--message", subject]);
}

/// Each session that is named, with the kinds of its proof.
#[track_caller]
fn named(person: &Person, target: &str) -> String {
    let describe = |session: &Value| {
        let proof = &session["proof"];
        let flags = ["printedId", "sameMessage", "thisLine"].into_iter().filter(|kind| proof[kind] == true);
        let flags: String = flags.map(|kind| format!(" {kind}")).collect();
        format!("{}{flags} {}/{}", session["id"].as_str().unwrap(), proof["lines"], proof["ofLines"])
    };
    let found = person.json(&["why", target]);
    Vec::from_iter(found["sessions"].as_array().unwrap().iter().map(describe)).join(", ")
}

#[test]
fn a_line_leads_to_its_reasons_when_the_transcript_is_gone() {
    let ada = newcomer();
    ada.smem(&["why", "README:1"]).ok().says("No stored session");
    mend(&ada).capture();
    fs::remove_dir_all(ada.home.join(".claude")).unwrap();
    let refs = ada.git(&["for-each-ref"]);

    assert_eq!(named(&ada, "HEAD"), "claude:mend printedId sameMessage 3/3");
    assert_eq!(named(&ada, "src/export.rs"), "claude:mend printedId sameMessage 3/3");
    assert_eq!(named(&ada.at(ada.repo.join("src")), "export.rs:4"), "claude:mend printedId sameMessage 3/3");
    assert_eq!(named(&ada, "README"), "");
    let said = ada.smem(&["why", "src/export.rs:2"]).ok().stdout;
    let page = include_str!("../../docs/why.md").replace("\r\n", "\n");
    let (_, example) = page.split_once("[proof]").unwrap();
    assert!(said.contains(example.split_once("```").unwrap().0), "{said}");

    let answers = ada.tools(&[("why", json!({ "target": "src/export.rs:2" }))]);
    assert_eq!(answers[0]["content"][0]["text"], said.trim_end());
    assert_eq!((ada.git(&["for-each-ref"]), ada.git(&["status", "--porcelain"])), (refs, String::new()));
}

#[test]
fn a_rebase_and_a_rename_keep_the_session() {
    let ada = newcomer();
    ada.git(&["switch", "--quiet", "--create", "work"]);
    mend(&ada).capture();
    ada.shell("git switch -q main; echo more >> README; git commit -qam More; git rebase -q main work").ok();
    assert_eq!(named(&ada, "HEAD"), "claude:mend sameMessage 3/3");
    ada.shell("git mv src/export.rs 'src/sum é.rs'; git commit -qm Move").ok();
    assert_eq!(named(&ada, "src/sum é.rs:2"), "claude:mend sameMessage thisLine 3/3");
    assert_eq!(named(&ada, "HEAD"), "");
}

#[test]
fn each_line_of_a_squash_has_its_own_session() {
    let ada = newcomer();
    ada.git(&["switch", "--quiet", "--create", "work"]);
    mend(&ada).capture();
    Session::new(&ada, "parse")
        .writes("src/import.rs", IMPORT)
        .runs("git add . && git commit -qm 'Parse rows'")
        .capture();
    ada.shell("git switch -q main; git merge -q --squash work; git branch -qD work").ok();
    by_hand(&ada, &format!("Invoices (#7)\n\n* {SUBJECT}\n\n* Parse rows"));
    let both = named(&ada, "HEAD");
    assert!(
        both.contains("claude:mend sameMessage 3/6") && both.contains("claude:parse sameMessage 3/6"),
        "{both}"
    );
    assert_eq!(named(&ada, "src/import.rs:2"), "claude:parse sameMessage thisLine 3/3");
    assert_eq!(ada.json(&["why", "HEAD", "-n", "1"])["more"], 1);
}

#[test]
fn a_commit_by_hand_and_one_that_is_not_made_yet_are_found_by_their_lines() {
    let ada = newcomer();
    Session::new(&ada, "first").writes("src/export.rs", EXPORT).capture();
    assert_eq!(named(&ada, "src/export.rs:2"), "claude:first thisLine 3/3");
    by_hand(&ada, "Export");
    assert_eq!(named(&ada, "HEAD"), "claude:first 3/3");

    Session::new(&ada, "second")
        .replaces("src/export.rs", "round_half_even(exact)", "round_down(exact)")
        .capture();
    assert_eq!(named(&ada, "src/export.rs:3"), "claude:second thisLine 1/1");
    by_hand(&ada, "Round down");
    assert_eq!(named(&ada, "src/export.rs"), "claude:first 3/3, claude:second 1/1");

    Session::new(&ada, "third").replaces("src/export.rs", "    round_down(exact)\n", "").capture();
    by_hand(&ada, "Do not round");
    ada.smem(&["why", "HEAD"]).ok().says("claude:third").says("it removed 1 of");
}

#[test]
fn a_here_document_and_a_patch_of_codex_count_as_edits() {
    let ada = newcomer();
    Session::new(&ada, "shell").runs(&format!("cat > export.rs <<'EOF'\n{EXPORT}EOF")).capture();
    write(&ada.repo.join("import.rs"), IMPORT);
    let added: String = IMPORT.lines().map(|line| format!("+{line}\n")).collect();
    let patch = format!("*** Begin Patch\n*** Add File: import.rs\n{added}*** End Patch");
    let records = [
        ("session_meta", json!({ "id": "patch", "cwd": ada.repo })),
        (
            "response_item",
            json!({ "type": "custom_tool_call", "name": "apply_patch", "call_id": "c", "input": patch }),
        ),
        ("response_item", json!({ "type": "custom_tool_call_output", "call_id": "c", "output": "Success." })),
    ];
    let line = |(kind, payload)| {
        format!("{}\n", json!({ "timestamp": timestamp(now()), "type": kind, "payload": payload }))
    };
    write(&ada.home.join(".codex/sessions/2026/03/01/rollout-patch.jsonl"), records.map(line).concat());
    ada.smem(&["capture"]).ok();
    by_hand(&ada, "Both");
    assert_eq!(named(&ada, "export.rs:1"), "claude:shell thisLine 3/3");
    assert_eq!(named(&ada, "import.rs:1"), "codex:patch thisLine 3/3");
}

#[test]
fn a_strangers_commit_names_no_session() {
    let ada = newcomer();
    mend(&ada).capture();
    let stranger =
        ada.with_env("GIT_AUTHOR_NAME", "Bo").with_env("GIT_AUTHOR_DATE", timestamp(now() + 86_400_000));

    // The same subject on another day, and a line that the session had written further up.
    write(
        &ada.repo.join("src/export.rs"),
        format!("{EXPORT}fn other() {{\n    round_half_even(exact)\n}}\n"),
    );
    by_hand(&stranger, SUBJECT);
    assert_eq!((named(&ada, "HEAD"), named(&ada, "src/export.rs:6")), Default::default());

    // What the user refused, and a namesake in another folder.
    write(&ada.repo.join("src/fudge.rs"), "const FUDGE: Cents = Cents(1);");
    write(&ada.repo.join("vendor/export.rs"), EXPORT);
    by_hand(&stranger, "Fudge");
    assert_eq!((named(&ada, "HEAD"), named(&ada, "src/fudge.rs:1")), Default::default());

    // A session that later prints the commit, and writes its file again.
    write(&ada.repo.join("src/import.rs"), IMPORT);
    by_hand(&ada.with_env("GIT_AUTHOR_DATE", timestamp(now() - 86_400_000)), "Import");
    Session::new(&ada, "later")
        .runs("git log -1 --format='[main %h] %s'")
        .writes("src/import.rs", IMPORT)
        .capture();
    assert_eq!(named(&ada, "HEAD"), "");
}

#[test]
fn another_projects_session_is_never_named() {
    let ada = newcomer();
    let other = ada.at(ada.home.join("other"));
    other.start_repository(&[]);
    mend(&other).capture();
    write(&ada.repo.join("src/export.rs"), EXPORT);
    by_hand(&ada, SUBJECT);
    assert_eq!(named(&ada, "HEAD"), "");
    assert_ne!(named(&other, "HEAD"), "");
}

#[test]
fn the_switches_and_forgetting_hold() {
    let ada = newcomer();
    mend(&ada).capture();
    ada.git(&["config", "smem.prose", "false"]);
    let said = ada.smem(&["why", "HEAD"]).ok().says("claude:mend").stdout;
    assert!([ASKED, REASON, "No fudge"].iter().all(|words| !said.contains(words)), "{said}");
    ada.git(&["config", "smem.capture", "false"]);
    assert_eq!(named(&ada, "HEAD"), "");

    Session::new(&ada, "private").writes("src/import.rs", IMPORT).capture();
    ada.git(&["config", "--remove-section", "smem"]);
    ada.smem(&["capture"]).ok();
    assert_eq!(named(&ada, "src/import.rs:2"), "");

    ada.smem(&["why", "HEAD"]).ok().says(REASON);
    ada.smem(&["capture", "--forget", "mend"]).ok();
    assert!(!ada.home.join("smem/search/marks.db").exists());
    ada.smem(&["capture"]).ok();
    assert_eq!(named(&ada, "HEAD"), "");
    let store = rusqlite::Connection::open(ada.home.join("smem/evidence.db")).unwrap();
    assert_eq!(store.query_row("SELECT count(*) FROM traces", [], |row| row.get(0)), Ok(0));
}

#[test]
fn traces_outlast_an_upgrade_a_cut_transcript_eviction_and_damage() {
    let ada = newcomer();
    let transcript = mend(&ada).save();
    ada.smem(&["capture"]).ok();
    let path = ada.home.join("smem/evidence.db");
    let as_released =
        "DROP TABLE traces; UPDATE notes SET value = '1' WHERE name = 'readers'; PRAGMA user_version = 3";
    rusqlite::Connection::open(&path).unwrap().execute_batch(as_released).unwrap();
    assert_eq!(named(&ada, "HEAD"), "");
    ada.smem(&["capture"]).ok();
    let whole = "claude:mend printedId sameMessage 3/3";
    assert_eq!(named(&ada, "HEAD"), whole);

    Session::new(&ada, "mend").writes("src/import.rs", IMPORT).capture();
    fs::remove_file(transcript).unwrap();
    ada.shell("git config smem.storeBudget 1; git smem capture; echo junk > ../smem/search/marks.db").ok();
    assert_eq!(named(&ada, "HEAD"), whole);

    let mut bytes = fs::read(&path).unwrap();
    bytes[..16].fill(0);
    fs::write(&path, bytes).unwrap();
    assert_eq!(named(&ada, "HEAD"), whole);
}

#[test]
fn a_hook_keeps_the_traces_of_a_growing_session() {
    let ada = newcomer();
    let follow = |session: Session| {
        write(&ada.home.join("input"), json!({ "transcript_path": session.save() }).to_string());
        ada.shell("git-smem hook claude stop < ../input").ok();
    };
    let session = Session::new(&ada, "long").writes("src/export.rs", EXPORT);
    follow(Session { records: session.records.clone(), ..session });
    follow(session.runs("git add . && git commit -m Export"));
    assert_eq!(named(&ada, "HEAD"), "claude:long printedId sameMessage 3/3");
}

#[test]
fn a_bad_target_is_named() {
    let ada = newcomer();
    ada.smem(&["why", "nothing"]).fails("is no file or commit");
    ada.smem(&["why", "../key:1"]).fails("is no file of this repository");
    ada.smem(&["why", "README:9"]).fails("has no line 9");
    ada.smem(&["why", "--", "--output=x"]).fails("is no file or commit");
    assert_eq!(ada.smem(&["why", "README:0"]).status, 2);
}

#[test]
fn a_subject_alone_proves_no_commit_that_failed_or_came_after_the_call() {
    let ada = newcomer();
    let mut earlier = Session::new(&ada, "typo");
    earlier.at -= 5 * 60_000;
    earlier
        .call("Bash", json!({ "command": "git commit -am 'Fix typo'" }), Ok("[main 1a2b3c4] Fix typo"))
        .call("Bash", json!({ "command": "git commit -am wip" }), Err("Exit code 1\nnothing to commit"))
        .capture();
    for (subject, content) in [("Fix typo", EXPORT), ("wip", IMPORT)] {
        write(&ada.repo.join("src/other.rs"), content);
        by_hand(&ada, subject);
        assert_eq!(named(&ada, "HEAD"), "");
    }
}

#[test]
fn a_new_file_that_was_amended_into_an_older_commit_is_found() {
    let ada = newcomer();
    ada.shell("git commit -q --allow-empty -m Halves --date=2020-01-01T00:00:00Z").ok();
    let mut session = Session::new(&ada, "half").writes("src/export.rs", EXPORT);
    session.records.last_mut().unwrap()["toolUseResult"] =
        json!({ "type": "create", "filePath": ada.repo.join("src/export.rs"), "content": EXPORT });
    session.capture();
    ada.shell("git add . && git commit -q --amend --no-edit").ok();
    assert_eq!(named(&ada, "HEAD"), "claude:half 3/3");
}

#[test]
fn the_edit_of_a_rewound_turn_gets_no_other_turns_reasons() {
    let ada = newcomer();
    let ask = |text: &str| json!({ "type": "text", "text": text });
    let mut session = Session::new(&ada, "undo").says("It is an invoice app.");
    session.at += 1000;
    let mut session = session.record("user", ask("Write the export")).writes("src/export.rs", EXPORT);
    session.at += 1000;
    let mut session = session.record("user", ask("Tell me of the weather instead"));
    for (at, record) in session.records.iter_mut().enumerate() {
        let parent = if at == 5 { Some(1) } else { at.checked_sub(1) };
        (record["uuid"], record["parentUuid"]) =
            (json!(at.to_string()), json!(parent.map(|at| at.to_string())));
    }
    session.capture();
    let said = ada.smem(&["why", "src/export.rs:2"]).ok().says("The turn was taken back").stdout;
    assert!(!said.contains("invoice app"), "{said}");
}
