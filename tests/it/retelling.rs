//! Summaries from what is certain, and in the words of the person's own agent.

use serde_json::{Value, json};

use crate::sessions::{claude, talk};
use crate::world::{Person, newcomer, write};

#[test]
fn a_summary_opens_with_the_pull_requests_and_ends_with_the_last_report() {
    let ada = newcomer();
    let calls = [
        ("git commit -m 'Round each page once'", 0, ""),
        ("gh pr create --title 'Mend the totals' --body x", 0, ""),
        ("gh pr create --title=Refused", 1, "error: no such branch"),
        ("glab mr create -t 'Page the export' && glab mr merge", 0, ""),
    ];
    claude(&ada, "work", &calls);
    ada.smem(&["session", "show", "work"])
        .ok()
        .says("## Summary\nOpened 2 pull requests: Mend the totals; Page the export\n")
        .says("- Committed: Round each page once");
    let said = [
        ("user", "Hey, can you access this page of the export?"),
        ("agent", "No, the page of the export is not open to me."),
        ("user", "Then take the totals of the invoices from the ledger instead, and check them"),
        ("agent", "All totals now come from the ledger, and they match."),
    ];
    talk(&ada, "long", 2, &said);
    ada.smem(&["session", "show", "long"]).ok().says("Outcome: All totals now come from the ledger");
    let report = "I moved it.\n\n## Next steps\n\n- Migrate the old rows to the new table";
    talk(&ada, "brief", 3, &[said[2], ("agent", report)]);
    ada.smem(&["session", "show", "brief"]).ok().says("Outcome: I moved it.\n\nOpen: Migrate the old rows");
}

/// A stand-in for Claude Code that gives these answers in turn, and keeps what it was sent.
fn answering(ada: &Person, answers: &[Value]) {
    let line =
        |answer: &Value| format!("{}\n", json!({ "type": "result", "result": format!("Here: {answer}") }));
    write(&ada.home.join("answers"), String::from_iter(answers.iter().map(line)));
    ada.program("claude", "cd; cat >> sent; head -n 1 answers; tail -n +2 answers > rest; mv rest answers");
}

#[test]
#[cfg(unix)]
fn an_agent_summarizes_a_session_only_when_asked_and_allowed() {
    let ada = newcomer().without_program("claude");
    talk(
        &ada,
        "one",
        1,
        &[("user", "Keep the times of the orders in UTC"), ("agent", "They are in UTC now.")],
    );
    let told =
        json!({ "summary": "Moved to UTC.", "topics": { "debugging": { "Root Cause": "Local times" } } });
    answering(&ada, &[json!({ "summary": "x", "topics": { "cooking": {} } }), told]);
    let with = |more: &[&str]| ada.smem(&[&["session", "summarize", "--with", "claude"], more].concat());
    assert_eq!(with(&[]).says("This sends 1 session").status, 2);
    ada.git(&["config", "smem.prose", "false"]);
    with(&["--yes"]).fails("a privacy switch holds it back");
    assert!(!ada.home.join("sent").exists());

    ada.git(&["config", "--unset", "smem.prose"]);
    ada.smem(&["consolidate", "--sessions", "--with", "claude", "--yes"]).ok();
    let sent = ada.read("../sent");
    assert!(sent.contains("user > Keep the times") && sent.contains("\"cooking\" is no topic"), "{sent}");
    ada.smem(&["session", "show"]).ok().says("Moved to UTC. (Told by claude.)").says("into debugging.md");
    with(&["--yes"]).fails("add --force");
    ada.smem(&["consolidate", "--sessions", "--with", "claude", "--yes"]).ok();
    assert_eq!(ada.read("../sent"), sent);
}

#[test]
#[cfg(unix)]
fn an_agent_distils_the_checkpoints() {
    let ada = newcomer().without_program("claude");
    ada.smem(&["checkpoint", "Chose cone 6 for the glaze"]).ok();
    answering(&ada, &[json!("no idea"), json!({ "decisions": ["2026-03-01 | Fire at cone 6"] })]);
    ada.smem(&["consolidate", "--with", "claude", "--yes"]).ok().says("Consolidated 1 checkpoint");
    assert!(ada.read("../sent").contains("> Chose cone 6 for the glaze"));
    assert!(ada.read(".memories/memory.yaml").contains("Fire at cone 6"));
    ada.smem(&["consolidate", "--with", "claude"]).ok().says("up to date");
    ada.smem(&["checkpoint", "Bought a kiln"]).ok();
    answering(&ada, &[json!({ "gotchas": ["2026-03-02 | The kiln is small"] })]);
    ada.smem(&["consolidate", "--with", "claude", "--yes"]).ok().says("dropped or reworded").says("cone 6");
}
