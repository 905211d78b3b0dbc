//! Making our own unpublished decisions again on a new tip, each signed anew. A decision that
//! meets another on the same pattern is never blended with it: one of the two is taken whole.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use serde::Serialize;
use smem_base::error::fail;
use smem_base::short_names::may_mean;
use smem_git::{Commit, Oid, Repo, Signer};

use super::combine::new_bytes;
use crate::{
    Action, Bump, Draft, Holder, Message, Note, Pattern, PatternId, Role, Snapshot, Stamp, Status, Trust,
    leaves, trailer, with_setting,
};

/// Which side wins, by a short form of a pattern's id or key, or by `policy`. An empty list means all.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub ours: Option<Vec<String>>,
    pub theirs: Option<Vec<String>>,
}

impl Choices {
    /// Whether ours wins for the thing with these names, if anything was chosen.
    fn keeps_ours(&self, names: &[&str]) -> Option<bool> {
        let names_it = |list: &Option<Vec<String>>| {
            list.iter().flatten().any(|given| names.iter().any(|name| may_mean(name, given)))
        };
        let takes_all = |list: &Option<Vec<String>>| list.as_ref().is_some_and(Vec::is_empty);
        if names_it(&self.ours) || names_it(&self.theirs) {
            return Some(names_it(&self.ours));
        }
        if takes_all(&self.ours) || takes_all(&self.theirs) {
            return Some(takes_all(&self.ours));
        }
        None
    }
}

/// Two decisions on one thing.
#[derive(Debug, Serialize)]
pub struct Conflict {
    /// A pattern's id, or `policy`.
    pub id: String,
    pub ours: String,
    pub theirs: String,
    /// From theirs to ours, as are the fields.
    pub guard_change: Option<crate::GuardChange>,
    pub fields: Vec<crate::diff::FieldChange>,
}

impl Conflict {
    pub(super) fn on_policy(ours: String, theirs: String) -> Self {
        Self { id: "policy".to_owned(), ours, theirs, guard_change: None, fields: Vec::new() }
    }

    pub(super) fn between(ours: &Pattern, theirs: &Pattern) -> Self {
        let describe = |Pattern { decision, status, version, .. }: &Pattern| {
            format!("{} by {} ({status} {version}): {}", decision.action, decision.by, decision.rationale)
        };
        let difference = crate::diff::patterns(Some(theirs), Some(ours));
        let mut fields = difference.as_ref().map(|difference| difference.other_fields()).unwrap_or_default();
        let guard_change = difference.and_then(|difference| difference.guard_change);
        let hidden = ["decision.", "provenance.evidence.", "distribution_ready", "rendering_hints."];
        fields.retain(|change| !hidden.iter().any(|start| change.field.starts_with(start)));
        Self { id: ours.id.to_string(), ours: describe(ours), theirs: describe(theirs), guard_change, fields }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("both sides decided on {}", self.ids().join(", "))]
pub struct Conflicts(pub Vec<Conflict>);

impl Conflicts {
    fn ids(&self) -> Vec<&str> {
        self.0.iter().map(|conflict| conflict.id.as_str()).collect()
    }
}

#[derive(Debug)]
pub(super) struct Replayed {
    pub tip: Oid,
    pub count: usize,
    /// Each decision that was left behind, and why.
    pub dropped: Vec<String>,
}

impl Replayed {
    pub(crate) fn nothing(tip: Oid) -> Self {
        Self { tip, count: 0, dropped: Vec::new() }
    }
}

enum Step {
    Write(Box<Draft>),
    Drop(&'static str),
    /// The new tip has its effect already.
    Done,
}

struct Replay<'a> {
    repo: &'a Repo,
    signer: &'a Signer,
    choices: &'a Choices,
    /// For each pattern met so far, whether our line of decisions on it goes on.
    kept: HashMap<PatternId, bool>,
}

/// Replays `commits`, oldest first, onto `onto`, leaving out decisions whose ids are `known` there.
/// No ref moves.
pub(super) fn replay(
    repo: &Repo,
    commits: &[&Commit],
    onto: Oid,
    known: &HashSet<String>,
    choices: &Choices,
) -> Result<Replayed> {
    let mut done = Replayed::nothing(onto);
    let is_new = |message: &Message| {
        message.get(trailer::DECISION_ID).is_some_and(|id| !known.contains(id))
            && !matches!(message.action, Action::Init | Action::Repair)
    };
    let parsed = commits
        .iter()
        .filter(|commit| commit.parents.len() == 1)
        .filter_map(|commit| Some((*commit, Message::parse(&commit.message).ok()?)));
    let decisions: Vec<_> = parsed.filter(|(_, message)| is_new(message)).collect();
    if decisions.is_empty() {
        return Ok(done);
    }
    let signer = crate::require_signer(repo)?;
    let mut replay = Replay { repo, signer: &signer, choices, kept: HashMap::new() };
    let start = Snapshot::at(repo, onto)?;
    // A person may have another address on another machine.
    let is_own = |commit: &Commit| {
        start.policy().personal || commit.committer.email.eq_ignore_ascii_case(&signer.identity.email)
    };
    // Every conflict is found before the first signature, which may need a touch or a passphrase.
    replay.choose(decisions.iter().filter(|(commit, _)| is_own(commit)), &start)?;
    for (commit, message) in &decisions {
        let base = Snapshot::at(repo, done.tip)?;
        let stamp = message
            .stamp()
            .map_err(|cause| anyhow::anyhow!("the message of commit {} {cause}", commit.id))?;
        let step = match message.get(trailer::PATTERN_ID) {
            _ if !is_own(commit) => Step::Drop("only its own signer can make it again"),
            Some(id) => {
                let id = PatternId::try_from(id.to_owned()).map_err(anyhow::Error::msg)?;
                replay.on_pattern(&base, commit, message, &id, stamp)?
            }
            None => replay.on_trust(&base, commit, message, &stamp)?,
        };
        match step {
            Step::Write(draft) => {
                crate::require_role(&base.trust, &signer.identity, Role::Reviewer).map_err(|error| {
                    let command = format!("git branch --force {} {}", crate::BRANCH, onto.short());
                    let hint = format!("have an admin add you, or drop them with `{command}`");
                    fail(format!("your decisions cannot be made again: {error}"), hint)
                })?;
                done.tip = draft.write(repo, &signer, Some(done.tip))?;
                done.count += 1;
            }
            Step::Drop(why) => done.dropped.push(format!("{}: {} ({why})", message.action, message.subject)),
            Step::Done => {}
        }
    }
    Ok(done)
}

impl Replay<'_> {
    fn before(&self, commit: &Commit, id: &PatternId) -> Result<Option<Pattern>> {
        crate::pattern_in(self.repo, self.repo.commit(commit.parents[0])?.tree, id)
    }

    /// Settles, for each pattern that both sides changed, whose decisions stand.
    fn choose<'c>(
        &mut self,
        decisions: impl Iterator<Item = &'c (&'c Commit, Message)>,
        onto: &Snapshot,
    ) -> Result<()> {
        // What each pattern was before our first decision on it, and is after our last.
        let mut spans = BTreeMap::<PatternId, (Option<Pattern>, Option<Pattern>)>::new();
        for (commit, message) in decisions {
            let id = message.get(trailer::PATTERN_ID).and_then(|id| PatternId::try_from(id.to_owned()).ok());
            let Some(id) = id else { continue };
            let before = self.before(commit, &id)?;
            let after = crate::pattern_in(self.repo, commit.tree, &id)?;
            let (_, last) = spans.entry(id).or_insert((before, None));
            if !matches!(message.action, Action::Discuss | Action::Endorse) {
                *last = after;
            }
        }
        let mut conflicts = Vec::new();
        for (id, (before, ours)) in spans {
            let (Some(ours), Some(theirs)) = (ours, onto.pattern(&id)?) else { continue };
            let same_decision =
                before.as_ref().is_some_and(|before| before.decision.id == theirs.decision.id);
            // Opening a discussion decides nothing.
            let is_only_opened =
                theirs.decision.action == Action::Discuss && theirs.version == semver::Version::new(0, 1, 0);
            if same_decision || is_only_opened {
                continue;
            }
            match self.choices.keeps_ours(&[id.as_str(), &ours.provenance.source_key]) {
                Some(keep) => drop(self.kept.insert(id, keep)),
                None => conflicts.push(Conflict::between(&ours, &theirs)),
            }
        }
        if conflicts.is_empty() { Ok(()) } else { Err(Conflicts(conflicts).into()) }
    }

    fn on_pattern(
        &self,
        base: &Snapshot,
        commit: &Commit,
        message: &Message,
        id: &PatternId,
        mut stamp: Stamp,
    ) -> Result<Step> {
        let by = &self.signer.identity;
        let current = base.pattern(id)?;
        let Some(pattern) = crate::pattern_in(self.repo, commit.tree, id)? else { return Ok(Step::Done) };
        // The trailer holds the rationale on one line; the files hold it as it was typed.
        let note = self.repo.file(commit.tree, &format!("reviews/{id}/{}.json", stamp.id))?;
        let note = note.and_then(|bytes| Note::parse(&bytes).ok());
        stamp.rationale = note.as_ref().map_or(&pattern.decision.rationale, |note| &note.text).clone();
        let status = current.as_ref().map(|current| current.status);
        let is_current =
            |note: Note| base.content_digest(id).is_ok_and(|digest| digest == note.content_digest);
        let action = match message.action {
            Action::Discuss => {
                // A comment reopens only the rejection that its writer saw.
                let saw = self.before(commit, id)?.map(|before| before.decision.id);
                let reopens =
                    current.as_ref().is_none_or(|current| Some(&current.decision.id) == saw.as_ref());
                return Ok(Step::Write(Draft::comment(base, pattern, reopens, &stamp, by)?.into()));
            }
            Action::Endorse if note.is_some_and(is_current) => {
                return Ok(Step::Write(Draft::endorsement(base, pattern, &stamp, by)?.into()));
            }
            Action::Endorse => return Ok(Step::Drop("the pattern has changed since")),
            _ if self.kept.get(id) == Some(&false) => return Ok(Step::Drop("theirs was chosen")),
            Action::Retire if !status.is_some_and(Status::is_promoted) => {
                return Ok(Step::Drop("it is withdrawn already"));
            }
            Action::Bump if pattern.status.is_promoted() && !status.is_some_and(Status::is_promoted) => {
                Action::Promote
            }
            Action::Bump if !pattern.status.is_promoted() && status != Some(Status::Discussing) => {
                return Ok(Step::Drop("its discussion is over"));
            }
            action => action,
        };
        let promoted = self.before(commit, id)?.filter(|old| old.version.major > 0);
        let step = promoted.and_then(|old| Bump::between(&old.version, &pattern.version));
        let below_bar =
            !base.policy().curate.gate.below_promotion(pattern.evidence()).is_empty() && !pattern.is_manual();
        if stamp.mode == crate::ReviewMode::Auto && below_bar {
            return Ok(Step::Drop("it is below the promotion bar now"));
        }
        let draft = Draft::decision(base, action, pattern, step.unwrap_or(Bump::Patch), &stamp, by)?;
        Ok(Step::Write(draft.into()))
    }

    /// Makes the same change to keys, roles and settings, rather than writing the same files.
    fn on_trust(&self, base: &Snapshot, commit: &Commit, message: &Message, stamp: &Stamp) -> Result<Step> {
        if base.policy().role(&self.signer.identity.email) != Some(Role::Admin) {
            return Ok(Step::Drop("you are no admin there"));
        }
        let before = Snapshot::at(self.repo, commit.parents[0])?;
        let after = Snapshot::at(self.repo, commit.id)?;
        let mut others = Vec::new();
        for change in self.repo.changes(Some(before.tree), after.tree)? {
            if !crate::is_trust_path(&change.path) {
                others.push((change.path.clone(), new_bytes(self.repo, &change)?));
            }
        }
        if !others.is_empty() {
            return Ok(Draft::files(base, &message.subject, others, stamp)?
                .map_or(Step::Done, |draft| Step::Write(draft.into())));
        }
        let old = &before.trust;
        let new = &after.trust;
        let text = if base.trust.policy_text == old.policy_text {
            new.policy_text.clone()
        } else {
            self.merge_settings(old, new, &base.trust)?
        };
        let policy = crate::Policy::parse(&text).map_err(|cause| {
            fail(
                format!("the two policies do not fit together: {cause}"),
                "run the command again with `--theirs policy`",
            )
        })?;
        let mut trust = Trust { policy, policy_text: text, holders: base.trust.holders.clone() };
        // Removing a person removes the keys that they were given meanwhile too.
        let is_out = |email: &str| old.policy.role(email).is_some() && new.policy.role(email).is_none();
        let stays =
            |holder: &Holder| !is_out(&holder.email) && old.beyond(new).all(|gone| gone.key != holder.key);
        trust.holders.retain(stays);
        let added = new.beyond(old).filter(|holder| base.trust.holder(&holder.key.fingerprint).is_none());
        trust.holders.extend(added.cloned());
        for changed in new.holders.iter().filter(|holder| !old.holders.contains(holder)) {
            trust.renew(&changed.key);
        }
        let emails = old.holders.iter().chain(&new.holders).map(|holder| &holder.email);
        for email in emails.filter(|email| old.policy.role(email) != new.policy.role(email)) {
            let has_key = trust.keys_of(email).next().is_some();
            trust.set_role(email, new.policy.role(email).filter(|_| has_key));
        }
        Ok(match trust.check() {
            Ok(()) => Draft::trust(base, message.action, &message.subject, &trust, stamp)
                .map_or(Step::Done, |draft| Step::Write(draft.into())),
            Err(_) if self.choices.keeps_ours(&["policy"]) == Some(false) => Step::Drop("theirs was chosen"),
            Err(cause) => {
                let cause =
                    format!("your change \"{}\" no longer fits the signers: {cause}", message.subject);
                return Err(fail(cause, "run the command again with `--theirs policy` to drop it"));
            }
        })
    }

    /// Their policy, with the settings that we changed. Roles are dealt with person by person.
    fn merge_settings(&self, old: &Trust, new: &Trust, theirs: &Trust) -> Result<String> {
        let [was, ours, now] = [old, new, theirs].map(|trust| leaves(&trust.policy_text));
        let is_changed = |key: &&String| !key.starts_with("roles.") && was.get(*key) != ours.get(*key);
        let keys: BTreeSet<_> = was.keys().chain(ours.keys()).filter(is_changed).collect();
        let mut text = theirs.policy_text.clone();
        for key in keys.into_iter().filter(|key| now.get(*key) != ours.get(*key)) {
            let describe = |side: &BTreeMap<String, toml::Value>| {
                side.get(key).map_or(format!("no {key}"), |value| format!("{key} = {value}"))
            };
            let conflict = || Conflicts(vec![Conflict::on_policy(describe(&ours), describe(&now))]);
            if now.get(key) == was.get(key) || self.choices.keeps_ours(&["policy"]).ok_or_else(conflict)? {
                text = with_setting(&text, key, ours.get(key));
            }
        }
        Ok(text)
    }
}
