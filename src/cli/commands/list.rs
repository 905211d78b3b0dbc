use anyhow::Result;
use smem_base::text::count;
use smem_ledger::{HeldGuard, Pattern, Snapshot, Status};

use crate::cli::context::{Context, Reading};
use crate::cli::display;
use crate::cli::ui::Ui;

/// List the catalog: its rules, and what was rejected or retired
///
/// Your personal rules that hold in this repository follow the team's.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem list --status approved --agent codex")]
pub struct Args {
    /// Only those whose id, key, name, problem or resolution holds this text
    #[arg(value_name = "TEXT")]
    search: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "TEXT", conflicts_with = "search")]
    text: Option<String>,
    /// Only these: approved, provisional, discussing, rejected or retired
    #[arg(long, value_delimiter = ',')]
    status: Vec<Status>,
    /// Only those that this agent's sessions showed, or that are limited to it
    #[arg(long = "agent", value_name = "AGENT")]
    flavor: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

/// Where a pattern comes from.
#[derive(PartialEq)]
enum Origin {
    Catalog,
    /// By the policy's name for it.
    Included(String),
    Personal,
}

fn gather(ui: &Ui, context: &Context, catalog: Option<&Snapshot>) -> Result<Vec<(Pattern, Origin)>> {
    let mut all = Vec::new();
    if let Some(catalog) = catalog {
        all.extend(catalog.patterns()?.into_iter().map(|pattern| (pattern, Origin::Catalog)));
        all.extend(catalog.included()?.into_iter().map(|one| (one.pattern, Origin::Included(one.from))));
        if catalog.included_commits()?.contains(&None) {
            ui.warn(
                "an included catalog has not been fetched, so its rules are missing; run `git smem sync`",
            );
        }
    }
    if !context.is_personal {
        all.extend(context.personal_patterns()?.into_iter().map(|pattern| (pattern, Origin::Personal)));
    }
    Ok(all)
}

/// What follows a pattern's name.
fn remark(
    catalog: Option<&Snapshot>,
    held: &[HeldGuard],
    pattern: &Pattern,
    origin: &Origin,
) -> Result<String> {
    let missing = match origin {
        Origin::Included(from) => return Ok(format!(" (from {from})")),
        Origin::Personal => return Ok(" (personal)".to_owned()),
        Origin::Catalog => catalog.map_or(Ok(0), |catalog| catalog.endorsements_awaited(pattern))?,
    };
    Ok(match held.iter().find(|held| held.decision.id == pattern.id) {
        Some(held) => {
            format!(" (needs {}; the earlier guard still acts)", count(held.missing, "more endorsement"))
        }
        None if missing == 0 => String::new(),
        None => format!(" (needs {})", count(missing, "more endorsement")),
    })
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.ledger_beside_personal()?;
    let catalog = ledger.as_ref().map(|ledger| args.reading.catalog(ui, ledger)).transpose()?;
    let mut patterns = gather(ui, context, catalog.as_ref())?;
    let is_empty = patterns.is_empty();
    let (text, flavor) = (
        args.search.or(args.text).map(|text| text.to_lowercase()),
        args.flavor.map(|flavor| flavor.to_lowercase()),
    );
    let has_text = |pattern: &Pattern, text: &String| {
        let summaries = pattern.resolutions.iter().map(|resolution| resolution.summary.as_str());
        pattern
            .keys()
            .chain([pattern.id.as_str(), &pattern.name, &pattern.problem])
            .chain(summaries)
            .any(|field| field.to_lowercase().contains(text))
    };
    patterns.retain(|(pattern, _)| {
        (args.status.is_empty() || args.status.contains(&pattern.status))
            && flavor.as_ref().is_none_or(|flavor| {
                pattern.scope.flavors.contains(flavor)
                    || pattern.evidence().flavors().contains(flavor.as_str())
            })
            && text.as_ref().is_none_or(|text| has_text(pattern, text))
    });
    patterns.sort_by_key(|(pattern, origin)| (pattern.status, *origin == Origin::Personal));
    if ui.json {
        let marked = |(mut pattern, origin): (Pattern, Origin)| {
            pattern.extra.extend(match origin {
                Origin::Catalog => None,
                Origin::Included(from) => Some(("included_from".to_owned(), from.into())),
                Origin::Personal => Some(("personal".to_owned(), true.into())),
            });
            pattern
        };
        let patterns = Vec::from_iter(patterns.into_iter().map(marked));
        return ui.print_json(&std::collections::BTreeMap::from([("patterns", patterns)]));
    }
    if patterns.is_empty() {
        ui.note(if is_empty {
            "The catalog is empty; run `git smem review` to fill it."
        } else {
            "No pattern fits."
        });
        return Ok(());
    }
    let held = catalog.as_ref().map(Snapshot::held_guards).transpose()?.unwrap_or_default();
    let row = |(pattern, origin): &(Pattern, Origin)| {
        Ok(vec![
            display::status(ui, pattern.status),
            pattern.version.to_string(),
            pattern.id.to_string(),
            format!("{}{}", pattern.name, remark(catalog.as_ref(), &held, pattern, origin)?),
        ])
    };
    ui.table(&["STATUS", "VERSION", "ID", "NAME"], &patterns.iter().map(row).collect::<Result<Vec<_>>>()?)
}
