//! The flags with which a person writes a guard, and the back-test that they see before signing it.

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_guard::{Guard, Written};
use smem_ledger::{Pattern, Resolution, Snapshot};
use smem_lessons::curate::backtest;

use super::context::Context;
use super::finding::{self, Finding};
use super::ui::Ui;
use crate::app::vetted;

#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "A guard, which acts before the call runs")]
pub struct GuardFlags {
    /// Stop this command: a program, its subcommands, and the flags or operands that it has; can be repeated
    #[arg(long, value_name = "COMMAND")]
    never: Vec<String>,
    /// Correct it to this, instead of stopping it; one for each --never
    #[arg(long, value_name = "COMMAND", requires = "never")]
    instead: Vec<String>,
    /// Allow it when it has this flag, operand or variable; can be repeated
    #[arg(long, value_name = "WORD", requires = "never", allow_hyphen_values = true)]
    unless: Vec<String>,
    /// Stop it only if its words, such as a commit's message, hold this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    with_text: Option<String>,
    /// Stop it only if its words lack this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    without_text: Option<String>,
    /// Stop edits of this file, folder or glob, as in .gitignore; can be repeated
    #[arg(long, value_name = "PATH")]
    never_edit: Vec<String>,
    /// Stop an edit that adds this text to a file; can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    never_write: Vec<String>,
    /// Stop an edit that makes a file without this text, or takes it out of one; can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    must_write: Vec<String>,
    /// Read the texts of --never-write, --must-write, --with-text and --without-text as regular expressions
    #[arg(long)]
    regex: bool,
    /// Stop this skill; can be repeated
    #[arg(long, value_name = "NAME")]
    never_skill: Vec<String>,
    /// Stop this MCP tool, as SERVER/TOOL or SERVER/*; can be repeated
    #[arg(long, value_name = "TOOL")]
    never_tool: Vec<String>,
    /// Give the rule at the first edit of such a file; can be repeated
    #[arg(long, value_name = "GLOB")]
    remind_on: Vec<String>,
    /// Correct this command, so that it runs in the folder of --run-from; can be repeated
    #[arg(long, value_name = "COMMAND")]
    run: Vec<String>,
    /// That folder, from the top of the repository
    #[arg(long, value_name = "FOLDER")]
    run_from: Option<String>,
    /// This command must have passed since the last edit; can be repeated
    #[arg(long, value_name = "COMMAND")]
    must_pass: Vec<String>,
    /// This file, folder or glob must change too; can be repeated
    #[arg(long, value_name = "PATH")]
    must_change: Vec<String>,
    /// Only edits of these files call for --must-pass or --must-change; can be repeated
    #[arg(long, value_name = "PATH")]
    when_changed: Vec<String>,
    /// When they are checked: commit, push, end-of-turn, or before any command; can be repeated [default: commit and end-of-turn]
    #[arg(long, value_name = "MOMENT")]
    at: Vec<String>,
    /// Only for these files, and for commands in these folders; `!` makes an exception; can be repeated
    #[arg(long, value_name = "PATH")]
    only_in: Vec<String>,
    /// Only on this branch or glob; `!` makes an exception; can be repeated
    #[arg(long, value_name = "BRANCH", value_delimiter = ',')]
    on_branch: Vec<String>,
    /// Only on this system or in this shell: linux, macos, windows, bash, zsh or powershell
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only_on: Vec<String>,
    /// Do not let an agent through when it insists, nor where it cannot be told what a call does
    #[arg(long)]
    firm: bool,
    /// Only `edit` has a flag for it.
    #[arg(skip)]
    pub ends_firmness: bool,
}

/// A guard that is about to be signed.
pub struct Tested {
    guard: Guard,
    resolution: String,
}

impl GuardFlags {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn written(&self) -> Written {
        let flags = self.clone();
        Written {
            never: flags.never,
            instead: flags.instead,
            unless: flags.unless,
            with_text: flags.with_text,
            without_text: flags.without_text,
            never_edit: flags.never_edit,
            never_write: flags.never_write,
            must_write: flags.must_write,
            regex: flags.regex,
            never_skill: flags.never_skill,
            never_tool: flags.never_tool,
            remind_on: flags.remind_on,
            run: flags.run,
            run_from: flags.run_from,
            must_pass: flags.must_pass,
            must_change: flags.must_change,
            when_changed: flags.when_changed,
            at: flags.at,
            only_in: flags.only_in,
            on_branch: flags.on_branch,
            only_on: flags.only_on,
            firm: flags.firm,
        }
    }

    /// The guard that the flags give or make of the pattern's own, once the person has seen its back-test.
    pub fn tested(
        &self,
        ui: &Ui,
        context: &Context,
        catalog: &Snapshot,
        pattern: &Pattern,
        is_dry_run: bool,
    ) -> Result<Option<Tested>> {
        if self.is_empty() {
            return Ok(None);
        }
        let written = self.written();
        let old = pattern.guard().map(|old| Guard { firm: old.firm && !self.ends_firmness, ..old });
        let (guard, resolution) = match written.guard_after(&old.clone().unwrap_or_default())? {
            Some(guard) => {
                let limited =
                    Written { only_in: guard.paths.clone(), on_branch: guard.branches.clone(), ..written };
                (guard, limited.resolution())
            }
            None => {
                let mut guard = old.ok_or_else(|| {
                    misuse("there is no guard to change", "name a call too, as with --never")
                })?;
                written.narrow(&mut guard)?;
                let resolution = guard.resolution();
                (guard, resolution)
            }
        };
        let home = catalog
            .repo
            .workdir()
            .filter(|_| context.is_personal && context.maybe_repo().is_ok_and(|repo| repo.is_none()));
        let notes = vetted(&guard, home.unwrap_or(&context.folder), &context.environment)?;
        let finder = Finding::default().open_as_last(ui, context, Some(catalog), &catalog.patterns()?)?;
        finding::capture(ui, &finder)?;
        let guard = backtest::tested(finder.past(), guard, &pattern.scope.paths)?;
        notes.iter().for_each(|note| ui.note(note));
        confirm(ui, &guard, &pattern.scope.paths, is_dry_run)?;
        Ok(Some(Tested { guard, resolution }))
    }
}

/// Shows a back-test. At a terminal, it asks before a guard is signed that would have touched sound calls.
pub fn confirm(ui: &Ui, guard: &Guard, scope: &[String], is_dry_run: bool) -> Result<()> {
    if ui.json {
        return Ok(());
    }
    super::display::guard(ui, guard, scope)?;
    let has_false_stops = guard.backtest.as_ref().is_some_and(|test| test.false_stops > 0);
    let asks = ui.is_interactive() && has_false_stops && !is_dry_run;
    match !asks || ui.ask_key("Sign it? [y]es  [n]o", "yn")? == Some('y') {
        true => Ok(()),
        false => Err(fail("nothing was signed", "narrow the guard with more words, or with --unless")),
    }
}

impl Tested {
    pub fn apply(&self, pattern: &mut Pattern) {
        // A resolution that came from the old guard follows the new one. A person's own words stay.
        if let Some(old) = pattern.guard() {
            let summary = if self.resolution.is_empty() { &pattern.name } else { &self.resolution };
            for resolution in pattern.resolutions.iter_mut().filter(|one| old.gave(&one.summary)) {
                resolution.summary.clone_from(summary);
            }
        }
        pattern.set_guard(Some(&self.guard));
        if pattern.resolutions.is_empty() && !self.resolution.is_empty() {
            pattern.resolutions.push(Resolution::new(&self.resolution));
        }
    }
}
