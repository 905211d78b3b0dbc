//! The questions that the rest of the program asks about an agent.

use std::path::{Path, PathBuf};

use crate::base::environment::Environment;

pub trait Adapter: Sync {
    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    /// The folder of a person's own settings. Most agents have a variable that moves it.
    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf;

    /// The folders that hold its transcripts.
    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf>;
}
