//! Registering the MCP server, the hooks and the skills with each agent.

mod receipt;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::Step;
use crate::agents::Agent::{self, *};
use crate::base::environment::Environment;
use receipt::Change;
use settings::Part;

const SKILLS: [(&str, &str); 2] = [
    ("smem-summarize", include_str!("../../../hooks/skills/smem-summarize/SKILL.md")),
    ("smem-consolidate", include_str!("../../../hooks/skills/smem-consolidate/SKILL.md")),
];

/// Whose settings are meant: a person's, or with `project` those that a repository shares.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub environment: &'a Environment,
    pub project: Option<&'a Path>,
}

fn hooks(agent: Agent) -> Option<Value> {
    let text = match agent {
        Claude => include_str!("../../../hooks/agents/claude.json"),
        Codex => include_str!("../../../hooks/agents/codex.json"),
        Gemini => include_str!("../../../hooks/agents/gemini.json"),
        Grok => include_str!("../../../hooks/agents/grok.json"),
        Cursor => include_str!("../../../hooks/agents/cursor.json"),
        Copilot => include_str!("../../../hooks/agents/copilot.json"),
        // Its hooks are JavaScript plugins.
        Opencode => return None,
    };
    Some(serde_json::from_str(text).expect("the snippets are valid"))
}

impl Setup<'_> {
    /// An agent's folder of settings.
    fn folder(&self, agent: Agent) -> Result<PathBuf> {
        let (variable, home) = (|name| self.environment.path(name), self.environment.home()?);
        Ok(match (self.project, agent) {
            (Some(top), Copilot) => top.join(".github"),
            (Some(top), _) => top.join(format!(".{agent}")),
            (None, Claude) => variable("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            (None, Codex) => variable("CODEX_HOME").unwrap_or(home.join(".codex")),
            (None, Gemini) => variable("GEMINI_CLI_HOME").unwrap_or(home).join(".gemini"),
            (None, Grok) => variable("GROK_HOME").unwrap_or(home.join(".grok")),
            (None, Copilot) => variable("COPILOT_HOME").unwrap_or(home.join(".copilot")),
            (None, Cursor) => home.join(".cursor"),
            (None, Opencode) => variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("opencode"),
        })
    }

    /// The agents that this person has used.
    pub fn found(environment: &Environment) -> Vec<Agent> {
        Agent::ALL
            .iter()
            .copied()
            .filter(|agent| {
                Setup { environment, project: None }.folder(*agent).is_ok_and(|folder| folder.is_dir())
            })
            .collect()
    }

    /// Each file, with what we put in it.
    fn files(&self, agent: Agent) -> Result<Vec<(PathBuf, Vec<Part>)>> {
        let (folder, base) = (
            self.folder(agent)?,
            self.project.map_or_else(|| self.environment.home(), |top| Ok(top.to_owned()))?,
        );
        let plain = json!({ "command": "git-smem", "args": ["mcp"] });
        let (server_file, server) = match agent {
            Claude if self.project.is_some() => (base.join(".mcp.json"), Part::Server("mcpServers", plain)),
            Claude => (
                self.environment.path("CLAUDE_CONFIG_DIR").unwrap_or(base.clone()).join(".claude.json"),
                Part::Server("mcpServers", plain),
            ),
            Codex | Grok => (folder.join("config.toml"), Part::TomlServer),
            Gemini => (folder.join("settings.json"), Part::Server("mcpServers", plain)),
            Cursor => (folder.join("mcp.json"), Part::Server("mcpServers", plain)),
            Copilot => (
                folder.join(if self.project.is_some() { "mcp.json" } else { "mcp-config.json" }),
                Part::Server(
                    "mcpServers",
                    json!({ "type": "local", "command": "git-smem", "args": ["mcp"], "tools": ["*"] }),
                ),
            ),
            Opencode => {
                let place = if self.project.is_some() { &base } else { &folder };
                (
                    Some(place.join("opencode.jsonc"))
                        .filter(|file| file.exists())
                        .unwrap_or(place.join("opencode.json")),
                    Part::Server("mcp", json!({ "type": "local", "command": ["git-smem", "mcp"] })),
                )
            }
        };
        let hooks_file = folder.join(match agent {
            Claude | Gemini => "settings.json",
            Grok | Copilot => "hooks/git-smem.json",
            _ => "hooks.json",
        });
        let mut files = vec![(server_file, vec![server])];
        match hooks(agent).map(Part::Hooks) {
            Some(hooks) if files[0].0 == hooks_file => files[0].1.push(hooks),
            hooks => files.extend(hooks.map(|hooks| (hooks_file, vec![hooks]))),
        }
        // Gemini reads Codex's folder too, and warns of a skill that is in both.
        let skills =
            if matches!(agent, Codex | Gemini) { base.join(".agents") } else { folder }.join("skills");
        files
            .extend(SKILLS.map(|(name, text)| (skills.join(name).join("SKILL.md"), vec![Part::Whole(text)])));
        Ok(files)
    }

    /// Every file is read and changed in memory first, so that one which does not parse changes nothing.
    fn change(
        &self,
        agents: &[Agent],
        dry_run: bool,
        plan: impl Fn(&Self, &Path, &[Part]) -> Result<Option<Change>>,
    ) -> Result<Vec<Step>> {
        let files = agents.iter().map(|agent| self.files(*agent)).collect::<Result<Vec<_>>>()?;
        let mut seen = std::collections::HashSet::new();
        let changes = files
            .iter()
            .flatten()
            .filter(|(path, _)| seen.insert(path))
            .filter_map(|(path, parts)| plan(self, path, parts).transpose())
            .collect::<Result<Vec<_>>>()?;
        changes.into_iter().map(|change| change.apply(dry_run)).collect()
    }

    pub fn install(&self, agents: &[Agent], dry_run: bool) -> Result<Vec<Step>> {
        self.change(agents, dry_run, |setup, path, parts| Change::adding(setup, path, parts).map(Some))
    }

    pub fn uninstall(&self, agents: &[Agent], dry_run: bool) -> Result<Vec<Step>> {
        // Codex and Gemini read the same skills, which stay while either is set up.
        let stays = |agent: &Agent| !agents.contains(agent) && self.is_installed(*agent).unwrap_or(false);
        let kept = [Codex, Gemini]
            .iter()
            .copied()
            .filter(stays)
            .map(|agent| self.files(agent))
            .collect::<Result<Vec<_>>>()?;
        let is_kept = |path: &Path| kept.iter().flatten().any(|(kept, _)| kept == path);
        self.change(agents, dry_run, |setup, path, parts| {
            if is_kept(path) { Ok(None) } else { Change::removing(setup, path, parts) }
        })
    }

    /// Whether installing would change nothing.
    pub fn is_installed(&self, agent: Agent) -> Result<bool> {
        Ok(self.install(&[agent], true)?.iter().all(|step| step.action == "kept"))
    }
}
