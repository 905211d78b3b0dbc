//! Showing more than a screen through git's pager.

use std::io::{IsTerminal as _, Write as _};
use std::process::Stdio;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Pager(Mutex<Option<Held>>);

#[derive(Default)]
struct Held {
    /// Results and, once they have begun, the notes between and after them.
    text: String,
    /// The height and width of the terminal.
    size: (u16, u16),
}

impl Pager {
    fn held(&self) -> MutexGuard<'_, Option<Held>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps results back from now on, if all output goes to a terminal.
    pub fn hold(&self) {
        let size = console::Term::stdout().size_checked().filter(|_| std::io::stderr().is_terminal());
        *self.held() = size.map(|size| Held { size, ..Held::default() });
    }

    /// Returns whether the line was kept back.
    pub fn takes(&self, line: &str, is_result: bool) -> bool {
        let mut held = self.held();
        let held = held.as_mut().filter(|held| is_result || !held.text.is_empty());
        held.map(|held| held.text.extend([line, "\n"])).is_some()
    }

    pub fn release(&self) {
        let Some(Held { text, size: (height, width) }) = self.held().take() else { return };
        let rows =
            text.lines().map(|line| console::measure_text_width(line).div_ceil(width.max(1).into()).max(1));
        if rows.sum::<usize>() < height.into() || page(&text).is_none() {
            // A terminal that is gone needs no telling.
            drop(std::io::stdout().write_all(text.as_bytes()));
        }
    }
}

/// `None` if no pager showed it.
fn page(text: &str) -> Option<()> {
    let mut command = smem_git::shell(&smem_git::pager()?);
    command.stdin(Stdio::piped());
    // As git does.
    command.envs(
        [("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| std::env::var_os(name).is_none()),
    );
    let mut child = command.spawn().ok()?;
    // Quitting early closes the pipe.
    drop(child.stdin.take()?.write_all(text.as_bytes()));
    (child.wait().ok()?.code() != Some(127)).then_some(())
}
