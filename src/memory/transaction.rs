//! Changing several files of a working tree as one. All new contents go to a journal first, so
//! whoever takes the lock after a kill can finish the change.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::base::error::{fail, refuse_newer};
use crate::base::files::{MAX_FILE, read_up_to, remove_file};
use crate::base::text::sha256_hex;

const JOURNAL: &str = ".unfinished.json";
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Journal {
    schema_version: u64,
    files: Vec<Write>,
}

#[derive(Serialize, Deserialize)]
struct Write {
    /// From the top of the working tree.
    path: PathBuf,
    /// The digest of what it replaces.
    old: Option<String>,
    new: Vec<u8>,
}

/// Writes all of the files or none. Needs the lock.
pub fn commit(workspace: &Workspace, files: Vec<(PathBuf, Vec<u8>)>) -> Result<()> {
    if files.len() < 2 {
        return files.into_iter().try_for_each(|(path, bytes)| workspace.write(path, &bytes));
    }
    let olds = files
        .iter()
        .map(|(path, _)| Ok(std::fs::read(workspace.writable(path.clone())?).ok()))
        .collect::<Result<Vec<_>>>()?;
    let write = |((path, new), old): (&(PathBuf, Vec<u8>), &Option<Vec<u8>>)| Write {
        path: path.strip_prefix(&workspace.top).unwrap_or(path).to_owned(),
        old: old.as_ref().map(sha256_hex),
        new: new.clone(),
    };
    let journal =
        Journal { schema_version: FORMAT_VERSION, files: files.iter().zip(&olds).map(write).collect() };
    workspace.write(workspace.memories().join(JOURNAL), &serde_json::to_vec(&journal)?)?;
    for (done, (path, new)) in files.iter().enumerate() {
        if let Err(error) = workspace.write(path.clone(), new) {
            for ((path, _), old) in files.iter().zip(&olds).take(done) {
                old.as_ref().map_or_else(|| remove_file(path), |old| workspace.write(path.clone(), old))?;
            }
            return remove_file(&workspace.memories().join(JOURNAL)).and(Err(error));
        }
    }
    remove_file(&workspace.memories().join(JOURNAL))
}

/// Finishes a change that was cut off. Needs the lock.
pub fn recover(workspace: &Workspace) -> Result<()> {
    let path = workspace.memories().join(JOURNAL);
    if !path.exists() {
        return Ok(());
    }
    let stuck = |cause: String| {
        fail(
            format!("the change in {} cannot be finished: {cause}", path.display()),
            "delete that file to give the rest of the change up",
        )
    };
    // Each byte of a file takes up to four here.
    let bytes = read_up_to(&path, 4 * MAX_FILE).map_err(|error| stuck(error.to_string()))?;
    refuse_newer(path.display(), &bytes, FORMAT_VERSION)?;
    let journal: Journal = serde_json::from_slice(&bytes).map_err(|error| stuck(error.to_string()))?;
    for file in &journal.files {
        // The journal lies in the working tree, so it may be anybody's.
        let name = file.path.to_string_lossy().replace('\\', "/");
        if !(crate::workplan::is_plan_path(&name) || name.starts_with(".memories/graph/"))
            || name.contains("..")
        {
            return Err(stuck(format!("{name} is no file of ours")));
        }
        let now = read_up_to(&workspace.top.join(&file.path), MAX_FILE).ok();
        if now.as_ref() != Some(&file.new) && now.map(sha256_hex) != file.old {
            return Err(stuck(format!("{name} was edited meanwhile")));
        }
    }
    journal.files.iter().try_for_each(|file| workspace.write(workspace.top.join(&file.path), &file.new))?;
    remove_file(&path)
}
