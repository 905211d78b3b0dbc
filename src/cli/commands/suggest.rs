use anyhow::Result;
use smem_base::text::count;
use smem_lessons::curate::suggestions::{self, Suggestion};
use smem_lessons::learn::Progress;
use smem_memory::given;

use crate::app::Learning;
use crate::cli::context::Context;
use crate::cli::memory::print;
use crate::cli::ui::Ui;
use crate::present;

/// Suggest a lesson or its wording for review, or list what agents suggested
#[derive(clap::Args)]
#[command(
    after_help = "Example: git smem suggest --title \"Fixtures go stale\" --resolution \"Run make fixtures first.\""
)]
pub struct Args {
    /// What agents should do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    resolution: Option<String>,
    /// The problem, in a line
    #[arg(long, value_name = "TEXT", requires = "resolution")]
    title: Option<String>,
    /// The candidate or pattern that this rewords
    #[arg(long, requires = "resolution")]
    key: Option<String>,
    /// A command that failed
    #[arg(long, value_name = "TEXT", requires = "error")]
    command: Option<String>,
    /// The line that said why
    #[arg(long, value_name = "TEXT", requires = "resolution", allow_hyphen_values = true)]
    error: Option<String>,
    /// Drop all suggestions, and all claims of `learn`
    #[arg(long, conflicts_with = "resolution")]
    clear: bool,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let workspace = context.workspace(None)?;
    let folder = workspace.notebook()?.folder;
    if args.resolution.is_some() {
        let [resolution, key, title, command, error] =
            [&args.resolution, &args.key, &args.title, &args.command, &args.error]
                .map(|text| given::trimmed(text).map(str::to_owned));
        let resolution = resolution.ok_or_else(|| given::missing("--resolution"))?;
        let new = Suggestion { key, title, resolution, command, error, guard: None };
        return print(ui, present::suggestion(&Learning::suggest(&workspace, new)?));
    }
    let mut all = Learning::claimed(&workspace)?;
    if args.clear {
        Progress::change(&folder, |progress| {
            // What they came of waits for a reader again.
            if !std::mem::take(&mut progress.claims).is_empty() {
                progress.start_again();
            }
            Ok(())
        })?;
        all.extend(suggestions::change(&folder, |all| Ok(std::mem::take(all)))?);
    } else {
        all.extend(suggestions::load(&folder)?);
    }
    ui.report(&serde_json::json!({ "candidates": all }), || {
        if args.clear || all.is_empty() {
            return ui.line(format!("{} {}.", if args.clear { "Dropped" } else { "There are" }, count(all.len(), "suggestion")));
        }
        all.iter().try_for_each(|one| ui.line(format!("{}\n{}", one.key, ui.hanging("  ", &one.fix.clone().unwrap_or_default().summary))))?;
        ui.hint("`git smem review` offers those that are new and have enough sessions; for a pattern that is already promoted, use `git smem edit ID --resolution TEXT`");
        Ok(())
    })
}
