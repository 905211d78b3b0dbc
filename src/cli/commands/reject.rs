use anyhow::Result;
use smem_lessons::curate::decide;

use crate::cli::context::Context;
use crate::cli::deciding::{Choosing, Deciding};
use crate::cli::ui::Ui;

/// Turn a candidate down, so that it is not offered again
///
/// It comes back only when its evidence has changed materially. With no reason given, the commit says
/// "not worth a rule".
#[derive(clap::Args)]
#[command(
    after_help = "Example: git smem reject problem:lint:dupl --reason \"the linter explains it well enough\""
)]
pub struct Args {
    #[command(flatten)]
    choosing: Choosing,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    args.deciding.on_candidate(ui, context, &args.choosing, decide::reject)
}
