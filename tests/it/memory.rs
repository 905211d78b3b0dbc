//! Checkpoints, briefs, recall and consolidation.

use serde_json::{Value, json};

use crate::world::{Person, newcomer, solo, write};

fn descriptions(person: &Person, flags: &[&str]) -> String {
    let found = person.json(&[&["recall"], flags].concat());
    found["checkpoints"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["description"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" | ")
}

/// Puts a checkpoint of some day in March in place, as a merge would.
fn plant(person: &Person, day: u32, name: &str, fields: &str, text: &str) {
    person.write(
        &format!(".memories/2026-03-{day:02}/100000_{name}.md"),
        format!(
            "---\nid: checkpoint_{name}\ntimestamp: 2026-03-{day:02}T10:00:00.000Z\n{fields}\n---\n\n{text}\n"
        ),
    );
}

fn pending(person: &Person) -> Value {
    person.json(&["recall"])["consolidation"]["staleCheckpoints"].take()
}

#[test]
fn recall_filters_searches_and_follows_the_files() {
    let ada = solo();
    plant(
        &ada,
        1,
        "aaaa",
        "tags: [Lock, bug]\ntype: incident\nsymbols: [stealStaleLock]\ngit: {files: [src/lock.rs]}",
        "Racing writers lost updates",
    );
    plant(&ada, 2, "bbbb", "planId: offline", "缓存键必须包含版本号");
    plant(&ada, 9, "cccc", "tags: [bug]", "The café's lock file is stale");
    ada.write(".memories/2026-03-09/broken.json", "{");
    for (flags, expected) in [
        (&["--tags", "bug,lock"][..], "Racing writers lost updates"),
        (
            &["--type", "Incident", "--file", "lock.rs", "--symbol", "stealstalelock"],
            "Racing writers lost updates",
        ),
        (&["--file", "ock.rs"], ""),
        (&["--brief", "offline", "-n", "1"], "缓存键必须包含版本号"),
        (&["--from", "2026-03-02", "--to", "2026-03-02"], "缓存键必须包含版本号"),
        (&["races", "writer"], "Racing writers lost updates"),
        (&["stale", "lock"], "The café's lock file is stale | Racing writers lost updates"),
        (&["cafe", "zebra"], "The café's lock file is stale"),
        (&["版本"], "缓存键必须包含版本号"),
        (&["\"*) OR"], ""),
    ] {
        assert_eq!(descriptions(&ada, flags), expected, "{flags:?}");
    }
    ada.smem(&["recall"]).ok().says("Not read: 2026-03-09/broken.json (bad JSON");

    ada.commit_all("Memory");
    ada.git(&["switch", "-qc", "side"]);
    plant(&ada, 1, "aaaa", "", "Racing readers saw halves");
    ada.commit_all("Edit");
    assert_eq!(descriptions(&ada, &["racing"]), "Racing readers saw halves");
    ada.shell("git switch -q main; for db in ../smem/search/notes-*.db; do echo junk > $db; done").ok();
    assert_eq!(descriptions(&ada, &["racing"]), "Racing writers lost updates");

    ada.promote("racing");
    ada.smem(&["plan", "add", "--new", "Plan"]).ok();
    ada.smem(&["plan", "add", "0001", "Stop the racing"]).ok();
    ada.smem(&["recall", "racing"])
        .ok()
        .says("- pattern: **Trouble with racing**")
        .says("- graph: **Stop the racing (task)**");
    let other = ada.at(ada.home.join("other"));
    other.start_repository(&[]);
    other.smem(&["checkpoint", "Racing elsewhere"]).ok();
    ada.smem(&["recall", "racing", "--workspace", "all"])
        .ok()
        .says("Workspace: other")
        .says("Workspace: app");
}

#[test]
fn recall_keeps_to_its_budget_and_says_what_it_left_out() {
    let ada = newcomer();
    (1..=20).for_each(|day| plant(&ada, day, &format!("{day:04}"), "", &"word ".repeat(200)));
    let answer =
        ada.smem(&["recall", "--full", "--limit", "20", "--budget", "1000"]).ok().says("17 more did not fit");
    assert!(answer.stdout.len() <= 4000, "{}", answer.stdout.len());
}

#[test]
fn a_brief_keeps_what_we_do_not_know_and_its_open_boxes() {
    let ada = newcomer();
    let old = "---\r\nid: old\r\ntitle: Old\r\nstatus: active\r\nowner: bo # ours\r\n---\r\n\r\n- [ ] never done\r\n";
    ada.write(".memories/plans/old.md", old);
    ada.write(".memories/.active-plan", "old\n");
    ada.write(".memories/plans/plan_json.json", r#"{"id": "json", "timestamp": 1772359200, "type": "plan", "title": "Older", "status": "active", "content": "Text"}"#);
    ada.smem(&["checkpoint", "Under it"]).ok().says("Brief: old");
    ada.smem(&["brief", "complete"]).ok().says("Brief completed: old");
    let lines: String = ada
        .read(".memories/plans/old.md")
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("updated: "))
        .collect();
    assert_eq!(lines, old.replace("active", "completed"));
    ada.smem(&["brief", "activate", "old"]).fails("is completed");
    ada.smem(&["brief", "save", "--title", "Offline: first!", "--content", "Go"])
        .ok()
        .says("Brief saved: offline-first (active)");
    ada.smem(&["brief", "save", "--title", "Offline first", "--content", "Again"]).fails("already exists");
    ada.smem(&["recall"]).ok().says("Recalled 1 checkpoint + active brief");
    ada.smem(&["brief", "list", "--status", "active"]).ok().says("Found 2 briefs").says("**json**: Older");
    ada.smem(&["brief", "delete", "offline-first"]).ok();
    assert!(!ada.repo.join(".memories/.active-brief").exists());
}

#[test]
fn an_agent_consolidates_a_batch_in_one_checked_call() {
    let ada = newcomer();
    ada.write(".memories/MEMORY.md", "## Gotchas\n\n- The clock lies\n");
    ada.write(
        ".memories/.last-consolidated",
        r#"{"timestamp": "2026-03-05T10:00:00.000Z", "checkpointsConsolidated": 1}"#,
    );
    plant(&ada, 5, "0000", "", "Covered by the old cursor");
    (1..=55).for_each(|number| plant(&ada, 10, &format!("{number:04}"), "", "Secret of the checkpoint"));
    assert_eq!(ada.json(&["recall"])["consolidation"]["needed"], true);
    let offer = ada.json(&["consolidate"]);
    assert_eq!(
        (&offer["status"], &offer["checkpointCount"], &offer["remainingCount"], &offer["previousTotal"]),
        (&json!("ready"), &json!(50), &json!(5), &json!(1))
    );
    let prompt = offer["prompt"].as_str().unwrap();
    assert!(
        prompt.contains("100000_0050.md") && prompt.contains("MEMORY.md") && !prompt.contains("Secret of")
    );

    let apply = |result: Value, batch: &Value| {
        write(&ada.home.join("result"), result.to_string());
        ada.smem(&["consolidate", "--apply", "../result", "--batch", batch.as_str().unwrap()])
    };
    apply(json!({ "decisions": (0..41).map(|number| format!("2026-03-10 | Choice {number}")).collect::<Vec<_>>() }), &offer["batch"]).fails("the cap is 40");
    apply(json!({ "decisions": ["No date"] }), &offer["batch"]).fails("YYYY-MM-DD");
    apply(json!({ "musings": [] }), &offer["batch"]).fails("`musings`");
    apply(json!({}), &offer["batch"]).fails("would erase");
    assert_eq!(pending(&ada), 55);
    let result = json!({ "decisions": ["2026-03-10 | Keep \"UTC\": always (checkpoint_0001)"], "gotchas": ["The clock lies"] });
    for _ in 0..2 {
        apply(result.clone(), &offer["batch"]).ok().says("5 remain");
    }
    assert!(
        ada.read(".memories/memory.yaml")
            .contains("decisions:\n  - \"2026-03-10 | Keep \\\"UTC\\\": always\" # checkpoint_0001\n")
    );

    // An older one arrives, so a batch that was offered before is no longer the next.
    let offer = ada.json(&["consolidate"]);
    plant(&ada, 1, "late", "", "By a merge");
    apply(result, &offer["batch"]).fails("is not the current one");
    assert_eq!(pending(&ada), 6);
    ada.smem(&["consolidate", "--auto"]).ok();
    assert_eq!(ada.json(&["consolidate"])["status"], "current");
    let recalled = ada.json(&["recall"]);
    assert_eq!(
        (&recalled["consolidation"]["needed"], &recalled["memory"]["gotchas"]),
        (&json!(false), &json!(["The clock lies"]))
    );
    assert_eq!(descriptions(&ada, &[]), "Secret of the checkpoint", "only the newest is left");
    assert_eq!(descriptions(&ada, &["merge"]), "By a merge");
}

#[test]
fn without_a_model_only_the_next_step_is_replaced_and_no_decision_is_dropped() {
    let ada = newcomer();
    plant(
        &ada,
        1,
        "aaaa",
        "decision: Use SQLite for the cache\nnext: Measure it\nunknowns: [Should we shard the queue?]",
        "One",
    );
    plant(
        &ada,
        2,
        "bbbb",
        "decision: Never shard the queue\ntype: learning\nimpact: reads block",
        "Locks are global",
    );
    plant(&ada, 3, "cccc", "decision: Use Redis for the cache\nnext: Ship it", "Three");
    ada.commit_all("Memory");
    ada.smem(&["consolidate", "--auto"]).ok();
    let expected = json!({
        "decisions": [
            "2026-03-01 | Use SQLite for the cache", "2026-03-02 | Never shard the queue", "2026-03-03 | Use Redis for the cache",
        ],
        "open_questions": ["2026-03-01 | Should we shard the queue?"],
        "deferred_work": ["2026-03-03 | Next: Ship it"],
        "gotchas": ["2026-03-02 | Locks are global: reads block"],
    });
    assert_eq!(ada.json(&["recall"])["memory"], expected);
    assert_eq!(ada.git(&["diff", "--stat"]), "");
    (1..=45).for_each(|number| {
        plant(&ada, 20, &format!("{number:04}"), &format!("decision: Freeze module m{number}"), "More")
    });
    ada.smem(&["consolidate", "--auto", "--all"])
        .ok()
        .says("40 of 40 entries. 8 remain. It is full of decisions");
    assert!(ada.read(".memories/memory.yaml").contains("Never shard the queue"));
}

#[test]
fn without_a_model_only_the_very_same_decision_counts_as_a_repeat() {
    let ada = newcomer();
    plant(&ada, 1, "aaaa", "decision: Write it in C++", "One");
    plant(&ada, 2, "bbbb", "decision: 'Write it in C#'", "This does not replace checkpoint_aaaa");
    plant(&ada, 3, "cccc", "decision: Wait 5s", "Uploads");
    plant(&ada, 4, "dddd", "decision: Wait 9s\nalternatives: [Write it in C++]", "Downloads");
    plant(&ada, 5, "eeee", "decision: Wait 5s", "Uploads again");
    ada.smem(&["consolidate", "--auto"]).ok();
    let kept = [
        "2026-03-01 | Write it in C++",
        "2026-03-02 | Write it in C#",
        "2026-03-04 | Wait 9s",
        "2026-03-05 | Wait 5s",
    ];
    assert_eq!(ada.json(&["recall"])["memory"]["decisions"], json!(kept));
}

#[test]
fn twenty_writers_and_kills_lose_nothing() {
    let ada = newcomer();
    let race = r#"for n in $(seq 20); do
        (git smem checkpoint "Same words" --decision "Choice c$n"; git smem consolidate --auto
         git smem graph build entities "[{\"name\": \"Task $n\", \"entityType\": \"task\"}]") & done; wait"#;
    assert_eq!(ada.shell(race).ok().stderr, "");
    assert_eq!(ada.json(&["recall"])["memory"]["decisions"].as_array().unwrap().len(), 20);
    ada.smem(&["plan", "check"]).ok().says("20 tasks");

    for round in 0..40 {
        let data = json!([{ "name": format!("Kill {round}"), "entityType": "task" }, { "name": format!("Part {round}"), "entityType": "component" }]).to_string();
        let commands = [
            &["graph", "build", "entities", &data][..],
            &["checkpoint", "Cut", "--next", "Go on"],
            &["consolidate", "--auto"],
        ];
        let mut children = commands.map(|words| {
            ada.command("git-smem").args(words).stdout(std::process::Stdio::null()).spawn().unwrap()
        });
        std::thread::sleep(std::time::Duration::from_millis(8 * round));
        children.iter_mut().for_each(|child| drop((child.kill(), child.wait())));
    }
    let (graph, recalled) = (ada.json(&["graph", "query"]), ada.json(&["recall"]));
    let count = |start: &str| {
        graph["graph"]["entities"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|entity| entity["name"].as_str().unwrap().starts_with(start))
            .count()
    };
    assert_eq!((count("Task "), count("Kill ")), (20, count("Part ")));
    assert_eq!(
        (&graph["skipped"], &recalled["skipped"], recalled["memory"]["decisions"].as_array().unwrap().len()),
        (&Value::Null, &json!([]), 20)
    );
}

#[test]
fn two_branches_that_each_remember_and_close_merge_with_nothing_lost() {
    for has_base in [false, true] {
        let ada = newcomer();
        let work = |name: &str, decision: &str| {
            let script = format!(
                r#"git smem checkpoint "Work on {name}" --type learning --decision "{decision}" --unknowns "Why {name}?" --next "Finish {name}"
                git smem consolidate --auto
                git commit -q --allow-empty -m "Did {name}"
                id=$(git smem graph start --json | sed -n 's/.*"sessionId": "\(.*\)".*/\1/p')
                git smem graph end --session-id $id --stage newTasks --stage-data '{{"newTasks": [{{"name": "Follow {name}"}}]}}'
                git smem graph end --session-id $id --stage summary --stage-data '{{"summary": "Closed {name}"}}'
                git smem graph end --session-id $id --stage assembly
                git add -A; git commit -qm {name}"#
            );
            ada.shell(&script).ok();
        };
        ada.smem(&["install", "--git-hooks"]).ok();
        if has_base {
            work("base", "Use SQLite for the cache");
        }
        ada.git(&["switch", "-qc", "left"]);
        work("left", "Use Redis for the cache");
        ada.git(&["switch", "-q", "main"]);
        work("right", "Log as JSON");
        ada.git(&["merge", "-q", "--no-edit", "left"]);
        let recalled = ada.json(&["recall"]);
        let mut decisions: Vec<_> = recalled["memory"]["decisions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|line| &line.as_str().unwrap()[13..])
            .collect();
        decisions.sort_unstable();
        let mut expected = vec!["Log as JSON", "Use Redis for the cache"];
        expected.extend(has_base.then_some("Use SQLite for the cache"));
        assert_eq!((decisions, pending(&ada)), (expected, json!(0)));
        let next = recalled["memory"]["deferred_work"].to_string();
        assert!(next.contains("Finish left") && next.contains("Finish right"), "{next}");
        assert!(!next.contains("Finish base"), "the merge brought back what one side had replaced");
        assert_eq!(recalled["memory"]["gotchas"].as_array().unwrap().len(), 2 + usize::from(has_base));
        assert_eq!(
            ada.read(".memories/memory.yaml").matches("\ngotchas:").count(),
            1,
            "the original must still read it"
        );
        ada.smem(&["graph", "start"]).ok().says("Closed left").says("Closed right");
        ada.smem(&["plan", "list", "--tasks"]).ok().says("Follow left").says("Follow right");
        ada.smem(&["plan", "check"]).ok();

        // Whoever keeps only one side's memory gets the other's checkpoints offered again.
        ada.git(&["checkout", "HEAD~", "--", ".memories/memory.yaml"]);
        assert_eq!(pending(&ada), 1);
    }
}

#[test]
#[cfg(unix)]
fn no_id_workspace_or_link_leads_a_write_elsewhere() {
    let ada = newcomer();
    let outside = ada.at(ada.world.path("outside")).repo;
    assert_eq!(ada.smem(&["brief", "save", "--id", "../../x", "--title", "T", "--content", "C"]).status, 2);
    assert_eq!(ada.smem(&["graph", "end", "--session-id", "../x", "--stage", "summary"]).status, 2);
    for workspace in [outside.to_str().unwrap(), "..", "/"] {
        ada.smem(&["checkpoint", "Text", "--workspace", workspace]).fails("is no project");
    }
    std::os::unix::fs::symlink(&outside, ada.repo.join("workplans")).unwrap();
    ada.smem(&["graph", "build", "entities", r#"[{"name": "T", "entityType": "task"}]"#])
        .fails("leads out of the working tree");
    ada.write(
        ".memories/.unfinished.json",
        r#"{"schema_version": 1, "files": [{"path": ".git/hooks/pre-commit", "old": null, "new": [1]}]}"#,
    );
    ada.smem(&["checkpoint", "Text"]).fails("is no file of ours");
    ada.shell("rm -r .memories; ln -s ../../outside .memories").ok();
    ada.smem(&["checkpoint", "Text"]).fails("leads out of the working tree");
    assert_eq!(std::fs::read_dir(outside).unwrap().count(), 0);
}

#[test]
fn secrets_are_taken_out_and_the_hook_stops_those_written_by_hand() {
    let (ada, token) = (newcomer(), format!("ghp_{}", "a1B2".repeat(9)));
    ada.smem(&["install", "--git-hooks"]).ok();
    ada.smem(&["checkpoint", &format!("Pushed with {token}"), "--evidence", &token])
        .ok()
        .says("a secret was taken out");
    ada.commit_all("Clean");
    plant(&ada, 1, "aaaa", "", &token);
    plant(&ada, 1, "bbbb", "summary: a: b", "Text");
    let stopped = ada
        .shell("git add .; git commit -m Dirty")
        .fails("100000_aaaa.md:7: error: it holds a random-looking key")
        .says("100000_bbbb.md:4: error: bad YAML");
    assert!(!stopped.stderr.contains(&token) && !ada.smem(&["recall", "--full"]).stdout.contains(&token));
}

#[test]
fn consolidating_by_rule_hides_nothing_in_silence() {
    let ada = newcomer();
    plant(&ada, 1, "aaaa", "decision: Use tabs", "Style");
    plant(&ada, 2, "bbbb", "decision: Do not use tabs", "Style");
    ada.write(".memories/2026-03-03/100000_cccc.md", "---\rid: checkpoint_cccc\rtags: [old]\r---\rReturns\r");
    assert_eq!(descriptions(&ada, &["--tags", "old"]), "Returns");
    let text = "- half way: 👩\u{200d}🎨 می\u{200c}خواهم";
    ada.smem(&["checkpoint", text]).ok();
    assert_eq!(ada.smem(&["checkpoint", "--tpye"]).status, 2);
    ada.smem(&["consolidate", "--auto"]).ok().says("memory has 2 of 40 entries");
    ada.smem(&["recall"]).ok().says(&text[2..]);
}

#[test]
fn deleting_from_the_graph_cancels_only_open_tasks() {
    let ada = newcomer();
    ada.commit_plan(1, &["done", "todo"]);
    ada.smem(&["graph", "delete", "entities", r#"["Step 1", "Step 2"]"#]).ok().says("changed workplans/1.md");
    assert!(
        ada.read("workplans/1.md").contains("status: done")
            && ada.read("workplans/1.md").contains("status: cancel")
    );
}
