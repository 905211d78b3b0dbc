//! Whether a rule helped. This is an observation, not an experiment: whatever else changed at the
//! same time shows up here too. `docs/methods.md` has the method.

mod acts;
mod replay;
mod report;
mod trials;
mod verdict;

pub use acts::{Counts, GuardEvent, GuardRecord};
pub use replay::{Replay, replay};
pub use report::{Effect, Report, Savings};
pub use trials::{History, Trial};
pub use verdict::{Comparison, LEAST_OPPORTUNITIES, Verdict};

pub const CAVEAT: &str = "This is an observation, not an experiment: anything else that changed at the same time shows up here too.";
