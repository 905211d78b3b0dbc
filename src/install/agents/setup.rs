//! Installing into the files that each agent's adapter names, and taking that out again.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_agents::{Adapted as _, Part, Settings, Site};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::files::WorkTree;
use smem_git::{Oid, Repo};
use smem_ledger::Ledger;

use super::edit;
use super::receipt::{self, Change};
use crate::install::Step;

const SKILLS: [(&str, &str); 5] = [
    ("smem-learn", include_str!("../../../hooks/skills/smem-learn/SKILL.md")),
    ("smem-guard", include_str!("../../../hooks/skills/smem-guard/SKILL.md")),
    ("smem-explain", include_str!("../../../hooks/skills/smem-explain/SKILL.md")),
    ("smem-summarize", include_str!("../../../hooks/skills/smem-summarize/SKILL.md")),
    ("smem-consolidate", include_str!("../../../hooks/skills/smem-consolidate/SKILL.md")),
];

/// Whose settings are meant: a person's, or with `project` those that a repository shares.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub environment: &'a Environment,
    pub project: Option<&'a Path>,
}

/// How much of ours an agent's settings hold.
#[derive(PartialEq)]
pub enum State {
    Absent,
    /// This file lacks our part, or has it as another release wrote it.
    Partial(PathBuf),
    Whole,
}

#[derive(Default)]
pub struct Done {
    pub steps: Vec<Step>,
    pub read_only: Vec<ReadOnly>,
}

/// A file that could not be changed.
#[derive(serde::Serialize)]
pub struct ReadOnly {
    pub place: String,
    /// Our part of it, as a file of its own.
    pub part: String,
}

/// Each of an agent's files, with what we put in it.
fn files(agent: Agent, site: &Site, headless: bool) -> Vec<(PathBuf, Vec<Part>)> {
    let Settings { server, hooks, skills } = agent.adapter().settings(site);
    let mut files = if server.0 == hooks.0 {
        vec![(server.0, vec![server.1, hooks.1])]
    } else {
        vec![(server.0, vec![server.1]), (hooks.0, vec![hooks.1])]
    };
    files.extend(
        SKILLS.map(|(name, text)| (skills.join(name).join("SKILL.md"), vec![Part::Whole(text.to_owned())])),
    );
    let permit = agent.adapter().headless_permit(site).filter(|_| headless);
    files.extend(permit.map(|(path, part)| (path, vec![part])));
    files
}

impl Setup<'_> {
    pub(super) fn site(&self) -> Result<Site<'_>> {
        Ok(Site { root: self.root(), ..self.places()? })
    }

    /// The root that the project's hooks name: that of its catalog, if it has one that can be read.
    pub fn root(&self) -> Option<Oid> {
        let repo = Repo::discover(self.project?).ok()??;
        let ledger = Ledger::find(&repo).ok()??.offline();
        ledger.readable().ok()?;
        ledger.state().root
    }

    /// Enough of the site to find its files, for which no repository is opened.
    fn places(&self) -> Result<Site<'_>> {
        Ok(Site {
            root: None,
            home: self.environment.home()?,
            environment: self.environment,
            repository: self.project.map(WorkTree::new),
            is_shared: self.project.is_some(),
        })
    }

    /// The agents that this person has used.
    pub fn found(environment: &Environment) -> Vec<Agent> {
        let Ok(home) = environment.home() else { return Vec::new() };
        Agent::ALL
            .iter()
            .copied()
            .filter(|agent| agent.adapter().folder(&home, environment).is_dir())
            .collect()
    }

    pub fn has_hooks(&self, agent: Agent) -> bool {
        self.places().is_ok_and(|site| receipt::names_us(&site, &agent.adapter().settings(&site).hooks.0))
    }

    /// Whether a line that a guard has corrected is sure to be the one that the agent runs.
    pub fn takes_rewrites(&self, agent: Agent) -> bool {
        agent.adapter().takes_rewrites()
            && !self.places().is_ok_and(|site| agent.adapter().has_rival_hook(&site))
    }

    /// Every file is read and changed in memory first, so that one which does not parse changes nothing.
    /// One that is read-only holds up no other.
    fn change(
        &self,
        agents: &[Agent],
        headless: bool,
        dry_run: bool,
        plan: impl Fn(&Site, &Path, &[Part]) -> Result<Option<Change>>,
    ) -> Result<Done> {
        let (site, mut seen, mut changes) = (self.site()?, HashSet::new(), Vec::new());
        for (path, parts) in agents.iter().flat_map(|agent| files(*agent, &site, headless)) {
            if seen.insert(path.clone()) {
                changes.extend(plan(&site, &path, &parts)?.map(|change| (change, parts)));
            }
        }
        let mut done = Done::default();
        for (change, parts) in changes {
            if change.is_needed() && receipt::is_read_only(&change.path) {
                let part = parts.iter().try_fold(String::new(), |text, part| edit::add(part, &text));
                let part = part.expect("an empty file takes any part");
                done.read_only.push(ReadOnly { place: change.path.display().to_string(), part });
            } else {
                done.steps.push(change.apply(dry_run)?);
            }
        }
        Ok(done)
    }

    /// With `headless`, an agent may also use our MCP tools where it cannot ask the person first.
    pub fn install(&self, agents: &[Agent], headless: bool, dry_run: bool) -> Result<Done> {
        self.change(agents, headless, dry_run, |site, path, parts| {
            Change::adding(site, path, parts).map(Some)
        })
    }

    pub fn uninstall(&self, agents: &[Agent], dry_run: bool) -> Result<Done> {
        // Some agents read the same skills, which stay while any of them is set up.
        let site = self.site()?;
        let staying = Agent::ALL
            .iter()
            .filter(|agent| !agents.contains(agent) && self.is_installed(**agent).unwrap_or(false));
        let kept: HashSet<_> =
            staying.flat_map(|agent| files(*agent, &site, false)).map(|(path, _)| path).collect();
        self.change(agents, true, dry_run, |site, path, parts| {
            if kept.contains(path) { Ok(None) } else { Change::removing(site, path, parts) }
        })
    }

    pub(super) fn state(&self, agent: Agent) -> Result<State> {
        let site = self.site()?;
        let Settings { server, hooks, .. } = agent.adapter().settings(&site);
        let holds =
            |(path, part): (PathBuf, Part)| anyhow::Ok(Change::removing(&site, &path, &[part])?.is_some());
        let is_present = holds(hooks)? || holds(server)?;
        for (path, parts) in files(agent, &site, false) {
            if Change::adding(&site, &path, &parts)?.is_needed() {
                return Ok(if is_present { State::Partial(path) } else { State::Absent });
            }
        }
        Ok(State::Whole)
    }

    pub fn is_installed(&self, agent: Agent) -> Result<bool> {
        Ok(self.state(agent)? != State::Absent)
    }
}
