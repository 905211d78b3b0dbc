//! The tools. Every word here costs context in each of an agent's sessions.

use anyhow::Result;
use serde_json::{Map, Value, json};
use smem_base::error::Hinted;
use smem_base::named_enum;
use smem_base::time::{Millis, now};
use smem_memory::graph::StageName;
use smem_memory::{Caller, Workspace, brief, checkpoint};

use super::args::{Args, names};
use super::{graph, memory};
use crate::present::Answer;

named_enum! {
    /// Tools that are offered together.
    pub enum Group {
        Memory = "memory",
        Sessions = "sessions",
        Graph = "graph",
        Patterns = "patterns",
        Plans = "plans",
    }
}

pub struct Tool {
    pub name: &'static str,
    pub group: Group,
    pub description: &'static str,
    pub schema: Map<String, Value>,
    pub only_reads: bool,
    run: Run,
}

enum Run {
    /// In the workspace that the arguments name.
    In(fn(&Workspace, &Args, Millis) -> Result<Answer>),
    Anywhere(fn(&Caller, &Args, Millis) -> Result<Answer>),
}

/// Arguments that clients of the replaced tools send, which work even where a tool does not list them.
const UNLISTED: &[&str] = &["workspace", "planId", "plan_id", "briefId", "brief_id", "totalStages"];

impl Tool {
    pub(super) fn call(&self, caller: &Caller, args: &Args) -> Result<Answer> {
        let mut answer = match self.run {
            Run::In(run) => run(&caller.workspace(args.text("workspace")?.as_deref())?, args, now())?,
            Run::Anywhere(run) => run(caller, args, now())?,
        };
        let unknown: Vec<_> = args
            .0
            .keys()
            .filter(|key| self.schema["properties"].get(key).is_none() && !UNLISTED.contains(&key.as_str()))
            .cloned()
            .collect();
        if !unknown.is_empty() {
            answer.json["ignoredArguments"] = json!(unknown);
            let note = format!("\n\nIgnored, as {} has no such argument: {}.", self.name, unknown.join(", "));
            answer.markdown = answer.markdown.map(|text| text + &note);
        }
        Ok(answer)
    }

    /// A failure in the form that this tool's clients expect, and whether it is flagged as one.
    pub(super) fn failure(&self, error: &anyhow::Error) -> (String, bool) {
        let hint =
            error.downcast_ref::<Hinted>().map(|hinted| format!("; {}", hinted.hint)).unwrap_or_default();
        let text = format!("{error:#}{hint}");
        if self.group == Group::Graph {
            (format!("{:#}", json!({ "success": false, "error": text })), false)
        } else {
            (format!("Error: {text}"), true)
        }
    }

    /// What listing it costs a client.
    pub fn tokens(&self) -> usize {
        smem_base::text::token_estimate(
            &json!({ "name": self.name, "description": self.description, "inputSchema": self.schema })
                .to_string(),
        )
    }
}

/// A schema from `name:type` words, with `!` after a required one. A type is `s`tring, `n`umber,
/// `b`oolean, `l`ist of strings, `o`bject or `a`rray of anything; `choices` makes some enums.
fn schema(fields: &str, choices: &[(&str, Vec<&str>)]) -> Map<String, Value> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, kind) in fields.split(' ').filter_map(|field| field.split_once(':')) {
        let mut property = match &kind[..1] {
            "l" => json!({ "type": "array", "items": { "type": "string" } }),
            "a" => {
                json!({ "type": "array", "items": { "anyOf": [{ "type": "object" }, { "type": "string" }] } })
            }
            letter => {
                json!({ "type": (["string", "number", "boolean", "object"].into_iter().find(|word| word.starts_with(letter))) })
            }
        };
        choices
            .iter()
            .filter(|(key, _)| *key == name)
            .for_each(|(_, values)| property["enum"] = json!(values));
        required.extend(kind.ends_with('!').then_some(name));
        properties.insert(name.to_owned(), property);
    }
    let required = (!required.is_empty()).then(|| ("required".to_owned(), json!(required)));
    [("type".to_owned(), json!("object")), ("properties".to_owned(), properties.into())]
        .into_iter()
        .chain(required)
        .collect()
}

#[rustfmt::skip]
pub fn tools() -> Vec<Tool> {
    use {Group::*, Run::*};
    let kinds = &[("type", names::<graph::ItemType>())];
    let write = |name, group, description, schema, run| Tool { name, group, description, schema, only_reads: false, run };
    let read = |name, group, description, schema, run| Tool { only_reads: true, ..write(name, group, description, schema, run) };
    vec![
        write("checkpoint", Memory,
            "Save what a later session needs and git cannot tell. Give only what is new. confidence: 1-5.",
            schema("description:s! type:s tags:l context:s decision:s alternatives:l impact:s evidence:l symbols:l next:s unknowns:l confidence:n workspace:s", &[("type", names::<checkpoint::Type>())]),
            In(memory::checkpoint)),
        read("recall", Memory,
            "Restore context. search: a question, answered from past sessions and all memory. open: a passage's id. since: 3d or a date. workspace: a path or all. budget: tokens.",
            schema("search:s open:s limit:n since:s from:s to:s days:n type:s tags:l file:s symbol:s briefId:s full:b includeMemory:b budget:n workspace:s", &[]),
            Anywhere(memory::recall)),
        write("brief", Memory,
            "Keep a short statement of direction. save needs title and content.",
            schema("action:s! id:s title:s content:s tags:l status:s activate:b updates:o workspace:s", &[("action", names::<brief::Action>()), ("status", names::<brief::Status>())]),
            In(memory::brief)),
        write("consolidate", Memory,
            "Distil checkpoints into memory when recall says so; follow the returned prompt. auto needs no model. session (id or latest) updates topics.",
            schema("all:b auto:b apply:o batch:s session:s force:b workspace:s", &[]),
            In(memory::consolidate)),
        write("session", Sessions,
            "List, show or summarize sessions (default: the latest). topics: what you know, as {debugging: {\"Root Cause\": ...}}.",
            schema("action:s! id:s branch:s tag:s date:s status:s file:s limit:n summary:s workDone:l decisions:l nextSteps:l notes:l topics:o force:b", &[("action", names::<memory::SessionAction>())]),
            In(memory::session)),
        write("startsession", Graph,
            "Start a session: gives its id and open work.",
            schema("", &[]),
            In(graph::start_session)),
        read("loadcontext", Graph,
            "Show a graph entity or a task, with what surrounds it.",
            schema("entityName:s! entityType:s sessionId:s", &[]),
            In(graph::load)),
        write("buildcontext", Graph,
            "Add to the knowledge graph. data: entities {name, entityType, observations}, relations {from, to, relationType} or observations {entityName, contents}. Tasks go to workplans/. Set a status by has_status to status:inactive|active|complete.",
            schema("type:s! data:a!", kinds),
            In(graph::build)),
        write("deletecontext", Graph,
            "Remove from the graph. data: entity names, relations {from, to, relationType} or observations {entityName, observations}.",
            schema("type:s! data:a!", kinds),
            In(graph::delete)),
        read("advancedcontext", Graph,
            "Query the graph. params: search {query}, nodes {names}, related {entityName, relationTypes?}, decisions {projectName}, milestone {milestoneName}.",
            schema("type:s! params:o", &[("type", names::<graph::QueryType>())]),
            In(graph::query)),
        write("endsession", Graph,
            "Record a session in stages, only if the user asks or approves. stageData: summary {summary, duration, focus}; achievements {achievements}; taskUpdates {taskUpdates: [{name, status, priority}]}; newTasks {newTasks: [{name, description, priority, precedesTask}]}; projectStatus {projectName, status, observation}. Status: inactive|active|complete. The assembly, with nextStageNeeded false, applies all or nothing.",
            schema("sessionId:s! stage:s! stageNumber:n nextStageNeeded:b! analysis:s stageData:o isRevision:b revisesStage:n", &[("stage", names::<StageName>())]),
            In(graph::end_session)),
        read("patterns", Patterns,
            "Find the team's fixes for a task or an error's output.",
            schema("task:s error:s command:s limit:n", &[]),
            In(memory::patterns)),
        write("suggest", Patterns,
            "Suggest a lesson for review, or reword the candidate `key`.",
            schema("resolution:s! title:s key:s command:s error:s", &[]),
            In(memory::suggest)),
        write("suggest_guard", Patterns,
            "Suggest a guard. never: as 'git push main'. Several: a JSON list.",
            schema("title:s! resolution:s never:l instead:l unless:s with_text:s without_text:s never_edit:s never_write:s \
                must_write:s regex:b never_skill:s never_tool:s remind_on:s run:s run_from:s must_pass:s \
                must_change:s when_changed:s at:s only_in:s on_branch:s only_on:s firm:b", &[]),
            In(memory::suggest_guard)),
        write("learn", Patterns,
            "Read past sessions for rules: get a part, give its answer.",
            schema("answer:o", &[]),
            In(memory::learn)),
        read("unexplained", Patterns,
            "List recurring failures with no fix, or show one.",
            schema("key:s", &[]),
            In(memory::unexplained)),
        write("explain", Patterns,
            "Give such a failure's cause (its words) and fix.",
            schema("key:s! cause:s! resolution:s! title:s quote:s", &[]),
            In(memory::explain)),
        read("state", Plans,
            "Workplans' next steps, waiting tasks and pending decisions.",
            schema("limit:n", &[]),
            In(memory::state)),
    ]
}
