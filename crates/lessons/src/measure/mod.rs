//! Whether a rule helped. This is an observation, not an experiment: whatever else changed at the
//! same time shows up here too. `docs/methods.md` has the method.

mod acts;
mod effect;
mod observations;
mod replay;
mod report;
mod team;
mod trials;
mod verdict;

pub use acts::{Counts, GuardEvent, GuardRecord, added_totals};
pub use effect::Effect;
pub use replay::{Replay, replay};
pub use report::{Report, Savings};
pub use team::{ReplayTotals, Results, Team};
pub use trials::{History, Trial};
pub use verdict::{Comparison, Verdict};

pub const CAVEAT: &str = "This is an observation, not an experiment: anything else that changed at the same time shows up here too.";
