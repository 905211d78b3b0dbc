//! `git smem` with no command: where things stand, and the next step.

use std::collections::BTreeMap;

use anyhow::Result;
use git_smem::catalog::{BRANCH, Ledger, Status};
use git_smem::distribute;
use git_smem::team::proposal;
use git_smem::text::count;

use crate::cli::context::{Context, readable};
use crate::cli::ui::Ui;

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
    let proposals: Vec<_> = proposal::list(&ledger)?.into_iter().map(|proposal| proposal.name).collect();
    let in_step = ledger.remote.is_none() || ledger.remote_tip(BRANCH)? == Some(tip);
    let rendered = repo.workdir().is_none() || distribute::plan(&catalog).is_ok_and(|plan| plan.is_current());
    let approved: Vec<_> = catalog
        .patterns()?
        .into_iter()
        .filter(|pattern| pattern.status == Status::Approved)
        .map(|pattern| pattern.id.to_string())
        .collect();
    let attention = attention(context, &approved)?;
    let next = match () {
        _ if catalog.commit != tip => "git smem verify",
        _ if patterns.is_empty() => "git smem detect",
        _ if !rendered => "git smem render",
        _ if !in_step => "git smem sync",
        _ => "git smem review",
    };
    let json = serde_json::json!({
        "initialized": true, "root": state.root, "tip": tip, "verified": catalog.commit == tip, "patterns": patterns,
        "proposals": proposals, "open_proposal": state.proposal, "rendered": rendered, "synced": in_step, "attention": attention, "next": next,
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
            if rendered { "have the approved rules" } else { "do not have the latest rules" },
        )?;
        if let Some(remote) = &ledger.remote {
            ui.field(
                "Remote",
                format!("{remote} {}", if in_step { "had the same when last asked" } else { "differs" }),
            )?;
        }
        if !proposals.is_empty() || state.proposal.is_some() {
            let open = state
                .proposal
                .as_ref()
                .map(|name| format!(" (your decisions go to {name})"))
                .unwrap_or_default();
            ui.field("Proposals", format!("{}{open}", proposals.join(", ")).trim())?;
        }
        attention.iter().try_for_each(|line| ui.field("Attention", line))?;
        ui.field("Next", next)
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
