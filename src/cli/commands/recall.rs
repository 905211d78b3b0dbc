use anyhow::Result;
use smem_base::time::{Millis, now};
use smem_memory::recall::{self, Request};

use crate::cli::context::{Context, end_moment, moment};
use crate::cli::memory::print;
use crate::cli::ui::Ui;
use crate::present::{self, Detail};

/// Restore context, or ask what past sessions said
///
/// A question or some words give the passages of past sessions, the checkpoints and the rules that match.
/// With no words it gives the active brief, the consolidated memory and the checkpoints since.
/// With only a span of time it gives the checkpoints and the work of that time, by day and branch.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem recall \"why did we drop the index?\"")]
pub struct Args {
    /// A question, or words to search for
    #[arg(value_name = "WORDS")]
    words: Vec<String>,
    /// The same, as a flag
    #[arg(long, value_name = "WORDS", conflicts_with = "words", allow_hyphen_values = true)]
    search: Option<String>,
    /// Show the conversation around the passage with this id
    #[arg(long, value_name = "ID", conflicts_with_all = ["words", "search", "file"])]
    open: Option<String>,
    /// At most N of each kind, by default 5 checkpoints and about 1000 tokens of passages; 0 gives just the brief and the memory
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Only since T: an age such as 2h or 3d, or a date
    #[arg(long, value_name = "T", value_parser = moment)]
    since: Option<Millis>,
    /// Only from T on
    #[arg(long, value_name = "T", value_parser = moment)]
    from: Option<Millis>,
    /// Only up to and including T; alone, the week before it
    #[arg(long, value_name = "T", value_parser = end_moment)]
    to: Option<Millis>,
    /// Only the last N days
    #[arg(long, value_name = "N")]
    days: Option<f64>,
    /// Only checkpoints of this type
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Only those with all of these tags
    #[arg(long, visible_alias = "tag", value_delimiter = ',')]
    tags: Vec<String>,
    /// Only what has to do with a file whose path ends so
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Only those that name this symbol
    #[arg(long, value_name = "NAME")]
    symbol: Option<String>,
    /// Only those made under this brief
    #[arg(long, value_name = "ID", visible_alias = "brief")]
    brief_id: Option<String>,
    /// Whole descriptions and every field
    #[arg(long)]
    full: bool,
    /// Whether to show the consolidated memory; without it, the checkpoints that it covers are listed
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    include_memory: Option<bool>,
    /// About how many tokens the answer may take; 5000 unless --json is given with --limit
    #[arg(long, value_name = "N")]
    budget: Option<usize>,
    /// Another project's folder, or all
    #[arg(long, value_name = "DIR")]
    workspace: Option<String>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    if let Some(id) = &args.open {
        return print(
            ui,
            present::scene(&recall::open(&context.caller(), &args.workspace, id)?, args.budget),
        );
    }
    let Args { workspace, limit, since, from, to, days, kind, tags, file, symbol, .. } = args;
    let (search, brief, with_memory) =
        (args.search.or(Some(args.words.join(" "))), args.brief_id, args.include_memory);
    let request = Request {
        workspace,
        search,
        limit,
        since,
        from,
        to,
        days,
        kind,
        tags,
        file,
        symbol,
        brief,
        with_memory,
    };
    // A script that asks for N records has no context to protect.
    let budget = args.budget.or((ui.json && limit.is_some()).then_some(u32::MAX as usize));
    let recalled = recall::run(&context.caller(), &request, now())?;
    print(ui, present::recall(&recalled, Detail { full: args.full, budget }))
}
