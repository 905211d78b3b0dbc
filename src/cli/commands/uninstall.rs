use anyhow::Result;
use smem_agents::Adapted as _;
use smem_base::Agent;

use crate::cli::context::Context;
use crate::cli::ui::Ui;
use crate::install::agents::{Setup, refresh_personal_rules};
use crate::install::git_hooks::{self, Manager};

/// Take out what install put in; the catalog and your data stay
///
/// With no flag: this repository's git hooks and shared settings, and your own settings of every agent.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem uninstall --dry-run")]
pub struct Args {
    /// Only the git hooks
    #[arg(long)]
    git_hooks: bool,
    /// Only these agents, or with no name every agent
    #[arg(long, value_name = "NAME", num_args = 0.., value_delimiter = ',')]
    agent: Option<Vec<Agent>>,
    /// Only the agents' settings that this repository shares
    #[arg(long)]
    shared: bool,
    /// Say what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let (repo, is_bare) = (context.maybe_repo()?, !args.git_hooks && args.agent.is_none() && !args.shared);
    let (agents, mut steps) =
        (args.agent.as_deref().filter(|named| !named.is_empty()).unwrap_or(Agent::ALL), Vec::new());
    let own = Some(None).filter(|_| !args.shared && (is_bare || args.agent.is_some()));
    let shared = repo.and_then(|repo| repo.workdir()).filter(|_| is_bare || args.shared).map(Some);
    let (mut was_everywhere, mut read_only) = (false, Vec::new());
    for project in own.into_iter().chain(shared) {
        let taken = Setup { environment: &context.environment, project }.uninstall(agents, args.dry_run)?;
        was_everywhere |= project.is_none() && !taken.steps.is_empty();
        steps.extend(taken.steps);
        read_only.extend(taken.read_only);
    }
    if let Some(repo) = if args.git_hooks { Some(context.repo()?) } else { repo.filter(|_| is_bare) } {
        steps.extend(git_hooks::uninstall(repo, args.dry_run)?);
        if let Some(manager) = Manager::of(repo).filter(|manager| manager.calls_us(repo)) {
            ui.hint(format!("the files of {manager} still call git-smem; take those lines out yourself"));
        }
    }
    if !args.dry_run {
        refresh_personal_rules(&context.environment)?;
    }
    let own = Setup { environment: &context.environment, project: None };
    for agent in agents.iter().filter(|agent| own.has_plugin(**agent)) {
        let title = agent.adapter().title();
        ui.note(format!("{title} still has the smem plugin; remove that with the agent's own command."));
    }
    ui.report(&serde_json::json!({ "steps": steps }), || {
        if steps.is_empty() && read_only.is_empty() {
            ui.line("Nothing is installed.")
        } else {
            super::install::print_steps(ui, context, &steps, args.dry_run)
        }
    })?;
    if was_everywhere {
        ui.note("Your own agent settings serve every repository on this machine; `git smem install` puts them back.");
    }
    if is_bare && !steps.is_empty() {
        ui.note(format!(
            "These stay: the catalog branch, rendered rules, .memories, and your data in {}.",
            context.environment.smem_home()?.display()
        ));
    }
    super::install::refuse_read_only(
        &read_only,
        "take the entries for git-smem out wherever you manage that file",
    )
}
