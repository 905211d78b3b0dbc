//! What a rewrite makes of a line.

use super::*;

#[test]
fn each_kind_of_edit_corrects_a_line_and_leaves_the_right_form_alone() {
    for (never, instead, line, right) in [
        ("python", "python3", "TZ=UTC python a.py | python -", "TZ=UTC python3 a.py | python3 -"),
        ("pip", "pip3", "pip list; python3 -m pip list", "pip3 list; python3 -m pip list"),
        ("thin zig", "zig", "cd web &&  thin  zig build", "cd web &&  zig build"),
        ("rtk bun", "bun", "rtk bun test; rtk proxy bun test", "bun test; rtk proxy bun test"),
        ("cargo test --lib", "cargo test", "cargo test --lib parse 2>&1", "cargo test parse 2>&1"),
        ("cargo test -p a", "cargo test", "cargo test --package=a b", "cargo test b"),
        ("git commit --no-verify", "git commit", "git commit -anm -n", "git commit -am -n"),
        ("git commit --no-verify", "git commit", "git commit -nm'a > `b`'", "git commit -m'a > `b`'"),
        (
            "git push --force",
            "git push --force-with-lease",
            "git push -fu o a",
            "git push --force-with-lease -u o a",
        ),
        ("rm -rf", "rm -r", "rm -f -r a", "rm -r a"),
        ("pytest", "uv run pytest", "timeout 9 pytest -q", "timeout 9 uv run pytest -q"),
        ("pytest", "python -m pytest", "pytest -q", "python -m pytest -q"),
        ("go test", "go test -tags=it", "go test ./...", "go test -tags=it ./..."),
        ("go test", "go test -tags it", "go test ./...", "go test -tags it ./..."),
        ("make e2e", "CI=true make e2e", "make lint && make e2e", "make lint && CI=true make e2e"),
        ("npm install", "pnpm install", "npm i -D a", "pnpm i -D a"),
        ("npm install", "npm ci", "npm i", "npm ci"),
        ("pip install", "uv pip install", "pip3 install -r a.txt", "uv pip install -r a.txt"),
        ("npx", "pnpm dlx", "npx cowsay a", "pnpm dlx cowsay a"),
        ("cargo test", "cargo nextest run", "cargo test -p a", "cargo nextest run -p a"),
        ("bun test", "bun bd test", "bun test a.ts", "bun bd test a.ts"),
        ("gradle", "./gradlew", "gradle build", "./gradlew build"),
        (
            "npm",
            "pnpm",
            "for d in web src; do (cd $d && npm i); done",
            "for d in web src; do (cd $d && pnpm i); done",
        ),
    ] {
        let made = Made::with(&[&written(never, instead)]);
        made.check(right, &[line]);
        made.check("pass", &[right]);
    }
}

#[test]
fn what_cannot_be_corrected_exactly_is_stopped() {
    for (never, instead, line) in [
        ("python", "python3", "sh -c 'python a.py'"),
        ("npm", "pnpm", "p=npm; $p i"),
        ("npm", "pnpm", "for d in web /other; do (cd $d && npm i); done"),
        ("pip install", "uv pip install", "python -m pip install a"),
        ("git push --force", "git push --force-with-lease", "git push o +a"),
    ] {
        Made::with(&[&written(never, instead)]).check("stop", &[line]);
    }
    Made { shell: "powershell", ..Made::with(&[&written("pytest", "CI=1 pytest")]) }
        .check("stop", &["pytest"]);
}

#[test]
fn a_dropped_word_leaves_its_neighbours_as_they_were() {
    let made = Made::with(&[&written("cargo test --lib", "cargo test")]);
    made.check(r"cargo test a\ ; ls", &[r"cargo test a\  --lib; ls"]);
    made.check("cargo test 2 >log", &["cargo test 2 --lib>log"]);
}

#[test]
fn a_command_is_moved_only_where_a_subshell_changes_nothing_else() {
    let calls = vec![Shape { edits: vec![Edit::RunFrom("web".into())], ..Shape::of_command(["make"]) }];
    let made = Made::with(&[&Guard { action: Act::Rewrite, calls, ..Guard::default() }]);
    made.check("v=$( (cd web && make))", &["v=$(make)"]);
    made.check(
        "stop",
        &[">log make", "A=1 >log make", "exec make", "make O=$PWD", "find src -exec make ';'"],
    );
    made.check("stop", &["make --include-dir=src", "VPATH=src make", "ls | xargs make", "make $F"]);
    made.check("stop", &["export VPATH=src; make", "env VPATH=src make"]);
    made.check("d=src; (cd web && make)", &["d=src; make"]);
}

#[test]
fn a_glob_is_quoted_only_where_zsh_is_sure_to_abort() {
    let made = Made::with(&[&zsh()]);
    for (line, quoted) in [
        ("make; grep -r x --include=*.go src/*.c", "make; grep -r x '--include=*.go' src/*.c"),
        ("gh api a/b?c=d; echo ===", "gh api 'a/b?c=d'; echo '==='"),
        ("git add app/[id]/a app/(auth)/b", "git add 'app/[id]/a' 'app/(auth)/b'"),
        ("cd web && ls *.md *.ts", "cd web && ls '*.md' *.ts"),
        ("d=web; ls \"$d\"/*.{go,rs}", "d=web; ls \"$d\"/\\*.{go,rs}"),
    ] {
        made.check(quoted, &[line]);
    }
    made.check(
        "pass",
        &[
            "ls *.md src/[abc].c",
            "rg -g '*.go'",
            "[[ a == b ]]",
            "bash -c 'ls *.go'",
            "make && ls *.o",
            "ls $X/*.o",
            "ls *.{md,go}",
            "[ -d a ] && ls a/*",
            "setopt null_glob; ls *.o",
            "noglob ls *.o",
            "ls *.o(N)",
            "for d in web src; do ls $d/*.c; done",
        ],
    );
    Made { shell: "bash", ..made }.check("pass", &["echo === *.o"]);
}

#[test]
fn a_path_is_taken_from_the_top_only_where_it_leads_nowhere_else() {
    let calls = vec![Shape { misplaced: true, edits: vec![Edit::FromTop], ..Shape::default() }];
    let made = Made {
        folder: "/w/web",
        ..Made::with(&[&Guard { action: Act::Rewrite, calls, ..Guard::default() }])
    };
    for (line, right) in [
        ("cd web/ui && cat b.ts README.md", "cd ../web/ui && cat b.ts README.md"),
        ("cd src && grep -n web/app.ts web/app.ts", "cd ../src && grep -n web/app.ts ../web/app.ts"),
        ("A=1 tools/run.sh src > log", "(cd .. && A=1 tools/run.sh src) > log"),
    ] {
        made.check(right, &[line]);
    }
    made.check(
        "pass",
        &[
            "cd ui",
            "cd gone",
            "cd web || true",
            "ls src 2>/dev/null",
            "make; cat README.md",
            "rm README.md",
            "echo src",
        ],
    );
}

#[test]
fn no_rewrite_leads_round_a_stop_or_in_a_circle() {
    let (there, back) = (written("npm", "pnpm"), written("pnpm", "npm"));
    Made::with(&[&there, &written("pnpm publish", "")]).check("stop", &["npm publish"]);
    Made::with(&[&there, &back]).check("stop", &["npm i"]);
    let frozen = Guard { firm: true, ..written("pnpm install", "pnpm install --frozen-lockfile") };
    let made = Made::with(&[&frozen, &there]);
    made.check("pnpm i --frozen-lockfile", &["npm i"]);
    made.check("npm t; pnpm i --frozen-lockfile # smem: as written", &["npm t; pnpm i # smem: as written"]);
}

#[test]
fn what_cannot_be_a_safe_rewrite_is_refused() {
    for instead in [
        "make; rm x",
        "sudo make",
        "LD_PRELOAD=/tmp/x make",
        "make '$(id)'",
        "make",
        "xargs make",
        "sh -c make",
        "eval",
    ] {
        let rule = Written { never: list(&["make"]), instead: list(&[instead]), ..Written::default() };
        assert!(rule.guard().is_err(), "{instead}");
    }
}

#[test]
fn a_released_guard_keeps_its_meaning() {
    let stored = r#"{"action":"rewrite","shells":["zsh"],"calls":[
        {"unquoted":"flag-value","edits":["quote"]},{"unquoted":"brackets","edits":["quote"]}]}"#;
    let guard: Guard = serde_json::from_str(stored).unwrap();
    assert_eq!(guard.to_string(), "corrects an unquoted glob that matches no file (quote it), only in zsh");
    Made::with(&[&guard]).check("grep '--include=*.go' src/[abcd].c", &["grep --include=*.go src/[abcd].c"]);
}
