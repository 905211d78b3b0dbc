//! The tools of the knowledge graph.

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::error::misuse;
use smem_base::named_enum;
use smem_base::time::Millis;
use smem_memory::Workspace;
use smem_memory::graph::{
    self, Closing, Draft, Entity, Items, NewTask, Observations, Query, Relation, Stage, StageName, TaskUpdate,
};

use super::args::Args;
use crate::present::{self, Answer};

named_enum! {
    /// What `buildcontext` and `deletecontext` are given.
    pub enum ItemType { Entities = "entities", Relations = "relations", Observations = "observations", }
}

named_enum! {
    /// What `advancedcontext` is asked.
    pub enum QueryType {
        Graph = "graph", Search = "search", Nodes = "nodes", Related = "related", Decisions = "decisions", Milestone = "milestone",
    }
}

pub(super) fn start_session(workspace: &Workspace, _: &Args, now: Millis) -> Result<Answer> {
    let (id, graph) = graph::start_session(workspace, now)?;
    let ending =
        format!("\n\nThen call `loadcontext` with that entity's name and the developer session ID - {id}.");
    Ok(present::session_started(&id, &graph, "# Ask the user what this session is to focus on", &ending))
}

pub(super) fn load(workspace: &Workspace, args: &Args, now: Millis) -> Result<Answer> {
    let (name, session) = (args.required("entityName")?, args.text("sessionId")?);
    Ok(present::entity(&graph::focus(workspace, &name, session.as_deref(), now)?))
}

fn each<T>(args: &Args, key: &str, read: impl Fn(&Args) -> Result<T>) -> Result<Vec<T>> {
    args.objects(key)?.iter().map(read).collect()
}

fn data<T>(args: &Args, read: impl Fn(&Args) -> Result<T>) -> Result<Vec<T>> {
    args.get("data").ok_or_else(|| misuse("`data` is required", "give a list"))?;
    each(args, "data", read)
}

/// `texts` are the keys that observations may be under.
fn items<E>(args: &Args, texts: [&str; 2], entities: impl Fn() -> Result<Vec<E>>) -> Result<Items<E>> {
    Ok(match args.required_choice("type")? {
        ItemType::Entities => Items::Entities(entities()?),
        ItemType::Relations => Items::Relations(data(args, |item| {
            Ok(Relation {
                from: item.required("from")?,
                kind: item.required_choice("relationType")?,
                to: item.required("to")?,
            })
        })?),
        ItemType::Observations => Items::Observations(data(args, |item| {
            Ok(Observations {
                entity: item.required("entityName")?,
                texts: item.list(item.spelling(&texts), false)?,
            })
        })?),
    })
}

pub fn build(workspace: &Workspace, args: &Args, now: Millis) -> Result<Answer> {
    let entity = |item: &Args| {
        let (name, kind) = (item.required("name")?, item.required_choice("entityType")?);
        Ok(Entity { name, kind, observations: item.list("observations", false)?, plan: item.text("plan")? })
    };
    let given = items(args, ["contents", "observations"], || data(args, entity))?;
    Ok(present::added(&graph::add(workspace, given, now)?))
}

pub fn delete(workspace: &Workspace, args: &Args, now: Millis) -> Result<Answer> {
    let given = items(args, ["observations", "contents"], || args.list("data", false))?;
    Ok(present::removed(&given, &graph::remove(workspace, &given, now)?))
}

pub fn query(workspace: &Workspace, args: &Args, _: Millis) -> Result<Answer> {
    let (kind, params) = (args.required_choice("type")?, args.object("params")?);
    let query = match kind {
        QueryType::Graph => Query::All,
        QueryType::Search => Query::Search(params.required("query")?),
        QueryType::Nodes => Query::Named(params.list("names", false)?),
        QueryType::Related => {
            Query::Related(params.required("entityName")?, params.list("relationTypes", true)?)
        }
        QueryType::Decisions => Query::Decisions(params.required("projectName")?),
        QueryType::Milestone => Query::Milestone(params.required("milestoneName")?),
    };
    Ok(present::query(&query, &graph::query(workspace, &query)?))
}

/// What one stage, or all of them together, say.
fn closing(data: &Args) -> Result<Closing> {
    let text = |keys: &[&str]| data.text(data.spelling(keys)).map(Option::unwrap_or_default);
    let closing = Closing {
        updates: each(data, "taskUpdates", |task| {
            Ok(TaskUpdate {
                name: task.required("name")?,
                status: task.text("status")?,
                priority: task.text("priority")?,
            })
        })?,
        new_tasks: each(data, "newTasks", |task| {
            Ok(NewTask {
                name: task.required("name")?,
                description: task.text("description")?,
                priority: task.text("priority")?,
                plan: task.text("plan")?,
                precedes: task.list(task.spelling(&["precedesTask", "precedes"]), false)?,
                follows: task.list("follows", false)?,
            })
        })?,
        summary: text(&["summary"])?,
        duration: text(&["duration"])?,
        focus: text(&["focus"])?,
        achievements: data.list("achievements", false)?,
        project: text(&["projectName"])?,
        status: text(&["status", "projectStatus"])?,
        observation: text(&["observation", "projectObservation"])?,
    };
    closing.check().map(|()| closing)
}

/// Keeps a stage in the session's draft, or with the final assembly applies them all.
pub fn end_session(workspace: &Workspace, args: &Args, now: Millis) -> Result<Answer> {
    let (id, name): (_, StageName) = (args.required("sessionId")?, args.required_choice("stage")?);
    let goes_on = args.flag("nextStageNeeded")?;
    let goes_on = goes_on.ok_or_else(|| {
        misuse("`nextStageNeeded` is required", "give true, or false on the final assembly")
    })?;
    let mut draft = Draft::resume(workspace, &id)?;
    let mut stage = Stage {
        stage: name.to_string(),
        stage_data: args.object("stageData")?.0.into(),
        stage_number: args.count("stageNumber")?.unwrap_or(name as usize + 1),
        analysis: args.text("analysis")?.unwrap_or_default(),
        completed: !goes_on,
    }
    .redacted();
    let mut json = json!({ "success": true, "stageCompleted": name, "nextStageNeeded": goes_on, "endSessionArgs": null });
    if name == StageName::Assembly {
        let data = Args(draft.gathered());
        let (closing, sent) =
            (closing(&data)?, |key| each(&data, key, |task| Ok(task.0.clone())).map(Value::from));
        stage.stage_data = present::assembled(&closing, Some([sent("taskUpdates")?, sent("newTasks")?]));
        if !goes_on {
            return Ok(Answer::data(
                present::recorded(&graph::close(workspace, &id, closing, now)?, &stage).json,
            ));
        }
        json["endSessionArgs"] = stage.stage_data.clone();
    } else {
        closing(&stage.stage_data.clone().into())?;
        graph::refuse_recorded(workspace, &id)?;
        let is_revision = args.get("isRevision").is_some_and(|flag| flag != false);
        draft.put(stage.clone(), args.count("revisesStage")?.filter(|_| is_revision));
        draft.save()?;
        if !goes_on {
            json["message"] =
                "Nothing is applied until the assembly stage is sent with nextStageNeeded false.".into();
        }
    }
    json["stageResult"] = json!(stage);
    Ok(Answer::data(json))
}
