//! Closing a session. One change applies all that it did and records it, so a retry finds it done.

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::time::{Millis, precise_timestamp};

use super::editor::{Editor, read_status};
use super::log::Closed;
use crate::given::clean;
use crate::workspace::Workspace;

/// What a session did. An empty text says nothing.
#[derive(Clone, Default)]
pub struct Closing {
    pub summary: String,
    pub duration: String,
    pub focus: String,
    pub achievements: Vec<String>,
    pub updates: Vec<TaskUpdate>,
    pub new_tasks: Vec<NewTask>,
    pub project: String,
    /// The project's new status, and an observation on it.
    pub status: String,
    pub observation: String,
}

#[derive(Clone)]
pub struct TaskUpdate {
    pub name: String,
    pub status: Option<String>,
    pub priority: Option<String>,
}

#[derive(Clone, Default)]
pub struct NewTask {
    pub name: String,
    pub description: Option<String>,
    pub priority: Option<String>,
    pub plan: Option<String>,
    pub precedes: Vec<String>,
    pub follows: Vec<String>,
}

pub struct Recorded {
    /// Without secrets or home folders.
    pub closing: Closing,
    /// Whether it was recorded before, so that nothing changed now.
    pub is_repeat: bool,
    /// The plans that changed.
    pub plans: Vec<String>,
}

pub fn close(workspace: &Workspace, id: &str, mut closing: Closing, now: Millis) -> Result<Recorded> {
    closing.texts().for_each(|text| *text = clean(text));
    let mut editor = Editor::open(workspace, now)?;
    let is_repeat = editor.graph.has_closed(id);
    let plans = if is_repeat {
        Vec::new()
    } else {
        closing.apply(&mut editor, id, now).and_then(|()| editor.commit())?
    };
    Ok(Recorded { closing, is_repeat, plans })
}

impl Closing {
    /// Fails on a status that is none, so that a stage can be refused when it is sent.
    pub fn check(&self) -> Result<()> {
        let statuses = self.updates.iter().flat_map(|update| &update.status).chain([&self.status]);
        statuses.filter(|status| !status.is_empty()).try_for_each(|status| read_status(status).map(drop))
    }

    /// Those that get stored.
    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let tasks =
            self.new_tasks.iter_mut().flat_map(|task| task.description.iter_mut().chain([&mut task.name]));
        let own = [
            &mut self.summary,
            &mut self.duration,
            &mut self.focus,
            &mut self.project,
            &mut self.observation,
        ];
        own.into_iter().chain(&mut self.achievements).chain(tasks)
    }

    fn apply(&self, editor: &mut Editor, id: &str, now: Millis) -> Result<()> {
        let find = |editor: &Editor, name: &str| match name {
            "" => Ok(None),
            name => editor.graph.require(name).map(Some),
        };
        let mut created = Vec::new();
        // New tasks come first, so that the other stages can name them.
        for task in &self.new_tasks {
            let name = &task.name;
            let made = editor.create(name, "task", task.description.as_slice(), task.plan.clone())?;
            let place = made.map_or_else(|| editor.graph.require(name), Ok)?;
            if editor.graph[place].kind != "task" {
                return Err(fail(
                    format!("the new task {name:?} has the name of a {}", editor.graph[place].kind),
                    "revise the newTasks stage with another name",
                ));
            }
            if made.is_some() {
                // Active in the graph, and still to do in its plan.
                editor.store(place, "has_status", editor.graph.require("status:active")?);
            } else if let Some(text) = &task.description {
                editor.observe(place, text);
            }
            if let Some(priority) = &task.priority {
                editor.set_priority(place, priority)?;
            }
            created.push(place);
        }
        let focus = find(editor, &self.focus)?;
        let project =
            find(editor, &self.project)?.or(focus.filter(|focus| editor.graph[*focus].kind == "project"));
        for (task, place) in self.new_tasks.iter().zip(created) {
            if let Some(project) = project {
                editor.store(project, "contains", place);
            }
            for later in &task.precedes {
                editor.relate(place, "precedes", editor.graph.require(later)?)?;
            }
            for earlier in &task.follows {
                editor.relate(editor.graph.require(earlier)?, "precedes", place)?;
            }
        }
        for update in &self.updates {
            let place = editor.graph.require(&update.name)?;
            if let Some(status) = &update.status {
                editor.set_status(place, status)?;
            }
            if let Some(priority) = &update.priority {
                editor.set_priority(place, priority)?;
            }
            let is_finished = editor.graph.value(place, "status") == Some("complete");
            if let Some(focus) = focus.filter(|focus| is_finished && *focus != place) {
                editor.store(focus, "resolves", place);
            }
        }
        for (number, text) in self.achievements.iter().enumerate() {
            let mut names = (now..).map(|time| format!("Achievement_{time}_{}", number + 1));
            let name = names.find(|name| !editor.graph.is_taken(name)).expect("some name is free");
            let place = editor.create(&name, "decision", std::slice::from_ref(text), None)?;
            if let Some((owner, place)) = focus.or(project).zip(place) {
                editor.store(owner, "contains", place);
            }
        }
        if !self.status.is_empty() || !self.observation.is_empty() {
            let project = project.ok_or_else(|| {
                misuse("the projectStatus stage names no project", "revise it with `projectName`")
            })?;
            if !self.status.is_empty() {
                editor.set_status(project, &self.status)?;
            }
            if !self.observation.is_empty() {
                editor.observe(project, &self.observation);
            }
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
}
