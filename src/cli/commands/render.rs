use anyhow::Result;
use smem_base::Agent;
use smem_base::error::fail;
use smem_base::text::count;
use smem_deliver::{Origin, Plan, Written};
use smem_ledger::{BRANCH, Ledger, PROPOSALS, Snapshot};

use crate::cli::context::{Context, readable};
use crate::cli::ui::Ui;
use crate::install::agents::Setup;

/// Write the approved rules to the agents' instruction files
///
/// Only a marked block is written; every other byte stays. The team's policy has the
/// targets and their budgets.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem render --dry-run")]
pub struct Args {
    /// Show the diff, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Fail if a block is not what the catalog commit that it names gives; only warn if the catalog is newer
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,
    /// Replace rules that came from another catalog
    #[arg(long, conflicts_with = "check")]
    force: bool,
}

#[derive(serde::Serialize)]
struct Report<'p> {
    #[serde(flatten)]
    plan: &'p Plan,
    warnings: Vec<String>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    if args.check {
        return check(ui, context);
    }
    let ledger = context.ledger()?;
    if let Some(branch) =
        ledger.repo.branch().filter(|branch| branch == BRANCH || branch.starts_with(PROPOSALS))
    {
        return Err(fail(
            format!("{branch} is checked out, and rules belong beside the code"),
            "switch to a branch of your code first",
        ));
    }
    let catalog = readable(ui, &ledger)?;
    if catalog.included_commits()?.contains(&None) || smem_deliver::lacks_included(&catalog)? {
        super::sync::fetch_included(ui, &ledger, &catalog);
    }
    let plan = smem_deliver::plan(&catalog)?;
    let behind = if plan.is_current() { None } else { refuse_newer(&ledger, &plan)? };
    if !args.force {
        smem_deliver::refuse_other_catalog(&ledger, &catalog, &plan)?;
    }
    smem_deliver::refuse_hand_edits(&catalog, &plan)?;
    behind.iter().for_each(|warning| ui.warn(warning));
    let obstacle = |agent: Agent| plan.planned_arrival(agent, None).obstacle;
    let obstacles = plan.targets.keys().copied().filter_map(obstacle).chain(plan.ignored(ledger.repo));
    let report = Report { warnings: obstacles.map(|obstacle| obstacle.to_string()).collect(), plan: &plan };
    if !args.dry_run {
        plan.write()?;
    }
    ui.report(&report, || {
        for file in &plan.files {
            let (old, new) = (file.old().replace("\r\n", "\n"), file.new.replace("\r\n", "\n"));
            match file.change {
                Written::Unchanged if plan.patterns.is_empty() => {}
                Written::Unchanged => ui.line(format!("{} is up to date", file.path))?,
                _ if args.dry_run => ui.line(
                    similar::TextDiff::from_lines(&old, &new)
                        .unified_diff()
                        .header(&file.path, &file.path)
                        .to_string(),
                )?,
                Written::Created => ui.line(format!("Created {}", file.path))?,
                Written::Updated => ui.line(format!("Updated {}", file.path))?,
                Written::Removed => ui.line(format!("Removed {}, which held only the block", file.path))?,
            }
        }
        plan.left_out
            .iter()
            .try_for_each(|left| ui.line(format!("Left out {}: {}", left.id, left.reason)))?;
        match plan.patterns.len() {
            0 => ui.line("No pattern is ready for agents."),
            rules => {
                let shares = plan
                    .targets
                    .iter()
                    .map(|(agent, share)| format!("{agent} {} of {}", share.tokens, share.budget));
                ui.line(format!(
                    "Agents get {}. Tokens: {}.",
                    count(rules, "rule"),
                    shares.collect::<Vec<_>>().join(", ")
                ))
            }
        }
    })?;
    report.warnings.iter().for_each(|warning| ui.warn(warning));
    let others =
        Setup::found(&context.environment).into_iter().filter(|agent| !plan.targets.contains_key(agent));
    others.filter_map(obstacle).for_each(|obstacle| ui.hint(obstacle.to_string()));
    if plan.files.iter().any(|file| file.change != Written::Unchanged) && ledger.has_unpublished()? {
        ui.hint("run `git smem sync` before you commit these files, which name a catalog commit that only you have");
    }
    Ok(())
}

/// Keeps a clone that is behind from undoing what a teammate rendered. Returns a warning if that is uncertain.
fn refuse_newer(ledger: &Ledger, plan: &Plan) -> Result<Option<String>> {
    let Some(remote) = &ledger.remote else { return Ok(None) };
    let mut origin = smem_deliver::origin(ledger, plan)?;
    if matches!(origin, Origin::Unknown(_)) {
        // Offline, the warning below has to do.
        drop(ledger.repo.fetch(remote, BRANCH));
        origin = smem_deliver::origin(ledger, plan)?;
    }
    Ok(match origin {
        Origin::Newer(path) => {
            return Err(fail(
                format!("{path}: {}", smem_deliver::NEWER),
                "run `git smem sync` first, so that no teammate's rule is taken out; nothing was written",
            ));
        }
        Origin::Unknown(path) => Some(format!(
            "{path} came from a catalog commit that this clone lacks; in case it had a teammate's rule, have them run `git smem sync`, then sync and render again"
        )),
        _ if ledger.is_behind()? => {
            Some(format!("{remote} has decisions that you lack; run `git smem sync` and render again"))
        }
        _ => None,
    })
}

fn check(ui: &Ui, context: &Context) -> Result<()> {
    let ledger = Ledger::new(context.repo()?)?;
    let mut checked = smem_deliver::check(&ledger, &Default::default())?;
    // A clone for CI often has only the code.
    if let Some(remote) = ledger.remote.as_ref().filter(|_| checked.lacks_commit) {
        ledger.repo.fetch(remote, BRANCH)?;
        // A block may name an older commit, whose policy included other catalogs.
        for commit in
            smem_deliver::named_commits(ledger.repo).into_iter().collect::<std::collections::BTreeSet<_>>()
        {
            if smem_deliver::is_of_catalog(&ledger, commit)? {
                super::sync::fetch_included(ui, &ledger, &Snapshot::at(ledger.repo, commit)?);
            }
        }
        checked = smem_deliver::check(&ledger, &Default::default())?;
    }
    let findings = checked.problems;
    let is_sound = !findings.iter().any(smem_base::problem::Problem::is_error);
    ui.report(&serde_json::json!({ "ok": is_sound, "problems": findings }), || {
        if findings.is_empty() {
            ui.line("The instruction files are as the catalog has them.")
        } else {
            super::plan::print_problems(ui, &findings)
        }
    })?;
    if is_sound { Ok(()) } else { Err(crate::cli::error::Reported.into()) }
}
