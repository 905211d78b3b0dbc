//! The questions that the graph answers.

use std::collections::BTreeSet;

use anyhow::Result;
use smem_base::time::Millis;
use smem_plans::PlanSet;

use super::draft::Draft;
use super::log::Closed;
use super::view::{Graph, Place};
use crate::fields::first_of_each;
use crate::given::items;
use crate::workspace::Workspace;

pub enum Query {
    All,
    /// The entities whose name, type, id or observations hold a text.
    Search(String),
    Named(Vec<String>),
    /// An entity's relations of these types, or with none all of them.
    Related(String, Vec<String>),
    /// A project's decisions.
    Decisions(String),
    /// A milestone's progress.
    Milestone(String),
}

/// The graph, and the entities that a query is about: for the last three kinds, exactly one.
pub fn query(workspace: &Workspace, query: &Query) -> Result<(Graph, Vec<Place>)> {
    let (graph, _) = Graph::settled(workspace)?;
    let places = match query {
        Query::All => graph.all().collect(),
        Query::Search(text) => {
            let wanted = text.to_lowercase();
            let fits = |place: &Place| {
                let node = &graph[*place];
                let texts = node.observations.iter().chain([&node.name, &node.kind]).map(|text| &**text);
                texts.chain(node.task_id()).any(|text| text.to_lowercase().contains(&wanted))
            };
            graph.all().filter(fits).collect()
        }
        Query::Named(names) => {
            Vec::from_iter(items(names).iter().filter_map(|name| graph.named(name)).collect::<BTreeSet<_>>())
        }
        Query::Related(name, _) | Query::Decisions(name) | Query::Milestone(name) => {
            vec![graph.require(name)?]
        }
    };
    Ok((graph, places))
}

/// One entity, with the graph around it and the plans that hold its tasks.
pub struct Focus {
    pub graph: Graph,
    pub plan_set: PlanSet,
    pub place: Place,
}

/// Finds an entity, and notes that in the draft of a session.
pub fn focus(workspace: &Workspace, name: &str, session: Option<&str>, now: Millis) -> Result<Focus> {
    let (graph, plan_set) = Graph::settled(workspace)?;
    let place = graph.require(name.trim())?;
    if let Some(id) = session {
        Draft::note_load(workspace, id, &graph[place], now)?;
    }
    Ok(Focus { graph, plan_set, place })
}

impl Graph {
    /// The last three sessions that were closed, newest first.
    pub fn recent_sessions(&self) -> Vec<&Closed> {
        let mut closed: Vec<_> = self.closed.iter().collect();
        closed.sort_by(|a, b| b.timestamp.cmp(&a.timestamp));
        closed.truncate(3);
        closed
    }

    pub fn active(&self, kind: &str) -> Vec<Place> {
        self.all().filter(|place| self[*place].kind == kind && self.is_active(*place)).collect()
    }

    /// The entities of one kind around a project or its components. A plan's tasks belong to its
    /// repository, so those that no project claims are in each.
    pub fn within(&self, project: Place, kind: &str) -> Vec<Place> {
        let components = self.of_kind(self.neighbours(project), "component");
        let is_claimed =
            |task| self.neighbours(task).any(|other| ["project", "component"].contains(&&*self[other].kind));
        let unclaimed =
            self.all().filter(|task| kind == "task" && self[*task].task.is_some() && !is_claimed(*task));
        let around = [project].into_iter().chain(components).flat_map(|place| self.neighbours(place));
        self.of_kind(around.chain(unclaimed), kind)
    }

    pub fn of_kind(&self, places: impl IntoIterator<Item = Place>, kind: &str) -> Vec<Place> {
        first_of_each(places.into_iter().filter(|place| self[*place].kind == kind), |place| *place)
    }

    /// Whatever has any relation with an entity, either way.
    pub fn neighbours(&self, place: Place) -> impl Iterator<Item = Place> {
        self.outgoing(place).chain(self.incoming(place)).map(|(_, other)| other)
    }

    /// Those of a project and its components, newest first by a `Date:` observation or else by when they were made.
    pub fn decisions(&self, project: Place) -> Vec<Place> {
        let mut found = self.within(project, "decision");
        let date = |place: Place| {
            let mut texts = self[place].observations.iter();
            let stated = texts.find_map(|text| smem_base::time::parse_day(text.strip_prefix("Date:")?).ok());
            stated.map_or_else(|| smem_base::time::date(self[place].time), |day| day.to_string())
        };
        found.sort_by_cached_key(|place| std::cmp::Reverse((date(*place), *place)));
        found
    }

    /// A milestone's tasks that are complete, in progress and not started, and the percentage that is complete.
    pub fn progress(&self, milestone: Place) -> ([Vec<Place>; 3], usize) {
        let tasks = self.of_kind(self.neighbours(milestone), "task");
        let mut groups = <[Vec<Place>; 3]>::default();
        for &task in &tasks {
            let group = match self.value(task, "status") {
                Some("complete") => 0,
                Some("active") => 1,
                _ => 2,
            };
            groups[group].push(task);
        }
        let percentage = (100 * groups[0].len() + tasks.len() / 2).checked_div(tasks.len()).unwrap_or(0);
        (groups, percentage)
    }

    pub fn names(&self, places: &[Place]) -> Vec<&str> {
        places.iter().map(|place| &*self[*place].name).collect()
    }

    /// For each of `tasks` that is in a sequence, what comes before and after it.
    pub fn sequencing(&self, tasks: &[Place]) -> Vec<(&str, Vec<&str>, Vec<&str>)> {
        let around = |task: &Place| {
            let before = self.names(&self.sources(*task, "precedes"));
            let after = self.names(&self.targets(*task, "precedes"));
            (&*self[*task].name, before, after)
        };
        tasks.iter().map(around).filter(|(_, before, after)| before.len() + after.len() > 0).collect()
    }
}
