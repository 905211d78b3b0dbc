//! One entity of the graph and what surrounds it, as markdown.

use serde_json::json;
use smem_base::text::{clip, one_line};
use smem_memory::graph::{Focus, Graph, Place};

use super::answer::{Answer, not_read, section};

fn status_word(graph: &Graph, place: Place) -> &str {
    graph.value(place, "status").unwrap_or(if graph[place].task.is_some() { "todo" } else { "unknown" })
}

fn line(graph: &Graph, place: Place, with_status: bool) -> String {
    let node = &graph[place];
    let priority = graph
        .value(place, "priority")
        .filter(|_| node.kind == "task")
        .map(|priority| format!(", {priority} priority"))
        .unwrap_or_default();
    let state =
        if with_status { format!(" ({}{priority})", status_word(graph, place)) } else { String::new() };
    let told = if node.kind == "decision" {
        node.observations.join(", ")
    } else {
        node.observations.first().cloned().unwrap_or("No description".to_owned())
    };
    format!("- **{}**{state}: {}", node.name, clip(&one_line(&told), 300))
}

fn list(graph: &Graph, title: &str, places: impl IntoIterator<Item = Place>, with_status: bool) -> String {
    section(
        &format!("## {title}"),
        places.into_iter().map(|place| line(graph, place, with_status)),
        &format!("No {} found", title.to_lowercase()),
    )
}

fn active(graph: &Graph, places: Vec<Place>) -> impl Iterator<Item = Place> {
    places.into_iter().filter(|place| graph.is_active(*place))
}

fn sequence(graph: &Graph, tasks: &[Place]) -> String {
    let names = |names: Vec<&str>| if names.is_empty() { "None".to_owned() } else { names.join(", ") };
    let lines = graph.sequencing(tasks).into_iter().map(|(name, before, after)| {
        format!("- **{name}**:\n  - Precedes: {}\n  - Follows: {}", names(after), names(before))
    });
    section("## Task Sequencing", lines, "No task sequencing information available")
}

fn project(graph: &Graph, place: Place) -> String {
    let (tasks, of) = (graph.within(place, "task"), |kind| active(graph, graph.within(place, kind)));
    let (achievements, decisions): (Vec<_>, Vec<_>) =
        graph.decisions(place).into_iter().partition(|place| graph[*place].is_achievement());
    let achieved = achievements
        .iter()
        .take(5)
        .map(|place| format!("- {}", one_line(&graph[*place].observations.join(" "))));
    [
        list(graph, "Components", graph.of_kind(graph.neighbours(place), "component"), false),
        list(graph, "Active Features", of("feature"), true),
        list(graph, "Active Tasks", active(graph, tasks.clone()), true),
        list(graph, "Active Issues", of("issue"), true),
        list(graph, "Upcoming Milestones", of("milestone"), true),
        list(graph, "Recent Decisions", decisions.into_iter().take(5), false),
        if achievements.is_empty() { String::new() } else { section("## Recent Achievements", achieved, "") },
        sequence(graph, &tasks),
    ]
    .concat()
}

fn surroundings(graph: &Graph, place: Place) -> String {
    let (from, to) = (|kind| graph.sources(place, kind), |kind| graph.targets(place, kind));
    let named = |heading: &str, places: Vec<Place>| {
        section(heading, graph.names(&places).into_iter().map(|name| format!("- {name}")), "None")
    };
    match &*graph[place].kind {
        "project" => project(graph, place),
        "component" => [
            list(
                graph,
                "Part of Projects",
                graph.of_kind([from("contains"), to("part_of")].concat(), "project"),
                false,
            ),
            list(graph, "Technologies", to("uses"), false),
            list(graph, "Implemented Features", to("implements"), true),
            list(graph, "Dependencies", to("depends_on"), false),
            list(graph, "Active Issues", active(graph, from("affects")), true),
            list(graph, "Documentation", to("documented_in"), false),
        ]
        .concat(),
        "feature" => [
            list(graph, "Requirements", from("required_by"), false),
            list(graph, "Implementing Components", from("implements"), false),
            list(
                graph,
                "Related Tasks",
                graph.of_kind([from("related_to"), to("related_to")].concat(), "task"),
                true,
            ),
        ]
        .concat(),
        "task" => [
            list(graph, "Related Issues", to("resolves"), true),
            section(
                "## Blocked By",
                to("blocked_by").into_iter().map(|place| line(graph, place, true)),
                "No blocking items",
            ),
            named("## Task Sequencing\n### Preceding Tasks", from("precedes")),
            named("### Following Tasks", to("precedes")),
        ]
        .concat(),
        "milestone" => {
            let (groups, titles) =
                (graph.progress(place).0, ["## Tasks\n### Completed", "### In Progress", "### Not Started"]);
            let lists = titles.iter().zip(&groups).map(|(title, tasks)| {
                section(
                    &format!("{title} ({})", tasks.len()),
                    tasks.iter().map(|task| line(graph, *task, false)),
                    "None",
                )
            });
            lists.chain([sequence(graph, &groups.concat())]).collect()
        }
        _ => {
            let line = |(kind, other): (&str, Place)| {
                format!("- {kind}: **{}** ({})", graph[other].name, graph[other].kind)
            };
            section("## Incoming Relations", graph.incoming(place).map(line), "None")
                + &section("## Outgoing Relations", graph.outgoing(place).map(line), "None")
        }
    }
}

pub fn entity(&Focus { ref graph, ref plan_set, place }: &Focus) -> Answer {
    let node = &graph[place];
    let mut overview = vec![("Status", status_word(graph, place).to_owned())];
    if node.kind == "milestone" {
        let (groups, percentage) = graph.progress(place);
        let is_complete = !groups[0].is_empty() && groups[1].len() + groups[2].len() == 0;
        overview.extend([
            ("Progress", format!("{percentage}% complete")),
            ("Complete", if is_complete { "Yes" } else { "No" }.to_owned()),
        ]);
    } else {
        overview.push(("Priority", graph.value(place, "priority").unwrap_or("N/A").to_owned()));
    }
    if let Some((plan, Some(task))) = node.task.map(|task| plan_set.at(task)) {
        overview.insert(
            0,
            (
                "Project",
                graph
                    .names(&graph.sources(place, "contains"))
                    .first()
                    .unwrap_or(&"Unknown project")
                    .to_string(),
            ),
        );
        overview.push(("Workplan", format!("{} is {} in {}:{}", task.id, task.status, plan.path, task.line)));
    }
    let (title, heading) = match &*node.kind {
        "project" => ("Software Development Project".to_owned(), "## Project Overview"),
        kind => (
            kind.chars().take(1).flat_map(char::to_uppercase).chain(kind.chars().skip(1)).collect(),
            "## Overview",
        ),
    };
    let text = [
        format!("# {title} Context: {}", node.name),
        section(heading, overview.iter().map(|(label, value)| format!("- **{label}**: {value}")), ""),
        section(
            "## Observations",
            node.observations.iter().map(|text| format!("- {}", text.replace('\n', "\n  "))),
            "No observations",
        ),
        surroundings(graph, place),
        not_read(&graph.faults),
    ];
    Answer::new(text.concat(), json!({ "entity": super::graph::node(node), "markdown": text.concat() }))
}
