//! OpenCode.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::environment::Environment;

use super::adapter::Adapter;
use super::common;
use super::event::{Answer, Event, Moment, ToolCall, outcome, text};
use super::headless::{Launch, Program, Reply, Run, records};
use super::instructions::{AGENTS_MD, Instructions};
use super::settings::{PROGRAM, Part, Settings, root_words};
use super::site::{HOOKS_OFF, Obstacle, SERVER_OFF, Site, parse};

/// OpenCode has no hooks, only plugins. Ours calls the hook, in the common form.
const PLUGIN: &str = include_str!("../../../hooks/agents/opencode.js");

const INSTRUCTIONS: Instructions =
    Instructions { groups: &[&[AGENTS_MD], &["CLAUDE.md"], &["CONTEXT.md"]], ..Instructions::NONE };

const HEADLESS_PROGRAM: Program = Program {
    package: "opencode-ai",
    sign_in: "run `opencode auth login`",
    signed_out: &["providerautherror", "api key is missing", "status 401"],
    launch: headless_launch,
    reply: headless_reply,
};

/// The variable with settings that override those in its files.
const OVERRIDES: &str = "OPENCODE_CONFIG_CONTENT";

pub struct Opencode;

impl Adapter for Opencode {
    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn instructions(&self) -> &'static Instructions {
        &INSTRUCTIONS
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("opencode")
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        vec![environment.path("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share")).join("opencode")]
    }

    fn settings(&self, site: &Site) -> Settings {
        let own = self.folder(&site.home, site.environment);
        let folder = site.shared().map_or(own.clone(), |top| top.join(".opencode"));
        let more: String = root_words(site.root).iter().map(|word| format!(", {word:?}")).collect();
        let plugin = PLUGIN.replace(r#""opencode", moment]"#, &format!(r#""opencode", moment{more}]"#));
        let server = json!({ "type": "local", "command": [PROGRAM, "mcp"] });
        Settings {
            server: (config_file(site.shared().unwrap_or(&own)), Part::Server("mcp", server)),
            hooks: (folder.join("plugins/git-smem.js"), Part::Whole(plugin)),
            skills: folder.join("skills"),
        }
    }

    fn headless(&self) -> Option<&'static Program> {
        Some(&HEADLESS_PROGRAM)
    }

    fn obstacles(&self, site: &Site) -> Vec<Obstacle> {
        let own = config_file(&self.folder(&site.home, site.environment));
        let is_pure =
            site.environment.text("OPENCODE_PURE").is_some_and(|flag| flag == "1" || flag == "true");
        let obstacles = [
            site.layers(own, &["opencode.json", "opencode.jsonc"]).switch(
                "/mcp/smem/enabled",
                false,
                SERVER_OFF,
            ),
            is_pure.then(|| Obstacle::new(HOOKS_OFF, "unset OPENCODE_PURE")),
        ];
        obstacles.into_iter().flatten().collect()
    }

    fn event(&self, moment: Moment, input: &Value) -> Option<Event> {
        let response = &input["tool_response"];
        let result = (moment == Moment::After)
            .then(|| outcome(&[&response["output"]], response["exit"].as_i64().map(|code| code != 0)));
        let call = ToolCall::new(
            &input["tool_name"],
            &input["tool_use_id"],
            &input["tool_input"],
            &["bash"],
            result,
        );
        Some(Event { call, ..common::event(input) })
    }

    fn takes_rewrites(&self) -> bool {
        true
    }

    fn answer(&self, _: Moment, answer: &Answer, input: &Value) -> Option<Value> {
        Some(common::answer(answer, input))
    }
}

fn config_file(folder: &Path) -> PathBuf {
    Some(folder.join("opencode.jsonc")).filter(|file| file.exists()).unwrap_or(folder.join("opencode.json"))
}

fn headless_launch(run: &Run) -> Result<Launch> {
    let own = Opencode.folder(&run.site.home, run.site.environment);
    let given = parse(Path::new(OVERRIDES), &run.site.environment.text(OVERRIDES).unwrap_or_default());
    let mut overrides = if given.is_object() { given } else { json!({}) };
    let files = ["config.json", "opencode.json", "opencode.jsonc"].map(|name| own.join(name));
    let files = files.into_iter().chain(run.site.environment.path("OPENCODE_CONFIG"));
    let layers = files.map(|file| run.site.own(&file)).chain([overrides.clone()]);
    let servers = layers.flat_map(|layer| layer["mcp"].as_object().cloned().unwrap_or_default());
    overrides["mcp"] = servers.map(|(name, _)| (name, json!({ "enabled": false }))).collect();
    // An agent's own rules come last, so this one wins over whatever the person has allowed.
    overrides["agent"] = json!({ "git-smem": { "mode": "primary", "permission": { "*": "deny" } } });
    overrides["share"] = "disabled".into();
    // Without a title, it would send the prompt a second time to get one.
    Ok(Launch::new(&["run", "--format=json", "--pure", "--agent=git-smem", "--title=git-smem"])
        .variable(OVERRIDES, overrides.to_string())
        .variable("OPENCODE_DB", ":memory:")
        .variable("OPENCODE_DISABLE_PROJECT_CONFIG", "1"))
}

fn headless_reply(printed: &str) -> Reply {
    let mut reply = Reply::default();
    for record in records(printed) {
        let error = &record["error"];
        match record["type"].as_str() {
            Some("step_start") => reply.answer = None,
            Some("text") => reply
                .answer
                .get_or_insert_default()
                .push_str(record["part"]["text"].as_str().unwrap_or_default()),
            Some("error") => {
                let status = error["data"]["statusCode"].as_u64().map(|status| format!("status {status}"));
                let parts = [text(&error["name"]), status, text(&error["data"]["message"])];
                reply.errors = Vec::from_iter(parts.into_iter().flatten()).join(": ");
            }
            _ => {}
        }
    }
    reply
}
