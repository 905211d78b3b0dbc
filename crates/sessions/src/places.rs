//! Finding the transcripts on a machine.

use std::path::PathBuf;

use anyhow::Result;
use smem_agents::Adapted as _;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::error::fail;

use super::readers::{Found, READERS, Reader as _, Source, cursor};

/// Where to look for transcripts.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub homes: Vec<PathBuf>,
    /// The agents' own home variables. Empty when the user names the homes.
    pub overrides: Environment,
    /// OpenCode exports, as files or folders of them.
    pub exports: Vec<PathBuf>,
}

impl Places {
    /// Where this user's agents keep theirs.
    pub fn of_user(environment: &Environment) -> Result<Self> {
        Ok(Self { homes: vec![environment.home()?], overrides: environment.clone(), exports: Vec::new() })
    }

    /// Every folder that is searched, whether or not it exists.
    pub fn folders(&self) -> Vec<PathBuf> {
        let of_agents = self.homes.iter().flat_map(|home| {
            READERS.iter().flat_map(|reader| reader.agent().adapter().transcripts(home, &self.overrides))
        });
        of_agents.chain(self.exports.iter().cloned()).collect()
    }

    /// How many sessions Cursor keeps in a form that no reader takes.
    pub fn unread(&self) -> usize {
        let of_home = |home: &PathBuf| {
            let mut found = Found::default();
            for folder in Agent::Cursor.adapter().transcripts(home, &self.overrides) {
                cursor::Cursor.discover(&folder, &mut found);
            }
            cursor::only_in_databases(
                home,
                &self.overrides,
                &found.sources.iter().map(Source::stem).collect(),
            )
        };
        self.homes.iter().map(of_home).sum()
    }

    pub(super) fn discover(&self) -> Result<Found> {
        let mut found = Found::default();
        for home in &self.homes {
            for reader in READERS {
                reader
                    .agent()
                    .adapter()
                    .transcripts(home, &self.overrides)
                    .iter()
                    .for_each(|folder| reader.discover(folder, &mut found));
            }
        }
        for export in &self.exports {
            if !export.exists() {
                return Err(fail(
                    format!("there is no export at {}", export.display()),
                    "save one with `opencode export SESSION > FILE`",
                ));
            }
            found.add_files(Agent::Opencode, export, 2, |name| export.is_file() || name.ends_with(".json"));
        }
        found.sources.sort_by(|a, b| (a.path.as_os_str(), &a.session).cmp(&(b.path.as_os_str(), &b.session)));
        found.sources.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str() && a.session == b.session);
        Ok(found)
    }
}
