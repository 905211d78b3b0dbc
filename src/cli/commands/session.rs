use anyhow::Result;
use serde_json::json;
use smem_base::text::clip;
use smem_base::time::Millis;
use smem_memory::sessions::{Filter, NewSummary, Status};
use smem_sessions::Locator;

use crate::cli::context::{Context, end_moment, moment};
use crate::cli::finding::Finding;
use crate::cli::memory::{print, warn_skipped, with_sessions};
use crate::cli::reader::ReaderArgs;
use crate::cli::retelling;
use crate::cli::ui::Ui;
use crate::{mcp, present};

/// List, show, read and summarize your agents' sessions
#[derive(clap::Args)]
#[command(after_help = "Example: git smem session list --branch main --file import.rs")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

impl Args {
    pub fn is_paged(&self) -> bool {
        matches!(self.command, Command::List(_) | Command::Show(_) | Command::Read(_))
    }
}

#[derive(clap::Subcommand)]
enum Command {
    List(List),
    /// Print a session's file
    #[command(after_help = "Example: git smem session show latest")]
    Show(Named),
    Read(Read),
    Summarize(Summarize),
}

#[derive(clap::Args)]
struct Named {
    /// A session's id, or a unique start of one
    #[arg(default_value = "latest")]
    id: String,
    #[command(flatten)]
    finding: Finding,
}

/// Read what was said in a session, a page at a time
#[derive(clap::Args)]
#[command(after_help = "Example: git smem session read latest --page 2")]
struct Read {
    /// Which page, of about 4,000 tokens each
    #[arg(long, value_name = "N", default_value_t = 1)]
    page: usize,
    /// Every page
    #[arg(long, conflicts_with = "page")]
    full: bool,
    #[command(flatten)]
    named: Named,
}

/// List the captured sessions, newest first
#[derive(clap::Args)]
#[command(after_help = "Example: git smem session list --tag debugging --since 2w")]
struct List {
    /// Only those on this branch
    #[arg(long)]
    branch: Option<String>,
    /// Only those with all of these tags or activities
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
    /// Only those begun on this day, in UTC
    #[arg(long, value_parser = |text: &str| Ok::<_, String>((moment(text)?, end_moment(text)?)))]
    date: Option<(Millis, Millis)>,
    /// Only those begun up to and including T
    #[arg(long, value_name = "T", value_parser = end_moment)]
    until: Option<Millis>,
    /// in_progress or completed
    #[arg(long, value_parser = |text: &str| text.replace(['-', ' '], "_").parse::<Status>())]
    status: Option<Status>,
    /// Only those that changed a file whose path holds this
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// With --all-projects, only those of this one
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// At most N
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    finding: Finding,
}

/// Write a session's summary, from its facts or in your words or your agent's, and consolidate it
#[derive(clap::Args)]
#[command(
    after_help = "Example: git smem session summarize --summary \"Moved to UTC\" --topics '{\"debugging\": {\"Root Cause\": \"Local times\"}}'",
    group(clap::ArgGroup::new("words").multiple(true).args(["summary", "work_done", "decisions", "next_steps", "notes", "topics"]).conflicts_with("with"))
)]
struct Summarize {
    /// One line
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
    /// Something that was done; can be repeated
    #[arg(long, value_name = "TEXT")]
    work_done: Vec<String>,
    /// A decision; can be repeated
    #[arg(long, value_name = "TEXT")]
    decisions: Vec<String>,
    /// A next step; can be repeated
    #[arg(long, value_name = "TEXT")]
    next_steps: Vec<String>,
    /// A note; can be repeated
    #[arg(long, value_name = "TEXT")]
    notes: Vec<String>,
    /// Fields of topic entries, as JSON by topic and label
    #[arg(long, value_name = "JSON")]
    topics: Option<String>,
    /// Replace text that somebody wrote
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    reader: ReaderArgs,
    #[command(flatten)]
    named: Named,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    match args.command {
        Command::List(args) => list(ui, context, args),
        Command::Show(Named { id, finding }) => {
            print(ui, present::session(&with_sessions(ui, context, &finding, |sessions| sessions.show(&id))?))
        }
        Command::Read(Read { page, full, named }) => {
            let said =
                with_sessions(ui, context, &named.finding, |sessions| sessions.conversation(&named.id))?;
            print(ui, present::conversation(&said, (!full).then_some(page))?)
        }
        Command::Summarize(Summarize {
            summary,
            work_done,
            decisions,
            next_steps,
            notes,
            topics,
            force,
            reader,
            named,
        }) => {
            if let Some(reader) = reader.reader(context)? {
                return with_sessions(ui, context, &named.finding, |sessions| {
                    let one = sessions
                        .retellings(std::slice::from_ref(&named.id), &Locator::open(&context.environment)?)?;
                    retelling::sessions(ui, &reader, sessions, one, true, force)
                });
            }
            let (summary, topics) =
                (Vec::from_iter(summary), mcp::memory::topics(&json!({ "topics": topics }).into())?);
            let new = NewSummary { summary, work_done, decisions, next_steps, notes, topics, force };
            let done =
                with_sessions(ui, context, &named.finding, |sessions| sessions.summarize(&named.id, &new));
            print(ui, present::summarized(done?))
        }
    }
}

fn list(ui: &Ui, context: &Context, args: List) -> Result<()> {
    let List { branch, tag: tags, date, until, status, file, project, limit, finding } = args;
    let (since, until) = (finding.since.or(date.map(|day| day.0)), until.or(date.map(|day| day.1)));
    let filter = Filter { since, until, branch, file, tags, status, project, limit };
    let (found, skipped) = with_sessions(ui, context, &finding, |sessions| Ok(sessions.list(&filter)))?;
    warn_skipped(ui, &skipped);
    ui.report(&present::sessions(&found, &skipped).json, || {
        if found.is_empty() {
            ui.note("No session fits.");
            return Ok(());
        }
        let rows = found.iter().map(|one| {
            let (agent, branch) = (
                one.flavor.clone().unwrap_or("claude".to_owned()),
                clip(one.branch.as_deref().unwrap_or("-"), 24).into_owned(),
            );
            vec![
                one.id.chars().take(13).collect(),
                one.started[..16].replace('T', " "),
                agent,
                branch,
                clip(&one.title, 100).into_owned(),
            ]
        });
        ui.table(&["SESSION", "STARTED", "AGENT", "BRANCH", "SUMMARY"], &rows.collect::<Vec<_>>())
    })
}
