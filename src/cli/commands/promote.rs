use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::shell_word;
use smem_ledger::{Pattern, Resolution, Snapshot};
use smem_lessons::curate::{concerns, decide, duplicates};

use crate::cli::context::Context;
use crate::cli::deciding::{Choosing, Deciding};
use crate::cli::guard_flags::confirm;
use crate::cli::ui::Ui;

/// Make a candidate a pattern, in one signed commit
///
/// Below the distribution bar, or with no resolution, the pattern is provisional and no agent gets
/// it. Promoting the same thing again changes nothing.
#[derive(clap::Args)]
#[command(
    after_help = "Example: git smem promote problem:lint:errcheck --reason \"29 sessions tripped on it\""
)]
pub struct Args {
    /// What agents should do, in place of the proposed fix
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    resolution: Option<String>,
    /// Adopt its guard too, which acts before the call runs; also for a pattern that is promoted already
    #[arg(long, conflicts_with = "into")]
    guard: bool,
    /// Fold it into this pattern as an alias, instead of adding a new one
    #[arg(long, value_name = "ID", conflicts_with = "resolution")]
    into: Option<String>,
    #[command(flatten)]
    choosing: Choosing,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = args.deciding.ledger(ui, context)?;
    let decider = args.deciding.decider(&ledger)?;
    let catalog = decider.catalog()?;
    let mut subject = args.choosing.subject(ui, context, &catalog)?;
    if args.guard {
        let finder = args.choosing.finding.open_as_last(ui, context, Some(&catalog), &catalog.patterns()?)?;
        finder.offer_guards(subject.candidate.as_mut_slice())?;
    }
    let old = catalog.pattern(&subject.id)?;
    let mut pattern = subject.pattern(old.as_ref(), &catalog.policy().curate.gate)?;
    if let Some(name) = &args.into {
        let (key, target) = (
            subject.candidate.map_or(pattern.provenance.source_key, |candidate| candidate.key),
            catalog.require(name)?.id,
        );
        return args.deciding.decide(ui, &decider, Some(&target), |catalog, signoff| {
            decide::fold(catalog, &key, &target, signoff)
        });
    }
    let mut resolution = args.resolution.clone();
    if resolution.is_none() && pattern.resolutions.is_empty() && ui.is_interactive() && !ui.json {
        resolution = ui.ask_line(&format!(
            "{}\nNo fix is known. What should agents do? (Enter to leave it provisional)",
            pattern.name
        ))?;
    }
    let guard = subject.offered_guard(&pattern).filter(|_| args.guard);
    match guard {
        Some(guard) => confirm(ui, guard, &pattern.scope.paths, args.deciding.dry_run)?,
        None if args.guard && pattern.guard().is_none() => {
            return Err(fail(
                format!(
                    "{} has no guard to adopt: none would have met its failures without touching sound calls",
                    pattern.provenance.source_key
                ),
                "promote it without --guard; you can then write one, as with `git smem edit ID --never COMMAND`",
            ));
        }
        None => {}
    }
    let amend = |pattern: &mut Pattern| {
        guard.into_iter().for_each(|guard| pattern.set_guard(Some(guard)));
        if let Some(text) = resolution
            .as_ref()
            .filter(|text| !pattern.resolutions.iter().any(|old| old.summary == text.trim()))
        {
            pattern.resolutions = vec![Resolution::new(text)];
        }
    };
    amend(&mut pattern);
    let (shared, commit, is_signers_own) = (ledger.repo.share(), catalog.commit, resolution.is_some());
    // The warnings change nothing, so they are worked out while the signer and the disk are waited for.
    std::thread::scope(|scope| {
        let warnings = old.is_none().then(|| {
            scope.spawn(|| warnings(&pattern, is_signers_own, &Snapshot::at(&shared.open(), commit)?))
        });
        args.deciding.decide(ui, &decider, Some(&subject.id), |catalog, signoff| {
            decide::promote(catalog, &subject, amend, signoff)
        })?;
        if let Some(warnings) = warnings {
            let warnings = warnings.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            warnings?.into_iter().for_each(|warning| ui.warn(warning));
        }
        Ok(())
    })
}

/// What `review` would have shown about a new pattern.
fn warnings(pattern: &Pattern, is_signers_own: bool, catalog: &Snapshot) -> Result<Vec<String>> {
    let concerns = if is_signers_own { Vec::new() } else { concerns(pattern) };
    let wording = (!concerns.is_empty()).then(|| {
        format!(
            "its wording carries {}; read it with `git smem show {}`",
            concerns.join(" and "),
            shell_word(&pattern.provenance.source_key)
        )
    });
    let duplicates = duplicates(catalog, pattern)?.into_iter();
    Ok(wording
        .into_iter()
        .chain(duplicates.map(|twin| format!("it resembles {}: {}", twin.place, twin.text)))
        .collect())
}
