//! What an agent's session is given when it starts.

use std::path::PathBuf;

use anyhow::Result;

use super::state::State;
use crate::base::time::Millis;
use crate::memory::{Workspace, recall, sessions};

/// The tokens that a session starts with, unless `smem.startBudget` says otherwise. Codex cuts at 2,500.
const BUDGET: usize = 1500;
const NEXT_STEPS: usize = 5;

pub struct StartContext {
    /// In tokens.
    pub budget: usize,
    pub now: Millis,
    /// The brief and the consolidated memory.
    pub standing: recall::Found,
    /// The folder of the private notes, and the gist of them.
    pub notebook: PathBuf,
    pub notes: Vec<String>,
    pub plans: State,
}

/// `present::start_context` puts it into words.
pub fn start_context(workspace: &Workspace, now: Millis) -> Result<StartContext> {
    let (budget, notebook) =
        (crate::git::size_setting(workspace.repo(), "smem.startBudget")?, workspace.notebook()?);
    Ok(StartContext {
        budget: budget.map_or(BUDGET, |budget| budget as usize),
        now,
        standing: recall::standing(workspace, now)?,
        notes: sessions::notes(&notebook),
        notebook: notebook.folder,
        plans: State::of_plans(workspace, NEXT_STEPS),
    })
}
