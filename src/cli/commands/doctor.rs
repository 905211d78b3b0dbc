use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::error::Reported;
use crate::cli::ui::{Style, Ui};
use crate::install::doctor::{Health, checks};

/// Check the set-up, and say how to mend each fault
#[derive(clap::Args)]
#[command(after_help = "Example: git smem doctor")]
pub struct Args {}

pub fn run(ui: &Ui, context: &Context, _: Args) -> Result<()> {
    let checks = checks(context.maybe_repo()?, &context.environment);
    let is_sound = checks.iter().all(|check| check.health != Health::Fault);
    ui.report(&serde_json::json!({ "ok": is_sound, "checks": checks }), || {
        checks.iter().try_for_each(|check| {
            let style = [Style::Green, Style::Dim, Style::Red][check.health as usize];
            let fix = check
                .fix
                .as_ref()
                .map(|fix| format!("\n{} {fix}", ui.paint(Style::Dim, "hint:")))
                .unwrap_or_default();
            ui.line(ui.hanging(
                &format!("{} {:14} ", ui.paint(style, format!("{:5}", check.health)), check.name),
                &format!("{}{fix}", check.detail),
            ))
        })
    })?;
    if is_sound { Ok(()) } else { Err(Reported.into()) }
}
