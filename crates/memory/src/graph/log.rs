//! The stored changes of the graph: `.memories/graph/<time>-<random>.json`, applied in the order of their names.

use serde::{Deserialize, Serialize};
use smem_base::time::Millis;

use crate::workspace::{FOLDER, Workspace};

const FORMAT_VERSION: u64 = 1;

/// An entity by its name, or a task by its id, which outlasts a change of its title.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Ref {
    Name(String),
    Task { task: String },
}

/// A session that was closed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Closed {
    pub id: String,
    pub timestamp: String,
    pub summary: String,
    pub duration: String,
    pub focus: String,
    pub project: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Op {
    Create {
        entity: Ref,
        r#type: String,
    },
    Delete {
        entity: Ref,
    },
    Observe {
        entity: Ref,
        text: String,
    },
    Forget {
        entity: Ref,
        text: String,
    },
    /// A status or priority replaces the one before.
    Relate {
        from: Ref,
        r#type: String,
        to: Ref,
    },
    Unrelate {
        from: Ref,
        r#type: String,
        to: Ref,
    },
    Close(Closed),
}

pub(crate) fn read_change(text: &str) -> Result<Vec<Op>, String> {
    let mut change: serde_json::Value =
        serde_json::from_str(text).map_err(|error| format!("bad JSON: {error}"))?;
    match change["schema_version"].as_u64() {
        Some(FORMAT_VERSION) => serde_json::from_value(change["ops"].take())
            .map_err(|error| format!("it is no change of the graph: {error}")),
        Some(newer) => Err(smem_base::error::newer_format("it", newer, FORMAT_VERSION).to_string()),
        None => Err("it has no schema_version".to_owned()),
    }
}

/// Whether anything was ever added to the project's graph.
pub fn exists(workspace: &Workspace) -> bool {
    workspace.list("graph").is_ok_and(|paths| !paths.is_empty())
}

/// Every change with its time, oldest first, and why some files could not be read.
pub(crate) fn load(workspace: &Workspace) -> (Vec<(Millis, Vec<Op>)>, Vec<String>) {
    let mut changes = Vec::new();
    let mut faults = Vec::new();
    let paths = match workspace.list("graph") {
        Ok(paths) => paths,
        Err(error) => return (changes, vec![error.to_string()]),
    };
    for path in paths.iter().filter(|path| path.ends_with(".json")) {
        let time = smem_base::text::file_name(path).get(..13).and_then(|digits| digits.parse().ok());
        match workspace.read_listed(path).and_then(|file| read_change(&file.text)) {
            Ok(ops) => changes.push((time.unwrap_or(0), ops)),
            Err(cause) => faults.push(format!("{FOLDER}/{path}: {cause}")),
        }
    }
    (changes, faults)
}

/// The file for a change, with one step a line so that it reads well in a review.
pub(crate) fn file(time: Millis, ops: &[Op]) -> (String, Vec<u8>) {
    let name = format!("{FOLDER}/graph/{time:013}-{}.json", &uuid::Uuid::new_v4().simple().to_string()[..8]);
    let lines: Vec<_> =
        ops.iter().map(|op| serde_json::to_string(op).expect("a step is plain data")).collect();
    (name, format!("{{\"schema_version\": {FORMAT_VERSION}, \"ops\": [\n{}\n]}}\n", lines.join(",\n")).into())
}
