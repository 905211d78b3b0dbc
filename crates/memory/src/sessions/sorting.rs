//! Keeping each note in the notebook of its own project.
//!
//! A clone gets another project when it gains an `origin`, when that changes, and by a claim. And notebooks of
//! format 2 of the store went by a repository's first commit, so two projects from one template had one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::files::{
    Lock, create_private_dir, entries, free_name, remove_folder, rename, write_atomically,
};
use smem_git::Repo;
use smem_lessons::curate::suggestions;
use smem_sessions::{Clones, Locator, Store, Summary};

use super::facts::file_id;
use super::topic::Topic;
use super::topic_file::TopicFile;
use super::{index, merging};
use crate::notebook::{FOLDER, Notebook};

/// Has the stamp of the list of clones by which the notebooks were last sorted.
const SORTED: &str = "clones/sorted";

/// The name of each project that once used a notebook, by the notebook's key and the project's identity.
type Users = HashMap<String, BTreeMap<String, String>>;

fn former_users(clones: &Clones, summaries: &[Summary], locator: &Locator) -> Users {
    let mut users = Users::new();
    for (number, known) in clones.all.iter().enumerate() {
        let root = known.root.map(|root| root.to_string());
        let folders = known.folders.iter().map(|top| top.to_string_lossy().into_owned());
        let identities =
            known.earlier_projects.iter().chain([&known.project]).cloned().chain(root).chain(folders);
        let noted = std::fs::read_to_string(Path::new(&known.git_dir.path).join("smem/notebook")).ok();
        let noted = noted.and_then(|name| Some(name.rsplit_once('-')?.1.to_owned()));
        for key in identities.map(|identity| Notebook::key_of(&identity)).chain(noted) {
            users.entry(key).or_default().insert(clones.project_of(number).clone(), known.name.clone());
        }
    }
    // A clone on another machine is known here only by the claim on its sessions.
    for (id, number) in &clones.claims {
        let users = users.entry(Notebook::key_of(id)).or_default();
        users.insert(clones.project_of(*number).clone(), clones.all[*number].name.clone());
    }
    for project in summaries.iter().map(|summary| &summary.project) {
        if let Some(root) = project.root {
            let users = users.entry(Notebook::key_of(&root.to_string())).or_default();
            users.entry(locator.identity(project)).or_insert_with(|| project.name.clone());
        }
    }
    users
}

/// Moves some sessions' files and topic entries. The files go last, so a move that is cut short is made again.
fn move_sessions(from: &Notebook, to: &Notebook, ids: &[String]) -> Result<()> {
    let _locks = (from.lock()?, to.lock()?);
    for topic in Topic::ALL {
        let mut source = TopicFile::open(from, *topic)?;
        let mut target = TopicFile::open(to, *topic)?;
        target.absorb(&source.take_entries_of(ids));
        target.save()?;
        source.save()?;
    }
    for id in ids {
        let target = to.session_path(id);
        rename(&from.session_path(id), &if target.exists() { free_name(&target, "backup") } else { target })?;
    }
    index::refresh_or_warn(from)?;
    index::refresh_or_warn(to).map(drop)
}

/// Gives all of a notebook to the one project that used it.
fn inherit(from: &Notebook, to: &Notebook) -> Result<()> {
    if !to.folder.exists() {
        return rename(&from.folder, &to.folder);
    }
    let _lock = from.lock()?;
    merging::merge(from, to)?;
    remove_folder(&from.folder)
}

fn keys_in_use(clones: &Clones) -> BTreeSet<String> {
    (0..clones.all.len()).map(|number| Notebook::key_of(clones.project_of(number))).collect()
}

fn pass_on_abandoned(clones: &Clones, users: &Users, environment: &Environment) -> Result<()> {
    let in_use = keys_in_use(clones);
    for notebook in Notebook::all(environment)? {
        let Some(users) = users.get(&notebook.key()).filter(|_| !in_use.contains(&notebook.key())) else {
            continue;
        };
        // If several projects used it, nothing tells whose notes are left in it.
        if let [(identity, name)] = Vec::from_iter(users)[..] {
            inherit(&notebook, &Notebook::known_by(identity, name, environment)?)?;
        }
    }
    Ok(())
}

fn send_sessions_home(summaries: &[Summary], locator: &Locator, environment: &Environment) -> Result<()> {
    let projects: HashMap<_, _> =
        summaries.iter().map(|summary| (file_id(&summary.key()), &summary.project)).collect();
    for notebook in Notebook::all(environment)? {
        let mut strays = BTreeMap::<_, Vec<_>>::new();
        for entry in entries(notebook.folder.join("sessions")) {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some((id, project)) = name.strip_suffix(".md").and_then(|id| projects.get_key_value(id))
            else {
                continue;
            };
            let identity = locator.identity(project);
            if Notebook::key_of(&identity) != notebook.key() {
                strays.entry((identity, &project.name)).or_default().push(id.clone());
            }
        }
        for ((identity, name), ids) in strays {
            move_sessions(&notebook, &Notebook::known_by(&identity, name, environment)?, &ids)?;
        }
    }
    Ok(())
}

/// Has the next [`sort_out`] do its work, as after notebooks have been added.
pub fn unsort(smem_home: &Path) {
    drop(std::fs::remove_file(smem_home.join(SORTED)));
}

/// Sorts all notebooks, unless no clone has changed since that was last done. It takes the notebooks' locks.
pub fn sort_out(locator: &Locator, environment: &Environment) -> Result<()> {
    let smem_home = environment.smem_home()?;
    let folder = smem_home.join(FOLDER);
    let is_sorted = || {
        std::fs::read_to_string(smem_home.join(SORTED)).is_ok_and(|stamp| stamp == locator.clones().stamp())
    };
    if !folder.exists() || is_sorted() {
        return Ok(());
    }
    let _lock = Lock::on(&folder)?;
    let summaries = Store::if_present(&smem_home)?.map(|store| store.summaries(|_| true)).transpose()?;
    let summaries = summaries.unwrap_or_default();
    // This meets every clone that a session ran in.
    summaries.iter().for_each(|summary| drop(locator.owner(&summary.project)));
    let clones = locator.clones();
    pass_on_abandoned(&clones, &former_users(&clones, &summaries, locator), environment)?;
    send_sessions_home(&summaries, locator, environment)?;
    // Beside a store of format 2, each clone held an index with the text of its notebook.
    for known in &clones.all {
        drop(remove_folder(&Path::new(&known.git_dir.path).join("smem/search")));
    }
    create_private_dir(&smem_home.join(SORTED).with_file_name(""))?;
    write_atomically(&smem_home.join(SORTED), clones.stamp().as_bytes())
}

/// The notebook that a repository once shared with another project, if it has notes that belong to no session.
pub fn unowned_notes(repo: &Repo, environment: &Environment) -> Result<Option<PathBuf>> {
    let locator = Locator::open(environment)?;
    let number = locator.visit(repo);
    sort_out(&locator, environment)?;
    let clones = locator.clones();
    let users = former_users(&clones, &[], &locator);
    let is_left_over = |notebook: &Notebook| {
        let was_ours =
            users.get(&notebook.key()).is_some_and(|users| users.contains_key(clones.project_of(number)));
        let has_notes = || {
            !index::notes(notebook).is_empty()
                || entries(notebook.folder.join("sessions")).count() > 0
                || notebook.folder.join(suggestions::FILE).exists()
        };
        was_ours && !keys_in_use(&clones).contains(&notebook.key()) && has_notes()
    };
    Ok(Notebook::all(environment)?.into_iter().find(is_left_over).map(|notebook| notebook.folder))
}
