use anyhow::Result;

use crate::app::{Lookup, lookup};
use crate::cli::context::Context;
use crate::cli::memory::{output_or_stdin, print};
use crate::cli::ui::Ui;
use crate::present;

/// Find the approved fix for an error or a task
#[derive(clap::Args)]
#[command(after_help = "Example: make lint 2>&1 | git smem lookup --error -")]
pub struct Args {
    /// What you are about to do
    task: Option<String>,
    /// A failed command's output; - is standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    error: Option<String>,
    /// That command
    #[arg(long, value_name = "TEXT")]
    command: Option<String>,
    /// At most N; by default 5
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let error =
        output_or_stdin(args.error)?.map(|text| smem_base::text::clip_middle(&text, 500_000).into_owned());
    let wanted = Lookup { task: args.task, error, command: args.command, limit: args.limit };
    print(ui, present::patterns(&lookup(&context.workspace(None)?, &wanted)?))
}
