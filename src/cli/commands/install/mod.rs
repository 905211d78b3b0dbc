mod ci;

use anyhow::Result;
use git_smem::hub::{Effort, Model};
use git_smem::install::{Step, git_hooks};

use crate::cli::context::Context;
use crate::cli::deciding::Deciding;
use crate::cli::ui::Ui;

/// Set up the git hooks or the CI gate
#[derive(clap::Args)]
#[command(after_help = "Examples: git smem install --git-hooks\n          git smem install --ci github")]
#[command(group = clap::ArgGroup::new("what").required(true).args(["git_hooks", "ci"]))]
pub struct Args {
    /// Check plans before each commit, and sync the read model after it
    #[arg(long)]
    git_hooks: bool,
    #[command(flatten)]
    gate: ci::Gate,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    if args.git_hooks {
        hooks(ui, context, args.deciding.dry_run)
    } else {
        ci::run(ui, context, &args.gate, &args.deciding)
    }
}

pub fn print_steps(ui: &Ui, context: &Context, steps: &[Step], dry_run: bool) -> Result<()> {
    let here = format!("{}{}", context.folder.display(), std::path::MAIN_SEPARATOR);
    steps.iter().try_for_each(|step| {
        ui.line(format!(
            "{}{} {}",
            if dry_run { "(dry run) " } else { "" },
            step.action,
            step.place.strip_prefix(&here).unwrap_or(&step.place)
        ))
    })
}

fn hooks(ui: &Ui, context: &Context, dry_run: bool) -> Result<()> {
    context.workdir()?;
    let installed = git_hooks::install(context.repo()?, dry_run)?;
    match (installed.manager, &installed.snippet) {
        (Some(manager), Some(_)) => ui.note(format!("This repository's hooks are run by {manager}, whose files belong to the team, so nothing was changed.")),
        (Some(manager), None) if installed.steps.is_empty() => ui.note(format!("{manager} already runs git smem.")),
        _ => {}
    }
    ui.report(&installed, || {
        print_steps(ui, context, &installed.steps, dry_run)?;
        installed.snippet.iter().try_for_each(|snippet| ui.line(snippet))
    })?;
    if !dry_run {
        // The first sync reads all history, which no commit should have to wait for.
        Model::open(context.repo()?, Effort::Full)?;
    }
    Ok(())
}
