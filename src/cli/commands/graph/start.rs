use anyhow::Result;
use smem_base::time::now;
use smem_memory::graph::start_session;

use crate::cli::context::Context;
use crate::cli::memory::print;
use crate::cli::ui::Ui;
use crate::present;

/// Start a work session, and show what is active
#[derive(clap::Args)]
#[command(after_help = "Example: git smem graph start")]
pub struct Args {}

pub fn run(ui: &Ui, context: &Context) -> Result<()> {
    let (id, graph) = start_session(&context.workspace(None)?, now())?;
    print(ui, present::session_started(&id, &graph, &format!("Started the session {id}."), ""))?;
    ui.hint("`git smem graph load NAME` shows one of these, and `git smem graph end` records what you did");
    Ok(())
}
