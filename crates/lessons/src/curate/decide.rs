//! What each decision writes. Every function drafts against the catalog that it is given, and
//! answers `None` where nothing would change.

use std::collections::HashSet;

use anyhow::Result;
use smem_base::error::fail;
use smem_base::redact::for_sharing;
use smem_base::text::{clip, count, one_line, slug};
use smem_git::Identity;
use smem_guard::Guard;
use smem_ledger::{
    Action, Bump, Draft, Gate, MANUAL, Pattern, PatternId, Resolution, ReviewMode, Snapshot, Stamp, Status,
};

use super::index::{PatternIndex, evidence_of, has_grown};
use super::old_secrets::without_old_secrets;
use super::suggestions::SUGGESTED;
use crate::detect::{Candidate, Fix};

/// The agents that get a rendering hint for the reviewer to refine, besides those in the evidence.
const USUAL_FLAVORS: [&str; 4] = ["claude", "codex", "gemini", "grok"];

/// Who decides, how, and why.
#[derive(Clone, Debug)]
pub struct Signoff {
    pub by: Identity,
    pub mode: ReviewMode,
    pub reason: Option<String>,
    pub co_authors: Vec<String>,
}

impl Signoff {
    /// `otherwise` is the rationale when the signer gave none.
    pub fn stamp(&self, otherwise: &str) -> Stamp {
        let reason = self.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
        Stamp { co_authors: self.co_authors.clone(), ..Stamp::new(self.mode, reason.unwrap_or(otherwise)) }
    }

    /// A stamp that also credits the agents whose sessions supplied the evidence, and the one that read it.
    fn crediting(&self, catalog: &Snapshot, pattern: &Pattern, action: Action, otherwise: &str) -> Stamp {
        let mut stamp = self.stamp(otherwise);
        let reader = pattern.evidence().0.get("fix").and_then(|fix| fix["read_by"].as_str());
        if let Some(reader) = reader.filter(|_| action == Action::Promote) {
            stamp.rationale += &format!(" (read by {reader})");
        }
        let agents = pattern
            .evidence()
            .flavors()
            .into_iter()
            .chain(reader)
            .filter_map(|flavor| catalog.policy().co_authors.get(flavor));
        let mut seen = HashSet::new();
        stamp.co_authors = agents
            .cloned()
            .chain(stamp.co_authors)
            .filter(|author| !author.is_empty() && seen.insert(author.clone()))
            .collect();
        stamp
    }

    fn draft(
        &self,
        catalog: &Snapshot,
        action: Action,
        pattern: Pattern,
        at_least: Bump,
        otherwise: &str,
    ) -> Result<Option<Draft>> {
        let pattern = without_old_secrets(catalog.pattern(&pattern.id)?.as_ref(), pattern)?;
        let stamp = self.crediting(catalog, &pattern, action, otherwise);
        Draft::decision(catalog, action, pattern, at_least, &stamp, &self.by).map(Some)
    }
}

/// What is decided on: a candidate, a pattern that the catalog has, or both.
#[derive(Clone, Debug)]
pub struct Subject {
    pub id: PatternId,
    pub candidate: Option<Candidate>,
}

impl Subject {
    pub fn of(index: &PatternIndex, candidate: &Candidate) -> Self {
        let id = index
            .owner(candidate)
            .map_or_else(|| PatternId::of(&source_key(candidate)), |pattern| pattern.id.clone());
        Self { id, candidate: Some(candidate.clone()) }
    }

    /// A rule of an included catalog, as a candidate for a decision of this catalog's own.
    pub fn included(pattern: &Pattern) -> Self {
        let summaries: Vec<_> = pattern.resolutions.iter().map(|resolution| &*resolution.summary).collect();
        let candidate = Candidate {
            key: pattern.provenance.source_key.clone(),
            title: pattern.name.clone(),
            fix: Some(Fix { summary: summaries.join(" "), ..Fix::default() }),
            matcher: pattern.matcher.clone(),
            ..Candidate::default()
        };
        Self { id: pattern.id.clone(), candidate: Some(candidate) }
    }

    /// The pattern as a decision would find it: the catalog's own with the better of the two
    /// evidences, or else a new one in the candidate's words.
    pub fn pattern(&self, old: Option<&Pattern>, gate: &Gate) -> Result<Pattern> {
        let missing = || {
            fail(
                format!("{} is not in the catalog", self.id),
                "run `git smem list` to see the known patterns",
            )
        };
        let Some(candidate) = &self.candidate else { return old.cloned().ok_or_else(missing) };
        let fresh = from_candidate(candidate);
        let Some(old) = old else { return Ok(fresh) };
        let mut pattern = old.clone();
        // Nobody has worked on the words of a rejection, so the detector's newer ones are better.
        if old.version.major == 0 && old.status == Status::Rejected && !fresh.resolutions.is_empty() {
            (pattern.name, pattern.problem, pattern.resolutions) =
                (fresh.name, fresh.problem, fresh.resolutions);
        } else if pattern.resolutions.is_empty() {
            pattern.resolutions = fresh.resolutions;
        }
        let with_new = Pattern {
            provenance: smem_ledger::Provenance {
                evidence: fresh.provenance.evidence,
                ..pattern.provenance.clone()
            },
            ..pattern.clone()
        };
        let rank = |pattern: &Pattern| {
            (
                gate.status(pattern) == Status::Approved,
                pattern.evidence().frequency(),
                pattern.evidence().sessions(),
            )
        };
        Ok(if rank(&with_new) > rank(&pattern) { with_new } else { pattern })
    }

    /// The guard that its candidate offers, unless the pattern has one already. One that withholds its fix only
    /// stands in until a person has read that.
    pub fn offered_guard(&self, pattern: &Pattern) -> Option<&Guard> {
        let candidate = self
            .candidate
            .as_ref()
            .filter(|_| !pattern.has_guard() || pattern.guard().is_some_and(|own| own.withholds_fix))?;
        candidate.guard.as_ref().filter(|guard| guard.backtest.is_some())
    }

    fn in_catalog(&self, catalog: &Snapshot) -> Result<(Option<Pattern>, Pattern)> {
        let old = catalog.pattern(&self.id)?;
        let pattern = self.pattern(old.as_ref(), &catalog.policy().curate.gate)?;
        Ok((old, pattern))
    }
}

/// A suggested guard is a person's rule and has no evidence, so whoever adopts it signs it as their own words.
fn source_key(candidate: &Candidate) -> String {
    let own = candidate
        .key
        .strip_prefix(SUGGESTED)
        .filter(|_| candidate.guard.is_some() && candidate.frequency == 0);
    own.map_or_else(|| candidate.key.clone(), |slug| format!("{MANUAL}{slug}"))
}

fn from_candidate(candidate: &Candidate) -> Pattern {
    let title = for_sharing(&candidate.title);
    let name =
        Some(one_line(&title)).filter(|name| !name.is_empty()).unwrap_or_else(|| candidate.key.clone());
    let mut pattern = Pattern::blank(&source_key(candidate), &clip(&name, 160));
    (pattern.polarity, pattern.problem) = (candidate.polarity, clip(title.trim(), 4000).into_owned());
    pattern
        .resolutions
        .extend(candidate.fix.as_ref().map(|fix| Resolution::new(&clip(&for_sharing(&fix.summary), 4000))));
    pattern.provenance.evidence = evidence_of(candidate);
    pattern.matcher = candidate.matcher.clone();
    // An expression cannot be redacted and still match, so one that would need it is left out.
    pattern.matcher.cause.retain(|source| for_sharing(source) == *source);
    pattern
}

pub fn with_default_hints(mut pattern: Pattern) -> Pattern {
    let seen: Vec<_> = pattern.evidence().flavors().into_iter().map(str::to_owned).collect();
    for flavor in USUAL_FLAVORS.map(str::to_owned).into_iter().chain(seen) {
        pattern.rendering_hints.entry(flavor).or_default();
    }
    pattern
}

fn seen(pattern: &Pattern) -> String {
    match pattern.evidence() {
        evidence if evidence.frequency() == 0 => "no evidence was given".to_owned(),
        evidence => format!(
            "seen {} in {}",
            count(evidence.frequency(), "time"),
            count(evidence.sessions(), "session")
        ),
    }
}

/// Whether promoting `new` over `old` is worth a commit. Evidence that only ticks upward is not.
pub(super) fn is_news(old: &Pattern, new: &Pattern, gate: &Gate) -> bool {
    let but_for_evidence = Pattern { provenance: old.provenance.clone(), ..new.clone() };
    !old.status.is_promoted()
        || but_for_evidence != *old
        || old.status == Status::Provisional && gate.status(new) == Status::Approved
        || has_grown(old.evidence(), new.evidence())
}

/// Promotes a subject, after `amend` has had its say on the wording.
pub fn promote(
    catalog: &Snapshot,
    subject: &Subject,
    amend: impl Fn(&mut Pattern),
    signoff: &Signoff,
) -> Result<Option<Draft>> {
    let (old, mut pattern) = subject.in_catalog(catalog)?;
    if !old.as_ref().is_some_and(|old| old.status.is_promoted()) {
        pattern = with_default_hints(pattern);
    }
    amend(&mut pattern);
    if old.is_some_and(|old| !is_news(&old, &pattern, &catalog.policy().curate.gate)) {
        return Ok(None);
    }
    let rationale = seen(&pattern);
    signoff.draft(catalog, Action::Promote, pattern, Bump::Patch, &rationale)
}

pub fn reject(catalog: &Snapshot, subject: &Subject, signoff: &Signoff) -> Result<Option<Draft>> {
    let (old, mut pattern) = subject.in_catalog(catalog)?;
    if let Some(old) = old {
        if old.status == Status::Rejected && !has_grown(old.evidence(), pattern.evidence()) {
            return Ok(None);
        }
        pattern = Pattern { provenance: pattern.provenance, ..old };
    }
    signoff.draft(catalog, Action::Reject, pattern, Bump::Patch, "not worth a rule")
}

pub fn discuss(catalog: &Snapshot, subject: &Subject, signoff: &Signoff) -> Result<Option<Draft>> {
    let (_, pattern) = subject.in_catalog(catalog)?;
    let stamp = signoff.crediting(catalog, &pattern, Action::Discuss, "needs discussion");
    Draft::comment(catalog, pattern, true, &stamp, &signoff.by).map(Some)
}

fn stored(catalog: &Snapshot, id: &PatternId) -> Result<Pattern> {
    Subject { id: id.clone(), candidate: None }.in_catalog(catalog).map(|(_, pattern)| pattern)
}

pub fn retire(catalog: &Snapshot, id: &PatternId, signoff: &Signoff) -> Result<Option<Draft>> {
    match stored(catalog, id)? {
        pattern if pattern.status == Status::Retired => Ok(None),
        pattern => signoff.draft(catalog, Action::Retire, pattern, Bump::Patch, "no longer needed"),
    }
}

/// Raises a pattern's version by `step` without changing its content.
pub fn bump(catalog: &Snapshot, id: &PatternId, step: Bump, signoff: &Signoff) -> Result<Option<Draft>> {
    let pattern = stored(catalog, id)?;
    if !pattern.status.is_promoted() {
        return Err(fail(
            format!("cannot bump {id}: it is {}", pattern.status),
            format!("run `git smem promote {id}` first"),
        ));
    }
    signoff.draft(catalog, Action::Bump, pattern, step, &format!("{step} version raised by hand"))
}

/// Changes a pattern's content; the change picks the version step.
pub fn edit(
    catalog: &Snapshot,
    id: &PatternId,
    amend: impl Fn(&mut Pattern) -> Result<()>,
    signoff: &Signoff,
) -> Result<Option<Draft>> {
    let old = stored(catalog, id)?;
    let mut new = old.clone();
    amend(&mut new)?;
    if new == old {
        return Ok(None);
    }
    let changes = smem_ledger::diff::patterns(Some(&old), Some(&new))
        .map(|difference| difference.fields)
        .unwrap_or_default();
    let mut fields: Vec<_> =
        changes.iter().filter_map(|change| change.field.split(['.', '[']).next()).collect();
    fields.dedup();
    signoff.draft(catalog, Action::Bump, new, Bump::Patch, &format!("edited {}", fields.join(", ")))
}

/// Makes a candidate an alias of a pattern that says the same, so that it is not offered again.
pub fn fold(catalog: &Snapshot, key: &str, into: &PatternId, signoff: &Signoff) -> Result<Option<Draft>> {
    let mut pattern = stored(catalog, into)?;
    if pattern.keys().any(|known| known == key) {
        return Ok(None);
    }
    if let Some(own) = catalog.pattern(&PatternId::of(key))?.filter(|own| own.status.is_promoted()) {
        return Err(fail(
            format!("{key} is a pattern of its own"),
            format!("run `git smem retire {}` first", own.id),
        ));
    }
    pattern.provenance.aliases.push(key.to_owned());
    pattern.provenance.aliases.sort();
    signoff.draft(catalog, Action::Bump, pattern, Bump::Patch, &format!("folded in {key}"))
}

/// A pattern for a signer to fill in.
pub fn manual(name: &str) -> Pattern {
    let name = one_line(name);
    let slug = Some(slug(&name, 48))
        .filter(|slug| !slug.is_empty())
        .unwrap_or_else(|| smem_base::text::sha256_hex(&name)[..8].to_owned());
    with_default_hints(Pattern::blank(&format!("{MANUAL}{slug}"), &name))
}

/// A personal rule as its owner would write it for a team. Its evidence and the names of repositories stay behind, since
/// they are of other projects.
pub fn offered(own: &Pattern) -> Pattern {
    let mut pattern = manual(&own.name);
    pattern.polarity = own.polarity;
    pattern.problem = own.problem.clone();
    pattern.resolutions = own.resolutions.clone();
    pattern.scope = smem_ledger::Scope { repos: Vec::new(), ..own.scope.clone() };
    pattern.matcher = own.matcher.clone();
    pattern.rendering_hints.extend(own.rendering_hints.clone());
    // So that the candidate behind it is not offered to the team again.
    let learned = own.keys().filter(|key| !key.starts_with(MANUAL));
    pattern.provenance.aliases = learned.map(str::to_owned).collect();
    pattern
}

/// Promotes a pattern that a signer wrote.
pub fn add(catalog: &Snapshot, pattern: Pattern, signoff: &Signoff) -> Result<Option<Draft>> {
    match catalog.pattern(&pattern.id)? {
        Some(old) if old.status.is_promoted() => {
            let content = |pattern: &Pattern| {
                (
                    pattern.name.clone(),
                    pattern.problem.clone(),
                    pattern.resolutions.clone(),
                    pattern.scope.clone(),
                    pattern.matcher.clone(),
                    pattern.guard().map(Guard::untested),
                )
            };
            let exists = || {
                fail(
                    format!("the catalog already has {}", old.id),
                    format!("change it with `git smem edit {}`, or choose another name", old.id),
                )
            };
            if content(&old) == content(&pattern) { Ok(None) } else { Err(exists()) }
        }
        _ => signoff.draft(catalog, Action::Promote, pattern, Bump::Patch, "written by hand"),
    }
}
