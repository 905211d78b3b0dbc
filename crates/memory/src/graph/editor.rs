//! Changing the graph and the workplans together. Nothing reaches the disk before [`Editor::commit`].

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::files::Lock;
use smem_base::problem::Problem;
use smem_base::text::{fold, one_line, sha256_hex};
use smem_base::time::Millis;
use smem_plans::{NewTask, PlanSet, Priority, Target, TaskStatus, Update, key};

use super::log::{self, Closed, Op, Ref};
use super::view::{Graph, Place};
use crate::transaction;
use crate::workspace::Workspace;

/// An ad hoc plan takes this many tasks, which keeps both reading and editing it quick.
const TASKS_A_PLAN: usize = 25;

pub(crate) struct Editor<'w> {
    workspace: &'w Workspace,
    pub graph: Graph,
    plan_set: PlanSet,
    known_problems: Vec<Problem>,
    ops: Vec<Op>,
    /// Where the last new task went, and that plan's number today.
    ad_hoc: Option<(Target, usize)>,
    now: Millis,
    _lock: Lock,
}

/// A status in any of its spellings, as the graph has it.
pub(super) fn read_status(text: &str) -> Result<&'static str> {
    match TaskStatus::read(text) {
        Ok(TaskStatus::Progress) => Ok("active"),
        Ok(TaskStatus::Done | TaskStatus::Cancel) => Ok("complete"),
        Ok(TaskStatus::Todo | TaskStatus::Wait) => Ok("inactive"),
        Err(_) if ["inactive", "notstarted", "onhold"].contains(&&*fold(text)) => Ok("inactive"),
        Err(_) => Err(misuse(format!("{text:?} is no status"), "give inactive, active or complete")),
    }
}

impl<'w> Editor<'w> {
    pub(crate) fn open(workspace: &'w Workspace, now: Millis) -> Result<Self> {
        let _lock = workspace.lock()?;
        let (graph, plan_set) = Graph::load(workspace)?;
        // Later than every change that is here, whatever the clocks of their authors said.
        let now = now.max(graph.latest + 1);
        Ok(Self {
            workspace,
            known_problems: plan_set.problems(),
            graph,
            plan_set,
            ops: Vec::new(),
            ad_hoc: None,
            now,
            _lock,
        })
    }

    /// Writes all of it, or nothing. Returns the plans that changed.
    pub(crate) fn commit(self) -> Result<Vec<String>> {
        self.plan_set.refuse_new_errors(&self.known_problems)?;
        let mut files: Vec<_> = self.plan_set.changes().collect();
        let plans = files.iter().map(|(path, _)| path.clone()).collect();
        if !self.ops.is_empty() {
            files.push(log::file(self.now, &self.ops));
        }
        transaction::commit(&self.workspace.tree, files).map(|()| plans)
    }

    fn push(&mut self, op: Op) {
        self.graph.apply(op.clone());
        self.ops.push(op);
    }

    fn reference(&self, place: Place) -> Ref {
        self.graph[place].reference.clone()
    }

    pub(crate) fn close(&mut self, session: Closed) {
        self.push(Op::Close(session));
    }

    /// The plan for tasks that name none. Each clone and branch has its own, so that two never
    /// give one id to different tasks.
    fn ad_hoc_plan(&mut self) -> Result<Target> {
        let has_room = |plan_set: &PlanSet, plan: Target| {
            plan_set.at(plan).0.tasks.len() < TASKS_A_PLAN && !plan_set.at(plan).0.is_closed()
        };
        let first = match self.ad_hoc {
            Some((plan, _)) if has_room(&self.plan_set, plan) => return Ok(plan),
            used => used.map_or(1, |(_, number)| number + 1),
        };
        let repo = self.workspace.repo();
        let day = smem_base::time::date(self.now);
        let whose = (
            repo.and_then(|repo| repo.branch().or(repo.head().ok()?.map(|id| id.to_string()))),
            repo.and_then(|repo| repo.identity().ok()).map(|who| who.email),
            self.workspace.key(),
        );
        let base = format!("ADHOC-{day}-{}", &sha256_hex(format!("{whose:?}"))[..4].to_uppercase());
        for number in first.. {
            let id = if number == 1 { base.clone() } else { format!("{base}-{number}") };
            let plan = match self.plan_set.plan_with_id(&id) {
                Some(plan) if !has_room(&self.plan_set, plan) => continue,
                Some(plan) => plan,
                None => self.plan_set.add_plan(
                    Some(&id),
                    &NewTask { title: "Tasks from sessions".to_owned(), ..NewTask::default() },
                    &repo.map_or(self.workspace.name(), |repo| repo.name()),
                    &day,
                    &[],
                )?,
            };
            self.ad_hoc = Some((plan, number));
            break;
        }
        Ok(self.ad_hoc.expect("a plan was found").0)
    }

    /// Adds an entity, unless one has the name. A task goes to `plan`, or else to an ad hoc one.
    pub(crate) fn create(
        &mut self,
        name: &str,
        kind: &str,
        observations: &[String],
        plan: Option<String>,
    ) -> Result<Option<Place>> {
        let name = one_line(name);
        if self.graph.is_taken(&name) {
            return Ok(None);
        }
        let place = if kind == "task" {
            let plan = if let Some(plan) = plan { self.plan_set.find(&plan)? } else { self.ad_hoc_plan()? };
            let description = observations.first().cloned().unwrap_or_default();
            let new = NewTask { title: name, description, ..NewTask::default() };
            let task = self.plan_set.add_task(plan, &new, &|id| self.graph.knows_task(id))?;
            let entity = Ref::Task { task: self.plan_set.id(task).to_owned() };
            self.push(Op::Create { entity, r#type: kind.to_owned() });
            self.graph.place_task(&self.plan_set, task)
        } else {
            self.push(Op::Create { entity: Ref::Name(name.clone()), r#type: kind.to_owned() });
            self.graph.require(&name)?
        };
        // A task's first observation is its description in the plan.
        for text in observations.iter().skip(usize::from(kind == "task")) {
            self.observe(place, text);
        }
        Ok(Some(place))
    }

    /// Returns whether it was new.
    pub(crate) fn observe(&mut self, place: Place, text: &str) -> bool {
        let is_new = !self.graph[place].observations.iter().any(|known| known == text);
        if is_new {
            self.push(Op::Observe { entity: self.reference(place), text: text.to_owned() });
        }
        is_new
    }

    /// Stores a relation in the graph alone.
    pub(super) fn store(&mut self, from: Place, kind: &str, to: Place) {
        if !self.graph.has(from, kind, to) {
            self.push(Op::Relate {
                from: self.reference(from),
                r#type: kind.to_owned(),
                to: self.reference(to),
            });
        }
    }

    fn update(&mut self, place: Place, update: Update) -> Result<()> {
        let Some(task) = self.graph[place].task else { return Ok(()) };
        self.plan_set.update(task, &update)?;
        self.graph.follow_task(place, &self.plan_set, task);
        Ok(())
    }

    /// The task behind an entity, if its file has room for more than a status.
    fn block(&self, place: Place) -> Option<&smem_plans::Task> {
        let task = self.graph[place].task.filter(|task| !self.plan_set.is_checkbox(*task))?;
        self.plan_set.at(task).1
    }

    /// Takes the graph's statuses, and for a task those of the workplans too.
    pub(super) fn set_status(&mut self, place: Place, text: &str) -> Result<()> {
        let status = read_status(text)?;
        self.store(place, "has_status", self.graph.require(&format!("status:{status}"))?);
        let now = self.graph[place].task.and_then(|task| self.plan_set.at(task).1).map(|task| task.status);
        let inactive = if now == Some(TaskStatus::Wait) { TaskStatus::Wait } else { TaskStatus::Todo };
        let wanted = TaskStatus::read(text).unwrap_or(inactive);
        self.update(place, Update { status: Some(wanted.to_string()), ..Update::default() })
    }

    /// The graph has only `high` and `low`; a plan keeps the finer word.
    pub(super) fn set_priority(&mut self, place: Place, text: &str) -> Result<()> {
        let priority = text.parse().unwrap_or(Priority::Low);
        let value = if priority >= Priority::High { "priority:high" } else { "priority:low" };
        self.store(place, "has_priority", self.graph.require(value)?);
        match self.block(place).map(|task| task.priority) {
            Some(Priority::Critical) if priority == Priority::High => Ok(()),
            Some(_) => self.update(place, Update { priority: Some(priority), ..Update::default() }),
            None => Ok(()),
        }
    }

    fn leads_to(&self, from: Place, to: Place) -> bool {
        let mut queue = vec![from];
        let mut seen = std::collections::HashSet::new();
        while let Some(place) = queue.pop().filter(|place| *place != to) {
            for next in self.graph.targets(place, "precedes") {
                if seen.insert(next) {
                    queue.push(next);
                }
            }
        }
        from == to || seen.contains(&to)
    }

    /// Returns whether it was new. Between two tasks, `precedes` is the later one's `depends_on`.
    pub(crate) fn relate(&mut self, from: Place, kind: &str, to: Place) -> Result<bool> {
        let value = self.graph[to].name.clone();
        let is_new = !self.graph.has(from, kind, to);
        match (kind, value.split_once(':'), self.graph[from].task_id().zip(self.block(to))) {
            _ if !is_new => {}
            ("has_status", Some(("status", status)), _) if read_status(status).is_ok() => {
                self.set_status(from, status)?
            }
            ("has_priority", Some(("priority", priority)), _) if priority.parse::<Priority>().is_ok() => {
                self.set_priority(from, priority)?
            }
            ("has_status" | "has_priority", ..) if self.graph[to].kind != kind[4..] => {
                let wanted = &kind["has_".len()..];
                return Err(misuse(
                    format!("`{kind}` must lead to a {wanted}, and {value} is a {}", self.graph[to].kind),
                    "use status:inactive, status:active, status:complete, priority:low or priority:high",
                ));
            }
            ("precedes", ..) if self.leads_to(to, from) => {
                return Err(fail(
                    format!("{} cannot precede {value}: that would close a cycle", self.graph[from].name),
                    "delete one of the `precedes` relations between them first",
                ));
            }
            ("precedes", _, Some((before, task))) => {
                let depends_on = [&task.depends_on[..], &[before.to_owned()]].concat();
                self.update(to, Update { depends_on: Some(depends_on), ..Update::default() })?
            }
            _ => self.store(from, kind, to),
        }
        Ok(is_new)
    }

    /// Returns whether it was there.
    pub(super) fn unrelate(&mut self, from: Place, kind: &str, to: Place) -> Result<bool> {
        if !self.graph.has(from, kind, to) {
            return Ok(false);
        }
        self.push(Op::Unrelate {
            from: self.reference(from),
            r#type: kind.to_owned(),
            to: self.reference(to),
        });
        match (kind, self.graph[from].task_id().zip(self.block(to))) {
            ("precedes", Some((before, task))) => {
                let kept = task.depends_on.iter().filter(|id| key(id) != key(before)).cloned().collect();
                self.update(to, Update { depends_on: Some(kept), ..Update::default() })?;
            }
            ("has_status", _) => {
                self.update(from, Update { status: Some(TaskStatus::Todo.to_string()), ..Update::default() })?
            }
            ("has_priority", _) if self.block(from).is_some() => {
                self.update(from, Update { priority: Some(Priority::Medium), ..Update::default() })?
            }
            _ => {}
        }
        Ok(true)
    }

    /// An open task is cancelled, and no text leaves a plan, since a plan is a record.
    pub(super) fn delete(&mut self, place: Place) -> Result<()> {
        let task = self.graph[place].task.and_then(|task| self.plan_set.at(task).1);
        if task.is_some_and(|task| !task.status.is_closed()) {
            self.update(place, Update { status: Some(TaskStatus::Cancel.to_string()), ..Update::default() })?;
        }
        self.push(Op::Delete { entity: self.reference(place) });
        Ok(())
    }

    /// Returns whether it was there.
    pub(super) fn forget(&mut self, place: Place, text: String) -> bool {
        let is_known = self.graph[place].observations.contains(&text);
        if is_known {
            self.push(Op::Forget { entity: self.reference(place), text });
        }
        is_known
    }
}
