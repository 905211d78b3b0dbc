use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use smem_base::text::{count, shell_word};
use smem_git::Oid;
use smem_ledger::personal::{self, Taken};
use smem_ledger::{Ledger, init, team};
use smem_memory::transfer::{self, Unpacked};
use smem_sessions::{Membership, Merged};

use crate::cli::context::Context;
use crate::cli::finding::{self, Finding};
use crate::cli::ui::Ui;
use crate::install::agents::refresh_personal_rules;

/// Take your sessions, notes and personal rules to another machine
#[derive(clap::Args)]
#[command(after_help = "Example: git smem store export ~/smem.tar.zst")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write them to one file, which is as private as they are
    ///
    /// It first reads the new transcripts of all your projects. The file holds no key.
    #[command(after_help = "Example: git smem store export ~/smem.tar.zst")]
    Export {
        /// A new file, or an earlier export
        file: PathBuf,
    },
    /// Add what such a file holds to what this machine has
    ///
    /// Merging twice changes nothing. A session that was forgotten on either machine is forgotten here.
    #[command(after_help = "Example: git smem store merge ~/smem.tar.zst")]
    Merge {
        /// The file from your other machine
        file: PathBuf,
    },
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    match args.command {
        Command::Export { file } => export(ui, context, &file),
        Command::Merge { file } => merge(ui, context, &file),
    }
}

fn export(ui: &Ui, context: &Context, file: &Path) -> Result<()> {
    finding::capture(ui, &Finding::of_all_projects().open(context, None, &[])?)?;
    let contents = transfer::export(file, &context.environment)?;
    ui.report(&json!({ "file": file.to_string_lossy(), "contents": contents }), || {
        let catalog = if contents.has_personal_catalog { ", and your personal catalog" } else { "" };
        let (sessions, projects) =
            (count(contents.sessions, "session"), count(contents.projects.len(), "project"));
        ui.line(format!("Wrote {}: {sessions} of {projects}, with their notes{catalog}.", file.display()))
    })?;
    ui.alert(
        "The file is as private as your store: it holds what you and your agents said and ran, and is not encrypted.\n\
         Keep it out of repositories and shared folders, and delete it once it is merged.",
    );
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    ui.hint(format!("on your other machine, run `git smem store merge {}`", shell_word(&name)));
    Ok(())
}

fn merge(ui: &Ui, context: &Context, file: &Path) -> Result<()> {
    // So that the switches of the repository that we are in hold already.
    context.maybe_repo()?.map(|repo| Membership::of(repo, &context.environment)).transpose()?;
    let unpacked = Unpacked::of(file, &context.environment)?;
    let rules = unpacked.catalog().map(|bundle| take_catalog(ui, context, &bundle)).transpose();
    let (merged, dropped) = unpacked.merge(&context.environment)?;
    let Merged { added, extended, unchanged, forgotten, switched_off } = merged;
    let has_new_rules = matches!(rules, Ok(Some(true)));
    let json = json!({ "transcripts": merged, "forgotten_there": dropped, "personal_catalog_changed": has_new_rules });
    ui.report(&json, || {
        ui.line(format!(
            "Merged {}: {added} new, {extended} longer, {unchanged} here already.",
            count(added + extended + unchanged, "transcript")
        ))?;
        let others = [
            (forgotten, "Left out", "that you had forgotten here"),
            (switched_off, "Left out", "since `smem.capture` is off here"),
            (dropped, "Removed", "that you have forgotten on the other machine"),
        ];
        for (number, verb, why) in others.into_iter().filter(|(number, ..)| *number > 0) {
            ui.line(format!("{verb} {} {why}.", count(number, "transcript")))?;
        }
        if has_new_rules { ui.line("Your personal catalog has that machine's rules.") } else { Ok(()) }
    })?;
    if added > 0 {
        ui.hint("a clone finds its sessions by its `origin`; in one that has none, run `git smem capture --doubtful`");
    }
    rules.map(drop)
}

/// Returns whether the catalog here has changed.
fn take_catalog(ui: &Ui, context: &Context, bundle: &Path) -> Result<bool> {
    let repo = personal::prepare(&personal::folder(&context.environment)?)?;
    let has_changed = match personal::take_bundle(&repo, bundle)? {
        Taken::Nothing => false,
        Taken::Whole => init::let_git_verify(&repo).map(|_| true)?,
        Taken::Apart(_) if !repo.remotes().is_empty() => {
            ui.hint("both machines have changed your personal rules; run `git smem sync --personal` on each");
            false
        }
        Taken::Apart(theirs) => join_rules(ui, context, theirs)?,
    };
    refresh_personal_rules(&context.environment)?;
    Ok(has_changed)
}

/// Two signed histories cannot be joined without a remote that says which comes first. So the decisions that are
/// missing here are signed anew.
fn join_rules(ui: &Ui, context: &Context, theirs: Oid) -> Result<bool> {
    let ledger = Ledger::open(context.personal_repo_to_decide(ui, false)?)?;
    let (has_changed, dropped) = team::take_decisions(&ledger, theirs)?;
    for decision in &dropped {
        let subject = decision.rsplit_once(" (").map_or(&**decision, |(subject, _)| subject);
        ui.warn(format!(
            "left out the other machine's \"{subject}\", since you have decided on that rule here too"
        ));
    }
    if !dropped.is_empty() {
        ui.hint(
            "to have the other machine's version, make that change here with `git smem edit ID --personal`",
        );
    }
    Ok(has_changed)
}
