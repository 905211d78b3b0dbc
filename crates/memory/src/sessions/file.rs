//! One session's markdown file. What a person or an agent wrote in it is never overwritten unasked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use smem_base::error::{fail, misuse};
use smem_base::files::{TextFile, write_atomically};
use smem_base::front_matter::{self, FrontMatter};
use smem_base::markdown::{self, code_block, code_span, without_comments};
use smem_base::text::{clip, one_line, sha256_hex};
use smem_base::time::{Millis, timestamp};
use smem_base::yaml::{self, Node, flow_list, quoted, scalar};

use super::facts::{Extent, Facts, Status, WORDING_REVISION};
use super::summary::{summary, work_done};
use super::topic::{Supplied, Topic, is_placeholder};
use crate::fields::{first_of_each, read_list, read_time};
use crate::given::items;
use crate::notebook::Notebook;

const FORMAT_VERSION: u64 = 1;
const MAX_FILES: usize = 200;
/// The sections that a summary fills.
pub(crate) const SUMMARY_SECTIONS: [&str; 5] =
    ["Summary", "Work Done", "Decisions Made", "Next Steps", "Notes"];
const FOOTER: &str = "\n---\n";

/// A session in the words of a person or an agent. What is empty stays as it is.
#[derive(Default)]
pub struct NewSummary {
    pub summary: Vec<String>,
    pub work_done: Vec<String>,
    pub decisions: Vec<String>,
    pub next_steps: Vec<String>,
    pub notes: Vec<String>,
    /// Lines for a topic's entry, under one of its labels.
    pub topics: Vec<(Topic, &'static str, Vec<String>)>,
    /// Replace what somebody wrote.
    pub force: bool,
}

#[derive(Serialize)]
pub struct Listing {
    pub id: String,
    pub flavor: Option<String>,
    pub project: String,
    pub started: String,
    pub status: String,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub summary: String,
    /// The summary's first paragraph.
    pub title: String,
    pub tags: Vec<String>,
    #[serde(rename = "activities_detected")]
    pub activities: Vec<String>,
    pub files: Vec<String>,
    pub needs_summary: bool,
    pub needs_consolidation: bool,
    pub path: PathBuf,
}

#[derive(Clone)]
pub struct SessionFile {
    pub path: PathBuf,
    text: String,
    fields: Node,
    body: usize,
}

impl SessionFile {
    pub fn parse(path: &Path, text: String) -> Result<Self, String> {
        let FrontMatter::Found { yaml, body } = front_matter::find(&text) else {
            return Err("it has no front matter".to_owned());
        };
        let fields = yaml::salvage(&text, yaml).0;
        match fields.text("smem_version").and_then(|version| version.parse().ok()) {
            Some(newer) if newer > FORMAT_VERSION => {
                Err(smem_base::error::newer_format("it", newer, FORMAT_VERSION).to_string())
            }
            _ => Ok(Self { path: path.to_owned(), text, fields, body }),
        }
    }

    pub fn load(path: &Path) -> Result<Self, String> {
        Self::parse(path, TextFile::read(path).map_err(|error| error.to_string())?.unix_text())
    }

    /// Every session file of a notebook, with its path.
    pub(super) fn all(notebook: &Notebook) -> impl Iterator<Item = (PathBuf, Result<Self, String>)> + use<> {
        let paths = smem_base::files::entries(notebook.folder.join("sessions")).map(|entry| entry.path());
        paths
            .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
            .map(|path| (path.clone(), Self::load(&path)))
    }

    pub fn save(&self) -> Result<()> {
        let old = TextFile::read_or_empty(&self.path)?;
        write_atomically(&self.path, &old.encode_lines(&self.text))
    }

    pub(super) fn fault(&self, cause: String) -> anyhow::Error {
        fail(
            format!("{}: {cause}", self.path.display()),
            "mend the file, or delete it to have it written again",
        )
    }

    pub(super) fn blank(path: &Path, facts: &Facts) -> Self {
        let started = timestamp(facts.summary.started);
        let titles = [
            "Summary",
            "Session Stats",
            "Work Done",
            "Files Modified",
            "Decisions Made",
            "Next Steps",
            "Notes",
        ];
        let sections = titles.map(|title| format!("## {title}\n\n")).concat();
        let link = match &facts.transcript {
            Some(path) => format!("---\n\n**Full transcript:** {}\n", code_span(path)),
            None => String::new(),
        };
        let text = format!(
            "---\ntimestamp_start: {started}\n---\n\n# Session: {}-{}\n\n{sections}{link}",
            &started[..10],
            started[11..19].replace(':', "")
        );
        Self::parse(path, text).expect("it has front matter")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn field(&self, key: &str) -> Option<String> {
        self.fields.text(key).filter(|text| !["n/a", "unknown"].contains(&&**text))
    }

    pub fn id(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// As the evidence store knows it. The plugin's files are all of Claude Code.
    pub fn key(&self) -> String {
        let flavor = self.field("flavor").unwrap_or("claude".to_owned());
        format!("{flavor}:{}", self.field("session_id").unwrap_or_else(|| self.id()))
    }

    pub(crate) fn started(&self) -> Millis {
        self.field("timestamp_start").and_then(|text| read_time(&text)).unwrap_or(0)
    }

    fn span_of(&self, title: &str) -> Option<std::ops::Range<usize>> {
        let sections = markdown::sections(&self.text, self.body);
        let found = sections.into_iter().find(|section| section.title.eq_ignore_ascii_case(title))?;
        let footer =
            memchr::memmem::find(&self.text.as_bytes()[found.body - 1..found.span.end], FOOTER.as_bytes());
        Some(found.body..footer.map_or(found.span.end, |at| found.body + at))
    }

    /// A section's text. One that holds only comments is unfilled.
    pub fn section(&self, title: &str) -> String {
        let Some(span) = self.span_of(title) else { return String::new() };
        without_comments(&self.text[span]).trim().to_owned()
    }

    pub(super) fn bullets(&self, title: &str) -> Vec<String> {
        self.section(title)
            .lines()
            .map(|line| line.trim_start_matches(['-', '*', ' ']).to_owned())
            .filter(|line| !line.is_empty() && !line.starts_with("Consolidated into"))
            .collect()
    }

    pub fn listing(&self) -> Listing {
        let listed = self.text[self.body..]
            .split("# Files Modified")
            .skip(1)
            .filter_map(|after| after.split("\n#").next()?.split("```").nth(1));
        let files: std::collections::BTreeSet<_> =
            listed.flat_map(str::lines).map(str::trim).filter(|path| !path.is_empty()).collect();
        let waits = |key| self.field(key).is_none_or(|flag| !flag.eq_ignore_ascii_case("false"));
        let summary = self.section("Summary");
        Listing {
            id: self.id(),
            flavor: self.field("flavor"),
            project: self.field("project").unwrap_or_default(),
            started: timestamp(self.started()),
            status: self.field("status").unwrap_or_default(),
            branch: self.field("git_branch"),
            commit: self.field("git_commit"),
            summary: one_line(&summary),
            title: one_line(summary.split("\n\n").next().unwrap_or_default()),
            tags: read_list(&self.fields, "tags", true),
            activities: read_list(&self.fields, "activities_detected", true),
            files: files.into_iter().map(str::to_owned).collect(),
            needs_summary: waits("needs_summary"),
            needs_consolidation: waits("needs_consolidation"),
            path: self.path.clone(),
        }
    }

    /// Gives keys values that are already YAML. Front matter that the plugin left invalid is written anew.
    pub(crate) fn set(&mut self, values: &[(&str, String)]) -> Result<()> {
        let FrontMatter::Found { yaml, .. } = front_matter::find(&self.text) else {
            unreachable!("parsing found it")
        };
        if !yaml::mapping(&self.text, yaml.clone()).is_ok_and(|fields| fields.repeated_key().is_none()) {
            let keys = self.fields.entries().iter().filter_map(|(key, _)| key.as_text());
            let spelled = |value: &Node| match value.as_text() {
                Some(flag @ ("true" | "false")) => flag.to_owned(),
                Some(text) => scalar(text),
                None => flow_list(&value.items()),
            };
            let line = |key| format!("{key}: {}\n", self.fields.get(key).map_or("null".to_owned(), spelled));
            let lines: String = first_of_each(keys, |key| *key).into_iter().map(line).collect();
            self.text.replace_range(yaml, &lines);
        }
        let mut text = self.text.clone();
        for (key, value) in values {
            yaml::set_in_front_matter(&mut text, key, value, "\n").map_err(|cause| self.fault(cause))?;
        }
        *self = Self::parse(&self.path, text).map_err(|cause| self.fault(cause))?;
        Ok(())
    }

    fn fill(&mut self, title: &str, content: &str) {
        let gap = if content.is_empty() { "" } else { "\n" };
        match self.span_of(title) {
            Some(span) => self.text.replace_range(span, &format!("{content}{gap}\n")),
            None => self.text += &format!("\n## {title}\n{content}\n"),
        }
    }

    /// Brings all that comes from the transcript up to date. More transcript reopens the session.
    pub(super) fn follow(mut self, facts: &Facts, project: &str, extent: &Extent) -> Result<Self> {
        let has_grown = self.field("smem_seen").is_none_or(|old| !old.starts_with(&extent.reach));
        let is_over =
            extent.status == Status::Completed || (!has_grown && self.field("end_reason").is_some());
        let summary = &facts.summary;
        let tools = facts.tools.iter().cloned().collect::<Vec<_>>().join(", ");
        let known = |key: &str, value: Option<String>| {
            scalar(&value.or_else(|| self.field(key)).unwrap_or("unknown".to_owned()))
        };
        let mut tags = read_list(&self.fields, "tags", true);
        tags.retain(|tag| tag != "work-in-progress" && !facts.tags().contains(tag));
        let commit = summary.project.origin.commit.as_ref().map(|id| id.chars().take(7).collect());
        let mut values = vec![
            ("timestamp_start", timestamp(summary.started)),
            ("timestamp_end", if is_over { timestamp(extent.ended) } else { "null".to_owned() }),
            ("session_id", scalar(&summary.id)),
            ("project", scalar(project)),
            ("git_branch", known("git_branch", summary.branch.clone())),
            ("git_commit", known("git_commit", commit)),
            ("files_modified_count", facts.files.len().to_string()),
            ("status", if is_over { "completed" } else { "in_progress" }.to_owned()),
            ("tags", flow_list(&[facts.tags(), tags].concat())),
            ("transcript", known("transcript", facts.transcript.clone())),
            ("conversation_turns", summary.prompts.to_string()),
            ("tool_calls", facts.calls.to_string()),
            ("errors_encountered", facts.errors.to_string()),
            ("tools_used", quoted(&tools)),
            ("activities_detected", flow_list(&facts.activities())),
        ];
        // Without its prose, a session has nothing to replace what an earlier release wrote.
        let is_retold = facts.account.asked.is_some()
            && self.field("smem_seen").is_some_and(|old| !old.ends_with(WORDING_REVISION));
        if has_grown || is_retold {
            values.extend(["needs_summary", "needs_consolidation"].map(|key| (key, "true".to_owned())));
        }
        values.extend([
            ("flavor", summary.flavor.name().to_owned()),
            ("smem_version", FORMAT_VERSION.to_string()),
            ("smem_seen", quoted(&extent.stored())),
        ]);
        self.set(&values)?;
        let stats = format!(
            "- **Conversation turns:** {}\n- **Tool calls:** {}\n- **Errors encountered:** {}\n- **Tools used:** {}",
            summary.prompts,
            facts.calls,
            facts.errors,
            markdown::line(&tools)
        );
        self.fill("Session Stats", &stats);
        if !facts.files.is_empty() {
            let listed = &facts.files[..facts.files.len().min(MAX_FILES)];
            self.fill("Files Modified", &code_block("", &listed.join("\n")));
        }
        self.tell_facts(facts).map(|()| self)
    }

    pub(super) fn ended(mut self, reason: &str, now: Millis) -> Result<Self> {
        self.set(&[
            ("timestamp_end", timestamp(now)),
            ("status", "completed".to_owned()),
            ("end_reason", scalar(&clip(reason, 80))),
        ])
        .map(|()| self)
    }

    /// Whether a section is empty, or holds what we wrote from the facts.
    pub(super) fn is_ours(&self, title: &str) -> bool {
        let text = self.section(title);
        self.bullets(title).is_empty()
            || self.field("smem_wrote").is_some_and(|sums| sums.contains(&sha256_hex(text)[..8]))
    }

    /// Whether a person or an agent has written any of its summary.
    pub(crate) fn is_told(&self) -> bool {
        SUMMARY_SECTIONS.iter().any(|title| !self.is_ours(title))
    }

    fn tell_facts(&mut self, facts: &Facts) -> Result<()> {
        let mut sums = Vec::new();
        let list = |items: &[String]| {
            Vec::from_iter(items.iter().map(|item| format!("- {}", markdown::line(&facts.shortened(item)))))
                .join("\n")
        };
        let told =
            [summary(facts), work_done(facts), list(&facts.account.decisions), list(&facts.account.open)];
        for (title, text) in SUMMARY_SECTIONS.into_iter().zip(told) {
            // What was open may have been done since, and anything may have been taken back.
            let is_stale = facts.has_undone || title == "Next Steps" && facts.account.outcome.is_some();
            if self.is_ours(title) && (!text.is_empty() || is_stale) {
                self.fill(title, &text);
                sums.push(sha256_hex(self.section(title))[..8].to_owned());
            }
        }
        if sums.is_empty() { Ok(()) } else { self.set(&[("smem_wrote", quoted(&sums.join(" ")))]) }
    }

    fn topic_fields(&self) -> BTreeMap<String, Supplied> {
        self.field("topic_fields").and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
    }

    pub(super) fn supplied(&self, topic: Topic) -> Supplied {
        self.topic_fields().remove(topic.name()).unwrap_or_default()
    }

    pub(super) fn summarize(&mut self, facts: &Facts, new: &NewSummary) -> Result<()> {
        self.tell_facts(facts)?;
        let told = [&new.summary, &new.work_done, &new.decisions, &new.next_steps, &new.notes];
        for (title, lines) in SUMMARY_SECTIONS.into_iter().zip(told) {
            let (bullet, joint) = if title == "Summary" { ("", " ") } else { ("- ", "\n") };
            let lines: Vec<_> =
                items(lines).iter().map(|line| format!("{bullet}{}", markdown::line(line))).collect();
            let text = lines.join(joint);
            if !text.is_empty() && !self.is_ours(title) && self.section(title) != text && !new.force {
                return Err(fail(
                    format!("the session's {title} is already written"),
                    "ask the user whether to replace it, then give `force`; nothing was changed",
                ));
            }
            if !text.is_empty() {
                self.fill(title, &text);
            }
        }
        let mut supplied = self.topic_fields();
        for (topic, label, lines) in &new.topics {
            if lines.iter().any(|line| is_placeholder(line)) {
                return Err(misuse(format!("{label} holds a placeholder"), "leave out what you do not know"));
            }
            supplied.entry(topic.to_string()).or_default().insert(label.to_string(), items(lines));
        }
        let mut values =
            vec![("needs_summary", "false".to_owned()), ("needs_consolidation", "true".to_owned())];
        if !new.topics.is_empty() {
            values.push(("topic_fields", quoted(&serde_json::json!(supplied).to_string())));
        }
        self.set(&values)
    }

    pub(super) fn consolidated(&mut self, files: std::collections::BTreeSet<String>) -> Result<()> {
        let notes = self.span_of("Notes").map(|span| self.text[span].to_owned()).unwrap_or_default();
        let kept =
            notes.trim().lines().filter(|line| !line.starts_with("- Consolidated into")).map(str::to_owned);
        let note = (!files.is_empty())
            .then(|| format!("- Consolidated into {}", files.into_iter().collect::<Vec<_>>().join(", ")));
        self.fill("Notes", &kept.chain(note).collect::<Vec<_>>().join("\n"));
        self.set(&[("needs_consolidation", "false".to_owned())])
    }
}
