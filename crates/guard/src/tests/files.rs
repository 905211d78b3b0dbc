//! Guards on files, their text, skills and tools.

use super::*;

#[test]
fn edits_skills_and_tools_are_known_whichever_agent_names_them() {
    let made = Made::with(&[&guard(Written {
        never_edit: list(&["gen/", "!gen/README.md"]),
        never_skill: list(&["ship"]),
        never_tool: list(&["db/drop_table"]),
        ..Written::default()
    })]);
    let other = |name: &str| Tool::Other { name: name.to_owned() };
    let names =
        ["mcp__db__drop_table", "mcp_db_drop_table", "db-drop_table", "db_drop_table", "MCP:drop_table"];
    let calls =
        [edit("/w/gen/a.rs"), edit("x/../gen/b/c"), edit("src/gen/d"), Tool::Skill { name: "ship".into() }];
    assert!(names.map(other).iter().chain(&calls).all(|tool| made.says(tool) == "stop"));
    for tool in [
        edit("/w/general/a"),
        edit("/other/gen/a.rs"),
        edit("gen/README.md"),
        other("mcp__db__list"),
        other("drop_table"),
    ] {
        assert_eq!(made.says(&tool), "pass", "{tool:?}");
    }
    made.check(
        "stop",
        &[
            "sed -i s/a/b/ gen/a b",
            "sed -i '' s/a/b/ gen/a",
            "perl -0pi -e s/a/b/ gen/a",
            "cd gen && cat > a <<E\nb\nE",
            "echo b | tee -a gen/a",
            "{ echo a; } >> gen/a",
            "> gen/a",
            "cp README.md gen/b",
            "cp src/a.c gen",
            "git mv gen/a.rs b",
            "rm -r gen",
            "sed -i s/a/b/ g*/a.rs",
            "find gen -exec sed -i s/a/b/ {} +",
            "for f in gen/*.rs; do sed -i s/a/b/ $f; done",
            "apply_patch <<E\n*** Update File: gen/a\nE",
        ],
    );
    made.check(
        "pass",
        &[
            "sed -n 1p gen/a",
            "cat gen/a > b",
            "protoc a.proto > gen/a",
            "protoc a.proto | tee gen/a",
            "cp gen/a.rs b",
            "cp README.md gen",
            "sed -i -e s/a/b/ -e s/gen/b/ README.md",
            "sed -i '' s/gen/b/ README.md",
            "echo a > \"$OUT\"",
            "git push o gen/a",
        ],
    );
    made.check("unknown", &["grep -l a gen/* | xargs sed -i s/a/b/"]);
}

#[test]
fn only_text_that_an_edit_adds_counts() {
    let rule = Written {
        never_write: list(&["console.log"]),
        only_in: list(&["*.{ts,js}", "!web/ui/"]),
        ..Written::default()
    };
    let made = Made::with(&[&guard(rule)]);
    for (path, removed, added, expected) in [
        ("web/app.ts", "a", "console.log(a)", "stop"),
        ("web/app.ts", "console.log(a)", "console.log(b)", "pass"),
        ("web/app.ts", "a", "console.logger(a)", "pass"),
        ("web/ui/b.ts", "a", "console.log(a)", "pass"),
        ("README.md", "a", "console.log(a)", "pass"),
    ] {
        let files =
            vec![FileEdit { added: Some(added.into()), removed: removed.into(), ..FileEdit::of(path) }];
        assert_eq!(made.says(&Tool::Edit { files }), expected, "{path}: {added}");
    }
    let patch = "*** Update File: a.js\n-b\n+console.log(b)\n*** Update File: README.md\n-console.log";
    assert_eq!(made.says(&Tool::Edit { files: FileEdit::of_patch(patch) }), "stop");
    made.check(
        "stop",
        &[
            "cat > a.js <<'E'\nconsole.log(1)\nE",
            "echo 'console.log(1)' >> a.js",
            "printf 'a\\nconsole.log(1)' | tee a.js",
            "sed -i 's/debug/console.log/' a.js",
            "sed -i '3i console.log(1)' a.js",
        ],
    );
    made.check(
        "pass",
        &[
            "sed -i '/console.log/d' a.js",
            "sed -i 's/console\\.log/debug/' a.js",
            "grep console.log a.js > b.js",
        ],
    );
}
