//! What a model has been told in its present context. Each hint or stop is an empty file, which is
//! named by a digest. No command is ever written here, since any may hold a secret.

use std::fs;
use std::io::Write as _;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use smem_agents::Event;
use smem_base::environment::Environment;
use smem_base::error::file_error;
use smem_base::files::{create_private_dir, entries, remove_older};
use smem_base::text::sha256_hex;

const KEEP: Duration = Duration::from_secs(14 * 86_400);

/// The marks of one context: a session's own, or one subagent's.
pub struct Marks {
    folder: PathBuf,
    prefix: String,
}

impl Marks {
    pub fn of(event: &Event, environment: &Environment) -> Result<Self> {
        let context =
            [&event.session, &event.subagent].map(|id| id.as_deref().unwrap_or_default()).join("\n");
        Ok(Self {
            folder: environment.smem_home()?.join("hinted"),
            prefix: sha256_hex(context)[..16].to_owned(),
        })
    }

    fn path(&self, hint: &str) -> PathBuf {
        self.folder.join(format!("{}-{}", self.prefix, &sha256_hex(hint)[..16]))
    }

    /// Whether a hook deals with an event that both the person's hook and the repository's may get. It is for the
    /// one that came first, also when it comes again. Where nothing can be marked, both deal with it.
    pub fn takes(&self, event: &str, is_shared: bool) -> bool {
        let own = format!("taken {is_shared} {event}");
        let is_first = self.claim(&format!("event {event}")).unwrap_or(true);
        if is_first {
            drop(self.claim(&own));
        }
        is_first || self.path(&own).exists()
    }

    /// Marks a hint as given, and says whether it is new. Of calls that run side by side, one wins.
    pub fn claim(&self, hint: &str) -> Result<bool> {
        create_private_dir(&self.folder)?;
        let path = self.path(hint);
        match fs::File::create_new(&path) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                Err(file_error("create", &path, &error))
            }
            created => Ok(created.is_ok()),
        }
    }

    fn note_path(&self) -> PathBuf {
        self.folder.join(format!("{}-pending", self.prefix))
    }

    /// Leaves a line for the hook that runs after a call.
    pub fn leave(&self, line: &str) -> Result<()> {
        create_private_dir(&self.folder)?;
        let path = self.note_path();
        let file = fs::File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
            .map_err(|error| file_error("write", &path, &error))
    }

    /// Takes all the lines that were left.
    pub fn collect(&self) -> String {
        let path = self.note_path();
        fs::read_to_string(&path).ok().filter(|_| fs::remove_file(&path).is_ok()).unwrap_or_default()
    }

    pub fn clear(&self) {
        let own = entries(&self.folder)
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(&self.prefix));
        own.for_each(|entry| drop(fs::remove_file(entry.path())));
    }

    /// Removes the marks of sessions that are long over, and the notes in which earlier releases kept commands.
    pub fn sweep(&self) {
        let old_notes =
            entries(&self.folder).filter(|entry| entry.file_name().to_string_lossy().ends_with("-note"));
        old_notes.for_each(|entry| drop(fs::remove_file(entry.path())));
        remove_older(&self.folder, KEEP);
    }
}
