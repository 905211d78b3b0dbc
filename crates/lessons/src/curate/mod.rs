//! From candidates to decisions: what is offered, what is held back, and what each decision writes.

pub mod backtest;
pub mod bloat;
mod candidate_file;
pub mod decide;
pub mod explain;
pub mod form;
mod index;
mod mentions;
mod old_secrets;
pub mod outcome;
mod outline;
pub mod pool;
pub mod proposed;
mod queue;
mod recorded;
mod safety;
pub mod suggestions;
mod survey;
mod unattended;
mod written;

pub use candidate_file::read_candidates;
pub use index::{PatternIndex, evidence_of, has_grown};
pub use mentions::{Instructions, Mention};
pub use outline::{Outline, duplicates};
pub use queue::{Item, Queue, Standing, auto_approve};
pub(crate) use safety::is_grave;
pub use safety::{concerns, concerns_in};
pub use survey::{Survey, View, accepted_detector, detector, gather, goals_of};
pub use unattended::prefer_harmless;
