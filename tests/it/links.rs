//! Links that a repository brings: nothing behind one that leads out of the working tree is shown or changed.

use serde_json::json;

use crate::plans::plan;
use crate::world::{Person, newcomer};

/// Each kind of file that is read or written, and a text in it that shows once it is read.
fn files() -> Vec<(&'static str, &'static str, String)> {
    let brief = |id: &str, title: &str| format!("---\nid: {id}\ntitle: {title}\n---\nText");
    let change =
        json!({ "schema_version": 1, "ops": [{ "op": "create", "entity": "x-change", "type": "project" }] });
    vec![
        (".memories/2026-03-01/100000_aaaa.md", "x-checkpoint", "x-checkpoint".to_owned()),
        (".memories/briefs/new.md", "x-brief", brief("new", "x-brief")),
        (".memories/plans/old.md", "x-older", brief("old", "x-older")),
        (".memories/.active-brief", "Active Brief: x-brief", "new".to_owned()),
        (".memories/memory.yaml", "x-memory", "# git-smem covers: run\ndecisions: [x-memory]".to_owned()),
        (".memories/consolidated/run.json", "x-run", r#"{"time": "x-run"}"#.to_owned()),
        (".memories/graph/1772359200000-a.json", "x-change", change.to_string()),
        ("workplans/1.md", "x-task", plan(1, &["todo"]).replace("Step 1", "x-task")),
        ("workplans/archived/2.md", "x-archived", plan(2, &["todo"]).replace("Step 1", "x-archived")),
        // Those from here on count only where the newer file is missing, or are never shown.
        (".memories/MEMORY.md", "x-legacy", "- x-legacy".to_owned()),
        (".memories/.last-consolidated", "2001-02-03", r#"{"timestamp": "2001-02-03T00:00:00Z"}"#.to_owned()),
        (".memories/.active-plan", "Active Brief: x-older", "old".to_owned()),
        (".memories/.gitattributes", "x-attributes", "# x-attributes".to_owned()),
        (".memories/.unfinished.json", "x-journal", r#"{"schema_version": "x-journal"}"#.to_owned()),
    ]
}

/// All that the commands, the tools and the hooks say, those that read first.
fn use_everything(person: &Person) -> String {
    let said = person.shell(
        r#"set +e; exec 2>&1; smem() { git-smem "$@"; }
        echo '{}' | smem hook claude start
        smem recall --json; smem recall x --limit 50 --workspace all; smem brief list; smem plan summary
        smem graph query; smem plan list --tasks; smem plan show workplans/1.md; smem plan list --json workplans/
        smem consolidate --apply .memories/memory.yaml; smem import .memories/graph/1772359200000-a.json"#,
    );
    let answers = person.tools(&[
        ("recall", json!({ "full": true })),
        ("state", json!({})),
        ("startsession", json!({})),
        ("loadcontext", json!({ "entityName": "APP-WP-0001-T01" })),
        ("consolidate", json!({})),
        ("brief", json!({ "action": "update", "id": "new", "content": "Changed" })),
        ("brief", json!({ "action": "delete", "id": "old" })),
        ("brief", json!({ "action": "save", "title": "Third", "content": "Text" })),
        ("checkpoint", json!({ "description": "More", "decision": "Go on" })),
        ("consolidate", json!({ "auto": true })),
        ("buildcontext", json!({ "type": "entities", "data": [{ "name": "New", "entityType": "task" }] })),
        ("deletecontext", json!({ "type": "entities", "data": ["APP-WP-0002-T01"] })),
    ]);
    let changed = person.shell(
        r#"set +e; exec 2>&1; smem() { git-smem "$@"; }
        smem plan set 0001-T01 done; smem plan set T01 wait --file workplans/1.md; smem plan fix
        smem plan add --new Another; smem graph end --yes; git add -A; git commit -qm Links; smem hub status"#,
    );
    format!("{}{}{}", said.stdout, json!(answers), changed.stdout)
}

#[test]
fn nothing_outside_the_tree_is_shown_or_changed() {
    let (ada, files) = (newcomer(), files());
    ada.smem(&["install", "--git-hooks"]).ok();
    let lay_out = |count: usize| {
        ada.shell("git rm -qrf --ignore-unmatch .memories workplans; rm -rf .memories workplans ../outside; mkdir ../outside").ok();
        ada.commit_all("Start again");
        files[..count].iter().for_each(|(path, _, text)| ada.write(path, text));
        if count > 9 {
            ada.shell("cd .memories; rm memory.yaml .active-brief").ok();
        }
    };
    // Without links each text does show, and gets into the caches.
    for (count, shown) in [(9, 0..9), (12, 9..12)] {
        lay_out(count);
        let said = use_everything(&ada);
        files[shown].iter().for_each(|(path, text, _)| assert!(said.contains(text), "{path}: {said}"));
    }

    let folders = [
        ".memories",
        ".memories/2026-03-01",
        ".memories/briefs",
        ".memories/plans",
        ".memories/consolidated",
        ".memories/graph",
        "workplans",
        "workplans/archived",
    ];
    let links = folders
        .iter()
        .map(|folder| (*folder, 9))
        .chain(files.iter().enumerate().map(|(at, (path, ..))| (*path, 9.max(at + 1))));
    for (link, count) in links {
        lay_out(count);
        ada.shell(&format!("mv {link} ~/outside/moved; ln -s ~/outside/moved {link}")).ok();
        let outside = || ada.shell("cd ../outside; find . -print -type f -exec cksum {} +").ok().stdout;
        let (before, said) = (outside(), use_everything(&ada));
        assert_eq!(outside(), before, "{link}");
        assert!(!said.contains("panicked"), "{link}: {said}");
        for (_, text, _) in files.iter().filter(|(path, ..)| std::path::Path::new(path).starts_with(link)) {
            assert!(!said.contains(text), "{link}: {said}");
        }
    }
}

#[test]
fn a_memory_file_may_not_lead_to_an_ignored_one_but_a_folder_may_be_elsewhere_in_the_tree() {
    let ada = newcomer();
    ada.shell("mkdir -p docs/notes docs/plans; ln -s docs/notes .memories; ln -s docs/plans workplans; echo '- private' > .env
               for name in MEMORY.md .active-brief; do ln -s ../../.env .memories/$name; done").ok();
    assert!(!ada.smem(&["recall"]).ok().says("MEMORY.md is a link").stdout.contains("private"));
    ada.smem(&["brief", "save", "--title", "T", "--content", "C"]).fails(".active-brief is a link");
    assert_eq!(ada.read(".env"), "- private\n");
    ada.smem(&["checkpoint", "Kept in docs"]).ok();
    ada.smem(&["graph", "build", "entities", r#"[{"name": "Kept task", "entityType": "task"}]"#]).ok();
    ada.smem(&["recall", "kept"]).ok().says("Kept in docs").says("Kept task");
}
