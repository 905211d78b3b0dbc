use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::ui::Ui;
use crate::{app, present};

/// Sum up the plans: next steps, waiting tasks and pending decisions
#[derive(clap::Args)]
#[command(after_help = "Example: git smem plan summary --limit 3")]
pub struct Args {
    /// At most N of each; by default 10
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    crate::cli::memory::print(ui, present::state(&app::state(&context.workspace(None)?, args.limit)))
}
