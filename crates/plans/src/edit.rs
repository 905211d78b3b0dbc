//! Changing plans by splicing their text, so that only the bytes concerned change. Each edit is
//! read back before it counts, and nothing reaches the disk until [`PlanSet::save`].

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::problem::{Problem, ProblemKind};
use smem_base::text::{one_line, slug};
use smem_base::yaml::{Splice, flow_list, quoted, scalar};

use super::id;
use super::parse::{Site, parse};
use super::plan::{Plan, PlanStatus, Priority, TaskStatus};
use super::plan_set::{FOLDER, PlanFile, PlanSet, Target};

/// The fields to change. An empty text clears one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Update {
    /// In any spelling; plans and tasks have different ones.
    pub status: Option<String>,
    pub priority: Option<Priority>,
    pub title: Option<String>,
    /// For a plan, its owner.
    pub assignee: Option<String>,
    pub depends_on: Option<Vec<String>>,
    pub blocking_reason: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct NewTask {
    pub title: String,
    pub description: String,
    pub fields: Update,
}

impl PlanFile {
    fn splice(&mut self, (range, new): Splice) {
        self.saved.text.replace_range(range, &new);
        (self.parsed, self.changed) = (parse(&self.path, &self.saved.text), true);
    }

    fn site(&self, task: Option<usize>) -> Result<&Site> {
        let lost = || {
            fail(
                format!("the change would leave {} unreadable", self.path),
                "make it in your editor; nothing was changed",
            )
        };
        task.map_or(Ok(&self.parsed.header), |task| {
            self.parsed.sites.get(task).map(|task| &task.site).ok_or_else(lost)
        })
    }

    /// The edit that gives a field a value, which is `yaml` in YAML and `plain` in a table.
    fn field(&self, task: Option<usize>, key: &str, yaml: &str, plain: &str) -> Result<Splice> {
        let (text, line_end) = (&self.saved.text, self.saved.line_end());
        let no_place = |what: &str| {
            fail(
                format!("{}: {what} has no place for `{key}`", self.path),
                "write it as front matter or a `task` block first; docs/plan-format.md shows how",
            )
        };
        match self.site(task)? {
            Site::Yaml(fields) => Ok(fields.set(text, key, yaml, line_end)),
            Site::Table(fields) => Ok((
                fields.get(key).ok_or_else(|| no_place("its table"))?.span.clone(),
                one_line(plain).replace('|', "\\|"),
            )),
            Site::Checkbox(..) => Err(no_place("a checkbox")),
            Site::Nowhere => Ok((0..0, ["---", &format!("{key}: {yaml}"), "---", "", ""].join(line_end))),
        }
    }

    fn set(&mut self, task: Option<usize>, key: &str, value: &str) -> Result<()> {
        self.field(task, key, &scalar(value), value).map(|splice| self.splice(splice))
    }

    fn retitle(&mut self, task: usize, title: &str) -> Result<()> {
        match (self.site(Some(task))?, self.parsed.sites[task].heading.clone()) {
            (Site::Yaml(fields), Some((span, Some(level)))) if fields.get("title").is_none() => {
                let end = span.start + self.saved.text[span.clone()].trim_end().len();
                self.splice((span.start..end, format!("{} {}", "#".repeat(level), escaped(title))));
                Ok(())
            }
            (Site::Checkbox(checkbox, code), _) => {
                let after = &self.saved.text[checkbox.mark..];
                let start = checkbox.mark + 1 + after[1..].find(char::is_whitespace).unwrap_or(1);
                let end = self.saved.text[start..]
                    .find(['\r', '\n'])
                    .map_or(self.saved.text.len(), |at| start + at);
                self.splice((
                    start..end,
                    format!(" {}{title}", code.as_ref().map(|code| format!("{code} ")).unwrap_or_default()),
                ));
                Ok(())
            }
            _ => self.set(Some(task), "title", title),
        }
    }

    fn update(&mut self, task: Option<usize>, update: &Update) -> Result<()> {
        let plan = self.plan().expect("a target is only made for a plan").clone();
        let old = task.map(|task| &plan.tasks[task]);
        if let Some(status) = &update.status {
            let unknown = |expected| {
                misuse(
                    format!("{status:?} is no status of a {}", if old.is_some() { "task" } else { "plan" }),
                    expected,
                )
            };
            // A field that does not read as a status must be replaced even by the default.
            let is_sound = self.first_error().is_none();
            match old {
                Some(old) => match (TaskStatus::read(status).map_err(unknown)?, self.site(task)?) {
                    (status, _) if status == old.status && is_sound => {}
                    (status, Site::Checkbox(checkbox, _)) => {
                        self.splice((checkbox.mark..checkbox.mark + 1, status.mark().into()))
                    }
                    (status, _) => self.set(task, "status", status.name())?,
                },
                None => match PlanStatus::read(status).map_err(unknown)? {
                    status if status == plan.status && is_sound => {}
                    status => self.set(None, "status", status.name())?,
                },
            }
        }
        if let Some(priority) = update.priority.filter(|new| {
            Some(*new) != old.map_or(plan.priority, |old| Some(old.priority)) || self.first_error().is_some()
        }) {
            self.set(task, if old.is_some() { "priority" } else { "planning_priority" }, priority.name())?;
        }
        let differs = |new: &Option<String>, old: Option<&String>| {
            new.as_deref().map(one_line).filter(|new| new != old.map_or("", |old| old))
        };
        if let Some(who) = differs(&update.assignee, old.map_or(&plan.owner, |old| &old.assignee).as_ref()) {
            self.set(task, if old.is_some() { "assignee" } else { "owner" }, &who)?;
        }
        // What no longer waits has nothing to wait for.
        let waits = |plan: &Plan| {
            task.map_or(plan.status == PlanStatus::Blocked, |task| {
                plan.tasks.get(task).is_some_and(|task| task.status == TaskStatus::Wait)
            })
        };
        let reason = update
            .blocking_reason
            .clone()
            .or((waits(&plan) && !self.plan().is_some_and(waits)).then(String::new));
        if let Some(reason) =
            differs(&reason, old.map_or(&plan.blocking_reason, |old| &old.blocking_reason).as_ref())
        {
            self.set(task, "blocking_reason", &reason)?;
        }
        if let Some(ids) = update
            .depends_on
            .as_ref()
            .filter(|ids| *ids != old.map_or(&plan.depends_on, |old| &old.depends_on))
        {
            self.field(task, "depends_on", &flow_list(ids), &ids.join(", "))
                .map(|splice| self.splice(splice))?;
        }
        match (differs(&update.title, Some(old.map_or(&plan.title, |old| &old.title))), task) {
            (Some(title), Some(task)) => self.retitle(task, &required(&title)?),
            (Some(title), None) => self.set(None, "title", &required(&title)?),
            (None, _) => Ok(()),
        }
    }

    /// Appends a task in the way that the plan writes its last one.
    fn append(&mut self, new: &NewTask, used: &dyn Fn(&str) -> bool) -> Result<()> {
        let (plan, title, text) =
            (self.plan().expect("a target is only made for a plan"), required(&new.title)?, &self.saved.text);
        let number = |id: &str| {
            id.rsplit('-').next().filter(|last| id::is_short(last))?[1..]
                .trim_end_matches(char::is_alphabetic)
                .parse::<u32>()
                .ok()
        };
        let highest = plan.tasks.iter().filter_map(|task| number(&task.id)).max().map_or(0, u64::from);
        let next = (highest + 1..)
            .find(|number| !used(&format!("{}-T{number}", plan.id)))
            .expect("some number is free");
        let last = self.parsed.sites.last();
        let (end, lines) = match last.map(|last| &last.site) {
            Some(Site::Checkbox(_, code)) => {
                let outermost = self.parsed.sites.iter().filter_map(|task| {
                    if let Site::Checkbox(checkbox, _) = &task.site { Some(checkbox) } else { None }
                });
                let outermost = outermost
                    .rev()
                    .max_by_key(|checkbox| checkbox.span.end)
                    .expect("the last task is a checkbox");
                let bullet =
                    &text[text[..outermost.mark].rfind(['\r', '\n']).map_or(0, |at| at + 1)..outermost.mark];
                let code = code
                    .as_deref()
                    .map(|code| {
                        following(code, next, &|code| {
                            plan.tasks
                                .iter()
                                .any(|task| task.id == id::full(&plan.id, code.trim_start_matches('#')))
                        })
                    })
                    .unwrap_or_default();
                let indent = " ".repeat(bullet.len() - 1);
                let notes: String =
                    prose(&new.description).lines().map(|line| format!("\n{indent}{line}")).collect();
                (
                    outermost.span.end,
                    format!("\n{bullet} ] {code}{title}{}{notes}", if notes.is_empty() { "" } else { "\n" }),
                )
            }
            _ => {
                let level = last.and_then(|last| last.heading.as_ref()?.1).unwrap_or(2);
                let block = format!(
                    "```task\nid: {}\nstatus: todo\npriority: medium\n```",
                    scalar(&format!("{}-T{next:02}", plan.id))
                );
                let section = format!(
                    "\n\n{} {}\n\n{block}\n\n{}",
                    "#".repeat(level),
                    escaped(&title),
                    prose(&new.description)
                );
                (last.map_or(text.len(), |last| last.end), section.trim_end().to_owned())
            }
        };
        let end = text[..end].trim_end().len();
        let end = text[end..].find(['\r', '\n']).map_or(text.len(), |at| end + at);
        self.splice((end..end, lines.replace('\n', self.saved.line_end())));
        Ok(())
    }
}

/// The code after a checkbox's, with a space: `T013` after `T012`, `2.7` after `2.6`.
fn following(code: &str, number: u64, is_taken: &dyn Fn(&str) -> bool) -> String {
    let code = code.trim_end_matches(char::is_alphabetic);
    let (start, digits) = code.split_at(code.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let first = if start.ends_with(['T', 't']) {
        number
    } else {
        digits.parse::<u32>().map_or(1, |last| u64::from(last) + 1)
    };
    let mut codes = (first..).map(|number| format!("{start}{number:0width$}", width = digits.len()));
    codes.find(|code| !is_taken(code)).expect("some number is free") + " "
}

fn required(title: &str) -> Result<String> {
    Some(one_line(title))
        .filter(|title| !title.is_empty())
        .ok_or_else(|| misuse("the title is empty", "give it a few words"))
}

/// A heading's text with its markup defused.
fn escaped(title: &str) -> String {
    title.chars().flat_map(|c| "\\`*_[]<>&#".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// A description as markdown. If any line could be read as part of the plan, all become a quote.
fn prose(description: &str) -> String {
    let lines: Vec<_> = description.trim().split(['\r', '\n']).map(str::trim_end).collect();
    let is_plain = |line: &&str| {
        line.is_empty()
            || (line.starts_with(char::is_alphabetic) && smem_base::front_matter::key_of(line).is_none())
    };
    let quote = if lines.iter().all(is_plain) { "" } else { "> " };
    lines.iter().map(|line| format!("{quote}{line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

impl PlanSet {
    /// Applies `change` to one file, unless that brings an error or does not end with `added` more tasks.
    fn edit(
        &mut self,
        file: usize,
        added: usize,
        change: impl FnOnce(&mut PlanFile) -> Result<()>,
    ) -> Result<()> {
        let before = self.files[file].clone();
        if let Some(problem) = before
            .problems()
            .iter()
            .find(|problem| problem.is_error() && problem.kind != Some(ProblemKind::UnknownValue))
        {
            return Err(fail(problem.to_string(), format!("{}; nothing was changed", problem.hint)));
        }
        let (tasks, errors) = (
            |file: &PlanFile| file.plan().map(|plan| plan.tasks.len()),
            |file: &PlanFile| file.problems().iter().filter(|problem| problem.is_error()).count(),
        );
        let result = change(&mut self.files[file]).and_then(|()| {
            let after = &self.files[file];
            if errors(after) <= errors(&before) && tasks(after) == tasks(&before).map(|count| count + added) {
                return Ok(());
            }
            Err(fail(
                format!("the change would not read back from {}", before.path),
                "check it for a code fence that is never closed; nothing was changed",
            ))
        });
        result.inspect_err(|_| self.files[file] = before)
    }

    /// Fails if edits have brought an error across plans, such as a cycle, that `known` lacks.
    pub fn refuse_new_errors(&self, known: &[Problem]) -> Result<()> {
        let (now, errors) = (self.problems(), |problems: &[Problem]| {
            problems.iter().filter(|problem| problem.is_error()).count()
        });
        match now
            .iter()
            .filter(|_| errors(&now) > errors(known))
            .find(|new| new.is_error() && known.iter().all(|old| old.cause != new.cause))
        {
            Some(new) => Err(fail(
                format!("the change would bring an error into {}: {}", new.file, new.cause),
                "nothing was changed",
            )),
            None => Ok(()),
        }
    }

    pub fn is_checkbox(&self, target: Target) -> bool {
        matches!(self.files[target.file].site(target.task), Ok(Site::Checkbox(..)))
    }

    /// `update` with its dependencies as full ids. A short one is first looked for in the same plan.
    pub fn resolved(&self, plan: Option<Target>, update: &Update) -> Result<Update> {
        let nothing = Plan::default();
        let plan = plan.map_or(&nothing, |plan| self.at(plan).0);
        let full = |name: &String| {
            let own = id::key(&id::full(&plan.id, name));
            match plan.tasks.iter().find(|task| id::key(&task.id) == own) {
                Some(task) => Ok(task.id.clone()),
                None if id::is_short(name) && !plan.id.is_empty() => Err(fail(
                    format!("{} has no task {name}", plan.id),
                    "give the full id for a task of another plan",
                )),
                None => self.find(name).map(|target| self.id(target).to_owned()),
            }
        };
        let ids = update
            .depends_on
            .as_ref()
            .map(|ids| ids.iter().filter(|id| !id.is_empty()).map(full).collect())
            .transpose()?;
        Ok(Update { depends_on: ids, ..update.clone() })
    }

    pub fn update(&mut self, target: Target, update: &Update) -> Result<()> {
        self.edit(target.file, 0, |file| file.update(target.task, update))
    }

    /// Adds a task to the plan of `target`. It gets no id that `used` knows, so that it does not
    /// inherit the history of a deleted one.
    pub fn add_task(&mut self, target: Target, new: &NewTask, used: &dyn Fn(&str) -> bool) -> Result<Target> {
        let place = self.at(target).0.tasks.len();
        self.edit(target.file, 1, |file| {
            file.append(new, used)?;
            file.site(Some(place))?;
            file.update(Some(place), &new.fields)
        })?;
        Ok(Target { file: target.file, task: Some(place) })
    }

    /// Starts a plan. Without an `id` it gets the next number, after the prefix of the others or else of `repo`.
    /// `elsewhere` are the paths of plans on other branches, whose numbers are taken too.
    pub fn add_plan(
        &mut self,
        id: Option<&str>,
        new: &NewTask,
        repo: &str,
        today: &str,
        elsewhere: &[String],
    ) -> Result<Target> {
        let ids = self
            .plans()
            .into_iter()
            .map(|plan| plan.id.clone())
            .chain(self.files.iter().filter_map(|file| file.refused_id.clone()))
            .chain(elsewhere.iter().map(|path| id::of_path(path)));
        let numbered = ids.filter_map(|id| {
            let (prefix, number) = id.rsplit_once("-WP-")?;
            Some((number.parse::<u32>().ok()?, prefix.to_owned()))
        });
        let named = || {
            Some(slug(repo, 16).to_uppercase())
                .filter(|prefix| !prefix.is_empty())
                .unwrap_or("PLAN".to_owned())
        };
        let (number, prefix) = numbered.max().unwrap_or_else(|| (0, named()));
        let id = id.map_or_else(|| format!("{prefix}-WP-{:04}", u64::from(number) + 1), id::spelled);
        if !id.starts_with(char::is_alphanumeric)
            || !id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        {
            return Err(misuse(
                format!("{id:?} cannot be a plan's id"),
                "use letters, digits and hyphens, as in APP-WP-0007",
            ));
        }
        let title = required(&new.title)?;
        // The file's name is sent to a hub, where a slug would hide a secret from the rules.
        let path = format!(
            "{FOLDER}/{}.md",
            format!("{id}-{}", slug(&smem_base::redact::remove_secrets(&title), 48)).trim_end_matches('-')
        );
        if self.is_taken(&path) || self.plan_with_id(&id).is_some() {
            return Err(fail(
                format!("the plan {id} exists"),
                "choose another id, or leave it out to get the next one",
            ));
        }
        let header = format!(
            "id: {}\ntype: workplan\ntitle: {}\nrepo: {}\nstatus: active\ncreated: {}",
            scalar(&id),
            scalar(&title),
            scalar(repo),
            quoted(today)
        );
        let text = format!("---\n{header}\n---\n\n# {}\n\n{}", escaped(&title), prose(&new.description));
        self.files.push(PlanFile {
            refused_id: None,
            changed: true,
            ..PlanFile::new(&path, format!("{}\n", text.trim_end()).as_bytes())
        });
        let target = Target { file: self.files.len() - 1, task: None };
        self.update(target, &new.fields).inspect_err(|_| drop(self.files.pop())).map(|()| target)
    }

    /// Writes the hub ids that `known` has for plans and task blocks that lack one, and returns
    /// each id with the one that it got. Files with an error are left alone.
    pub fn write_hub_ids(&mut self, known: &dyn Fn(&str) -> Option<String>) -> Vec<(String, String)> {
        let mut written = Vec::new();
        for file in self.files.iter_mut().filter(|file| file.first_error().is_none()) {
            let Some(plan) = file.plan() else { continue };
            let tasks =
                plan.tasks.iter().enumerate().map(|(place, task)| {
                    (Some(place), &task.id, &task.state_hub_task_id, "state_hub_task_id")
                });
            let all = [(None, &plan.id, &plan.state_hub_workstream_id, "state_hub_workstream_id")]
                .into_iter()
                .chain(tasks);
            let mut splices = Vec::new();
            for (task, id, _, key) in all.filter(|(task, _, stated, _)| {
                stated.is_none() && matches!(file.site(*task), Ok(Site::Yaml(_)))
            }) {
                let Some(hub_id) = known(id) else { continue };
                splices.extend(file.field(task, key, &quoted(&hub_id), &hub_id));
                written.push((id.clone(), hub_id));
            }
            // From the end, so that the earlier offsets hold, and with one reading for all.
            if let Some((first, later)) = splices.split_first() {
                later.iter().rev().for_each(|(range, new)| file.saved.text.replace_range(range.clone(), new));
                file.splice(first.clone());
            }
        }
        written
    }
}
