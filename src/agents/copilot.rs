//! Copilot CLI.

use std::path::{Path, PathBuf};

use super::adapter::Adapter;
use crate::base::environment::Environment;

pub struct Copilot;

impl Adapter for Copilot {
    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("COPILOT_HOME").unwrap_or_else(|| home.join(".copilot"))
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        vec![self.folder(home, environment).join("session-state")]
    }
}
