//! Made-up sessions in, candidates out.

use smem_base::Agent;
use smem_ledger::RuleFile;
use smem_sessions::{Analyser as _, CallId, Detail, Digest, Hunk, Kind, Outcome, Sandbox, Step, Summary};

use super::*;

fn ran(command: &str, exit: i32, output: &str) -> Step {
    let tests = smem_sessions::test_counts::of(command, output);
    let output = smem_shell::excerpt::of_shell(command, output, Some(exit != 0)).0;
    let outcome = if exit == 0 { Outcome::Ok } else { Outcome::Failed };
    Step {
        input: command.to_owned(),
        outcome,
        exit: Some(exit).filter(|exit| *exit != 0),
        output,
        tests,
        ..Step::default()
    }
}

fn ok(command: &str) -> Step {
    ran(command, 0, "")
}

fn edit(path: &str, removed: &str, added: &str) -> Step {
    let hunks = vec![Hunk { removed: removed.to_owned(), added: added.to_owned(), ..Hunk::default() }];
    Step { kind: Kind::Edit, tool: "Edit".to_owned(), input: path.to_owned(), hunks, ..Step::default() }
}

fn session(id: &str, steps: &[Step]) -> Digest {
    let number = |(at, step): (usize, &Step)| Step {
        call: CallId::of(&[id, &at.to_string()]),
        tokens: 100 * at as u64,
        ..step.clone()
    };
    let mut summary = Summary { id: id.to_owned(), started: 1, ..Summary::default() };
    summary.project.origin.cwd = Some("/w".to_owned());
    Digest {
        summary,
        detail: Detail { steps: steps.iter().enumerate().map(number).collect(), ..Detail::default() },
        ..Digest::default()
    }
}

fn rank(digests: &[Digest], built_in: bool, options: Options) -> Vec<Candidate> {
    let (detector, mut evidence) = (Detector::new(RuleFile::default(), built_in), Transcripts::default());
    digests
        .iter()
        .for_each(|digest| evidence.add(digest.summary.clone(), &detector.analyse(digest, None)).unwrap());
    detector.rank(evidence, options).candidates
}

fn twice(steps: &[Step], built_in: bool) -> Vec<Candidate> {
    rank(&[session("a", steps), session("b", steps)], built_in, Options::default())
}

fn keys(candidates: &[Candidate]) -> Vec<&str> {
    candidates.iter().map(|candidate| candidate.key.as_str()).collect()
}

#[test]
fn each_kind_of_fix_is_told_apart_with_no_rule() {
    let fault =
        |command: &str| ran(command, 1, "error: the widget registry is unavailable\nmake: *** [all] Error 1");
    let escaped = Step { sandbox: Sandbox::Escaped, ..ok("make all") };
    for (steps, kind, summary) in [
        (
            vec![fault("make all"), ok("ls"), ok("make all --offline | tail")],
            "command",
            "Run `make all --offline`, not `make all`.",
        ),
        (vec![fault("make all --fast"), ok("make all")], "command", "Run `make all`, not `make all --fast`."),
        (vec![fault("make all"), ok("uv run make all")], "command", "Run `uv run make all`, not `make all`."),
        (
            vec![fault("make all"), ok("git status"), ok("./start-registry"), ok("make all")],
            "prepare",
            "Run `./start-registry` before `make all`.",
        ),
        (
            vec![fault("make all"), ok("export REGISTRY=local; make all")],
            "env",
            "Run `REGISTRY=local make all`, not `make all`.",
        ),
        (
            vec![fault("make all"), ok("cd /w/api && make all")],
            "directory",
            "Run `make all` from the `api` directory.",
        ),
        (
            vec![fault("make all"), escaped],
            "sandbox",
            "Run `make all` outside the sandbox, with escalated permissions.",
        ),
        (vec![fault("npm test"), ok("pnpm test")], "tool", "Run `pnpm test`, not `npm test`."),
    ] {
        let found = twice(&steps, false);
        let fix = found
            .first()
            .and_then(|candidate| candidate.fix.as_ref())
            .unwrap_or_else(|| panic!("nothing for {summary}"));
        assert_eq!((found.len(), &*fix.kind, &*fix.summary, fix.verified_sessions), (1, kind, summary, 2));
    }
}

#[test]
fn a_hooks_finding_is_the_cause_and_its_progress_lines_are_not() {
    let output = "[SKIPPED] Skipped because of errors from tasks.\nci/Dockerfile.web:3 DL3008 Pin versions in apt get install";
    let commit = "git add . && git commit -m x";
    let found = each_of(3, &[ran(commit, 1, output), edit("ci/Dockerfile.web", "a", "b"), ok(commit)]);
    assert_eq!(keys(&found.candidates), ["problem:lint:DL3008"]);
    assert!(summaries(&found)[0].starts_with("Avoid what the lint rule `DL3008` reports"));
}

#[test]
fn an_attempt_that_could_not_have_shown_a_failure_verifies_nothing() {
    for attempt in ["/opt/bin/tool up || echo no", "/opt/bin/tool up 2>/dev/null | head"] {
        let found = twice(&[ran("tool up", 127, "zsh: command not found: tool"), ok(attempt)], true);
        assert_eq!(found[0].fix.as_ref().unwrap().verified_sessions, 0, "{attempt}");
    }
}

fn fix_of(steps: &[Step]) -> Option<(String, u64)> {
    twice(steps, true).into_iter().next()?.fix.map(|fix| (fix.summary, fix.verified_sessions))
}

#[test]
fn looks_stashes_and_runs_that_skip_the_work_are_no_fix() {
    let fault = |command: &str| ran(command, 1, "error: the widget registry is unavailable");
    let started =
        [fault("make test"), ok("docker compose up -d db"), ok("ls"), ok("make seed"), ok("make test")];
    assert_eq!(
        fix_of(&started).unwrap().0,
        "Run `docker compose up -d db`, then `make seed` before `make test`."
    );
    for steps in [
        [fault("make test"), ok("git stash"), ok("make test")],
        [fault("./deploy"), ok("ls"), ok("./deploy --dry-run")],
        [fault("git commit -m x"), ok("ls"), ok("git commit -n -m x")],
        [fault("pytest"), ok("ls"), ok("pytest --ignore=slow")],
    ] {
        assert_eq!(fix_of(&steps), None, "{steps:?}");
    }
}

#[test]
fn a_fix_counts_only_the_sessions_that_did_as_it_says() {
    let any = ran("eslint .", 1, "  3:1  error  Unexpected any  @typescript-eslint/no-explicit-any");
    for (steps, start, sessions) in [
        (
            vec![ran("cargo fmt --check", 1, "Diff in /w/a.rs:1:"), ok("make fmt"), ok("cargo fmt --check")],
            "Run `make fmt` before `cargo fmt`",
            3,
        ),
        (
            vec![ran("npm run lint", 1, "Missing script: \"lint\""), ok("npm run build")],
            "Do not run `npm run lint`, which is refused here: Missing script",
            0,
        ),
        (
            vec![ran("rg todo src", 127, "zsh: command not found: rg"), ok("grep -rn todo src")],
            "`rg` cannot be started here",
            0,
        ),
        (
            vec![
                ran("sed -i s/a/b/ f", 1, "sed: 1: \"f\": invalid command code f"),
                ok("sed -i '' s/a/b/ f"),
            ],
            "macOS `sed`",
            3,
        ),
        (
            vec![any, edit("a.ts", "x: any", "x: any // eslint-disable-line"), ok("eslint .")],
            "Do not write `any`",
            0,
        ),
    ] {
        let found = rank(&["a", "b", "c"].map(|id| session(id, &steps)), true, Options::default());
        let Fix { summary, verified_sessions: verified, .. } = found[0].fix.clone().unwrap();
        assert!(summary.starts_with(start) && verified == sessions, "{summary} {verified}");
    }
}

#[test]
fn one_line_from_two_scripts_with_two_fixes_is_two_lessons() {
    let fault = |command: &str| ran(command, 1, "error: the configuration file could not be loaded");
    let steps = |name: &str| {
        let e2e = format!("./e2e.sh {name}");
        session(
            name,
            &[fault(&e2e), ok(&format!("TENANT=dev {e2e}")), fault("./seed.sh"), ok("cd db && ../seed.sh")],
        )
    };
    let found = rank(&["cart", "users"].map(steps), true, Options::default());
    let mut fixes: Vec<_> = found.iter().map(|candidate| &*candidate.fix.as_ref().unwrap().summary).collect();
    fixes.sort_unstable();
    assert_eq!(
        fixes,
        ["Run `../seed.sh` from the `db` directory.", "Run `TENANT=dev ./e2e.sh`, not `./e2e.sh`.",]
    );
}

#[test]
fn the_fix_is_the_change_that_sessions_share() {
    let fault = ran("tool build", 1, "error: the widget registry is unavailable");
    let sessions = [
        session("a", &[fault.clone(), ok("tool build --offline --jobs=2")]),
        session("b", &[fault, ok("LOG=1 tool build --offline")]),
    ];
    assert_eq!(
        rank(&sessions, true, Options::default())[0].fix.as_ref().unwrap().summary,
        "Run `tool build --offline`, not `tool build`."
    );
}

#[test]
fn the_next_command_a_retry_and_another_job_are_no_fix() {
    let fault = || ran("go test ./...", 1, "error: the widget registry is unavailable");
    let other_job = ok("GOOS=plan9 go test -c ./one");
    for steps in [
        vec![fault(), ok("make lint")],
        vec![fault(), ok("go test ./...")],
        vec![fault(), other_job],
        vec![fault(), ran("go test -x ./...", 1, "a.go:1:1: undefined: x")],
    ] {
        assert_eq!(keys(&twice(&steps, true)), [""; 0], "{steps:?}");
    }
    let advised = &twice(&[ran("ls *.x", 1, "zsh:1: no matches found: *.x"), ok("make test")], true)[0];
    let fix = advised.fix.as_ref().unwrap();
    assert_eq!((&*fix.kind, fix.verified_sessions, &*fix.wording), ("advice", 0, "rule"));
}

#[test]
fn failures_that_the_status_hides_are_found() {
    let lint = "a.go:3:1: value is not checked (errcheck)";
    let unknown = Step { outcome: Outcome::Unknown, ..ran("make lint;", 0, lint) };
    for step in [
        ran("make lint 2>&1 | tail -5", 0, lint),
        ran("make lint; echo done", 0, lint),
        ran("make lint > out; cat out", 0, lint),
        unknown,
    ] {
        assert_eq!(keys(&each_of(3, &[step]).candidates), ["problem:lint:errcheck"]);
    }
}

#[test]
fn text_that_only_looks_like_a_failure_is_none() {
    let (lint, glob) = ("a.go:3:1: value is not checked (errcheck)", "zsh:1: no matches found: *.x");
    let stopped = |outcome| Step { outcome, ..ran("ls *.x", 1, glob) };
    for step in [
        ran("cat notes.txt | head", 0, &format!("{lint}\n{glob}")),
        ran("grep -r errcheck logs; grep -r nothing .", 1, lint),
        ran("cat build.log && make", 0, "Error: listen EADDRINUSE"),
        ran("make fmt; git diff", 0, &format!("@@ -1 +1 @@\n {lint}")),
        ran("go test ./... | tail", 0, "listen tcp: address already in use\nPASS\nok  \tpkg"),
        ran("git smem detect | tail", 1, lint),
        ran("rg nothing", 1, ""),
        ran("./tool --bogus", 2, "unknown flag: --bogus"),
        ran("go test", 1, "--- FAIL: TestA\n    a_test.go:9: error: the answer is missing\nFAIL"),
        stopped(Outcome::Refused),
        stopped(Outcome::Cancelled),
    ] {
        assert_eq!(
            keys(&twice(&[step.clone(), edit("a.go", "a", "b"), ok(&step.input)], true)),
            [""; 0],
            "{step:?}"
        );
    }
}

#[test]
fn one_cause_in_many_words_is_one_and_one_message_about_many_programs_is_many() {
    let missing = |program: &str, line: &str| ran(&format!("{program} x"), 127, line);
    let sessions = [
        session("a", &[missing("rg", "zsh:1: command not found: rg"), missing("jq", "sh: 1: jq: not found")]),
        session(
            "b",
            &[
                missing("rg", "bash: line 1: rg: command not found"),
                missing("jq", "zsh: command not found: jq"),
            ],
        ),
    ];
    assert_eq!(
        keys(&rank(&sessions, true, Options::default())),
        ["problem:missing:rg", "problem:missing:jq"]
    );
}

#[test]
fn every_candidates_matcher_recognises_its_own_examples_and_no_others() {
    let steps = [
        ran("gh pr diff 1 --stat", 1, "unknown flag: --stat"),
        ran("git show --stat", 1, "unknown flag: --stat"),
        ran("lint", 1, "a.go:3:1: x (errcheck)\na.go:4:1: y (wrapcheck)"),
        ran("./run", 1, "fatal: profile 'a' in /home/kim/x is invalid"),
        ok("./run --fresh"),
    ];
    let found = rank(&["a", "b", "c"].map(|id| session(id, &steps)), true, Options::default());
    assert_eq!(found.len(), 5);
    let holds = |source: &String, text: &str| regex::Regex::new(source).unwrap().is_match(text);
    for (owner, other) in found.iter().flat_map(|owner| found.iter().map(move |other| (owner, other))) {
        let (matcher, example) = (&owner.matcher, &other.examples[0]);
        let matches = matcher.cause.iter().any(|source| holds(source, &example.cause))
            && matcher.command.iter().all(|source| holds(source, &example.command));
        assert_eq!(matches, owner.key == other.key, "{} on {}", owner.key, other.key);
    }
}

#[test]
fn subagents_count_with_their_parent_and_copied_calls_once() {
    let glob = ran("ls *.x", 1, "zsh:1: no matches found: *.x");
    let (parent, mut fork, mut child) = (
        session("a", std::slice::from_ref(&glob)),
        session("a", &[glob.clone(), glob.clone()]),
        session("c", &[glob]),
    );
    (fork.summary.id, fork.summary.parent, child.summary.parent) =
        ("b".to_owned(), Some("a".to_owned()), Some("b".to_owned()));
    let found = rank(&[child, fork, parent], true, Options { min_sessions: 1, ..Options::default() });
    assert_eq!((found[0].frequency, &found[0].sessions[..]), (3, &["claude:a".to_owned()][..]));
}

#[test]
fn smoke_tests_and_automatic_sessions_are_no_evidence() {
    let steps = [ran("ls *.x", 1, "zsh:1: no matches found: *.x")];
    let (mut smoke, mut guardian) = (session("b", &steps), session("c", &steps));
    (smoke.detail.first_prompt, guardian.summary.automatic) = ("Say hello and list files.".to_owned(), true);
    assert_eq!(keys(&rank(&[session("a", &steps), smoke, guardian], true, Options::default())), [""; 0]);
}

#[test]
fn among_equals_the_cross_flavor_one_comes_first() {
    let missing = |program: &str| [ran(program, 127, &format!("zsh: command not found: {program}"))];
    let mut sessions = [
        session("a", &missing("aa")),
        session("b", &missing("aa")),
        session("c", &missing("zz")),
        session("d", &missing("zz")),
    ];
    sessions[3].summary.flavor = Agent::Codex;
    assert_eq!(
        keys(&rank(&sessions, true, Options::default())),
        ["problem:missing:zz", "problem:missing:aa"]
    );
}

#[test]
fn whole_session_signals_come_last_and_only_on_request() {
    let glob = || ran("./find *.x", 1, "zsh:1: no matches found: *.x");
    let mut sessions: Vec<_> =
        (0..8).map(|number| session(&number.to_string(), &[ok("a"), ok("b"), ran("rg x", 1, "")])).collect();
    sessions.extend([
        session("storm", &[glob(), glob(), glob()]),
        session("mended", &[glob(), ok("./find '*.x'"), ok("b")]),
        session("slight", &[ok("a")]),
    ]);
    sessions[0].summary.tokens = 9000;
    assert_eq!(rank(&sessions, true, Options::default()).len(), 1);
    let found = rank(&sessions, true, Options { signals: true, ..Options::default() });
    let mut signals: Vec<_> =
        found[1..].iter().map(|candidate| (&*candidate.key, candidate.frequency)).collect();
    signals.sort_unstable();
    let expected = [
        ("problem:abandoned:outcome", 1),
        ("problem:budget_overrun:tokens", 1),
        ("problem:repeated_errors:errors", 1),
        ("problem:retry_storm:./find", 1),
        ("success:clean_pass:outcome", 8),
        ("success:recovery:outcome", 1),
    ];
    assert_eq!((found[0].actionable, signals), (true, expected.to_vec()));
}

fn each_of(count: usize, steps: &[Step]) -> Ranking {
    let (detector, mut evidence) = (Detector::new(RuleFile::default(), false), Transcripts::default());
    for digest in (0..count).map(|number| session(&number.to_string(), steps)) {
        evidence.add(digest.summary.clone(), &detector.analyse(&digest, None)).unwrap();
    }
    detector.rank(evidence, Options::default())
}

fn summaries(ranking: &Ranking) -> Vec<&str> {
    ranking.candidates.iter().map(|one| one.fix.as_ref().map_or("", |fix| &fix.summary)).collect()
}

#[test]
fn a_wrapper_that_refuses_a_command_is_dropped_and_no_other_is_blamed() {
    let steps = [
        ok("thin git status"),
        ran("thin zig build test", 2, "error: unrecognized subcommand 'zig'"),
        ok("zig build test"),
    ];
    let found = each_of(3, &steps);
    assert_eq!(keys(&found.candidates), ["problem:usage:thin zig"]);
    assert_eq!(summaries(&found), ["Run `zig build`, not `thin zig build`."]);
}

#[test]
fn what_destroys_work_is_never_a_fix() {
    let fault = ran("make all", 1, "error: the widget registry is unavailable");
    for harm in ["rm -rf build", "git reset --hard", "git clean -fd"] {
        let found = each_of(3, &[fault.clone(), ok(harm), ok("make all")]);
        let words: Vec<_> = harm.split(' ').take(2).collect();
        assert!(summaries(&found).iter().all(|fix| !fix.contains(&words.join(" "))), "{harm}");
    }
}

#[test]
fn a_failure_that_recurs_with_no_lesson_is_listed_as_unexplained() {
    let steps = [ok("make sync"), ran("make sync", 1, "error: the mirror closed the connection")];
    let found = each_of(3, &steps);
    assert_eq!((found.candidates.len(), found.unexplained.len()), (0, 1));
    assert!(found.unexplained[0].title.ends_with("the mirror closed the connection"));
}

#[test]
fn a_launcher_that_passed_in_another_folder_is_given_with_it() {
    let steps = [ran("tsc", 127, "zsh: command not found: tsc"), ok("cd web && npx tsc")];
    assert_eq!(summaries(&each_of(2, &steps)), ["Run `npx tsc` from the `web` directory, not `tsc`."]);
}

#[test]
fn a_line_that_another_filter_hides_is_not_cured() {
    let output =
        "error: the lifetime is declared twice\nerror: could not compile `app` due to 2 previous errors";
    let steps = [ran("make 2>&1 | grep error", 0, output), ran("make 2>&1 | grep main.c", 0, "")];
    let found = each_of(3, &steps);
    assert!(found.candidates.iter().all(|one| one.fix.is_none()), "{:?}", summaries(&found));
}

#[test]
fn a_search_that_the_shell_aborted_failed_whatever_its_status() {
    let aborted = ran("grep -rl Row --include=*.cs", 0, "(eval):1: no matches found: --include=*.cs");
    assert_eq!(keys(&twice(&[aborted], true)), ["problem:shell:zsh-unquoted-glob"]);
}

#[test]
fn a_cause_is_found_by_contrast_in_any_language() {
    let steps = [
        ran("./bauen", 1, "Lese Quellen\nDie Vorlagen sind veraltet\nEnde"),
        ok("./erzeuge-vorlagen"),
        ran("./bauen", 0, "Lese Quellen\nFertig"),
    ];
    let found = each_of(2, &steps);
    assert_eq!(summaries(&found), ["Run `./erzeuge-vorlagen` before `./bauen`."]);
    assert_eq!(found.candidates[0].examples[0].cause, "Die Vorlagen sind veraltet");
}

#[test]
fn what_only_a_reader_could_tell_is_no_lesson() {
    let fault = |command: &str| ran(command, 1, "error: every change needs a line for users");
    for steps in [
        vec![fault("./check"), edit("NEWS.md", "a", "b"), ok("./check")],
        vec![fault("./check"), ok("./other-check")],
        vec![fault("./check a b"), ok("./check a")],
        vec![ok("./check --watch"), fault("./check --watch"), ok("./check")],
        vec![fault("./check"), ok("./check"), fault("./check"), ok("make"), ok("./check")],
        vec![ran("rg x src/a.rs b", 2, "rg: src/a.rs: No such file or directory"), ok("rg x b")],
        vec![ran("for f in a; echo $f; end", 1, "(eval):1: parse error near `end'")],
    ] {
        assert_eq!(summaries(&each_of(4, &steps)), [""; 0], "{steps:?}");
    }
}

#[test]
fn a_shell_in_the_wrong_folder_is_one_lesson_whatever_is_printed() {
    let in_web = |step: Step| Step { dir: Some("/w/web".to_owned()), ..step };
    let steps: Vec<_> = [
        ("bun run check", "error: Script not found \"check\""),
        ("git add api/a.go", "fatal: pathspec 'api/a.go' did not match any files"),
        ("go vet ./api", "go: cannot find main module"),
    ]
    .into_iter()
    .flat_map(|(command, error)| [in_web(ran(command, 1, error)), in_web(ok(&format!("cd /w && {command}")))])
    .collect();
    let found = twice(&steps, true);
    assert_eq!((keys(&found), found[0].frequency), (vec!["problem:directory:relative-cd"], 6));
}

#[test]
fn a_fix_is_cut_from_real_lines_and_keeps_no_value_of_one_session() {
    let steps = |token: &str| {
        let command = format!("conda run -n shop python -m pytest tests/{token}.py");
        let fault = ran(&command, 1, "error: the widget registry is unavailable");
        session(token, &[fault, ok(&format!("REGISTRY={token} {command}"))])
    };
    let found = rank(&["anna", "berta"].map(steps), true, Options::default());
    let summary = &found[0].fix.as_ref().unwrap().summary;
    let line = "conda run -n … python -m pytest";
    assert_eq!(*summary, format!("Run `REGISTRY=… {line}`, not `{line}`."));
}
