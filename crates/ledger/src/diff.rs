//! What differs between two patterns, or two catalogs, field by field.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::guard_change::GuardChange;
use super::pattern::{Pattern, PatternId};
use super::policy::leaves;
use super::snapshot::Snapshot;

#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct FieldChange {
    /// As `resolutions[0].summary`.
    pub field: String,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

/// The changes to one pattern, or to the `policy` or the `signers`.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub id: String,
    pub name: String,
    pub old_version: Option<String>,
    pub new_version: Option<String>,
    pub guard_change: Option<GuardChange>,
    pub fields: Vec<FieldChange>,
}

impl Difference {
    /// Whether a field is a part of the guard that a person need not see beside `guard_change`.
    pub fn is_in_words(&self, field: &str) -> bool {
        let is_replaced = self.guard_change.as_ref().is_some_and(|change| change.replaces_fields);
        field.starts_with("guard.backtest.") || is_replaced && field.starts_with("guard.")
    }

    /// The fields but those that are in words.
    pub fn other_fields(&self) -> Vec<FieldChange> {
        self.fields.iter().filter(|change| !self.is_in_words(&change.field)).cloned().collect()
    }
}

fn flatten(path: String, value: Value, into: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(fields) => {
            for (key, value) in fields {
                flatten(if path.is_empty() { key } else { format!("{path}.{key}") }, value, into);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for (index, value) in items.into_iter().enumerate() {
                flatten(format!("{path}[{index}]"), value, into);
            }
        }
        Value::Array(items) if items.is_empty() => {}
        value if value == "" || value.is_null() => {}
        value => drop(into.insert(path, value)),
    }
}

fn compare(old: BTreeMap<String, Value>, new: BTreeMap<String, Value>) -> Vec<FieldChange> {
    let names: std::collections::BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let change = |name: &String| FieldChange {
        field: name.clone(),
        old: old.get(name).cloned(),
        new: new.get(name).cloned(),
    };
    names.into_iter().map(change).filter(|change| change.old != change.new).collect()
}

/// `None` if both are absent.
pub fn patterns(old: Option<&Pattern>, new: Option<&Pattern>) -> Option<Difference> {
    let fields = |pattern: Option<&Pattern>| {
        let mut fields = BTreeMap::new();
        if let Some(pattern) = pattern {
            let value = serde_json::to_value(pattern).expect("a pattern is plain data");
            flatten(String::new(), value, &mut fields);
        }
        fields.retain(|name, _| !["id", "version", "schema_version", "decision.id"].contains(&name.as_str()));
        fields
    };
    let named = new.or(old)?;
    let version = |pattern: &Pattern| pattern.version.to_string();
    Some(Difference {
        id: named.id.to_string(),
        name: named.name.clone(),
        old_version: old.map(version),
        new_version: new.map(version),
        guard_change: GuardChange::between(old, new),
        fields: compare(fields(old), fields(new)),
    })
}

/// The patterns whose files differ between two catalogs.
pub fn changed_ids(old: &Snapshot, new: &Snapshot) -> Result<Vec<PatternId>> {
    let changes = new.repo.changes(Some(old.tree), new.tree)?;
    Ok(changes.iter().filter_map(|change| PatternId::at(&change.path)).collect())
}

pub fn catalogs(old: &Snapshot, new: &Snapshot) -> Result<Vec<Difference>> {
    let settings = |catalog: &Snapshot| {
        let values = leaves(&catalog.trust.policy_text).into_iter();
        values.map(|(key, value)| (key, serde_json::to_value(value).unwrap_or_default())).collect()
    };
    let keys = |catalog: &Snapshot| {
        let holders = catalog.trust.holders.iter();
        holders.map(|holder| (holder.key.fingerprint.clone(), holder.email.clone().into())).collect()
    };
    let own = [
        ("policy", "Team policy", compare(settings(old), settings(new))),
        ("signers", "Signers' keys", compare(keys(old), keys(new))),
    ];
    let mut all = Vec::new();
    for (id, name, fields) in own.into_iter().filter(|(.., fields)| !fields.is_empty()) {
        all.push(Difference {
            id: id.into(),
            name: name.into(),
            old_version: None,
            new_version: None,
            guard_change: None,
            fields,
        });
    }
    for id in changed_ids(old, new)? {
        all.extend(patterns(old.pattern(&id)?.as_ref(), new.pattern(&id)?.as_ref()));
    }
    Ok(all)
}
