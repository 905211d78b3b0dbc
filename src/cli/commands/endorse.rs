use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::text::{count, one_line, shell_word};
use smem_deliver::rule_text;
use smem_ledger::team::{self, Choices, SyncOptions, proposal};
use smem_ledger::{Decider, GuardChange, Pattern, ReviewMode, Snapshot, Status, proposal_branch};

use crate::cli::context::Context;
use crate::cli::deciding::{Deciding, describe};
use crate::cli::display;
use crate::cli::ui::Ui;

/// Vouch for a teammate's pattern, exactly as it now reads
///
/// You can also endorse a rejection or a retirement, which a guard outlasts until then.
/// Any later change to the pattern voids the endorsement. Nobody endorses their own change.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem endorse lint-rules --push")]
pub struct Args {
    /// Patterns, or the name of a proposal to endorse every pattern that it changes
    #[arg(value_name = "ID|PROPOSAL")]
    names: Vec<String>,
    /// Push the endorsements
    #[arg(long, conflicts_with = "dry_run")]
    push: bool,
    #[command(flatten)]
    deciding: Deciding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.ledger()?;
    let (mut names, mut name) = (args.names.as_slice(), args.deciding.proposal.clone());
    if let Some(wanted) = name.clone().or_else(|| {
        names.first().filter(|first| proposal_branch(first).is_ok() && !first.starts_with("sp-")).cloned()
    }) {
        // A proposal that is here already is not fetched again: what was read is what is endorsed.
        if proposal::find(&ledger, &wanted)?.is_none()
            && (name.is_some() || ledger.verified()?.find(&wanted)?.is_none())
        {
            proposal::pull(&ledger, &wanted, &Choices::default())?;
        }
        if name.is_none() && proposal::find(&ledger, &wanted)?.is_some() {
            (names, name) = (&names[1..], Some(wanted));
        } else if name.is_none()
            && proposal::all_names(&ledger)?.contains(&wanted)
            && ledger.verified()?.find(&wanted)?.is_none()
        {
            return Err(fail(
                format!("the proposal {wanted} is merged already"),
                "endorse its patterns by id; `git smem list` shows which need it",
            ));
        }
    }
    let decider = Decider::new(&ledger, name.clone(), args.deciding.dry_run)?;
    let catalog = decider.catalog()?;
    let ids = match (names, &name) {
        ([], Some(name)) => {
            let open = proposal::find(&ledger, name)?.ok_or_else(|| {
                fail(format!("there is no open proposal {name:?}"), "run `git smem propose` to list them")
            })?;
            proposal::endorsable(&ledger, &open, &decider.identity)?
        }
        ([], None) => {
            return Err(misuse(
                "nothing was named to endorse",
                "give a pattern's id or a proposal's name; `git smem propose` lists those",
            ));
        }
        (names, _) => names.iter().map(|name| Ok(catalog.require(name)?.id)).collect::<Result<_>>()?,
    };
    let (signoff, mut endorsed) = (args.deciding.signoff(&decider, ReviewMode::Command), Vec::new());
    // One that cannot be endorsed stops all, before any is signed.
    for id in &ids {
        proposal::endorse(
            &catalog,
            id,
            &catalog.content_digest(id)?,
            &signoff.stamp("read"),
            &decider.identity,
        )?;
    }
    let held = catalog.held_guards()?;
    let open = name.as_ref().map(|name| proposal::find(&ledger, name)).transpose()?.flatten();
    let base = open.map(|open| Snapshot::at(ledger.repo, open.base)).transpose()?;
    for id in ids {
        let digest = catalog.content_digest(&id)?;
        let decided = decider.decide(|now| {
            proposal::endorse(now, &id, &digest, &signoff.stamp("read and agreed"), &decider.identity)
        })?;
        match &decided {
            Some(decided) => ui.line(format!(
                "{}\n{}",
                describe(ui, decided),
                ui.hanging("  ", &decided.after.iter().map(rule_text).collect::<String>())
            ))?,
            None => ui.line(format!("You have endorsed {id} as it now reads."))?,
        }
        for held in held.iter().filter(|held| held.decision.id == id && decided.is_some()) {
            let when = match held.missing - 1 {
                0 => "With this endorsement".to_owned(),
                missing => format!("After {}", count(missing, "more endorsement")),
            };
            let (id, version) = (&held.pattern.id, &held.pattern.version);
            ui.line(format!("{when}, the decision takes the place of the guard of {id} {version}."))?;
            print_guard(ui, Some(&held.pattern), &held.decision)?;
        }
        if decided.is_some() && held.iter().all(|held| held.decision.id != id) {
            let before = base.as_ref().unwrap_or(&catalog).pattern(&id)?;
            print_guard(ui, before.as_ref(), &catalog.require(id.as_str())?)?;
        }
        endorsed.push(serde_json::json!({ "id": id, "content_digest": digest, "commit": decided.as_ref().and_then(|decided| decided.commit) }));
    }
    let open = decider.proposal()?.map(|name| proposal::find(&ledger, &name)).transpose()?.flatten();
    match (open.map(|open| open.name), args.push) {
        (Some(name), true) => {
            proposal::push(&ledger, &name, &Choices::default())?
                .iter()
                .for_each(|decision| ui.warn(format!("left behind: {decision}")));
            ui.line(format!("Pushed the proposal {name}."))?;
        }
        (None, true) => super::sync::print(ui, &team::sync(&ledger, &SyncOptions::default())?)?,
        (Some(name), false) => ui.hint(format!(
            "run `git smem propose {0} --push` to share it, or `git smem merge {0}`",
            shell_word(&name)
        )),
        (None, false) => ui.hint("run `git smem sync` to share it"),
    }
    ui.report(&serde_json::json!({ "endorsed": endorsed, "dry_run": args.deciding.dry_run }), || Ok(()))
}

/// What becomes of the guard. One that stays as it was is endorsed too, so it is shown as well.
fn print_guard(ui: &Ui, before: Option<&Pattern>, after: &Pattern) -> Result<()> {
    match GuardChange::between(before, Some(after)) {
        Some(change) => ui.field("Guard", one_line(&change.to_string())),
        None if after.status != Status::Approved || !after.has_guard() => Ok(()),
        None => match after.guard() {
            Some(guard) => display::guard(ui, &guard, &after.scope.paths),
            None => ui.field("Guard", "cannot be read by this release"),
        },
    }
}
