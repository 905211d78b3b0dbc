use anyhow::Result;
use smem_base::time::now;
use smem_memory::checkpoint::{self, NewCheckpoint, Type};
use smem_memory::history;

use crate::cli::context::Context;
use crate::cli::memory::{print, text_or_stdin};
use crate::cli::ui::Ui;
use crate::present;

/// Save what a later session should know
#[derive(clap::Args)]
#[command(
    after_help = "Example: git smem checkpoint \"Moved the cache to Redis\" --type decision --decision \"Use Redis for the cache\""
)]
pub struct Args {
    /// What happened, in markdown; - is standard input
    #[arg(value_name = "DESCRIPTION", required_unless_present_any = ["description", "passage"], allow_hyphen_values = true, value_parser = no_flag)]
    text: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "TEXT", conflicts_with = "text", allow_hyphen_values = true)]
    description: Option<String>,
    /// Quote the passage to which `recall` gave this id, so that teammates get it; can be repeated
    #[arg(long, value_name = "ID")]
    passage: Vec<String>,
    /// Quote each passage's whole message
    #[arg(long, requires = "passage")]
    whole_message: bool,
    /// checkpoint, decision, incident or learning
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<Type>,
    /// Words to find it by
    #[arg(long, visible_alias = "tag", value_delimiter = ',')]
    tags: Vec<String>,
    /// What led to it
    #[arg(long, value_name = "TEXT")]
    context: Option<String>,
    /// What was chosen
    #[arg(long, value_name = "TEXT")]
    decision: Option<String>,
    /// What was turned down; can be repeated
    #[arg(long, value_name = "TEXT")]
    alternatives: Vec<String>,
    /// What follows from it
    #[arg(long, value_name = "TEXT")]
    impact: Option<String>,
    /// What shows it; can be repeated
    #[arg(long, value_name = "TEXT")]
    evidence: Vec<String>,
    /// The functions and types concerned
    #[arg(long, value_delimiter = ',')]
    symbols: Vec<String>,
    /// What comes next
    #[arg(long, value_name = "TEXT")]
    next: Option<String>,
    /// An open question; can be repeated
    #[arg(long, value_name = "TEXT")]
    unknowns: Vec<String>,
    /// From 1 to 5
    #[arg(long, value_name = "N")]
    confidence: Option<f64>,
    /// Another project's folder
    #[arg(long, value_name = "DIR")]
    workspace: Option<String>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    if let Some(word @ ("list" | "ls" | "show" | "get" | "search" | "help")) = args.text.as_deref() {
        return Err(smem_base::error::misuse(
            format!("this would save a checkpoint that says {word:?}"),
            format!(
                "read checkpoints with `git smem recall`; to save that word, give `--description {word}`"
            ),
        ));
    }
    if args.workspace.is_none() && context.maybe_repo()?.is_none() {
        ui.warn("this is not in a git repository, so no commit will carry the checkpoint");
    }
    let workspace = context.workspace(args.workspace.as_deref())?;
    let mut paragraphs = Vec::from_iter(text_or_stdin(args.text.or(args.description))?);
    for id in &args.passage {
        paragraphs.push(history::open(&workspace, false, id)?.quotation(args.whole_message));
    }
    let new = NewCheckpoint {
        description: Some(paragraphs.join("\n\n")),
        kind: args.kind,
        tags: args.tags,
        context: args.context,
        decision: args.decision,
        alternatives: args.alternatives,
        impact: args.impact,
        evidence: args.evidence,
        symbols: args.symbols,
        next: args.next,
        confidence: args.confidence,
        unknowns: args.unknowns,
    };
    let saved = checkpoint::save(&workspace, new, now())?;
    if !args.passage.is_empty() {
        ui.note("It quotes a private conversation, so read the file before you commit it.");
    }
    print(ui, present::checkpoint(&saved))
}

/// A list's bullet is text, while a misspelt flag is not.
fn no_flag(text: &str) -> Result<String, &'static str> {
    let is_flag = text.len() > 1 && text.starts_with('-') && !text.contains(char::is_whitespace);
    if is_flag { Err("there is no such flag") } else { Ok(text.to_owned()) }
}
