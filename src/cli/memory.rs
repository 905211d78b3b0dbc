//! What the memory commands share.

use anyhow::Result;
use smem_base::files::{TextFile, read_stdin};
use smem_base::time::now;
use smem_ledger::Snapshot;
use smem_lessons::learn::Progress;
use smem_memory::sessions::Sessions;
use smem_memory::{Caller, Notebook, Skipped, Workspace};

use super::context::Context;
use super::finding::{Finding, capture, optional_catalog};
use super::ui::Ui;
use crate::app::Learning;
use crate::present::Answer;

impl Context {
    pub fn caller(&self) -> Caller {
        Caller { environment: self.environment.clone(), folder: self.folder.clone() }
    }

    /// The one that `--workspace` names, or else the current one.
    pub fn workspace(&self, named: Option<&str>) -> Result<Workspace> {
        self.caller().workspace(named)
    }

    /// What has been learned with a reader, as far as the catalog in question may have it.
    pub fn progress(&self) -> Result<Progress> {
        let notebook = self.workspace(None).and_then(|workspace| workspace.notebook());
        let here = || notebook.map_or(Ok(Progress::default()), |notebook| Progress::load(&notebook.folder));
        if self.is_personal { self.progress_of_all(here()?) } else { here() }
    }

    /// The same with what was learned of all projects. It quotes other projects, so it is never offered to a team.
    pub fn progress_of_all(&self, here: Progress) -> Result<Progress> {
        let mut all = Progress::load(&Notebook::of_all_projects(&self.environment)?.folder)?;
        let read_until = all.read_until;
        all.absorb(here);
        all.read_until = read_until;
        Ok(all)
    }
}

pub fn print(ui: &Ui, answer: Answer) -> Result<()> {
    ui.report(&answer.json, || ui.line(answer.text()))
}

pub fn warn_skipped(ui: &Ui, skipped: &[Skipped]) {
    skipped.iter().for_each(|Skipped { path, reason }| ui.warn(format!("not read: {path:?} ({reason:?})")));
}

/// Text, or with `-` what comes on standard input.
pub fn text_or_stdin(text: Option<String>) -> Result<Option<String>> {
    match text.as_deref() {
        Some("-") => Ok(Some(TextFile::read_or_stdin("-".as_ref())?.text)),
        _ => Ok(text),
    }
}

/// The same for a program's output, in which a bad byte costs only a character.
pub fn output_or_stdin(text: Option<String>) -> Result<Option<String>> {
    match text.as_deref() {
        Some("-") => Ok(Some(TextFile::decode_lossy(&read_stdin()?).text)),
        _ => Ok(text),
    }
}

/// Runs `work` on the sessions that the flags cover, after capturing what is new.
pub fn with_sessions<T>(
    ui: &Ui,
    context: &Context,
    finding: &Finding,
    work: impl FnOnce(&Sessions) -> Result<T>,
) -> Result<T> {
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let finder = finding.open(context, catalog.as_ref(), &patterns)?;
    capture(ui, &finder)?;
    let workspace = context.maybe_repo()?.and_then(|_| context.workspace(None).ok());
    work(&finder.sessions(workspace.as_ref(), &context.environment, now())?)
}

/// Runs `work` with the evidence that the flags cover, after capturing what is new. With `as_last` and no flag, it
/// covers what the last `detect` here covered.
pub fn with_learning<T>(
    ui: &Ui,
    context: &Context,
    finding: &Finding,
    as_last: bool,
    work: impl FnOnce(&Learning) -> Result<T>,
) -> Result<T> {
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let finder = match as_last {
        true => finding.open_as_last(ui, context, catalog.as_ref(), &patterns)?,
        false => finding.open(context, catalog.as_ref(), &patterns)?,
    };
    capture(ui, &finder)?;
    let all = catalog.as_ref().map(Snapshot::all_patterns).transpose()?.unwrap_or_default();
    let workspace = context.workspace(None);
    let workspace = if finder.view.all_projects { workspace.ok() } else { Some(workspace?) };
    work(&Learning::new(finder, workspace.as_ref(), all)?)
}
