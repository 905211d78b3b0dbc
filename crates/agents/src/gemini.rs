//! Gemini CLI.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::files::{MAX_FILE, read_up_to};
use smem_guard::{Machine, Outcome, System};

use super::adapter::Adapter;
use super::common;
use super::event::{Answer, Event, Moment, ToolCall, text};
use super::headless::{Launch, Program, Reply, Run};
use super::instructions::{Instructions, Switches};
use super::settings::{Hook, PROGRAM, Part, SERVER, Settings, line};
use super::site::{HOOKS_OFF, Obstacle, SERVER_OFF, Site, strings};

const HOOKS: &[Hook] = &[
    ("SessionStart", None, Moment::Start),
    (
        "BeforeTool",
        Some("invoke_agent|run_shell_command|replace|write_file|activate_skill|mcp_.*"),
        Moment::Before,
    ),
    ("AfterTool", Some("run_shell_command|invoke_agent|replace|write_file"), Moment::After),
    ("AfterAgent", None, Moment::Stop),
    ("PreCompress", Some("manual"), Moment::Stop),
    ("SessionEnd", None, Moment::End),
];

const INSTRUCTIONS: Instructions = Instructions {
    groups: &[&["GEMINI.md"]],
    follows_imports: true,
    own_files: &["GEMINI.md"],
    signs: &["GEMINI.md"],
    switches: Some(Switches {
        file: ".gemini/settings.json",
        change: |settings, _, reading| {
            let names: Vec<_> = strings(&settings["context"]["fileName"]).map(str::to_owned).collect();
            if !names.is_empty() {
                reading.groups = vec![names];
            }
        },
    }),
    ..Instructions::NONE
};

const ENTITIES: &str = "\n(Above, &lt; and &gt; stand for the less-than and greater-than signs.)";
const PERMIT_FILE: &str = "policies/git-smem.toml";
const HEADLESS_PERMIT: &str = include_str!("../../../hooks/agents/gemini-headless.toml");

const HEADLESS_PROGRAM: Program = Program {
    package: "@google/gemini-cli",
    sign_in: "start `gemini` and sign in, or set GEMINI_API_KEY",
    signed_out: &[
        "auth method",
        "must specify the gemini_api_key",
        "api key not valid",
        "manual authorization is required",
    ],
    launch: headless_launch,
    reply: |printed| {
        let result: Value = serde_json::from_str(printed).unwrap_or_default();
        Reply {
            answer: text(&result["response"]),
            errors: text(&result["error"]["message"]).unwrap_or_default(),
        }
    },
};

/// A tool that is always denied is not offered. 999 is the highest priority.
const DENY_ALL: &str = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n";

pub struct Gemini;

impl Adapter for Gemini {
    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn instructions(&self) -> &'static Instructions {
        &INSTRUCTIONS
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        // The variable stands in for the home folder, not for `.gemini`.
        environment.path("GEMINI_CLI_HOME").as_deref().unwrap_or(home).join(".gemini")
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        vec![self.folder(home, environment).join("tmp")]
    }

    fn settings(&self, site: &Site) -> Settings {
        let folder = site
            .shared()
            .map_or_else(|| self.folder(&site.home, site.environment), |top| top.join(".gemini"));
        let hooks = common::hooks(
            HOOKS,
            |moment| json!({ "command": line(Agent::Gemini, moment, site.root, site.environment), "timeout": moment.timeout().as_millis() }),
        );
        Settings {
            server: (folder.join("settings.json"), Part::usual_server()),
            hooks: (folder.join("settings.json"), hooks),
            // It reads Codex's folder too, and warns of a skill that is in both.
            skills: site.shared().unwrap_or(&site.home).join(".agents/skills"),
        }
    }

    fn headless_permit(&self, site: &Site) -> Option<(PathBuf, Part)> {
        // It ignores a repository's policies.
        let file = self.folder(&site.home, site.environment).join(PERMIT_FILE);
        (!site.is_shared).then_some((file, Part::Whole(HEADLESS_PERMIT.to_owned())))
    }

    fn headless(&self) -> Option<&'static Program> {
        Some(&HEADLESS_PROGRAM)
    }

    fn obstacles(&self, site: &Site) -> Vec<Obstacle> {
        let folder = self.folder(&site.home, site.environment);
        if site.top().is_some() && !is_trusted(site, &folder) {
            return vec![Obstacle::new(
                "this folder is not trusted, so it loads no hook, MCP server or rule here",
                "start `gemini` here and trust the folder, or type /permissions there",
            )];
        }
        let settings = site.layers(folder.join("settings.json"), &[".gemini/settings.json"]);
        let allowed = settings.get("/mcp/allowed").filter(|(list, _)| strings(list).next().is_some());
        let is_allowed = allowed.map(|(list, _)| strings(list).any(|name| name == SERVER));
        let is_on = |pointer| settings.get(pointer).is_some_and(|(value, _)| *value == true);
        let needs_no_prompt = is_allowed == Some(true)
            || is_on("/mcpServers/smem/trust")
            || is_on("/mcp/autoAllowInHeadless")
            || folder.join(PERMIT_FILE).exists();
        let obstacles = [
            settings.switch("/hooksConfig/enabled", false, HOOKS_OFF),
            settings.listed(
                "/hooksConfig/disabled",
                |line| line.contains(PROGRAM),
                "a hook of ours is switched off",
            ),
            settings.listed("/mcp/excluded", |name| name == SERVER, SERVER_OFF),
            allowed.filter(|_| is_allowed == Some(false)).map(|(_, file)| {
                Obstacle::new(SERVER_OFF, format!("add \"smem\" to `mcp.allowed` in {}", file.display()))
            }),
            (site.own(&folder.join("mcp-server-enablement.json"))[SERVER]["enabled"] == false)
                .then(|| Obstacle::new(SERVER_OFF, "run `gemini mcp enable smem`")),
            (!needs_no_prompt).then(|| {
                Obstacle::new(
                    "`gemini -p` hides our MCP tools, since it cannot ask you before each use",
                    "to allow them there, run `git smem install --agent gemini --headless`",
                )
            }),
        ];
        obstacles.into_iter().flatten().collect()
    }

    fn has_plugin(&self, site: &Site) -> bool {
        let extensions = self.folder(&site.home, site.environment).join("extensions");
        // Each override is a folder with `/*`, and with `!` it switches the extension off there. The last one wins.
        let overrides = site.own(&extensions.join("extension-enablement.json"));
        let here = site.top().unwrap_or(&site.home);
        let holds = |line: &&str| here.starts_with(line.trim_start_matches('!').trim_end_matches('*'));
        let is_off = strings(&overrides[SERVER]["overrides"])
            .filter(holds)
            .last()
            .is_some_and(|line| line.starts_with('!'));
        extensions.join(SERVER).is_dir() && !is_off
    }

    fn event(&self, moment: Moment, input: &Value) -> Option<Event> {
        let compresses = input["hook_event_name"] == "PreCompress";
        // That one comes before every request to the model, whether or not anything is compressed.
        if compresses && input["trigger"] == "auto" {
            return None;
        }
        let result = matches!(moment, Moment::After | Moment::Failed).then(|| {
            let (exit, output) =
                shell_output(input["tool_response"]["llmContent"].as_str().unwrap_or_default());
            Outcome { output: output.to_owned(), failed: Some(exit.is_some_and(|exit| exit != 0)) }
        });
        let event = common::event(input);
        Some(Event {
            call: ToolCall::new(
                &input["tool_name"],
                &input["tool_use_id"],
                &input["tool_input"],
                &["run_shell_command"],
                result,
            ),
            // A subagent's calls look like its parent's, so the start and the end of one count as a new context.
            forgets: event.forgets || compresses || input["tool_name"] == "invoke_agent",
            // A changed message is written again, so the file must be read whole.
            transcript: None,
            ends_turn: input["hook_event_name"] == "AfterAgent",
            ..event
        })
    }

    fn compactions(&self, input: &Value) -> usize {
        let path = Path::new(input["transcript_path"].as_str().unwrap_or_default());
        // Each summary that replaced the history opens with this tag.
        read_up_to(path, MAX_FILE)
            .map_or(0, |bytes| memchr::memmem::find_iter(&bytes, "<state_snapshot>").count())
    }

    fn takes_context_before(&self) -> bool {
        false
    }

    fn takes_rewrites(&self) -> bool {
        true
    }

    fn has_rival_hook(&self, site: &Site) -> bool {
        let settings = site.layers(
            self.folder(&site.home, site.environment).join("settings.json"),
            &[".gemini/settings.json"],
        );
        settings.all().any(|one| common::has_other_hook(one, "BeforeTool", "run_shell_command"))
    }

    fn shell(&self, machine: &Machine, _: &Environment) -> Option<&'static str> {
        (machine.system == System::Windows).then_some("powershell")
    }

    fn answer(&self, _: Moment, answer: &Answer, input: &Value) -> Option<Value> {
        let text = match answer {
            Answer::Context(text) => text,
            Answer::Deny(reason) | Answer::GoOn(reason) => {
                return Some(json!({ "decision": "deny", "reason": reason }));
            }
            Answer::Rewrite { command, .. } => {
                let own = json!({ "hookEventName": "BeforeTool", "tool_input": common::with_command(&input["tool_input"], command) });
                return Some(json!({ "hookSpecificOutput": own }));
            }
        };
        // Gemini turns these signs into entities, so that `2>&1` would be copied as `2&gt;&1`.
        let note = if text.contains(['<', '>']) { ENTITIES } else { "" };
        Some(common::answer(&Answer::Context(format!("{text}{note}")), input))
    }
}

fn is_trusted(site: &Site, folder: &Path) -> bool {
    if let Some(stated) =
        site.environment.text("GEMINI_CLI_TRUST_WORKSPACE").and_then(|text| text.parse().ok())
    {
        return stated;
    }
    let file = site.environment.path("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let rules = site.own(&file.unwrap_or_else(|| folder.join("trustedFolders.json")));
    let fitting = rules.as_object().into_iter().flatten().filter(|(path, level)| {
        let path = Path::new(path);
        site.is_within(path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(path))
    });
    site.own(&folder.join("settings.json"))["security"]["folderTrust"]["enabled"] == false
        || fitting.max_by_key(|(path, _)| path.len()).is_some_and(|(_, level)| level != "DO_NOT_TRUST")
}

/// The exit status of a shell call, which is left out when it is 0, and the output between the labels.
pub fn shell_output(text: &str) -> (Option<i32>, &str) {
    const TRAILERS: [&str; 5] =
        ["Process Group PGID:", "Background PIDs:", "Signal:", "Exit Code:", "Error: (none)"];
    // What hooks added follows the result.
    let text = text.rsplit_once("\n\n<hook_context>").map_or(text, |(result, _)| result);
    let text = text.rsplit_once("\n</untrusted_context>").map_or(text, |(result, _)| result);
    let labelled = text.strip_prefix("Output: ").or_else(|| Some(text.split_once("\nOutput: ")?.1));
    let (mut exit, mut output) = (None, labelled.unwrap_or(text).trim_end());
    for label in TRAILERS {
        if let Some((before, last)) = output.rsplit_once('\n').filter(|(_, last)| last.starts_with(label)) {
            (exit, output) = (exit.or_else(|| last.strip_prefix("Exit Code:")?.trim().parse().ok()), before);
        }
    }
    (exit, output)
}

fn headless_launch(run: &Run) -> Result<Launch> {
    run.make_repository()?;
    let policy = run.write("deny.toml", DENY_ALL)?;
    // These have no flag. `tools.core` holds also where an administrator's policies make it ignore ours.
    let settings = json!({
        "context": { "fileName": "NONE.md", "includeDirectoryTree": false },
        "hooksConfig": { "enabled": false },
        "ide": { "enabled": false },
        "skills": { "enabled": false },
        "tools": { "core": [] },
    });
    run.write(run.folder.join(".gemini/settings.json"), &settings.to_string())?;
    let own = Gemini.folder(&run.site.home, run.site.environment);
    // It loads the nearest `.env` above its folder, and anybody can put one into `/tmp`.
    #[cfg(unix)]
    match [own.join(".env"), own.with_file_name(".env")].iter().find(|file| file.is_file()) {
        Some(file) => std::os::unix::fs::symlink(file, run.scratch.join(".env"))?,
        None => drop(run.write(".env", "")?),
    }
    Ok(Launch::new(&["--output-format=json", "--extensions=none", "--allowed-mcp-server-names=none"])
        .words([format!("--admin-policy={}", policy.display())])
        .variable("GEMINI_CLI_TRUST_WORKSPACE", "true")
        // It would hand a sandbox the prompt on a command line, and with no tools there is nothing to confine.
        .variable("GEMINI_SANDBOX", "false")
        // When its sign-in has run out, it then says so and opens no browser.
        .variable("NO_BROWSER", "true")
        // After a failed request it writes a report there, with the prompt in it.
        .variable(if cfg!(windows) { "TEMP" } else { "TMPDIR" }, run.scratch)
        .leaves(own.join("tmp").join(run.id))
        .leaves(own.join("history").join(run.id)))
}
