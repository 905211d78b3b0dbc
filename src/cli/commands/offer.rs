use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::slug;
use smem_guard::Guard;
use smem_ledger::{Ledger, ReviewMode};
use smem_lessons::curate::{backtest, decide};

use super::propose;
use crate::cli::context::Context;
use crate::cli::deciding::{Deciding, describe};
use crate::cli::finding::{self, Finding};
use crate::cli::personal::no_catalog;
use crate::cli::ui::Ui;

/// Offer one of your personal rules to this repository's team, as a proposal
///
/// The proposal has the rule's words and its guard. Its evidence, which is of your other projects too, stays with you.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem offer manual:never-force-push")]
pub struct Args {
    /// The personal pattern's id or key, or a unique start of one
    id: String,
    /// Only commit the proposal, and do not push it
    #[arg(long)]
    no_push: bool,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, mut args: Args) -> Result<()> {
    let own = Ledger::open(context.personal_repo()?.ok_or_else(no_catalog)?)?.verified()?.find(&args.id)?;
    let own = own.filter(|own| own.status.is_promoted()).ok_or_else(|| {
        fail(format!("you have no personal rule {:?}", args.id), "run `git smem list --personal` to see them")
    })?;
    let name = args.deciding.proposal.get_or_insert_with(|| format!("offer-{}", slug(&own.name, 40))).clone();
    let ledger = context.ledger()?;
    let decider = args.deciding.decider(&ledger)?;
    let mut pattern = decide::offered(&own);
    if let Some(guard) = own.guard().map(Guard::untested) {
        let catalog = decider.catalog()?;
        let finder = Finding::default().open(context, Some(&catalog), &catalog.patterns()?)?;
        finding::capture(ui, &finder)?;
        pattern.set_guard(Some(&backtest::tested(finder.past(), guard, &pattern.scope.paths)?));
    }
    let signoff = args.deciding.signoff(&decider, ReviewMode::Command);
    let decided = decider.decide(|catalog| decide::add(catalog, pattern.clone(), &signoff))?;
    let is_adopted = ledger.verified()?.pattern(&pattern.id)?.is_some_and(|there| there.status.is_promoted());
    if decided.is_none() && is_adopted || args.deciding.dry_run {
        let json = serde_json::json!({ "name": name, "dry_run": args.deciding.dry_run, "pattern": pattern });
        let said = decided.map_or(format!("The team has {} already.", pattern.id), |one| describe(ui, &one));
        return ui.report(&json, || ui.line(said));
    }
    let pushes = !args.no_push && ledger.remote.is_some();
    if pushes {
        propose::push(ui, &ledger, &name, &Default::default())?;
    }
    let open = smem_ledger::team::proposal::find(&ledger, &name)?;
    open.iter().try_for_each(|open| propose::report(ui, &ledger, open, false))
}
