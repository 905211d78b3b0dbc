//! Briefs: a few lines of direction that outlast a session, in `.memories/briefs/` and the older `plans/`.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::fields::{Fault, Skipped, first_sentence, read_fields, read_list, read_time};
use super::{Args, Reply, Workspace};
use crate::base::error::{fail, misuse};
use crate::base::files::TextFile;
use crate::base::front_matter::{self, FrontMatter};
use crate::base::text::one_line;
use crate::base::time::{Millis, precise_timestamp};
use crate::base::yaml::{self, flow_list, scalar};

pub const ACTIONS: &[&str] = &["save", "get", "list", "activate", "update", "complete", "delete"];
pub const STATUSES: &[&str] = &["active", "completed", "archived"];
/// The first of each wins.
pub const FOLDERS: [&str; 2] = ["briefs", "plans"];
pub(super) const MARKERS: [&str; 2] = [".active-brief", ".active-plan"];

#[derive(Clone, Debug, Serialize)]
pub struct Brief {
    pub id: String,
    pub title: String,
    pub status: String,
    pub created: String,
    pub updated: String,
    pub tags: Vec<String>,
    pub content: String,
    /// Below `.memories`.
    #[serde(skip)]
    pub path: String,
}

impl Brief {
    /// Reads the file at `path` below `.memories`, with what was wrong in it.
    pub fn read(path: &str, file: &TextFile) -> Result<(Self, Option<Fault>), Fault> {
        let (fields, content, warning) = read_fields(path, file, "content")?;
        let name = crate::base::text::file_name(path);
        let id = fields
            .text("id")
            .unwrap_or_else(|| name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned());
        let time = |keys: &[&str]| {
            keys.iter()
                .find_map(|key| read_time(&fields.text(key)?))
                .map(precise_timestamp)
                .unwrap_or_default()
        };
        let status = fields.text("status").unwrap_or("active".to_owned()).to_lowercase();
        let title = fields.text("title").unwrap_or_else(|| first_sentence(&content));
        let (created, updated) =
            (time(&["created", "timestamp"]), time(&["updated", "created", "timestamp"]));
        Ok((
            Self {
                id,
                title,
                status,
                created,
                updated,
                tags: read_list(&fields, "tags", true),
                content,
                path: path.to_owned(),
            },
            warning,
        ))
    }

    fn to_file(&self) -> String {
        let Self { id, title, status, created, updated, tags, content, .. } = self;
        format!(
            "---\nid: {}\ntitle: {}\nstatus: {status}\ncreated: {created}\nupdated: {updated}\ntags: {}\n---\n\n{content}\n",
            scalar(id),
            scalar(title),
            flow_list(tags)
        )
    }
}

pub fn is_brief_path(path: &str) -> bool {
    path.split_once('/').is_some_and(|(folder, name)| {
        FOLDERS.contains(&folder)
            && !name.starts_with('.')
            && !name.contains('/')
            && (name.ends_with(".md") || name.ends_with(".json"))
    })
}

/// Every brief, the latest update first, and the files that cannot be read.
fn all(workspace: &Workspace) -> (Vec<Brief>, Vec<Skipped>) {
    let (mut briefs, mut unreadable) = (Vec::<Brief>::new(), Vec::new());
    for folder in FOLDERS {
        let paths = workspace.list(folder).unwrap_or_else(|error| {
            unreadable.push(Skipped { path: folder.to_owned(), reason: error.to_string() });
            Vec::new()
        });
        for path in paths.into_iter().filter(|path| is_brief_path(path)) {
            match workspace.read_listed(&path).map_err(Fault::from).and_then(|file| Brief::read(&path, &file))
            {
                Ok((brief, _)) if briefs.iter().any(|known| known.id == brief.id) => {}
                Ok((brief, _)) => briefs.push(brief),
                Err(fault) => unreadable.push(Skipped { path, reason: fault.to_string() }),
            }
        }
    }
    briefs.sort_by(|a, b| (&b.updated, &a.id).cmp(&(&a.updated, &b.id)));
    (briefs, unreadable)
}

fn marked(workspace: &Workspace, marker: &str) -> Option<String> {
    Some(workspace.read(marker).ok()??.text)
}

/// The brief that is marked, while it is active. Of the two in a conflict, the later one counts.
pub fn active(workspace: &Workspace) -> Option<Brief> {
    let ids = MARKERS.iter().find_map(|marker| marked(workspace, marker))?;
    all(workspace)
        .0
        .into_iter()
        .find(|brief| brief.status == "active" && ids.lines().any(|id| id.trim() == brief.id))
}

fn mark(workspace: &Workspace, id: &str) -> Result<()> {
    workspace.write(MARKERS[0], id.as_bytes())
}

fn checked(id: String) -> Result<String> {
    if id.contains(['/', '\\', ':'])
        || id.contains("..")
        || id.contains(char::is_control)
        || id.starts_with('.')
        || id.len() > 200
    {
        return Err(misuse(format!("{id:?} cannot be a brief's id"), "use letters, digits and hyphens"));
    }
    Ok(id)
}

fn new_path(id: &str) -> String {
    format!("{}/{id}.md", FOLDERS[0])
}

fn save(workspace: &Workspace, args: &Args, id: Option<String>, now: Millis) -> Result<Reply> {
    args.required("title").and(args.required("content"))?;
    let (title, content) =
        (one_line(&args.prose("title")?.unwrap_or_default()), args.prose("content")?.unwrap_or_default());
    let named = || Some(crate::base::text::ascii_slug(&title, 50)).filter(|id| !id.is_empty());
    let id = id
        .or_else(named)
        .unwrap_or_else(|| format!("brief-{}", &uuid::Uuid::new_v4().simple().to_string()[..8]));
    if all(workspace).0.iter().any(|brief| brief.id == id) || workspace.has(&new_path(&id)) {
        return Err(fail(
            format!("the brief {id} already exists"),
            "change it with the action `update`, or give another `id`",
        ));
    }
    let (status, stamp) =
        (args.choice("status", STATUSES)?.unwrap_or("active").to_owned(), precise_timestamp(now));
    let brief = Brief {
        id,
        title,
        status,
        created: stamp.clone(),
        updated: stamp,
        tags: args.list("tags", true)?,
        content,
        path: String::new(),
    };
    let is_marked = args.flag("activate")? != Some(false) && brief.status == "active";
    is_marked.then(|| workspace.path_of(MARKERS[0])).transpose()?;
    workspace.write(&new_path(&brief.id), brief.to_file().as_bytes())?;
    is_marked.then(|| mark(workspace, &brief.id)).transpose()?;
    workspace.register();
    Ok(Reply {
        text: format!("Brief saved: {}{}", brief.id, if is_marked { " (active)" } else { "" }),
        json: json!({ "brief": brief, "active": is_marked }),
    })
}

/// Changes the given fields in place, so that keys which we do not know stay.
fn update(workspace: &Workspace, old: Brief, changes: &Args, now: Millis) -> Result<Brief> {
    let new = Brief {
        title: changes.prose("title")?.map_or(old.title.clone(), |title| one_line(&title)),
        status: changes.choice("status", STATUSES)?.map_or(old.status.clone(), str::to_owned),
        tags: if changes.get("tags").is_some() { changes.list("tags", true)? } else { old.tags.clone() },
        content: changes.prose("content")?.unwrap_or(old.content.clone()),
        updated: precise_timestamp(now),
        ..old.clone()
    };
    let place = workspace.memories().join(&old.path);
    let file = workspace.read(&old.path)?.unwrap_or_default();
    if old.path.ends_with(".json") {
        return workspace.write(&new_path(&checked(new.id.clone())?), new.to_file().as_bytes()).map(|()| new);
    }
    let mut text = file.text.clone();
    match front_matter::find(&text) {
        FrontMatter::Found { body, .. } if new.content != old.content => {
            text.replace_range(body.., &format!("\n{}\n", new.content).replace('\n', file.line_end()))
        }
        FrontMatter::Found { .. } => {}
        _ => text = new.to_file().replace('\n', file.line_end()),
    }
    let fields = [
        ("title", new.title != old.title, scalar(&new.title)),
        ("status", new.status != old.status, new.status.clone()),
        ("tags", new.tags != old.tags, flow_list(&new.tags)),
        ("updated", true, new.updated.clone()),
    ];
    for (key, _, value) in fields.iter().filter(|(_, differs, _)| *differs) {
        yaml::set_in_front_matter(&mut text, key, value, file.line_end()).map_err(|cause| {
            fail(format!("{}: {cause}", place.display()), "mend that line; nothing was changed")
        })?;
    }
    workspace.write(&old.path, &file.encode(&text)).map(|()| new)
}

fn list(workspace: &Workspace, args: &Args) -> Result<Reply> {
    let ((mut briefs, unreadable), status) = (all(workspace), args.choice("status", STATUSES)?);
    briefs.retain(|brief| status.is_none_or(|status| brief.status == status));
    let heading = if briefs.is_empty() {
        "No briefs found".to_owned()
    } else {
        format!("Found {}\n", crate::base::text::count(briefs.len(), "brief"))
    };
    let current = active(workspace).map(|brief| brief.id);
    let lines = briefs.iter().map(|brief| {
        let mark = if current.as_ref() == Some(&brief.id) { " (the one in force)" } else { "" };
        format!("\n- **{}**: {} ({}) - updated {}{mark}", brief.id, brief.title, brief.status, brief.updated)
    });
    let text = [heading]
        .into_iter()
        .chain(lines)
        .chain(unreadable.iter().map(|fault| format!("\nNot read: {fault}")))
        .collect();
    Ok(Reply {
        text,
        json: json!({ "briefs": briefs, "active": current, "skipped": unreadable.iter().map(Skipped::to_string).collect::<Vec<_>>() }),
    })
}

/// The `brief` tool.
pub fn run(workspace: &Workspace, args: &Args, now: Millis) -> Result<Reply> {
    let action = args.required_choice("action", ACTIONS)?;
    let id = args
        .text(args.spelling(&["id", "briefId", "brief_id", "planId", "plan_id"]))?
        .map(checked)
        .transpose()?;
    let _lock = workspace.lock()?;
    let brief = match (action, id) {
        ("save", id) => return save(workspace, args, id, now),
        ("list", _) => return list(workspace, args),
        (_, Some(id)) => {
            let (briefs, unreadable) = all(workspace);
            let why = unreadable
                .iter()
                .find(|fault| fault.path.contains(&format!("/{id}.")))
                .map(|fault| format!(" ({fault})"))
                .unwrap_or_default();
            briefs.into_iter().find(|brief| brief.id == id).ok_or_else(|| {
                fail(format!("there is no brief {id}{why}"), "the action `list` shows the ids")
            })?
        }
        ("activate" | "delete", None) => {
            return Err(misuse(
                format!("`id` is required to {action} a brief"),
                "the action `list` shows the ids",
            ));
        }
        (_, None) => active(workspace)
            .ok_or_else(|| fail("no brief is active", "give an `id`; the action `list` shows them"))?,
    };
    let (verb, brief) = match action {
        "get" => {
            let Brief { id, title, status, created, updated, tags, content, .. } = &brief;
            let tags = if tags.is_empty() { String::new() } else { format!("Tags: {}\n", tags.join(", ")) };
            let text = format!(
                "# {title}\n\nID: {id}\nStatus: {status}\nCreated: {created}\nUpdated: {updated}\n{tags}\n{content}"
            );
            return Ok(Reply { text, json: json!({ "brief": brief }) });
        }
        "activate" if brief.status != "active" => {
            return Err(fail(
                format!("the brief {} is {}", brief.id, brief.status),
                "first `update` its status to active",
            ));
        }
        "activate" => ("activated", mark(workspace, &brief.id).map(|()| brief)?),
        // Its checkboxes stay as they are: finishing a brief does not do its open work.
        "complete" => ("completed", update(workspace, brief, &json!({ "status": "completed" }).into(), now)?),
        "update" => {
            let changes = Args(args.0.clone().into_iter().chain(args.object("updates")?.0).collect());
            if ["title", "content", "status", "tags"].iter().all(|key| changes.get(key).is_none()) {
                return Err(misuse(
                    "nothing to update was given",
                    "give `title`, `content`, `status` or `tags`",
                ));
            }
            ("updated", update(workspace, brief, &changes, now)?)
        }
        _ => {
            let markers = MARKERS
                .into_iter()
                .filter(|marker| marked(workspace, marker).is_some_and(|id| id.trim() == brief.id));
            for name in [&*brief.path].into_iter().chain(markers) {
                workspace.tree.remove(workspace.memories().join(name))?;
            }
            ("deleted", brief)
        }
    };
    Ok(Reply { text: format!("Brief {verb}: {}", brief.id), json: json!({ "brief": brief }) })
}
