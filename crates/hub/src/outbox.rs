//! What a hub has yet to be told. There is no queue to lose: it is the difference between the model,
//! which git determines, and the hub's receipts.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::json;
use smem_plans::key;
use ureq::http::Method;

use super::client::{Client, Failure, Receipt, Remote, escaped};
use super::foreign::Foreign;
use super::model::Model;
use super::records::{Bundle, CatalogEntry, Decision, DecisionStatus, Parcel, Resolution, Workstream};
use super::tables;

/// How our own server names itself at `/health`.
pub const SERVICE: &str = "git-smem-hub";
/// After so many faults in a row it is the hub that is at fault, not one record.
const FAULTS_IN_A_ROW: usize = 3;
/// The receipt that says which hub gave the others: its instance, or [`FOREIGN`].
const ISSUER: &str = "hub";
const FOREIGN: &str = "foreign";
/// These start the names of receipts.
pub(super) const DECISION: &str = "decision ";
pub(super) const PLAN: &str = "plan ";
pub(super) const PATTERN: &str = "pattern ";
const RESULTS: &str = "results";

pub(super) type Receipts = HashMap<String, Receipt>;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Withdrawal,
    Decision,
    /// A line of the audit trail that is no decision.
    Noted,
    Pattern,
    Plan,
    Results,
}

/// Names a record that a hub should have.
pub(super) struct Outgoing {
    kind: Kind,
    key: String,
    pub digest: String,
}

impl Outgoing {
    pub(crate) fn name(&self) -> String {
        let table = match self.kind {
            Kind::Pattern => PATTERN,
            Kind::Plan => PLAN,
            Kind::Results => RESULTS,
            _ => DECISION,
        };
        format!("{table}{}", self.key)
    }
}

/// How many records of each kind.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub decisions: usize,
    pub plans: usize,
    /// Patterns, results, lines of the audit trail, and news of decisions that the hub already has.
    pub other: usize,
}

impl Tally {
    fn add(&mut self, item: &Outgoing, receipts: &Receipts) {
        let receipt = receipts.get(&item.name());
        let is_known = receipt.is_some_and(|receipt| !receipt.digest.is_empty() && receipt.refusal.is_none());
        match item.kind {
            Kind::Decision if !is_known => self.decisions += 1,
            Kind::Plan => self.plans += 1,
            _ => self.other += 1,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.decisions + self.plans + self.other == 0
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Queue {
    pub queued: Tally,
    /// What the hub will not take, each with its reason.
    pub refused: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Delivery {
    pub url: String,
    pub sent: Tally,
    pub queued: Tally,
    /// What the hub refused this time, each with its reason.
    pub refused: Vec<String>,
    /// Why some are still queued.
    pub obstacle: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Sending {
    /// The time for all requests together.
    pub budget: Option<Duration>,
    /// Send again what was acknowledged or refused.
    pub resend: bool,
    /// Make the hub's plans those of this checkout, however stale it is.
    pub force: bool,
}

impl Model<'_> {
    fn receipts(&self, hub: &str) -> Result<Receipts> {
        let mut query = self.db.prepare("SELECT name, receipt FROM receipts WHERE hub = ?")?;
        let rows: Vec<(String, String)> =
            query.query_map([hub], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let read = |(name, json): (String, String)| Some((name, serde_json::from_str(&json).ok()?));
        Ok(rows.into_iter().filter_map(read).collect())
    }

    fn keep(&self, hub: &str, name: &str, receipt: &Receipt) -> Result<()> {
        let mut insert = self.db.prepare_cached("INSERT OR REPLACE INTO receipts VALUES (?, ?, ?)")?;
        insert.execute([hub, name, &serde_json::to_string(receipt)?])?;
        Ok(())
    }

    /// Every record as it should be on a hub, in the order to send them. A plan with an error is held back,
    /// unless the hub shows this checkout alone.
    pub(super) fn outgoing(&self, receipts: &Receipts, is_alone: bool) -> Result<Vec<Outgoing>> {
        let is_foreign = receipts.get(ISSUER).is_some_and(|issuer| issuer.digest == FOREIGN);
        let decisions = tables::digests::<Decision>(&self.db, "")?;
        let live: HashSet<_> = decisions.iter().map(|(id, ..)| id.as_str()).collect();
        // While a branch cannot be read, its decisions are not gone.
        let is_complete = self.branch_problems()?.is_empty();
        let sent = receipts
            .iter()
            .filter(|(_, receipt)| is_complete && receipt.refusal.is_none())
            .filter_map(|(name, _)| name.strip_prefix(DECISION));
        let mut items: Vec<_> = sent
            .filter(|id| !live.contains(id))
            .map(|id| Outgoing { kind: Kind::Withdrawal, key: id.to_owned(), digest: "withdrawn".to_owned() })
            .collect();
        for (key, status, digest) in decisions.iter().cloned() {
            let kind = if status == DecisionStatus::Noted.name() { Kind::Noted } else { Kind::Decision };
            // All that another maker's hub can be told again is that a decision is resolved.
            items.push(Outgoing { kind, key, digest: if is_foreign { status } else { digest } });
        }
        for (key, _, digest) in tables::digests::<CatalogEntry>(&self.db, "")? {
            items.push(Outgoing { kind: Kind::Pattern, key, digest });
        }
        if self.results.is_some() || receipts.contains_key(RESULTS) {
            items.push(Outgoing { kind: Kind::Results, key: String::new(), digest: self.results_digest() });
        }
        let mut broken = self.db.prepare("SELECT plan FROM plan_files WHERE problem NOT NULL")?;
        let broken = broken.query_map([], |row| row.get(0))?.collect::<Result<HashSet<String>, _>>()?;
        // A file so broken that it has no id may be the plan that looks deleted.
        let plans = tables::digests::<Workstream>(&self.db, "")?.into_iter().filter(|(key, status, _)| {
            is_alone || !broken.contains(key) && (status != tables::DELETED || broken.is_empty())
        });
        items.extend(plans.map(|(key, _, digest)| Outgoing { kind: Kind::Plan, key, digest }));
        let kept: HashSet<_> = self.plan_keys()?.into_iter().collect();
        let told = receipts.iter().filter_map(|(name, receipt)| Some((name.strip_prefix(PLAN)?, receipt)));
        for (plan, receipt) in told {
            if !is_foreign && !kept.contains(plan) && self.has_abandoned(receipt) {
                items.push(Outgoing {
                    kind: Kind::Plan,
                    key: plan.to_owned(),
                    digest: tables::DELETED.to_owned(),
                });
            }
        }
        items.retain(|item| !is_foreign || !matches!(item.kind, Kind::Noted | Kind::Pattern | Kind::Results));
        Ok(items)
    }

    /// Whether a hub was told of a commit whose branch has been deleted since.
    pub(super) fn has_abandoned(&self, receipt: &Receipt) -> bool {
        receipt.refusal.is_none()
            && receipt.commits.iter().any(|id| !self.has_commit(id) && !self.repo.is_on_a_ref(id))
    }

    /// The receipt for a record, if the hub needs no more news of it.
    fn settled<'a>(&self, item: &Outgoing, receipts: &'a Receipts) -> Option<&'a Receipt> {
        receipts
            .get(&item.name())
            .filter(|receipt| receipt.digest == item.digest && !self.has_abandoned(receipt))
    }

    pub(super) fn waiting(&self, receipts: &Receipts, is_alone: bool) -> Result<Vec<Outgoing>> {
        let mut items = self.outgoing(receipts, is_alone)?;
        items.retain(|item| self.settled(item, receipts).is_none());
        Ok(items)
    }

    /// With `derive`, plans and tasks that state no hub id get one.
    pub(super) fn parcel(&self, item: &Outgoing, derive: Option<&dyn Fn(&str) -> String>) -> Result<Parcel> {
        let gone = "the read model changed meanwhile";
        Ok(match item.kind {
            Kind::Withdrawal => Parcel::Withdrawal(item.key.clone()),
            Kind::Decision | Kind::Noted => {
                Parcel::Decision(Box::new(tables::get(&self.db, "", &item.key)?.context(gone)?))
            }
            Kind::Pattern => Parcel::Pattern(Box::new(tables::get(&self.db, "", &item.key)?.context(gone)?)),
            Kind::Results => Parcel::Results(Box::new(self.shared_results())),
            Kind::Plan => {
                let workstream =
                    Workstream { plan_id: item.key.clone(), deleted: true, ..Workstream::default() };
                let mut bundle =
                    self.bundle(&item.key)?.unwrap_or(Bundle { workstream, ..Bundle::default() });
                let tasks = bundle.tasks.iter_mut().map(|task| (&mut task.id, &task.task_id));
                let ids = tasks.chain([(&mut bundle.workstream.id, &bundle.workstream.plan_id)]);
                for (id, name) in ids.filter(|(id, _)| id.is_empty()) {
                    *id = derive.map(|derive| derive(name)).unwrap_or_default();
                }
                Parcel::Plan(Box::new(bundle))
            }
        })
    }

    /// Marks the commits that were `told` and that no ref leads to any more. Returns all the others.
    pub(super) fn note_abandoned(&self, parcel: &mut Parcel, told: &[String]) -> Vec<String> {
        let Parcel::Plan(bundle) = parcel else { return Vec::new() };
        let current: Vec<_> = bundle.workstream.revisions.iter().map(|one| one.commit.clone()).collect();
        let (elsewhere, abandoned): (Vec<_>, _) =
            told.iter().filter(|id| !current.contains(id)).cloned().partition(|id| self.repo.is_on_a_ref(id));
        bundle.abandoned = abandoned;
        [current, elsewhere].concat()
    }

    pub(super) fn plan_keys(&self) -> Result<Vec<String>> {
        Ok(tables::digests::<Workstream>(&self.db, "")?.into_iter().map(|(key, ..)| key).collect())
    }

    /// What waits for a hub, found without asking it.
    pub fn queue(&self, remote: &Remote) -> Result<Queue> {
        let receipts = self.receipts(&remote.url)?;
        let mut queue = Queue::default();
        for item in self.outgoing(&receipts, false)? {
            match self.settled(&item, &receipts) {
                Some(receipt) => queue.refused.extend(receipt.refusal.clone()),
                None => queue.queued.add(&item, &receipts),
            }
        }
        Ok(queue)
    }

    /// Gives the id that a plan or task has on the hub: the one that another maker's hub gave it,
    /// or else the one that every clone derives.
    pub fn hub_ids(&self, remote: Option<&Remote>) -> Result<impl Fn(&str) -> Option<String> + use<>> {
        let receipts = remote.map(|remote| self.receipts(&remote.url)).transpose()?.unwrap_or_default();
        let is_foreign = receipts.get(ISSUER).is_some_and(|issuer| issuer.digest == FOREIGN);
        let ids = receipts.into_values().flat_map(|receipt| receipt.ids);
        let given: HashMap<_, _> = ids.filter(|(_, id)| uuid::Uuid::parse_str(id).is_ok()).collect();
        let derive = self.derived_ids()?;
        Ok(move |id: &str| if is_foreign { given.get(&key(id)).cloned() } else { Some(derive(id)) })
    }

    /// Sends what waits. A hub that is down is a result, not an error.
    pub fn deliver(&self, remote: &Remote, sending: Sending) -> Result<Delivery> {
        let mut delivery = Delivery { url: remote.url.clone(), ..Delivery::default() };
        let obstacle = self.send_all(&Client::new(remote, sending.budget), sending, &mut delivery)?.err();
        delivery.obstacle =
            obstacle.map(|(Failure::Down(why) | Failure::Faulty(why) | Failure::Refused(_, why))| why);
        Ok(Delivery { queued: self.queue(remote)?.queued, ..delivery })
    }

    fn send_all(
        &self,
        client: &Client,
        sending: Sending,
        delivery: &mut Delivery,
    ) -> Result<Result<(), Failure>> {
        let hub = &client.remote.url;
        let repository = self.repository()?;
        let greet = || match client.get(&["health"]) {
            Ok(health) if health["service"] == SERVICE => {
                let registered = client.post(&["repos", ""], &repository)?;
                let repo_id = registered["id"].as_str().unwrap_or_default().to_owned();
                Ok((format!("{} {repo_id}", health["instance"]), Some(repo_id)))
            }
            Ok(_) | Err(Failure::Refused(..)) => Ok((FOREIGN.to_owned(), None)),
            Err(failure) => Err(failure),
        };
        let (issuer, repo_id) = match greet() {
            Ok(found) => found,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut receipts = self.receipts(hub)?;
        if receipts.get(ISSUER).is_none_or(|known| known.digest != issuer) {
            self.db.execute("DELETE FROM receipts WHERE hub = ?", [hub])?;
            receipts = [(ISSUER.to_owned(), Receipt { digest: issuer, ..Receipt::default() })].into();
            self.keep(hub, ISSUER, &receipts[ISSUER])?;
        }
        let items = if sending.resend || sending.force {
            self.outgoing(&receipts, false)?
        } else {
            self.waiting(&receipts, false)?
        };
        let mut foreign = Foreign::new(client, self.repo, self.root()?);
        let derive = self.derived_ids()?;
        let mut faults = 0;
        let mut result = Ok(());
        for item in items {
            let mut parcel = self.parcel(&item, repo_id.as_ref().map(|_| &derive as _))?;
            let before = receipts.get(&item.name()).cloned().unwrap_or_default();
            let mut receipt = before.clone();
            let commits = self.note_abandoned(&mut parcel, &before.commits);
            let outcome = match &repo_id {
                Some(repo_id) => send(client, repo_id, &parcel, sending.force),
                None => foreign.send(&parcel, &mut receipt),
            };
            match outcome {
                Ok(()) => {
                    delivery.sent.add(&item, &receipts);
                    receipt.commits = commits;
                    receipt.digest = item.digest.clone();
                    receipt.refusal = None;
                    faults = 0;
                }
                Err(Failure::Refused(_, why)) => {
                    let about = match &parcel {
                        Parcel::Decision(decision) => format!("{:?}", decision.title),
                        _ => item.name(),
                    };
                    receipt.digest = item.digest.clone();
                    receipt.refusal = Some(format!("{about}: {why}"));
                    delivery.refused.extend(receipt.refusal.clone());
                }
                Err(failure) => {
                    faults += if matches!(failure, Failure::Down(_)) { FAULTS_IN_A_ROW } else { 1 };
                    result = Err(failure);
                }
            }
            if receipt != before {
                self.keep(hub, &item.name(), &receipt)?;
            }
            if faults >= FAULTS_IN_A_ROW {
                break;
            }
        }
        if sending.force
            && result.is_ok()
            && let Some(repo_id) = repo_id
        {
            let body = json!({ "keep": self.plan_keys()? });
            result = client.post(&["repos", &repo_id, "prune"], &body).map(drop);
        }
        Ok(result)
    }
}

/// Sends a parcel to our own server, where sending twice does no harm.
fn send(client: &Client, repo_id: &str, parcel: &Parcel, force: bool) -> Result<(), Failure> {
    let query = if force { "?force=true" } else { "" };
    let answer = match parcel {
        Parcel::Withdrawal(id) => {
            let within = format!("?repo_id={}", escaped(repo_id));
            let withdrawal = Resolution::withdrawal();
            match client.call(Method::POST, &["decisions", id, "resolve"], &within, Some(&withdrawal)) {
                Err(Failure::Refused(404, _)) => return Ok(()),
                answer => answer,
            }
        }
        Parcel::Decision(decision) => {
            client.post(&["decisions", ""], &Decision { repo_id: repo_id.to_owned(), ..*decision.clone() })
        }
        // It is another repository's, and nothing would take it off the hub again.
        Parcel::Pattern(entry) if entry.included_from.is_some() => return Ok(()),
        Parcel::Pattern(entry) => {
            client.call(Method::POST, &["repos", repo_id, "patterns"], query, Some(entry))
        }
        Parcel::Results(results) => client.post(&["repos", repo_id, "results"], results),
        Parcel::Plan(bundle) => client.call(Method::POST, &["repos", repo_id, "plans"], query, Some(bundle)),
    };
    answer.map(drop)
}
