use anyhow::Result;
use smem_memory::why;

use crate::cli::context::Context;
use crate::cli::memory::print;
use crate::cli::ui::Ui;
use crate::present;

/// Show the session behind a line, a file or a commit
///
/// It gives its proof, what was asked, what the agent said round that edit, and what was turned down.
/// It names no session without proof, and writes nothing to the repository.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem why src/export.rs:42")]
pub struct Args {
    /// FILE:LINE, FILE or a commit
    #[arg(value_name = "TARGET")]
    target: String,
    /// At most N sessions
    #[arg(long, short = 'n', value_name = "N", default_value_t = why::DEFAULT_LIMIT)]
    limit: usize,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    context.repo()?;
    let found = why::run(&context.workspace(None)?, &context.folder, &args.target, args.limit)?;
    print(ui, present::why(&found))
}
