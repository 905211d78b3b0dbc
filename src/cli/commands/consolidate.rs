use std::path::PathBuf;

use anyhow::Result;
use git_smem::base::files::TextFile;
use serde_json::json;

use crate::cli::context::Context;
use crate::cli::finding::Finding;
use crate::cli::memory::{call, print, with_sessions};
use crate::cli::ui::Ui;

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
    #[arg(long, conflicts_with = "apply")]
    auto: bool,
    /// Take up to 10 batches of 100 checkpoints instead of one of 50
    #[arg(long)]
    all: bool,
    /// Make the four lists in this JSON or YAML file the memory; - is standard input
    #[arg(long, value_name = "FILE")]
    apply: Option<PathBuf>,
    /// The batch that they were made from, as the prompt names it
    #[arg(long, value_name = "ID", requires = "apply")]
    batch: Option<String>,
    /// Another project's folder
    #[arg(long, value_name = "DIR")]
    workspace: Option<String>,
    #[command(flatten)]
    finding: Finding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let all = args.all || args.session.as_deref() == Some("all");
    if args.sessions || (args.session.is_some() && !all) {
        return print(
            ui,
            &with_sessions(ui, context, &args.finding, |sessions| {
                sessions.consolidate(args.session.as_deref(), args.finding.since, args.force)
            })?,
        );
    }
    // An empty file must be refused as a result, not taken for none.
    let apply = args
        .apply
        .map(|path| context.check_named(&path).and_then(|()| TextFile::read_or_stdin(&path)))
        .transpose()?
        .map(|file| if file.text.trim().is_empty() { "{}".to_owned() } else { file.text });
    let reply = call(context, "consolidate", &json!({ "auto": args.auto, "all": all, "apply": apply, "batch": args.batch, "workspace": args.workspace }).into())?;
    let json = &reply.json;
    json["skipped"]
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|fault| ui.warn(format!("not read: {} ({})", fault["path"], fault["reason"])));
    if json["status"] == "ready" && !ui.json {
        ui.note(format!("{} checkpoints are ready, and {} more wait. Give this to your agent, or run `git smem consolidate --auto`:\n", json["checkpointCount"], json["remainingCount"]));
    }
    for replaced in json["replaced"].as_array().into_iter().flatten().filter(|_| !ui.json) {
        ui.note(format!("Replaced {} by {}", replaced["decision"], replaced["by"]));
    }
    let texts = [&json["message"], &json["prompt"], &json["next"]["prompt"]];
    ui.report(json, || texts.iter().filter_map(|text| text.as_str()).try_for_each(|text| ui.line(text)))
}
