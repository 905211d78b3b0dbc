//! The `loadcontext` tool: one entity and what surrounds it, as markdown.

use anyhow::Result;
use serde_json::json;

use super::close::Draft;
use super::view::{Graph, Place};
use crate::base::text::{clip, one_line};
use crate::base::time::Millis;
use crate::memory::{Args, Reply, Workspace};

/// A longer list would crowd out the session that asked for it.
const MAX_LISTED: usize = 50;

/// Lines under a heading, or else what stands in for none.
pub(super) fn section(heading: &str, lines: impl IntoIterator<Item = String>, none: &str) -> String {
    let mut lines = lines.into_iter();
    let mut listed: Vec<_> = lines.by_ref().take(MAX_LISTED).collect();
    listed.extend(Some(lines.count()).filter(|more| *more > 0).map(|more| format!("- … and {more} more")));
    format!("\n\n{heading}\n{}", if listed.is_empty() { none.to_owned() } else { listed.join("\n") })
}

impl Graph {
    fn status_word(&self, place: Place) -> &str {
        self.value(place, "status").unwrap_or(if self[place].task.is_some() { "todo" } else { "unknown" })
    }

    fn line(&self, place: Place, with_status: bool) -> String {
        let node = &self[place];
        let priority = self
            .value(place, "priority")
            .filter(|_| node.kind == "task")
            .map(|priority| format!(", {priority} priority"))
            .unwrap_or_default();
        let state =
            if with_status { format!(" ({}{priority})", self.status_word(place)) } else { String::new() };
        let told = if node.kind == "decision" {
            node.observations.join(", ")
        } else {
            node.observations.first().cloned().unwrap_or("No description".to_owned())
        };
        format!("- **{}**{state}: {}", node.name, clip(&one_line(&told), 300))
    }

    fn list(&self, title: &str, places: impl IntoIterator<Item = Place>, with_status: bool) -> String {
        section(
            &format!("## {title}"),
            places.into_iter().map(|place| self.line(place, with_status)),
            &format!("No {} found", title.to_lowercase()),
        )
    }

    fn active(&self, places: Vec<Place>) -> impl Iterator<Item = Place> {
        places.into_iter().filter(|place| self.is_active(*place))
    }

    fn sequence(&self, tasks: &[Place]) -> String {
        let names = |names: Vec<&str>| if names.is_empty() { "None".to_owned() } else { names.join(", ") };
        let lines = self.sequencing(tasks).into_iter().map(|(name, before, after)| {
            format!("- **{name}**:\n  - Precedes: {}\n  - Follows: {}", names(after), names(before))
        });
        section("## Task Sequencing", lines, "No task sequencing information available")
    }

    fn project(&self, place: Place) -> String {
        let components = self.of_kind(self.neighbours(place), "component");
        let around: Vec<_> =
            [&place].into_iter().chain(&components).flat_map(|place| self.neighbours(*place)).collect();
        // A plan's tasks belong to its repository, so those that no project claims show under each.
        let unclaimed = self.all().filter(|task| {
            self[*task].task.is_some()
                && self.neighbours(*task).all(|other| !["project", "component"].contains(&&*self[other].kind))
        });
        let (tasks, of) = (self.of_kind(around.iter().copied().chain(unclaimed), "task"), |kind| {
            self.active(self.of_kind(around.iter().copied(), kind))
        });
        let (achievements, decisions): (Vec<_>, Vec<_>) =
            self.decisions(place).into_iter().partition(|place| self[*place].is_achievement());
        let achieved = achievements
            .iter()
            .take(5)
            .map(|place| format!("- {}", one_line(&self[*place].observations.join(" "))));
        [
            self.list("Components", components.iter().copied(), false),
            self.list("Active Features", of("feature"), true),
            self.list("Active Tasks", self.active(tasks.clone()), true),
            self.list("Active Issues", of("issue"), true),
            self.list("Upcoming Milestones", of("milestone"), true),
            self.list("Recent Decisions", decisions.into_iter().take(5), false),
            if achievements.is_empty() {
                String::new()
            } else {
                section("## Recent Achievements", achieved, "")
            },
            self.sequence(&tasks),
        ]
        .concat()
    }

    fn surroundings(&self, place: Place) -> String {
        let (from, to) = (|kind| self.sources(place, kind), |kind| self.targets(place, kind));
        let named = |heading: &str, places: Vec<Place>| {
            section(heading, self.names(&places).into_iter().map(|name| format!("- {name}")), "None")
        };
        match &*self[place].kind {
            "project" => self.project(place),
            "component" => [
                self.list(
                    "Part of Projects",
                    self.of_kind([from("contains"), to("part_of")].concat(), "project"),
                    false,
                ),
                self.list("Technologies", to("uses"), false),
                self.list("Implemented Features", to("implements"), true),
                self.list("Dependencies", to("depends_on"), false),
                self.list("Active Issues", self.active(from("affects")), true),
                self.list("Documentation", to("documented_in"), false),
            ]
            .concat(),
            "feature" => [
                self.list("Requirements", from("required_by"), false),
                self.list("Implementing Components", from("implements"), false),
                self.list(
                    "Related Tasks",
                    self.of_kind([from("related_to"), to("related_to")].concat(), "task"),
                    true,
                ),
            ]
            .concat(),
            "task" => [
                self.list("Related Issues", to("resolves"), true),
                section(
                    "## Blocked By",
                    to("blocked_by").into_iter().map(|place| self.line(place, true)),
                    "No blocking items",
                ),
                named("## Task Sequencing\n### Preceding Tasks", from("precedes")),
                named("### Following Tasks", to("precedes")),
            ]
            .concat(),
            "milestone" => {
                let (groups, titles) = (
                    self.progress(place).0,
                    ["## Tasks\n### Completed", "### In Progress", "### Not Started"],
                );
                let lists = titles.iter().zip(&groups).map(|(title, tasks)| {
                    section(
                        &format!("{title} ({})", tasks.len()),
                        tasks.iter().map(|task| self.line(*task, false)),
                        "None",
                    )
                });
                lists.chain([self.sequence(&groups.concat())]).collect()
            }
            _ => {
                let line = |(kind, other): (&str, Place)| {
                    format!("- {kind}: **{}** ({})", self[other].name, self[other].kind)
                };
                section("## Incoming Relations", self.incoming(place).map(line), "None")
                    + &section("## Outgoing Relations", self.outgoing(place).map(line), "None")
            }
        }
    }
}

pub fn load_context(workspace: &Workspace, args: &Args, now: Millis) -> Result<Reply> {
    let (graph, shelf) = Graph::settled(workspace)?;
    let place = graph.require(&args.required("entityName")?)?;
    let node = &graph[place];
    if let Some(id) = args.text("sessionId")? {
        Draft::note_load(workspace, &id, node, now)?;
    }
    let mut overview = vec![("Status", graph.status_word(place).to_owned())];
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
    if let Some((plan, Some(task))) = node.task.map(|task| shelf.at(task)) {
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
        graph.surroundings(place),
        graph.faults.iter().map(|fault| format!("\n\nNot read: {fault}")).collect(),
    ];
    Ok(Reply { json: json!({ "entity": node.to_json(), "markdown": text.concat() }), text: text.concat() })
}
