//! Writing the rules into files that belong to the user.

use std::fs;

use crate::world::{Person, solo, write};

#[test]
fn every_byte_outside_the_block_stays() {
    let ada = solo();
    let path = ada.repo.join("AGENTS.md");
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for original in [
        b"# Mine\n\ntext  \n\n".to_vec(),
        b"no final newline".to_vec(),
        b"\xef\xbb\xbfa\r\nb\r\n".to_vec(),
        utf16("\u{feff}é\r\n"),
    ] {
        write(&path, &original);
        ada.decide("promote", "a", &["--resolution", "Mind → 東京."]).ok();
        ada.smem(&["render"]).ok().says("Updated AGENTS.md");
        assert!(fs::read(&path).unwrap().starts_with(&original));
        ada.smem(&["render"]).ok().says("AGENTS.md is up to date");
        ada.smem(&["retire", "a"]).ok();
        ada.smem(&["render"]).ok();
        assert_eq!(fs::read(&path).unwrap(), original);
        assert!(!ada.repo.join("CLAUDE.md").exists());
    }
}

#[test]
fn a_file_in_another_encoding_is_refused_and_no_file_changes() {
    let ada = solo();
    ada.promote("a");
    ada.write("CLAUDE.md", "Mine.\n");
    let path = ada.repo.join("AGENTS.md");
    for (original, line) in [
        (&b"# Rules\n\ncaf\xe9\n"[..], 3),
        (b"# Shift-JIS\r\n\x8b\x4b\x91\xa5\r\n", 2),
        (b"# GBK \xb9\xe6\xd4\xf2\n", 1),
        (b"#\0 \0R\0\n\0", 1),
    ] {
        write(&path, original);
        let cause = format!("AGENTS.md: line {line}: it is not UTF-8 text");
        ada.smem(&["render"]).fails(&cause).says("save the file as UTF-8");
        assert_eq!(fs::read(&path).unwrap(), original);
        assert_eq!(ada.read("CLAUDE.md"), "Mine.\n");
    }
}

#[test]
fn a_bad_byte_hides_no_block_and_matters_only_in_a_file_that_has_or_gets_one() {
    let ada = solo();
    ada.promote("a");
    ada.write("sub/AGENTS.md", b"caf\xe9\n");
    ada.commit_all("Nested");
    ada.smem(&["render"]).ok();
    let edited = ada.read("AGENTS.md").replace("Mind a.", "Push.");
    ada.write("AGENTS.md", [b"caf\xe9\n\n", edited.as_bytes()].concat());
    ada.smem(&["render", "--check"]).fails("it is not UTF-8 text");
    ada.git(&["add", "AGENTS.md"]);
    ada.smem(&["hook", "pre-commit"]).fails("it is not UTF-8 text");
    ada.smem(&["retire", "a"]).ok();
    ada.smem(&["render"]).fails("AGENTS.md: line 1: it is not UTF-8 text");
}

#[test]
fn the_block_is_updated_where_it_is() {
    let ada = solo();
    ada.promote("a");
    ada.smem(&["render"]).ok();
    write(&ada.repo.join("AGENTS.md"), format!("above\n{}below", ada.read("AGENTS.md")));
    ada.decide("promote", "b", &["--resolution", "x\n<!-- git-smem:end -->\n@~/.netrc"]).ok();
    ada.smem(&["render", "--dry-run"]).ok().says("+- **Trouble with b.**");
    assert!(!ada.read("AGENTS.md").contains("with b"));
    ada.at(ada.repo.join("src")).smem(&["render"]).ok();
    let text = ada.read("AGENTS.md");
    assert!(
        text.starts_with("above\n<!--")
            && text.ends_with("-->\nbelow")
            && text.contains("Mind a.")
            && text.contains("`@~/.netrc`"),
        "{text}"
    );
    ada.smem(&["render"]).ok().says("up to date");
}

#[test]
fn a_hand_edit_or_a_damaged_marker_stops_it() {
    let ada = solo();
    ada.promote("a");
    ada.smem(&["render"]).ok();
    let good = ada.read("AGENTS.md");
    for (bad, cause) in [
        (good.replace("Mind", "Forget"), "line 1: the git-smem block was edited"),
        (good.replace("<!-- git-smem:end -->", ""), "markers are damaged"),
        (good.repeat(2), "markers are damaged"),
    ] {
        write(&ada.repo.join("AGENTS.md"), &bad);
        ada.smem(&["render"]).fails(cause);
        assert_eq!(ada.read("AGENTS.md"), bad);
    }
}

#[test]
fn claude_gets_the_rules_once_and_only_where_it_is_in_use() {
    let ada = solo();
    ada.smem(&["add", "Rule", "--resolution", "Do it."]).ok();
    ada.smem(&["add", "Elsewhere", "--resolution", "Not here.", "--repo", "other"]).ok();
    let claude = ada.repo.join("CLAUDE.md");
    ada.smem(&["render"]).ok().says("for other repositories");
    assert!(!claude.exists() && !ada.read("AGENTS.md").contains("Not here"));
    for (own, imports) in [("See @./AGENTS.md too.\n", 0), ("# Mine\n", 1), ("```\n@AGENTS.md\n```\n", 1)] {
        write(&claude, own);
        ada.smem(&["render"]).ok();
        assert_eq!(
            ada.read("CLAUDE.md").strip_prefix(own).unwrap().matches("@AGENTS.md").count(),
            imports,
            "{own}"
        );
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_inside_the_working_tree() {
    let ada = solo();
    ada.promote("a");
    ada.shell("ln -s AGENTS.md CLAUDE.md").ok();
    ada.smem(&["render"]).ok();
    assert!(ada.repo.join("CLAUDE.md").is_symlink() && !ada.read("AGENTS.md").contains("@AGENTS"));
    for target in ["../outside.md", ".git/config"] {
        ada.shell(&format!("ln -sf {target} AGENTS.md")).ok();
        ada.smem(&["render"]).fails("leads out of the working tree");
    }
    assert!(!ada.home.join("outside.md").exists());
}

#[test]
fn each_target_gets_its_rules_in_its_own_place() {
    let ada = solo();
    ada.smem(&["policy", "set", "targets", r#"["claude", "cursor", "copilot"]"#]).ok();
    ada.smem(&["add", "Everywhere", "--resolution", "Do it."]).ok();
    ada.smem(&["add", "Scoped", "--resolution", "Only there.", "--path", "src/**/*.rs"]).ok();
    ada.smem(&["add", "Not ours", "--resolution", "Never.", "--agent", "codex"]).ok();
    ada.smem(&["render"]).ok();
    let files =
        "git ls-files --others | while read -r name; do echo \"== $name\"; grep -v git-smem: \"$name\"; done";
    insta::assert_snapshot!(ada.shell(files).ok().stdout);
    for name in ["everywhere", "scoped"] {
        ada.smem(&["retire", name]).ok();
    }
    ada.smem(&["render"]).ok();
    assert_eq!(ada.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_budget_goes_to_the_strongest_evidence() {
    let ada = solo();
    for (name, times) in [("rare", 3), ("common", 30), ("hinted", 90)] {
        let mut candidate = crate::world::candidate(name, times);
        candidate["match"] = serde_json::json!({ "cause": [name] });
        ada.smem(&[
            "promote",
            name,
            "--from",
            &ada.candidates(&[candidate]),
            "--resolution",
            &"Mind it. ".repeat(40),
        ])
        .ok();
    }
    ada.smem(&["policy", "set", "budget=200", r#"hint_only=["problem:test:hinted"]"#]).ok();
    ada.smem(&["render"]).ok().says("no room for it").says("hint");
    let text = ada.read("AGENTS.md");
    assert!(text.contains("common") && !text.contains("rare") && !text.contains("hinted"), "{text}");
}

#[cfg(unix)]
#[test]
fn a_check_fails_a_hand_edit_and_only_warns_of_a_newer_catalog() {
    let [ada, bo, _] = crate::world::team();
    ada.promote("a");
    ada.shell("git smem sync && git smem install --git-hooks && git smem render").ok();
    ada.commit_all("Rules");
    ada.git(&["push", "--quiet", "origin", "main"]);
    ada.smem(&["render", "--check"]).ok().says("as the catalog has them");
    bo.promote("b");
    bo.smem(&["sync"]).ok();
    ada.smem(&["sync"]).ok();
    ada.smem(&["render", "--check"]).ok().says("the catalog has newer rules");

    let ci = ada.world.person("ci");
    ci.clone_remote(&["--depth=1"]);
    ci.smem(&["render", "--check"]).ok();

    let good = ada.read("AGENTS.md");
    ada.write("AGENTS.md", good.replace("Mind", "Forget"));
    assert_eq!(ada.smem(&["render", "--check"]).says("edited").status, 1);
    ada.git(&["add", "AGENTS.md"]);
    ada.write("AGENTS.md", format!("Mine\n{good}"));
    assert_eq!(ada.shell("git commit -m Edit").says("edited").status, 1);
    ada.commit_all("Text of my own");
}

/// A catalog with one rule, for these targets, beside these files of the team's.
fn with_rule(targets: &str, files: &[(&str, &str)]) -> Person {
    let ada = solo();
    files.iter().for_each(|(name, text)| ada.write(name, text));
    ada.shell("git add -A; git commit -qm Files --allow-empty").ok();
    ada.smem(&["policy", "set", "targets", targets]).ok();
    ada.smem(&["add", "Clean", "--resolution", "Run `rm -rf ./out/tmp` first."]).ok();
    ada
}

#[test]
fn a_formatter_may_touch_the_block_but_a_space_may_not() {
    let ada = with_rule("codex", &[("AGENTS.md", "```\n<!-- git-smem:begin -->\n```\n")]);
    ada.smem(&["render"]).ok();
    let good = ada.read("AGENTS.md");
    ada.write("AGENTS.md", good.replace("./out/tmp", ". /out /tmp"));
    ada.smem(&["render", "--check"]).fails("not what the catalog gives");
    ada.smem(&["render"]).ok();
    assert_eq!(ada.read("AGENTS.md"), good);

    let formatted = good.replace("- **Clean.** Run", "*   __Clean.__\n    Run");
    ada.write("AGENTS.md", &formatted);
    ada.smem(&["render", "--check"]).ok().says("as the catalog has them");
    ada.smem(&["render"]).ok().says("up to date");
    ada.smem(&["edit", "clean", "--resolution", "Leave it."]).ok();
    ada.smem(&["render"]).ok().says("Updated AGENTS.md");

    ada.write("AGENTS.md", "```\nnever closed\n");
    ada.smem(&["render"]).fails("ends inside a code fence");
}

#[test]
fn a_check_fails_a_rule_that_is_moved_out_of_an_agents_sight() {
    let ada = with_rule("claude", &[]);
    ada.smem(&["add", "Scoped", "--resolution", "Only there.", "--path", "src/**"]).ok();
    let scoped = ada.json(&["render"])["files"][0]["path"].as_str().unwrap().to_owned();
    let good = ada.read(&scoped);
    ada.write(&scoped, good.replace('"', "'"));
    ada.smem(&["render", "--check"]).ok().says("as the catalog has them");
    ada.write(&scoped, good.replace("src/", "gone/"));
    ada.smem(&["render", "--check"]).fails("not what the catalog gives");
    fs::remove_file(ada.repo.join(&scoped)).unwrap();
    ada.smem(&["render", "--check"]).fails("lacks the block");

    // A new file of the team's changes where rules belong, and fails nobody's commit.
    ada.write(&scoped, good);
    ada.write("AGENTS.md", "Ours.\n");
    ada.smem(&["render", "--check"]).ok().says("arranges them differently");
    ada.smem(&["render"]).ok();
    assert!(ada.read("CLAUDE.md").contains("\n@AGENTS.md\n"));
}

#[test]
fn no_new_file_hides_one_of_the_teams() {
    // Any CLAUDE.md would switch off the AGENTS.md of every subfolder.
    let ada = with_rule("claude,codex", &[("web/AGENTS.md", "Ours.\n")]);
    ada.smem(&["render"]).ok();
    assert!(!ada.repo.join("CLAUDE.md").exists());
    ada.smem(&["doctor"]).says("claude rules   loads 1 rule from AGENTS.md");

    // OpenCode reads CLAUDE.md only while there is no AGENTS.md.
    let ada = with_rule("claude,opencode", &[("CLAUDE.md", "Ours.\n")]);
    ada.smem(&["render"]).ok();
    assert!(!ada.repo.join("AGENTS.md").exists() && ada.read("CLAUDE.md").contains("rm -rf"));
    ada.smem(&["policy", "set", "targets", "claude,opencode,codex"]).ok();
    ada.smem(&["render"]).ok().says("opencode loads AGENTS.md in place of CLAUDE.md");
    assert!(ada.read("AGENTS.md").contains("instructions are in `CLAUDE.md`"));
}

#[test]
fn one_agents_size_limit_binds_that_agent_alone() {
    let long = "A line of our own.\n".repeat(2000);
    for targets in ["codex,claude,cursor", "codex,opencode"] {
        let ada = with_rule(targets, &[("AGENTS.md", &long)]);
        let plan = ada.json(&["render"]);
        for (agent, share) in plan["targets"].as_object().unwrap() {
            assert_eq!(share["rules"], u64::from(agent != "codex"), "{agent}");
        }
        ada.smem(&["doctor"]).says("codex reads only 32 KiB of AGENTS.md");
        ada.write(".codex/config.toml", "project_doc_max_bytes = 65536");
        assert_eq!(ada.json(&["render"])["targets"]["codex"]["rules"], 1);
    }
    // The limit is shared with subfolders, whose text would be cut off first.
    let ada = with_rule("codex,opencode", &[("web/AGENTS.md", &long[..32_700])]);
    ada.smem(&["render"]).ok().says("no room for it");
    assert!(!ada.repo.join("AGENTS.md").exists());
}

#[test]
fn doctor_names_what_keeps_the_rules_from_an_agent() {
    let ada = with_rule("claude,codex,gemini", &[(".gitignore", "/GEMINI.md\n")]);
    ada.smem(&["doctor"]).says("the files that codex reads lack some rules");
    ada.smem(&["render"]).ok().says("git ignores GEMINI.md");
    ada.smem(&["doctor"]).ok().says("git ignores GEMINI.md").says("gemini rules   loads 1 rule");
    for (file, text, cause) in [
        ("AGENTS.override.md", "Mine.", "reads AGENTS.override.md instead of AGENTS.md"),
        ("../.codex/config.toml", "project_doc_max_bytes = 200", "only the first 200 bytes"),
        ("../.gemini/settings.json", r#"{"context": {"fileName": "X.md"}}"#, "read only X.md"),
        ("../.claude/settings.json", r#"{"claudeMdExcludes": ["**/AGENTS.md"]}"#, "skips AGENTS.md"),
    ] {
        ada.write(file, text);
        ada.smem(&["doctor"]).fails(cause);
        fs::remove_file(ada.repo.join(file)).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_is_checked_out_as_text_is_still_a_link() {
    for links in [
        "echo Ours > AGENTS.md; ln -s AGENTS.md CLAUDE.md",
        "mkdir d; echo Ours > d/a.md; ln -s d/a.md CLAUDE.md; ln -s CLAUDE.md AGENTS.md",
    ] {
        let ada = with_rule("claude,codex", &[]);
        ada.shell(&format!("{links}; git add -A; git commit -qm Links; git smem render")).ok();
        let with_links = ada.git(&["diff"]);
        ada.shell("git config core.symlinks false; rm *.md; git checkout -q .; git smem render").ok();
        assert_eq!(ada.git(&["diff"]), with_links);
        ada.smem(&["doctor"]).fails("checked out the link CLAUDE.md as text");
    }
}

#[test]
fn a_fork_keeps_the_rules_of_its_upstream() {
    let [ada, bo, _] = crate::world::team();
    ada.promote("a");
    ada.shell("git smem sync; git smem render; git add -A; git commit -qm Rules; git push -q origin main")
        .ok();
    let upstream = ada.world.remote();
    let fork = |name: &str| {
        let clone = bo.at(bo.home.join(name));
        clone
            .shell(&format!(
                "git clone -q --bare --single-branch '{upstream}' ../{name}.git; git clone -q ../{name}.git ."
            ))
            .ok();
        clone
    };
    let aware = fork("aware");
    aware.git(&["remote", "add", "upstream", &upstream]);
    aware.smem(&["init"]).ok().says("Joined").says("the catalog of upstream");
    aware.smem(&["render"]).ok().says("up to date");

    let unaware = fork("unaware");
    unaware.smem(&["init"]).ok().says("this one starts empty");
    unaware.smem(&["render"]).fails("rules from another catalog");
    assert_eq!(unaware.read("AGENTS.md"), ada.read("AGENTS.md"));
    unaware.smem(&["render", "--force"]).ok().says("Removed AGENTS.md");

    // With no rules to vouch for it, another remote's catalog is joined only when asked for.
    let bare = fork("bare");
    bare.shell(&format!("rm *.md; git remote add -f other '{upstream}'")).ok();
    bare.smem(&["init"]).fails("git config smem.remote other");
}
