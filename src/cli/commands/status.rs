use std::collections::BTreeMap;

use anyhow::Result;
use git_smem::agent::Agent;
use git_smem::catalog::{BRANCH, Ledger, Status};
use git_smem::distribute;
use git_smem::install::agents::Setup;
use git_smem::team::proposal;
use git_smem::text::count;

use crate::cli::context::{Context, readable};
use crate::cli::ui::Ui;

/// Show where things stand, and the next step; this is the default
#[derive(clap::Args)]
#[command(after_help = "Example: git smem status --json")]
pub struct Args {}

pub fn run(ui: &Ui, context: &Context) -> Result<()> {
    let repo = context.maybe_repo()?.ok_or_else(|| {
        context.no_repository("run this inside a repository, or see it work with `git smem demo`")
    })?;
    let Some(ledger) = Ledger::find(repo)? else {
        let json = serde_json::json!({ "initialized": false, "next": "git smem init" });
        return ui
            .report(&json, || ui.line("This repository has no pattern catalog yet.\nNext: git smem init"));
    };
    let (catalog, tip, state) = (readable(ui, &ledger)?, ledger.tip()?, ledger.state());
    let mut patterns = BTreeMap::<Status, usize>::new();
    catalog.patterns()?.iter().for_each(|pattern| *patterns.entry(pattern.status).or_default() += 1);
    let proposals = proposal::list(&ledger)?;
    let in_step = ledger.remote.is_none() || ledger.remote_tip(BRANCH)? == Some(tip);
    let rendered = distribute::is_rendered(&ledger);
    let approved: Vec<_> = catalog
        .patterns()?
        .into_iter()
        .filter(|pattern| pattern.status == Status::Approved)
        .map(|pattern| pattern.id.to_string())
        .collect();
    let attention = attention(context, &approved)?;
    let setup = Setup { environment: &context.environment, project: None };
    let found = Setup::found(&context.environment);
    let is_set_up = |agent: &Agent| {
        [None, repo.workdir()]
            .into_iter()
            .any(|project| Setup { project, ..setup }.is_installed(*agent).unwrap_or(true))
    };
    let me = repo.identity().map(|me| me.email).unwrap_or_default();
    let waiting = proposals.iter().find(|open| open.decisions.iter().all(|decision| decision.signer != me));
    let next = match (proposals.iter().find(|open| !open.pushed && ledger.remote.is_some()), waiting) {
        _ if catalog.commit != tip => "git smem verify".to_owned(),
        _ if !in_step && ledger.remote_tip(BRANCH)?.is_some() => "git smem sync".to_owned(),
        (Some(own), _) => format!("git smem propose {} --push", own.name),
        _ if !rendered => "git smem render".to_owned(),
        (_, Some(theirs)) => format!("git smem diff --proposal {}", theirs.name),
        _ if patterns.is_empty() => "git smem detect".to_owned(),
        _ if !in_step => "git smem sync".to_owned(),
        _ if !found.is_empty() && !found.iter().any(is_set_up) => "git smem install".to_owned(),
        _ => "git smem review".to_owned(),
    };
    let json = serde_json::json!({
        "initialized": true, "root": state.root, "tip": tip, "verified": catalog.commit == tip, "patterns": patterns,
        "proposals": proposals.iter().map(|open| &open.name).collect::<Vec<_>>(), "open_proposal": state.proposal, "rendered": rendered, "synced": in_step, "attention": attention, "next": next,
    });
    ui.report(&json, || {
        let verified = if catalog.commit == tip { "verified" } else { "NOT verified" };
        ui.field(
            "Catalog",
            format!(
                "{BRANCH} at {}, {verified}, {}",
                tip.short(),
                count(catalog.trust.holders.len(), "signing key")
            ),
        )?;
        let counts: Vec<_> = patterns.iter().map(|(status, number)| format!("{number} {status}")).collect();
        ui.field("Patterns", if counts.is_empty() { "none yet".to_owned() } else { counts.join(", ") })?;
        ui.field(
            "Agents",
            match (rendered, approved.is_empty()) {
                (false, _) => "do not have the latest rules",
                (true, true) => "have no rules yet",
                (true, false) => "have the approved rules",
            },
        )?;
        if let Some(remote) = &ledger.remote {
            let standing = match (ledger.is_behind()?, ledger.has_unpublished()?) {
                _ if in_step => "had the same when last asked",
                (true, true) => "has decisions that you lack, and lacks some of yours",
                (true, false) => "has decisions that you lack",
                (false, true) => "lacks some of your decisions",
                (false, false) => "does not have the catalog yet",
            };
            ui.field("Remote", format!("{remote} {standing}"))?;
        }
        if !proposals.is_empty() || state.proposal.is_some() {
            let open = state
                .proposal
                .as_ref()
                .map(|name| format!(" (your decisions go to {name})"))
                .unwrap_or_default();
            let named = proposals
                .iter()
                .map(|open| format!("{}{}", open.name, if open.pushed { "" } else { " (not pushed)" }));
            ui.field("Proposals", format!("{}{open}", named.collect::<Vec<_>>().join(", ")).trim())?;
        }
        attention.iter().try_for_each(|line| ui.field("Attention", line))?;
        ui.field("Next", &next)
    })
}

/// What waits for a person: the last measurement's advice, agents' suggestions, and faults of hooks.
fn attention(context: &Context, approved: &[String]) -> Result<Vec<String>> {
    let effects = git_smem::measure::Report::last(context.repo()?)
        .patterns
        .into_iter()
        .filter(|effect| approved.contains(&effect.id));
    let mut lines: Vec<_> = effects
        .filter_map(|effect| Some(format!("{}: {} (`git smem measure`)", effect.name, effect.advice?)))
        .collect();
    let notebook =
        context.whereabouts().workspace(&Default::default()).and_then(|workspace| workspace.notebook());
    let suggested = notebook
        .and_then(|notebook| git_smem::curate::suggestions::load(&notebook.folder))
        .map_or(0, |all| all.len());
    lines.extend(
        (suggested > 0)
            .then(|| format!("{} from agents (`git smem suggest`)", count(suggested, "suggestion"))),
    );
    let faults = git_smem::install::agent_hooks::recent_faults(&context.environment).len();
    lines.extend(
        (faults > 0)
            .then(|| format!("{} of agent hooks this week (`git smem doctor`)", count(faults, "fault"))),
    );
    Ok(lines)
}
