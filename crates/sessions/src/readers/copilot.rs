//! GitHub Copilot CLI: `session-state/<session>/events.jsonl`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use smem_agents::copilot::{ShellOutput, shell_output};
use smem_base::Agent;

use super::arguments::{record_call, word_after};
use super::json::Json;
use super::lines::{Record, resume_records};
use super::reader::{Found, Reader, Source};
use crate::digest::{Kind, Outcome, Sandbox};
use crate::project::Origin;
use crate::prose::Speaker;
use crate::recorder::{Recorder, StepRef};

/// Event types are named `<family>.<event>`.
const FAMILIES: &[&str] =
    &["session", "user", "assistant", "tool", "permission", "hook", "system", "skill", "subagent"];

pub(super) struct Copilot;

impl Reader for Copilot {
    fn agent(&self) -> Agent {
        Agent::Copilot
    }

    fn discover(&self, folder: &Path, found: &mut Found) {
        found.add_files(Agent::Copilot, folder, 2, |name| name == "events.jsonl");
    }

    fn read(&self, source: &Source, recorder: &mut Recorder) -> Result<()> {
        let folder = source.path.parent().and_then(Path::file_name).unwrap_or_default();
        recorder.summary().id = folder.to_string_lossy().into_owned();

        resume_records(&source.path, recorder, Session::default(), |session, line, recorder| {
            recorder.time(line.get("timestamp").time());
            session.take(&line.get("type").text(), line.get("data"), recorder)
        })
    }
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Session {
    /// Commands that are still running, by shell id.
    shells: HashMap<String, StepRef>,
    /// Calls that read from such a shell, by call id.
    polls: HashMap<String, StepRef>,
}

impl Session {
    fn take(&mut self, kind: &str, data: Json, recorder: &mut Recorder) -> Record {
        let id = data.get("toolCallId").text();
        match kind {
            "session.start" => start(data, recorder),
            "session.context_changed" => {
                recorder.enter(&data.get("cwd").text());
                recorder.on_branch(&data.get("branch").text());
            }
            // One with a source is a task for a subagent.
            "user.message" if data.get("source").text().starts_with("agent") => {
                recorder.say(Speaker::Plan, &data.get("content").text())
            }
            // The text of a skill, or a notice.
            "user.message"
                if ["skill", "system"].iter().any(|own| data.get("source").text().starts_with(own)) => {}
            "user.message" => recorder.prompt(&data.get("content").text()),
            "assistant.message" => {
                recorder.spend(data.get("outputTokens").tokens());
                recorder.say(Speaker::Agent, &data.get("content").text());
            }
            "abort" => recorder.interruption(),
            "tool.execution_start" => self.call(&id, data, recorder),
            "tool.execution_complete" => self.result(&id, data, recorder),
            "permission.completed" => {
                let answer = data.get("result");
                if let Some(step) =
                    recorder.find(&id).filter(|_| answer.get("kind").text().starts_with("denied"))
                {
                    recorder.refused(step, answer.get("feedback").str().as_deref());
                }
            }
            // Input tokens are reported only here; output was counted reply by reply.
            "session.shutdown" => {
                for (_, model) in data.get("modelMetrics").fields() {
                    let usage = model.get("usage");
                    recorder.spend(
                        usage
                            .get("inputTokens")
                            .tokens()
                            .saturating_sub(usage.get("cacheReadTokens").tokens()),
                    );
                }
            }
            _ if FAMILIES.contains(&kind.split('.').next().unwrap_or(kind)) => {}
            _ => return Record::Unknown,
        }
        Record::Known
    }

    fn call(&mut self, id: &str, data: Json, recorder: &mut Recorder) {
        let (tool, arguments) = (data.get("toolName").text(), data.get("arguments"));
        let shell = arguments.any(&["shellId", "sessionId"]).id();
        if matches!(&*tool, "read_bash" | "write_bash" | "read_powershell" | "write_powershell") {
            recorder.count(id);
            self.polls
                .extend(shell.and_then(|shell| self.shells.get(&shell)).map(|step| (id.to_owned(), *step)));
        } else if let Some(step) = record_call(recorder, id, &tool, arguments, Sandbox::Unknown) {
            self.shells.extend(shell.map(|shell| (shell, step)));
        }
    }

    fn result(&mut self, id: &str, data: Json, recorder: &mut Recorder) {
        let failed = data.get("success").raw() == "false";
        let text =
            if failed { data.get("error").get("message") } else { data.get("result").get("content") }.text();
        let ShellOutput { output, trailer, exit } = shell_output(&text);
        if failed || exit.is_some_and(|exit| exit != 0) {
            recorder.count_failed(id);
        }
        let polled = self.polls.remove(id).filter(|_| !failed);
        let Some(step) = polled.or_else(|| recorder.find(id)) else { return };
        if failed {
            let said_no = matches!(&*data.get("error").get("code").text(), "rejected" | "denied")
                || text.starts_with("The user rejected");
            recorder.finish(step, if said_no { Outcome::Refused } else { Outcome::Failed }, &text);
        } else if recorder.step(step).kind != Kind::Shell {
            recorder.finish(step, Outcome::Ok, &text);
        } else if exit.is_some() {
            recorder.exited(step, exit, output);
        } else {
            let shell = word_after(trailer, "shellId:").or_else(|| word_after(trailer, "id:"));
            self.shells.extend(shell.map(|shell| (shell.to_owned(), step)));
            recorder.progress(step, output);
        }
    }
}

fn start(data: Json, recorder: &mut Recorder) {
    let context = data.get("context");
    let summary = recorder.summary();
    (summary.model, summary.branch) = (data.get("selectedModel").string(), context.get("branch").string());
    let remote = context
        .get("repositoryHost")
        .str()
        .zip(context.get("repository").str())
        .map(|(host, name)| format!("https://{host}/{name}"));
    let (cwd, commit) = (context.any(&["cwd", "gitRoot"]).string(), context.get("headCommit").string());
    recorder.place(Origin { cwd, remote, commit, ..Origin::default() });
}
