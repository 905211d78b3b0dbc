//! Claude Code.

use std::path::{Path, PathBuf};

use super::adapter::Adapter;
use crate::base::environment::Environment;

pub struct Claude;

impl Adapter for Claude {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude"))
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        let older = environment.path("CLAUDE_CONFIG_DIR").is_none().then(|| home.join(".config/claude"));
        [self.folder(home, environment)].into_iter().chain(older).map(|root| root.join("projects")).collect()
    }
}
