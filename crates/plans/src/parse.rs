//! Reading one file's text into a plan, with every fault that it has by itself.

use std::collections::HashMap;
use std::ops::Range;

use smem_base::front_matter::{self, FrontMatter};
use smem_base::problem::{Problem, ProblemKind, Severity};
use smem_base::text::{Lines, fold, lines_with_offsets, one_line, slug};
use smem_base::yaml::{self, Node};

use super::id;
use super::layout::{self, Block, Checkbox, Fence, Layout};
use super::plan::{Plan, PlanStatus, Priority, Task, TaskStatus};

/// Where a plan or a task is written, for edits.
#[derive(Clone, Debug)]
pub enum Site {
    Yaml(Node),
    /// Front matter as a table.
    Table(Node),
    /// With the code that it starts with, such as `T012` or `1.3`.
    Checkbox(Checkbox, Option<String>),
    Nowhere,
}

#[derive(Clone, Debug)]
pub struct TaskSite {
    pub site: Site,
    /// The heading, or the line that stands in for one, and its level.
    pub heading: Option<(Range<usize>, Option<usize>)>,
    /// Where its prose ends.
    pub end: usize,
}

#[derive(Clone, Debug)]
pub struct Parsed {
    /// `None` for a file that is just prose.
    pub plan: Option<Plan>,
    pub problems: Vec<Problem>,
    pub header: Site,
    /// One for each of the plan's tasks.
    pub sites: Vec<TaskSite>,
}

struct Reader<'t> {
    path: &'t str,
    text: &'t str,
    lines: Lines,
    problems: Vec<Problem>,
}

pub fn parse(path: &str, text: &str) -> Parsed {
    let text = &with_line_feeds(text);
    let mut reader = Reader { path, text, lines: Lines::of(text), problems: Vec::new() };
    let (mut header, mut body) = reader.header();
    let mut layout = Layout::of(text, body);
    if let (Site::Nowhere, Some(first)) = (&header, layout.blocks.first())
        && first.stated_id(text).is_some_and(|stated| id::conventional(stated) == Some(stated))
    {
        let first = layout.blocks.remove(0);
        (header, body) = (reader.mapping(first.yaml).map_or(Site::Nowhere, Site::Yaml), first.span.end);
    }
    layout.blocks.retain(|block| block.is_task(text));
    let nothing = Node::new(yaml::Value::Null, 0..0);
    let fields = if let Site::Yaml(fields) | Site::Table(fields) = &header { fields } else { &nothing };
    let plan_id = reader.id(fields).map_or_else(|| id::of_path(path), |stated| id::spelled(&stated));
    let (tasks, sites): (Vec<_>, Vec<_>) = if layout.blocks.is_empty() {
        reader.checkbox_tasks(&plan_id, &layout.checkboxes).into_iter().unzip()
    } else {
        reader.block_tasks(&plan_id, &layout, body).into_iter().unzip()
    };
    let first_task =
        sites.first().map(|first| first.heading.as_ref().map_or(first.end, |(span, _)| span.start));
    reader.unread_boxes(&layout, body, &sites);
    let plan = reader.plan(plan_id, fields, &layout, body..first_task.unwrap_or(text.len()).max(body), tasks);
    reader.conflicts(&layout);
    reader.swallowed_tasks(&layout);
    let is_declared =
        fields.text("type").map_or(fields.get("id").is_some(), |kind| fold(&kind) == "workplan");
    let is_plan = is_declared
        || !layout.blocks.is_empty()
        || !plan.tasks.is_empty()
        || id::conventional(&plan.id).is_some();
    if !is_plan {
        reader.problems.retain(|problem| {
            (problem.is_error() || problem.is_unread_task())
                && fields.get("type").is_none()
                && problem.kind != Some(ProblemKind::UnknownValue)
        });
    }
    Parsed { plan: is_plan.then_some(plan), problems: reader.problems, header, sites }
}

/// The text with a lone carriage return as a line feed. Every offset stays the same.
fn with_line_feeds(text: &str) -> String {
    // Text copied from a web page has no-break spaces, after which a heading or a list item is none.
    let mut feeds = text.replace("#\u{a0}", "#  ").replace("-\u{a0}[", "-  [");
    for (at, _) in text.match_indices('\r').filter(|(at, _)| !text[at + 1..].starts_with(['\n', '\r'])) {
        let start = text[..at].trim_end_matches('\r').len();
        feeds.replace_range(start..=at, &"\n".repeat(at + 1 - start));
    }
    feeds
}

impl Reader<'_> {
    fn error(&mut self, offset: usize, cause: impl Into<String>, hint: impl Into<String>) {
        self.problems.push(Problem::error(self.path, self.lines.at(offset), cause, hint));
    }

    fn error_of(&mut self, kind: ProblemKind, offset: usize, cause: String, hint: &str) {
        self.problems.push(Problem {
            kind: Some(kind),
            ..Problem::error(self.path, self.lines.at(offset), cause, hint)
        });
    }

    fn warn(&mut self, offset: usize, cause: String, hint: &str) {
        self.problems.push(Problem {
            severity: Severity::Warning,
            ..Problem::error(self.path, self.lines.at(offset), cause, hint)
        });
    }

    fn header(&mut self) -> (Site, usize) {
        match front_matter::find(self.text) {
            FrontMatter::Found { yaml, body } => (
                Site::Yaml(self.mapping(yaml.clone()).unwrap_or_else(|| yaml::salvage(self.text, yaml).0)),
                body,
            ),
            FrontMatter::Unclosed(at) => {
                self.error(
                    at,
                    "the front matter is never closed",
                    "put a line with `---` after its last key",
                );
                (Site::Nowhere, 0)
            }
            FrontMatter::Absent => layout::table(self.text)
                .map_or((Site::Nowhere, 0), |(fields, end)| (Site::Table(fields), end)),
        }
    }

    fn mapping(&mut self, range: Range<usize>) -> Option<Node> {
        let last = range.end.saturating_sub(1);
        let hint =
            "write one `key: value` a line, with quotes around a value that holds `: ` or starts with a sign";
        let fields = yaml::mapping(self.text, range)
            .map_err(|bad| {
                self.error_of(
                    ProblemKind::BadYaml,
                    bad.offset.min(last),
                    format!("bad YAML: {}", bad.cause),
                    hint,
                )
            })
            .ok()?;
        if let Some(key) = fields.repeated_key() {
            self.error(
                key.span.start,
                format!("the key `{}` is given twice", key.items().concat()),
                "keep one of them",
            );
        }
        Some(fields)
    }

    fn id(&mut self, fields: &Node) -> Option<String> {
        let stated = fields.text("id")?;
        if stated.contains(|c: char| c.is_whitespace() || c.is_control()) {
            self.error(
                fields.get("id")?.span.start,
                format!("the id {stated:?} has a space in it"),
                "join its words with hyphens",
            );
            return Some(slug(&stated, 80));
        }
        Some(stated)
    }

    /// A field that has one of a few values.
    fn choice<T>(&mut self, fields: &Node, key: &str, read: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        let (at, text) = (fields.get(key)?.span.start, fields.text(key)?);
        read(&text)
            .map_err(|expected| {
                self.error_of(ProblemKind::UnknownValue, at, format!("unknown {key} {text:?}"), &expected)
            })
            .ok()
    }

    fn day(&mut self, fields: &Node, key: &str) -> Option<String> {
        let key =
            [key.to_owned(), format!("{key}_date")].into_iter().find(|key| fields.get(key).is_some())?;
        let (at, text) = (fields.get(&key)?.span.start, fields.text(&key)?);
        let day = smem_base::time::parse_day(&text).map_err(|cause| {
            self.warn(at, format!("the {key} date {text:?} {cause}"), "write it as 2026-01-31")
        });
        day.ok().map(|day| day.to_string())
    }

    fn hub_id(&mut self, fields: &Node, key: &str) -> Option<String> {
        let (at, text) = (fields.get(key)?.span.start, fields.text(key)?);
        let id = uuid::Uuid::parse_str(&text).map_err(|_| {
            self.warn(at, format!("the {key} {text:?} is no UUID"), "`git smem plan fix` replaces it")
        });
        id.ok().map(|id| id.to_string())
    }

    fn plan(
        &mut self,
        id: String,
        fields: &Node,
        layout: &Layout,
        intro: Range<usize>,
        tasks: Vec<Task>,
    ) -> Plan {
        let top = layout.headings.first().filter(|heading| heading.level == 1);
        let title = fields
            .text("title")
            .or_else(|| top.map(|heading| heading.text.trim_start_matches("Tasks: ").to_owned()));
        let is_whole = !self.problems.iter().any(Problem::is_unread_task);
        let by_tasks = if is_whole && !tasks.is_empty() && tasks.iter().all(|task| task.status.is_closed()) {
            PlanStatus::Finished
        } else {
            PlanStatus::Active
        };
        let status = self.choice(fields, "status", PlanStatus::read).unwrap_or(by_tasks);
        let start = top.map_or(intro.start, |heading| heading.span.end.clamp(intro.start, intro.end));
        let end = layout
            .headings_from(start)
            .first()
            .map_or(intro.end, |heading| heading.span.start.min(intro.end));
        let end = layout.checkboxes.first().map_or(end, |first| first.span.start.clamp(start, end));
        Plan {
            title: one_line(&title.unwrap_or_else(|| id.clone())),
            status,
            path: self.path.to_owned(),
            archived: status == PlanStatus::Archived
                || self
                    .path
                    .split(['/', '\\'])
                    .rev()
                    .skip(1)
                    .take_while(|part| *part != "workplans")
                    .take(2)
                    .any(|part| fold(part) == "archived"),
            priority: fields.text("planning_priority").and_then(|text| text.parse().ok()),
            order: fields.text("planning_order").and_then(|text| text.parse().ok()),
            domain: fields.text("domain"),
            repo: fields.text("repo").or_else(|| fields.text("repo_slug")),
            owner: fields.text("owner"),
            blocking_reason: fields.text("blocking_reason"),
            topic_slug: fields.text("topic_slug"),
            created: self.day(fields, "created"),
            updated: self.day(fields, "updated"),
            depends_on: dependencies(&id, fields),
            description: self.prose(start..end),
            state_hub_workstream_id: self.hub_id(fields, "state_hub_workstream_id"),
            tasks,
            id,
        }
    }

    fn prose(&self, range: Range<usize>) -> String {
        self.text
            .get(range)
            .unwrap_or_default()
            .lines()
            .map(str::trim_end)
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned()
    }

    /// What titles a block: the heading above it, or in a copied page the line above it.
    fn heading(
        &self,
        layout: &Layout,
        block: &Block,
        from: usize,
    ) -> Option<(String, Range<usize>, Option<usize>)> {
        let above = self.text.get(from..block.span.start)?.trim_end();
        let line = from + above.rfind('\n').map_or(0, |at| at + 1)..from + above.len();
        match layout.heading_in(from..block.span.start) {
            Some(heading) if block.fence != Fence::Bare || heading.span.end >= line.end => {
                Some((heading.text.clone(), heading.span.clone(), Some(heading.level)))
            }
            _ if line.is_empty() || (block.fence != Fence::Bare && !layout.headings.is_empty()) => None,
            _ => Some((self.text[line.clone()].to_owned(), line, None)),
        }
    }

    fn block_tasks(&mut self, plan: &str, layout: &Layout, body: usize) -> Vec<(Task, TaskSite)> {
        let starts = [body].into_iter().chain(layout.blocks.iter().map(|block| block.span.end));
        let headings: Vec<_> =
            layout.blocks.iter().zip(starts).map(|(block, from)| self.heading(layout, block, from)).collect();
        let mut tasks = Vec::new();
        for (index, (block, heading)) in layout.blocks.iter().zip(&headings).enumerate() {
            let Some(fields) = self.mapping(block.yaml.clone()) else { continue };
            let Some(stated) = self.id(&fields) else {
                self.error(
                    block.span.start,
                    "this task has no id",
                    format!("add a line such as `id: {plan}-T{:02}`", index + 1),
                );
                continue;
            };
            self.misspelt_keys(&fields);
            let next = layout
                .blocks
                .get(index + 1)
                .map(|next| headings[index + 1].as_ref().map_or(next.span.start, |(_, span, _)| span.start));
            let level = heading.as_ref().and_then(|(.., level)| *level).unwrap_or(6);
            let next = next.unwrap_or(self.text.len());
            let section = layout
                .headings_from(block.span.end)
                .iter()
                .take_while(|later| later.span.start < next)
                .find(|later| later.level <= level);
            let end = section.map_or(next, |later| later.span.start);
            let id = id::full(plan, &stated);
            let title = fields
                .text("title")
                .or_else(|| heading.as_ref().map(|(text, ..)| without_code(plan, &id, text).to_owned()));
            let task = Task {
                title: one_line(&title.unwrap_or_else(|| id.clone())),
                status: self.choice(&fields, "status", TaskStatus::read).unwrap_or(TaskStatus::Todo),
                priority: self.choice(&fields, "priority", str::parse).unwrap_or_default(),
                assignee: fields.text("assignee"),
                depends_on: dependencies(plan, &fields),
                blocking_reason: fields.text("blocking_reason"),
                description: self.prose(block.span.end..end),
                state_hub_task_id: self.hub_id(&fields, "state_hub_task_id"),
                line: self.lines.at(fields.get("id").map_or(block.span.start, |stated| stated.span.start)),
                id,
            };
            tasks.push((
                task,
                TaskSite {
                    site: Site::Yaml(fields),
                    heading: heading.clone().map(|(_, span, level)| (span, level)),
                    end,
                },
            ));
        }
        tasks
    }

    fn checkbox_tasks(&self, plan: &str, boxes: &[Checkbox]) -> Vec<(Task, TaskSite)> {
        let mut namesakes = HashMap::<String, usize>::new();
        let read = |checkbox: &Checkbox| {
            let (first, rest) = checkbox.text.split_once(' ').unwrap_or((&checkbox.text, ""));
            let code = first.trim_matches(['*', '`', ':', '[', ']']).trim_end_matches('.');
            let is_code = id::is_of_task(code)
                || code.strip_prefix('#').is_some_and(id::is_number)
                || (code.contains('.') && code.split('.').all(id::is_number));
            let (id, title) = if is_code {
                (id::full(plan, code.trim_start_matches('#')), without_tags(rest))
            } else {
                // A number by position would move a task's history to its neighbour after an insertion.
                let name = slug(
                    &smem_base::text::words(&checkbox.text).into_iter().take(5).collect::<Vec<_>>().join(" "),
                    48,
                );
                let seen = namesakes.entry(name.clone()).and_modify(|seen| *seen += 1).or_insert(1);
                (
                    if *seen == 1 { format!("{plan}-{name}") } else { format!("{plan}-{name}.{seen}") },
                    &*checkbox.text,
                )
            };
            let named = title
                .split_once("(depends on ")
                .map_or("", |(_, list)| list.split(')').next().unwrap_or(list));
            let task = Task {
                title: if title.is_empty() { id.clone() } else { title.to_owned() },
                status: checkbox.status,
                priority: Priority::default(),
                assignee: None,
                depends_on: named
                    .split([',', ' '])
                    .filter(|word| id::is_of_task(word))
                    .map(|word| id::full(plan, word))
                    .collect(),
                blocking_reason: None,
                description: String::new(),
                state_hub_task_id: None,
                line: self.lines.at(checkbox.mark),
                id,
            };
            (
                task,
                TaskSite {
                    site: Site::Checkbox(checkbox.clone(), is_code.then(|| code.to_owned())),
                    heading: None,
                    end: checkbox.span.end,
                },
            )
        };
        boxes.iter().map(read).collect()
    }

    fn misspelt_keys(&mut self, fields: &Node) {
        let yaml::Value::Map(entries) = &fields.value else { return };
        let mut absent = vec!["status", "priority", "depends_on", "assignee"];
        absent.retain(|known| fields.get(known).is_none());
        for (key, _) in entries {
            let name = key.items().concat();
            let is_meant = |known: &&str| strsim::osa_distance(&fold(&name), &fold(known)) == 1;
            if let Some(meant) = absent.iter().copied().find(is_meant) {
                self.warn(
                    key.span.start,
                    format!("the key `{name}` is not read"),
                    &format!("did you mean `{meant}`?"),
                );
            }
        }
    }

    /// Warns of each line that looks like a task, and is neither one nor part of one's description.
    fn unread_boxes(&mut self, layout: &Layout, body: usize, sites: &[TaskSite]) {
        // A block that cannot be read has its own error, and its description is not known.
        if sites.len() < layout.blocks.len() {
            return;
        }
        let is_read = |at: &usize| match &layout.blocks[..] {
            [] => layout.checkboxes.binary_search_by_key(at, |checkbox| checkbox.mark).is_ok(),
            _ => sites.get(sites.partition_point(|task| task.end <= *at)).is_some_and(|task| {
                match (&task.heading, &task.site) {
                    (Some((heading, _)), _) => heading.start <= *at,
                    (None, site) => matches!(site, Site::Yaml(fields) if fields.span.start <= *at),
                }
            }),
        };
        let hint = match layout.blocks[..] {
            [] => {
                "write it as `- [ ] Title`, with one of the marks ` `, `x`, `/`, `!` and `-`, and no more indented than its list"
            }
            _ => "this plan's tasks are `task` blocks; give it one, or move it below a task",
        };
        let unread = layout
            .boxes(self.text, body)
            .filter(|at| !is_read(at))
            .map(|at| (at, "this looks like a task, but is not read as one", hint));
        let is_kiros = layout.blocks.is_empty() && self.text.contains("_Requirements:");
        let running = layout
            .checkboxes
            .iter()
            .filter(|checkbox| is_kiros && checkbox.status == TaskStatus::Cancel)
            .map(|checkbox| {
                (
                    checkbox.mark,
                    "`[-]` is read as cancelled, but Kiro writes it for a task that is running",
                    "write `[/]` if it is running, or delete the line",
                )
            });
        for (at, cause, hint) in unread.chain(running) {
            let problem = Problem::error(self.path, self.lines.at(at), cause, hint);
            self.problems.push(Problem {
                severity: Severity::Warning,
                kind: Some(ProblemKind::UnreadTask),
                ..problem
            });
        }
    }

    /// An example of a task stands in a longer fence. One in a fence of its own length is an accident.
    fn swallowed_tasks(&mut self, layout: &Layout) {
        for span in &layout.shown {
            let mut lines = self.text[span.clone()].lines().map(str::trim);
            let is_short =
                lines.next().is_some_and(|first| first.starts_with("```") && !first.starts_with("````"));
            if is_short && lines.any(|line| line == "```task") {
                self.warn(
                    span.start,
                    "this code fence is not closed, and hides the task below it".to_owned(),
                    "close it with a line of three backticks",
                );
            }
        }
    }

    /// Conflict markers. They break the YAML around them too, which is then not worth saying.
    fn conflicts(&mut self, layout: &Layout) {
        let is_marker = |line: &str| {
            ["<<<<<<<", ">>>>>>>"].iter().any(|mark| {
                line.strip_prefix(mark)
                    .is_some_and(|rest| rest.starts_with([' ', '\r', '\n']) || rest.is_empty())
            })
        };
        let markers: Vec<_> = lines_with_offsets(self.text).filter(|(_, line)| is_marker(line)).collect();
        let opened = markers.iter().any(|(_, line)| line.starts_with('<'));
        let is_example = |at: usize| {
            let in_task = layout
                .blocks
                .get(layout.blocks.partition_point(|block| block.span.end <= at))
                .is_some_and(|block| block.span.start <= at);
            layout.is_shown(at) && !in_task
        };
        let (cause, hint) =
            ("a merge conflict is marked here", "keep the right lines and delete the markers");
        let mut is_first = true;
        for (at, _) in markers.into_iter().filter(|(_, line)| line.starts_with('<') || !opened) {
            if opened && is_example(at) {
                self.warn(at, format!("{cause}, in a code example"), hint);
                continue;
            }
            if std::mem::take(&mut is_first) {
                self.problems.retain(|problem| !problem.is_error());
            }
            self.error_of(ProblemKind::Conflict, at, cause.to_owned(), hint);
        }
    }
}

fn dependencies(plan: &str, fields: &Node) -> Vec<String> {
    let listed = fields.text("depends_on").unwrap_or_default();
    let ids = listed
        .split([',', ';', ' '])
        .filter(|word| !word.is_empty() && !["none", "-"].contains(&&*word.to_lowercase()));
    ids.map(|word| id::full(plan, word)).collect()
}

/// A heading without the task's own id in front, as in `T01 — Queue readings`.
fn without_code<'t>(plan: &str, task: &str, heading: &'t str) -> &'t str {
    match heading.trim().split_once(' ') {
        Some((first, rest))
            if id::key(&id::full(plan, first.trim_end_matches([':', '.']))) == id::key(task) =>
        {
            rest.trim_start_matches(['—', '–', '-', ':', '·', ' '])
        }
        _ => heading,
    }
}

/// A title without spec-kit's `[P]` and `[US1]` in front.
fn without_tags(mut title: &str) -> &str {
    while let Some((_, rest)) = title
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "))
        .filter(|(tag, _)| *tag == "P" || tag.strip_prefix("US").is_some_and(id::is_number))
    {
        title = rest;
    }
    title.trim_start_matches(['—', '–', ' '])
}
