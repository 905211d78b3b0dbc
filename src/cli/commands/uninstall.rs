use anyhow::Result;
use git_smem::install::{Manager, git_hooks};

use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Take out what install put in; the catalog and your data stay
#[derive(clap::Args)]
#[command(after_help = "Example: git smem uninstall --dry-run")]
pub struct Args {
    /// Only the git hooks
    #[arg(long)]
    git_hooks: bool,
    /// Say what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let repo = context.repo()?;
    let steps = git_hooks::uninstall(repo, args.dry_run)?;
    ui.report(&serde_json::json!({ "steps": steps }), || {
        if steps.is_empty() {
            ui.line("Nothing is installed.")
        } else {
            super::install::print_steps(ui, context, &steps, args.dry_run)
        }
    })?;
    if let Some(manager) = Manager::of(repo).filter(|manager| manager.calls_us(repo)) {
        ui.hint(format!("the files of {manager} still call git-smem; take those lines out yourself"));
    }
    Ok(())
}
