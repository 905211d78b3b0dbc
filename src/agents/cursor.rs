//! Cursor.

use std::path::{Path, PathBuf};

use super::adapter::Adapter;
use crate::base::environment::Environment;

pub struct Cursor;

impl Adapter for Cursor {
    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn folder(&self, home: &Path, _: &Environment) -> PathBuf {
        home.join(".cursor")
    }

    fn transcripts(&self, _: &Path, _: &Environment) -> Vec<PathBuf> {
        // Its transcripts hold calls but no results, so no failure can be read from them.
        Vec::new()
    }
}
