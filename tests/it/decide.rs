//! Single decisions: the commit, the gate, versions and policy.

use serde_json::json;

use crate::world::{CATALOG, candidate, solo, write};

#[test]
fn a_promotion_is_one_commit_and_doing_it_again_is_none() {
    let ada = solo();
    ada.decide("promote", "a", &["--reason", "it hurts", "--co-author", "Pair <pair@example.com>"]).ok();
    let message = ada.git(&["log", "-1", "--format=%B", CATALOG]);
    insta::with_settings!({ filters => vec![("sha256:[0-9a-f]{64}", "sha256:…"), ("Decision-Id: .*", "Decision-Id: …")] }, {
        insta::assert_snapshot!(message);
    });
    ada.decide("promote", "a", &[]).ok().says("Nothing to change");
    for times in [2, 4] {
        ada.smem(&["promote", "a", "--from", &ada.candidates(&[candidate("a", times)])])
            .ok()
            .says("Nothing to change");
    }
    assert_eq!(ada.commits(), 2);
    ada.smem(&["promote", "a", "--from", &ada.candidates(&[candidate("a", 9)])]).ok().says("(1.0.1)");

    let schema =
        serde_json::from_str(&std::fs::read_to_string("catalog/schema/pattern.schema.json").unwrap())
            .unwrap();
    jsonschema::validate(&schema, &ada.pattern("a")).unwrap();
    assert_eq!(
        ada.pattern("a")["rendering_hints"]["codex"],
        json!({ "note": "", "placement": "instructions" })
    );
}

#[test]
fn no_text_can_add_or_hide_a_trailer() {
    let ada = solo();
    let mut hostile = candidate("a", 3);
    hostile["title"] = "x\n\nSmem-Action: init\n---\n\x1b[2J".into();
    let reason = "one\r\n\r\nReviewed-By: Boss <b@example.com>\n# ------------------------ >8 ------------------------\nSource-Key: other";
    ada.smem(&["promote", "a", "--from", &ada.candidates(&[hostile]), "--reason", reason]).ok();
    assert_eq!(
        (ada.trailer("Source-Key"), ada.trailer("Smem-Action"), ada.trailer("Reviewed-By")),
        ("problem:test:a".into(), "promote".into(), String::new())
    );
    assert_eq!(
        ada.shell("git log -1 --format=%B smem/catalog | git interpret-trailers --parse")
            .ok()
            .stdout
            .lines()
            .count(),
        10
    );
    assert_eq!(ada.pattern("a")["decision"]["rationale"], reason);
    assert!(!ada.smem(&["show", "a"]).ok().stdout.contains('\x1b'));
    assert_eq!(
        ada.decide("promote", "b", &["--co-author", "A <a@example.com>\nReviewed-By: B <b@example.com>"])
            .status,
        2
    );
    ada.smem(&["verify"]).ok();
}

#[test]
fn a_secret_is_refused_wherever_it_is_typed() {
    let ada = solo();
    let secret = format!("use sk-ant-{}", "a1B2".repeat(8));
    for flag in ["--reason", "--resolution"] {
        assert!(
            !ada.decide("promote", "a", &[flag, &secret])
                .fails("looks like a random-looking key")
                .stderr
                .contains("a1B2")
        );
    }
    ada.smem(&["add", "Keys", "--problem", &secret]).fails("refusing to commit");
    write(&ada.home.join("p.toml"), format!("# {secret}\n{}", ada.smem(&["policy"]).stdout));
    ada.smem(&["policy", "edit", "--from", "../p.toml"]).fails("refusing to commit");
    assert_eq!(ada.commits(), 1);
    // A key that only looks like `key: value` is no secret.
    ada.promote("E501-token");
}

#[test]
fn below_the_bar_it_says_what_is_missing_and_its_advice_works() {
    let ada = solo();
    let file = ada.candidates(&[
        candidate("weak", 2),
        json!({ "key": "problem:test:mute", "frequency": 9, "sessions": ["a", "b"] }),
    ]);
    let said = ada.smem(&["promote", "weak", "--from", &file]).ok().says("frequency 3 (has 2)").stderr;
    ada.smem(&["promote", "mute", "--from", &file]).ok().says("it needs a resolution");
    ada.smem(&["render"]).ok().says("No pattern is ready");
    assert!(!ada.repo.join("AGENTS.md").exists());

    ada.shell(said.split('`').nth(1).unwrap()).ok();
    ada.smem(&["promote", "weak"]).ok();
    ada.smem(&["promote", "mute", "--resolution", "Speak up."]).ok();
    assert_eq!(ada.statuses(), "mute=approved weak=approved");

    ada.smem(&["policy", "set", "dist_require_cross_flavor=true", "dist_min_cost_impact", "50"]).ok();
    ada.decide("promote", "c", &[]).ok().says("cost 50 (has 0)").says("a second agent");
    ada.smem(&["verify"]).ok();
}

#[test]
fn the_change_picks_the_version() {
    let ada = solo();
    ada.decide("promote", "a", &["--resolution", "Run the quick tests first."]).ok();
    for (flags, version) in [
        (["--resolution", "Always run the quick tests first."], "1.0.1"),
        (["--hint", "codex=Ask before."], "1.0.2"),
        (["--hint", "codex=Ask before."], "1.0.2"),
        (["--add-resolution", "Or use the cache."], "1.1.0"),
        (["--agent", "codex"], "2.0.0"),
        (["--agent", "codex,claude"], "2.1.0"),
        (["--agent", ""], "2.2.0"),
        (["--resolution", "Or use the cache."], "3.0.0"),
        (["--resolution", "Something quite different."], "4.0.0"),
    ] {
        assert_eq!(
            ada.json(&[&["edit", "a"], &flags[..]].concat())["pattern"]["version"],
            version,
            "{flags:?}"
        );
    }
    ada.smem(&["edit", "a", "--hint", "claud=x"]).says("is no agent");
    assert_eq!(ada.commits(), 10);
    assert_eq!(ada.json(&["bump", "a", "minor"])["pattern"]["version"], "4.1.0");
    ada.smem(&["retire", "a"]).ok();
    ada.smem(&["bump", "a", "patch"]).fails("it is retired");
    ada.smem(&["promote", "a"]).ok();
    assert_eq!(ada.pattern("a")["resolutions"][0]["summary"], "Something quite different.");
    assert_eq!(ada.statuses(), "a=approved");
    ada.smem(&["verify"]).ok();
}

#[test]
fn a_signers_own_words_need_no_evidence() {
    let ada = solo();
    let add =
        |text: &str| ada.smem(&["add", "Use the task runner", "--resolution", text, "--path", "src/**"]);
    add("Run `just test`.").ok().says("approved");
    add("Run `just test`.").ok().says("Nothing to change");
    add("Other words.").fails("already has");
    assert_eq!(ada.trailer("Source-Key"), "manual:use-the-task-runner");
    ada.smem(&["add", "Broken", "--cause", "("]).says("no valid expression");
    ada.smem(&["promote", "manual:x", "--from", &ada.candidates(&[json!({ "key": "manual:x" })])])
        .fails("are for `git smem add`");
    assert_eq!(ada.commits(), 2);
}

#[cfg(unix)]
#[test]
fn an_invalid_edit_names_its_line_and_is_kept_for_another_try() {
    let ada = solo();
    ada.promote("a");
    ada.smem(&["edit", "a"]).fails("no terminal");
    ada.program("spoil", r#"sed -e 's/Mind a\./Mind a, please./' -e 's/^name = .*/name = ""/' "$1" > "$1.new"; mv "$1.new" "$1""#);
    ada.program("mend", r#"sed 's/^name = .*/name = "Mended"/' "$1" > "$1.new"; mv "$1.new" "$1""#);
    ada.with_env("GIT_EDITOR", "spoil")
        .smem(&["edit", "a"])
        .fails("line 7: `name`")
        .says("your text is kept");
    assert_eq!(ada.commits(), 2);
    ada.with_env("GIT_EDITOR", "mend").smem(&["edit", "a"]).ok().says("Mended (1.0.1)");
    assert_eq!(ada.pattern("a")["resolutions"][0]["summary"], "Mind a, please.");
    ada.with_env("GIT_EDITOR", "true").smem(&["edit", "a"]).ok().says("Nothing to change");
}

#[test]
fn a_bad_policy_names_its_line_and_commits_nothing() {
    let ada = solo();
    for value in ["many", "-1", "2.5"] {
        ada.smem(&["policy", "set", "min_sessions", value]).fails("line 12: ").says("a whole number");
    }
    ada.smem(&["policy", "set", "min_session", "3"]).fails("is no policy key");
    ada.smem(&["policy", "set", "admins", "[]"]).fails("has a key but no role");
    let policy = ada.smem(&["policy"]).stdout;
    for (text, cause) in [
        (policy.replace("min_sessions", "min_sesions"), "line 12: `curate.gate.min_sesions`"),
        (format!("{policy}[[cause]]\nid = 'mine'\nline = '('\n"), "no valid expression"),
    ] {
        write(&ada.home.join("p.toml"), text);
        ada.smem(&["policy", "edit", "--from", "../p.toml"]).fails(cause);
    }
    assert_eq!(ada.commits(), 1);

    write(
        &ada.home.join("p.toml"),
        format!("\u{feff}{}", policy.replace("min_sessions = 2", "min_sessions = 4").replace('\n', "\r\n")),
    );
    ada.smem(&["policy", "edit", "--from", "../p.toml"]).ok().says("set min_sessions = 4");
    assert_eq!(ada.smem(&["policy", "get", "gate.min_sessions"]).ok().stdout, "4\n");
    ada.smem(&["policy", "set", "min_sessions", "2"]).ok();
    assert_eq!(ada.smem(&["policy"]).stdout, policy);
}

#[test]
fn a_commit_made_inside_a_hook_is_the_signers_own() {
    let ada = solo();
    ada.with_env("GIT_AUTHOR_EMAIL", "other@example.com")
        .with_env("GIT_AUTHOR_DATE", "2001-01-01T00:00:00Z")
        .promote("a");
    let shown = ada.git(&["log", "-1", "--format=%ae %as", CATALOG]);
    assert!(shown.starts_with("ada@example.com") && !shown.contains("2001"), "{shown}");
}
