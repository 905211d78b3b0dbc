//! The terminal front end. Commands resolve input, call the library and print.

mod agent_hook;
mod commands;
mod context;
mod deciding;
mod display;
mod editor;
mod error;
mod finding;
mod guard_flags;
mod help;
mod memory;
mod pager;
mod personal;
mod reader;
mod retelling;
mod sharing;
mod ui;
mod wording;

use std::process::ExitCode;

use clap::{CommandFactory as _, FromArgMatches as _};

use commands::Cli;
use context::Context;
use ui::Ui;

pub fn main() -> ExitCode {
    if agent_hook::run() {
        return ExitCode::SUCCESS;
    }
    let definition = help::grouped(Cli::command(), std::env::args_os().any(|word| word == "-h"));
    let matches = definition.try_get_matches().unwrap_or_else(|error| help::exit(&error));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let mut ui = Ui::new(cli.json, cli.quiet);
    ui.is_personal = personal::is_given(&matches);
    if !cli.json && cli.command.as_ref().is_some_and(commands::Command::is_paged) {
        ui.pager.hold();
    }
    let result = Context::from_process(ui.is_personal).and_then(|context| {
        let is_for_a_program = cli.command.as_ref().is_some_and(commands::Command::is_for_a_program);
        let tool = cli.command.as_ref().and_then(commands::Command::mcp_tool);
        let result =
            commands::run(&ui, &context, cli.command).map_err(|error| context.in_sandbox(error, tool));
        if !is_for_a_program {
            // The command has said so already if it needed the store and could not use it.
            drop(context.tell_of_rescues(&ui));
        }
        result
    });
    ui.pager.release();
    error::report(&ui, result)
}
