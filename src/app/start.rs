//! What an agent's session is given when it starts.

use std::path::PathBuf;

use anyhow::Result;
use smem_base::Agent;
use smem_base::text::share_kept;
use smem_base::time::Millis;
use smem_deliver::{Workplace, personal_rules};
use smem_ledger::{Ledger, Pattern};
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
    pub guards_off: Option<GuardsOff>,
    /// The person's own rules, as the agent is to read them.
    pub personal_rules: String,
}

/// Why guards that the agent may count on do not act.
#[derive(Clone, Copy)]
pub enum GuardsOff {
    NotAccepted,
    /// The repository's files show that it has a catalog, and this clone lacks it.
    NotFetched,
    IncludedNotFetched,
    /// The repository's own hook may be fetching the catalog at this moment, or may never run.
    LeftToAnotherHook,
    Unverified,
    PersonalUnverified,
}

/// Which start hook names the repository's catalog, and so fetches and accepts it.
#[derive(Clone, Copy)]
pub enum NamingHook {
    None,
    This,
    Another,
}

/// The team's rules, which the agent has already read in its instruction file, or why there are none.
fn rules(workspace: &Workspace, named_by: NamingHook) -> Result<(Vec<Pattern>, Option<GuardsOff>)> {
    let Some(repo) = workspace.repo() else { return Ok((Vec::new(), None)) };
    if Ledger::find(repo)?.is_none() {
        let why = match named_by {
            NamingHook::Another => Some(GuardsOff::LeftToAnotherHook),
            NamingHook::None if smem_deliver::named_commits(repo).is_empty() => None,
            _ => Some(GuardsOff::NotFetched),
        };
        return Ok((Vec::new(), why));
    }
    let Some(ledger) = workspace.accepted_ledger()? else {
        return Ok((Vec::new(), Some(GuardsOff::NotAccepted)));
    };
    let catalog = ledger.readable()?.0;
    let lacks_included = catalog.included_commits()?.contains(&None);
    Ok((smem_deliver::select(&catalog)?.0, lacks_included.then_some(GuardsOff::IncludedNotFetched)))
}

pub fn guards_off(workspace: &Workspace, named_by: NamingHook) -> Option<GuardsOff> {
    rules(workspace, named_by).map_or(Some(GuardsOff::Unverified), |(_, why)| why)
}

/// Whose session starts.
pub struct Starter<'a> {
    pub agent: Agent,
    /// The session, if it has been at work before.
    pub own: Option<&'a str>,
    pub named_by: NamingHook,
}

/// `present::start_context` puts it into words.
pub fn start_context(workspace: &Workspace, starter: Starter, now: Millis) -> Result<StartContext> {
    let Starter { agent, own, named_by } = starter;
    let (budget, notebook) =
        (smem_git::size_setting(workspace.repo(), "smem.startBudget")?, workspace.notebook()?);
    // A store or a catalog that cannot be read costs only its own part.
    let mut pickup = Pickup::of(workspace, own).unwrap_or_default();
    let (rules, guards_off) = rules(workspace, named_by).unwrap_or((Vec::new(), Some(GuardsOff::Unverified)));
    let place = workspace.repo().map(|repo| Workplace { repo, rules: &rules });
    let personal = place.map(|place| personal_rules(&workspace.environment, agent, Some(place))).transpose();
    let resolutions = || rules.iter().flat_map(|pattern| &pattern.resolutions);
    let is_news = |text: &String| resolutions().all(|rule| share_kept(&rule.summary, text) < 0.7);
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
        guards_off: guards_off.or(personal.is_err().then_some(GuardsOff::PersonalUnverified)),
        personal_rules: personal.ok().flatten().map(|rules| rules.text).unwrap_or_default(),
    })
}
