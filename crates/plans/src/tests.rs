use proptest::prelude::*;
use smem_testing::{awkward_text, seeded};

use super::*;

const PLAN: &str = r#"---
id: KILN-WP-0003
type: workplan
title: "Firing: schedules"
status: active
created: 2026-03-19
---

# Firing

Ramps are stored.

## Store ramps

```task
id: KILN-WP-0003-T01
status: done
priority: high
```

One file each.

## Replay a ramp

```task
id: T2
status: in_progress  # still at it
depends_on: [T01]
```

````markdown
```task
id: T99
```
````

- [ ] a criterion, and no task

## Notes

Later.
"#;

fn plan_set(text: &str) -> PlanSet {
    PlanSet::of(vec![PlanFile::new("workplans/a.md", text.as_bytes())])
}

fn outline(plan_set: &PlanSet) -> String {
    let plan = plan_set.plans()[0];
    let tasks = plan.tasks.iter().map(|task| {
        format!("\n{} {} {} {:?} {}", task.id, task.status, task.priority, task.depends_on, task.title)
    });
    format!("{} {} {:?} {}{}", plan.id, plan.status, plan.created, plan.title, tasks.collect::<String>())
}

fn problems(text: &str) -> String {
    plan_set(text)
        .problems()
        .iter()
        .map(|problem| format!("{}: {}", problem.line, problem.cause))
        .collect::<Vec<_>>()
        .join("\n")
}

fn saved(plan_set: &PlanSet) -> String {
    String::from_utf8(plan_set.files[0].bytes()).unwrap()
}

fn status(name: &str) -> Update {
    Update { status: Some(name.to_owned()), ..Update::default() }
}

#[test]
fn a_plan_reads_the_same_however_it_was_saved() {
    let clean = outline(&plan_set(PLAN));
    insta::assert_snapshot!(clean);
    let tasks = "Firing\nRamps are stored.\nStore ramps\nid: KILN-WP-0003-T01\nstatus: done\npriority: high\nOne file each.\nReplay a ramp\nid: T2\nstatus: in_progress\ndepends_on:\n  - T01\nNote: prose.\n";
    for text in [
        format!("\u{feff}{}", PLAN.replace('\n', "\r\n")),
        PLAN.replace('\n', "\r"),
        format!("\n# Above\n\n{}", PLAN.trim_end()),
        PLAN.replace("```task", "```yaml"),
        PLAN.replace("```task", "```Task")
            .replace("status: done", "Status: DONE")
            .replace("in_progress", "In Progress")
            .replace("KILN-WP-0003-T01", "kiln-wp-0003-t01")
            .replace("depends_on", "Depends-On"),
        PLAN.replace("2026-03-19", "19 March 2026"),
        PLAN.replace("## Store", "## T01 — Store"),
        PLAN.replacen("---", "```yaml", 1).replacen("---", "```", 1),
        format!(
            "A commit's subject\n1 KiB\n| id | title | status | created |\n|---|---|---|---|\n| KILN-WP-0003 | Firing: schedules | active | 2026-03-19 |\n{tasks}"
        ),
        format!("id\ttitle\tstatus\tcreated\nKILN-WP-0003\tFiring: schedules\tactive\t2026-03-19\n{tasks}"),
        format!("id\tKILN-WP-0003\ntitle\tFiring: schedules\nstatus\tactive\ncreated\t2026-03-19\n{tasks}"),
    ] {
        assert_eq!((outline(&plan_set(&text)), problems(&text)), (clean.clone(), String::new()), "{text}");
    }
    let wide: Vec<u8> = format!("\u{feff}{PLAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(PlanFile::new("workplans/a.md", &wide).plan(), plan_set(PLAN).files[0].plan());
}

#[test]
fn checkboxes_are_tasks_where_there_are_no_blocks() {
    let text = "# Tasks: Glaze\n\n- [X] T001 [P] [US1] Mix\n- [ ] T002 Sieve (depends on T001)\n  - [/] 1.2 釉薬\n* [-] Clean\n  up\n- [link](x)\n\n```\n- [ ] shown\n```\n";
    let mut plan_set = PlanSet::of(vec![PlanFile::new("specs/004-glaze/tasks.md", text.as_bytes())]);
    insta::assert_snapshot!(outline(&plan_set));
    plan_set.update(plan_set.find("t2").unwrap(), &status("done")).unwrap();
    assert_eq!(saved(&plan_set), text.replace("[ ] T002", "[x] T002"));
}

#[test]
fn each_fault_is_named_at_its_line() {
    for (old, new, expected) in [
        ("priority: high", "priority: a: b", "18: bad YAML: mapping values are not allowed in this context"),
        (
            "id: T2\nstatus: in_progress  # still at it\ndepends_on: [T01]",
            "id: T1",
            "26: duplicate id KILN-WP-0003-T1: it is also on line 16",
        ),
        ("status: done", "status: finito", "17: unknown status \"finito\""),
        ("status: active", "status: odd", "5: unknown status \"odd\""),
        (
            "[T01]",
            "[T07]",
            "26: missing dependency: KILN-WP-0003-T2 depends on KILN-WP-0003-T07, which does not exist",
        ),
        (
            "priority: high",
            "depends_on: T02",
            "16: dependency cycle: KILN-WP-0003-T01 -> KILN-WP-0003-T2 -> KILN-WP-0003-T01",
        ),
        (
            "status: done",
            "<<<<<<< HEAD\nstatus: done\n=======\nstatus: wait\n>>>>>>> other",
            "17: a merge conflict is marked here",
        ),
        ("id: T2\n", "", "25: this task has no id"),
        ("priority: high", "Status: todo", "18: the key `Status` is given twice"),
        ("2026-03-19", "03/04/2026", "6: the created date \"03/04/2026\" could be day first or month first"),
    ] {
        assert_eq!(problems(&PLAN.replace(old, new)), expected);
    }
}

#[test]
fn edits_change_only_the_bytes_concerned() {
    let text = PLAN.replace('\n', "\r\n");
    let mut plan_set = plan_set(&text);
    let task = plan_set.find("T02").unwrap();
    plan_set.update(task, &status("progress")).unwrap();
    assert_eq!(plan_set.changes().count(), 0);
    plan_set.update(task, &Update { priority: Some(Priority::Low), ..status("done") }).unwrap();
    let expected = text.replace("in_progress", "done").replace("[T01]", "[T01]\r\npriority: low");
    assert_eq!(saved(&plan_set), expected);
    let new = NewTask { title: "Cool".to_owned(), ..NewTask::default() };
    plan_set.add_task(task, &new, &|id| id.ends_with("T3")).unwrap();
    let block = "## Cool\n\n```task\nid: KILN-WP-0003-T04\nstatus: todo\npriority: medium\n```\n\n## Notes";
    assert_eq!(saved(&plan_set), expected.replace("## Notes", &block.replace('\n', "\r\n")));
}

#[test]
fn an_edit_that_would_break_the_plan_is_refused() {
    let mut plan_set = plan_set(PLAN);
    let update = Update { depends_on: Some(vec!["T2".to_owned()]), ..Update::default() };
    plan_set.update(plan_set.find("T1").unwrap(), &update).unwrap();
    assert!(plan_set.refuse_new_errors(&[]).unwrap_err().to_string().contains("cycle"));
}

#[test]
fn only_tasks_with_cleared_dependencies_are_next() {
    let next = |text: &str| {
        next_steps(&plan_set(text).plans())
            .iter()
            .map(|step| step.task.title.clone())
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_eq!(next(PLAN), "Replay a ramp");
    assert_eq!(next(&PLAN.replace("status: done", "status: todo")), "Store ramps");
    assert_eq!(
        next(&PLAN.replace("status: done", "status: todo").replace("[T01]", "[]")),
        "Store ramps, Replay a ramp"
    );
    assert_eq!(next(&PLAN.replace("status: active", "status: completed")), "");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_users_text_stays_text(title in awkward_text(), notes in awkward_text(), boxes: bool) {
        let mut plan_set = plan_set(if boxes { "- [ ] T01 One\n- [x] T02 Two\n" } else { PLAN });
        let (title, description) = (format!("A {title}"), format!("{notes}\n```task\nid: T50\n```\n- [ ] T51 x\n# {notes}"));
        let added = plan_set.add_task(plan_set.find("T1").unwrap(), &NewTask { title: title.clone(), description, ..NewTask::default() }, &|_| false).unwrap();
        prop_assert_eq!(&plan_set.at(added).1.unwrap().title, &smem_base::text::one_line(&title));
        prop_assert_eq!((plan_set.plans()[0].tasks.len(), plan_set.problems()), (3, Vec::new()));
    }

    #[test]
    fn no_damage_causes_a_panic(at in 0..PLAN.len(), cut in 0..40usize, text in awkward_text()) {
        let mut plan_set = plan_set(&format!("{}{text}{}", &PLAN[..at], &PLAN[(at + cut).min(PLAN.len())..]));
        for target in plan_set.targets().collect::<Vec<_>>() {
            let before = saved(&plan_set);
            if plan_set.update(target, &Update { title: Some(text.clone()), ..status("done") }).is_err() {
                prop_assert_eq!(saved(&plan_set), before);
            }
        }
    }
}
