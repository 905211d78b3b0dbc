//! `memory.yaml`, and the `MEMORY.md` that came before it.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::markdown::{self, conflict_line, is_conflict_marker};
use smem_base::named_enum;
use smem_base::text::{fold, one_line};
use smem_base::yaml::{self, Node, quoted};

use crate::fields::{Fault, is_day};
use crate::workspace::Workspace;

pub const FILE: &str = "memory.yaml";
pub(crate) const LEGACY: &str = "MEMORY.md";
/// Starts the comment that names the last run, and with it all that the memory covers.
const COVERS: &str = "# git-smem covers: ";
pub const MAX_ENTRIES: usize = 40;
const MAX_ENTRY: usize = 1000;

named_enum! {
    /// A list of the consolidated memory.
    pub enum Section {
        Decisions = "decisions",
        OpenQuestions = "open_questions",
        DeferredWork = "deferred_work",
        Gotchas = "gotchas",
    }
}

impl Section {
    pub fn title(self) -> &'static str {
        ["Decisions", "Open questions", "Deferred work", "Gotchas"][self as usize]
    }

    fn purpose(self) -> &'static str {
        ["What was chosen, and why.", "What nobody knows yet.", "What was put off.", "What goes wrong."]
            [self as usize]
    }

    fn of_heading(heading: &str) -> Self {
        let has = |words: &[&str]| words.iter().any(|word| heading.to_lowercase().contains(word));
        match () {
            _ if has(&["question", "unknown"]) => Self::OpenQuestions,
            _ if has(&["gotcha", "pitfall", "issue", "lesson"]) => Self::Gotchas,
            _ if has(&["defer", "state", "next", "todo", "future"]) => Self::DeferredWork,
            _ => Self::Decisions,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemoryEntry {
    pub section: Section,
    /// `YYYY-MM-DD | text`. Those of a legacy file may have no date.
    pub line: String,
    /// The checkpoint that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl MemoryEntry {
    /// A new entry as an agent wrote it, which may end in the id of its checkpoint in brackets.
    fn given(section: Section, text: &str) -> Result<Self, String> {
        let is_hex = |end: &str| end.len() >= 4 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_id = |id: &str| id.rsplit_once('_').is_some_and(|(_, end)| is_hex(end));
        let (line, source) = match text.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")) {
            Some((line, id)) if is_id(id) => (line, Some(one_line(id))),
            _ => (text, None),
        };
        let entry = Self { section, line: smem_base::redact::for_memory(&one_line(line)), source };
        let start = smem_base::text::clip(&entry.line, 50);
        if smem_base::time::parse_day(entry.date()).is_err() || entry.text().is_empty() {
            return Err(format!("{start:?} in `{section}` is not of the form \"YYYY-MM-DD | text\""));
        }
        if entry.line.len() > MAX_ENTRY {
            return Err(format!("{start:?} in `{section}` is longer than {MAX_ENTRY} bytes"));
        }
        Ok(entry)
    }

    fn parts(&self) -> (&str, &str) {
        let parts = self.line.split_once('|').map(|(date, text)| (date.trim(), text.trim()));
        parts.filter(|(date, _)| is_day(date)).unwrap_or(("", &self.line))
    }

    pub fn date(&self) -> &str {
        self.parts().0
    }

    pub fn text(&self) -> &str {
        self.parts().1
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub entries: Vec<MemoryEntry>,
    /// Keys and comments of the user's own, as they were written.
    foreign: String,
}

fn section_of(key: &Node) -> Option<Section> {
    let name = fold(key.as_text().unwrap_or_default());
    Section::ALL.iter().copied().find(|section| fold(section.name()) == name)
}

fn read_yaml(text: &str) -> Result<Node, Fault> {
    yaml::mapping(text, 0..text.len()).map_err(|bad| Fault::yaml(&bad, text))
}

/// What keeps a `memory.yaml` from being committed. A merge may leave it over the cap until the next run.
pub(crate) fn fault_in(text: &str) -> Option<Fault> {
    let conflict = conflict_line(text).map(Fault::conflict);
    conflict.or_else(|| match Memory::parse(text) {
        Ok((memory, runs)) => (memory.entries.len() > MAX_ENTRIES && runs.len() < 2)
            .then(|| format!("it has {} entries, and may have {MAX_ENTRIES}", memory.entries.len()).into()),
        Err(cause) => Some(cause),
    })
}

impl Memory {
    /// The entries, and the runs that the file names. Both sides of a merge count, marked or not.
    fn parse(text: &str) -> Result<(Self, Vec<String>), Fault> {
        let text = &text
            .lines()
            .map(|line| if is_conflict_marker(line) { "\n".to_owned() } else { format!("{line}\n") })
            .collect::<String>();
        let mut memory = Self::default();
        let mut seen = HashSet::new();
        let is_ours = |line: &str| {
            line.starts_with(COVERS)
                || Section::ALL.iter().any(|section| line == format!("# {}", section.purpose()))
        };
        let comments = text.lines().filter(|line| line.trim_start().starts_with('#') && !is_ours(line));
        memory.foreign.extend(comments.map(|line| format!("{}\n", line.trim_start())));
        for (key, value) in read_yaml(text)?.entries() {
            let Some(section) = section_of(key) else {
                let end = text.ceil_char_boundary(value.span.end.max(key.span.end + 1));
                let lines =
                    text[key.span.start..end].lines().filter(|line| !line.trim_start().starts_with('#'));
                memory.foreign.extend(lines.map(|line| format!("{line}\n")));
                continue;
            };
            let items = match &value.value {
                yaml::Value::List(items) => &items[..],
                _ => std::slice::from_ref(value),
            };
            for item in items {
                let after = text[item.span.end..].trim_start_matches([' ', '\t']);
                let comment = after.strip_prefix('#').and_then(|rest| rest.lines().next());
                let source = comment.map(|source| source.trim().to_owned());
                let line = item.items().join(", ");
                if !line.is_empty() && seen.insert(line.clone()) {
                    memory.entries.push(MemoryEntry { section, line, source });
                }
            }
        }
        let runs = text.lines().filter_map(|line| line.strip_prefix(COVERS));
        Ok((memory, runs.map(|run| run.trim().to_owned()).collect()))
    }

    /// Each bullet or paragraph is an entry, in the list that its heading suggests.
    fn parse_legacy(text: &str) -> Self {
        let sections = markdown::sections(text, 0);
        let top =
            (Section::Decisions, &text[..sections.first().map_or(text.len(), |first| first.span.start)]);
        let mut entries = Vec::new();
        let headed = sections
            .iter()
            .map(|found| (Section::of_heading(found.title), &text[found.body..found.span.end]));
        for (section, body) in [top].into_iter().chain(headed) {
            let body = format!("\n{}", markdown::without_comments(body));
            let paragraphs = body.replace("\n* ", "\n\n").replace("\n- ", "\n\n");
            for paragraph in paragraphs.split("\n\n") {
                let lines: Vec<_> = paragraph.lines().filter(|line| !line.starts_with('#')).collect();
                let line = one_line(&lines.join(" "));
                if line.contains(char::is_alphanumeric) {
                    entries.push(MemoryEntry { section, line, source: None });
                }
            }
        }
        Self { entries, foreign: String::new() }
    }

    /// The memory of a workspace, and the runs that its file names. The error names the file.
    pub(super) fn read(workspace: &Workspace) -> Result<(Self, Vec<String>), String> {
        let read = |name: &str| workspace.read(name).map_err(|error| error.to_string());
        let Some(file) = read(FILE)? else {
            let legacy = read(LEGACY)?.map(|file| Self::parse_legacy(&file.unix_text()));
            return Ok((legacy.unwrap_or_default(), Vec::new()));
        };
        let parsed = Self::parse(&file.unix_text());
        parsed.map_err(|cause| format!("{}: {cause}", workspace.memories().join(FILE).display()))
    }

    /// The memory that an agent handed back as JSON or YAML, and the batch that it names.
    pub(super) fn revised(&self, text: &str) -> Result<(Self, Option<String>), String> {
        let fields = serde_json::from_str::<serde_json::Map<_, _>>(text)
            .map(|json| Node::from_json(&json.into()))
            .or_else(|_| read_yaml(text).map_err(|fault| fault.to_string()))?;
        let mut entries = Vec::<MemoryEntry>::new();
        let mut seen = HashSet::new();
        for (key, value) in fields.entries().iter().filter(|(key, _)| key.as_text() != Some("batch")) {
            let section = section_of(key).ok_or_else(|| {
                let name = key.items().concat();
                format!("`{name}` is none of decisions, open_questions, deferred_work and gotchas")
            })?;
            for given in value.items() {
                let entry = match self.entries.iter().find(|known| known.line == given) {
                    Some(known) => MemoryEntry { section, ..known.clone() },
                    None => MemoryEntry::given(section, &given)?,
                };
                if seen.insert(entry.line.clone()) {
                    entries.push(entry);
                }
            }
        }
        match entries.len() {
            0 if !self.entries.is_empty() => {
                Err("it is empty, and would erase the memory; give the whole memory, not just what is new"
                    .to_owned())
            }
            number if number > MAX_ENTRIES => {
                Err(format!("it has {number} entries, and the cap is {MAX_ENTRIES}"))
            }
            _ => Ok((Self { entries, foreign: self.foreign.clone() }, fields.text("batch"))),
        }
    }

    /// All four lists, always, with four unchanging lines between them: git then merges each list
    /// by itself, where it would otherwise join neighbouring conflicts into one.
    pub(super) fn to_file(&self, runs: &[String]) -> String {
        let mut text: String =
            runs.iter().map(|run| format!("{COVERS}{run}\n")).chain([self.foreign.clone()]).collect();
        for section in Section::ALL {
            let mut entries: Vec<_> = self.entries.iter().filter(|entry| entry.section == *section).collect();
            entries.sort_by_key(|entry| entry.date());
            text += &format!("\n\n# {}\n{section}:\n", section.purpose());
            for entry in entries {
                let comment = entry.source.as_ref().map(|source| format!(" # {source}")).unwrap_or_default();
                text += &format!("  - {}{comment}\n", quoted(&entry.line));
            }
        }
        text
    }

    pub(super) fn save(&self, workspace: &Workspace, runs: &[String]) -> Result<()> {
        let old = workspace.read(FILE)?.unwrap_or_default();
        workspace.write(FILE, &old.encode_lines(&self.to_file(runs)))
    }
}
