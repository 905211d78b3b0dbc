//! Where things are on this machine. The front end reads the environment once and passes this on.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::error::fail;

/// The environment variables that the library may look at.
#[derive(Clone, Debug, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl FromIterator<(OsString, OsString)> for Environment {
    fn from_iter<I: IntoIterator<Item = (OsString, OsString)>>(variables: I) -> Self {
        Self(variables.into_iter().filter(|(_, value)| !value.is_empty()).collect())
    }
}

impl Environment {
    /// A variable's value as a path. An empty variable counts as unset.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(std::ffi::OsStr::new(name)).map(PathBuf::from)
    }

    /// A variable's value as text.
    pub fn text(&self, name: &str) -> Option<String> {
        self.0.get(std::ffi::OsStr::new(name)).map(|value| value.to_string_lossy().into_owned())
    }

    /// `SMEM_OS` overrides the system that we run on.
    pub fn is_windows(&self) -> bool {
        self.text("SMEM_OS").map_or(cfg!(windows), |system| system == "windows")
    }

    /// Whether the shell would find a program by this name.
    pub fn has_program(&self, name: &str) -> bool {
        let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat", ""] } else { &[""] };
        let path = self.path("PATH").or_else(|| self.path("Path")).unwrap_or_default();
        std::env::split_paths(&path)
            .any(|folder| endings.iter().any(|ending| folder.join(format!("{name}{ending}")).is_file()))
    }

    pub fn home(&self) -> Result<PathBuf> {
        self.path("HOME")
            .or_else(|| self.path("USERPROFILE"))
            .ok_or_else(|| fail("cannot tell where your home folder is", "set HOME"))
    }

    /// The private folder for what must outlive a repository and its transcripts.
    pub fn smem_home(&self) -> Result<PathBuf> {
        if let Some(path) = self.path("SMEM_HOME") {
            return Ok(path);
        }
        let data = match self.path(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_DATA_HOME" }) {
            Some(path) => path,
            None if cfg!(target_os = "macos") => self.home()?.join("Library/Application Support"),
            None => self.home()?.join(".local/share"),
        };
        Ok(data.join("git-smem"))
    }
}
