mod delivery;
mod serve;
mod status;
mod sync;
mod token;

use anyhow::Result;
pub use delivery::tell;
use smem_hub::{Effort, Model};

use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Keep the read model of plans and decisions, send it to a hub, or serve one
#[derive(clap::Args)]
#[command(after_help = "Example: git smem hub serve")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Sync(sync::Args),
    /// Show how far the read model is behind, and what is queued
    #[command(after_help = "Example: git smem hub status --json")]
    Status,
    /// Make the read model again from git
    #[command(after_help = "Example: git smem hub rebuild")]
    Rebuild,
    Serve(serve::Args),
    Token(token::Args),
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    match args.command {
        Command::Sync(args) => sync::run(ui, context, args),
        Command::Status => status::run(ui, context),
        Command::Rebuild => sync::report(ui, &Model::open(context.repo()?, Effort::Rebuild)?, None),
        Command::Serve(args) => serve::run(ui, context, args),
        Command::Token(args) => token::run(ui, context, args),
    }
}
