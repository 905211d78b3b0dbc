//! Forgetting sessions for good. All private text is below `$SMEM_HOME`, so it works from any folder.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_base::redact::for_sharing;
use smem_base::text::one_line;
use smem_lessons::curate::suggestions;
use smem_lessons::learn::Progress;
use smem_sessions::{Locator, Store, choose_to_forget};

use super::notebook::Notebook;
use super::sessions::{self, sorting};

/// A suggestion that an agent wrote names no session, but its example is a line that a session printed.
pub(crate) fn drop_suggestions_from(
    transcripts: &[String],
    store: &Store,
    mut notebooks: Vec<Notebook>,
) -> Result<()> {
    notebooks.retain(|notebook| notebook.folder.join(suggestions::FILE).exists());
    for key in transcripts.iter().filter(|_| !notebooks.is_empty()) {
        let Some(digest) = store.digest(key)? else { continue };
        let printed: Vec<_> =
            digest.detail.steps.iter().map(|step| one_line(&for_sharing(&step.output))).collect();
        let was_printed = |line: &str| !line.is_empty() && printed.iter().any(|output| output.contains(line));
        for notebook in &notebooks {
            suggestions::drop_quoting(&notebook.folder, |example| {
                example.session.is_empty() && was_printed(&example.cause)
            })?;
        }
    }
    Ok(())
}

/// Forgets the session with this id, or the project with this name or folder. A relative folder starts from
/// `here`. Returns the sessions, as `<flavor>:<id>`.
pub fn forget(what: &str, here: &Path, environment: &Environment) -> Result<BTreeSet<String>> {
    let smem_home = environment.smem_home()?;
    let store = Store::open(&smem_home)?;
    let locator = Locator::open(environment)?;
    // Sorting also removes the search indexes that clones hold, and finds those clones by their sessions.
    sorting::sort_out(&locator, environment)?;
    let Some(chosen) = choose_to_forget(&store, what, here, &locator)? else {
        if Store::is_forgetting(&smem_home) {
            return finish(environment).map(|()| BTreeSet::new());
        }
        return Err(fail(
            format!("{what:?} names no one captured session or project"),
            "give an id from `git smem session list`, a project's name, or the top folder of its repository",
        ));
    };
    drop_suggestions_from(&chosen.transcripts, &store, Notebook::all(environment)?)?;
    store.begin_forgetting(&chosen.transcripts)?;
    finish(environment)?;
    Ok(chosen.sessions)
}

/// Removes what is left of forgotten sessions, if that was begun and has not ended.
pub fn finish(environment: &Environment) -> Result<()> {
    let smem_home = environment.smem_home()?;
    if !Store::is_forgetting(&smem_home) {
        return Ok(());
    }
    Store::open(&smem_home)?.finish_forgetting(|is_forgotten| {
        Notebook::all(environment)?.iter().try_for_each(|notebook| clear(notebook, is_forgotten))
    })
}

/// Takes all that was made from forgotten transcripts out of a notebook.
pub(crate) fn clear(notebook: &Notebook, is_forgotten: &dyn Fn(&str) -> bool) -> Result<()> {
    sessions::forget::remove_from(notebook, is_forgotten)?;
    suggestions::drop_quoting(&notebook.folder, |example| is_forgotten(&example.session))?;
    Progress::forget(&notebook.folder, is_forgotten)
}
