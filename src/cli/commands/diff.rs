use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::one_line;
use smem_ledger::diff::{self, Difference};
use smem_ledger::team::proposal;
use smem_ledger::{Pattern, Snapshot, log};
use smem_lessons::curate::proposed::{Proposed, ProposedRule};

use crate::cli::context::{Context, Reading};
use crate::cli::deciding::only_personal;
use crate::cli::display;
use crate::cli::ui::{Style, Ui};

/// Compare versions of a pattern, or two revisions of the catalog
///
/// With no argument it shows the latest commit, with a pattern its latest change, and with one
/// version or revision everything since. With --proposal alone it shows what merging that would change for agents.
#[derive(clap::Args)]
#[command(
    after_help = "Examples: git smem diff problem:lint:errcheck@1.0.0\n          git smem diff smem/catalog~5 smem/catalog"
)]
pub struct Args {
    /// ID, ID@VERSION, a revision, or OLD..NEW
    old: Option<String>,
    /// ID@VERSION, a bare version, or a revision
    new: Option<String>,
    /// With ID and a version before it: the version to compare with
    last: Option<String>,
    /// Show every field, with all of the evidence
    #[arg(long)]
    evidence: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.ledger()?;
    let (repo, catalog) = (ledger.repo, args.reading.catalog(ui, &ledger)?);
    let names: Vec<_> = [&args.old, &args.new, &args.last]
        .into_iter()
        .flatten()
        .flat_map(|name| name.split(".."))
        .filter(|name| !name.is_empty())
        .collect();
    let revision = |name: &str| match repo.resolve(name)? {
        Some(commit) if repo.entry(repo.commit(commit)?.tree, smem_ledger::POLICY_PATH)?.is_some() => {
            Snapshot::at(repo, commit).map(Some)
        }
        _ => Ok(None),
    };
    let unknown = |name: &str| {
        let cause = format!("{name:?} is no pattern and no revision of the catalog");
        only_personal(context, name)
            .unwrap_or_else(|| fail(cause, "run `git smem list` or `git smem log` to see them"))
    };
    let open = args.reading.proposal.as_ref().filter(|_| names.is_empty());
    let open = open.map(|name| proposal::find(&ledger, name)).transpose()?.flatten();
    let proposed = open.as_ref().map(|open| Proposed::of(&ledger, open)).transpose()?;
    let differences = match names[..] {
        [] => {
            let base = open.map_or_else(|| log::before(repo, catalog.commit), |open| Ok(Some(open.base)))?;
            diff::catalogs(&Snapshot::at(repo, base.unwrap_or(catalog.commit))?, &catalog)?
        }
        [first, ref rest @ ..] => match (revision(first)?, rest) {
            (Some(old), []) => diff::catalogs(&old, &catalog)?,
            (Some(old), [second, ..]) => {
                diff::catalogs(&old, &revision(second)?.ok_or_else(|| unknown(second))?)?
            }
            (None, _) => versions(
                &catalog,
                first,
                log::find_version(&catalog, first)?.ok_or_else(|| unknown(first))?,
                rest,
            )?,
        },
    };
    let warnings = proposed.as_ref().map_or(&[][..], |proposed| &proposed.warnings);
    ui.report(&serde_json::json!({ "changes": differences, "warnings": warnings }), || {
        if differences.iter().all(|difference| difference.fields.is_empty()) {
            ui.note("No differences.");
        } else if let Some(proposed) = proposed.as_ref().filter(|_| !args.evidence) {
            return print_proposed(ui, proposed);
        }
        differences
            .iter()
            .filter(|difference| !difference.fields.is_empty())
            .try_for_each(|difference| print(ui, difference, args.evidence))
    })
}

/// `named` is what `first` means, and `rest` are versions of it or other patterns.
fn versions(catalog: &Snapshot, first: &str, named: Pattern, rest: &[&str]) -> Result<Vec<Difference>> {
    let other = |name: &&str| {
        let name = if semver::Version::parse(name).is_ok() {
            format!("{}@{name}", named.id)
        } else {
            (*name).to_owned()
        };
        log::find_version(catalog, &name)?.map_or_else(|| catalog.require(&name), Ok)
    };
    let has_version = first.ends_with(&named.version.to_string());
    let mut sides = rest.iter().map(other).collect::<Result<Vec<_>>>()?;
    if has_version || matches!(&sides[..], [only] if only.id != named.id) {
        sides.insert(0, named.clone());
    }
    let current = catalog.require(named.id.as_str())?;
    let previous = || {
        anyhow::Ok(
            log::versions(catalog.repo, catalog.commit, &named.id)?
                .into_iter()
                .rfind(|old| old.version < current.version),
        )
    };
    let old = sides.first().cloned().map_or_else(previous, |old| Ok(Some(old)))?;
    Ok(diff::patterns(old.as_ref(), Some(sides.get(1).unwrap_or(&current))).into_iter().collect())
}

fn print_proposed(ui: &Ui, Proposed { rules, settings, warnings }: &Proposed) -> Result<()> {
    let warn = |warning: &String| ui.field("Warning", ui.paint(Style::Yellow, warning));
    for ProposedRule { pattern, reasons, guard_change, text: [before, after], others, notes, warnings } in
        rules
    {
        ui.line(ui.paint(Style::Bold, ui.hanging("", &pattern.name)))?;
        ui.field(
            "Pattern",
            format!("{} {}, {}", pattern.id, pattern.version, display::status(ui, pattern.status)),
        )?;
        reasons.iter().try_for_each(|reason| ui.field("Reason", one_line(reason)))?;
        ui.field("Evidence", notes.join(" "))?;
        guard_change.iter().try_for_each(|change| ui.field("Guard", one_line(&change.to_string())))?;
        let sides =
            if before == after { vec![("Text", after)] } else { vec![("Before", before), ("After", after)] };
        for (label, text) in sides {
            ui.field(label, text.as_deref().map_or("Agents read nothing of it.", str::trim_end))?;
        }
        others.iter().try_for_each(|change| ui.line(display::field_change(ui, change)))?;
        warnings.iter().try_for_each(warn)?;
        ui.line("")?;
    }
    for difference in settings {
        ui.line(ui.paint(Style::Bold, &difference.name))?;
        difference.fields.iter().try_for_each(|change| ui.line(display::field_change(ui, change)))?;
    }
    warnings.iter().try_for_each(warn)
}

fn print(ui: &Ui, difference: &Difference, with_evidence: bool) -> Result<()> {
    let versions = match (&difference.old_version, &difference.new_version) {
        (Some(old), Some(new)) => format!(" {old} -> {new}"),
        (None, Some(new)) => format!(" new at {new}"),
        (Some(_), None) => " absent".to_owned(),
        (None, None) => String::new(),
    };
    ui.line(ui.paint(Style::Bold, format!("{}{versions}", difference.id)))?;
    difference
        .guard_change
        .iter()
        .try_for_each(|change| ui.line(display::guard_change(ui, "guard", change)))?;
    let is_detail = |field: &str| {
        let in_evidence = field
            .strip_prefix("provenance.evidence.")
            .is_some_and(|key| !["frequency", "flavors", "cost_impact"].contains(&key));
        in_evidence
            || difference.is_in_words(field)
            || difference.old_version.is_none() && field.ends_with(".placement")
    };
    let shown = difference.fields.iter().filter(|change| with_evidence || !is_detail(&change.field));
    shown.into_iter().try_for_each(|change| ui.line(display::field_change(ui, change)))
}
