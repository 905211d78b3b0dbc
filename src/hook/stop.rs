//! Capturing a session when its agent pauses or ends.

use anyhow::Result;

use crate::agents::{Agent, Event, Moment};
use crate::base::time::{DAY, now};
use crate::capture::{self, Keeps, Membership, Places, Scope, Store};
use crate::memory::Workspace;
use crate::memory::sessions::Sessions;

pub fn capture(agent: Agent, moment: Moment, event: &Event, workspace: &Workspace) -> Result<()> {
    let environment = &workspace.environment;
    let keeps = Keeps::of(workspace.repo());
    let Some(repo) = workspace.repo().filter(|_| keeps != Keeps::Nothing) else { return Ok(()) };
    let (store, detector) = (Store::open(&environment.smem_home()?)?, crate::curate::detector_of(repo)?);
    let mut scope = Scope { repository: Some(Membership::of(repo)), since: Some(now() - DAY) };
    let key = match event.transcript.as_ref().filter(|path| path.is_file()) {
        Some(path) => capture::follow(&store, agent, path, keeps, &detector)?,
        None => {
            let (places, budget) = (Places::of_user(environment)?, capture::budget(Some(repo))?);
            capture::capture(&store, &places, &scope, &detector, budget, &mut |_, _| {})?;
            event.session.as_ref().map(|id| format!("{agent}:{id}"))
        }
    };
    let Some(key) = key else { return Ok(()) };
    let reason = (moment == Moment::End).then(|| event.reason.as_deref().unwrap_or("other"));
    scope.since = None;
    Sessions::open(&store, &detector, &scope, Some(workspace), environment, now())?.keep_up(&key, reason)
}
