//! The plugins of this repository, installed by the real agents' own commands.

use serde_json::{Value, json};

use crate::clients::node;
use crate::plugins::shipped;
use crate::real_agents::{edit_json, session};
use crate::world::{Person, solo, write};

const RULE: &str = "Answer in few words";

fn stage(agent: &str, commands: &[&[&str]]) -> Person {
    let ada = solo();
    ada.shell(&format!(
        r#"printf '#!/bin/sh\necho "$@" >> marks\n' > mark && chmod +x mark && : > marks; mkdir -p ../.codex
           git smem add Spelling --never './mark --colour' --instead './mark --color'
           git smem add Forbidden --never './mark --all' --firm
           git smem add Brevity --resolution '{RULE}.' --personal
           git smem checkpoint Clocks --decision 'Keep times in UTC'"#
    ))
    .ok();
    // A copy, so that an agent which runs the plugin where it lies cannot write into this repository.
    let (from, to) = (shipped(""), ada.home.join("source"));
    ada.shell(&format!(
        "mkdir '{1}'; cd '{0}'; cp -R .claude-plugin hooks '{1}'",
        from.display(),
        to.display()
    ))
    .ok();
    for words in commands {
        let words: Vec<_> = words.iter().map(|word| word.replace("SOURCE", to.to_str().unwrap())).collect();
        node(
            &ada,
            "command.js",
            &Vec::from_iter([agent].into_iter().chain(words.iter().map(String::as_str))),
        )
        .ok();
    }
    ada
}

fn counts(ada: &Person) -> [Value; 2] {
    let guards = ada.json(&["guard", "list"])["guards"].take();
    [guards[0]["counts"]["stopped"].clone(), guards[1]["counts"]["prevented"].clone()]
}

/// `recall` is the agent's name for that tool of the plugin. `trust` does what a person does for new hooks.
fn works(ada: &Person, agent: &str, recall: Value, trust: impl Fn()) {
    // Copilot CLI may not have written the transcript of a very short session when its hooks run.
    let steps =
        json!([{ "shell": "./mark --colour" }, { "shell": "./mark --all" }, recall, { "shell": "sleep 1" }]);
    let run = |times: u64| {
        write(&ada.repo.join("marks"), "");
        let [main, _] = session(ada, agent, json!({ "main": steps }));
        assert_eq!(main[0].matches(RULE).count(), 1, "the start context");
        assert_eq!(ada.read("marks"), if agent == "copilot" { "" } else { "--color\n" });
        assert_eq!(counts(ada), [times, times], "each guard acts once");
        main
    };
    trust();
    let main = run(1);
    assert!(main[0].contains("smem-learn"), "the skills");
    assert!(
        main[3].matches("Keep times in UTC").count() > main[2].matches("Keep times in UTC").count(),
        "the server"
    );
    assert!(
        !ada.home.join(".local/share/git-smem").exists(),
        "the server opened another store than the hooks"
    );
    ada.smem(&["doctor"]).says("set up as a plugin; the last captured session");

    ada.smem(&["install", "--agent", agent, "--shared"]).ok();
    trust();
    run(2);

    ada.smem(&["uninstall", "--shared"]).ok();
    let [main, _] =
        session(&ada.without_program("git-smem"), agent, json!({ "main": [{ "shell": "true" }] }));
    assert_eq!(main[1].matches("cargo install --locked").count(), 1, "a missing program is said once");
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn claude_code() {
    let ada = stage("claude", &[&["plugin", "install", "smem", "--marketplace", "SOURCE"]]);
    node(&ada, "command.js", &["claude", "plugin", "validate", "../source/hooks/plugin"]).ok();
    let folder = ada.repo.to_str().unwrap();
    let trust = || {
        edit_json(&ada, ".claude.json", |all| all["projects"][folder]["hasTrustDialogAccepted"] = true.into())
    };
    works(&ada, "claude", json!({ "pluginMcp": "recall" }), trust);
}

#[test]
#[ignore = "needs the clients that .ci/run installs"]
fn codex() {
    let ada =
        stage("codex", &[&["plugin", "marketplace", "add", "SOURCE"], &["plugin", "add", "smem@git-smem"]]);
    ada.smem(&["doctor"]).says("set up as a plugin, but it skips 6 hooks of ours");
    let trusted = format!("\n[projects.\"{}\"]\ntrust_level = \"trusted\"\n", ada.repo.display());
    write(&ada.home.join(".codex/config.toml"), ada.read("../.codex/config.toml") + &trusted);
    works(&ada, "codex", json!({ "mcp": "recall" }), || drop(node(&ada, "codex-trust.js", &[]).ok()));
}

mod more {
    use super::*;

    #[test]
    #[ignore = "needs the agents that .ci/more-agents installs"]
    fn copilot_cli() {
        let ada = stage(
            "copilot",
            &[&["plugin", "marketplace", "add", "SOURCE"], &["plugin", "install", "smem@git-smem"]],
        );
        edit_json(&ada, ".copilot/config.json", |all| all["trustedFolders"] = json!([ada.repo]));
        works(&ada, "copilot", json!({ "mcp": "recall" }), || {});
    }

    #[test]
    #[ignore = "needs the agents that .ci/more-agents installs"]
    fn gemini_cli() {
        let ada = stage("gemini", &[]);
        edit_json(&ada, ".gemini/settings.json", |all| {
            all["security"]["auth"]["selectedType"] = "gemini-api-key".into();
            all["privacy"]["usageStatisticsEnabled"] = false.into();
        });
        edit_json(&ada, ".gemini/trustedFolders.json", |all| {
            all[ada.home.to_str().unwrap()] = "TRUST_FOLDER".into()
        });
        node(&ada, "command.js", &["gemini", "extensions", "install", "../source/hooks/gemini", "--consent"])
            .ok();
        ada.smem(&["install", "--agent", "gemini", "--headless"]).ok();
        works(&ada, "gemini", json!({ "mcp": "recall" }), || {});
    }
}
