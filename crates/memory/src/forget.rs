//! Forgetting sessions for good. All private text is below `$SMEM_HOME`, so it works from any folder.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use smem_base::environment::Environment;
use smem_lessons::curate::suggestions;
use smem_sessions::{Locator, Store};

use super::notebook::Notebook;
use super::sessions::{self, sorting};

/// Forgets the session with this id, or the project with this name or folder. A relative folder starts from
/// `here`. Returns the sessions, as `<flavor>:<id>`.
pub fn forget(what: &str, here: &Path, environment: &Environment) -> Result<BTreeSet<String>> {
    let store = Store::open(&environment.smem_home()?)?;
    // Sorting also removes the search indexes that clones hold, and finds those clones by their sessions.
    sorting::sort_out(&Locator::open(environment)?, environment)?;
    let sessions = smem_sessions::begin_forgetting(&store, what, here, environment)?;
    finish(environment)?;
    Ok(sessions)
}

/// Removes what is left of forgotten sessions, if that was begun and has not ended.
pub fn finish(environment: &Environment) -> Result<()> {
    let smem_home = environment.smem_home()?;
    if !Store::is_forgetting(&smem_home) {
        return Ok(());
    }
    Store::open(&smem_home)?.finish_forgetting(|is_forgotten| {
        for notebook in Notebook::all(environment)? {
            sessions::forget::remove_from(&notebook, is_forgotten)?;
            suggestions::forget(&notebook.folder, is_forgotten)?;
        }
        Ok(())
    })
}
