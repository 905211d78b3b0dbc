//! Copilot CLI.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::text::one_line;
use smem_base::yaml::quoted;
use smem_guard::Outcome;

use super::adapter::Adapter;
use super::common;
use super::event::{Answer, Event, Moment, ToolCall, decoded, outcome, text};
use super::headless::{Launch, Program, Reply, Run, records};
use super::instructions::{AGENTS_MD, Instructions, RuleFolder};
use super::settings::{Hook, PROGRAM, Part, SERVER, Settings, portable, posix_line};
use super::site::{HOOKS_OFF, Obstacle, SERVER_OFF, Site, strings};

const INSTRUCTIONS: Instructions = Instructions {
    groups: &[&[".github/copilot-instructions.md", AGENTS_MD, "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"]],
    own_files: &[".github/copilot-instructions.md"],
    rule_folder: Some(RuleFolder {
        path: ".github/instructions",
        ending: ".instructions.md",
        front_matter: Some(|paths| {
            format!(
                "applyTo: {}\n",
                quoted(&if paths.is_empty() { "**".to_owned() } else { one_line(&paths.join(",")) })
            )
        }),
    }),
    signs: &[".github/copilot-instructions.md", ".github/instructions"],
    ..Instructions::NONE
};

const HOOKS: &[Hook] = &[
    ("sessionStart", None, Moment::Start),
    ("preToolUse", None, Moment::Before),
    ("postToolUse", None, Moment::After),
    ("postToolUseFailure", None, Moment::Failed),
    ("agentStop", None, Moment::Stop),
    ("preCompact", None, Moment::Stop),
    ("sessionEnd", None, Moment::End),
];

const HEADLESS_PROGRAM: Program = Program {
    package: "@github/copilot",
    sign_in: "run `copilot login`",
    signed_out: &["no authentication information", "authentication failed", "/login"],
    launch: headless_launch,
    reply: headless_reply,
};

pub struct Copilot;

impl Adapter for Copilot {
    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn instructions(&self) -> &'static Instructions {
        &INSTRUCTIONS
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("COPILOT_HOME").unwrap_or_else(|| home.join(".copilot"))
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        vec![self.folder(home, environment).join("session-state")]
    }

    fn settings(&self, site: &Site) -> Settings {
        let (folder, servers) = match site.shared() {
            Some(top) => (top.join(".github"), "mcp.json"),
            None => (self.folder(&site.home, site.environment), "mcp-config.json"),
        };
        let handler = |&(event, matcher, moment): &Hook| {
            let line = posix_line(Agent::Copilot, moment, site.root);
            let mut handler = json!({
                "type": "command", "bash": line, "powershell": portable(&line), "timeoutSec": moment.timeout().as_secs(),
            });
            if let Some(matcher) = matcher {
                handler["matcher"] = matcher.into();
            }
            (event, handler)
        };
        // `tools` says which are offered. Copilot still asks before it uses one.
        let server = json!({ "type": "local", "command": PROGRAM, "args": ["mcp"], "tools": ["*"] });
        let hooks = Part::Hooks { events: HOOKS.iter().map(handler).collect(), version: Some(1) };
        Settings {
            server: (folder.join(servers), Part::Server("mcpServers", server)),
            hooks: (folder.join("hooks/git-smem.json"), hooks),
            skills: folder.join("skills"),
        }
    }

    fn headless(&self) -> Option<&'static Program> {
        Some(&HEADLESS_PROGRAM)
    }

    fn obstacles(&self, site: &Site) -> Vec<Obstacle> {
        let folder = self.folder(&site.home, site.environment);
        let settings = site.layers(
            folder.join("settings.json"),
            &[".github/copilot/settings.json", ".github/copilot/settings.local.json"],
        );
        let state = site.own(&folder.join("config.json"));
        let obstacles = [
            settings.switch("/disableAllHooks", true, HOOKS_OFF),
            settings.listed("/disabledMcpServers", |name| name == SERVER, SERVER_OFF),
            (site.is_shared && !strings(&state["trustedFolders"]).any(|folder| site.is_within(folder))).then(
                || {
                    Obstacle::new(
                        "this folder is not trusted, so its hooks are ignored",
                        "start `copilot` here and trust the folder for future sessions",
                    )
                },
            ),
        ];
        obstacles.into_iter().flatten().collect()
    }

    fn borrows(&self, owner: Agent, input: &Value, environment: &Environment) -> bool {
        // A Claude Code that Copilot started has the variable too, but sends neither field.
        let is_own_form = input.get("tool_result").is_some()
            || input.get("timestamp").is_some() && environment.text("COPILOT_CLI").is_some();
        owner == Agent::Claude && (is_own_form || common::runs_plugin("COPILOT_PLUGIN_ROOT", environment))
    }

    fn has_plugin(&self, site: &Site) -> bool {
        let settings = site.layers(self.folder(&site.home, site.environment).join("settings.json"), &[]);
        common::enabled_plugin(&settings, "enabledPlugins").is_some()
    }

    fn event(&self, moment: Moment, input: &Value) -> Option<Event> {
        // The hooks in Claude Code's settings get the same fields under other names.
        let field =
            |own, borrowed| input.pointer(own).or_else(|| input.pointer(borrowed)).unwrap_or(&Value::Null);
        let result = match moment {
            Moment::Failed => Some(outcome(&[&input["error"]], Some(true))),
            Moment::After => {
                let text = field("/toolResult/textResultForLlm", "/tool_result/text_result_for_llm");
                let ShellOutput { output, exit, .. } = shell_output(text.as_str().unwrap_or_default());
                Some(Outcome { output: output.to_owned(), failed: exit.map(|exit| exit != 0) })
            }
            _ => None,
        };
        let (tool, arguments) =
            (field("/toolName", "/tool_name"), decoded(field("/toolArgs", "/tool_input")));
        Some(Event {
            // A subagent has a session id of its own.
            session: text(field("/sessionId", "/session_id")),
            transcript: text(field("/transcriptPath", "/transcript_path")).map(Into::into),
            // Only the input before a compaction has this.
            forgets: input.get("trigger").is_some(),
            ends_turn: moment == Moment::Stop && input.get("trigger").is_none(),
            call: ToolCall::new(
                tool,
                field("/toolCallId", "/tool_use_id"),
                &arguments,
                &["bash", "powershell", "Bash"],
                result,
            ),
            ..common::event(input)
        })
    }

    fn answer(&self, _: Moment, answer: &Answer, input: &Value) -> Option<Value> {
        let own = match answer {
            Answer::Context(text) => json!({ "additionalContext": text }),
            Answer::Deny(reason) => {
                json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
            }
            Answer::GoOn(_) => return Some(common::answer(answer, input)),
            Answer::Rewrite { .. } => return None,
        };
        // Of Claude Code's events, only this one takes Claude Code's answer.
        let is_borrowed = input["hook_event_name"] == "PreToolUse";
        Some(if is_borrowed { common::answer(answer, input) } else { own })
    }
}

pub struct ShellOutput<'a> {
    pub output: &'a str,
    /// The last line, as in `shellId: 1 completed with exit code 2` or the older `exited with exit code 2`.
    pub trailer: &'a str,
    pub exit: Option<i32>,
}

pub fn shell_output(text: &str) -> ShellOutput<'_> {
    // In a transcript, what hooks added follows the result.
    let hooked = text.rsplit_once(" Additional guidance from postToolUse hooks:\n");
    let text =
        hooked.and_then(|(before, _)| before.rsplit_once("\n\nTool ")).map_or(text, |(result, _)| result);
    let split = text.trim_end().strip_suffix('>').and_then(|text| text.rsplit_once('<'));
    let (output, trailer) = split.unwrap_or((text, ""));
    let exit = trailer.rsplit_once("exit code ").and_then(|(_, code)| code.parse().ok());
    ShellOutput { output, trailer, exit }
}

fn headless_launch(run: &Run) -> Result<Launch> {
    let own = Copilot.folder(&run.site.home, run.site.environment);
    let config = run.site.own(&own.join("mcp-config.json"));
    let servers = config["mcpServers"].as_object().into_iter().flatten();
    run.make_repository()?;
    // It has no flag for this, and heeds the setting only with the variable below.
    run.write(run.folder.join(".github/copilot/settings.json"), r#"{ "disableAllHooks": true }"#)?;
    // An empty list of tools would mean all of them, so the list names one that does not exist.
    let launch = Launch::new(&[
        "--output-format=json",
        "--available-tools=none",
        "--disable-builtin-mcps",
        "--no-custom-instructions",
        "--no-ask-user",
        "--no-remote-export",
        "--no-auto-update",
        "--log-level=none",
    ]);
    Ok(launch
        .words(servers.map(|(name, _)| format!("--disable-mcp-server={name}")))
        .words([format!("--session-id={}", run.id)])
        .variable("GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS", "true")
        .leaves(own.join("session-state").join(run.id)))
}

fn headless_reply(printed: &str) -> Reply {
    let last = |kind: &str, field: &str| {
        records(printed)
            .filter(|record| record["type"] == kind)
            .filter_map(|record| text(&record["data"][field]))
            .last()
    };
    Reply {
        answer: last("assistant.message", "content"),
        errors: last("session.error", "message").unwrap_or_default(),
    }
}
