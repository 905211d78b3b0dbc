//! What the index holds of each kind of memory.

use anyhow::Result;
use smem_base::files::TextFile;
use smem_base::markdown::{sections, without_comments};
use smem_base::named_enum;
use smem_base::time::Millis;
use smem_ledger::{Pattern, Snapshot};

use crate::brief::Brief;
use crate::checkpoint::Checkpoint;
use crate::consolidation::file::MemoryEntry;
use crate::fields::{Fault, read_time};
use crate::graph::view::{Graph, Node};
use crate::sessions::file::{SUMMARY_SECTIONS, SessionFile};
use crate::workspace::Workspace;

named_enum! {
    /// A kind of memory.
    #[derive(Default)]
    pub enum Kind {
        #[default]
        Checkpoint = "checkpoint",
        Memory = "memory",
        Brief = "brief",
        Topic = "topic",
        Session = "session",
        Graph = "graph",
        Pattern = "pattern",
    }
}

/// How much a word counts in each column: the text, a decision, its impact, the context, labels,
/// alternatives, evidence and symbols, unknowns, what is next, and files.
pub(crate) const WEIGHTS: [f64; 10] = [2.0, 1.5, 1.3, 1.1, 1.0, 0.8, 0.7, 0.6, 0.5, 0.3];
const CONTEXT: usize = 3;
const LABELS: usize = 4;
const NEXT: usize = 8;
const FILES: usize = 9;

#[derive(Default)]
pub(crate) struct Document {
    pub kind: Kind,
    /// Where to read more: an id, or a path.
    pub id: String,
    pub time: Millis,
    pub title: String,
    /// What a search shows part of. A checkpoint is read again from its file instead.
    pub text: String,
    pub columns: [String; 10],
    /// What filters look at, as `tag:name` and the like.
    pub facets: Vec<String>,
}

/// The documents of one source, and what was wrong with it.
pub(crate) type Read = Result<(Vec<Document>, Option<Fault>), Fault>;

impl Document {
    fn of(kind: Kind, id: impl Into<String>, time: Millis, title: impl Into<String>, text: String) -> Self {
        let mut document = Self { kind, id: id.into(), time, title: title.into(), text, ..Self::default() };
        document.columns[0] = format!("{}\n{}", document.title, document.text);
        document
    }
}

fn facets(name: &'static str, values: &[String]) -> Vec<String> {
    values.iter().map(|value| format!("{name}:{value}")).collect()
}

pub(crate) fn checkpoint(path: &str, file: &TextFile) -> Read {
    let (found, warning) = Checkpoint::read(path, file)?;
    let kind = [found.kind().to_owned()];
    let brief = found.brief.as_slice();
    let git = &found.git;
    let columns: [&[&[String]]; 10] = [
        &[std::slice::from_ref(&found.description)],
        &[found.decision.as_slice()],
        &[found.impact.as_slice()],
        &[found.context.as_slice()],
        &[&found.tags, found.kind.as_slice(), brief],
        &[&found.alternatives],
        &[&found.evidence, &found.symbols],
        &[&found.unknowns],
        &[found.next.as_slice(), git.branch.as_slice()],
        &[&git.files],
    ];
    let facets = [
        facets("type", &kind),
        facets("brief", brief),
        facets("tag", &found.tags),
        facets("file", &git.files),
        facets("symbol", &found.symbols),
    ]
    .concat();
    let columns = columns.map(|parts| parts.concat().join("\n"));
    Ok((vec![Document { id: found.id, time: found.time, columns, facets, ..Document::default() }], warning))
}

pub(crate) fn brief(path: &str, file: &TextFile) -> Read {
    let (brief, warning) = Brief::read(path, file)?;
    let title = format!("{} ({})", brief.title, brief.status);
    let time = brief.last_edited().unwrap_or(0);
    let mut document = Document::of(Kind::Brief, &brief.id, time, title, brief.content);
    document.facets = [facets("tag", &brief.tags), facets("brief", &[brief.id])].concat();
    Ok((vec![document], warning))
}

pub(crate) fn memory(workspace: &Workspace) -> Read {
    let entries = crate::consolidation::progress::load(workspace)?.0.entries;
    let document = |entry: &MemoryEntry| {
        let id = entry.source.clone().unwrap_or_default();
        let time = read_time(entry.date()).unwrap_or(0);
        Document::of(Kind::Memory, id, time, entry.section.title(), entry.text().to_owned())
    };
    Ok((entries.iter().map(document).collect(), None))
}

/// Each entry of a topic file, or each section of the index.
pub(crate) fn topic(place: &str, text: &str) -> Read {
    let document = |section: &smem_base::markdown::Section| {
        let dated = section.title.strip_prefix('[').and_then(|rest| rest.split_once("] "));
        let (time, title) = dated.unwrap_or(("", section.title));
        let lines = text[section.body..section.span.end].lines().filter(|line| {
            !line.starts_with("[Full session]") && !line.ends_with(crate::sessions::index::GENERATED)
        });
        let body = without_comments(&lines.collect::<Vec<_>>().join("\n")).replace("**", "");
        Document::of(Kind::Topic, place, read_time(time).unwrap_or(0), title, body)
    };
    let mut documents: Vec<_> = sections(text, 0).iter().map(document).collect();
    documents.retain(|document| document.text.contains(char::is_alphanumeric));
    Ok((documents, None))
}

pub(crate) fn session(place: &std::path::Path, text: String) -> Read {
    let file = SessionFile::parse(place, text)?;
    let listing = file.listing();
    let told = SUMMARY_SECTIONS.map(|title| file.section(title)).join("\n");
    let body = told.strip_prefix(&listing.title).unwrap_or(&told).to_owned();
    let time = read_time(&listing.started).unwrap_or(0);
    let mut document = Document::of(Kind::Session, listing.id, time, listing.title, body);
    document.columns[NEXT] = listing.branch.unwrap_or_default();
    document.columns[FILES] = listing.files.join("\n");
    document.facets = [facets("tag", &listing.tags), facets("file", &listing.files)].concat();
    Ok((vec![document], None))
}

pub(crate) fn entities(workspace: &Workspace) -> Read {
    let (graph, _) = Graph::load(workspace).map_err(|error| error.to_string())?;
    let document = |node: &Node| {
        let title = format!("{} ({})", node.name, node.kind);
        let id = node.task_id().unwrap_or_default();
        Document::of(Kind::Graph, id, node.time, title, node.observations.join("\n"))
    };
    let documents =
        graph.nodes().filter(|node| !["status", "priority"].contains(&&*node.kind)).map(document).collect();
    Ok((documents, Some(graph.faults.join("; ")).filter(|faults| !faults.is_empty()).map(Fault::from)))
}

/// What a search shows of a pattern. The index holds only its words, so that no rule reaches an agent from
/// anywhere but the verified catalog.
pub(crate) fn rule(pattern: &Pattern) -> String {
    Vec::from_iter(pattern.resolutions.iter().map(|resolution| &*resolution.summary)).join(" ")
}

pub(crate) fn patterns(catalog: &Snapshot) -> Result<Vec<Document>> {
    let mut patterns = catalog.in_force()?;
    patterns.extend(catalog.included()?.into_iter().map(|included| included.pattern));
    let mut documents = Vec::new();
    for pattern in patterns {
        let rule = rule(&pattern);
        let mut columns = Document::of(Kind::Pattern, "", 0, pattern.name, rule).columns;
        columns[CONTEXT] = pattern.problem;
        columns[LABELS] = pattern.provenance.source_key;
        let id = pattern.id.to_string();
        documents.push(Document { kind: Kind::Pattern, id, columns, ..Document::default() });
    }
    Ok(documents)
}
