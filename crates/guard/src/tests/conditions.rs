//! Guards that hold only somewhere, or only until something has happened.

use super::*;

impl Made {
    fn runs(&self, line: &str, failed: Option<bool>) {
        self.decide(&shell(line), Some(&Outcome { output: String::new(), failed }));
    }
}

#[test]
fn a_guard_holds_only_on_its_branches() {
    let on = |branches: &[&str]| {
        let rule = Written {
            never: list(&["git commit"]),
            never_edit: list(&["*.c"]),
            on_branch: list(branches),
            ..Written::default()
        };
        Made::with(&[&guard(rule)])
    };
    on(&["main"]).check("stop", &["git commit -m a", "echo a > a.c"]);
    on(&["main"]).check("pass", &["git switch -c a && echo a > a.c && git commit"]);
    on(&["!fix/*"]).check("stop", &["git commit", "git checkout -b fixed && git commit"]);
    on(&["!fix/*"]).check("pass", &["git checkout -b fix/a/b && git commit"]);
}

#[test]
fn a_guard_holds_only_in_its_folders() {
    let within = |paths: &[&str]| {
        Made::with(&[&guard(Written {
            never: list(&["npm", "eslint"]),
            only_in: list(paths),
            ..Written::default()
        })])
    };
    for paths in [["web/"], ["web"], ["web/**"], ["web/**/*.ts"]] {
        within(&paths).check(
            "stop",
            &["cd web && npm i", "cd web/ui; npm i", "npm --prefix web i", "eslint web/app.ts"],
        );
        within(&paths).check("pass", &["npm i", "cd src && npm i", "(cd web); npm i"]);
    }
    within(&["*.ts"]).check("stop", &["npm i", "cd src && npm i"]);
    within(&["!web/"]).check("stop", &["npm i", "cd src && npm i"]);
    within(&["!web/"]).check("pass", &["cd web && npm i"]);
}

#[test]
fn a_command_is_moved_to_its_folder() {
    let made = Made::with(&[&guard(Written {
        run: list(&["npm test"]),
        run_from: Some("web/".into()),
        ..Written::default()
    })]);
    made.check("(cd web && CI=1 timeout 9 npm t) > log; ls", &["CI=1 timeout 9 npm t > log; ls"]);
    made.check("cd src && (cd ../web && npm test)", &["cd src && npm test"]);
    made.check("pass", &["cd web && npm test", "npm --prefix web test", "npm i"]);
    made.check("stop", &["npm test web/app.ts"]);
}

#[test]
fn a_command_must_have_passed_since_the_last_edit() {
    let made = Made::with(&[&guard(Written {
        must_pass: list(&["make lint"]),
        when_changed: list(&["src/"]),
        ..Written::default()
    })]);
    let both = || [shell("git commit"), Tool::EndOfTurn].map(|tool| made.says(&tool));
    made.says(&edit("README.md"));
    assert_eq!(both(), ["pass"; 2]);
    made.says(&edit("src/a.c"));
    made.check(
        "stop",
        &[
            "make lint; git commit",
            "make lint | tail && git commit",
            "make lint && echo a > src/b && git commit",
        ],
    );
    made.check("pass", &["make lint && git commit", "set -eo pipefail; make lint | tail; git commit"]);
    for (line, failed, expected) in [
        ("cd /other && make lint", Some(false), "stop"),
        ("make lint | tail", Some(false), "unknown"),
        ("make lint", None, "unknown"),
        ("make lint", Some(true), "stop"),
        ("make -s build lint && echo done", Some(false), "pass"),
    ] {
        made.runs(line, failed);
        assert_eq!(both(), [expected; 2], "{line}");
    }
    made.says(&shell("sed -i s/a/b/ src/a.c"));
    assert_eq!(both(), ["stop"; 2]);
}

#[test]
fn files_change_together_in_each_commit() {
    let made = Made::with(&[&guard(Written {
        must_change: list(&["README.md"]),
        when_changed: list(&["src/"]),
        ..Written::default()
    })]);
    made.says(&edit("web/app.ts"));
    made.check("pass", &["git commit"]);
    made.says(&edit("src/a.c"));
    made.check("stop", &["git commit"]);
    made.check("pass", &["echo a >> README.md && git commit -a"]);
    made.runs("git commit -a", Some(false));
    made.says(&edit("src/a.c"));
    made.check("stop", &["git commit"]);
    made.check("pass", &["git commit --amend"]);
}

fn after_an_edit(command: &str, when_changed: &str) -> Made {
    let rule =
        Written { must_pass: list(&[command]), when_changed: list(&[when_changed]), ..Written::default() };
    let made = Made::with(&[&guard(rule)]);
    made.says(&edit("web/app.ts"));
    made
}

#[test]
fn a_known_status_outlasts_a_hidden_one() {
    for (failed, expected) in [(true, "stop"), (false, "pass")] {
        let made = after_an_edit("make lint", "*.ts");
        made.runs("make lint", Some(failed));
        for line in ["make lint | tail", "make lint || true", "make lint &"] {
            made.runs(line, Some(false));
            assert_eq!(made.says(&shell("git commit")), expected, "{line}");
        }
    }
}

#[test]
fn a_run_that_checks_nothing_does_not_count() {
    for (command, when_changed, line, expected) in [
        ("make lint", "*.ts", "make -n lint", "stop"),
        ("make lint", "*.ts", "make -si lint", "stop"),
        ("make lint", "*.ts", "make -C web lint", "stop"),
        ("make lint", "web/", "make -C web lint", "pass"),
        ("make lint", "*.ts", "cd web && make -C .. lint", "pass"),
        ("make -C web lint", "*.ts", "make -C web lint", "pass"),
        ("make -n lint", "*.ts", "make --dry-run lint", "pass"),
        ("pytest", "*.ts", "pytest --version", "stop"),
        ("pytest", "*.ts", "python -m pytest --co", "stop"),
        ("pytest", "*.ts", "pytest -n 4", "pass"),
        ("npm test", "*.ts", "npm test -- --help", "stop"),
        ("./check", "*.ts", "./check -h", "stop"),
    ] {
        let made = after_an_edit(command, when_changed);
        made.runs(line, Some(false));
        assert_eq!(made.says(&shell("git commit")), expected, "{line}");
    }
}
