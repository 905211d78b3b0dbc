//! From a hook's input to its answer.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde_json::Value;
use smem_agents::{Adapted as _, Answer, Moment, ToolCall};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::files::TextFile;
use smem_base::time::now;
use smem_deliver::Table;
use smem_deliver::hints::{Hint, HintQuery};
use smem_git::Oid;
use smem_guard::Tool;
use smem_ledger::Acceptance;
use smem_memory::{Caller, Workspace};

use super::guarding::Guards;
use super::marks::Marks;
use super::stop;
use crate::install::agents::Setup;
use crate::install::hook_log;
use crate::{app, present};

/// What a hook's line says.
#[derive(Clone, Copy)]
pub struct HookLine {
    /// The agent in whose settings it stands.
    pub owner: Agent,
    pub moment: Moment,
    /// The catalog that a repository's own hook is for.
    pub root: Option<Oid>,
}

/// Does the work of a hook, and returns what to print.
pub fn run(
    HookLine { owner, moment, root }: HookLine,
    input: &[u8],
    environment: &Environment,
    started_in: PathBuf,
) -> Result<Option<Value>> {
    let input: Value = serde_json::from_str(&TextFile::decode_lossy(input).text)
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
    let has_hooks = |agent, project: Option<&Path>| Setup { environment, project }.has_hooks(agent);
    // One event may reach us twice: through a borrowed hook and the agent's own, or through the person's and the
    // repository's. The second would repeat the context, or be taken for the agent insisting.
    let is_for_another_hook = |top: Option<&Path>| {
        let has_own_hooks = borrower.is_some() && (has_hooks(agent, None) || has_hooks(agent, top));
        let has_both = || top.is_some() && has_hooks(owner, None) && has_hooks(owner, top);
        has_own_hooks || has_both() && !marks.takes(&input.to_string(), root.is_some())
    };
    let table = || Table::around(&folder, &Acceptance::of(environment), root);
    if root.is_some() && matches!(moment, Moment::Start | Moment::Stop | Moment::End) {
        // Reading the table accepts the root. A catalog that cannot be read must not cost the memory.
        drop(table());
    }
    match moment {
        Moment::Start => {
            hook_log::record_run(environment, agent);
            marks.sweep();
            let is_due = |workspace: &Workspace| {
                let top = workspace.repo().and_then(|repo| repo.workdir());
                (workspace.repo().is_some() || workspace.memories().is_dir()) && !is_for_another_hook(top)
            };
            let Some(workspace) = workspace().filter(is_due) else { return Ok(None) };
            Ok(present::start_context(&app::start_context(&workspace, now())?).and_then(answer))
        }
        Moment::Before | Moment::After | Moment::Failed => {
            let Some(call) = event.call.take() else { return Ok(None) };
            let Some(table) = table()? else { return Ok(None) };
            let guards = Guards { agent, table: &table, marks: &marks, folder: &folder, environment };
            if call.result.is_none()
                && let Some(said) = guards.before(&call, || is_for_another_hook(Some(&table.top)))?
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
            let is_due = |workspace: &Workspace| {
                borrower.is_some() || !is_for_another_hook(workspace.repo().and_then(|repo| repo.workdir()))
            };
            workspace()
                .filter(is_due)
                .map(|workspace| stop::capture(agent, moment, &event, &workspace))
                .transpose()?;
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
    let find = |output| table.hints(agent, &HintQuery { command: command.clone(), failed, output });
    match (result.as_ref().map(|result| result.output.clone()), agent.adapter().takes_context_before()) {
        (None, true) => find(None),
        (None, false) => Vec::new(),
        (output, true) => find(output),
        (output, false) => find(output).into_iter().chain(find(None)).collect(),
    }
}
