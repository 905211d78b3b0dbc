//! Capturing and ranking for the commands that need candidates.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use smem_base::error::fail;
use smem_base::files::RealPath as _;
use smem_base::text::count;
use smem_base::time::Millis;
use smem_ledger::{Ledger, Pattern, Snapshot};
use smem_lessons::curate::pool::Pool;
use smem_lessons::curate::{self, View};
use smem_lessons::detect::{Candidate, Options, find_candidate};
use smem_sessions::{Places, Report, Scope, Store};

use super::context::{Context, moment, readable};
use super::ui::Ui;
use crate::app::Finder;

pub const CLAIM: &str =
    "`git smem capture --doubtful` lists the sessions that you can claim for this repository";

/// A capture of less than this is over before a bar could be read.
const WORTH_A_BAR: u64 = 64 << 20;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Sessions")]
pub struct Finding {
    /// Read the agents' folders under DIR instead of your home, into the same store; can be repeated
    #[arg(long, value_name = "DIR")]
    home: Vec<PathBuf>,
    /// Also read this OpenCode export, or folder of them; can be repeated
    #[arg(long, value_name = "PATH")]
    export: Vec<PathBuf>,
    /// Take the sessions of every project, not just this repository's
    #[arg(long)]
    all_projects: bool,
    /// Only what happened since T: an age such as 2w, or a date
    #[arg(long, value_name = "T", value_parser = moment)]
    pub since: Option<Millis>,
    /// Switch the built-in cause rules off
    #[arg(long)]
    no_rules: bool,
}

/// The catalog and its patterns where there is one. Finding lessons does not need it.
pub fn optional_catalog<'r>(ui: &Ui, context: &'r Context) -> Result<(Option<Snapshot<'r>>, Vec<Pattern>)> {
    let ledger = context.maybe_repo()?.map(Ledger::find).transpose()?.flatten();
    let catalog = ledger.and_then(|ledger| {
        readable(ui, &ledger).map_err(|error| ui.warn(format!("{error:#}; going on without it"))).ok()
    });
    let patterns = catalog.as_ref().map(Snapshot::patterns).transpose()?.unwrap_or_default();
    Ok((catalog, patterns))
}

impl Finding {
    pub fn of_all_projects() -> Self {
        Self { all_projects: true, ..Self::default() }
    }

    fn view(&self) -> View {
        View { all_projects: self.all_projects, since: self.since, no_rules: self.no_rules }
    }

    pub fn open(
        &self,
        context: &Context,
        catalog: Option<&Snapshot>,
        patterns: &[Pattern],
    ) -> Result<Finder> {
        if !self.all_projects && context.maybe_repo()?.is_none() {
            return Err(context.no_repository("run this inside a repository, or add --all-projects"));
        }
        self.open_as(context, context.store()?, self.view(), catalog, patterns)
    }

    /// Like [`Self::open`], but with no flag given it covers what the last `detect` here covered. A personal rule
    /// holds everywhere, so its evidence is that of all projects.
    pub fn open_as_last(
        &self,
        ui: &Ui,
        context: &Context,
        catalog: Option<&Snapshot>,
        patterns: &[Pattern],
    ) -> Result<Finder> {
        let store = context.store()?;
        if context.is_personal {
            return self.open_as(
                context,
                store,
                View { all_projects: true, ..self.view() },
                catalog,
                patterns,
            );
        }
        let repo = context.maybe_repo()?.filter(|_| self.view() == View::default());
        let view = repo.map_or(Ok(self.view()), |repo| View::last(&store, repo))?;
        if view != self.view() {
            let flags = [
                (view.all_projects, "--all-projects"),
                (view.since.is_some(), "--since"),
                (view.no_rules, "--no-rules"),
            ];
            let flags: Vec<_> = flags.into_iter().filter(|(given, _)| *given).map(|(_, flag)| flag).collect();
            ui.note(format!("Using the sessions of your last `detect` here ({}).", flags.join(" ")));
        }
        self.open_as(context, store, view, catalog, patterns)
    }

    fn open_as(
        &self,
        context: &Context,
        store: Store,
        view: View,
        catalog: Option<&Snapshot>,
        patterns: &[Pattern],
    ) -> Result<Finder> {
        let absolute = |paths: &[PathBuf]| paths.iter().map(|path| path.real_or_same()).collect();
        if let Some(missing) = self.home.iter().find(|home| !home.is_dir()) {
            return Err(fail(
                format!("there are no transcripts in {}: it is not a folder", missing.display()),
                "give --home a folder that holds .claude, .codex or the like",
            ));
        }
        let places = match self.home.as_slice() {
            [] => Places { exports: absolute(&self.export), ..Places::of_user(&context.environment)? },
            homes => Places { homes: absolute(homes), exports: absolute(&self.export), ..Places::default() },
        };
        let repo = context.maybe_repo()?;
        let detector = curate::detector(catalog.map(Snapshot::policy), patterns, !view.no_rules);
        let mut finder = Finder::new(store, places, view, detector, repo, &context.environment)?;
        finder.pool = repo.filter(|_| !context.is_personal).map(Pool::of).unwrap_or_default();
        Ok(finder)
    }

    /// The candidate that `pick` chooses, from the sessions that the last `detect` here covered.
    /// Transcripts are read only if it is not there, or if the command line names some.
    pub fn search(
        &self,
        ui: &Ui,
        context: &Context,
        catalog: Option<&Snapshot>,
        patterns: &[Pattern],
        pick: impl Fn(&[Candidate]) -> Result<Option<Candidate>>,
    ) -> Result<Option<Candidate>> {
        let mut finder = self.open_as_last(ui, context, catalog, patterns)?;
        let everything = Options { signals: true, min_sessions: 1, since: None };
        let progress = context.progress()?;
        let look = |finder: &Finder| {
            // What was seen once is ranked too, and that groups failures differently from a listing.
            let listed = pick(&finder.survey_with(&progress, Options::default())?.everything());
            listed.ok().flatten().map_or_else(
                || pick(&finder.survey_with(&progress, everything)?.everything()),
                |found| Ok(Some(found)),
            )
        };
        if self.home.is_empty()
            && self.export.is_empty()
            && let Some(found) = look(&finder)?
        {
            return Ok(Some(found));
        }
        capture(ui, &finder)?;
        if let found @ Some(_) = look(&finder)? {
            return Ok(found);
        }
        finder.scope = Scope::default();
        let elsewhere = if self.view() != View::default() { None } else { look(&finder)? };
        Ok(elsewhere.inspect(|found| {
            ui.note(format!(
                "The evidence for {} is from other projects: {}.",
                found.key,
                found.repos.join(", ")
            ))
        }))
    }
}

/// Chooses a candidate by its key or the start of it. One that `detect` lists comes before a rarer namesake.
pub fn by_key(candidates: &[Candidate], name: &str) -> Result<Option<Candidate>> {
    let found = find_candidate(candidates, name).map(Option::<&Candidate>::cloned);
    found.or_else(|ambiguous| {
        let listed: Vec<_> = candidates
            .iter()
            .filter(|candidate| candidate.actionable && candidate.sessions.len() > 1)
            .cloned()
            .collect();
        find_candidate(&listed, name)?.cloned().map(Some).ok_or(ambiguous)
    })
}

/// Reads what is new, with a progress bar and warnings.
pub fn capture(ui: &Ui, finder: &Finder) -> Result<Report> {
    let mut bar: Option<ProgressBar> = None;
    let mut progress = |done, total| {
        if total >= WORTH_A_BAR && (bar.is_some() || ui.shows_progress()) {
            let style = || {
                ProgressStyle::with_template("reading transcripts {wide_bar} {bytes}/{total_bytes}")
                    .expect("the template is valid")
            };
            bar.get_or_insert_with(|| ProgressBar::new(total).with_style(style())).set_position(done);
        }
    };
    let report = finder.capture(&mut progress);
    bar.inspect(ProgressBar::finish_and_clear);
    let report = report?;
    if finder.store.is_read_only() {
        ui.note("Your private store is read-only here, so this leaves out what has not been captured yet.");
    }
    finder.pool.refused.iter().for_each(|refusal| ui.warn(refusal));
    report
        .skipped
        .iter()
        .for_each(|skipped| ui.warn(format!("skipped {}: {}", skipped.path, skipped.reason)));
    if report.switched_off > 0 {
        ui.note(format!(
            "Left out {}, since `smem.capture` is off there.",
            count(report.switched_off, "session")
        ));
    }
    if report.maybe_switched_off > 0 {
        ui.note(format!(
            "Left out {} whose repository is unknown, since `smem.capture` is off in one of yours.",
            count(report.maybe_switched_off, "session")
        ));
        ui.hint(CLAIM);
    }
    if report.evicted > 0 {
        ui.note(format!(
            "The store is at its size budget: {} lost their commands and output, and kept their counts and prose.",
            count(report.evicted, "old transcript")
        ));
    }
    Ok(report)
}

/// Says how many sessions no reader takes, and returns that.
pub fn note_unread(ui: &Ui, finder: &Finder) -> usize {
    let unread = finder.places.unread();
    if unread > 0 {
        ui.note(format!(
            "Left out {}, of any project, that Cursor keeps only in its databases.",
            count(unread, "session")
        ));
    }
    unread
}

/// Explains an empty result: an error if there are no transcripts at all, and else a note.
pub fn explain_nothing(ui: &Ui, finder: &Finder, report: &Report) -> Result<()> {
    if report.switched_off + report.maybe_switched_off > 0 || finder.store.is_read_only() {
        return Ok(());
    }
    if report.found == 0 {
        let folders: Vec<_> =
            finder.places.folders().iter().map(|folder| folder.display().to_string()).collect();
        return Err(fail(
            format!("no transcripts were found; looked in {}", folders.join(", ")),
            "use a coding agent here first, or name another home with --home DIR",
        ));
    }
    let (which, hint) = match (finder.view.since, finder.view.all_projects) {
        (Some(_), _) => ("is that recent", "give an earlier --since"),
        (None, false) => ("belongs to this repository", "add --all-projects to take them all"),
        (None, true) => ("holds a session", "name another home with --home DIR"),
    };
    ui.note(format!("Found {}, but none {which}.", count(report.found, "transcript")));
    ui.hint(hint);
    if report.left_out.folder_gone > 0 {
        ui.hint(CLAIM);
    }
    Ok(())
}
