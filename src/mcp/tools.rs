//! The tools. Every word here costs context in each of an agent's sessions.

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::capture::{self, Membership, Places, Scope, Store};

use crate::base::error::{Hinted, fail};
use crate::base::time::{Millis, now};
use crate::curate::{self, suggestions};
use crate::memory::sessions::Sessions;
use crate::memory::{Args, Reply, Whereabouts, Workspace, brief, checkpoint, consolidation, graph, recall};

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
    run: fn(&Whereabouts, &Args, Millis) -> Result<Reply>,
}

/// Older spellings of arguments, which work but are not listed.
const UNLISTED: &[&str] = &["workspace", "planId", "plan_id", "briefId", "brief_id", "totalStages"];

impl Tool {
    pub fn call(&self, whereabouts: &Whereabouts, args: &Args) -> Result<Reply> {
        let mut reply = (self.run)(whereabouts, args, now())?;
        let unknown: Vec<_> = args
            .0
            .keys()
            .filter(|key| self.schema["properties"].get(key).is_none() && !UNLISTED.contains(&key.as_str()))
            .cloned()
            .collect();
        if !unknown.is_empty() {
            let is_data = reply.text.starts_with('{');
            reply.json["ignoredArguments"] = json!(unknown);
            reply.text = if is_data {
                format!("{:#}", reply.json)
            } else {
                format!(
                    "{}\n\nIgnored, as {} has no such argument: {}.",
                    reply.text,
                    self.name,
                    unknown.join(", ")
                )
            };
        }
        Ok(reply)
    }

    /// A failure in the form that this tool's clients expect, and whether it is flagged as one.
    pub fn failure(&self, error: &anyhow::Error) -> (String, bool) {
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
        crate::base::text::token_estimate(
            &json!({ "name": self.name, "description": self.description, "inputSchema": self.schema })
                .to_string(),
        )
    }
}

/// Runs `work` on this project's sessions, after capturing what is new.
pub fn with_sessions<T>(
    workspace: &Workspace,
    now: Millis,
    work: impl FnOnce(&Sessions) -> Result<T>,
) -> Result<T> {
    let (environment, repo) = (
        &workspace.environment,
        workspace
            .repo()
            .ok_or_else(|| fail("sessions belong to a git repository, and this is none", "run `git init`"))?,
    );
    let detector = curate::detector_of(repo)?;
    let (store, scope) = (
        Store::open(&environment.smem_home()?)?,
        Scope { repository: Some(Membership::of(repo)), since: None },
    );
    let places = Places::of_user(environment)?;
    capture::capture(&store, &places, &scope, &detector, capture::budget(Some(repo))?, &mut |_, _| {})?;
    let sessions = Sessions::open(&store, &detector, &scope, Some(workspace), environment, now)?;
    sessions.record(None)?;
    work(&sessions)
}

fn consolidate(at: &Whereabouts, args: &Args, now: Millis) -> Result<Reply> {
    let workspace = at.workspace(args)?;
    let Some(name) = args.text("session")? else { return consolidation::run(&workspace, args, now) };
    with_sessions(&workspace, now, |sessions| {
        sessions.consolidate(Some(&*name).filter(|name| *name != "all"), None, args.is_on("force")?)
    })
}

fn session(at: &Whereabouts, args: &Args, now: Millis) -> Result<Reply> {
    let (action, id) = (
        args.required_choice("action", &["list", "show", "summarize"])?,
        args.text("id")?.unwrap_or("latest".to_owned()),
    );
    with_sessions(&at.workspace(args)?, now, |sessions| match action {
        "show" => sessions.show(&id),
        "summarize" => sessions.summarize(&id, args),
        _ => {
            let mut args = args.clone();
            args.0.entry("limit").or_insert(10.into());
            let (found, skipped) = sessions.list(&args)?;
            let lines = found.iter().map(|one| {
                format!(
                    "- {} {:.16} {}: {}",
                    one.id,
                    one.started,
                    one.branch.as_deref().unwrap_or("-"),
                    one.summary
                )
            });
            let lines: Vec<_> =
                lines.chain(skipped.iter().map(|fault| format!("Not read: {fault}"))).collect();
            Ok(Reply {
                text: if lines.is_empty() { "No session fits.".to_owned() } else { lines.join("\n") },
                json: json!({ "sessions": found, "skipped": skipped }),
            })
        }
    })
}

fn suggest(at: &Whereabouts, args: &Args, _: Millis) -> Result<Reply> {
    let new = suggestions::Suggestion {
        key: args.text("key")?,
        title: args.text("title")?,
        resolution: args.required("resolution")?,
        command: args.text("command")?,
        error: args.text("error")?,
    };
    let key = suggestions::add(&at.workspace(args)?.notebook()?.folder, new)?;
    Ok(Reply {
        text: format!("Suggested {key}. It is no rule until a person promotes it in `git smem review`."),
        json: json!({ "key": key }),
    })
}

/// A schema from `name:type` words, with `!` after a required one. A type is `s`tring, `n`umber,
/// `b`oolean, `l`ist of strings, `o`bject or `a`rray of anything; `choices` makes some enums.
fn schema(fields: &str, choices: &[(&str, &[&str])]) -> Map<String, Value> {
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
    use Group::*;
    const KINDS: &[(&str, &[&str])] = &[("type", &["entities", "relations", "observations"])];
    let write = |name, group, description, schema, run| Tool { name, group, description, schema, only_reads: false, run };
    let read = |name, group, description, schema, run| Tool { only_reads: true, ..write(name, group, description, schema, run) };
    vec![
        write("checkpoint", Memory,
            "Save what a later session needs and git cannot tell: a milestone, decision, incident or learning. Describe only what is new, in markdown. confidence is 1-5.",
            schema("description:s! type:s tags:l context:s decision:s alternatives:l impact:s evidence:l symbols:l next:s unknowns:l confidence:n workspace:s", &[("type", checkpoint::TYPES)]),
            |at, args, now| checkpoint::save(&at.workspace(args)?, args, now)),
        read("recall", Memory,
            "Restore context: the active brief, consolidated memory and recent checkpoints. search ranks all memory. since: 2h, 3d or a date. workspace: a path or all. budget: tokens.",
            schema("search:s limit:n since:s from:s to:s days:n type:s tags:l file:s symbol:s briefId:s full:b includeMemory:b budget:n workspace:s", &[]),
            recall::run),
        write("brief", Memory,
            "Keep a short statement of direction across sessions. save needs title and content; id defaults to the active brief.",
            schema("action:s! id:s title:s content:s tags:l status:s activate:b updates:o workspace:s", &[("action", brief::ACTIONS), ("status", brief::STATUSES)]),
            |at, args, now| brief::run(&at.workspace(args)?, args, now)),
        write("consolidate", Memory,
            "Distil checkpoints into memory when recall recommends it: follow the returned prompt, which ends in apply and batch. auto needs no model. session (an id or latest) updates topic files instead.",
            schema("all:b auto:b apply:o batch:s session:s force:b workspace:s", &[]),
            consolidate),
        write("session", Sessions,
            "List, show or summarize recorded agent sessions (id defaults to the latest). topics gives what needs judgement, as {debugging: {\"Root Cause\": ...}}; leave out what you do not know.",
            schema("action:s! id:s branch:s tag:s date:s status:s file:s limit:n summary:s workDone:l decisions:l nextSteps:l notes:l topics:o force:b", &[("action", &["list", "show", "summarize"])]),
            session),
        write("startsession", Graph,
            "Start a development session: gives its id, recent sessions, active projects, high-priority tasks and milestones.",
            schema("", &[]),
            |at, args, now| graph::start_session(&at.workspace(args)?, now)),
        read("loadcontext", Graph,
            "Show an entity of the knowledge graph with what surrounds it. A task goes by title or id.",
            schema("entityName:s! entityType:s sessionId:s", &[]),
            |at, args, now| graph::load_context(&at.workspace(args)?, args, now)),
        write("buildcontext", Graph,
            "Add to the knowledge graph. data: entities {name, entityType, observations}, relations {from, to, relationType} or observations {entityName, contents}. Tasks go to workplans/. Set a status by has_status to status:inactive|active|complete.",
            schema("type:s! data:a!", KINDS),
            |at, args, now| graph::build(&at.workspace(args)?, args, now)),
        write("deletecontext", Graph,
            "Remove from the knowledge graph. data: entity names, relations {from, to, relationType} or observations {entityName, observations}.",
            schema("type:s! data:a!", KINDS),
            |at, args, now| graph::delete(&at.workspace(args)?, args, now)),
        read("advancedcontext", Graph,
            "Query the knowledge graph. params: search {query}, nodes {names}, related {entityName, relationTypes?}, decisions {projectName}, milestone {milestoneName}.",
            schema("type:s! params:o", &[("type", graph::QUERIES)]),
            |at, args, _| graph::query(&at.workspace(args)?, args)),
        write("endsession", Graph,
            "Record a session in stages. Use only when the user explicitly asks for it or approves. stageData: summary {summary, duration, focus}; achievements {achievements}; taskUpdates {taskUpdates: [{name, status, priority}]}; newTasks {newTasks: [{name, description, priority, precedesTask}]}; projectStatus {projectName, status, observation}. Status: inactive|active|complete. The assembly, with nextStageNeeded false, applies all or nothing.",
            schema("sessionId:s! stage:s! stageNumber:n totalStages:n nextStageNeeded:b! analysis:s stageData:o isRevision:b revisesStage:n", &[("stage", graph::STAGES)]),
            |at, args, now| graph::end_session(&at.workspace(args)?, args, now)),
        read("patterns", Patterns,
            "Look up the team's approved fixes for a task, or for an error's output.",
            schema("task:s error:s command:s limit:n", &[]),
            |at, args, _| crate::distribute::lookup(&at.workspace(args)?, args)),
        write("suggest", Patterns,
            "Suggest a lesson for human review (title, resolution), or better wording for the candidate with this key. Promotes nothing.",
            schema("resolution:s! title:s key:s command:s error:s", &[]),
            suggest),
        read("state", Plans,
            "The workplans' summary: next steps, waiting tasks and pending decisions.",
            schema("limit:n", &[]),
            |at, args, _| crate::hub::state(&at.workspace(args)?, args)),
    ]
}
