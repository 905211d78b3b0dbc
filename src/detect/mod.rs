//! From digests to ranked candidates. Nothing here touches a file or a repository.
//!
//! Each transcript is reduced to findings once, when it is captured. Ranking then needs only those.

mod candidate;
mod cause;
mod change;
mod corrections;
mod detector;
mod edits;
mod findings;
mod fix;
mod general;
mod lessons;
mod matcher;
mod observed;
mod placeholders;
mod pooled;
mod recovery;
mod rules;
mod session;
mod sharing;
mod signals;
mod tally;
#[cfg(test)]
mod tests;

pub use candidate::{Candidate, Example, Fix, Polarity, find_candidate, plain_number};
pub use detector::{Detector, Options};
pub use findings::Goal;
pub use matcher::{Matcher, Recogniser};
pub(crate) use observed::goals;
pub use observed::{ObservedFailure, ObservedSession};
pub use pooled::PooledSession;
pub use rules::{CauseRule, NoiseRule, RuleFile};
pub(crate) use session::{Mended, commit_subject, test_command};
pub use tally::Transcripts;
