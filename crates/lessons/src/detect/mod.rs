//! From digests to ranked candidates. Nothing here touches a file or a repository.
//!
//! Each transcript is reduced to findings once, when it is captured. Ranking then needs only those.

mod blame;
mod call;
mod candidate;
mod cause;
mod change;
mod consensus;
mod corrections;
mod describe;
mod detector;
mod diagnosis;
mod difference;
mod edits;
mod findings;
mod fix;
mod general;
mod grounds;
mod groups;
mod guards;
mod instruction;
mod lessons;
mod marks;
mod matcher;
mod observed;
mod placeholders;
mod pooled;
mod recovery;
mod refusal;
mod rules;
mod same_job;
mod session;
mod shared_edit;
mod sharing;
mod signals;
mod suspects;
mod tally;
#[cfg(test)]
mod tests;
mod timeline;
mod vocabulary;
mod votes;

pub use candidate::{Candidate, Example, Fix, Occurrence, Ranking, find_candidate};
pub use detector::{Detector, Options};
pub use findings::Goal;
pub use observed::{ObservedFailure, ObservedSession};
pub(crate) use observed::{failed_calls, goals};
pub use pooled::PooledSession;
pub use session::{Mended, commit_subject};
pub use tally::Transcripts;
pub use vocabulary::{is_harmful, test_command};
