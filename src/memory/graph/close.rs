//! Starting a session, and closing it in stages. The stages wait in a private draft; the assembly
//! applies them in one change, which also records the session, so a retry finds it done.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::section;
use super::editor::{Editor, read_status};
use super::log::Closed;
use super::view::{Graph, Node, Place};
use crate::base::error::{fail, misuse, refuse_newer};
use crate::base::files::{Lock, create_private_dir, write_atomically};
use crate::base::text::{clip, one_line};
use crate::base::time::{Millis, precise_timestamp};
use crate::memory::{Args, Reply, Workspace};
use crate::redact::for_memory;

pub const STAGES: &[&str] =
    &["summary", "achievements", "taskUpdates", "newTasks", "projectStatus", "assembly"];
const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stage {
    stage: String,
    stage_number: usize,
    analysis: String,
    stage_data: Value,
    completed: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    schema_version: u64,
    loaded: Vec<Value>,
    stages: Vec<Stage>,
    #[serde(skip)]
    path: PathBuf,
}

impl Draft {
    /// The draft of a session, whether it existed, and the lock on it.
    fn open(workspace: &Workspace, id: &str) -> Result<(Self, bool, Lock)> {
        if !crate::base::text::is_safe_name(id) {
            return Err(misuse(format!("{id:?} is no session id"), "give the `sessionId` from startsession"));
        }
        let folder = workspace.notebook()?.folder.join("drafts");
        create_private_dir(&folder)?;
        let (lock, path) = (Lock::on(&folder)?, folder.join(format!("{id}.json")));
        let bytes = std::fs::read(&path).ok();
        bytes.iter().try_for_each(|bytes| refuse_newer(path.display(), bytes, FORMAT_VERSION))?;
        let stored = bytes.map(|bytes| serde_json::from_slice::<Self>(&bytes)).transpose();
        let stored = stored.map_err(|error| {
            fail(format!("{} is damaged: {error}", path.display()), "start a new session")
        })?;

        let existed = stored.is_some();
        Ok((Self { schema_version: FORMAT_VERSION, path, ..stored.unwrap_or_default() }, existed, lock))
    }

    fn save(&self) -> Result<()> {
        write_atomically(&self.path, &serde_json::to_vec(self)?)
    }

    pub(super) fn note_load(workspace: &Workspace, id: &str, node: &Node, now: Millis) -> Result<()> {
        let (mut draft, _, _lock) = Self::open(workspace, id)?;
        draft.loaded.push(
            json!({ "timestamp": precise_timestamp(now), "entityName": node.name, "entityType": node.kind }),
        );
        draft.save()
    }

    /// A stage that is sent again replaces its first copy, whether or not it says so.
    fn put(&mut self, stage: Stage, revises: Option<usize>) {
        let by_number = || self.stages.iter().position(|known| Some(known.stage_number) == revises);
        match self.stages.iter().position(|known| known.stage == stage.stage).or_else(by_number) {
            Some(at) => self.stages[at] = stage,
            None => self.stages.push(stage),
        }
    }

    /// The data of all stages as one.
    fn gathered(&self) -> Args {
        Args(self.stages.iter().flat_map(|stage| Args::from(stage.stage_data.clone()).0).collect())
    }
}

/// Brings the stages of a session that another store left unfinished. Returns whether they were new.
pub fn import_stages(workspace: &Workspace, id: &str, records: &[Value]) -> Result<bool> {
    let (mut draft, existed, _lock) = Draft::open(workspace, id)?;
    records
        .iter()
        .filter_map(|record| serde_json::from_str::<Stage>(&for_memory(&record.to_string())).ok())
        .filter(|stage| stage.stage != "assembly")
        .for_each(|stage| draft.put(stage, None));
    if existed { Ok(false) } else { draft.save().map(|()| true) }
}

/// What the stages say, in one spelling.
struct Assembly {
    summary: String,
    duration: String,
    focus: String,
    achievements: Vec<String>,
    updates: Vec<Args>,
    new_tasks: Vec<Args>,
    project: String,
    status: String,
    observation: String,
}

impl Assembly {
    /// Fails on a wrong shape, so that a stage is refused when it is sent.
    fn of(data: &Args) -> Result<Self> {
        let text =
            |keys: &[&str]| Ok::<_, anyhow::Error>(data.prose(data.spelling(keys))?.unwrap_or_default());
        let (updates, new_tasks, status) =
            (data.objects("taskUpdates")?, data.objects("newTasks")?, text(&["status", "projectStatus"])?);
        updates.iter().chain(&new_tasks).try_for_each(|task| task.required("name").map(drop))?;
        let statuses = updates.iter().map(|update| update.text("status")).collect::<Result<Vec<_>>>()?;
        statuses
            .iter()
            .flatten()
            .chain([&status])
            .filter(|status| !status.is_empty())
            .try_for_each(|status| read_status(status).map(drop))?;
        Ok(Self {
            summary: text(&["summary"])?,
            duration: text(&["duration"])?,
            focus: text(&["focus"])?,
            achievements: data.list("achievements", false)?,
            updates,
            new_tasks,
            project: text(&["projectName"])?,
            status,
            observation: text(&["observation", "projectObservation"])?,
        })
    }

    /// With the three lists as JSON text, as clients have always had them.
    fn to_json(&self) -> Value {
        let encoded =
            |items: &[Args]| json!(items.iter().map(|item| &item.0).collect::<Vec<_>>()).to_string();
        json!({
            "summary": self.summary, "duration": self.duration, "focus": self.focus, "achievements": json!(self.achievements).to_string(),
            "taskUpdates": encoded(&self.updates), "projectName": self.project, "projectStatus": self.status,
            "projectObservation": self.observation, "newTasks": encoded(&self.new_tasks),
        })
    }

    fn apply(&self, editor: &mut Editor, id: &str, now: Millis) -> Result<()> {
        let find =
            |editor: &Editor, name: &str| (!name.is_empty()).then(|| editor.graph.require(name)).transpose();
        let mut created = Vec::new();
        // New tasks come first, so that the other stages can name them.
        for task in &self.new_tasks {
            let (name, description) =
                (for_memory(&task.required("name")?), Vec::from_iter(task.prose("description")?));
            let made = editor.create(&name, "task", &description, task.text("plan")?)?;
            let place = made.map_or_else(|| editor.graph.require(&name), Ok)?;
            if editor.graph[place].kind != "task" {
                return Err(fail(
                    format!("the new task {name:?} has the name of a {}", editor.graph[place].kind),
                    "revise the newTasks stage with another name",
                ));
            }
            // Active in the graph, and still to do in its plan.
            made.map(|place| {
                editor.graph.require("status:active").map(|active| editor.store(place, "has_status", active))
            })
            .transpose()?;
            description.iter().filter(|_| made.is_none()).for_each(|text| _ = editor.observe(place, text));
            task.text("priority")?.map(|priority| editor.set_priority(place, &priority)).transpose()?;
            created.push(place);
        }
        let focus = find(editor, &self.focus)?;
        let project =
            find(editor, &self.project)?.or(focus.filter(|focus| editor.graph[*focus].kind == "project"));
        for (task, place) in self.new_tasks.iter().zip(created) {
            project.into_iter().for_each(|project| editor.store(project, "contains", place));
            for later in task.list(task.spelling(&["precedesTask", "precedes"]), false)? {
                editor.relate(place, "precedes", editor.graph.require(&later)?)?;
            }
            for earlier in task.list("follows", false)? {
                editor.relate(editor.graph.require(&earlier)?, "precedes", place)?;
            }
        }
        for update in &self.updates {
            let place = editor.graph.require(&update.required("name")?)?;
            update.text("status")?.map(|status| editor.set_status(place, &status)).transpose()?;
            update.text("priority")?.map(|priority| editor.set_priority(place, &priority)).transpose()?;
            let is_finished = editor.graph.value(place, "status") == Some("complete");
            focus
                .filter(|focus| is_finished && *focus != place)
                .into_iter()
                .for_each(|focus| editor.store(focus, "resolves", place));
        }
        for (number, text) in self.achievements.iter().enumerate() {
            let name = (now..)
                .map(|time| format!("Achievement_{time}_{}", number + 1))
                .find(|name| !editor.graph.is_taken(name))
                .expect("some name is free");
            let place = editor.create(&name, "decision", std::slice::from_ref(text), None)?;
            focus
                .or(project)
                .zip(place)
                .into_iter()
                .for_each(|(focus, place)| editor.store(focus, "contains", place));
        }
        if !self.status.is_empty() || !self.observation.is_empty() {
            let project = project.ok_or_else(|| {
                misuse("the projectStatus stage names no project", "revise it with `projectName`")
            })?;
            (!self.status.is_empty()).then(|| editor.set_status(project, &self.status)).transpose()?;
            (!self.observation.is_empty()).then(|| editor.observe(project, &self.observation));
        }
        let project = project.map(|project| editor.graph[project].name.clone()).unwrap_or_default();
        editor.close(Closed {
            id: id.to_owned(),
            timestamp: precise_timestamp(now),
            summary: self.summary.clone(),
            duration: self.duration.clone(),
            focus: self.focus.clone(),
            project,
        });
        Ok(())
    }

    fn message(&self, plans: &[String]) -> String {
        let field = |item: &Args, key: &str| item.prose(key).ok().flatten();
        let priority = |item: &Args| {
            field(item, "priority").map(|priority| format!(" (Priority: {priority})")).unwrap_or_default()
        };
        let line = |item: &Args, key: &str| {
            format!(
                "- {}: {}{}",
                field(item, "name").unwrap_or_default(),
                field(item, key).unwrap_or_default(),
                priority(item)
            )
        };
        let status = (!self.status.is_empty())
            .then(|| format!("Project {} has been updated to: {}", self.project, self.status));
        [
            "# Development Session Recorded".to_owned(),
            if self.focus.is_empty() { String::new() } else { format!("\n\nFocus: {}", self.focus) },
            section(
                "## Achievements Documented",
                self.achievements.iter().map(|text| format!("- {text}")),
                "None",
            ),
            section("## Task Updates", self.updates.iter().map(|update| line(update, "status")), "None"),
            section(
                "## Project Status",
                status.into_iter().chain(Some(self.observation.clone()).filter(|text| !text.is_empty())),
                "Unchanged",
            ),
            section(
                "## New Tasks Added",
                self.new_tasks.iter().map(|task| line(task, "description")),
                "None",
            ),
            section("## Session Summary", Some(self.summary.clone()).filter(|text| !text.is_empty()), "None"),
            if plans.is_empty() {
                String::new()
            } else {
                format!("\n\nCommit .memories/ and {} to share this.", plans.join(", "))
            },
        ]
        .concat()
    }
}

/// The `endsession` tool.
pub fn end_session(workspace: &Workspace, args: &Args, now: Millis) -> Result<Reply> {
    let (id, name) = (args.required("sessionId")?, args.required_choice("stage", STAGES)?);
    let goes_on = args.flag("nextStageNeeded")?.ok_or_else(|| {
        misuse("`nextStageNeeded` is required", "give true, or false on the final assembly")
    })?;
    let (mut draft, existed, _lock) = Draft::open(workspace, &id)?;
    let mut editor = Editor::open(workspace, now)?;
    if !existed && !editor.has_closed(&id) {
        return Err(fail(
            format!("Session with ID {id} not found"),
            "call startsession first, and use the id that it gives",
        ));
    }
    let mut data = Value::from(args.object("stageData")?.0);
    crate::catalog::json::for_each_string(&mut data, "", &mut |_, text| *text = for_memory(text));
    let number = args
        .count("stageNumber")?
        .unwrap_or_else(|| 1 + STAGES.iter().position(|known| *known == name).unwrap_or(0));
    let mut stage = Stage {
        stage: name.to_owned(),
        stage_number: number,
        analysis: args.prose("analysis")?.unwrap_or_default(),
        stage_data: data,
        completed: !goes_on,
    };
    let mut reply = json!({ "success": true, "stageCompleted": name, "nextStageNeeded": goes_on, "endSessionArgs": null });
    if name != "assembly" {
        Assembly::of(&stage.stage_data.clone().into())?;
        if editor.has_closed(&id) {
            return Err(fail(
                format!("the session {id} is already recorded"),
                "call startsession to record more",
            ));
        }
        draft.put(
            stage.clone(),
            args.count("revisesStage")?.filter(|_| args.get("isRevision").is_some_and(|flag| flag != false)),
        );
        draft.save()?;
        if !goes_on {
            reply["message"] =
                "Nothing is applied until the assembly stage is sent with nextStageNeeded false.".into();
        }
    } else {
        let assembly = Assembly::of(&draft.gathered())?;
        stage.stage_data = assembly.to_json();
        if goes_on {
            reply["endSessionArgs"] = assembly.to_json();
        } else {
            let was_closed = editor.has_closed(&id);
            let plans = if was_closed {
                Vec::new()
            } else {
                assembly.apply(&mut editor, &id, now).and_then(|()| editor.commit())?
            };
            reply.as_object_mut().map(|fields| fields.remove("endSessionArgs"));
            (reply["sessionRecorded"], reply["alreadyRecorded"], reply["summaryMessage"]) =
                (true.into(), was_closed.into(), assembly.message(&plans).into());
        }
    }
    reply["stageResult"] = json!(stage);
    Ok(Reply::data(reply))
}

/// The `startsession` tool: the overview, and what the agent is to do with it.
pub fn start_session(workspace: &Workspace, now: Millis) -> Result<Reply> {
    let Reply { text, json } = open_session(workspace, now)?;
    let text = format!(
        "# Ask the user what this session is to focus on{text}\n\nThen call `loadcontext` with that entity's name and the developer session ID - {}.",
        json["sessionId"].as_str().unwrap_or_default()
    );
    Ok(Reply { text, json })
}

/// Starts a session, and gives an overview of what is active.
pub fn open_session(workspace: &Workspace, now: Millis) -> Result<Reply> {
    let id = format!("dev_{now}_{}", &uuid::Uuid::new_v4().simple().to_string()[..10]);
    Draft::open(workspace, &id)?.0.save()?;
    let (mut graph, _) = Graph::settled(workspace)?;
    graph.closed.sort_by(|a, b| b.timestamp.cmp(&a.timestamp));
    let of = |kind: &str| {
        graph.all().filter(|place| graph[*place].kind == kind && graph.is_active(*place)).collect::<Vec<_>>()
    };
    let mut tasks = of("task");
    tasks.retain(|task| graph.value(*task, "priority") == Some("high"));
    let line = |place: &Place| {
        let told = graph[*place].observations.first().map(|text| format!(": {}", clip(&one_line(text), 60)));
        format!("- {}{}", graph[*place].name, told.unwrap_or_default())
    };
    let recent = &graph.closed[..graph.closed.len().min(3)];
    let sessions = recent.iter().map(|session| {
        let parts = [&session.project, &session.focus, &clip(&one_line(&session.summary), 100).into_owned()]
            .map(String::clone);
        format!("- {}", parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" - "))
    });
    let text = [
        section("## Recent Development Sessions", sessions, "No recent sessions found."),
        section("## Active Projects", of("project").iter().map(line), "No active projects found."),
        section("## High-Priority Tasks", tasks.iter().map(line), "No high-priority tasks found."),
        section("## Upcoming Milestones", of("milestone").iter().map(line), "No upcoming milestones found."),
        graph.faults.iter().map(|fault| format!("\n\nNot read: {fault}")).collect(),
    ];
    let json = json!({ "sessionId": id, "sessions": recent, "projects": graph.names(&of("project")), "tasks": graph.names(&tasks), "milestones": graph.names(&of("milestone")), "skipped": graph.faults });
    Ok(Reply { text: text.concat(), json })
}
