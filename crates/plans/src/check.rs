//! The faults that show only across tasks: duplicate ids, missing dependencies and cycles.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use smem_base::problem::{Problem, ProblemKind, Severity};
use smem_base::text::line_at;

use super::id::key;
use super::parse::Site;
use super::plan_set::{PlanFile, PlanSet};

/// A plan or a task.
struct Item<'a> {
    id: &'a str,
    hub_id: Option<&'a str>,
    depends_on: &'a [String],
    file: &'a PlanFile,
    line: usize,
    /// For a task, its plan's place among the items.
    plan: Option<usize>,
}

impl Item<'_> {
    fn error(&self, cause: String, hint: &str) -> Problem {
        Problem::error(&self.file.path, self.line, cause, hint)
    }
}

impl PlanSet {
    /// Every problem, in the order of files and lines.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<_> = self.files.iter().flat_map(|file| file.problems().to_vec()).collect();
        let items = self.items();
        let (mut places, mut hub_ids) = (HashMap::<String, usize>::new(), HashMap::new());
        // A file that could not be read whole makes what it hides look missing, and both sides of a conflict look doubled.
        let mut report = |item: &Item, problem| {
            problems.extend(Some(problem).filter(|_| {
                item.file.first_error().is_none_or(|first| first.kind != Some(ProblemKind::Conflict))
            }))
        };
        for (place, item) in items.iter().enumerate() {
            let also = |first: &Item| {
                if first.file.path == item.file.path {
                    format!("on line {}", first.line)
                } else {
                    format!("in {}:{}", first.file.path, first.line)
                }
            };
            match places.entry(key(item.id)) {
                Entry::Occupied(first) => report(
                    item,
                    item.error(
                        format!("duplicate id {}: it is also {}", item.id, also(&items[*first.get()])),
                        "give one of them a new id",
                    ),
                ),
                Entry::Vacant(free) => {
                    free.insert(place);
                    if let Some(first) = item.hub_id.and_then(|id| hub_ids.insert(id, place)) {
                        report(
                            item,
                            item.error(
                                format!("duplicate hub id: {} has the one of {}", item.id, items[first].id),
                                "delete the copy, then run `git smem plan fix`",
                            ),
                        );
                    }
                }
            }
        }
        let unreadable: Vec<_> = self
            .files
            .iter()
            .filter(|file| file.first_error().is_some_and(|first| first.kind == Some(ProblemKind::BadYaml)))
            .filter_map(|file| Some(key(&file.plan()?.id)))
            .collect();
        let mut needs = vec![Vec::new(); items.len()];
        for (place, item) in items.iter().enumerate() {
            // A plan is finished only after its tasks, and they start only after what it depends on.
            item.plan.into_iter().for_each(|plan| needs[plan].push(place));
            let inherited = item.plan.into_iter().flat_map(|plan| items[plan].depends_on);
            needs[place].extend(inherited.filter_map(|id| places.get(&key(id))));
            for id in item.depends_on {
                match places.get(&key(id)) {
                    Some(needed) => needs[place].push(*needed),
                    None if unreadable.iter().any(|plan| key(id).starts_with(plan)) => {}
                    None => {
                        let own = key(id).starts_with(&key(items[item.plan.unwrap_or(place)].id));
                        let problem = item.error(
                            format!("missing dependency: {} depends on {id}, which does not exist", item.id),
                            "mend the id, or take it out of `depends_on`",
                        );
                        // Only the whole folder shows that another plan is not there.
                        report(
                            item,
                            if own || self.is_whole {
                                problem
                            } else {
                                Problem {
                                    severity: Severity::Warning,
                                    cause: format!(
                                        "missing dependency: {} depends on {id}, which is not in these files",
                                        item.id
                                    ),
                                    ..problem
                                }
                            },
                        );
                    }
                }
            }
        }
        for cycle in cycles(&needs) {
            let ids: Vec<_> = cycle.iter().chain(&cycle[..1]).map(|place| items[*place].id).collect();
            let cause = format!("dependency cycle: {}", smem_base::text::clip_middle(&ids.join(" -> "), 400));
            report(&items[cycle[0]], items[cycle[0]].error(cause, "take one of these out of `depends_on`"));
        }
        problems.sort();
        problems
    }

    fn items(&self) -> Vec<Item<'_>> {
        let mut items = Vec::new();
        for (file, plan) in self.files.iter().filter_map(|file| Some((file, file.plan()?))) {
            let line = match &file.parsed.header {
                Site::Yaml(fields) | Site::Table(fields) => {
                    fields.get("id").map_or(1, |id| line_at(&file.saved.text, id.span.start))
                }
                _ => 1,
            };
            let place = Some(items.len());
            items.push(Item {
                id: &plan.id,
                hub_id: plan.state_hub_workstream_id.as_deref(),
                depends_on: &plan.depends_on,
                file,
                line,
                plan: None,
            });
            items.extend(plan.tasks.iter().map(|task| Item {
                id: &task.id,
                hub_id: task.state_hub_task_id.as_deref(),
                depends_on: &task.depends_on,
                file,
                line: task.line,
                plan: place,
            }));
        }
        items
    }
}

/// Cycles that share no item, found without recursion, since a chain may be very long.
fn cycles(needs: &[Vec<usize>]) -> Vec<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Never,
        OnPath(usize),
        Over,
    }
    let (mut visits, mut found) = (vec![Visit::Never; needs.len()], Vec::new());
    for start in 0..needs.len() {
        let mut path = Vec::new();
        if visits[start] == Visit::Never {
            visits[start] = Visit::OnPath(0);
            path.push((start, needs[start].iter()));
        }
        while let Some((at, rest)) = path.last_mut() {
            match rest.next().map(|next| (*next, visits[*next])) {
                Some((next, Visit::Never)) => {
                    visits[next] = Visit::OnPath(path.len());
                    path.push((next, needs[next].iter()));
                }
                Some((_, Visit::OnPath(from))) => {
                    let cycle: Vec<_> = path.drain(from..).map(|(at, _)| at).collect();
                    cycle.iter().for_each(|at| visits[*at] = Visit::Over);
                    found.push(cycle);
                }
                Some((_, Visit::Over)) => {}
                None => {
                    visits[*at] = Visit::Over;
                    path.pop();
                }
            }
        }
    }
    found
}
