//! What an agent's session is given when it starts.

use std::path::PathBuf;

use anyhow::Result;
use smem_base::text::share_kept;
use smem_base::time::Millis;
use smem_memory::sessions::Pickup;
use smem_memory::{Workspace, recall, sessions};

use super::state::State;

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
    pub pickup: Pickup,
    pub plans: State,
    /// The repository has a catalog, and the person has not accepted it.
    pub awaits_acceptance: bool,
}

/// The resolutions of the rules, which the agent has already read in its instruction file.
fn rules(workspace: &Workspace) -> Result<Vec<String>> {
    let Some(ledger) = workspace.accepted_ledger()? else { return Ok(Vec::new()) };
    let patterns = smem_deliver::select(&ledger.readable()?.0)?.0;
    Ok(patterns.into_iter().flat_map(|pattern| pattern.resolutions).map(|one| one.summary).collect())
}

/// `present::start_context` puts it into words. `own` is the session that starts, if it has been at work before.
pub fn start_context(workspace: &Workspace, own: Option<&str>, now: Millis) -> Result<StartContext> {
    let (budget, notebook) =
        (smem_git::size_setting(workspace.repo(), "smem.startBudget")?, workspace.notebook()?);
    // A store or a catalog that cannot be read costs only its own part.
    let (mut pickup, rules) =
        (Pickup::of(workspace, own).unwrap_or_default(), rules(workspace).unwrap_or_default());
    let is_news = |text: &String| rules.iter().all(|rule| share_kept(rule, text) < 0.7);
    let (mut standing, mut notes) = (recall::standing(workspace, now)?, sessions::notes(&notebook));
    pickup.decisions.retain(|(_, text)| is_news(text));
    standing.memory.entries.retain(|entry| is_news(&entry.line));
    notes.retain(|note| note.contains('\n') || is_news(note));
    Ok(StartContext {
        budget: budget.map_or(BUDGET, |budget| budget as usize),
        now,
        standing,
        notes,
        pickup,
        notebook: notebook.folder,
        plans: State::of_plans(workspace, NEXT_STEPS),
        awaits_acceptance: workspace.awaits_acceptance().unwrap_or(false),
    })
}
