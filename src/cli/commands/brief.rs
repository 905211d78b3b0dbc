use anyhow::Result;
use smem_base::time::now;
use smem_memory::brief::{self, Action, Fields, Request, Status};

use crate::cli::context::Context;
use crate::cli::memory::{print, text_or_stdin};
use crate::cli::ui::Ui;
use crate::present;

/// Keep a short statement of direction across sessions
#[derive(clap::Args)]
#[command(
    after_help = "Example: git smem brief save --title \"Offline first\" --content \"No reading may be lost.\""
)]
pub struct Args {
    /// save, get, list, activate, update, complete or delete
    #[arg(default_value = "get")]
    action: Action,
    /// The brief; by default the active one
    #[arg(value_name = "ID")]
    named: Option<String>,
    /// The same, as a flag
    #[arg(long, conflicts_with = "named")]
    id: Option<String>,
    /// Its title
    #[arg(long, value_name = "TEXT", required_if_eq("action", "save"))]
    title: Option<String>,
    /// Its text, in markdown; - is standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_if_eq("action", "save"))]
    content: Option<String>,
    /// Words to find it by
    #[arg(long, value_delimiter = ',')]
    tags: Vec<String>,
    /// active, completed or archived
    #[arg(long)]
    status: Option<Status>,
    /// Whether saving makes it the active one, as it does by default
    #[arg(long, value_name = "BOOL")]
    activate: Option<bool>,
    /// Another project's folder
    #[arg(long, value_name = "DIR")]
    workspace: Option<String>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let tags = Some(args.tags).filter(|tags| !tags.is_empty());
    let fields =
        Fields { title: args.title, content: text_or_stdin(args.content)?, status: args.status, tags };
    let request = Request {
        action: args.action,
        id: args.id.or(args.named),
        fields,
        activate: args.activate != Some(false),
    };
    print(ui, present::brief(&brief::run(&context.workspace(args.workspace.as_deref())?, request, now())?))
}
