//! What a call comes to: the paths that it names, the text that it leaves, and whether it does anything.

use super::*;

fn replacing(path: &str, old: &str, new: &str) -> Tool {
    let replacements = vec![Replacement { old: old.into(), new: new.into(), reach: Reach::First }];
    let edit = FileEdit { added: Some(new.into()), removed: old.into(), replacements, ..FileEdit::of(path) };
    Tool::Edit { files: vec![edit] }
}

#[test]
fn a_tool_is_known_under_a_plugins_name() {
    let is = crate::tool::is_tool;
    assert!(
        is("mcp__plugin_my_kit_github__merge_pr", "github/merge_pr")
            && is("mcp__plugin_kit_github__merge_pr", "github/*")
    );
    assert!(!is("mcp__plugin_github_linear__merge_pr", "github/merge_pr"));
}

#[test]
fn a_guard_knows_the_resolution_that_it_gave() {
    let never = |command: &str| Written { never: list(&[command]), ..Written::default() };
    for rule in [
        Written {
            on_branch: list(&["main"]),
            unless: list(&["-q"]),
            ..never("HUSKY=0 git commit -m \"a b\"")
        },
        Written { instead: list(&["uv run --locked"]), unless: list(&["--locked"]), ..never("uv run") },
        Written { instead: list(&["pnpm"]), only_in: list(&["web/", "!web/ui"]), ..never("npm") },
        Written { must_write: list(&["a+"]), regex: true, never_edit: list(&["gen/"]), ..Written::default() },
        Written { run: list(&["pytest"]), run_from: Some("./src/".into()), ..Written::default() },
        Written { must_pass: list(&["make lint"]), at: list(&["Push,end_of_turn"]), ..Written::default() },
    ] {
        let guard = guard(rule.clone());
        assert!(guard.gave(&rule.resolution()), "{} / {}", rule.resolution(), guard.resolution());
        assert!(!guard.gave(&format!("{} Ask Ada.", rule.resolution())));
    }
}

#[test]
fn an_edit_is_judged_by_the_file_that_it_leaves() {
    let rule = |text: &str| {
        Made::with(&[&guard(Written { never_write: list(&[text]), regex: true, ..Written::default() })])
    };
    assert_eq!(rule("console.log").says(&replacing("web/app.ts", "info", "log")), "stop");
    assert_eq!(rule("(?m)^version:").says(&replacing("web/app.ts", "name:", "version:")), "pass");
    assert_eq!(rule("(?m)^version:").says(&replacing("README.md", "name:", "version:")), "stop");
    rule("console.log").check("stop", &["sed -i s/info/log/ web/app.ts"]);
}

#[test]
fn a_required_text_is_in_each_new_file_and_stays() {
    let rule =
        Written { must_write: list(&["Licence"]), only_in: list(&["*.ts", "*.c"]), ..Written::default() };
    let made = Made::with(&[&guard(rule)]);
    assert_eq!(made.says(&replacing("web/app.ts", "Lic", "")), "stop");
    assert_eq!(made.says(&replacing("web/app.ts", "info", "log")), "pass");
    assert_eq!(made.says(&replacing("src/a.c", "fix", "b")), "pass");
    made.check(
        "stop",
        &[
            "echo a > b.ts",
            "touch b.ts",
            ": > web/app.ts",
            "cp src/a.c b.c",
            "apply_patch <<E\n*** Add File: b.ts\n+a\nE",
        ],
    );
    made.check(
        "pass",
        &[
            "echo Licence > b.ts; echo a >> b.ts",
            "{ echo Licence; echo a; } > b.ts",
            "echo a >> web/app.ts",
            "echo a > b.md",
            "rm web/app.ts",
            "git mv web/app.ts b.ts",
        ],
    );
    made.check("unknown", &["cat a > b.ts", "sed -i 1d web/app.ts"]);
}

#[test]
fn a_path_is_known_from_any_folder_and_in_any_spelling() {
    for (command, stopped, passed) in [
        (
            "cat .env",
            &["cat /w/.env", "cd src && cat ../.env"][..],
            &["cat /other/.env", "cat .env.example"][..],
        ),
        ("git add .env", &["git add -f .env*", "git add '.e*'"], &["git add .", "git add README.md"]),
        (
            "git checkout .",
            &["git checkout ./", "cd src && git checkout -- .."],
            &["git checkout src", "git checkout old"],
        ),
        ("cat web/", &["cat web/ui/b.ts", "cat w*/app.ts"], &["cat website"]),
        ("rm web/app.ts", &["rm -r web"], &["rm -r web/ui"]),
        (
            "./tools/run.sh",
            &[
                "bash tools/run.sh",
                "sh -x ./tools/run.sh",
                "source tools/run.sh",
                "cd tools && ./run.sh",
                "cd tools && . run.sh",
            ],
            &["cat tools/run.sh", "bash -n tools/run.sh", "./run.sh"],
        ),
        ("tools/run.sh --prod", &["bash tools/run.sh --prod"], &["bash tools/run.sh"]),
    ] {
        never(command).check("stop", stopped);
        never(command).check("pass", passed);
    }
    Made::with(&[&written("tools/run.sh", "make run")]).check("stop", &["bash tools/run.sh"]);
}

#[test]
fn an_edit_in_bulk_is_unknown_where_it_may_reach_a_protected_file() {
    let rule =
        |path: &str| Made::with(&[&guard(Written { never_edit: list(&[path]), ..Written::default() })]);
    rule("gen/").check("stop", &["find gen -type f -delete", ": > gen/g.go"]);
    rule("gen/").check(
        "unknown",
        &[
            "find . -name '*.go' -exec sed -i s/a/b/ {} +",
            "grep -rl x . | xargs sed -i s/a/b/",
            "sed -i s/a/b/ $(git ls-files '*.go')",
            "git ls-files | xargs rm",
        ],
    );
    rule("gen/").check(
        "pass",
        &["find src -delete", "cd /tmp && ls | xargs sed -i s/a/b/", "rm \"$TMP\"", "git rm -n gen/a.rs"],
    );
    rule("*.lock").check("pass", &["rm -f .git/index.lock", "find . -name '*.pyc' -delete"]);
    rule("*.lock").check("stop", &["find . -name '*.lock' -delete"]);
    rule(".git/hooks/").check("stop", &["rm .git/hooks/pre-commit"]);
}

#[test]
fn a_call_that_does_nothing_is_not_the_command() {
    never("git push main").check("pass", &["git push --dry-run origin main", "git push -n origin main"]);
    never("git clean -f").check("pass", &["git clean -fdn"]);
    never("git commit -n").check("pass", &["git commit --help -n"]);
    never("git commit -n").check("stop", &["git commit -n -m --help"]);
    never("git push --dry-run").check("stop", &["git push -n"]);
    never("kubectl delete").check("stop", &["kubectl delete a --dry-run=none"]);
}

#[test]
fn an_inner_commands_flag_is_not_its_wrappers() {
    let made = Made::with(&[&written("uv run", "uv run --locked")]);
    made.check("uv run --locked pytest --locked", &["uv run pytest --locked"]);
    made.check("pass", &["uv run --locked pytest"]);
}

#[test]
fn a_path_is_no_text_and_a_message_may_be_in_a_file() {
    let rule = || Written { never: list(&["git commit"]), ..Written::default() };
    let with = Made::with(&[&guard(Written { with_text: Some("WIP".into()), ..rule() })]);
    with.check("pass", &["git commit -m ok docs/WIP.md"]);
    with.check("stop", &["echo WIP > src/a.c && git commit -F src/a.c", "git commit -F - <<E\nWIP\nE"]);
    let without =
        Made::with(&[&guard(Written { without_text: Some("^(feat|fix)".into()), regex: true, ..rule() })]);
    without.check("stop", &["git commit -m bad fixtures/a", "git commit -F web/app.ts"]);
    without.check("pass", &["git commit -F src/a.c"]);
    without.check("unknown", &["git commit -F fix.txt", "git commit --amend --no-edit", "git commit"]);
}

#[test]
fn a_guard_says_each_thing_once_and_asks_for_the_branch() {
    let rule = Written {
        never: list(&["uv run"]),
        instead: list(&["uv run --locked"]),
        unless: list(&["--locked"]),
        ..Written::default()
    };
    assert_eq!(guard(rule).calls[0].without, ["--locked"]);
    let made = Made::with(&[&Guard { firm: true, ..written("git push main", "") }]);
    let both = guard(Written { never: list(&["pip", "pip3"]), ..Written::default() });
    assert!(both.vet(&made, &made.session_checkout().unwrap()).unwrap().is_empty());
    let ruling = made.decide(&shell("git checkout - && git push"), None);
    assert!(ruling.acting[0].detail.contains("Name the branch"));
}
