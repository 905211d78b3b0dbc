use anyhow::Result;
use smem_lessons::curate::decide;

use crate::cli::context::Context;
use crate::cli::deciding::{Choosing, Deciding};
use crate::cli::ui::Ui;

/// Comment on a candidate or pattern, and keep it in the queue
///
/// The comment is given with --reason, and is signed like any decision.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem discuss problem:lint:gosec --reason \"should tests be exempt?\"")]
pub struct Args {
    #[command(flatten)]
    choosing: Choosing,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    args.deciding.on_candidate(ui, context, &args.choosing, decide::discuss)
}
