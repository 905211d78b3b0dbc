use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::{count, one_line, token_estimate};
use smem_deliver::{rule_text, why_idle};
use smem_ledger::{Included, Ledger, NoteKind, Pattern, Snapshot, Status, log};
use smem_lessons::curate::{Instructions, evidence_of};

use crate::cli::context::{Context, Reading};
use crate::cli::display;
use crate::cli::finding::{Finding, by_key};
use crate::cli::ui::{Style, Ui};

/// Explain a pattern or a candidate, with its failures and fixes
#[derive(clap::Args)]
#[command(after_help = "Example: git smem show problem:lint:errcheck@1.0.0")]
pub struct Args {
    /// A pattern's id or a key, or a unique start of one; add @VERSION for an earlier version
    #[arg(value_name = "ID[@VERSION]")]
    name: String,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    finding: Finding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.maybe_ledger()?;
    let catalog = ledger.as_ref().map(|ledger| args.reading.catalog(ui, ledger)).transpose()?;
    if let Some(catalog) = &catalog
        && let Some(pattern) = log::find_version(catalog, &args.name)?
    {
        return ui.report(&pattern, || print_pattern(ui, catalog, &pattern));
    }
    if let Some(catalog) = &catalog
        && let Some(Included { from, mut pattern }) = catalog.find_included(&args.name)?
    {
        pattern.extra.insert("included_from".to_owned(), from.into());
        return ui.report(&pattern, || print_pattern(ui, catalog, &pattern));
    }
    if let Some(own) = context.personal_repo()?.map(Ledger::find).transpose()?.flatten()
        && let (own, _) = own.readable()?
        && let Some(mut pattern) = log::find_version(&own, &args.name)?
    {
        pattern.extra.insert("personal".to_owned(), true.into());
        return ui.report(&pattern, || {
            print_pattern(ui, &own, &pattern)?;
            ui.field("From", "your personal catalog")
        });
    }
    let patterns = catalog.as_ref().map(Snapshot::patterns).transpose()?.unwrap_or_default();
    let Some(mut candidate) =
        args.finding
            .search(ui, context, catalog.as_ref(), &patterns, |candidates| by_key(candidates, &args.name))?
    else {
        // With nothing to look in, that is the better thing to say.
        context.ledger()?;
        return Err(fail(
            format!("no pattern or candidate matches {:?}", args.name),
            "run `git smem list` or `git smem detect` to see the known ones",
        ));
    };
    if !candidate.proposals.is_empty() {
        let finder = args.finding.open_as_last(ui, context, catalog.as_ref(), &patterns)?;
        finder.offer_guards(std::slice::from_mut(&mut candidate))?;
    }
    let mentions = Instructions::of(context.maybe_repo()?).on(&candidate);
    ui.report(&candidate, || {
        ui.line(ui.paint(Style::Bold, ui.hanging("", &candidate.title)))?;
        ui.field("Key", &candidate.key)?;
        display::mentions(ui, &mentions)?;
        candidate
            .pooled
            .iter()
            .try_for_each(|pooled| ui.field("Pooled", format!("teammates have shared {pooled}")))?;
        candidate.guard.iter().try_for_each(|guard| display::guard(ui, guard, &[]))?;
        display::evidence(ui, &evidence_of(&candidate), usize::MAX)
    })
}

fn print_pattern(ui: &Ui, catalog: &Snapshot, pattern: &Pattern) -> Result<()> {
    ui.line(ui.paint(Style::Bold, ui.hanging("", &pattern.name)))?;
    ui.field(
        "Pattern",
        format!("{} {}, {}", pattern.id, pattern.version, display::status(ui, pattern.status)),
    )?;
    ui.field("Key", pattern.keys().collect::<Vec<_>>().join(", also "))?;
    if let Some(from) = pattern.extra.get("included_from").and_then(|from| from.as_str()) {
        ui.field(
            "From",
            format!("the included catalog {from}; `git smem reject {}` turns it down here", pattern.id),
        )?;
    }
    if pattern.problem != pattern.name {
        ui.field("Problem", &pattern.problem)?;
    }
    pattern
        .resolutions
        .iter()
        .filter_map(|resolution| resolution.detail.as_ref())
        .try_for_each(|detail| ui.field("Detail", detail))?;
    if !pattern.scope.repos.is_empty() {
        ui.field("Only in", pattern.scope.repos.join(", "))?;
    }
    pattern.guard().iter().try_for_each(|guard| display::guard(ui, guard, &pattern.scope.paths))?;
    let is_current = catalog.pattern(&pattern.id)?.as_ref() == Some(pattern);
    let mut held = catalog.held_guards()?;
    held.retain(|held| is_current && held.decision.id == pattern.id);
    if is_current && held.is_empty() {
        let is_here = catalog.policy().personal || pattern.scope.takes_in(catalog.repo);
        let idle = why_idle(pattern, catalog.endorsements_missing(pattern)? == 0, is_here);
        idle.iter().try_for_each(|why| ui.field("Idle", why))?;
    }
    let decision = &pattern.decision;
    ui.field(
        "Decision",
        format!("{} by {}: {}", decision.action, decision.by, one_line(&decision.rationale)),
    )?;
    let missing = catalog.policy().curate.gate.below_distribution(pattern);
    if pattern.status == Status::Provisional {
        ui.field(
            "Gate",
            if missing.is_empty() {
                "it passes now; promote it again".to_owned()
            } else {
                display::needs(&missing)
            },
        )?;
    }
    if is_current {
        let (endorsers, missing) =
            (catalog.endorsers(pattern)?.into_iter(), catalog.endorsements_missing(pattern)?);
        let endorsed: Vec<_> = endorsers
            .chain(
                (missing > 0 && pattern.status.is_promoted())
                    .then(|| format!("needs {}", count(missing, "more endorsement"))),
            )
            .collect();
        if !endorsed.is_empty() {
            ui.field("Endorsed", endorsed.join(", "))?;
        }
        held.iter().try_for_each(|held| ui.field("Waiting", held.to_string()))?;
    }
    for note in
        log::notes_in_order(catalog, &pattern.id)?.iter().filter(|note| note.kind == NoteKind::Comment)
    {
        ui.field("Comment", format!("{}: {}", note.by, note.text))?;
    }
    display::evidence(ui, pattern.evidence(), usize::MAX)?;
    if !pattern.resolutions.is_empty() {
        let text = rule_text(pattern);
        let verb = if pattern.status == Status::Approved { "get" } else { "would get" };
        ui.line(format!(
            "\nAgents {verb} (about {}):\n{}",
            count(token_estimate(&text), "token"),
            ui.hanging("  ", &text)
        ))?;
    }
    display::remedies(pattern, &missing)
        .iter()
        .filter(|_| pattern.status == Status::Provisional)
        .for_each(|remedy| ui.hint(remedy));
    Ok(())
}
