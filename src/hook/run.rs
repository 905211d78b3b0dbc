//! From a hook's input to its answer.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde_json::Value;
use smem_agents::{Adapted as _, Answer, Moment};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::files::TextFile;
use smem_base::time::now;
use smem_deliver::Live;
use smem_git::Oid;
use smem_guard::World as _;
use smem_ledger::personal;
use smem_memory::{Caller, Workspace};
use smem_shell::resolved;

use super::guarding::Guards;
use super::session::{HookSession, with_status};
use super::{fetching, stop};
use crate::app::{NamingHook, Starter};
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
    pub is_plugin: bool,
}

/// Does the work of a hook, and returns what to print.
pub fn run(
    HookLine { owner, moment, root, is_plugin }: HookLine,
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
    let Some(event) = agent.adapter().event(moment, &input) else { return Ok(None) };
    let event = with_status(agent, event);
    let folder = event.folder.clone().unwrap_or(started_in);
    let session = HookSession::of(agent, &event, environment)?;
    let marks = &session.marks;
    if event.forgets {
        marks.clear();
    }
    let workspace =
        || Caller { environment: environment.clone(), folder: folder.clone() }.workspace(None).ok();
    let answer = |said: Answer| agent.adapter().answer(moment, &said, &input);
    let has_hooks = |agent, project: Option<&Path>| Setup { environment, project }.has_hooks(agent);
    // One event may reach us several times: through the person's hook, the repository's and the plugin's, and through
    // those that an agent borrows. A second answer would repeat the context, or be taken for the agent insisting.
    let is_for_another_hook = |top: Option<&Path>| {
        let has_own_hooks = || has_hooks(agent, None) || has_hooks(agent, top);
        let is_in_other_form = borrower.is_some() && !agent.adapter().has_common_form();
        let source = format!("{owner} {is_plugin} {}", root.is_some());
        is_in_other_form && has_own_hooks() || !session.lasting.takes(&format!("{agent} {input}"), &source)
    };
    if let Some(root) = root.filter(|_| moment == Moment::Start && !event.forgets)
        && let Some(Err(error)) = workspace().and_then(|here| Some(fetching::complete(here.repo()?, root)))
    {
        hook_log::record_fault(environment, &format!("{owner} {moment}"), &format!("{error:#}"));
    }
    let homes = [folder.clone()].into_iter().chain(agent.adapter().project(environment)).collect();
    let world = Live::new(homes, environment, Some(agent), root, &session);
    if root.is_some() {
        // Reading the rules accepts the root.
        world.session_checkout();
    }
    let call = event.call.as_ref();
    let guards = Guards {
        session: &session,
        world: &world,
        folder: &resolved(&folder, call.and_then(|call| call.folder.as_deref()).unwrap_or_default()),
        machine: &agent.adapter().machine(call.map_or("", |call| &call.name), environment),
        personal: personal::git_dir(environment)?,
        compactions: &|| agent.adapter().compactions(&input),
    };
    match moment {
        Moment::Start => {
            hook_log::record_run(environment, agent);
            marks.sweep();
            let is_project = |here: &Workspace| here.repo().is_some() || here.memories().is_dir();
            let Some(workspace) = workspace().filter(is_project) else { return Ok(None) };
            let project = workspace.repo().and_then(|repo| repo.workdir());
            let named_by = match root {
                Some(_) => NamingHook::This,
                None if (Setup { environment, project }).names_root(owner) => NamingHook::Another,
                None => NamingHook::None,
            };
            let text = if is_for_another_hook(project) {
                // Only the repository's own hook knows how its fetch has gone.
                root.and_then(|_| app::guards_off(&workspace, named_by))
                    .map(|why| present::notice(why).to_owned())
            } else {
                let own = event.session.as_deref().filter(|_| event.goes_on);
                present::start_context(&app::start_context(
                    &workspace,
                    Starter { agent, own, named_by },
                    now(),
                )?)
            };
            Ok(text.map(Answer::Context).and_then(answer))
        }
        Moment::Before | Moment::After | Moment::Failed => {
            let Some(call) = call else { return Ok(None) };
            let said = match call.result {
                None => guards.before(call, || {
                    is_for_another_hook(world.session_checkout().as_ref().map(|own| &*own.top))
                })?,
                Some(_) => guards.after(call).map(Answer::Context),
            };
            match said {
                Some(said) => Ok(answer(said)),
                None => world.finish().map(|()| None),
            }
        }
        Moment::Stop | Moment::End => {
            hook_log::record_run(environment, agent);
            let Some(workspace) = workspace() else { return Ok(None) };
            let is_doubled = is_for_another_hook(workspace.repo().and_then(|repo| repo.workdir()));
            let said = (event.ends_turn && !is_doubled).then(|| guards.end_turn()).flatten();
            match said {
                // The turn goes on, and is captured when it does end.
                Some(said) => Ok(answer(said)),
                None if is_doubled && (borrower.is_none() || agent.adapter().has_common_form()) => Ok(None),
                None => stop::capture(agent, moment, &event, &workspace).map(|()| None),
            }
        }
    }
}
