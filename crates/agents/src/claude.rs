//! Claude Code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::yaml::quoted;
use smem_guard::{Machine, System};

use super::adapter::Adapter;
use super::common;
use super::event::{Answer, Event, Moment, ToolCall, outcome, text};
use super::headless::{Launch, Program, Reply, Run, records};
use super::instructions::{AGENTS_MD, Instructions, RuleFolder, Switches};
use super::settings::{Hook, Part, SERVER, Settings, line};
use super::site::{HOOKS_OFF, Obstacle, SERVER_OFF, Site, strings};

const INSTRUCTIONS: Instructions = Instructions {
    // The second group exists since 2.1.277.
    groups: &[&["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"], &[AGENTS_MD, ".claude/AGENTS.md"]],
    personal: &["CLAUDE.local.md"],
    hides_subfolders: true,
    follows_imports: true,
    own_files: &["CLAUDE.md", ".claude/CLAUDE.md"],
    rule_folder: Some(RuleFolder {
        path: ".claude/rules",
        ending: ".md",
        front_matter: Some(|paths| {
            let items: String = paths.iter().map(|path| format!("  - {}\n", quoted(path))).collect();
            if paths.is_empty() { items } else { format!("paths:\n{items}") }
        }),
    }),
    signs: &["CLAUDE.md", ".claude/CLAUDE.md"],
    switches: Some(Switches {
        file: ".claude/settings.json",
        change: |settings, is_personal, reading| {
            let excluded = strings(&settings["claudeMdExcludes"]);
            reading.excluded.extend(excluded.map(|glob| (glob.to_owned(), "claudeMdExcludes")));
            let mode = &settings["pluginConfigs"]["agents-md@builtin"]["options"]["instructionFiles"];
            match mode.as_str().filter(|_| is_personal) {
                Some("claude-md") => reading.groups.truncate(1),
                Some("claude-md-and-agents-md") => reading.groups = vec![reading.groups.concat()],
                Some("managed-only") => reading.excluded.push(("**".to_owned(), "instructionFiles")),
                _ => {}
            }
        },
    }),
    ..Instructions::NONE
};

const HOOKS: &[Hook] = &[
    ("SessionStart", None, Moment::Start),
    ("PreToolUse", Some("Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|Skill|mcp__.*"), Moment::Before),
    ("PostToolUse", Some("Bash|PowerShell"), Moment::After),
    ("PostToolUseFailure", None, Moment::Failed),
    ("Stop", None, Moment::Stop),
    ("PreCompact", None, Moment::Stop),
    ("SessionEnd", None, Moment::End),
];

const REPOSITORY_SETTINGS: &[&str] = &[".claude/settings.json", ".claude/settings.local.json"];
const PLUGIN_HOOKS: [&str; 2] = ["hooks/hooks.json", ".claude-plugin/plugin.json"];

const HEADLESS_PROGRAM: Program = Program {
    package: "@anthropic-ai/claude-code",
    sign_in: "run `claude auth login`",
    signed_out: &[
        "not logged in",
        "/login",
        "invalid api key",
        "failed to authenticate",
        "authentication_failed",
    ],
    launch: headless_launch,
    reply: headless_reply,
};

pub struct Claude;

impl Adapter for Claude {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn instructions(&self) -> &'static Instructions {
        &INSTRUCTIONS
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude"))
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        let older = environment.path("CLAUDE_CONFIG_DIR").is_none().then(|| home.join(".config/claude"));
        [self.folder(home, environment)].into_iter().chain(older).map(|root| root.join("projects")).collect()
    }

    fn settings(&self, site: &Site) -> Settings {
        let (folder, servers) = match site.shared() {
            Some(top) => (top.join(".claude"), top.join(".mcp.json")),
            None => (self.folder(&site.home, site.environment), state_file(site)),
        };
        let hooks = common::hooks(
            HOOKS,
            |moment| json!({ "command": line(Agent::Claude, moment, site.root, site.environment), "timeout": moment.timeout().as_secs() }),
        );
        Settings {
            server: (servers, Part::usual_server()),
            hooks: (folder.join("settings.json"), hooks),
            skills: folder.join("skills"),
        }
    }

    fn headless(&self) -> Option<&'static Program> {
        Some(&HEADLESS_PROGRAM)
    }

    fn obstacles(&self, site: &Site) -> Vec<Obstacle> {
        let settings =
            site.layers(self.folder(&site.home, site.environment).join("settings.json"), REPOSITORY_SETTINGS);
        let state = site.own(&state_file(site));
        let projects = || state["projects"].as_object().into_iter().flatten();
        let here = projects().find(|(folder, _)| site.top() == Some(Path::new(folder))).map(|(_, here)| here);
        let is_trusted = projects()
            .any(|(folder, project)| project["hasTrustDialogAccepted"] == true && site.is_within(folder));
        let obstacles = [
            settings.switch("/disableAllHooks", true, HOOKS_OFF),
            settings
                .listed("/disabledMcpjsonServers", |name| name == SERVER, SERVER_OFF)
                .filter(|_| site.is_shared),
            here.filter(|here| strings(&here["disabledMcpServers"]).any(|name| name == SERVER))
                .map(|_| Obstacle::new(SERVER_OFF, "enable smem in Claude Code's /mcp")),
            // In a folder that it has never seen, it asks before it does anything.
            here.filter(|_| !is_trusted).map(|_| {
                Obstacle::new(
                    "this folder is not trusted, so only `claude -p` runs hooks here",
                    "start `claude` here and trust the folder",
                )
            }),
        ];
        obstacles.into_iter().flatten().collect()
    }

    fn has_plugin(&self, site: &Site) -> bool {
        let folder = self.folder(&site.home, site.environment);
        let settings = site.layers(folder.join("settings.json"), REPOSITORY_SETTINGS);
        let installed = site.own(&folder.join("plugins/installed_plugins.json"));
        common::enabled_plugin(&settings, "enabledPlugins")
            .is_some_and(|name| !installed["plugins"][name].is_null())
    }

    fn event(&self, moment: Moment, input: &Value) -> Option<Event> {
        let response = &input["tool_response"];
        let result = match moment {
            Moment::Failed if input["is_interrupt"] == true => return None,
            Moment::Failed => Some(outcome(&[&input["error"]], Some(true))),
            Moment::After if response.is_string() => Some(outcome(&[response], None)),
            Moment::After => Some(outcome(&[&response["stdout"], &response["stderr"]], status_of(response))),
            _ => None,
        };
        let call = ToolCall::new(
            &input["tool_name"],
            &input["tool_use_id"],
            &input["tool_input"],
            &["Bash", "PowerShell"],
            result,
        );
        Some(Event { call, ..common::event(input) })
    }

    fn takes_rewrites(&self) -> bool {
        true
    }

    fn has_rival_hook(&self, site: &Site) -> bool {
        let folder = self.folder(&site.home, site.environment);
        let settings = site.layers(folder.join("settings.json"), REPOSITORY_SETTINGS);
        let installed = site.own(&folder.join("plugins/installed_plugins.json"));
        let is_enabled = |name: &str| {
            settings.all().filter_map(|one| one["enabledPlugins"].get(name)).last()
                == Some(&Value::Bool(true))
        };
        let plugins =
            installed["plugins"].as_object().into_iter().flatten().filter(|(name, _)| is_enabled(name));
        let places = plugins
            .flat_map(|(_, copies)| copies.as_array().into_iter().flatten())
            .filter_map(|copy| copy["installPath"].as_str());
        let of_plugins: Vec<_> = places
            .flat_map(|place| PLUGIN_HOOKS.map(|file| site.own(&Path::new(place).join(file))))
            .collect();
        settings.all().chain(&of_plugins).any(|one| common::has_other_hook(one, "PreToolUse", "Bash"))
    }

    fn shell(&self, machine: &Machine, environment: &Environment) -> Option<&'static str> {
        let has_zsh = || machine.system == System::Macos || environment.has_program("zsh");
        (!["bash", "zsh"].contains(&&*machine.shell)).then(|| if has_zsh() { "zsh" } else { "bash" })
    }

    fn project(&self, environment: &Environment) -> Option<PathBuf> {
        environment.path("CLAUDE_PROJECT_DIR")
    }

    fn has_failed(&self, tail: &str, call: &str) -> Option<bool> {
        let status = |line: &str| {
            let record: Value = serde_json::from_str(line).ok()?;
            let notice = record["content"].as_str().filter(|_| record["type"] == "queue-operation")?;
            let field =
                |tag| Some(notice.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0);
            let exit = field("summary").and_then(|summary| summary.rsplit_once("(exit code "));
            let has_failed =
                field("status")? != "completed" || exit.is_some_and(|(_, code)| !code.starts_with('0'));
            (field("tool-use-id")? == call).then_some(has_failed)
        };
        tail.lines().rev().filter(|line| line.contains(call)).find_map(status)
    }

    fn late_transcript(&self, event: &Event) -> Option<PathBuf> {
        // A subagent's hooks are given its parent's.
        let main = event.transcript.as_ref()?;
        let of_subagent = |id| main.with_extension("").join(format!("subagents/agent-{id}.jsonl"));
        Some(event.subagent.as_ref().map_or_else(|| main.clone(), of_subagent))
    }

    fn reply_of(&self, tail: &str, call: &str) -> Option<String> {
        let reply = |line: &str| {
            let record: Value = serde_json::from_str(line).ok()?;
            let has_call = record["message"]["content"].as_array()?.iter().any(|block| block["id"] == call);
            text(&record["message"]["id"]).filter(|_| has_call)
        };
        tail.lines().filter(|line| line.contains(call)).find_map(reply)
    }

    fn answer(&self, _: Moment, answer: &Answer, input: &Value) -> Option<Value> {
        Some(common::answer(answer, input))
    }
}

/// Whether a line failed, though Claude Code reports it as a success.
///
/// It excuses status 1 of any line that ends in a program such as `diff` or `grep`, also where an earlier step failed.
/// A line that went to the background has no status until a notice of its end is in the transcript.
fn status_of(response: &Value) -> Option<bool> {
    let has_ended = response["backgroundTaskId"].is_null();
    has_ended.then(|| response["returnCodeInterpretation"].is_string() || response["interrupted"] == true)
}

/// Where it keeps a person's MCP servers, and what it knows of each project.
fn state_file(site: &Site) -> PathBuf {
    site.environment.path("CLAUDE_CONFIG_DIR").as_ref().unwrap_or(&site.home).join(".claude.json")
}

fn headless_launch(_: &Run) -> Result<Launch> {
    // `--bare` would drop the hooks too, but also a sign-in by subscription.
    let launch = Launch::new(&[
        "--print",
        "--output-format=stream-json",
        "--verbose",
        "--safe-mode",
        "--tools=",
        "--strict-mcp-config",
        "--disable-slash-commands",
        "--no-session-persistence",
    ]);
    // Even with no tools, it would send the model any file that the prompt names as `@path`.
    Ok(launch.variable("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"))
}

fn headless_reply(printed: &str) -> Reply {
    let mut reply = Reply::default();
    for record in records(printed) {
        // It retries a refused key for minutes, and only these records tell that from a slow model.
        if record["subtype"] == "api_retry" {
            reply.errors = format!("a request failed: {}", text(&record["error"]).unwrap_or_default());
        } else if record["type"] == "result" && record["is_error"] == true {
            reply.errors = text(&record["result"]).unwrap_or_else(|| record["errors"].to_string());
        } else if record["type"] == "result" {
            reply.answer = text(&record["result"]);
        }
    }
    reply
}
