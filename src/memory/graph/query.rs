//! The `advancedcontext` tool, and the questions that it shares with `loadcontext`.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::view::{Graph, Place};
use crate::memory::{Args, Reply, Workspace};

pub const QUERIES: &[&str] = &["graph", "search", "nodes", "related", "decisions", "milestone"];

impl Graph {
    /// The graph as it stands between changes.
    pub(super) fn settled(workspace: &Workspace) -> Result<(Self, crate::workplan::Shelf)> {
        let _lock = workspace.lock()?;
        Self::load(workspace)
    }

    pub(super) fn of_kind(&self, places: impl IntoIterator<Item = Place>, kind: &str) -> Vec<Place> {
        let mut seen = HashSet::new();
        places.into_iter().filter(|place| self[*place].kind == kind && seen.insert(*place)).collect()
    }

    /// Whatever has any relation with an entity, either way.
    pub(super) fn neighbours(&self, place: Place) -> impl Iterator<Item = Place> {
        self.outgoing(place).chain(self.incoming(place)).map(|(_, other)| other)
    }

    /// Those of a project and its components, newest first by a `Date:` observation or else by when they were made.
    pub(super) fn decisions(&self, project: Place) -> Vec<Place> {
        let components = self.of_kind(self.neighbours(project), "component");
        let mut found = self.of_kind(
            [project].into_iter().chain(components).flat_map(|place| self.neighbours(place)),
            "decision",
        );
        let date = |place: Place| {
            let stated = self[place]
                .observations
                .iter()
                .find_map(|text| crate::base::time::parse_day(text.strip_prefix("Date:")?).ok());
            stated.map_or_else(|| crate::base::time::date(self[place].time), |day| day.to_string())
        };
        found.sort_by_cached_key(|place| std::cmp::Reverse((date(*place), *place)));
        found
    }

    /// A milestone's tasks that are complete, in progress and not started, and the percentage that is complete.
    pub(super) fn progress(&self, milestone: Place) -> ([Vec<Place>; 3], usize) {
        let (tasks, mut groups) =
            (self.of_kind(self.neighbours(milestone), "task"), <[Vec<Place>; 3]>::default());
        tasks.iter().for_each(|task| {
            groups[["complete", "active"]
                .iter()
                .position(|status| self.value(*task, "status") == Some(status))
                .unwrap_or(2)]
            .push(*task)
        });
        let percentage = (100 * groups[0].len() + tasks.len() / 2).checked_div(tasks.len()).unwrap_or(0);
        (groups, percentage)
    }

    pub(super) fn names(&self, places: &[Place]) -> Vec<&str> {
        places.iter().map(|place| &*self[*place].name).collect()
    }

    /// For each of `tasks` that is in a sequence, what comes before and after it.
    pub(super) fn sequencing(&self, tasks: &[Place]) -> Vec<(&str, Vec<&str>, Vec<&str>)> {
        let around = |task: &Place| {
            (
                &*self[*task].name,
                self.names(&self.sources(*task, "precedes")),
                self.names(&self.targets(*task, "precedes")),
            )
        };
        tasks.iter().map(around).filter(|(_, before, after)| before.len() + after.len() > 0).collect()
    }

    fn entities(&self, places: &[Place]) -> Value {
        places.iter().map(|place| self[*place].to_json()).collect()
    }

    /// Some entities, with the relations among them.
    fn part(&self, places: Vec<Place>) -> Value {
        let within: HashSet<_> = places.iter().collect();
        let relations = places.iter().flat_map(|from| {
            self.outgoing(*from)
                .filter(|(_, to)| within.contains(to))
                .map(|(kind, to)| self.relation(*from, kind, to))
        });
        json!({ "entities": self.entities(&places), "relations": relations.collect::<Value>() })
    }

    fn milestone(&self, place: Place) -> Value {
        let (groups, percentage) = self.progress(place);
        let (tasks, [completed, in_progress, not_started]) = (groups.concat(), &groups);
        let sequencing: Map<_, _> = self
            .sequencing(&tasks)
            .into_iter()
            .map(|(name, before, after)| {
                (name.to_owned(), json!({ "precedingTasks": before, "followingTasks": after }))
            })
            .collect();
        let statuses: Map<_, _> = tasks
            .iter()
            .filter_map(|task| Some((self[*task].name.clone(), self.value(*task, "status")?.into())))
            .collect();
        json!({
            "milestone": self[place].to_json(),
            "progress": {
                "totalTasks": tasks.len(), "completedTasks": completed.len(), "inProgressTasks": in_progress.len(), "notStartedTasks": not_started.len(),
                "percentage": percentage, "complete": !tasks.is_empty() && completed.len() == tasks.len(),
            },
            "tasks": { "completed": self.entities(completed), "inProgress": self.entities(in_progress), "notStarted": self.entities(not_started) },
            "taskSequencing": sequencing,
            "statuses": statuses,
        })
    }
}

pub fn query(workspace: &Workspace, args: &Args) -> Result<Reply> {
    let (kind, params, (graph, _)) =
        (args.required_choice("type", QUERIES)?, args.object("params")?, Graph::settled(workspace)?);
    let named = |key: &str| graph.require(&params.required(key)?);
    let (key, result) = match kind {
        "graph" => ("graph", graph.part(graph.all().collect())),
        "search" => {
            let wanted = params.required("query")?.to_lowercase();
            let texts = |place: Place| {
                graph[place]
                    .observations
                    .iter()
                    .map(|text| &**text)
                    .chain([&*graph[place].name, &graph[place].kind])
                    .chain(graph[place].task_id())
            };
            (
                "results",
                graph.part(
                    graph
                        .all()
                        .filter(|place| texts(*place).any(|text| text.to_lowercase().contains(&wanted)))
                        .collect(),
                ),
            )
        }
        "nodes" => {
            let places: std::collections::BTreeSet<_> =
                params.list("names", false)?.iter().filter_map(|name| graph.named(name)).collect();
            ("nodes", graph.part(places.into_iter().collect()))
        }
        "related" => {
            let (place, kinds) = (named("entityName")?, params.list("relationTypes", true)?);
            let is_wanted =
                |(kind, _): &(&str, Place)| kinds.is_empty() || kinds.iter().any(|wanted| wanted == kind);
            let incoming = graph.incoming(place).filter(is_wanted).map(|(kind, from)| json!({ "relation": graph.relation(from, kind, place), "source": graph[from].to_json() }));
            let outgoing = graph.outgoing(place).filter(is_wanted).map(|(kind, to)| json!({ "relation": graph.relation(place, kind, to), "target": graph[to].to_json() }));
            (
                "entities",
                json!({ "entity": graph[place].to_json(), "incomingRelations": incoming.collect::<Value>(), "outgoingRelations": outgoing.collect::<Value>() }),
            )
        }
        "decisions" => {
            let project = named("projectName")?;
            let decisions: Vec<_> = graph
                .decisions(project)
                .into_iter()
                .filter(|place| !graph[*place].is_achievement())
                .collect();
            (
                "decisions",
                json!({ "project": graph[project].to_json(), "decisions": graph.entities(&decisions) }),
            )
        }
        _ => ("progress", graph.milestone(named("milestoneName")?)),
    };
    let mut reply = json!({ "success": true, key: result });
    if !graph.faults.is_empty() {
        reply["skipped"] = json!(graph.faults);
    }
    Ok(Reply::data(reply))
}
