//! The record of what guards did in one clone. It holds no command, only patterns' ids and times.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write as _;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::named_enum;
use smem_base::time::{DAY, Millis, date};

const FILE: &str = "guards.jsonl";
const LOCK: &str = "guards.lock";
/// The file is folded each time that it grows past a multiple of this, which is about 3,000 lines.
const FOLD_EVERY: u64 = 256 << 10;
/// From each age on, the lines of one day, one month or one year become one: those whose dates start alike.
const FOLDS: [(Millis, usize); 3] =
    [(730 * DAY, "2026".len()), (90 * DAY, "2026-01".len()), (2 * DAY, "2026-01-01".len())];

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
    at: Millis,
    id: String,
    #[serde(rename = "deed")]
    event: GuardEvent,
    /// What the agent had to read.
    #[serde(default)]
    tokens: u64,
    /// How many earlier ones were folded into it.
    #[serde(default, skip_serializing_if = "smem_base::is_default")]
    more: u64,
}

/// A line that cannot be read is skipped.
fn read(state_dir: &Path) -> std::io::Result<Vec<GuardRecord>> {
    let bytes = std::fs::read(state_dir.join(FILE))?;
    Ok(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

fn folded(records: Vec<GuardRecord>, now: Millis) -> Vec<GuardRecord> {
    let mut periods = BTreeMap::<_, GuardRecord>::new();
    let mut kept = Vec::new();
    for mut record in records {
        let Some((_, length)) = FOLDS.iter().find(|(age, _)| record.at < now - age) else {
            kept.push(record);
            continue;
        };
        let key = (String::from_iter(date(record.at).chars().take(*length)), record.id.clone(), record.event);
        if let Some(other) = periods.remove(&key) {
            record.at = record.at.max(other.at);
            record.tokens = record.tokens.saturating_add(other.tokens);
            record.more = record.more.saturating_add(other.more).saturating_add(1);
        }
        periods.insert(key, record);
    }
    kept.extend(periods.into_values());
    kept.sort_by_key(|record| record.at);
    kept
}

impl GuardRecord {
    pub fn new(at: Millis, id: &str, event: GuardEvent, tokens: u64) -> Self {
        Self { at, id: id.to_owned(), event, tokens, more: 0 }
    }

    fn line(&self) -> String {
        format!("{}\n", serde_json::json!(self))
    }

    /// Counting never keeps a guard from acting, so a read-only repository is no failure.
    pub fn record(&self, git_dir: &Path) {
        drop(self.append(&git_dir.join("smem")));
    }

    fn append(&self, state_dir: &Path) -> Result<()> {
        let open = |name| File::options().create(true).read(true).append(true).open(state_dir.join(name));
        // Folding replaces the file, and would lose a line that another hook adds meanwhile.
        let lock = open(LOCK)?;
        let is_locked = lock.lock().is_ok();
        let mut file = open(FILE)?;
        let line = self.line();
        file.write_all(line.as_bytes())?;
        let size = file.metadata()?.len();
        drop(file);
        if is_locked && size % FOLD_EVERY < line.len() as u64 {
            let text: String = folded(read(state_dir)?, self.at).iter().map(Self::line).collect();
            smem_base::files::write_atomically(&state_dir.join(FILE), text.as_bytes())?;
        }
        Ok(())
    }
}

/// What one pattern's guard has done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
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
    /// The day on which it last acted, counted from 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_day: Option<u32>,
}

impl Counts {
    /// By pattern id.
    pub fn all(state_dir: &Path) -> BTreeMap<String, Self> {
        Self::since(state_dir, None)
    }

    pub fn since(state_dir: &Path, since: Option<Millis>) -> BTreeMap<String, Self> {
        Self::follow(state_dir, since, |_, _| {})
    }

    /// The same as [`Self::all`], with how many mistakes had been prevented by the end of each day on which that changed.
    pub fn with_days(state_dir: &Path) -> (BTreeMap<String, Self>, BTreeMap<String, u64>) {
        let mut changes = BTreeMap::<_, i128>::new();
        let all = Self::follow(state_dir, None, |at, change| *changes.entry(date(at)).or_default() += change);
        (all, running_total(changes))
    }

    /// Tells `note` what each line adds to the prevented mistakes.
    fn follow(
        state_dir: &Path,
        since: Option<Millis>,
        mut note: impl FnMut(Millis, i128),
    ) -> BTreeMap<String, Self> {
        let mut all = BTreeMap::<_, Self>::new();
        let records = read(state_dir).unwrap_or_default().into_iter();
        for record in records.filter(|record| since.is_none_or(|since| record.at >= since)) {
            let counts = all.entry(record.id).or_default();
            let count = match record.event {
                GuardEvent::Rewrote => &mut counts.rewrote,
                GuardEvent::Stopped => &mut counts.stopped,
                GuardEvent::Reminded => &mut counts.reminded,
                GuardEvent::Overridden => &mut counts.overridden,
                GuardEvent::Passed => &mut counts.passed,
                GuardEvent::Failed => &mut counts.failed,
                GuardEvent::Recurred => &mut counts.recurred,
            };
            *count = count.saturating_add(record.more).saturating_add(1);
            let before = counts.prevented;
            let held = counts.stopped.saturating_sub(counts.overridden);
            counts.prevented = counts.rewrote.saturating_add(held).saturating_sub(counts.recurred);
            note(record.at, i128::from(counts.prevented) - i128::from(before));
            counts.tokens = counts.tokens.saturating_add(record.tokens);
            counts.last_day = counts.last_day.max(u32::try_from(record.at / DAY).ok());
        }
        all
    }

    /// Adds what the same guard did in another clone.
    pub fn add(&mut self, other: &Self) {
        let pairs = [
            (&mut self.rewrote, other.rewrote),
            (&mut self.stopped, other.stopped),
            (&mut self.reminded, other.reminded),
            (&mut self.overridden, other.overridden),
            (&mut self.passed, other.passed),
            (&mut self.failed, other.failed),
            (&mut self.recurred, other.recurred),
            (&mut self.prevented, other.prevented),
            (&mut self.tokens, other.tokens),
        ];
        for (own, more) in pairs {
            *own = own.saturating_add(more);
        }
        self.last_day = self.last_day.max(other.last_day);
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
        self.overridden >= 3 && self.overridden.saturating_mul(3) >= self.stopped.saturating_add(self.rewrote)
    }

    /// Only a rewrite surely saves the failed attempt, since after a stop the agent has to try again.
    pub fn tokens_saved(&self, per_failure: f64) -> u64 {
        (self.prevented.min(self.rewrote.saturating_sub(self.recurred)) as f64 * per_failure) as u64
    }
}

/// The sum by the end of each day that changed it.
fn running_total(changes: BTreeMap<String, i128>) -> BTreeMap<String, u64> {
    let mut sum = 0;
    let so_far = |(day, change)| {
        sum += change;
        (day, sum.clamp(0, i128::from(u64::MAX)) as u64)
    };
    changes.into_iter().filter(|(_, change)| *change != 0).map(so_far).collect()
}

/// The sum of some running totals.
pub fn added_totals<'a>(totals: impl Iterator<Item = &'a BTreeMap<String, u64>>) -> BTreeMap<String, u64> {
    let mut changes = BTreeMap::<_, i128>::new();
    for total in totals {
        let mut before = 0;
        for (day, so_far) in total {
            *changes.entry(day.clone()).or_default() += i128::from(*so_far) - before;
            before = i128::from(*so_far);
        }
    }
    running_total(changes)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicI64;
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    #[test]
    fn years_of_acts_take_little_room_and_lose_no_count() {
        let git_dir = tempfile::tempdir().unwrap();
        let state_dir = git_dir.path().join("smem");
        std::fs::create_dir(&state_dir).unwrap();
        // Four hooks side by side, and one act in every four hours.
        let (start, step, number) = (20_000 * DAY, DAY / 6, AtomicI64::new(0));
        let act =
            |id| GuardRecord::new(start + step * number.fetch_add(1, Relaxed), id, GuardEvent::Rewrote, 2);
        let hook = |id| (0..1200).for_each(|_| act(id).record(git_dir.path()));
        std::thread::scope(|scope| ["a", "b", "a", "c"].map(|id| drop(scope.spawn(move || hook(id)))));
        let counts = Counts::all(&state_dir);
        assert_eq!([counts["a"].prevented, counts["b"].rewrote, counts["c"].tokens], [2400, 1200, 2400]);
        assert!(state_dir.join(FILE).metadata().unwrap().len() < FOLD_EVERY / 3);
        let latest = Counts::since(&state_dir, Some(start + 4794 * step));
        assert_eq!(latest.values().map(|counts| counts.rewrote).sum::<u64>(), 6);
        assert_eq!(Counts::with_days(&state_dir).1.into_values().max(), Some(4800));
    }
}
