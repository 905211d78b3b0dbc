//! From digests to ranked candidates. Nothing here touches a file or a repository.
//!
//! Each transcript is reduced to findings once, when it is captured. Ranking then needs only those.

mod blame;
mod call;
mod candidate;
mod cause;
mod change;
mod describe;
mod detector;
mod diagnosis;
mod difference;
mod findings;
mod fix;
mod general;
mod groups;
mod guards;
mod lessons;
mod marks;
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
mod timeline;
mod vocabulary;
mod votes;

pub use candidate::{Candidate, Example, Fix, Occurrence, Pooled, Ranking, find_candidate};
pub(crate) use cause::Cause;
pub(crate) use describe::UNVERIFIED;
pub(crate) use detector::rank;
pub use detector::{Detector, Options};
pub use findings::Goal;
pub(crate) use findings::{Failure, Findings};
pub use observed::{ObservedFailure, ObservedSession};
pub(crate) use observed::{failed_calls, goals};
pub use pooled::PooledSession;
pub(crate) use pooled::session_mark;
pub use session::{Mended, commit_subject, pull_request_title};
pub(crate) use tally::{MAX_EXAMPLES, Sighting, counted};
pub use tally::{Transcripts, Waiting};
pub use vocabulary::{is_harmful, test_command};
