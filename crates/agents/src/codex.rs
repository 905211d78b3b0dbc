//! Codex.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_base::files::RealPath as _;
use smem_base::text::{count, file_name, sha256_hex};
use smem_guard::{Machine, System};

use super::adapter::Adapter;
use super::common;
use super::event::{Answer, Event, Moment, ToolCall, outcome, text};
use super::headless::{Launch, Program, Reply, Run, records};
use super::instructions::{AGENTS_MD, Instructions, SizeLimit, Switches};
use super::settings::{Hook, Part, Settings, call, posix_line};
use super::site::{HOOKS_OFF, Obstacle, SERVER_OFF, Site, strings};

/// Codex trusts each by a digest of its matcher, line and time limit. Changing one switches the hook off.
const HOOKS: &[Hook] = &[
    ("SessionStart", None, Moment::Start),
    ("PreToolUse", Some("Bash|apply_patch|mcp__.*"), Moment::Before),
    ("PostToolUse", Some("Bash"), Moment::After),
    ("Stop", None, Moment::Stop),
    ("PreCompact", None, Moment::Stop),
    ("SessionEnd", None, Moment::End),
];

const INSTRUCTIONS: Instructions = Instructions {
    groups: &[&["AGENTS.override.md"], &[AGENTS_MD]],
    personal: &["AGENTS.override.md"],
    size_limit: Some(SizeLimit { bytes: 32 << 10, setting: "`project_doc_max_bytes` in .codex/config.toml" }),
    switches: Some(Switches {
        file: ".codex/config.toml",
        change: |settings, _, reading| {
            let limit = settings["project_doc_max_bytes"].as_u64().and_then(|bytes| bytes.try_into().ok());
            reading.size_limit = limit.or(reading.size_limit);
            if let Some(names) = settings.get("project_doc_fallback_filenames") {
                reading.groups.truncate(2);
                reading.groups.extend(strings(names).map(|name| vec![name.to_owned()]));
            }
        },
    }),
    ..Instructions::NONE
};

const HEADER_OPENINGS: &[&str] = &["Chunk ID:", "Command:", "Wall time", "Process exited"];

const HEADLESS_PROGRAM: Program = Program {
    package: "@openai/codex",
    sign_in: "run `codex login`, or set the key that your model provider needs",
    signed_out: &["401 unauthorized", "not logged in", "sign in again", "missing environment variable"],
    launch: headless_launch,
    reply: headless_reply,
};

/// Each brings tools, or runs something of the person's. `--disable` would refuse a name that a release lacks.
const HEADLESS_FEATURES_OFF: &[&str] = &[
    "apps",
    "browser_use",
    "code_mode",
    "code_mode_only",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "multi_agent_v2",
    "plugins",
    "request_permissions_tool",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "standalone_web_search",
    "token_budget",
    "tool_suggest",
    "unified_exec",
    "view_image",
];

const HEADLESS_SETTINGS: &[&str] = &[
    "agents.enabled=false",
    "approval_policy=never",
    "notify=[]",
    "project_doc_max_bytes=0",
    "project_root_markers=[]",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "web_search=disabled",
];

pub struct Codex;

impl Adapter for Codex {
    fn title(&self) -> &'static str {
        "Codex"
    }

    fn instructions(&self) -> &'static Instructions {
        &INSTRUCTIONS
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("CODEX_HOME").unwrap_or_else(|| home.join(".codex"))
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        ["sessions", "archived_sessions"].map(|name| self.folder(home, environment).join(name)).into()
    }

    fn settings(&self, site: &Site) -> Settings {
        let folder =
            site.shared().map_or_else(|| self.folder(&site.home, site.environment), |top| top.join(".codex"));
        let hooks = common::hooks(HOOKS, |moment| {
            json!({
                "command": posix_line(Agent::Codex, moment, site.root),
                // Without quotes, it means the same to `cmd` and to PowerShell.
                "commandWindows": call(Agent::Codex, moment, site.root),
                "timeout": moment.timeout().as_secs(),
            })
        });
        Settings {
            server: (folder.join("config.toml"), Part::TomlServer { passed: PLACES }),
            hooks: (folder.join("hooks.json"), hooks),
            skills: site.shared().unwrap_or(&site.home).join(".agents/skills"),
        }
    }

    fn headless(&self) -> Option<&'static Program> {
        Some(&HEADLESS_PROGRAM)
    }

    fn obstacles(&self, site: &Site) -> Vec<Obstacle> {
        let path = self.folder(&site.home, site.environment).join("config.toml");
        let (config, (hooks_file, _)) = (site.own(&path), self.settings(site).hooks);
        let is_trusted = (config["projects"].as_object().into_iter().flatten())
            .any(|(folder, project)| project["trust_level"] == "trusted" && site.is_within(folder));
        if site.is_shared && !is_trusted {
            return vec![Obstacle::new(
                "this project is not trusted, so its settings are ignored",
                "start `codex` here and trust the project",
            )];
        }
        let settings = site.layers(path, if is_trusted { &[".codex/config.toml"] } else { &[] });
        let states = &config["hooks"]["state"];
        let mut idle = idle_hooks(site, &hooks_file, states);
        if let Some(plugin) = common::enabled_plugin(&settings, "plugins") {
            let is_of_plugin = |(key, state): &(&String, &Value)| {
                key.starts_with(&format!("{plugin}:"))
                    && state["trusted_hash"].is_string()
                    && state["enabled"] != false
            };
            let trusted = states.as_object().into_iter().flatten().filter(is_of_plugin).count();
            idle = idle.min(HOOKS.len().saturating_sub(trusted));
        }
        let obstacles = [
            settings.switch("/features/hooks", false, HOOKS_OFF),
            settings.switch("/features/codex_hooks", false, HOOKS_OFF),
            settings.switch("/mcp_servers/smem/enabled", false, SERVER_OFF),
            (idle > 0).then(|| {
                Obstacle::new(
                    format!("it skips {} of ours as untrusted or disabled", count(idle, "hook")),
                    "start `codex`, type /hooks, and trust and enable the hooks of git-smem",
                )
            }),
        ];
        obstacles.into_iter().flatten().collect()
    }

    fn borrows(&self, owner: Agent, input: &Value, environment: &Environment) -> bool {
        // Its answer to a rewrite would be an approval in Claude Code and in Copilot, so it must be surely Codex.
        let is_in_plugin = common::runs_plugin("PLUGIN_ROOT", environment)
            && !common::runs_plugin("COPILOT_PLUGIN_ROOT", environment);
        let has_own_transcript =
            input["transcript_path"].as_str().is_some_and(|path| file_name(path).starts_with("rollout-"));
        owner == Agent::Claude && (is_in_plugin || has_own_transcript)
    }

    fn has_common_form(&self) -> bool {
        true
    }

    fn has_plugin(&self, site: &Site) -> bool {
        let settings = site.layers(self.folder(&site.home, site.environment).join("config.toml"), &[]);
        let is_off = settings.get("/features/plugins").is_some_and(|(value, _)| *value == false);
        common::enabled_plugin(&settings, "plugins").is_some() && !is_off
    }

    fn event(&self, moment: Moment, input: &Value) -> Option<Event> {
        let result = matches!(moment, Moment::After | Moment::Failed).then(|| {
            outcome(&[&input["tool_response"]], input["tool_response"].as_str().and_then(status_in))
        });
        let call = ToolCall::new(
            &input["tool_name"],
            &input["tool_use_id"],
            &input["tool_input"],
            &["Bash"],
            result,
        );
        Some(Event { call, ..common::event(input) })
    }

    fn takes_rewrites(&self) -> bool {
        true
    }

    fn has_rival_hook(&self, site: &Site) -> bool {
        let layers = ["hooks.json", "config.toml"].map(|name| {
            site.layers(self.folder(&site.home, site.environment).join(name), &[&format!(".codex/{name}")])
        });
        layers
            .iter()
            .flat_map(|one| one.all())
            .any(|settings| common::has_other_hook(settings, "PreToolUse", "Bash"))
    }

    fn shell(&self, machine: &Machine, _: &Environment) -> Option<&'static str> {
        (machine.system == System::Windows).then_some("powershell")
    }

    fn has_failed(&self, tail: &str, call: &str) -> Option<bool> {
        let status = |line: &str| {
            let record: Value = serde_json::from_str(line).ok()?;
            let payload = &record["payload"];
            let ended = [&payload["item"], payload]
                .into_iter()
                .find(|one| one["id"] == call || one["call_id"] == call)?;
            ended["exit_code"].as_i64().map(|code| code != 0).or_else(|| status_in(ended["output"].as_str()?))
        };
        tail.lines().rev().filter(|line| line.contains(call)).find_map(status)
    }

    fn answer(&self, _: Moment, answer: &Answer, input: &Value) -> Option<Value> {
        let mut printed = common::answer(answer, input);
        // Codex takes a new input only beside this word. It approves nothing there: approval is a later event.
        if matches!(answer, Answer::Rewrite { .. }) {
            printed["hookSpecificOutput"]["permissionDecision"] = "allow".into();
        }
        Some(printed)
    }
}

/// Whether the header before a command's output says that it failed. Only older releases give a hook that header.
fn status_in(output: &str) -> Option<bool> {
    // A command's own output may quote one.
    let has_header = HEADER_OPENINGS.iter().any(|opening| output.starts_with(opening));
    let (header, _) = output.split_once("\nOutput:").filter(|_| has_header)?;
    header.split_once("Process exited with code ").map(|(_, code)| !code.starts_with('0'))
}

/// How many of our hooks in `file` Codex will not run. `states` is its record of what the person trusted,
/// by each hook's position in the file.
fn idle_hooks(site: &Site, file: &Path, states: &Value) -> usize {
    let installed = if site.is_shared { site.of_repository(file) } else { site.own(file) };
    // Codex follows the links in `CODEX_HOME` before it names a file there.
    let real = file.parent().and_then(|folder| folder.real_path().ok()).map(|real| real.join("hooks.json"));
    let runs = |&(event, _, moment): &Hook| {
        let event_name =
            event.chars().flat_map(|c| [c.is_uppercase().then_some('_'), Some(c)]).flatten().skip(1);
        let event_name = event_name.collect::<String>().to_lowercase();
        let is_trusted = |group: &Value, handler: &Value, position: String| {
            let command = &handler[if cfg!(windows) { "commandWindows" } else { "command" }];
            let mut identity = json!({
                "event_name": event_name,
                "hooks": [{ "async": false, "command": command, "timeout": handler["timeout"], "type": "command" }],
            });
            if let Some(matcher) = group.get("matcher") {
                identity["matcher"] = matcher.clone();
            }
            let digest = format!("sha256:{}", sha256_hex(identity.to_string()));
            [Some(file), real.as_deref()].into_iter().flatten().any(|file| {
                let state = &states[format!("{}:{event_name}:{position}", file.display())];
                state["trusted_hash"] == digest && state["enabled"] != false
            })
        };
        numbered(&installed["hooks"][event]).any(|(outer, group)| {
            numbered(&group["hooks"]).any(|(inner, handler)| {
                handler["command"] == posix_line(Agent::Codex, moment, site.root)
                    && is_trusted(group, handler, format!("{outer}:{inner}"))
            })
        })
    };
    HOOKS.iter().filter(|hook| !runs(hook)).count()
}

/// The variables that move the store or the transcripts. Without them, the server would open another store than the hooks.
const PLACES: &[&str] = &[
    "SMEM_HOME",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "COPILOT_HOME",
    "GEMINI_CLI_HOME",
    "GROK_HOME",
    "GOLDFISH_HOME",
    "GOLDFISH_WORKSPACE",
];

fn numbered(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}

fn headless_launch(run: &Run) -> Result<Launch> {
    let catalog = run.write("models.json", &without_tools(&run.output_of(&["debug", "models"])?)?)?;
    // No switch covers all MCP servers, and an empty table would only be merged into the person's.
    let config = run.site.own(&Codex.folder(&run.site.home, run.site.environment).join("config.toml"));
    let servers = config["mcp_servers"].as_object().into_iter().flatten();
    let servers: Vec<_> = servers.map(|(name, _)| format!("{}={{enabled=false}}", json!(name))).collect();
    let settings = (HEADLESS_FEATURES_OFF.iter().map(|name| format!("features.{name}=false")))
        .chain(HEADLESS_SETTINGS.iter().map(ToString::to_string))
        .chain([
            format!("mcp_servers={{{}}}", servers.join(",")),
            format!("model_catalog_json={}", catalog.display()),
        ]);
    let launch =
        Launch::new(&["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only"]);
    // With no place to run in, a tool that a later release adds reaches neither a shell nor a file.
    Ok(launch
        .words(settings.map(|setting| format!("--config={setting}")))
        .variable("CODEX_EXEC_SERVER_URL", "none"))
}

/// Codex's list of models, less the tools that a model's entry brings. No setting drops those, or code mode.
fn without_tools(catalog: &str) -> Result<String> {
    let mut catalog: Value = serde_json::from_str(catalog).unwrap_or_default();
    let models = catalog.get_mut("models").and_then(Value::as_array_mut).ok_or_else(|| {
        fail("`codex debug models` printed no list of models", "update Codex, then run the command again")
    })?;
    for model in models.iter_mut().filter(|model| model.is_object()) {
        model["tool_mode"] = Value::Null;
        model["apply_patch_tool_type"] = Value::Null;
        model["multi_agent_version"] = Value::Null;
        model["experimental_supported_tools"] = json!([]);
        model["supports_search_tool"] = false.into();
    }
    Ok(catalog.to_string())
}

fn headless_reply(printed: &str) -> Reply {
    let mut reply = Reply::default();
    for record in records(printed) {
        if record["item"]["type"] == "agent_message" {
            reply.answer = text(&record["item"]["text"]);
        } else if let Some(error) = text(&record["error"]["message"]).or_else(|| text(&record["message"])) {
            // Each retry is reported, and only the last error ended the run.
            reply.errors = error;
        }
    }
    reply
}
