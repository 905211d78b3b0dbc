//! The graph as it now stands: the stored changes, with the workplans' tasks laid over them.

use std::collections::HashMap;

use anyhow::Result;
use smem_base::error::fail;
use smem_base::named_enum;
use smem_base::time::Millis;
use smem_plans::{PlanSet, Priority, Target, TaskStatus, key};

use super::log::{self, Closed, Op, Ref};
use crate::workspace::Workspace;

named_enum! {
    /// The types that a new entity can have.
    pub enum EntityType {
        Project = "project", Component = "component", Feature = "feature", Issue = "issue", Task = "task",
        Developer = "developer", Technology = "technology", Decision = "decision", Milestone = "milestone",
        Environment = "environment", Documentation = "documentation", Requirement = "requirement",
        Status = "status", Priority = "priority",
    }
}

named_enum! {
    /// The types that a new relation can have.
    pub enum RelationType {
        DependsOn = "depends_on", Implements = "implements", BlockedBy = "blocked_by", Uses = "uses",
        PartOf = "part_of", Contains = "contains", RelatedTo = "related_to", Affects = "affects",
        Resolves = "resolves", DocumentedIn = "documented_in", DecidedIn = "decided_in",
        RequiredBy = "required_by", HasStatus = "has_status", HasPriority = "has_priority",
        DependsOnMilestone = "depends_on_milestone", Precedes = "precedes", TestedIn = "tested_in",
    }
}

/// How many names an error offers in place of one that is not found.
const MAX_SUGGESTIONS: usize = 5;
const BUILT_IN: [&str; 5] =
    ["status:inactive", "status:active", "status:complete", "priority:low", "priority:high"];

/// A node's place in its graph.
pub type Place = usize;

pub struct Node {
    pub name: String,
    pub kind: String,
    pub observations: Vec<String>,
    /// When it was made, if that is known.
    pub time: Millis,
    pub(super) reference: Ref,
    pub task: Option<Target>,
    /// Observations that were deleted. One may be a task's description, which stays in its plan.
    forgotten: Vec<String>,
    is_gone: bool,
    outgoing: Vec<(String, Place)>,
    incoming: Vec<(String, Place)>,
}

impl Node {
    pub(crate) fn task_id(&self) -> Option<&str> {
        if let Ref::Task { task } = &self.reference { Some(task) } else { None }
    }

    pub fn is_achievement(&self) -> bool {
        self.kind == "decision" && self.name.starts_with("Achievement_")
    }
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    places: HashMap<Ref, Place>,
    /// Tasks by title.
    titles: HashMap<String, Vec<Place>>,
    /// Oldest first.
    pub(super) closed: Vec<Closed>,
    pub(super) latest: Millis,
    /// The files that could not be read.
    pub faults: Vec<String>,
}

impl std::ops::Index<Place> for Graph {
    type Output = Node;

    fn index(&self, place: Place) -> &Node {
        &self.nodes[place]
    }
}

fn comparable(reference: &Ref) -> Ref {
    if let Ref::Task { task } = reference { Ref::Task { task: key(task) } } else { reference.clone() }
}

impl Graph {
    /// The graph, and the plans that its tasks are in.
    pub fn load(workspace: &Workspace) -> Result<(Self, PlanSet)> {
        let (changes, faults) = log::load(workspace);
        let plan_set = PlanSet::in_worktree(&workspace.tree);
        let mut graph = Self { faults, ..Self::default() };
        let plan_errors = plan_set.files.iter().filter_map(|file| file.first_error());
        graph.faults.extend(plan_errors.map(ToString::to_string));
        for name in BUILT_IN {
            let (kind, value) = name.split_once(':').expect("each has a colon");
            let place = graph.add(Ref::Name(name.to_owned()), kind);
            graph.nodes[place].observations.push(format!("A {value} {kind} value"));
        }
        for (time, ops) in changes {
            graph.latest = graph.latest.max(time);
            ops.into_iter().for_each(|op| graph.apply(op));
        }
        // A cancelled task has left the graph, as a deleted entity would.
        let mut tasks = Vec::new();
        for target in plan_set.targets() {
            if plan_set.at(target).1.is_some_and(|task| task.status != TaskStatus::Cancel) {
                tasks.push((graph.place_task(&plan_set, target), target));
            }
        }
        for node in &mut graph.nodes {
            node.is_gone |= node.task_id().is_some() && node.task.is_none();
        }
        for (place, target) in tasks {
            graph.follow_task(place, &plan_set, target);
        }
        for (title, places) in &graph.titles {
            if places.len() > 1 || graph.places.contains_key(&Ref::Name(title.clone())) {
                for &place in places {
                    let node = &mut graph.nodes[place];
                    node.name = format!("{title} ({})", node.task_id().unwrap_or_default());
                }
            }
        }
        Ok((graph, plan_set))
    }

    /// The same as it stands between changes.
    pub(super) fn settled(workspace: &Workspace) -> Result<(Self, PlanSet)> {
        let _lock = workspace.lock()?;
        Self::load(workspace)
    }

    fn add(&mut self, reference: Ref, kind: &str) -> Place {
        let (Ref::Name(name) | Ref::Task { task: name }) = reference.clone();
        *self.places.entry(comparable(&reference)).or_insert_with(|| {
            self.nodes.push(Node {
                name,
                kind: kind.to_owned(),
                observations: Vec::new(),
                time: self.latest,
                reference,
                task: None,
                forgotten: Vec::new(),
                is_gone: false,
                outgoing: Vec::new(),
                incoming: Vec::new(),
            });
            self.nodes.len() - 1
        })
    }

    /// Where an entity is. A task that only its plan has made gets a place when it is first named.
    fn locate(&mut self, reference: Ref) -> Option<Place> {
        if matches!(reference, Ref::Task { .. }) {
            Some(self.add(reference, "task"))
        } else {
            self.places.get(&reference).copied()
        }
    }

    /// A step about an entity that another branch has deleted does nothing.
    pub(super) fn apply(&mut self, op: Op) {
        match op {
            Op::Create { entity, r#type } => drop(self.add(entity, &r#type)),
            Op::Delete { entity } => {
                if let Some(place) = self.places.remove(&comparable(&entity)) {
                    self.nodes[place].is_gone = true;
                }
            }
            Op::Observe { entity, text } => {
                if let Some(place) = self.locate(entity)
                    && !self.nodes[place].observations.contains(&text)
                {
                    self.nodes[place].observations.push(text);
                }
            }
            Op::Forget { entity, text } => {
                if let Some(node) = self.locate(entity).map(|place| &mut self.nodes[place]) {
                    node.observations.retain(|known| *known != text);
                    node.forgotten.push(text);
                }
            }
            Op::Relate { from, r#type, to } => {
                if let Some((from, to)) = self.locate(from).zip(self.locate(to)) {
                    self.link(from, &r#type, to);
                }
            }
            Op::Unrelate { from, r#type, to } => {
                if let Some((from, to)) = self.locate(from).zip(self.locate(to)) {
                    self.unlink(from, &r#type, to);
                }
            }
            Op::Close(session) => self.closed.push(session),
        }
    }

    pub(super) fn link(&mut self, from: Place, kind: &str, to: Place) {
        if kind.starts_with("has_") {
            // Thousands may have one status, so those are found from the other end.
            self.nodes[from].outgoing.retain(|(known, _)| known != kind);
        } else if self.has(from, kind, to) {
            return;
        } else {
            self.nodes[to].incoming.push((kind.to_owned(), from));
        }
        self.nodes[from].outgoing.push((kind.to_owned(), to));
    }

    pub(super) fn unlink(&mut self, from: Place, kind: &str, to: Place) {
        self.nodes[from].outgoing.retain(|edge| (&*edge.0, edge.1) != (kind, to));
        self.nodes[to].incoming.retain(|edge| (&*edge.0, edge.1) != (kind, from));
    }

    pub(super) fn has(&self, from: Place, kind: &str, to: Place) -> bool {
        let outgoing = &self.nodes[from].outgoing;
        let incoming = &self.nodes[to].incoming;
        let (edges, end) = if kind.starts_with("has_") || outgoing.len() <= incoming.len() {
            (outgoing, to)
        } else {
            (incoming, from)
        };
        edges.iter().any(|edge| edge.1 == end && edge.0 == kind)
    }

    pub(super) fn place_task(&mut self, plan_set: &PlanSet, target: Target) -> Place {
        let task = plan_set.at(target).1.expect("it is a task");
        let place = self.add(Ref::Task { task: task.id.clone() }, "task");
        let node = &mut self.nodes[place];
        if node.task.replace(target).is_none() {
            let lines: Vec<_> = task.description.lines().collect();
            let is_quote = lines.iter().all(|line| line.starts_with('>'));
            let unquoted = lines.iter().map(|line| if is_quote { line[1..].trim_start() } else { line });
            let description = unquoted.collect::<Vec<_>>().join("\n");
            if !description.is_empty()
                && !node.forgotten.contains(&description)
                && !node.observations.contains(&description)
            {
                node.observations.insert(0, description);
            }
            node.name = task.title.clone();
            self.titles.entry(task.title.clone()).or_default().push(place);
        }
        place
    }

    /// Makes a task's relations agree with its plan. A `todo` or a `medium` says less than the graph
    /// can, so it keeps a stored value that fits.
    pub(super) fn follow_task(&mut self, place: Place, plan_set: &PlanSet, target: Target) {
        let task = plan_set.at(target).1.expect("it is a task");
        let status = match task.status {
            TaskStatus::Todo => self.value(place, "status").filter(|stored| *stored != "complete"),
            TaskStatus::Wait => Some("inactive"),
            TaskStatus::Progress => Some("active"),
            TaskStatus::Done | TaskStatus::Cancel => Some("complete"),
        };
        let priority = match task.priority {
            Priority::Medium => self
                .value(place, "priority")
                .filter(|stored| *stored != "high" || plan_set.is_checkbox(target)),
            Priority::Low => Some("low"),
            Priority::High | Priority::Critical => Some("high"),
        };
        let values = [("status", status), ("priority", priority)]
            .map(|(kind, value)| (kind, value.and_then(|value| self.named(&format!("{kind}:{value}")))));
        self.nodes[place].outgoing.retain(|(kind, _)| !kind.starts_with("has_"));
        for (kind, value) in values {
            if let Some(value) = value {
                self.link(place, &format!("has_{kind}"), value);
            }
        }
        for id in &task.depends_on {
            if let Some(&before) = self.places.get(&Ref::Task { task: key(id) }) {
                self.link(before, "precedes", place);
            }
        }
    }

    /// The entity with this name, or the task with this title or id.
    pub(crate) fn named(&self, name: &str) -> Option<Place> {
        let by_id = |id: &str| self.places.get(&Ref::Task { task: key(id) });
        let by_title = || {
            let places = self.titles.get(&smem_base::text::one_line(name))?;
            places.first().filter(|_| places.len() == 1)
        };
        let in_brackets = || by_id(name.strip_suffix(')')?.rsplit_once(" (")?.1);
        let by_name = self.places.get(&Ref::Name(name.to_owned()));
        let found = by_name.or_else(by_title).or_else(|| by_id(name)).or_else(in_brackets);
        found.copied().filter(|place| !self.nodes[*place].is_gone)
    }

    pub(crate) fn require(&self, name: &str) -> Result<Place> {
        self.named(name).ok_or_else(|| {
            let lower = name.to_lowercase();
            let alike = self.nodes().filter(|node| node.name.to_lowercase().contains(&lower));
            let alike: Vec<_> = alike.take(MAX_SUGGESTIONS).map(|node| format!("{:?}", node.name)).collect();
            let hint = if alike.is_empty() {
                "create it with buildcontext, or find its name with advancedcontext search".to_owned()
            } else {
                format!("did you mean {}?", alike.join(" or "))
            };
            fail(format!("Entity '{name}' not found"), hint)
        })
    }

    pub(crate) fn is_built_in(name: &str) -> bool {
        BUILT_IN.contains(&name)
    }

    /// Whether the graph has had a task with this id, even one that its plan has lost.
    pub(super) fn knows_task(&self, id: &str) -> bool {
        self.places.contains_key(&Ref::Task { task: key(id) })
    }

    pub(super) fn is_taken(&self, name: &str) -> bool {
        self.named(name).is_some() || self.titles.get(name).is_some_and(|places| places.len() > 1)
    }

    pub(crate) fn has_closed(&self, id: &str) -> bool {
        self.closed.iter().any(|session| session.id == id)
    }

    /// When the latest recorded session was closed.
    pub fn last_closed(&self) -> Option<&str> {
        self.closed.iter().map(|session| &*session.timestamp).max()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| !node.is_gone)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Place> {
        (0..self.nodes.len()).filter(|place| !self.nodes[*place].is_gone)
    }

    pub fn outgoing(&self, place: Place) -> impl Iterator<Item = (&str, Place)> {
        let edges = self.nodes[place].outgoing.iter();
        edges.filter(|(_, to)| !self.nodes[*to].is_gone).map(|(kind, to)| (&**kind, *to))
    }

    pub fn incoming(&self, place: Place) -> impl Iterator<Item = (&str, Place)> {
        let is_value = ["status", "priority"].contains(&&*self.nodes[place].kind);
        let holders = (0..if is_value { self.nodes.len() } else { 0 }).flat_map(move |from| {
            self.outgoing(from)
                .filter(move |(kind, to)| kind.starts_with("has_") && *to == place)
                .map(move |(kind, _)| (kind, from))
        });
        let stored = self.nodes[place].incoming.iter().map(|(kind, from)| (&**kind, *from));
        stored.chain(holders).filter(|(_, from)| !self.nodes[*from].is_gone)
    }

    pub fn targets(&self, place: Place, kind: &str) -> Vec<Place> {
        self.outgoing(place).filter(|edge| edge.0 == kind).map(|edge| edge.1).collect()
    }

    pub fn sources(&self, place: Place, kind: &str) -> Vec<Place> {
        self.incoming(place).filter(|edge| edge.0 == kind).map(|edge| edge.1).collect()
    }

    /// An entity's `status` or `priority`.
    pub fn value(&self, place: Place, kind: &str) -> Option<&str> {
        let (_, value) =
            self.outgoing(place).find(|(relation, _)| relation.strip_prefix("has_") == Some(kind))?;
        self.nodes[value].name.rsplit(':').next()
    }

    /// No status counts as active.
    pub fn is_active(&self, place: Place) -> bool {
        self.value(place, "status").is_none_or(|status| status == "active")
    }
}
