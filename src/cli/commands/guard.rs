use anyhow::Result;
use serde_json::json;
use smem_agents::Adapted as _;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::error::misuse;
use smem_base::text::count;
use smem_deliver::{Live, Session, guarded, level, select};
use smem_guard::{Acting, Call, FileEdit, Level, Machine, Ruling, Tool, Verdict, decide};
use smem_ledger::{Acceptance, Ledger, NOT_ACCEPTED, Pattern};
use smem_lessons::measure::Counts;
use smem_memory::given;
use smem_shell::Checkout;

use crate::cli::context::{Context, readable};
use crate::cli::display;
use crate::cli::guard_flags::GuardFlags;
use crate::cli::memory::print;
use crate::cli::ui::{Style, Ui};
use crate::install::agents::Setup;
use crate::{app, present};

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
    /// The text that the edit adds
    #[arg(long, value_name = "TEXT", requires = "edit", allow_hyphen_values = true)]
    text: Option<String>,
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
            let suggested =
                app::suggest_guard(&context.workspace(None)?, title, args.resolution, &args.guard.written())?;
            print(ui, present::suggested_guard(&suggested))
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
struct Row {
    pattern: Pattern,
    is_personal: bool,
    counts: Counts,
    /// Why it does not act.
    idle: Option<&'static str>,
    /// The decision that waits to end or change it.
    waiting: Option<String>,
}

fn team_rows(ui: &Ui, context: &Context, ledger: &Ledger) -> Result<Vec<Row>> {
    let catalog = readable(ui, ledger)?;
    let is_accepted = check_acceptance(ui, context, ledger);
    let acting = guarded(&catalog, &select(&catalog)?.0)?;
    let counts = Counts::all(&ledger.repo.state_dir());
    let current = catalog.all_patterns()?.into_iter();
    let current = current.filter(|pattern| pattern.status.is_promoted() && pattern.has_guard());
    let held = catalog.held_guards()?.into_iter().map(|held| (held.pattern.clone(), Some(held.to_string())));
    let row = |(pattern, waiting): (Pattern, _)| Row {
        counts: counts.get(pattern.id.as_str()).cloned().unwrap_or_default(),
        idle: why_idle(
            &pattern,
            acting.contains(&pattern),
            pattern.scope.takes_in(ledger.repo),
            &context.environment,
        )
        .or((!is_accepted).then_some("you have not accepted this catalog")),
        is_personal: false,
        pattern,
        waiting,
    };
    Ok(current.map(|pattern| (pattern, None)).chain(held).map(row).collect())
}

fn personal_rows(context: &Context) -> Result<Vec<Row>> {
    let counts = context.personal_repo()?.map(|repo| Counts::all(&repo.state_dir())).unwrap_or_default();
    let row = |pattern: Pattern| Row {
        counts: counts.get(pattern.id.as_str()).cloned().unwrap_or_default(),
        idle: why_idle(&pattern, true, true, &context.environment),
        is_personal: true,
        pattern,
        waiting: None,
    };
    Ok(context.personal_patterns()?.into_iter().filter(Pattern::has_guard).map(row).collect())
}

fn why_idle(
    pattern: &Pattern,
    is_in_force: bool,
    is_here: bool,
    environment: &Environment,
) -> Option<&'static str> {
    let is_elsewhere = pattern.guard().is_some_and(|guard| !guard.holds_on(&Machine::here(environment)));
    smem_deliver::why_idle(pattern, is_in_force, is_here)
        .or(is_elsewhere.then_some("it is for another kind of machine"))
}

fn list(ui: &Ui, context: &Context) -> Result<()> {
    let ledger = context.ledger_beside_personal()?;
    let mut rows = ledger.as_ref().map_or(Ok(Vec::new()), |ledger| team_rows(ui, context, ledger))?;
    rows.extend(personal_rows(context)?);
    let entry = |Row { pattern, is_personal, counts, idle, waiting }: &Row| {
        let (id, name, guard) = (&pattern.id, &pattern.name, &pattern.extra["guard"]);
        json!({ "id": id, "name": name, "personal": is_personal, "guard": guard, "counts": counts, "idle": idle, "waiting": waiting })
    };
    context.maybe_repo()?.inspect(|repo| note_level(ui, level(repo)));
    ui.report(&json!({ "guards": Vec::from_iter(rows.iter().map(entry)) }), || {
        rows.iter().try_for_each(|row| print_guard(ui, row))?;
        if rows.is_empty() {
            ui.hint("`git smem review --guard` offers learned ones");
            ui.hint("`git smem add NAME --never COMMAND` writes one");
        }
        ui.line(format!("{}.", count(rows.len(), "guard")))
    })
}

fn print_guard(ui: &Ui, Row { pattern, is_personal, counts, idle, waiting }: &Row) -> Result<()> {
    ui.line(format!("{} {}", ui.paint(Style::Bold, &pattern.name), ui.paint(Style::Dim, &pattern.id)))?;
    if *is_personal {
        ui.field("From", "your personal catalog, with the counts of all your repositories")?;
    }
    pattern.guard().iter().try_for_each(|guard| display::guard(ui, guard, &pattern.scope.paths))?;
    ui.field("Counts", display::guard_counts(counts))?;
    idle.iter().try_for_each(|why| ui.field("Idle", ui.paint(Style::Yellow, why)))?;
    waiting.iter().try_for_each(|decision| ui.field("Waiting", decision))?;
    if counts.is_often_overridden() {
        let command = format!(
            "git smem edit {} --no-guard{}",
            pattern.id,
            if *is_personal { " --personal" } else { "" }
        );
        ui.field("Advice", format!("agents often override it; `{command}` takes it away"))?;
    }
    ui.line("")
}

/// A session of one agent, or of any, in which nothing has happened yet.
struct NewSession<'a> {
    agent: Option<Agent>,
    environment: &'a Environment,
}

impl Session for NewSession<'_> {
    fn takes_rewrites(&self, checkout: Option<&Checkout>) -> bool {
        let setup = Setup { environment: self.environment, project: checkout.map(|checkout| &*checkout.top) };
        self.agent.is_none_or(|agent| setup.takes_rewrites(agent))
    }
}

fn test(ui: &Ui, context: &Context, Test { call, text, agent }: Test) -> Result<()> {
    let Context { folder, environment, .. } = context;
    let repo = context.repo()?;
    let ledger = context.ledger_beside_personal()?;
    let tool = match call {
        Tried { edit: Some(path), .. } => Tool::Edit {
            files: vec![FileEdit { added: Some(text.unwrap_or_default()), ..FileEdit::of(&path) }],
        },
        Tried { skill: Some(name), .. } => Tool::Skill { name },
        Tried { tool: Some(name), .. } => Tool::Other { name },
        Tried { line, .. } => Tool::Shell { command: line.unwrap_or_default() },
    };
    let mut included = Vec::new();
    if let Some(ledger) = &ledger {
        included = readable(ui, ledger)?.included()?;
        check_acceptance(ui, context, ledger);
    }
    note_level(ui, level(repo));
    let session = NewSession { agent, environment };
    let world = Live::new(vec![folder.clone()], environment, agent, None, &session);
    let machine =
        agent.map_or_else(|| Machine::here(environment), |agent| agent.adapter().machine("", environment));
    let Ruling { verdict, acting, reminders, unsure, .. } =
        decide(Call { tool: &tool, folder, machine: &machine, outcome: None }, &world);
    world.finish()?;
    let (action, corrected, shown, outcome) = match &verdict {
        Verdict::Stop(None) => ("stop", None, acting, "It would be stopped.".to_owned()),
        Verdict::Stop(Some(line)) => {
            ("stop", Some(line), acting, format!("It would be stopped, and the agent told to run: {line}"))
        }
        Verdict::Rewrite(line) => {
            ("rewrite", Some(line), acting, format!("It would be corrected to: {line}"))
        }
        Verdict::Pass if !reminders.is_empty() => {
            ("remind", None, reminders, "It would run, with a reminder.".to_owned())
        }
        Verdict::Pass => ("pass", None, Vec::new(), "It would run as it is: no guard acts on it.".to_owned()),
    };
    let ids = |all: &[Acting]| Vec::from_iter(all.iter().map(|one| one.rule.id.clone()));
    let origin = |one: &Acting| match included.iter().find(|other| other.pattern.id.as_str() == one.rule.id) {
        _ if one.rule.is_personal => "your personal catalog".to_owned(),
        Some(other) => format!("the included catalog {}", other.from),
        None => "the team's catalog".to_owned(),
    };
    let personal = Vec::from_iter(shown.iter().filter(|one| one.rule.is_personal).cloned());
    ui.report(
        &json!({ "action": action, "command": corrected, "patterns": ids(&shown), "personal": ids(&personal), "unknown": ids(&unsure) }),
        || {
            ui.line(&outcome)?;
            shown.iter().try_for_each(|one| print_acting(ui, one, &origin(one)))?;
            let cannot_tell = |one: &Acting| {
                format!(
                    "\"{}\" cannot tell whether it applies. A firm guard would stop the call.",
                    one.rule.name
                )
            };
            unsure.iter().try_for_each(|one| ui.field("Unknown", cannot_tell(one)))
        },
    )
}

fn print_acting(ui: &Ui, Acting { rule, detail, .. }: &Acting, origin: &str) -> Result<()> {
    ui.field("Rule", format!("{} ({})", rule.name, rule.id))?;
    ui.field("From", origin)?;
    if !rule.is_of_match() {
        ui.field("Guard", rule.guard.sentence(&rule.scope))?;
    }
    ui.field("Fix", &rule.fix)?;
    if detail.is_empty() { Ok(()) } else { ui.field("Why", detail) }
}
