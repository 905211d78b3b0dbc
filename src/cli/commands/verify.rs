use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::count;
use smem_git::Oid;
use smem_ledger::verify::Report;
use smem_ledger::{BRANCH, Ledger};

use crate::cli::context::Context;
use crate::cli::error::Reported;
use crate::cli::ui::{Style, Ui};

/// Prove the catalog's whole history
///
/// It checks the root, every signature and signer, the trailers against each change, the schema,
/// status and version steps, the evidence bar, merges, removed keys and rollback.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem verify origin/smem/catalog --root 1a2b3c4d5e6f")]
pub struct Args {
    /// The commit to prove; by default the catalog's tip
    rev: Option<String>,
    /// The root or the repair to insist on, instead of the one that this clone pinned
    #[arg(long, value_name = "ID")]
    root: Option<String>,
    /// Also fail unless the history includes this commit
    #[arg(long, value_name = "REV")]
    require: Option<String>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let repo = context.catalog_repo()?;
    let ledger = if args.rev.is_some() { Ledger::new(repo)? } else { context.ledger()? };
    // A full id need not be in this clone: then it is simply not in the history.
    let resolve = |name: &String| match name.parse::<Oid>() {
        Ok(id) => Ok(id),
        Err(_) => repo
            .resolve(name)?
            .ok_or_else(|| fail(format!("{name:?} is no commit here"), "fetch it, or give its full id")),
    };
    let tip = args.rev.as_ref().map_or_else(|| ledger.tip(), resolve)?;
    let is_catalog = args.rev.as_ref().is_none_or(|name| name.ends_with(BRANCH));
    let (root, required) =
        (args.root.as_ref().map(resolve).transpose()?, args.require.as_ref().map(resolve).transpose()?);
    let was_pinned = root.or(ledger.state().root).is_some();
    let report = ledger.audit(tip, root, required, is_catalog)?;

    #[derive(serde::Serialize)]
    struct Answer<'a> {
        ok: bool,
        #[serde(flatten)]
        report: &'a Report,
    }
    ui.report(&Answer { ok: report.problems.is_empty(), report: &report }, || print(ui, &report))?;
    if !was_pinned && report.problems.is_empty() {
        ui.hint("no root was pinned here before; compare this one with a teammate's, or give --root");
    }
    if report.problems.is_empty() { Ok(()) } else { Err(Reported.into()) }
}

fn print(ui: &Ui, report: &Report) -> Result<()> {
    for commit in &report.accepted {
        ui.line(format!("{} {commit}", ui.paint(Style::Yellow, "accepted, not proven:")))?;
    }
    for commit in &report.dropped {
        ui.line(format!("dropped by a repair: {commit}"))?;
    }
    for problem in &report.problems {
        ui.line(format!(
            "{} commit {} breaks the {} rule",
            ui.paint(Style::Red, "FAILED:"),
            problem.commit,
            problem.rule
        ))?;
        ui.line(ui.hanging("  cause:  ", &problem.cause))?;
        ui.line(ui.hanging("  remedy: ", problem.remedy))?;
    }
    if report.problems.is_empty() {
        let unproven = if report.accepted.is_empty() {
            String::new()
        } else {
            format!(", {} of them accepted without proof", report.accepted.len())
        };
        ui.line(format!(
            "{} {} by {}{unproven}",
            ui.paint(Style::Green, "Verified"),
            count(report.commits, "commit"),
            count(report.signers.len(), "signer")
        ))?;
        ui.field("Root", report.root.to_string())?;
        if report.pin != report.root {
            ui.field("Repair", format!("{} (a fresh clone gives this as its root)", report.pin))?;
        }
        ui.field("Tip", report.tip.to_string())
    } else {
        let ends: Vec<_> = report.lines.iter().map(Oid::short).collect();
        match report.last_verified {
            Some(last) if last != report.tip => ui.line(format!("The last verified commit is {}.", last.short())),
            None if !ends.is_empty() => ui.line(format!(
                "The history has forked, with verified commits up to {}. Until an admin repairs it, each clone stays \
                 with the catalog that it verified before.",
                ends.join(" and ")
            )),
            _ => Ok(()),
        }
    }
}
