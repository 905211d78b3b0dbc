//! The review at a terminal: one card and one key for each candidate.

use anyhow::Result;
use smem_base::error::Hinted;
use smem_base::text::{count, one_line, token_estimate};
use smem_deliver::rule_text;
use smem_ledger::{Decided, Decider, Ledger, NoteKind, Pattern, PatternId, Resolution, Status, log};
use smem_lessons::curate::bloat::{Duplicate, low_value};
use smem_lessons::curate::decide::{self, Signoff};
use smem_lessons::curate::outcome::{ReviewOutcome, Reviewed};
use smem_lessons::curate::{Instructions, Item, Queue, Standing, concerns};

use crate::cli::context::Context;
use crate::cli::deciding::describe;
use crate::cli::display;
use crate::cli::editor::Editing;
use crate::cli::ui::{Style, Ui};
use crate::install::agents::refresh_personal_rules;

/// The key that makes a candidate one of the reviewer's own rules.
const PERSONAL: char = 'p';

pub fn review(
    ui: &Ui,
    context: &Context,
    decider: &Decider,
    mut queue: Queue,
    signoff: &Signoff,
    outcome: &mut ReviewOutcome,
) -> Result<()> {
    let (questions, stronger): (Vec<_>, Vec<_>) =
        std::mem::take(&mut queue.items).into_iter().partition(|item| item.standing != Standing::Stronger);
    outcome.unchanged.extend(stronger.iter().map(|item| Reviewed::of(&item.pattern, Vec::new())));
    let mut quit = false;
    for (index, item) in questions.iter().enumerate() {
        let answer = if quit {
            None
        } else {
            let duplicates = queue.known.duplicates(&item.pattern);
            ui.line(ui.paint(Style::Dim, format!("\n--- {} of {} ---", index + 1, questions.len())))?;
            card(ui, context, decider, &queue, item, &duplicates)?;
            ask(
                ui,
                context,
                decider,
                item,
                duplicates.iter().find_map(|duplicate| duplicate.pattern.as_ref()),
                signoff,
                &mut quit,
            )?
        };
        let Some((key, decided)) = answer else {
            outcome.undecided.push(Reviewed::of(&item.pattern, Vec::new()));
            continue;
        };
        ui.line(describe(ui, &decided))?;
        if key == PERSONAL {
            outcome.personal.extend(decided.after.iter().map(|pattern| Reviewed::of(pattern, Vec::new())));
            continue;
        }
        decided
            .after
            .iter()
            .filter(|pattern| pattern.status.is_promoted())
            .for_each(|pattern| queue.known.add(pattern));
        outcome.record(Some(&decided), &item.pattern, Vec::new());
    }
    ui.line("")
}

fn card(
    ui: &Ui,
    context: &Context,
    decider: &Decider,
    queue: &Queue,
    item: &Item,
    duplicates: &[Duplicate],
) -> Result<()> {
    let (pattern, written) = (&item.pattern, Instructions::of(Some(decider.catalog()?.repo)));
    ui.line(ui.paint(Style::Bold, ui.hanging("", &pattern.name)))?;
    ui.field("Key", &pattern.provenance.source_key)?;
    if pattern.problem != pattern.name {
        ui.field("Problem", one_line(&pattern.problem))?;
    }
    match (item.standing, &item.old) {
        (Standing::Resurfaced, Some(old)) => {
            ui.field(
                "Before",
                format!(
                    "rejected at {} by {}: {}",
                    count(old.evidence().frequency(), "time"),
                    old.decision.by,
                    one_line(&old.decision.rationale)
                ),
            )?;
        }
        (Standing::Guardable, _) => ui.field("Before", "approved, with no guard")?,
        (Standing::Ready, _) => ui.field("Before", "provisional; it passes the distribution bar now")?,
        _ => {}
    }
    if matches!(item.standing, Standing::Ready | Standing::Discussing) {
        for note in log::notes_in_order(&decider.catalog()?, &pattern.id)?
            .iter()
            .filter(|note| note.kind == NoteKind::Comment)
        {
            ui.field("Comment", format!("{}: {}", note.by, one_line(&note.text)))?;
        }
    }
    item.subject.candidate.iter().try_for_each(|candidate| display::mentions(ui, &written.on(candidate)))?;
    // An agent's claim is judged by its quotations.
    let is_claim = pattern.evidence().0.get("fix").is_some_and(|fix| fix["wording"] == "agent");
    display::evidence(ui, pattern.evidence(), if is_claim { usize::MAX } else { 1 })?;
    item.subject
        .offered_guard(pattern)
        .iter()
        .try_for_each(|guard| display::guard(ui, guard, &pattern.scope.paths))?;
    let missing = queue.gate.below_distribution(pattern);
    let gate = if missing.is_empty() {
        display::status(ui, Status::Approved)
    } else {
        format!("{}: {}", display::status(ui, Status::Provisional), display::needs(&missing))
    };
    ui.field("Gate", format!("would be {gate}"))?;
    let (concerns, low) = (concerns(pattern), low_value(pattern, &queue.gate));
    if !concerns.is_empty() {
        ui.field("Careful", ui.paint(Style::Yellow, format!("it carries {}", concerns.join(" and "))))?;
    }
    let here = context.maybe_repo()?.map(|repo| repo.name());
    let repos = item.subject.candidate.iter().flat_map(|candidate| &candidate.repos);
    let others = Vec::from_iter(repos.filter(|name| Some(*name) != here.as_ref()).map(String::as_str));
    if !context.is_personal && !others.is_empty() {
        let warning = format!("approving it shows the team examples from {}", others.join(", "));
        ui.field("Careful", ui.paint(Style::Yellow, warning))?;
    }
    if !low.is_empty() {
        ui.field("Low value", low.join("; "))?;
    }
    duplicates.iter().try_for_each(|duplicate| {
        ui.field("Similar", format!("{}: {}", duplicate.place, one_line(&duplicate.text)))
    })?;
    if pattern.resolutions.is_empty() {
        return Ok(());
    }
    let text = rule_text(pattern);
    ui.line(format!(
        "Agents would get (about {}):\n{}",
        count(token_estimate(&text), "token"),
        ui.hanging("  ", &text)
    ))
}

/// Asks until a decision is committed, or the reviewer skips or quits. It comes with the key that made it.
fn ask(
    ui: &Ui,
    context: &Context,
    decider: &Decider,
    item: &Item,
    twin: Option<&PatternId>,
    signoff: &Signoff,
    quit: &mut bool,
) -> Result<Option<(char, Decided)>> {
    let choice = |is_open: bool, label, key| if is_open { (label, key) } else { ("", "") };
    let (fold_choice, fold_key) = choice(twin.is_some(), "  [f]old in", "f");
    let (guard_choice, guard_key) =
        choice(item.subject.offered_guard(&item.pattern).is_some(), "  with [g]uard", "g");
    let (own_choice, own_key) = choice(!context.is_personal && item.old.is_none(), "  [p]ersonal", "p");
    let keys = &format!("aerdsq{fold_key}{guard_key}{own_key}");
    loop {
        let key = ui.ask_key(
            &ui.paint(
                Style::Bold,
                format!("[a]pprove{guard_choice}{own_choice}  [e]dit  [r]eject  [d]iscuss{fold_choice}  [s]kip  [q]uit"),
            ),
            keys,
        )?;
        *quit = matches!(key, None | Some('q'));
        let Some(key) = key.filter(|key| !matches!(key, 's' | 'q')) else { return Ok(None) };
        let done = match key {
            PERSONAL => keep_personally(ui, context, item, decider.is_dry_run(), signoff),
            _ => act(ui, decider, item, key, twin, signoff),
        };
        match done {
            Ok(None) => {}
            // A refused edit or a secret in a reason is no cause to end the review.
            Err(error) if error.is::<Hinted>() => {
                ui.warn(format!("{error:#}"));
                error.downcast_ref::<Hinted>().inspect(|hinted| ui.hint(&hinted.hint));
            }
            done => return Ok(done?.map(|decided| (key, decided))),
        }
    }
}

/// Approves a candidate in the reviewer's own catalog, and leaves the team's alone.
fn keep_personally(
    ui: &Ui,
    context: &Context,
    item: &Item,
    is_dry_run: bool,
    signoff: &Signoff,
) -> Result<Option<Decided>> {
    let has_guard = item.subject.offered_guard(&item.pattern).is_some();
    let key = match has_guard.then(|| ui.ask_key("With its guard? [y]es  [n]o", "yn")).transpose()? {
        Some(None) => return Ok(None),
        Some(Some('y')) => 'g',
        _ => 'a',
    };
    let ledger = Ledger::open(context.personal_repo_to_decide(ui, is_dry_run)?)?;
    let decider = Decider::new(&ledger, None, is_dry_run)?;
    let decided =
        act(ui, &decider, item, key, None, &Signoff { by: decider.identity.clone(), ..signoff.clone() })?;
    refresh_personal_rules(&context.environment)?;
    Ok(decided.map(|decided| Decided { branch: "personal".to_owned(), ..decided }))
}

fn act(
    ui: &Ui,
    decider: &Decider,
    item: &Item,
    key: char,
    twin: Option<&PatternId>,
    signoff: &Signoff,
) -> Result<Option<Decided>> {
    let subject = &item.subject;
    let with_words = |question: &str| {
        anyhow::Ok(Signoff {
            reason: signoff.reason.clone().map_or_else(|| ui.ask_line(question), |given| Ok(Some(given)))?,
            ..signoff.clone()
        })
    };
    let promote = |amend: &dyn Fn(&mut Pattern)| {
        decider.decide(|catalog| decide::promote(catalog, subject, amend, signoff))
    };
    let decided = match (key, twin) {
        ('a', _) if item.pattern.resolutions.is_empty() => {
            let text = ui.ask_line("What should agents do? (Enter to leave it provisional)")?;
            promote(&|pattern| pattern.resolutions.extend(text.as_deref().map(Resolution::new)))?
        }
        ('a', _) => promote(&|_| {})?,
        ('g', _) => {
            let guard = subject.offered_guard(&item.pattern);
            promote(&|pattern| pattern.set_guard(guard))?
        }
        ('e', _) => match Editing::of_pattern(
            ui,
            decider.ledger.repo,
            &decide::with_default_hints(item.pattern.clone()),
        )? {
            (editing, Some(form)) => editing.finish(ui, promote(&|pattern| form.apply(pattern)))?,
            (_, None) => return Ok(None),
        },
        ('r', _) => with_words("Why not? (Esc and Enter to go back; Enter for no reason)")
            .and_then(|signoff| decider.decide(|catalog| decide::reject(catalog, subject, &signoff)))?,
        ('f', Some(twin)) => decider
            .decide(|catalog| decide::fold(catalog, &item.pattern.provenance.source_key, twin, signoff))?,
        _ => match with_words("Comment:")? {
            Signoff { reason: None, .. } => return Ok(None),
            signoff => decider.decide(|catalog| decide::discuss(catalog, subject, &signoff))?,
        },
    };
    Ok(decided.or_else(|| {
        ui.note("The catalog says that already; press s to go on.");
        None
    }))
}
