//! Making a history that fails to verify usable again: an admin accepts or drops what is not proven.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use smem_base::error::{fail, misuse};
use smem_base::short_names::by_name;
use smem_git::{Change, Oid};

use super::combine::combine;
use super::replay::Choices;
use super::salvage::{Allowance, Salvage};
use crate::history::descends_from;
use crate::log::LogEntry;
use crate::verify::{Pins, Report, Rule, Unproven, assess, verify};
use crate::{BRANCH, Draft, Fate, Ledger, PatternId, Role, Snapshot, Stamp, local_ref};

#[derive(Debug, Default)]
pub struct RepairOptions {
    /// The end of the verified line to continue, where the history leaves that open.
    pub base: Option<Oid>,
    /// Commits and patterns to keep, by the start of their ids, or `all`.
    pub accept: Vec<String>,
    /// Those to leave out.
    pub drop: Vec<String>,
    pub choices: Choices,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct Repair {
    /// `None` in a dry run.
    pub commit: Option<Oid>,
    pub last_verified: Oid,
    /// The tip that fails.
    pub tip: Oid,
    pub accepted: Vec<SetAside>,
    pub dropped: Vec<SetAside>,
    /// What the accepted commits changed, and the repair keeps.
    pub kept: Vec<String>,
    /// What the repair puts back as it was.
    pub restored: Vec<String>,
    /// Whether a clone that has not seen `last_verified` must be told of the repair by its id.
    pub contested: bool,
}

/// A commit that a repair names.
#[derive(Debug, Serialize)]
pub struct SetAside {
    #[serde(flatten)]
    pub entry: LogEntry,
    /// Why it is not proven.
    pub why: String,
    /// The patterns that it changes.
    pub patterns: Vec<PatternId>,
}

/// An unproven commit with the changes that it makes itself.
type WithChanges = (Unproven, Vec<Change>);

/// What the admin asked for by name. A pattern's name counts before a commit's, and that before `all`.
#[derive(Default)]
struct Wishes(BTreeMap<String, Fate>);

impl Wishes {
    fn resolve(options: &RepairOptions, commits: &[WithChanges]) -> Result<Self> {
        let ids = commits.iter().map(|(unproven, _)| unproven.commit.id.to_string());
        let patterns = commits.iter().flat_map(|(_, changes)| patterns(changes)).map(|id| id.to_string());
        let mut names: Vec<_> = ids.chain(patterns).chain(["all".to_owned()]).collect();
        names.sort();
        names.dedup();
        let mut wishes = Self::default();
        for (list, fate) in [(&options.accept, Fate::Accepted), (&options.drop, Fate::Dropped)] {
            for wanted in list {
                let found = by_name(&names, wanted, "id", |name| vec![name.clone()])?;
                let Some(found) = found else {
                    let cause = format!("{wanted:?} is no unproven commit or pattern");
                    return Err(fail(cause, "run `git smem repair --dry-run` to list them"));
                };
                let earlier = wishes.0.insert(names[found].clone(), fate);
                if earlier.is_some_and(|earlier| earlier != fate) {
                    let cause = format!("{wanted} is both accepted and dropped");
                    return Err(misuse(cause, "name it only once"));
                }
            }
        }
        Ok(wishes)
    }

    fn about(&self, commit: Oid, change: Option<&Change>) -> Option<Fate> {
        let pattern = change.and_then(|change| PatternId::at(&change.path)).map(|id| id.to_string());
        pattern.into_iter().chain([commit.to_string()]).find_map(|name| self.0.get(&name)).copied()
    }
}

fn patterns(changes: &[Change]) -> Vec<PatternId> {
    changes.iter().filter_map(|change| PatternId::at(&change.path)).collect()
}

/// The report on the tip to repair: the remote's, or else the local one. `None` if neither needs it.
fn broken_tip(ledger: &Ledger, tips: [Option<Oid>; 2]) -> Result<Option<Report>> {
    let reports = tips.into_iter().flatten().map(|tip| ledger.report(tip, None));
    let (sound, broken): (Vec<_>, Vec<_>) =
        reports.collect::<Result<Vec<_>>>()?.into_iter().partition(|report| report.problems.is_empty());
    let is_mended =
        |tip| sound.iter().any(|report| descends_from(ledger.repo, report.tip, tip).unwrap_or(false));
    let Some(report) = broken.into_iter().find(|report| !is_mended(report.tip)) else { return Ok(None) };
    // What this release cannot read, it cannot judge; and a repair needs a verified line to continue.
    let hopeless = report.problems.iter().find(|problem| problem.rule == Rule::Upgrade);
    let hopeless = hopeless.or(report.problems.first().filter(|_| report.lines.is_empty())).cloned();
    match hopeless.or(ledger.rollback(report.tip)?) {
        Some(problem) => Err(problem.error("no repair can accept this history; it")),
        None => Ok(Some(report)),
    }
}

/// Sets aside the commits that fail to verify, here or on the remote. `None` if there are none.
pub fn repair(ledger: &Ledger, stamp: &Stamp, options: &RepairOptions) -> Result<Option<Repair>> {
    let repo = ledger.repo;
    ledger.exclusively(|| {
        let fetched = ledger.fetch(BRANCH)?;
        let local = repo.find_ref(&local_ref(BRANCH))?;
        let Some(Report { tip, .. }) = broken_tip(ledger, [fetched, local])? else { return Ok(None) };
        let (mut done, draft) = plan(ledger, tip, stamp, options)?;
        if !options.dry_run {
            let base = repo.commit(done.last_verified)?;
            let commit = draft.write_over(repo, &crate::require_signer(repo)?, Some(tip), Some(base.tree))?;
            let trusting = Pins { known: Some(base.id), ..ledger.pins() };
            done.contested = verify(repo, commit, trusting)?.pin == commit;
            // The admin's word settles which of the published lines is the team's.
            if done.contested && fetched.is_none_or(|shared| shared == tip) {
                ledger.remember(|state| state.published = Some(base.id))?;
            }
            crate::check_own(ledger, commit)?;
            let combined = combine(ledger, local.unwrap_or(commit), commit, &[], &options.choices)?;
            ledger.advance(BRANCH, local, combined.tip, "repair")?;
            done.commit = Some(commit);
        }
        Ok(Some(done))
    })
}

fn plan(ledger: &Ledger, tip: Oid, stamp: &Stamp, options: &RepairOptions) -> Result<(Repair, Draft)> {
    let repo = ledger.repo;
    let me = repo.identity()?;
    let damage = assess(repo, tip, ledger.pins(), options.base)?;
    let base = Snapshot::at(repo, damage.base)?;
    crate::require_role(&base.trust, &me, Role::Admin)?;
    let mut allowance = Allowance::new();
    let with_changes = |unproven| allowance.own_changes(repo, &unproven).map(|changes| (unproven, changes));
    let commits: Vec<WithChanges> = damage.commits.into_iter().map(with_changes).collect::<Result<_>>()?;
    let wishes = Wishes::resolve(options, &commits)?;
    // Whoever pushed with a removed key may have pushed without one too.
    let is_hostile = commits.iter().any(|(unproven, _)| unproven.is_suspect);

    let mut salvage = Salvage::new(&base, tip, &me)?;
    let mut fates = Vec::new();
    for (unproven, changes) in &commits {
        let is_doubted = unproven.is_suspect || is_hostile && !unproven.is_sound;
        let usual = if is_doubted { Fate::Dropped } else { Fate::Accepted };
        // A signed line that only lacks a proper merge is dropped by name alone.
        let by_all = wishes.0.get("all").copied().filter(|_| is_doubted || !unproven.is_sound);
        let wish = |change| wishes.about(unproven.commit.id, change);
        let is_accepted = |change| wish(change).or(by_all).unwrap_or(usual) == Fate::Accepted;
        let mut has_accepted = changes.is_empty() && is_accepted(None);
        for change in changes.iter().filter(|change| is_accepted(Some(change))) {
            has_accepted = true;
            salvage.offer(unproven, change, wish(Some(change)).is_some())?;
        }
        let is_plain = unproven.is_sound && !unproven.is_suspect && !unproven.is_administrative;
        let stays_proven = is_plain && has_accepted && changes.iter().all(|change| is_accepted(Some(change)));
        fates.push((if has_accepted { Fate::Accepted } else { Fate::Dropped }, stays_proven));
    }
    // The other lines stay proven only if the repair takes all of them as they are.
    let names_all = commits.iter().zip(&fates).any(|((unproven, _), (_, stays))| unproven.is_sound && !stays);
    let is_named = |unproven: &Unproven| names_all || !unproven.is_sound;
    let settled = damage.settled.iter().filter(|(unproven, _)| is_named(unproven));
    let mut named: BTreeMap<_, _> = settled.map(|(unproven, fate)| (unproven.commit.id, *fate)).collect();
    let mut listed = Vec::new();
    for ((unproven, changes), (fate, _)) in commits.into_iter().zip(fates).filter(|((it, _), _)| is_named(it))
    {
        named.insert(unproven.commit.id, fate);
        let entry =
            LogEntry { proven: false, dropped: fate == Fate::Dropped, ..LogEntry::of(&unproven.commit) };
        listed.push(SetAside { entry, why: unproven.why, patterns: patterns(&changes) });
    }
    let (dropped, accepted) = listed.into_iter().partition(|listed| listed.entry.dropped);
    let (files, restored) = salvage.finish()?;
    let kept = files.iter().map(|(path, _)| path.clone()).collect();
    let last_verified = base.commit;
    let repair =
        Repair { commit: None, last_verified, tip, accepted, dropped, kept, restored, contested: false };
    Ok((repair, Draft::repair(last_verified, &named, files, stamp)))
}
