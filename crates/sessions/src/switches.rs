//! The settings `smem.capture` and `smem.prose`, and when they were off.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use smem_base::time::{Millis, now};
use smem_git::Settings;

const CAPTURE: &str = "smem.capture";
const PROSE: &str = "smem.prose";

/// How much of a project's sessions its user lets us store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keeps {
    Nothing,
    Calls,
    /// The prose too.
    #[default]
    Everything,
}

impl Keeps {
    pub fn of(settings: &Settings) -> Self {
        if !settings.allows(CAPTURE) {
            Self::Nothing
        } else if !settings.allows(PROSE) {
            Self::Calls
        } else {
            Self::Everything
        }
    }
}

/// A time in which less than everything is kept. It includes both ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub from: Millis,
    pub to: Millis,
    pub keeps: Keeps,
}

impl Limit {
    pub fn always(keeps: Keeps) -> Option<Self> {
        (keeps < Keeps::Everything).then_some(Self { from: Millis::MIN, to: Millis::MAX, keeps })
    }

    pub fn covers(&self, time: Millis) -> bool {
        (self.from..=self.to).contains(&time)
    }
}

/// The switches of one clone, or of the user, as far as we have seen them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Switches {
    keeps: Keeps,
    since: Millis,
    /// The files that the settings were in at that time.
    files: Vec<PathBuf>,
    past: Vec<Limit>,
    /// The repository sets neither, and the user's own settings give the same.
    pub are_the_users: bool,
}

fn last_changed(file: &Path) -> Option<Millis> {
    let time = file.metadata().ok()?.modified().ok()?;
    Some(time.duration_since(std::time::UNIX_EPOCH).ok()?.as_millis() as Millis)
}

impl Switches {
    /// For a clone that is met for the first time. Until now the user's own switches held in it, for all we know.
    pub fn after(users: &Self) -> Self {
        Self { past: users.past.clone(), ..Self::default() }
    }

    /// Nobody tells us when a setting changes, but that was no later than the last change of the settings' files.
    pub fn observe(&mut self, settings: &Settings) {
        let keeps = Keeps::of(settings);
        if keeps == self.keeps {
            return;
        }
        let files = settings.files();
        let changes = files.iter().chain(&self.files).map(|file| last_changed(file).unwrap_or_else(now));
        let changed = changes.max().unwrap_or_else(now);
        if self.keeps < Keeps::Everything && changed > self.since {
            self.past.push(Limit { from: self.since, to: changed - 1, keeps: self.keeps });
        }
        self.keeps = keeps;
        self.since = changed;
        self.files = if keeps < Keeps::Everything { files } else { Vec::new() };
    }

    /// Like [`Self::observe`], for a clone.
    pub(crate) fn observe_clone(&mut self, settings: &Settings, users: Keeps) {
        self.observe(settings);
        self.are_the_users = self.keeps == users && !settings.is_local(CAPTURE) && !settings.is_local(PROSE);
    }

    /// Like [`Self::observe`], for a clone that is gone. That its own files went with it changed no switch.
    pub fn follow(&mut self, settings: &Settings) {
        self.files.retain(|file| file.exists());
        self.observe(settings);
    }

    /// A clone that is gone keeps its switch off for the project, until another clone sets that switch itself.
    pub(crate) fn give_way_to(&mut self, other_clone: &Settings) {
        if other_clone.is_local(if self.keeps == Keeps::Nothing { CAPTURE } else { PROSE }) {
            self.follow(other_clone);
        }
    }

    pub fn past(&self) -> impl Iterator<Item = Limit> {
        self.past.iter().copied()
    }

    pub fn keeps(&self) -> Keeps {
        self.keeps
    }

    /// While a switch is off it holds for all that is read, whenever that was said.
    pub fn limits(&self) -> impl Iterator<Item = Limit> {
        self.past().chain(Limit::always(self.keeps))
    }
}
