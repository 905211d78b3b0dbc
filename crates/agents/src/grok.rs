//! Grok.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::environment::Environment;

use super::adapter::Adapter;
use super::common;
use super::event::{Answer, Event, Moment, text};
use super::instructions::{AGENTS_MD, Instructions, RuleFolder};
use super::settings::{Hook, Part, Settings, line};
use super::site::{Obstacle, SERVER_OFF, Site};

const HOOKS: &[Hook] =
    &[("Stop", None, Moment::Stop), ("PreCompact", None, Moment::Stop), ("SessionEnd", None, Moment::End)];

const INSTRUCTIONS: Instructions = Instructions {
    groups: &[&[AGENTS_MD, "AGENT.md", "CLAUDE.md", "CLAUDE.local.md"]],
    personal: &["CLAUDE.local.md"],
    repeats_links: true,
    rule_folder: Some(RuleFolder { path: ".grok/rules", ending: ".md", front_matter: None }),
    other_folders: &[".claude/rules", ".cursor/rules"],
    signs: &[".grok/rules"],
    ..Instructions::NONE
};

pub struct Grok;

impl Adapter for Grok {
    fn title(&self) -> &'static str {
        "Grok"
    }

    fn instructions(&self) -> &'static Instructions {
        &INSTRUCTIONS
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("GROK_HOME").unwrap_or_else(|| home.join(".grok"))
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        vec![self.folder(home, environment).join("sessions")]
    }

    fn settings(&self, site: &Site) -> Settings {
        let folder =
            site.shared().map_or_else(|| self.folder(&site.home, site.environment), |top| top.join(".grok"));
        let hooks = common::hooks(
            HOOKS,
            |moment| json!({ "command": line(Agent::Grok, moment, site.root, site.environment), "timeout": moment.timeout().as_secs() }),
        );
        Settings {
            server: (folder.join("config.toml"), Part::TomlServer { passed: &[] }),
            hooks: (folder.join("hooks/git-smem.json"), hooks),
            skills: folder.join("skills"),
        }
    }

    fn obstacles(&self, site: &Site) -> Vec<Obstacle> {
        let own = self.folder(&site.home, site.environment).join("config.toml");
        Vec::from_iter(site.layers(own, &[".grok/config.toml"]).switch(
            "/mcp_servers/smem/enabled",
            false,
            SERVER_OFF,
        ))
    }

    fn borrows(&self, owner: Agent, _: &Value, environment: &Environment) -> bool {
        matches!(owner, Agent::Claude | Agent::Cursor) && environment.text("GROK_SESSION_ID").is_some()
    }

    fn event(&self, moment: Moment, input: &Value) -> Option<Event> {
        matches!(moment, Moment::Stop | Moment::End).then(|| Event {
            session: text(&input["sessionId"]),
            folder: text(&input["cwd"]).map(Into::into),
            reason: text(&input["reason"]),
            ..Event::default()
        })
    }

    fn answer(&self, _: Moment, _: &Answer, _: &Value) -> Option<Value> {
        // It shows a hook's context to nobody.
        None
    }
}
