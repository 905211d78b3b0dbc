use std::collections::BTreeMap;

use anyhow::Result;
use smem_base::text::count;
use smem_ledger::team::{self, Choices, SyncOptions, proposal};
use smem_ledger::{BRANCH, Snapshot, diff};

use crate::cli::context::Context;
use crate::cli::deciding::{render_hint, warn_of_consequences};
use crate::cli::display;
use crate::cli::ui::Ui;

/// Verify a proposal and merge it into the catalog
#[derive(clap::Args)]
#[command(after_help = "Example: git smem merge lint-rules --push")]
pub struct Args {
    /// The proposal
    name: String,
    /// Then sync, which pushes the catalog
    #[arg(long)]
    push: bool,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.ledger()?;
    let name = args.name.rsplit(smem_ledger::PROPOSALS).next().unwrap_or(&args.name);
    if ledger.remote.is_some() {
        proposal::pull(&ledger, name, &Choices::default())?;
        // Against a stale catalog, a key that has since been removed would still pass.
        if !proposal::is_current(&ledger, name)? {
            team::sync(&ledger, &SyncOptions { no_push: true, ..SyncOptions::default() })?;
        }
    }
    let before = ledger.tip()?;
    let merged = proposal::merge(&ledger, name)?;
    let differences = diff::catalogs(&Snapshot::at(ledger.repo, before)?, &ledger.verified()?)?;
    let guard_changes: BTreeMap<_, _> = differences
        .into_iter()
        .filter_map(|difference| Some((difference.id, difference.guard_change?)))
        .collect();
    let options = SyncOptions { no_proposal: true, ..SyncOptions::default() };
    let synced = args.push.then(|| team::sync(&ledger, &options)).transpose()?;
    if let Some(team::Synced { refused: Some(reason), remote, .. }) = &synced {
        proposal::unmerge(&ledger, before)?;
        ui.warn(format!("{remote} refused the push ({reason}), so {name} stays open; merge its pull request on the forge instead"));
        let json = serde_json::json!({ "name": name, "decisions": 0, "tip": ledger.tip()?, "sync": synced });
        return ui.report(&json, || ui.line(format!("Verified {name}, but did not merge it.")));
    }
    warn_of_consequences(ui, before, &ledger.verified()?, "")?;
    ledger.verified()?.held_guards()?.iter().for_each(|held| ui.hint(held.to_string()));
    let tip = ledger.tip()?;
    let json = serde_json::json!({
        "name": name, "decisions": merged, "guard_changes": guard_changes, "tip": tip, "sync": synced,
    });
    ui.report(&json, || {
        match merged {
            0 => ui.line(format!("{BRANCH} already holds all of {name}.")),
            _ => ui
                .line(format!("Verified {name} and merged its {} into {BRANCH}.", count(merged, "decision"))),
        }?;
        guard_changes.iter().try_for_each(|(id, change)| ui.line(display::guard_change(ui, id, change)))
    })?;
    synced.iter().try_for_each(|synced| super::sync::print(ui, synced))?;
    if !smem_deliver::is_rendered(&ledger) {
        render_hint(ui, &ledger)?;
    } else if !args.push && ledger.has_unpublished()? {
        ui.hint("run `git smem sync` to publish it");
    }
    Ok(())
}
