use std::path::PathBuf;

use anyhow::Result;
use smem_base::error::fail;
use smem_base::files::TextFile;
use smem_base::text::shell_word;
use smem_ledger::team::rebuild;
use smem_ledger::team::repair::{Repair, RepairOptions, repair};
use smem_ledger::{Acceptance, BRANCH, Ledger, ReviewMode, Stamp};

use crate::cli::context::Context;
use crate::cli::deciding::summary;
use crate::cli::ui::Ui;

/// Accept or drop commits that cannot be verified, or rebuild the branch (admins)
///
/// It signs a commit that names each unproven one. Those that it accepts, as after an edit on the forge,
/// are reported for ever as "accepted, not proven". If a removed key or another catalog's root is among
/// them, it drops them instead. Read them first with --dry-run.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem repair --reason \"the proposal was edited on the forge\"")]
pub struct Args {
    /// Why; it is recorded in the commit
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Show what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
    /// Keep what this unproven commit changes, or this pattern's unproven change, or `all`
    #[arg(long, value_name = "ID", value_delimiter = ',', conflicts_with = "rebuild")]
    accept: Vec<String>,
    /// Leave out what this unproven commit changes, or this pattern's unproven change, or `all`
    #[arg(long, value_name = "ID", value_delimiter = ',', conflicts_with = "rebuild")]
    drop: Vec<String>,
    /// The end of the verified line to continue, when admins have removed each other
    #[arg(long, value_name = "COMMIT", conflicts_with = "rebuild")]
    base: Option<String>,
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
        return Acceptance::of(&context.environment)
            .following(&ledger, || rebuild(ui, &ledger, &args, &stamp));
    }
    let resolve = |name: &String| {
        let unknown =
            || fail(format!("{name:?} is no commit here"), "run `git smem repair --dry-run` without --base");
        ledger.repo.resolve(name)?.ok_or_else(unknown)
    };
    let options = RepairOptions {
        base: args.base.as_ref().map(resolve).transpose()?,
        choices: args.sides.choices()?,
        accept: args.accept,
        drop: args.drop,
        dry_run: args.dry_run,
    };
    let done = repair(&ledger, &stamp, &options)?;
    ui.report(&serde_json::json!({ "repair": done }), || match &done {
        Some(done) => print(ui, done),
        None => ui.line("The catalog verifies; there is nothing to repair."),
    })
}

fn print(ui: &Ui, done: &Repair) -> Result<()> {
    let headings = match done.commit {
        None => ["Would be accepted, not proven:", "Would be dropped:"],
        Some(_) => ["Accepted, not proven:", "Dropped:"],
    };
    for (heading, commits) in headings.into_iter().zip([&done.accepted, &done.dropped]) {
        if !commits.is_empty() {
            ui.line(heading)?;
        }
        for commit in commits {
            ui.line(format!("  {} ({})", summary(&commit.entry), commit.entry.signer))?;
            ui.line(ui.hanging("    why:     ", &commit.why))?;
            commit.patterns.iter().try_for_each(|id| ui.line(format!("    changes: {id}")))?;
        }
    }
    done.kept.iter().try_for_each(|path| ui.field("Keeps", path))?;
    done.restored.iter().try_for_each(|path| ui.field("Undoes", path))?;
    let diff =
        format!("read what they change with `git diff {} {}`", done.last_verified.short(), done.tip.short());
    match done.commit {
        None => ui.hint(format!("{diff}; choose otherwise with --accept ID or --drop ID")),
        Some(_) => ui.hint(format!("{diff}, and publish the repair with `git smem sync`")),
    }
    if let Some(commit) = done.commit.filter(|_| done.contested) {
        ui.hint(format!(
            "the other line removes or demotes a signer, so a clone that has not seen your line refuses this repair; \
             tell your teammates to run `git smem sync --repin {commit}`, and run `git smem install --ci` again"
        ));
    }
    Ok(())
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
    let done = rebuild::rebuild(ledger, &unwanted, stamp, args.push, args.dry_run)?;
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
                "publish it with `git push --force-with-lease={BRANCH}:{old} {} {BRANCH}`",
                shell_word(remote)
            ));
        }
        ui.hint(format!(
            "tell your teammates to run `git smem sync --repin {root}`, and run `git smem install --ci` again"
        ));
        ui.hint("old clones, reflogs and proposal branches still hold the secret, so revoke it");
        Ok(())
    })
}
