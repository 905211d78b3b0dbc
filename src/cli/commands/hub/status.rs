use anyhow::Result;
use serde_json::json;
use smem_base::text::count;
use smem_hub::{Counts, Effort, Model, Remote};
use smem_plans::{FOLDER, is_plan_path};

use super::delivery::tally;
use crate::cli::context::Context;
use crate::cli::ui::Ui;

pub fn holdings(counts: &Counts) -> String {
    let parts = [
        (counts.workstreams, "plan"),
        (counts.tasks, "task"),
        (counts.patterns, "pattern"),
        (counts.decisions, "decision"),
    ];
    parts.map(|(number, noun)| count(number, noun)).join(", ")
}

/// Changes nothing and asks no hub: a copy of the model is synced, to see what that would do.
pub fn run(ui: &Ui, context: &Context) -> Result<()> {
    let repo = context.repo()?;
    let (model, remote) =
        (Model::open(repo, Effort::Trial)?, Remote::configured(repo, &context.environment)?);
    let (drift, counts, problems) = (&model.synced, model.counts()?, model.problems()?);
    let queue = remote.as_ref().map(|remote| model.queue(remote)).transpose()?.unwrap_or_default();
    let mut uncommitted = repo.uncommitted(FOLDER)?;
    uncommitted.retain(|path| is_plan_path(path));
    let is_current = !drift.changed_anything() && !drift.rebuilt;
    let json = json!({
        "current": is_current, "head": repo.head()?, "indexed": drift.was_at, "drift": drift, "uncommitted": uncommitted, "counts": counts,
        "digest": ui.json.then(|| model.digest()).transpose()?, "problems": problems,
        "hub_url": remote.as_ref().map(|remote| &remote.url), "queued": queue.queued, "refused": queue.refused,
    });
    ui.report(&json, || {
        let changes = [
            (drift.commits_added, "new commit"),
            (drift.commits_removed, "dropped commit"),
            (drift.plans_changed, "changed plan"),
            (drift.decisions_changed, "changed decision"),
        ];
        let changes: Vec<_> = changes
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, noun)| count(number, noun))
            .collect();
        ui.field("In git", holdings(&counts))?;
        ui.field(
            "Model",
            match () {
                _ if drift.rebuilt => "damaged or outdated; the next sync makes it again".to_owned(),
                _ if is_current => "up to date".to_owned(),
                _ => format!("behind by {}", changes.join(", ")),
            },
        )?;
        if !uncommitted.is_empty() {
            ui.field("Edited", format!("{} (in the model once committed)", uncommitted.join(", ")))?;
        }
        problems.iter().try_for_each(|problem| ui.field("Held back", problem))?;
        ui.field(
            "Hub",
            match &remote {
                None => "none is set (smem.hubUrl)".to_owned(),
                Some(remote) if queue.queued.is_empty() => format!("{}, nothing queued", remote.url),
                Some(remote) => format!("{}, {} queued", remote.url, tally(&queue.queued)),
            },
        )?;
        queue.refused.iter().try_for_each(|refusal| ui.field("Refused", refusal))
    })?;
    if !is_current || !queue.queued.is_empty() {
        ui.hint("run `git smem hub sync`");
    }
    Ok(())
}
