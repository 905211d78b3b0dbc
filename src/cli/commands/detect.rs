use anyhow::Result;
use git_smem::base::text::{count, shell_word};
use git_smem::catalog::{Pattern, PatternId, Status};
use git_smem::curate::{PatternIndex, evidence_of, has_grown};
use git_smem::detect::{Candidate, Options};
use serde::Serialize;

use crate::cli::context::Context;
use crate::cli::display;
use crate::cli::finding::{self, Finding, optional_catalog};
use crate::cli::ui::{Style, Ui};

/// List what your agents keep getting wrong, best first
///
/// It reads new transcripts first.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem detect --since 2w")]
pub struct Args {
    /// Also list rejected and retired lessons, and signals about whole sessions
    #[arg(long)]
    all: bool,
    /// List only what was seen in at least N sessions
    #[arg(long, value_name = "N", default_value_t = Options::default().min_sessions)]
    min_sessions: usize,
    #[command(flatten)]
    finding: Finding,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    candidate: &'a Candidate,
    #[serde(skip_serializing_if = "Option::is_none")]
    catalog: Option<InCatalog<'a>>,
}

#[derive(Serialize)]
struct InCatalog<'a> {
    id: &'a PatternId,
    status: Status,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let finder = args.finding.open(ui, context, catalog.as_ref(), &patterns)?;
    let report = finding::capture(ui, &finder)?;
    let survey =
        finder.survey(Options { signals: args.all, min_sessions: args.min_sessions, since: None })?;
    if survey.sessions == 0 {
        finding::explain_nothing(ui, &finder, &report)?;
    } else if report.found == 0 {
        ui.note("No transcript was found there; these sessions are from earlier captures.");
    }
    context.maybe_repo()?.into_iter().try_for_each(|repo| finder.view.remember(&finder.store, repo))?;

    let index = PatternIndex::new(patterns);
    let is_settled = |candidate: &Candidate, pattern: &Pattern| {
        pattern.status == Status::Retired
            || pattern.status == Status::Rejected && !has_grown(pattern.evidence(), &evidence_of(candidate))
    };
    let owned = survey.candidates.iter().map(|candidate| (candidate, index.owner(candidate)));
    let shown = owned.filter(|(candidate, owner)| {
        args.all || !owner.is_some_and(|pattern| is_settled(candidate, pattern))
    });
    let listed: Vec<_> = shown
        .map(|(candidate, owner)| Listed {
            candidate,
            catalog: owner.map(|pattern| InCatalog { id: &pattern.id, status: pattern.status }),
        })
        .collect();

    #[derive(Serialize)]
    struct Listing<'a> {
        candidates: &'a [Listed<'a>],
        sessions: usize,
        skipped: &'a [git_smem::capture::Skipped],
    }
    ui.report(&Listing { candidates: &listed, sessions: survey.sessions, skipped: &report.skipped }, || {
        if survey.sessions > 0 {
            print(ui, &listed, survey.sessions, survey.candidates.len() - listed.len())?;
        }
        if let Some(first) = listed.iter().find(|listed| listed.catalog.is_none()) {
            let (key, then) = (
                shell_word(&first.candidate.key),
                if catalog.is_some() {
                    "`git smem review` to decide"
                } else {
                    "`git smem init` to start a catalog"
                },
            );
            ui.hint(format!("run `git smem show {key}` for the evidence, or {then}"));
        }
        Ok(())
    })
}

fn print(ui: &Ui, listed: &[Listed], sessions: usize, hidden: usize) -> Result<()> {
    let hidden = if hidden == 0 {
        String::new()
    } else {
        format!(" {hidden} more that you turned down; --all lists them.")
    };
    if listed.is_empty() {
        return ui.line(format!("Nothing worth a rule in {}.{hidden}", count(sessions, "session")));
    }
    let agents = |listed: &Listed| listed.candidate.flavors.join("+");
    let width = listed.iter().map(|listed| agents(listed).len()).fold("AGENTS".len(), usize::max);
    ui.line(ui.paint(Style::Dim, format!("  #  SESSIONS  TIMES  TOKENS  {:width$}  KEY", "AGENTS")))?;
    for (rank, entry) in listed.iter().enumerate() {
        let candidate = entry.candidate;
        let (sessions, times, cost) =
            (candidate.sessions.len(), candidate.frequency, display::tokens(candidate.cost_impact));
        ui.line(format!(
            "{:3}  {sessions:8}  {times:5}  {cost:>6}  {:width$}  {}",
            rank + 1,
            agents(entry),
            ui.paint(Style::Bold, &candidate.key)
        ))?;
        let status = entry
            .catalog
            .as_ref()
            .map(|known| format!(" [{}]", display::status(ui, known.status)))
            .unwrap_or_default();
        ui.line(ui.hanging("     ", &format!("{}{status}", candidate.title)))?;
        if let Some(fix) = &candidate.fix {
            ui.line(ui.hanging(
                "     Fix: ",
                &format!(
                    "{} {}",
                    fix.summary,
                    ui.paint(Style::Dim, format!("({})", display::fix_standing(fix)))
                ),
            ))?;
        }
        ui.line("")?;
    }
    ui.line(format!("{} from {}.{hidden}", count(listed.len(), "candidate"), count(sessions, "session")))
}
