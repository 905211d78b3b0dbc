use anyhow::Result;
use serde_json::json;
use smem_base::text::count;
use smem_hub::{Effort, Model, Remote};
use smem_plans::PlanFile;

use super::shared;
use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Write the missing hub ids into the plans
#[derive(clap::Args)]
#[command(after_help = "Example: git smem plan fix --dry-run")]
pub struct Args {
    /// Fix these files or folders instead of all of workplans/
    #[arg(value_name = "FILE")]
    files: Vec<std::path::PathBuf>,
    /// Say what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let repo = context.repo()?;
    let remote = Remote::configured(repo, &context.environment)?;
    let known = Model::with(repo, Effort::Reading, |model| model.hub_ids(remote.as_ref()))?;
    let (mut plan_set, _lock) = shared::editable(context, &args.files)?;
    let unknown = std::cell::Cell::new(0);
    let written = plan_set.write_hub_ids(&|id| {
        let found = known(id);
        unknown.update(|number| number + usize::from(found.is_none()));
        found
    });
    if !args.dry_run {
        plan_set.save()?;
    }
    let ids: Vec<_> = written.iter().map(|(id, hub_id)| json!({ "id": id, "hub_id": hub_id })).collect();
    ui.report(&json!({ "written": ids, "dry_run": args.dry_run }), || match written.len() {
        0 => ui.line("No hub id to write."),
        number => ui.line(format!(
            "{} {} into {}.",
            if args.dry_run { "Would write" } else { "Wrote" },
            count(number, "hub id"),
            count(plan_set.changes().count(), "file")
        )),
    })?;
    plan_set
        .files
        .iter()
        .filter_map(PlanFile::first_error)
        .for_each(|problem| ui.warn(format!("left alone: {problem}")));
    if unknown.get() > 0 {
        ui.hint(format!(
            "your hub has yet to give {}: commit the plans, run `git smem hub sync`, then this again",
            count(unknown.get(), "id")
        ));
    }
    Ok(())
}
