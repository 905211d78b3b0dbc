//! Whether an agent really uses what we installed.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use smem_agents::{Adapted as _, Obstacle, PROGRAM, Site};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_base::files::WorkTree;
use smem_base::time::{Millis, date};
use smem_sessions::Store;

use super::receipt::is_read_only;
use super::setup::{Setup, State};
use crate::install::hook_log;

/// A session's first record may be this much older or newer than its first hook.
const SLACK: Millis = 60_000;

pub struct Health {
    pub is_installed: bool,
    pub has_plugin: bool,
    /// When the newest captured session ended.
    pub last_captured: Option<Millis>,
    pub obstacles: Vec<Obstacle>,
}

/// The agent's own switches that stand in the way, for a person who works in the repository at `top`.
pub fn obstacles(agent: Agent, setup: Setup, top: Option<&Path>) -> Result<Vec<Obstacle>> {
    let (adapter, site) = (agent.adapter(), Site { repository: top.map(WorkTree::new), ..setup.site()? });
    Ok(adapter
        .obstacles(&site)
        .into_iter()
        .chain(site.lost_server(&adapter.settings(&site).server))
        .collect())
}

/// Looks at the person's own settings and at the repository's, and judges by whichever works better.
pub fn health(agent: Agent, environment: &Environment, top: Option<&Path>) -> Result<Health> {
    let mut sessions = Vec::new();
    if let Some(store) = Store::if_present(&environment.smem_home()?)? {
        sessions = store.summaries(|one| one.flavor == agent && one.parent.is_none())?;
    }
    let last_start = sessions.iter().map(|session| session.started).max();
    let mut outcomes = Vec::new();
    for project in [None].into_iter().chain(top.map(Some)) {
        let setup = Setup { environment, project };
        let state = match setup.state(agent) {
            Err(_) if project.is_some() && !setup.has_hooks(agent) => continue,
            state => state?,
        };
        let flag = if project.is_some() { " --shared" } else { "" };
        outcomes.push(match state {
            State::Absent => continue,
            State::Partial(file) => vec![Obstacle::new(
                format!("our part of {} is missing or out of date", file.display()),
                format!("run `git smem install --agent {agent}{flag}`"),
            )],
            State::Whole => {
                let mut found = obstacles(agent, setup, top)?;
                // Sessions elsewhere say nothing about a repository's hooks.
                if found.is_empty() && project.is_none() {
                    found.extend(last_start.and_then(|started| silence(agent, setup, started)));
                }
                found
            }
        });
    }
    let own = Setup { environment, project: None };
    let has_plugin = Setup { environment, project: top }.has_plugin(agent);
    if has_plugin {
        let mut found = obstacles(agent, own, top)?;
        if own.is_installed(agent)? {
            outcomes.clear();
            found.push(Obstacle::new(
                "its own settings have git smem too, so it lists each skill twice",
                format!("run `git smem uninstall --agent {agent}`, which leaves the plugin"),
            ));
        }
        outcomes.push(found);
    }
    Ok(Health {
        is_installed: !outcomes.is_empty(),
        has_plugin,
        last_captured: sessions.iter().map(|session| session.ended).max(),
        obstacles: outcomes.into_iter().min_by_key(Vec::len).unwrap_or_default(),
    })
}

/// A session that no hook noticed shows a cause that we cannot see, such as a company's policy.
fn silence(agent: Agent, setup: Setup, started: Millis) -> Option<Obstacle> {
    let installed =
        agent.adapter().settings(&setup.site().ok()?).hooks.0.symlink_metadata().ok()?.modified().ok();
    let known_good: SystemTime = installed.max(hook_log::last_run(setup.environment, agent))?;
    (started > known_good.duration_since(UNIX_EPOCH).ok()?.as_millis() as Millis + SLACK).then(|| {
        Obstacle::new(
            format!("no hook ran in its session of {}", date(started)),
            format!(
                "see that {PROGRAM} is on the PATH that {} starts with, and that no policy of your organisation forbids hooks",
                agent.adapter().title()
            ),
        )
    })
}

/// Starts the program by its name, as hooks and MCP settings do, and sees that it can keep its data.
pub fn try_program(environment: &Environment) -> Result<()> {
    let path = environment.path("PATH").unwrap_or_default();
    let said = Command::new(PROGRAM).arg("--version").env("PATH", path).stdin(Stdio::null()).output();
    let said = said.map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => {
            fail(format!("{PROGRAM} is not on the path, so no hook finds it"), "add its folder to PATH")
        }
        _ => fail(format!("the {PROGRAM} on the path does not start: {error}"), "install it again"),
    })?;
    let version = env!("CARGO_PKG_VERSION");
    if !String::from_utf8_lossy(&said.stdout).split_whitespace().any(|word| word == version) {
        return Err(fail(
            format!("the {PROGRAM} on the path, which hooks run, is not version {version}"),
            "remove the other one, or put this one's folder first in PATH",
        ));
    }
    let home = environment.smem_home()?;
    if is_read_only(&home.join("hinted")) {
        return Err(fail(
            format!("{} is read-only, so hooks can give no hint and capture nothing", home.display()),
            "check its permissions, or set SMEM_HOME to another folder",
        ));
    }
    Ok(())
}
