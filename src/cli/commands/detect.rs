use anyhow::Result;
use serde::Serialize;
use smem_base::text::{count, shell_word, tokens};
use smem_ledger::{Pattern, PatternId, Status};
use smem_lessons::curate::{Instructions, Mention, PatternIndex, evidence_of, has_grown};
use smem_lessons::detect::{Candidate, Options, Waiting};
use smem_sessions::{Keeps, LeftOut};

use crate::cli::context::Context;
use crate::cli::display;
use crate::cli::finding::{self, Finding, optional_catalog};
use crate::cli::ui::{Style, Ui};
use crate::present;

/// List what your agents keep getting wrong, best first
///
/// It reads new transcripts first.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem detect --since 2w")]
pub struct Args {
    /// Also list rejected and retired lessons, signals about whole sessions, and every unexplained failure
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
    /// The person's own rule for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    personal: Option<&'a PatternId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    instruction_lines: Vec<Mention>,
}

#[derive(Serialize)]
struct InCatalog<'a> {
    id: &'a PatternId,
    status: Status,
    /// The team has not decided on the words that an agent now gives.
    #[serde(skip)]
    has_other_fix: bool,
}

impl Listed<'_> {
    fn title(&self, ui: &Ui) -> String {
        let status = self.catalog.as_ref().map(|known| {
            let other = if known.has_other_fix { ", but with another fix than this" } else { "" };
            format!(" [{}{other}]", display::status(ui, known.status))
        });
        let personal = if self.personal.is_some() { " [your personal rule]" } else { "" };
        format!("{}{}{personal}", self.candidate.title, status.unwrap_or_default())
    }

    fn print_mentions(&self, ui: &Ui) -> Result<()> {
        let line =
            |mention: &Mention| ui.line(ui.paint(Style::Yellow, ui.hanging("     ", &mention.to_string())));
        self.instruction_lines.iter().try_for_each(line)
    }
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let finder = args.finding.open(context, catalog.as_ref(), &patterns)?;
    let report = finding::capture(ui, &finder)?;
    finding::note_unread(ui, &finder);
    let options = Options { signals: args.all, min_sessions: args.min_sessions, since: None };
    let here = context.progress()?;
    let progress = if finder.view.all_projects { context.progress_of_all(here)? } else { here };
    let mut survey = finder.listing(&progress, options)?;
    if context.maybe_repo()?.is_some_and(|repo| Keeps::of(&repo.settings()) == Keeps::Calls) {
        survey.waiting.messages = 0;
    }
    let (left_out, is_empty) =
        (survey.left_out + report.left_out, survey.sessions + survey.left_out.not_work == 0);
    if is_empty {
        finding::explain_nothing(ui, &finder, &report)?;
    } else if report.found == 0 {
        ui.note("No transcript was found there; these sessions are from earlier captures.");
    }
    context.remember_view(&finder)?;

    let index = PatternIndex::new(patterns);
    let own = PatternIndex::new(context.personal_patterns()?);
    let is_settled = |candidate: &Candidate, pattern: &Pattern| {
        pattern.status == Status::Retired
            || pattern.status == Status::Rejected && !has_grown(pattern.evidence(), &evidence_of(candidate))
    };
    let written = Instructions::of(context.maybe_repo()?);
    let [listed, unexplained] = [&survey.candidates, &survey.unexplained].map(|all| {
        let owned = all.iter().map(|candidate| (candidate, index.owner(candidate)));
        let shown = owned.filter(|(candidate, owner)| {
            args.all || !owner.is_some_and(|pattern| is_settled(candidate, pattern))
        });
        Vec::from_iter(shown.map(|(candidate, owner)| Listed {
            candidate,
            catalog: owner.map(|pattern| InCatalog {
                id: &pattern.id,
                status: pattern.status,
                has_other_fix: candidate.fix.as_ref().is_some_and(|fix| {
                    fix.wording == "agent" && pattern.resolutions.iter().all(|own| own.summary != fix.summary)
                }),
            }),
            personal: own.owner(candidate).map(|pattern| &pattern.id),
            instruction_lines: written.on(candidate),
        }))
    });

    #[derive(Serialize)]
    struct Listing<'a> {
        candidates: &'a [Listed<'a>],
        unexplained: &'a [Listed<'a>],
        sessions: usize,
        left_out: LeftOut,
        waiting: Waiting,
        skipped: &'a [smem_sessions::Skipped],
    }
    ui.report(
        &Listing {
            candidates: &listed,
            unexplained: &unexplained,
            left_out,
            waiting: survey.waiting,
            sessions: survey.sessions,
            skipped: &report.skipped,
        },
        || {
            if !is_empty {
                print(ui, &listed, survey.sessions, survey.candidates.len() - listed.len())?;
                print_left_out(ui, left_out)?;
                print_unexplained(ui, if args.all { &unexplained } else { &[] })?;
                print_waiting(ui, survey.waiting, unexplained.len())?;
            }
            if let Some(first) =
                listed.iter().find(|listed| listed.catalog.is_none() && listed.personal.is_none())
            {
                let (key, then) = (
                    shell_word(&first.candidate.key),
                    if finder.view.all_projects {
                        "`git smem review --personal` to make your own rules of them"
                    } else if catalog.is_some() {
                        "`git smem review` to decide"
                    } else {
                        "`git smem init` to start a catalog"
                    },
                );
                ui.hint(format!("run `git smem show {key}` for the evidence, or {then}"));
            }
            Ok(())
        },
    )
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
            (candidate.sessions.len(), candidate.frequency, tokens(candidate.cost_impact));
        ui.line(format!(
            "{:3}  {sessions:8}  {times:5}  {cost:>6}  {:width$}  {}",
            rank + 1,
            agents(entry),
            ui.paint(Style::Bold, &candidate.key)
        ))?;
        ui.line(ui.hanging("     ", &entry.title(ui)))?;
        if let Some(pooled) = candidate.pooled {
            ui.line(ui.paint(Style::Dim, format!("     Of these counts, teammates have shared {pooled}.")))?;
        }
        if let Some(fix) = &candidate.fix {
            ui.line(ui.hanging(
                "     Fix: ",
                &format!(
                    "{} {}",
                    fix.summary,
                    ui.paint(Style::Dim, format!("({})", present::fix_standing(fix, &candidate.signal_type)))
                ),
            ))?;
        } else if candidate.actionable {
            ui.line(format!("     {}", ui.paint(Style::Dim, display::NO_FIX)))?;
        }
        if let Some(guard) = &candidate.guard {
            // An agent's guard need not be what its fix says.
            let is_agents = candidate.fix.as_ref().is_some_and(|fix| fix.wording == "agent");
            let text = Vec::from_iter(is_agents.then(|| guard.to_string()).into_iter().chain(guard.record()));
            if !text.is_empty() {
                ui.line(ui.hanging("     Guard: ", &text.join("; ")))?;
            }
        }
        entry.print_mentions(ui)?;
        ui.line("")?;
    }
    ui.line(format!("{} from {}.{hidden}", count(listed.len(), "candidate"), count(sessions, "session")))
}

fn print_left_out(ui: &Ui, left_out: LeftOut) -> Result<()> {
    let reasons = [
        (left_out.other_projects, "of other projects"),
        (left_out.folder_gone, "whose folder is gone, with nothing to show that it was this project's"),
        (left_out.before_since, "from before --since"),
        (left_out.not_work, "that only tested the agent, or that it ran by itself"),
    ];
    let given = reasons.iter().filter(|(number, _)| *number > 0);
    let parts: Vec<_> = given.map(|(number, why)| format!("{} {why}", count(number, "session"))).collect();
    let flag = if left_out.other_projects + left_out.folder_gone > 0 {
        " --all-projects takes any project's."
    } else {
        ""
    };
    if !parts.is_empty() {
        ui.line(ui.hanging("", &format!("Left out: {}.{flag}", parts.join("; "))))?;
    }
    if left_out.folder_gone > 0 {
        ui.hint(finding::CLAIM);
    }
    Ok(())
}

fn print_unexplained(ui: &Ui, failures: &[Listed]) -> Result<()> {
    if failures.is_empty() {
        return Ok(());
    }
    ui.line("\nThese failures recur too, and the sessions do not explain them:")?;
    for entry in failures {
        let Candidate { key, sessions, frequency, .. } = entry.candidate;
        let pooled = entry.candidate.pooled.map(|pooled| format!("; teammates have shared {pooled}"));
        let counts = format!(
            "{} in {}{}",
            count(frequency, "time"),
            count(sessions.len(), "session"),
            pooled.unwrap_or_default()
        );
        ui.line(format!(
            "\n  {}  {}",
            ui.paint(Style::Bold, key),
            ui.paint(Style::Dim, format!("({counts})"))
        ))?;
        ui.line(ui.hanging("     ", &entry.title(ui)))?;
        entry.print_mentions(ui)?;
    }
    Ok(())
}

fn print_waiting(ui: &Ui, Waiting { sessions, messages }: Waiting, unexplained: usize) -> Result<()> {
    let failures =
        (unexplained > 0).then(|| format!("{} with no known fix", count(unexplained, "recurring failure")));
    let messages = (messages > 0).then(|| format!("{} that people typed", count(messages, "message")));
    let waits = Vec::from_iter(failures.into_iter().chain(messages)).join(", and ");
    if sessions == 0 || waits.is_empty() {
        return Ok(());
    }
    let sessions = count(sessions, "session");
    ui.line("")?;
    ui.line(ui.hanging(
        "",
        &format!(
            "Your own agent can find more with `git smem learn`. What waits for it: {waits} in {sessions}."
        ),
    ))
}
