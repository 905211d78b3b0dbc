//! Checkpoints: `.memories/YYYY-MM-DD/HHMMSS_xxxx.md`, in goldfish's format and all its older shapes.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use smem_base::error::misuse;
use smem_base::files::TextFile;
use smem_base::named_enum;
use smem_base::text::{clip, sha256_hex};
use smem_base::time::{Millis, precise_timestamp};
use smem_base::yaml::scalar;

use super::fields::{Fault, SUMMARY, first_sentence, is_day, read_fields, read_list, read_time};
use super::given::{self, items, prose};
use super::workspace::Workspace;

const MAX_FILES: usize = 30;

named_enum! {
    /// The types that a new checkpoint can have. Stored ones have others too.
    pub enum Type { Checkpoint = "checkpoint", Decision = "decision", Incident = "incident", Learning = "learning", }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GitState {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

impl GitState {
    /// As `main @ 1a2b3c4`.
    pub fn place(&self) -> String {
        self.branch.iter().chain(&self.commit).cloned().collect::<Vec<_>>().join(" @ ")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    pub id: String,
    pub time: Millis,
    pub description: String,
    pub tags: Vec<String>,
    pub git: GitState,
    pub summary: Option<String>,
    pub brief: Option<String>,
    pub kind: Option<String>,
    pub context: Option<String>,
    pub decision: Option<String>,
    pub alternatives: Vec<String>,
    pub impact: Option<String>,
    pub evidence: Vec<String>,
    pub symbols: Vec<String>,
    pub next: Option<String>,
    pub confidence: Option<u8>,
    pub unknowns: Vec<String>,
}

/// A checkpoint, as far as counting and ordering need it.
#[derive(Clone, Debug)]
pub struct Listed {
    pub id: String,
    pub time: Millis,
    /// Below `.memories`.
    pub path: String,
}

/// What the author of a checkpoint says.
pub struct NewCheckpoint {
    pub description: Option<String>,
    pub kind: Option<Type>,
    pub tags: Vec<String>,
    pub context: Option<String>,
    pub decision: Option<String>,
    pub alternatives: Vec<String>,
    pub impact: Option<String>,
    pub evidence: Vec<String>,
    pub symbols: Vec<String>,
    pub next: Option<String>,
    pub confidence: Option<f64>,
    pub unknowns: Vec<String>,
}

pub struct Saved {
    pub checkpoint: Checkpoint,
    pub path: PathBuf,
    /// Whether a secret was taken out.
    pub is_redacted: bool,
}

/// Whether a path below `.memories` is where a checkpoint would be.
pub(crate) fn is_checkpoint_path(path: &str) -> bool {
    path.split_once('/').is_some_and(|(day, name)| {
        let name = name.to_lowercase();
        is_day(day)
            && !name.starts_with('.')
            && !name.contains('/')
            && (name.ends_with(".md") || name.ends_with(".json"))
    })
}

impl Checkpoint {
    /// Reads the file at `path` below `.memories`. What it lacks comes from its place and name. With
    /// it comes what was wrong in a file that could still be read.
    pub fn read(path: &str, file: &TextFile) -> Result<(Self, Option<Fault>), Fault> {
        let (fields, body, warning) = read_fields(path, file, "description")?;
        let description = Some(body).filter(|body| !body.is_empty()).or_else(|| {
            ["description", "summary", "decision", "content"].iter().find_map(|key| fields.text(key))
        });
        let by_name = || {
            let (day, name) = path.split_once('/')?;
            let time =
                name.get(..6).and_then(|digits| chrono::NaiveTime::parse_from_str(digits, "%H%M%S").ok());
            let time = time.unwrap_or_default();
            Some(smem_base::time::parse_day(day).ok()?.and_time(time).and_utc().timestamp_millis())
        };
        let git = fields.get("git").map(|git| GitState {
            branch: git.text("branch"),
            commit: git.text("commit"),
            files: [read_list(git, "files", true), read_list(git, "files_changed", true)].concat(),
        });
        let id = fields.text("id").map(|id| smem_base::text::one_line(&id));
        let time = fields.text("timestamp").and_then(|text| read_time(&text));
        let checkpoint = Self {
            id: id.unwrap_or_else(|| format!("checkpoint_{}", &sha256_hex(path)[..8])),
            time: time.or_else(by_name).ok_or("it has no timestamp, and its folder is no date")?,
            description: description.ok_or("it has no description")?,
            tags: read_list(&fields, "tags", true),
            git: git.unwrap_or_default(),
            summary: fields.text("summary"),
            brief: fields.text("briefId").or_else(|| fields.text("planId")),
            kind: fields.text("type").map(|kind| kind.to_lowercase()),
            context: fields.text("context"),
            decision: fields.text("decision"),
            alternatives: read_list(&fields, "alternatives", false),
            impact: fields.text("impact"),
            evidence: read_list(&fields, "evidence", false),
            symbols: read_list(&fields, "symbols", true),
            next: fields.text("next"),
            confidence: fields.text("confidence").and_then(|text| text.parse().ok()),
            unknowns: read_list(&fields, "unknowns", false),
        };
        Ok((checkpoint, warning))
    }

    pub fn load(workspace: &Workspace, path: &str) -> Option<Self> {
        Self::read(path, &workspace.read(path).ok()??).ok().map(|(checkpoint, _)| checkpoint)
    }

    pub fn kind(&self) -> &str {
        self.kind.as_deref().unwrap_or("checkpoint")
    }

    /// What it is about, in a line.
    pub fn gist(&self) -> String {
        let short = Some(&self.description).filter(|text| text.chars().count() < SUMMARY);
        let text =
            self.summary.as_ref().or(short).cloned().unwrap_or_else(|| first_sentence(&self.description));
        clip(&smem_base::text::one_line(text.trim_start_matches(['#', ' '])), 400).into_owned()
    }

    fn to_file(&self) -> String {
        let text = |indent: &str, key: &str, value: &Option<String>| {
            value.as_ref().map(|value| format!("{indent}{key}: {}\n", scalar(value))).unwrap_or_default()
        };
        let list = |indent: &str, key: &str, items: &[String]| {
            let lines: String = items.iter().map(|item| format!("{indent}  - {}\n", scalar(item))).collect();
            if lines.is_empty() { lines } else { format!("{indent}{key}:\n{lines}") }
        };
        let git = [
            text("  ", "branch", &self.git.branch),
            text("  ", "commit", &self.git.commit),
            list("  ", "files", &self.git.files),
        ]
        .concat();
        let fields = [
            format!("id: {}\ntimestamp: {}\n", self.id, precise_timestamp(self.time)),
            list("", "tags", &self.tags),
            if git.is_empty() { git } else { format!("git:\n{git}") },
            text("", "summary", &self.summary),
            text("", "briefId", &self.brief),
            text("", "type", &self.kind),
            text("", "context", &self.context),
            text("", "decision", &self.decision),
            list("", "alternatives", &self.alternatives),
            text("", "impact", &self.impact),
            list("", "evidence", &self.evidence),
            list("", "symbols", &self.symbols),
            text("", "next", &self.next),
            self.confidence.map(|level| format!("confidence: {level}\n")).unwrap_or_default(),
            list("", "unknowns", &self.unknowns),
        ];
        format!("---\n{}---\n\n{}\n", fields.concat(), self.description)
    }

    /// The fields that its type calls for and that it lacks.
    pub fn lacks(&self) -> Vec<&'static str> {
        let wanted = match self.kind() {
            "decision" => {
                vec![("decision", self.decision.is_none()), ("alternatives", self.alternatives.is_empty())]
            }
            "incident" => vec![("context", self.context.is_none()), ("evidence", self.evidence.is_empty())],
            "learning" => vec![("impact", self.impact.is_none())],
            _ => Vec::new(),
        };
        wanted.into_iter().filter(|(_, is_missing)| *is_missing).map(|(key, _)| key).collect()
    }
}

fn git_state(workspace: &Workspace) -> GitState {
    let Some(repo) = workspace.repo() else { return GitState::default() };
    let mut files = repo.uncommitted(".").unwrap_or_default();
    files.retain(|path| !path.split('/').any(|part| part == super::workspace::FOLDER));
    files.sort();
    files.truncate(MAX_FILES);
    let commit = repo.head().ok().flatten().map(|id| id.short()[..7].to_owned());
    GitState { branch: repo.branch(), commit, files }
}

pub fn save(workspace: &Workspace, new: NewCheckpoint, now: Millis) -> Result<Saved> {
    given::check_length("description", new.description.as_deref().unwrap_or_default())?;
    let description = prose(&new.description).ok_or_else(|| given::missing("description"))?.replace('\0', "");
    if new.confidence.is_some_and(|level| !(1.0..=5.0).contains(&level)) {
        return Err(misuse(
            "`confidence` must be between 1 and 5",
            "give 1 for a guess and 5 for a certainty, or leave it out",
        ));
    }
    let mut checkpoint = Checkpoint {
        summary: (description.chars().count() >= SUMMARY).then(|| first_sentence(&description)),
        tags: items(&new.tags),
        kind: new.kind.map(|kind| kind.to_string()),
        context: prose(&new.context),
        decision: prose(&new.decision),
        alternatives: items(&new.alternatives),
        impact: prose(&new.impact),
        evidence: items(&new.evidence),
        symbols: items(&new.symbols),
        next: prose(&new.next),
        confidence: new.confidence.map(|level| level.round() as u8),
        unknowns: items(&new.unknowns),
        git: git_state(workspace),
        brief: super::brief::active(workspace).map(|brief| brief.id),
        description,
        ..Checkpoint::default()
    };
    // A description may quote a conflict, which must not read as one.
    if smem_base::markdown::conflict_line(&checkpoint.description).is_some() {
        checkpoint.description = checkpoint.description.replace("<<<<<<< ", " <<<<<<< ");
    }
    let _lock = workspace.lock()?;
    // A later millisecond gives another id too, which a mere suffix on the name would not.
    let mut places = (now..).map(|time| {
        let stamp = precise_timestamp(time);
        let digest = sha256_hex(format!("{stamp}:{}", checkpoint.description));
        (time, format!("{}/{}_{}.md", &stamp[..10], stamp[11..19].replace(':', ""), &digest[..4]), digest)
    });
    let (time, name, digest) = places.find(|(_, name, _)| !workspace.has(name)).expect("some name is free");
    checkpoint.time = time;
    checkpoint.id = format!("checkpoint_{}", &digest[..8]);
    let text = checkpoint.to_file();
    workspace.write(&name, text.as_bytes())?;
    workspace.register();
    Ok(Saved { checkpoint, path: workspace.memories().join(name), is_redacted: text.contains("[REDACTED]") })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use smem_testing::{awkward_text, seeded};

    fn read(name: &str, text: &str) -> Checkpoint {
        Checkpoint::read(&format!("2026-03-01/{name}"), &TextFile::decode_lossy(text.as_bytes())).unwrap().0
    }

    #[test]
    fn every_legacy_shape_is_read() {
        let old = read(
            "a.md",
            "\u{feff}---\r\ntimestamp: 1772359200\r\nid: mem_1\r\ntype: Milestone\r\nplanId: p\r\ntags: a, b\r\nevidence: '[\"x\", \"y\"]'\r\nalternatives: this, or that\r\nnext: one\r\n  two\r\ngit: {commit: 0123456, dirty: true, filesChanged: [f]}\r\n---\r\nText",
        );
        assert_eq!(
            (old.time, old.kind(), old.brief.as_deref(), old.next.as_deref()),
            (1_772_359_200_000, "milestone", Some("p"), Some("one two"))
        );
        assert_eq!(
            [old.tags, old.evidence, old.alternatives, old.git.files],
            [&["a", "b"][..], &["x", "y"], &["this, or that"], &["f"]]
        );
        assert_eq!(old.git.commit.as_deref(), Some("0123456"));
        let json = read(
            "a.json",
            r#"{"id": "j", "timestamp": 1772359200000, "description": "Text", "git": {"files_changed": ["f"]}, "odd": 1}"#,
        );
        assert_eq!((json.time, &*json.description, json.git.files.len()), (old.time, "Text", 1));
        assert_eq!(read("100000_ab.md", "Just words").time, old.time);
        let (broken, warning) = Checkpoint::read(
            "2026-03-01/x.md",
            &TextFile::decode_lossy(b"---\nid: k\nsummary: Fix: it\ntags:\n  - t\n---\nText"),
        )
        .unwrap();
        assert_eq!(
            (&*broken.id, broken.summary.as_deref(), &broken.tags[..]),
            ("k", Some("Fix: it"), &["t".to_owned()][..])
        );
        assert!(warning.unwrap().to_string().starts_with("line 3: bad YAML"));
        for unreadable in ["", "a\0b\0\0", "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n"] {
            assert!(
                Checkpoint::read("2026-03-01/x.md", &TextFile::decode_lossy(unreadable.as_bytes())).is_err()
            );
        }
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn what_is_written_is_read_back(text in awkward_text()) {
            let text = format!("a{}z", text.replace(['\0', '\r'], ""));
            let git = GitState { commit: Some("0123456".to_owned()), ..GitState::default() };
            let checkpoint = Checkpoint { id: "c".to_owned(), time: 1, description: text.clone(), decision: Some(text.clone()), evidence: vec![text], git, ..Checkpoint::default() };
            prop_assert_eq!(read("a.md", &checkpoint.to_file()), checkpoint);
        }
    }
}
