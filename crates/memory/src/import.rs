//! Taking over the stores of the session-memory plugin and of the developer knowledge graph. The
//! originals are only read, and importing twice adds nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use smem_base::error::fail;
use smem_base::files::{TextFile, write_atomically};
use smem_base::redact::{for_memory, remove_secrets};
use smem_base::text::{count, file_name, is_safe_name};
use smem_base::time::Millis;
use smem_base::yaml::Node;
use smem_lessons::curate::suggestions;

use super::given::{clean, items};
use super::graph::draft::Draft;
use super::graph::editor::Editor;
use super::graph::log::Closed;
use super::graph::view::{EntityType, Graph, RelationType};
use super::notebook::Notebook;
use super::sessions::file::SessionFile;
use super::sessions::index;
use super::sessions::topic::Topic;
use super::sessions::topic_file::TopicFile;
use super::workspace::Workspace;

#[derive(Default, Serialize)]
pub struct Imported {
    /// For each source, what it added.
    pub imported: Vec<String>,
    /// What found no place, and why.
    pub unplaced: Vec<String>,
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = smem_base::files::entries(folder).map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A file to import. One in the working tree could be a link that somebody committed.
fn read(workspace: &Workspace, path: &Path) -> Result<TextFile> {
    workspace.tree.check_named(path).and_then(|()| TextFile::read(path))
}

/// A session file or a tool log, in which the plugin cuts text by bytes, even inside a character.
fn read_cut(workspace: &Workspace, path: &Path) -> Result<TextFile> {
    workspace.tree.check_named(path).and_then(|()| TextFile::read_lossy(path))
}

fn name_of(path: &Path) -> String {
    file_name(&path.to_string_lossy()).to_owned()
}

/// Where the two tools keep this project's data unless told otherwise.
pub fn usual_places(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let environment = &workspace.environment;
    let claude = environment
        .path("CLAUDE_CONFIG_DIR")
        .map_or_else(|| environment.home().map(|home| home.join(".claude")), Ok)?;
    let places = [
        Some(claude.join("projects").join(workspace.name()).join("memory")),
        environment.path("MEMORY_FILE_PATH"),
        environment.path("SESSIONS_FILE_PATH"),
    ];
    let (found, missing): (Vec<_>, Vec<_>) = places.into_iter().flatten().partition(|place| place.exists());
    if found.is_empty() {
        return Err(fail(
            format!("there is nothing to import at {}", missing[0].display()),
            "name the plugin's memory folder, or the graph's memory.json; a .memories folder needs no import",
        ));
    }
    Ok(found)
}

/// The activities that the plugin's tool log shows. The log itself holds whole files, and stays behind.
fn logged_activities(workspace: &Workspace, path: &Path) -> Vec<&'static str> {
    let text = read_cut(workspace, path).map(|file| file.text).unwrap_or_default();
    let records: Vec<Value> =
        serde_json::Deserializer::from_str(&text).into_iter().map_while(Result::ok).collect();
    let rules = [
        ("testing", "testing", 1),
        ("learning", "research", 1),
        ("architecture", "file_write", 3),
        ("refactoring", "file_edit", 6),
    ];
    rules
        .into_iter()
        .filter(|(_, kind, least)| {
            records.iter().filter(|record| record["activity_type"] == *kind).count() >= *least
        })
        .map(|(activity, ..)| activity)
        .collect()
}

/// Returns whether it was new.
fn session(workspace: &Workspace, notebook: &Notebook, folder: &Path, path: &Path) -> Result<bool, String> {
    let id = name_of(path)
        .strip_suffix(".md")
        .filter(|id| is_safe_name(id))
        .ok_or("it is no session file")?
        .to_owned();
    let text = remove_secrets(&read_cut(workspace, path).map_err(|error| error.to_string())?.unix_text())
        .into_owned();
    let mut file = SessionFile::parse(&notebook.session_path(&id), text)?;
    let mut activities = file.listing().activities;
    let mut values = Vec::new();
    activities.extend(
        logged_activities(workspace, &folder.join(format!(".tool-activity-{id}.jsonl")))
            .into_iter()
            .map(str::to_owned)
            .filter(|new| !activities.contains(new))
            .collect::<Vec<_>>(),
    );
    values.push(("activities_detected", smem_base::yaml::flow_list(&activities)));
    match SessionFile::load(&file.path) {
        // What we wrote from the transcript is written again; what somebody told is not.
        Ok(ours) if ours.is_told() || !file.is_told() => {
            let is_kept = ["Summary", "Work Done", "Decisions Made", "Next Steps"]
                .iter()
                .all(|title| ["", &ours.section(title)].contains(&&*file.section(title)));
            if is_kept { Ok(false) } else { Err(format!("{} has another summary", ours.path.display())) }
        }
        _ => file.set(&values).and_then(|()| file.save()).map(|()| true).map_err(|error| error.to_string()),
    }
}

/// A field of an entity or a relation in the graph's `memory.json`.
fn field<T: std::str::FromStr<Err: std::fmt::Display>>(item: &Value, key: &str) -> Result<T> {
    let text = Node::from_json(item).text(key).ok_or_else(|| super::given::missing(key))?;
    text.parse().map_err(|expected| anyhow::anyhow!("`{key}` is {text:?}; {expected}"))
}

/// Returns whether it was new, and else how many of its observations were.
fn entity(editor: &mut Editor, item: &Value) -> Result<(bool, usize)> {
    let name = clean(&field::<String>(item, "name")?);
    let kind = field::<EntityType>(item, "entityType")?.name();
    let observations = items(&super::fields::read_list(&Node::from_json(item), "observations", false));
    if editor.create(&name, kind, &observations, field(item, "plan").ok())?.is_some() {
        return Ok((true, 0));
    }
    let Some(place) = editor.graph.named(&name).filter(|_| !Graph::is_built_in(&name)) else {
        return Ok((false, 0));
    };
    anyhow::ensure!(editor.graph[place].kind == kind, "a {} has that name", editor.graph[place].kind);
    Ok((false, observations.iter().filter(|text| editor.observe(place, text)).count()))
}

/// Returns whether it was new.
fn relation(editor: &mut Editor, item: &Value) -> Result<bool> {
    let end = |key| editor.graph.require(&field::<String>(item, key)?);
    let from = end("from")?;
    let kind = field::<RelationType>(item, "relationType")?.name();
    let to = end("to")?;
    // There the first status in the file counts, and here one that was set since must stay.
    let is_settled = kind.strip_prefix("has_").is_some_and(|kind| editor.graph.value(from, kind).is_some());
    Ok(!is_settled && editor.relate(from, kind, to)?)
}

impl Imported {
    fn plugin(&mut self, workspace: &Workspace, folder: &Path) -> Result<()> {
        workspace.tree.check_named(&folder.join("sessions"))?;
        let notebook = workspace.notebook()?;
        let lock = notebook.lock()?;
        let mut suggested = Vec::new();
        let mut sessions = 0;
        let mut entries = 0;
        let mut other = None;
        for path in children(&folder.join("sessions")) {
            match session(workspace, &notebook, folder, &path) {
                Ok(is_new) => sessions += usize::from(is_new),
                Err(cause) => self.unplaced.push(format!("{}: {cause}", path.display())),
            }
        }
        for path in children(folder).into_iter().filter(|path| !path.ends_with("sessions")) {
            let name = name_of(&path);
            if name == suggestions::FILE {
                workspace.tree.check_named(&path)?;
                suggested = suggestions::load(folder)?;
                continue;
            }
            let text = read(workspace, &path)
                .ok()
                .map(|file| remove_secrets(&file.unix_text()).into_owned())
                .filter(|text| {
                    name.ends_with(".md") && !text.contains('\0') && !smem_base::markdown::ends_in_code(text)
                });
            let ours = notebook.folder.join(&name);
            match (text, name.strip_suffix(".md").and_then(|name| name.parse::<Topic>().ok())) {
                (Some(text), _) if name == "MEMORY.md" => other = Some(text),
                (Some(text), Some(topic)) => {
                    let mut file = TopicFile::open(&notebook, topic)?;
                    entries += file.absorb(&text);
                    file.save()?;
                }
                (Some(text), None)
                    if ours.exists() && !TextFile::read(&ours).is_ok_and(|known| known.text == text) =>
                {
                    self.unplaced.push(format!("{}: {} differs from it", path.display(), ours.display()))
                }
                (Some(text), None) => write_atomically(&ours, text.as_bytes())?,
                (None, _) if name.starts_with(".tool-activity-") => self.unplaced.push(format!(
                    "{}: only its activities were taken, since a tool log holds whole files",
                    path.display()
                )),
                (None, _) => {
                    self.unplaced.push(format!("{}: it is damaged, or no markdown file", path.display()))
                }
            }
        }
        let lines = other.map_or(Ok(0), |text| index::take_over(&notebook, &text))?;
        self.unplaced.extend(index::refresh(&notebook)?);
        // The queue takes the same lock.
        drop(lock);
        for suggestion in suggested {
            suggestions::queue(&notebook.folder, suggestion)?;
        }
        self.imported.push(format!(
            "{}: {}, {entries} topic {} and {} of the index",
            folder.display(),
            count(sessions, "session"),
            if entries == 1 { "entry" } else { "entries" },
            count(lines, "line")
        ));
        Ok(())
    }

    fn graph(&mut self, workspace: &Workspace, graph: &Value, now: Millis) -> Result<String> {
        let mut editor = Editor::open(workspace, now)?;
        let mut entities = 0;
        let mut relations = 0;
        let mut observations = 0;
        for item in graph["entities"].as_array().into_iter().flatten() {
            match entity(&mut editor, item) {
                Ok((is_new, more)) => {
                    (entities, observations) = (entities + usize::from(is_new), observations + more)
                }
                Err(error) => self
                    .unplaced
                    .push(format!("the entity {:?}: {error}", item["name"].as_str().unwrap_or_default())),
            }
        }
        for item in graph["relations"].as_array().into_iter().flatten() {
            match relation(&mut editor, item) {
                Ok(is_new) => relations += usize::from(is_new),
                Err(error) => self.unplaced.push(format!("the relation {item}: {error}")),
            }
        }
        editor.commit()?;
        let noun = if entities == 1 { "entity" } else { "entities" };
        Ok(format!(
            "{entities} {noun}, {} and {}",
            count(relations, "relation"),
            count(observations, "more observation")
        ))
    }

    fn graph_sessions(
        &mut self,
        workspace: &Workspace,
        all: serde_json::Map<String, Value>,
        now: Millis,
    ) -> Result<String> {
        let mut closed = Vec::new();
        let mut open = 0;
        for (id, records) in all {
            let records = records.as_array().cloned().unwrap_or_default();
            let text = |value: &Value| for_memory(value.as_str().unwrap_or_default());
            let stage = records
                .iter()
                .rfind(|record| record["stage"] == "summary")
                .map(|record| record["stageData"].clone())
                .unwrap_or_default();
            match records.iter().rfind(|record| record["type"] == "session_completed") {
                Some(end) => closed.push(Closed {
                    id,
                    timestamp: text(&end["timestamp"]),
                    summary: text(&end["summary"]),
                    project: text(&end["project"]),
                    focus: text(&stage["focus"]),
                    duration: text(&stage["duration"]),
                }),
                None => match Draft::import(workspace, &id, &records) {
                    Ok(is_new) => open += usize::from(is_new),
                    Err(error) => self.unplaced.push(format!("the session {id:?}: {error}")),
                },
            }
        }
        let mut editor = Editor::open(workspace, now)?;
        closed.retain(|session| !editor.graph.has_closed(&session.id));
        let told = format!("{} and {open} unfinished", count(closed.len(), "closed session"));
        closed.into_iter().for_each(|session| editor.close(session));
        editor.commit().map(|_| told)
    }

    fn json(&mut self, workspace: &Workspace, path: &Path, now: Millis) -> Result<()> {
        let wrong = |cause: String| {
            fail(
                format!("{}: {cause}", path.display()),
                "name the graph's memory.json or sessions.json, or the plugin's memory folder",
            )
        };
        let told = match serde_json::from_str(&read(workspace, path)?.text)
            .map_err(|error| wrong(format!("bad JSON: {error}")))?
        {
            graph @ Value::Object(_) if graph["entities"].is_array() => self.graph(workspace, &graph, now)?,
            Value::Object(all) if all.values().all(Value::is_array) => {
                self.graph_sessions(workspace, all, now)?
            }
            _ => return Err(wrong("it is neither a graph nor a list of sessions".to_owned())),
        };
        self.imported.push(format!("{}: {told}", path.display()));
        Ok(())
    }

    /// Imports a file, a folder of either tool, or this project's part of a `.claude` folder.
    pub fn add(&mut self, workspace: &Workspace, path: &Path, now: Millis) -> Result<()> {
        workspace.tree.check_named(path)?;
        if !path.is_dir() {
            return self.json(workspace, path, now);
        }
        let graphs: Vec<_> = ["memory.json", "sessions.json", "developer_sessions.json"]
            .iter()
            .map(|name| path.join(name))
            .filter(|file| file.is_file())
            .collect();
        let projects: Vec<_> = children(&path.join("projects"))
            .into_iter()
            .chain(children(path))
            .filter(|project| project.join("memory").is_dir())
            .collect();
        let is_plugin = ["MEMORY.md".to_owned(), "sessions".to_owned()]
            .into_iter()
            .chain(Topic::ALL.iter().map(|topic| topic.file_name()))
            .any(|name| path.join(name).exists());
        match () {
            _ if !graphs.is_empty() => graphs.iter().try_for_each(|file| self.json(workspace, file, now)),
            _ if path.join("memory").is_dir() => self.plugin(workspace, &path.join("memory")),
            _ if !projects.is_empty() => {
                let names = [workspace.name(), workspace.repo().map(|repo| repo.name()).unwrap_or_default()];
                let (ours, others): (Vec<_>, Vec<_>) =
                    projects.iter().partition(|project| names.contains(&name_of(project)));
                self.unplaced.extend(others.iter().map(|project| {
                    format!("{}: it is another project's; name it to import it here", project.display())
                }));
                ours.iter().try_for_each(|project| self.plugin(workspace, &project.join("memory")))
            }
            _ if is_plugin && !path.ends_with(super::workspace::FOLDER) => self.plugin(workspace, path),
            _ => Err(fail(
                format!("{} holds nothing to import", path.display()),
                "name the plugin's memory folder, or the graph's memory.json; a .memories folder opens in place",
            )),
        }
    }
}
