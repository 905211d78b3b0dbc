//! Where the parts of a plan stand in its markdown: headings, blocks of YAML and checkboxes.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use smem_base::front_matter::key_of;
use smem_base::text::{fold, lines_with_offsets, one_line};
use smem_base::yaml::{Node, Value};

use super::id;
use super::plan::TaskStatus;

/// The keys by which YAML that lost its fence is told from the prose after it.
const BARE_KEYS: &[&str] = &[
    "id",
    "type",
    "title",
    "status",
    "priority",
    "assignee",
    "dependson",
    "blockingreason",
    "statehubtaskid",
    "domain",
    "repo",
    "reposlug",
    "owner",
    "topicslug",
    "created",
    "updated",
    "statehubworkstreamid",
    "planningpriority",
    "planningorder",
];

pub struct Heading {
    pub level: usize,
    pub text: String,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fence {
    Task,
    Yaml,
    /// None at all, as in text copied from a rendered page.
    Bare,
}

pub struct Block {
    pub fence: Fence,
    pub yaml: Range<usize>,
    /// With the fences.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Checkbox {
    pub status: TaskStatus,
    /// The offset of the character between the brackets.
    pub mark: usize,
    pub text: String,
    /// The whole list item, with all that is nested in it.
    pub span: Range<usize>,
}

#[derive(Default)]
pub struct Layout {
    pub headings: Vec<Heading>,
    /// Those that may be tasks, in the order of the file.
    pub blocks: Vec<Block>,
    pub checkboxes: Vec<Checkbox>,
    /// Code, quotes and comments: what stands in them is only shown.
    pub shown: Vec<Range<usize>>,
    /// Where those start that are code only by their indentation, which is often an accident.
    indented: HashSet<usize>,
}

impl Layout {
    /// Reads `text` from the offset `body` on.
    pub fn of(text: &str, body: usize) -> Self {
        let mut layout = Self::default();
        let (mut in_heading, mut quote_end) = (false, 0);
        for (event, span) in Parser::new(&text[body..]).into_offset_iter() {
            let span = span.start + body..span.end + body;
            match event {
                _ if span.start < quote_end => {}
                Event::Start(Tag::BlockQuote(_)) => {
                    quote_end = span.end;
                    layout.shown.push(span);
                }
                Event::Start(Tag::Heading { level, .. }) => {
                    in_heading = true;
                    layout.headings.push(Heading { level: level as usize, text: String::new(), span });
                }
                Event::End(TagEnd::Heading(_)) => in_heading = false,
                Event::Text(words) | Event::Code(words) | Event::InlineHtml(words) if in_heading => {
                    layout
                        .headings
                        .iter_mut()
                        .next_back()
                        .into_iter()
                        .for_each(|heading| heading.text.push_str(&words));
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    match kind {
                        CodeBlockKind::Fenced(info) => {
                            layout.blocks.extend(fenced(text, &info, span.clone()))
                        }
                        CodeBlockKind::Indented => layout.indented.extend([span.start]),
                    }
                    layout.shown.push(span);
                }
                Event::Start(Tag::HtmlBlock) if text[span.clone()].trim_start().starts_with("<!--") => {
                    layout.shown.push(span)
                }
                Event::Start(Tag::Item) => layout.checkboxes.extend(checkbox(text, span)),
                _ => {}
            }
        }
        layout.blocks.extend(layout.bare_blocks(text, body));
        layout.blocks.sort_by_key(|block| block.span.start);
        layout
    }

    fn shown_at(&self, offset: usize) -> Option<&Range<usize>> {
        self.shown
            .get(self.shown.partition_point(|span| span.end <= offset))
            .filter(|span| span.start <= offset)
    }

    pub fn is_shown(&self, offset: usize) -> bool {
        self.shown_at(offset).is_some()
    }

    /// The offset inside each pair of brackets that starts a line as a checkbox would, however it goes on.
    pub fn boxes<'a>(&'a self, text: &'a str, body: usize) -> impl Iterator<Item = usize> + 'a {
        let inside = move |(at, line): (usize, &str)| {
            let rest = line.trim_start_matches(|c: char| {
                c.is_whitespace() || c.is_ascii_digit() || "-*+•.)#|\\".contains(c)
            });
            let (mark, words) = rest.strip_prefix('[')?.split_once(']')?;
            // A link and a footnote have brackets too.
            let is_box = mark.trim().chars().count() <= 2
                && !mark.contains(|c: char| c.is_alphanumeric() && !"xX".contains(c));
            (is_box && !words.starts_with(['(', ':']) && !words.trim().is_empty())
                .then(|| body + at + line.len() - rest.len() + 1)
        };
        let is_meant = |at: &usize| self.shown_at(*at).is_none_or(|span| self.indented.contains(&span.start));
        lines_with_offsets(&text[body..]).filter_map(inside).filter(is_meant)
    }

    /// The last heading that lies within `range`.
    pub(crate) fn heading_in(&self, range: Range<usize>) -> Option<&Heading> {
        let before = &self.headings[..self.headings.partition_point(|heading| heading.span.end <= range.end)];
        before.last().filter(|heading| heading.span.start >= range.start)
    }

    /// The headings that start at `offset` or later.
    pub(crate) fn headings_from(&self, offset: usize) -> &[Heading] {
        &self.headings[self.headings.partition_point(|heading| heading.span.start < offset)..]
    }

    fn bare_blocks(&self, text: &str, body: usize) -> Vec<Block> {
        let (mut runs, mut lists) = (Vec::<Range<usize>>::new(), false);
        for (at, line) in lines_with_offsets(&text[body..]).map(|(at, line)| (at + body, line)) {
            let is_known =
                key_of(line).is_some_and(|key| BARE_KEYS.contains(&&*fold(key))) && !self.is_shown(at);
            let is_item = lists && line.trim_start().starts_with("- ");
            match runs.last_mut().filter(|run| run.end == at) {
                Some(run) if is_known || is_item => run.end += line.len(),
                None if is_known => runs.push(at..at + line.len()),
                _ => {}
            }
            lists = is_item || line.trim_end().ends_with(':');
        }
        let blocks = runs.into_iter().map(|run| Block { fence: Fence::Bare, yaml: run.clone(), span: run });
        blocks
            .filter(|block| block.stated_id(text).is_some() && text[block.yaml.clone()].lines().count() > 1)
            .collect()
    }
}

impl Block {
    /// What its `id:` line says, even if the block is no valid YAML.
    pub(crate) fn stated_id<'t>(&self, text: &'t str) -> Option<&'t str> {
        let line = text[self.yaml.clone()]
            .lines()
            .find(|line| key_of(line.trim_start()).is_some_and(|key| key.eq_ignore_ascii_case("id")))?;
        Some(line.split_once(':')?.1.split_whitespace().next()?.trim_matches(['"', '\'']))
    }

    /// Only a `task` fence says so outright; other YAML in a plan is usually an example.
    pub fn is_task(&self, text: &str) -> bool {
        self.fence == Fence::Task || self.stated_id(text).is_some_and(id::is_of_task)
    }
}

fn fenced(text: &str, info: &str, span: Range<usize>) -> Option<Block> {
    let words = smem_base::text::words(info);
    let fence = match words.first()?.as_str() {
        _ if words.iter().take(2).any(|word| word == "task")
            && (words[0] == "task" || words[0].starts_with('y')) =>
        {
            Fence::Task
        }
        "yaml" | "yml" => Fence::Yaml,
        _ => return None,
    };
    let source = text[span.clone()].trim_end();
    let start = source.find('\n').map_or(source.len(), |at| at + 1);
    let last = source.rfind('\n').map_or(start, |at| at + 1);
    let is_closed =
        source[last..].trim_start().starts_with("```") || source[last..].trim_start().starts_with("~~~");
    Some(Block {
        fence,
        yaml: span.start + start..span.start + if is_closed { last } else { source.len() },
        span,
    })
}

fn checkbox(text: &str, span: Range<usize>) -> Option<Checkbox> {
    let mut lines = text[span.clone()].lines();
    let first = lines.next()?;
    let rest = first.trim_start().split_once([' ', '\t'])?.1.trim_start().strip_prefix('[')?;
    let (mark, words) = rest.split_once(']')?;
    // Kiro puts a star after an optional task's box.
    let words = Some(words.trim_start_matches('\\').strip_prefix('*').unwrap_or(words))
        .filter(|words| words.starts_with(char::is_whitespace))?;
    let status = match mark {
        "X" => TaskStatus::Done,
        "~" => TaskStatus::Progress,
        _ => *TaskStatus::ALL.iter().find(|status| mark.chars().eq([status.mark()]))?,
    };
    let goes_on = |line: &&str| {
        !line.trim().is_empty()
            && !line.trim_start().starts_with(|c: char| "-*+`<".contains(c) || c.is_ascii_digit())
    };
    let words = one_line(&[words].into_iter().chain(lines.take_while(goes_on)).collect::<Vec<_>>().join(" "));
    (!words.is_empty()).then(|| Checkbox {
        status,
        mark: span.start + first.len() - rest.len(),
        text: words,
        span,
    })
}

/// The cells of a table's row, between bars or tabs.
fn cells(at: usize, line: &str) -> Vec<Node> {
    let line = line.trim_end_matches(['\r', '\n', ' ']);
    let divider = if line.starts_with('|') { '|' } else { '\t' };
    let ends = line
        .match_indices(divider)
        .map(|(end, _)| end)
        .filter(|end| !line[..*end].ends_with('\\'))
        .chain([line.len()]);
    let mut start = 0;
    let cell = |end: usize| {
        let raw = &line[std::mem::replace(&mut start, end + 1)..end];
        let from = at + end - raw.trim_start().len();
        Node::new(Value::Text(raw.trim().replace("\\|", "|")), from..from + raw.trim().len())
    };
    ends.map(cell).skip(usize::from(divider == '|')).collect()
}

/// Front matter as a forge shows it: a table with the keys across the top or down the side. Also
/// gives the offset at which the table ends.
pub fn table(text: &str) -> Option<(Node, usize)> {
    let is_row = |line: &str| line.starts_with('|') || line.trim().contains('\t');
    let lines = lines_with_offsets(text)
        .take(60)
        .skip_while(|(_, line)| !is_row(line))
        .take_while(|(_, line)| is_row(line));
    let (mut rows, mut end) = (Vec::new(), 0);
    for (at, line) in lines {
        end = at + line.len();
        rows.extend(line.contains(char::is_alphanumeric).then(|| cells(at, line)));
    }
    let is_front_matter = |entries: &Vec<(Node, Node)>| {
        let fields = Node::new(Value::Map(entries.clone()), 0..0);
        let is_plan = |id: String| id::conventional(&id) == Some(&id);
        fields.get("id").is_some()
            && fields.get("status").is_some()
            && (fields.text("type").is_some_and(|kind| fold(&kind) == "workplan")
                || fields.text("id").is_some_and(is_plan))
    };
    let across = (rows.len() == 2).then(|| rows[0].iter().cloned().zip(rows[1].iter().cloned()).collect());
    let down = rows.iter().filter_map(|row| row.first().cloned().zip(row.get(1).cloned())).collect();
    let entries = across.into_iter().chain([down]).find(is_front_matter)?;
    Some((Node::new(Value::Map(entries), 0..end), end))
}
