//! The `plan` commands.

use crate::world::{Person, newcomer, write};

/// A plan whose tasks T01, T02, … have these statuses.
pub fn plan(number: u32, statuses: &[&str]) -> String {
    let task = |(index, status): (usize, &&str)| {
        format!(
            "\n## Step {0}\n\n```task\nid: APP-WP-{number:04}-T{0:02}\nstatus: {status}\n```\n",
            index + 1
        )
    };
    let tasks: String = statuses.iter().enumerate().map(task).collect();
    format!("---\nid: APP-WP-{number:04}\ntype: workplan\ntitle: Plan {number}\nstatus: active\n---\n{tasks}")
}

impl Person {
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        write(&self.repo.join(name), content);
    }

    #[track_caller]
    pub fn commit_all(&self, message: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
    }

    #[track_caller]
    pub fn commit_plan(&self, number: u32, statuses: &[&str]) {
        self.write(&format!("workplans/{number}.md"), plan(number, statuses));
        self.commit_all("Plan");
    }
}

#[test]
fn a_plan_is_started_worked_through_and_shown() {
    let ada = newcomer();
    let session = ada.shell(
        r#"git smem plan add --new "Offline: sync"
        git smem plan add 0001 "Queue readings"
        git smem plan add 0001 "Replay *the* queue" --priority high --depends-on T1 --description "In order."
        git smem plan next
        git add .; git commit -qm Plan
        git smem plan set T1 done
        git commit -qam "Write the queue" -m "Task: APP-WP-0001-T01"
        git smem plan next
        git smem plan list
        git smem plan show t01 | sed -E 's/[0-9a-f]{10} [0-9-]{10}/COMMIT DATE/'
        git smem plan check"#,
    );
    insta::assert_snapshot!(session.ok().stdout);
    let listed = ada.json(&["plan", "list"]);
    assert_eq!(listed["plans"][0]["tasks"][1]["title"], "Replay *the* queue");
    assert_eq!(ada.json(&["plan", "next"])["tasks"][0]["plan"], "APP-WP-0001");
}

#[test]
fn check_names_file_line_and_cause_across_plans() {
    let ada = newcomer();
    ada.write("workplans/a.md", plan(1, &["todo\ndepends_on: APP-WP-0002-T1"]));
    ada.write("workplans/archived/260101-b.md", plan(2, &["todo\ndepends_on: [APP-WP-0001]", "finito"]));
    ada.write("workplans/README.md", "# How we plan\n");
    let checked = ada.smem(&["plan", "check"]).fails("workplans/a.md:2: error: dependency cycle");
    checked
        .says("workplans/archived/260101-b.md:20: error: unknown status \"finito\"")
        .says("Checked 2 plans with 3 tasks: 2 errors.");
    ada.smem(&["plan", "check", "workplans/a.md"]).ok().says("warning: missing dependency");
    ada.smem(&["plan", "check", "workplans/README.md"]).fails("this is no plan");
    ada.smem(&["plan", "list"]).fails("unknown status").says("archived");
    ada.smem(&["plan", "set", "0002-T2", "todo"]).ok();
    assert_eq!(ada.smem(&["plan", "set", "0002-T2", "nearly"]).says("expected one of").status, 2);
    ada.smem(&["plan", "set", "T9", "done"]).fails("no plan or task matches");
}

#[test]
fn a_plan_in_another_encoding_is_named_and_stops_no_other() {
    let ada = newcomer();
    let latin = [plan(1, &["todo"]).as_bytes(), b"caf\xe9\n"].concat();
    ada.write("workplans/a.md", &latin);
    ada.commit_plan(2, &["todo"]);
    ada.smem(&["plan", "check"]).fails("workplans/a.md:14").says("save the file as UTF-8");
    ada.smem(&["plan", "set", "0001-T01", "done"]).fails("it is not UTF-8 text");
    ada.smem(&["plan", "set", "0002-T01", "done"]).ok();
    assert_eq!(std::fs::read(ada.repo.join("workplans/a.md")).unwrap(), latin);
    ada.write("workplans/a.md", plan(1, &["progress"]));
    ada.commit_all("Save as UTF-8");
    ada.smem(&["plan", "show", "0001-T01"]).ok().says("progress by ada");
}

#[test]
fn a_plan_that_is_refused_for_its_encoding_keeps_its_id() {
    let ada = newcomer();
    ada.write("workplans/a.md", [plan(1, &["todo"]).as_bytes(), b"caf\xe9\n"].concat());
    ada.smem(&["plan", "add", "--new", "Next"]).ok().says("APP-WP-0002");
}

#[test]
fn edits_keep_the_encoding_and_fix_writes_the_same_ids_in_every_clone() {
    let ada = newcomer();
    let wide = |text: &str| -> Vec<u8> {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    ada.write("workplans/a.md", wide(&plan(1, &["todo", "todo"])));
    ada.smem(&["plan", "set", "T2", "--status", "in_progress"]).ok();
    assert_eq!(
        std::fs::read(ada.repo.join("workplans/a.md")).unwrap(),
        wide(&plan(1, &["todo", "progress"]))
    );
    ada.commit_all("Plan");
    ada.publish(&[]);
    let bo = ada.world.person("bo");
    bo.clone_remote(&[]);
    let written = ada.json(&["plan", "fix"]);
    assert_eq!(written["written"].as_array().unwrap().len(), 3);
    assert_eq!(bo.json(&["plan", "fix"]), written);
    assert_eq!(ada.json(&["plan", "show", "T2"])["state_hub_task_id"], written["written"][2]["hub_id"]);
    ada.smem(&["plan", "fix"]).ok().says("No hub id to write");
}

#[test]
fn racing_edits_all_land_and_a_deleted_id_is_not_used_again() {
    let ada = newcomer();
    ada.commit_plan(1, &["todo", "done"]);
    ada.commit_plan(1, &["todo"]);
    ada.smem(&["hub", "sync"]).ok();
    ada.smem(&["plan", "add", "0001", "New"]).ok().says("APP-WP-0001-T03");
    ada.shell("for n in 1 2 3 4 5 6 7 8; do git smem plan add 0001 \"Race $n\" & done; wait").ok();
    ada.smem(&["plan", "check"]).ok().says("10 tasks");
}

#[test]
fn slips_that_would_change_a_plan_in_silence_are_named() {
    let ada = newcomer();
    let text = plan(1, &["todo", "done"]);
    for (slip, warning) in [
        (text.replace("status: done", "stauts: done"), "did you mean `status`?"),
        (text.replace("## Step 2", "```sh\nmake\n\n## Step 2"), "hides the task below it"),
    ] {
        ada.write("workplans/1.md", slip);
        ada.smem(&["plan", "check"]).ok().says(warning);
    }
    ada.write("workplans/1.md", text.replace("## ", "##\u{a0}"));
    ada.write("workplans/README.md", "- [ ] pick an id\n");
    ada.write("workplans/TEMPLATE.md", text.replace("active", "proposed | ready"));
    assert_eq!(ada.json(&["plan", "list"])["plans"].as_array().unwrap().len(), 1);
    ada.smem(&["plan", "next"]).ok().says("Step 1");
    ada.smem(&["plan", "set", "0001", "done"]).ok().says("still has 1 open task");
}

#[test]
fn a_line_that_looks_like_a_task_is_read_or_warned_of() {
    let ada = newcomer();
    ada.write("workplans/export.md", "# Export\n\n-\u{a0}[x] 1. Write it\n- [ ]* 1.1 Test it\n");
    ada.smem(&["plan", "set", "1.1", "--title", "Test all", "--status", "done"]).ok();
    ada.smem(&["plan", "list"]).ok().says("2/2");
    assert!(ada.read("workplans/export.md").ends_with("- [x]* 1.1 Test all\n"));
    ada.write("workplans/export.md", "# Export\n\n- [-] 2.2 Running\n  - _Requirements: 1.1_\n");
    ada.smem(&["plan", "list"]).ok().says("Kiro writes it").says("active");
    for odd in [
        "- [xx] Odd",
        "- [?] Odd",
        "- [] Odd",
        "- [ ]Odd",
        "-[ ] Odd",
        "[ ] Odd",
        "### [ ] Odd",
        "| [ ] Odd |",
        "Words.\n\n    - [ ] Odd",
    ] {
        ada.write("workplans/export.md", format!("# Export\n\n- [x] Done\n\n{odd}\n"));
        let line = format!("export.md:{}: ", 4 + odd.lines().count());
        ada.smem(&["plan", "list"]).ok().says(&line).says("active");
    }
    ada.write(
        "workplans/export.md",
        "# Export\n\n- [x] Done\n\n[x](y) and\n[1] Smith\n\n```\n- [ ] Example\n```\n",
    );
    ada.write("workplans/1.md", plan(1, &["todo"]) + "\n- [ ] A criterion\n\n# Later\n\n- [ ] Forgotten\n");
    let problems = ada.json(&["plan", "check"])["problems"].take();
    assert_eq!(
        (problems.as_array().unwrap().len(), &problems[0]["line"]),
        (1, &serde_json::json!(19)),
        "{problems}"
    );
}

#[test]
fn plans_that_are_started_on_two_branches_merge_cleanly() {
    let ada = newcomer();
    ada.shell(
        "git switch -qc other; git smem plan add --new Alpha; git add .; git commit -qm Alpha
         git switch -q main; mkdir sub; cd sub; git smem plan add --new Beta; git add ..; git commit -qm Beta
         git merge -q --no-edit other; git smem plan check",
    )
    .ok()
    .says("APP-WP-0002");
}

#[test]
fn a_trailer_that_names_no_task_gets_a_warning() {
    let ada = newcomer();
    ada.commit_plan(1, &["todo"]);
    ada.smem(&["install", "--git-hooks"]).ok();
    let commit =
        |id: &str| ada.shell(&format!("git commit -q --allow-empty -m Work -m 'Task: {id}'")).ok().stderr;
    assert_eq!([commit("T1"), commit("app-wp-0001-t01")], ["", ""]);
    for id in ["T9", "9.9", "APP-WP-0002-T01"] {
        assert!(commit(id).contains(&format!("`Task: {id}` in commit")));
    }
}

#[test]
fn a_plan_with_no_ready_task_says_what_it_waits_for() {
    let ada = crate::world::newcomer();
    ada.write("workplans/1.md", plan(1, &["wait\nblocking_reason: Parts", "todo\ndepends_on: [T01]"]));
    ada.write(
        "workplans/2.md",
        plan(2, &["todo"]).replacen("\nstatus:", "\ndepends_on: [APP-WP-0001]\nstatus:", 1),
    );
    ada.write("workplans/3.md", plan(3, &["todo\ndepends_on: [APP-WP-0001-T01]"]));
    insta::assert_snapshot!(ada.smem(&["plan", "next"]).ok().stderr, @r"
    No task is ready, of 4 open tasks; `git smem plan list --tasks` shows all.
    APP-WP-0001: APP-WP-0001-T01 waits: Parts.
    APP-WP-0002: It waits for APP-WP-0001 (Plan 1), which is still active.
    APP-WP-0003: APP-WP-0003-T01 waits for APP-WP-0001-T01 (Step 1), which waits: Parts.
    ");
    ada.smem(&["plan", "show", "APP-WP-0002"]).ok().says("It waits for APP-WP-0001 (Plan 1), which is still");
}
