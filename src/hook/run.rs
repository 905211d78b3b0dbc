//! From a hook's input to its answer.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::guarding::Guards;
use super::marks::Marks;
use super::stop;
use crate::agents::{Agent, Answer, Moment, Tool, ToolCall};
use crate::base::environment::Environment;
use crate::base::files::TextFile;
use crate::base::time::now;
use crate::distribute::Table;
use crate::distribute::hints::{Call, Hint};
use crate::install::agents::Setup;
use crate::install::hook_log;
use crate::memory::{Caller, Workspace};
use crate::{app, present};

/// Does the work of a hook in the settings of `owner`, and returns what to print.
pub fn run(
    owner: Agent,
    moment: Moment,
    input: &[u8],
    environment: &Environment,
    started_in: PathBuf,
) -> Result<Option<Value>> {
    let input: Value = serde_json::from_str(&TextFile::decode(input).text)
        .ok()
        .filter(Value::is_object)
        .context("its input is no JSON object")?;
    let borrower =
        Agent::ALL.iter().copied().find(|other| other.adapter().borrows(owner, &input, environment));
    let agent = borrower.unwrap_or(owner);
    let Some(mut event) = agent.adapter().event(moment, &input) else { return Ok(None) };
    let (folder, marks) = (event.folder.clone().unwrap_or(started_in), Marks::of(&event, environment)?);
    if event.forgets {
        marks.clear();
    }
    let workspace =
        || Caller { environment: environment.clone(), folder: folder.clone() }.workspace(None).ok();
    let answer = |text| agent.adapter().answer(moment, &Answer::Context(text), &input);
    let has_own_hooks_too = |top: Option<&Path>| {
        borrower.is_some()
            && [None, top].into_iter().any(|project| Setup { environment, project }.has_hooks(agent))
    };
    match moment {
        Moment::Start => {
            hook_log::record_run(environment, agent);
            marks.sweep();
            // An agent that also has hooks of its own would get the context twice.
            let is_due = |workspace: &Workspace| {
                let top = workspace.repo().and_then(|repo| repo.workdir());

                (workspace.repo().is_some() || workspace.memories().is_dir()) && !has_own_hooks_too(top)
            };
            let Some(workspace) = workspace().filter(is_due) else { return Ok(None) };
            Ok(present::start_context(&app::start_context(&workspace, now())?).and_then(answer))
        }
        Moment::Before | Moment::After | Moment::Failed => {
            let Some(call) = event.call.take() else { return Ok(None) };
            let Some(table) = Table::around(&folder)? else { return Ok(None) };
            let guards = Guards { agent, table: &table, marks: &marks, folder: &folder, environment };
            // An agent that runs both its own hook and a borrowed one would take the second for insisting.
            if call.result.is_none()
                && !has_own_hooks_too(Some(&table.top))
                && let Some(said) = guards.before(&call)?
            {
                return Ok(agent.adapter().answer(moment, &said, &input));
            }
            let hints = hints_for(agent, &call, &table);
            if let Some(note) = call.result.as_ref().and_then(|_| guards.after(&call, &hints)) {
                return Ok(answer(note));
            }
            let compactions = LazyCell::new(|| agent.adapter().compactions(&input));
            for hint in hints {
                if let Some(answer) = answer(hint.text)
                    && marks.claim(&format!("{} {}", hint.id, *compactions))?
                {
                    return Ok(Some(answer));
                }
            }
            Ok(None)
        }
        Moment::Stop | Moment::End => {
            hook_log::record_run(environment, agent);
            workspace().map(|workspace| stop::capture(agent, moment, &event, &workspace)).transpose()?;
            Ok(None)
        }
    }
}

fn hints_for(agent: Agent, ToolCall { name, tool, result }: &ToolCall, table: &Table) -> Vec<Hint> {
    let failed = result.as_ref().and_then(|result| result.failed);
    let command = match tool {
        Tool::Shell { command } => command,
        _ if failed == Some(true) => name,
        _ => return Vec::new(),
    };
    let find = |output| table.hints(agent, &Call { command: command.clone(), failed, output });
    match (result.as_ref().map(|result| result.output.clone()), agent.adapter().takes_context_before()) {
        (None, true) => find(None),
        (None, false) => Vec::new(),
        (output, true) => find(output),
        (output, false) => find(output).into_iter().chain(find(None)).collect(),
    }
}
