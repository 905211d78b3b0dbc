use anyhow::Result;
use serde_json::json;
use smem_base::error::fail;
use smem_base::text::count;
use smem_hub::{Delivery, Effort, Model, Remote, Sending};

use super::delivery::{tally, warn_of_refusals};
use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Bring the read model up to date, and send what is queued to smem.hubUrl
#[derive(clap::Args)]
#[command(after_help = "Example: git smem hub sync")]
pub struct Args {
    /// Send nothing
    #[arg(long, conflicts_with_all = ["resend", "force"])]
    local: bool,
    /// Also send what the hub has acknowledged or refused before
    #[arg(long)]
    resend: bool,
    /// Make the hub's plans exactly those of this checkout, even where the hub has newer ones
    #[arg(long)]
    force: bool,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let repo = context.repo()?;
    let model = Model::open(repo, Effort::Full)?;
    let remote = if args.local { None } else { Remote::configured(repo, &context.environment)? };
    if remote.is_none() && (args.resend || args.force) {
        return Err(fail("no hub is set to send to", "run `git config smem.hubUrl URL`"));
    }
    let delivery = remote
        .map(|remote| {
            model.deliver(&remote, Sending { budget: None, resend: args.resend, force: args.force })
        })
        .transpose()?;
    report(ui, &model, delivery.as_ref())?;
    let Some(delivery) = delivery else { return Ok(()) };
    warn_of_refusals(ui, &delivery);
    match &delivery.obstacle {
        Some(why) if delivery.queued.is_empty() => Err(fail(
            format!("cannot sync with the hub at {}: {why}", delivery.url),
            "nothing is queued for it",
        )),
        Some(why) => Err(fail(
            format!("{} queued for {}: {why}", tally(&delivery.queued), delivery.url),
            "nothing is lost; run this again once that is mended",
        )),
        None if delivery.refused.is_empty() => Ok(()),
        None => Err(fail(
            format!("the hub refused {}", count(delivery.refused.len(), "record")),
            "the rest was sent; mend the cause, then run `git smem hub sync --resend`",
        )),
    }
}

pub fn report(ui: &Ui, model: &Model, delivery: Option<&Delivery>) -> Result<()> {
    let (counts, problems, synced) = (model.counts()?, model.problems()?, &model.synced);
    if synced.rebuilt {
        ui.note("The read model was damaged or outdated, and was made again.");
    }
    problems.iter().chain(&synced.warnings).for_each(|problem| ui.warn(problem));
    let digest = ui.json.then(|| model.digest()).transpose()?;
    ui.report(&json!({ "changed": synced.changed_anything(), "synced": synced, "counts": counts, "digest": digest, "problems": problems, "hub": delivery }), || {
        let news = if synced.changed_anything() { "Synced" } else { "Up to date" };
        ui.line(format!("{news}: {}.", super::status::holdings(&counts)))?;
        match delivery {
            Some(delivery) if !delivery.sent.is_empty() => ui.line(format!("Sent {} to {}.", tally(&delivery.sent), delivery.url)),
            Some(delivery) if delivery.obstacle.is_none() && delivery.refused.is_empty() => ui.line(format!("Nothing is queued for {}.", delivery.url)),
            _ => Ok(()),
        }
    })
}
