use std::path::PathBuf;

use anyhow::Result;
use git_smem::base::files::TextFile;
use git_smem::catalog::{BRANCH, Ledger, ReviewMode, Stamp};
use git_smem::team::repair;

use crate::cli::context::Context;
use crate::cli::deciding::summary;
use crate::cli::ui::Ui;

/// Accept commits that cannot be verified, or rebuild the branch (admins)
///
/// After a squash or a rebase, it signs a commit that names the unproven ones; they are reported for
/// ever as "accepted, not proven". Read them first with --dry-run.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem repair --reason \"the proposal was squashed by mistake\"")]
pub struct Args {
    /// Why; it is recorded in the commit
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Show what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
    /// Start again from a new root that holds today's patterns, without any secret
    #[arg(long)]
    rebuild: bool,
    /// A file of texts to blank in the rebuild, one a line; - is standard input
    #[arg(long, value_name = "FILE", requires = "rebuild")]
    without: Option<PathBuf>,
    /// Replace the remote's catalog by the rebuilt one
    #[arg(long, requires = "rebuild")]
    push: bool,
    #[command(flatten)]
    sides: super::sync::Sides,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.ledger()?;
    let stamp = Stamp::new(ReviewMode::Command, args.reason.clone().unwrap_or_default());
    if args.rebuild {
        return rebuild(ui, &ledger, &args, &stamp);
    }
    let done = repair::repair(&ledger, &stamp, &args.sides.choices()?, args.dry_run)?;
    ui.report(&serde_json::json!({ "repair": done }), || {
        let Some(done) = &done else { return ui.line("The catalog verifies; there is nothing to repair.") };
        ui.line(if args.dry_run { "Would be accepted, not proven:" } else { "Accepted, not proven:" })?;
        done.accepted
            .iter()
            .try_for_each(|entry| ui.line(format!("  {} ({})", summary(entry), entry.signer)))?;
        done.kept.iter().try_for_each(|path| ui.field("Keeps", path))?;
        done.restored.iter().try_for_each(|path| ui.field("Undoes", path))?;
        let tip = done.accepted.last().map(|entry| entry.commit.short()).unwrap_or_default();
        let then = if args.dry_run { "" } else { ", and publish the repair with `git smem sync`" };
        ui.hint(format!("read what they change with `git diff {} {tip}`{then}", done.last_verified.short()));
        Ok(())
    })
}

fn rebuild(ui: &Ui, ledger: &Ledger, args: &Args, stamp: &Stamp) -> Result<()> {
    let listed = args
        .without
        .as_deref()
        .map(TextFile::read_or_stdin)
        .transpose()?
        .map(|file| file.text)
        .unwrap_or_default();
    let unwanted: Vec<_> =
        listed.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect();
    let done = repair::rebuild(ledger, &unwanted, stamp, args.push, args.dry_run)?;
    done.dropped.iter().for_each(|decision| ui.warn(format!("left behind: {decision}")));
    ui.report(&done, || {
        done.cleaned.iter().try_for_each(|path| ui.field("Blanked", path))?;
        let Some(root) = done.root else { return ui.line("Dry run: nothing was changed.") };
        ui.line(format!(
            "Rebuilt {BRANCH}{} with the new root {root}.",
            if done.pushed { ", here and on the remote," } else { "" }
        ))?;
        if let Some(remote) = ledger.remote.as_ref().filter(|_| !done.pushed) {
            let old = done.replaces.map(|tip| tip.to_string()).unwrap_or_default();
            ui.hint(format!(
                "publish it with `git push --force-with-lease={BRANCH}:{old} {remote} {BRANCH}`"
            ));
        }
        ui.hint(format!(
            "tell your teammates to run `git smem sync --repin {root}`, and run `git smem install --ci` again"
        ));
        ui.hint("old clones, reflogs and proposal branches still hold the secret, so revoke it");
        Ok(())
    })
}
