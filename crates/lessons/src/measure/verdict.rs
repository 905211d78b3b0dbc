//! Comparing the failure rates before and after a rule.

use serde::{Deserialize, Serialize};
use smem_base::named_enum;
use smem_base::time::Millis;

use super::trials::Trial;

/// A rule is promoted because of a bad run, which would have faded anyway. So an improvement must
/// hold even without the failing sessions that it takes to pass the default bar.
const BAD_RUN: usize = 3;
/// The sessions that a verdict needs on each side.
pub(super) const LEAST_OPPORTUNITIES: usize = 10;
/// For a 90% interval, and so 5% of false verdicts either way.
const Z: f64 = 1.645;

named_enum! {
    /// What the sessions say about a rule.
    pub enum Verdict {
        Improved = "improved",
        NoChange = "no change",
        Worse = "worse",
        Unknown = "not enough evidence",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Side {
    /// Sessions that ran a command which has failed in this way.
    pub opportunities: usize,
    /// Those of them that did fail so.
    pub failures: usize,
    pub tokens_lost: u64,
}

impl Side {
    fn of<'a>(trials: impl Iterator<Item = &'a Trial>) -> Self {
        trials.fold(Self::default(), |sum, trial| Self {
            opportunities: sum.opportunities + 1,
            failures: sum.failures + usize::from(trial.failures > 0),
            tokens_lost: sum.tokens_lost + trial.tokens_lost,
        })
    }

    pub fn rate(self) -> f64 {
        self.failures as f64 / self.opportunities.max(1) as f64
    }

    /// Wilson's interval for the rate.
    fn bounds(self) -> (f64, f64) {
        let (n, rate) = (self.opportunities.max(1) as f64, self.rate());
        let (middle, half) =
            (rate + Z * Z / (2.0 * n), Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt());
        ((middle - half) / (1.0 + Z * Z / n), (middle + half) / (1.0 + Z * Z / n))
    }

    /// Newcombe's interval for the change of the rate from this side to `after`.
    fn change_to(self, after: Self) -> (f64, f64) {
        let ((old_low, old_high), (new_low, new_high), change) =
            (self.bounds(), after.bounds(), after.rate() - self.rate());
        (
            change - (after.rate() - new_low).hypot(old_high - self.rate()),
            change + (new_high - after.rate()).hypot(self.rate() - old_low),
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub before: Side,
    pub after: Side,
    /// The rate before, without the bad run that got the rule promoted.
    pub baseline: f64,
    /// The change of the rate. Its low end takes the rate before as it was, and its high end the baseline.
    pub interval: [f64; 2],
    pub verdict: Verdict,
}

impl Comparison {
    /// The interval, in words.
    pub fn change(&self) -> String {
        let [low, high] = self
            .interval
            .map(|end| (format!("{:.0}", 100.0 * end.abs()), if end < 0.0 { "lower" } else { "higher" }));
        let range = match low.1 == high.1 {
            true if low.1 == "lower" => format!("{} to {} percentage points lower", high.0, low.0),
            true => format!("{} to {} percentage points higher", low.0, high.0),
            false => format!("anything from {} percentage points lower to {} higher", low.0, high.0),
        };
        format!("allowing for chance, that share is now {range} (90% confidence)")
    }

    pub fn of<'a>(trials: impl Iterator<Item = &'a Trial> + Clone, adopted: Millis) -> Self {
        let (before, after) = (
            Side::of(trials.clone().filter(|trial| trial.at <= adopted)),
            Side::of(trials.filter(|trial| trial.at > adopted)),
        );
        let bad_run = before.failures.min(BAD_RUN);
        let baseline = Side {
            opportunities: before.opportunities - bad_run,
            failures: before.failures - bad_run,
            ..before
        };
        let interval = [before.change_to(after).0, baseline.change_to(after).1];
        let verdict = match interval {
            _ if before.opportunities.min(after.opportunities) < LEAST_OPPORTUNITIES => Verdict::Unknown,
            [_, high] if high < 0.0 => Verdict::Improved,
            [low, _] if low > 0.0 => Verdict::Worse,
            // Even at best, it has not halved the failures.
            [low, _] if -low < before.rate() / 2.0 => Verdict::NoChange,
            _ => Verdict::Unknown,
        };
        Self { before, after, baseline: baseline.rate(), interval, verdict }
    }

    /// The tokens that failures would have cost at the baseline's rate, less those that they did.
    pub fn tokens_saved(&self) -> i64 {
        let each = self.before.tokens_lost as f64 / self.before.failures.max(1) as f64;
        (self.baseline * self.after.opportunities as f64 * each) as i64 - self.after.tokens_lost as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of each verdict over many histories with these rates, of `length` sessions a side.
    fn shares(rates: [f64; 2], length: i64, adopt: fn(&[Trial]) -> Millis) -> impl Fn(Verdict) -> f64 {
        let mut random = fastrand::Rng::with_seed(1);
        let mut history = || -> Vec<_> {
            (0..2 * length)
                .map(|at| Trial {
                    at,
                    failures: usize::from(random.f64() < rates[usize::from(at >= length)]),
                    ..Trial::default()
                })
                .collect()
        };
        let verdicts: Vec<_> = (0..2000)
            .map(|_| history())
            .map(|trials| Comparison::of(trials.iter(), adopt(&trials)).verdict)
            .collect();
        move |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count() as f64 / 2000.0
    }

    #[test]
    fn a_planted_drop_is_found_and_chance_is_not() {
        let halfway = |trials: &[Trial]| trials.len() as i64 / 2 - 1;
        assert!(shares([0.4, 0.05], 40, halfway)(Verdict::Improved) >= 0.9);
        assert!(shares([0.05, 0.4], 40, halfway)(Verdict::Worse) >= 0.9);
        assert!(shares([0.4, 0.4], 200, halfway)(Verdict::NoChange) >= 0.8);
        let at_sixth_failure = |trials: &[Trial]| {
            trials.iter().filter(|trial| trial.failures > 0).nth(5).map_or(Millis::MAX, |trial| trial.at)
        };
        for (rate, adopt) in
            [(0.1, at_sixth_failure as fn(&[Trial]) -> Millis), (0.3, at_sixth_failure), (0.2, halfway)]
        {
            let share = shares([rate; 2], 100, adopt);
            assert!(share(Verdict::Improved) <= 0.05 && share(Verdict::Worse) <= 0.06, "{rate}");
        }
    }
}
