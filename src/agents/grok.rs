//! Grok.

use std::path::{Path, PathBuf};

use super::adapter::Adapter;
use crate::base::environment::Environment;

pub struct Grok;

impl Adapter for Grok {
    fn title(&self) -> &'static str {
        "Grok"
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("GROK_HOME").unwrap_or_else(|| home.join(".grok"))
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        vec![self.folder(home, environment).join("sessions")]
    }
}
