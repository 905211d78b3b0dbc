//! Listing, writing and removing files. A file is written whole or not at all.

use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::file_error;

/// What a folder holds; nothing, if it cannot be read.
pub fn entries(
    folder: impl AsRef<Path>,
) -> std::iter::Flatten<std::iter::Flatten<std::result::IntoIter<fs::ReadDir>>> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Replaces a file in one step, keeping its permissions. A crash leaves the old or the new one.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        // A temporary file is private by default; a new ordinary file follows the umask.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.prefix(".smem-").tempfile_in(folder)?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        super::flush(file.as_file(), super::Flush::Fully)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| file_error("write", path, &error))
}

/// Removes the files of a folder that have not changed for so long.
pub fn remove_older(folder: &Path, age: std::time::Duration) {
    let is_old = |entry: &fs::DirEntry| {
        entry
            .metadata()
            .and_then(|facts| facts.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|since| since > age))
    };
    entries(folder).filter(is_old).for_each(|entry| drop(fs::remove_file(entry.path())));
}

/// Creates a folder, and any above it, that only its owner can enter.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|error| file_error("create", path, &error))
}

/// Creates an empty file that only its owner can read, unless it exists.
pub fn create_private_file(path: &Path) -> Result<()> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
            Err(file_error("create", path, &error))
        }
        _ => Ok(()),
    }
}

/// Removes a folder with all that is in it, if it is there.
pub fn remove_folder(folder: &Path) -> Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(file_error("remove", folder, &error))
        }
        _ => Ok(()),
    }
}

pub fn remove_file(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(|error| file_error("remove", path, &error))
}

/// Removes those of the `levels` folders above `path` that are empty.
pub fn remove_empty_above(path: &Path, levels: usize) {
    path.ancestors().skip(1).take(levels).for_each(|folder| drop(fs::remove_dir(folder)));
}

/// The first free name of the form `NAME.LABEL-N`.
pub fn free_name(path: &Path, label: &str) -> PathBuf {
    let mut names = (1..).map(|number| path.with_added_extension(format!("{label}-{number}")));
    names.find(|name| !name.exists()).expect("some number is free")
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(|error| file_error("move", from, &error))
}

/// Moves a damaged file to its [`free_name`], and returns that.
pub fn set_aside(path: &Path, label: &str) -> Result<PathBuf> {
    let free = free_name(path, label);
    rename(path, &free).map(|()| free)
}
