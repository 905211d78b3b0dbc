//! The plugins that this repository ships: that they keep in step with `install`, and that a hook knows its caller.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::feed;
use crate::guards::call;
use crate::world::{Person, solo, write};

pub fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_plugins_have_all_that_install_gives() {
    let ada = solo();
    ada.smem(&["install", "--agent", "claude,codex,gemini"]).ok();
    let installed = [
        (".claude/settings.json", "plugin"),
        (".codex/hooks.json", "plugin"),
        (".gemini/settings.json", "gemini"),
    ];
    for (file, folder) in installed {
        let plugin = read(shipped(&format!("hooks/{folder}/hooks/hooks.json")));
        for (event, groups) in read(ada.home.join(file))["hooks"].as_object().unwrap() {
            let (own, its) = (&groups[0], &plugin["hooks"][event][0]);
            let tools = |group: &Value| {
                Vec::from_iter(group["matcher"].as_str().unwrap_or("").split('|').map(str::to_owned))
            };
            let moment = |group: &Value| {
                let line =
                    group["hooks"][0]["command"].as_str().unwrap().split_once("git-smem hook ").unwrap().1;
                line.split(' ').nth(1).unwrap().to_owned()
            };
            assert!(tools(own).iter().all(|tool| tools(its).contains(tool)), "{file}: {event}");
            assert_eq!(
                (moment(own), &own["hooks"][0]["timeout"]),
                (moment(its), &its["hooks"][0]["timeout"])
            );
        }
    }
    for manifest in [
        "hooks/plugin/.claude-plugin/plugin.json",
        "hooks/plugin/.codex-plugin/plugin.json",
        "hooks/gemini/gemini-extension.json",
    ] {
        assert_eq!(read(shipped(manifest))["version"], env!("CARGO_PKG_VERSION"), "{manifest}");
    }
    let passed =
        read(shipped("hooks/plugin/.codex-plugin/mcp.json"))["mcpServers"]["smem"]["env_vars"].to_string();
    assert!(ada.read("../.codex/config.toml").replace(' ', "").contains(&passed));

    let copied = |folder: &str| -> BTreeMap<_, _> {
        let top = shipped(folder);
        let files =
            ["skills", "missing.sh"].into_iter().flat_map(|name| walkdir::WalkDir::new(top.join(name)));
        let files = files.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
        files
            .map(|path| (path.strip_prefix(&top).unwrap().to_owned(), std::fs::read(&path).unwrap()))
            .collect()
    };
    assert!(
        copied("hooks/plugin") == copied("hooks/gemini"),
        "copy skills/ and missing.sh from hooks/plugin to hooks/gemini"
    );
}

fn rewrite(ada: &Person, session: &str, variables: &[(&str, &str)], words: &[&str]) -> Value {
    let who = variables.iter().fold(ada.clone(), |who, (name, value)| who.with_env(name, value));
    let input = call(session, "Bash", json!({ "command": "npm test" }));
    let said = feed(&who, &[&["claude", "before"], words].concat(), input.to_string()).stdout;
    serde_json::from_str::<Value>(&said).unwrap_or_default()["hookSpecificOutput"].take()
}

#[test]
fn a_rewrite_is_in_the_form_of_whoever_runs_the_plugin() {
    let ada = solo();
    ada.smem(&["add", "Packages", "--never", "npm", "--instead", "pnpm"]).ok();
    let all = [("CLAUDE_PLUGIN_ROOT", "/p"), ("PLUGIN_ROOT", "/p"), ("COPILOT_PLUGIN_ROOT", "/p")];
    let decision = |session, variables: &[_]| {
        rewrite(&ada, session, variables, &["--plugin"])["permissionDecision"].take()
    };
    assert_eq!(decision("claude", &all[..1]), Value::Null);
    assert_eq!(decision("codex", &all[..2]), "allow");
    assert_eq!(decision("copilot", &all), "deny");
    assert_eq!(
        decision("inherited", &[all[0], ("PLUGIN_ROOT", "/other")]),
        Value::Null,
        "that would be an approval"
    );
    assert_eq!(rewrite(&ada, "claude", &[], &[]), Value::Null, "the plugin's hook has answered");
}

#[test]
fn install_leaves_an_agent_that_has_the_plugin_alone() {
    let ada = solo();
    write(&ada.home.join(".copilot/settings.json"), r#"{"enabledPlugins": {"smem@git-smem": true}}"#);
    write(&ada.home.join(".codex/config.toml"), "[plugins.\"smem@git-smem\"]\nenabled = false\n");
    ada.smem(&["install"]).ok().says("Copilot CLI has the smem plugin");
    assert!(!ada.home.join(".copilot/hooks").exists() && ada.home.join(".codex/hooks.json").exists());
    ada.smem(&["doctor"]).says("set up as a plugin");
    ada.smem(&["uninstall"]).ok().says("Copilot CLI still has the smem plugin");
}
