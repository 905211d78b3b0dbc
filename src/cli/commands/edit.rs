use anyhow::Result;
use smem_base::error::fail;
use smem_ledger::Pattern;
use smem_lessons::curate::decide;

use crate::cli::context::Context;
use crate::cli::deciding::{Deciding, require};
use crate::cli::editor::{Editing, cancelled};
use crate::cli::guard_flags::GuardFlags;
use crate::cli::ui::Ui;
use crate::cli::wording::Wording;

/// Change a pattern; the change picks the new version
///
/// Patch for wording or hints, minor for a new resolution or a wider scope, major for a removed or
/// replaced resolution or a narrower scope.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem edit problem:lint:errcheck --path 'cmd/**'")]
pub struct Args {
    /// The pattern's id or key, or a unique start of one
    id: String,
    /// A new name
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    name: Option<String>,
    #[command(flatten)]
    wording: Wording,
    #[command(flatten)]
    guard: GuardFlags,
    /// Make its guard no longer firm
    #[arg(long, conflicts_with_all = ["firm", "no_guard"])]
    no_firm: bool,
    /// Take its guard away
    #[arg(long, conflicts_with = "GuardFlags")]
    no_guard: bool,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, mut args: Args) -> Result<()> {
    args.guard.ends_firmness = args.no_firm;
    let ledger = args.deciding.ledger(ui, context)?;
    let decider = args.deciding.decider(&ledger)?;
    let seen = require(context, &decider.catalog()?, &args.id)?;
    let commit = |amend: &dyn Fn(&mut Pattern) -> Result<()>| {
        args.deciding.decide(ui, &decider, Some(&seen.id), |catalog, signoff| {
            decide::edit(catalog, &seen.id, amend, signoff)
        })
    };
    let is_reworded = args.name.is_some() || !args.wording.is_empty();
    // The guard is tested within the paths that the pattern is about to have.
    let mut reworded = seen.clone();
    if is_reworded && !args.guard.is_empty() {
        args.wording.apply(args.name.as_deref(), &mut reworded)?;
    }
    let tested = args.guard.tested(ui, context, &decider.catalog()?, &reworded, args.deciding.dry_run)?;
    if is_reworded || tested.is_some() || args.no_guard {
        return commit(&|pattern| {
            is_reworded.then(|| args.wording.apply(args.name.as_deref(), pattern)).transpose()?;
            match &tested {
                Some(tested) => tested.apply(pattern),
                None if args.no_guard => pattern.set_guard(None),
                None => {}
            }
            Ok(())
        });
    }
    let (editing, form) = Editing::of_pattern(ui, ledger.repo, &seen)?;
    let form = form.ok_or_else(cancelled)?;
    let amend = |pattern: &mut Pattern| {
        if pattern.decision.id != seen.decision.id {
            return Err(fail(
                format!("{} changed while you were editing it", seen.id),
                "run `git smem edit` again, and copy your words over",
            ));
        }
        form.apply(pattern);
        Ok(())
    };
    editing.finish(ui, commit(&amend))
}
