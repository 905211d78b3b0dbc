//! Grok.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::files::entries;

use super::adapter::Adapter;
use super::common;
use super::event::{Answer, Event, Moment, ToolCall, outcome, text};
use super::instructions::{AGENTS_MD, Instructions, RuleFolder};
use super::settings::{Hook, Part, Settings, line};
use super::site::{Obstacle, SERVER_OFF, Site};

const SHELL: &str = "run_terminal_command";

const HOOKS: &[Hook] = &[
    ("SessionStart", None, Moment::Start),
    // It names an MCP tool `server__tool`.
    (
        "PreToolUse",
        Some("run_terminal_command|search_replace|write|apply_patch|skill|.*__.*"),
        Moment::Before,
    ),
    ("PostToolUse", Some(SHELL), Moment::After),
    ("PostToolUseFailure", Some(SHELL), Moment::Failed),
    ("Stop", None, Moment::Stop),
    ("PreCompact", None, Moment::Stop),
    ("SessionEnd", None, Moment::End),
];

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

    fn borrows(&self, owner: Agent, input: &Value, _: &Environment) -> bool {
        // Not by its variables, which an agent in its terminal would inherit. No other agent spells this key so.
        matches!(owner, Agent::Claude | Agent::Cursor) && input.get("hookEventName").is_some()
    }

    fn has_common_form(&self) -> bool {
        true
    }

    fn personal_rules_file(&self, site: &Site) -> Option<PathBuf> {
        Some(self.folder(&site.home, site.environment).join("rules/git-smem.md"))
    }

    fn event(&self, moment: Moment, input: &Value) -> Option<Event> {
        let result = &input["toolResult"];
        let result = match moment {
            Moment::Failed => Some(outcome(&[&input["error"]], Some(true))),
            Moment::After => {
                let exit = result["exit_code"].as_i64().filter(|_| input["isBackgrounded"] != true);
                Some(outcome(&[result, &result["output_for_prompt"]], exit.map(|code| code != 0)))
            }
            _ => None,
        };
        Some(Event {
            // A subagent has a session id of its own.
            session: text(&input["sessionId"]),
            folder: text(&input["cwd"]).map(Into::into),
            forgets: input["hookEventName"] == "pre_compact",
            // Another stop comes when the session closes.
            ends_turn: input["reason"] == "end_turn",
            reason: text(&input["reason"]),
            call: ToolCall::new(
                &input["toolName"],
                &input["toolUseId"],
                &input["toolInput"],
                &[SHELL],
                result,
            ),
            ..Event::default()
        })
    }

    fn takes_context_before(&self) -> bool {
        false
    }

    fn takes_rewrites(&self) -> bool {
        true
    }

    fn has_rival_hook(&self, site: &Site) -> bool {
        let own = self.folder(&site.home, site.environment);
        let folders = [own.clone()].into_iter().chain(site.top().map(|top| top.join(".grok")));
        let files = folders.flat_map(|folder| entries(folder.join("hooks"))).map(|entry| entry.path());
        let borrowed = site.layers(site.home.join(".claude/settings.json"), &[".claude/settings.json"]);
        let mut all =
            files.chain([own.join("config.toml")]).map(|file| site.own(&file)).chain(borrowed.all().cloned());
        all.any(|settings| {
            [SHELL, "Bash"].iter().any(|tool| common::has_other_hook(&settings, "PreToolUse", tool))
        })
    }

    fn answer(&self, _: Moment, answer: &Answer, input: &Value) -> Option<Value> {
        match answer {
            Answer::Deny(reason) => Some(json!({ "decision": "deny", "reason": reason })),
            Answer::GoOn(_) => Some(common::answer(answer, input)),
            Answer::Rewrite { command, .. } => {
                let updated = common::with_command(&input["toolInput"], command);
                Some(
                    json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "updatedInput": updated } }),
                )
            }
            // It shows a hook's context to nobody.
            Answer::Context(_) => None,
        }
    }
}
