//! The start and the close of a session of the graph.

use serde_json::{Value, json};
use smem_base::text::{clip, one_line};
use smem_memory::graph::{Closing, Graph, Place, Recorded, Stage};

use super::answer::{Answer, not_read, section};

/// What is active, after an `opening` and before an `ending` that tell the reader what to do with it.
pub fn session_started(id: &str, graph: &Graph, opening: &str, ending: &str) -> Answer {
    let [projects, mut tasks, milestones] = ["project", "task", "milestone"].map(|kind| graph.active(kind));
    tasks.retain(|task| graph.value(*task, "priority") == Some("high"));
    let line = |place: &Place| {
        let told = graph[*place].observations.first().map(|text| format!(": {}", clip(&one_line(text), 60)));
        format!("- {}{}", graph[*place].name, told.unwrap_or_default())
    };
    let recent = graph.recent_sessions();
    let sessions = recent.iter().map(|session| {
        let parts = [
            session.project.clone(),
            session.focus.clone(),
            clip(&one_line(&session.summary), 100).into_owned(),
        ];
        format!("- {}", parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" - "))
    });
    let parts = [
        section("## Recent Development Sessions", sessions, "No recent sessions found."),
        section("## Active Projects", projects.iter().map(line), "No active projects found."),
        section("## High-Priority Tasks", tasks.iter().map(line), "No high-priority tasks found."),
        section("## Upcoming Milestones", milestones.iter().map(line), "No upcoming milestones found."),
        not_read(&graph.faults),
    ];
    let json = json!({
        "sessionId": id, "sessions": recent, "projects": graph.names(&projects), "tasks": graph.names(&tasks),
        "milestones": graph.names(&milestones), "skipped": graph.faults,
    });
    Answer::new(format!("{opening}{}{ending}", parts.concat()), json)
}

/// With the three lists as JSON text, as clients have always had them. `sent` has the two lists of
/// tasks in the client's own spelling.
pub fn assembled(closing: &Closing, sent: Option<[Value; 2]>) -> Value {
    let [updates, new_tasks] = sent.unwrap_or_else(|| {
        let updates = closing.updates.iter().map(|task| json!({ "name": task.name, "status": task.status }));
        [updates.collect(), closing.new_tasks.iter().map(|task| json!({ "name": task.name })).collect()]
    });
    json!({
        "summary": closing.summary, "duration": closing.duration, "focus": closing.focus, "achievements": json!(closing.achievements).to_string(),
        "taskUpdates": updates.to_string(), "projectName": closing.project, "projectStatus": closing.status,
        "projectObservation": closing.observation, "newTasks": new_tasks.to_string(),
    })
}

/// `stage` is the assembly as it was taken.
pub fn recorded(Recorded { closing, is_repeat, plans }: &Recorded, stage: &Stage) -> Answer {
    let line = |name: &str, told: &Option<String>, priority: &Option<String>| {
        let priority = priority.as_ref().map(|priority| format!(" (Priority: {priority})"));
        format!("- {name}: {}{}", told.as_deref().unwrap_or_default(), priority.unwrap_or_default())
    };
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let status = given(&closing.status)
        .map(|status| format!("Project {} has been updated to: {status}", closing.project));
    let updates = closing.updates.iter().map(|task| line(&task.name, &task.status, &task.priority));
    let new_tasks = closing.new_tasks.iter().map(|task| line(&task.name, &task.description, &task.priority));
    let text = [
        "# Development Session Recorded".to_owned(),
        given(&closing.focus).map(|focus| format!("\n\nFocus: {focus}")).unwrap_or_default(),
        section(
            "## Achievements Documented",
            closing.achievements.iter().map(|text| format!("- {text}")),
            "None",
        ),
        section("## Task Updates", updates, "None"),
        section("## Project Status", status.into_iter().chain(given(&closing.observation)), "Unchanged"),
        section("## New Tasks Added", new_tasks, "None"),
        section("## Session Summary", given(&closing.summary), "None"),
        given(&plans.join(", "))
            .map(|plans| format!("\n\nCommit .memories/ and {plans} to share this."))
            .unwrap_or_default(),
    ];
    let json = json!({
        "success": true, "stageCompleted": "assembly", "nextStageNeeded": false, "stageResult": stage,
        "sessionRecorded": true, "alreadyRecorded": is_repeat, "summaryMessage": text.concat(),
    });
    Answer::new(text.concat(), json)
}
