//! The graph's changes and queries, as JSON.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use smem_memory::graph::{Entity, Graph, Items, Node, Place, Query, Removed};

use super::answer::Answer;

fn entity(name: &str, kind: &str, observations: &[String]) -> Value {
    json!({ "name": name, "entityType": kind, "observations": observations })
}

pub fn node(node: &Node) -> Value {
    entity(&node.name, &node.kind, &node.observations)
}

fn nodes(graph: &Graph, places: &[Place]) -> Value {
    places.iter().map(|place| node(&graph[*place])).collect()
}

fn relation(from: &str, kind: &str, to: &str) -> Value {
    json!({ "from": from, "to": to, "relationType": kind })
}

pub fn added(new: &Items<Entity>) -> Answer {
    let (key, items): (_, Value) = match new {
        Items::Entities(all) => {
            ("created", all.iter().map(|one| entity(&one.name, one.kind.name(), &one.observations)).collect())
        }
        Items::Relations(all) => {
            ("created", all.iter().map(|one| relation(&one.from, one.kind.name(), &one.to)).collect())
        }
        Items::Observations(all) => (
            "added",
            all.iter()
                .map(|one| json!({ "entityName": one.entity, "addedObservations": one.texts }))
                .collect(),
        ),
    };
    Answer::data(json!({ "success": true, key: items }))
}

pub fn removed(asked: &Items<String>, Removed { count, plans }: &Removed) -> Answer {
    let mut message = match asked {
        Items::Entities(_) => format!("Deleted {count} entities"),
        Items::Relations(_) => format!("Deleted {count} relations"),
        Items::Observations(_) => format!("Deleted observations from {count} entities"),
    };
    message.extend((!plans.is_empty()).then(|| format!("; changed {}", plans.join(", "))));
    Answer::data(json!({ "success": true, "message": message }))
}

/// Some entities, with the relations among them.
fn part(graph: &Graph, places: &[Place]) -> Value {
    let within: HashSet<_> = places.iter().collect();
    let relations = places.iter().flat_map(|from| {
        let edges = graph.outgoing(*from).filter(|(_, to)| within.contains(to));
        edges.map(|(kind, to)| relation(&graph[*from].name, kind, &graph[to].name))
    });
    json!({ "entities": nodes(graph, places), "relations": relations.collect::<Value>() })
}

fn related(graph: &Graph, place: Place, kinds: &[String]) -> Value {
    let is_wanted = |(kind, _): &(&str, Place)| kinds.is_empty() || kinds.iter().any(|wanted| wanted == kind);
    let name = &graph[place].name;
    let source = |(kind, from): (&str, Place)| json!({ "relation": relation(&graph[from].name, kind, name), "source": node(&graph[from]) });
    let target = |(kind, to): (&str, Place)| json!({ "relation": relation(name, kind, &graph[to].name), "target": node(&graph[to]) });
    let incoming: Value = graph.incoming(place).filter(is_wanted).map(source).collect();
    let outgoing: Value = graph.outgoing(place).filter(is_wanted).map(target).collect();
    json!({ "entity": node(&graph[place]), "incomingRelations": incoming, "outgoingRelations": outgoing })
}

fn milestone(graph: &Graph, place: Place) -> Value {
    let (groups, percentage) = graph.progress(place);
    let (tasks, [completed, in_progress, not_started]) = (groups.concat(), &groups);
    let around = |(name, before, after): (&str, _, _)| {
        (name.to_owned(), json!({ "precedingTasks": before, "followingTasks": after }))
    };
    let status = |task: &Place| Some((graph[*task].name.clone(), graph.value(*task, "status")?.into()));
    json!({
        "milestone": node(&graph[place]),
        "progress": {
            "totalTasks": tasks.len(), "completedTasks": completed.len(), "inProgressTasks": in_progress.len(), "notStartedTasks": not_started.len(),
            "percentage": percentage, "complete": !tasks.is_empty() && completed.len() == tasks.len(),
        },
        "tasks": { "completed": nodes(graph, completed), "inProgress": nodes(graph, in_progress), "notStarted": nodes(graph, not_started) },
        "taskSequencing": graph.sequencing(&tasks).into_iter().map(around).collect::<Map<_, _>>(),
        "statuses": tasks.iter().filter_map(status).collect::<Map<_, _>>(),
    })
}

pub fn query(query: &Query, (graph, places): &(Graph, Vec<Place>)) -> Answer {
    let (key, result) = match query {
        Query::All => ("graph", part(graph, places)),
        Query::Search(_) => ("results", part(graph, places)),
        Query::Named(_) => ("nodes", part(graph, places)),
        Query::Related(_, kinds) => ("entities", related(graph, places[0], kinds)),
        Query::Decisions(_) => {
            let mut decisions = graph.decisions(places[0]);
            decisions.retain(|place| !graph[*place].is_achievement());
            (
                "decisions",
                json!({ "project": node(&graph[places[0]]), "decisions": nodes(graph, &decisions) }),
            )
        }
        Query::Milestone(_) => ("progress", milestone(graph, places[0])),
    };
    let mut json = json!({ "success": true, key: result });
    if !graph.faults.is_empty() {
        json["skipped"] = json!(graph.faults);
    }
    Answer::data(json)
}
