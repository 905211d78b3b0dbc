use anyhow::Result;
use smem_base::error::misuse;
use smem_ledger::Pattern;
use smem_lessons::curate::decide;

use crate::cli::context::Context;
use crate::cli::deciding::Deciding;
use crate::cli::editor::{Editing, cancelled};
use crate::cli::guard_flags::GuardFlags;
use crate::cli::ui::Ui;
use crate::cli::wording::Wording;

/// Write a pattern by hand
///
/// A signer's own words need no evidence, unless the policy says so. With --cause, the pattern
/// gathers evidence from sessions. With --never and the like, it gets a guard.
#[derive(clap::Args)]
#[command(
    after_help = "Example: git smem add \"Migrations are generated\" --resolution \"Run make migration; never write one by hand.\""
)]
pub struct Args {
    /// One line that names the lesson
    #[arg(value_name = "NAME")]
    title: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "TEXT", conflicts_with = "title", allow_hyphen_values = true)]
    name: Option<String>,
    #[command(flatten)]
    wording: Wording,
    #[command(flatten)]
    guard: GuardFlags,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = args.deciding.ledger(ui, context)?;
    let decider = args.deciding.decider(&ledger)?;
    let name = args.title.as_ref().or(args.name.as_ref());
    let mut pattern = decide::manual(name.map_or("", String::as_str));
    let commit = |pattern: Pattern| {
        let duplicates = smem_lessons::curate::duplicates(&decider.catalog()?, &pattern)?;
        args.deciding.decide(ui, &decider, Some(&pattern.id), |catalog, signoff| {
            decide::add(catalog, pattern.clone(), signoff)
        })?;
        duplicates
            .iter()
            .for_each(|duplicate| ui.warn(format!("it resembles {}: {}", duplicate.place, duplicate.text)));
        Ok(())
    };
    if !args.wording.is_empty() || !args.guard.is_empty() {
        name.ok_or_else(|| {
            misuse(
                "a pattern needs a name",
                "give it first, as in `git smem add \"Use the task runner\" --resolution TEXT`",
            )
        })?;
        args.wording.apply(None, &mut pattern)?;
        let tested = args.guard.tested(ui, context, &decider.catalog()?, &pattern, args.deciding.dry_run)?;
        tested.inspect(|tested| tested.apply(&mut pattern));
        return commit(pattern);
    }
    let (editing, form) = Editing::of_pattern(ui, ledger.repo, &pattern)?;
    let mut form = form.ok_or_else(cancelled)?;
    if form.problem.trim().is_empty() {
        form.problem = form.name.clone();
    }
    // The id follows from the name, which may have been written only now.
    let mut pattern = decide::manual(&form.name);
    form.apply(&mut pattern);
    editing.finish(ui, commit(pattern))
}
