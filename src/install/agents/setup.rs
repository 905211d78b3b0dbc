//! Installing into the files that each agent's adapter names, and taking that out again.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_agents::{Adapted as _, PROGRAM, Part, ROOT_FLAG, Settings, Site};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::files::{TextFile, WorkTree, remove_file, write_atomically};
use smem_deliver::personal_rules;
use smem_git::{Oid, Repo};
use smem_ledger::Ledger;

use super::edit;
use super::receipt::{self, Change};
use crate::install::Step;

const SKILLS: [(&str, &str); 5] = [
    ("smem-learn", include_str!("../../../hooks/plugin/skills/smem-learn/SKILL.md")),
    ("smem-guard", include_str!("../../../hooks/plugin/skills/smem-guard/SKILL.md")),
    ("smem-explain", include_str!("../../../hooks/plugin/skills/smem-explain/SKILL.md")),
    ("smem-summarize", include_str!("../../../hooks/plugin/skills/smem-summarize/SKILL.md")),
    ("smem-consolidate", include_str!("../../../hooks/plugin/skills/smem-consolidate/SKILL.md")),
];

/// Ends a markdown file that is all ours.
const MARK: &str = "<!-- git-smem installed this, and `git smem uninstall` removes it. -->\n";

/// Brings the person's own rules up to date for each agent that takes them only from a file, and is set up.
pub fn refresh_personal_rules(environment: &Environment) -> Result<()> {
    let setup = Setup { environment, project: None };
    for agent in Agent::ALL.iter().copied() {
        let Some(path) = agent.adapter().personal_rules_file(&setup.places()?) else { continue };
        let old = TextFile::read_lossy(&path)?.text;
        let rules = setup.has_hooks(agent).then(|| personal_rules(environment, agent, None)).transpose()?;
        match rules.filter(|rules| !rules.text.is_empty()).map(|rules| format!("{}\n{MARK}", rules.text)) {
            _ if !old.is_empty() && !old.ends_with(MARK) => {}
            Some(new) if new != old => write_atomically(&path, new.as_bytes())?,
            None if !old.is_empty() => remove_file(&path)?,
            _ => {}
        }
    }
    Ok(())
}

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
    files.extend(SKILLS.map(|(name, text)| {
        (skills.join(name).join("SKILL.md"), vec![Part::Whole(format!("{text}\n{MARK}"))])
    }));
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

    /// Whether the project has hooks that name a catalog.
    pub fn names_root(&self, agent: Agent) -> bool {
        let hooks =
            |site: Site| site.repository.as_ref()?.read_lossy(agent.adapter().settings(&site).hooks.0).ok();
        self.places()
            .ok()
            .and_then(hooks)
            .is_some_and(|file| file.text.contains(PROGRAM) && file.text.contains(ROOT_FLAG))
    }

    /// Whether the person has our plugin switched on, in the project if there is one.
    pub fn has_plugin(&self, agent: Agent) -> bool {
        self.places().is_ok_and(|site| agent.adapter().has_plugin(&site))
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
        let site = self.places()?;
        // The plugin brings all but a permission.
        let is_needed =
            |agent: &Agent, path: &Path| match !site.is_shared && agent.adapter().has_plugin(&site) {
                true => agent.adapter().headless_permit(&site).is_some_and(|(permit, _)| permit == path),
                false => files(*agent, &site, headless).iter().any(|(own, _)| own == path),
            };
        self.change(agents, headless, dry_run, |site, path, parts| {
            agents
                .iter()
                .any(|agent| is_needed(agent, path))
                .then(|| Change::adding(site, path, parts))
                .transpose()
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
