use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::{count, shell_word};
use smem_ledger::team::{self, Choices, SyncOptions, Synced, Waiting, proposal};
use smem_ledger::{Acceptance, Ledger, Snapshot};

use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Fetch and verify the team's decisions, then push yours
///
/// Your unpublished decisions are made again on top of the team's, and signed anew.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem sync --ours problem:lint:errcheck")]
pub struct Args {
    /// Receive only
    #[arg(long)]
    no_push: bool,
    /// Trust the remote's catalog as it now is, if this commit is its root or a repair in it
    #[arg(long, value_name = "ROOT")]
    repin: Option<String>,
    #[command(flatten)]
    sides: Sides,
    #[command(flatten)]
    sharing: crate::cli::sharing::Sharing,
}

#[derive(clap::Args)]
#[command(next_help_heading = "When both sides decided on one pattern")]
pub struct Sides {
    /// Keep your decision on these patterns, or on all
    #[arg(long, value_name = "ID", num_args = 0..)]
    ours: Option<Vec<String>>,
    /// Keep their decision on these patterns, or on all
    #[arg(long, value_name = "ID", num_args = 0..)]
    theirs: Option<Vec<String>>,
}

impl Sides {
    pub fn choices(&self) -> Result<Choices> {
        if self.ours.is_some() && self.ours == self.theirs {
            return Err(smem_base::error::misuse(
                "--ours and --theirs choose the same patterns",
                "give one of them, or different ids to each",
            ));
        }
        Ok(Choices { ours: self.ours.clone(), theirs: self.theirs.clone() })
    }
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = Ledger::new(context.catalog_repo()?)?;
    // A catalog that is shared with nobody can still include one.
    if ledger.remote.is_none()
        && let Some((catalog, _)) =
            ledger.readable().ok().filter(|(catalog, _)| !catalog.policy().include.is_empty())
    {
        let updated = fetch_included(ui, &ledger, &catalog);
        return ui.report(&serde_json::json!({ "included_updated": updated }), || {
            ui.line(format!(
                "This repository has no remote. {} had news.",
                count(updated.len(), "included catalog")
            ))
        });
    }
    if context.is_personal && ledger.remote.is_none() {
        return Err(fail(
            "your personal catalog has no remote",
            "make an empty private repository, and run `git smem init --personal --remote URL`",
        ));
    }
    let options = SyncOptions {
        no_push: args.no_push,
        repin: args.repin,
        choices: args.sides.choices()?,
        ..SyncOptions::default()
    };
    let synced = Acceptance::of(&context.environment).following(&ledger, || team::sync(&ledger, &options))?;
    smem_ledger::init::let_git_verify(ledger.repo)?;
    let pooled =
        if context.is_personal { Ok(None) } else { args.sharing.run(ui, context, &ledger, !args.no_push) };
    let mut json = serde_json::json!(synced);
    json["evidence_published"] = serde_json::json!(pooled.as_ref().ok());
    let catalog = ledger.readable()?.0;
    let updated = fetch_included(ui, &ledger, &catalog);
    json["included_updated"] = serde_json::json!(updated);
    ui.report(&json, || {
        print(ui, &synced)?;
        updated
            .iter()
            .try_for_each(|name| ui.line(format!("The included catalog {name} has news, and verifies.")))
    })?;
    synced.dropped.iter().for_each(|decision| ui.warn(format!("left behind: {decision}")));
    for waiting in team::waiting(&ledger, &catalog, &proposal::list(&ledger)?)? {
        let text = crate::present::status::waiting(&waiting);
        if matches!(waiting, Waiting::Removal(..)) { ui.warn(text) } else { ui.hint(text) }
    }
    if !context.is_personal
        && (synced.received > 0 || !updated.is_empty())
        && !smem_deliver::is_rendered(&ledger)
    {
        ui.hint("run `git smem render` to update what agents read");
    }
    pooled.map(drop)
}

/// The names of the included catalogs that had news. Where one fails, the rules of its last fetch stay.
pub fn fetch_included(ui: &Ui, ledger: &Ledger, catalog: &Snapshot) -> Vec<String> {
    let includes = &catalog.policy().include;
    // All are started first, so that one that never answers delays no other.
    let started: Vec<_> =
        includes.iter().map(|(name, include)| ledger.fetch_included(name, include, None)).collect();
    let mut updated = Vec::new();
    for ((name, include), fetching) in includes.iter().zip(started) {
        match fetching.and_then(|fetching| ledger.take_included(fetching, include)) {
            Ok(true) => updated.push(name.clone()),
            Ok(false) => {}
            Err(error) => {
                ui.warn(format!("the included catalog {name} was not brought up to date: {error:#}"))
            }
        }
    }
    updated
}

pub fn print(ui: &Ui, synced: &Synced) -> Result<()> {
    let parts = [("received", synced.received), ("replayed", synced.replayed), ("pushed", synced.pushed)];
    let done: Vec<_> = parts
        .iter()
        .filter(|(_, number)| *number > 0)
        .map(|(verb, number)| format!("{verb} {}", count(number, "commit")))
        .collect();
    if !done.is_empty() || synced.refused.is_none() {
        ui.line(format!(
            "{}: {}.",
            synced.remote,
            if done.is_empty() { "nothing new".to_owned() } else { done.join(", ") }
        ))?;
    }
    synced.closed.iter().try_for_each(|name| {
        ui.line(format!("The proposal {name} is merged; its local branch was removed."))
    })?;
    if let Some((reason, name)) = synced.refused.as_ref().zip(synced.proposal.as_ref()) {
        ui.line(format!(
            "{} refused the push ({reason}), so your decisions were pushed as the proposal {name}.",
            synced.remote
        ))?;
        ui.hint(format!(
            "run `git smem propose {}` for its description and the link to open a pull request",
            shell_word(name)
        ));
    }
    Ok(())
}
