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
    pub description: String,
    pub schema: Map<String, Value>,
    /// Arguments that few calls need. The description names them, which costs a third of a place in the schema.
    rare: Vec<&'static str>,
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
            .filter(|key| self.schema["properties"].get(key).is_none())
            .filter(|key| UNLISTED.iter().chain(&self.rare).all(|known| known != key))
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

/// The listed arguments, and the rare ones.
type Arguments = (Map<String, Value>, Vec<&'static str>);

/// A schema from `name:type` words, with `!` after a required one. A type is `s`tring, `n`umber,
/// `b`oolean, `l`ist of strings, `o`bject or `a`rray of anything; `choices` makes some enums. A name with no type is a rare one.
fn schema(fields: &'static str, choices: &[(&str, Vec<&str>)]) -> Arguments {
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
    let schema = [("type".to_owned(), json!("object")), ("properties".to_owned(), properties.into())];
    let rare = fields.split_whitespace().filter(|field| !field.contains(':'));
    (schema.into_iter().chain(required).collect(), rare.collect())
}

#[rustfmt::skip]
pub fn tools() -> Vec<Tool> {
    use {Group::*, Run::*};
    let kinds = &[("type", names::<graph::ItemType>())];
    let write = |name, group, about: &str, (schema, rare): Arguments, run| {
        let also = if rare.is_empty() { String::new() } else { format!(" Also takes {}.", rare.join(" ")) };
        Tool { name, group, description: format!("{about}{also}"), schema, rare, only_reads: false, run }
    };
    let read = |name, group, description, schema, run| Tool { only_reads: true, ..write(name, group, description, schema, run) };
    vec![
        write("checkpoint", Memory,
            "Save what a later session needs and git cannot tell.",
            schema("description:s! type:s decision:s next:s tags context alternatives impact evidence symbols unknowns confidence workspace", &[("type", names::<checkpoint::Type>())]),
            In(memory::checkpoint)),
        read("recall", Memory,
            "Restore context. search: a question for past sessions and memory. open: a passage's id. since: 3d or a date.",
            schema("search:s open:s since:s budget limit from to days type tags file symbol briefId full includeMemory workspace", &[]),
            Anywhere(memory::recall)),
        read("why", Memory,
            "The session behind FILE:LINE, a file or a commit.",
            schema("target:s!", &[]),
            In(memory::why)),
        write("brief", Memory,
            "Keep a short statement of direction.",
            schema("action:s! id:s title:s content:s tags status activate updates", &[("action", names::<brief::Action>())]),
            In(memory::brief)),
        write("consolidate", Memory,
            "Distil checkpoints when recall says so, and follow the answer.",
            schema("apply:o batch:s all auto session force", &[]),
            In(memory::consolidate)),
        write("session", Sessions,
            "Past sessions, by default the latest. topics: {debugging: {\"Root Cause\": ...}}.",
            schema("action:s! id:s summary:s topics:o workDone decisions nextSteps notes branch tag date status file limit force", &[("action", names::<memory::SessionAction>())]),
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
            "Record a session in stages, only when the user asks or approves. stageData: summary {summary, duration, focus}; achievements {achievements}; taskUpdates {taskUpdates: [{name, status, priority}]}; newTasks {newTasks: [{name, description, priority, precedesTask}]}; projectStatus {projectName, status, observation}. Status: inactive|active|complete. The assembly, with nextStageNeeded false, applies all or nothing.",
            schema("sessionId:s! stage:s! stageNumber:n nextStageNeeded:b! analysis:s stageData:o isRevision:b revisesStage:n", &[("stage", names::<StageName>())]),
            In(graph::end_session)),
        read("patterns", Patterns,
            "Find the team's fixes for a task or an error's output.",
            schema("task:s error:s command limit", &[]),
            In(memory::patterns)),
        write("suggest", Patterns,
            "Suggest a lesson for review, or reword the candidate `key`.",
            schema("resolution:s! title:s key command error", &[]),
            In(memory::suggest)),
        write("suggest_guard", Patterns,
            "Suggest a guard. never: as 'git push main'. Several: a JSON list.",
            schema("title:s! never:s instead:s resolution unless with_text without_text never_edit never_write must_write regex \
                never_skill never_tool remind_on run run_from must_pass must_change when_changed at only_in on_branch only_on firm", &[]),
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
            schema("key:s! cause:s! resolution:s! title quote", &[]),
            In(memory::explain)),
        read("state", Plans,
            "Workplans' next steps, waiting tasks and pending decisions.",
            schema("limit:n", &[]),
            In(memory::state)),
    ]
}

/// When to call each tool. Agents show this at the start, and a tool's description only once the model searches for it.
const WHEN: &[(&str, &str)] = &[
    (
        "recall",
        "Call `recall` with a question before you decide or investigate what an earlier session may have settled.",
    ),
    ("why", "Call `why` before you change code whose reason is unclear."),
    ("patterns", "Call `patterns` with an error that you do not understand."),
    ("checkpoint", "Call `checkpoint` after a decision that git will not explain."),
];

pub fn instructions<'t>(tools: impl Iterator<Item = &'t Tool>) -> String {
    let offered: Vec<_> = tools.map(|tool| tool.name).collect();
    let sentences = WHEN.iter().filter(|(name, _)| offered.contains(name)).map(|(_, sentence)| *sentence);
    Vec::from_iter(["This project's memory of past agent sessions."].into_iter().chain(sentences)).join(" ")
}

/// The groups that were chosen. With none, every tool can be called.
pub struct Choice(pub Vec<Group>);

impl Choice {
    pub fn serves(&self, tool: &Tool) -> bool {
        self.0.is_empty() || self.0.contains(&tool.group)
    }

    /// Unless they are chosen, the graph's tools cost nothing in a project that has no graph.
    pub fn listed(&self, caller: &Caller) -> Vec<Tool> {
        let has_graph = caller.workspace(None).is_ok_and(|workspace| smem_memory::graph::exists(&workspace));
        let is_of_use = |tool: &Tool| tool.group != Group::Graph || has_graph || !self.0.is_empty();
        tools().into_iter().filter(|tool| self.serves(tool) && is_of_use(tool)).collect()
    }
}
