use std::path::PathBuf;

use anyhow::Result;
use smem_memory::import::{Imported, usual_places};

use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Take over the session-memory plugin's folder, or a knowledge graph's JSON files
///
/// The originals are only read, and a second run adds nothing.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem import ~/.claude/projects/app/memory memory.json sessions.json")]
pub struct Args {
    /// Files and folders; by default where those tools keep this project's
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let (workspace, mut done) = (context.workspace(None)?, Imported::default());
    let paths = if args.paths.is_empty() { usual_places(&workspace)? } else { args.paths };
    let result = paths.iter().try_for_each(|path| done.add(&workspace, path, smem_base::time::now()));
    if result.is_ok() || !done.imported.is_empty() {
        ui.report(&done, || {
            done.imported.iter().try_for_each(|line| ui.line(format!("Imported {line}")))?;
            done.unplaced.iter().try_for_each(|line| ui.line(format!("Not placed: {line}")))
        })?;
    }
    result
}
