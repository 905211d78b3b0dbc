//! Capturing a session when its agent pauses or ends.

use anyhow::Result;
use smem_agents::{Event, Moment};
use smem_base::Agent;
use smem_base::time::{DAY, now};
use smem_memory::Workspace;
use smem_memory::sessions::Sessions;

use crate::app::Finder;

pub fn capture(agent: Agent, moment: Moment, event: &Event, workspace: &Workspace) -> Result<()> {
    let Some(repo) = workspace.repo() else { return Ok(()) };
    let mut finder = Finder::of_repo(repo, &workspace.environment)?;
    let key = match event.transcript.as_ref().filter(|path| path.is_file()) {
        Some(path) => finder.follow(agent, path, workspace.top())?,
        None => {
            finder.scope.since = Some(now() - DAY);
            finder.capture(&mut |_, _| {})?;
            finder.scope.since = None;
            event.session.as_ref().map(|id| format!("{agent}:{id}"))
        }
    };
    let Some(key) = key else { return Ok(()) };
    let reason = (moment == Moment::End).then(|| event.reason.as_deref().unwrap_or("other"));
    let Finder { store, detector, scope, .. } = &finder;
    Sessions::open(store, detector, scope, Some(workspace), &workspace.environment, now())?
        .keep_up(&key, reason)
}
