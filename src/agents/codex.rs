//! Codex.

use std::path::{Path, PathBuf};

use super::adapter::Adapter;
use crate::base::environment::Environment;

pub struct Codex;

impl Adapter for Codex {
    fn title(&self) -> &'static str {
        "Codex"
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("CODEX_HOME").unwrap_or_else(|| home.join(".codex"))
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        ["sessions", "archived_sessions"].map(|name| self.folder(home, environment).join(name)).into()
    }
}
