mod add;
mod check;
mod fix;
mod list;
mod next;
mod set;
mod shared;
mod show;
mod summary;

use anyhow::Result;

pub use check::print_problems;

use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Read, check and change the workplans in workplans/
#[derive(clap::Args)]
#[command(after_help = "Example: git smem plan next")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Check(check::Args),
    List(list::Args),
    Show(show::Args),
    Next(next::Args),
    Summary(summary::Args),
    Add(add::Args),
    Set(set::Args),
    Fix(fix::Args),
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    match args.command {
        Command::Check(args) => check::run(ui, context, args),
        Command::List(args) => list::run(ui, context, args),
        Command::Show(args) => show::run(ui, context, args),
        Command::Next(args) => next::run(ui, context, args),
        Command::Summary(args) => summary::run(ui, context, args),
        Command::Add(args) => add::run(ui, context, args),
        Command::Set(args) => set::run(ui, context, args),
        Command::Fix(args) => fix::run(ui, context, args),
    }
}
