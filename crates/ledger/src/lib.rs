//! The Pattern Catalog: a team's patterns and policy, the signed decisions that change them, and the proof
//! of that history. `docs/trust.md` says what the proof shows and what it does not.
//!
//! Start with [`Ledger`], one clone's catalog branch. It gives a verified [`Snapshot`], which holds each
//! [`Pattern`] and the [`Trust`] that says who may sign. A [`Decider`] turns a [`Draft`] into a commit.
//! [`verify`] checks a history, and [`team`] has syncing, proposals, signers and repairs.
//!
//! It keeps these rules:
//!
//! - Every commit is screened for secrets and signed. It is checked like anyone else's before a ref moves.
//! - A snapshot from a [`Ledger`] is verified. One from [`Snapshot::at`] is not, and is only for comparing.
//! - Decisions are never blended. They are replayed, or merged file by file.
//! - A catalog reaches an agent only after a person's [`Acceptance`].
//! - Signed history is checked against [`json::canonical`], [`Message`], [`PatternId::of`], the gate and
//!   the version rules, so their results must never change.
//!
//! It knows nothing of transcripts, or of how a lesson is found. [`Evidence`] is only data to it.

mod acceptance;
mod action;
mod causes;
mod decider;
pub mod diff;
mod draft;
mod export;
mod gate;
mod guard_change;
mod held;
pub mod history;
mod include;
pub mod init;
pub mod json;
mod ledger;
pub mod log;
mod matcher;
mod merge;
mod message;
mod note;
mod pattern;
pub mod personal;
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
pub use decider::{
    Decided, Decider, no_signing_key, other_machine, proposal_branch, require_role, require_signer,
};
pub(crate) use decider::{check_own, default_proposal};
pub use draft::Draft;
pub use gate::{Gate, Shortfall};
pub use guard_change::GuardChange;
pub use held::HeldGuard;
pub use include::Included;
pub use json::{Unreadable, plain_number};
pub(crate) use ledger::no_proposal;
pub use ledger::{BRANCH, Ledger, PROPOSALS, local_ref};
pub use matcher::Matcher;
pub(crate) use message::{Fate, trailer};
pub use message::{Message, ReviewMode, Stamp, is_person};
pub use note::{Note, NoteKind};
pub(crate) use pattern::MAX_FILE;
pub use pattern::{
    DecisionId, Evidence, Hint, MANUAL, MAX_NAME, Pattern, PatternId, Placement, Polarity, Provenance,
    Resolution, Scope, Status,
};
pub(crate) use policy::leaves;
pub use policy::{Include, POLICY_PATH, Policy, Render, Role, TEMPLATE as TEAM_POLICY, with_setting};
pub use snapshot::{Snapshot, pattern_in};
pub use state::signers_file;
pub use trust::{Holder, Trust};
pub(crate) use trust::{is_trust_path, is_usable_email};
pub use version::Bump;
