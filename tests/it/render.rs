//! Writing the rules into files that belong to the user.

use std::fs;

use crate::world::{solo, write};

#[test]
fn every_byte_outside_the_block_stays() {
    let ada = solo();
    let path = ada.repo.join("AGENTS.md");
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for original in [
        b"# Mine\n\ntext  \n\n".to_vec(),
        b"no final newline".to_vec(),
        b"\xef\xbb\xbfa\r\nb\r\n".to_vec(),
        b"caf\xe9\n".to_vec(),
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
    for (own, imports) in [("See @./AGENTS.md.\n", 0), ("# Mine\n", 1), ("```\n@AGENTS.md\n```\n", 1)] {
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
        ada.smem(&["render"]).fails("leaves the working tree");
    }
    assert!(!ada.home.join("outside.md").exists());
}

#[test]
fn each_target_gets_its_rules_in_its_own_place() {
    let ada = solo();
    ada.smem(&["policy", "set", "targets", r#"["claude", "cursor", "copilot"]"#]).ok();
    ada.smem(&["add", "Everywhere", "--resolution", "Do it."]).ok();
    ada.smem(&["add", "Scoped", "--resolution", "Only there.", "--path", "src/**/*.rs"]).ok();
    ada.smem(&["add", "Not ours", "--resolution", "Never.", "--flavor", "codex"]).ok();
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
