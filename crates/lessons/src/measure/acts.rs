//! The record of what guards did in one clone. It holds no command, only patterns' ids and times.

use std::collections::BTreeMap;
use std::io::Write as _;
use std::path::Path;

use serde::{Deserialize, Serialize};
use smem_base::named_enum;
use smem_base::time::Millis;

const FILE: &str = "guards.jsonl";

named_enum! {
    /// What a guard did, or what came of that.
    pub enum GuardEvent {
        Rewrote = "rewrote",
        Stopped = "stopped",
        Reminded = "reminded",
        /// The agent insisted, and its call ran as it was.
        Overridden = "overridden",
        /// The corrected call, or the next one after a stop, passed.
        Passed = "passed",
        /// It failed for another cause.
        Failed = "failed",
        /// It failed for the very cause that the guard is for.
        Recurred = "recurred",
    }
}

#[derive(Serialize, Deserialize)]
pub struct GuardRecord {
    pub at: Millis,
    pub id: String,
    #[serde(rename = "deed")]
    pub event: GuardEvent,
    /// What the agent had to read.
    #[serde(default)]
    pub tokens: u64,
}

impl GuardRecord {
    /// Counting never keeps a guard from acting, so a read-only repository is no failure.
    pub fn record(&self, git_dir: &Path) {
        let file = std::fs::File::options().create(true).append(true).open(git_dir.join("smem").join(FILE));
        // One short write, so that the lines of hooks that run side by side stay whole.
        drop(file.and_then(|mut file| file.write_all(format!("{}\n", serde_json::json!(self)).as_bytes())));
    }
}

/// What one pattern's guard has done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub rewrote: u64,
    pub stopped: u64,
    pub reminded: u64,
    pub overridden: u64,
    pub passed: u64,
    pub failed: u64,
    pub recurred: u64,
    /// Rewrites and stops, less those that were overridden or did not help.
    pub prevented: u64,
    /// What its messages cost.
    pub tokens: u64,
    #[serde(skip)]
    pub last: Option<Millis>,
}

impl Counts {
    /// By pattern id.
    pub fn all(state_dir: &Path) -> BTreeMap<String, Self> {
        Self::follow(state_dir, |_, _| {})
    }

    /// How many mistakes had been prevented by the end of each day on which that changed.
    pub fn prevented_by_day(state_dir: &Path) -> BTreeMap<String, u64> {
        let mut changes = BTreeMap::<_, i64>::new();
        Self::follow(state_dir, |at, change| {
            *changes.entry(smem_base::time::date(at)).or_default() += change
        });
        let mut sum = 0;
        let so_far = |(day, change)| {
            sum += change;
            (day, u64::try_from(sum).unwrap_or(0))
        };
        changes.into_iter().filter(|(_, change)| *change != 0).map(so_far).collect()
    }

    /// Tells `note` what each line adds to the prevented mistakes. A line that cannot be read is skipped.
    fn follow(state_dir: &Path, mut note: impl FnMut(Millis, i64)) -> BTreeMap<String, Self> {
        let (bytes, mut all) =
            (std::fs::read(state_dir.join(FILE)).unwrap_or_default(), BTreeMap::<_, Self>::new());
        for entry in bytes
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<GuardRecord>(line).ok())
        {
            let counts = all.entry(entry.id).or_default();
            *match entry.event {
                GuardEvent::Rewrote => &mut counts.rewrote,
                GuardEvent::Stopped => &mut counts.stopped,
                GuardEvent::Reminded => &mut counts.reminded,
                GuardEvent::Overridden => &mut counts.overridden,
                GuardEvent::Passed => &mut counts.passed,
                GuardEvent::Failed => &mut counts.failed,
                GuardEvent::Recurred => &mut counts.recurred,
            } += 1;
            let before = counts.prevented;
            counts.prevented = (counts.rewrote + counts.stopped.saturating_sub(counts.overridden))
                .saturating_sub(counts.recurred);
            note(entry.at, counts.prevented as i64 - before as i64);
            (counts.tokens, counts.last) =
                (counts.tokens.saturating_add(entry.tokens), counts.last.max(Some(entry.at)));
        }
        all
    }

    /// What it has done, in words; nothing if it has not acted.
    pub fn deeds(&self) -> Option<String> {
        let all = [
            (self.rewrote, "corrected"),
            (self.stopped, "stopped"),
            (self.reminded, "reminded"),
            (self.overridden, "overridden"),
            (self.passed, "then passed"),
            (self.failed, "then failed otherwise"),
            (self.recurred, "then failed alike"),
        ];
        let parts =
            all.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}"));
        Some(Vec::from_iter(parts).join(", ")).filter(|text| !text.is_empty())
    }

    pub fn is_often_overridden(&self) -> bool {
        self.overridden >= 3 && 3 * self.overridden >= self.stopped + self.rewrote
    }

    /// Only a rewrite surely saves the failed attempt, since after a stop the agent has to try again.
    pub fn tokens_saved(&self, per_failure: f64) -> u64 {
        (self.prevented.min(self.rewrote.saturating_sub(self.recurred)) as f64 * per_failure) as u64
    }
}
