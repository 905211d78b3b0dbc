use anyhow::Result;
use smem_base::text::shell_word;
use smem_lessons::curate::explain::{self, History};
use smem_memory::given;

use crate::app::Explanation;
use crate::cli::context::Context;
use crate::cli::finding::Finding;
use crate::cli::memory::{print, with_learning};
use crate::cli::ui::Ui;
use crate::present;

/// Read the failures that have no known fix, and suggest a cause and a fix
///
/// A suggestion gets the same check as the claims of `learn`. One that they bear out waits for `review`.
#[derive(clap::Args)]
#[command(
    after_help = "Example: git smem explain problem:error:stale --cause \"schema is stale\" --resolution 'Run `make gen` first.'"
)]
pub struct Args {
    /// The failure's key, or a unique start of it; without one, they are listed
    key: Option<String>,
    /// Words of the failing output that name the cause
    #[arg(long, value_name = "TEXT", requires_all = ["key", "resolution"], allow_hyphen_values = true)]
    cause: Option<String>,
    /// What agents should do, with each command in backticks
    #[arg(long, value_name = "TEXT", requires = "cause", allow_hyphen_values = true)]
    resolution: Option<String>,
    /// What the agent said or did next, where no command in the fix bears it out
    #[arg(long, value_name = "TEXT", requires = "cause", allow_hyphen_values = true)]
    quote: Option<String>,
    /// The problem, in a line
    #[arg(long, value_name = "TEXT", requires = "cause")]
    title: Option<String>,
    #[command(flatten)]
    finding: Finding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    with_learning(ui, context, &args.finding, true, |learning| {
        let all = learning.recurring()?;
        let Some(key) = &args.key else {
            print(ui, present::unexplained(&all, usize::MAX))?;
            if all.iter().any(|one| one.fix.is_none()) {
                ui.hint("run `git smem explain KEY` for the calls that failed, and what followed them");
            }
            return Ok(());
        };
        let failure = explain::failure(&all, key)?;
        let Some(cause) = args.cause.clone() else {
            print(ui, present::scenes(failure, &History::of(&learning.finder.store, failure)?.scenes()))?;
            let key = shell_word(&failure.key);
            ui.hint(format!("suggest a fix with `git smem explain {key} --cause TEXT --resolution TEXT`"));
            return Ok(());
        };
        let resolution =
            given::trimmed(&args.resolution).ok_or_else(|| given::missing("--resolution"))?.to_owned();
        let explanation =
            Explanation { cause, resolution, title: args.title.clone(), quote: args.quote.clone() };
        print(ui, present::suggestion(&learning.explain(failure, explanation)?))
    })
}
