use std::collections::BTreeMap;

use anyhow::Result;
use git_smem::agents::Agent;
use git_smem::base::text::count;
use git_smem::catalog::{BRANCH, Ledger, Pattern, Snapshot, Status};
use git_smem::distribute;
use git_smem::install::agents::Setup;
use git_smem::team::proposal::{self, Proposal};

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
    let all = catalog.patterns()?;
    all.iter().for_each(|pattern| *patterns.entry(pattern.status).or_default() += 1);
    let proposals = proposal::list(&ledger)?;
    let in_step = ledger.remote.is_none() || ledger.remote_tip(BRANCH)? == Some(tip);
    let rendered = distribute::is_rendered(&ledger);
    let approved: Vec<_> = all
        .iter()
        .filter(|pattern| pattern.status == Status::Approved)
        .map(|pattern| pattern.id.to_string())
        .collect();
    let unendorsed = all
        .iter()
        .filter(|pattern| catalog.endorsements_awaited(pattern).is_ok_and(|missing| missing > 0))
        .count();
    let mut attention = attention(context, &approved)?;
    attention.extend((unendorsed > 0).then(|| {
        format!(
            "{} without enough endorsements (`git smem list`, `git smem endorse`)",
            count(unendorsed, "pattern")
        )
    }));
    let next = next_step(context, &ledger, &catalog, &all, &proposals, rendered)?;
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
            match (rendered, approved.len() == unendorsed) {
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
        let then = next
            .strip_prefix("git smem diff --proposal ")
            .map(|name| format!(", then `git smem endorse {name}` or `git smem merge {name}`"));
        ui.field("Next", format!("{next}{}", then.unwrap_or_default()))
    })
}

fn next_step(
    context: &Context,
    ledger: &Ledger,
    catalog: &Snapshot,
    patterns: &[Pattern],
    proposals: &[Proposal],
    rendered: bool,
) -> Result<String> {
    let (tip, shared) = (ledger.tip()?, ledger.remote_tip(BRANCH)?);
    let me = ledger.repo.identity().map(|me| me.email).unwrap_or_default();
    let is_signer = catalog.policy().role(&me).is_some();
    let for_proposal = |open: &Proposal| {
        let is_by = |own: bool| {
            open.decisions.iter().any(|decision| decision.signer.eq_ignore_ascii_case(&me) == own)
        };
        match (is_by(true), is_by(false)) {
            _ if !open.pushed && ledger.remote.is_some() => Some(format!("propose {} --push", open.name)),
            (true, true) => Some(format!("merge {} --push", open.name)),
            (false, _) => Some(format!("diff --proposal {}", open.name)),
            _ => None,
        }
    };
    let found = Setup::found(&context.environment);
    let is_set_up = |agent: &Agent| {
        let setups =
            [None, ledger.repo.workdir()].map(|project| Setup { environment: &context.environment, project });
        setups.iter().any(|setup| setup.is_installed(*agent).unwrap_or(true))
    };
    let command = match proposals.iter().filter(|_| is_signer).find_map(for_proposal) {
        _ if catalog.commit != tip => "verify".to_owned(),
        _ if shared.is_some_and(|shared| shared != tip) => "sync".to_owned(),
        _ if !rendered => "render".to_owned(),
        Some(command) => command,
        _ if patterns.is_empty() => "detect".to_owned(),
        _ if ledger.remote.is_some() && shared.is_none() => "sync".to_owned(),
        _ if !found.is_empty() && !found.iter().any(is_set_up) => "install".to_owned(),
        _ => (if is_signer { "review" } else { "detect" }).to_owned(),
    };
    Ok(format!("git smem {command}"))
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
    let notebook = context.workspace(None).and_then(|workspace| workspace.notebook());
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
