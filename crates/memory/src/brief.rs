//! Briefs: a few lines of direction that outlast a session, in `.memories/briefs/` and the older `plans/`.

use anyhow::Result;
use serde::Serialize;
use smem_base::error::{fail, misuse};
use smem_base::files::TextFile;
use smem_base::front_matter::{self, FrontMatter};
use smem_base::named_enum;
use smem_base::text::one_line;
use smem_base::time::{Millis, precise_timestamp};
use smem_base::yaml::{self, flow_list, scalar};

use super::fields::{Fault, Skipped, first_sentence, read_fields, read_list, read_time};
use super::given::{self, items, prose};
use super::workspace::Workspace;

/// The first of each wins.
pub(crate) const FOLDERS: [&str; 2] = ["briefs", "plans"];
pub(super) const MARKERS: [&str; 2] = [".active-brief", ".active-plan"];
/// An id is a file's name, for which most systems allow 255 bytes.
const MAX_ID: usize = 200;

named_enum! {
    /// What to do with briefs.
    pub enum Action {
        Save = "save", Get = "get", List = "list", Activate = "activate",
        Update = "update", Complete = "complete", Delete = "delete",
    }
}

named_enum! {
    /// The statuses that a brief can be given.
    pub enum Status { Active = "active", Completed = "completed", Archived = "archived", }
}

/// What to save or to change. A list heeds only the status.
#[derive(Default)]
pub struct Fields {
    pub title: Option<String>,
    pub content: Option<String>,
    pub status: Option<Status>,
    pub tags: Option<Vec<String>>,
}

pub struct Request {
    pub action: Action,
    /// By default the active brief, or for a new one its title.
    pub id: Option<String>,
    pub fields: Fields,
    /// Whether saving makes it the active one.
    pub activate: bool,
}

pub enum Outcome {
    Saved { brief: Brief, is_active: bool },
    Listed { briefs: Vec<Brief>, active: Option<String>, skipped: Vec<Skipped> },
    Found(Brief),
    Changed(Action, Brief),
}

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
        let name = smem_base::text::file_name(path);
        let id = fields
            .text("id")
            .unwrap_or_else(|| name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned());
        let time = |keys: &[&str]| {
            let found = keys.iter().find_map(|key| read_time(&fields.text(key)?));
            found.map(precise_timestamp).unwrap_or_default()
        };
        let status = fields.text("status").unwrap_or("active".to_owned()).to_lowercase();
        let title = fields.text("title").unwrap_or_else(|| first_sentence(&content));
        let created = time(&["created", "timestamp"]);
        let updated = time(&["updated", "created", "timestamp"]);
        let tags = read_list(&fields, "tags", true);
        Ok((Self { id, title, status, created, updated, tags, content, path: path.to_owned() }, warning))
    }

    pub fn last_edited(&self) -> Option<Millis> {
        read_time(&self.updated)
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

pub(crate) fn is_brief_path(path: &str) -> bool {
    path.split_once('/').is_some_and(|(folder, name)| {
        FOLDERS.contains(&folder)
            && !name.starts_with('.')
            && !name.contains('/')
            && (name.ends_with(".md") || name.ends_with(".json"))
    })
}

/// Every brief, the latest update first, and the files that cannot be read.
fn all(workspace: &Workspace) -> (Vec<Brief>, Vec<Skipped>) {
    let mut briefs = Vec::<Brief>::new();
    let mut unreadable = Vec::new();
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
    let (briefs, _) = all(workspace);
    briefs.into_iter().find(|brief| brief.status == "active" && ids.lines().any(|id| id.trim() == brief.id))
}

fn mark(workspace: &Workspace, id: &str) -> Result<()> {
    workspace.write(MARKERS[0], id.as_bytes())
}

fn checked(id: String) -> Result<String> {
    if id.contains(['/', '\\', ':'])
        || id.contains("..")
        || id.contains(char::is_control)
        || id.starts_with('.')
        || id.len() > MAX_ID
    {
        return Err(misuse(format!("{id:?} cannot be a brief's id"), "use letters, digits and hyphens"));
    }
    Ok(id)
}

fn new_path(id: &str) -> String {
    format!("{}/{id}.md", FOLDERS[0])
}

fn save(
    workspace: &Workspace,
    id: Option<String>,
    fields: &Fields,
    activate: bool,
    now: Millis,
) -> Result<Outcome> {
    let title = one_line(&prose(&fields.title).ok_or_else(|| given::missing("title"))?);
    let content = prose(&fields.content).ok_or_else(|| given::missing("content"))?;
    let named = || Some(smem_base::text::ascii_slug(&title, 50)).filter(|id| !id.is_empty());
    let id = id
        .or_else(named)
        .unwrap_or_else(|| format!("brief-{}", &uuid::Uuid::new_v4().simple().to_string()[..8]));
    if all(workspace).0.iter().any(|brief| brief.id == id) || workspace.has(&new_path(&id)) {
        return Err(fail(
            format!("the brief {id} already exists"),
            "change it with the action `update`, or give another `id`",
        ));
    }
    let status = fields.status.unwrap_or(Status::Active).to_string();
    let stamp = precise_timestamp(now);
    let brief = Brief {
        id,
        title,
        status,
        created: stamp.clone(),
        updated: stamp,
        tags: items(fields.tags.as_deref().unwrap_or_default()),
        content,
        path: String::new(),
    };
    let is_active = activate && brief.status == "active";
    if is_active {
        // A marker that cannot be written must be refused before the brief is there.
        workspace.path_of(MARKERS[0])?;
    }
    workspace.write(&new_path(&brief.id), brief.to_file().as_bytes())?;
    if is_active {
        mark(workspace, &brief.id)?;
    }
    workspace.register();
    Ok(Outcome::Saved { brief, is_active })
}

/// Changes the given fields in place, so that keys which we do not know stay.
fn update(workspace: &Workspace, old: Brief, changes: &Fields, now: Millis) -> Result<Brief> {
    let new = Brief {
        title: prose(&changes.title).map_or(old.title.clone(), |title| one_line(&title)),
        status: changes.status.map_or(old.status.clone(), |status| status.to_string()),
        tags: changes.tags.as_deref().map_or(old.tags.clone(), items),
        content: prose(&changes.content).unwrap_or(old.content.clone()),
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

pub fn run(workspace: &Workspace, request: Request, now: Millis) -> Result<Outcome> {
    let Request { action, id, fields, activate } = request;
    let id = given::trimmed(&id).map(|id| checked(id.to_owned())).transpose()?;
    given::check_length("content", fields.content.as_deref().unwrap_or_default())?;
    let _lock = workspace.lock()?;
    let brief = match (action, id) {
        (Action::Save, id) => return save(workspace, id, &fields, activate, now),
        (Action::List, _) => {
            let (mut briefs, skipped) = all(workspace);
            briefs.retain(|brief| fields.status.is_none_or(|status| brief.status == status.name()));
            return Ok(Outcome::Listed { briefs, active: active(workspace).map(|brief| brief.id), skipped });
        }
        (_, Some(id)) => {
            let (briefs, unreadable) = all(workspace);
            let fault = unreadable.iter().find(|fault| fault.path.contains(&format!("/{id}.")));
            let why = fault.map(|fault| format!(" ({fault})")).unwrap_or_default();
            briefs.into_iter().find(|brief| brief.id == id).ok_or_else(|| {
                fail(format!("there is no brief {id}{why}"), "the action `list` shows the ids")
            })?
        }
        (Action::Activate | Action::Delete, None) => {
            let cause = format!("`id` is required to {action} a brief");
            return Err(misuse(cause, "the action `list` shows the ids"));
        }
        (_, None) => active(workspace)
            .ok_or_else(|| fail("no brief is active", "give an `id`; the action `list` shows them"))?,
    };
    let has_changes = fields.status.is_some()
        || fields.tags.is_some()
        || prose(&fields.title).or(prose(&fields.content)).is_some();
    let brief = match action {
        Action::Get => return Ok(Outcome::Found(brief)),
        Action::Activate if brief.status != "active" => {
            let cause = format!("the brief {} is {}", brief.id, brief.status);
            return Err(fail(cause, "first `update` its status to active"));
        }
        Action::Activate => mark(workspace, &brief.id).map(|()| brief)?,
        // Its checkboxes stay as they are: finishing a brief does not do its open work.
        Action::Complete => {
            update(workspace, brief, &Fields { status: Some(Status::Completed), ..Fields::default() }, now)?
        }
        Action::Update if has_changes => update(workspace, brief, &fields, now)?,
        Action::Update => {
            return Err(misuse("nothing to update was given", "give `title`, `content`, `status` or `tags`"));
        }
        _ => {
            let markers = MARKERS
                .into_iter()
                .filter(|marker| marked(workspace, marker).is_some_and(|id| id.trim() == brief.id));
            for name in [&*brief.path].into_iter().chain(markers) {
                workspace.tree.remove(workspace.memories().join(name))?;
            }
            brief
        }
    };
    Ok(Outcome::Changed(action, brief))
}
