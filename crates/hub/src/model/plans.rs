//! Making the records of plans and tasks from their files and from the facts of history.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::{OptionalExtension as _, params};
use serde::de::DeserializeOwned;
use smem_base::database::{note, set_note};
use smem_base::redact::{for_memory, for_sharing};
use smem_base::text::clip;
use smem_git::Oid;
use smem_plans::{FOLDER, Plan, key};

use super::history::Indexer;
use crate::records::{Bundle, StatusChange, Task, Workstream};
use crate::tables;

/// The file has the whole text. An index needs enough to search and to show.
const MAX_DESCRIPTION: usize = 4000;

fn shared(text: &str) -> String {
    clip(&for_sharing(text), MAX_DESCRIPTION).into_owned()
}

/// An owner's address is meant to be shared.
fn named(text: &str) -> String {
    clip(&for_memory(text), MAX_DESCRIPTION).into_owned()
}

impl Indexer<'_> {
    /// Brings the records in line with the files of `head`. Returns how many plans changed.
    pub(crate) fn refresh_plans(&mut self, head: Option<Oid>) -> Result<usize> {
        self.list_files(head)?;
        let mut plans_of = self.db.prepare_cached(
            "SELECT parent FROM tasks WHERE repo = '' AND key > ?1 || ' ' AND key < ?1 || '!'
             UNION SELECT parent FROM tasks WHERE id = lower(?1)",
        )?;
        for task in &self.named {
            for plan in plans_of.query_map([task], |row| row.get(0))? {
                self.stale.insert(plan?);
            }
        }
        let mut changed = 0;
        for plan in &self.stale {
            changed += usize::from(match self.records(plan)? {
                Some(bundle) => tables::put_bundle(self.db, bundle)?,
                None => tables::remove_bundle(self.db, "", plan)?,
            });
        }
        Ok(changed)
    }

    /// Compares with the list instead of the old commit, whose objects git may have pruned.
    fn list_files(&mut self, head: Option<Oid>) -> Result<()> {
        let tree = head.map(|head| self.repo.code_commit(head)).transpose()?.map(|commit| commit.tree);
        let folder = tree.map(|tree| self.fetching(|| self.repo.entry(tree, FOLDER))).transpose()?.flatten();
        let folder = folder.map(|entry| entry.id.to_string()).unwrap_or_default();
        if note(self.db, "folder")?.unwrap_or_default() == folder {
            return Ok(());
        }
        let mut listed = self.db.prepare_cached("SELECT path, blob, plan FROM plan_files")?;
        let listed = listed.query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?;
        let mut listed: HashMap<String, (String, String)> = listed.collect::<Result<_, _>>()?;
        for file in self.plan_changes(None, tree)? {
            let Some(blob) = file.new.filter(|entry| entry.is_file()).map(|entry| entry.id.to_string())
            else {
                continue;
            };
            let old = listed.remove(&file.path);
            if old.as_ref().is_none_or(|(old, _)| *old != blob) {
                let outline = self.outline(&file.path, file.new)?;
                let row =
                    params![file.path, blob, outline.plan.as_deref().unwrap_or_default(), outline.problem];
                self.db
                    .prepare_cached("INSERT OR REPLACE INTO plan_files VALUES (?, ?, ?, ?)")?
                    .execute(row)?;
                self.stale.extend(old.map(|(_, plan)| plan).into_iter().chain(outline.plan.clone()));
            }
        }
        for (path, (_, plan)) in listed {
            self.db.prepare_cached("DELETE FROM plan_files WHERE path = ?")?.execute([path])?;
            self.stale.insert(plan);
        }
        self.stale.remove("");
        set_note(self.db, "folder", &folder)
    }

    /// The facts of one kind about a subject, oldest first, each with its task.
    fn facts<T: DeserializeOwned>(&self, kind: &str, subject: &str) -> Result<Vec<(String, T)>> {
        let mut query = self.db.prepare_cached(
            "SELECT task, record FROM facts WHERE kind = ? AND subject = ? ORDER BY depth, commit_id",
        )?;
        let rows = query.query_map([kind, subject], |row| <(String, String)>::try_from(row))?;
        rows.map(|row| {
            row.map_err(anyhow::Error::from).and_then(|(task, json)| Ok((task, serde_json::from_str(&json)?)))
        })
        .collect()
    }

    /// `None` for a plan that this history never had.
    fn records(&self, id: &str) -> Result<Option<Bundle>> {
        let revisions: Vec<_> =
            self.facts("revised", id)?.into_iter().map(|(_, revision)| revision).collect();
        let mut query =
            self.db.prepare_cached("SELECT path, blob FROM plan_files WHERE plan = ? ORDER BY path")?;
        let Some((path, blob)) = query.query_row([id], |row| <(String, String)>::try_from(row)).optional()?
        else {
            if revisions.is_empty() {
                return Ok(None);
            }
            let workstream =
                Workstream { plan_id: id.to_owned(), deleted: true, revisions, ..Workstream::default() };
            return Ok(Some(Bundle { workstream, ..Bundle::default() }));
        };
        let file = self.read(&path, blob.parse()?)?;
        let plan: Plan = file.plan().ok_or(smem_base::database::Unusable)?.clone();
        let mut histories = HashMap::<String, Vec<StatusChange>>::new();
        for (task, change) in self.facts("set", id)? {
            histories.entry(task).or_default().push(change);
        }
        let mut tasks = Vec::new();
        for task in plan.tasks {
            let mut commits = Vec::new();
            for name in [Some(&task.id), task.state_hub_task_id.as_ref()].into_iter().flatten() {
                commits.extend(self.facts("named", &key(name))?.into_iter().map(|(_, linked)| linked));
            }
            tasks.push(Task {
                id: task.state_hub_task_id.unwrap_or_default(),
                history: histories.remove(&key(&task.id)).unwrap_or_default(),
                task_id: task.id,
                title: shared(&task.title),
                status: task.status,
                priority: task.priority,
                description: shared(&task.description),
                assignee: task.assignee.as_deref().map(named),
                blocking_reason: task.blocking_reason.as_deref().map(shared),
                depends_on: task.depends_on,
                commits,
                ..Task::default()
            });
        }
        let workstream = Workstream {
            id: plan.state_hub_workstream_id.unwrap_or_default(),
            plan_id: plan.id,
            title: shared(&plan.title),
            status: plan.status,
            archived: plan.archived,
            path,
            description: shared(&plan.description),
            priority: plan.priority,
            order: plan.order,
            domain: plan.domain.as_deref().map(named),
            owner: plan.owner.as_deref().map(named),
            topic_slug: plan.topic_slug.as_deref().map(named),
            blocking_reason: plan.blocking_reason.as_deref().map(shared),
            repo_slug: plan.repo.as_deref().map(named),
            created: plan.created,
            updated: plan.updated,
            depends_on: plan.depends_on,
            revisions,
            problem: file.first_error().map(|problem| shared(&problem.to_string())),
            ..Workstream::default()
        };
        Ok(Some(Bundle { workstream, tasks, abandoned: Vec::new() }))
    }
}
