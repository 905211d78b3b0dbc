use anyhow::Result;
use smem_ledger::Ledger;

use crate::cli::context::{Context, readable};
use crate::cli::ui::Ui;
use crate::{app, present};

/// Show where things stand, and the next step; this is the default
#[derive(clap::Args)]
#[command(after_help = "Example: git smem status --json")]
pub struct Args {}

pub fn run(ui: &Ui, context: &Context) -> Result<()> {
    let repo = context.maybe_repo()?.ok_or_else(|| {
        context.no_repository("run this inside a repository, or see it work with `git smem demo`")
    })?;
    let Some(ledger) = Ledger::seek(repo)? else {
        let json = serde_json::json!({ "initialized": false, "next": "git smem init" });
        return ui
            .report(&json, || ui.line("This repository has no pattern catalog yet.\nNext: git smem init"));
    };
    let status = app::status(&ledger, &readable(ui, &ledger)?, &context.caller())?;
    ui.report(&present::status::json(&status), || {
        present::status::fields(&status).iter().try_for_each(|(label, value)| ui.field(label, value))
    })
}
