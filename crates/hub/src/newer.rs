//! Which of two checkouts knows better. A hub has no git, so each plan and task carries the commits
//! that changed it: whoever has all of the other's commits is ahead, and whoever has no others is behind.

use std::collections::{HashMap, HashSet};

use smem_plans::key;

use super::records::{Bundle, StatusChange, Task, Workstream};

type Commits<'a> = HashSet<&'a str>;

fn revisions(plan: &Workstream) -> Commits<'_> {
    plan.revisions.iter().map(|revision| &*revision.commit).collect()
}

fn changes(task: &Task) -> Commits<'_> {
    task.history.iter().map(|change| &*change.commit).collect()
}

/// Whether `task` had the status of `other`, and left it no earlier than `other` got it.
fn has_moved_on(task: &Task, other: &Task) -> bool {
    let date = |task: &Task| task.history.iter().map(|change| change.date.clone()).max();
    task.history.iter().any(|change: &StatusChange| change.status == other.status)
        && date(task) >= date(other)
}

/// Whether the status that was sent replaces the stored one. `is_later` says the same of their plans.
fn status_wins(sent: &Task, stored: &Task, is_later: bool) -> bool {
    let new = changes(sent);
    let old = changes(stored);
    match (old.is_subset(&new), new.is_subset(&old)) {
        // The same commits, merged in two ways.
        (true, true) => is_later && !stored.patched,
        (true, false) => true,
        (false, true) => false,
        // Branches side by side, or a rewritten history: only a deliberate step lowers a status.
        (false, false) => match sent.status.rank().cmp(&stored.status.rank()) {
            std::cmp::Ordering::Less => has_moved_on(sent, stored),
            std::cmp::Ordering::Equal => is_later,
            std::cmp::Ordering::Greater => !has_moved_on(stored, sent) || has_moved_on(sent, stored),
        },
    }
}

/// Takes back what some commits did.
fn undo(stored: &mut Bundle, commits: &[String]) {
    stored.workstream.revisions.retain(|revision| !commits.contains(&revision.commit));
    stored.tasks.retain_mut(|task| {
        let before = task.history.len();
        task.history.retain(|change| !commits.contains(&change.commit));
        task.commits.retain(|linked| !commits.contains(&linked.commit));
        if let Some(last) = task.history.last().filter(|_| !task.patched && task.history.len() < before) {
            task.status = last.status;
        }
        before == 0 || !task.history.is_empty()
    });
}

/// What a hub holds after a checkout sent its version of a plan.
pub(crate) fn merge(mut stored: Bundle, sent: Bundle) -> Bundle {
    undo(&mut stored, &sent.abandoned);
    let old = revisions(&stored.workstream);
    let new = revisions(&sent.workstream);
    let date = |plan: &Workstream| plan.revisions.iter().map(|revision| revision.date.clone()).max();
    let is_later =
        old.is_subset(&new) || (!new.is_subset(&old) && date(&sent.workstream) >= date(&stored.workstream));
    let by_key = |bundle: &'_ Bundle| -> HashMap<String, Task> {
        bundle.tasks.iter().map(|task| (key(&task.task_id), task.clone())).collect()
    };
    let sent_tasks = by_key(&sent);
    let stored_tasks = by_key(&stored);
    let (first, second) = if is_later { (&sent, &stored) } else { (&stored, &sent) };
    let mut tasks = Vec::new();
    let mut seen = HashSet::new();
    for task in first.tasks.iter().chain(&second.tasks) {
        if !seen.insert(key(&task.task_id)) {
            continue;
        }
        // A side that has the commit which made a task, and not the task, has deleted it.
        let is_deleted_by =
            |commits: &Commits| task.history.first().is_some_and(|made| commits.contains(&*made.commit));
        match (sent_tasks.get(&key(&task.task_id)), stored_tasks.get(&key(&task.task_id))) {
            (Some(sent), Some(stored)) => {
                let winner = if status_wins(sent, stored, is_later) { sent } else { stored };
                let mut commits = stored.commits.clone();
                for linked in &sent.commits {
                    // A rebased commit takes the place of its original.
                    commits.retain(|old| {
                        sent.commits.contains(old)
                            || (&old.date, &old.subject) != (&linked.date, &linked.subject)
                    });
                    if !commits.contains(linked) {
                        commits.push(linked.clone());
                    }
                }
                let blocking_reason =
                    if winner.patched { &winner.blocking_reason } else { &task.blocking_reason };
                tasks.push(Task {
                    status: winner.status,
                    history: winner.history.clone(),
                    patched: winner.patched,
                    blocking_reason: blocking_reason.clone(),
                    needs_human: stored.needs_human,
                    intervention_note: stored.intervention_note.clone(),
                    commits,
                    ..task.clone()
                });
            }
            (Some(_), None) if is_deleted_by(&old) && !old.is_subset(&new) => {}
            (None, Some(_)) if is_deleted_by(&new) && is_later => {}
            _ => tasks.push(task.clone()),
        }
    }
    let mut workstream = first.workstream.clone();
    // A later commit on a side branch does not reopen a plan that it never saw closed.
    if stored.workstream.status.is_closed()
        && !old.is_subset(&new)
        && tasks.iter().all(|task| task.status.is_closed())
    {
        workstream.status = stored.workstream.status;
    }
    if workstream.deleted {
        tasks.clear();
    }
    Bundle { workstream, tasks, abandoned: Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::Revision;

    /// A plan whose one task went through `commit:hour:status` steps.
    fn checkout(steps: &str) -> Bundle {
        let step = |step: &str| {
            let parts: Vec<_> = step.split(':').collect();
            StatusChange {
                commit: parts[0].to_owned(),
                date: parts[1].to_owned(),
                status: parts[2].parse().unwrap(),
                author: String::new(),
            }
        };
        let history: Vec<_> = steps.split(' ').map(step).collect();
        let revisions = history
            .iter()
            .map(|step| Revision { commit: step.commit.clone(), date: step.date.clone() })
            .collect();
        let task = Task {
            task_id: "T1".to_owned(),
            status: history.last().unwrap().status,
            history,
            ..Task::default()
        };
        Bundle {
            workstream: Workstream { revisions, ..Workstream::default() },
            tasks: vec![task],
            abandoned: Vec::new(),
        }
    }

    #[test]
    fn the_order_of_arrival_does_not_matter() {
        for (one, other, expected, why) in [
            ("a:1:todo", "a:1:todo b:2:done", "done", "a stale checkout"),
            ("a:1:todo b:2:done", "a:1:todo b:2:done c:0:todo", "todo", "reopened, on a wrong clock"),
            ("a:1:todo b:2:done", "a:1:todo c:3:progress", "done", "a later commit on a stale checkout"),
            ("a:1:todo b:2:done", "a:1:todo x:2:done y:3:todo", "todo", "reopened after a rebase"),
            ("s:5:todo", "a:1:todo b:2:done", "done", "a stale shallow clone"),
            ("a:1:todo b:2:wait", "a:1:todo c:3:progress", "progress", "equals in rank"),
        ] {
            for (stored, sent) in [(one, other), (other, one)] {
                assert_eq!(merge(checkout(stored), checkout(sent)).tasks[0].status.name(), expected, "{why}");
            }
        }
    }

    #[test]
    fn a_deleted_task_stays_deleted_and_an_unseen_one_stays() {
        let without = |steps| Bundle { tasks: Vec::new(), ..checkout(steps) };
        assert_eq!(merge(checkout("a:1:todo"), without("a:1:todo b:2:todo")).tasks, []);
        assert_eq!(merge(without("a:1:todo b:2:todo"), checkout("a:1:todo c:3:done")).tasks, []);
        assert_eq!(merge(checkout("c:2:todo"), without("b:3:todo")).tasks.len(), 1);
    }
}
