use anyhow::Result;
use git_smem::distribute::{self, Written};
use git_smem::text::count;

use crate::cli::context::{Context, readable};
use crate::cli::ui::Ui;

/// Write the approved rules to AGENTS.md
///
/// Only a marked block is written; every other byte stays. Where Claude Code is in use, CLAUDE.md
/// gets an import of AGENTS.md.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem render --dry-run")]
pub struct Args {
    /// Show the diff, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.ledger()?;
    let plan = distribute::plan(&readable(ui, &ledger)?)?;
    if !args.dry_run {
        plan.write()?;
    }
    ui.report(&plan, || {
        for file in &plan.files {
            let (old, new) = (file.old.replace("\r\n", "\n"), file.new.replace("\r\n", "\n"));
            match file.change {
                Written::Unchanged if plan.patterns.is_empty() => {}
                Written::Unchanged => ui.line(format!("{} is up to date", file.path))?,
                _ if args.dry_run => ui.line(
                    similar::TextDiff::from_lines(&old, &new)
                        .unified_diff()
                        .header(&file.path, &file.path)
                        .to_string(),
                )?,
                Written::Created => ui.line(format!("Created {}", file.path))?,
                Written::Updated => ui.line(format!("Updated {}", file.path))?,
                Written::Removed => ui.line(format!("Removed {}, which held only the block", file.path))?,
            }
        }
        plan.left_out
            .iter()
            .try_for_each(|left| ui.line(format!("Left out {}: {}", left.id, left.reason)))?;
        match plan.patterns.len() {
            0 => ui.line("No pattern is ready for agents."),
            rules => ui.line(format!(
                "Agents get {}, about {}.",
                count(rules, "rule"),
                count(plan.tokens, "token")
            )),
        }
    })?;
    plan.warnings.iter().for_each(|warning| ui.warn(warning));
    Ok(())
}
