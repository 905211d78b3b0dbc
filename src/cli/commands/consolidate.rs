use std::path::PathBuf;

use anyhow::Result;
use smem_base::files::TextFile;
use smem_base::time::now;
use smem_memory::consolidation::{self, Method};
use smem_memory::sessions::Filter;
use smem_sessions::Locator;

use crate::cli::context::Context;
use crate::cli::finding::Finding;
use crate::cli::memory::{print, warn_skipped, with_sessions};
use crate::cli::reader::ReaderArgs;
use crate::cli::retelling;
use crate::cli::ui::Ui;
use crate::present::{
    self,
    consolidation::{answer, message, prompt},
};

/// Distil checkpoints into memory.yaml, or a session into the topic files
///
/// With no flag it prints the prompt that has an agent do the next batch of checkpoints.
#[derive(clap::Args)]
#[command(after_help = "Examples: git smem consolidate --auto --all\n          git smem consolidate latest")]
pub struct Args {
    /// A session's id, a unique start of one, or latest
    #[arg(conflicts_with_all = ["auto", "apply", "all", "workspace"])]
    session: Option<String>,
    /// Every session that waits
    #[arg(long, conflicts_with_all = ["session", "auto", "apply", "all", "workspace"])]
    sessions: bool,
    /// Also sessions that are done
    #[arg(long)]
    force: bool,
    /// Use the checkpoints' structured fields, and no model
    #[arg(long, conflicts_with_all = ["apply", "with"])]
    auto: bool,
    /// Take up to 10 batches of 100 checkpoints instead of one of 50
    #[arg(long)]
    all: bool,
    /// Make the four lists in this JSON or YAML file the memory; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "with")]
    apply: Option<PathBuf>,
    /// The batch that they were made from, as the prompt names it
    #[arg(long, value_name = "ID", requires = "apply")]
    batch: Option<String>,
    /// Another project's folder
    #[arg(long, value_name = "DIR")]
    workspace: Option<String>,
    #[command(flatten)]
    reader: ReaderArgs,
    #[command(flatten)]
    finding: Finding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let all = args.all || args.session.as_deref() == Some("all");
    let reader = args.reader.reader(context)?;
    if args.sessions || (args.session.is_some() && !all) {
        if let Some(reader) = reader {
            return with_sessions(ui, context, &args.finding, |sessions| {
                let every = || sessions.list(&Filter { since: args.finding.since, ..Filter::default() }).0;
                let names = args
                    .session
                    .clone()
                    .map_or_else(|| every().into_iter().map(|one| one.id).collect(), |name| vec![name]);
                let all = sessions.retellings(&names, &Locator::open(&context.environment)?)?;
                retelling::sessions(ui, &reader, sessions, all, args.session.is_some(), args.force)
            });
        }
        let done = with_sessions(ui, context, &args.finding, |sessions| {
            sessions.consolidate(args.session.as_deref(), args.finding.since, args.force)
        });
        return print(ui, present::consolidated(&done?));
    }
    let method = match args.apply {
        Some(path) => {
            context.check_named(&path)?;
            Method::Apply { memory: TextFile::read_or_stdin(&path)?.text, batch: args.batch }
        }
        None if args.auto => Method::ByRule,
        None => Method::Offer,
    };
    let workspace = context.workspace(args.workspace.as_deref())?;
    let outcome = match reader {
        Some(reader) => retelling::memory(ui, &reader, &workspace, all)?,
        None => consolidation::run(&workspace, method, all, now())?,
    };
    warn_skipped(ui, &outcome.skipped);
    ui.report(&answer(&workspace, &outcome).json, || {
        if let (None, Some(offer)) = (&outcome.applied, &outcome.offer) {
            let (ready, more) = (offer.checkpoints.len(), offer.remaining);
            ui.note(format!("{ready} checkpoints are ready, and {more} more wait. Give this to your agent, or run `git smem consolidate --auto`:\n"));
        }
        let prompt = outcome.offer.as_ref().map(|offer| prompt(&workspace, offer));
        message(&outcome).into_iter().chain(prompt).try_for_each(|text| ui.line(text))
    })
}
