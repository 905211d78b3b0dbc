use anyhow::Result;
use smem_base::error::misuse;
use smem_base::text::shell_word;
use smem_plans::Update;

use super::shared;
use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Change a task or a plan, and no other byte of its file
#[derive(clap::Args)]
#[command(after_help = "Example: git smem plan set T02 done")]
pub struct Args {
    /// A task's or plan's id, or a unique end of one
    id: String,
    /// The same as --status
    #[arg(value_name = "STATUS", conflicts_with = "status")]
    new_status: Option<String>,
    /// A new title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    #[command(flatten)]
    fields: shared::Fields,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let given = args.fields.update();
    let update = Update { status: args.new_status.or(given.status), title: args.title, ..given };
    if update == Update::default() {
        return Err(misuse(
            "nothing to set was given",
            format!("give a status or a flag, as in `git smem plan set {} done`", shell_word(&args.id)),
        ));
    }
    let (mut plan_set, _lock) = shared::editable(context, &args.fields.file)?;
    let (target, known) = (plan_set.find(&args.id)?, plan_set.problems());
    plan_set.update(target, &plan_set.resolved(Some(target), &update)?)?;
    let (plan, task) = plan_set.at(target);
    let open = plan.tasks.iter().filter(|task| !task.status.is_closed()).count();
    if task.is_none() && update.status.is_some() && plan.is_closed() && open > 0 {
        ui.warn(format!("{} still has {}", plan.id, smem_base::text::count(open, "open task")));
    }
    shared::save(ui, &plan_set, &known, target, "Changed")
}
