use anyhow::Result;
use serde_json::json;
use smem_agents::Adapted as _;
use smem_base::Agent;
use smem_base::error::misuse;
use smem_base::text::count;
use smem_deliver::{Guarding, guarded, select};
use smem_guard::{Call, Machine, Tool, rule_on};
use smem_ledger::{Acceptance, HeldGuard, Ledger, NOT_ACCEPTED, Pattern, Status};
use smem_lessons::curate::suggestions::{self, Suggestion};
use smem_lessons::measure::Counts;
use smem_memory::given;

use crate::cli::context::{Context, readable};
use crate::cli::display;
use crate::cli::guard_flags::GuardFlags;
use crate::cli::memory::print;
use crate::cli::ui::{Style, Ui};
use crate::hook::Level;
use crate::present;

/// List the guards, or see what they would do to a call
///
/// Adopt a learned guard with `promote KEY --guard`, and write one with `add NAME --never COMMAND`.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem guard test 'npm install'")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each guard, with its back-test and what it has done in this clone
    #[command(after_help = "Example: git smem guard list")]
    List,
    /// Say what would happen to a call, and why; nothing is run or counted
    #[command(after_help = "Example: git smem guard test 'git push origin main'")]
    Test(Test),
    /// Suggest a guard for a person to adopt in `review`
    #[command(after_help = "Example: git smem guard suggest \"Use pnpm\" --never npm")]
    Suggest(Box<Suggest>),
}

#[derive(clap::Args)]
struct Test {
    #[command(flatten)]
    call: Tried,
    /// Only the guards that this agent gets
    #[arg(long)]
    agent: Option<Agent>,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Tried {
    /// A shell line
    #[arg(value_name = "COMMAND")]
    line: Option<String>,
    /// An edit of this file
    #[arg(long, value_name = "PATH")]
    edit: Option<String>,
    /// This skill
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    /// This MCP tool, as SERVER/TOOL
    #[arg(long, value_name = "TOOL")]
    tool: Option<String>,
}

#[derive(clap::Args)]
struct Suggest {
    /// The rule, in a line
    title: String,
    /// What agents should do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    resolution: Option<String>,
    #[command(flatten)]
    guard: GuardFlags,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    match args.command.unwrap_or(Command::List) {
        Command::List => list(ui, context),
        Command::Test(args) => test(ui, context, args),
        Command::Suggest(args) => {
            let title = given::trimmed(&Some(args.title))
                .map(str::to_owned)
                .ok_or_else(|| misuse("a guard needs a title", "say the rule in a line"))?;
            let new = Suggestion::of_guard(title, args.resolution, &args.guard.written())?;
            print(
                ui,
                present::suggested(&suggestions::add(&context.workspace(None)?.notebook()?.folder, new)?),
            )
        }
    }
}

fn note_level(ui: &Ui, level: Level) {
    match level {
        Level::On => {}
        Level::Stop => {
            ui.note("Your `smem.guards` is `stop`: a call is stopped where it would be corrected.")
        }
        Level::Off => ui.note("Your `smem.guards` is `off`: no guard acts for you."),
    }
}

/// Whether the person has accepted the catalog. If not, it says so.
fn check_acceptance(ui: &Ui, context: &Context, ledger: &Ledger) -> bool {
    let is_accepted = Acceptance::of(&context.environment).covers_clone(ledger);
    if !is_accepted {
        ui.warn(format!("{NOT_ACCEPTED}; if you trust it, run `git smem init`"));
    }
    is_accepted
}

/// A guard in the list.
struct Row<'a> {
    pattern: &'a Pattern,
    counts: Counts,
    /// Why it does not act.
    idle: Option<&'static str>,
    /// The decision that waits to end or change it.
    held: Option<&'a HeldGuard>,
}

fn list(ui: &Ui, context: &Context) -> Result<()> {
    let ledger = context.ledger()?;
    let catalog = readable(ui, &ledger)?;
    let is_accepted = check_acceptance(ui, context, &ledger);
    let acting = guarded(&catalog, &select(&catalog)?.0)?;
    let counts = Counts::all(&ledger.repo.state_dir());
    let (patterns, held) = (catalog.all_patterns()?, catalog.held_guards()?);
    let current = patterns.iter().filter(|pattern| pattern.status.is_promoted() && pattern.has_guard());
    let listed =
        current.map(|pattern| (pattern, None)).chain(held.iter().map(|held| (&held.pattern, Some(held))));
    let machine = Machine::here(&context.environment);
    let idle = |pattern: &Pattern| match pattern.guard() {
        None => Some("this release cannot read it; update git-smem"),
        Some(_) if pattern.status == Status::Provisional => Some("its pattern is provisional"),
        Some(_) if !acting.contains(pattern) => {
            Some("its pattern lacks endorsements, or is for other repositories")
        }
        Some(guard) if !guard.holds_on(&machine) => Some("it is for another kind of machine"),
        Some(_) if !is_accepted => Some("you have not accepted this catalog"),
        Some(_) => None,
    };
    let row = |(pattern, held)| Row {
        pattern,
        counts: counts.get(pattern.id.as_str()).cloned().unwrap_or_default(),
        idle: idle(pattern),
        held,
    };
    let rows: Vec<_> = listed.map(row).collect();
    let entry = |Row { pattern, counts, idle, held }: &Row| {
        let (id, name, guard) = (&pattern.id, &pattern.name, &pattern.extra["guard"]);
        let waiting = held.map(HeldGuard::to_string);
        json!({ "id": id, "name": name, "guard": guard, "counts": counts, "idle": idle, "waiting": waiting })
    };
    note_level(ui, Level::of(ledger.repo));
    ui.report(&json!({ "guards": Vec::from_iter(rows.iter().map(entry)) }), || {
        rows.iter().try_for_each(|row| print_guard(ui, row))?;
        if rows.is_empty() {
            ui.hint("`git smem review --guard` offers learned ones");
            ui.hint("`git smem add NAME --never COMMAND` writes one");
        }
        ui.line(format!("{}.", count(rows.len(), "guard")))
    })
}

fn print_guard(ui: &Ui, Row { pattern, counts, idle, held }: &Row) -> Result<()> {
    ui.line(format!("{} {}", ui.paint(Style::Bold, &pattern.name), ui.paint(Style::Dim, &pattern.id)))?;
    pattern.guard().iter().try_for_each(|guard| display::guard(ui, guard))?;
    ui.field("Counts", display::guard_counts(counts))?;
    idle.iter().try_for_each(|why| ui.field("Idle", ui.paint(Style::Yellow, why)))?;
    held.iter().try_for_each(|held| ui.field("Waiting", held.to_string()))?;
    if counts.is_often_overridden() {
        let command = format!("git smem edit {} --no-guard", pattern.id);
        ui.field("Advice", format!("agents often override it; `{command}` takes it away"))?;
    }
    ui.line("")
}

fn test(ui: &Ui, context: &Context, Test { call, agent }: Test) -> Result<()> {
    let ledger = context.ledger()?;
    let tool = match call {
        Tried { edit: Some(path), .. } => Tool::Edit { paths: vec![path] },
        Tried { skill: Some(name), .. } => Tool::Skill { name },
        Tried { tool: Some(name), .. } => Tool::Other { name },
        Tried { line, .. } => Tool::Shell { command: line.unwrap_or_default() },
    };
    let catalog = readable(ui, &ledger)?;
    let is_accepted = check_acceptance(ui, context, &ledger);
    let all = guarded(&catalog, &select(&catalog)?.0)?;
    let all: Vec<_> = all
        .iter()
        .filter_map(Guarding::of)
        .filter(|one| agent.is_none_or(|agent| one.is_for(agent)))
        .collect();
    let (top, folder) = (
        ledger.repo.workdir().unwrap_or(&context.folder).to_string_lossy(),
        context.folder.to_string_lossy(),
    );
    let (branch, level) = (|| ledger.repo.branch(), Level::of(ledger.repo));
    let guards =
        Vec::from_iter(all.iter().map(|one| &one.guard).filter(|_| is_accepted && level != Level::Off));
    let ruling =
        rule_on(&guards, &Call::new(&tool, &top, &folder, &branch), &Machine::here(&context.environment));
    let may_rewrite = level == Level::On && agent.is_none_or(|agent| agent.adapter().takes_rewrites());
    let corrected = ruling.corrected.as_ref().filter(|_| ruling.stops.is_empty());
    let (action, places, outcome) = match corrected {
        _ if !ruling.stops.is_empty() => ("stop", &ruling.stops, "It would be stopped.".to_owned()),
        Some(line) if may_rewrite => {
            ("rewrite", &ruling.rewrites, format!("It would be corrected to: {line}"))
        }
        Some(line) => {
            ("stop", &ruling.rewrites, format!("It would be stopped, and the agent told to run: {line}"))
        }
        None if !ruling.reminders.is_empty() => {
            ("remind", &ruling.reminders, "It would run, with a reminder.".to_owned())
        }
        None => (
            "pass",
            &ruling.stops,
            format!("It would run as it is: none of {} acts on it.", count(guards.len(), "guard")),
        ),
    };
    let acting: Vec<_> = places.iter().map(|at| &all[*at]).collect();
    note_level(ui, level);
    let ids = Vec::from_iter(acting.iter().map(|one| &one.id));
    ui.report(&json!({ "action": action, "command": corrected, "patterns": ids }), || {
        ui.line(&outcome)?;
        acting.iter().try_for_each(|one| {
            ui.field("Rule", format!("{} ({})", one.name, one.id))?;
            ui.field("Guard", one.guard.to_string())?;
            ui.field("Fix", &one.fix)
        })
    })
}
