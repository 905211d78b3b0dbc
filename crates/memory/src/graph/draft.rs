//! A session from its start until it is closed. The stages of its close wait in a private draft, as they were sent.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use smem_base::error::{fail, misuse, refuse_newer};
use smem_base::files::{Lock, create_private_dir, write_atomically};
use smem_base::named_enum;
use smem_base::redact::field_for_memory;
use smem_base::time::{Millis, precise_timestamp};

use super::view::{Graph, Node};
use crate::workspace::Workspace;

const FORMAT_VERSION: u64 = 1;

named_enum! {
    /// The stages of a close, in their usual order.
    pub enum StageName {
        Summary = "summary", Achievements = "achievements", TaskUpdates = "taskUpdates",
        NewTasks = "newTasks", ProjectStatus = "projectStatus", Assembly = "assembly",
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    pub stage: String,
    pub stage_number: usize,
    pub analysis: String,
    pub stage_data: Value,
    pub completed: bool,
}

impl Stage {
    /// The same without secrets or home folders.
    pub fn redacted(mut self) -> Self {
        smem_ledger::json::for_each_string(&mut self.stage_data, "", &mut |name, text| {
            *text = field_for_memory(name, text)
        });
        Self { analysis: crate::given::clean(&self.analysis), ..self }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    schema_version: u64,
    loaded: Vec<Value>,
    stages: Vec<Stage>,
}

pub struct Draft {
    stored: Stored,
    path: PathBuf,
    is_new: bool,
    _lock: Lock,
}

/// Gives the id of a new session, and the graph as it stands.
pub fn start_session(workspace: &Workspace, now: Millis) -> Result<(String, Graph)> {
    let id = format!("dev_{now}_{}", &uuid::Uuid::new_v4().simple().to_string()[..10]);
    Draft::open(workspace, &id)?.save()?;
    Ok((id, Graph::settled(workspace)?.0))
}

pub fn refuse_recorded(workspace: &Workspace, id: &str) -> Result<()> {
    let refusal =
        || fail(format!("the session {id} is already recorded"), "call startsession to record more");
    if Graph::settled(workspace)?.0.has_closed(id) { Err(refusal()) } else { Ok(()) }
}

impl Draft {
    fn open(workspace: &Workspace, id: &str) -> Result<Self> {
        if !smem_base::text::is_safe_name(id) {
            return Err(misuse(format!("{id:?} is no session id"), "give the `sessionId` from startsession"));
        }
        let folder = workspace.notebook()?.folder.join("drafts");
        create_private_dir(&folder)?;
        let _lock = Lock::on(&folder)?;
        let path = folder.join(format!("{id}.json"));
        let bytes = std::fs::read(&path).ok();
        let mut stored = Stored::default();
        if let Some(bytes) = &bytes {
            refuse_newer(path.display(), bytes, FORMAT_VERSION)?;
            let damaged =
                |error| fail(format!("{} is damaged: {error}", path.display()), "start a new session");
            stored = serde_json::from_slice(bytes).map_err(damaged)?;
        }
        stored.schema_version = FORMAT_VERSION;
        Ok(Self { stored, path, is_new: bytes.is_none(), _lock })
    }

    /// The draft of a session that was started here, or that is already recorded.
    pub fn resume(workspace: &Workspace, id: &str) -> Result<Self> {
        let draft = Self::open(workspace, id)?;
        if draft.is_new && !Graph::settled(workspace)?.0.has_closed(id) {
            return Err(fail(
                format!("Session with ID {id} not found"),
                "call startsession first, and use the id that it gives",
            ));
        }
        Ok(draft)
    }

    pub fn save(&self) -> Result<()> {
        write_atomically(&self.path, &serde_json::to_vec(&self.stored)?)
    }

    pub(super) fn note_load(workspace: &Workspace, id: &str, node: &Node, now: Millis) -> Result<()> {
        let mut draft = Self::open(workspace, id)?;
        let load =
            json!({ "timestamp": precise_timestamp(now), "entityName": node.name, "entityType": node.kind });
        draft.stored.loaded.push(load);
        draft.save()
    }

    /// A stage that is sent again replaces its first copy, whether or not it says so.
    pub fn put(&mut self, stage: Stage, revises: Option<usize>) {
        let stages = &mut self.stored.stages;
        let by_number = stages.iter().position(|known| Some(known.stage_number) == revises);
        match stages.iter().position(|known| known.stage == stage.stage).or(by_number) {
            Some(at) => stages[at] = stage,
            None => stages.push(stage),
        }
    }

    /// The data of all stages as one.
    pub fn gathered(&self) -> Map<String, Value> {
        let stages = self.stored.stages.iter();
        stages.filter_map(|stage| stage.stage_data.as_object().cloned()).flatten().collect()
    }

    /// Brings the stages of a session that another store left unfinished. Returns whether they were new.
    pub(crate) fn import(workspace: &Workspace, id: &str, records: &[Value]) -> Result<bool> {
        let mut draft = Self::open(workspace, id)?;
        let stages = records.iter().filter_map(|record| Stage::deserialize(record).ok());
        stages.filter(|stage| stage.stage != "assembly").for_each(|stage| draft.put(stage.redacted(), None));
        if draft.is_new { draft.save().map(|()| true) } else { Ok(false) }
    }
}
