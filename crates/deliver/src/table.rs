//! The approved patterns in the form that a hook can search without opening the repository.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::text::one_line;
use smem_git::Oid;
use smem_guard::{Guard, Shape, Tool};
use smem_ledger::{Acceptance, Ledger, Pattern};
use smem_shell::Invocation;

use super::cache::cached;
use super::hints::{self, Hint, HintQuery};
use super::routing::is_for;
use super::select::{guarded, select};

/// An approved pattern's guard.
#[derive(Serialize, Deserialize)]
pub struct Guarding {
    pub id: String,
    pub name: String,
    /// What to do.
    pub fix: String,
    pub guard: Guard,
    agents: Vec<Agent>,
}

impl Guarding {
    pub fn of(pattern: &Pattern) -> Option<Self> {
        let fixes: Vec<_> =
            pattern.resolutions.iter().map(|resolution| one_line(&resolution.summary)).collect();
        Some(Self {
            guard: pattern.guard()?.untested(),
            id: pattern.id.to_string(),
            name: pattern.name.clone(),
            fix: fixes.join(" "),
            agents: Agent::ALL.iter().copied().filter(|agent| is_for(pattern, *agent)).collect(),
        })
    }

    pub fn is_for(&self, agent: Agent) -> bool {
        self.agents.contains(&agent)
    }

    /// It opens with words of which a shell line must hold one. An empty word is in every line.
    fn line(&self) -> String {
        let keys = |shape: &Shape| match shape.key() {
            Some(program) => format!("{program}\x1f"),
            None if shape.unquoted.is_some() => "\x1f".to_owned(),
            None if !shape.path.is_empty() => Invocation::EDITORS.join("\x1f") + "\x1f",
            None => String::new(),
        };
        let names_tools =
            self.guard.calls.iter().any(|shape| shape.key().is_none() && shape.unquoted.is_none());
        let json = serde_json::to_string(self).expect("a guard is plain data");
        format!(
            "{}\t{}\t{json}\n",
            self.guard.calls.iter().map(keys).collect::<String>(),
            u8::from(names_tools)
        )
    }
}

pub struct Table {
    pub top: PathBuf,
    pub git_dir: PathBuf,
    /// The guards' lines, an empty line, and the hints' lines.
    text: String,
    hints_from: usize,
}

/// The table's first line.
#[derive(Serialize, Deserialize)]
struct Origin {
    root: Option<Oid>,
    was_initialized: bool,
}

fn make(ledger: &Ledger) -> Result<String> {
    let catalog = ledger.readable()?.0;
    let state = ledger.state();
    let origin =
        serde_json::to_string(&Origin { root: state.root, was_initialized: state.was_initialized() })?;
    let patterns = select(&catalog)?.0;
    let guarded = guarded(&catalog, &patterns)?;
    let guards: String = guarded.iter().filter_map(Guarding::of).map(|guarding| guarding.line()).collect();
    let hints: String = patterns.iter().map(hints::line).collect();
    Ok(format!("{origin}\n{guards}\n{hints}"))
}

impl Table {
    /// That of the repository around a folder, if the person has accepted its catalog. They do so by running a
    /// hook whose line has `named` that very root.
    pub fn around(folder: &Path, acceptance: &Acceptance, named: Option<Oid>) -> Result<Option<Self>> {
        let Some((top, git_dir)) = smem_git::locate(folder) else { return Ok(None) };
        let mut text = cached(&top, &git_dir, "hints", make)?;
        let Some(end) = text.find('\n') else { return Ok(None) };
        let Origin { root, was_initialized } = serde_json::from_str(text.drain(..=end).as_str())?;
        if !root.is_some_and(|root| acceptance.covers(root, was_initialized || named == Some(root))) {
            return Ok(None);
        }
        let gap = if text.starts_with('\n') { None } else { memchr::memmem::find(text.as_bytes(), b"\n\n") };
        Ok(Some(Self { top, git_dir, hints_from: gap.map_or(0, |at| at + 1), text }))
    }

    /// The guards that could act on a call.
    pub fn guards(&self, agent: Agent, tool: &Tool) -> Vec<Guarding> {
        let may_act = |line: &str| {
            let (keys, rest) = line.split_once('\t')?;
            let is_near = match tool {
                Tool::Shell { command } => keys.split_terminator('\x1f').any(|key| command.contains(key)),
                _ => rest.starts_with('1'),
            };
            let guarding: Guarding = serde_json::from_str(rest.get(2..).filter(|_| is_near)?).ok()?;
            guarding.is_for(agent).then_some(guarding)
        };
        self.text[..self.hints_from].lines().filter_map(may_act).collect()
    }

    /// The hints that fit a call, the most valuable first.
    pub fn hints(&self, agent: Agent, call: &HintQuery) -> Vec<Hint> {
        hints::find(&self.text[self.hints_from..], agent, call)
    }
}
