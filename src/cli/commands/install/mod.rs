mod ci;

use anyhow::Result;
use smem_agents::Adapted as _;
use smem_base::Agent;
use smem_base::error::{fail, misuse};
use smem_hub::{Effort, Model};
use smem_ledger::Ledger;

use crate::cli::context::Context;
use crate::cli::deciding::Deciding;
use crate::cli::ui::Ui;
use crate::install::agents::{ReadOnly, Setup, obstacles, refresh_personal_rules, try_program};
use crate::install::{Step, git_hooks};

/// Set up your agents, the git hooks or the CI gate
///
/// With no flag: every agent that is found, and this repository's git hooks.
#[derive(clap::Args)]
#[command(
    after_help = "Examples: git smem install --agent claude,codex --dry-run\n          git smem install --ci github"
)]
pub struct Args {
    /// Register the MCP server, hooks and skills with claude, codex, gemini, grok, cursor, copilot or opencode; with no name or all, those found
    #[arg(long, value_name = "NAME", num_args = 0.., value_delimiter = ',', conflicts_with = "ci")]
    agent: Option<Vec<String>>,
    /// In this repository's settings, for the team, instead of your own; whoever runs those hooks accepts the catalog
    #[arg(long, conflicts_with = "ci")]
    shared: bool,
    /// Also let `gemini -p` use the MCP tools; it hides them, since it cannot ask you first
    #[arg(long, requires = "agent", conflicts_with = "shared")]
    headless: bool,
    /// Check plans, memory and rules before each commit, and sync the read model after it
    #[arg(long, conflicts_with = "ci")]
    git_hooks: bool,
    #[command(flatten)]
    gate: ci::Gate,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    if args.gate.ci.is_some() {
        return ci::run(ui, context, &args.gate, &args.deciding);
    }
    let (dry_run, is_bare) = (args.deciding.dry_run, args.agent.is_none() && !args.git_hooks && !args.shared);
    let named = args
        .agent
        .iter()
        .flatten()
        .filter(|name| *name != "all")
        .map(|name| name.parse().map_err(|expected| misuse(format!("{name:?} is no agent"), expected)));
    let mut agents =
        named.collect::<Result<std::collections::BTreeSet<Agent>>>()?.into_iter().collect::<Vec<_>>();
    if agents.is_empty() && (is_bare || args.agent.is_some() || args.shared) {
        agents = Setup::found(&context.environment);
    }
    let with_hooks = args.git_hooks || (is_bare && context.workdir().is_ok());
    if agents.is_empty() && !with_hooks {
        return Err(fail(
            "no agent was found in your home folder",
            "name one, as in `git smem install --agent claude`",
        ));
    }
    let project = args.shared.then(|| context.workdir()).transpose()?;
    let setup = Setup { environment: &context.environment, project };
    if args.shared && (Ledger::seek(context.repo()?)?.is_none() || setup.root().is_none()) {
        ui.warn("there is no verified catalog for these hooks to name, so they switch on nobody's guards");
        ui.hint("run `git smem init`, and then this command again");
    }
    for agent in agents.iter().filter(|agent| !args.shared && setup.has_plugin(**agent)) {
        ui.note(format!(
            "{} has the smem plugin, which brings the server, the hooks and the skills.",
            agent.adapter().title()
        ));
    }
    let done = setup.install(&agents, args.headless, dry_run)?;
    if !dry_run {
        refresh_personal_rules(&context.environment)?;
    }
    let mut installed = with_hooks
        .then(|| context.workdir().and_then(|_| git_hooks::install(context.repo()?, dry_run)))
        .transpose()?
        .unwrap_or_default();
    match (installed.manager, &installed.snippet) {
        (Some(manager), Some(_)) => ui.note(format!("This repository's hooks are run by {manager}, whose files belong to the team, so they were not changed.")),
        (Some(manager), None) if installed.steps.is_empty() => ui.note(format!("{manager} already runs git smem.")),
        _ => {}
    }
    installed.steps.splice(..0, done.steps);
    let mut report = serde_json::to_value(&installed)?;
    report["read_only"] = serde_json::to_value(&done.read_only)?;
    ui.report(&report, || {
        print_steps(ui, context, &installed.steps, dry_run)?;
        installed.snippet.iter().try_for_each(|snippet| ui.line(snippet))?;
        done.read_only
            .iter()
            .try_for_each(|file| ui.line(format!("\nAdd this to {}:\n{}", file.place, file.part.trim_end())))
    })?;
    if agents.is_empty() && is_bare {
        ui.hint("no agent was found in your home folder; name one, as in `git smem install --agent claude`");
    } else if !agents.is_empty() && !dry_run && done.read_only.is_empty() {
        let names = agents.iter().map(|agent| agent.name()).collect::<Vec<_>>().join(", ");
        let place = if args.shared {
            "in this repository, once its settings are committed"
        } else {
            "in all your repositories"
        };
        ui.note(format!("New sessions of {names} have git smem {place}. `git smem doctor` checks it."));
    }
    if let Err(error) = try_program(&context.environment) {
        ui.warn(error.to_string());
    }
    for agent in agents.iter().filter(|_| !dry_run) {
        for obstacle in obstacles(*agent, setup, context.workdir().ok())? {
            ui.hint(format!("{}: {obstacle}", agent.adapter().title()));
        }
    }
    if with_hooks && !dry_run {
        // The first sync reads all history, which no commit should have to wait for.
        Model::open(context.repo()?, Effort::Full)?;
    }
    refuse_read_only(
        &done.read_only,
        "add our part wherever you manage that file, or make it writable and run this again",
    )
}

pub fn refuse_read_only(files: &[ReadOnly], hint: &str) -> Result<()> {
    let places: Vec<_> = files.iter().map(|file| file.place.as_str()).collect();
    if places.is_empty() {
        return Ok(());
    }
    Err(fail(
        format!("cannot change what is read-only: {}; no other file was held up", places.join(", ")),
        hint,
    ))
}

pub fn print_steps(ui: &Ui, context: &Context, steps: &[Step], dry_run: bool) -> Result<()> {
    let here = format!("{}{}", context.folder.display(), std::path::MAIN_SEPARATOR);
    if dry_run {
        ui.line("Dry run. Nothing was changed; a real run would report:")?;
    }
    steps.iter().try_for_each(|step| {
        ui.line(format!("{} {}", step.action, step.place.strip_prefix(&here).unwrap_or(&step.place)))
    })
}
