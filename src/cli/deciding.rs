//! What the deciding commands share: their flags, finding the subject, and saying what was done.

use std::path::PathBuf;

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::short_names::may_mean;
use smem_base::text::{count, nearest, shell_word};
use smem_git::Oid;
use smem_ledger::log::LogEntry;
use smem_ledger::{
    Action, BRANCH, Decided, Decider, Draft, Ledger, PROPOSALS, Pattern, PatternId, ReviewMode, Snapshot,
    Status, is_person,
};
use smem_lessons::curate::decide::{Signoff, Subject};
use smem_lessons::curate::{Outline, PatternIndex, read_candidates, suggestions};
use smem_lessons::detect::Candidate;

use super::context::Context;
use super::display;
use super::finding::{Finding, by_key};
use super::ui::{Style, Ui};

#[derive(clap::Args)]
#[command(next_help_heading = "The commit")]
pub struct Deciding {
    /// Why; it is recorded in the commit
    #[arg(long, short = 'm', value_name = "TEXT", allow_hyphen_values = true, global = true)]
    pub reason: Option<String>,
    /// Credit someone, as "Name <address>"; can be repeated
    #[arg(long, value_name = "WHO", value_parser = person, global = true)]
    co_author: Vec<String>,
    /// Commit to this proposal instead of the catalog
    #[arg(long, value_name = "NAME", global = true)]
    pub proposal: Option<String>,
    /// Show what would be committed, and commit nothing
    #[arg(long, global = true)]
    pub dry_run: bool,
}

fn person(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|text| is_person(text))
        .ok_or("expected one line of the form \"Name <address>\"")
}

impl Deciding {
    /// The catalog to decide on. A personal one is made at its first use.
    pub fn ledger<'c>(&self, ui: &Ui, context: &'c Context) -> Result<Ledger<'c>> {
        if !context.is_personal {
            return context.ledger();
        }
        if self.proposal.is_some() {
            return Err(misuse("a personal catalog has no proposals", "leave out --proposal or --personal"));
        }
        Ledger::open(context.personal_repo_to_decide(ui, self.dry_run)?)
    }

    pub fn decider<'l, 'r>(&self, ledger: &'l Ledger<'r>) -> Result<Decider<'l, 'r>> {
        Decider::new(ledger, self.proposal.clone(), self.dry_run)
    }

    pub fn signoff(&self, decider: &Decider, mode: ReviewMode) -> Signoff {
        Signoff {
            by: decider.identity.clone(),
            mode,
            reason: self.reason.clone(),
            co_authors: self.co_author.clone(),
        }
    }

    /// Decides on a candidate with no more input than its name.
    pub fn on_candidate(
        &self,
        ui: &Ui,
        context: &Context,
        choosing: &Choosing,
        build: impl Fn(&Snapshot, &Subject, &Signoff) -> Result<Option<Draft>>,
    ) -> Result<()> {
        let ledger = self.ledger(ui, context)?;
        let decider = self.decider(&ledger)?;
        let subject = choosing.subject(ui, context, &decider.catalog()?)?;
        self.decide(ui, &decider, Some(&subject.id), |catalog, signoff| build(catalog, &subject, signoff))
    }

    /// Decides on a pattern of the catalog with no more input than its name.
    pub fn on_pattern(
        &self,
        ui: &Ui,
        context: &Context,
        name: &str,
        build: impl Fn(&Snapshot, &PatternId, &Signoff) -> Result<Option<Draft>>,
    ) -> Result<()> {
        let ledger = self.ledger(ui, context)?;
        let decider = self.decider(&ledger)?;
        let id = require(context, &decider.catalog()?, name)?.id;
        self.decide(ui, &decider, Some(&id), |catalog, signoff| build(catalog, &id, signoff))
    }

    /// Makes one decision and reports it. `about` names the pattern, for when nothing changes.
    pub fn decide(
        &self,
        ui: &Ui,
        decider: &Decider,
        about: Option<&PatternId>,
        build: impl Fn(&Snapshot, &Signoff) -> Result<Option<Draft>>,
    ) -> Result<()> {
        let signoff = self.signoff(decider, ReviewMode::Command);
        let decided = decider.decide(|catalog| build(catalog, &signoff))?;
        let catalog = decider.catalog()?;
        let stored = || about.map(|id| catalog.pattern(id)).transpose().map(Option::flatten);
        let pattern = decided.as_ref().map_or_else(stored, |decided| Ok(decided.after.clone()))?;
        let missing = pattern
            .iter()
            .filter(|pattern| pattern.status == Status::Provisional)
            .flat_map(|pattern| catalog.policy().curate.gate.below_distribution(pattern));
        let missing: Vec<_> = missing.collect();
        let json = serde_json::json!({
            "changed": decided.is_some(),
            "dry_run": self.dry_run,
            "action": decided.as_ref().map(|decided| decided.action),
            "commit": decided.as_ref().and_then(|decided| decided.commit),
            "branch": decided.as_ref().map(|decided| &decided.branch),
            "pattern": pattern,
            "missing": missing.iter().map(|missing| &missing.needs).collect::<Vec<_>>(),
        });
        ui.report(&json, || match (&decided, &pattern) {
            (Some(decided), _) => ui.line(describe(ui, decided)),
            (None, Some(pattern)) => ui.line(format!(
                "Nothing to change: {} is {} at {}.",
                pattern.id, pattern.status, pattern.version
            )),
            (None, None) => ui.line("Nothing to change."),
        })?;
        if let Some(pattern) = pattern.as_ref().filter(|pattern| pattern.status == Status::Provisional) {
            ui.line(format!("No agent gets it yet: {}.", display::needs(&missing)))?;
            display::remedies(pattern, &missing).iter().for_each(|remedy| ui.hint(remedy));
        }
        if let Some(decided) = decided.filter(|decided| decided.commit.is_some()) {
            // Working this out reads every pattern, and a decision on one rule seldom touches others.
            let is_on_settings = matches!(decided.action, Action::Policy | Action::Signer);
            if is_on_settings || catalog.policy().review.endorsements > 0 {
                let when = if decided.branch == BRANCH { "" } else { "once this is merged, " };
                warn_of_consequences(ui, decided.parent, &catalog, when)?;
            }
            next_step(ui, decider.ledger, &catalog, &decided)?;
        }
        Ok(())
    }
}

/// The error for a name that the team's catalog lacks, if the personal one has it.
pub fn only_personal(context: &Context, name: &str) -> Option<anyhow::Error> {
    let repo = context.personal_repo().ok()?.filter(|_| !context.is_personal)?;
    let own = Ledger::find(repo).ok()??.readable().ok()?.0.find(name).ok()??;
    Some(fail(format!("{} is one of your personal rules", own.id), "add --personal"))
}

/// The pattern that a user names.
pub fn require(context: &Context, catalog: &Snapshot, name: &str) -> Result<Pattern> {
    catalog.require(name).map_err(|error| only_personal(context, name).unwrap_or(error))
}

/// One decision, as git reports a commit.
pub fn describe(ui: &Ui, decided: &Decided) -> String {
    let place = decided
        .commit
        .map_or("dry run".to_owned(), |commit| format!("{} {}", decided.branch, commit.short()));
    let is = if decided.commit.is_some() { "is" } else { "would be" };
    let status = decided
        .after
        .as_ref()
        .map(|pattern| format!("\n  {} {is} {}", pattern.id, display::status(ui, pattern.status)));
    format!(
        "{} {}: {}{}",
        ui.paint(Style::Dim, format!("[{place}]")),
        decided.action,
        decided.subject,
        status.unwrap_or_default()
    )
}

fn next_step(ui: &Ui, ledger: &Ledger, catalog: &Snapshot, decided: &Decided) -> Result<()> {
    let approved = |pattern: &Option<Pattern>| {
        pattern.as_ref().is_some_and(|pattern| pattern.status == Status::Approved)
    };
    let missing = decided.after.as_ref().map_or(Ok(0), |pattern| catalog.endorsements_awaited(pattern))?;
    let held = catalog.held_guards()?;
    let held =
        held.iter().find(|held| decided.after.as_ref().is_some_and(|after| after.id == held.decision.id));
    if let Some(held) = held {
        ui.warn(held.to_string());
    }
    if decided.branch != BRANCH {
        ui.hint(proposal_hint(&decided.branch));
    } else if held.is_some() {
        ui.hint("run `git smem sync` to share it");
    } else if let Some(pattern) = decided.after.as_ref().filter(|_| missing > 0) {
        ui.hint(format!(
            "agents get it after {}: ask a teammate to run `git smem endorse {}`",
            count(missing, "more endorsement"),
            pattern.id
        ));
    } else if approved(&decided.before) || approved(&decided.after) {
        render_hint(ui, ledger)?;
    }
    Ok(())
}

pub fn warn_of_consequences(ui: &Ui, before: Oid, after: &Snapshot, when: &str) -> Result<()> {
    if !after.policy().personal {
        let clauses =
            smem_deliver::consequences(&Snapshot::at(after.repo, before)?, after, |one| one.id.to_string())?;
        clauses.iter().for_each(|clause| ui.warn(format!("{when}{clause}")));
    }
    Ok(())
}

/// A block names its catalog commit, and `sync` may sign an unpublished one anew; so that comes first.
pub fn render_hint(ui: &Ui, ledger: &Ledger) -> Result<()> {
    if ui.is_personal {
        return personal_hint(ui, ledger);
    }
    let first = if ledger.has_unpublished()? { "`git smem sync`, then " } else { "" };
    ui.hint(format!("run {first}`git smem render` to update what agents read"));
    Ok(())
}

/// A personal rule needs no rendering.
pub fn personal_hint(ui: &Ui, ledger: &Ledger) -> Result<()> {
    let then = if ledger.has_unpublished()? {
        "; `git smem sync --personal` sends it to your other machines"
    } else {
        ""
    };
    ui.hint(format!("with the hooks of `git smem install`, this holds for guards at once, and for text from the next session{then}"));
    Ok(())
}

pub fn proposal_hint(branch: &str) -> String {
    format!(
        "run `git smem propose {} --push` to send it for review",
        shell_word(branch.trim_start_matches(PROPOSALS))
    )
}

/// A line for a commit in a list of them.
pub fn summary(entry: &LogEntry) -> String {
    format!(
        "{} {}{}",
        entry.commit.short(),
        entry.action.map(|action| format!("{action}: ")).unwrap_or_default(),
        entry.subject
    )
}

/// The candidate or pattern that a command is about.
#[derive(clap::Args)]
pub struct Choosing {
    /// A candidate's key or a pattern's id, or a unique start of one
    key: String,
    /// Take the candidate from this JSON file instead of your sessions; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["home", "export", "all_projects", "since", "no_rules"])]
    from: Option<PathBuf>,
    #[command(flatten)]
    pub finding: Finding,
}

impl Choosing {
    pub fn subject(&self, ui: &Ui, context: &Context, catalog: &Snapshot) -> Result<Subject> {
        // An id names the pattern, and with it whichever candidate now has its evidence.
        let named = if self.key.starts_with("sp-") || self.key.starts_with("manual:") {
            catalog.find(&self.key)?
        } else {
            None
        };
        // Detection needs every pattern's matcher, but one candidate from a file needs few.
        let needs_all = self.from.is_none() || named.is_some();
        let index = PatternIndex::new(if needs_all { catalog.patterns()? } else { Vec::new() });
        let near = std::cell::Cell::new(None);
        let pick = |candidates: &[Candidate]| match &named {
            Some(pattern) => Ok(candidates
                .iter()
                .find(|candidate| index.owner(candidate).is_some_and(|owner| owner.id == pattern.id))
                .cloned()),
            None => by_key(candidates, &self.key).inspect(|found| {
                if found.is_none() {
                    let keys = candidates.iter().map(|candidate| candidate.key.as_str());
                    near.set(near.take().or_else(|| nearest(keys, &self.key)));
                }
            }),
        };
        let candidate = match &self.from {
            Some(file) => pick(&read_candidates(file)?)?,
            None => match self.finding.search(ui, context, Some(catalog), &index.patterns, pick)? {
                None => {
                    let notebook = context.workspace(None).and_then(|workspace| workspace.notebook());
                    pick(&notebook.map_or(Ok(Vec::new()), |notebook| suggestions::guards(&notebook.folder))?)?
                }
                found => found,
            },
        };
        if let Some(candidate) = candidate {
            let index = if needs_all {
                index
            } else {
                PatternIndex::new(Outline::of(catalog)?.claiming(&candidate)?)
            };
            return Ok(Subject::of(&index, &candidate));
        }
        let (place, hint) = match &self.from {
            Some(file) => (format!(" in {}", file.display()), "check the `key` fields of that file"),
            None => (String::new(), "give a KEY from the last column of `git smem detect`"),
        };
        let of_all = context.progress_of_all(Default::default())?.claims;
        if !context.is_personal && of_all.iter().any(|claim| may_mean(&claim.key(), &self.key)) {
            return Err(fail(
                format!(
                    "{} was learned from all your projects, whose words stay out of a team's catalog",
                    self.key
                ),
                "add --personal; `git smem offer` then takes the rule to the team without them",
            ));
        }
        let hint = near.take().map_or(hint.to_owned(), |near| format!("did you mean {near}?"));
        let pattern = named.map_or_else(|| catalog.find(&self.key), |pattern| Ok(Some(pattern)))?;
        if let Some(pattern) = pattern {
            return Ok(Subject { id: pattern.id, candidate: None });
        }
        let included = catalog.find_included(&self.key)?;
        Ok(Subject::included(
            &included
                .ok_or_else(|| fail(format!("no candidate matches {:?}{place}", self.key), hint))?
                .pattern,
        ))
    }
}
