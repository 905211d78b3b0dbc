//! The Pattern Catalog: its files, its commit messages, and the proof of its history.

mod acceptance;
mod action;
mod causes;
mod decider;
pub mod diff;
mod draft;
mod export;
mod gate;
mod held;
pub mod history;
mod include;
pub mod init;
pub mod json;
mod ledger;
pub mod log;
mod matcher;
pub(crate) mod merge;
mod message;
mod note;
mod pattern;
mod policy;
pub mod seal;
mod snapshot;
mod state;
pub mod team;
#[cfg(test)]
mod tests;
mod trust;
pub mod verify;
mod version;

pub use acceptance::{Acceptance, NOT_ACCEPTED};
pub use action::Action;
pub use causes::{CauseRule, ChangeKind, Noise, RuleFile};
pub(crate) use decider::check_own;
pub use decider::{
    Decided, Decider, default_proposal, no_signing_key, proposal_branch, require_role, require_signer,
};
pub use draft::Draft;
pub use gate::{Gate, Shortfall};
pub use held::HeldGuard;
pub use include::Included;
pub use json::Unreadable;
pub use json::plain_number;
pub(crate) use ledger::no_proposal;
pub use ledger::{BRANCH, Ledger, PROPOSALS, local_ref};
pub use matcher::{Matcher, Recogniser};
pub(crate) use message::trailer;
pub use message::{Fate, Message, ReviewMode, Stamp, is_person};
pub use note::{Note, NoteKind};
pub(crate) use pattern::MAX_FILE;
pub use pattern::Polarity;
pub use pattern::{
    DecisionId, Evidence, Hint, MANUAL, MAX_NAME, Pattern, PatternId, Placement, Provenance, Resolution,
    Scope, Status,
};
pub(crate) use policy::leaves;
pub use policy::{Include, POLICY_PATH, Policy, Render, Role, with_setting};
pub use snapshot::{Snapshot, pattern_in};
pub use state::signers_file;
pub(crate) use trust::is_trust_path;
pub use trust::{Holder, Trust, is_usable_email};
pub use version::Bump;
