//! Sending to the original State Hub. Each new record has an `Idempotency-Key`, and plans and tasks are looked
//! for before they are made, since that hub makes them from the files too.

use std::collections::btree_map::Entry;

use serde_json::{Value, json};
use smem_git::Repo;
use smem_plans::{PlanStatus, TaskStatus, key};
use ureq::http::Method;

use super::client::{Client, Failure, Receipt};
use super::dialect::Dialect;
use super::records::{Bundle, Decision, DecisionStatus, Parcel, Resolution, Task, Workstream};

pub(crate) struct Foreign<'a> {
    client: &'a Client<'a>,
    repo: &'a Repo,
    root: Option<String>,
    /// Read when the first record is sent.
    dialect: Option<Dialect>,
    /// That hub's record of this repository, or null.
    repo_record: Value,
}

/// A refusal to answer a question only means that there is no answer.
fn or_nothing(answer: Result<Value, Failure>) -> Result<Value, Failure> {
    if let Err(Failure::Refused(..)) = answer { Ok(Value::Null) } else { answer }
}

fn id_of(record: &Value) -> Option<String> {
    record["id"].as_str().map(str::to_owned).or_else(|| Some(record["id"].as_u64()?.to_string()))
}

/// The id that a hub gave. An earlier release noted `null` where it got none.
fn given(receipt: &Receipt, name: &str) -> Option<String> {
    receipt.ids.get(&key(name)).filter(|id| !["", "null"].contains(&id.as_str())).cloned()
}

fn no_id(name: &str) -> Failure {
    Failure::Faulty(format!("it gave {name} no id, and does not list it"))
}

impl<'a> Foreign<'a> {
    pub(crate) fn new(client: &'a Client<'a>, repo: &'a Repo, root: Option<String>) -> Self {
        Self { client, repo, root, dialect: None, repo_record: Value::Null }
    }

    /// Sends a parcel. `receipt` gains each id that the hub gives, even if a later call fails.
    pub(crate) fn send(&mut self, parcel: &Parcel, receipt: &mut Receipt) -> Result<(), Failure> {
        if self.dialect.is_none() {
            self.repo_record = self.find_repository()?;
            self.dialect = Some(Dialect(or_nothing(self.client.get(&["openapi.json"]))?));
        }
        match parcel {
            Parcel::Withdrawal(id) => self.resolve(given(receipt, id), &Resolution::withdrawal(), receipt),
            Parcel::Decision(decision) => self.decision(decision, receipt),
            Parcel::Plan(bundle) if !bundle.workstream.deleted => self.plan(bundle, receipt),
            Parcel::Plan(_) | Parcel::Pattern(_) | Parcel::Results(_) => Ok(()),
        }
    }

    fn dialect(&self) -> &Dialect {
        self.dialect.as_ref().expect("it is read before anything is sent")
    }

    /// By its first commit, or else its remote, or else its name.
    fn find_repository(&self) -> Result<Value, Failure> {
        // A web address may hold a password.
        let url = self.repo.remotes().first().and_then(|remote| self.repo.remote_url(remote));
        let url = url.filter(|url| url.contains(':')).map(|url| match url.split_once("://") {
            Some((scheme @ ("http" | "https"), rest)) => {
                format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or(rest))
            }
            _ => url,
        });
        let name = self.repo.name().to_lowercase();
        let remote = url.as_deref().map(|url| ("remote_url", url));
        let fingerprint = |root| [("hash", root)].into_iter().chain(remote).collect();
        let by_root = self.root.as_deref().map(|root| ("by-fingerprint", fingerprint(root)));
        let by_remote = url.as_deref().map(|url| ("by-remote", vec![("url", url)]));
        for (route, query) in [by_root, by_remote, Some((&name, Vec::new()))].into_iter().flatten() {
            let found = or_nothing(self.client.search(&["repos", route], &query))?;
            let found = found.get(0).unwrap_or(&found);
            if id_of(found).is_some() {
                return Ok(found.clone());
            }
        }
        Ok(Value::Null)
    }

    fn topic(&self) -> Option<&str> {
        self.client.remote.topic.as_deref().or(self.repo_record["topic_id"].as_str())
    }

    /// The new record, or null if the hub has it already.
    fn create(&self, route: &str, name: &str, body: Value) -> Result<Value, Failure> {
        let body = self.dialect().fitted("post", &format!("/{route}/"), body);
        match self.client.post_once(&[route, ""], name, &body) {
            Err(Failure::Refused(409, _)) => Ok(Value::Null),
            answer => answer,
        }
    }

    /// The records of a list that do not contradict the query, which an older hub may ignore.
    fn list(&self, route: &str, query: &[(&str, &str)]) -> Result<Vec<Value>, Failure> {
        let Value::Array(mut all) = or_nothing(self.client.search(&[route, ""], query))? else {
            return Ok(Vec::new());
        };
        all.retain(|record| {
            query.iter().all(|(name, value)| record[name].as_str().is_none_or(|own| own == *value))
        });
        Ok(all)
    }

    fn decision(&self, decision: &Decision, receipt: &mut Receipt) -> Result<(), Failure> {
        if let Entry::Vacant(unsent) = receipt.ids.entry(key(&decision.id)) {
            let mut body = json!(Decision {
                topic_id: self.topic().map(str::to_owned),
                description: Some(description(decision)),
                ..decision.clone()
            });
            body["decision_id"] = json!(decision.id);
            // Its statuses are its own, and it learns of a resolution by the second call. What changes must stay out of the key.
            for name in ["status", "resolution", "repo_id", "published", "rule"] {
                body[name] = Value::Null;
            }
            let made = match self.create("decisions", &decision.id, body) {
                Err(Failure::Refused(_, why)) if self.topic().is_none() => {
                    return Err(Failure::Faulty(format!(
                        "{why}; it needs a topic's id in the git setting smem.hubTopic"
                    )));
                }
                answer => answer?,
            };
            unsent.insert(id_of(&made).unwrap_or_default());
            receipt.is_open = decision.status == DecisionStatus::Open || decision.resolution.is_some();
        }
        if decision.status == DecisionStatus::Open || !receipt.is_open {
            return Ok(());
        }
        let id = match given(receipt, &decision.id) {
            Some(id) => id,
            None => {
                let pending = self.list("decisions", &[("decision_type", "pending")])?;
                let found = pending.iter().find(|record| record["title"] == decision.title);
                found.and_then(id_of).ok_or_else(|| no_id(&decision.title))?
            }
        };
        let merged = || Resolution {
            rationale: decision.rationale.clone().unwrap_or_else(|| "merged".to_owned()),
            decided_by: decision.signer.clone().unwrap_or_default(),
            ..Resolution::withdrawal()
        };
        self.resolve(Some(id), &decision.resolution.clone().unwrap_or_else(merged), receipt)
    }

    fn resolve(
        &self,
        id: Option<String>,
        resolution: &Resolution,
        receipt: &mut Receipt,
    ) -> Result<(), Failure> {
        if let Some(id) = id.filter(|_| receipt.is_open) {
            // Otherwise that hub writes to DECISIONS.md in somebody's working tree.
            let body = json!({
                "rationale": resolution.rationale, "decided_by": resolution.decided_by, "write_log": false
            });
            let body = self.dialect().fitted("post", "/decisions/{}/resolve", body);
            self.client.post_once(&["decisions", &id, "resolve"], &id, &body)?;
            receipt.is_open = false;
        }
        Ok(())
    }

    /// That hub's id for the repository, which is registered there if the plan names a domain for it.
    fn repo_id(&mut self, plan: &Workstream) -> Result<Option<String>, Failure> {
        if self.repo_record.is_null()
            && let Some(slug) = &plan.repo_slug
        {
            self.repo_record = or_nothing(self.client.get(&["repos", slug]))?;
        }
        if self.repo_record.is_null()
            && let Some(domain) = &plan.domain
        {
            let slug = plan.repo_slug.clone().unwrap_or_else(|| self.repo.name().to_lowercase());
            let body = json!({ "domain_slug": domain, "slug": slug, "name": self.repo.name() });
            self.repo_record = or_nothing(self.create("repos", &slug, body))?;
        }
        Ok(id_of(&self.repo_record))
    }

    /// That hub's record of a plan, and whether it was made just now. An empty id means that the file states none.
    fn find_or_make(
        &mut self,
        plan: &Workstream,
        status: PlanStatus,
        receipt: &Receipt,
    ) -> Result<(Value, bool), Failure> {
        let route = self.dialect().plans();
        if let Some(id) = given(receipt, &plan.plan_id).or(Some(plan.id.clone()).filter(|id| !id.is_empty()))
        {
            let record = or_nothing(self.client.get(&[route, &id]))?;
            return Ok((json!({ "id": id, "status": record["status"] }), false));
        }
        let repo_id = self.repo_id(plan)?;
        let slug = plan.plan_id.to_lowercase();
        let find = || {
            let query = Vec::from_iter(repo_id.as_deref().map(|id| ("repo_id", id)));
            Ok(self.list(route, &query)?.into_iter().find(|record| record["slug"] == slug))
        };
        if let Some(found) = find()? {
            return Ok((found, false));
        }
        let body = json!({
            "repo_id": repo_id, "topic_id": self.topic(), "slug": slug, "title": plan.title, "status": status, "description": plan.description,
            "owner": plan.owner, "planning_priority": plan.priority, "planning_order": plan.order,
        });
        match self.create(route, &plan.plan_id, body) {
            Err(Failure::Refused(_, why)) if repo_id.is_none() => Err(Failure::Faulty(format!(
                "{why}; it does not know this repository, so register it there or give the plan a `domain`"
            ))),
            Ok(made) if id_of(&made).is_none() => Ok((find()?.unwrap_or_default(), false)),
            made => Ok((made?, true)),
        }
    }

    fn plan(&mut self, bundle: &Bundle, receipt: &mut Receipt) -> Result<(), Failure> {
        let Bundle { workstream: plan, tasks, .. } = bundle;
        let status = if plan.archived { PlanStatus::Archived } else { plan.status };
        let (record, is_new) = self.find_or_make(plan, status, receipt)?;
        let plan_id = id_of(&record).ok_or_else(|| no_id(&plan.plan_id))?;
        let dialect = self.dialect();
        if plan.id.is_empty() {
            receipt.ids.insert(key(&plan.plan_id), plan_id.clone());
        }
        let list = || self.list("tasks", &[(dialect.plan_key(), &plan_id)]);
        let listed = if is_new { Vec::new() } else { list()? };
        for task in tasks {
            let known = given(receipt, &task.task_id).or(Some(task.id.clone()).filter(|id| !id.is_empty()));
            let is_free = |id: String| {
                !receipt.ids.values().chain(tasks.iter().map(|task| &task.id)).any(|taken| *taken == id)
            };
            let find = |listed: &[Value]| {
                let is_it = |record: &&Value| match &known {
                    Some(_) => id_of(record) == known,
                    None => record["title"] == task.title && id_of(record).is_some_and(is_free),
                };
                listed.iter().find(is_it).cloned()
            };
            let there = match (find(&listed), &known) {
                (Some(found), _) => found,
                (None, Some(id)) if dialect.has("get", "/tasks/{}") => {
                    or_nothing(self.client.get(&["tasks", id]))?
                }
                (None, Some(_)) => Value::Null,
                (None, None) => {
                    let mut body = json!({
                        "title": task.title, "priority": task.priority,
                        "description": task.description, "assignee": task.assignee,
                    });
                    body[dialect.plan_key()] = json!(plan_id);
                    match id_of(&self.create("tasks", &task.task_id, body)?) {
                        Some(id) => json!({ "id": id, "status": TaskStatus::Todo }),
                        None => find(&list()?).unwrap_or_default(),
                    }
                }
            };
            let id = known.or_else(|| id_of(&there)).ok_or_else(|| no_id(&task.task_id))?;
            if task.id.is_empty() {
                receipt.ids.insert(key(&task.task_id), id.clone());
            }
            let status_there = there["status"].as_str().and_then(|status| TaskStatus::read(status).ok());
            if should_replace(task, status_there) {
                // That hub may insist on a reason.
                let stand_in = (task.status == TaskStatus::Wait).then_some("not stated");
                let reason = task.blocking_reason.as_deref().or(stand_in);
                let body = json!({ "status": task.status, "blocking_reason": reason });
                self.client.call(Method::PATCH, &["tasks", &id], "", Some(&body))?;
            }
        }
        // Only the clone that closed a plan there opens it again.
        let stated = record["status"].as_str().and_then(|status| PlanStatus::read(status).ok());
        let there = stated.or(is_new.then_some(status));
        let may_reopen = !there.is_some_and(PlanStatus::is_closed) || receipt.status == there;
        if there != Some(status) && (status.is_closed() || may_reopen && there.is_some()) {
            let body = json!({ "status": status });
            self.client.call(Method::PATCH, &[dialect.plans(), &plan_id], "", Some(&body))?;
        }
        receipt.status = Some(status);
        Ok(())
    }
}

/// What that hub has no fields for.
fn description(decision: &Decision) -> String {
    let fields = decision.evidence.as_ref().and_then(Value::as_object);
    let evidence = smem_ledger::Evidence(fields.cloned().unwrap_or_default());
    let seen = (evidence.frequency() > 0)
        .then(|| format!("{} times in {} sessions", evidence.frequency(), evidence.sessions()));
    let facts = [
        ("Commit", &decision.commit),
        ("Signed by", &decision.signer),
        ("Pattern", &decision.pattern_id),
        ("Version", &decision.pattern_version),
        ("Seen", &seen),
    ];
    facts.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value.as_ref()?))).collect()
}

/// That hub keeps no commits. So a status there is lowered only by a checkout whose own history
/// has had it, and one that cannot be read is replaced only by a closed one.
fn should_replace(task: &Task, there: Option<TaskStatus>) -> bool {
    let has_had = |status| task.history.iter().any(|change| change.status == status);
    there.map_or(task.status.is_closed(), |there| {
        there != task.status && (task.status.rank() > there.rank() || has_had(there))
    })
}
