//! OpenCode.

use std::path::{Path, PathBuf};

use super::adapter::Adapter;
use crate::base::environment::Environment;

pub struct Opencode;

impl Adapter for Opencode {
    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf {
        environment.path("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("opencode")
    }

    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf> {
        vec![environment.path("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share")).join("opencode")]
    }
}
