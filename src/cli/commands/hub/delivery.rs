//! Sending what a command has changed to the hub, and saying what was sent.

use std::time::Duration;

use anyhow::Result;
use smem_base::text::count;
use smem_hub::{Delivery, Effort, Model, Remote, Sending, Tally};

use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// "2 decisions and 1 plan". What only goes along with those is named when there is nothing else.
pub(super) fn tally(tally: &Tally) -> String {
    let parts =
        [(tally.decisions, "decision"), (tally.plans, "plan")].into_iter().filter(|(number, _)| *number > 0);
    let parts: Vec<_> = parts.map(|(number, noun)| count(number, noun)).collect();
    if parts.is_empty() { count(tally.other, "update") } else { parts.join(" and ") }
}

pub(super) fn warn_of_refusals(ui: &Ui, delivery: &Delivery) {
    delivery.refused.iter().for_each(|refusal| ui.warn(format!("the hub refused {refusal}")));
}

/// Tells the user's hub, if there is one, what a command has changed. That command has succeeded
/// whatever happens here, and waits no longer than `budget`.
pub fn tell(ui: &Ui, context: &Context, budget: Duration) {
    let deliver = || -> Result<Option<Delivery>> {
        let Some(repo) = context.maybe_repo()? else { return Ok(None) };
        let Some(remote) = Remote::configured(repo, &context.environment)? else { return Ok(None) };
        let model = Model::open(repo, Effort::Quick)?;
        if model.synced.postponed {
            crate::cli::commands::hook::sync_in_background();
        }
        let is_idle = model.queue(&remote)?.queued.is_empty();
        (!is_idle)
            .then(|| model.deliver(&remote, Sending { budget: Some(budget), ..Sending::default() }))
            .transpose()
    };
    match deliver() {
        Ok(None) => {}
        Ok(Some(delivery)) => {
            warn_of_refusals(ui, &delivery);
            match &delivery.obstacle {
                Some(why) => ui.note(format!(
                    "Hub: {} queued, as {why}. The next decision, `sync` or `hub sync` sends the queue.",
                    tally(&delivery.queued)
                )),
                None if delivery.sent.is_empty() => {}
                None => ui.note(format!("Hub: sent {}.", tally(&delivery.sent))),
            }
        }
        Err(error) => {
            ui.warn(format!("what is new stays queued for the hub: {error:#}; run `git smem hub sync`"))
        }
    }
}
