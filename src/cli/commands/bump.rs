use anyhow::Result;
use smem_ledger::Bump;
use smem_lessons::curate::decide;

use crate::cli::context::Context;
use crate::cli::deciding::Deciding;
use crate::cli::ui::Ui;

/// Raise a pattern's version without changing its content
#[derive(clap::Args)]
#[command(after_help = "Example: git smem bump problem:lint:errcheck minor")]
pub struct Args {
    /// The pattern's id or key, or a unique start of one
    id: String,
    /// major, minor or patch
    step: Bump,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    args.deciding.on_pattern(ui, context, &args.id, |catalog, id, signoff| {
        decide::bump(catalog, id, args.step, signoff)
    })
}
