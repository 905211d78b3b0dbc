//! Changing several files of a working tree as one. All new contents go to a journal first, so
//! whoever takes the lock after a kill can finish the change.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::error::{fail, refuse_newer};
use smem_base::files::{MAX_FILE, WorkTree, read_up_to};
use smem_base::text::sha256_hex;

const JOURNAL: &str = ".memories/.unfinished.json";
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Journal {
    schema_version: u64,
    files: Vec<Write>,
}

#[derive(Serialize, Deserialize)]
struct Write {
    /// From the top of the working tree.
    path: String,
    /// The digest of what it replaces.
    old: Option<String>,
    new: Vec<u8>,
}

/// Writes one file. Needs the lock, with which any temporary file beside it is a killed writer's.
pub(crate) fn write(tree: &WorkTree, path: &str, bytes: &[u8]) -> Result<()> {
    let place = tree.resolve(path)?;
    for other in tree.list(place.parent().unwrap_or(&place))? {
        if other.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".smem-")) {
            drop(tree.remove(other));
        }
    }
    tree.write(path, bytes)
}

fn bytes_of(tree: &WorkTree, path: &str) -> Result<Option<Vec<u8>>> {
    Ok(read_up_to(&tree.resolve(path)?, MAX_FILE).ok())
}

/// Writes all of the files or none. Needs the lock.
pub(crate) fn commit(tree: &WorkTree, files: Vec<(String, Vec<u8>)>) -> Result<()> {
    if files.len() < 2 {
        return files.into_iter().try_for_each(|(path, bytes)| write(tree, &path, &bytes));
    }
    let olds = files.iter().map(|(path, _)| bytes_of(tree, path)).collect::<Result<Vec<_>>>()?;
    let files = files.into_iter().zip(&olds);
    let files = files.map(|((path, new), old)| Write { path, old: old.as_ref().map(sha256_hex), new });
    let journal = Journal { schema_version: FORMAT_VERSION, files: files.collect() };
    write(tree, JOURNAL, &serde_json::to_vec(&journal)?)?;
    for (done, file) in journal.files.iter().enumerate() {
        if let Err(error) = write(tree, &file.path, &file.new) {
            for (Write { path, .. }, old) in journal.files.iter().zip(&olds).take(done) {
                old.as_ref().map_or_else(|| tree.remove(path), |old| write(tree, path, old))?;
            }
            return tree.remove(JOURNAL).and(Err(error));
        }
    }
    tree.remove(JOURNAL)
}

/// Finishes a change that was cut off. Needs the lock.
pub(crate) fn recover(tree: &WorkTree) -> Result<()> {
    let path = tree.resolve(JOURNAL)?;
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
        let name = file.path.replace('\\', "/");
        if !(smem_plans::is_plan_path(&name) || name.starts_with(".memories/graph/")) || name.contains("..") {
            return Err(stuck(format!("{name} is no file of ours")));
        }
        let now = bytes_of(tree, &file.path)?;
        if now.as_ref() != Some(&file.new) && now.map(sha256_hex) != file.old {
            return Err(stuck(format!("{name} was edited meanwhile")));
        }
    }
    journal.files.iter().try_for_each(|file| write(tree, &file.path, &file.new))?;
    tree.remove(JOURNAL)
}
