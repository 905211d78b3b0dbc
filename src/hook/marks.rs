//! Small files in which hooks remember things, each named by a digest: what a model has been told, and what is still
//! to be done. No command is ever written here, since any may hold a secret.

use std::fs;
use std::io::{Read as _, Seek as _, Write as _};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use smem_base::environment::Environment;
use smem_base::error::file_error;
use smem_base::files::{create_private_dir, entries, remove_older};
use smem_base::text::sha256_hex;

const KEEP: Duration = Duration::from_secs(14 * 86_400);
/// Hooks that run one after the other get an event within the longest of their time limits. Equal input that comes
/// later is another event, which the first hook may no longer be there for.
const ONE_EVENT: Duration = Duration::from_secs(30);

/// The marks of one owner, such as a session.
pub struct Marks {
    folder: PathBuf,
    prefix: String,
}

impl Marks {
    pub fn of(owner: &str, environment: &Environment) -> Result<Self> {
        Ok(Self {
            folder: environment.smem_home()?.join("hinted"),
            prefix: sha256_hex(owner)[..16].to_owned(),
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{}-{}", self.prefix, &sha256_hex(name)[..16]))
    }

    /// Whether the hook from this `source` deals with an event that hooks from several may get. It is for the one that
    /// came first. Where nothing can be marked, all deal with it.
    pub fn takes(&self, event: &str, source: &str) -> bool {
        let take = || {
            let path = self.path(&format!("event {event}"));
            let mut file =
                fs::File::options().create(true).truncate(false).read(true).write(true).open(path)?;
            file.lock()?;
            let mut taker = String::new();
            file.read_to_string(&mut taker)?;
            let is_recent = file.metadata()?.modified()?.elapsed().is_ok_and(|age| age < ONE_EVENT);
            if is_recent && !taker.is_empty() && taker != source {
                return Ok(false);
            }
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(source.as_bytes()).map(|()| true)
        };
        create_private_dir(&self.folder).is_err() || take().unwrap_or(true)
    }

    /// Makes a mark, and says whether it is new. Of calls that run side by side, one wins.
    pub fn claim(&self, name: &str) -> Result<bool> {
        self.claim_with(name, "")
    }

    pub fn claim_with(&self, name: &str, text: &str) -> Result<bool> {
        create_private_dir(&self.folder)?;
        let path = self.path(name);
        match fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                Err(file_error("create", &path, &error))
            }
            created => Ok(created.is_ok()),
        }
    }

    /// It is empty if there is no such mark.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Adds lines to a mark. Hooks that run side by side take turns.
    pub fn append(&self, name: &str, lines: impl IntoIterator<Item = String>) -> Result<()> {
        let text: String = lines.into_iter().map(|line| line + "\n").collect();
        if text.is_empty() {
            return Ok(());
        }
        create_private_dir(&self.folder)?;
        let path = self.path(name);
        let append = || {
            let mut file = fs::File::options().create(true).read(true).append(true).open(&path)?;
            file.lock()?;
            file.write_all(text.as_bytes())
        };
        append().map_err(|error| file_error("write", &path, &error))
    }

    /// Takes the lines that are due out of a mark.
    pub fn take(&self, name: &str, mut is_due: impl FnMut(&str) -> bool) -> Vec<String> {
        let mut take = || {
            let mut file = fs::File::options().read(true).write(true).open(self.path(name))?;
            file.lock()?;
            let mut text = String::new();
            file.read_to_string(&mut text)?;
            let (due, left): (Vec<_>, Vec<_>) = text.split_inclusive('\n').partition(|line| is_due(line));
            if !due.is_empty() {
                file.set_len(0)?;
                file.rewind()?;
                file.write_all(left.concat().as_bytes())?;
            }
            std::io::Result::Ok(due.into_iter().map(str::to_owned).collect())
        };
        take().unwrap_or_default()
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
