//! Guards on made-up calls.

use proptest::prelude::*;
use smem_shell::Script;

use super::tool::Tool;
use super::*;

fn written(never: &str, instead: &str) -> Guard {
    let instead = Vec::from_iter((!instead.is_empty()).then(|| instead.to_owned()));
    Written { never: vec![never.to_owned()], instead, ..Written::default() }.guard().unwrap().unwrap()
}

fn shell(line: &str) -> Tool {
    Tool::Shell { command: line.to_owned() }
}

fn ruling(guards: &[&Guard], tool: &Tool) -> Ruling {
    let branch = || Some("main".to_owned());
    rule_on(guards, &Call::new(tool, "/w", "/w/src", &branch), &Machine::of_session("/Users/ada", None))
}

fn stops(guard: &Guard, tool: &Tool) -> bool {
    !ruling(&[guard], tool).stops.is_empty()
}

fn zsh() -> Guard {
    let shape =
        |kind: &Expansion| Shape { unquoted: Some(*kind), edits: vec![Edit::Quote], ..Shape::default() };
    let calls = Expansion::ALL.iter().map(shape).collect();
    Guard { action: Act::Rewrite, calls, shells: vec!["zsh".to_owned()], ..Guard::default() }
}

#[test]
fn a_guard_sees_the_programs_that_run_and_never_into_text() {
    let npm = written("npm", "");
    for line in
        ["npm ci", "cd a && CI=1 timeout 9 npm t | tail", "x=$(npm bin)", "bash -c 'npm t'", "/usr/bin/npm t"]
    {
        assert!(stops(&npm, &shell(line)), "{line}");
    }
    for line in [
        "pnpm i",
        "echo npm",
        "git commit -m 'drop npm; npm i'",
        "cat <<E\nnpm i\nE",
        "npm i 'unclosed",
        "# npm i",
    ] {
        assert!(!stops(&npm, &shell(line)), "{line}");
    }
}

#[test]
fn a_push_to_a_branch_is_known_in_each_spelling() {
    let main = written("git push main", "");
    for line in [
        "git push origin main",
        "git push",
        "git push -u origin HEAD",
        "git -C a push up x:refs/heads/main",
        "git push o +main",
    ] {
        assert!(stops(&main, &shell(line)), "{line}");
    }
    for line in [
        "git push origin fix/main",
        "git push o main:fix",
        "git pull origin main",
        "git switch -c x && git push",
        "git push --tags",
    ] {
        assert!(!stops(&main, &shell(line)), "{line}");
    }
}

#[test]
fn edits_skills_and_tools_are_known_whichever_agent_names_them() {
    let list = |word: &str| vec![word.to_owned()];
    let rule = Written {
        never_edit: list("gen/"),
        never_skill: list("ship"),
        never_tool: list("db/drop_table"),
        ..Written::default()
    };
    let (guard, edit) = (rule.guard().unwrap().unwrap(), |path: &str| Tool::Edit { paths: list(path) });
    let other = |name: &str| Tool::Other { name: name.to_owned() };
    let names =
        ["mcp__db__drop_table", "mcp_db_drop_table", "db-drop_table", "db_drop_table", "MCP:drop_table"];
    let calls = [
        edit("/w/gen/a.rs"),
        edit("../x/../gen/b/c"),
        edit("gen/d"),
        shell("sed -i s/a/b/ ../gen/a b"),
        shell("cd .. && cat > gen/a <<EOF\nb\nEOF"),
        shell("echo b | tee -a ../gen/a"),
        Tool::Skill { name: "ship".into() },
    ];
    assert!(names.map(other).iter().chain(&calls).all(|tool| stops(&guard, tool)));
    for tool in [
        edit("/w/general/a"),
        edit("/other/gen/a"),
        shell("sed -n 1p ../gen/a"),
        shell("cat ../gen/a > b"),
        shell("protoc a.proto > ../gen/a"),
        other("mcp__db__list"),
        other("drop_table"),
    ] {
        assert!(!stops(&guard, &tool), "{tool:?}");
    }
}

#[test]
fn each_kind_of_edit_corrects_a_line_and_leaves_the_right_form_alone() {
    for (never, instead, line, corrected) in [
        ("python", "python3", "TZ=UTC python a.py | python -", "TZ=UTC python3 a.py | python3 -"),
        ("thin zig", "zig", "cd a &&  thin  zig build", "cd a &&  zig build"),
        ("cargo test --lib", "cargo test", "cargo test --lib parse 2>&1", "cargo test parse 2>&1"),
        ("pytest", "uv run pytest", "timeout 9 pytest -q", "timeout 9 uv run pytest -q"),
        ("go test", "go test -tags=it", "go test ./...", "go test -tags=it ./..."),
        ("make e2e", "CI=true make e2e", "make lint && make e2e", "make lint && CI=true make e2e"),
    ] {
        let guard = written(never, instead);
        assert_eq!(guard.try_on(line).as_deref(), Some(corrected));
        assert_eq!(ruling(&[&guard], &shell(corrected)), Ruling::default(), "{corrected}");
    }
    assert!(stops(&written("python", "python3"), &shell("sh -c 'python a.py'")), "quoted text is not edited");
}

#[test]
fn zshs_patterns_are_quoted_only_where_they_are_meant_for_the_program() {
    let line =
        "grep -r x --include=*.go src/*.md; gh api a/b?c=d; echo ===; git add app/[id]/a; find . -name *.c";
    let quoted = "grep -r x '--include=*.go' src/*.md; gh api 'a/b?c=d'; echo '==='; git add 'app/[id]/a'; find . -name '*.c'";
    assert_eq!(zsh().try_on(line).as_deref(), Some(quoted));
    for line in [
        "ls *.md a[0-9] b?.c",
        "rg -g '*.go'",
        "[[ a == b ]]",
        "grep --include=$X* a",
        "bash -c 'grep --include=*.c a'",
    ] {
        assert_eq!(zsh().try_on(line), None, "{line}");
    }
    let tool = shell("echo ===");
    assert_eq!(
        zsh().judge(&Call::new(&tool, "", "", &|| None), &Machine::of_session("/home/ada", None)),
        None
    );
}

#[test]
fn no_rewrite_leads_round_a_stop_or_in_a_circle() {
    let (there, back, never) = (written("npm", "pnpm"), written("pnpm", "npm"), written("pnpm publish", ""));
    assert_eq!(ruling(&[&there, &never], &shell("npm publish")).stops, [1]);
    assert_eq!(ruling(&[&there, &back], &shell("npm i")).rewrites, [0, 1]);
}

#[test]
fn what_cannot_be_a_safe_rewrite_is_refused() {
    for (never, instead) in [
        ("make", "make; rm x"),
        ("make", "sudo make"),
        ("make", "LD_PRELOAD=/tmp/x make"),
        ("make", "make '$(id)'"),
        ("make", "make"),
        ("a | b", "a"),
    ] {
        let rule = Written {
            never: vec![never.to_owned()],
            instead: vec![instead.to_owned()],
            ..Written::default()
        };
        assert!(rule.guard().is_err(), "{instead}");
    }
    assert!(
        serde_json::from_str::<Guard>(r#"{"action":"stop","calls":[{"command":["a"],"when":"later"}]}"#)
            .is_err()
    );
}

fn line() -> impl Strategy<Value = String> {
    const WORDS: &[&str] =
        &["run", "-x", "--lib", "a.c", "'tool -x; y'", "\"$(tool -x)\"", "--in=*.c", "2>&1", "é", "\\\n"];
    const STARTS: &[&str] = &["tool", "A=1 tool", "timeout 5 tool", "other", "sh -c 'tool -x'", "echo tool"];
    const JOINTS: &[&str] = &[" && ", "; ", " | ", "\n", " || "];
    let pick = |list: &'static [&str]| prop::sample::select(list);
    let command = (pick(STARTS), prop::collection::vec(pick(WORDS), 0..4), pick(JOINTS));
    prop::collection::vec(command, 1..4).prop_map(|commands| {
        commands
            .iter()
            .map(|(start, words, joint)| format!("{start} {}{joint}", words.join(" ")))
            .collect::<String>()
            + "true"
    })
}

/// The words of each command, without those that `is_named` picks.
fn others(line: &str, is_named: impl Fn(&str) -> bool) -> Vec<Vec<String>> {
    let script = Script::parse(line);
    let words = |run: &smem_shell::Invocation| {
        let all = run.env.iter().map(|word| &**word).chain(&run.launcher).chain(&run.words);
        all.map(|word| word.text.clone()).filter(|word| !is_named(word) && !word.starts_with("$(")).collect()
    };
    script.all().map(words).collect()
}

proptest! {
    #![proptest_config(smem_testing::seeded(400))]

    #[test]
    fn a_rewrite_changes_only_the_words_that_it_names_and_parses(line in line(), which in 0..6usize) {
        let (guard, named): (_, &[&str]) = match which {
            0 => (written("tool", "tool2"), &["tool", "tool2"]),
            1 => (written("tool -x", "tool"), &["-x"]),
            2 => (written("tool", "tool --new"), &["--new"]),
            3 => (written("tool", "B=2 tool"), &["B=2"]),
            4 => (written("tool", "npx tool"), &["npx"]),
            _ => (zsh(), &[]),
        };
        if let Some(corrected) = guard.try_on(&line) {
            prop_assert!(Script::parse(&corrected).is_parsed && corrected != line);
            let is_named = |word: &str| named.contains(&word);
            prop_assert_eq!(others(&corrected, is_named), others(&line, is_named));
        }
    }

    #[test]
    fn no_text_adds_a_command_through_a_rewrite(line in line(), text in r#"(x|sh|eval|-c|[ ;&|$()`'"<>\n#*=\\]){1,5}"#, which in 0..5usize) {
        let edit = match which {
            0 => Edit::Swap { from: "tool".to_owned(), to: text },
            1 => Edit::Add(text),
            2 => Edit::Set { name: "B".to_owned(), value: text },
            3 => Edit::Set { name: text, value: "1".to_owned() },
            _ => Edit::Launcher(text.split(' ').map(str::to_owned).collect()),
        };
        let calls = vec![Shape { edits: vec![edit], ..Shape::of_command(["tool"]) }];
        if let Some(corrected) = (Guard { action: Act::Rewrite, calls, ..Guard::default() }).try_on(&line) {
            let signs = |text: &str| text.matches(|c| ";&|$()`'\"<>\n#*\\".contains(c)).collect::<String>();
            prop_assert_eq!(signs(&corrected), signs(&line));
            let programs = |text: &str| Vec::from_iter(Script::parse(text).invocations.iter().map(|run| run.program().to_owned()));
            prop_assert_eq!(programs(&corrected).len(), programs(&line).len());
            prop_assert!(programs(&corrected).iter().all(|program| program != "eval"));
        }
    }
}
