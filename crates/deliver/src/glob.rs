//! The files that a shell would find for a glob.

use std::path::{Path, PathBuf};

use smem_base::files::fits_glob;

/// How many names are looked at before the answer is "unknown". An agent waits for the hook.
const MAX_NAMES: usize = 20_000;

struct Search {
    names_left: usize,
    found: Vec<PathBuf>,
}

/// A part of a glob without its backslashes, unless it has a wildcard.
fn plain(part: &str) -> Option<String> {
    let mut text = String::new();
    let mut characters = part.chars();
    while let Some(c) = characters.next() {
        text.push(match c {
            '\\' => characters.next()?,
            '*' | '?' | '[' => return None,
            c => c,
        });
    }
    Some(text)
}

impl Search {
    fn below(&mut self, path: &Path, parts: &[&str]) -> Option<()> {
        let Some((part, rest)) = parts.split_first() else {
            self.found.extend(path.symlink_metadata().is_ok().then(|| path.to_owned()));
            return Some(());
        };
        if let Some(name) = plain(part) {
            return self.below(&path.join(name), rest);
        }
        let is_any_depth = *part == "**" && !rest.is_empty();
        if is_any_depth {
            self.below(path, rest)?;
        }
        for entry in path.read_dir().into_iter().flatten().flatten() {
            self.names_left = self.names_left.checked_sub(1)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') && !part.starts_with('.') || !fits_glob(part, &name) {
                continue;
            }
            match is_any_depth {
                true if entry.file_type().is_ok_and(|kind| kind.is_dir()) => {
                    self.below(&entry.path(), parts)?
                }
                true => {}
                false => self.below(&entry.path(), rest)?,
            }
        }
        Some(())
    }
}

/// `None` if that would take too long.
pub(super) fn matches(folder: &Path, glob: &str) -> Option<Vec<PathBuf>> {
    let mut search = Search { names_left: MAX_NAMES, found: Vec::new() };
    let start = if glob.starts_with('/') { Path::new("/") } else { folder };
    search.below(start, &Vec::from_iter(glob.trim_start_matches('/').split('/')))?;
    search.found.sort();
    Some(search.found)
}
