//! Cursor.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::text::one_line;

use super::adapter::Adapter;
use super::event::{Answer, Event, Moment, ToolCall, decoded, outcome, text};
use super::instructions::{AGENTS_MD, Instructions, RuleFolder};
use super::settings::{Part, Settings, line};
use super::site::Site;

const INSTRUCTIONS: Instructions = Instructions {
    groups: &[&[AGENTS_MD, "CLAUDE.md"]],
    rule_folder: Some(RuleFolder {
        path: ".cursor/rules",
        ending: ".mdc",
        front_matter: Some(|paths| {
            // Cursor splits the raw line at commas, and would keep quotes as part of a glob.
            let globs = if paths.is_empty() {
                String::new()
            } else {
                format!("globs: {}\n", one_line(&paths.join(",")))
            };
            format!("description: Lessons from earlier sessions\n{globs}alwaysApply: {}\n", paths.is_empty())
        }),
    }),
    signs: &[".cursor/rules"],
    ..Instructions::NONE
};

const HOOKS: [(&str, Moment); 5] = [
    ("sessionStart", Moment::Start),
    ("preToolUse", Moment::Before),
    ("postToolUse", Moment::After),
    ("preCompact", Moment::Stop),
    ("stop", Moment::Stop),
];

pub struct Cursor;

impl Adapter for Cursor {
    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn instructions(&self) -> &'static Instructions {
        &INSTRUCTIONS
    }

    fn folder(&self, home: &Path, _: &Environment) -> PathBuf {
        home.join(".cursor")
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        vec![self.folder(home, environment).join("projects")]
    }

    fn settings(&self, site: &Site) -> Settings {
        let folder = self.folder(site.shared().unwrap_or(&site.home), site.environment);
        let events = HOOKS.map(|(event, moment)| {
            let command = line(Agent::Cursor, moment, site.root, site.environment);
            (event, json!({ "command": command, "timeout": moment.timeout().as_secs() }))
        });
        Settings {
            server: (folder.join("mcp.json"), Part::usual_server()),
            hooks: (folder.join("hooks.json"), Part::Hooks { events: events.into(), version: Some(1) }),
            skills: folder.join("skills"),
        }
    }

    fn borrows(&self, owner: Agent, input: &Value, _: &Environment) -> bool {
        // Not by its variables, which a Claude Code in its terminal would inherit.
        owner == Agent::Claude
            && ["cursor_version", "conversation_id"].iter().any(|key| input.get(key).is_some())
    }

    fn event(&self, moment: Moment, input: &Value) -> Option<Event> {
        let result = (moment == Moment::After).then(|| {
            let result = decoded(&input["tool_output"]);
            let parts = [&result, &result["stdout"], &result["stderr"], &result["output"]];
            outcome(&parts, result["exitCode"].as_i64().map(|code| code != 0))
        });
        Some(Event {
            session: text(&input["conversation_id"]).or_else(|| text(&input["session_id"])),
            folder: text(&input["cwd"]).or_else(|| text(&input["workspace_roots"][0])).map(Into::into),
            ends_turn: input["hook_event_name"] == "stop" && input["status"] == "completed",
            forgets: input["hook_event_name"] == "preCompact",
            call: ToolCall::new(
                &input["tool_name"],
                &input["tool_use_id"],
                &decoded(&input["tool_input"]),
                &["Shell"],
                result,
            ),
            ..Event::default()
        })
    }

    fn takes_context_before(&self) -> bool {
        false
    }

    fn answer(&self, moment: Moment, answer: &Answer, _: &Value) -> Option<Value> {
        match answer {
            Answer::Context(text) if matches!(moment, Moment::Start | Moment::After) => {
                Some(json!({ "additional_context": text }))
            }
            Answer::Deny(reason) => {
                Some(json!({ "permission": "deny", "agent_message": reason, "user_message": reason }))
            }
            Answer::GoOn(reason) => Some(json!({ "followup_message": reason })),
            Answer::Context(_) | Answer::Rewrite { .. } => None,
        }
    }
}
