//! Sending to a State Hub of another maker, through the few calls that its documentation names.
//! It may store a repeated call twice, so all that holds there is delivery at least once.

use serde_json::{Value, json};
use ureq::http::Method;

use super::client::{Client, Failure, Receipt};
use super::records::{Bundle, Decision, DecisionStatus, Parcel, Resolution, Task};
use crate::workplan::{TaskStatus, key};

/// Sends a parcel. `receipt` gains each id that the hub gives, even if a later call fails.
pub fn send(client: &Client, parcel: &Parcel, receipt: &mut Receipt) -> Result<(), Failure> {
    match parcel {
        Parcel::Withdrawal(id) => resolve(client, id, &Resolution::withdrawal(), receipt),
        Parcel::Decision(decision) => self::decision(client, decision, receipt),
        Parcel::Plan(bundle) if !bundle.workstream.deleted => plan(client, bundle, receipt),
        Parcel::Plan(_) | Parcel::Pattern(_) => Ok(()),
    }
}

/// Creates a record, and notes under `name` the id that the hub gave it.
fn create(
    client: &Client,
    route: &str,
    name: &str,
    body: &Value,
    receipt: &mut Receipt,
) -> Result<String, Failure> {
    let given = match client.post(&[route, ""], body) {
        // It has the record already.
        Err(Failure::Refused(409, _)) => Value::Null,
        answer => answer?["id"].take(),
    };
    let given = if given.is_null() { &body["id"] } else { &given };
    let id = given.as_str().map_or_else(|| given.to_string(), str::to_owned);
    receipt.ids.insert(key(name), id.clone());
    Ok(id)
}

fn decision(client: &Client, decision: &Decision, receipt: &mut Receipt) -> Result<(), Failure> {
    if !receipt.ids.contains_key(&key(&decision.id)) {
        let mut body = json!(Decision { topic_id: client.remote.topic.clone(), ..decision.clone() });
        body["decision_id"] = json!(decision.id);
        // Its statuses are its own, and it learns of a resolution by the second call.
        body.as_object_mut().into_iter().for_each(|fields| {
            fields.retain(|name, value| {
                !value.is_null() && !["status", "resolution", "repo_id"].contains(&&**name)
            })
        });
        create(client, "decisions", &decision.id, &body, receipt)?;
        receipt.is_open = decision.status == DecisionStatus::Open || decision.resolution.is_some();
    }
    if decision.status == DecisionStatus::Open {
        return Ok(());
    }
    let merged = || Resolution {
        rationale: decision.rationale.clone().unwrap_or_else(|| "merged".to_owned()),
        decided_by: decision.signer.clone().unwrap_or_default(),
        resolved_by: None,
        withdrawn: false,
    };
    resolve(client, &decision.id, &decision.resolution.clone().unwrap_or_else(merged), receipt)
}

fn resolve(client: &Client, id: &str, resolution: &Resolution, receipt: &mut Receipt) -> Result<(), Failure> {
    if let Some(id) = receipt.ids.get(&key(id)).filter(|_| receipt.is_open) {
        client.post(
            &["decisions", id, "resolve"],
            &json!({ "rationale": resolution.rationale, "decided_by": resolution.decided_by }),
        )?;
        receipt.is_open = false;
    }
    Ok(())
}

/// Here an empty id means that the file states none.
fn plan(
    client: &Client,
    Bundle { workstream, tasks, .. }: &Bundle,
    receipt: &mut Receipt,
) -> Result<(), Failure> {
    let known = |receipt: &Receipt, name: &str, stated: &str| {
        receipt.ids.get(&key(name)).cloned().or(Some(stated.to_owned()).filter(|id| !id.is_empty()))
    };
    let workstream_id = match known(receipt, &workstream.plan_id, &workstream.id) {
        Some(id) => id,
        None => {
            let slug = workstream.plan_id.to_lowercase();
            let body = json!({ "topic_id": client.remote.topic, "title": workstream.title, "slug": slug, "description": workstream.description, "owner": workstream.owner });
            create(client, "workstreams", &workstream.plan_id, &body, receipt)?
        }
    };
    for task in tasks {
        let (id, there) = match known(receipt, &task.task_id, &task.id) {
            Some(id) => match client.get(&["tasks", &id]) {
                Ok(there) => (id, there["status"].as_str().and_then(|status| TaskStatus::read(status).ok())),
                Err(Failure::Refused(..)) => (id, None),
                Err(other) => return Err(other),
            },
            None => {
                let body = json!({ "workstream_id": workstream_id, "title": task.title, "priority": task.priority, "description": task.description, "assignee": task.assignee });
                (create(client, "tasks", &task.task_id, &body, receipt)?, Some(TaskStatus::Todo))
            }
        };
        if should_replace(task, there) {
            client.call(
                Method::PATCH,
                &["tasks", &id],
                "",
                Some(&json!({ "status": task.status, "blocking_reason": task.blocking_reason })),
            )?;
        }
    }
    Ok(())
}

/// That hub keeps no commits. So a status there is lowered only by a checkout whose own history
/// has had it, and one that cannot be read is replaced only by a closed one.
fn should_replace(task: &Task, there: Option<TaskStatus>) -> bool {
    let has_had = |status| task.history.iter().any(|change| change.status == status);
    there.map_or(task.status.is_closed(), |there| {
        there != task.status && (task.status.rank() > there.rank() || has_had(there))
    })
}
