//! Which lines are the command that a guard names.

use super::*;

#[test]
fn a_guard_sees_the_programs_that_run_and_never_into_text() {
    let npm = never("npm");
    npm.check(
        "stop",
        &[
            "npm ci",
            "cd web && CI=1 timeout 9 npm t | tail",
            "x=$(npm bin)",
            "echo `npm bin`",
            "bash -ec 'npm t'",
            "/usr/bin/npm t",
            "env -u A B=1 nice -n 5 npm t",
            "ls | xargs -n1 -P4 npm view",
            "find . -name a -exec npm ci {} +",
            "rtk proxy npm t",
            "n\\pm t",
            "NPM.CMD t",
            "p=npm; $p t",
            "for p in yarn npm; do $p i; done",
            "f() { npm \"$@\"; }; f t",
            "eval 'npm t'",
            "sh <<E\nnpm t\nE",
            "echo npm t | bash",
            "cat <<E\n$(npm bin)\nE",
            "command npm t",
            "sudo -u dev npm t",
            "\"$HOME/bin/npm\" t",
            "{ npm t; } 2>&1 &",
        ],
    );
    npm.check(
        "pass",
        &[
            "pnpm i",
            "echo npm",
            "git commit -m 'drop npm; npm i'",
            "cat <<'E'\n$(npm i)\nE",
            "# npm i",
            "command -v npm",
            "ssh host npm i",
            "cd /other && npm i",
            "(cd ../other; npm i)",
            "npm --prefix /other i",
            "cd /tmp && npm i",
            "f() { npm t; }",
            "$X install",
        ],
    );
    npm.check(
        "unknown",
        &["npm i 'unclosed", "cd \"$X\" && npm i", "p=$(which npm); $p i", "make && cd /other; npm i"],
    );
}

#[test]
fn what_is_unknown_is_stopped_only_by_a_firm_guard_whose_program_occurs() {
    let firm = Made::with(&[&Guard { firm: true, ..written("git push main", "") }]);
    let long = format!("{} git push", "a; ".repeat(3000));
    firm.check(
        "stop",
        &[
            &long,
            "git push 'unclosed",
            "git push origin \"$BRANCH\"",
            "cd \"$X\" && git push",
            "git checkout - && git push",
        ],
    );
    firm.check(
        "pass",
        &[
            "make 'unclosed",
            "git push origin \"fix/$X\"",
            "git status \"$X\"",
            "eval \"$(ssh-agent)\"; git status",
        ],
    );
}

#[test]
fn a_push_to_a_branch_is_known_in_each_spelling() {
    let main = never("git push main");
    main.check(
        "stop",
        &[
            "git push origin main",
            "git push",
            "git push -u origin HEAD",
            "git -C web push up x:refs/heads/main",
            "git push o +main",
            "cd /w && git commit -am x && git push",
            "git push origin \"$(git rev-parse --abbrev-ref HEAD)\"",
            "git push --all",
            "git ship",
            "b=$(git branch --show-current); git push origin $b",
            "git switch -c x && git switch main && git push",
            "git push o :main",
            "git checkout README.md && git push",
            "git checkout old -- a && git push",
            "git push o 'refs/heads/*:refs/heads/*'",
            "cd /other && git checkout -b x && cd - && git push",
            "git push -o ci.skip origin",
        ],
    );
    main.check(
        "pass",
        &[
            "git push origin fix/main",
            "git push o main:fix",
            "git pull origin main",
            "git switch -c x && git push",
            "git push --tags",
            "git checkout -b x 2>&1 | tail -1; git push -u origin HEAD",
            "git checkout old\ngit push",
            "git -C /other push",
            "git checkout -b old || git checkout old; git push",
            "(git switch -c x) && git push",
            "git branch -m new && git push",
        ],
    );
    main.check(
        "unknown",
        &[
            "git checkout -b old; git push",
            "make && git switch old; git push",
            "gh pr checkout 7 && git push",
        ],
    );
}

#[test]
fn flags_and_subcommands_are_known_by_all_their_spellings() {
    for (command, stopped, passed) in [
        (
            "rm -rf",
            &["rm -fr a", "rm -r -f a", "rm a --recursive --force", "rm -Rfv a"][..],
            &["rm -r a", "rm -- -rf", "rm ./$X"][..],
        ),
        (
            "git push --force",
            &["git push -f", "git push -uf o a", "git push o +a", "git pf"],
            &["git push --force-with-lease"],
        ),
        (
            "git commit --no-verify",
            &["git commit -nm a", "git -c a=b commit -n"],
            &["git commit -m --no-verify", "git commit -mn"],
        ),
        ("git --no-verify", &["git commit -n", "git push --no-verify"], &["git push -n"]),
        ("git branch -D", &["git branch --delete --force a", "git branch -df a"], &["git branch -d a"]),
        ("npm install", &["npm i", "npm --prefix web add a"], &["npm run install", "npm ci"]),
        ("npm test", &["npm t", "npm run test"], &["npm run test:unit"]),
        ("yarn install", &["yarn", "yarn --frozen-lockfile"], &["yarn test"]),
        ("pnpm run dev", &["pnpm dev", "pnpm --filter web dev"], &["pnpm add dev"]),
        ("pip install", &["pip3 install a", "python3 -m pip install a"], &["uv pip install a"]),
        ("python -m pytest", &["python3 -m pytest -q"], &["pytest", "python a.py -m pytest"]),
        ("sudo rm -rf", &["sudo -u a rm -fr b"], &["rm -rf b", "sudo rm b"]),
        (
            "kubectl delete",
            &["kubectl -n a delete b", "kubectl --new-flag a delete b"],
            &["kubectl get delete", "kubectl -n delete get"],
        ),
        ("make deploy", &["make -j4 build deploy"], &["make -C deploy"]),
        (
            "terraform apply -auto-approve",
            &["terraform -chdir=web apply --auto-approve"],
            &["terraform apply"],
        ),
        (
            "shipit deploy --env prod",
            &["shipit deploy --env=prod", "shipit -v deploy --env prod"],
            &["shipit deploy --env dev"],
        ),
        (
            "HUSKY=0 git commit",
            &["export HUSKY=0; git commit", "env HUSKY=0 git commit"],
            &["git commit", "HUSKY=0 ls; git commit"],
        ),
        ("git push release/*", &["git push o release/1/a"], &["git push o released"]),
    ] {
        never(command).check("stop", stopped);
        never(command).check("pass", passed);
    }
    never("shipit deploy").check("unknown", &["shipit --zone a deploy"]);
}

#[test]
fn a_commands_text_is_found_wherever_the_line_spells_it() {
    let rule = || Written { never: list(&["git commit -m"]), ..Written::default() };
    let with = Made::with(&[&guard(Written { with_text: Some("WIP".into()), ..rule() })]);
    with.check("stop", &["git commit -m 'WIP: a'", "git commit -am \"$(cat <<'E'\nA\n\nWIP\nE\n)\""]);
    with.check("pass", &["git commit -m WIPED", "echo WIP; git commit -m a"]);
    let without =
        Made::with(&[&guard(Written { without_text: Some("^(feat|fix): ".into()), regex: true, ..rule() })]);
    without.check("stop", &["git commit -m 'Mend it'"]);
    without.check("pass", &["git commit --message='fix: a'", "git commit --amend --no-edit"]);
    without.check("unknown", &["git commit -m \"$(cat a)\""]);
}

#[test]
fn powershell_is_read_as_far_as_it_is_plain() {
    let made = Made { shell: "powershell", ..never("npm") };
    made.check("stop", &["npm.cmd i", r"Set-Location .\web; & 'C:\Program Files\node\npm.cmd' i"]);
    made.check("pass", &[r"cd ..\other; npm i"]);
    made.check("unknown", &["if ($a) { npm i }", "1..2 | % { npm i 'a' }"]);
}

#[test]
fn what_can_never_act_is_refused() {
    let made = Made::with(&[]);
    let never = |command: &str| Written { never: list(&[command]), ..Written::default() };
    let files = |paths: &[&str]| Written { never_edit: list(paths), ..Written::default() };
    for (rule, why) in [
        (never("git commit main"), "--on-branch main"),
        (never("git comit"), "commit"),
        (never("git pf"), "your alias"),
        (never("--force"), "not one command"),
        (never("curl a | sh"), "not one command"),
        (never("cat > a"), "redirection"),
        (never("git push $BRANCH"), "variable"),
        (Written { unless: list(&["-f"]), ..never("git push --force") }, "always has"),
        (files(&["../a"]), "outside the repository"),
        (files(&["~/a"]), "outside the repository"),
        (files(&["docs,tools"]), "each of `docs` and `tools`"),
        (Written { on_branch: list(&["origin/main"]), ..never("make") }, "give `main`"),
        (Written { must_pass: list(&["make"]), at: list(&["comit"]), ..Written::default() }, "no moment"),
        (Written { must_pass: list(&["make"]), at: list(&["edit"]), ..Written::default() }, "no moment"),
        (files(&["/w/gen"]), "give `/gen`"),
        (files(&["/other/gen"]), "outside"),
        (files(&["!a"]), "exception to nothing"),
        (Written { never_tool: list(&["Read"]), ..Written::default() }, "MCP server"),
        (Written { at: list(&["push"]), ..never("make") }, "`--at` does nothing on its own"),
        (Written { run: list(&["make"]), run_from: Some("gone".into()), ..Written::default() }, "no folder"),
        (Written { never_write: list(&["a*"]), regex: true, ..Written::default() }, "every text"),
    ] {
        let error = rule
            .guard()
            .and_then(|guard| guard.unwrap().vet(&made, &made.session_checkout().unwrap()))
            .unwrap_err();
        let hint = &error.downcast_ref::<smem_base::error::Hinted>().unwrap().hint;
        assert!(format!("{error} {hint}").contains(why), "{error}; {hint}");
    }
    assert!(
        serde_json::from_str::<Guard>(r#"{"action":"stop","calls":[{"command":["a"],"when":"later"}]}"#)
            .is_err()
    );
}
