//! What happens when an agent runs one of our hooks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use crate::agents::Agent;
use crate::base::environment::Environment;
use crate::base::files::{TextFile, create_private_dir};
use crate::base::text::{clip, one_line, sha256_hex};
use crate::base::time::{now, timestamp};
use crate::capture::{self, Membership, Places, Scope, Store};
use crate::distribute::hints::{self, Call};
use crate::memory::sessions::Sessions;
use crate::memory::{Caller, Workspace};

const KEEP_MARKS: Duration = Duration::from_secs(14 * 86_400);
const MAX_FAULTS: usize = 50;

named_enum! {
    /// When a hook runs.
    pub enum Moment {
        Start = "start",
        Before = "before",
        After = "after",
        Failed = "failed",
        Stop = "stop",
        End = "end",
    }
}

impl Moment {
    /// How long it may take. Each is a little under the timeout that we register.
    pub fn limit(self) -> Duration {
        Duration::from_millis(match self {
            Self::Start => 8000,
            Self::Stop => 25_000,
            Self::End => 2700,
            _ => 4000,
        })
    }
}

/// What an agent wrote to a hook, in any agent's spelling.
struct Payload(Value);

impl Payload {
    fn get(&self, keys: &[&str]) -> &Value {
        keys.iter().map(|key| &self.0[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    fn text(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys).as_str().filter(|text| !text.is_empty())
    }

    fn session(&self) -> Option<&str> {
        self.text(&["session_id", "sessionId", "conversation_id"])
    }

    fn call(&self, moment: Moment) -> Call {
        let decoded = |value: &Value| {
            value
                .as_str()
                .and_then(|text| serde_json::from_str(text).ok())
                .filter(Value::is_object)
                .unwrap_or_else(|| value.clone())
        };
        let (input, result) = (
            decoded(self.get(&["tool_input", "toolInput", "toolArgs"])),
            decoded(self.get(&["error", "tool_response", "toolResult", "tool_output"])),
        );
        let parts = ["stdout", "stderr", "output", "llmContent", "textResultForLlm"]
            .iter()
            .filter_map(|key| result[key].as_str());
        // Gemini labels the first line.
        let output = result
            .as_str()
            .into_iter()
            .chain(parts)
            .collect::<Vec<_>>()
            .join("\n")
            .replacen("Output: ", "", 1);
        let stated = ["Exit Code: ", "exited with code ", "exited with exit code "]
            .iter()
            .find_map(|label| output.rsplit_once(label)?.1.chars().next());
        let status = result["exitCode"].as_i64().map(|code| code != 0).or(stated.map(|digit| digit != '0'));
        Call {
            command: input["command"]
                .as_str()
                .or(input["cmd"].as_str())
                .or(self.text(&["tool_name", "toolName"]).filter(|_| moment == Moment::Failed))
                .unwrap_or_default()
                .to_owned(),
            // Claude Code, whose results have `stdout`, reports failures as another event.
            failed: if moment == Moment::Failed {
                Some(true)
            } else {
                status.or(result.get("stdout").or(result.get("llmContent")).map(|_| false))
            },
            output: Some(output).filter(|_| moment != Moment::Before),
        }
    }
}

fn hint(
    agent: Agent,
    moment: Moment,
    payload: &Payload,
    folder: &Path,
    environment: &Environment,
) -> Result<Option<String>> {
    let call = payload.call(moment);
    if call.command.is_empty() || payload.get(&["is_interrupt"]) == true {
        return Ok(None);
    }
    for hint in hints::find(folder, agent, &call)? {
        let marks = environment.smem_home()?.join("hinted");
        create_private_dir(&marks)?;
        // Creating the file decides between calls that run side by side.
        if std::fs::File::create_new(
            marks.join(&sha256_hex(format!("{} {}", payload.session().unwrap_or_default(), hint.id))[..24]),
        )
        .is_ok()
        {
            return Ok(Some(hint.text));
        }
    }
    Ok(None)
}

fn start(workspace: &Workspace) -> Result<Option<String>> {
    crate::base::files::remove_older(&workspace.environment.smem_home()?.join("hinted"), KEEP_MARKS);
    Ok(crate::present::start_context(&crate::app::start_context(workspace, now())?))
}

fn stop(agent: Agent, moment: Moment, payload: &Payload, workspace: &Workspace) -> Result<()> {
    let (Some(repo), environment) = (workspace.repo(), &workspace.environment) else { return Ok(()) };
    let (store, detector, scope) = (
        Store::open(&environment.smem_home()?)?,
        crate::curate::detector_of(repo)?,
        Scope { repository: Some(Membership::of(repo)), since: None },
    );
    let transcript =
        payload.text(&["transcript_path", "transcriptPath"]).map(Path::new).filter(|path| path.is_file());
    let key = match transcript.filter(|_| [Agent::Claude, Agent::Codex, Agent::Copilot].contains(&agent)) {
        Some(path) => capture::follow(&store, agent, path, &detector)?,
        None => {
            let places = Places::of_user(environment)?;
            capture::capture(
                &store,
                &places,
                &Scope {
                    since: Some(now() - crate::base::time::DAY),
                    repository: Some(Membership::of(repo)),
                },
                &detector,
                capture::budget(Some(repo))?,
                &mut |_, _| {},
            )?;
            payload.session().map(|id| format!("{agent}:{id}"))
        }
    };
    let reason = (moment == Moment::End).then(|| payload.text(&["reason"]).unwrap_or("other"));
    key.map_or(Ok(()), |key| {
        Sessions::open(&store, &detector, &scope, Some(workspace), environment, now())?.keep_up(&key, reason)
    })
}

/// Does a hook's work, and returns what to print.
pub fn run(
    agent: Agent,
    moment: Moment,
    input: &[u8],
    environment: &Environment,
    started_in: PathBuf,
) -> Result<Option<String>> {
    // Grok also runs the hooks in other agents' settings, and shows their output to nobody.
    let agent = if environment.text("GROK_SESSION_ID").is_some() { Agent::Grok } else { agent };
    let payload = Payload(
        serde_json::from_str(&TextFile::decode(input).text)
            .ok()
            .filter(Value::is_object)
            .context("its input is no JSON object")?,
    );
    let folder =
        payload.text(&["cwd"]).or(payload.0["workspace_roots"][0].as_str()).map_or(started_in, PathBuf::from);
    let workspace =
        || Caller { environment: environment.clone(), folder: folder.clone() }.workspace(None).ok();
    let text = match moment {
        Moment::Stop | Moment::End => {
            return workspace()
                .map_or(Ok(()), |workspace| stop(agent, moment, &payload, &workspace))
                .map(|()| None);
        }
        _ if agent == Agent::Grok => None,
        Moment::Start => workspace()
            .filter(|workspace| workspace.repo().is_some() || workspace.memories().is_dir())
            .map(|workspace| start(&workspace))
            .transpose()?
            .flatten(),
        _ => hint(agent, moment, &payload, &folder, environment)?,
    };
    // Only ever added context: no decision, and no changed input.
    let answer = |text| match agent {
        Agent::Copilot => json!({ "additionalContext": text }),
        Agent::Cursor => json!({ "additional_context": text }),
        _ => {
            json!({ "hookSpecificOutput": { "hookEventName": payload.text(&["hook_event_name"]), "additionalContext": text } })
        }
    };
    Ok(text.map(|text| answer(text).to_string()))
}

/// The faults that hooks have had, oldest first, each starting with its time.
fn faults(environment: &Environment) -> Vec<String> {
    let text = environment
        .smem_home()
        .ok()
        .and_then(|home| std::fs::read_to_string(home.join("hook-faults.log")).ok());
    text.unwrap_or_default().lines().map(str::to_owned).collect()
}

/// Those of the last week.
pub fn recent_faults(environment: &Environment) -> Vec<String> {
    faults(environment)
        .into_iter()
        .filter(|line| *line >= timestamp(now() - 7 * crate::base::time::DAY))
        .collect()
}

/// Keeps a fault for `doctor`, since a hook may neither fail nor speak.
pub fn record_fault(environment: &Environment, hook: &str, cause: &str) {
    let mut lines = faults(environment);
    lines.push(
        clip(
            &one_line(&crate::redact::remove_secrets(&format!("{} {hook}: {cause}", timestamp(now())))),
            400,
        )
        .into_owned(),
    );
    let Ok(home) = environment.smem_home() else { return };
    drop(create_private_dir(&home).and_then(|()| {
        crate::base::files::create_private_file(&home.join("hook-faults.log"))?;
        crate::base::files::write_atomically(
            &home.join("hook-faults.log"),
            (lines[lines.len().saturating_sub(MAX_FAULTS)..].join("\n") + "\n").as_bytes(),
        )
    }));
}
