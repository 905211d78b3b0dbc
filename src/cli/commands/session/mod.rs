mod end;

use anyhow::Result;
use git_smem::base::text::clip;
use serde_json::json;

use crate::cli::context::Context;
use crate::cli::finding::Finding;
use crate::cli::memory::{arguments, print, with_sessions};
use crate::cli::ui::Ui;

/// List, show and summarize agents' sessions, or start and end one of your own
#[derive(clap::Args)]
#[command(after_help = "Example: git smem session list --branch main --file import.rs")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

impl Args {
    pub fn is_paged(&self) -> bool {
        matches!(self.command, Command::List(_) | Command::Show(_))
    }
}

#[derive(clap::Subcommand)]
enum Command {
    List(List),
    /// Print a session's file
    #[command(after_help = "Example: git smem session show latest")]
    Show(Named),
    Summarize(Summarize),
    /// Start a session of the knowledge graph, and show what is active
    #[command(after_help = "Example: git smem session start")]
    Start,
    End(end::Args),
}

#[derive(clap::Args)]
struct Named {
    /// A session's id, or a unique start of one
    #[arg(default_value = "latest")]
    id: String,
    #[command(flatten)]
    finding: Finding,
}

/// List the captured sessions, newest first
#[derive(clap::Args, serde::Serialize)]
#[command(after_help = "Example: git smem session list --tag debugging --since 2w")]
struct List {
    /// Only those on this branch
    #[arg(long)]
    branch: Option<String>,
    /// Only those with all of these tags or activities
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
    /// Only those begun on this day, in UTC
    #[arg(long)]
    date: Option<String>,
    /// Only those begun up to and including T
    #[arg(long, value_name = "T")]
    until: Option<String>,
    /// in_progress or completed
    #[arg(long)]
    status: Option<String>,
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
    #[serde(skip)]
    finding: Finding,
}

/// Write a session's summary, from its facts or in your words, and consolidate it
#[derive(clap::Args, serde::Serialize)]
#[command(
    after_help = "Example: git smem session summarize --summary \"Moved to UTC\" --topics '{\"debugging\": {\"Root Cause\": \"Local times\"}}'"
)]
#[serde(rename_all = "camelCase")]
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
    #[serde(skip)]
    named: Named,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    match args.command {
        Command::List(args) => list(ui, context, args),
        Command::Show(Named { id, finding }) => {
            print(ui, &with_sessions(ui, context, &finding, |sessions| sessions.show(&id))?)
        }
        Command::Summarize(args) => print(
            ui,
            &with_sessions(ui, context, &args.named.finding, |sessions| {
                sessions.summarize(&args.named.id, &arguments(&args))
            })?,
        ),
        Command::Start => start(ui, context),
        Command::End(args) => end::run(ui, context, args),
    }
}

fn start(ui: &Ui, context: &Context) -> Result<()> {
    let workspace = context.whereabouts().workspace(&Default::default())?;
    let reply = git_smem::memory::graph::open_session(&workspace, git_smem::base::time::now())?;
    let id = reply.json["sessionId"].as_str().unwrap_or_default();
    ui.report(&reply.json, || ui.line(format!("Started the session {id}.{}", reply.text)))?;
    ui.hint("`git smem graph load NAME` shows one of these, and `git smem session end` records what you did");
    Ok(())
}

fn list(ui: &Ui, context: &Context, args: List) -> Result<()> {
    let mut filters = arguments(&args);
    filters.0.insert("since".to_owned(), json!(args.finding.since.map(git_smem::base::time::timestamp)));
    let (found, skipped) = with_sessions(ui, context, &args.finding, |sessions| sessions.list(&filters))?;
    skipped.iter().for_each(|fault| ui.warn(format!("not read: {} ({})", fault["path"], fault["reason"])));
    ui.report(&json!({ "sessions": found, "skipped": skipped }), || {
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
                clip(&one.summary, 100).into_owned(),
            ]
        });
        ui.table(&["SESSION", "STARTED", "AGENT", "BRANCH", "SUMMARY"], &rows.collect::<Vec<_>>())
    })
}
