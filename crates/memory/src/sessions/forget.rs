//! Taking forgotten sessions out of a notebook.

use std::path::PathBuf;

use anyhow::Result;
use smem_base::Agent;
use smem_base::files::{entries, remove_file, remove_folder};
use smem_base::text::file_name;

use super::file::SessionFile;
use super::index;
use super::topic::Topic;
use super::topic_file::{TopicFile, links_to};
use crate::notebook::Notebook;

/// Removes the files and topic entries of the sessions whose keys `is_forgotten` takes. If it is cut short, the
/// next run goes on.
pub fn remove_from(notebook: &Notebook, is_forgotten: &dyn Fn(&str) -> bool) -> Result<()> {
    let _lock = notebook.lock()?;
    let is_forgotten_id = |id: &str| Agent::ALL.iter().any(|agent| is_forgotten(&format!("{agent}:{id}")));
    let mut ids = Vec::new();
    let mut doomed = Vec::<PathBuf>::new();
    for path in entries(notebook.folder.join("sessions")).map(|entry| entry.path()) {
        let name = file_name(&path.to_string_lossy()).to_owned();
        let id = name.rsplit_once(".md").map_or(&*name, |(id, _)| id);
        // The last is a file that a killed process was writing.
        if is_forgotten_id(id)
            || SessionFile::load(&path).is_ok_and(|file| is_forgotten(&file.key()))
            || name.starts_with(".smem-")
        {
            ids.push(id.to_owned());
            doomed.push(path);
        }
    }
    for topic in Topic::ALL {
        let mut file = TopicFile::open(notebook, *topic)?;
        file.take_entries_of(&ids);
        file.save()?;
    }
    for path in entries(&notebook.folder).map(|entry| entry.path()) {
        let name = file_name(&path.to_string_lossy()).to_owned();
        let quotes_one =
            || std::fs::read(&path).is_ok_and(|bytes| links_to(&String::from_utf8_lossy(&bytes), &ids));
        if name.starts_with(".smem-") || name.contains(".md.backup-") && quotes_one() {
            remove_file(&path)?;
        }
    }
    doomed.iter().try_for_each(|path| remove_file(path))?;
    remove_folder(&notebook.folder.join("search"))?;
    index::refresh(notebook).map(drop)
}
