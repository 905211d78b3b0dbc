//! Gemini CLI.

use std::path::{Path, PathBuf};

use super::adapter::Adapter;
use crate::base::environment::Environment;

pub struct Gemini;

impl Adapter for Gemini {
    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        // The variable stands in for the home folder, not for `.gemini`.
        environment.path("GEMINI_CLI_HOME").as_deref().unwrap_or(home).join(".gemini")
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        vec![self.folder(home, environment).join("tmp")]
    }
}
