//! Codex.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::text::{count, sha256_hex};
use smem_guard::{Machine, System};

use super::adapter::Adapter;
use super::common;
use super::event::{Answer, Event, Moment, ToolCall, outcome};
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
            server: (folder.join("config.toml"), Part::TomlServer),
            hooks: (folder.join("hooks.json"), hooks),
            skills: site.shared().unwrap_or(&site.home).join(".agents/skills"),
        }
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
        let idle = idle_hooks(site, &hooks_file, &config["hooks"]["state"]);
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
    let real =
        file.parent().and_then(|folder| folder.canonicalize().ok()).map(|real| real.join("hooks.json"));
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

fn numbered(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}
