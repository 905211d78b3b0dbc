use anyhow::Result;
use smem_base::error::misuse;
use smem_base::text::shell_word;
use smem_hub::{Effort, Model};
use smem_plans::NewTask;

use super::shared;
use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Add a task to a plan, or start a plan
#[derive(clap::Args)]
#[command(
    after_help = "Examples: git smem plan add --new \"Offline sync\"\n          git smem plan add 0004 \"Replay the queue\" --priority high --depends-on T01"
)]
pub struct Args {
    /// The plan's id, or a unique end or start of one
    #[arg(required_unless_present = "new")]
    plan: Option<String>,
    /// The task's title
    title: Option<String>,
    /// Start a plan with this title instead
    #[arg(long, value_name = "TITLE", conflicts_with_all = ["plan", "file"])]
    new: Option<String>,
    /// The new plan's id; by default the next number
    #[arg(long, requires = "new")]
    id: Option<String>,
    /// The text below it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    #[command(flatten)]
    fields: shared::Fields,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let (mut plan_set, _lock) = shared::editable(context, &args.fields.file)?;
    let title =
        args.new.or(args.title).ok_or_else(|| misuse("the title is missing", "add a task with `git smem plan add PLAN TITLE`, or start a plan with `git smem plan add --new TITLE`"))?;
    let (plan, known) =
        (args.plan.as_ref().map(|name| plan_set.find(name)).transpose()?, plan_set.problems());
    let new = NewTask {
        title,
        description: args.description.unwrap_or_default(),
        fields: plan_set.resolved(plan, &args.fields.update())?,
    };
    let added = match plan {
        Some(plan) => {
            let (id, model) = (
                plan_set.at(plan).0.id.clone(),
                context.maybe_repo()?.and_then(|repo| Model::open(repo, Effort::Quick).ok()),
            );
            plan_set.add_task(plan, &new, &|task| {
                model.as_ref().is_some_and(|model| model.has_known(&id, task))
            })?
        }
        None => plan_set.add_plan(
            args.id.as_deref(),
            &new,
            &context.repo()?.name(),
            &chrono::Local::now().date_naive().to_string(),
            &context.repo()?.added_elsewhere(smem_plans::FOLDER),
        )?,
    };
    shared::save(ui, &plan_set, &known, added, "Added")?;
    if args.plan.is_none() {
        ui.hint(format!("add its tasks with `git smem plan add {} TITLE`", shell_word(plan_set.id(added))));
    }
    Ok(())
}
