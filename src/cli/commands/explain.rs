use anyhow::Result;
use smem_base::text::shell_word;
use smem_lessons::curate::explain::{self, Explanation, History};
use smem_lessons::curate::suggestions;
use smem_lessons::detect::Options;
use smem_memory::given;

use crate::cli::context::Context;
use crate::cli::finding::{self, Finding, optional_catalog};
use crate::cli::memory::print;
use crate::cli::ui::Ui;
use crate::present;

/// Read the failures that have no known fix, and suggest a cause and a fix
///
/// A suggestion is tested against the stored sessions. One that they bear out waits for `review`.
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
    /// The problem, in a line
    #[arg(long, value_name = "TEXT", requires = "cause")]
    title: Option<String>,
    #[command(flatten)]
    finding: Finding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let finder = args.finding.open_as_last(ui, context, catalog.as_ref(), &patterns)?;
    finding::capture(ui, &finder)?;
    let all = finder.survey(Options::default())?.everything();
    let Some(key) = &args.key else {
        print(ui, present::unexplained(&all, usize::MAX))?;
        if all.iter().any(|one| one.fix.is_none()) {
            ui.hint("run `git smem explain KEY` for the calls that failed, and what followed them");
        }
        return Ok(());
    };
    let failure = explain::failure(&all, key)?;
    let history = History::of(&finder.store, failure)?;
    let Some(cause) = args.cause else {
        print(ui, present::scenes(failure, &history.scenes()))?;
        let key = shell_word(&failure.key);
        ui.hint(format!("suggest a fix with `git smem explain {key} --cause TEXT --resolution TEXT`"));
        return Ok(());
    };
    let resolution =
        given::trimmed(&args.resolution).ok_or_else(|| given::missing("--resolution"))?.to_owned();
    let title = given::trimmed(&args.title).map(str::to_owned);
    let lesson = history.check(&Explanation { cause, resolution, title })?;
    suggestions::queue(&context.workspace(None)?.notebook()?.folder, lesson.clone())?;
    print(ui, present::explained(&lesson))
}
