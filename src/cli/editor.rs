//! Editing text in git's editor. Text that is refused is kept, and offered again next time.

use std::path::PathBuf;

use anyhow::Result;
use smem_base::error::{fail, file_error};
use smem_base::files::{TextFile, write_atomically};
use smem_base::text::sha256_hex;
use smem_git::Repo;
use smem_ledger::Pattern;
use smem_lessons::curate::form::Form;

use super::ui::Ui;

pub struct Editing {
    path: PathBuf,
}

impl Editing {
    /// Opens `text`, or what an earlier try left of it. The result is `None` if the user emptied
    /// the file. `read` gives the line and cause of anything wrong.
    pub fn start<T>(
        ui: &Ui,
        repo: &Repo,
        name: &str,
        text: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<(Self, Option<T>)> {
        // Named after the text too, so that an old try is never put on top of a teammate's change.
        let editing = Self {
            path: repo.state_dir().join("edits").join(format!("{name}-{}.toml", &sha256_hex(text)[..6])),
        };

        let is_chosen =
            ["GIT_EDITOR", "VISUAL", "EDITOR"].iter().any(|name| std::env::var_os(name).is_some())
                || repo.setting("core.editor").is_some();
        if !ui.is_interactive() && !is_chosen {
            return Err(fail(
                "there is no terminal for an editor",
                "give the change with flags instead; see -h",
            ));
        }
        let editor = repo.editor()?;
        if editing.path.exists() {
            ui.note(format!("Going on from your earlier edit, {}.", editing.path.display()));
        } else {
            write_atomically(&editing.path, text.as_bytes())?;
        }
        loop {
            // As git runs it, so that an editor with arguments works.
            let status =
                smem_git::shell(&format!("{editor} \"$@\"")).arg(&editor).arg(&editing.path).status();
            if !status.map_err(|error| file_error("start the editor on", &editing.path, &error))?.success() {
                return Err(fail(format!("the editor {editor} failed"), editing.kept()));
            }
            let edited = TextFile::read(&editing.path)?.unix_text();
            if edited.lines().all(|line| line.trim().is_empty() || line.starts_with('#')) {
                editing.discard();
                return Ok((editing, None));
            }
            let cause = match read(&edited) {
                Ok(value) => return Ok((editing, Some(value))),
                Err(cause) => format!("{}: {cause}", editing.path.display()),
            };
            if !ui.is_interactive()
                || ui.ask_key(&format!("{cause}\nEdit it again? [y/n]"), "yn")? != Some('y')
            {
                return Err(fail(cause, editing.kept()));
            }
        }
    }

    pub fn of_pattern(ui: &Ui, repo: &Repo, pattern: &Pattern) -> Result<(Self, Option<Form>)> {
        Self::start(ui, repo, pattern.id.as_str(), &Form::of(pattern).to_text(), |text| {
            Form::parse(text, pattern)
        })
    }

    fn kept(&self) -> String {
        format!(
            "nothing was committed; your text is kept in {}, and the same command opens it again",
            self.path.display()
        )
    }

    fn discard(&self) {
        // A file that stays is only offered again.
        drop(std::fs::remove_file(&self.path));
    }

    /// Removes the file if what was done with its text succeeded, and otherwise says where it is.
    pub fn finish<T>(self, ui: &Ui, result: Result<T>) -> Result<T> {
        match &result {
            Ok(_) => self.discard(),
            Err(_) => ui.note(format!("Your text is kept in {}.", self.path.display())),
        }
        result
    }
}

pub fn cancelled() -> anyhow::Error {
    fail("the text was emptied, so nothing was committed", "run the command again to start over")
}
