use anyhow::Result;
use smem_base::text::count;
use smem_ledger::{Included, Pattern, Status};

use crate::cli::context::{Context, Reading};
use crate::cli::display;
use crate::cli::ui::Ui;

/// List the catalog: its rules, and what was rejected or retired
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

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.ledger()?;
    let catalog = args.reading.catalog(ui, &ledger)?;
    let mut patterns = catalog.patterns()?;
    let mut origins = std::collections::HashMap::new();
    for Included { from, pattern } in catalog.included()? {
        origins.insert(pattern.id.clone(), from);
        patterns.push(pattern);
    }
    if catalog.included_commits()?.contains(&None) {
        ui.warn("an included catalog has not been fetched, so its rules are missing; run `git smem sync`");
    }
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
    patterns.retain(|pattern| {
        (args.status.is_empty() || args.status.contains(&pattern.status))
            && flavor.as_ref().is_none_or(|flavor| {
                pattern.scope.flavors.contains(flavor)
                    || pattern.evidence().flavors().contains(flavor.as_str())
            })
            && text.as_ref().is_none_or(|text| has_text(pattern, text))
    });
    patterns.sort_by_key(|pattern| pattern.status);
    if ui.json {
        for pattern in &mut patterns {
            pattern.extra.extend(
                origins.get(&pattern.id).map(|from| ("included_from".to_owned(), from.as_str().into())),
            );
        }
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
    let held = catalog.held_guards()?;
    let row = |pattern: &Pattern| {
        let held = held.iter().find(|held| held.decision.id == pattern.id);
        let needs = match (origins.get(&pattern.id), catalog.endorsements_awaited(pattern)?) {
            (None, _) if let Some(held) = held => {
                format!(" (needs {}; the earlier guard still acts)", count(held.missing, "more endorsement"))
            }
            (Some(from), _) => format!(" (from {from})"),
            (None, 0) => String::new(),
            (None, missing) => format!(" (needs {})", count(missing, "more endorsement")),
        };
        Ok(vec![
            display::status(ui, pattern.status),
            pattern.version.to_string(),
            pattern.id.to_string(),
            format!("{}{needs}", pattern.name),
        ])
    };
    ui.table(&["STATUS", "VERSION", "ID", "NAME"], &patterns.iter().map(row).collect::<Result<Vec<_>>>()?)
}
