//! Learning with a reader. Code gathers the evidence and checks what is said of it; the user's own agent judges.
//!
//! 1. The [`Dossier`] lists what recurs and what people said, each piece with a stable id.
//! 2. A reader answers each [`Part`] of it with [`Claim`]s, which quote those pieces.
//! 3. [`check`] holds each claim against the store. Those that stand are kept in the project's [`Progress`].
//!
//! A kept claim holds no count. It is proved anew whenever candidates are listed, so it gains the sessions that
//! come later, and loses those that are gone.

mod check;
mod claim;
mod dossier;
mod failures;
mod offer;
mod part;
mod progress;
mod proof;
mod quoting;
mod sources;

pub use check::{Checked, Judgement, check};
pub use claim::{Answer, Claim, Quotation};
pub use dossier::Dossier;
pub use offer::{LEAST_SESSIONS, candidates, join, tellings};
pub use part::{Known, Part};
pub use progress::{FILE, Progress};
pub use sources::Sources;
