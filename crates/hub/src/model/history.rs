//! Following the code's history. What a commit did depends on that commit and its parents alone, so
//! adding and removing commits in any order ends in the same rows as a rebuild.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension as _, params};
use serde::Serialize;
use smem_base::database::Unusable;
use smem_base::redact::for_sharing;
use smem_base::text::{clip, one_line};
use smem_git::{CodeCommit, MissingObject, Oid, Repo, TreeEntry};
use smem_plans::{FOLDER, PlanFile, TaskStatus, is_plan_path, key, task_trailers};

use super::synced::Synced;
use crate::records::{LinkedCommit, Revision, StatusChange};

/// The commits and the plan files that a hook may read before it leaves the work to a full sync.
const QUICK_COMMITS: usize = 500;
const QUICK_FILES: usize = 300;
const MAX_WARNINGS: usize = 20;
/// How much of a commit's subject is kept, in case it is a whole paragraph.
const MAX_SUBJECT: usize = 300;
/// How many outlines are kept, at about a kilobyte each.
const KEPT_OUTLINES: usize = 20_000;

#[derive(Debug, thiserror::Error)]
#[error("there is too much new history for a quick sync")]
pub(crate) struct TooMuch;

/// What history needs of one version of a file. Ids are keys.
#[derive(Default)]
pub(super) struct Outline {
    pub plan: Option<String>,
    pub problem: Option<String>,
    is_closed: bool,
    tasks: BTreeMap<String, TaskStatus>,
}

struct Known {
    depth: i64,
    parents: Vec<Oid>,
    root: String,
}

pub(super) struct Indexer<'a> {
    pub repo: &'a Repo,
    pub db: &'a Connection,
    quick: bool,
    files_read: usize,
    cuts: Vec<Oid>,
    outlines: HashMap<(String, Oid), Rc<Outline>>,
    /// The plans whose records must be made again.
    pub stale: BTreeSet<String>,
    /// The tasks that gained or lost a linked commit.
    pub named: BTreeSet<String>,
    /// The new commits' trailers, as written and as the keys of tasks.
    trailers: Vec<(Oid, String, Option<String>)>,
}

impl<'a> Indexer<'a> {
    pub(crate) fn new(repo: &'a Repo, db: &'a Connection, quick: bool) -> Self {
        Self {
            repo,
            db,
            quick,
            files_read: 0,
            cuts: repo.shallow_cuts(),
            outlines: HashMap::new(),
            stale: BTreeSet::new(),
            named: BTreeSet::new(),
            trailers: Vec::new(),
        }
    }

    /// Runs `read`, and again after fetching what a partial clone left out.
    pub(crate) fn fetching<T>(&self, read: impl Fn() -> Result<T>) -> Result<T> {
        let mut last = None;
        loop {
            let result = read();
            let missing = result.as_ref().err().and_then(|error| error.downcast_ref::<MissingObject>());
            let Some(&MissingObject(id)) = missing else { return result };
            if self.quick || last == Some(id) || !self.repo.fetch_object(id) {
                return result;
            }
            last = Some(id);
        }
    }

    pub(crate) fn read(&self, path: &str, blob: Oid) -> Result<PlanFile> {
        self.fetching(|| PlanFile::sized(path, self.repo.size_of(blob)?, || self.repo.blob(blob)))
    }

    pub(crate) fn outline(&mut self, path: &str, entry: Option<TreeEntry>) -> Result<Rc<Outline>> {
        let Some(entry) = entry.filter(TreeEntry::is_file) else { return Ok(Rc::default()) };
        if let Some(known) = self.outlines.get(&(path.to_owned(), entry.id)) {
            return Ok(known.clone());
        }
        self.files_read += 1;
        anyhow::ensure!(!self.quick || self.files_read <= QUICK_FILES, TooMuch);
        let file = self.read(path, entry.id)?;
        // Backwards, so that the first of two tasks with one id counts.
        let tasks = file.plan().into_iter().flat_map(|plan| plan.tasks.iter().rev());
        let outline = Rc::new(Outline {
            plan: file.plan().map(|plan| key(&plan.id)),
            problem: file.first_error().map(ToString::to_string),
            is_closed: file.plan().is_some_and(|plan| plan.is_closed()),
            tasks: tasks.map(|task| (key(&task.id), task.status)).collect(),
        });
        if self.outlines.len() >= KEPT_OUTLINES {
            self.outlines.clear();
        }
        self.outlines.insert((path.to_owned(), entry.id), outline.clone());
        Ok(outline)
    }

    pub(crate) fn plan_changes(&self, old: Option<Oid>, new: Option<Oid>) -> Result<Vec<smem_git::Change>> {
        let mut changes = self.fetching(|| self.repo.changes_under(old, new, FOLDER))?;
        changes.retain(|change| is_plan_path(&change.path));
        Ok(changes)
    }

    fn known(&self, id: Oid) -> Result<Option<Known>> {
        let mut query = self.db.prepare_cached("SELECT depth, parents, root FROM commits WHERE id = ?")?;
        let row: Option<(i64, String, String)> =
            query.query_row([id.to_string()], |row| row.try_into()).optional()?;
        Ok(row.map(|(depth, parents, root)| Known {
            depth,
            parents: parents.split(' ').filter_map(|id| id.parse().ok()).collect(),
            root,
        }))
    }

    fn commit(&self, id: Oid) -> Result<CodeCommit> {
        let commit = self.repo.code_commit(id)?;
        Ok(if self.cuts.contains(&id) { CodeCommit { parents: Vec::new(), ..commit } } else { commit })
    }

    /// Moves the model from the history of `old` to that of `new`.
    pub(crate) fn follow(&mut self, old: Option<Oid>, new: Option<Oid>, synced: &mut Synced) -> Result<()> {
        // The commits that were known before, at which the new history joins the old one.
        let mut joins = Vec::new();
        let mut path = Vec::from_iter(new.map(|id| (id, false)));
        let mut seen = HashSet::new();
        let mut missing = Vec::new();
        while let Some((id, has_parents)) = path.pop() {
            if has_parents {
                missing.push(id);
            } else if !seen.insert(id) {
                continue;
            } else if self.known(id)?.is_some() {
                joins.push(id);
            } else {
                anyhow::ensure!(!self.quick || seen.len() <= QUICK_COMMITS, TooMuch);
                path.push((id, true));
                path.extend(self.commit(id)?.parents.into_iter().map(|parent| (parent, false)));
            }
        }
        synced.commits_removed = self.remove_unreached(old, &joins)?;
        synced.commits_added = missing.len();
        missing.into_iter().try_for_each(|id| self.add(id))?;
        synced.plans_changed = self.refresh_plans(new)?;
        let mut known = self.db.prepare_cached(
    "SELECT 1 FROM tasks WHERE repo = '' AND key > ?1 || ' ' AND key < ?1 || '!' UNION SELECT 1 FROM tasks WHERE id = lower(?1)
     UNION SELECT 1 FROM facts WHERE kind = 'set' AND task = ?1",
)?;
        // A hook, and a first reading, speak only of the commit that was just made.
        let is_news = |id: &Oid| Some(*id) == new || old.is_some() && !self.quick;
        for (id, named, task) in self.trailers.iter().rev().filter(|(id, ..)| is_news(id)).take(MAX_WARNINGS)
        {
            if !task.as_ref().map_or(Ok(false), |task| known.exists([task]))? {
                let what = if task.is_some() { "no task" } else { "no task, or one in several open plans" };
                synced.warnings.push(format!(
                    "`Task: {named}` in commit {} names {what}; `git smem plan list --tasks` has the ids",
                    id.short()
                ));
            }
        }
        Ok(())
    }

    /// Takes out the commits that `old` reaches and `joins` do not, deepest first.
    fn remove_unreached(&mut self, old: Option<Oid>, joins: &[Oid]) -> Result<usize> {
        let mut queue = BTreeMap::<(i64, Oid), (bool, Vec<Oid>)>::new();
        let mut removed = 0;
        let mut reached: Vec<_> =
            old.map(|id| (id, false)).into_iter().chain(joins.iter().map(|id| (*id, true))).collect();
        loop {
            for (id, is_kept) in reached.drain(..) {
                let known = self.known(id)?.ok_or(Unusable)?;
                queue.entry((known.depth, id)).or_insert((false, known.parents)).0 |= is_kept;
            }
            if queue.values().all(|(is_kept, _)| *is_kept) {
                return Ok(removed);
            }
            let ((_, id), (is_kept, parents)) = queue.pop_last().expect("one is not kept");
            reached.extend(parents.into_iter().map(|parent| (parent, is_kept)));
            if !is_kept {
                removed += 1;
                anyhow::ensure!(!self.quick || removed <= QUICK_COMMITS, TooMuch);
                self.db.prepare_cached("DELETE FROM commits WHERE id = ?")?.execute([id.to_string()])?;
                let mut facts = self
                    .db
                    .prepare_cached("DELETE FROM facts WHERE commit_id = ? RETURNING kind, subject")?;
                for fact in facts.query_map([id.to_string()], |row| <(String, String)>::try_from(row))? {
                    let (kind, subject) = fact?;
                    let affected = if kind == "named" { &mut self.named } else { &mut self.stale };
                    affected.insert(subject);
                }
            }
        }
    }

    fn add(&mut self, id: Oid) -> Result<()> {
        let commit = self.commit(id)?;
        let hex = id.to_string();
        let known = |parent: &Oid| self.known(*parent)?.ok_or(Unusable.into());
        let parents = commit.parents.iter().map(known).collect::<Result<Vec<_>>>()?;
        let depth = 1 + parents.iter().map(|parent| parent.depth).max().unwrap_or(0);
        let listed = commit.parents.iter().map(Oid::to_string).collect::<Vec<_>>().join(" ");
        let root = parents.first().map_or(&hex, |first| &first.root);
        self.db
            .prepare_cached("INSERT INTO commits VALUES (?, ?, ?, ?)")?
            .execute(params![hex, depth, listed, root])?;

        let db = self.db;
        let date = smem_base::time::timestamp(commit.time);
        fn json(record: impl Serialize) -> String {
            serde_json::to_string(&record).expect("a record is plain data")
        }
        let fact = |kind: &str, subject: &str, task: &str, record: String| {
            db.prepare_cached("INSERT OR IGNORE INTO facts VALUES (?, ?, ?, ?, ?, ?)")?
                .execute(params![kind, subject, depth, hex, task, record])
        };
        let changed = self.changed_by(&commit)?;
        for (plan, tasks) in &changed {
            fact("revised", plan, "", json(Revision { commit: hex.clone(), date: date.clone() }))?;
            for (task, status) in tasks {
                let author = commit.author.clone();
                let change =
                    StatusChange { status: *status, commit: hex.clone(), date: date.clone(), author };
                fact("set", plan, task, json(change))?;
            }
            self.stale.insert(plan.clone());
        }
        for named in task_trailers(&commit.message) {
            let task = if !named.contains('-') {
                self.only_task(&commit, named, &changed)?
            } else {
                Some(key(named))
            };
            self.trailers.push((id, named.to_owned(), task.clone()));
            let Some(task) = task else { continue };
            let first_line = one_line(commit.message.lines().next().unwrap_or_default());
            let subject = clip(&for_sharing(&first_line), MAX_SUBJECT).into_owned();
            let author = commit.author.clone();
            let linked = LinkedCommit { commit: hex.clone(), date: date.clone(), author, subject };
            fact("named", &task, "", json(linked))?;
            self.named.insert(task);
        }
        Ok(())
    }

    /// The plans that a commit changed, each with the statuses that it set. A merge changes only
    /// what differs from every parent.
    fn changed_by(&mut self, commit: &CodeCommit) -> Result<Changed> {
        let tree_of = |parent: &Oid| Ok(Some(self.repo.code_commit(*parent)?.tree));
        let mut trees = commit.parents.iter().map(tree_of).collect::<Result<Vec<_>>>()?;
        if trees.is_empty() {
            trees.push(None);
        }
        let mut common = None::<Changed>;
        for tree in trees {
            let mut before = HashMap::new();
            let mut after = HashMap::new();
            for change in self.plan_changes(tree, Some(commit.tree))? {
                for (side, entry) in [(&mut before, change.old), (&mut after, change.new)] {
                    let outline = self.outline(&change.path, entry)?;
                    if let Some(plan) = outline.plan.clone() {
                        side.entry(plan).or_insert(outline);
                    }
                }
            }
            let mut changed: Changed = before.keys().map(|plan| (plan.clone(), BTreeMap::new())).collect();
            for (plan, new) in after {
                let differs = |(task, status): &(&String, &TaskStatus)| {
                    before.get(&plan).and_then(|old| old.tasks.get(*task)) != Some(status)
                };
                let tasks = new.tasks.iter().filter(differs).map(|(task, status)| (task.clone(), *status));
                changed.insert(plan.clone(), tasks.collect());
            }
            if let Some(common) = &common {
                changed.retain(|plan, _| common.contains_key(plan));
                for (plan, tasks) in &mut changed {
                    tasks.retain(|task, _| common[plan].contains_key(task));
                }
            }
            if changed.is_empty() {
                return Ok(changed);
            }
            common = Some(changed);
        }
        Ok(common.unwrap_or_default())
    }

    /// The task that a bare `T03` means: in the one plan that the commit changed, or else in the
    /// one open plan that has it.
    fn only_task(&mut self, commit: &CodeCommit, short: &str, changed: &Changed) -> Result<Option<String>> {
        if let [plan] = changed.keys().collect::<Vec<_>>()[..] {
            return Ok(Some(key(&format!("{plan}-{short}"))));
        }
        let mut found = Vec::new();
        for file in self.plan_changes(None, Some(commit.tree))? {
            let outline = self.outline(&file.path, file.new)?;
            let task = outline.plan.as_ref().map(|plan| key(&format!("{plan}-{short}")));
            found.extend(task.filter(|task| !outline.is_closed && outline.tasks.contains_key(task)));
            if found.len() > 1 {
                return Ok(None);
            }
        }
        Ok(found.pop())
    }
}

type Changed = BTreeMap<String, BTreeMap<String, TaskStatus>>;
