//! The flags with which a person writes a guard, and the back-test that they see before signing it.

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_guard::{Guard, Written};
use smem_ledger::{Pattern, Resolution, Snapshot};
use smem_lessons::curate::backtest;

use super::context::Context;
use super::finding::{self, Finding};
use super::ui::Ui;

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
    /// Stop edits of this file, folder or glob; can be repeated
    #[arg(long, value_name = "PATH")]
    never_edit: Vec<String>,
    /// Stop this skill; can be repeated
    #[arg(long, value_name = "NAME")]
    never_skill: Vec<String>,
    /// Stop this MCP tool, as SERVER/TOOL or SERVER/*; can be repeated
    #[arg(long, value_name = "TOOL")]
    never_tool: Vec<String>,
    /// Give the rule at the first edit of such a file; can be repeated
    #[arg(long, value_name = "GLOB")]
    remind_on: Vec<String>,
    /// Only on this system or in this shell: linux, macos, windows, bash or zsh
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only_on: Vec<String>,
    /// Do not let an agent through when it insists
    #[arg(long)]
    firm: bool,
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
        let Self { never, instead, unless, never_edit, never_skill, never_tool, remind_on, only_on, firm } =
            self.clone();
        Written { never, instead, unless, never_edit, never_skill, never_tool, remind_on, only_on, firm }
    }

    /// The guard that the flags give or make of the pattern's own, once the person has seen its back-test.
    pub fn tested(
        &self,
        ui: &Ui,
        context: &Context,
        catalog: &Snapshot,
        old: &Pattern,
        is_dry_run: bool,
    ) -> Result<Option<Tested>> {
        if self.is_empty() {
            return Ok(None);
        }
        let written = self.written();
        let Some(guard) = written.guard()? else {
            let mut guard = old
                .guard()
                .ok_or_else(|| misuse("there is no guard to change", "name a call too, as with --never"))?;
            written.narrow(&mut guard)?;
            return Ok(Some(Tested { guard, resolution: String::new() }));
        };
        let finder = Finding::default().open_as_last(ui, context, Some(catalog), &catalog.patterns()?)?;
        finding::capture(ui, &finder)?;
        let guard = backtest::tested(&finder.store, &finder.scope, guard)?;
        confirm(ui, &guard, is_dry_run)?;
        Ok(Some(Tested { guard, resolution: written.resolution() }))
    }
}

/// Shows a back-test. At a terminal, it asks before a guard is signed that would have touched sound calls.
pub fn confirm(ui: &Ui, guard: &Guard, is_dry_run: bool) -> Result<()> {
    if ui.json {
        return Ok(());
    }
    super::display::guard(ui, guard)?;
    let has_false_stops = guard.backtest.as_ref().is_some_and(|test| test.false_stops > 0);
    let asks = ui.is_interactive() && has_false_stops && !is_dry_run;
    match !asks || ui.ask_key("Sign it? [y]es  [n]o", "yn")? == Some('y') {
        true => Ok(()),
        false => Err(fail("nothing was signed", "narrow the guard with more words, or with --unless")),
    }
}

impl Tested {
    pub fn apply(&self, pattern: &mut Pattern) {
        pattern.set_guard(Some(&self.guard));
        if pattern.resolutions.is_empty() && !self.resolution.is_empty() {
            pattern.resolutions.push(Resolution::new(&self.resolution));
        }
    }
}
