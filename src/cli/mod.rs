//! The terminal front end. Commands resolve input, call the library and print.

mod agent_hook;
mod commands;
mod context;
mod deciding;
mod display;
mod editor;
mod error;
mod finding;
mod help;
mod memory;
mod pager;
mod sharing;
mod ui;
mod wording;

use std::process::ExitCode;

use clap::{CommandFactory as _, FromArgMatches as _, Parser};

use context::Context;
use ui::Ui;

/// Finds what your coding agents keep getting wrong, and turns it into signed, reviewed rules.
#[derive(Parser)]
#[command(name = "git-smem", bin_name = "git smem", version, max_term_width = 100)]
struct Cli {
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    /// Print no progress or next steps
    #[arg(long, short, global = true, display_order = 900)]
    quiet: bool,
    #[command(subcommand)]
    command: Option<commands::Command>,
}

/// The commands and their flags, under the program's own name.
fn definition() -> clap::Command {
    Cli::command().bin_name("git-smem").disable_help_subcommand(true)
}

pub fn main() -> ExitCode {
    if agent_hook::run() {
        return ExitCode::SUCCESS;
    }
    let matches = help::grouped(Cli::command()).try_get_matches().unwrap_or_else(|error| help::exit(&error));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let ui = Ui::new(cli.json, cli.quiet);
    if !cli.json && cli.command.as_ref().is_some_and(commands::Command::is_paged) {
        ui.pager.hold();
    }
    let result = Context::from_process().and_then(|context| commands::run(&ui, &context, cli.command));
    ui.pager.release();
    error::report(&ui, result)
}
