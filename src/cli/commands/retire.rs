use anyhow::Result;
use smem_lessons::curate::decide;

use crate::cli::context::Context;
use crate::cli::deciding::Deciding;
use crate::cli::ui::Ui;

/// Withdraw a pattern, and keep its history
///
/// Promoting it again brings it back.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem retire problem:lint:errcheck --reason \"the linter is gone\"")]
pub struct Args {
    /// The pattern's id or key, or a unique start of one
    id: String,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    args.deciding.on_pattern(ui, context, &args.id, decide::retire)
}
