//! One file for each command, holding its arguments, its help and its handler.

mod add;
mod brief;
mod bump;
mod capture;
mod checkpoint;
mod completions;
mod consolidate;
mod demo;
mod detect;
mod diff;
mod discuss;
mod doctor;
mod edit;
mod endorse;
mod explain;
mod graph;
mod guard;
mod hook;
mod hub;
mod import;
mod init;
mod install;
mod learn;
mod list;
mod log;
mod lookup;
mod man;
mod mcp;
mod measure;
mod merge;
mod offer;
mod plan;
mod policy;
mod promote;
mod propose;
mod recall;
mod reject;
mod render;
mod repair;
mod retire;
mod review;
mod session;
mod show;
mod signer;
mod status;
mod store;
mod suggest;
mod sync;
mod uninstall;
mod verify;
mod why;

use std::time::Duration;

use anyhow::Result;

use super::context::Context;
use super::ui::Ui;

/// Finds what your coding agents keep getting wrong, and turns it into signed, reviewed rules.
#[derive(clap::Parser)]
#[command(name = "git-smem", bin_name = "git smem", version, max_term_width = 100)]
#[command(mut_subcommands = super::personal::with_flag)]
pub struct Cli {
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
    /// Print no progress or next steps
    #[arg(long, short, global = true, display_order = 900)]
    pub quiet: bool,
    #[command(subcommand)]
    pub command: Option<Command>,
}

/// The commands and their flags, under the program's own name.
fn definition() -> clap::Command {
    <Cli as clap::CommandFactory>::command().bin_name("git-smem").disable_help_subcommand(true)
}

#[derive(clap::Subcommand)]
pub enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Status(status::Args),
    Install(install::Args),
    Uninstall(uninstall::Args),
    Hook(hook::Args),
    Capture(capture::Args),
    Detect(detect::Args),
    Review(review::Args),
    Promote(promote::Args),
    Reject(reject::Args),
    Discuss(discuss::Args),
    Add(add::Args),
    Edit(edit::Args),
    Bump(bump::Args),
    Retire(retire::Args),
    Offer(offer::Args),
    Policy(policy::Args),
    List(list::Args),
    Show(show::Args),
    Diff(diff::Args),
    Log(log::Args),
    Verify(verify::Args),
    Sync(sync::Args),
    Propose(propose::Args),
    Endorse(endorse::Args),
    Merge(merge::Args),
    Signer(signer::Args),
    Repair(repair::Args),
    Render(render::Args),
    Plan(plan::Args),
    Hub(hub::Args),
    Measure(measure::Args),
    Doctor(doctor::Args),
    Checkpoint(checkpoint::Args),
    Recall(recall::Args),
    Why(why::Args),
    Brief(brief::Args),
    Consolidate(consolidate::Args),
    Session(session::Args),
    Graph(graph::Args),
    Lookup(lookup::Args),
    Suggest(suggest::Args),
    Explain(explain::Args),
    Learn(learn::Args),
    Guard(guard::Args),
    Import(import::Args),
    Store(store::Args),
    Mcp(mcp::Args),
    Man(man::Args),
    Completions(completions::Args),
}

impl Command {
    /// Whether no person reads what it writes to standard error.
    pub fn is_for_a_program(&self) -> bool {
        matches!(self, Self::Hook(_) | Self::Mcp(_) | Self::Completions(_) | Self::Man(_))
    }

    /// Whether it only prints, and may print more than a screen.
    pub fn is_paged(&self) -> bool {
        matches!(
            self,
            Self::List(_)
                | Self::Show(_)
                | Self::Diff(_)
                | Self::Log(_)
                | Self::Detect(_)
                | Self::Recall(_)
                | Self::Why(_)
                | Self::Measure(_)
        ) || matches!(self, Self::Session(args) if args.is_paged())
    }

    /// The MCP tool that does the same, for those that an agent may run and that write to the private folder.
    pub fn mcp_tool(&self) -> Option<&'static str> {
        match self {
            Self::Learn(_) => Some("learn"),
            Self::Explain(_) => Some("explain"),
            Self::Suggest(_) => Some("suggest"),
            Self::Guard(_) => Some("suggest_guard"),
            Self::Session(_) => Some("session"),
            Self::Consolidate(_) => Some("consolidate"),
            _ => None,
        }
    }

    /// How long this command may wait for a hub afterwards, if it can change the catalog at all.
    fn hub_budget(&self) -> Option<Duration> {
        use Command::*;
        match self {
            Sync(_) | Merge(_) | Propose(_) | Offer(_) => Some(Duration::from_secs(3)),
            Review(_) | Promote(_) | Reject(_) | Discuss(_) | Add(_) | Edit(_) | Bump(_) | Retire(_)
            | Policy(_) | Endorse(_) | Signer(_) | Repair(_) => Some(Duration::from_millis(600)),
            _ => None,
        }
    }
}

pub fn run(ui: &Ui, context: &Context, command: Option<Command>) -> Result<()> {
    let Some(command) = command else { return status::run(ui, context) };
    let Some(budget) = command.hub_budget() else { return dispatch(ui, context, command) };
    if context.is_personal {
        return dispatch(ui, context, command)
            .and(crate::install::agents::refresh_personal_rules(&context.environment));
    }
    let branches = || {
        let repo = context.maybe_repo().ok()??;
        repo.setting("smem.hubUrl").and_then(|_| repo.refs_under("refs/heads/smem/").ok())
    };
    let (before, is_sync) = (branches(), matches!(command, Command::Sync(_)));
    let result = dispatch(ui, context, command);
    // Even a command that failed may have made decisions first, and a dry run has made none.
    if is_sync || branches() != before {
        hub::tell(ui, context, budget);
    }
    result
}

fn dispatch(ui: &Ui, context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Demo(args) => demo::run(ui, args),
        Command::Init(args) => init::run(ui, context, args),
        Command::Status(_) => status::run(ui, context),
        Command::Install(args) => install::run(ui, context, args),
        Command::Capture(args) => capture::run(ui, context, args),
        Command::Detect(args) => detect::run(ui, context, args),
        Command::Review(args) => review::run(ui, context, args),
        Command::Promote(args) => promote::run(ui, context, args),
        Command::Reject(args) => reject::run(ui, context, args),
        Command::Discuss(args) => discuss::run(ui, context, args),
        Command::Add(args) => add::run(ui, context, args),
        Command::Edit(args) => edit::run(ui, context, args),
        Command::Bump(args) => bump::run(ui, context, args),
        Command::Retire(args) => retire::run(ui, context, args),
        Command::Offer(args) => offer::run(ui, context, args),
        Command::Store(args) => store::run(ui, context, args),
        Command::Policy(args) => policy::run(ui, context, args),
        Command::List(args) => list::run(ui, context, args),
        Command::Show(args) => show::run(ui, context, args),
        Command::Diff(args) => diff::run(ui, context, args),
        Command::Log(args) => log::run(ui, context, args),
        Command::Verify(args) => verify::run(ui, context, args),
        Command::Sync(args) => sync::run(ui, context, args),
        Command::Propose(args) => propose::run(ui, context, args),
        Command::Endorse(args) => endorse::run(ui, context, args),
        Command::Merge(args) => merge::run(ui, context, args),
        Command::Signer(args) => signer::run(ui, context, args),
        Command::Repair(args) => repair::run(ui, context, args),
        Command::Render(args) => render::run(ui, context, args),
        Command::Uninstall(args) => uninstall::run(ui, context, args),
        Command::Hook(args) => hook::run(ui, context, args),
        Command::Plan(args) => plan::run(ui, context, args),
        Command::Hub(args) => hub::run(ui, context, args),
        Command::Measure(args) => measure::run(ui, context, args),
        Command::Doctor(args) => doctor::run(ui, context, args),
        Command::Checkpoint(args) => checkpoint::run(ui, context, args),
        Command::Recall(args) => recall::run(ui, context, args),
        Command::Why(args) => why::run(ui, context, args),
        Command::Brief(args) => brief::run(ui, context, args),
        Command::Consolidate(args) => consolidate::run(ui, context, args),
        Command::Session(args) => session::run(ui, context, args),
        Command::Graph(args) => graph::run(ui, context, args),
        Command::Lookup(args) => lookup::run(ui, context, args),
        Command::Guard(args) => guard::run(ui, context, args),
        Command::Learn(args) => learn::run(ui, context, args),
        Command::Explain(args) => explain::run(ui, context, args),
        Command::Suggest(args) => suggest::run(ui, context, args),
        Command::Import(args) => import::run(ui, context, args),
        Command::Mcp(args) => mcp::run(ui, context, args),
        Command::Man(args) => man::run(ui, args, definition()),
        Command::Completions(args) => completions::run(ui, args, definition()),
    }
}
