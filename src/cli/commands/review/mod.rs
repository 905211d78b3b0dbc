mod interactive;

use std::path::PathBuf;

use anyhow::Result;
use smem_base::error::misuse;
use smem_base::text::shell_word;
use smem_ledger::{BRANCH, Ledger, ReviewMode, Role, Status, require_role};
use smem_lessons::curate::outcome::{ReviewOutcome, Reviewed};
use smem_lessons::curate::{PatternIndex, Queue, auto_approve, read_candidates, suggestions};
use smem_lessons::detect::Options;
use smem_lessons::learn::Progress;

use crate::cli::context::Context;
use crate::cli::deciding::{Deciding, proposal_hint, render_hint};
use crate::cli::finding::{self, Finding};
use crate::cli::ui::{Style, Ui};

/// Go through the new candidates, one key for each decision
///
/// Each decision is committed at once, so stopping loses nothing.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem review --auto-approve --dry-run")]
pub struct Args {
    /// Ask nothing: approve what passes the promotion bar, and hold risky wording for a person
    #[arg(long)]
    auto_approve: bool,
    /// With --auto-approve, adopt each guard that can do no harm; also offer guards for approved patterns
    #[arg(long)]
    guard: bool,
    /// Take the candidates from this JSON file instead of your sessions; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["home", "export", "all_projects", "since", "no_rules"])]
    from: Option<PathBuf>,
    /// Also offer the signals about whole sessions
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    finding: Finding,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = args.deciding.ledger(ui, context)?;
    if !args.auto_approve && !ui.is_interactive() {
        return Err(misuse(
            "review asks questions, and there is no terminal",
            "add --auto-approve, or decide one by one with `git smem promote` and `git smem reject`",
        ));
    }
    let decider = args.deciding.decider(&ledger)?;
    let catalog = decider.catalog()?;
    if !decider.is_dry_run() {
        require_role(&catalog.trust, &decider.identity, Role::Reviewer)?;
    }
    // Only a person is shown what agents suggest.
    let notebook = context.workspace(None).and_then(|workspace| workspace.notebook()).ok();
    let suggested = notebook
        .filter(|_| !args.auto_approve && args.from.is_none())
        .map_or(Ok(Vec::new()), |notebook| suggestions::load(&notebook.folder))?;
    let (mut candidates, finder) = match &args.from {
        Some(file) => (read_candidates(file)?, None),
        None => {
            let finder = args.finding.open_as_last(ui, context, Some(&catalog), &catalog.patterns()?)?;
            let report = finding::capture(ui, &finder)?;
            let min_sessions =
                usize::try_from(catalog.policy().curate.gate.min_sessions).map_or(2, |floor| floor.min(2));
            let progress = if args.auto_approve { Progress::default() } else { context.progress()? };
            let survey =
                finder.survey_with(&progress, Options { signals: args.all, min_sessions, since: None })?;
            // A teammate with no sessions of their own can still take part in discussions.
            if survey.sessions == 0 && catalog.patterns()?.is_empty() && suggested.is_empty() {
                finding::explain_nothing(ui, &finder, &report)?;
            }
            (survey.candidates, Some(finder))
        }
    };
    suggestions::fold_into(&mut candidates, suggested);
    if !context.is_personal && !args.auto_approve {
        // The person has settled these for themselves, and `offer` takes one to the team.
        let own = PatternIndex::new(context.personal_patterns()?);
        let teams = PatternIndex::new(catalog.patterns()?);
        candidates.retain(|candidate| own.owner(candidate).is_none() || teams.owner(candidate).is_some());
    }
    let has_guards = candidates.iter().any(|one| one.guard.is_some() || !one.proposals.is_empty());
    if has_guards && (args.guard || !args.auto_approve) {
        let finder =
            finder.map_or_else(|| args.finding.open_as_last(ui, context, Some(&catalog), &[]), Ok)?;
        if args.auto_approve {
            candidates.iter_mut().for_each(smem_lessons::curate::prefer_harmless);
        }
        finder.offer_guards(&mut candidates)?;
    }
    let queue = Queue::new(&catalog, &candidates, args.from.is_none(), args.guard)?;
    let mut outcome = queue.outcome(decider.is_dry_run());
    let done = match args.auto_approve {
        true => {
            auto_approve(&decider, queue, &args.deciding.signoff(&decider, ReviewMode::Auto), &mut outcome)
        }
        false => interactive::review(
            ui,
            context,
            &decider,
            queue,
            &args.deciding.signoff(&decider, ReviewMode::Interactive),
            &mut outcome,
        ),
    };
    if outcome.branch.is_some() && !outcome.dry_run {
        ledger.repo.tidy();
    }
    if done.is_ok() || outcome.branch.is_some() {
        ui.report(&outcome, || summarise(ui, &ledger, &outcome))?;
    }
    done
}

fn summarise(ui: &Ui, ledger: &Ledger, outcome: &ReviewOutcome) -> Result<()> {
    let lists: [(&str, Style, &[Reviewed]); 7] = [
        ("added", Style::Green, &outcome.added),
        ("bumped", Style::Green, &outcome.bumped),
        ("personal", Style::Green, &outcome.personal),
        ("rejected", Style::Red, &outcome.rejected),
        ("discussed", Style::Yellow, &outcome.discussed),
        ("held", Style::Yellow, &outcome.held),
        ("undecided", Style::Dim, &outcome.undecided),
    ];
    for (label, style, entries) in lists {
        for entry in entries {
            let state = entry
                .version
                .as_ref()
                .zip(entry.status)
                .map(|(version, status)| format!(" ({version}, {status})"))
                .unwrap_or_default();
            ui.line(format!("{}{}{state}", ui.paint(style, format!("{label:10}")), entry.key))?;
            if !entry.reasons.is_empty() {
                ui.field("", entry.reasons.join("; "))?;
            }
        }
    }
    let counts = lists
        .iter()
        .map(|(label, _, entries)| (entries.len(), *label))
        .chain([(outcome.unchanged.len(), "unchanged")]);
    let counts: Vec<_> =
        counts.filter(|(number, _)| *number > 0).map(|(number, label)| format!("{number} {label}")).collect();
    let title = if outcome.dry_run { "Dry run, nothing committed" } else { "Catalog" };
    ui.line(format!(
        "{title}: {}.",
        if counts.is_empty() { "nothing to review".to_owned() } else { counts.join(", ") }
    ))?;
    let promoted = || outcome.added.iter().chain(&outcome.bumped).filter(|_| !outcome.dry_run);
    if !outcome.held.is_empty() {
        ui.hint("run `git smem review` to decide on what was held");
    }
    for key in &outcome.guards_left {
        ui.hint(format!(
            "read the guard that was left with `git smem promote {} --guard --dry-run`",
            shell_word(key)
        ));
    }
    if outcome.branch.as_deref() == Some(BRANCH) && !outcome.dry_run {
        ledger.verified()?.held_guards()?.iter().for_each(|held| ui.hint(held.to_string()));
    }
    if promoted().any(|entry| entry.status == Some(Status::Provisional)) {
        ui.hint("no agent gets a provisional pattern; `git smem show KEY` says what would change that");
    }
    match outcome.branch.as_deref().filter(|_| !outcome.dry_run) {
        Some(BRANCH) if promoted().any(|entry| entry.status == Some(Status::Approved)) => {
            render_hint(ui, ledger)?
        }
        Some(BRANCH) | None => {}
        Some(branch) => ui.hint(proposal_hint(branch)),
    }
    Ok(())
}
