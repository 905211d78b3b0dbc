use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::memory::{run_tool, text_or_stdin};
use crate::cli::ui::Ui;

/// Keep a short statement of direction across sessions
#[derive(clap::Args, serde::Serialize)]
#[command(
    after_help = "Example: git smem brief save --title \"Offline first\" --content \"No reading may be lost.\""
)]
pub struct Args {
    /// save, get, list, activate, update, complete or delete
    #[arg(default_value = "get")]
    action: String,
    /// The brief; by default the active one
    #[arg(value_name = "ID")]
    #[serde(skip)]
    named: Option<String>,
    /// The same, as a flag
    #[arg(long, conflicts_with = "named")]
    id: Option<String>,
    /// Its title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Its text, in markdown; - is standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    content: Option<String>,
    /// Words to find it by
    #[arg(long, value_delimiter = ',')]
    tags: Vec<String>,
    /// active, completed or archived
    #[arg(long)]
    status: Option<String>,
    /// Whether saving makes it the active one, as it does by default
    #[arg(long, value_name = "BOOL")]
    activate: Option<bool>,
    /// Another project's folder
    #[arg(long, value_name = "DIR")]
    workspace: Option<String>,
}

pub fn run(ui: &Ui, context: &Context, mut args: Args) -> Result<()> {
    (args.id, args.content) = (args.id.or(args.named.take()), text_or_stdin(args.content)?);
    run_tool(ui, context, "brief", &args)
}
